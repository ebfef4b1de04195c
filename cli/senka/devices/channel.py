"""Places the channels of hv/virtio/link/channel.h: two rings that two devices share."""

from ctypes import LittleEndianStructure, c_uint16, c_uint32, c_uint64
from typing import NamedTuple

from ..bundle_format import SVA_MAX_DEVICES
from ..regions import Regions
from ..sizes import PAGE_SIZE, align_up

OWN_THREAD_SLOT = SVA_MAX_DEVICES
RING_HEADER_SIZE = 128
LONGEST_RECORD = 8 + 65616  # with its header
SMALLEST_RING = align_up(RING_HEADER_SIZE + 2 * LONGEST_RECORD + 1, PAGE_SIZE)


class End(NamedTuple):
    """Whom the other end signals."""

    domain: int
    slot: int


class Channel(LittleEndianStructure):
    _fields_ = (
        ("out", c_uint64),
        ("in", c_uint64),
        ("lap", c_uint32),
        ("peer_domain", c_uint16),
        ("peer_slot", c_uint16),
    )


def connect(regions: Regions, first: End, second: End, ring_size: int) -> tuple[Channel, Channel]:
    """Return the channel as each of the two sees it."""
    here, there = regions.shared(first.domain, second.domain, 2 * ring_size)
    lap = ring_size - RING_HEADER_SIZE - LONGEST_RECORD
    return Channel(here, here + ring_size, lap, *second), Channel(there + ring_size, there, lap, *first)
