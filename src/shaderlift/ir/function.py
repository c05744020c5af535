"""A function's values, in flat arrays. A value is an index, and their order is the order of execution."""

from typing import Final, final

from librt.vecs import extend, vec
from mypy_extensions import i64, mypyc_attr

from shaderlift.ir.ops import BOOL, CONST, NOP, PHI, U32
from shaderlift.ir.tables.ops import ROWS
from shaderlift.limits import MAX_OPERANDS, MAX_VALUES, too_large

Value = i64

TRAITS: Final = vec[i64]([row.traits for row in ROWS])
ALL_BITS: Final[i64] = 0xFFFFFFFF

# The words of a value's record. The first is its head: op | type << 8 | detail << 16.
_IMM: Final = 1
_OPERANDS: Final = 2  # count | first << 24
_PLACE: Final = 3  # scope | origin << 32
_FACT: Final = 4  # The bits that may be set; for a marker, where its arm ends.
_STRIDE: Final = 5

_ZEROS: Final = memoryview(bytes(1 << 20)).cast("q")


def zeros(count: i64) -> vec[i64]:
    """mypyc fills a vec a word at a time. From a few hundred words, copying is several times quicker."""
    return vec[i64](_ZEROS[:count]) if 160 <= count <= 1 << 17 else vec[i64]([0] * count)


@final
@mypyc_attr(acyclic=True)
class Function:
    """`main`, or a routine.

    An accessor puts its index in a local first: only then does mypyc read the vec without counting a reference.
    """

    def __init__(self, name: str, capacity: i64 = 8) -> None:
        self.name = name
        self.index: i64 = -1  # Among the shader's routines.
        self.parameters: list[i64] = []  # Types.
        self.results: list[i64] = []
        self.traits: i64 = 0  # Of all the ops in a routine.
        self.outlined = False  # Long and seldom run, so a driver had better not inline it.
        self.size: i64 = 1
        self.capacity = capacity
        self.records = zeros(capacity * _STRIDE)
        self.operand_count: i64 = 0
        self.operands = zeros(capacity * 5 // 2)
        self.analysis: object = None  # The liveness, once someone has asked for it.
        self.add(CONST | BOOL << 8, 0, 0, 0, 0)
        self.add(CONST | BOOL << 8, 1, 0, 0, 1)
        self.add(CONST | U32 << 8, 0, 0, 0, 0)
        self.add(CONST | U32 << 8, 1, 0, 0, 1)

    def op(self, v: Value) -> i64:
        at = v * _STRIDE
        return self.records[at] & 0xFF

    def type(self, v: Value) -> i64:
        at = v * _STRIDE
        return self.records[at] >> 8 & 0xFF

    def detail(self, v: Value) -> i64:
        """A mode, a kind or a component. For a marker that control reaches, its edge's place in the phis, plus 1."""
        at = v * _STRIDE
        return self.records[at] >> 16

    def head(self, v: Value) -> i64:
        """Op, type and detail in one word."""
        at = v * _STRIDE
        return self.records[at]

    def imm(self, v: Value) -> i64:
        """A constant's bits, or an index. A marker that opens a construct has its end; the others, the opener."""
        at = v * _STRIDE + _IMM
        return self.records[at]

    def count(self, v: Value) -> i64:
        """How many operands. Those of LOOP and the END markers are the phis that they own."""
        at = v * _STRIDE + _OPERANDS
        return self.records[at] & 0xFFFFFF

    def first(self, v: Value) -> i64:
        """Where its operands start in `operands`."""
        at = v * _STRIDE + _OPERANDS
        return self.records[at] >> 24

    def arg(self, v: Value, position: i64) -> Value:
        at = self.first(v) + position
        return self.operands[at]

    def scope(self, v: Value) -> Value:
        """The IF, ELSE, LOOP or CASE whose arm holds it, or NONE. A value is used only inside its scope."""
        at = v * _STRIDE + _PLACE
        return self.records[at] & 0xFFFFFFFF

    def origin(self, v: Value) -> i64:
        """The byte offset of the guest instruction that it came from, or -1."""
        at = v * _STRIDE + _PLACE
        return self.records[at] >> 32

    def ones(self, v: Value) -> i64:
        """The bits of a 32-bit value that may be set, which is also an upper bound."""
        at = v * _STRIDE + _FACT
        return self.records[at]

    def arm_end(self, marker: Value) -> Value:
        """The marker that ends the arm of an IF, ELSE, LOOP or CASE; NONE while it is being built."""
        at = marker * _STRIDE + _FACT
        return self.records[at]

    def is_const(self, v: Value) -> bool:
        at = v * _STRIDE
        return self.records[at] & 0xFF == CONST

    def bits(self, v: Value) -> i64:
        """The bits of a 32-bit constant, or -1 for any other value."""
        return self.imm(v) if self.head(v) == CONST | U32 << 8 else i64(-1)

    def source(self, v: Value) -> Value:
        """`v`, seen through phis that only carry one value out of its scope. For analysis: it may be out of scope."""
        while self.op(v) == PHI and self.count(v) > 0:
            only = self.arg(v, 0)
            for position in range(1, self.count(v)):
                if self.arg(v, position) != only:
                    return v
            v = only
        return v

    def add(self, head: i64, imm: i64, count: i64, place: i64, fact: i64) -> Value:
        """Append a value with room for `count` operands, which the caller then sets."""
        v, first = self.size, self.operand_count
        if v == self.capacity or first + count > len(self.operands):
            self._grow(count)
        self.size, self.operand_count = v + 1, first + count
        records, at = self.records, v * _STRIDE
        records[at] = head
        records[at + _IMM] = imm
        records[at + _OPERANDS] = count | first << 24
        records[at + _PLACE] = place
        records[at + _FACT] = fact
        return v

    def is_room(self, v: Value) -> bool:
        """Whether it is a place that `Builder.leave_room` kept free."""
        return self.head(v) == NOP and self.imm(v) < 0

    def move(self, v: Value, place: Value) -> None:
        """Write a value's record over another's."""
        records = self.records
        for word in range(i64(_STRIDE)):
            records[place * _STRIDE + word] = records[v * _STRIDE + word]

    def set_arg(self, v: Value, position: i64, operand: Value) -> None:
        self.operands[self.first(v) + position] = operand

    def set_count(self, v: Value, count: i64) -> None:
        """Give a value new room for operands."""
        if self.operand_count + count > len(self.operands):
            self._grow(count)
        self.records[v * _STRIDE + _OPERANDS] = count | self.operand_count << 24
        self.operand_count += count

    def set_head(self, v: Value, op: i64, result: i64, detail: i64) -> None:
        self.records[v * _STRIDE] = op | result << 8 | detail << 16

    def set_imm(self, v: Value, imm: i64) -> None:
        self.records[v * _STRIDE + _IMM] = imm

    def set_arm_end(self, marker: Value, end: Value) -> None:
        self.records[marker * _STRIDE + _FACT] = end

    def _grow(self, operands: i64) -> None:
        """Make room for one more value, and for so many more operands."""
        if self.size == self.capacity:
            if self.capacity >= MAX_VALUES:
                raise too_large("values after translation", MAX_VALUES)
            more = min(self.capacity, MAX_VALUES - self.capacity)
            self.records = extend(self.records, zeros(more * _STRIDE))
            self.capacity += more
        needed = self.operand_count + operands
        if needed > len(self.operands):
            if needed > MAX_OPERANDS:
                raise too_large("operands after translation", MAX_OPERANDS)
            self.operands = extend(self.operands, zeros(needed))
