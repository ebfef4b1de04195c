"""One image, with a Linux guest, on real firmware and a second implementation of VT-x: QEMU/KVM inside Bochs."""

import base64
import re
import subprocess
import sys
from pathlib import Path

import pytest
from boot_qemu import address_of
from booting import LINUX, SENKA, linux, write_system

from senka.machine import Machine, bochs_config
from tools import nested

HERE = Path(__file__).parent
SCENARIOS = ["uefi_usb", "bios_cd", "uefi_cd", "bios_usb"]
# Firmware waits for USB and the keyboard by spinning, which costs Bochs less at a slow clock. This CPU states none.
MACHINE = Machine(memory=2 << 30, cpu_model="corei7_haswell_4770")
SLOW_CLOCK_HZ = 300_000_000


@pytest.mark.long
def test_linux_boots_every_way_with_screen_keyboard_and_power(tmp_path, monkeypatch):
    monkeypatch.setitem(bochs_config.TSC_HZ, MACHINE.cpu_model, SLOW_CLOCK_HZ)
    image = tmp_path / "senka.iso"
    domain = linux("", kernel=LINUX / "vmlinux", cmdline="console=ttyS0 quiet", memory="128M")
    subprocess.run([SENKA, "image", write_system(tmp_path / "system.toml", [domain]), "-o", image], check=True)
    scripts = [HERE / "boot_scenarios.py", HERE / "boot_qemu.py"]
    command = [sys.executable, str(scripts[0]), str(image), str(address_of("nmi_count")), *SCENARIOS]
    with (tmp_path / "output").open("wb") as file:
        status = nested.run(command, [image, *scripts], file, machine=MACHINE, timeout=3600, python=True)
    output = (tmp_path / "output").read_text()
    assert status == 0, output
    assert re.findall(r"^(\w+): ok", output, re.MULTILINE) == SCENARIOS
    # Two that come close together may be taken as one.
    assert 210 < int(re.search(r"NMIs taken: (\d+)", output)[1]) <= 220
    (tmp_path / "screen.png").write_bytes(base64.b64decode(re.search(r"screenshot: (\S+)", output)[1]))
