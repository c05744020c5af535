"""Finds reductions and prefix sums that are spelled out in shuffles over a whole wave.

Such code gives inactive lanes the identity and then uses them, and in a graphics stage the host need not have those
lanes. So each value is followed as the set of lanes that it combines. Where that is all of them, or all those below,
it is computed from the lanes that there are.
"""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import ALL_BITS, Value
from shaderlift.ir.ops import ZERO
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader
from shaderlift.ir.tables.ops import ROWS

# For each op that combines lanes: its identities, and its kind of REDUCE or -1.
_COMBINERS: Final[dict[int, tuple[tuple[int, ...], int]]] = {
    ops.IADD: ((0,), ops.ATOMIC_ADD),
    ops.IMUL: ((1,), -1),
    ops.IAND: ((ALL_BITS,), ops.ATOMIC_AND),
    ops.IOR: ((0,), ops.ATOMIC_OR),
    ops.IXOR: ((0,), ops.ATOMIC_XOR),
    ops.UMIN: ((ALL_BITS,), ops.ATOMIC_UMIN),
    ops.UMAX: ((0,), ops.ATOMIC_UMAX),
    ops.SMIN: ((0x7FFFFFFF,), ops.ATOMIC_SMIN),
    ops.SMAX: ((0x80000000,), ops.ATOMIC_SMAX),
    ops.FADD: ((0, 0x80000000), -1),
    ops.FMUL: ((0x3F800000,), -1),
    ops.FMIN: ((0x7F800000, 0x7FC00000), -1),
    ops.FMAX: ((0xFF800000, 0x7FC00000), -1),
}
_JUNK: Final = -1  # In place of a set. It stays so through unions.
_COUNTS_REPEATS: Final[list[int]] = [ops.IADD, ops.IMUL, ops.IXOR, ops.FADD, ops.FMUL]


@final
class _Term:
    """In each lane, `op` over the `source` of a set of lanes. The op is 0 until two have been combined."""

    def __init__(self, source: Value, identity: i64, op: i64, mode: i64, sets: list[int]) -> None:
        self.source: Final = source
        self.identity: Final = identity
        self.op: Final = op
        self.mode: Final = mode
        self.sets: Final = sets


