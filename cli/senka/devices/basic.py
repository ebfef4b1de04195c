"""The devices that need nothing from outside their domain: entropy, the balloon and the console."""

from ..bundle_format import SVA_MAX_QUEUES
from ..config import Domain
from .device import BALLOON_SLOT, CONSOLE_SLOT, ENTROPY_SLOT, Bus, Device
from .layout import Kind

VIRTIO_BALLOON_F_REPORTING = 5


def devices(domain: Domain) -> Bus:
    bus = {
        ENTROPY_SLOT: Device(Kind.ENTROPY, queue_count=1, queue_size=8),
        # The specification numbers the reporting queue 4, and Linux 2. Either serves.
        BALLOON_SLOT: Device(Kind.BALLOON, SVA_MAX_QUEUES, queue_size=32, features=1 << VIRTIO_BALLOON_F_REPORTING),
    }
    if domain.has_virtio_console:
        bus[CONSOLE_SLOT] = Device(Kind.CONSOLE, queue_count=2, queue_size=16)
    return bus
