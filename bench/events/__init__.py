"""What the monitor's events cost: core.c, built with the default policies and with none."""

import re
from statistics import median_low

from senka.cleanup import work_folder

from ..job import BENCH_GUEST, BUILD, Job
from ..micro import Figures
from ..on_senka import Senka, senka

WITH, WITHOUT = "default policies", "no policy"
BUILDS = {WITHOUT: "events-unhooked.elf", WITH: "events-hooked.elf"}
ROWS = {
    "load": "load of ordinary data",
    "read": "load of guarded data",
    "store": "store to ordinary data",
    "write": "store to guarded data",
    "call": "indirect call",
    "refusal": "watched intrinsic, refused",
    "grant": "watched intrinsic, granted",
}
UNMARKED = {"read": "load", "write": "store"}


def _run(name: str) -> Figures:
    with work_folder() as folder:
        arguments = Senka().run_arguments(folder, Job(BENCH_GUEST, "", memory_mib=8))
        output = senka(*arguments, f"--hypervisor={BUILD / 'bench' / name}")
    samples = dict(re.findall(r"^event (\w+) (.*)", output, re.MULTILINE))
    return {row: median_low(int(sample, 16) for sample in samples[row].split()) for row in ROWS}


def measure() -> dict[str, Figures]:
    return {column: _run(name) for column, name in BUILDS.items()}


def cost(figures: dict[str, Figures], row: str) -> int:
    return figures[WITH][row] - figures[WITHOUT][row]
