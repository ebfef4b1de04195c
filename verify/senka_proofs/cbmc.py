"""The two questions put to CBMC about a proof: do its properties hold, and which lines does it reach?"""

from collections.abc import Iterator
from dataclasses import dataclass
from os.path import normpath
from typing import NamedTuple

from senka_proofs.harness import Proof
from senka_proofs.lab import Lab, Message

# Bounds, pointers, division, signed overflow, shifts and calls of functions without a body are checked by default.
CHECKS = ["--unwinding-assertions", "--stop-on-fail", "--drop-unused-functions", "--external-sat-solver", "cadical"]
COVER = ["--cover", "location", "--no-standard-checks", "--no-assertions", "--slice-formula"]


class Line(NamedTuple):
    file: str
    number: int
    function: str


@dataclass(frozen=True)
class Reach:
    lines: frozenset[Line]
    reached: frozenset[Line]


def _options(proof: Proof) -> list[str]:
    return ["--function", proof.function, "--object-bits", "12", *proof.options]


def failure(lab: Lab, proof: Proof) -> str | None:
    """One property that does not hold, if there is any."""
    results = lab.ask_cbmc(proof.program, [*_options(proof), *CHECKS, "--slice-formula"])
    return _describe(results[0]) if results else None


def trace(lab: Lab, proof: Proof) -> tuple[bool, str]:
    """Whether the proof holds, and CBMC's own account, with a counterexample if there is one."""
    done = lab.run_cbmc(proof.program, [*_options(proof), *CHECKS, "--compact-trace"])
    return done.returncode == 0, done.stdout + done.stderr


def reach(lab: Lab, proof: Proof) -> Reach:
    goals = lab.ask_cbmc(proof.program, _options(proof) + COVER)
    return Reach(
        frozenset(line for goal in goals for line in _lines(goal)),
        frozenset(line for goal in goals if goal["status"] == "satisfied" for line in _lines(goal)),
    )


def _describe(result: Message) -> str:
    place = result.get("sourceLocation", {})
    return f"{place.get('file')}:{place.get('line')}: {result['reason']}"


def _lines(goal: Message) -> Iterator[Line]:
    for file, functions in goal["basicBlockLines"].items():
        for function, spans in functions.items():
            for span in spans.split(","):
                first, _, last = span.partition("-")
                for number in range(int(first), int(last or first) + 1):
                    yield Line(normpath(file), number, function)
