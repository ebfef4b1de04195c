"""The I/O benchmark's rows, and the job that runs them. A row's name is KIND-SIZE-DEPTH, as init.sh takes it."""

import re
from collections.abc import Iterable

from ..job import BUILD, LINUX_KERNEL, Job
from ..linux import KERNEL_OPTIONS

ROWS = {
    "randread-4096-1": "fio, 4 KiB random reads",
    "randwrite-4096-1": "fio, 4 KiB random writes",
    "randread-4096-32": "fio, 4 KiB random reads, 32 at once",
    "randwrite-24576-1": "fio, 24 KiB random writes",
    "read-1048576-1": "fio, 1 MiB sequential reads",
    "write-1048576-1": "fio, 1 MiB sequential writes",
    "iperf3-131072-1": "iperf3, for each 128 KiB",
    "echo-1-1": "TCP round trip of 1 byte",
    "echo-9000-1": "TCP round trip of 9,000 bytes",
    "memcached-100-1": "memcached, 1 client",
    "memcached-100-16": "memcached, 16 clients",
}
NAME = re.compile(r"((rand)?(read|write)|iperf3|echo|memcached)-[1-9]\d*-[1-9]\d*")
DISK_MIB = 16
SERVER, CLIENT = 1, 2


def job_for(rows: Iterable[str]) -> Job:
    """Each domain's command line still lacks its `host=`."""
    cmdline = f"{KERNEL_OPTIONS.replace(' pci=off', '')} rows={','.join(rows)}"
    return Job(LINUX_KERNEL, cmdline, BUILD / "bench/io-initrd.img", memory_mib=192, domains=2)
