"""What the lab needs from the host, and how it runs the host's programs."""

import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
LINES_SHOWN_ON_FAILURE = 20


class LabError(Exception):
    """The lab cannot be set up. The message is meant for the user."""


def progress(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def run(argv: Sequence[str | Path], *, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """Run one step of the set-up and return its output, which the user sees only if the step fails."""
    result = subprocess.run(
        argv,
        cwd=cwd,
        env={**os.environ, "LC_ALL": "C", "MAKEFLAGS": "", **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        check=False,
    )
    if result.returncode:
        tail = (result.stderr or result.stdout).splitlines()[-LINES_SHOWN_ON_FAILURE:]
        raise LabError("\n".join([f"this step failed: {shlex.join(map(str, argv))}", *tail]))
    return result.stdout


def install(packages: Sequence[str]) -> None:
    """Install host packages as root. Any other user is told what to install."""
    if not packages:
        return
    names = " ".join(packages)
    if not shutil.which("apt-get"):
        raise LabError(f"install these packages with your system's package manager: {names}")
    if os.geteuid():
        raise LabError(f"the host lacks a package; run: sudo apt-get install {names}")
    progress(f"installing {names} on the host")
    # An unrelated source that is out of reach fails the update, but not the installation.
    subprocess.run(["apt-get", "update"], capture_output=True, check=False)
    run(["apt-get", "install", "--yes", *packages], env={"DEBIAN_FRONTEND": "noninteractive"})


def missing_packages() -> list[str]:
    present = {
        "apt": shutil.which("apt-get"),
        "dpkg": shutil.which("dpkg-deb"),
        "bubblewrap": shutil.which("bwrap"),
        "debian-archive-keyring": KEYRING.exists(),
    }
    return [package for package, found in present.items() if not found]


def missing_python_packages() -> list[str]:
    """Debian ships the part of `venv` that installs pip in a package of its own."""
    return [] if importlib.util.find_spec("ensurepip") else ["python3-venv"]
