"""The life of a domain, `senka ctl`, and what domains cannot learn from each other."""

import stat
import subprocess

import pytest
from booting import TIMEOUT, bare_metal

OBEDIENT = "secrets.ram_starts_clean,secrets.registers_start_clean,secrets.registers_are_kept,console.obey"


def domain_in(system, verb, name):
    [domain] = system.ctl(verb, name)["domains"]
    return domain


def free_memory(system):
    stats = system.ctl("stats")
    return stats["free_units"], stats["reserved_units"]


def start_with_neighbour(start, first, **options):
    system = start(first, bare_metal("console.obey", name="neighbour", memory="4M", weight=3), **options)
    for _ in range(2):
        system.expect("listening")
    return system


@pytest.mark.parametrize("cpus", [1, 2])
def test_pause_resume_stop_start_and_reboot(start, cpus):
    system = start_with_neighbour(start, bare_metal(OBEDIENT, vcpus=2), cpus=cpus)
    listed = [(d["name"], d["state"], d["vcpus"], d["memory"], d["weight"]) for d in system.ctl("list")["domains"]]
    assert listed == [("guest", "running", 2, 12 << 20, 1), ("neighbour", "running", 1, 4 << 20, 3)]
    free = free_memory(system)

    system.ctl("pause", "guest")
    system.type(b"p")
    assert domain_in(system, "list", "guest")["state"] == "paused"
    assert "pong" not in system.output
    system.ctl("resume", "guest")
    system.expect("pong 1")

    system.ctl("stop", "guest")
    assert domain_in(system, "list", "guest")["state"] == "stopped"
    assert domain_in(system, "stats", "guest")["bound_units"] == 0
    assert system.try_ctl("resume", "guest").returncode != 0
    system.ctl("start", "guest")
    system.expect("listening")
    assert system.try_ctl("start", "guest").returncode != 0

    system.ctl("reboot", "guest")
    system.expect("listening")
    system.type(b"p")
    system.expect("pong 1")
    assert [domain["launches"] for domain in system.ctl("stats")["domains"]] == [3, 1]
    assert free_memory(system) == free
    assert "failed" not in system.output, system


def test_a_guest_that_never_exits_can_be_paused_and_stopped(start):
    system = start(bare_metal("noise.spin_without_interrupts", cpus=[1]), cpus=2)
    system.expect("starts")
    system.ctl("pause")
    used = domain_in(system, "stats", "guest")["cpu_ticks"]
    assert domain_in(system, "stats", "guest")["cpu_ticks"] == used
    system.ctl("resume")
    system.ctl("stop")
    assert domain_in(system, "stats", "guest")["cpu_ticks"] > used


def test_ctl_console_reaches_another_domain_through_a_private_socket(start):
    system = start_with_neighbour(start, bare_metal("console.obey"))
    assert stat.S_IMODE(system.socket.stat().st_mode) & 0o077 == 0

    console = subprocess.check_output(system.ctl_command("console", "neighbour"), input=b"ppq", timeout=TIMEOUT)

    assert console == b"console.obey: pong 1\nconsole.obey: pong 2\nconsole.obey: ok\n"
    assert domain_in(system, "list", "neighbour")["state"] == "ended"
    system.type(b"q")
    assert system.finish().reports("console.obey", "guest") == ["listening", "ok"]


def test_100_reboots_lose_no_memory_and_leave_only_zeros(start):
    system = start_with_neighbour(start, bare_metal(OBEDIENT, memory="6M"))
    free = free_memory(system)

    for command in b"rk" * 50:
        system.type(bytes([command]))
        system.expect(r"\[guest\] console.obey: listening")

    assert free_memory(system) == free
    assert [domain["launches"] for domain in system.ctl("stats")["domains"]] == [101, 1]
    for case in OBEDIENT.split(",")[:-1]:
        assert system.reports(case, "guest") == ["ok"] * 101


@pytest.mark.parametrize(("model", "cpus"), [("corei7_skylake_x", 1), ("sapphire_rapids", 1), ("corei7_skylake_x", 2)])
def test_registers_do_not_leak_between_domains(run, model, cpus):
    keep = "secrets.registers_are_kept"
    system = run(
        bare_metal(keep, "secret=85 duration_us=30000", name="all"),
        bare_metal(keep, "secret=170 duration_us=30000", name="also-all"),
        bare_metal(keep, "secret=51 duration_us=30000 xcr0=3", name="sse"),
        bare_metal(f"secrets.registers_start_clean,{keep}", "secret=204 delay_us=10000", name="late"),
        cpu_model=model,
        cpus=cpus,
    )
    assert system.output.count(": ok\n") == 5


def test_64_domains_run_together_on_2_cpus(run):
    cases = "secrets.registers_start_clean,secrets.registers_are_kept,secrets.ram_is_kept"
    names = [f"d{number}" for number in range(1, 65)]
    words = "delay_us=200000 duration_us=1000"
    system = run(*(bare_metal(cases, f"secret={name[1:]} {words}", name=name, memory="4M") for name in names), cpus=2)
    assert all(system.reports("secrets.ram_is_kept", name) == ["ok"] for name in names)
