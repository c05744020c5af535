"""Where instructions come from: bytes that the caller gave, or guest memory."""

from typing import Final, final

from librt.strings import read_u32_le
from mypy_extensions import i64

from shaderlift.job_state import GuestMemory

MISSING: Final = -1
_PAGE: Final = 256


@final
class Code:
    """Dwords by byte offset. Offsets into guest memory count from the entry, and callees may lie before it."""

    def __init__(self, data: bytes, entry: i64 = 0, memory: GuestMemory | None = None, address: int = 0) -> None:
        self.entry: Final[i64] = entry
        self.memory: Final = memory
        self.address: Final = address  # Of offset 0, if `memory` is given.
        self.is_gfx1030: bool = False  # Or else gfx1013, where the two differ.
        self.second_half: i64 = 0  # Of a merged stage whose halves lie apart: where s[6:7] point. Else 0.
        self.constants: list[tuple[int, bytes]] = [(0, data)]  # What a load from beside the code may read, by offset.
        self.variables: list[tuple[int, int]] = []  # Where those that may change start and end.
        self._data: Final = data
        self._window: bytes = data
        self._start: i64 = 0
        self._last: i64 = len(data) - 4
        self._pages: Final[dict[int, bytes]] = {}

    def dword(self, offset: i64) -> i64:
        """The dword at an offset, or MISSING."""
        at = offset - self._start
        if 0 <= at <= self._last:
            return i64(read_u32_le(self._window, at))
        return self._fetch(offset)

    def constant_bytes(self, start: int, end: int) -> bytes:
        """With zeros between the parts."""
        found = bytearray(end - start)
        for offset, data in self.constants:
            piece, at = data[max(start - offset, 0) : max(end - offset, 0)], max(offset - start, 0)
            found[at : at + len(piece)] = piece
        return bytes(found)

    def _fetch(self, offset: i64) -> i64:
        if 0 <= offset <= len(self._data) - 4:
            return i64(read_u32_le(self._data, offset))
        if self.memory is None or self.address + int(offset) < 0:
            return MISSING
        start = offset & -_PAGE
        page = self._pages.get(start)
        if page is None:
            page = self.memory.read(self.address + int(start), _PAGE) if self.address + int(start) >= 0 else None
            page = self._pages[start] = page or b""
        if len(page) == 0:
            # The readable range may start or end inside the page.
            word = self.memory.read(self.address + int(offset), 4)
            return i64(MISSING) if word is None else i64(read_u32_le(word, 0))
        if start < len(self._data) and start + _PAGE > 0:
            return i64(read_u32_le(page, offset - start))  # The given bytes go before the page's own.
        self._window = page
        self._start = start
        self._last = _PAGE - 4
        return i64(read_u32_le(page, offset - start))
