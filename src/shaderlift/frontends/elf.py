"""Reads the 64-bit little-endian ELF files that GPU compilers write: cubins and AMDGPU code objects.

A general ELF library would take longer to import than a shader takes to translate.
"""

from struct import Struct
from typing import Final, final

from shaderlift.errors import TranslationError

MAGIC: Final = b"\x7fELF"
MACHINE_CUDA: Final = 190
MACHINE_AMDGPU: Final = 224

SECTION_SYMBOLS: Final = 2
SECTION_RELOCATIONS_WITH_ADDENDS: Final = 4
SECTION_NOTES: Final = 7
SECTION_NO_BITS: Final = 8
SECTION_RELOCATIONS: Final = 9
SECTION_DYNAMIC_SYMBOLS: Final = 11

SYMBOL_FUNCTION: Final = 2

MAX_NAME_BYTES: Final = 4096
MAX_SYMBOLS: Final = 65536

_HEADER: Final = Struct("<4sBBxBB7xHH4x16xQI6xHHH")
_SECTION: Final = Struct("<IIQQQQII16x")
_SYMBOL: Final = Struct("<IBBHQQ")
_NOTE: Final = Struct("<III")


@final
class Section:
    """`size` bytes at `offset` in the file, which load at `address`."""

    def __init__(self, kind: int, address: int, offset: int, size: int, link: int, info: int) -> None:
        self.name = ""
        self.kind = kind
        self.address = address
        self.offset = offset
        self.size = size
        self.link = link
        self.info = info


@final
class Symbol:
    """`section` is an index, or one of ELF's reserved numbers."""

    def __init__(self, name: str, kind: int, other: int, section: int, value: int, size: int) -> None:
        self.name = name
        self.kind = kind
        self.other = other
        self.section = section
        self.value = value
        self.size = size


@final
class Elf:
    """A file's header and sections. Whatever does not fit the file is a `TranslationError`."""

    def __init__(self, data: bytes) -> None:
        if len(data) < _HEADER.size:
            raise TranslationError("the ELF header is cut short", 0)
        magic, width, order, os_abi, abi_version, kind, machine, table, flags, stride, count, names = (
            _HEADER.unpack_from(data)
        )
        if (magic, width, order) != (MAGIC, 2, 1):
            raise TranslationError("not a 64-bit little-endian ELF file", 0)
        self.data = data
        self.os_abi: int = os_abi
        self.abi_version: int = abi_version
        self.kind: int = kind
        self.machine: int = machine
        self.flags: int = flags
        if stride != _SECTION.size or names >= count or table + stride * count > len(data):
            raise TranslationError("the ELF section table is missing or cut short", 0)
        rows = list(_SECTION.iter_unpack(data[table : table + stride * count]))
        self.sections = [Section(row[1], row[3], row[4], row[5], row[6], row[7]) for row in rows]
        strings = self.contents(self.sections[names])
        self._by_name: dict[str, Section] = {}
        for section, row in zip(self.sections, rows, strict=True):
            section.name = _name(strings, row[0])
            self._by_name.setdefault(section.name, section)

    def section(self, name: str) -> Section | None:
        """The first section of that name."""
        return self._by_name.get(name)

    def contents(self, section: Section) -> bytes:
        """A section's bytes; none for one that takes no room in the file."""
        if section.kind == SECTION_NO_BITS:
            return b""
        if section.offset + section.size > len(self.data):
            raise TranslationError(f"the ELF section {section.name!r} is cut short", len(self.data))
        return self.data[section.offset : section.offset + section.size]

    def named_contents(self, name: str) -> bytes:
        """No bytes if there is no such section."""
        section = self.section(name)
        return b"" if section is None else self.contents(section)

    def symbols(self) -> list[Symbol]:
        """The symbol table in order, or the dynamic one in a stripped file."""
        tables = [section for section in self.sections if section.kind == SECTION_SYMBOLS]
        tables += [section for section in self.sections if section.kind == SECTION_DYNAMIC_SYMBOLS]
        if not tables:
            return []
        table = tables[0]
        if table.link >= len(self.sections) or table.size % _SYMBOL.size:
            raise TranslationError("the ELF symbol table is damaged", 0)
        if table.size > MAX_SYMBOLS * _SYMBOL.size:
            raise TranslationError(f"more than {MAX_SYMBOLS} ELF symbols", 0, "", "Limit")
        strings = self.contents(self.sections[table.link])
        return [
            Symbol(_name(strings, name), info & 15, other, section, value, size)
            for name, info, other, section, value, size in _SYMBOL.iter_unpack(self.contents(table))
        ]

    def notes(self, section: Section) -> list[tuple[str, int, bytes]]:
        """The owner, type and contents of each note in a section."""
        data = self.contents(section)
        found: list[tuple[str, int, bytes]] = []
        at = 0
        while at + _NOTE.size <= len(data):
            owner_size, size, kind = _NOTE.unpack_from(data, at)
            owner = at + _NOTE.size
            start = owner + (owner_size + 3) // 4 * 4
            if start + size > len(data):
                raise TranslationError("an ELF note is cut short", section.offset + at)
            found.append((_name(data, owner) if owner_size else "", kind, data[start : start + size]))
            at = start + (size + 3) // 4 * 4
        return found


def _name(strings: bytes, start: int) -> str:
    end = strings.find(b"\0", start, start + MAX_NAME_BYTES)
    if end < 0:
        raise TranslationError(f"an ELF name is outside its table or longer than {MAX_NAME_BYTES} bytes", 0)
    return strings[start:end].decode(errors="replace")
