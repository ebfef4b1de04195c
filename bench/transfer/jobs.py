"""The guests that are saved and moved."""

from dataclasses import replace

from ..job import BUILD, LINUX_KERNEL, Job

READY = r"transfer-guest (\d+) and (\d+) ticks for (\d+) bytes\."
OPTIONS = (
    "console=ttyS0 loglevel=1 panic=-1 nokaslr mitigations=off idle=halt cryptomgr.notests i8042.nokbd i8042.noaux"
)


def _job(data_mib: int, hot_pages: int = 0) -> Job:
    cmdline = f"{OPTIONS} data_mib={data_mib} hot_pages={hot_pages}"
    return Job(LINUX_KERNEL, cmdline, BUILD / "bench/transfer-initrd.img", memory_mib=192)


MOVED = {"idle": _job(8), "writes 256 pages each 10 ms": _job(8, 256)}
SAVED = {"192 MiB": _job(8), "1 GiB, with 64 MiB more in use": replace(_job(72), memory_mib=1024)}
