"""Puts Senka and a system's bundle on one bootable image."""

import shutil
from pathlib import Path

from .bundle import HostOptions, write_bundle
from .grub import write_grub_image
from .system import System
from .tools import run_tool

GRUB_SCRIPT = ("multiboot2 /senka.elf", "module2 --nounzip /bundle")
INSTALL_MADT = "acpi --v1 --v2 --no-ebda /madt"


def write_boot_image(folder: Path, hypervisor: Path, system: System, host: HostOptions, madt: bytes = b"") -> Path:
    """Work in `folder`, which holds the hypervisor, and return the image there.

    GRUB installs `madt`, for a machine whose firmware makes no ACPI tables.
    """
    tree = folder / "tree"
    tree.mkdir()
    # GRUB would load every section, debug information too.
    run_tool(folder, "llvm-objcopy", "--strip-all", hypervisor, tree / "senka.elf")
    write_bundle(tree / "bundle", system, host)
    if madt:
        (tree / "madt").write_bytes(madt)
    image = write_grub_image(folder, ["multiboot2", "acpi"], [INSTALL_MADT, *GRUB_SCRIPT] if madt else GRUB_SCRIPT)
    shutil.rmtree(tree)
    return image
