"""Gives each domain its virtio devices, and the core its description of them."""

from ..config import Domain
from ..regions import Regions
from . import basic, net, vsock
from .device import Bus
from .disk import Disks
from .layout import DEVICE_LAYOUT_ADDRESS, DeviceLayout


def _layouts(bus: Bus) -> bytes:
    layouts = (DeviceLayout * (max(bus) + 1))()
    for slot, device in bus.items():
        layouts[slot] = DeviceLayout(device.kind, device.settings, device.state, config=tuple(device.config))
    return bytes(layouts)


def plan(domains: list[Domain], regions: Regions) -> dict[str, Bus]:
    """Return each domain's devices, by its name."""
    buses = {domain.name: basic.devices(domain) for domain in domains}
    net.add_devices(domains, buses, regions)
    vsock.Links(domains, regions).add_devices(buses)
    disks = Disks(regions)
    for number, domain in enumerate(domains, 1):
        buses[domain.name] |= disks.devices(number, domain)
        regions.constant(number, _layouts(buses[domain.name]), at=DEVICE_LAYOUT_ADDRESS)
    return buses
