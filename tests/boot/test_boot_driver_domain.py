"""The driver domain, on Bochs's ATA disk and NE2000. That card's network is imitated within Bochs."""

import struct

import pytest
from booting import LINUX_TIMEOUT, bare_metal, linux
from ledger import ledger, new_disk, records

MIB = 1 << 20
SERIAL = "BXHD00021"
PORTS = {"driver": {"ports": ["ata1", "ne2000"]}}
RECORD, RECORDS = 320 * 1024, 48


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
def test_guests_wait_while_the_driver_domain_restarts(start, tmp_path):
    path = partitioned_disk(tmp_path / "drive.raw", [2 * MIB, 16 * MIB])
    before = path.read_bytes()[: 3 * MIB]
    writer = ledger(
        "ledger.write,ledger.read", {"serial": SERIAL, "partition": 2, "size": "16M"}, record=RECORD, records=RECORDS
    )
    greedy = ledger("ledger.write", {"serial": SERIAL, "partition": 1, "size": "4M"}) | {"name": "greedy"}
    nosy = bare_metal("ledger.finds_no_host_device", name="nosy")
    script = "ip link set eth0 up; while read x; do udhcpc -q -t 1000 -T 1 -i eth0 > /dev/null; done"
    client = linux(script, net=[{"switch": "lan", "outside": True}])
    system = start(client, writer, greedy, nosy, top=PORTS, rehearse=path, timeout=LINUX_TIMEOUT)

    system.expect(r"\[guest\] ledger.write: flushed 1\b")
    system.ctl("stop", "driver")
    assert len(system.reports("ledger.write", "guest")) < RECORDS, "it was stopped too late"
    system.ctl("start", "driver")
    system.expect(r"\[guest\] ledger.read: \w+")
    system.type(b"\n")
    system.expect(r"lease of 192\.168\.10\.")

    assert system.reports("ledger.write", "guest") == [*(f"flushed {n + 1}" for n in range(RECORDS)), "ok"]
    assert system.reports("ledger.read", "guest") == ["ok"]
    assert system.reports("ledger.write", "greedy")[0] == "status 1"
    assert "domain greedy: the disk at 00:0d.0 is smaller than its `size`" in system.log
    assert system.reports("ledger.finds_no_host_device", "nosy") == ["ok"]
    assert path.read_bytes()[: 3 * MIB + RECORD * RECORDS] == before + records(RECORD * RECORDS)
