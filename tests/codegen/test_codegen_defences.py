"""Each deliberate bug of programs/faults.c does its damage in plain code, and none in hardened code."""

from enum import IntEnum
from signal import SIGILL, SIGSEGV

import pytest
from core_program import Outcome, build_program

Fault = IntEnum("Fault", "SMASH_RETURN SMASH_SPILLS WILD_STORE WILD_LOAD NEGATIVE_CONSTANT FORGED_CALL TRAP", start=0)
DIVERTED = 42
PROTECTED_WORD = 0x2_5000_0000


@pytest.fixture(scope="module")
def cores(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("faults"), "faults")


def aim_at(symbol, fault, cores, offset=0):
    return [core.run(fault, core.symbols()[symbol] + offset) for core in cores]


def test_faulty_source_still_gives_confined_code(cores):
    plain, hardened = cores

    assert plain.violations() != []
    assert hardened.violations() == []


def test_overrun_cannot_reach_a_return_address(cores):
    assert aim_at("unlabelled", Fault.SMASH_RETURN, cores) == [Outcome(DIVERTED, []), Outcome(0, [])]


def test_overrun_cannot_reach_a_spilled_register(cores):
    plain, hardened = (core.run(Fault.SMASH_SPILLS, 0) for core in cores)

    assert plain.status == 0 and plain.output[0] < 321
    assert hardened == Outcome(0, [321])


@pytest.mark.parametrize(("fault", "seen"), [(Fault.WILD_STORE, DIVERTED), (Fault.WILD_LOAD, 0)])
def test_wild_pointer_cannot_leave_the_window(cores, fault, seen):
    assert [core.run(fault, PROTECTED_WORD) for core in cores] == [Outcome(0, [seen]), Outcome(-SIGSEGV, [])]


@pytest.mark.parametrize("target", ["unlabelled", "of_another_type"])
def test_forged_function_pointer_traps(cores, target):
    plain, hardened = aim_at(target, Fault.FORGED_CALL, cores)

    assert plain == Outcome(DIVERTED, [])
    assert hardened == Outcome(-SIGILL, [])


def test_genuine_function_pointer_works(cores):
    assert aim_at("legitimate", Fault.FORGED_CALL, cores) == [Outcome(0, [1])] * 2


def test_call_target_wraps_into_the_window(cores):
    outcomes = aim_at("legitimate", Fault.FORGED_CALL, cores, offset=1 << 32)

    assert outcomes == [Outcome(-SIGSEGV, []), Outcome(0, [1])]


def test_builtin_trap_traps(cores):
    assert [core.run(Fault.TRAP, 0) for core in cores] == [Outcome(-SIGILL, [])] * 2
