"""The devices that need nothing from outside their domain: entropy, the balloon and the console."""

import struct

from ..bundle_format import SVA_MAX_QUEUES
from ..config import Domain
from .device import BALLOON_SLOT, CONSOLE_SLOT, ENTROPY_SLOT, Bus, Device
from .layout import Kind

VIRTIO_BALLOON_F_REPORTING = 5
VIRTIO_CONSOLE_F_MULTIPORT = 1

_ONE_PORT = struct.pack("<HHI", 0, 0, 1)


def devices(domain: Domain) -> Bus:
    bus = {
        ENTROPY_SLOT: Device(Kind.ENTROPY, queue_count=1, queue_size=8),
        # The specification numbers the reporting queue 4, and Linux 2. Either serves.
        BALLOON_SLOT: Device(Kind.BALLOON, SVA_MAX_QUEUES, queue_size=32, features=1 << VIRTIO_BALLOON_F_REPORTING),
    }
    if domain.pci:
        del bus[BALLOON_SLOT]  # a device may reach all its RAM at any time
    if domain.has_virtio_console:
        bus[CONSOLE_SLOT] = Device(
            Kind.CONSOLE, queue_count=4, queue_size=16, features=1 << VIRTIO_CONSOLE_F_MULTIPORT, config=_ONE_PORT
        )
    return bus
