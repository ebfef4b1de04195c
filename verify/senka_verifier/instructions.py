"""Rules that judge one instruction alone, and what the instruction does to the control stack."""

import re
from dataclasses import dataclass, field

from iced_x86 import (
    Code,
    CodeSize,
    Instruction,
    InstructionInfo,
    InstructionInfoFactory,
    MemorySizeExt,
    Mnemonic,
    OpAccess,
    OpKind,
    Register,
    RegisterExt,
    UsedMemory,
)

from .image import WINDOW_END, Extent
from .opcodes import Kind, kind_of
from .report import Rule

STACK_POINTERS = (Register.RSP, Register.ESP, Register.SP, Register.SPL)
READS = (OpAccess.READ, OpAccess.COND_READ)
BIT_TESTS = (Mnemonic.BT, Mnemonic.BTC, Mnemonic.BTR, Mnemonic.BTS)
TRANSFERS = (Kind.BRANCH, Kind.JUMP, Kind.CALL, Kind.INDIRECT_CALL, Kind.RETURN)
LEGACY_PREFIX = re.compile(rb"[\x40-\x4f]*[\x26\x2e\x36\x3e\x64-\x67\xf0\xf2\xf3]")  # also behind an ignored REX

_INFO = InstructionInfoFactory()


@dataclass
class Effect:
    kind: Kind | None  # None if the instruction is not allowed
    growth: int = 0  # by how many bytes the frame grows
    frame_accesses: list[Extent] = field(default_factory=list)  # relative to RSP
    faults: dict[Rule, str] = field(default_factory=dict)


def examine(instruction: Instruction, encoding: bytes) -> Effect:
    kind = kind_of(instruction.code, instruction.mnemonic)
    if not kind:
        return Effect(None, faults={Rule.OPCODE: "the instruction is not allowed"})
    effect = Effect(kind)
    _check_prefixes(instruction, encoding, effect)
    operands = [index for index in range(instruction.op_count) if instruction.op_kind(index) == OpKind.REGISTER]
    if not all(RegisterExt.is_gpr(instruction.op_register(index)) for index in operands):
        effect.faults[Rule.REGISTER] = "only general registers are allowed"
    if kind is Kind.STACK:
        effect.growth = -instruction.stack_pointer_increment
        if instruction.code == Code.POP_R64 and instruction.op0_register == Register.RSP:
            effect.faults[Rule.STACK_POINTER] = "RSP is loaded from memory"
    elif kind is Kind.PLAIN or kind is Kind.STRING:
        info = _INFO.info(instruction)
        _check_stack_pointer(instruction, info, effect)
        for access in info.used_memory():
            _check_access(instruction, access, effect)
    return effect


def _check_prefixes(instruction: Instruction, encoding: bytes, effect: Effect) -> None:
    if effect.kind in TRANSFERS:
        # Processors disagree on the length and the target of a branch with an operand-size prefix.
        if LEGACY_PREFIX.match(encoding):
            effect.faults[Rule.PREFIX] = "a control transfer has a prefix"
    elif instruction.segment_prefix != Register.NONE and instruction.mnemonic != Mnemonic.NOP:
        effect.faults[Rule.PREFIX] = "a segment prefix is not allowed"
    elif instruction.has_repne_prefix or (instruction.has_rep_prefix and effect.kind is not Kind.STRING):
        # Such encodings are reserved, and later processors give them meanings.
        effect.faults[Rule.PREFIX] = "a repeat prefix has no defined meaning here"


def _check_stack_pointer(instruction: Instruction, info: InstructionInfo, effect: Effect) -> None:
    if not any(used.register in STACK_POINTERS and used.access not in READS for used in info.used_registers()):
        return
    match instruction.code:
        case Code.SUB_RM64_IMM8 | Code.SUB_RM64_IMM32:
            effect.growth = _signed(instruction.immediate(1))
        case Code.ADD_RM64_IMM8 | Code.ADD_RM64_IMM32:
            effect.growth = -_signed(instruction.immediate(1))
        case Code.LEA_R64_M if (instruction.memory_base, instruction.memory_index) == (Register.RSP, Register.NONE):
            effect.growth = -_signed(instruction.memory_displacement)
        case _:
            effect.faults[Rule.STACK_POINTER] = "RSP changes by something other than a constant"


def _check_access(instruction: Instruction, access: UsedMemory, effect: Effect) -> None:
    if instruction.mnemonic in BIT_TESTS and instruction.op1_kind == OpKind.REGISTER:
        effect.faults[Rule.BIT_OFFSET] = "a bit offset in a register reaches outside the operand"
    if access.address_size == CodeSize.CODE32:
        return
    size = MemorySizeExt.size(access.memory_size)
    if access.index != Register.NONE or access.base not in (Register.NONE, Register.RSP):
        effect.faults[Rule.MEMORY] = "the address is not confined to 32 bits"
    elif access.base == Register.RSP:
        effect.frame_accesses.append(Extent(_signed(access.displacement), size))
    elif access.displacement + size > WINDOW_END:  # for a RIP-relative operand too, this is the whole address
        effect.faults[Rule.MEMORY] = "the static address lies outside the window"


def _signed(value: int) -> int:
    return value - (1 << 64) if value >> 63 else value
