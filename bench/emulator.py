"""Runs an image on the Bochs machine that `senka run` uses, where that command cannot: peers, and traces."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from senka.cleanup import work_folder
from senka.lab import bochs
from senka.machine import Machine
from senka.machine.bochs_config import write_config
from senka.machine.machine import start_emulator

from .job import BenchError

TIMEOUT_SECONDS = 3600
POLL_SECONDS = 0.2
CHARACTERS_SHOWN = 3000


@dataclass(frozen=True)
class Output:
    serial: str
    emulator: str  # what Bochs itself printed: its debugger's answers, and the bytes of port 0xe9

    def failure(self, problem: str) -> BenchError:
        serial, emulator = (text[-CHARACTERS_SHOWN:] for text in (self.serial, self.emulator))
        return BenchError(f"{problem}\nThe serial line:\n{serial}\nThe emulator:\n{emulator}")


def _read(path: Path) -> str:
    return path.read_text(errors="replace")


def run(
    image: Path,
    machine: Machine,
    *,
    until: str,
    settings: Sequence[str] = (),
    debugger_script: Sequence[str] = (),
    program: Sequence[str] = ("bochs",),
) -> Output:
    """Run until Bochs ends, or the serial line matches `until`. `settings` are lines of Bochs's configuration."""
    with work_folder() as folder:
        write_config(folder, machine, serial_port=0)
        serial = folder / "serial.log"
        serial.touch()
        if debugger_script:
            (folder / "script").write_text("".join(f"{line}\n" for line in [*debugger_script, "quit"]))
            program = [str(bochs.build(debugger=True) / "bochs-debugger"), "-debugger", "-rc", "script"]
        argv = [*program, "-q", "-f", "bochsrc", *settings, f"com1: mode=file, dev={serial.name}"]
        deadline = time.monotonic() + TIMEOUT_SECONDS
        with start_emulator("Bochs", argv, folder, image, None) as emulator:
            while emulator.process.poll() is None and not re.search(until, _read(serial)):
                if time.monotonic() > deadline:
                    raise Output(_read(serial), _read(emulator.log)).failure(f"no end after {TIMEOUT_SECONDS} s")
                time.sleep(POLL_SECONDS)
        return Output(_read(serial), _read(emulator.log))
