"""[[domain.net]], and a domain's keys for vsock."""

import re

from pydantic import Field, field_validator

from . import NAME, NAME_RULE, Flag, Table

MAX_NETS = 8
MAC_GROUP = 1  # bits of the first byte
MAC_LOCAL = 2

# Lower ones are the hypervisor's, the loopback's and the host's, and the next stands for any.
MIN_CID = 3
MAX_CID = 2**32 - 2

_MAC_RULE = 'six pairs of hex digits, as in mac = "02:00:00:00:00:01"'


class Net(Table):
    switch: str = Field(pattern=f"^{NAME}$", description=f'{NAME_RULE}, as in switch = "lan"')
    mac: bytes | None = Field(None, description=_MAC_RULE)
    bridge: Flag = False
    offload: Flag = True

    @field_validator("mac", mode="before")
    @classmethod
    def _in_bytes(cls, value: object) -> bytes:
        if not isinstance(value, str) or not re.fullmatch(r"([0-9A-Fa-f]{2}[-:.]?){5}[0-9A-Fa-f]{2}", value.strip()):
            raise ValueError(f"not valid; write {_MAC_RULE}")
        mac = bytes.fromhex(re.sub("[-:.]", "", value))
        if mac[0] & MAC_GROUP or not any(mac):
            raise ValueError(f'{mac.hex(":")} cannot be the address of one device; write one that starts with "02:"')
        return mac
