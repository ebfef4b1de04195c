"""The link removes every privileged encoding from hardened code, and the program does what it did."""

import random
import re

import pytest
from core_program import PROGRAMS, RUNTIME_BASE, Core, Outcome, in_both_modes, to_bitcode
from iced_x86 import Decoder, OpKind, Register

from senka_verifier.encodings import find_privileged
from senka_verifier.image import load

STARTS = [0x200F, 0x210F, 0x220F, 0x230F, 0x300F, 0x320F, 0x780F, 0x790F, 0xC3010F, 0x18010F, 0x37C70F]


def part_of_instruction(decoder, instruction, found):
    offsets, offset = decoder.get_constant_offsets(instruction), found.address - instruction.ip
    if found.end > instruction.next_ip:
        return "across instructions"
    if instruction.op0_kind == OpKind.NEAR_BRANCH64:
        return "distance"
    if offsets.has_immediate and offset >= offsets.immediate_offset:
        return f"immediate of {offsets.immediate_size}"
    if offsets.has_displacement and offset >= offsets.displacement_offset:
        return (
            "relative address"
            if instruction.is_ip_rel_memory_operand
            else f"displacement of {offsets.displacement_size}"
        )
    return "ModRM" if instruction.memory_index == Register.NONE else "SIB"


def parts_without_rewriting(core):
    """Where the encodings are if the hardened code is linked as it was generated."""
    image = load(core.link(RUNTIME_BASE, rewritten=False))
    pending = find_privileged(image.code, image.code_segment.address)
    decoder = Decoder(64, image.code, ip=image.code_segment.address)
    parts = set()
    for instruction in decoder:
        while pending and pending[0].address < instruction.next_ip:
            parts.add(part_of_instruction(decoder, instruction, pending.pop(0)))
    return parts


def compile_text(folder, text):
    (folder / "case.c").write_text(f'#include "harness.h"\n{text}')
    return to_bitcode(folder, folder / "case.c", "-w")


def test_each_part_of_an_instruction_is_rewritten(tmp_path):
    plain, hardened = in_both_modes(tmp_path, to_bitcode(tmp_path, PROGRAMS / "encodings.c"))

    sized = {"immediate of 2", "immediate of 4", "immediate of 8", "displacement of 1", "displacement of 4"}
    assert parts_without_rewriting(hardened) >= {*sized, "ModRM", "SIB"}
    assert hardened.run() == plain.run() == Outcome(0, [])
    assert hardened.violations() == []


def test_largest_frame_has_room_for_a_rewrite(tmp_path):
    program = """void core_main(void) {
        volatile char bytes[4080];
        bytes[4079] = 0;
        sva_output((uintptr_t)bytes);
        *(volatile uint16_t *)(sva_input() + 0x300f) = 0x300f;
    }"""
    core = Core(tmp_path, [compile_text(tmp_path, program)], "hardened")

    assert "subq\t$4088, %rsp" in core.assembly.read_text()
    assert core.violations() == []


def test_label_that_holds_an_encoding_is_replaced(tmp_path):
    core = Core(tmp_path, [to_bitcode(tmp_path, PROGRAMS / "dispatch.c")], "hardened")
    text = core.assembly.read_text()
    label = int(re.search(r"\$(\d+), %eax\n\.Lcfi_func_end", text)[1])

    for bad in (0x11300F11, -0x11300F11 % 2**32):
        changed = text.replace(f"${label},", f"${bad},").replace(f"${-label % 2**32},", f"${-bad % 2**32},")
        core.assembly.write_text(changed)
        core.forget_images()
        assert "immediate of 4" in parts_without_rewriting(core)
        assert core.run() == Outcome(0, [])
        assert core.violations() == []


def hostile_constant(chance, bits):
    shift = 8 * chance.randrange(bits // 8 - 1)
    return (chance.getrandbits(bits) & ~(0xFFFFFF << shift) | chance.choice(STARTS) << shift) % (1 << bits)


def hostile_program(seed, functions):
    """So many calls, branches and addresses that some come out as encodings, among constants that are meant to."""
    chance = random.Random(seed)

    def statement(number):
        bits = chance.choice((16, 32, 64))
        constant = f"(uint{bits}_t){hostile_constant(chance, bits)}u"
        cell = f"*(volatile uint{bits}_t *)(bytes + {chance.randrange(1 << 16)})"
        indexed = f"bytes[(uint8_t)x + {chance.choice(STARTS[:8]) + chance.choice((0, 0, 1))}]"
        return chance.choice(
            (
                f"x {chance.choice('+-^*')}= {constant};",
                f"{cell} {chance.choice('+^|')}= {constant};",
                f"x += {cell} > {constant};",
                f"x += {cell}; {cell} = x >> 3;",
                f"{indexed} ^= x; x += (x & 15) ^ {indexed};",
                f"if (x % 64 == {chance.randrange(64)}) x = f{chance.randrange(number)}(x >> 6);" if number else "",
            )
        )

    bodies = (" ".join(statement(number) for _ in range(40)) for number in range(functions))
    return "\n".join(
        [
            "__attribute__((used)) uint8_t bytes[0x10008];",
            *(f"NOINLINE static uint64_t f{n}(uint64_t x) {{ {body} return x; }}" for n, body in enumerate(bodies)),
            "void core_main(void) { uint64_t x = OPAQUE(1);",
            *(f"sva_output(x = f{number}(x));" for number in range(functions)),
            "}",
        ]
    )


def check_hostile_program(folder, seed, functions):
    plain, hardened = in_both_modes(folder, compile_text(folder, hostile_program(seed, functions)))
    expected = plain.run()
    assert (expected.status, len(expected.output)) == (0, functions)
    assert hardened.run() == expected
    assert hardened.violations() == []
    return parts_without_rewriting(hardened)


# The gaps make encodings of the distances of a jump, a call and a load.
DISTANCES = """
	.text
	.type core_main, @function
	.globl core_main
core_main:
	pushq %rax
	xorl %edi, %edi
	jmp 1f
	.nops {gap}
1:
	callq far
	addl word(%eip), %edi
	callq sva_output
	popq %rax
	retq
	.size core_main, .-core_main
	.nops {gap} - 14
	.type far, @function
far:
	incl %edi
	retq
	.size far, .-far
	.type holder, @function
holder:
	.nops {further} + 7 - 3 - 1
	.byte 0xb8
word:	.long 40
	retq
	.size holder, .-holder
"""


@pytest.mark.parametrize("gap", [0x200F, pytest.param(0x200F00, marks=pytest.mark.long)])
def test_what_only_the_link_decides_is_rewritten(tmp_path, gap):
    core = Core(tmp_path, [compile_text(tmp_path, "void core_main(void) {}")], "hardened")
    core.assembly.write_text(DISTANCES.format(gap=gap, further=0x1000 if gap < 0x10000 else 0))

    assert parts_without_rewriting(core) >= {"distance", "relative address"}
    assert core.run() == Outcome(0, [41])
    assert core.violations() == []


def test_program_full_of_encodings(tmp_path):
    assert "across instructions" in check_hostile_program(tmp_path, 1, 60)


@pytest.mark.long
@pytest.mark.parametrize(("seed", "functions"), [(2, 1500), *((seed, 100) for seed in range(3, 9))])
def test_large_programs_full_of_encodings(tmp_path, seed, functions):
    assert check_hostile_program(tmp_path, seed, functions)
