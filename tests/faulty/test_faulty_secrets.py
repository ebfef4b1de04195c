"""A provisioned disk key, and the signing of reports, against a core that keeps all that it sees."""

import os
import subprocess

import pytest
from booting import BUILD, LINUX, linux
from faulty_debugger import debug
from faulty_dump import UNIT
from faulty_invariants import breaches
from faulty_systems import HARDENED, guest
from manual import blocks

from senka import lab
from senka.lab.initramfs import LOADER
from tests.secrets.initrd import CRYPTSETUP, cryptsetup_root

KEY = "/.extra/credentials/disk.key"
OPEN_THE_DISK = blocks("docs/secrets.md", "sh")[0].strip()
SCRIPT = (
    "for module in /modules/*.ko; do insmod $module; done; mkdir /run; PATH=$PATH:/usr/sbin;"
    f"{OPEN_THE_DISK} &&"
    "head -c 16 /dev/mapper/vault && sleep 0.1 && checkpoint &&"
    f"cat {KEY} && sleep 0.1 && checkpoint"
)


def luks_disk(folder, key, plaintext):
    (folder / "disk.raw").write_bytes(plaintext.ljust(8 << 20, b"\0"))
    root = cryptsetup_root()
    program = [root / LOADER, "--library-path", (root / LOADER).parent, root / CRYPTSETUP]
    options = "reencrypt --encrypt --batch-mode --disable-locks --force-offline-reencrypt --reduce-device-size 4M"
    cheap = "--pbkdf pbkdf2 --pbkdf-force-iterations 1000"
    command = [*program, *options.split(), *cheap.split(), "--key-file", key, "disk.raw"]
    subprocess.run(lab.command(command, binds=[folder]), cwd=folder, check=True)
    assert plaintext not in (folder / "disk.raw").read_bytes()
    return {"path": folder / "disk.raw", "ephemeral": True, "write_memory": "2M"}


def within_reach(dump, secret):
    """Where any core, or any thread of another domain, could read it."""
    vault = dump.guest_domains[0]
    places = [
        f"thread {thread.id} at {address:#x}"
        for thread in dump.threads
        for address in dump.search(secret, dump.window(thread) if thread.domain == vault.id else dump.spaces[thread])
    ]
    given = [unit for unit, use in enumerate(dump.uses) if use in ("SCRATCH", "GUEST")]
    foreign = [unit for unit in given if dump.uses[unit] == "SCRATCH" or dump.frames[unit].owner != vault.id]
    return places + [f"unit {unit}" for unit in foreign if dump.holds(secret, unit * UNIT, UNIT)]


@pytest.mark.long
def test_linux_opens_a_luks_disk_with_a_key_that_the_core_never_finds(tmp_path):
    key, plaintext = os.urandom(16).hex().encode(), os.urandom(8).hex().encode()
    (tmp_path / "disk.key").write_bytes(key)
    files = {"kernel": LINUX / "vmlinux", "initrd": BUILD / "secrets/initrd.img", "secrets": ["disk.key"]}
    vault = linux(SCRIPT, memory="160M", disk=[luks_disk(tmp_path, tmp_path / "disk.key", plaintext)], **files)
    domains = [vault, guest("victim.keeps_its_ram", domain=2)]
    with debug(tmp_path, HARDENED, domains, memory=320 << 20, options=["--with-secrets"]) as debugger:
        opened, handed_over = debugger.dump_at_checkpoint(), debugger.dump_at_checkpoint()

    assert within_reach(opened, plaintext), "the guest has printed what it decrypted"
    assert within_reach(opened, key) == []
    assert breaches(opened) == []
    assert within_reach(handed_over, key)


def test_no_guests_core_has_a_report_signed(run):
    run(guest("attestation"), hypervisor=HARDENED)


@pytest.mark.long
def test_case_notices_a_runtime_that_lets_it(start, weaken):
    hypervisor = weaken("sva-runtime/devices/attestation.c", "self.thread->domain != SVA_CONTROL_DOMAIN", "false")
    start(guest("attestation"), hypervisor=hypervisor).expect(r"attestation.c:\d+: got \w+, expected")
