"""The framing of GDB's remote serial protocol, and the registers that the stub describes."""

import re
from collections import deque

PACKET_SIZE = 0x2000
INTERRUPT = b"\x03"
_TOKEN = re.compile(rb"\$([^$#]*)#([0-9a-fA-F]{2})|(\$[^$#]*(?:#.?)?\Z)|(\x03|-)", re.DOTALL)


def frame(text: str) -> bytes:
    body = text.encode()
    return b"$%s#%02x" % (body, sum(body) % 256)


class Unframer:
    """Gives packets' bodies, None for a damaged one, and the bytes for an interrupt and for "again"."""

    def __init__(self) -> None:
        self.packets = deque[bytes | None]()
        self._unfinished = b""

    def feed(self, data: bytes) -> None:
        data, self._unfinished = self._unfinished + data, b""
        for body, checksum, unfinished, single in _TOKEN.findall(data):
            if unfinished:
                self._unfinished = unfinished if len(unfinished) <= 2 * PACKET_SIZE else b""
            else:
                self.packets.append(single or (body if sum(body) % 256 == int(checksum, 16) else None))


def _registers(names: str, bits: int, kind: str) -> list[tuple[str, int, str]]:
    return [(name, bits, kind) for name in names.split()]


def _numbered(prefix: str, numbers: range) -> str:
    return " ".join(f"{prefix}{number}" for number in numbers)


# GDB insists on the x87 and SSE registers, whose values it is told are unavailable.
FEATURES = {
    "org.gnu.gdb.i386.core": [
        *_registers("rax rbx rcx rdx rsi rdi", 64, "int64"),
        *_registers("rbp rsp", 64, "data_ptr"),
        *_registers(_numbered("r", range(8, 16)), 64, "int64"),
        *_registers("rip", 64, "code_ptr"),
        *_registers("eflags cs ss ds es fs gs", 32, "int32"),
        *_registers(_numbered("st", range(8)), 80, "i387_ext"),
        *_registers("fctrl fstat ftag fiseg fioff foseg fooff fop", 32, "int"),
    ],
    "org.gnu.gdb.i386.sse": [*_registers(_numbered("xmm", range(16)), 128, "uint128"), ("mxcsr", 32, "int")],
    "org.gnu.gdb.i386.segments": _registers("fs_base gs_base", 64, "int64"),
    "senka.system": _registers("cr0 cr2 cr3 cr4 efer", 64, "int64"),
}
REGISTER_SIZES = [(name, bits // 8) for feature in FEATURES.values() for name, bits, _ in feature]


def _feature(name: str) -> str:
    registers = "".join(f'<reg name="{reg}" bitsize="{bits}" type="{kind}"/>' for reg, bits, kind in FEATURES[name])
    return f'<feature name="{name}">{registers}</feature>'


TARGET_XML = f"<target><architecture>i386:x86-64</architecture>{''.join(map(_feature, FEATURES))}</target>"
