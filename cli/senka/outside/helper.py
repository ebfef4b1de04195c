"""Runs a program of the lab's for as long as this process wants it, and then lets it finish its work."""

import socket
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .. import lab
from ..console.loop import Loop
from ..console.pipes import Pipes
from ..console.plain_text import printable
from ..console.sockets import short_name

# Joins something of the host's to its streams, once the machine runs.
Service = Callable[[Loop, Pipes], None]

# $1 is a listening socket, which the program gets as systemd would pass it. The end of input asks it to stop.
_SUPERVISOR = """
listener=$1; shift
(export LISTEN_FDS=1 LISTEN_PID=$BASHPID; exec "$@" 3<&$listener) &
exec {listener}<&-
read -r _; kill $! 2> /dev/null; wait
"""


@dataclass(frozen=True)
class Helper:
    connection: socket.socket
    log: Path

    def last_words(self) -> str:
        lines = self.log.read_text(errors="replace").splitlines()
        return printable(next((line for line in lines if "warning:" not in line), "it says nothing"))


@contextmanager
def start_helper(argv: Sequence[str], folder: Path, pass_fds: Sequence[int] = ()) -> Iterator[Helper]:
    """It works in the new `folder`, and has the one connection that its listener will ever get."""
    folder.mkdir()
    log = folder / "log"
    with (
        socket.socket(socket.AF_UNIX) as listener,
        socket.socket(socket.AF_UNIX) as connection,
        log.open("wb") as output,
    ):
        with short_name(folder / "socket") as name:
            listener.bind(name)
            listener.listen()
            connection.connect(name)
        command = lab.command(["bash", "-c", _SUPERVISOR, "bash", str(listener.fileno()), *argv], binds=[folder])
        # Even if this process is killed, a disk's server must get to close its file.
        command.remove("--die-with-parent")
        with subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            pass_fds=[listener.fileno(), *pass_fds],
            start_new_session=True,
        ):
            listener.close()
            with connection:
                yield Helper(connection, log)
