"""Lasting disks, the way outside and the driver domain, as far as no boot is needed. Nothing here sends a packet."""

import os
import re
import struct
from ipaddress import IPv4Address, IPv4Network

import pytest
from c_facts import CORE, check, constants, layout_of, members
from cli_kernels import write_system
from cli_processes import senka

from senka import streams
from senka.console import diversion, pipes
from senka.devices import outside, swap
from senka.errors import InputError
from senka.outside.firewall import ACK, ICMP, SYN, TCP, UDP, may_leave
from senka.system import peers, read_system

NET = '[[domain.net]]\nswitch = "lan"\n'
DRIVE = '[[domain.disk]]\nserial = "X1"\nsize = "2M"\n'
PORTS = '[driver]\nports = ["ata1", "ne2000"]\n'
OFFERED = 5432


def system(folder, tables, *, hosted):
    path = write_system(folder)
    path.write_text(f"{path.read_text()}\n{tables}")
    (folder / "disk").write_bytes(bytes(512))
    return read_system(path, hosted=hosted)


@pytest.mark.parametrize(
    ("tables", "hosted", "said"),
    [
        ('[[domain.disk]]\npath = "disk"', False, "disk 1: a real machine cannot write to this host's file"),
        (DRIVE, True, "disk 1: names a disk of a real machine; add the `path`"),
        ('[[domain.disk]]\nserial = "X1"', False, "disk 1: size: missing"),
        ('[[domain.disk]]\npath = "disk"\npartition = 1', True, "disk 1: partition: is for a real machine's disk"),
        (DRIVE.replace("X1", "X1 senka.shell"), False, "disk 1: serial: not valid"),
        (DRIVE + "ephemeral = true", False, "disk 1: ephemeral: is for a disk in the boot image"),
        (DRIVE + DRIVE + "partition = 2\nreadonly = true", False, 'disk 2: serial: "web" has that part of X1 already'),
        (NET + 'forward = ["8080:80"]', True, "net 1: forward: needs a way outside; add outside = true"),
        (NET + 'outside = true\nforward = ["0.0.0.0:8080:80"]', True, "net 1: forward: not valid; write pairs"),
        (NET + 'outside = true\nforward = ["70000:80"]', True, "net 1: forward: not valid; write pairs"),
        (NET + 'outside = true\nforward = ["81:80", "81:22"]', True, "net 1: forward: uses port 81 twice"),
        (DRIVE + PORTS + 'memory = "512"', False, "driver: memory: 512 needs a unit"),
        ('[driver]\naddress = "192.168.1.9"', False, "driver: address: has no network around it; write an IPv4"),
        ('[driver]\naddress = "192.168.1.0/24"', False, "driver: address: 192.168.1.0 cannot be a machine's"),
        ('[driver]\naddress = "10.0.0.1/8 senka.shell"', False, "driver: address: not valid; write an IPv4"),
        ('[driver]\nports = ["com1"]', False, 'driver: ports: not valid; write a list of "ata0"'),
    ],
)
def test_refusals(tmp_path, tables, hosted, said):
    with pytest.raises(InputError, match=re.escape(said)):
        system(tmp_path, tables, hosted=hosted)


@pytest.mark.parametrize(
    ("tables", "hosted", "names"),
    [
        (NET + PORTS, False, ["web"]),
        (NET + "outside = true\n" + PORTS, True, ["web"]),
        (NET + "outside = true\n" + PORTS, False, ["web", "driver"]),
        (DRIVE + 'path = "disk"\n' + PORTS, None, ["web"]),
        (DRIVE + PORTS, None, ["web", "driver"]),
        (PORTS + 'address = "10.0.2.15/24"', False, ["web", "driver"]),
        (PORTS + 'address = "10.0.2.15/24"', True, ["web"]),
    ],
)
def test_driver_domain_is_added_only_where_it_is_needed(tmp_path, tables, hosted, names):
    assert [domain.name for domain in system(tmp_path, tables, hosted=hosted).domains] == names


