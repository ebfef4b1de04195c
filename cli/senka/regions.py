"""Places what a domain's core gets beyond its own variables: constants, private memory and memory shared by two."""

from collections import defaultdict
from dataclasses import dataclass
from typing import BinaryIO, Protocol

from .bundle_format import SVA_REGIONS, SVA_REGIONS_END
from .sizes import MIB, PAGE_SIZE, align_up

# The first addresses are left to regions that the core looks for at a fixed place.
FIXED_ADDRESSES = MIB


class Content(Protocol):
    """Bytes that are made only when the bundle is written. Equal ones are stored once."""

    @property
    def size(self) -> int: ...

    def write(self, file: BinaryIO) -> None:
        """Write at most `size` bytes, at the file's position."""


@dataclass(frozen=True)
class _Bytes:
    data: bytes

    @property
    def size(self) -> int:
        return len(self.data)

    def write(self, file: BinaryIO) -> None:
        file.write(self.data)


@dataclass(frozen=True)
class Region:
    domains: tuple[int, int]  # 0 is the control domain, and 1 the file's first
    addresses: tuple[int, int]
    size: int
    content: Content | None  # writable zeros without one


class Regions:
    """Each method returns the region's address in the window; `at` is one of the fixed ones."""

    def __init__(self) -> None:
        self.placed: list[Region] = []
        self._used: defaultdict[int, int] = defaultdict(lambda: FIXED_ADDRESSES)

    def _address(self, domain: int, size: int, at: int | None) -> int:
        if at is not None:
            return at
        address = SVA_REGIONS + self._used[domain]
        self._used[domain] += align_up(size, PAGE_SIZE) + PAGE_SIZE  # an overrun faults
        return address

    def _place(self, domain: int, size: int, content: Content | None, at: int | None) -> int:
        address = self._address(domain, size, at)
        self.placed.append(Region((domain, domain), (address, address), align_up(size, PAGE_SIZE), content))
        return address

    def constant(self, domain: int, content: Content | bytes, at: int | None = None) -> int:
        content = _Bytes(content) if isinstance(content, bytes) else content
        return self._place(domain, content.size, content, at)

    def private(self, domain: int, size: int, at: int | None = None) -> int:
        return self._place(domain, size, None, at)

    def shared(self, first: int, second: int, size: int, at: int | None = None) -> tuple[int, int]:
        addresses = (self._address(first, size, at), self._address(second, size, at))
        self.placed.append(Region((first, second), addresses, align_up(size, PAGE_SIZE), None))
        return addresses

    def contents(self) -> list[Content]:
        return list(dict.fromkeys(region.content for region in self.placed if region.content))

    def stored_size(self) -> int:
        return sum(align_up(content.size, PAGE_SIZE) for content in self.contents())

    def memory_size(self) -> int:
        """What Senka allocates for them at boot, page tables included."""
        tables = sum(self._used.values()) // (PAGE_SIZE // 8)
        return tables + sum(region.size for region in self.placed if not region.content)

    def overfull_domain(self) -> int | None:
        return next((domain for domain, used in self._used.items() if SVA_REGIONS + used > SVA_REGIONS_END), None)
