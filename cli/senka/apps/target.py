"""The host's end of the debugger's stream (hv/apps/debugger.h)."""

import struct
from collections import deque
from collections.abc import Callable, Sequence
from enum import IntEnum, IntFlag
from typing import NamedTuple

from ..console.pipes import Pipe
from ..errors import RequestError
from ..sizes import PAGE_SIZE

PACKET = struct.Struct("<2HI2Q")  # kind, vCPU, size, address, value
DEBUG_DATA_SIZE = 2048
ADDRESS_MASK = (1 << 64) - 1

# As enum sva_register has them.
REGISTERS = (
    *("rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", *(f"r{number}" for number in range(8, 16))),
    *("dr0", "dr1", "dr2", "dr3", "dr6", "dr7", "rip", "eflags", "es", "cs", "ss", "ds", "fs", "gs"),
    *("fs_base", "gs_base", "efer", "cr3", "cr0", "cr4", "cr2", "privilege"),
)

# Runs the event loop until the condition holds, or raises.
Wait = Callable[[Callable[[], bool]], None]


class Debug(IntEnum):
    DESCRIBE = 1
    REGISTERS = 2
    TRANSLATE = 3
    READ = 4
    DUMP = 5
    HOLD = 6
    SET_REGISTER = 7
    WRITE = 8
    PASS_INT3 = 9
    RESUME = 10
    REPLY = 11
    MEMORY = 12
    STOPPED = 13
    ENDED = 14


class SvaWatch(IntFlag):
    STEP = 1 << 0
    INT3 = 1 << 1
    BREAKPOINTS = 1 << 2
    DEBUG_REGISTERS = 1 << 3


class Stop(NamedTuple):
    vcpu: int
    watch: int
    value: int


class Request(NamedTuple):
    kind: Debug
    vcpu: int = 0
    address: int = 0
    value: int = 0
    data: bytes = b""


class RefusedError(RequestError):
    """The domain cannot do what was asked, such as reading what is not mapped."""


class EndedError(RequestError):
    def __init__(self, status: int) -> None:
        super().__init__("the domain ended or rebooted meanwhile")
        self.exit_status = status


class Target:
    def __init__(self, pipe: Pipe, wait: Wait) -> None:
        self.stops = deque[Stop]()
        self.on_memory: Callable[[int, bytes], None] = lambda _address, _data: None
        self.end: EndedError | None = None
        self._pipe = pipe
        self._wait = wait
        self._heard = False
        self._unread = bytearray()
        self._unsent = bytearray()
        self._replies: list[bytes | None] = []
        pipe.on_change = self._move

    def wait(self, condition: Callable[[], bool]) -> None:
        def is_over() -> bool:
            return condition() or bool(self.end or self._pipe.refusal)

        # Packet by packet, since a wait on a serial line has a time limit.
        while not is_over():
            self._heard = False
            self._wait(lambda: self._heard or is_over())
        if self._pipe.refusal:
            raise RequestError(f"cannot reach the domain's debugger: {self._pipe.refusal}")
        if self.end and not condition():
            raise self.end

    def ask_all(self, requests: Sequence[Request]) -> list[bytes]:
        self._replies = []
        for kind, vcpu, address, value, data in requests:
            self._unsent += PACKET.pack(kind, vcpu, len(data), address & ADDRESS_MASK, value) + data
        self._move()
        self.wait(lambda: len(self._replies) >= len(requests))
        if None in self._replies:
            raise RefusedError(f"the domain refuses to {requests[self._replies.index(None)].kind.name.lower()}")
        return [reply for reply in self._replies if reply is not None]

    def ask(self, request: Request) -> bytes:
        return self.ask_all([request])[0]

    def ram(self) -> list[range]:
        ranges = struct.iter_unpack("<2Q", self.ask(Request(Debug.DESCRIBE)))
        return [range(base, base + size) for base, size in ranges if size]

    def registers(self, vcpu: int) -> dict[str, int]:
        values = struct.unpack(f"<{len(REGISTERS)}Q", self.ask(Request(Debug.REGISTERS, vcpu)))
        return dict(zip(REGISTERS, values, strict=True))

    def translate(self, vcpu: int, linear: int) -> int:
        return int.from_bytes(self.ask(Request(Debug.TRANSLATE, vcpu, linear)), "little")

    def pieces(self, vcpu: int, linear: int, size: int) -> list[range]:
        """The physical addresses of a linear range, in pieces that fit a packet, as far as it is mapped."""
        pieces = []
        while size:
            step = min(size, DEBUG_DATA_SIZE, PAGE_SIZE - linear % PAGE_SIZE)
            try:
                start = self.translate(vcpu, linear)
            except RefusedError:
                break
            pieces.append(range(start, start + step))
            linear, size = linear + step, size - step
        return pieces

    def _move(self) -> None:
        del self._unsent[: self._pipe.write(self._unsent)]
        self._unread += self._pipe.read()
        while len(self._unread) >= PACKET.size:
            kind, vcpu, size, address, value = PACKET.unpack_from(self._unread)
            if len(self._unread) < PACKET.size + size:
                break
            data = bytes(self._unread[PACKET.size : PACKET.size + size])
            del self._unread[: PACKET.size + size]
            self._heard = True
            if kind == Debug.REPLY:
                self._replies.append(None if value else data)
            elif kind == Debug.MEMORY:
                self.on_memory(address, data)
            elif kind == Debug.STOPPED:
                self.stops.append(Stop(vcpu, address, value))
            elif kind == Debug.ENDED:
                self.end = EndedError(value)
