"""Writes a launch image."""

from ctypes import sizeof
from typing import BinaryIO

from ..bundle_format import LAUNCH_MAGIC, LAUNCH_VERSION, LaunchFlag, LaunchHeader, LaunchSegment, SvaRange
from ..config import Domain
from ..sizes import KIB, PAGE_SIZE
from . import acpi, cpuid
from .kernel import LoadedKernel
from .memory import Segment
from .platform import ACPI_TABLES, MMIO

ACPI_SIZE_LIMIT = 8 * KIB


def size_limit(kernel: LoadedKernel) -> int:
    """Bound the image's size without making it."""
    sizes = [sizeof(LaunchHeader), ACPI_SIZE_LIMIT, *(len(segment.data) for segment in kernel.memory.segments)]
    return sum(size + PAGE_SIZE for size in sizes)


def _ranges(*ranges: range) -> tuple[SvaRange, ...]:
    return tuple(SvaRange(part.start, len(part)) for part in ranges if part)


def _flags(domain: Domain) -> int:
    return LaunchFlag.INSPECTABLE * domain.inspectable | LaunchFlag.SMALL_PAGES * (domain.page_size == "4K")


def write(file: BinaryIO, domain: Domain, kernel: LoadedKernel) -> int:
    """Write the image at the file's position, which starts a page, and return its size."""
    start = file.tell()
    memory = kernel.memory
    segments = [*memory.segments, Segment(ACPI_TABLES, acpi.tables(domain.vcpus))]
    placed = []
    size = sizeof(LaunchHeader)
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
        flags=_flags(domain),
        vcpus=domain.vcpus,
        cpuid_rule_count=len(rules),
        entry=kernel.entry,
        ram=_ranges(memory.low_ram, memory.high_ram),
        mmio=_ranges(*MMIO),
        segments=tuple(placed),
        cpuid_rules=tuple(rules),
    )
    file.seek(start)
    file.write(bytes(header))
    return size
