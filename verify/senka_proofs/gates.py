"""Every intrinsic has a proof: the gate sva_NAME has a PROOF(sva_NAME), which reaches the function behind the gate."""

import re
from pathlib import Path

from senka_proofs.cbmc import Reach
from senka_proofs.suite import PROOFS

RUNTIME = Path("sva-runtime")


def functions() -> dict[str, str]:
    """The function that each gate calls first."""
    text = "".join(path.read_text() for path in sorted(RUNTIME.rglob("gates.S")))
    plain = re.findall(r"(?m)^\s*\w*GATE (\w+), (\w+)", text)
    written_out = re.findall(r"(?ms)^\s*ENTER (\w+)$.*?^\s*call (\w+)", text)
    return {f"sva_{gate}": function for gate, function in plain + written_out}


def without_proof() -> list[str]:
    proofs = {name for path in PROOFS.glob("*/*.c") for name in re.findall(r"(?m)^PROOF\((\w+)\)", path.read_text())}
    return [f"{gate} has no PROOF({gate}) in {PROOFS}" for gate in functions() if gate not in proofs]


def missed(proof: str, reach: Reach) -> list[str]:
    function = functions().get(proof)
    if function is None or any(line.function == function for line in reach.reached):
        return []
    return [f"the proof never calls {function}(), which is behind its gate"]


if __name__ == "__main__":
    raise SystemExit("\n".join(without_proof()) or 0)
