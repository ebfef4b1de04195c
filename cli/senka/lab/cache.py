"""Folders in the user's cache that are made once, whatever runs beside the maker or interrupts it."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .host import progress

# Part of every key. Raise it when the same inputs would give an entry different contents.
FORMAT_VERSION = 1


def folder() -> Path:
    return (Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "senka").resolve()


@contextmanager
def locked(name: str) -> Iterator[None]:
    folder().mkdir(parents=True, exist_ok=True)
    with (folder() / f".{name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress(f"waiting for another process that is setting up {name}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def entry(name: str, inputs: Iterable[str], fill: Callable[[Path], None]) -> Path:
    """Return the folder for these inputs. If there is none, `fill` makes its contents in an empty one."""
    key = hashlib.sha256(repr([FORMAT_VERSION, *inputs]).encode()).hexdigest()[:12]
    complete = folder() / f"{name}-{key}"
    if complete.exists():
        return complete
    with locked(complete.name):
        if not complete.exists():
            partial = complete.with_name(f"{complete.name}.partial")
            if partial.exists():
                shutil.rmtree(partial)
            partial.mkdir()
            fill(partial)
            partial.rename(complete)
    return complete
