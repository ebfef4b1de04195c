"""What the proofs reach: all of their own claims, so that none is vacuous, and most of the sources."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from senka_proofs.cbmc import Line, Reach
from senka_proofs.harness import Proof
from senka_proofs.suite import PROOFS, Suite

CLAIM = re.compile(r"\b(check|witness)\(")


@cache
def _text(file: str) -> list[str]:
    return Path(file).read_text().splitlines()


def _quote(line: Line) -> str:
    return f"{line.file}:{line.number}: {_text(line.file)[line.number - 1].strip()}"


def _is_claim(line: Line) -> bool:
    return Path(line.file).is_relative_to(PROOFS) and bool(CLAIM.search(_text(line.file)[line.number - 1]))


def vacuities(proof: Proof, reach: Reach) -> list[str]:
    """Each line of the proof's own function must be reached by that proof; its end need not, as in a panic."""
    own = {line for line in reach.lines if line.function == proof.function and not _quote(line).endswith(": }")}
    return [f"never reached: {_quote(line)}" for line in sorted(own - reach.reached)]


def merge(reaches: list[Reach]) -> Reach:
    empty: frozenset[Line] = frozenset()
    return Reach(empty.union(*(r.lines for r in reaches)), empty.union(*(r.reached for r in reaches)))


def unreached_claims(total: Reach) -> list[str]:
    """Each claim in a model or a helper must be reached by some proof."""
    return [f"no proof reaches {_quote(line)}" for line in sorted(total.lines - total.reached) if _is_claim(line)]


def files_left_out(suite: Suite, proofs: list[Proof]) -> list[str]:
    """Their lines would be missing from the total."""
    programs = {proof.program for proof in proofs}
    absent = [file for file in suite.source_files() if not any(f'# 1 "{file}"' in text for text in programs)]
    return [f"no harness includes {file}" for file in absent]


def summarise(suite: Suite, total: Reach) -> tuple[float, str]:
    """The percentage of the suite's source lines that are reached, and a report that lists the others."""
    lines = {line for line in total.lines if suite.covers(line.file)}
    missed = lines - total.reached
    by_file = defaultdict(list)
    for line in sorted(missed):
        by_file[line.file].append(str(line.number))
    percentage = 100 * (len(lines) - len(missed)) / len(lines)
    report = [f"{suite.name}: {len(lines) - len(missed)} of {len(lines)} lines reached ({percentage:.1f}%)"]
    report += [f"  not reached: {file}: {' '.join(numbers)}" for file, numbers in by_file.items()]
    return percentage, "\n".join(report)
