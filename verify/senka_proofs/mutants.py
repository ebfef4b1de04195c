"""Seeded bugs. Each is a replacement of text in one source file, made in a copy of the tree."""

import shutil
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from senka_proofs import ProofError, cbmc, harness
from senka_proofs.harness import Proof
from senka_proofs.lab import Lab
from senka_proofs.suite import PROOFS, Suite


@dataclass(frozen=True)
class Mutant:
    name: str
    file: str
    find: str
    replace: str
    proof: str

    def mutated_text(self) -> str:
        text = Path(self.file).read_text()
        if (count := text.count(self.find)) != 1:
            raise ProofError(f"{self.file} has {self.find!r} {count} times, not once: update the mutant {self.name}")
        return text.replace(self.find, self.replace)


def find_mutants(suite: Suite) -> list[Mutant]:
    tables = [tomllib.loads(path.read_text()) for path in sorted(suite.folder.glob("mutants/*.toml"))]
    return [Mutant(name, **fields) for table in tables for name, fields in table.items()]


def detection(lab: Lab, suite: Suite, mutant: Mutant, proof: Proof) -> str | None:
    """A property that the mutant breaks, of a proof that holds on the same copy without it."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)

        def failure() -> str | None:
            (copy,) = (found for found in harness.load(lab, suite, proof.harness, root) if found.name == proof.name)
            return cbmc.failure(lab, copy)

        for part in [*suite.sources, *suite.headers, str(PROOFS)]:
            shutil.copytree(part, root / part, dirs_exist_ok=True)
        if failure():
            raise ProofError(f"{proof.name} fails without the mutant")
        (root / mutant.file).write_text(mutant.mutated_text())
        return failure()
