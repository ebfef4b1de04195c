"""Migration downtime beside KVM's with TLS, and a snapshot's cost beside the cipher's alone."""

import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from senka.cleanup import work_folder

from ..emulator import TIMEOUT_SECONDS
from ..job import BenchError, Job
from ..on_senka import SENKA, write_system
from ..processes import measuring
from . import kvm
from .jobs import MOVED, READY, SAVED

NAME = "d0"
MOST_CIPHER_RATIO = 1.2


class TicksPerByte(NamedTuple):
    cipher: float
    hash: float


@contextmanager
def _running(system: Path, socket: Path, *options: str) -> Iterator[subprocess.Popen[str]]:
    """It keeps wall time, or an idle guest would live through hours while the host works."""
    command = [str(SENKA), "run", str(system), "--backend=bochs", f"--socket={socket}", f"--timeout={TIMEOUT_SECONDS}"]
    with subprocess.Popen([*command, *options], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as run:
        try:
            yield run
        finally:
            run.terminate()


def _await_guest(run: subprocess.Popen[str]) -> TicksPerByte:
    output = ""
    for line in run.stdout or ():
        output += line
        if ready := re.search(READY, output):
            cipher, hash_, size = map(int, ready.groups())
            return TicksPerByte(cipher / size, hash_ / size)
    raise BenchError(f"the guest did not get ready:\n{output}")


def _ctl(socket: Path, *arguments: str | Path) -> dict[str, Any]:
    """Its reply, and its peak memory."""
    with measuring(SENKA, "ctl", f"--socket={socket}", "--json", *arguments) as ctl:
        peak = ctl.finish()["peak"]
    return {**json.loads(ctl.output), "cli_bytes": peak}


def _move(job: Job) -> dict[str, int]:
    with work_folder() as folder:
        system, source, destination = write_system(folder, job), folder / "a.sock", folder / "b.sock"
        with _running(system, destination, "--standby"), _running(system, source) as run:
            _await_guest(run)
            moved = _ctl(source, "migrate", NAME, destination)
    ticks = moved["ticks"]
    return {"Senka": ticks["suspended_working"] + ticks["resumed_working"]}


def _save(job: Job) -> dict[str, float]:
    with work_folder() as folder, _running(write_system(folder, job), folder / "socket") as run:
        ticks_per_byte = _await_guest(run).cipher
        saved = _ctl(folder / "socket", "snapshot", NAME, folder / "snapshot")
    figures = {"bytes": saved["bytes"], "ticks": saved["ticks"]["export_working"], "cli_bytes": saved["cli_bytes"]}
    return figures | {"cipher": round(ticks_per_byte * saved["bytes"])}


def library_speed() -> TicksPerByte:
    with work_folder() as folder, _running(write_system(folder, MOVED["idle"]), folder / "socket") as run:
        return _await_guest(run)


def measure_snapshots() -> dict[str, dict[str, float]]:
    return {row: _save(job) for row, job in SAVED.items()}


def measure_migrations() -> dict[str, dict[str, int]]:
    peers = map(kvm.downtime_ticks, kvm.KvmWithTls().run(list(MOVED.values())))
    return {row: _move(job) | {"KVM": peer} for (row, job), peer in zip(MOVED.items(), peers, strict=True)}