def test_check_makes_no_keys_for_the_driver_domain(tmp_path):
    path = system(tmp_path, DRIVE + PORTS, hosted=False).path
    assert senka("check", path, env=os.environ | {"SENKA_KEYS": str(tmp_path / "new")}).returncode == 0
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("start", [b"\x1f\x8b\x08", b"# Disk DescriptorFile\nversion=1\n", b"KDMV"])
def test_lasting_disk_stays_raw_whatever_its_guest_wrote(tmp_path, start):
    (tmp_path / "written").write_bytes(start.ljust(4096, b"\0"))
    (served,) = system(tmp_path, '[[domain.disk]]\npath = "written"', hosted=True).outside.disks
    assert served.format == "raw"
    (tmp_path / "written").rename(tmp_path / "other.VMDK")
    with pytest.raises(InputError, match="is not named like a raw or qcow2 image"):
        system(tmp_path, '[[domain.disk]]\npath = "other.VMDK"', hosted=True)


def frame(destination, protocol, port=0, flags=SYN, fragment=0, options=b""):
    header = struct.pack("!B5xHxB6x", 0x45 + len(options) // 4, fragment, protocol) + IPv4Address(destination).packed
    return bytes(12) + b"\x08\x00" + header + options + struct.pack("!2xH9xB6x", port, flags)


@pytest.mark.parametrize(
    ("sent", "leaves"),
    [
        (frame("192.0.2.1", TCP, 443), True),
        (frame("192.0.2.1", UDP, 443, fragment=5), True),
        (frame("10.0.2.3", UDP, 53), True),
        (frame("255.255.255.255", UDP, 67), True),
        (frame("10.0.2.2", ICMP), True),
        (frame("10.0.2.2", TCP, OFFERED), True),
        (frame("10.0.2.2", TCP, 40000, SYN | ACK), True),
        (bytes(12) + b"\x08\x06" + bytes(28), True),
        (frame("10.0.2.2", TCP, 22), False),
        (frame("10.0.2.2", TCP, 22, options=struct.pack("!2xH", OFFERED)), False),
        (frame("10.0.2.2", TCP, OFFERED, fragment=0x2000), False),
        (frame("10.0.2.2", TCP, 22)[:-8], False),
        (frame("10.0.2.2", UDP, OFFERED), False),
        (frame("10.0.2.3", TCP, 22), False),
        (frame("10.0.2.4", TCP, OFFERED), False),
        (frame("255.255.255.255", UDP, 53), False),
        *((frame(closed, TCP, OFFERED), False) for closed in ("127.0.0.1", "0.0.0.0", "169.254.1.1", "224.0.0.1")),
        (bytes(12) + b"\x86\xdd" + bytes(40), False),
        (b"", False),
    ],
    ids=lambda value: value.hex()[28:] if isinstance(value, bytes) else None,
)
def test_firewall(sent, leaves):
    assert may_leave(sent, IPv4Network("10.0.2.0/24"), [OFFERED]) is leaves


def test_layouts_are_as_their_headers_say(tmp_path):
    facts = constants(streams, "STREAM_", "SVA_") | constants(outside, "NBD_", "OUTSIDE_")
    facts |= constants(pipes, "CARRIER_", "SVA_") | members("STREAM_", pipes.StreamVerb)
    facts["sizeof(struct stream_message)"] = pipes.MESSAGE.size
    facts |= constants(swap, "SWAP_") | constants(peers, "SENKA_", "SVA_PEERS") | layout_of(streams.StreamEnd, "stream")
    for each in (
        outside.ServerAddress,
        outside.NbdSettings,
        outside.UplinkSettings,
        swap.SwapSettings,
        peers.SenkaPeer,
    ):
        facts |= layout_of(each)
    facts |= constants(streams, "PORT_") | constants(diversion, "GATEWAY_")
    headers = ["swap/settings.h", "streams/carrier.h", "senka/hypercall.h", "transfer/port.h", "outside/gateway.h"]
    check(tmp_path, CORE, headers, facts)
