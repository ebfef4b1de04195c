"""A stand-in for a real machine, on which to try the driver domain: Bochs, with an ATA disk and an NE2000."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from .machine import Machine

# The card's network is Bochs's own imitation of one, which answers DHCP, ping and TFTP. Nothing leaves it.
DEVICES = (
    "ata1: enabled=1, ioaddr1=0x170, ioaddr2=0x370, irq=15",
    "ata1-master: type=disk, mode=flat, path=machine.disk",
    "ne2k: type=isa, ioaddr=0x300, irq=3, mac=b0:c4:20:00:00:01, ethmod=slirp, ethdev=served, script=slirp.conf",
)


@contextmanager
def rehearsing(machine: Machine, disk: Path | None, folder: Path) -> Iterator[Machine]:
    """Without a disk, the machine stays as it is."""
    with ExitStack() as stack:
        if disk:
            try:
                fcntl.flock(stack.enter_context(disk.open("r+b")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                problem = "it is locked by another writer" if isinstance(error, BlockingIOError) else error.strerror
                raise InputError(f"--rehearse: cannot use {disk}: {problem}; give a raw file of your own") from None
            (folder / "machine.disk").symlink_to(disk.resolve())
            (folder / "served").mkdir()
            (folder / "slirp.conf").write_text("# slirp config\nrestricted = 1\n")
            machine = replace(machine, devices=DEVICES, folders=(disk.resolve().parent,))
        yield machine
