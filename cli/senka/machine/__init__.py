"""Virtual machines that boot an image and give its first serial port. They know nothing of what runs inside."""

from contextlib import AbstractContextManager
from enum import StrEnum
from pathlib import Path

from . import bochs, kvm
from .machine import Firmware, Machine, RunningMachine

__all__ = ["Backend", "Firmware", "Machine", "RunningMachine", "boot"]


class Backend(StrEnum):
    KVM = "kvm"
    BOCHS = "bochs"


def boot(backend: Backend, machine: Machine, image: Path, folder: Path) -> AbstractContextManager[RunningMachine]:
    start = kvm.boot if backend is Backend.KVM else bochs.boot
    return start(machine, image, folder)
