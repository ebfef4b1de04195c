"""A hypervisor's ELF file: its symbols, and its variables and types as the debug information gives them."""

import io
from functools import cache, cached_property

from elftools.elf.elffile import ELFFile

# The real core has its own `threads`, `struct domain` and so on.
REAL_CORE = "hv/"
SEE_THROUGH = {f"DW_TAG_{name}" for name in ("typedef", "const_type", "volatile_type", "atomic_type")}
POINTER_SIZE = 8
HOOKS = ("sva_hook_", "sva_watched_")  # gates that only the code generator names


def _attribute(die, name, default=None):
    return die.attributes[f"DW_AT_{name}"].value if f"DW_AT_{name}" in die.attributes else default


def _name(die):
    return _attribute(die, "name", b"").decode()


@cache
def _type_of(die):
    die = die.get_DIE_from_attribute("DW_AT_type")
    return _type_of(die) if die.tag in SEE_THROUGH else die


@cache
def _members(struct):
    members = (child for child in struct.iter_children() if child.tag == "DW_TAG_member")
    return {_name(member): (_attribute(member, "data_member_location"), _type_of(member)) for member in members}


@cache
def _size(die):
    if die.tag == "DW_TAG_array_type":
        (bounds,) = die.iter_children()
        return _attribute(bounds, "count") * _size(_type_of(die))
    return _attribute(die, "byte_size", POINTER_SIZE)


def view(read, address, die):
    """A number for a scalar; otherwise an object that is indexed, or has attributes, as in C."""
    if die.tag in ("DW_TAG_structure_type", "DW_TAG_array_type"):
        return Aggregate(read, address, die)
    return int.from_bytes(read(address, _size(die)), "little")


class Aggregate:
    def __init__(self, read, address, die):
        self._read, self.address, self._die = read, address, die

    def __getattr__(self, name):
        offset, die = _members(self._die)[name]
        return view(self._read, self.address + offset, die)

    def __getitem__(self, index):
        element = _type_of(self._die)
        if index * _size(element) >= _size(self._die):
            raise IndexError(index)
        return view(self._read, self.address + index * _size(element), element)


class Image:
    def __init__(self, path):
        self.path = path
        self._elf = ELFFile(io.BytesIO(path.read_bytes()))
        table = self._elf.get_section_by_name(".symtab")
        # Sorted, so that of two with one name the runtime's remains.
        self._symbols = {each.name: each for each in sorted(table.iter_symbols(), key=lambda each: each["st_value"])}

    def __getitem__(self, symbol):
        return self._symbols[symbol]["st_value"]

    def extent(self, symbol):
        return range(self[symbol], self[symbol] + self._symbols[symbol]["st_size"])

    def section(self, name):
        return self._elf.get_section_by_name(name)

    def original_word(self, address):
        (offset,) = self._elf.address_offsets(address, 8)
        return int.from_bytes(self._elf.stream.getbuffer()[offset : offset + 8], "little")

    @cached_property
    def gates(self):
        """Each intrinsic's name, with the addresses of its gate's code."""
        index = self._elf.get_section_index(".sva.gates")
        return {
            name: self.extent(name)
            for name, symbol in self._symbols.items()
            if symbol["st_shndx"] == index and symbol["st_info"]["type"] == "STT_FUNC" and not name.startswith(HOOKS)
        }

    @cached_property
    def _definitions(self):
        units = (unit.get_top_DIE() for unit in self._elf.get_dwarf_info().iter_CUs())
        return {
            (die.tag, _name(die)): die
            for unit in units
            if not _name(unit).startswith(REAL_CORE)
            for die in unit.iter_children()
            if not _attribute(die, "declaration")
        }

    def variable(self, read, name):
        return view(read, self[name], _type_of(self._definitions["DW_TAG_variable", name]))

    def element(self, read, address, struct, index):
        """Of an array that has no declaration."""
        die = self._definitions["DW_TAG_structure_type", struct]
        return view(read, address + index * _size(die), die)

    def enum(self, name):
        members = self._definitions["DW_TAG_enumeration_type", name].iter_children()
        return {_name(member): _attribute(member, "const_value") for member in members}

    @cached_property
    def layout(self):
        """The constants of sva-runtime/layout.h."""
        return self.variable(lambda address, _: self.original_word(address).to_bytes(8, "little"), "faulty_layout")


load_image = cache(Image)
