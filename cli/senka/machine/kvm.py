"""The QEMU/KVM back end, for hosts that offer VT-x to their guests."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..sizes import MIB
from .machine import BULK_PORT, OVMF, Firmware, Machine, RunningMachine, start_emulator

DEVICE = Path("/dev/kvm")
NESTED_PARAMETER = Path("/sys/module/kvm_intel/parameters/nested")


def obstacle() -> str | None:
    """Say why this host cannot run a hypervisor under KVM, if it cannot."""
    if not NESTED_PARAMETER.exists():
        return "the kvm_intel module is not loaded"
    if NESTED_PARAMETER.read_text().strip() not in ("Y", "1"):
        return "kvm_intel was loaded without nested=1"
    if not os.access(DEVICE, os.R_OK | os.W_OK):
        return f"this user cannot open {DEVICE}"
    return None


def bulk_disk_arguments(file: Path) -> list[str]:
    return [
        *("-drive", f"file={file.name},format=raw,if=none,id=bulk,cache=unsafe"),
        *("-device", f"isa-ide,id=ata,iobase={BULK_PORT},iobase2={BULK_PORT + 0x206},irq=5"),
        *("-device", "ide-hd,drive=bulk,bus=ata.0"),
    ]


def qemu_arguments(machine: Machine, serial_fd: int) -> list[str]:
    return [
        *("qemu-system-x86_64", "-no-user-config", "-nodefaults", "-display", "none", "-no-reboot"),
        # Only a machine that cannot migrate is told that its TSC is invariant.
        *("-machine", "q35", "-accel", "kvm", "-cpu", "host,migratable=off"),
        *("-smp", f"{machine.cpus},threads={machine.threads_per_core}", "-m", f"{machine.memory // MIB}M"),
        # On UEFI, GRUB complains if there is no display.
        *(("-bios", OVMF, "-vga", "std") if machine.firmware is Firmware.UEFI else ()),
        *("-drive", "file=machine.iso,format=raw,if=none,id=image,readonly=on"),
        *("-device", "virtio-blk-pci,drive=image,bootindex=0"),
        *(bulk_disk_arguments(machine.bulk_disk) if machine.bulk_disk else ()),
        *("-chardev", f"socket,id=line,fd={serial_fd}", "-serial", "chardev:line"),
    ]


@contextmanager
def boot(machine: Machine, image: Path, folder: Path) -> Iterator[RunningMachine]:
    """Boot a hybrid image as a disk. QEMU ends with the block, or with this thread."""
    ours, theirs = socket.socketpair()
    argv = qemu_arguments(machine, theirs.fileno())
    with ours, theirs, start_emulator("QEMU", argv, folder, image, machine.log, [theirs.fileno()]) as emulator:
        theirs.close()
        yield RunningMachine(emulator, ours)
