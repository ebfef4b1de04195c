"""The instructions that the core may hold."""

from enum import Enum, auto
from types import ModuleType

from iced_x86 import Code, Mnemonic


class Kind(Enum):
    PLAIN = auto()  # continues with the next instruction, and has no effect beyond its operands and arithmetic flags
    STRING = auto()
    STACK = auto()
    BRANCH = auto()
    JUMP = auto()
    CALL = auto()
    INDIRECT_CALL = auto()
    RETURN = auto()
    TRAP = auto()


_CONDITIONS = "A AE B BE E G GE L LE NE NO NP NS O P S"
_PLAIN = """
    MOV MOVSX MOVSXD MOVZX MOVBE MOVNTI LEA XCHG BSWAP CBW CWDE CDQE CWD CDQ CQO
    ADD ADC SUB SBB INC DEC NEG CMP MUL IMUL MULX DIV IDIV
    AND OR XOR NOT TEST ANDN SHL SHR SAR SHLD SHRD SHLX SHRX SARX ROL ROR RORX
    BT BTC BTR BTS BSF BSR LZCNT TZCNT POPCNT BEXTR BLSI BLSMSK BLSR BZHI PDEP PEXT
    XADD CMPXCHG LFENCE MFENCE SFENCE PAUSE NOP RDTSC
"""
_STRING = "MOVSB MOVSW MOVSD MOVSQ STOSB STOSW STOSD STOSQ"


def _all(kind: Kind, family: ModuleType, names: str, pattern: str = "{}") -> dict[int, Kind]:
    return {getattr(family, pattern.format(name)): kind for name in names.split()}


# A mnemonic also covers forms such as `mov` to CR3 and SSE's `movsd`, which the rule on registers rejects.
_BY_MNEMONIC = {
    **_all(Kind.PLAIN, Mnemonic, _PLAIN),
    **_all(Kind.PLAIN, Mnemonic, _CONDITIONS, "CMOV{}"),
    **_all(Kind.PLAIN, Mnemonic, _CONDITIONS, "SET{}"),
    **_all(Kind.STRING, Mnemonic, _STRING),
}
# Whatever moves RIP or RSP is listed by encoding, which leaves out the far, the 16-bit and `ret $n`.
_BY_CODE = {
    **_all(Kind.STACK, Code, "PUSH_R64 PUSHQ_IMM8 PUSHQ_IMM32 POP_R64"),
    **_all(Kind.BRANCH, Code, _CONDITIONS, "J{}_REL8_64"),
    **_all(Kind.BRANCH, Code, _CONDITIONS, "J{}_REL32_64"),
    Code.JMP_REL8_64: Kind.JUMP,
    Code.JMP_REL32_64: Kind.JUMP,
    Code.CALL_REL32_64: Kind.CALL,
    Code.CALL_RM64: Kind.INDIRECT_CALL,
    Code.RETNQ: Kind.RETURN,
    Code.UD2: Kind.TRAP,
}


def kind_of(code: int, mnemonic: int) -> Kind | None:
    """None for an instruction that is not allowed."""
    return _BY_CODE.get(code) or _BY_MNEMONIC.get(mnemonic)
