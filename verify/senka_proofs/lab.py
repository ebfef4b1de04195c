"""Runs clang and CBMC, within limits, and remembers CBMC's answers."""

import hashlib
import json
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from senka_proofs import ProofError

MEMORY_LIMIT_KIB = 4 << 20
PROPERTY_FAILED = 10

Message = dict[str, Any]


@dataclass(frozen=True)
class Lab:
    prefix: Path
    cache: Path
    seconds: int

    @cached_property
    def version(self) -> str:
        return self.run(["cbmc", "--version"]).stdout

    def run(self, command: list[str], folder: Path = Path()) -> subprocess.CompletedProcess[str]:
        limited = f'ulimit -v {MEMORY_LIMIT_KIB} && exec timeout {self.seconds} "$@"'
        argv = [str(self.prefix.absolute()), "sh", "-c", limited, "sh", *command]
        return subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=False)

    def run_cbmc(self, program: str, options: list[str]) -> subprocess.CompletedProcess[str]:
        with tempfile.NamedTemporaryFile("w", suffix=".i") as file:
            file.write(program)
            file.flush()
            return self.run(["cbmc", file.name, *options])

    def ask_cbmc(self, program: str, options: list[str]) -> list[Message]:
        """Its failed properties or its goals. They depend only on the program, the options and its version."""
        question = json.dumps([self.version, options, program])
        saved = self.cache / hashlib.sha256(question.encode()).hexdigest()
        if not saved.exists():
            answer = _answer(self.run_cbmc(program, [*options, "--json-ui"]))
            self.cache.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self.cache, delete=False) as file:
                json.dump(answer, file)
            Path(file.name).replace(saved)
        return list(json.loads(saved.read_text()))


def _answer(done: subprocess.CompletedProcess[str]) -> list[Message]:
    try:
        messages = json.loads(done.stdout)
    except json.JSONDecodeError:
        raise ProofError(f"CBMC ran out of time or memory, or crashed: {done.stderr[-2000:]}") from None
    failures = [message["trace"][-1] for message in messages if "trace" in message]
    if done.returncode != (PROPERTY_FAILED if failures else 0):
        raise ProofError("\n".join(_describe(m) for m in messages if m.get("messageType") == "ERROR"))
    return failures or [goal for message in messages for goal in message.get("goals", [])]


def _describe(message: Message) -> str:
    place = message.get("sourceLocation", {})
    return f"{place.get('file', 'cbmc')}:{place.get('line', 0)}: {message['messageText']}"
