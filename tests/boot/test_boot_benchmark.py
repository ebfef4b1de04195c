"""The benchmark guest runs each of its rows. Its figures are `make bench`'s business."""

import re

from booting import GUESTS

DEFAULT_ROWS = ["loop", "hypercall", "cpuid", "rdmsr", "port-read", "mmio-read", "self-ipi", "deadline-write", "timer"]
DEFAULT_ROWS += ["ept-fault", "ipi-spinning", "ipi-halted", "shootdown"]


def benchmark(words="", **keys):
    return {"name": "bench", "kernel": GUESTS / "bench.elf", "cmdline": words, "memory": "16M"} | keys


def medians(system):
    return [(row, int(ticks)) for row, ticks in re.findall(r"bench (\S+) median=(\d+)", system.output)]


def test_every_default_row_measures_more_than_the_loop(run):
    figures = dict(medians(run(benchmark(vcpus=2, page_size="4K"), cpus=2)))
    assert list(figures) == DEFAULT_ROWS
    assert all(figures[row] > figures["loop"] for row in DEFAULT_ROWS[1:])


def test_a_switch_costs_more_than_a_yield_to_nobody(run):
    alone = dict(medians(run(benchmark("rows=yield,vcpu-switch", vcpus=2))))
    together = medians(run(*(benchmark("rows=domain-switch", name=name) for name in "ab")))
    assert alone["vcpu-switch"] > alone["yield"]
    assert [ticks > alone["yield"] for _, ticks in together] == [True, True]
