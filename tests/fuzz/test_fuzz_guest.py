"""A guest throws random accesses at Senka, beside one that must notice nothing."""

import pytest
from booting import GUESTS

# Far above a scheduler's turn, and far below the length of the rampage.
LONGEST_NAP_US = 50_000
long = pytest.mark.long


def domain(role, words="", **keys):
    return {"name": role, "kernel": GUESTS / "fuzz.elf", "memory": "8M", "cmdline": f"role={role} {words}"} | keys


def check_witness(system):
    system.type(b"\n")
    naps, longest = map(int, system.expect(r"^\[witness\] unharmed naps=(\d+) longest_us=(\d+)\s").groups())
    assert naps > 0
    assert longest < LONGEST_NAP_US


@pytest.mark.parametrize(
    ("seed", "steps", "vcpus", "options"),
    [
        (1, 50_000, 2, {"cpus": 1}),
        (2, 20_000, 2, {"cpus": 2, "without": "apicv"}),
        pytest.param(3, 600_000, 1, {"cpus": 1, "without": "apicv"}, marks=long),
        pytest.param(4, 100_000, 3, {"cpus": 2}, marks=long),
        pytest.param(5, 150_000, 2, {"cpus": 2, "without": "posted-interrupts"}, marks=long),
        pytest.param(6, 300_000, 2, {"cpus": 1, "cpu_model": "sapphire_rapids"}, marks=long),
    ],
)
def test_a_rampage_harms_no_neighbour(start, seed, steps, vcpus, options):
    system = start(domain("witness"), domain("vandal", f"seed={seed} steps={steps}", vcpus=vcpus), **options)
    system.expect(r"^\[witness\] watching")
    interrupts, faults = map(int, system.expect(r"^\[vandal\] survived interrupts=(\d+) faults=(\d+)\s").groups())
    check_witness(system)
    system.finish()
    assert min(interrupts, faults) > 10


def test_an_endless_vector_that_is_never_delivered_stalls_no_neighbour(start):
    system = start(domain("witness"), domain("stormer"))
    system.expect(r"^\[stormer\] storming")
    system.ctl("pause", "stormer")
    system.ctl("resume", "stormer")
    check_witness(system)
