"""Runs clang and CBMC, within limits, and remembers CBMC's answers."""

import hashlib
import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from senka_proofs import ProofError

MEMORY_LIMIT_KIB = 4 << 20
TIME_LIMIT_SECONDS = 600
CBMC_VERDICTS = (0, 10)


@dataclass(frozen=True)
class Lab:
    prefix: Path
    cache: Path

    def run(self, command: list[str], folder: Path = Path()) -> subprocess.CompletedProcess[str]:
        limited = f'ulimit -v {MEMORY_LIMIT_KIB} && exec timeout {TIME_LIMIT_SECONDS} "$@"'
        argv = [str(self.prefix.absolute()), "sh", "-c", limited, "sh", *command]
        return subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=False)

    def run_cbmc(self, program: str, options: list[str]) -> subprocess.CompletedProcess[str]:
        with tempfile.NamedTemporaryFile("w", suffix=".i") as file:
            file.write(program)
            file.flush()
            return self.run(["cbmc", file.name, *options])

    def ask_cbmc(self, program: str, options: list[str], key: str) -> list[dict[str, Any]]:
        """The list under `key` in CBMC's JSON. It depends only on the program, the options and the lab's tools."""
        question = json.dumps([self.prefix.read_text(), program, options])
        saved = self.cache / hashlib.sha256(question.encode()).hexdigest()
        if not saved.exists():
            self.cache.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self.cache, delete=False) as file:
                json.dump(_answer(self.run_cbmc(program, [*options, "--json-ui"]), key), file)
            Path(file.name).replace(saved)
        answer: list[dict[str, Any]] = json.loads(saved.read_text())
        return answer


def _answer(done: subprocess.CompletedProcess[str], key: str) -> list[dict[str, Any]]:
    try:
        messages = json.loads(done.stdout)
    except json.JSONDecodeError:
        raise ProofError(f"CBMC ran out of time or memory, or crashed: {done.stderr[-2000:]}") from None
    answers = [message[key] for message in messages if key in message]
    if done.returncode not in CBMC_VERDICTS or not answers:
        raise ProofError("\n".join(_describe(m) for m in messages if m.get("messageType") == "ERROR"))
    return [{name: value for name, value in item.items() if name != "trace"} for item in answers[0]]


def _describe(message: dict[str, Any]) -> str:
    place = message.get("sourceLocation", {})
    return f"{place.get('file', 'cbmc')}:{place.get('line', 0)}: {message['messageText']}"
