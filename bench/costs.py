"""What is not an exit or a workload: start-up, the command line's speed, Senka's memory, and growth with domains."""

import json
import os
import re
import time
from dataclasses import replace
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT, Popen

from elftools.elf.elffile import ELFFile

from senka.cleanup import work_folder
from senka.system import read_system

from . import linux, micro, trace, transfer
from .job import BUILD, BenchError, Job
from .micro import Figures
from .on_senka import SENKA, Senka, machine_for, senka, write_system
from .rows import ROWS, jobs_for

COMMAND_REPEATS = 5
GROWTH = 10
LARGE_KERNEL = BUILD / "guests/linux/vmlinuz-generic"

# It waits for console input.
IDLE = Job(BUILD / "guests/tests.elf", "run=console.obey", memory_mib=256)
MEMORY_SYSTEMS = {
    "one domain of 256 MiB": IDLE,
    "one of 16 GiB, 16 vCPUs, 2 CPUs": replace(IDLE, memory_mib=16 << 10, vcpus=16, cpus=2),
    "one of 4 GiB, 4 KiB pages": replace(IDLE, memory_mib=4 << 10, small_pages=True),
    "64 of 64 MiB": replace(IDLE, memory_mib=64, domains=64),
}

DOMAIN_COUNTS = (2, 64)
SCALING_ROWS = ("hypercall", "cpuid", "port-read", "mmio-read", "self-ipi", "timer", "domain-switch")


def _load_address_of_entry(elf: Path) -> int:
    with elf.open("rb") as file:
        image = ELFFile(file)
        for segment in image.iter_segments("PT_LOAD"):
            if 0 <= (offset := image["e_entry"] - segment["p_vaddr"]) < segment["p_filesz"]:
                return int(segment["p_paddr"] + offset)
    raise BenchError(f"{elf} does not load its entry point")


def start_up() -> Figures:
    """Ticks from Senka's entry to the first instruction of Linux, those that check it, and its hash alone."""
    build, job = Senka(), linux.JOBS[0]
    with work_folder() as folder:
        (kernel,) = read_system(write_system(folder, job)).kernels.values()
    check = (trace.function_code(build.elf, name)[0] for name in ("image_launch", "vcpu_start"))
    stops = [
        f"pbreak {_load_address_of_entry(build.elf):#x}",
        *(f"lbreak {at:#x}" for at in (*check, kernel.entry.eip)),
    ]
    script = [line for number, stop in enumerate(stops, 1) for line in (stop, "continue", "ptime", f"delete {number}")]
    output = trace.debug(build, job, script)
    if len(times := re.findall(r"ptime: (\d+)", output.emulator)) != len(stops):
        raise output.failure("Linux did not start")
    entered, check_began, check_ended, started = map(int, times)
    image_bytes = sum(file.stat().st_size for file in (job.kernel, job.initrd) if file)
    return {
        "ticks": started - entered,
        "check_ticks": check_ended - check_began,
        "hash_ticks": round(image_bytes * transfer.library_speed().hash),
        "image_bytes": image_bytes,
    }


def _best_seconds(*arguments: str | Path) -> float:
    def seconds() -> float:
        start = time.perf_counter()
        senka(*arguments)
        return time.perf_counter() - start

    return round(min(seconds() for _ in range(COMMAND_REPEATS)), 2)


def commands() -> list[dict[str, float]]:
    """Wall time of `senka check` and `senka image`, with a kernel and with that kernel padded to ten times its size."""
    results = []
    original = LARGE_KERNEL.read_bytes()
    for padding in (0, (GROWTH - 1) * len(original)):
        with work_folder() as folder:
            size = (folder / "vmlinuz").write_bytes(original + os.urandom(padding))
            system = write_system(folder, Job(folder / "vmlinuz", "", memory_mib=512))
            check, image = _best_seconds("check", system), _best_seconds("image", system, "-o", folder / "out.iso")
            results.append({"kernel_bytes": size, "check": check, "image": image})
    return results


def _stats(job: Job) -> dict[str, int]:
    with work_folder() as folder:
        argv = [SENKA, *Senka().run_arguments(folder, job)]
        with Popen(argv, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, text=True, errors="replace") as run:
            try:
                seen = []
                for line in run.stdout or ():
                    if "listening" in line:
                        return dict(json.loads(senka("ctl", "stats", "--json", "--socket", folder / "socket")))
                    seen.append(line)
                raise BenchError(f"the system did not start:\n{''.join(seen)}")
            finally:
                run.terminate()


def memory() -> dict[str, Figures]:
    return {
        name: {"own_bytes": _stats(job)["own_bytes"], "ram": machine_for(job).memory, "vcpus": job.vcpus * job.domains}
        for name, job in MEMORY_SYSTEMS.items()
    }


def _with_domains(count: int) -> Figures:
    """Every domain runs the same rows, on one CPU."""
    figures: Figures = {}
    for job, rows in jobs_for(ROWS[name] for name in SCALING_ROWS).items():
        crowd = replace(job, domains=count, memory_mib=16)
        figures |= micro.read_rows(Senka().run([crowd])[0], crowd, rows)
    # The guest halves the time until its next turn, in which each domain has had one.
    figures["domain-switch"] = figures["domain-switch"] * 2 // count
    return figures


def scaling() -> dict[str, Figures]:
    return {str(count): _with_domains(count) for count in DOMAIN_COUNTS}
