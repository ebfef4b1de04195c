"""Senka's ticks for one request of an I/O row, by function."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..on_senka import Senka
from ..profile import Places, locate_addresses
from . import meter, on_senka
from .rows import job_for

SMALLEST_SHARE = 0.002

Functions = tuple[str, ...]


def _tree(totals: dict[Functions, float], parent: Functions, smallest: float) -> Iterator[str]:
    children = [path for path, ticks in totals.items() if path[:-1] == parent and ticks >= smallest]
    for path in sorted(children, key=lambda path: -totals[path]):
        yield f"{totals[path]:9.1f}  {'  ' * len(parent)}{path[-1]}"
        yield from _tree(totals, path, smallest)


def folded(ticks: dict[int, float], places: Places) -> Iterator[str]:
    totals = defaultdict[Functions, float](float)
    for address, each in ticks.items():
        path = (places[address].part, *places[address].functions)
        for length in range(1, len(path) + 1):
            totals[path[:length]] += each
    return _tree(totals, (), SMALLEST_SHARE * sum(ticks.values()))


def listing(ticks: dict[int, float], places: Places) -> Iterator[str]:
    for address, each in sorted(ticks.items()):
        yield f"{each:9.2f}  {address:16x}  {places[address].line:22} {' > '.join(places[address].functions)}"


def report(build: Senka, rows: Sequence[str], *, addresses: bool) -> Iterator[str]:
    text = on_senka.run(build, job_for(rows), profile=True)
    for row, devices in meter.costs(text).items():
        (cost,) = devices.values()
        ticks, exits = (meter.per_request(text, row, kind) for kind in ("address", "exit"))
        places = locate_addresses(build.elf, ticks)
        yield f"\n== {row} on {build.elf.name}: " + ", ".join(f"{value:,.1f} {name}" for name, value in cost.items())
        yield "Exits by reason: " + ", ".join(f"{reason}: {count:.2f}" for reason, count in exits.items())
        yield from listing(ticks, places) if addresses else ()
        yield from folded(ticks, places)
