"""Correct programs stay correct when hardened, and pass the verifier."""

import re

import pytest
from core_program import Outcome, build_program, lab
from elftools.elf.elffile import ELFFile
from iced_x86 import Decoder, Mnemonic

# Each program, with instructions that show that it reaches the case that it was written for.
SHAPES = {
    "addresses": [r"leaq\s+\S*\(%rsp,%r\w+,4\)"],
    "aggregates": [r"memcpy-0x4", r"memset-0x4", r"rep\s+stos"],
    "arguments": [r"rep\s+movs", r"movq\s+%rsp, %rdi"],
    "builtins": [r"cmpxchg", r"btsq\s+\$", r"mfence", r"pause", r"rdtsc", r"popcnt", r"mulq"],
    "dispatch": [r"callq\s+\*"],
    "memory_functions": [r"memmove-0x4", r"<memcmp>"],
}


@pytest.mark.parametrize("name", SHAPES)
def test_program_passes_its_checks_in_both_modes(tmp_path, name):
    plain, hardened = build_program(tmp_path, name)

    disassembly = plain.disassembly()
    assert [shape for shape in SHAPES[name] if not re.search(shape, disassembly)] == []
    assert plain.run() == Outcome(0, [])
    assert hardened.run() == Outcome(0, [])
    assert hardened.violations() == []
    assert plain.violations() != []


def test_only_address_taken_functions_have_labels(tmp_path):
    plain, hardened = build_program(tmp_path, "dispatch")

    assert "only_called" in hardened.symbols()
    assert {name for name in hardened.symbols() if name.startswith("__cfi_")} == {"__cfi_twice", "__cfi_square"}
    assert not any(name.startswith("__cfi_") for name in plain.symbols())


def test_only_the_entry_point_is_exported(tmp_path):
    for core in build_program(tmp_path, "memory_functions"):
        assert lab("llvm-nm", "--extern-only", "--just-symbol-name", core.object).split() == ["core_main", "sva_output"]


def instruction_count(core):
    with core.object.open("rb") as file:
        sections = [section.data() for section in ELFFile(file).iter_sections() if section.name.startswith(".text")]
    return sum(instruction.mnemonic != Mnemonic.NOP for code in sections for instruction in Decoder(64, code))


@pytest.mark.parametrize("name", ["aggregates", "builtins", "memory_functions"])
def test_confining_accesses_adds_no_instruction(tmp_path, name):
    plain, hardened = build_program(tmp_path, name)

    assert instruction_count(hardened) == instruction_count(plain) > 100
