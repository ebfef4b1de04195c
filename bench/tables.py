"""The results as Markdown tables, for the terminal and for the manual."""

import re
from collections.abc import Callable, Iterable, Sequence

from senka.sizes import KIB, MIB

from . import events, goals, io, outside
from .job import BenchError
from .linux import WORKLOADS
from .micro import Figures
from .outside import DIRECT, THROUGH
from .rows import ROWS
from .suite import KVM, NATIVE, PLAIN, SENKA, Results
from .wide import devices

_MARKED_TABLE = re.compile(r"(<!-- table (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}".removesuffix(".00")
    return f"{value:,}" if isinstance(value, int) else "" if value is None else str(value)


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]], *, numbers: bool = True) -> str:
    """With `numbers`, all columns but the first are aligned to the right. Without, the text is not padded."""
    lines = [list(map(_cell, row)) for row in (header, *rows)]
    if numbers:
        widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
        lines = [[first.ljust(widths[0]), *map(str.rjust, others, widths[1:])] for first, *others in lines]
        lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    else:
        lines.insert(1, ["---"] * len(header))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _ratio(value: float) -> str:
    return f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def operations(platforms: dict[str, Figures], *, targets: bool = False) -> str:
    names = list(filter(platforms[SENKA].__contains__, ROWS))
    columns: dict[str, list[object]] = {"operation": [ROWS[name].title for name in names]}
    if targets:
        columns["target"] = [ROWS[name].target for name in names]
    columns |= {platform: list(map(figures.get, names)) for platform, figures in platforms.items()}
    if any(peers := [goals.better_peer(platforms, name) for name in names]):
        columns["better peer ÷ Senka"] = [
            peer and _ratio(peer / platforms[SENKA][name]) for name, peer in zip(names, peers, strict=True)
        ]
    return markdown(list(columns), zip(*columns.values(), strict=True))


def _counts(counts: dict[str, Figures]) -> str:
    rows = ([row.title, *counts[name].values()] for name, row in ROWS.items() if name in counts)
    return markdown(["operation", *counts["hypercall"]], rows)


def _linux(linux: Results) -> str:
    hypervisors = [name for name in linux if name != NATIVE]
    rows = [
        [title, linux[NATIVE]["ticks"][name]]
        + [f"{goals.overhead_percent(linux, hypervisor, name):+.2f}%" for hypervisor in hypervisors]
        for name, title in WORKLOADS.items()
    ]
    clocks = markdown(["on", "Linux's clock source, timer"], ([n, r["clock"]] for n, r in linux.items()), numbers=False)
    return markdown(["workload", "native, ticks", *hypervisors], rows) + "\n" + clocks


def _io(results: Results) -> str:
    def compared(figure: str) -> list[list[object]]:
        pairs = ((title, results[SENKA][row][figure], results[KVM][row][figure]) for row, title in io.ROWS.items())
        return [[title, round(own), round(peer), _ratio(peer / own)] for title, own, peer in pairs]

    end_to_end, outside = compared("ticks"), compared("outside")
    for row, first, second in zip(io.ROWS, end_to_end, outside, strict=True):
        first.append(f"{100 * (results[SENKA][row]['ticks'] / results[PLAIN][row]['ticks'] - 1):+.2f}%")
        second += [f"{results[platform][row]['exits']:.2f}" for platform in (SENKA, KVM)]
    columns = [SENKA, KVM, "KVM ÷ Senka"]
    return (
        markdown(["end to end", *columns, "hardening"], end_to_end)
        + "\n"
        + markdown(["outside the guests", *columns, "Senka's exits", "KVM's exits"], outside)
    )


def _driver_domain(rates: dict[str, dict[str, float]]) -> str:
    rows = ([row, rates[DIRECT][row], rates[THROUGH][row], outside.share_percent(rates, row)] for row in rates[DIRECT])
    return markdown(["MB a second", "driver domain", "guest", "%"], rows)


def _bulk(rates: dict[str, float]) -> str:
    return markdown(["transfer", "MB for a CPU-second"], ([row, round(rate)] for row, rate in rates.items()))


def _events(figures: dict[str, Figures]) -> str:
    rows = (
        [title, figures[events.WITHOUT][name], figures[events.WITH][name], events.cost(figures, name)]
        for name, title in events.ROWS.items()
    )
    return markdown(["operation", events.WITHOUT, events.WITH, "added"], rows)


def _start_up(start_up: Figures) -> str:
    total, alone = start_up["ticks"], start_up["hash_ticks"]
    row = [f"{start_up['image_bytes'] / 1e6:.0f} MB", total, start_up["check_ticks"], alone, total - alone]
    return markdown(
        ["kernel and initrd", "ticks", "the signature's check", "the hash alone", "all but the hash"], [row]
    )


