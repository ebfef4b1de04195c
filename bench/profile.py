"""Folds a trace by function."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile
from iced_x86 import Formatter, FormatterSyntax, Instruction

from senka import lab
from senka.lab import host

from . import slow_instructions
from .trace import Trace


@dataclass(frozen=True)
class Place:
    part: str  # guest, core or runtime
    functions: tuple[str, ...]  # the symbol's own, then each that is inlined into the one before
    line: str = ""


GUEST = Place("guest", ("guest",))
Places = dict[int, Place]


def _code_ranges(elf: Path) -> list[range]:
    with elf.open("rb") as file:
        segments = [each for each in ELFFile(file).iter_segments("PT_LOAD") if each["p_flags"] & P_FLAGS.PF_X]
        return [range(each["p_vaddr"], each["p_vaddr"] + each["p_memsz"]) for each in segments]


def locate_addresses(elf: Path, addresses: Iterable[int]) -> Places:
    """Those outside the hypervisor's code are the guest's."""
    code = _code_ranges(elf)
    places = dict.fromkeys(addresses, GUEST)
    if own := [hex(address) for address in places if any(address in part for part in code)]:
        options = ("--output-style=JSON", "--basenames", "--no-debuginfod", f"--obj={elf}")
        for answer in json.loads(host.run(lab.command(["llvm-symbolizer", *options, *own], binds=[elf.parent]))):
            address, frames = int(answer["Address"], 16), answer["Symbol"]
            places[address] = Place(
                "runtime" if address >> 32 else "core",
                tuple(frame["FunctionName"] or "?" for frame in reversed(frames)),
                f"{frames[0]['FileName']}:{frames[0]['Line']}" if frames[0]["Line"] else "",
            )
    return places


def locate(elf: Path, trace: Trace) -> Places:
    return locate_addresses(elf, (step.instruction.ip for step in trace))


def totals(trace: Trace, places: Places) -> dict[str, int]:
    """The hypervisor's instructions on all CPUs, by part, and the slow ones among them."""
    parts = Counter(places[step.instruction.ip].part for step in trace)
    own = (step.instruction for step in trace if places[step.instruction.ip] is not GUEST)
    return {"runtime": parts["runtime"], "core": parts["core"], **slow_instructions.count(own)}


@dataclass
class Function:
    instructions: list[Instruction] = field(default_factory=list)  # with those of the inlined functions
    inlined: dict[str, "Function"] = field(default_factory=dict)

    def add(self, instruction: Instruction, names: Iterable[str]) -> None:
        function = self
        for name in names:
            function = function.inlined.setdefault(name, Function())
            function.instructions.append(instruction)


def _describe(counts: dict[str, int]) -> str:
    return ", ".join(f"{number} {kind}" for kind, number in counts.items() if number)


def _tree(parent: Function, places: Places, depth: int = 0) -> Iterator[str]:
    for name, function in sorted(parent.inlined.items(), key=lambda item: -len(item[1].instructions)):
        total = len(function.instructions)
        own = total - sum(len(each.instructions) for each in function.inlined.values())
        part = places[function.instructions[0].ip].part
        slow = "" if part == GUEST.part else _describe(slow_instructions.count(function.instructions))
        yield f"{total:7} {own:6}  {'' if depth else part:8} {'  ' * depth + name:44} {slow}".rstrip()
        yield from _tree(function, places, depth + 1)


def _by_cpu(trace: Trace) -> dict[int, list[Instruction]]:
    cpus = sorted({step.cpu for step in trace})
    return {cpu: [step.instruction for step in trace if step.cpu == cpu] for cpu in cpus}


def folded(trace: Trace, places: Places) -> Iterator[str]:
    for cpu, instructions in _by_cpu(trace).items():
        root = Function()
        for instruction in instructions:
            root.add(instruction, places[instruction.ip].functions)
        yield f"\n  total    own  CPU {cpu}: {len(instructions)} instructions; inlined functions are indented"
        yield from _tree(root, places)
    yield "\nIn Senka: " + ", ".join(f"{number} {kind}" for kind, number in totals(trace, places).items())


def listing(trace: Trace, places: Places) -> Iterator[str]:
    """Each instruction in order. A REP is one line, and so is each stay in the guest."""
    formatter = Formatter(FormatterSyntax.GAS)
    for cpu, instructions in _by_cpu(trace).items():
        yield f"\nCPU {cpu}"
        position = 0
        for address, repeats in groupby(instructions, lambda each: 0 if places[each.ip] is GUEST else each.ip):
            first, *others = repeats
            place, text = places[first.ip], formatter.format(first) if address else ""
            times = f"({1 + len(others)} times)" if address and others else ""
            where = " > ".join(place.functions) if address else f"guest: {1 + len(others)} instructions"
            yield f"{position:6}  {address:16x}  {text + ' ' + times:48} {place.line:22} {where}"
            position += 1 + len(others)
