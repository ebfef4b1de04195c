"""The driver domain's own Linux, on QEMU's TCG with NVMe disks and no Senka."""

import os
import re
import socket
import subprocess

import pytest
from ledger import new_disk

from senka import lab
from senka.boot_image.grub import write_grub_image
from senka.devices.swap import FILE_HEADER
from senka.driver import KERNEL_OPTIONS
from senka.driver.initrd import FLAVOUR, initrd
from senka.sizes import MIB

MARK = "5e" * 32
WAIT = "until server=$(pidof qemu-storage-daemon); do sleep 1; done"
# It stands in for a write that the server has answered, and that the guest will ask the next server to flush.
WRITE = "dd if=/dev/zero of=/dev/nvme0n1 bs=4k count=1 oflag=direct"
KILL = "kill -9 $server; while kill -0 $server; do :; done"


def machine(folder, drives, use, *options):
    """It serves each drive, whose serial number is its file's stem."""
    orders = " ".join(f"senka.disk={port},{use},0,{drive.stem}" for port, drive in enumerate(drives, 1024))
    command = ["timeout", "300", "qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot", "-m", "256"]
    command += ["-serial", "stdio", "-kernel", lab.kernel(FLAVOUR) / "vmlinuz", "-initrd", initrd(pci=True)]
    command += ["-append", f"{KERNEL_OPTIONS} {orders} senka.mark={MARK} senka.shell", *options]
    for drive in drives:
        command += ["-drive", f"file={drive},format=raw,if=none,id={drive.stem}"]
        command += ["-device", f"nvme,serial={drive.stem},drive={drive.stem}"]
    return subprocess.Popen(lab.command(command, binds=[folder]), stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def read_until(qemu, pattern):
    console = b""
    while not re.search(pattern.encode(), console) and (line := qemu.stdout.readline()):
        console += line
    return console


def boot(folder, drives, use, typed, *options):
    """Return the console, once `typed` has been run."""
    with machine(folder, drives, use, *options) as qemu:
        console = read_until(qemu, "built-in shell")
        console += qemu.communicate(f"{typed}; echo b > /proc/sysrq-trigger\n".encode())[0]
    return console.decode(errors="replace")


@pytest.mark.long
def test_what_a_dead_server_wrote_is_flushed_before_the_next_starts(tmp_path):
    drive = new_disk(tmp_path / "drive.raw", "4M")
    trace = ["-trace", "pci_nvme_flush_ns", "-trace", "pci_nvme_write", "-D", tmp_path / "trace"]
    console = boot(tmp_path, [drive], "on", f"{WAIT}; {WRITE}; {KILL}; {WAIT}", *trace)
    commands = re.findall(r"pci_nvme_(flush|write)", (tmp_path / "trace").read_text())
    assert commands == ["flush", "write", "flush"], console


@pytest.mark.long
def test_swap_takes_only_a_drive_that_is_blank_or_was_swap(tmp_path):
    before = {
        "blank": bytes(2 * MIB),
        "earlier": FILE_HEADER.ljust(2 * MIB, b"x"),
        "used": (bytes(MIB - 1) + b"x").ljust(2 * MIB, b"\0"),
    }
    for name, data in before.items():
        (tmp_path / name).write_bytes(data)
    console = boot(tmp_path, [tmp_path / name for name in before], "swap", "true")
    assert re.findall(r"not swapping to \w+, of serial (\w+)", console) == ["used"]
    assert console.count("serving nvme") == 2
    after = {name: (tmp_path / name).read_bytes() for name in before}
    assert after == before | {"blank": FILE_HEADER.ljust(2 * MIB, b"\0")}


def boot_image(folder, mark):
    (folder / "tree").mkdir()
    path = write_grub_image(folder, [], [], mark=mark)
    os.truncate(path, 4 * MIB)  # an SD card's size is a power of 2
    return path


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "devices"),
    [
        ("nvme1n1", ["nvme,serial=boot,addr=1e"]),
        ("sda", ["ahci,id=sata", "ide-hd,bus=sata.0"]),
        ("mmcblk0", ["sdhci-pci", "sd-card"]),
    ],
)
def test_nothing_is_served_beside_a_boot_image(tmp_path, name, devices):
    options = ["-drive", f"file={boot_image(tmp_path, MARK)},format=raw,if=none,id=image"]
    for device in [*devices[:-1], f"{devices[-1]},drive=image"]:
        options += ["-device", device]
    with machine(tmp_path, [new_disk(tmp_path / "drive.raw", "4M")], "on", *options) as qemu:
        console = read_until(qemu, "serving ")
        qemu.terminate()
    assert f"serving nothing: {name} holds a boot image".encode() in console


@pytest.mark.long
def test_a_guest_cannot_stop_it_with_an_image_of_its_own(tmp_path):
    console = boot(tmp_path, [boot_image(tmp_path, "00" * 32)], "on", "true")
    assert "serving nvme0n1" in console


@pytest.mark.long
def test_it_stops_for_a_cd_that_comes_late_and_starts_again_once_that_is_out(tmp_path):
    image, address = boot_image(tmp_path, MARK), tmp_path / "monitor"
    options = ["-monitor", f"unix:{address},server,nowait", "-drive", "if=none,id=cd", "-device", "ide-cd,drive=cd"]
    drive = new_disk(tmp_path / "drive.raw", "4M")
    with machine(tmp_path, [drive], "on", *options) as qemu, socket.socket(socket.AF_UNIX) as monitor:
        assert b"serving nvme0n1" in read_until(qemu, "built-in shell")
        monitor.connect(str(address))
        monitor.sendall(f"change cd {image} raw\n".encode())
        assert b"sr0 holds a boot image" in read_until(qemu, "serving nothing")
        qemu.stdin.write(b"echo servers: $(pidof qemu-storage-daemon | wc -w)\n")
        qemu.stdin.flush()
        assert b"servers: 0" in read_until(qemu, r"servers: \d")
        monitor.sendall(b"eject -f cd\n")
        assert qemu.wait() == 0  # the restart ends QEMU
