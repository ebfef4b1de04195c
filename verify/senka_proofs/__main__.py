"""python -m senka_proofs: run from the root of the source tree."""

import argparse
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from senka_proofs import ProofError, cbmc, coverage, gates, harness, mutants
from senka_proofs.harness import Proof
from senka_proofs.lab import Lab
from senka_proofs.suite import Suite, find_suites

MOST_PROBLEMS_SHOWN = 12


@dataclass(frozen=True)
class Run:
    lab: Lab
    pool: ThreadPoolExecutor
    patterns: list[str]

    def wants(self, suite: Suite, *names: str) -> bool:
        return self.wants_all(suite) or any(fnmatch(name, pattern) for name in names for pattern in self.patterns)

    def wants_all(self, suite: Suite) -> bool:
        return not self.patterns or suite.name in self.patterns

    def proofs(self, suite: Suite) -> list[Proof]:
        loaded = self.pool.map(lambda path: harness.load(self.lab, suite, path), suite.harnesses())
        return [proof for proofs in loaded for proof in proofs]

    def chosen(self, suite: Suite) -> list[Proof]:
        return [proof for proof in self.proofs(suite) if self.wants(suite, proof.name, proof.harness.name)]


def attempt(name: str, find_problems: Callable[[], list[str]]) -> bool:
    start = time.monotonic()
    try:
        problems = find_problems()
    except ProofError as error:
        problems = [str(error)]
    heading = f"{'FAILED' if problems else 'ok':6} {time.monotonic() - start:6.1f} s  {name}"
    print("\n    ".join([heading, *problems[:MOST_PROBLEMS_SHOWN]]), flush=True)
    return not problems


def verify(run: Run, suite: Suite) -> list[bool]:
    proofs, reaches = run.chosen(suite), []

    def prove(proof: Proof) -> list[str]:
        if failure := cbmc.failure(run.lab, proof):
            return [failure]
        reach = cbmc.reach(run.lab, proof)
        reaches.append(reach)
        return coverage.vacuities(proof, reach) + gates.missed(proof.name, reach)

    def measure() -> list[str]:
        total = coverage.merge(reaches)
        percentage, report = coverage.summarise(suite, total)
        print(report)
        too_low = [f"under {suite.least_coverage}% of the lines"] if percentage < suite.least_coverage else []
        left_out = coverage.files_left_out(suite, proofs) if suite.least_coverage else []
        return too_low + left_out + coverage.unreached_claims(total)

    outcomes = list(run.pool.map(lambda proof: attempt(proof.name, lambda: prove(proof)), proofs))
    if run.wants_all(suite) and all(outcomes):
        outcomes.append(attempt(f"coverage of the {suite.name}", measure))
    return outcomes


def mutate(run: Run, suite: Suite) -> list[bool]:
    proofs = {proof.name: proof for proof in run.proofs(suite)}

    def catch(mutant: mutants.Mutant) -> list[str]:
        if mutant.proof not in proofs:
            return [f"there is no proof {mutant.proof}"]
        broken = mutants.detection(run.lab, suite, mutant, proofs[mutant.proof])
        if broken:
            print(f"{mutant.name} breaks: {broken}")
        return [] if broken else ["the mutant survives"]

    chosen = [mutant for mutant in mutants.find_mutants(suite) if run.wants(suite, mutant.name)]
    return list(run.pool.map(lambda m: attempt(f"{m.name}, by {m.proof}", lambda: catch(m)), chosen))


def trace(run: Run, suite: Suite) -> list[bool]:
    outcomes = []
    for proof in run.chosen(suite):
        holds, account = cbmc.trace(run.lab, proof)
        print(account)
        outcomes.append(holds)
    return outcomes


def lint(run: Run, suite: Suite) -> list[bool]:
    def tidy(path: Path) -> list[str]:
        only_proofs = f"--header-filter={suite.folder.parent}"
        done = run.lab.run(["clang-tidy", "--quiet", only_proofs, str(path), "--", *harness.flags(run.lab, suite)])
        return [done.stdout + done.stderr] if done.returncode else []

    return list(run.pool.map(lambda path: attempt(f"clang-tidy {path}", lambda: tidy(path)), suite.harnesses()))


ACTIONS = {"verify": verify, "mutants": mutate, "trace": trace, "lint": lint}


def main() -> int:
    parser = argparse.ArgumentParser(prog="senka_proofs")
    parser.add_argument("action", choices=ACTIONS)
    parser.add_argument("patterns", nargs="*", help="a suite, or shell patterns for proofs, harness files or mutants")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--time-limit", type=int, default=600, help="in seconds, for one run of CBMC")
    arguments = parser.parse_intermixed_args()

    with ThreadPoolExecutor(arguments.jobs) as pool:
        run = Run(
            Lab(arguments.build / "bin/lab", arguments.build / "proofs", arguments.time_limit), pool, arguments.patterns
        )
        try:
            outcomes = [outcome for suite in find_suites() for outcome in ACTIONS[arguments.action](run, suite)]
        except ProofError as error:
            sys.exit(str(error))
    print(f"{sum(outcomes)} of {len(outcomes)} passed" if outcomes else "nothing has that name")
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
