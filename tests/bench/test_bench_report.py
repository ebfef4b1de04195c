"""Reading guests' output, judging the goals, and writing the tables. The figures are made up."""

import copy
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bench import events, goals, io, linux, micro, outside, tables
from bench.chart import write_chart
from bench.job import BenchError
from bench.on_senka import by_domain
from bench.outside import network, transfers
from bench.rows import INTERRUPT_ROWS, ONE_CPU, ROWS, TWO_DOMAINS, jobs_for
from bench.slow_instructions import KINDS
from bench.suite import PARTS
from bench.wide import devices
from senka.sizes import MIB

MANUAL = Path(__file__).parents[2] / "docs/performance.md"


def platforms(rows, **ticks):
    return {name.replace("_", " "): {row.name: value for row in rows} for name, value in ticks.items()}


def workloads(ticks):
    return {"ticks": dict.fromkeys(linux.WORKLOADS, ticks), "clock": "tsc, lapic-deadline"}


def requests(ticks, outside):
    return {row: {"ticks": ticks, "outside": outside, "exits": 1} for row in io.ROWS}


GOOD = {
    "micro": platforms(ROWS.values(), Senka=100, Senka_plain=100, Xen=900, KVM=1200),
    "no-apicv": platforms(INTERRUPT_ROWS, Senka=300, Senka_plain=300, Xen=900, KVM=1200),
    "counts": {"hypercall": dict.fromkeys(KINDS, 0) | {"VMREAD": 7, "VMWRITE": 1}},
    "linux": {"native": workloads(1000), "Senka": workloads(1040), "Xen": workloads(1100), "KVM": workloads(1200)},
    "io": {"Senka": requests(1020, 300), "Senka plain": requests(1000, 300), "KVM": requests(1020, 600)},
    "driver-domain": {
        outside.DIRECT: dict.fromkeys(transfers.ROWS, 100),
        outside.THROUGH: dict.fromkeys(transfers.ROWS, 80),
    },
    "driver-network": {
        outside.DIRECT: dict.fromkeys(network.ROWS, 100),
        outside.THROUGH: dict.fromkeys(network.ROWS, 80),
    },
    "bulk": dict.fromkeys(transfers.DISK_ROWS, 40),
    "snapshot": {"saved": {"bytes": MIB, "ticks": 120, "cipher": 100, "cli_bytes": 40 * MIB}},
    "migration": {"moved": {"Senka": 50, "KVM": 100}},
    "start-up": {"ticks": 50_000_001, "check_ticks": 2, "hash_ticks": 1, "image_bytes": 1},
    "commands": [{"kernel_bytes": 12, "check": 0.5, "image": 2.0}, {"kernel_bytes": 120, "check": 5.0, "image": 9.0}],
    "wide": {"`check`": {"cpu": 0.5, "peak": 40 * MIB}},
    "live": {
        "run": {"small": {"first_output": 1.0, "cpu": 2.0, "peak": 80 * MIB}},
        "ctl": {"small": {"seconds": {"list": 0.2}, "ticks": {"snapshot": 3000}}},
    },
    "devices": {row: {"bytes": 1024, "ticks": 500, "hz": 10**9} for row in devices.ROWS},
    "memory": {"small": {"own_bytes": 10 * MIB, "ram": 1000 * MIB, "vcpus": 4}},
    "events": {events.WITH: dict.fromkeys(events.ROWS, 35), events.WITHOUT: dict.fromkeys(events.ROWS, 10)},
    "scaling": {"2": {"hypercall": 100}, "64": {"hypercall": 110}},
}


def changed(*changes):
    results = copy.deepcopy(GOOD)
    for *keys, last, value in changes:
        place = results
        for key in keys:
            place = place[key]
        place[last] = value
    return results


def missed(results):
    return [check.subject for goal in goals.GOALS for check in goal.misses(results)]


def test_goals_hold_at_their_limits():
    assert missed(GOOD) == []
    assert missed(changed(("micro", "Senka", "cpuid", 108))) == []


