"""Names from the RDEF chunk. Nothing but names depends on it, so what is damaged there is passed over."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.container import Container, name_at, word_at

# By D3D_SHADER_INPUT_TYPE, the kind of register that it is bound to.
REGISTER_KINDS: Final = (
    tk.CONSTANT_BUFFER, tk.RESOURCE, tk.RESOURCE, tk.SAMPLER, tk.UAV, tk.RESOURCE,
    tk.UAV, tk.RESOURCE, tk.UAV, tk.UAV, tk.UAV, tk.UAV,
)  # fmt: skip
MAX_ENTRIES: Final = 4096


def slot_key(kind: i64, register: i64, space: i64) -> i64:
    return (space & 0xFFFFFF) << 37 | register << 5 | kind


@final
class Definitions:
    def __init__(self, container: Container) -> None:
        self.code: Final = container.code
        self.base = container.definitions + 8
        self.size: i64 = word_at(self.code, container.definitions + 4) if container.definitions else i64(0)
        self.bindings: dict[int, int] = {}
        self.buffers: dict[str, int] = {}
        self.variables_left: i64 = self.size // 24  # Buffers that all claim the same ones cannot multiply the work.
        if self.size >= 28:
            self._find_bindings()

    def name(self, kind: i64, register: i64, space: i64) -> str:
        """The name of the resource that starts at a register, or ""."""
        found = self.bindings.get(slot_key(kind, register, space))
        return "" if found is None else self._text(found)

    def variables(self, buffer: str, words: i64) -> list[tuple[str, int, int]]:
        """Name, first word and words of a constant buffer's variables: in order, apart, and cut to `words`."""
        found: list[tuple[str, int, int]] = []
        header = self._header(buffer)
        stride: i64 = 40 if self._word(16) & 0xFFFF >= 0x500 else 24
        count: i64 = min(self._word(header + 4), MAX_ENTRIES, self.variables_left) if header else i64(0)
        self.variables_left -= count
        places = [(self._word(at + 4), at) for at in [self._word(header + 8) + n * stride for n in range(count)]]
        end: i64 = 0
        for offset, at in sorted(places):
            first = offset >> 2
            size = min(self._word(at + 8) >> 2, words - first)
            if first >= end and size > 0:
                found.append((self._text(self._word(at)), first, size))
                end = first + size
        return found

    def _header(self, buffer: str) -> i64:
        if not self.buffers:
            for n in range(min(self._word(0), MAX_ENTRIES)):
                at = self._word(4) + 24 * n
                self.buffers.setdefault(self._text(self._word(at)), at)
        return self.buffers.get(buffer, 0) if buffer else 0

    def _word(self, at: i64) -> i64:
        return word_at(self.code, self.base + at) if at + 4 <= self.size else i64(0)

    def _text(self, at: i64) -> str:
        return name_at(self.code, self.base + at, self.base + self.size) if 0 < at < self.size else ""

    def _find_bindings(self) -> None:
        has_spaces = self._word(16) & 0xFFFF >= 0x501
        stride: i64 = 40 if has_spaces else 32
        count = self._word(8)
        at = self._word(12)
        if count > MAX_ENTRIES or at + count * stride > self.size:
            return
        for _ in range(count):
            input_type = self._word(at + 4)
            if input_type < len(REGISTER_KINDS):
                space: i64 = self._word(at + 32) if has_spaces else i64(0)
                self.bindings[slot_key(REGISTER_KINDS[input_type], self._word(at + 20), space)] = self._word(at)
            at += stride
