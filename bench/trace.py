"""Instruction traces of single operations, from Bochs's debugger.

Breakpoints on the guest's two RDTSCs delimit an operation, so neither Senka nor the guest has code for this.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from elftools.elf.elffile import ELFFile
from iced_x86 import Decoder, Instruction, Mnemonic

from senka.cleanup import work_folder

from . import emulator
from .job import BenchError, Job
from .on_senka import Senka, machine_for
from .rows import Row

SAMPLES_TRACED = 5
SENKA_HAS_ENDED = r"failed\n|done \d+\n"

_TRACING_STARTS = "Tracing enabled for CPU0"
_STEP = re.compile(r"\((\d+)\)\.\[\d+\] \[0x\w+\] \w+:(\w+) .* ; ([0-9a-f]+)$", re.MULTILINE)


@dataclass(frozen=True)
class Step:
    """One tick of one CPU. An instruction with REP takes a step for each iteration."""

    cpu: int
    instruction: Instruction


Trace = list[Step]


def parse_traces(debugger_output: str) -> list[Trace]:
    return [
        [
            Step(int(cpu), Decoder(64, bytes.fromhex(code), ip=int(address, 16)).decode())
            for cpu, address, code in _STEP.findall(part)
        ]
        for part in debugger_output.split(_TRACING_STARTS)[1:]
    ]


def function_code(elf: Path, name: str) -> tuple[int, bytes]:
    """Return a function's address and its bytes."""
    with elf.open("rb") as file:
        image = ELFFile(file)
        for table in image.iter_sections("SHT_SYMTAB"):
            for symbol in table.get_symbol_by_name(name) or ():  # type: ignore[attr-defined]
                section = image.get_section(symbol["st_shndx"])
                offset = symbol["st_value"] - section["sh_addr"]
                return symbol["st_value"], section.data()[offset : offset + symbol["st_size"]]
    raise BenchError(f"{elf} has no function {name}")


def debug(build: Senka, job: Job, script: Sequence[str]) -> emulator.Output:
    """Boot the job on Senka under a script of debugger commands."""
    with work_folder() as folder:
        build.write_image(job, folder / "boot.iso")
        return emulator.run(folder / "boot.iso", machine_for(job), until=SENKA_HAS_ENDED, debugger_script=script)


def _script(build: Senka, job: Job, rows: Sequence[Row]) -> Iterator[str]:
    breakpoint_numbers = count(1)

    def run_to(address: int, times: int = 1) -> list[str]:
        return [f"lbreak {address:#x}", *["continue"] * times, f"delete {next(breakpoint_numbers)}"]

    def set_tracing(state: str) -> list[str]:
        return [line for cpu in reversed(range(job.cpus)) for line in (f"set $cpu = {cpu}", f"trace {state}")]

    address, code = function_code(job.kernel, "time_once")
    start, end = (each.ip for each in Decoder(64, code, ip=address) if each.mnemonic == Mnemonic.RDTSC)
    # GRUB runs at the guest's addresses.
    yield from run_to(function_code(build.elf, "boot_main")[0])
    for row in rows:
        yield from run_to(function_code(job.kernel, "measure")[0])
        yield from run_to(start, row.untraced)
        for _ in range(SAMPLES_TRACED):
            yield from [*run_to(start), *set_tracing("on"), *run_to(end), *set_tracing("off")]


def trace_rows(build: Senka, job: Job, rows: Sequence[Row]) -> dict[str, Trace]:
    """Return for each of the job's rows the trace of median length."""
    output = debug(build, job, list(_script(build, job, rows)))
    traces = parse_traces(output.emulator)
    if len(traces) != len(rows) * SAMPLES_TRACED or not all(traces):
        raise output.failure(f"the guest did not finish {job.cmdline}")
    return {
        row.name: sorted(traces[index * SAMPLES_TRACED :][:SAMPLES_TRACED], key=len)[SAMPLES_TRACED // 2]
        for index, row in enumerate(rows)
    }
