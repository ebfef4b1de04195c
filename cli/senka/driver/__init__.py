"""The driver domain, which serves a real machine's disks and network to the other domains (docs/driver-domain.md)."""

from pydantic import ValidationError

from .. import lab
from ..config import MAX_DOMAINS, Domain
from ..config.driver import Driver
from ..config.net import Net
from ..devices.outside import disk_ports
from ..errors import SettingError
from ..owner import Owner
from .initrd import FLAVOUR, initrd
from .legacy_devices import DEVICES, module_orders

NAME = "driver"
# It starts again when it fails. Zeroing a vsock buffer costs more than filling it.
# With preemption, the disks' server would wake for each 4 KiB that arrives.
KERNEL_OPTIONS = "console=ttyS0 quiet panic=1 oops=panic ipv6.disable=1 init_on_alloc=0 preempt=none"


class DriverDomain(Domain):
    ports: tuple[str, ...] = ()
    listens_at: tuple[str, int] | None = None

    @property
    def transfer_address(self) -> tuple[str, int] | None:
        return self.listens_at

    @property
    def legacy_devices(self) -> tuple[str, ...]:
        return self.ports


def _disk_orders(domains: list[Domain]) -> list[str]:
    orders = []
    users: list[tuple[str, int | None, bool, str]] = []
    by_name = {domain.name: domain for domain in domains}
    for (name, key), port in disk_ports(domains).items():
        disk = by_name[name].all_disks[key]
        for serial, partition, readonly, rival in users:
            overlaps = serial == disk.serial and (partition == disk.partition or None in (partition, disk.partition))
            if overlaps and not (readonly and disk.readonly):
                problem = f'"{rival}" has that part of {serial} already; give each its own, or make both readonly'
                raise SettingError(f"{key}: serial", problem, name)
        users.append((str(disk.serial), disk.partition, disk.readonly, name))
        use = "swap" if key == "swap" else "off" if disk.readonly else "on"
        orders.append(f"senka.disk={port},{use},{disk.partition or 0},{disk.serial}")
    return orders


def driver_domain(domains: list[Domain], keys: Driver, *, keyless: bool) -> DriverDomain | None:
    """Return it if any device needs it, or it has an address. `keyless` makes one that is only for checking."""
    orders = _disk_orders(domains)
    bridges = any(net.outside for domain in domains for net in domain.net)
    networked = bridges or bool(keys.address)
    if not orders and not networked:
        return None
    if len(domains) == MAX_DOMAINS or any(domain.name == NAME for domain in domains):
        problem = f'this system needs one more domain, named "{NAME}"; rename or remove one of its own'
        raise SettingError("driver", problem)
    classes = [name for name, needed in (("storage", orders), ("network", networked)) if needed]
    covered = {DEVICES[name].kind for name in keys.ports}
    pci = [name for name in classes if name not in covered] if keys.pci is None else keys.pci
    orders += [*module_orders(keys.ports), *(["senka.bridge"] * networked), *(["senka.shell"] * keys.shell)]
    orders += [f"senka.address={keys.address},{keys.port}"] * bool(keys.address)
    orders += [] if keyless else [f"senka.mark={Owner.load().boot_image_mark}"]
    table = {
        "name": NAME,
        "kernel": lab.kernel(FLAVOUR) / "vmlinuz",
        "initrd": initrd(pci=bool(pci), relay=bool(keys.address)),
        "cmdline": " ".join([KERNEL_OPTIONS, *orders]),
        "memory": keys.memory,
        "vcpus": keys.vcpus,
        "cpus": keys.cpus,
        "net": [Net.model_construct(switch="", bridge=True)] * bridges,  # no user's switch
        "ports": tuple(dict.fromkeys(keys.ports)),
        "listens_at": (keys.address, keys.port) if keys.address else None,
        **({"pci": pci} if pci else {}),
    }
    try:
        return DriverDomain.model_validate(table)
    except ValidationError as failure:
        error = failure.errors()[0]
        raise SettingError(f"driver: {error['loc'][0]}", str(error.get("ctx", {}).get("error", error["msg"]))) from None
