"""The memory that a buffer access reaches: a binding, the lane's scratch, or guest memory at a run-time address."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.memory.atomics import ArrayAtomics, Atomics, GlobalAtomics
from shaderlift.frontends.rdna2.wide import funnel_right
from shaderlift.ir import resources
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import add64
from shaderlift.ir.ops import NONE, ONE, TRUE, ZERO
from shaderlift.ir.resources import Resource


@final
class BufferPlace:
    """Dwords from `word` on, `step` apart. Without a `memory`, words count from the address `low`, `high`."""

    def __init__(self, b: Builder, memory: Resource | None, detail: i64) -> None:
        self.b: Final = b
        self.memory = memory
        self.detail = detail
        self.low: Value = NONE
        self.high: Value = NONE
        self.word: Value = ZERO
        self.byte: Value = ZERO  # Within the first word.
        self.odd = False  # The buffer's base or stride is known to be no multiple of a dword.
        self.step: Value = ONE
        self.inside: Value = TRUE
        self.start: Value = NONE  # If bounds are checked dword by dword: the offset, and what it must stay below.
        self.limit: Value = NONE

    def reaches(self, index: i64) -> Value:
        """Whether a dword is within bounds."""
        b = self.b
        if not self.limit:
            return self.inside
        if index == 0:
            return b.and_(self.inside, b.ult(self.start, self.limit))
        room = b.isub(self.limit, b.umin(self.start, self.limit))
        return b.and_(self.inside, b.ult(b.const(4 * index), room))

    def word_at(self, index: i64) -> Value:
        b = self.b
        word = self.word
        if index:
            word = b.iadd(word, b.const(index) if self.step == ONE else b.imul(self.step, b.const(index)))
        memory = self.memory
        if memory is not None and memory.kind == resources.LOCAL:
            return b.umin(word, b.const(memory.words - 1))
        return word

    def address(self, index: i64) -> tuple[Value, Value, i64]:
        b = self.b
        adjacent = self.step == ONE
        offset = b.shl(self.word if adjacent else self.word_at(index), b.const(2))
        low, high = add64(b, self.low, self.high, offset, ZERO)
        return low, high, 4 * index if adjacent else i64(0)

    def load(self, index: i64, condition: Value = TRUE) -> Value:
        """A dword, or 0 outside the bounds."""
        b, memory = self.b, self.memory
        if memory is not None and memory.kind == resources.UNIFORM:
            return b.uniform_word(memory, b.fn.bits(self.word) + index)
        return self._word(index, b.and_(self.reaches(index), condition))

    def load_unaligned(self, index: i64, size: i64) -> Value:
        """The dword or the two bytes that start `byte` into a word."""
        b, inside = self.b, self.reaches(index)
        straddles = b.and_(inside, b.ult(b.const(4 - size), self.byte))
        return funnel_right(b, self._word(index, inside), self._word(index + 1, straddles), self.bit(1))

    def _word(self, index: i64, inside: Value) -> Value:
        b, memory = self.b, self.memory
        if memory is not None:
            return b.select(inside, b.load(memory, self.word_at(index), NONE, self.detail), ZERO)
        low, high, offset = self.address(index)
        result = b.temporary(ZERO)
        b.begin_if(inside)
        b.set(result, b.global_load(low, high, offset, 4 | self.detail))
        b.end_if()
        return b.take(result)

    def store(self, words: list[Value]) -> None:
        b = self.b
        for index in range(len(words)):
            if index == 0 or self.limit:
                b.begin_if(self.reaches(index))
            self.put(index, words[index])
            if index == len(words) - 1 or self.limit:
                b.end_if()

    def store_unaligned(self, index: i64, v: Value, size: i64) -> None:
        b, memory = self.b, self.memory
        b.begin_if(self.reaches(index))
        for part in range(size):
            byte = b.offset(self.byte, part)
            word = b.select(b.ult(byte, b.const(4)), self.word_at(index), self.word_at(index + 1))
            bits = b.field(v, 8 * part, 8)
            if memory is not None:
                shift = b.shl(b.masked(byte, 3), b.const(3))
                b.store_bits(memory, word, b.shl(bits, shift), b.shl(b.const(0xFF), shift))
            else:
                low, high = add64(b, self.low, self.high, b.ior(b.shl(word, b.const(2)), b.masked(byte, 3)), ZERO)
                b.global_store(low, high, 0, bits, 1 | self.detail)
        b.end_if()

    def put(self, index: i64, v: Value) -> None:
        """Store a dword, with no check."""
        if self.memory is not None:
            self.b.store(self.memory, self.word_at(index), v, NONE, self.detail)
        else:
            low, high, offset = self.address(index)
            self.b.global_store(low, high, offset, v, 4 | self.detail)

    def bit(self, size: i64) -> Value:
        """Where an element of one or two bytes starts in its word."""
        return self.b.shl(self.b.masked(self.byte, 4 - size), self.b.const(3))

    def store_narrow(self, v: Value, size: i64) -> None:
        b = self.b
        b.begin_if(self.reaches(0))
        if self.memory is not None:
            shift = self.bit(size)
            b.store_bits(self.memory, self.word_at(0), b.shl(v, shift), b.shl(b.const((1 << 8 * size) - 1), shift))
        else:
            low, high, _ = self.address(0)
            b.global_store(b.ior(low, b.masked(self.byte, 4 - size)), high, 0, v, size | self.detail)
        b.end_if()

    def atomics(self) -> Atomics:
        if self.memory is not None:
            return ArrayAtomics(self.b, self.memory, self.word_at(0))
        low, high, _ = self.address(0)
        return GlobalAtomics(self.b, low, high, 0)
