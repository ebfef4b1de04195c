"""A copy of the machine's RAM, read through its page tables as a CPU would."""

import struct
from functools import cached_property, partial
from typing import NamedTuple

PAGE = 1 << 12
UNIT = 1 << 21
ADDRESS = (1 << 52) - PAGE
PRESENT, WRITABLE, USER, LARGE, GLOBAL, NO_EXECUTE = 1, 2, 4, 1 << 7, 1 << 8, 1 << 63
EPT_ACCESS = 7
ROOT_SHIFT = 39
CANARY_PREFIX = 0x5EC2E7
NO_DOMAIN = 0xFF


def canary(domain):
    return struct.pack("<I", CANARY_PREFIX << 8 | domain)


class Mapping(NamedTuple):
    virtual: int
    physical: int
    size: int
    flags: int  # those of all levels, combined

    @property
    def writable(self):
        return bool(self.flags & WRITABLE)

    @property
    def executable(self):
        return not self.flags & NO_EXECUTE


class Dump:
    def __init__(self, image, ram, root):
        self.image, self.ram, self._root = image, ram, root

    def walk(self, table, present=PRESENT, shift=ROOT_SHIFT, base=0, above=WRITABLE | USER):
        """Yield every leaf. EPT has the same shape, with another test for presence."""
        for index, entry in enumerate(struct.unpack_from("<512Q", self.ram, table & ADDRESS)):
            if not entry & present:
                continue
            virtual = base | index << shift | (0xFFFF << 48 if shift == ROOT_SHIFT and index >= 256 else 0)
            flags = above & entry & (WRITABLE | USER) | (above | entry) & NO_EXECUTE
            if 1 << shift == PAGE or entry & LARGE:
                yield Mapping(virtual, entry & ADDRESS & -(1 << shift), 1 << shift, flags | entry & GLOBAL)
            else:
                yield from self.walk(entry, present, shift - 9, virtual, flags)

    def translate(self, root, address):
        entry = root
        for shift in range(ROOT_SHIFT, 11, -9):
            (entry,) = struct.unpack_from("<Q", self.ram, (entry & ADDRESS) + (address >> shift) % 512 * 8)
            assert entry & PRESENT, f"nothing is mapped at {address:#x}"
        return (entry & ADDRESS) + address % PAGE

    def read(self, root, address, size):
        """Within one small page."""
        start = self.translate(root, address)
        return self.ram[start : start + size]

    def variable(self, name, thread=None):
        return self.image.variable(partial(self.read, thread.root if thread else self._root), name)

    def element(self, address, struct_name, index, thread=None):
        return self.image.element(
            partial(self.read, thread.root if thread else self._root), address, struct_name, index
        )

    def _table(self, name, count):
        return [self.variable(name)[index] for index in range(count)]

    @cached_property
    def threads(self):
        return self._table("threads", self.variable("thread_count"))

    @cached_property
    def cpus(self):
        return self._table("cpus", self.variable("cpu_count"))

    @cached_property
    def guest_domains(self):
        return self._table("domains", self.threads[-1].domain + 1)[1:]

    @cached_property
    def frames(self):
        return [self.element(self.variable("frames"), "frame", unit) for unit in range(self.variable("frame_count"))]

    @cached_property
    def uses(self):
        """Of each unit: FREE, GUEST and so on."""
        names = {value: name.removeprefix("FRAME_") for name, value in self.image.enum("frame_use").items()}
        return [names[frame.use] for frame in self.frames]

    @cached_property
    def spaces(self):
        return {thread: list(self.walk(thread.root)) for thread in self.threads}

    def threads_of(self, domain):
        return [thread for thread in self.threads if thread.domain == domain.id]

    def holds(self, pattern, physical, size):
        return self.ram.find(pattern, physical, physical + size) >= 0

    def search(self, pattern, mappings):
        """Return the virtual addresses of the pages that hold it."""
        return {mapping.virtual for mapping in mappings if self.holds(pattern, mapping.physical, mapping.size)}

    def window(self, thread):
        return [mapping for mapping in self.spaces[thread] if mapping.virtual < 1 << 63]
