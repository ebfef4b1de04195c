"""The two questions put to CBMC about a proof: do its properties hold, and which lines does it reach?"""

from collections.abc import Iterator
from dataclasses import dataclass
from os.path import normpath
from typing import Any, NamedTuple

from senka_proofs.harness import Proof
from senka_proofs.lab import Lab

# Bounds, pointers, division, signed overflow, shifts and calls of functions without a body are checked by default.
CHECKS = ["--unwinding-assertions", "--drop-unused-functions", "--slice-formula"]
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


def failures(lab: Lab, proof: Proof) -> list[str]:
    """CBMC calls a property unknown when it follows undefined behaviour; then that is the failure to show."""
    results = lab.ask_cbmc(proof.program, _options(proof) + CHECKS, "result")
    unproved = [result for result in results if result["status"] != "SUCCESS"]
    return [_describe(result) for result in [r for r in unproved if r["status"] == "FAILURE"] or unproved]


def counterexample(lab: Lab, proof: Proof) -> str:
    return lab.run_cbmc(proof.program, [*_options(proof), *CHECKS[:-1], "--stop-on-fail", "--compact-trace"]).stdout


def reach(lab: Lab, proof: Proof) -> Reach:
    goals = lab.ask_cbmc(proof.program, _options(proof) + COVER, "goals")
    return Reach(
        frozenset(line for goal in goals for line in _lines(goal)),
        frozenset(line for goal in goals if goal["status"] == "satisfied" for line in _lines(goal)),
    )


def _describe(result: dict[str, Any]) -> str:
    place = result.get("sourceLocation", {})
    return f"{place.get('file')}:{place.get('line')}: {result['description']}"


def _lines(goal: dict[str, Any]) -> Iterator[Line]:
    for file, functions in goal["basicBlockLines"].items():
        for function, spans in functions.items():
            for span in spans.split(","):
                first, _, last = span.partition("-")
                for number in range(int(first), int(last or first) + 1):
                    yield Line(normpath(file), number, function)
