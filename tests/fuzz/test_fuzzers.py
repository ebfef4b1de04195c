"""Each fuzzer, briefly and from a fixed seed. `make fuzz` runs them for long."""

import subprocess
from pathlib import Path

import pytest
from booting import BUILD, LAB

RUNS = {
    "acpi": 100_000,
    "block": 5_000,
    "debugger": 50_000,
    "decoder": 1_000_000,
    "devices": 200_000,
    "gateway": 50_000,
    "links": 10_000,
    "loader": 300_000,
    "management": 60_000,
    "nbd": 40_000,
    "pci": 10_000,
    "pieces": 8_000,
    "streams": 10_000,
    "swap": 20_000,
    "terminal": 10_000,
    "timers": 200_000,
    "transfer": 80_000,
    "uplink": 10_000,
}
SOURCES = Path(__file__).parent.glob("*.c")
FUZZERS = sorted(source.stem for source in SOURCES if "LLVMFuzzerTestOneInput" in source.read_text())


@pytest.mark.parametrize("name", FUZZERS)
def test_fuzzer_finds_nothing(name):
    program = BUILD / "fuzz" / name
    options = ["-seed=1", f"-runs={RUNS[name]}", "-timeout=60", f"-artifact_prefix={program}-"]
    result = subprocess.run([LAB, program, *options], capture_output=True, text=True, errors="replace", check=False)
    assert result.returncode == 0, result.stderr[-6000:]
    assert f"Done {RUNS[name]} runs" in result.stderr
