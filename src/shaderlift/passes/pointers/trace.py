"""Follows one word of each address back through sums, selects and phis, to the constant bank that it came from.

The high words are traced first, because they tell a pointer from an offset: a pointer's high word is one word of a bank
plus carries and the tops of products. The low words must then lead to the same bases.
"""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import ALL_BITS, Function, Value, zeros
from shaderlift.ir.ops import NONE, ZERO
from shaderlift.ir.resources import LOCAL
from shaderlift.passes.pointers.bases import FIRST_BIT, Bases
from shaderlift.passes.pointers.spills import Spills

# What a word may be: any of these, and of a set of bases. Merging two values ORs them.
NULL: Final = 1  # Zero, as a register starts. No guest can use it as an address.
OFFSET: Final = 2
UNKNOWN: Final = 4
BACKWARD: Final = 8  # An offset in it may be negative.
UNPACKED: Final = 16  # An offset in it may be the real pointer, stored without its low bits, and the base the offset.
BASES: Final = -1 << FIRST_BIT

_MOST_SWEEPS: Final[i64] = 16
_MOST_LEVELS: Final[i64] = 8
_POINTER_SCALE: Final[i64] = 256  # A stored word times less than this is taken for an index.


@final
class Trace:
    """`want` the low or high word of every access, `solve`, and ask for `bases_of`."""

    def __init__(self, fn: Function, bases: Bases, high: bool, pointers: i64) -> None:
        """`pointers` is the set of bases that count as such."""
        self.fn: Final = fn
        self.bases: Final = bases
        self.high = high
        self.pointers = pointers
        self.kinds: Final = zeros(fn.size)
        # One more than the scope around all the accesses that a value leads to; 0 if it leads to none.
        self.contexts: Final = zeros(fn.size)
        self.pending = vec[i64](capacity=48)
        self.count: i64 = 0  # Of the values that lead to an access, at most.
        self.products = vec[i64]()
        self.goes_back = False  # A value depends on a later one.
        self.spills: Spills | None = None

    def want(self, v: Value, scope: Value) -> None:
        known = self.contexts[v] - 1
        if known >= 0:
            scope = self._around_both(known, scope)
        if scope != known:
            self.contexts[v] = scope + 1
            self.count += 1
            self.pending = append(self.pending, v)

    def solve(self) -> None:
        while len(self.pending):
            self.pending, v = pop(self.pending)
            self._want_operands(v)
        kinds, contexts = self.kinds, self.contexts
        members = vec[i64](capacity=self.count)
        for v in range(len(contexts)):
            if contexts[v]:
                members = append(members, v)
        for _sweep in range(_MOST_SWEEPS):
            changed = False
            for v in members:
                kind = kinds[v] | self._evaluate(v)
                if kind != kinds[v]:
                    kinds[v] = kind
                    changed = True
            if not changed or not self.goes_back:
                return
        for v in members:
            kinds[v] = UNKNOWN

    def bases_of(self, v: Value) -> i64:
        """The set of bases of which the value is always one plus an offset; else 0."""
        kind = self.kinds[v]
        return i64(0) if kind & (OFFSET | UNKNOWN) else kind & BASES

    def scaled_bases(self) -> i64:
        """The bases whose high word is inside a product. There it can cancel itself, as in `a + (b - a) * flag`."""
        fn, work = self.fn, self.products
        found: i64 = 0
        if not len(work):
            return found
        seen = zeros(fn.size)
        while len(work):
            work, v = pop(work)
            op = fn.op(v)
            if seen[v]:
                continue
            seen[v] = 1
            if op == ops.LOAD_UNIFORM:
                found |= self.bases.of_load(fn, v, 1)
            elif ops.IADD <= op <= ops.SBFE or op == ops.SELECT or op == ops.PHI:
                for position in range(fn.count(v)):
                    work = append(work, fn.arg(v, position))
        return found

    def chosen(self, v: Value) -> i64:
        """The operand that a select or phi has whenever it matters, as its condition also guards the access; or -1."""
        fn = self.fn
        first: i64 = 1
        condition = fn.arg(v, 0)
        if fn.op(v) == ops.PHI:
            if fn.op(fn.imm(v)) != ops.END_IF or fn.count(v) != 2:
                return -1
            first, condition = 0, fn.arg(fn.imm(fn.imm(v)), 0)
        scope = self.contexts[v] - 1
        for _level in range(_MOST_LEVELS):
            if not scope:
                break
            op = fn.op(scope)
            if op == ops.IF or op == ops.ELSE:
                guard = fn.arg(scope if op == ops.IF else fn.imm(scope), 0)
                opposite = _negates(fn, guard, condition) or _negates(fn, condition, guard)
                if opposite or guard == condition:
                    return first if opposite == (op == ops.ELSE) else first + 1
            scope = fn.scope(scope)
        return -1

    def _around_both(self, x: Value, y: Value) -> Value:
        for _level in range(_MOST_LEVELS):
            if x == y:
                return x
            x, y = self.fn.scope(max(x, y)), min(x, y)
        return NONE

    def _stored(self, load: Value) -> list[int]:
        shader = self.bases.shader
        if shader.resources[self.fn.imm(load)].kind != LOCAL:
            return []
        if self.spills is None:
            self.spills = Spills(shader, self.fn)
        return self.spills.stored(load)

    def _want_operands(self, v: Value) -> None:
        fn = self.fn
        op, scope = fn.op(v), self.contexts[v] - 1
        if op == ops.SELECT or op == ops.PHI:
            only = self.chosen(v)
            if op == ops.PHI and fn.op(fn.imm(v)) == ops.LOOP:
                self.goes_back = True
                scope = NONE  # A condition of this trip says nothing of the last.
            for position in range(1 if op == ops.SELECT else 0, fn.count(v)):
                if only < 0 or only == position:
                    self.want(fn.arg(v, position), scope)
        elif op == ops.IADD or op == ops.ISUB or self._is_bitwise(v):
            for position in range(fn.count(v)):
                self.want(fn.arg(v, position), scope)
        elif self.high and (op == ops.IMUL or op == ops.SHL):
            self.products = append(self.products, v)
        elif op == ops.SHUFFLE or op == ops.READ_FIRST:
            self.want(fn.arg(v, 0), NONE)
        elif op == ops.LOAD:
            for stored in self._stored(v):
                self.goes_back = True
                self.want(stored, NONE)

    def _is_bitwise(self, v: Value) -> bool:
        """Whether it is an op that is an offset if its operands are, or one that aligns a low word."""
        op = self.fn.op(v)
        if self.high:
            return ops.IAND <= op <= ops.INOT or op == ops.INEG or ops.UMIN <= op <= ops.IABS
        return op == ops.IAND and self.fn.bits(self.fn.arg(v, 1)) >= 0xFFFF0000

    def _evaluate(self, v: Value) -> i64:
        fn, kinds = self.fn, self.kinds
        op = fn.op(v)
        if op == ops.IADD:
            return _sum(kinds[fn.arg(v, 0)], kinds[fn.arg(v, 1)])
        if op == ops.LOAD_UNIFORM:
            found = self.bases.of_load(fn, v, 1 if self.high else 0) & self.pointers
            return found if found else self._opaque()
        if op == ops.CONST:
            if v == ZERO:
                return NULL
            # A few carries or borrows that the compiler has summed. Any more is the high word of a fixed address.
            return (
                i64(OFFSET)
                if fn.imm(v) <= 3
                else i64(OFFSET | BACKWARD)
                if fn.imm(v) >= ALL_BITS - 3
                else self._opaque()
            )
        kind: i64 = 0
        if op == ops.SELECT or op == ops.PHI:
            only = self.chosen(v)
            for position in range(1 if op == ops.SELECT else 0, fn.count(v)):
                if only < 0 or only == position:
                    kind |= kinds[fn.arg(v, position)]
            return kind
        if op == ops.ISUB:
            subtracted = kinds[fn.arg(v, 1)]
            return i64(UNKNOWN) if subtracted & BASES else _sum(kinds[fn.arg(v, 0)], subtracted | BACKWARD)
        if op == ops.SHUFFLE or op == ops.READ_FIRST:
            return self._measured(kinds[fn.arg(v, 0)])
        if op == ops.LOAD:
            values = self._stored(v)
            for stored in values:
                kind |= kinds[stored]
            return self._measured(kind) if values else self._opaque()
        if self._is_bitwise(v):
            if not self.high:
                return self._measured(kinds[fn.arg(v, 0)])
            for position in range(fn.count(v)):
                kind |= kinds[fn.arg(v, position)]
            if kind & (BASES | UNKNOWN):
                return UNKNOWN
        elif not (ops.IMUL <= op <= ops.SMULHI or ops.SHL <= op <= ops.SAR or ops.UBFE <= op <= ops.SBFE):
            return self._opaque()
        elif self.high and _tops_scaled_word(fn, v):
            kind = UNPACKED
        return kind & UNPACKED | (OFFSET if op == ops.UMULHI or fn.ones(v) < 0x80000000 else OFFSET | BACKWARD)

    def _opaque(self) -> i64:
        """Any number may be added to a low word. In a high word, it may be another pointer."""
        return UNKNOWN if self.high else OFFSET

    def _measured(self, kind: i64) -> i64:
        """A value whose offset is found by subtracting its base, which must therefore be known."""
        bases = kind & BASES
        return i64(UNKNOWN) if bases & (bases - 1) else kind


def _sum(x: i64, y: i64) -> i64:
    if x & BASES and y & BASES:
        return UNKNOWN
    if x & BASES or y & BASES:
        return x | y & ~(NULL | OFFSET) if x & BASES else y | x & ~(NULL | OFFSET)
    return ((x | y) & ~OFFSET) | (x & y & OFFSET)


def _tops_scaled_word(fn: Function, v: Value) -> bool:
    """Whether it is the high word of a large multiple of a whole word from memory or a bank."""
    op, amount = fn.op(v), fn.bits(fn.arg(v, 1))
    if op == ops.SHR:
        is_large = amount > 0 and 1 << 32 >> amount >= _POINTER_SCALE
    else:
        is_large = op == ops.UMULHI and amount >= _POINTER_SCALE
    word = fn.source(fn.arg(v, 0))
    is_stored = fn.op(word) == ops.LOAD_UNIFORM or fn.op(word) == ops.LOAD or fn.op(word) == ops.GLOBAL_LOAD
    return is_large and is_stored and fn.ones(word) == ALL_BITS


def _negates(fn: Function, p: Value, q: Value) -> bool:
    return fn.op(p) == ops.NOT and fn.arg(p, 0) == q
