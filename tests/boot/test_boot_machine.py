"""The virtual PC, as the cases in guests/tests judge it from inside."""

from datetime import UTC, datetime, timedelta

import pytest
from booting import bare_metal

long = pytest.mark.long
PROCESSOR = "features,withheld,registers,stepping,modes"
MMIO = "mmio.unassigned,mmio.ioapic_destination,mmio.absolute_address,mmio.from_ring3,mmio.holes_read_as_ones"
APIC_SUPPORT = {"apicv": {}, "unposted": {"without": "posted-interrupts"}, "software": {"without": "apicv"}}


def check(run, cases, words="", vcpus=1, **options):
    """The guest's status is 0 only if it found every case, and each passed."""
    system = run(bare_metal(cases, words, vcpus=vcpus), **options)
    assert system.output.endswith(": ok\n"), system
    return system


@pytest.mark.parametrize(
    "model",
    [
        "corei7_haswell_4770",
        pytest.param("broadwell_ult", marks=long),
        "corei7_skylake_x",
        pytest.param("tigerlake", marks=long),
        "sapphire_rapids",
    ],
)
def test_features_control_registers_and_modes(run, model):
    check(run, PROCESSOR, cpu_model=model)


@pytest.mark.parametrize("model", ["corei7_skylake_x", "sapphire_rapids"])
def test_every_msr_and_unassigned_port(run, model):
    check(run, "sweep", cpu_model=model)


def test_port_and_mmio_instructions(run):
    check(run, f"ports,{MMIO}")


@pytest.mark.parametrize("support", ["apicv", "software"])
def test_mmio_instructions_on_the_xapic(run, support):
    check(run, "mmio.xapic_initial_count", "apic=xapic", **APIC_SUPPORT[support])


@pytest.mark.parametrize("mode", ["x2apic", "xapic"])
@pytest.mark.parametrize("support", ["apicv", "software"])
def test_interrupts_and_timers(run, mode, support):
    check(run, "apic,ioapic,timers,stepping", f"apic={mode}", **APIC_SUPPORT[support])


@pytest.mark.parametrize("mode", ["x2apic", "xapic"])
@pytest.mark.parametrize("support", APIC_SUPPORT)
def test_ipis_between_cpus(run, mode, support):
    check(run, "smp", f"apic={mode}", vcpus=2, cpus=2, **APIC_SUPPORT[support])


@pytest.mark.parametrize(("vcpus", "cpus"), [(2, 1), pytest.param(4, 2, marks=long), pytest.param(4, 4, marks=long)])
def test_ipis_between_more_vcpus(run, vcpus, cpus):
    check(run, "smp", vcpus=vcpus, cpus=cpus)


def test_ipis_on_a_host_without_x2apic(run):
    check(run, "smp,timers.deadline", vcpus=2, cpus=2, without="x2apic")


@pytest.mark.parametrize(("vcpus", "cpus"), [(1, 1), (2, 2), pytest.param(3, 2, marks=long)])
def test_hypercalls(run, vcpus, cpus):
    check(run, "hypercalls", vcpus=vcpus, cpus=cpus)


def test_small_pages_behave_alike(run):
    system = run(bare_metal("secrets.ram_starts_clean,hypercalls,ports,modes", page_size="4K"))
    assert system.reports("hypercalls.release_gives_zeros_on_all_cpus") == ["ok"]


@pytest.mark.parametrize(("vcpus", "cpus"), [(4, 1), (2, 2)])
def test_ten_seconds_pass_on_each_vcpu_and_the_date_is_right(run, vcpus, cpus):
    before = datetime.now(UTC)
    date = check(run, "clock.date,clock.ten_seconds_on_each_cpu", vcpus=vcpus, cpus=cpus).reports("clock.date")[0]
    assert before - timedelta(seconds=2) <= datetime.fromisoformat(date) <= datetime.now(UTC) + timedelta(seconds=10)


def test_a_cpu_that_lacks_features_gets_one_message_with_all_of_them(run):
    system = run(bare_metal("start"), cpu_model="core2_penryn_t9600", status=125)
    [message] = [line for line in system.log.splitlines() if "EPT" in line]
    assert "unrestricted guest" in message.lower()
    assert not system.output
