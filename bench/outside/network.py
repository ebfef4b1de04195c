"""TCP through the driver domain's e1000e, beside its own, under KVM inside Bochs. All of it shares one CPU."""

import io
import re
from pathlib import Path

from senka import lab
from senka.cleanup import work_folder
from senka.console.wire import WIRE_CONSOLE, Decoder, Encoder
from senka.machine import Machine
from senka.sizes import GIB, KIB, MIB
from tools import nested
from tools.nested import qemu

from ..emulator import TIMEOUT_SECONDS
from ..job import BenchError
from ..on_senka import senka
from . import CLOCK, DIRECT, THROUGH, write_system

SIZE_MIB = 8
SIZE = SIZE_MIB * MIB
# QEMU hands the bytes to the server over a loopback socket with Nagle's algorithm on, which can hold the last 64 KiB
# for the 40 ms of a delayed acknowledgement. So that much follows the bytes that count.
SEND_BLOCK = (SIZE + 64 * KIB) // SIZE_MIB
# Each row's command in the domain, and the server's. Both have the connection as their input and output.
ROWS = {
    "TCP send": (
        f"dd if=/dev/zero bs={SEND_BLOCK} count={SIZE_MIB}; read n; [ $n = {SIZE} ]",
        f"head -c {SIZE} | wc -c; cat > /dev/null",
    ),
    "TCP receive": (
        f"dd of=/dev/null bs=1M count={SIZE_MIB} iflag=fullblock 2>&1 | grep -q ^{SIZE_MIB}+0",
        f"dd if=/dev/zero bs=1M count={SIZE_MIB} status=none",
    ),
}
CONSOLES = {THROUGH: WIRE_CONSOLE + 1, DIRECT: WIRE_CONSOLE + 2}
HAS_ENDED = "ended with [0-9]"


def _script(link: str, host: int) -> str:
    """The first round pays for the memory that it touches."""
    transfers = " && ".join(
        f"now && from=$ns && nc {qemu.SERVER} {port} -e sh -c '{command}' 2> /dev/null && now && echo $((ns - from)) ns"
        for port, (command, _) in enumerate(ROWS.values(), 1)
    )
    return (
        f"{CLOCK}; ip link set {link} up; ip addr add 10.0.2.{host}/24 dev {link}; "
        f"until ping -c 1 -W 1 {qemu.GATEWAY} > /dev/null; do :; done; "
        f"round() {{ {transfers}; }}; round && round; echo ended with $?"
    )


def _run(folder: Path) -> bytes:
    """The guest goes first. Then the driver domain's script is typed. Return all that the serial line carried."""
    tables = '[[domain.net]]\nswitch = "lan"\noutside = true\n[driver]\nshell = true\n'
    system = write_system(folder, tables, f' -- "{_script("eth0", 21)}; sleep 1000"', memory="128M")
    senka("image", system, "--output", folder / "senka.iso")
    (folder / "typed").write_bytes(Encoder().encode(CONSOLES[DIRECT], f"{_script('outside', 20)}\n".encode()))
    network = qemu.serving({port: command for port, (_, command) in enumerate(ROWS.values(), 1)})
    devices = [qemu.IOMMU, *qemu.behind_root_port(1, "e1000e,romfile=,netdev=net")]
    machine = qemu.command_line(folder / "senka.iso", devices, [*qemu.KVM, *network])
    wait = f"LC_ALL=C sed -u -E '/{HAS_ENDED}|failed$/q' <&4"
    script = (
        f"cd {folder}; mkfifo in out; {machine} < in > out & exec 3> in 4< out; {wait}; cat typed >&3; {wait}; kill $!"
    )
    line = io.BytesIO()
    argv = lab.command(["sh", "-c", script], binds=[folder])
    nested.run(argv, [folder], line, machine=Machine(memory=2 * GIB), timeout=TIMEOUT_SECONDS, python=False)
    return line.getvalue()


def measure() -> dict[str, dict[str, float]]:
    """MB in a second of machine time, by domain and row."""
    with work_folder() as folder:
        line = _run(folder)
    rates = {}
    for domain, console in CONSOLES.items():
        text = b"".join(data for channel, data in Decoder().decode(line) if channel == console).decode(errors="replace")
        if "ended with 0" not in text:
            raise BenchError(f"a transfer failed in {domain}:\n{line.decode(errors='replace')}")
        times = re.findall(r"(\d+) ns\b", text)[-len(ROWS) :]
        rates[domain] = {row: SIZE * 1000 / int(took) for row, took in zip(ROWS, times, strict=True)}
    return rates