def _commands(commands: list[dict[str, float]]) -> str:
    rows = (
        [f"{run['kernel_bytes'] / 1e6:.0f} MB", f"{run['check']:.2f} s", f"{run['image']:.2f} s"] for run in commands
    )
    return markdown(["kernel", "`senka check`", "`senka image`"], rows)


def _wide(usages: dict[str, dict[str, float]]) -> str:
    rows = ([name, f"{usage['cpu']:.2f}", round(usage["peak"] / MIB)] for name, usage in usages.items())
    return markdown(["command", "CPU-seconds", "peak memory, MiB"], rows)


def _live(live: Results) -> str:
    runs = (
        [name, f"{run['first_output']:.1f}", f"{run['cpu']:.1f}", round(run["peak"] / MIB)]
        for name, run in live["run"].items()
    )
    systems = list(live["ctl"].values())
    verbs = [[f"`{verb}`", *(f"{each['seconds'][verb]:.2f}" for each in systems)] for verb in systems[0]["seconds"]]
    verbs += [[f"`{verb}`, in ticks", *(each["ticks"][verb] for each in systems)] for verb in systems[0]["ticks"]]
    return (
        markdown(["`senka run`", "to the first output", "to the guests' end", "peak memory, MiB"], runs)
        + "\n"
        + markdown(["`senka ctl`", *live["ctl"]], verbs)
    )


def _devices(rows: dict[str, Figures]) -> str:
    costs = ((title, rows[row]["ticks"] / rows[row]["bytes"], rows[row]["hz"]) for row, title in devices.ROWS.items())
    lines = ([title, round(ticks * KIB), round(hz / ticks / 1e3)] for title, ticks, hz in costs)
    return markdown(["device", "ticks for a KiB", "kB a second"], lines)


def _memory(systems: dict[str, Figures]) -> str:
    rows = (
        [name, *(size / MIB for size in (system["ram"], system["own_bytes"], goals.memory_budget(system)))]
        for name, system in systems.items()
    )
    return markdown(["system", "machine's RAM, MiB", "Senka's own, MiB", "budget, MiB"], rows)


def _scaling(scaling: dict[str, Figures]) -> str:
    names = next(iter(scaling.values()))
    rows = ([ROWS[name].title, *(figures[name] for figures in scaling.values())] for name in names)
    return markdown(["operation", *(f"{count} domains" for count in scaling)], rows)


def _verdict(misses: list[goals.Check] | None) -> str:
    if misses is None:
        return "not measured"
    details = "; ".join(f"{miss.subject}: {_cell(miss.value)} against {_cell(miss.limit)}" for miss in misses)
    return f"**no**: {details}" if misses else "yes"


def _snapshots(rows: dict[str, Figures]) -> str:
    header = ["guest", "saved, MiB", "ticks", "cipher alone", "ratio", "CLI's memory, MiB"]
    return markdown(
        header,
        (
            [
                row,
                each["bytes"] / MIB,
                each["ticks"],
                each["cipher"],
                each["ticks"] / each["cipher"],
                each["cli_bytes"] // MIB,
            ]
            for row, each in rows.items()
        ),
    )


def _migrations(rows: dict[str, Figures]) -> str:
    lines = ([row, each[SENKA], each[KVM], _ratio(each[KVM] / each[SENKA])] for row, each in rows.items())
    return markdown(["guest", SENKA, "KVM with TLS", "KVM ÷ Senka"], lines)


_FOR_PART: dict[str, Callable[..., str]] = {
    "micro": lambda platforms: operations(platforms, targets=True),
    "no-apicv": operations,
    "counts": _counts,
    "linux": _linux,
    "io": _io,
    "driver-domain": _driver_domain,
    "driver-network": _driver_domain,
    "bulk": _bulk,
    "snapshot": _snapshots,
    "migration": _migrations,
    "events": _events,
    "start-up": _start_up,
    "commands": _commands,
    "wide": _wide,
    "live": _live,
    "devices": _devices,
    "memory": _memory,
    "scaling": _scaling,
}


def all_tables(results: Results) -> dict[str, str]:
    tables = {part: table(results[part]) for part, table in _FOR_PART.items() if part in results}
    verdicts = ([goal.text, _verdict(goal.misses(results))] for goal in goals.GOALS)
    return tables | {"goals": markdown(["goal", "holds"], verdicts, numbers=False)}


def fill_in(page: str, tables: dict[str, str]) -> str:
    """Replace what stands between each `<!-- table NAME -->` and the next `<!-- end -->`."""
    if missing := [marked[2] for marked in _MARKED_TABLE.finditer(page) if marked[2] not in tables]:
        raise BenchError(f"there are no results for {', '.join(missing)}; run `make bench ONLY={','.join(missing)}`")
    return _MARKED_TABLE.sub(lambda marked: f"{marked[1]}\n{tables[marked[2]]}\n{marked[3]}", page)
