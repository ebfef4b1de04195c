"""Other ways to say an instruction that holds a privileged encoding.

Each encoding starts with the byte 0x0f, so each way does away with that byte. None changes the flags, or any register
that the instruction does not. What comes out may hold a new encoding, and is then rewritten in its turn.
"""

import re
from dataclasses import dataclass, replace
from typing import Self

from iced_x86 import ConstantOffsets, Instruction, InstructionInfoFactory, Mnemonic, OpKind, Register, RegisterExt

ESCAPE = 0x0F
LONGEST_INSTRUCTION = 15
WORD = 1 << 32
PUSH_SIZE = 8
# These need no REX prefix, beside which %ah and its like cannot be named. No instruction uses all four.
SCRATCH = {Register.RSI: "si", Register.RDI: "di", Register.RBX: "bx", Register.RBP: "bp"}
WIDTHS = {"w": "", "l": "e", "q": "r"}

_STATEMENT = re.compile(r"((?:\{disp32\}\s+|lock\s+)*)(\w+)\s+(.*)")
_ADDRESS = re.compile(r"(.*)\(([^()]*)\)")
_NAMES = {number: name.lower() for name, number in vars(Register).items() if name.isupper()}
_INFO = InstructionInfoFactory()


@dataclass(frozen=True)
class Site:
    text: str
    instruction: Instruction
    offsets: ConstantOffsets


@dataclass(frozen=True)
class Statement:
    """In AT&T's syntax, as LLVM writes it."""

    prefixes: str
    mnemonic: str
    operands: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _STATEMENT.fullmatch(text)
        assert match, text
        return cls(match[1], match[2], tuple(match[3].split(", ")))

    def __str__(self) -> str:
        return f"{self.prefixes}{self.mnemonic} {', '.join(self.operands)}"

    @property
    def address(self) -> tuple[str, str]:
        """Its displacement, and what stands in the parentheses."""
        match = next(filter(None, map(_ADDRESS.fullmatch, self.operands)))
        return match[1] or "0", match[2]

    def with_address(self, displacement: str, registers: str) -> Self:
        address = f"{displacement}({registers})"
        return replace(self, operands=tuple(address if _ADDRESS.fullmatch(each) else each for each in self.operands))

    def displaced(self, distance: int) -> Self:
        displacement, registers = self.address
        return self.with_address(f"{displacement}{distance:+}", registers)

    def after_push(self) -> Self:
        on_stack = any("(%rsp" in operand or "(%esp" in operand for operand in self.operands)
        return self.displaced(PUSH_SIZE) if on_stack else self


def _excess(value: int) -> int:
    """What to subtract, so that each byte 0x0f becomes 0x0e. Nothing is borrowed, and it has no such byte itself."""
    return sum(1 << shift for shift in range(0, 64, 8) if value >> shift & 0xFF == ESCAPE)


def _whole_destination(instruction: Instruction) -> str:
    return f"%{_NAMES[RegisterExt.full_register(instruction.op0_register)]}"


def _free_register(instruction: Instruction) -> str:
    used = {RegisterExt.full_register(each.register) for each in _INFO.info(instruction).used_registers()}
    return next(name for register, name in SCRATCH.items() if register not in used)


def _load_constant(operand: str, value: int, suffix: str, register: str, whole: str) -> list[str]:
    """`operand` may name a symbol, whose address is `value` for now."""
    high, low = divmod(_excess(value), WORD)
    finish = [f"lea{suffix} {low}({whole}), {register}"] if low else []
    if not high:
        return [f"mov{suffix} {operand}-{low}, {register}", *finish]
    # LEA adds only to the low half, so the bytes start out reversed.
    reversed_value = int.from_bytes((value - _excess(value)).to_bytes(8, "little"), "big")
    reversed_high = int.from_bytes(high.to_bytes(4, "little"), "big")
    return [
        f"movabsq ${reversed_value}, {whole}",
        f"leaq {reversed_high}({whole}), {whole}",
        f"bswapq {whole}",
        *finish,
    ]


def _without_immediate(statement: Statement, instruction: Instruction) -> list[str]:
    suffix, operand = statement.mnemonic[-1], statement.operands[0]
    value = instruction.immediate(instruction.op_count - 1)
    if instruction.mnemonic == Mnemonic.MOV and instruction.op0_kind == OpKind.REGISTER:
        return _load_constant(operand, value, suffix, statement.operands[1], _whole_destination(instruction))

    name = _free_register(instruction)
    scratch, whole = f"%{WIDTHS[suffix]}{name}", f"%r{name}"
    _, *others = statement.after_push().operands
    if instruction.mnemonic == Mnemonic.IMUL:
        work = [f"imul{suffix} {others[0]}, {scratch}", f"mov{suffix} {scratch}, {others[1]}"]
    else:
        work = [str(replace(statement, operands=(scratch, *others)))]
    return [f"pushq {whole}", *_load_constant(operand, value, suffix, scratch, whole), *work, f"popq {whole}"]


def _without_displacement(statement: Statement, instruction: Instruction) -> list[str]:
    displacement, registers = statement.address
    if registers in ("%eip", "%rip"):
        return [str(statement.with_address(displacement, ",%eiz"))]
    excess = _excess(instruction.memory_displacement % WORD)
    if instruction.mnemonic == Mnemonic.LEA:
        rest = statement.with_address(str(excess), _whole_destination(instruction))
        return [str(statement.displaced(-excess)), str(rest)]

    name = _free_register(instruction)
    displacement, registers = statement.after_push().displaced(-excess).address
    access = statement.with_address(str(excess), f"%e{name}")
    return [f"pushq %r{name}", f"leal {displacement}({registers}), %e{name}", str(access), f"popq %r{name}"]


def _with_other_distance(site: Site, byte: int) -> list[str]:
    """Padding on both sides changes a distance forward whether or not an alignment holds the target in place."""
    padding = f".nops {1 << 8 * byte}"
    forward = site.instruction.ip < site.instruction.near_branch_target < WORD
    return [padding, site.text, *([padding] if forward else [])]


def rewrite(site: Site, offset: int) -> list[str]:
    """The lines that replace an instruction in which an encoding starts at `offset`."""
    instruction, offsets = site.instruction, site.offsets
    if instruction.op0_kind == OpKind.NEAR_BRANCH64:
        return _with_other_distance(site, offset - offsets.immediate_offset)
    statement = Statement.parse(site.text)
    if offsets.has_immediate and offset >= offsets.immediate_offset:
        return _without_immediate(statement, instruction)
    if offsets.displacement_size >= 4 and offset >= offsets.displacement_offset:
        return _without_displacement(statement, instruction)
    if instruction.memory_index != Register.NONE and offset != offsets.displacement_offset:
        displacement, registers = statement.address  # the SIB byte, with a scale of 1
        return [str(statement.with_address(displacement, ",".join(registers.split(",")[1::-1])))]
    return [f"{{disp32}} {site.text}"]  # the ModRM byte, or a displacement of one byte
