"""Answers GDB's packets (its manual, "GDB Remote Serial Protocol"). vCPU N is thread N + 1, and all stop together."""

import re
from collections.abc import Callable
from contextlib import suppress

from .breakpoints import Breakpoints, Kind, Point
from .gdb_packets import INTERRUPT, PACKET_SIZE, REGISTER_SIZES, TARGET_XML, Unframer, frame
from .target import REGISTERS, Debug, EndedError, RefusedError, Request, Stop, SvaWatch, Target

SIGINT = 2
SIGTRAP = 5
ERROR = "E01"
UNSUPPORTED = ""
SUPPORTED = f"PacketSize={PACKET_SIZE:x};QStartNoAckMode+;qXfer:features:read+;swbreak+;hwbreak+;vContSupported+"
_STOP_REASONS = {
    Kind.SOFTWARE: "swbreak:;",
    Kind.HARDWARE: "hwbreak:;",
    Kind.WRITE: "watch:%x;",
    Kind.ACCESS: "awatch:%x;",
}

_NUMBER = "([0-9a-fA-F]{1,16})"
_BYTES = "((?:[0-9a-fA-F]{2})*)"
_THREAD = "(-1|[0-9a-fA-F]{1,8})"


class Stub:
    """One GDB's session. `incoming` is fed while the target waits."""

    def __init__(self, target: Target, vcpus: int, send: Callable[[bytes], None]) -> None:
        self.incoming = Unframer()
        self.closed = False
        self.killed = False
        self._target = target
        self._vcpus = range(vcpus)
        self._send = send
        self._breakpoints = Breakpoints(target)
        self._acknowledges = True
        self._last_sent = b""
        self._vcpu = 0
        self._stop_reply = f"T{SIGTRAP:02x}thread:1;"
        self._unreported: list[tuple[int, Point]] = []
        self._commands: dict[str, Callable[..., str]] = {
            "qSupported.*": lambda: SUPPORTED,
            "QStartNoAckMode": self._stop_acknowledging,
            f"qXfer:features:read:target.xml:{_NUMBER},{_NUMBER}": self._describe,
            "qAttached.*": lambda: "1",
            "qC": lambda: f"QC{self._vcpu + 1:x}",
            "qfThreadInfo": lambda: "m" + ",".join(f"{vcpu + 1:x}" for vcpu in self._vcpus),
            "qsThreadInfo": lambda: "l",
            f"qThreadExtraInfo,{_THREAD}": lambda thread: f"vCPU {self._vcpu_of(thread)}".encode().hex(),
            f"T{_THREAD}": lambda thread: "OK" if self._vcpu_of(thread) in self._vcpus else ERROR,
            f"H([gc]){_THREAD}": self._select,
            r"\?": lambda: self._stop_reply,
            "g": lambda: self._read_registers(REGISTER_SIZES),
            f"p{_NUMBER}": lambda number: self._read_registers(REGISTER_SIZES[int(number, 16) :][:1]) or ERROR,
            f"P{_NUMBER}={_BYTES}": self._write_register,
            f"m{_NUMBER},{_NUMBER}": self._read_memory,
            f"M{_NUMBER},{_NUMBER}:{_BYTES}": self._write_memory,
            f"([Zz])([0124]),{_NUMBER},{_NUMBER}": self._change_point,
            r"vCont\?": lambda: "vCont;c;C;s;S",
            "vCont((?:;[cCsS][0-9a-fA-F:-]*)+)": self._resume,
            "c": lambda: self._resume(";c"),
            "s": lambda: self._resume(f";s:{self._vcpu + 1:x}"),
            "(D|k|vKill)(?:;.*)?": self._leave,
        }

    def serve(self) -> None:
        """Until GDB leaves or the domain ends. The vCPUs go on once the target's stream is closed."""
        try:
            self._hold_all()
            while not self.closed:
                self._target.wait(lambda: bool(self.incoming.packets) or self.closed)
                if self.incoming.packets:
                    self._take(self.incoming.packets.popleft())
        except EndedError as end:
            self._reply(f"W{end.exit_status & 0xFF:02x}")

    def close(self) -> None:
        self.closed = True

    def _take(self, packet: bytes | None) -> None:
        if packet == b"-":
            self._send(self._last_sent)
        elif packet is None:
            self._send(b"-")
        elif packet != INTERRUPT:
            if self._acknowledges:
                self._send(b"+")
            self._reply(self.answer(packet.decode("latin-1")))

    def _reply(self, text: str) -> None:
        self._last_sent = frame(text)
        self._send(self._last_sent)

    def answer(self, packet: str) -> str:
        for pattern, command in self._commands.items():
            if match := re.fullmatch(pattern, packet):
                try:
                    return command(*match.groups())
                except RefusedError:
                    return ERROR
        return UNSUPPORTED

    def _stop_acknowledging(self) -> str:
        self._acknowledges = False
        return "OK"

    def _leave(self, how: str) -> str:
        self.closed, self.killed = True, how != "D"
        return "OK"

    @staticmethod
    def _describe(offset: str, length: str) -> str:
        rest = TARGET_XML[int(offset, 16) :]
        return ("m" if len(rest) > int(length, 16) else "l") + rest[: int(length, 16)]

    def _vcpu_of(self, thread: str) -> int:
        """0 and -1 stand for any."""
        vcpu = int(thread, 16) - 1
        if vcpu >= len(self._vcpus):
            raise RefusedError
        return self._vcpu if vcpu < 0 else vcpu

    def _select(self, purpose: str, thread: str) -> str:
        vcpu = self._vcpu_of(thread)
        if purpose == "g":
            self._vcpu = vcpu
        return "OK"

    def _read_registers(self, wanted: list[tuple[str, int]]) -> str:
        values = self._target.registers(self._vcpu)
        return "".join(
            values[name].to_bytes(8, "little")[:size].hex() if name in values else "xx" * size for name, size in wanted
        )

    def _write_register(self, number: str, value: str) -> str:
        name, size = REGISTER_SIZES[int(number, 16)] if int(number, 16) < len(REGISTER_SIZES) else ("", 0)
        if name not in REGISTERS or len(value) != 2 * size:
            return ERROR
        number_there, wanted = REGISTERS.index(name), int.from_bytes(bytes.fromhex(value), "little")
        self._target.ask(Request(Debug.SET_REGISTER, self._vcpu, number_there, wanted))
        return "OK"

    def _read_memory(self, address: str, length: str) -> str:
        pieces = self._target.pieces(self._vcpu, int(address, 16), min(int(length, 16), PACKET_SIZE // 2))
        data = b""
        with suppress(RefusedError):
            for piece in pieces:
                data += self._target.ask(Request(Debug.READ, address=piece.start, value=len(piece)))
        return data.hex() or ERROR

    def _write_memory(self, address: str, length: str, digits: str) -> str:
        data = bytes.fromhex(digits)
        pieces = self._target.pieces(self._vcpu, int(address, 16), len(data))
        if not sum(map(len, pieces)) == len(data) == int(length, 16):
            return ERROR
        for piece in pieces:
            self._target.ask(Request(Debug.WRITE, address=piece.start, data=data[: len(piece)]))
            data = data[len(piece) :]
        return "OK"

    def _change_point(self, verb: str, kind: str, address: str, length: str) -> str:
        point = Point(Kind(int(kind)), int(address, 16), int(length, 16) if int(kind) >= Kind.WRITE else 1)
        if verb == "z":
            self._breakpoints.remove(point)
        return "OK" if verb == "z" or self._breakpoints.add(point, self._vcpu) else ERROR

    def _hold_all(self) -> None:
        self._target.ask_all([Request(Debug.HOLD, vcpu) for vcpu in self._vcpus])

    def _resume(self, actions: str) -> str:
        steps: dict[int, bool] = {}  # the first action that names a vCPU is its own
        for action, thread in re.findall(f";(.)[0-9a-fA-F]*(?::{_THREAD})?", actions):
            for vcpu in self._vcpus if thread in ("", "-1") else [self._vcpu_of(thread)]:
                steps.setdefault(vcpu, action in "sS")
        self._unreported = [(vcpu, point) for vcpu, point in self._unreported if point in self._breakpoints]
        for vcpu, point in self._unreported:
            if vcpu in steps:
                self._unreported.remove((vcpu, point))
                return self._stopped(vcpu, SIGTRAP, point)

        self._breakpoints.plant()
        try:
            self._target.ask_all([self._breakpoints.resume_request(vcpu, step=step) for vcpu, step in steps.items()])
            return self._await_stop(steps)
        finally:
            if not self._target.end:
                self._hold_all()
                self._keep_late_stops()
                self._breakpoints.unplant()

    def _await_stop(self, steps: dict[int, bool]) -> str:
        stops = self._target.stops
        while True:
            self._target.wait(lambda: bool(stops) or INTERRUPT in self.incoming.packets or self.closed)
            if not stops:
                return self._stopped(self._vcpu if self._vcpu in steps else min(steps), SIGINT)
            stop = stops.popleft()
            if stop.watch != SvaWatch.INT3:
                return self._stopped(stop.vcpu, SIGTRAP, self._point_of(stop))
            if (address := self._target.registers(stop.vcpu)["rip"]) in self._breakpoints.planted:
                return self._stopped(stop.vcpu, SIGTRAP, Point(Kind.SOFTWARE, address, 1))
            resume = self._breakpoints.resume_request(stop.vcpu, step=steps[stop.vcpu])
            self._target.ask_all([Request(Debug.PASS_INT3, stop.vcpu), resume])

    def _point_of(self, stop: Stop) -> Point | None:
        return next((point for slot, point in enumerate(self._breakpoints.slots) if stop.value >> slot & 1), None)

    def _keep_late_stops(self) -> None:
        """A breakpoint is met again when its vCPU goes on. A watchpoint is not."""
        while self._target.stops:
            stop = self._target.stops.popleft()
            if (point := self._point_of(stop)) and point.kind >= Kind.WRITE:
                self._unreported.append((stop.vcpu, point))

    def _stopped(self, vcpu: int, signal: int, point: Point | None = None) -> str:
        reason = _STOP_REASONS[point.kind].replace("%x", f"{point.address:x}") if point else ""
        self._vcpu = vcpu
        self._stop_reply = f"T{signal:02x}thread:{vcpu + 1:x};{reason}"
        return self._stop_reply
