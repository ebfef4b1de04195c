"""Images and machines, with a stand-in for the hypervisor."""

import io
import os
import signal
import stat
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from booting import BUILD
from cli_kernels import write_system
from cli_processes import finish, read_until, senka, wait_for
from elftools.elf.elffile import ELFFile

from senka import lab
from senka.errors import InputError
from senka.machine import Backend, kvm
from senka.machine.machine import OVMF
from senka.run.machine_choice import choose_backend

HLT = 0xF4


@pytest.fixture
def unhardened(tmp_path, stand_in):
    return [write_system(tmp_path), "--hypervisor", stand_in, "--allow-unhardened"]


@pytest.mark.parametrize("firmware", [[], ["-bios", OVMF]], ids=["bios", "uefi"])
@pytest.mark.parametrize(
    "drive",
    [["ide-cd,drive=image,bootindex=0"], ["qemu-xhci", "-device", "usb-storage,drive=image,bootindex=0"]],
    ids=["cd", "usb"],
)
def test_one_image_boots_every_way(tmp_path, unhardened, start, firmware, drive):
    assert senka("image", *unhardened, "-o", tmp_path / "out.iso").returncode == 0
    qemu = lab.command(["qemu-system-x86_64", "-machine", "q35", "-nodefaults", "-display", "none"], binds=[tmp_path])
    medium = ["-drive", "file=out.iso,format=raw,if=none,id=image,readonly=on", "-device", *drive]
    machine = start(
        "-serial", "stdio", "-vga", "std", *firmware, *medium, program=qemu, cwd=tmp_path, stdin=subprocess.DEVNULL
    )
    output = read_until(machine.stdout.fileno(), b"done 7")
    assert b"\x10\x81SENKABND" in output
    assert b"error" not in output


def test_image_replaces_only_an_image_and_keeps_it_private(tmp_path, unhardened):
    output = tmp_path / "-an image's name.iso"
    for _ in range(2):
        assert senka("image", *unhardened, "-o", output).returncode == 0
    assert stat.S_IMODE(output.stat().st_mode) == 0o600
    installer = tmp_path / "installer.iso"
    installer.write_bytes(output.read_bytes().replace(b"SENKA ", b"DEBIAN", 1))
    for wrong in (tmp_path / "system.toml", installer, tmp_path, tmp_path / "absent/out.iso"):
        assert senka("image", *unhardened, "-o", wrong).returncode == 2
    assert (tmp_path / "system.toml").read_text().startswith("[[domain]]")


@pytest.mark.parametrize("verb", [["run"], ["image", "-o", "out.iso"]])
def test_a_hypervisor_must_pass_the_verifier(tmp_path, unhardened, verb):
    result = senka(*verb, *unhardened[:-1], cwd=tmp_path)
    assert result.returncode == 2
    assert "does not pass the verifier" in result.stderr
    assert not (tmp_path / "out.iso").exists()


def test_verify_tells_accepted_from_rejected_from_unreadable(tmp_path):
    sound, tampered = BUILD / "senka.elf", tmp_path / "tampered.elf"
    content = bytearray(sound.read_bytes())
    elf = ELFFile(io.BytesIO(content))
    (entry,) = elf.get_section_by_name(".symtab").get_symbol_by_name("core_main")
    content[next(elf.address_offsets(entry["st_value"]))] = HLT
    tampered.write_bytes(content)
    assert [senka("verify", path).returncode for path in (sound, tampered, tmp_path)] == [0, 1, 2]
    refused = senka("run", write_system(tmp_path), "--hypervisor", tampered)
    assert refused.returncode == 2
    assert "in core_main: hlt" in refused.stderr


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder):
                found.append(((process / "comm").read_text().strip(), int(process.name)))
    return dict(found)


def test_run_boots_the_image_and_leaves_nothing(tmp_path, unhardened):
    result = senka("run", *unhardened, "--backend", "bochs", "--emulator-log", tmp_path / "log")
    assert (result.returncode, result.stdout, result.stderr) == (7, "SENKABND", "")
    assert "Booting from" in (tmp_path / "log").read_text()
    assert not [*(tmp_path / "TMPDIR").iterdir(), *(tmp_path / "XDG_RUNTIME_DIR/senka").iterdir()]
    assert not processes_in(tmp_path / "TMPDIR")


@pytest.fixture
def hanging_run(tmp_path, start):
    """GRUB cannot boot this hypervisor, and waits at its prompt."""
    process = start("run", write_system(tmp_path), "--backend=bochs", "--hypervisor=/bin/sh", "--allow-unhardened")
    wait_for(lambda: "bochs" in processes_in(tmp_path / "TMPDIR"))
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_emulator_outlives_a_signal(tmp_path, hanging_run, number):
    hanging_run.send_signal(number)
    assert finish(hanging_run)[1:] == (b"", b"")
    wait_for(lambda: not processes_in(tmp_path / "TMPDIR") and not any((tmp_path / "TMPDIR").iterdir()))


def test_an_emulator_that_dies_gives_125(tmp_path, hanging_run):
    os.kill(processes_in(tmp_path / "TMPDIR")["bochs"], signal.SIGKILL)
    status, _, errors = finish(hanging_run)
    assert status == 125
    assert errors.startswith(b"senka: Bochs ended unexpectedly")


def test_kvm_is_chosen_only_with_nested_vt_x(tmp_path, monkeypatch):
    monkeypatch.setattr(kvm, "NESTED_PARAMETER", tmp_path / "nested")
    monkeypatch.setattr(kvm, "DEVICE", tmp_path / "kvm")
    assert choose_backend(None, None) is Backend.BOCHS
    (tmp_path / "nested").write_text("Y\n")
    assert choose_backend(None, None) is Backend.BOCHS
    (tmp_path / "kvm").touch()
    assert choose_backend(None, None) is Backend.KVM
    assert choose_backend(None, "tigerlake") is choose_backend(Backend.BOCHS, None) is Backend.BOCHS
    (tmp_path / "nested").write_text("N\n")
    with pytest.raises(InputError, match="without nested=1"):
        choose_backend(Backend.KVM, None)
