"""Each of the proof runner's checks can fail. The tree under test has one gate, one source file and one harness."""

import shutil
import subprocess
import sys

import pytest
from booting import BUILD, CHECKOUT

SOURCE = "sva-runtime/clamp.c"
HARNESS = "verify/proofs/toy/clamp.c"
MUTANTS = "verify/proofs/toy/mutants/all.toml"
FILES = {
    "sva-runtime/gates.S": "\tGATE clamp, clamp\n",
    SOURCE: "int clamp(int x)\n{\n\twhile (x > 9)\n\t\tx = 9;\n\treturn x;\n}\n",
    "verify/proofs/toy/suite.toml": 'sources = ["sva-runtime"]\nflags = ["-Isva-runtime"]\nleast_coverage = 90\n',
    HARNESS: """#include <clamp.c>
UNWIND(clamp, 0, 2);
PROOF(sva_clamp)
{
	int x = any(int);
	check(clamp(x) < 10, "it is a digit");
}
""",
    MUTANTS: f'[loose]\nfile = "{SOURCE}"\nfind = "x > 9"\nreplace = "x > 10"\nproof = "sva_clamp"\n',
}


@pytest.fixture
def tree(tmp_path):
    shutil.copytree(CHECKOUT / "verify/proofs/include", tmp_path / "verify/proofs/include")
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def run(tree, action):
    arguments = ["senka_proofs.gates"] if action == "gates" else ["senka_proofs", action, "--build", BUILD]
    return subprocess.run([sys.executable, "-m", *arguments], cwd=tree, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("action", ["gates", "verify", "mutants", "trace"])
def test_a_sound_tree_passes(tree, action):
    done = run(tree, action)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("action", "file", "old", "new", "message"),
    [
        ("verify", SOURCE, "x > 9", "x > 10", "it is a digit"),
        ("verify", SOURCE, "x = 9", "x--", "unwinding assertion"),
        ("verify", SOURCE, "return x", "return x - 1", "overflow"),
        ("verify", HARNESS, "any(int);", "any(int);\n\tassume(x != x);", "never reached"),
        ("verify", HARNESS, "clamp(x) < 10", "x == x", "never calls clamp()"),
        ("verify", HARNESS, "any(int)", "0", "under 90%"),
        ("trace", SOURCE, "x > 9", "x > 10", "Counterexample:"),
        ("trace", SOURCE, "return x", "return y", "failed to find symbol"),
        ("gates", "sva-runtime/gates.S", "\n", "\n\tGATE other, other\n", "sva_other has no PROOF"),
        ("mutants", MUTANTS, "x > 10", "x > 9 + 0", "the mutant survives"),
        ("mutants", SOURCE, "x > 9", "9 < x", "update the mutant loose"),
    ],
)
def test_a_fault_is_reported(tree, action, file, old, new, message):
    (tree / file).write_text(FILES[file].replace(old, new))
    done = run(tree, action)
    assert done.returncode != 0
    assert message in done.stdout + done.stderr
