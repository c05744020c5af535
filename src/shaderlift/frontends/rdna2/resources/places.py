"""The memory that a buffer access reaches: a binding, the lane's scratch, or guest memory at a run-time address."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.wide import funnel_right
from shaderlift.ir import ops, resources
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import add64
from shaderlift.ir.ops import NONE, ONE, TRUE, ZERO
from shaderlift.ir.resources import Resource


@final
class Place:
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


class Atomics:
    """The guest's atomics, in terms of the IR's on one or two words."""

    def __init__(self, b: Builder) -> None:
        self.b: Final = b

    def native(self, kind: i64, v: list[Value], expected: list[Value]) -> list[Value]:
        raise NotImplementedError

    def update(self, kind: i64, data: list[Value], width: i64) -> list[Value]:
        """Gives the old words. `data` has the operand, and then what to compare with."""
        b = self.b
        v, expected = data[:width], data[width:]
        if kind == p.ATOMIC_SUBTRACT:
            negated = [b.ineg(v[0])]
            if width == 2:
                negated.append(b.isub(b.ineg(v[1]), b.as_integer(b.ine(v[0], ZERO))))
            return self.native(ops.ATOMIC_ADD, negated, [])
        if kind != p.ATOMIC_CLAMPED_SUBTRACT and kind != p.ATOMIC_FLOAT_COMPARE_EXCHANGE:
            return self.native(kind, v, expected)
        seen = [b.temporary(word) for word in self.native(ops.ATOMIC_OR, [ZERO] * width, [])]
        b.begin_loop()
        old = [b.get(variable) for variable in seen]
        if kind == p.ATOMIC_CLAMPED_SUBTRACT:
            new = [b.isub(old[0], b.umin(old[0], v[0]))]
        else:
            equal = b.fcompare(ops.FEQ, self._float(old), self._float(expected))
            new = [b.select(equal, v[index], old[index]) for index in range(width)]
        found = self.native(ops.ATOMIC_COMPARE_EXCHANGE, new, old)
        b.break_if(b.and_(b.ieq(found[0], old[0]), b.ieq(found[-1], old[-1])))
        for index in range(width):
            b.set(seen[index], found[index])
        b.end_loop()
        return [b.take(variable) for variable in seen]

    def _float(self, words: list[Value]) -> Value:
        return self.b.pack_f64(words[0], words[1]) if len(words) == 2 else words[0]


@final
class BufferAtomics(Atomics):
    def __init__(self, place: Place) -> None:
        super().__init__(place.b)
        self.place: Final = place

    def native(self, kind: i64, v: list[Value], expected: list[Value]) -> list[Value]:
        b, place, memory = self.b, self.place, self.place.memory
        first, second = expected[0] if expected else NONE, expected[-1] if expected else NONE
        if memory is not None:
            if len(v) == 1:
                return [b.atomic(kind, memory, place.word_at(0), v[0], first)]
            old = b.atomic64(kind, memory, place.word_at(0), v[0], v[1], first, second)
        else:
            low, high, _ = place.address(0)
            if len(v) == 1:
                return [b.global_atomic(kind, low, high, 0, v[0], first)]
            old = b.global_atomic64(kind, low, high, 0, v[0], v[1], first, second)
        return [b.extract(old, 0), b.extract(old, 1)]
