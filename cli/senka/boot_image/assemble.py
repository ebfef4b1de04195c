"""Puts Senka and a system's bundle on one bootable image."""

import hashlib
import shutil
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..bundle_format import SVA_DIGEST_SIZE
from ..lab import run_tool
from ..owner import Owner
from ..system import System
from ..system.installed_apps import check_apps
from . import secure_boot
from .bundle import HostOptions, write_bundle
from .grub import SignedProgram, built_in_name, write_grub_image

GRUB_SCRIPT = ("multiboot2 {hypervisor}", "module2 --nounzip /bundle {digest}")
SCREEN_MODES = "1024x768x32,800x600x32,640x480x32,auto"
INSTALL_MADT = "acpi --v1 --v2 --no-ebda /madt"


class BootImage(NamedTuple):
    path: Path
    machine_id: bytes


def grub_program(host: HostOptions, hypervisor: str = "/senka.elf", digest: str = "") -> tuple[list[str], list[str]]:
    """Return GRUB's modules and its commands."""
    modules = ["multiboot2", "acpi"]
    script = [line.format(hypervisor=hypervisor, digest=digest).rstrip() for line in GRUB_SCRIPT]
    script.append(f"set gfxpayload={SCREEN_MODES if host.screen else 'text'}")
    if host.serial_pci:
        # Firmware gives the function its ports, but need not turn them on.
        modules.append("setpci")
        script.append(f"setpci -s {host.serial_pci} COMMAND=1:1")
    return modules, script


def _signed_program(folder: Path, host: HostOptions, prelude: list[str]) -> SignedProgram:
    """Firmware would hold a built-in bundle several times over, so it gets the digest, and Senka compares."""
    with (folder / "tree/bundle").open("rb") as bundle:
        digest = hashlib.file_digest(bundle, lambda: hashlib.blake2b(digest_size=SVA_DIGEST_SIZE)).hexdigest()
    hypervisor = folder / "tree/senka.elf"
    _, script = grub_program(host, built_in_name(hypervisor), digest)
    return SignedProgram([*prelude, *script], hypervisor, partial(secure_boot.sign, folder))


def write_boot_image(
    folder: Path, hypervisor: Path, system: System, host: HostOptions, madt: bytes = b"", *, signed: bool = False
) -> BootImage:
    """Work in `folder`, which holds the hypervisor, and return the image there.

    GRUB installs `madt`, for a machine whose firmware makes no ACPI tables.
    """
    check_apps(system, hypervisor)
    tree = folder / "tree"
    tree.mkdir()
    # GRUB would load every section, debug information too.
    run_tool(folder, "llvm-objcopy", "--strip-all", hypervisor, tree / "senka.elf")
    machine_id = write_bundle(tree / "bundle", system, host)
    if madt:
        (tree / "madt").write_bytes(madt)
    modules, script = grub_program(host)
    prelude = [INSTALL_MADT] if madt else []
    program = _signed_program(folder, host, prelude) if signed else None
    image = write_grub_image(folder, modules, [*prelude, *script], program, Owner.load().boot_image_mark)
    shutil.rmtree(tree)
    return BootImage(image, machine_id)
