"""Amounts of memory, as users write them."""

import re
from fractions import Fraction

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30
PAGE_SIZE = 4 * KIB
UNIT_SIZE = 2 * MIB
# GRUB places a module in one piece below 4 GiB, where many PCs have only 2 GiB of RAM.
MAX_BUNDLE_SIZE = 3 * GIB // 2

_SIZE = re.compile(r"\s*(\d{1,20}(?:\.\d{1,20})?)\s*(?:([mg])(?:i?b)?)?\s*", re.IGNORECASE | re.ASCII)


def align_up(value: int, alignment: int) -> int:
    return -(-value // alignment) * alignment


def format_size(size: int) -> str:
    """Round up to something that parse_size() reads."""
    mebibytes = align_up(size, MIB) // MIB
    return f"{mebibytes // KIB}G" if mebibytes and mebibytes % KIB == 0 else f"{mebibytes}M"


def parse_size(text: str) -> int:
    """Return a whole, positive number of units, in bytes."""
    match = _SIZE.fullmatch(text)
    if not match:
        raise ValueError(f'{text!r} is not a size; write a number and M or G, as in "256M"')
    number, unit = match.groups()
    if not unit:
        raise ValueError(f'{number} needs a unit; write "{number}M" or "{number}G"')
    size = Fraction(number) * (MIB if unit in "mM" else GIB)
    if not size or size % UNIT_SIZE:
        nearest = format_size(align_up(int(size) + 1, UNIT_SIZE))
        raise ValueError(f'memory comes in steps of 2M, from 2M up; write "{nearest}"')
    return int(size)
