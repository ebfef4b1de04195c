"""The monitor's hooks are planted at each event that is asked for, and nowhere else."""

import re

import pytest
from core_program import Core, ToolError, to_bitcode

PRELUDE = """#include "harness.h"
#define GUARDED __attribute__((section(".bss.guarded"))) static
typedef void handler(void);
static void a(void) { sva_output(1); } static void b(void) { sva_output(2); } static void c(void) { sva_output(3); }
static void other_type(int value) { sva_output(value); }
__attribute__((used)) void *const all_taken[] = {a, b, c, other_type};
struct app { const char *name; handler *start, *stop; };
"""
CASE_LINE = PRELUDE.count("\n") + 1
EVERY_EVENT = [f"--hook={event}" for event in ("call", "read", "write", "refusal")]

# Each has one indirect call.
WHITELISTS = {
    "variable": ("static handler *volatile p = a; void core_main(void) { p(); p = b; }", "a b"),
    "field of a table": (
        'static const struct app t[] = {{"", a, c}, {"", b, c}}; void core_main(void) { t[sva_input()].start(); }',
        "a b",
    ),
    "table of tables": (
        'static const struct app x = {"", a, b}, y = {"", a, c}, z = {"", a}, *const t[] = {&x, &y, &z};'
        "void core_main(void) { t[sva_input()]->stop(); }",
        "b c",
    ),
    "stores to two fields": (
        "static volatile struct app t[4];"
        "void core_main(void) { t[sva_input()].start = a; t[sva_input()].stop = b; t[sva_input()].stop(); }",
        "b",
    ),
    "argument and result": (
        "NOINLINE static handler *pick(void) { return sva_input() ? a : b; }"
        "NOINLINE static void run(handler *p) { p(); } void core_main(void) { run(pick()); }",
        "a b",
    ),
    "variable that others can reach": (
        "static handler *p = a; void core_main(void) { sva_output((uintptr_t)&p); p(); }",
        "a b c",
    ),
    "stored as an integer": (
        "static volatile union { handler *p; uint64_t n; } u = {a}; void core_main(void) { u.n = sva_input(); u.p(); }",
        "a b c",
    ),
    "walk along a table": (
        "static handler *const t[] = {a, b, 0};"
        "void core_main(void) { for (handler *const volatile *p = t; sva_input(); p++) (*p)(); }",
        "a b c",
    ),
}


def assembly_of(folder, case, *options):
    (folder / "case.c").write_text(f"{PRELUDE}{case}\n")
    return Core(folder, [to_bitcode(folder, folder / "case.c", "-w")], "hardened", *options).assembly.read_text()


def instructions(assembly):
    return re.findall(r"^\t[a-z].*", assembly, re.MULTILINE)


@pytest.mark.parametrize(("case", "expected"), WHITELISTS.values(), ids=WHITELISTS)
def test_whitelist_has_what_can_flow_into_the_pointer(tmp_path, case, expected):
    assembly = assembly_of(tmp_path, case, "--hook=call")
    (entries,) = re.findall(r"^whitelist.*:\n((?:\t\.quad\t\w+\n)+)", assembly, re.MULTILINE)
    assert sorted(entries.replace(".quad", "").split()) == ["0", *expected.split()]


def test_only_wanted_events_leave_a_trace(tmp_path):
    case = "{} uint64_t counts[4]; void core_main(void) {{ counts[sva_input()] += sva_opaque(counts[1]); }}"
    marked = case.format("GUARDED")

    def calls(*options):
        assembly = assembly_of(tmp_path, marked, "--watched=opaque", *options)
        return re.findall(r"callq\tsva_(?!input|output)(\w+)", assembly)

    assert calls(*EVERY_EVENT) == ["hook_read", "watched_opaque", "hook_read", "hook_write"]
    assert calls("--hook=write") == ["opaque", "hook_write"]
    assert instructions(assembly_of(tmp_path, marked)) == instructions(assembly_of(tmp_path, case.format("static")))


@pytest.mark.parametrize(
    "case",
    [
        "GUARDED uint64_t x; void core_main(void) { sva_output((uintptr_t)&x); }",
        "GUARDED uint64_t x[2]; void core_main(void) { uint64_t *p = x + sva_input(); *p = 1; }",
        "GUARDED uint32_t x; void core_main(void) { x = 1; }",
        "GUARDED _Atomic uint64_t x; void core_main(void) { x++; }",
        "GUARDED struct { uint64_t a, b; } x, y; void core_main(void) { x = y; }",
    ],
)
def test_access_that_would_miss_its_hook_is_refused(tmp_path, case):
    with pytest.raises(ToolError, match=rf"case.c:{CASE_LINE}: error: [xy] is guarded"):
        assembly_of(tmp_path, case)
