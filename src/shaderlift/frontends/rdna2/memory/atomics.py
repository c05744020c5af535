"""The guest's atomics, in terms of the IR's on one or two words."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import variants
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, TRUE, ZERO
from shaderlift.ir.resources import Resource


class Atomics:
    """A subclass says where the words are."""

    def __init__(self, b: Builder) -> None:
        self.b: Final = b

    def native(self, kind: i64, data: list[Value], expected: list[Value]) -> list[Value]:
        """One of the IR's kinds. Unless it compares, `expected` holds NONE."""
        raise NotImplementedError

    def update(self, kind: i64, data: list[Value], other: list[Value], inside: Value) -> list[Value]:
        """Gives the old words, or zeros if not `inside`. `other` is what to compare with, or the second operand."""
        b = self.b
        results = [b.temporary(ZERO) for _ in data]
        b.begin_if(inside)
        if kind == variants.SUBTRACT:
            kind, data = ops.ATOMIC_ADD, _difference(b, [ZERO, ZERO], data)
        if kind < variants.SUBTRACT:
            old = self.native(kind, data, other if kind == ops.ATOMIC_COMPARE_EXCHANGE else [NONE, NONE])
            for index in range(len(data)):
                b.set(results[index], old[index])
        else:
            self._retry(kind, data, other, results)
        b.end_if()
        return [b.take(result) for result in results]

    def _retry(self, kind: i64, data: list[Value], other: list[Value], results: list[i64]) -> None:
        """An update that no host has, by compare and exchange. The first guess at the old value is 0."""
        b = self.b
        b.begin_loop()
        guess = [b.get(result) for result in results]
        old = self.native(ops.ATOMIC_COMPARE_EXCHANGE, _updated(b, kind, guess, data, other), guess)
        same: Value = TRUE
        for index in range(len(data)):
            b.set(results[index], old[index])
            same = b.and_(same, b.ieq(old[index], guess[index]))
        b.break_if(same)
        b.end_loop()


@final
class ArrayAtomics(Atomics):
    def __init__(self, b: Builder, memory: Resource, word: Value) -> None:
        super().__init__(b)
        self.memory: Final = memory
        self.word: Final = word

    def native(self, kind: i64, data: list[Value], expected: list[Value]) -> list[Value]:
        b = self.b
        if len(data) == 1:
            return [b.atomic(kind, self.memory, self.word, data[0], expected[0])]
        old = b.atomic64(kind, self.memory, self.word, data[0], data[1], expected[0], expected[1])
        return [b.extract(old, 0), b.extract(old, 1)]


@final
class GlobalAtomics(Atomics):
    def __init__(self, b: Builder, low: Value, high: Value, offset: i64) -> None:
        super().__init__(b)
        self.low: Final = low
        self.high: Final = high
        self.offset: Final = offset

    def native(self, kind: i64, data: list[Value], expected: list[Value]) -> list[Value]:
        b = self.b
        if len(data) == 1:
            return [b.global_atomic(kind, self.low, self.high, self.offset, data[0], expected[0])]
        old = b.global_atomic64(kind, self.low, self.high, self.offset, data[0], data[1], expected[0], expected[1])
        return [b.extract(old, 0), b.extract(old, 1)]


def _difference(b: Builder, x: list[Value], y: list[Value]) -> list[Value]:
    if len(y) == 1:
        return [b.isub(x[0], y[0])]
    return [b.isub(x[0], y[0]), b.isub(b.isub(x[1], y[1]), b.as_integer(b.ult(x[0], y[0])))]


def _updated(b: Builder, kind: i64, old: list[Value], data: list[Value], other: list[Value]) -> list[Value]:
    words = range(len(data))
    if kind == variants.SUBTRACT_FROM:
        return _difference(b, data, old)
    if kind == variants.SUBTRACT_CLAMPED:
        return [b.isub(b.umax(old[0], data[0]), data[0])]
    if kind == variants.WRAP:
        return [b.select(b.ult(old[0], data[0]), b.iadd(old[0], other[0]), b.isub(old[0], data[0]))]
    if kind == variants.MASK_OR:
        return [b.ior(b.iand(old[at], b.inot(data[at])), other[at]) for at in words]
    if kind == variants.CONDITIONAL_EXCHANGE:
        return [b.select(b.slt(data[at], ZERO), b.masked(data[at], 0x7FFFFFFF), old[at]) for at in words]
    x, y = (old[0], other[0]) if len(data) == 1 else (b.pack_f64(old[0], old[1]), b.pack_f64(other[0], other[1]))
    return [b.select(b.fcompare(ops.FEQ, x, y, ops.KEEP), data[at], old[at]) for at in words]
