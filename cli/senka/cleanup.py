"""Clean-up that also happens after SIGKILL, by a shell that waits for this process to end."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def if_killed(script: str, *arguments: str | Path, output: int = subprocess.DEVNULL) -> Iterator[None]:
    """Run a shell script if this process dies inside the block."""
    with subprocess.Popen(
        ["sh", "-c", f"read -r _; {script}", "sh", *arguments],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()


@contextmanager
def work_folder() -> Iterator[Path]:
    """Give a temporary folder that only this user can read."""
    with tempfile.TemporaryDirectory(prefix="senka-") as name, if_killed('rm -rf -- "$1"', name):
        yield Path(name).absolute()
