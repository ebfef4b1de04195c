"""Senka's performance goals, each judged from the results."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from senka.sizes import KIB, MIB

from . import events, outside, transfer
from .costs import DOMAIN_COUNTS
from .micro import Figures
from .outside import DIRECT
from .rows import ROWS
from .suite import KVM, NATIVE, PLAIN, SENKA, XEN, Results

NEGLIGIBLE_OVERHEAD_PERCENT = 0.5
START_UP_TICKS = 50_000_000
COMMAND_SECONDS = 2
EVENT_TICKS = 25


@dataclass(frozen=True)
class Check:
    subject: str
    value: float
    limit: float

    @property
    def holds(self) -> bool:
        return self.value <= self.limit


def better_peer(platforms: dict[str, Figures], row: str) -> int | None:
    """The lowest figure of any peer in any configuration."""
    peers = (figures for name, figures in platforms.items() if name.startswith((XEN, KVM)))
    return min((figures[row] for figures in peers if row in figures), default=None)


def overhead_percent(linux: Results, platform: str, workload: str) -> float:
    return float(100 * (linux[platform]["ticks"][workload] / linux[NATIVE]["ticks"][workload] - 1))


def memory_budget(system: Figures) -> int:
    return 8 * MIB + system["ram"] // 1000 + 256 * KIB * system["vcpus"]


def _targets(micro: dict[str, Figures]) -> Iterator[Check]:
    return (Check(row.name, micro[SENKA][row.name], row.target) for row in ROWS.values() if row.target)


def _third_of_peers(micro: dict[str, Figures]) -> Iterator[Check]:
    return (Check(row, ticks, (better_peer(micro, row) or 0) / 3) for row, ticks in micro[SENKA].items())


def _hardening(*measurements: dict[str, Figures]) -> Iterator[Check]:
    for micro, suffix in zip(measurements, ("", " without APICv"), strict=True):
        for row, plain in micro[PLAIN].items():
            yield Check(row + suffix, micro[SENKA][row], plain + max(8, 0.03 * plain))


def _lean_hypercall(counts: dict[str, Figures]) -> Iterator[Check]:
    hypercall = counts["hypercall"]
    yield Check("VMREAD and VMWRITE", hypercall["VMREAD"] + hypercall["VMWRITE"], 8)
    yield from (Check(kind, hypercall[kind], 0) for kind in ("MSR", "CR3 write", "locked"))


def _linux(linux: Results) -> Iterator[Check]:
    for workload in linux[SENKA]["ticks"]:
        peer = min(overhead_percent(linux, name, workload) for name in (XEN, KVM))
        limit = max(peer / 2, NEGLIGIBLE_OVERHEAD_PERCENT)
        yield Check(f"{workload}, in %", overhead_percent(linux, SENKA, workload), limit)


def _io_against(other: str, figure: str, factor: float) -> Callable[[Results], Iterator[Check]]:
    return lambda io: (
        Check(row, round(cost[figure]), round(factor * io[other][row][figure])) for row, cost in io[SENKA].items()
    )


def _events(figures: dict[str, Figures]) -> Iterator[Check]:
    yield from (Check(f"{row} with a policy", events.cost(figures, row), EVENT_TICKS) for row in events.ROWS)
    without = figures[events.WITHOUT]
    yield from (Check(f"{row} without a policy", without[row], without[twin]) for row, twin in events.UNMARKED.items())


def _driver_domain(*parts: dict[str, dict[str, float]]) -> Iterator[Check]:
    most = 100 - outside.LEAST_SHARE_PERCENT
    for rates in parts:
        for row in rates[DIRECT]:
            yield Check(f"loss in {row}, in %", 100 - outside.share_percent(rates, row), most)


def _snapshots(rows: dict[str, Figures]) -> Iterator[Check]:
    return (Check(row, each["ticks"] / each["cipher"], transfer.MOST_CIPHER_RATIO) for row, each in rows.items())


def _downtime(rows: dict[str, Figures]) -> Iterator[Check]:
    return (Check(row, each[SENKA], each[KVM] // 2) for row, each in rows.items())


def _start_up(start_up: Figures) -> Iterator[Check]:
    yield Check("ticks", start_up["ticks"] - start_up["hash_ticks"], START_UP_TICKS)


def _commands(commands: list[dict[str, float]]) -> Iterator[Check]:
    small, large = commands
    for verb in ("check", "image"):
        yield Check(f"{verb}, in s", small[verb], COMMAND_SECONDS)
        yield Check(f"growth of {verb}", large[verb] / small[verb], large["kernel_bytes"] / small["kernel_bytes"])


def _memory(systems: dict[str, Figures]) -> Iterator[Check]:
    return (
        Check(f"{name}, in MiB", each["own_bytes"] / MIB, memory_budget(each) / MIB) for name, each in systems.items()
    )


def _scaling(scaling: dict[str, Figures]) -> Iterator[Check]:
    few, many = (scaling[str(count)] for count in DOMAIN_COUNTS)
    return (Check(f"{row}, in %", 100 * abs(many[row] - few[row]) / few[row], 10) for row in few)


@dataclass(frozen=True)
class Goal:
    text: str
    parts: tuple[str, ...]
    checks: Callable[..., Iterator[Check]]

    def misses(self, results: Results) -> list[Check] | None:
        """None if the results lack what the goal needs."""
        if not all(part in results for part in self.parts):
            return None
        return [check for check in self.checks(*(results[part] for part in self.parts)) if not check.holds]


GOALS = (
    Goal("Each operation meets its target", ("micro",), _targets),
    Goal("Without APICv, interrupts take at most a third of the better peer's ticks", ("no-apicv",), _third_of_peers),
    Goal("Hardening adds at most 3% or 8 ticks to any row", ("micro", "no-apicv"), _hardening),
    Goal("A hypercall has at most 8 VMCS accesses, and no MSR access, CR3 write or lock", ("counts",), _lean_hypercall),
    Goal("Linux's overhead is at most half of the better peer's, or 0.5%", ("linux",), _linux),
    Goal("I/O takes at most half of KVM's ticks outside the guests", ("io",), _io_against(KVM, "outside", 0.5)),
    Goal("I/O is ahead of KVM's end to end", ("io",), _io_against(KVM, "ticks", 1)),
    Goal("Hardening adds at most 2% to I/O", ("io",), _io_against(PLAIN, "ticks", 1.02)),
    Goal(
        "Guests get at least 80% of the driver domain's own throughput",
        ("driver-domain", "driver-network"),
        _driver_domain,
    ),
    Goal("A snapshot costs at most 1.2 times the cipher alone", ("snapshot",), _snapshots),
    Goal("Migration downtime is at most half of KVM's with TLS", ("migration",), _downtime),
    Goal("An event of the monitor costs at most 25 ticks with a policy, and none without", ("events",), _events),
    Goal("Linux starts within 50 million ticks, plus the library's hash of its image", ("start-up",), _start_up),
    Goal(
        "`senka check` and `senka image` take at most 2 s, and grow no faster than the kernel", ("commands",), _commands
    ),
    Goal("Senka's own memory is at most 8 MiB, plus 0.1% of RAM, plus 256 KiB per vCPU", ("memory",), _memory),
    Goal("Costs with 64 domains are within 10% of those with 2", ("scaling",), _scaling),
)
