"""Reads from an ELF file what the rules are about."""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from elftools.common.exceptions import ELFError
from elftools.elf.constants import P_FLAGS, SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

WINDOW_END = 1 << 32
CODE_SECTION = ".core.text"
GATE_SECTION = ".sva.gates"
GATE_PREFIX = "sva_"
MAX_SEGMENTS = 256  # segments are compared in pairs
BOOT_HEADER_SEARCH = 32768  # how far a Multiboot 2 loader looks for its header


class ImageError(Exception):
    """The file cannot be read, or is no Senka image."""


@dataclass(frozen=True)
class Extent:
    address: int
    size: int

    @property
    def end(self) -> int:
        return self.address + self.size

    @property
    def starts_in_window(self) -> bool:
        return self.address < WINDOW_END

    def contains(self, address: int) -> bool:
        return self.address <= address < self.end

    def covers(self, other: "Extent") -> bool:
        return self.address <= other.address and other.end <= self.end

    def overlaps(self, other: "Extent") -> bool:
        return self.address < other.end and other.address < self.end


@dataclass(frozen=True)
class Segment(Extent):
    physical: Extent
    in_file: Extent
    writable: bool
    executable: bool


@dataclass(frozen=True)
class Section(Extent):
    name: str
    file_offset: int | None  # None when the file holds no contents
    writable: bool
    executable: bool


@dataclass(frozen=True)
class Symbol(Extent):
    name: str
    is_function: bool
    section_index: int | str  # or the name of a special index, such as SHN_ABS


@dataclass(frozen=True)
class Image:
    entry: int
    file_head: bytes
    segments: list[Segment]  # the loaded ones
    sections: list[Section]  # the allocated ones
    symbols: list[Symbol]
    gates: frozenset[int]
    code_segment: Segment
    code: bytes  # as the program header loads it, whatever the section header says

    def code_at(self, extent: Extent) -> bytes:
        start = extent.address - self.code_segment.address
        return self.code[start : start + extent.size]


def load(path: Path) -> Image:
    try:
        if path.exists() and not path.is_file():
            raise ImageError("it is not a regular file")
        with path.open("rb") as stream:
            return _parse(stream)
    except OSError as error:
        raise ImageError(f"{path}: cannot be read: {error.strerror}") from error
    except ImageError as error:
        raise ImageError(f"{path}: not a Senka image: {error}") from error
    except Exception as error:  # pyelftools lets many built-in exceptions out of a damaged file
        cause = _printable(str(error)) if isinstance(error, ELFError) else "its headers are damaged"
        raise ImageError(f"{path}: not a valid ELF file: {cause}") from error


def _parse(stream: BinaryIO) -> Image:
    file_head = stream.read(BOOT_HEADER_SEARCH)
    elf = ELFFile(stream)
    if (elf.elfclass, elf.little_endian, elf["e_machine"], elf["e_type"]) != (64, True, "EM_X86_64", "ET_EXEC"):
        raise ImageError("it is not a statically linked x86-64 executable")
    segments = _segments(elf)
    sections = _sections(elf)
    text = next((section for section in sections if section.name == CODE_SECTION), None)
    code_segment = next((segment for segment in segments if text and segment.contains(text.address)), None)
    if not code_segment:
        raise ImageError(f"it loads no {CODE_SECTION} section")
    symbols = _symbols(elf)
    stream.seek(code_segment.in_file.address)
    code = stream.read(code_segment.in_file.size)
    return Image(elf["e_entry"], file_head, segments, sections, symbols, _gates(elf, symbols), code_segment, code)


def _segments(elf: ELFFile) -> list[Segment]:
    if elf["e_phnum"] > MAX_SEGMENTS:
        raise ImageError(f"it has more than {MAX_SEGMENTS} segments")
    segments = []
    for header in elf.iter_segments("PT_LOAD"):
        size = header["p_memsz"]
        in_file = Extent(header["p_offset"], header["p_filesz"])
        if in_file.size and in_file.end > elf.stream_len:
            raise ImageError("a segment runs past the end of the file")
        if in_file.size > size or max(header["p_vaddr"], header["p_paddr"]) + size > 1 << 64:
            raise ImageError("a segment has an impossible size")
        if size:
            writable, executable = bool(header["p_flags"] & P_FLAGS.PF_W), bool(header["p_flags"] & P_FLAGS.PF_X)
            physical = Extent(header["p_paddr"], size)
            segments.append(Segment(header["p_vaddr"], size, physical, in_file, writable, executable))
    return segments


def _sections(elf: ELFFile) -> list[Section]:
    return [
        Section(
            address=section["sh_addr"],
            size=section["sh_size"],
            name=_printable(section.name),
            file_offset=None if section["sh_type"] == "SHT_NOBITS" else section["sh_offset"],
            writable=bool(section["sh_flags"] & SH_FLAGS.SHF_WRITE),
            executable=bool(section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR),
        )
        for section in elf.iter_sections()
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_size"]
    ]


def _symbols(elf: ELFFile) -> list[Symbol]:
    table = elf.get_section_by_name(".symtab")
    if not isinstance(table, SymbolTableSection):
        raise ImageError("it has no symbol table; do not strip it")
    return [
        Symbol(
            address=symbol["st_value"],
            size=symbol["st_size"],
            name=_printable(symbol.name),
            is_function=symbol["st_info"]["type"] == "STT_FUNC",
            section_index=symbol["st_shndx"],
        )
        for symbol in table.iter_symbols()
    ]


def _gates(elf: ELFFile, symbols: list[Symbol]) -> frozenset[int]:
    # By section and not by address: the core could define an absolute symbol in the middle of a gate.
    index = elf.get_section_index(GATE_SECTION)
    return frozenset(
        symbol.address
        for symbol in symbols
        if symbol.section_index == index
        and symbol.is_function
        and symbol.name.startswith(GATE_PREFIX)
        and not symbol.starts_in_window
    )


def _printable(text: str) -> str:
    """Names come from the file and end up on a terminal."""
    return text.encode("unicode_escape").decode("ascii")