@final
class ScanFinder(Rewriter):
    def __init__(self, shader: Shader) -> None:
        super().__init__(shader, shader.main)
        self.lanes: Final = int(shader.wave)
        self.tables: Final[dict[int, list[int]]] = {}  # Values that depend on the lane's number alone.
        self.terms: Final[dict[int, _Term]] = {}
        self.copied_shuffles: Final[list[int]] = []

    def rewrite(self, v: Value) -> Value:
        op = self.old.op(v)
        self._tabulate(v, op)
        term = self._term_of(v, op)
        if term is not None:
            self.terms[v] = term
            found = self._scan(term) if term.op and term.identity in _COMBINERS[term.op][0] else ops.NONE
            if found:
                return found
        copy = self.copy(v)
        if op == ops.SHUFFLE:
            self.copied_shuffles.append(copy)
        return copy

    def _table(self, v: Value) -> list[int] | None:
        return [int(self.old.imm(v))] * self.lanes if self.old.is_const(v) else self.tables.get(v)

    def _tabulate(self, v: Value, op: i64) -> None:
        old = self.old
        if op == ops.LANE_ID:
            self.tables[v] = list(range(self.lanes))
        elif op == ops.LANE_BIT and old.is_const(old.arg(v, 0)) and old.is_const(old.arg(v, 1)):
            mask = int(old.imm(old.arg(v, 0))) | int(old.imm(old.arg(v, 1))) << 32
            self.tables[v] = [mask >> lane & 1 for lane in range(self.lanes)]
        elif op == ops.SELECT or ops.NOT <= op <= ops.SLE:
            columns: list[list[int]] = []
            for position in range(old.count(v)):
                column = self._table(old.arg(v, position))
                if column is None:
                    return
                columns.append(column)
            meaning = ROWS[op].meaning
            assert meaning is not None
            results = [meaning(*row) for row in zip(*columns)]
            if None not in results:
                self.tables[v] = [int(result) & ALL_BITS for result in results]

    def _term_of(self, v: Value, op: i64) -> _Term | None:
        old = self.old
        if op == ops.SELECT:
            return self._chosen(v)
        first = self.terms.get(old.arg(v, 0)) if old.count(v) else None
        if first is None:
            return None
        if op == ops.SHUFFLE or op == ops.QUAD_SWAP or op == ops.QUAD_READ:
            sources = self._table(old.arg(v, 1)) if op == ops.SHUFFLE else None
            if op != ops.SHUFFLE:
                other = int(old.imm(v))
                sources = [lane ^ other if op == ops.QUAD_SWAP else lane & ~3 | other for lane in range(self.lanes)]
            if sources is None:
                return None
            return _Term(
                first.source, first.identity, first.op, first.mode, [first.sets[at % self.lanes] for at in sources]
            )
        second = self.terms.get(old.arg(v, 1)) if op in _COMBINERS else None
        if second is None or second.source != first.source or not {first.op, second.op} <= {0, op}:
            return None
        sets = [_JUNK if x & y and op in _COUNTS_REPEATS else x | y for x, y in zip(first.sets, second.sets)]
        return _Term(first.source, first.identity, op, old.detail(v), sets)

    def _chosen(self, v: Value) -> _Term | None:
        old = self.old
        chooser, x, y = self._table(old.arg(v, 0)), old.arg(v, 1), old.arg(v, 2)
        if chooser is None:
            identity = max(old.bits(x), old.bits(y)) if old.bits(y) < 0 else old.bits(y)
            return _Term(v, identity, 0, 0, [1 << lane for lane in range(self.lanes)]) if identity >= 0 else None
        known = [self.terms[arm] for arm in (x, y) if arm in self.terms]
        if not known or known[0].source != known[-1].source:
            return None
        model = known[0] if known[0].op else known[-1]
        arms: list[list[int]] = []
        for arm in (x, y):
            if old.bits(arm) == model.identity:
                arms.append([0] * self.lanes)
            elif arm in self.terms and self.terms[arm].op in (0, model.op):
                arms.append(self.terms[arm].sets)
            else:
                arms.append([_JUNK] * self.lanes)
        sets = [arms[0 if chooser[lane] else 1][lane] for lane in range(self.lanes)]
        return _Term(model.source, model.identity, model.op, model.mode, sets)

    def _scan(self, term: _Term) -> Value:
        """The term, from the lanes that are there; NONE unless it is a reduction or a prefix."""
        b, kind = self.b, _COMBINERS[term.op][1]
        if all(found == (1 << self.lanes) - 1 for found in term.sets):
            source = self.new(term.source)
            return b.reduce(kind, source) if kind >= 0 else self._one_by_one(term, b.const(self.lanes))
        for own in range(2):
            if all(term.sets[lane] == (1 << lane + own) - 1 for lane in range(self.lanes)):
                return self._one_by_one(term, b.offset(b.lane_id(), own))
        return ops.NONE

    def _one_by_one(self, term: _Term, end: Value) -> Value:
        """Combines the lanes below `end`."""
        b = self.b
        present, total = b.ballot(ops.TRUE), b.temporary(b.const(term.identity))
        for word in range(self.lanes // 32):
            rest = b.temporary(b.extract(present, word))
            b.begin_loop()
            b.break_if(b.ieq(b.get(rest), ZERO))
            lane = b.offset(b.find_lsb(b.get(rest)), 32 * word)
            other = b.shuffle(self.new(term.source), lane)
            kind: i64 = ops.F32 if term.op >= ops.FADD else ops.U32
            combined = b.build(term.op, kind, b.get(total), other, -1, 0, term.mode, ALL_BITS)
            b.set(total, b.select(b.ult(lane, end), combined, b.get(total)))
            b.set(rest, b.iand(b.get(rest), b.offset(b.get(rest), -1)))
            b.end_loop()
            b.take(rest)
        return b.take(total)
