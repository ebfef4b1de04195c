"""Serves a disk's file with qemu-nbd, to the NBD client in its domain's core."""

import fcntl
import json
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..console.loop import Loop
from ..console.pipes import Pipes
from ..console.pump import Pump
from ..devices.outside import HostDisk
from ..errors import InputError, SenkaError
from .helper import Helper, Service, start_helper


def _greets(helper: Helper) -> bool:
    with suppress(OSError):
        return bool(helper.connection.recv(1, socket.MSG_PEEK))
    return False


@contextmanager
def serve_disk(system_file: Path, served: HostDisk, folder: Path) -> Iterator[Service]:
    path = served.disk.path
    place = f"{system_file}: {served.place}: path: {path}"
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("r+b"))
            # QEMU's own locks keep out its virtual machines, but let two NBD servers share a raw file.
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{place} is locked by another writer; stop that, or give this disk a copy") from None
        except OSError as error:
            fix = "write readonly = true or ephemeral = true, or use a copy"
            raise InputError(f"{place} cannot be written ({error.strerror}); {fix}") from None
        # A name could be taken for options, and the file may have gained a backing file since it was checked.
        image = {"driver": served.format, "file": {"driver": "file", "filename": f"/proc/self/fd/{file.fileno()}"}}
        no_backing = {"backing": None} if served.format == "qcow2" else {}
        argv = ["qemu-nbd", "--persistent", "--handshake-limit=0", f"json:{json.dumps({**image, **no_backing})}"]
        helper = stack.enter_context(start_helper(argv, folder, [file.fileno()]))
        if not _greets(helper):
            raise InputError(f"{place} cannot be served ({helper.last_words()}); stop whatever else uses it")

        def lost() -> None:
            raise SenkaError(f"qemu-nbd, which served {path}, ended unexpectedly: {helper.last_words()}")

        def join(loop: Loop, pipes: Pipes) -> None:
            Pump(loop, pipes.open(served.stream.domain, served.stream.kind), helper.connection, lost)

        yield join
