"""Puts Senka and a system's bundle on one bootable image."""

import shutil
from pathlib import Path

from .apps.installed import check_apps
from .bundle import HostOptions, write_bundle
from .grub import write_grub_image
from .system import System
from .tools import run_tool

GRUB_SCRIPT = ("multiboot2 /senka.elf", "module2 --nounzip /bundle")
SCREEN_MODES = "1024x768x32,800x600x32,640x480x32,auto"
INSTALL_MADT = "acpi --v1 --v2 --no-ebda /madt"


def grub_program(host: HostOptions) -> tuple[list[str], list[str]]:
    """Return GRUB's modules and its commands."""
    modules = ["multiboot2", "acpi"]
    script = [*GRUB_SCRIPT, f"set gfxpayload={SCREEN_MODES if host.screen else 'text'}"]
    if host.serial_pci:
        # Firmware gives the function its ports, but need not turn them on.
        modules.append("setpci")
        script.append(f"setpci -s {host.serial_pci} COMMAND=1:1")
    return modules, script


def write_boot_image(folder: Path, hypervisor: Path, system: System, host: HostOptions, madt: bytes = b"") -> Path:
    """Work in `folder`, which holds the hypervisor, and return the image there.

    GRUB installs `madt`, for a machine whose firmware makes no ACPI tables.
    """
    check_apps(system, hypervisor)
    tree = folder / "tree"
    tree.mkdir()
    # GRUB would load every section, debug information too.
    run_tool(folder, "llvm-objcopy", "--strip-all", hypervisor, tree / "senka.elf")
    write_bundle(tree / "bundle", system, host)
    if madt:
        (tree / "madt").write_bytes(madt)
    modules, script = grub_program(host)
    image = write_grub_image(folder, modules, [INSTALL_MADT, *script] if madt else script)
    shutil.rmtree(tree)
    return image
