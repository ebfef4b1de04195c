"""Runs a command on Debian's Linux with KVM, inside Bochs, for hosts that have no VT-x."""

import os
import re
import select
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from senka.cleanup import work_folder
from senka.errors import SenkaError, TimedOutError
from senka.machine import Machine
from senka.machine.bochs_config import write_config
from senka.machine.machine import start_emulator

from . import media

# They override the configuration file.
BOCHS_SETTINGS = (
    "cpu: ignore_bad_msrs=1",  # Linux uses MSRs that every Intel CPU has and Bochs lacks
    "ata0-master: type=disk, path=machine.iso",
    "ata1: enabled=1",
    "ata1-master: type=cdrom, path=lab.iso, status=inserted",
    "boot: disk",
    "com2: enabled=1, mode=file, dev=console.log",
)
CHUNK_SIZE = 4096


def _relay(serial: int, output: BinaryIO, timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while (left := deadline - time.monotonic()) > 0 and select.select([serial], [], [], left)[0]:
        if not (data := os.read(serial, CHUNK_SIZE)):
            return
        output.write(data)
        output.flush()
    raise TimedOutError(f"the command has not ended after {timeout:g} s")


def run(
    argv: Sequence[str], files: Sequence[Path], output: BinaryIO, *, machine: Machine, timeout: float, python: bool
) -> int:
    """Run a command line of the host, such as lab.command() gives, and return its status.

    The lab and `files` are at their paths on the host, and with `python` so are this interpreter and its packages.
    """
    with work_folder() as folder:
        disk = media.write_boot_disk(folder, argv, files, python=python)
        (folder / "lab.iso").symlink_to(media.lab_cd())
        console = folder / "console.log"
        console.touch()
        write_config(folder, machine, serial_port=0)
        ours, theirs = os.pipe()
        bochs = ["bochs", "-q", "-f", "bochsrc", *BOCHS_SETTINGS, f"com1: mode=file, dev=/dev/fd/{theirs}"]
        with os.fdopen(ours), start_emulator("Bochs", bochs, folder, disk, machine.log, [theirs]) as emulator:
            os.close(theirs)
            _relay(ours, output, timeout)
            log = console.read_text(errors="replace")
            if status := re.search(r"nested: status (\d+)", log):
                return int(status[1])
            raise SenkaError(f"{emulator.failure()}\nLinux's console:\n{log}")
