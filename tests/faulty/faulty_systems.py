"""The systems that these tests boot."""

from booting import BUILD, LINUX, bare_metal

FAULTY = BUILD / "faulty"
HARDENED = FAULTY / "faulty.elf"
PLAIN = FAULTY / "faulty-plain.elf"
PANIC = 125
STORM_VCPUS = 2


def guest(cases, *, keys=None, **words):
    """A domain that runs cases from guest/. `words` go on its command line, and `keys` into system.toml."""
    text = " ".join(f"{name}={value}" for name, value in words.items())
    return bare_metal(cases, text, **{"kernel": FAULTY / "guest.elf", "memory": "16M", **(keys or {})})


def storm_victims(seed, calls_per_round):
    """The second has small pages, which the runtime fills and maps in another way."""
    keys = {"memory": "10M", "vcpus": STORM_VCPUS}
    return [
        guest("victim.endures_the_storm", domain=number, seed=seed, calls=calls_per_round, keys=keys | own_keys)
        for number, own_keys in enumerate([{"name": "large"}, {"name": "small", "page_size": "4K"}], 1)
    ]


def linux_with_canary():
    return {
        "name": "linux",
        "kernel": LINUX / "vmlinux",
        "initrd": FAULTY / "initrd.img",
        "memory": "128M",
        "cmdline": "console=ttyS0 quiet",
    }
