"""The driver domain, on Bochs's port devices and on QEMU's PCI ones. Neither network card reaches the host."""

import hashlib
import itertools
import random
import re
import select
import socket
import struct

import pci_machines
import pytest
from booting import LINUX_TIMEOUT, bare_metal, linux
from ledger import ledger, new_disk, records

from senka.sizes import MIB
from tools.nested import qemu

SERIAL = "BXHD00021"
PORTS = {"driver": {"ports": ["ata1", "ne2000"]}}
WRITER = "ledger.outlast_a_restart"
RECORD, RECORDS = MIB, 4
DATA = random.Random(1).randbytes(2 * MIB)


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
    writer = ledger(WRITER, {"serial": SERIAL, "partition": 2, "size": "16M"}, record=RECORD, records=RECORDS)
    greedy = ledger("ledger.write", {"serial": SERIAL, "partition": 1, "size": "4M"}) | {"name": "greedy"}
    nosy = bare_metal("ledger.finds_no_host_device", name="nosy")
    script = (
        "ip link set eth0 up; read x; udhcpc -q -t 1000 -T 1 -i eth0; ip addr add 10.0.2.15/24 dev eth0; "
        f"ping -c 1 -s 5000 10.0.2.2; nc -w 1 10.0.2.2 {private.getsockname()[1]} < /dev/null; echo tried"
    )
    client = linux(script, net=[{"switch": "lan", "outside": True}])
    system = start(client, writer, greedy, nosy, top=PORTS, rehearse=path, timeout=LINUX_TIMEOUT)

    system.expect(r"\[guest\] \S+ served")
    system.ctl("stop", "driver")
    system.ctl("start", "driver")
    salt = int(system.expect(r"\[guest\] \S+ salt (\d+)\s")[1])
    system.type(b"\n")
    system.expect(r"lease of 10\.0\.2\.15")
    system.expect("1 packets received")
    system.finish(1)  # the greedy one's
    assert "tried" in system.output
    assert not select.select([private], [], [], 0)[0], "the imitated network reached the host"

    assert system.reports(WRITER, "guest") == ["served", f"salt {salt}", "ok"]
    assert system.reports("ledger.write", "greedy")[0] == "status 1"
    assert "domain greedy: the disk at 00:0d.0 is smaller than its `size`" in system.log
    assert system.reports("ledger.finds_no_host_device", "nosy") == ["ok"]
    assert path.read_bytes()[: 3 * MIB + RECORD * RECORDS] == before + records(RECORD * RECORDS, salt)


@pytest.mark.long
def test_driver_domain_knows_the_cd_that_its_machine_booted_from(start, tmp_path):
    writer = ledger("ledger.write", {"serial": SERIAL, "size": "4M"})
    top, path = {"driver": {"ports": ["ata0", "ata1"]}}, new_disk(tmp_path / "drive.raw", "4M")
    system = start(writer, top=top, rehearse=path, timeout=LINUX_TIMEOUT)
    assert system.expect(r"serving (.*)\n")[1].startswith(b"nothing: sr0 holds a boot image of yours")


@pytest.mark.long
def test_driver_domain_serves_an_nvme_disk_and_carries_tcp_over_an_e1000e(tmp_path):
    """The far end's TCP drops what has a wrong checksum. The guest leaves those, and segmentation, to the card."""
    path = new_disk(tmp_path / "drive.raw", "4M")
    writer = ledger("ledger.write", {"serial": "senka", "size": "4M"}, record=RECORD, records=2)
    script = (
        f"ip link set eth0 up; ip addr add 10.0.2.15/24 dev eth0; until ping -c 1 -W 1 {qemu.GATEWAY}; do :; done; "
        f"nc {qemu.SERVER} 1 > /tmp/data; nc {qemu.SERVER} 2 < /tmp/data"
    )
    client = linux(script, memory="128M", net=[{"switch": "lan", "outside": True}])
    (tmp_path / "data").write_bytes(DATA)
    network = qemu.serving({1: f"cat {tmp_path}/data", 2: f"head -c {len(DATA)} | md5sum"})
    devices, drive = pci_machines.nvme(path)
    devices = [qemu.IOMMU, *devices, *qemu.behind_root_port(2, "e1000e,romfile=,netdev=net")]
    trace = ("-trace", "pci_nvme_flush_ns", "-trace", "pci_nvme_write", "-D", tmp_path / "trace")
    boot = pci_machines.Boot([writer, client], devices, (*drive, *network, *trace))
    then = f"head -c {2 * RECORD} {path} | md5sum; cat {tmp_path}/trace"
    machine, after = pci_machines.run(tmp_path, [boot], nested=True, then=then)

    assert "ledger.write: ok" in machine.console(1), machine
    assert hashlib.md5(records(2 * RECORD)).hexdigest() in after.log
    assert hashlib.md5(DATA).hexdigest() in machine.console(2), machine
    assert "blocked" not in machine.log
    commands = [name for name, _ in itertools.groupby(re.findall(r"pci_nvme_(flush|write)", after.log))]
    # The first is for a server before this one, whose writes no guest's flush could reach now.
    assert commands == ["flush", "write", "flush", "write", "flush"]
