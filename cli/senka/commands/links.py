"""Switch ports and vsock links, as `senka check` and `senka ctl stats` show them."""

from typing import TYPE_CHECKING, Any

from .table import print_table

if TYPE_CHECKING:
    from ..config import Domain

COUNTERS = ("sent", "received", "spoofed", "malformed", "unreachable", "congested", "undelivered")


def print_links(domains: list["Domain"]) -> None:
    from ..devices import net, vsock

    ports = [
        (port.switch, domain.name, mac.hex(":"), "bridge" if port.bridge else "own address only")
        for domain in domains
        for port, mac in zip(domain.net, net.macs(domain), strict=True)
    ]
    if ports:
        print_table(("switch", "domain", "mac", "sends as"), sorted(ports, key=lambda port: port[0]))
    peers: dict[int, list[str]] = {}
    for pair in vsock.linked_pairs(domains):
        for one, other in (pair, pair[::-1]):
            peers.setdefault(one, []).append(domains[other - 1].name)
    if peers:
        rows = [(domains[one - 1].name, vsock.cid(domains[one - 1]), ",".join(peers[one])) for one in sorted(peers)]
        print_table(("domain", "vsock cid", "linked to"), rows)


def print_traffic(reply: dict[str, Any]) -> None:
    rows = [
        (domain["name"], kind, *(domain[kind][counter] for counter in COUNTERS))
        for domain in reply["domains"]
        for kind in ("net", "vsock")
        if kind in domain
    ]
    if rows:
        print_table(("name", "packets", *COUNTERS), rows)
