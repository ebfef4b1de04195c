"""What the back ends have in common."""

import os
import signal
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from .. import lab
from ..errors import SenkaError
from ..sizes import KIB, MIB

OVMF = "/usr/share/ovmf/OVMF.fd"
BULK_PORT = 0x1E8  # the third ATA channel, which no chipset connects to a bus master
LOG_LINES_SHOWN = 8
EXIT_SECONDS = 2


class Firmware(StrEnum):
    BIOS = "bios"
    UEFI = "uefi"


@dataclass(frozen=True)
class Machine:
    memory: int = 256 * MIB
    cpus: int = 1
    firmware: Firmware = Firmware.BIOS
    cpu_model: str = "corei7_skylake_x"  # Bochs only
    paced: bool = False  # Bochs only: machine time is held back to wall time
    log: Path | None = None
    threads_per_core: int = 1
    devices: tuple[str, ...] = ()  # Bochs only: more lines of its configuration
    folders: tuple[Path, ...] = ()  # that those need
    bulk_disk: Path | None = None  # in the folder that the emulator runs in


@dataclass(frozen=True)
class Emulator:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def failure(self) -> SenkaError:
        """Describe an end that nobody asked for."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(EXIT_SECONDS)
        lines = []
        if self.log.is_file():
            with self.log.open("rb") as file:
                file.seek(max(self.log.stat().st_size - 16 * KIB, 0))
                lines = [line for line in file.read().decode(errors="replace").splitlines() if line.strip("= ")]
        return SenkaError(
            "\n  ".join([f"{self.name} ended unexpectedly; its log ends with:", *lines[-LOG_LINES_SHOWN:]])
        )


@dataclass(frozen=True)
class RunningMachine:
    emulator: Emulator
    serial: socket.socket


@contextmanager
def start_emulator(
    name: str,
    argv: Sequence[str],
    folder: Path,
    image: Path,
    log: Path | None,
    pass_fds: Sequence[int] = (),
    binds: Sequence[Path] = (),
) -> Iterator[Emulator]:
    """Run it in `folder`, where the image is `machine.iso`: no user's path has to be quoted for an emulator."""
    (folder / "machine.iso").unlink(missing_ok=True)
    (folder / "machine.iso").symlink_to(image.resolve())
    log = log or folder / "emulator.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            lab.command(argv, binds=[folder, image.resolve().parent, *binds]),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=pass_fds,
            start_new_session=True,
        )
    try:
        yield Emulator(name, process, log)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
