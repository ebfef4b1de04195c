"""Sweeps the opcode maps, so that a form which nobody thought of cannot come in with an allowed mnemonic."""

from itertools import product

from iced_x86 import Decoder, FlowControl, RflagsBits

from senka_verifier.instructions import TRANSFERS, examine
from senka_verifier.opcodes import Kind

PREFIXES = (b"", b"\x48", b"\x66", b"\x67", b"\xf2", b"\xf3")
MAPS = (b"", b"\x0f", b"\x0f\x38", b"\x0f\x3a", b"\xc4\xe2\x78", b"\xc4\xe2\x7b")
# Each opcode extension, with memory at RAX, at RSP, and with a register.
OPERANDS = [bytes([form | extension << 3, 0x24]) for form in (0x00, 0x04, 0xC0) for extension in range(8)]
SYSTEM_FLAGS = RflagsBits.DF | RflagsBits.IF | RflagsBits.AC


def accepted_instructions():
    for prefix, escape, opcode, operand in product(PREFIXES, MAPS, range(256), OPERANDS):
        encoding = prefix + escape + bytes([opcode]) + operand + bytes(8)
        instruction = Decoder(64, encoding).decode()
        effect = examine(instruction, encoding)
        if not effect.faults:
            yield instruction, effect.kind


def test_no_accepted_instruction_has_an_effect_that_the_rules_overlook():
    kinds = set()
    for instruction, kind in accepted_instructions():
        kinds.add(kind)
        assert not instruction.is_privileged, instruction
        assert not instruction.rflags_modified & SYSTEM_FLAGS, instruction
        assert (instruction.flow_control != FlowControl.NEXT) == (kind in (*TRANSFERS, Kind.TRAP)), instruction
        moves_stack = kind in (Kind.STACK, Kind.CALL, Kind.INDIRECT_CALL, Kind.RETURN)
        assert abs(instruction.stack_pointer_increment) == (8 if moves_stack else 0), instruction
    assert kinds == set(Kind)
