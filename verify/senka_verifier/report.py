"""The verifier's rules and findings."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from iced_x86 import Instruction

from .image import Symbol


class Rule(StrEnum):
    WRITABLE_CODE = "writable-code"
    CODE_SEGMENT = "code-segment"
    RESERVED_ADDRESS = "reserved-address"
    SHARED_PAGE = "shared-page"
    SECTION = "section"
    BOOT_ENTRY = "boot-entry"
    CORE_ENTRY = "core-entry"
    FUNCTION_BOUNDS = "function-bounds"
    STRAY_CODE = "stray-code"
    OPCODE = "opcode"
    REGISTER = "register"
    PREFIX = "prefix"
    MEMORY = "memory"
    BIT_OFFSET = "bit-offset"
    STACK_POINTER = "stack-pointer"
    STACK_DEPTH = "stack-depth"
    FRAME_SIZE = "frame-size"
    FRAME_ACCESS = "frame-access"
    FALL_THROUGH = "fall-through"
    BRANCH_TARGET = "branch-target"
    CALL_TARGET = "call-target"
    INDIRECT_CALL = "indirect-call"
    LABEL = "label"
    ENCODING = "encoding"
    HOOK = "hook"


@dataclass(frozen=True)
class Violation:
    rule: Rule
    address: int
    reason: str
    function: str | None = None
    instruction: str | None = None

    @classmethod
    def at(cls, function: Symbol, instruction: Instruction, rule: Rule, reason: str) -> Self:
        return cls(rule, instruction.ip, reason, function.name, f"{instruction:g}")

    def __str__(self) -> str:
        function = f" in {self.function}" if self.function else ""
        instruction = f": {self.instruction}" if self.instruction else ""
        return f"{self.address:#x}{function}{instruction}: {self.reason} [{self.rule}]"


@dataclass(frozen=True)
class Report:
    violations: tuple[Violation, ...]
    functions: int
    instructions: int

    @property
    def accepted(self) -> bool:
        return not self.violations

    def __str__(self) -> str:
        counts = f"functions: {self.functions}, instructions: {self.instructions}"
        return f"accepted ({counts})" if self.accepted else f"rejected (violations: {len(self.violations)}, {counts})"
