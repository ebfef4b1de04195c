"""GDB's breakpoints and watchpoints, shared out among the four debug registers and INT3.

The registers go first. They work before an address is mapped, and in code that is sealed or has yet to be patched.
"""

import struct
from enum import IntEnum
from typing import NamedTuple

from .target import Debug, RefusedError, Request, SvaWatch, Target

SLOTS = 4
INT3 = b"\xcc"
_LENGTH_BITS = {1: 0, 2: 1, 8: 2, 4: 3}


class Kind(IntEnum):
    """As GDB's Z packets number them. x86 has no watchpoint for reads alone."""

    SOFTWARE = 0
    HARDWARE = 1
    WRITE = 2
    ACCESS = 4


_CONDITION_BITS = {Kind.SOFTWARE: 0, Kind.HARDWARE: 0, Kind.WRITE: 1, Kind.ACCESS: 3}


class Point(NamedTuple):
    kind: Kind
    address: int
    length: int


class Breakpoints:
    def __init__(self, target: Target) -> None:
        self.slots: list[Point] = []
        self.planted: dict[int, tuple[int, bytes]] = {}  # by linear address: the physical one, and the byte replaced
        self._target = target
        self._wanted: dict[Point, int] = {}  # with the vCPU whose page tables say where it is

    def __contains__(self, point: Point) -> bool:
        return point in self._wanted

    def add(self, point: Point, vcpu: int) -> bool:
        """False if it cannot be had beside the others."""
        if point.length not in _LENGTH_BITS or point.address % point.length:
            return False
        self._wanted[point] = vcpu
        if len(self._share_out()) > SLOTS:
            del self._wanted[point]
        return point in self._wanted

    def remove(self, point: Point) -> None:
        self._wanted.pop(point, None)

    def _locate(self, point: Point) -> tuple[int, bytes] | None:
        """Where an INT3 could go, and what is there now."""
        try:
            physical = self._target.translate(self._wanted[point], point.address)
            byte = self._target.ask(Request(Debug.READ, address=physical, value=1))
            self._target.ask(Request(Debug.WRITE, address=physical, data=byte))
        except RefusedError:
            return None
        return physical, byte

    def _share_out(self) -> dict[Point, None]:
        """Return those that get a register. More than there are means that they do not fit."""
        in_registers = dict.fromkeys(self._wanted)
        for point in reversed(self._wanted):
            if len(in_registers) > SLOTS and point.kind == Kind.SOFTWARE and self._locate(point):
                del in_registers[point]
        return in_registers

    def plant(self) -> None:
        self.slots = list(self._share_out())[:SLOTS]
        for point in self._wanted:
            if point not in self.slots and (place := self._locate(point)):
                self.planted[point.address] = place
        self._target.ask_all([Request(Debug.WRITE, address=at, data=INT3) for at, _ in self.planted.values()])

    def unplant(self) -> None:
        """A byte that the guest has written meanwhile stays."""
        for physical, byte in self.planted.values():
            if self._target.ask(Request(Debug.READ, address=physical, value=1)) == INT3:
                self._target.ask(Request(Debug.WRITE, address=physical, data=byte))
        self.planted = {}

    def resume_request(self, vcpu: int, *, step: bool) -> Request:
        control = 0
        for slot, point in enumerate(self.slots):
            control |= 2 << 2 * slot | (_CONDITION_BITS[point.kind] | _LENGTH_BITS[point.length] << 2) << 16 + 4 * slot
        addresses = [point.address for point in self.slots] + [0] * (SLOTS - len(self.slots))
        watches = SvaWatch.STEP * step | SvaWatch.INT3 * bool(self.planted)
        watches |= (SvaWatch.BREAKPOINTS | SvaWatch.DEBUG_REGISTERS) * bool(self.slots)
        return Request(Debug.RESUME, vcpu, value=watches, data=struct.pack("<5Q", *addresses, control))
