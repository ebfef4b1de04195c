"""Network devices, and the switches that join them. The layouts are those of hv/virtio/net/switch.h."""

import hashlib
import itertools
import struct
from collections import defaultdict
from collections.abc import Callable
from ctypes import LittleEndianStructure, c_uint32, c_uint64
from dataclasses import dataclass

from ..config import Domain
from ..config.net import MAC_GROUP, MAC_LOCAL
from ..errors import SettingError
from ..regions import Regions
from ..sizes import KIB
from .channel import SMALLEST_RING, Channel, End, connect
from .device import NET_SLOTS, Bus, Device
from .layout import Kind

MAX_PORTS = 64
STATE_SIZE = 0x4000
QUEUE_SIZE = 256

# A switch's rings grow with the square of its ports, so only small ones get long rings.
SMALL_SWITCH = 8
LONG_RING = 256 * KIB

FEATURES = {"MAC": 5, "MRG_RXBUF": 15, "STATUS": 16}
OFFLOADS = {"CSUM": 0, "GUEST_CSUM": 1, "GUEST_TSO4": 7, "GUEST_TSO6": 8, "HOST_TSO4": 11, "HOST_TSO6": 12}
LINK_UP = 1


class SwitchPeer(LittleEndianStructure):
    _fields_ = (("channel", Channel), ("mac", c_uint64))


class SwitchPort(LittleEndianStructure):
    _fields_ = (
        ("mac", c_uint64),
        ("bridges", c_uint64),
        ("is_bridge", c_uint32),
        ("peer_count", c_uint32),
        ("peers", SwitchPeer * (MAX_PORTS - 1)),
    )

    def add_peer(self, channel: Channel, mac: int, *, bridge: bool) -> None:
        self.peers[self.peer_count] = SwitchPeer(channel, mac)
        self.bridges |= bridge << self.peer_count
        self.peer_count += 1


@dataclass(frozen=True)
class Port:
    end: End
    mac: bytes
    bridge: bool


def macs(domain: Domain) -> list[bytes]:
    """A default depends only on the domain's name, the switch's, and how many of its ports there come before."""
    found = []
    for index, net in enumerate(domain.net):
        earlier = sum(other.switch == net.switch for other in domain.net[:index])
        digest = hashlib.sha256(f"mac {domain.name} {net.switch} {earlier}".encode()).digest()
        found.append(net.mac or bytes([digest[0] & ~MAC_GROUP | MAC_LOCAL]) + digest[1:6])
    return found


def switches(domains: list[Domain]) -> dict[str, list[Port]]:
    found: dict[str, list[Port]] = defaultdict(list)
    for number, domain in enumerate(domains, 1):
        for index, (net, mac) in enumerate(zip(domain.net, macs(domain), strict=True)):
            ports = found[net.switch]
            if len(ports) == MAX_PORTS:
                problem = f'"{net.switch}" has more than {MAX_PORTS} ports; use a second switch'
                raise SettingError(f"net {index + 1}: switch", problem, domain.name)
            if rival := next((domains[port.end.domain - 1] for port in ports if port.mac == mac), None):
                problem = f'"{rival.name}" has {mac.hex(":")} on "{net.switch}" already; give each port its own'
                raise SettingError(f"net {index + 1}: mac", problem, domain.name)
            ports.append(Port(End(number, NET_SLOTS[index]), mac, net.bridge))
    return found


def wire(ports: list[Port], regions: Regions) -> dict[Port, SwitchPort]:
    """Join each port of a switch to each other one, and return their settings."""
    ring_size = LONG_RING if len(ports) <= SMALL_SWITCH else SMALLEST_RING
    views = {port: SwitchPort(mac=int.from_bytes(port.mac, "little"), is_bridge=port.bridge) for port in ports}
    for first, second in itertools.combinations(ports, 2):
        channels = connect(regions, first.end, second.end, ring_size)
        for view, peer, channel in zip((views[first], views[second]), (second, first), channels, strict=True):
            view.add_peer(channel, views[peer].mac, bridge=peer.bridge)
    return views


def add_devices(
    domains: list[Domain],
    buses: dict[str, Bus],
    regions: Regions,
    join_outside: Callable[[dict[Port, SwitchPort]], dict[Port, int]],
) -> None:
    views = {port: view for ports in switches(domains).values() for port, view in wire(ports, regions).items()}
    uplinks = join_outside(views)
    for port, view in views.items():
        number, slot = port.end
        domain = domains[number - 1]
        features = FEATURES | OFFLOADS if domain.net[NET_SLOTS.index(slot)].offload else FEATURES
        buses[domain.name][slot] = Device(
            Kind.NET,
            queue_count=2,
            queue_size=QUEUE_SIZE,
            features=sum(1 << bit for bit in features.values()),
            config=struct.pack("<6sH", port.mac, LINK_UP),
            name=int.from_bytes(port.mac, "little"),
            settings=regions.constant(number, bytes(view)),
            state=regions.private(number, STATE_SIZE),
            outside=uplinks.get(port, 0),
        )
