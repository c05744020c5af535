"""The builder's first layer: constants, value numbering, tuples and booleans."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.evaluate import fold
from shaderlift.ir.function import ALL_BITS, TRAITS, Function, Value, zeros
from shaderlift.ir.ops import BOOL, CONST, F64, FALSE, NONE, ONE, PARTS, TRUE, U32, VOID, ZERO
from shaderlift.ir.shader import Shader

_MIX: Final = 0x9E3779B1
# A table of numbered values that outgrew the processor's cache would cost several times as much for each op.
_CACHED_SLOTS: Final[i64] = 1 << 15
_RECENT_VALUES: Final[i64] = 1 << 13


class ValueBuilder:
    """Appends values to a function. Where control cannot be, it appends nothing and gives zeros."""

    def __init__(self, shader: Shader, capacity: i64 = 64, name: str = "main", shared: i64 = -1) -> None:
        """`capacity` is a guess at the number of values, and `shared` at how many are numbered, if that is few."""
        self.shader: Final = shader
        self.fn = Function(name, capacity + 8)
        self.origin: i64 = -1  # The guest offset that new values get.
        self.reachable = True
        self.scope: Value = NONE
        self.last_marker: Value = NONE
        self.last_placed: Value = NONE  # The newest value that has a position in the stream.
        # Open addressing; an entry is hash << 24 | value.
        self.numbered = _table(capacity if shared < 0 else 2 * shared)
        self.numbered_count: i64 = 0

    def continue_in(self, fn: Function) -> None:
        """Append to a finished function instead, sharing its constants."""
        self.fn = fn
        if fn.size > 2 * len(self.numbered):
            self.numbered = _table(fn.size >> 1)
        for v in range(ONE + 1, fn.size):
            if fn.is_const(v):
                key = _mixed(fn.imm(v) ^ fn.imm(v) >> 32)
                slot = key & (len(self.numbered) - 1)
                while self.numbered[slot]:
                    slot = (slot + 1) & (len(self.numbered) - 1)
                self._remember(slot, key, v)

    def leave_room(self, count: i64) -> None:
        """Keep places free before the next op, for a `Splicer` to fill."""
        if self.reachable:
            for _place in range(count):
                self.fn.add(ops.NOP, -1, 0, self.scope | self.origin << 32, 0)

    def const(self, bits: i64) -> Value:
        """The low 32 bits of `bits`, as an integer or a float."""
        bits &= ALL_BITS
        return ZERO + bits if bits <= 1 else self._constant(U32, bits, bits)

    def boolean(self, truth: bool) -> Value:
        return TRUE if truth else FALSE

    def const64(self, low: i64, high: i64) -> Value:
        """The double of these two words."""
        high &= ALL_BITS
        return self._constant(F64, (high - (high >> 31 << 32)) << 32 | low & ALL_BITS, ALL_BITS)

    def constant(self, kind: i64, bits: i64) -> Value:
        """A constant of any type, from `Function.imm`'s form."""
        if kind == BOOL:
            return FALSE + bits
        return self._constant(F64, bits, ALL_BITS) if kind == F64 else self.const(bits)

    def zero(self, kind: i64) -> Value:
        return NONE if kind in (VOID, PARTS) else self.constant(kind, 0)

    def _constant(self, kind: i64, bits: i64, ones: i64) -> Value:
        fn = self.fn
        head = CONST | kind << 8
        key = _mixed(bits ^ bits >> 32)
        mask = len(self.numbered) - 1
        slot = key & mask
        while entry := self.numbered[slot]:
            found = entry & 0xFFFFFF
            if entry >> 24 == key and fn.head(found) == head and fn.imm(found) == bits:
                return found
            slot = (slot + 1) & mask
        v = fn.add(head, bits, 0, -1 << 32, ones)
        self._remember(slot, key, v)
        return v

    def emit(
        self,
        op: i64,
        kind: i64,
        x: Value = -1,
        y: Value = -1,
        z: Value = -1,
        imm: i64 = 0,
        detail: i64 = 0,
        ones: i64 = ALL_BITS,
    ) -> Value:
        """An op of up to three operands, numbered if its traits allow but not simplified."""
        if not self.reachable:
            return self.zero(kind)
        fn = self.fn
        head = op | kind << 8 | detail << 16
        count: i64 = 3 if z >= 0 else 2 if y >= 0 else 1 if x >= 0 else 0
        traits = TRAITS[op]
        slot: i64 = -1
        key: i64 = 0
        if not traits & (ops.EFFECT | ops.READS):
            key = _mixed(head + (imm & 0xFFFFFFF) * 0x2F0B4C47 + x * 0x1B873593 + y * 0x632BE5AB + z * 0x7FEB352D)
            mask = len(self.numbered) - 1
            slot = key & mask
            while entry := self.numbered[slot]:
                found = entry & 0xFFFFFF
                if entry >> 24 == key and fn.head(found) == head and fn.imm(found) == imm and fn.count(found) == count:
                    first = fn.first(found)
                    if (
                        (count < 1 or fn.operands[first] == x)
                        and (count < 2 or fn.operands[first + 1] == y)
                        and (count < 3 or fn.operands[first + 2] == z)
                    ):
                        if self._still_good(found, traits):
                            return found
                        break
                slot = (slot + 1) & mask
        first = fn.operand_count
        v = fn.add(head, imm, count, self.scope | self.origin << 32, ones)
        if count > 0:
            fn.operands[first] = x
            if count > 1:
                fn.operands[first + 1] = y
                if count > 2:
                    fn.operands[first + 2] = z
        self.last_placed = v
        if slot >= 0:
            self._remember(slot, key, v)
        return v

    def emit_many(self, op: i64, kind: i64, operands: vec[i64], imm: i64 = 0, detail: i64 = 0) -> Value:
        """`emit`, for any number of operands."""
        if not self.reachable:
            return self.zero(kind)
        fn = self.fn
        head = op | kind << 8 | detail << 16
        count = len(operands)
        traits = self.shader.routines[imm].traits if op == ops.CALL else TRAITS[op]
        slot: i64 = -1
        key: i64 = _mixed(head + (imm & 0xFFFFFFF) * 0x2F0B4C47)
        if not traits & (ops.EFFECT | ops.READS):
            for operand in operands:
                key = _mixed(key + operand * 0x1B873593)
            mask = len(self.numbered) - 1
            slot = key & mask
            while entry := self.numbered[slot]:
                found = entry & 0xFFFFFF
                if entry >> 24 == key and fn.head(found) == head and fn.imm(found) == imm and fn.count(found) == count:
                    same: i64 = 0
                    while same < count and fn.arg(found, same) == operands[same]:
                        same += 1
                    if same == count:
                        if self._still_good(found, traits):
                            return found
                        break
                slot = (slot + 1) & mask
        first = fn.operand_count
        v = fn.add(head, imm, count, self.scope | self.origin << 32, ALL_BITS)
        for operand in operands:
            fn.operands[first] = operand
            first += 1
        self.last_placed = v
        if slot >= 0:
            self._remember(slot, key, v)
        return v

    def _still_good(self, found: Value, traits: i64) -> bool:
        # Past any marker other lanes may be running, which changes a convergent op's result.
        return found > self.last_marker if traits & ops.CONVERGENT else self.in_scope(found)

    def in_scope(self, v: Value) -> bool:
        """Whether code emitted now may use `v`."""
        return self.fn.arm_end(self.fn.scope(v)) == NONE

    def _remember(self, slot: i64, key: i64, v: Value) -> None:
        self.numbered[slot] = key << 24 | v
        self.numbered_count += 1
        if self.numbered_count * 2 > len(self.numbered):
            self._grow_table()

    def _grow_table(self) -> None:
        if len(self.numbered) >= _CACHED_SLOTS:
            self._forget_old_values()
        slots = len(self.numbered)
        while slots < 3 * self.numbered_count:
            slots *= 4 if slots < _CACHED_SLOTS // 2 else 2
        larger = zeros(slots)
        mask = len(larger) - 1
        for entry in self.numbered:
            if entry:
                slot = entry >> 24 & mask
                while larger[slot]:
                    slot = (slot + 1) & mask
                larger[slot] = entry
        self.numbered = larger

    def _forget_old_values(self) -> None:
        """Constants stay, since equal ones must be one value. Any other op may be emitted twice."""
        numbered, oldest = self.numbered, self.fn.size - _RECENT_VALUES
        kept: i64 = 0
        for slot in range(len(numbered)):
            v = numbered[slot] & 0xFFFFFF
            if v and (v >= oldest or self.fn.is_const(v)):
                kept += 1
            else:
                numbered[slot] = 0
        self.numbered_count = kept

    def folded(self, op: i64, kind: i64, detail: i64, x: Value, y: Value = -1, z: Value = -1) -> Value:
        """The op, or its result if the operands are constants and every host would agree on it."""
        fn = self.fn
        if fn.is_const(x) and (y < 0 or fn.is_const(y)) and (z < 0 or fn.is_const(z)):
            bits = fold(op, kind, fn.type(x), detail, [fn.imm(v) for v in (x, y, z) if v >= 0])
            if bits is not None:
                return self.constant(kind, bits)
        return self.emit(op, kind, x, y, z, 0, detail)

    def vector(self, x: Value, y: Value = -1, z: Value = -1, w: Value = -1) -> Value:
        """A tuple of one to four 32-bit values."""
        if w >= 0:
            return self.emit_many(ops.TUPLE, PARTS, vec[i64]([x, y, z, w]))
        return self.emit(ops.TUPLE, PARTS, x, y, z)

    def extract(self, parts: Value, index: i64, kind: i64 = U32) -> Value:
        """One part. `kind` matters only where it is BOOL or F64."""
        if self.fn.op(parts) == ops.TUPLE:
            return self.fn.arg(parts, index)
        return self.emit(ops.EXTRACT, kind, parts, -1, -1, index)

    def opposite(self, p: Value, q: Value) -> bool:
        """Whether one is plainly the other's negation."""
        fn = self.fn
        return (fn.op(p) == ops.NOT and fn.arg(p, 0) == q) or (fn.op(q) == ops.NOT and fn.arg(q, 0) == p)

    def not_(self, p: Value) -> Value:
        if p <= TRUE:
            return TRUE + FALSE - p
        if self.fn.op(p) == ops.NOT:
            return self.fn.arg(p, 0)
        return self.emit(ops.NOT, BOOL, p)

    def and_(self, p: Value, q: Value) -> Value:
        if p == TRUE or q == FALSE or p == q or self._has_term(ops.AND, q, p):
            return q
        if q == TRUE or p == FALSE or self._has_term(ops.AND, p, q):
            return p
        return FALSE if self.opposite(p, q) else self.emit(ops.AND, BOOL, p, q)

    def or_(self, p: Value, q: Value) -> Value:
        if p == FALSE or q == TRUE or p == q or self._has_term(ops.AND, p, q):
            return q
        if q == FALSE or p == TRUE or self._has_term(ops.AND, q, p):
            return p
        return TRUE if self.opposite(p, q) else self.emit(ops.OR, BOOL, p, q)

    def _has_term(self, op: i64, whole: Value, term: Value) -> bool:
        fn = self.fn
        return fn.op(whole) == op and (fn.arg(whole, 0) == term or fn.arg(whole, 1) == term)

    def xor(self, p: Value, q: Value) -> Value:
        if p <= TRUE:
            return q if p == FALSE else self.not_(q)
        if q <= TRUE:
            return p if q == FALSE else self.not_(p)
        return FALSE if p == q else self.emit(ops.XOR, BOOL, p, q)

    def assuming(self, condition: Value, v: Value) -> Value:
        """`v` as it is in the lanes where `condition` holds: for reading a register under a predicate."""
        fn = self.fn
        if v == condition:
            return TRUE
        if fn.op(v) == ops.SELECT:
            chooser = fn.arg(v, 0)
            if chooser == condition or self._has_term(ops.AND, condition, chooser):
                return fn.arg(v, 1)
            if fn.op(condition) == ops.NOT and fn.arg(condition, 0) == chooser:
                return fn.arg(v, 2)
        return v

    def select(self, condition: Value, x: Value, y: Value) -> Value:
        fn = self.fn
        if condition == TRUE or x == y:
            return x
        if condition == FALSE:
            return y
        if fn.op(condition) == ops.NOT:
            condition, x, y = fn.arg(condition, 0), y, x
        if fn.op(x) == ops.SELECT and fn.arg(x, 0) == condition:
            x = fn.arg(x, 1)
        if fn.op(y) == ops.SELECT and fn.arg(y, 0) == condition:
            y = fn.arg(y, 2)
        if x == y:
            return x
        kind = fn.type(x)
        if kind == BOOL:
            if x == TRUE or x == condition:
                return self.or_(condition, y)
            if y == FALSE or y == condition:
                return self.and_(condition, x)
            if x == FALSE:
                return self.and_(self.not_(condition), y)
            if y == TRUE:
                return self.or_(self.not_(condition), x)
        elif kind != F64:
            kind = U32
        return self.emit(ops.SELECT, kind, condition, x, y, 0, 0, fn.ones(x) | fn.ones(y))

    def as_integer(self, p: Value) -> Value:
        """1 or 0."""
        return self.select(p, ONE, ZERO)

    def as_mask(self, p: Value) -> Value:
        """All ones or 0."""
        return self.select(p, self.const(ALL_BITS), ZERO)


def _table(least: i64) -> vec[i64]:
    slots: i64 = 64
    while slots < min(least, _CACHED_SLOTS):
        slots *= 2
    return zeros(slots)


def _mixed(key: i64) -> i64:
    """A 31-bit hash that never overflows, so that it is the same compiled and interpreted."""
    key = ((key ^ key >> 31) & 0x7FFFFFFF) * _MIX
    return key >> 24 & 0x7FFFFFFF
