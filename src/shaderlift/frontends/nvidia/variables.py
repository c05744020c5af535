"""A cubin's `__device__` variables. Their addresses are in bank 4, whatever the compiler's own way to them."""

from struct import Struct
from typing import Any, Final, final

from shaderlift.errors import TranslationError
from shaderlift.frontends.elf import Elf, Symbol

_RELOCATION: Final = Struct("<QII")  # Its offset, type and symbol.
_WORD: Final = Struct("<Q")
_BANK: Final = 4
_BANK_BYTES: Final = 0x10000
_INITIALIZED: Final = ".nv.global.init"
# The types of relocation for an address's low word. The next is for its high one.
_MAXWELL_LOW: Final = 0x2B
_AMPERE_LOW: Final = 0x38
_NOT_FINAL: Final = "the kernel's code has relocations other than for variables, so it is not final until it is loaded"


@final
class Variables:
    def __init__(self, elf: Elf, symbols: list[Symbol]) -> None:
        self.elf: Final = elf
        self.symbols: Final = symbols
        self.pointers: Final[dict[int, int]] = {}  # By symbol, the byte of the bank that has its address.
        for offset, _, symbol in self._relocations(".rel.nv.constant4"):
            if self._section(symbol):
                self.pointers[symbol] = offset
        bank = elf.section(".nv.constant4")
        self._bank_end = 0 if bank is None else (bank.size + 7) & -8

    def _relocations(self, name: str) -> list[tuple[int, int, int]]:
        data = self.elf.named_contents(name)
        if len(data) % _RELOCATION.size:
            raise TranslationError("a relocation of the cubin is cut short", 0)
        return list(_RELOCATION.iter_unpack(data))

    def _section(self, symbol: int) -> str:
        """Empty unless it is a variable."""
        sections = self.elf.sections
        if symbol >= len(self.symbols) or self.symbols[symbol].section >= len(sections):
            return ""
        name = sections[self.symbols[symbol].section].name
        return name if name in (_INITIALIZED, ".nv.global") else ""

    def link(self, kernel: str, start: int, end: int, ampere: bool) -> bytes:
        """The file up to the end of the kernel, in which each move of an address has become a read of the bank."""
        if self.elf.named_contents(f".rela.text.{kernel}"):
            raise TranslationError(_NOT_FINAL, 0)
        relocations = self._relocations(f".rel.text.{kernel}")
        if not relocations:
            return self.elf.data[:end]
        code = bytearray(self.elf.data[:end])
        for offset, kind, symbol in sorted(relocations):
            half, at = kind - (_AMPERE_LOW if ampere else _MAXWELL_LOW), start + offset
            if half not in (0, 1) or not self._section(symbol) or at + (16 if ampere else 8) > end:
                raise TranslationError(_NOT_FINAL, 0)
            if symbol not in self.pointers:
                self.pointers[symbol] = self._bank_end
                self._bank_end += 8
            word = self.pointers[symbol] // 4 + half
            if 4 * word >= _BANK_BYTES:
                raise TranslationError("the addresses of the cubin's variables do not fit a bank", 0)
            if not (_link_ampere(code, at, word) if ampere else _link_maxwell(code, at, word)):
                raise TranslationError("a relocation of anything but a plain move is not supported", at)
        return bytes(code)

    def describe(self) -> dict[str, Any]:
        """For the reflection."""
        rows = [
            {
                "name": self.symbols[symbol].name,
                "pointer": pointer,
                "size": self.symbols[symbol].size,
                "initial": self.symbols[symbol].value if self._section(symbol) == _INITIALIZED else -1,
            }
            for symbol, pointer in self.pointers.items()
        ]
        return {"variables": rows, "initial_data": self.elf.named_contents(_INITIALIZED).hex() if rows else ""}


def _link_maxwell(code: bytearray, at: int, word: int) -> bool:
    """MOV32I of 0 becomes MOV, with the same guard and result."""
    old: int = _WORD.unpack_from(code, at)[0]
    _WORD.pack_into(code, at, 0x4C98078 << 36 | _BANK << 34 | word << 20 | old & 0xF00FF)
    return old & ~0xF00FF == 0x01000000_0000F000


def _link_ampere(code: bytearray, at: int, word: int) -> bool:
    """UMOV of 0 becomes ULDC, and MOV of 0 another MOV."""
    old: int = _WORD.unpack_from(code, at)[0]
    uniform = old & 0xFFF == 0x882
    _WORD.pack_into(code, at, _BANK << 54 | word << 40 | old & 0xFFF000 | (0xAB9 if uniform else 0xA02))
    if uniform:
        code[at + 9] |= 8  # The size: one word.
    return old >> 32 == 0 and (uniform or old & 0xFFF == 0x802)
