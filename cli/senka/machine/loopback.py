"""Tells whose process is at the other end of a TCP connection on loopback, which any local user can make."""

import socket
import sys
from pathlib import Path

ESTABLISHED = "01"


def _as_in_table(address: tuple[str, int]) -> str:
    host, port = address
    return f"{int.from_bytes(socket.inet_aton(host), sys.byteorder):08X}:{port:04X}"


def peer_uid(connection: socket.socket) -> int | None:
    try:
        peer_view = [_as_in_table(connection.getpeername()), _as_in_table(connection.getsockname())]
    except OSError:
        return None
    for row in Path("/proc/net/tcp").read_text().splitlines():
        fields = row.split()
        # The state matters: a socket that its owner has closed can be listed as root's.
        if fields[1:4] == [*peer_view, ESTABLISHED]:
            return int(fields[7])
    return None
