"""The microbenchmarks' rows: the system that each needs, and its target."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from .job import BENCH_GUEST, Job

ONE_CPU = Job(BENCH_GUEST, "")
SMALL_PAGES = replace(ONE_CPU, small_pages=True)
TWO_CPUS = replace(ONE_CPU, cpus=2, vcpus=2)
TWO_VCPUS_ON_ONE_CPU = replace(ONE_CPU, vcpus=2)
TWO_DOMAINS = replace(ONE_CPU, domains=2)


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    target: int | None = None  # in ticks, for the hardened build
    system: Job = ONE_CPU
    interrupts: bool = False  # so it is also measured without APICv
    statistic: str = "median"
    alias_of: str | None = None
    untraced: int = 9  # the samples before it is in its steady state

    @property
    def guest_name(self) -> str:
        return self.alias_of or self.name


ROWS = {
    row.name: row
    for row in (
        Row("loop", "the timing loop alone"),
        Row("hypercall", "hypercall", 180),
        Row("cpuid", "CPUID", 180),
        Row("rdmsr", "RDMSR of IA32_APIC_BASE", 160),
        Row("port-read", "port read", 275),
        Row("mmio-read", "MMIO read", 800),
        Row("self-ipi", "IPI to self", 275, interrupts=True),
        Row("deadline-write", "TSC-deadline write", 345, interrupts=True),
        Row("timer", "timer due at once", 500, interrupts=True),
        Row("ept-fault", "EPT fault, 4 KiB page", 1500, SMALL_PAGES),
        Row("first-touch", "first touch per 4 KiB, default pages", statistic="mean", alias_of="ept-fault"),
        Row("ipi-spinning", "IPI to a spinning CPU", 430, TWO_CPUS, interrupts=True),
        # The halted CPU first zeroes the domain's RAM, a unit for each sample.
        Row("ipi-halted", "IPI to a halted CPU", 1150, TWO_CPUS, interrupts=True, untraced=128),
        Row("shootdown", "shootdown", system=TWO_CPUS),
        Row("vcpu-switch", "switch between vCPUs", system=TWO_VCPUS_ON_ONE_CPU),
        Row("domain-switch", "switch between domains", system=TWO_DOMAINS, untraced=512),
    )
}
INTERRUPT_ROWS = [row for row in ROWS.values() if row.interrupts]


def jobs_for(rows: Iterable[Row]) -> dict[Job, list[Row]]:
    """Rows that need the same system share a job, which runs them in this order."""
    groups = defaultdict[Job, list[Row]](list)
    for row in rows:
        groups[row.system].append(row)
    return {
        replace(system, cmdline="rows=" + ",".join(row.guest_name for row in group)): group
        for system, group in groups.items()
    }
