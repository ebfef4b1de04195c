"""Runs the Linux workloads, and reads what they print."""

import re
from dataclasses import dataclass

from senka.machine import Machine
from senka.machine.bochs_config import TSC_HZ

from ..job import BUILD, LINUX_KERNEL, BenchError, Job, Platform

# Left to itself, Linux would choose other mitigations, idle loops and ways to clear a page on each platform, and would
# probe other devices.
KERNEL_OPTIONS = (
    "console=ttyS0 loglevel=1 panic=-1 nokaslr mitigations=off idle=halt pci=off i8042.nokbd i8042.noaux "
    "cryptomgr.notests clearcpuid=erms,rep_good"
)
MEMORY_MIB = 256
WORKLOADS = {
    "boot": "boot to init",
    "system-calls": "300,000 system calls",
    "page-faults-fresh": "page faults on 64 MiB of unused RAM",
    "page-faults": "the same again",
    "fork-exec": "150 forks and execs",
    "compression": "gzip of 2 MB",
    "memcached": "2,000 memcached requests",
    "cyclictest": "cyclictest's mean latency",
    "pipe": "2,000 pipe round trips, 2 CPUs",
}
ON_TWO_CPUS = ("pipe",)


@dataclass(frozen=True)
class Results:
    ticks: dict[str, int]
    clock: str  # the clock source and the timer that Linux chose


def job_for(workloads: list[str], cpus: int = 1) -> Job:
    cmdline = f"{KERNEL_OPTIONS} workloads={','.join(workloads)}"
    return Job(LINUX_KERNEL, cmdline, BUILD / "bench/initrd.img", MEMORY_MIB, cpus=cpus, vcpus=cpus)


JOBS = [job_for([name for name in WORKLOADS if name not in ON_TWO_CPUS]), job_for(list(ON_TWO_CPUS), cpus=2)]


def read_results(output: str) -> Results:
    ticks = {
        name: int(value) * TSC_HZ[Machine.cpu_model] // 10**9 if unit == "ns" else int(value)
        for name, unit, value in re.findall(r"\bworkload (\S+) (ticks|ns)=(\d+)", output)
    }
    clocks = re.findall(r"\bworkload-clock (\S+) (\S+)", output)
    if ticks.keys() != WORKLOADS.keys() or not clocks:
        raise BenchError(f"the workloads did not all finish:\n{output}")
    return Results(ticks, "; ".join(dict.fromkeys(map(", ".join, clocks))))


def measure(platform: Platform) -> Results:
    return read_results("".join(platform.run(JOBS)))
