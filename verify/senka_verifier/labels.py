"""Label checks before indirect calls, and the places where a check could succeed."""

import struct
from collections.abc import Iterator, Sequence

from iced_x86 import Code, Instruction, OpKind, Register, RegisterExt

from .image import Image
from .report import Rule, Violation

LABEL_SIZE = 4
CHECK_LENGTH = 6  # instructions, with the call
CHECK_LOAD = 2  # the position of the label's load
CHECK_BRANCH = 3


def checked_label(sequence: Sequence[Instruction]) -> int | None:
    """The label that these instructions demand, or None unless they are:

        mov  %eX,%eT
        mov  $-LABEL,%eS
        add  -4(%rT),%eS
        je   1f
        ud2
    1:  call *%rT
    """
    if len(sequence) != CHECK_LENGTH:
        return None
    truncate, expect, load, branch, trap, call = sequence
    if call.op0_kind != OpKind.REGISTER or expect.code != Code.MOV_R32_IMM32:
        return None
    target, scratch = call.op0_register, expect.op0_register
    target32 = RegisterExt.full_register32(target)
    is_check = (
        truncate.code in (Code.MOV_RM32_R32, Code.MOV_R32_RM32)
        and truncate.op0_register == target32
        and scratch != target32
        and load.code == Code.ADD_R32_RM32
        and load.op0_register == scratch
        and load.memory_base in (target, target32)
        and load.memory_index == Register.NONE
        and -load.memory_displacement % (1 << 32) == LABEL_SIZE
        and branch.code in (Code.JE_REL8_64, Code.JE_REL32_64)
        and branch.near_branch_target == call.ip
        and trap.code == Code.UD2
    )
    return -expect.immediate32 % (1 << 32) if is_check else None


def check_label_bytes(image: Image, demanded: set[int], labelled: set[int]) -> Iterator[Violation]:
    """A check accepts any address behind its four bytes, whether or not an instruction starts there."""
    for shift in range(LABEL_SIZE):
        start = image.code_segment.address + shift
        count = max(len(image.code) - shift, 0) // LABEL_SIZE
        words = struct.iter_unpack("<I", image.code[shift : shift + count * LABEL_SIZE])
        for index, (word,) in enumerate(words):
            if word in demanded and (address := start + index * LABEL_SIZE) + LABEL_SIZE not in labelled:
                yield Violation(Rule.LABEL, address, f"the bytes of label {word:#010x} precede no labelled function")
