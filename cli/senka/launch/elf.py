"""What the PVH and Multiboot loaders need from an ELF kernel."""

import io
from dataclasses import dataclass
from typing import BinaryIO, cast

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import NoteSegment

from ..errors import SettingError
from .files import kernel_part
from .memory import GuestMemory

PVH_NOTE: tuple[str, object] = ("Xen", 18)  # XEN_ELFNOTE_PHYS32_ENTRY


class _Reader(io.RawIOBase):
    """A file over a buffer. io.BytesIO would copy all of it."""

    def __init__(self, image: memoryview) -> None:
        self._image = image
        self._position = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, len(self._image))[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        data = bytes(self._image[self._position :][: size if size >= 0 else None])
        self._position += len(data)
        return data


@dataclass(frozen=True)
class _Load:
    physical: int
    virtual: int
    size: int
    data: memoryview


class ElfKernel:
    def __init__(self, image: memoryview) -> None:
        self.pvh_entry: int | None = None
        self._loads: list[_Load] = []
        try:
            self._parse(image)
        except (ELFError, ConstructError, ValueError, OverflowError) as error:
            raise SettingError("kernel", f"is a damaged ELF file ({error}); build or copy it again") from None

    def _parse(self, image: memoryview) -> None:
        elf = ELFFile(cast(BinaryIO, _Reader(image)))
        if elf["e_machine"] not in ("EM_386", "EM_X86_64"):
            raise SettingError("kernel", f"is built for {elf.get_machine_arch()}; use one for x86")
        self._entry: int = elf["e_entry"]
        for segment in elf.iter_segments():
            data = kernel_part(image, segment["p_offset"], segment["p_filesz"]) if segment["p_filesz"] else image[:0]
            if segment["p_type"] == "PT_LOAD" and (size := max(segment["p_memsz"], len(data))):
                self._loads.append(_Load(segment["p_paddr"], segment["p_vaddr"], size, data))
            elif isinstance(segment, NoteSegment):
                for note in segment.iter_notes():
                    if (note["n_name"], note["n_type"]) == PVH_NOTE:
                        self.pvh_entry = int.from_bytes(note["n_descdata"][:4], "little")

    def load(self, memory: GuestMemory) -> None:
        for load in self._loads:
            memory.load(load.physical, load.data, load.size)

    def physical_entry(self) -> int:
        """Kernels give e_entry as a virtual address or as a physical one."""
        for load in self._loads:
            if 0 <= self._entry - load.virtual < load.size:
                return self._entry - load.virtual + load.physical
        return self._entry
