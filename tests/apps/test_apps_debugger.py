"""Real GDB, on a running domain and on its core file."""

import re
import signal
import subprocess
import time

import pytest
from apps_support import GUEST, gdb, guest, start_gdb
from booting import LAB, LINUX, LINUX_TIMEOUT, linux
from elftools.elf.elffile import ELFFile

DEBUGGED = guest("debugged", vcpus=2, inspectable=True)
STOPS = [f"debugged_{place}" for place in ("first", "second", "third", "fourth", "fifth")]


def start_for_gdb(start, folder, domain, **options):
    path = folder / "gdb"
    system = start(domain, gdb=path, **options)
    while not path.exists():
        assert system.process.poll() is None, system
        time.sleep(0.05)
    return system, f"target remote {path}"


def shown(output):
    """What `print` has printed."""
    return re.findall(r"^\$\d+ = (.*)$", output, re.MULTILINE)


def test_gdb_breaks_steps_watches_and_changes(start, tmp_path):
    system, connect = start_for_gdb(start, tmp_path, DEBUGGED)
    step = ("stepi", "print $pc - (char *)debugged_steps")
    output = gdb(
        connect,
        "print $cr0 >> 31",
        *("hbreak *debugged_steps", "continue", *step * 5, "delete"),
        *("tbreak *debugged_identity", "continue", "print $rdi", "set $rdi = 42"),
        *("set $eflags |= 0x301", "maintenance flush register-cache", "print $eflags & 0x301"),
        *("watch debugged_result", "continue", "delete"),
        # One more than there are debug registers, and the guest has an INT3 of its own among them.
        *(f"break *{stop}" for stop in STOPS),
        *("continue", "print $pc") * len(STOPS),
        *("delete", "break count_rounds thread 2", "continue", "print $_thread", "info threads", "delete"),
        *("print *(char *)0x8000000000", "set debugged_goes_on = 0", "continue"),
        files=[GUEST],
    )
    values = [re.sub(r".*<(\w+)>", r"\1", value) for value in shown(output)]
    assert values == ["0", "1", "3", "5", "7", "8", "1", "1", *STOPS, "2"], output
    assert "Old value = 0\nNew value = 42" in output
    assert re.findall(r"Thread \d \((vCPU \d)\)", output) == ["vCPU 0", "vCPU 1"]
    assert "Cannot access memory at address 0x8000000000" in output
    assert "exited normally" in output
    assert system.finish().reports("debugged.runs") == ["counting", "result 42", "ok"]


def test_a_step_delivers_the_guests_pending_trap_first(start, tmp_path):
    system, connect = start_for_gdb(start, tmp_path, guest("debugged_itself", inspectable=True))
    step = ("stepi", "info symbol $pc")
    output = gdb(connect, "hbreak *debugged_popf", "continue", "delete", *step * 3, "continue", files=[GUEST])
    places = re.findall(r"^(\w+).* in section ", output, re.MULTILINE)
    assert places == ["debugged_popf", "debugged_trapped", "trap_stubs"], output
    assert system.finish().reports("debugged_itself.takes_its_trap") == ["ok"]


def test_gdb_interrupts_leaves_and_kills(start, tmp_path):
    system, connect = start_for_gdb(start, tmp_path, DEBUGGED)
    with start_gdb(connect, "continue", "print debugged_rounds[1]", "detach", files=[GUEST]) as first:
        system.expect("counting")
        assert "another program is using it" in system.try_ctl("dump", "guest", tmp_path / "core").stderr
        first.send_signal(signal.SIGINT)
        output = first.communicate()[0]
    assert "received signal SIGINT" in output
    later = gdb(connect, "print debugged_rounds[1]", "kill", files=[GUEST])
    assert int(shown(later)[0]) > int(shown(output)[0])
    system.finish()


def test_dump_is_a_core_file_that_gdb_opens(start, tmp_path):
    system = start(DEBUGGED, guest("debugged", name="closed", vcpus=2))
    system.expect(r"\[guest\] debugged.runs: counting")
    core, precious = tmp_path / "core", tmp_path / "precious"
    precious.write_text("not a core file")
    assert "is not a core file" in system.try_ctl("dump", "guest", precious).stderr
    assert precious.read_text() == "not a core file"

    refused = system.try_ctl("dump", "closed", core)
    assert (refused.returncode, "it is protected" in refused.stderr, core.exists()) == (1, True, False)
    assert "it is inspectable" in system.try_ctl("snapshot", "guest", tmp_path / "snapshot").stderr
    assert 'name = "trace"' in system.try_ctl("trace", "closed", tmp_path / "trace").stderr

    rounds = []
    for _ in range(2):
        system.ctl("dump", "guest", core)
        output = gdb("print debugged_result", "print debugged_rounds[0]", "thread apply all bt", files=[GUEST, core])
        assert shown(output)[0] == "1"
        assert len(re.findall(r"^#\d+ .* count_rounds ", output, re.MULTILINE)) == 2, output
        rounds.append(int(shown(output)[1]))
    assert rounds[0] < rounds[1]
    assert core.stat().st_mode & 0o777 == 0o600
    system.ctl("stop", "guest")
    assert "is inspectable" in system.try_ctl("start", "guest", system.socket.with_name("system.toml")).stderr


@pytest.mark.long
def test_gdb_on_linux(start, tmp_path):
    """Debian's kernel is stripped, so a first boot says where its symbols are, and is dumped."""
    words = "quiet nokaslr"
    keys = {"kernel": LINUX / "vmlinux", "inspectable": True}
    command = "grep -E ' (start_kernel|linux_banner)$' /proc/kallsyms; echo listed; read line"
    first = start(linux(command, words, **keys), timeout=LINUX_TIMEOUT)
    first.expect("^listed")
    symbols = {name: int(address, 16) for address, name in re.findall(r"([0-9a-f]{16}) . (\w+)", first.output)}
    banner = f"x/s {symbols['linux_banner']:#x}"
    first.ctl("dump", tmp_path / "linux.core")
    first.stop()
    assert '"Linux version ' in gdb(f"core-file {tmp_path / 'linux.core'}", banner)

    with keys["kernel"].open("rb") as file:
        offset = symbols["start_kernel"] - ELFFile(file).get_section_by_name(".init.text")["sh_addr"]
    symbol = f"--add-symbol=start_kernel=.init.text:{offset},global,function"
    subprocess.run([LAB, "llvm-objcopy", symbol, keys["kernel"], tmp_path / "vmlinux"], check=True)

    system, connect = start_for_gdb(start, tmp_path, linux("exit 7", words, **keys), timeout=LINUX_TIMEOUT)
    where = "print $pc - (char *)start_kernel"
    steps = ("stepi", where) * 3
    output = gdb(
        connect, "break start_kernel", "continue", where, *steps, banner, "continue", files=[tmp_path / "vmlinux"]
    )
    assert re.search(r"Breakpoint 1, .* in start_kernel", output), output
    places = list(map(int, shown(output)))
    assert places[0] == 0 < places[1] < 16 and len(set(places)) == 4
    assert '"Linux version ' in output
    assert "exited with code 07" in output
    system.finish(7)
