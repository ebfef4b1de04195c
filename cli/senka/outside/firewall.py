"""Decides which of a guest's frames may leave. The user-mode network would otherwise open the host's loopback to it."""

import struct
from collections.abc import Container
from ipaddress import IPv4Address, IPv4Network

ETHERNET_HEADER_SIZE = 14
ARP, IPV4 = b"\x08\x06", b"\x08\x00"
ICMP, TCP, UDP = 1, 6, 17
DNS_PORT, DHCP_PORT = 53, 67
TCP_FLAGS_OFFSET = 13
SYN, ACK = 0x02, 0x10
FRAGMENT_BITS = 0x3FFF
GATEWAY, NAME_SERVER = 2, 3  # within the network

_IP_HEADER = struct.Struct("!B5xHxB6xI")  # version and length, fragment, protocol, destination
_BROADCAST = IPv4Address("255.255.255.255")
# This host, its link (where clouds keep their secrets), and multicast with what lies above it.
_CLOSED = [IPv4Network(block) for block in ("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3")]


def may_leave(frame: bytes, network: IPv4Network, host_ports: Container[int]) -> bool:
    """`host_ports` are the TCP ports on the host's loopback that the guest may open, at the gateway's address."""
    kind, packet = frame[ETHERNET_HEADER_SIZE - 2 : ETHERNET_HEADER_SIZE], frame[ETHERNET_HEADER_SIZE:]
    if kind != IPV4 or len(packet) < _IP_HEADER.size:
        return kind == ARP
    first_byte, fragment, protocol, number = _IP_HEADER.unpack_from(packet)
    destination = IPv4Address(number)
    if destination not in network and not any(destination in block for block in _CLOSED):
        return True
    if fragment & FRAGMENT_BITS:
        return False
    payload = packet[4 * (first_byte & 0xF) :]
    port = int.from_bytes(payload[2:4])
    if destination == network[NAME_SERVER]:
        return protocol in (TCP, UDP) and port == DNS_PORT
    if protocol == UDP:
        return port == DHCP_PORT and destination in (network[GATEWAY], _BROADCAST)
    if destination != network[GATEWAY]:
        return False
    if protocol == TCP and len(payload) > TCP_FLAGS_OFFSET:
        # Forwarded connections seem to come from the gateway, so their answers go there too.
        return port in host_ports or payload[TCP_FLAGS_OFFSET] & (SYN | ACK) != SYN
    return bool(protocol == ICMP)
