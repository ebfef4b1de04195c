"""Socket devices, and the links between them. The layouts are those of hv/virtio/vsock/state.h."""

import hashlib
import struct
from collections import defaultdict

from ..config import Domain, named_domains
from ..errors import SettingError
from ..regions import Regions
from ..sizes import KIB
from .channel import Channel, End, connect
from .device import VSOCK_SLOT, Bus, Device
from .layout import Kind

STATE_SIZE = 0x1000
LINK_SIZE = 0x6010
QUEUE_SIZE = 256
GATEWAY_CID = 2
# More than the 256 KiB of credit that Linux gives a connection, so that one alone does not fill it.
RING_SIZE = 512 * KIB

# Nine digits: they leave the short ones to users, and fit the signed numbers of some programs.
DEFAULT_CIDS = range(10**8, 10**9)


def cid(domain: Domain) -> int:
    """The default depends only on the domain's name."""
    digest = hashlib.sha256(f"cid {domain.name}".encode()).digest()
    return domain.cid or DEFAULT_CIDS[int.from_bytes(digest) % len(DEFAULT_CIDS)]


def linked_pairs(domains: list[Domain]) -> list[tuple[int, int]]:
    """The numbers of each two domains of which either names the other."""
    return sorted({(min(pair), max(pair)) for pair in named_domains(domains, "vsock")})


class Links:
    """A domain gets a socket device if it has a link."""

    def __init__(self, domains: list[Domain], regions: Regions) -> None:
        self._domains = domains
        self._regions = regions
        self._peers: defaultdict[int, dict[int, Channel]] = defaultdict(dict)  # by a domain's number, then by CID
        owners: dict[int, str] = {}
        for domain in domains:
            if (owner := owners.setdefault(cid(domain), domain.name)) != domain.name:
                raise SettingError("cid", f'"{owner}" has {cid(domain)} already; give each domain its own', domain.name)
        for first, second in linked_pairs(domains):
            far_end = self.attach(first, cid(domains[second - 1]), End(second, VSOCK_SLOT))
            self._peers[second][cid(domains[first - 1])] = far_end

    def attach(self, number: int, peer_cid: int, peer: End) -> Channel:
        """Link a domain's socket device to a peer, which may be any device, and return the peer's end."""
        self._peers[number][peer_cid], far_end = connect(self._regions, End(number, VSOCK_SLOT), peer, RING_SIZE)
        return far_end

    def _gateway(self, number: int) -> int:
        """Link a domain's socket device to its own core (hv/outside/gateway.h). Return the address of that end."""
        return self._regions.constant(number, bytes(self.attach(number, GATEWAY_CID, End(number, VSOCK_SLOT))))

    def add_devices(self, buses: dict[str, Bus]) -> None:
        numbered = enumerate(self._domains, 1)
        gateways = {number: self._gateway(number) for number, domain in numbered if domain.transfer_address}
        for number, peers in self._peers.items():
            domain = self._domains[number - 1]
            settings = struct.pack("<II", cid(domain), len(peers))
            settings += b"".join(bytes(channel) + struct.pack("<Q", peer) for peer, channel in peers.items())
            buses[domain.name][VSOCK_SLOT] = Device(
                Kind.VSOCK,
                queue_count=3,
                queue_size=QUEUE_SIZE,
                config=struct.pack("<Q", cid(domain)),
                name=cid(domain),
                settings=self._regions.constant(number, settings),
                state=self._regions.private(number, STATE_SIZE + len(peers) * LINK_SIZE),
                outside=gateways.get(number, 0),
            )
