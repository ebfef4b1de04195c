"""Turns a harness, with the sources that it includes, into a program that CBMC can read, and finds its proofs."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from senka_proofs import ProofError
from senka_proofs.lab import Lab
from senka_proofs.suite import PROOFS, Suite

COMMON_FLAGS = [
    "--target=x86_64-unknown-none-elf",
    "-std=gnu23",
    "-ffreestanding",
    f"-I{PROOFS}/include",
    *("-include", "proof.h"),
]

# All that is changed in the sources. proof.h maps C23's keywords to C11's.
REWRITES = [
    (r"\[\[(noreturn|nodiscard|fallthrough|maybe_unused)\]\]", ""),
    (r"(?m)^#pragma (clang|GCC|cbmc) .*$", ""),
]


@dataclass(frozen=True)
class Proof:
    name: str
    harness: Path
    program: str = field(repr=False)
    options: tuple[str, ...]

    @property
    def function(self) -> str:
        return f"prove_{self.name}"


def _options(program: str) -> tuple[str, ...]:
    words = " ".join(re.findall(r"(?m)^#pragma cbmc (.*)$", program)).split()
    return tuple(words)


def load(lab: Lab, suite: Suite, harness: Path, root: Path = Path()) -> list[Proof]:
    done = lab.run(["clang", "-E", "-DCBMC", *COMMON_FLAGS, *suite.flags, str(harness)], root)
    if done.returncode:
        raise ProofError(done.stderr)
    program, options = done.stdout, _options(done.stdout)
    for pattern, replacement in REWRITES:
        program = re.sub(pattern, replacement, program)
    return [Proof(name, harness, program, options) for name in re.findall(r"\bvoid prove_(\w+)\(void\)", program)]
