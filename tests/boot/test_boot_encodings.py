"""What becomes of an image with a privileged encoding in its core."""

import re

import pytest
from booting import BUILD, bare_metal
from iced_x86 import Code, Decoder

from senka_verifier.image import load

WRMSR = b"\x0f\x30"
REFUSED, FAILED = 2, 125


@pytest.fixture
def planted(tmp_path):
    """An image with WRMSR inside an immediate, the address of those bytes, and their function."""
    image = load(BUILD / "senka.elf")
    function = next(symbol for symbol in image.symbols if symbol.name == "run_guest")
    instructions = Decoder(64, image.code_at(function), ip=function.address)
    address = next(each.next_ip - 3 for each in instructions if each.code == Code.MOV_R32_IMM32)
    contents = bytearray((BUILD / "senka.elf").read_bytes())
    offset = image.code_segment.in_file.address + address - image.code_segment.address
    contents[offset : offset + len(WRMSR)] = WRMSR
    (tmp_path / "planted.elf").write_bytes(contents)
    return tmp_path / "planted.elf", address, function.name


def test_planted_encoding_does_not_boot(run, planted):
    hypervisor, address, function = planted

    system = run(bare_metal("none"), hypervisor=hypervisor, status=REFUSED)
    assert f"{address:#x} in {function}: the bytes 0f 30 encode a privileged instruction" in " ".join(
        system.log.split()
    )

    system = run(bare_metal("none"), hypervisor=hypervisor, allow_unhardened=True, status=FAILED)
    assert "the core's code holds the encoding of a privileged instruction" in system.log
    assert re.search(rf"at {address:#x} .*{function} \(hv/vcpu.c:\d+\)", system.log, re.DOTALL)
    assert system.output == ""
