"""The host's power, on Bochs, which ends when it is turned off."""

import subprocess

import pytest
from booting import SENKA, TIMEOUT, bare_metal, write_system

from senka.machine import Backend, Machine, boot


def lines_of(folder, *options):
    system = write_system(folder / "system.toml", [bare_metal("start")])
    subprocess.run([SENKA, "image", system, "-o", folder / "out.iso", *options], check=True)
    with boot(Backend.BOCHS, Machine(), folder / "out.iso", folder) as machine, machine.serial.makefile("rb") as line:
        machine.serial.settimeout(TIMEOUT)
        yield from line


def test_the_machine_turns_itself_off_when_the_last_domain_ends(tmp_path):
    *earlier, last = (text for text in lines_of(tmp_path) if text.endswith(b"\n"))
    assert any(text.endswith(b"done 0\n") for text in earlier)
    assert last.endswith(b"down\n")
    assert "soft power off" in (tmp_path / "emulator.log").read_text()


def test_or_boots_again_and_needs_no_serial_interrupt(tmp_path):
    """No guest runs the second time: Bochs's TSC deadline ignores that a reset clears the TSC, and is always due."""
    lines = lines_of(tmp_path, "--when-done", "reboot", "--serial-irq", "0")
    for awaited in (b"done 0\n", b"down\n", b"ready 1\n"):
        assert any(text.endswith(awaited) for text in lines)
    lines.close()


@pytest.mark.parametrize("verb", ["host-poweroff", "host-reboot"])
def test_ctl_stops_the_domains_and_ends_the_run(start, verb):
    system = start(bare_metal("console.obey"))
    system.expect("listening")
    assert system.try_ctl(verb, "guest").returncode == 2
    assert system.ctl(verb) == {}
    assert ("turning the machine off" in system.finish(0).log) == (verb == "host-poweroff")
