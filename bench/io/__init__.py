"""Disks and networks: fio, iperf3, round trips and memcached, on Senka and on QEMU/KVM."""

from collections.abc import Iterable

from ..on_senka import Senka
from . import meter, on_senka
from .kvm import KvmWithDevices
from .meter import Cost
from .rows import ROWS, job_for

__all__ = ["ROWS", "KvmWithDevices", "measure"]


def best_of(devices: dict[str, Cost]) -> Cost:
    """Each figure's lowest, even if they come from different devices."""
    return {figure: min(cost[figure] for cost in devices.values()) for figure in next(iter(devices.values()))}


def measure(platform: Senka | KvmWithDevices, rows: Iterable[str] = ROWS) -> dict[str, Cost]:
    job = job_for(rows)
    text = on_senka.run(platform, job) if isinstance(platform, Senka) else platform.run([job])[0]
    return {row: best_of(devices) for row, devices in meter.costs(text).items()}
