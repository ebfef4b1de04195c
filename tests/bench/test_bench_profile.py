"""The profiler: on made-up traces, and against the guest's own timing."""

import pytest
from iced_x86 import Decoder

from bench import micro, profile, slow_instructions, trace
from bench.on_senka import Senka
from bench.profile import GUEST, Place
from bench.rows import ROWS, jobs_for

DEBUGGER_OUTPUT = """
(0) [0x000000105d89] 0008:0000000000105d89 (unk. ctxt): rdtsc                     ; 0f31
Tracing enabled for CPU1
Tracing enabled for CPU0
(0).[7] [0x000000105d89] 0008:0000000000105d89 (unk. ctxt): wrmsr                     ; 0f30
(0).[8] [0x000000200010] 0008:ffffffffc0000010 (unk. ctxt): vmread rax, rax           ; 0f78c0
(1).[8] [0x000000300000] 0008:0000000000400000 (unk. ctxt): rep stosq qword ptr [rdi] ; f348ab
(1).[9] [0x000000300000] 0008:0000000000400000 (unk. ctxt): rep stosq qword ptr [rdi] ; f348ab
(0).[9] [0x000000200013] 0008:ffffffffc0000013 (unk. ctxt): ret                       ; c3
(0) Breakpoint 5, 0x0000000000105d9a in ?? ()
(0) [0x000000105d9a] 0008:0000000000105d9a (unk. ctxt): rdtsc                     ; 0f31
"""
PLACES = {
    0x105D89: GUEST,
    0xFFFFFFFFC0000010: Place("runtime", ("decode", "vmread"), "x.h:3"),
    0xFFFFFFFFC0000013: Place("runtime", ("decode",), "exit.c:9"),
    0x400000: Place("core", ("clear",), "clear.c:1"),
}


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("0f78c0", "VMREAD"),
        ("0f79c0", "VMWRITE"),
        ("0f32", "MSR"),
        ("0f30", "MSR"),
        ("0f22d8", "CR3 write"),
        ("0f20d8", None),  # a read of CR3
        ("0f22e0", None),  # a write of CR4
        ("660f388007", "INVEPT"),
        ("f0ff07", "locked"),
        ("8707", "locked"),
        ("87c3", None),  # XCHG of two registers
        ("0fc737", "VMPTRLD"),
        ("0f01c3", "entry"),
    ],
)
def test_slow_instructions_are_recognised(code, kind):
    assert slow_instructions.kind_of(Decoder(64, bytes.fromhex(code)).decode()) == kind


def test_the_guests_instructions_are_not_counted_as_senkas():
    (steps,) = trace.parse_traces(DEBUGGER_OUTPUT)
    counted = {kind: number for kind, number in profile.totals(steps, PLACES).items() if number}
    assert counted == {"runtime": 2, "core": 2, "VMREAD": 1}


def test_a_trace_is_folded_by_cpu_and_inlined_function():
    (steps,) = trace.parse_traces(DEBUGGER_OUTPUT)
    lines = [" ".join(line.split()) for line in profile.folded(steps, PLACES)]
    assert lines[1:4] == ["2 1 runtime decode 1 VMREAD", "1 1 vmread 1 VMREAD", "1 1 guest guest"]
    assert lines[5] == "2 2 core clear"


def test_a_repeated_instruction_is_listed_once():
    (steps,) = trace.parse_traces(DEBUGGER_OUTPUT)
    (line,) = (line for line in profile.listing(steps, PLACES) if "stos" in line)
    assert "(2 times)" in line
    assert "clear.c:1" in line


@pytest.mark.long
def test_a_trace_is_as_long_as_the_guest_says():
    build, rows = Senka(), [ROWS["hypercall"], ROWS["ept-fault"]]
    timed = micro.measure(build, rows)
    for job, (row,) in jobs_for(rows).items():
        steps = trace.trace_rows(build, job, [row])[row.name]
        # The emulator brings the TSC up to date only between runs of straight code.
        assert len(steps) == pytest.approx(timed[row.name], abs=8)
        assert profile.totals(steps, profile.locate(build.elf, steps))["entry"] == 1
