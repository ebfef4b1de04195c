"""Turns the output of `make --dry-run` into compile_commands.json, for editors that run outside the lab."""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from senka import lab

TOOL_CALL = re.compile(r"/bin/lab (clang(?:\+\+|-tidy)? .*)")
SOURCE_SUFFIXES = (".c", ".cpp")


def _calls(dry_run: str) -> Iterator[list[str]]:
    for call in TOOL_CALL.findall(dry_run.replace("\\\n", " ")):
        yield shlex.split(re.split(r" (?:&&|\|\|?|>) ", call)[0])


def entries(dry_run: str, root: Path) -> list[dict[str, str | list[str]]]:
    """One entry per source file, with the flags of the first command that compiles or lints it."""
    commands: dict[str, list[str]] = {}
    for tool, *words in _calls(dry_run):
        flags = words[words.index("--") + 1 :] if tool == "clang-tidy" else words
        flags = [re.sub(r"^(-I)?/usr/", lambda prefix: f"{prefix[1] or ''}{root}/usr/", flag) for flag in flags]
        flags = [flag for flag in flags if not flag.endswith(SOURCE_SUFFIXES)]
        for source in (word for word in words if word.endswith(SOURCE_SUFFIXES)):
            commands.setdefault(source, ["clang", f"--sysroot={root}", *flags, source])
    return [{"directory": str(Path.cwd()), "file": source, "arguments": words} for source, words in commands.items()]


if __name__ == "__main__":
    json.dump(entries(sys.stdin.read(), lab.root()), sys.stdout, indent=1)
