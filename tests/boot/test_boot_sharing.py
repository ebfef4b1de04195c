"""Domains on one CPU get their shares of machine time, whatever their neighbours do."""

import pytest
from booting import bare_metal

MEASURED = r"share.measure: (\d+) of (\d+) ticks"
# A fair half, less one time slice in the measured span and the host's own work.
LEAST_HALF = 0.46


def share(match):
    return int(match[1]) / int(match[2])


def test_weights_1_and_3(start):
    words = "duration_us=200000"
    system = start(bare_metal("share.measure", words, name="light"), bare_metal("share.measure", words, weight=3))
    first, second = (system.expect(rf"^\[(\w+)\] {MEASURED}").groups() for _ in range(2))
    shares = {name: int(owned) / int(elapsed) for name, owned, elapsed in (first, second)}
    assert shares[b"guest"] / shares[b"light"] == pytest.approx(3, rel=0.03)
    assert sum(shares.values()) > 0.98


@pytest.mark.parametrize(
    ("case", "vcpus"),
    [
        ("noise.spin_without_interrupts", 1),
        ("noise.ipis", 3),
        ("noise.timers", 1),
        ("noise.short_sleeps", 1),
        ("noise.console", 1),
        ("noise.releases", 1),
        ("noise.alignment_check_loop", 1),
        ("noise.debug_exception_loop", 1),
        ("end.reset", 1),
        ("end.triple_fault", 1),
    ],
)
def test_a_noisy_neighbour_takes_no_more_than_its_share(start, case, vcpus):
    system = start(bare_metal(case, name="noisy", vcpus=vcpus), bare_metal("share.measure"))
    assert share(system.expect(MEASURED)) >= LEAST_HALF
    if case.startswith("noise."):
        assert system.reports(case, "noisy") == ["starts"]
        assert "crashed" not in system.log
        assert "fatal" not in system.output


def test_a_sleeper_wakes_promptly_beside_a_spinner(start):
    system = start(bare_metal("noise.spin_without_interrupts", name="noisy"), bare_metal("share.wake_up_delay"))
    assert int(system.expect(r"wake_up_delay: (\d+) us")[1]) < 200


@pytest.mark.parametrize(("pinning", "expected"), [({}, 1), ({"cpus": [1]}, 0.5)], ids=["spread", "pinned"])
def test_two_spinners_on_two_cpus(start, pinning, expected):
    noisy = bare_metal("noise.spin_without_interrupts", name="noisy", **pinning)
    system = start(noisy, bare_metal("share.measure", **pinning), cpus=2)
    assert share(system.expect(MEASURED)) == pytest.approx(expected, abs=0.05)


def test_two_domains_take_turns_on_the_hyperthreads_of_a_core(start):
    noisy = bare_metal("noise.spin_without_interrupts", name="noisy", cpus=[0])
    system = start(noisy, bare_metal("share.measure", cpus=[1]), cpus=2, hyperthreads=True)
    assert share(system.expect(MEASURED)) == pytest.approx(0.5, abs=0.05)
    assert system.ctl("security")["defences"]["core_scheduling"] == "in-force"