@pytest.mark.parametrize(
    ("subject", "changes"),
    [
        ("rdmsr", [("micro", "Senka", "rdmsr", 161), ("micro", "Senka plain", "rdmsr", 161)]),
        ("timer", [("no-apicv", "KVM", "timer", 899)]),
        ("cpuid", [("micro", "Senka", "cpuid", 109)]),
        ("timer without APICv", [("no-apicv", "Senka plain", "timer", 291)]),
        ("VMREAD and VMWRITE", [("counts", "hypercall", "VMWRITE", 2)]),
        ("locked", [("counts", "hypercall", "locked", 1)]),
        ("pipe, in %", [("linux", "KVM", "ticks", "pipe", 1070)]),
        ("echo-1-1", [("io", "Senka", "echo-1-1", "outside", 301)]),
        ("echo-1-1", [("io", "KVM", "echo-1-1", "ticks", 1019)]),
        ("memcached-100-1", [("io", "Senka plain", "memcached-100-1", "ticks", 999)]),
        ("loss in TCP send, in %", [("driver-network", outside.THROUGH, "TCP send", 79)]),
        ("loss in disk read, in %", [("driver-domain", outside.THROUGH, "disk read", 79)]),
        ("saved", [("snapshot", "saved", "ticks", 121)]),
        ("moved", [("migration", "moved", "KVM", 99)]),
        ("call with a policy", [("events", events.WITH, "call", 36)]),
        ("read without a policy", [("events", events.WITHOUT, "read", 11)]),
        ("ticks", [("start-up", "ticks", 50_000_002)]),
        ("image, in s", [("commands", 0, "image", 2.1)]),
        ("growth of check", [("commands", 1, "check", 5.1)]),
        ("small, in MiB", [("memory", "small", "vcpus", 3)]),
        ("hypercall, in %", [("scaling", "64", "hypercall", 111)]),
        ("hypercall, in %", [("scaling", "64", "hypercall", 89)]),
    ],
)
def test_each_goal_can_be_missed(subject, changes):
    results = changed(*changes)
    assert missed(results) == [subject]
    assert f"**no**: {subject}: " in tables.all_tables(results)["goals"]


def test_a_negligible_overhead_holds_whatever_the_peers_do():
    peer_beats_native = ("linux", "Xen", "ticks", "boot", 900)
    assert missed(changed(peer_beats_native, ("linux", "Senka", "ticks", "boot", 1004))) == []
    assert missed(changed(peer_beats_native, ("linux", "Senka", "ticks", "boot", 1006))) == ["boot, in %"]


def test_a_goal_without_results_is_not_said_to_hold():
    verdicts = tables.all_tables({"start-up": GOOD["start-up"]})["goals"]
    assert (verdicts.count("| yes |"), verdicts.count("| not measured |")) == (1, len(goals.GOALS) - 1)


def test_the_manual_takes_every_table_and_keeps_its_prose():
    page, made = MANUAL.read_text(), tables.all_tables(GOOD)
    filled = tables.fill_in(page, made)
    assert all(table in filled for table in made.values())
    blank = dict.fromkeys(made, "")
    assert tables.fill_in(filled, blank) == tables.fill_in(page, blank)


def test_the_manual_names_every_part():
    (line,) = (line for line in MANUAL.read_text().splitlines() if line.startswith("| `make bench ONLY="))
    assert [part for part in PARTS if f"`{part}`" not in line] == []


def test_the_manual_is_not_written_from_partial_results():
    with pytest.raises(BenchError, match="make bench ONLY=linux"):
        tables.fill_in("<!-- table linux -->\n<!-- end -->", tables.all_tables({}))


def test_the_chart_shows_the_figures(tmp_path):
    write_chart(changed(("micro", "KVM", "timer", 4321))["micro"], tmp_path / "chart.svg")
    assert {"4,321", "timer due at once", "Xen 4.20"} <= set(
        ElementTree.parse(tmp_path / "chart.svg").getroot().itertext()
    )


def test_rows_that_need_the_same_system_share_a_job():
    jobs = jobs_for(ROWS[name] for name in ("cpuid", "ept-fault", "first-touch"))
    assert [(job.cmdline, job.small_pages) for job in jobs] == [
        ("rows=cpuid,ept-fault", False),
        ("rows=ept-fault", True),
    ]


def test_rows_are_read_behind_any_prefix():
    output = "(d1) bench ept-fault median=14 mean=529 min=14 samples=9\r\n[d0] bench-skipped hypercall needs one\n"
    assert micro.read_rows(output, ONE_CPU, [ROWS["first-touch"], ROWS["hypercall"]]) == {"first-touch": 529}


def test_a_line_that_another_domain_cut_is_still_read():
    output = "[d0] bench cpuid median=1\n[d1] bench cpuid median=140 mean=1 \n[d0] 35 mean=1 \n"
    assert micro.read_rows(by_domain(output), TWO_DOMAINS, [ROWS["cpuid"]]) == {"cpuid": 135}


@pytest.mark.parametrize(("job", "row"), [(ONE_CPU, "timer"), (TWO_DOMAINS, "cpuid")])
def test_a_missing_report_is_an_error(job, row):
    with pytest.raises(BenchError, match=row):
        micro.read_rows("bench cpuid median=1 mean=1 min=1 samples=1\n", job, [ROWS[row]])


def test_workloads_are_read_in_ticks():
    output = "".join(f"workload {name} ns=1000\n" for name in linux.WORKLOADS) + "workload-clock tsc lapic\n"
    assert linux.read_results(output) == linux.Results(dict.fromkeys(linux.WORKLOADS, 3500), "tsc, lapic")
    with pytest.raises(BenchError, match="did not all finish"):
        linux.read_results(output.replace("workload pipe", "workload-failed"))
