"""Writes a launch image."""

from ctypes import sizeof
from typing import BinaryIO

from ..apps.layout import HYPAPP_MMIO, HYPAPP_MMIO_SIZE
from ..bundle_format import (
    LAUNCH_MAGIC,
    LAUNCH_VERSION,
    SVA_MAX_DEVICES,
    LaunchDevice,
    LaunchFlag,
    LaunchHeader,
    LaunchSegment,
    SvaRange,
)
from ..config import Domain
from ..devices.device import Bus
from ..devices.layout import DEVICE_MEMORY, DEVICE_MEMORY_SIZE
from ..keys.pci import selectors
from ..sizes import KIB, PAGE_SIZE
from . import acpi, cpuid, pci
from .kernel import LoadedKernel
from .memory import Segment
from .platform import ACPI_TABLES, MMIO

ACPI_SIZE_LIMIT = 8 * KIB


def size_limit(kernel: LoadedKernel) -> int:
    """Bound the image's size without making it."""
    header = sizeof(LaunchHeader) + SVA_MAX_DEVICES * sizeof(LaunchDevice)
    sizes = [header, ACPI_SIZE_LIMIT, *(len(segment.data) for segment in kernel.memory.segments)]
    return sum(size + PAGE_SIZE for size in sizes)


def _ranges(*ranges: range) -> tuple[SvaRange, ...]:
    return tuple(SvaRange(part.start, len(part)) for part in ranges if part)


def _flags(domain: Domain) -> int:
    return (
        LaunchFlag.INSECURE_DMA * domain.insecure_dma
        | LaunchFlag.INSPECTABLE * domain.inspectable
        | LaunchFlag.SMALL_PAGES * (domain.page_size == "4K")
    )


def write(file: BinaryIO, domain: Domain, kernel: LoadedKernel, bus: Bus) -> int:
    """Write the image at the file's position, which starts a page, and return its size."""
    start = file.tell()
    memory = kernel.memory
    segments = [*memory.segments, Segment(ACPI_TABLES, acpi.tables(domain.vcpus))]
    placed = []
    devices = pci.templates(bus, ne2000="ne2000" in domain.legacy_devices)
    size = sizeof(LaunchHeader) + len(devices) * sizeof(LaunchDevice)
    for segment in sorted(segments, key=lambda segment: segment.address):
        offset = size + (segment.address - size) % PAGE_SIZE
        file.seek(start + offset)
        file.write(segment.data)
        placed.append(LaunchSegment(segment.address, offset, len(segment.data)))
        size = offset + len(segment.data)

    rules = cpuid.rules(domain.vcpus)
    header = LaunchHeader(
        magic=LAUNCH_MAGIC,
        version=LAUNCH_VERSION,
        flags=_flags(domain) | sum(LaunchFlag[name.upper()] for name in domain.legacy_devices),
        vcpus=domain.vcpus,
        cpuid_rule_count=len(rules),
        device_count=len(devices),
        selector_count=len(selectors(domain.pci)),
        entry=kernel.entry,
        ram=_ranges(*memory.ranges()),
        mmio=_ranges(
            *MMIO,
            range(HYPAPP_MMIO, HYPAPP_MMIO + HYPAPP_MMIO_SIZE * bool(domain.app)),
            range(DEVICE_MEMORY, DEVICE_MEMORY + len(devices) * DEVICE_MEMORY_SIZE),
        ),
        segments=tuple(placed),
        cpuid_rules=tuple(rules),
        selectors=tuple(selectors(domain.pci)),
    )
    file.seek(start)
    file.writelines(map(bytes, [header, *devices]))
    return size
