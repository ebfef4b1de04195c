"""The encodings of privileged instructions, which may start at no byte of the core's code. boot/scan.c has the same."""

import re
from collections.abc import Iterator

from .image import Extent, Image
from .report import Rule, Violation


def _modrm(*extensions: int) -> bytes:
    """A class of the ModRM bytes that have one of these in their reg field."""
    return b"[%s]" % b"".join(rb"\x%02x" % byte for byte in range(256) if byte >> 3 & 7 in extensions)


_AFTER_ESCAPE = (
    rb"[\x20-\x23]",  # MOV from and to control and debug registers
    rb"[\x30\x32]",  # WRMSR, RDMSR
    rb"[\x78\x79]",  # VMREAD, VMWRITE
    rb"\x01[\xc2-\xc4]",  # VMLAUNCH, VMRESUME, VMXOFF
    rb"\x01" + _modrm(3),  # LIDT
    rb"\xc7" + _modrm(6, 7),  # VMXON, VMCLEAR, VMPTRLD, VMPTRST
)
_PRIVILEGED = re.compile(rb"\x0f(?:%s)" % b"|".join(_AFTER_ESCAPE))


def find_privileged(code: bytes, address: int = 0) -> list[Extent]:
    """No encoding holds the first byte of another, so none is missed for overlapping."""
    return [Extent(address + match.start(), len(match[0])) for match in _PRIVILEGED.finditer(code)]


def check_encodings(image: Image) -> Iterator[Violation]:
    for found in find_privileged(image.code, image.code_segment.address):
        function = next((each.name for each in image.symbols if each.is_function and each.covers(found)), None)
        reason = f"the bytes {image.code_at(found).hex(' ')} encode a privileged instruction"
        yield Violation(Rule.ENCODING, found.address, reason, function)
