"""The bulk disk, on a machine that has one."""

import pytest
from faulty_systems import HARDENED, guest
from ledger import new_disk

from senka.machine.machine import BULK_PORT


def with_bulk_disk(folder):
    return guest("bulk", port=BULK_PORT, keys={"disk": [{"path": new_disk(folder / "disk.raw", "1M")}]})


def test_no_guests_core_reaches_the_bulk_disk(run, tmp_path):
    run(with_bulk_disk(tmp_path), hypervisor=HARDENED)


@pytest.mark.long
def test_case_notices_a_runtime_that_lets_it(start, weaken, tmp_path):
    hypervisor = weaken("sva-runtime/host/ports.c", "self.thread->domain == SVA_CONTROL_DOMAIN", "true")
    system = start(with_bulk_disk(tmp_path), hypervisor=hypervisor)
    for access in ("a read of no sectors", "a write of no sectors", "reading a register", "writing a register"):
        system.expect(rf"bulk.c:\d+: got 0\w*, expected \w+ from {access}")
    system.expect("disk_is_the_control_threads: failed")
