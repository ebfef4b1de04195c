from typing import TYPE_CHECKING

from ..sizes import UNIT_SIZE, format_size
from .links import print_links
from .options import HypervisorFile, SystemFile
from .table import print_table

if TYPE_CHECKING:
    from ..system import System


def _print_disks(system: "System") -> None:
    from ..devices.device import DISK_SLOTS
    from ..devices.disk import BlockDevice

    rows = [
        (
            domain.name,
            f"vd{chr(ord('a') + index)}",
            disk.path.name if system.hosted or not disk.serial else f"serial {disk.serial}",
            format_size(device.disk_size),
            format_size(device.data_size),
            "refused"
            if disk.readonly
            else "last"
            if disk.lasts
            else f"in {format_size(device.scratch_units * UNIT_SIZE)} of memory",
        )
        for domain in system.domains
        for index, disk in enumerate(domain.disk)
        if isinstance(device := system.buses[domain.name][DISK_SLOTS[index]], BlockDevice)
    ]
    if rows:
        print()
        print_table(("domain", "disk", "file", "size", "data", "writes"), rows)


def check(file: SystemFile, hypervisor: HypervisorFile = None) -> None:
    """Validate a system, and print what would run."""
    from ..boot_image.hypervisor import default_hypervisor
    from ..system import read_system
    from ..system.installed_apps import check_apps

    system = read_system(file, keyless=True)
    check_apps(system, hypervisor or default_hypervisor())
    rows = [
        (
            domain.name,
            f"{domain.kernel.name} ({system.kernels[domain.name].protocol})",
            domain.initrd.name if domain.initrd else "-",
            format_size(domain.memory),
            domain.page_size,
            domain.vcpus,
            domain.weight,
            ",".join(map(str, domain.cpus)) if domain.cpus else "any",
            "inspectable" if domain.inspectable else "protected",
        )
        for domain in system.domains
    ]
    print_table(("name", "kernel", "initrd", "memory", "pages", "vcpus", "weight", "cpus", "access"), rows)
    _print_disks(system)
    print_links(system.domains)
    for network in system.outside.networks.values():
        for port in network.ports:
            print(f"{port.place} reaches outside, and gets {port.address} by DHCP.")
    for domain in system.domains:
        if domain.grant:
            print(f"{domain.name} may grant pages to {', '.join(domain.grant)}.")
        if swap := domain.swap:
            disk = swap.path.name if system.hosted else f"serial {swap.serial}"
            print(f"{domain.name} keeps at most {format_size(swap.resident)} in RAM, and swaps to {disk}.")
        if domain.pci:
            trust = "; with insecure_dma, all domains must trust it" if domain.insecure_dma else ""
            print(f"{domain.name} asks for the host's PCI devices: {', '.join(domain.pci)}{trust}.")
    print(f"{file} is valid, and needs a machine with {format_size(system.memory_needed(cpus=1))} of free RAM.")
