"""Rules on what is loaded where, and with which rights."""

from collections.abc import Iterator

from .image import CODE_SECTION, WINDOW_END, Extent, Image, Section, Segment
from .report import Rule, Violation

PAGE_SIZE = 4096
NULL_PAGE = Extent(0, PAGE_SIZE)
WINDOW_GUARD = Extent(WINDOW_END, 1 << 32)
RUNTIME_SECTION_PREFIX = ".sva."
PRIVATE_SECTIONS = (".core.domain", ".core.thread")  # the runtime backs these with fresh frames
MULTIBOOT2_MAGIC = (0xE85250D6).to_bytes(4, "little")


def check_layout(image: Image) -> Iterator[Violation]:
    yield from _check_code_segment(image)
    for segment in image.segments:
        yield from _check_segment(image, segment)
        if segment.starts_in_window:
            yield from _check_own_pages(image, segment)
            yield from _check_boot_entry(image, segment)
    for section in image.sections:
        if section.starts_in_window:
            yield from _check_section(image, section)


def _pages(extent: Extent) -> Extent:
    start = extent.address - extent.address % PAGE_SIZE
    return Extent(start, extent.end + -extent.end % PAGE_SIZE - start)


def _check_code_segment(image: Image) -> Iterator[Violation]:
    code = image.code_segment
    if not (code.starts_in_window and code.executable):
        yield Violation(Rule.CODE_SEGMENT, code.address, "the core's code is not executable in the window")
    # Rights apply to whole pages, so any byte of them that the file does not give would run unchecked.
    if _pages(code).size != code.in_file.size:
        yield Violation(Rule.CODE_SEGMENT, code.address, "the core's code does not fill whole pages")


def _check_segment(image: Image, segment: Segment) -> Iterator[Violation]:
    if segment.writable and segment.executable:
        yield Violation(Rule.WRITABLE_CODE, segment.address, "a segment is both writable and executable")
    if segment.executable and segment.starts_in_window and segment is not image.code_segment:
        yield Violation(Rule.CODE_SEGMENT, segment.address, f"only {CODE_SECTION} may be executable in the window")
    yield from _check_reserved(image, segment, "a segment")


def _check_reserved(image: Image, extent: Extent, name: str) -> Iterator[Violation]:
    # A label check on the first bytes of the code reads the page below, where the core could forge a label.
    below_code = Extent(_pages(image.code_segment).address - PAGE_SIZE, PAGE_SIZE)
    if any(extent.overlaps(guard) for guard in (NULL_PAGE, below_code, WINDOW_GUARD)):
        yield Violation(Rule.RESERVED_ADDRESS, extent.address, f"{name} lies in memory that must stay unmapped")


def _check_own_pages(image: Image, segment: Segment) -> Iterator[Violation]:
    if (segment.address - segment.physical.address) % PAGE_SIZE:
        yield Violation(Rule.SHARED_PAGE, segment.address, "the virtual and physical page offsets differ")
    for other in image.segments:
        if other is not segment and (
            _pages(segment).overlaps(other) or _pages(segment.physical).overlaps(other.physical)
        ):
            reason = f"the segment shares a page with the one at {other.address:#x}"
            yield Violation(Rule.SHARED_PAGE, segment.address, reason)


def _check_boot_entry(image: Image, segment: Segment) -> Iterator[Violation]:
    if segment.contains(image.entry):
        yield Violation(Rule.BOOT_ENTRY, image.entry, "the boot loader would start the core, not the runtime")
    # The loader obeys the first header that it finds, and a header can name any entry and any layout.
    if MULTIBOOT2_MAGIC in image.file_head[segment.in_file.address : segment.in_file.end]:
        yield Violation(Rule.BOOT_ENTRY, segment.address, "the core holds a Multiboot header")


def _check_section(image: Image, section: Section) -> Iterator[Violation]:
    if mismatch := _section_mismatch(image, section):
        yield Violation(Rule.SECTION, section.address, f"{section.name} {mismatch}")
    if section.name in PRIVATE_SECTIONS:
        yield from _check_reserved(image, section, section.name)


def _section_mismatch(image: Image, section: Section) -> str | None:
    """The runtime maps by section, and the other rules judge segments: the two must say the same."""
    code = image.code_segment
    if section.name.startswith(RUNTIME_SECTION_PREFIX):
        return "belongs to the runtime, but lies in the window"
    if section.name == CODE_SECTION:
        if not section.covers(code) or section.writable:
            return "is not the whole code segment, read-only"
    elif section.executable or section.overlaps(code):
        return f"is executable or lies in the code, as only {CODE_SECTION} may"
    if section.name in PRIVATE_SECTIONS:
        return None
    segment = next((segment for segment in image.segments if segment.covers(section)), None)
    if not segment:
        return "lies in no segment"
    if section.file_offset not in (None, segment.in_file.address + section.address - segment.address):
        return "has other contents than its segment"
    return None
