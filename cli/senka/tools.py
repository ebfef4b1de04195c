"""Runs the lab's programs."""

from pathlib import Path

from . import lab
from .lab import host


def run_tool(folder: Path, *argv: str | Path) -> str:
    """Run a program in `folder` and return its output."""
    return host.run(lab.command(argv, binds=[folder]), cwd=folder)
