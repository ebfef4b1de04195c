"""The I/O benchmark: the meter, and reading it. No test judges a speed."""

import pytest

from bench import io
from bench.emulator import Output
from bench.io import meter, on_senka, profile
from bench.io.rows import NAME, job_for
from bench.job import BenchError
from bench.on_senka import Senka
from bench.profile import Place

READINGS = """\
meter-address read-512-1/vda ffff10 300
meter-address read-512-1/vda 20 100
meter-exit read-512-1/vda 30 10
meter read-512-1/vda requests=10 guest=500 outside=400 halted=100 exits=10
meter read-512-1/sda requests=20 guest=2000 outside=200 halted=0 exits=40
"""
MEASURED_TICKS = 140_000_000  # load.c's 40 ms


def test_a_peer_has_each_figure_of_its_best_device():
    devices = meter.costs(READINGS)["read-512-1"]
    assert devices["vda"] == {"ticks": 100, "outside": 40, "halted": 10, "exits": 1}
    assert io.best_of(devices) == {"ticks": 100, "outside": 10, "halted": 0, "exits": 1}


def test_readings_count_only_if_the_client_finished():
    assert meter.readings(Output("io-has-ended 0\r\n", f"noise\n{READINGS}")) == READINGS
    with pytest.raises(BenchError, match="did not finish"):
        meter.readings(Output("io-has-ended 1\r\n", READINGS))


def test_a_profile_is_folded_for_one_request():
    ticks = meter.per_request(READINGS.replace("read-512-1/sda", "other/sda"), "read-512-1", "address")
    places = {0xFFFF10: Place("runtime", ("copy", "inlined")), 0x20: Place("core", ("serve",))}
    lines = [line.split() for line in profile.folded(ticks, places)]
    assert lines == [["30.0", "runtime"], ["30.0", "copy"], ["30.0", "inlined"], ["10.0", "core"], ["10.0", "serve"]]


def test_every_row_has_a_name_that_the_guest_takes():
    assert all(map(NAME.fullmatch, io.ROWS))


@pytest.mark.long
def test_the_meter_accounts_for_every_tick_of_each_kind_of_row():
    rows = ["randwrite-8192-2", "iperf3-65536-1", "echo-3-2", "memcached-10-1"]
    text = on_senka.run(Senka(), job_for(rows), profile=True)
    costs = {row: io.best_of(devices) for row, devices in meter.costs(text).items()}
    assert list(costs) == rows
    for row, cost in costs.items():
        requests = int(text.partition(f"meter {row}/")[2].partition("requests=")[2].split()[0])
        # The guest's clock, the profile and the accounts are three counts.
        assert cost["ticks"] * requests == pytest.approx(MEASURED_TICKS, rel=0.1)
        assert sum(meter.per_request(text, row, "address").values()) == pytest.approx(cost["outside"], rel=0.01)
        assert 0 < cost["outside"] < cost["ticks"]
    assert costs["randwrite-8192-2"]["outside"] > 8192 / 8
