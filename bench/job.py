"""What is run, in terms that every hypervisor has."""

import os
from dataclasses import dataclass
from pathlib import Path

from senka.errors import SenkaError

BUILD = Path(os.environ.get("SENKA_BUILD") or Path(__file__).resolve().parents[1] / "build")
BENCH_GUEST = BUILD / "guests/bench.elf"
LINUX_KERNEL = BUILD / "guests/linux/vmlinuz"


class BenchError(SenkaError):
    pass


@dataclass(frozen=True)
class Job:
    """Identical domains on a machine of `cpus` CPUs. They print their results and end."""

    kernel: Path
    cmdline: str
    initrd: Path | None = None
    memory_mib: int = 128
    cpus: int = 1
    vcpus: int = 1
    domains: int = 1
    small_pages: bool = False
