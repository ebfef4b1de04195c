"""Random programs end with the same variables plain and hardened, and the hardened code passes the verifier."""

import itertools
import subprocess
from collections import Counter

import pytest
from core_program import ToolError, in_both_modes, lab, to_bitcode


def compare(folder, seed):
    """Returns "compared", or why this seed's program cannot be."""
    source = folder / "random.c"
    source.write_text(lab("csmith", "--seed", str(seed), "--no-argc", cwd=folder))
    bitcode = to_bitcode(folder, source, "-w", "-idirafter", "/usr/include")
    try:
        plain, hardened = in_both_modes(folder, bitcode)
    except ToolError as error:
        if all("the limit is 4096" in line for line in str(error).splitlines() or [""]):
            return "frame too large"
        raise

    assert hardened.violations() == [], f"seed {seed}"
    try:
        expected = plain.run(timeout=2)
    except subprocess.TimeoutExpired:
        return "runs too long"  # Csmith does not promise that a program ends
    assert expected.status == 0, f"seed {seed}"
    if not expected.output:
        return "no variables"
    assert hardened.run() == expected, f"seed {seed}"
    return "compared"


@pytest.mark.parametrize("seed", range(1, 7))
def test_seeded_program(tmp_path, seed):
    assert compare(tmp_path, seed) == "compared"


@pytest.mark.long
def test_200_programs(tmp_path_factory):
    results = Counter()
    seeds = itertools.count(1000)

    while results["compared"] < 200:
        results[compare(tmp_path_factory.mktemp("csmith"), next(seeds))] += 1
        assert results.total() < 400, results
    print(dict(results))
