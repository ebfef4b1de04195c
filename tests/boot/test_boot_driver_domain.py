"""The driver domain, on Bochs's port devices and on QEMU's PCI ones. Neither network card reaches the host."""

import hashlib
import select
import socket
import struct

import pci_machines
import pytest
from booting import LINUX_TIMEOUT, bare_metal, linux
from ledger import ledger, new_disk, records

MIB = 1 << 20
SERIAL = "BXHD00021"
PORTS = {"driver": {"ports": ["ata1", "ne2000"]}}
RECORD, RECORDS = 320 * 1024, 48


@pytest.fixture
def private():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def partitioned_disk(path, sizes):
    """From the second MiB on."""
    table, start = b"", MIB
    for size in sizes:
        table += struct.pack("<4xB3xII", 0x83, start // 512, size // 512)
        start += size
    with new_disk(path, str(start)).open("r+b") as file:
        file.write(bytes(446) + table.ljust(64, b"\0") + b"\x55\xaa")
    return path


@pytest.mark.long
def test_guests_wait_while_the_driver_domain_restarts(start, tmp_path, private):
    path = partitioned_disk(tmp_path / "drive.raw", [2 * MIB, 16 * MIB])
    before = path.read_bytes()[: 3 * MIB]
    writer = ledger(
        "ledger.write,ledger.read", {"serial": SERIAL, "partition": 2, "size": "16M"}, record=RECORD, records=RECORDS
    )
    greedy = ledger("ledger.write", {"serial": SERIAL, "partition": 1, "size": "4M"}) | {"name": "greedy"}
    nosy = bare_metal("ledger.finds_no_host_device", name="nosy")
    script = (
        "ip link set eth0 up; read x; udhcpc -q -t 1000 -T 1 -i eth0; ip addr add 10.0.2.15/24 dev eth0; "
        f"ping -c 1 -s 5000 10.0.2.2; nc -w 1 10.0.2.2 {private.getsockname()[1]} < /dev/null; echo tried"
    )
    client = linux(script, net=[{"switch": "lan", "outside": True}])
    system = start(client, writer, greedy, nosy, top=PORTS, rehearse=path, timeout=LINUX_TIMEOUT)

    system.expect(r"\[guest\] ledger.write: flushed 1\b")
    system.ctl("stop", "driver")
    assert len(system.reports("ledger.write", "guest")) < RECORDS, "it was stopped too late"
    system.ctl("start", "driver")
    system.expect(r"\[guest\] ledger.read: \w+")
    system.type(b"\n")
    system.expect(r"lease of 10\.0\.2\.15")
    system.expect("1 packets received")
    system.finish(1)  # the greedy one's
    assert "tried" in system.output
    assert not select.select([private], [], [], 0)[0], "the imitated network reached the host"

    assert system.reports("ledger.write", "guest") == [*(f"flushed {n + 1}" for n in range(RECORDS)), "ok"]
    assert system.reports("ledger.read", "guest") == ["ok"]
    assert system.reports("ledger.write", "greedy")[0] == "status 1"
    assert "domain greedy: the disk at 00:0d.0 is smaller than its `size`" in system.log
    assert system.reports("ledger.finds_no_host_device", "nosy") == ["ok"]
    assert path.read_bytes()[: 3 * MIB + RECORD * RECORDS] == before + records(RECORD * RECORDS)


@pytest.mark.long
def test_driver_domain_finds_and_serves_pci_devices(tmp_path):
    path = new_disk(tmp_path / "drive.raw", "4M")
    domain = ledger("ledger.write", {"serial": "senka", "size": "4M"}, record=RECORD, records=2)
    devices, drive = pci_machines.nvme(path)
    devices = [pci_machines.IOMMU, *devices, *pci_machines.behind_root_port(2, "e1000e,romfile=")]
    boot = pci_machines.Boot([domain | {"net": [{"switch": "lan", "outside": True}]}], devices, drive, until="ended 1")
    digest = f"head -c {2 * RECORD} {path} | md5sum"
    machine, after = pci_machines.run(tmp_path, [boot], nested=True, then=digest)
    assert "ledger.write: ok" in machine.console(1), machine
    assert "joined 52:54:00" in machine.console(2), machine
    assert hashlib.md5(records(2 * RECORD)).hexdigest() in after.log
