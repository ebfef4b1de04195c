"""Divides the code into functions, and padding with labels between them.

Symbols only propose the division. Every byte is checked as what they say it is, so a false symbol cannot hide code.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from iced_x86 import Decoder, Instruction, Mnemonic

from .image import Extent, Image, Symbol
from .report import Rule, Violation

CORE_ENTRY = "core_main"
LABEL_SYMBOL_PREFIX = "__cfi_"  # LLVM presents each label as a function of its own
LABEL_OPCODE = 0xB8  # mov $LABEL,%eax
LABEL_LENGTH = 5
PADDING = (Mnemonic.NOP, Mnemonic.INT3)


@dataclass
class Division:
    functions: dict[int, Symbol] = field(default_factory=dict)  # by entry
    labelled: set[int] = field(default_factory=set)  # the entries that follow a label
    violations: list[Violation] = field(default_factory=list)


def decode(image: Image, extent: Extent) -> list[Instruction]:
    """An instruction that would reach past the extent comes out as invalid."""
    return list(Decoder(64, image.code_at(extent), ip=extent.address))


def divide(image: Image) -> Division:
    division = Division()
    code = Extent(image.code_segment.address, len(image.code))
    position = code.address
    for function in _function_symbols(image, code):
        if function.address < position or function.end > code.end:
            reason = "the function overlaps another, or the end of the code"
            division.violations.append(Violation(Rule.FUNCTION_BOUNDS, function.address, reason, function.name))
            continue
        gap = function.address - position
        if gap >= LABEL_LENGTH and image.code[function.address - code.address - LABEL_LENGTH] == LABEL_OPCODE:
            division.labelled.add(function.address)
            gap -= LABEL_LENGTH
        division.violations += _check_padding(image, Extent(position, gap))
        division.functions[function.address] = function
        position = function.end
    division.violations += _check_padding(image, Extent(position, code.end - position))
    division.violations += _check_core_entry(image, division.functions)
    return division


def _function_symbols(image: Image, code: Extent) -> list[Symbol]:
    """In address order, with one symbol for a function that has several names."""
    by_extent = {
        (symbol.address, symbol.size): symbol
        for symbol in image.symbols
        if symbol.is_function
        and symbol.size
        and code.contains(symbol.address)
        and not symbol.name.startswith(LABEL_SYMBOL_PREFIX)
    }
    return [by_extent[extent] for extent in sorted(by_extent)]


def _check_padding(image: Image, gap: Extent) -> Iterator[Violation]:
    for instruction in decode(image, gap):
        if instruction.mnemonic not in PADDING:
            yield Violation(Rule.STRAY_CODE, instruction.ip, "executable bytes belong to no function")
            return


def _check_core_entry(image: Image, functions: dict[int, Symbol]) -> Iterator[Violation]:
    # A local symbol of the same name could be a decoy for the one that the runtime calls, so all of them count.
    entries = [symbol.address for symbol in image.symbols if symbol.name == CORE_ENTRY]
    if not entries:
        yield Violation(Rule.CORE_ENTRY, image.code_segment.address, f"there is no {CORE_ENTRY}")
    for entry in entries:
        if entry not in functions:
            yield Violation(Rule.CORE_ENTRY, entry, f"{CORE_ENTRY} is not the entry of a verified function")
