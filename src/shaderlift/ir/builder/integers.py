"""The builder's integer ops and their exact simplifications."""

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder.flow import FlowBuilder
from shaderlift.ir.function import ALL_BITS, Value
from shaderlift.ir.ops import BOOL, FALSE, ONE, TRUE, U32, ZERO


def _smeared(bits: i64) -> i64:
    """Every bit up to the highest that is set, within 32."""
    if bits >= 0x80000000:
        return ALL_BITS
    bits |= bits >> 1
    bits |= bits >> 2
    bits |= bits >> 4
    bits |= bits >> 8
    return bits | bits >> 16


def _lowest(bits: i64) -> i64:
    """The lowest bit that is set, or bit 31."""
    bits |= 0x80000000
    return bits & -bits


def _log2(power: i64) -> i64:
    count: i64 = 0
    while power > 1:
        power >>= 1
        count += 1
    return count


def _reversed(bits: i64) -> i64:
    result: i64 = 0
    for place in range(i64(32)):
        result = result << 1 | bits >> place & 1
    return result


class IntegerBuilder(FlowBuilder):
    """Where an op commutes, a constant goes second. `Function.ones` tells which bits cannot be set."""

    def _binary(self, op: i64, x: Value, y: Value, ones: i64) -> Value:
        return self.emit(op, U32, x, y, -1, 0, 0, ones) if ones else ZERO

    def _constant_operand(self, v: Value, op: i64) -> i64:
        """The second operand if `v` is `op` with a constant there, else -1."""
        return self.fn.bits(self.fn.arg(v, 1)) if self.fn.op(v) == op else i64(-1)

    def _chooses_constants(self, v: Value) -> bool:
        fn = self.fn
        return fn.op(v) == ops.SELECT and fn.is_const(fn.arg(v, 1)) and fn.is_const(fn.arg(v, 2))

    def _truth_of_mask(self, v: Value) -> Value:
        """The condition if `v` is all ones where it holds and else 0; otherwise NONE."""
        fn = self.fn
        if fn.op(v) == ops.SELECT:
            if fn.arg(v, 2) == ZERO and fn.bits(fn.arg(v, 1)) == ALL_BITS:
                return fn.arg(v, 0)
            if fn.arg(v, 1) == ZERO and fn.bits(fn.arg(v, 2)) == ALL_BITS:
                return self.not_(fn.arg(v, 0))
        return ops.NONE

    def iadd(self, x: Value, y: Value) -> Value:
        fn = self.fn
        if fn.is_const(x):
            x, y = y, x
        addend = fn.bits(y)
        if addend >= 0:
            if fn.is_const(x):
                return self.const(fn.imm(x) + addend)
            inner = self._constant_operand(x, ops.IADD)
            if inner >= 0:
                x, y = fn.arg(x, 0), self.const(inner + addend)
            if y == ZERO:
                return x
            if y == ONE and fn.op(x) == ops.INOT:
                return self.ineg(fn.arg(x, 0))
        elif fn.op(y) == ops.INEG:
            return self.isub(x, fn.arg(y, 0))
        elif fn.op(x) == ops.INEG:
            return self.isub(y, fn.arg(x, 0))
        left, right = fn.ones(x), fn.ones(y)
        ones = _smeared(left + right) & -_lowest(left | right) if left & right else left | right
        return self._binary(ops.IADD, x, y, ones)

    def offset(self, x: Value, addend: i64) -> Value:
        """`x` plus a number."""
        return self.iadd(x, self.const(addend)) if addend else x

    def isub(self, x: Value, y: Value) -> Value:
        fn = self.fn
        if fn.is_const(y):
            return self.offset(x, -fn.imm(y))
        if x == y:
            return ZERO
        if x == ZERO:
            return self.ineg(y)
        if fn.op(x) == ops.IADD:
            if fn.arg(x, 0) == y:
                return fn.arg(x, 1)
            if fn.arg(x, 1) == y:
                return fn.arg(x, 0)
        return self._binary(ops.ISUB, x, y, ALL_BITS & -_lowest(fn.ones(x) | fn.ones(y)))

    def ineg(self, x: Value) -> Value:
        fn = self.fn
        if fn.is_const(x):
            return self.const(-fn.imm(x))
        if self._chooses_constants(x):
            return self.select(fn.arg(x, 0), self.ineg(fn.arg(x, 1)), self.ineg(fn.arg(x, 2)))
        return fn.arg(x, 0) if fn.op(x) == ops.INEG else self.emit(ops.INEG, U32, x)

    def imul(self, x: Value, y: Value) -> Value:
        fn = self.fn
        if fn.is_const(x):
            x, y = y, x
        factor = fn.bits(y)
        if factor >= 0:
            if fn.is_const(x):
                return self.const(fn.imm(x) * factor)
            if factor & (factor - 1) == 0:
                return self.shl(x, self.const(_log2(factor))) if factor else ZERO
            if factor == ALL_BITS:
                return self.ineg(x)
        left, right = fn.ones(x), fn.ones(y)
        ones = _smeared(left * right) if (left | right) < 0x80000000 else ALL_BITS
        return self._binary(ops.IMUL, x, y, ones & -(_lowest(left) * _lowest(right)))

    def umulhi(self, x: Value, y: Value) -> Value:
        fn = self.fn
        if fn.is_const(x):
            x, y = y, x
        factor = fn.bits(y)
        if fn.is_const(x):
            return self.const(fn.imm(x) * factor >> 32)
        if factor > 1 and factor & (factor - 1) == 0:
            return self.shr(x, self.const(32 - _log2(factor)))
        left, right = fn.ones(x), fn.ones(y)
        if left <= 1 or right <= 1 or ((left | right) < 0x80000000 and left * right <= ALL_BITS):
            return ZERO
        return self.folded(ops.UMULHI, U32, 0, x, y)

    def smulhi(self, x: Value, y: Value) -> Value:
        if (self.fn.ones(x) | self.fn.ones(y)) < 0x80000000:
            return self.umulhi(x, y)
        return ZERO if x == ZERO or y == ZERO else self.folded(ops.SMULHI, U32, 0, x, y)

    def udiv(self, x: Value, y: Value) -> Value:
        divisor = self.fn.bits(y)
        if divisor > 0 and divisor & (divisor - 1) == 0:
            return self.shr(x, self.const(_log2(divisor)))
        return self.folded(ops.UDIV, U32, 0, x, y)

    def urem(self, x: Value, y: Value) -> Value:
        divisor = self.fn.bits(y)
        if divisor > 0 and divisor & (divisor - 1) == 0:
            return self.masked(x, divisor - 1)
        return self.folded(ops.UREM, U32, 0, x, y)

    def iand(self, x: Value, y: Value) -> Value:
        fn = self.fn
        if fn.is_const(x):
            x, y = y, x
        ones = fn.ones(x) & fn.ones(y)
        if fn.is_const(y):
            if fn.is_const(x):
                return self.const(ones)
            if ones == fn.ones(x):
                return x
            if self._chooses_constants(x):
                return self.select(fn.arg(x, 0), self.iand(fn.arg(x, 1), y), self.iand(fn.arg(x, 2), y))
            if self._constant_operand(x, ops.IAND) >= 0:
                x, y = fn.arg(x, 0), self.const(ones)
            elif fn.op(x) == ops.IOR:  # Unpacking what was just packed.
                for side in range(2):
                    if not fn.ones(fn.arg(x, side)) & ones:
                        x = fn.arg(x, 1 - side)
                        if fn.is_const(x):
                            return self.const(fn.imm(x) & ones)
                        if not fn.ones(x) & ~ones:
                            return x
                        break
        elif x == y:
            return x
        else:
            p, q = self._truth_of_mask(x), self._truth_of_mask(y)
            if p and q:
                return self.as_mask(self.and_(p, q))
            if p or q:
                return self.select(p, y, ZERO) if p else self.select(q, x, ZERO)
        return self._binary(ops.IAND, x, y, ones)

    def masked(self, x: Value, mask: i64) -> Value:
        return self.iand(x, self.const(mask))

    def ior(self, x: Value, y: Value) -> Value:
        fn = self.fn
        if fn.is_const(x):
            x, y = y, x
        ones = fn.ones(x) | fn.ones(y)
        if x == y or y == ZERO:
            return x
        if fn.is_const(y):
            if fn.is_const(x) or ones == fn.imm(y):
                return self.const(ones)
        elif fn.op(x) == ops.SELECT and fn.op(y) == ops.SELECT:
            p, q = self._truth_of_mask(x), self._truth_of_mask(y)
            if p and q:
                return self.as_mask(self.or_(p, q))
        return self._binary(ops.IOR, x, y, ones)

    def ixor(self, x: Value, y: Value) -> Value:
        fn = self.fn
        if fn.is_const(x):
            x, y = y, x
        if fn.is_const(x):
            return self.const(fn.imm(x) ^ fn.imm(y))
        if y == ZERO or x == y:
            return x if y == ZERO else ZERO
        if fn.bits(y) == ALL_BITS:
            return self.inot(x)
        return self._binary(ops.IXOR, x, y, fn.ones(x) | fn.ones(y))

    def inot(self, x: Value) -> Value:
        fn = self.fn
        if fn.is_const(x):
            return self.const(~fn.imm(x))
        if self._chooses_constants(x):
            return self.select(fn.arg(x, 0), self.inot(fn.arg(x, 1)), self.inot(fn.arg(x, 2)))
        return fn.arg(x, 0) if fn.op(x) == ops.INOT else self.emit(ops.INOT, U32, x)

    def shl(self, x: Value, count: Value) -> Value:
        fn = self.fn
        by = fn.bits(count)
        if by < 0:
            return ZERO if x == ZERO else self.emit(ops.SHL, U32, x, count)
        if by == 0 or by > 31:
            return ZERO if by else x
        ones = fn.ones(x) << by & ALL_BITS
        if fn.is_const(x):
            return self.const(ones)
        inner = self._constant_operand(x, ops.SHL)
        if inner >= 0 and ones:
            x, count = fn.arg(x, 0), self.const(inner + by)
        elif self._constant_operand(x, ops.SHR) == by:
            return self.masked(fn.arg(x, 0), ALL_BITS << by)
        return self._binary(ops.SHL, x, count, ones)

    def shr(self, x: Value, count: Value) -> Value:
        fn = self.fn
        by = fn.bits(count)
        if by < 0:
            return ZERO if x == ZERO else self.emit(ops.SHR, U32, x, count)
        if by == 0 or by > 31:
            return ZERO if by else x
        ones = fn.ones(x) >> by
        if fn.is_const(x) or not ones:
            return self.const(ones)
        if fn.op(x) == ops.IOR:  # Unpacking what was just packed.
            for side in range(2):
                if not fn.ones(fn.arg(x, side)) >> by:
                    x = fn.arg(x, 1 - side)
                    break
            if fn.is_const(x):
                return self.const(fn.imm(x) >> by)
        inner = self._constant_operand(x, ops.SHR)
        if inner >= 0:
            x, count = fn.arg(x, 0), self.const(inner + by)
        elif self._constant_operand(x, ops.SHL) == by:
            return self.masked(fn.arg(x, 0), ALL_BITS >> by)
        return self._binary(ops.SHR, x, count, ones)

    def sar(self, x: Value, count: Value) -> Value:
        if self.fn.ones(x) < 0x80000000:
            return self.shr(x, count)
        if self.fn.is_const(x) and 0 <= self.fn.bits(count) < 32:
            return self.const(self.fn.imm(x) - (1 << 32) >> self.fn.imm(count))
        return x if count == ZERO else self.folded(ops.SAR, U32, 0, x, count)

    def umin(self, x: Value, y: Value) -> Value:
        fn = self.fn
        if fn.is_const(x):
            x, y = y, x
        if x == y or fn.ones(x) <= fn.bits(y):
            return x
        if fn.is_const(x):
            return y
        return self._binary(ops.UMIN, x, y, _smeared(min(fn.ones(x), fn.ones(y))) & (fn.ones(x) | fn.ones(y)))

    def umax(self, x: Value, y: Value) -> Value:
        return x if x == y or y == ZERO else self.folded(ops.UMAX, U32, 0, x, y)

    def smin(self, x: Value, y: Value) -> Value:
        if (self.fn.ones(x) | self.fn.ones(y)) < 0x80000000:
            return self.umin(x, y)
        return x if x == y else self.folded(ops.SMIN, U32, 0, x, y)

    def smax(self, x: Value, y: Value) -> Value:
        return x if x == y else self.folded(ops.SMAX, U32, 0, x, y)

    def iabs(self, x: Value) -> Value:
        if self._chooses_constants(x):
            return self.select(self.fn.arg(x, 0), self.iabs(self.fn.arg(x, 1)), self.iabs(self.fn.arg(x, 2)))
        return x if self.fn.ones(x) < 0x80000000 else self.folded(ops.IABS, U32, 0, x)

    def ubfe(self, x: Value, offset: Value, count: Value) -> Value:
        fn = self.fn
        start, width = fn.bits(offset), fn.bits(count)
        if not 0 <= width <= 32:
            return self.emit(ops.UBFE, U32, x, offset, count)
        ones = ALL_BITS >> (32 - width)
        if 0 <= start < 32:
            while fn.op(x) == ops.IOR:  # Unpacking what was just packed.
                side: i64 = 0 if fn.ones(fn.arg(x, 0)) >> start & ones else 1
                if fn.ones(fn.arg(x, 1 - side)) >> start & ones:
                    break
                x = fn.arg(x, side)
            if start == 0 or fn.is_const(x) or fn.ones(x) >> start <= ones:
                return self.masked(self.shr(x, offset), ones)
            ones &= fn.ones(x) >> start
        return self.emit(ops.UBFE, U32, x, offset, count, 0, 0, ones) if ones else ZERO

    def sbfe(self, x: Value, offset: Value, count: Value) -> Value:
        start, width = self.fn.bits(offset), self.fn.bits(count)
        if start >= 0 and width > 0 and start + width <= 32:
            if not self.fn.ones(x) >> (start + width - 1) & 1:
                return self.ubfe(x, offset, count)
            if start + width == 32:
                return self.sar(x, offset)
        return ZERO if count == ZERO else self.folded(ops.SBFE, U32, 0, x, offset, count)

    def field(self, x: Value, offset: i64, count: i64, signed: bool = False) -> Value:
        """Bits at a fixed place."""
        if signed:
            return self.sbfe(x, self.const(offset), self.const(count))
        return self.ubfe(x, self.const(offset), self.const(count))

    def bfi(self, base: Value, x: Value, offset: Value, count: Value) -> Value:
        fn = self.fn
        start, width = fn.bits(offset), fn.bits(count)
        if start >= 0 and width >= 0 and start + width <= 32:
            mask = ALL_BITS >> (32 - width) << start
            if fn.is_const(base) or fn.is_const(x) or not fn.ones(base) & ~mask or not mask:
                return self.ior(self.masked(base, ~mask), self.masked(self.shl(x, offset), mask))
        return self.emit_many(ops.BFI, U32, vec[i64]([base, x, offset, count]))

    def popcount(self, x: Value) -> Value:
        if self.fn.is_const(x):
            return self.folded(ops.POPCOUNT, U32, 0, x)
        return self.emit(ops.POPCOUNT, U32, x, -1, -1, 0, 0, 63)

    def bitrev(self, x: Value) -> Value:
        bits = self.fn.bits(x)
        return self.const(_reversed(bits)) if bits >= 0 else self.emit(ops.BITREV, U32, x)

    def find_lsb(self, x: Value) -> Value:
        return self.folded(ops.FIND_LSB, U32, 0, x)

    def find_umsb(self, x: Value) -> Value:
        return self.folded(ops.FIND_UMSB, U32, 0, x)

    def find_smsb(self, x: Value) -> Value:
        return self.folded(ops.FIND_SMSB, U32, 0, x)

    def ieq(self, x: Value, y: Value) -> Value:
        return self._equality(x, y, True)

    def ine(self, x: Value, y: Value) -> Value:
        return self._equality(x, y, False)

    def _equality(self, x: Value, y: Value, equal: bool) -> Value:
        fn = self.fn
        if fn.is_const(x):
            x, y = y, x
        if x == y:
            return self.boolean(equal)
        if fn.is_const(y):
            if fn.is_const(x) or fn.imm(y) & ~fn.ones(x):
                return self.boolean(not equal)
            if self._chooses_constants(x):
                taken, skipped = (fn.arg(x, 1) == y) == equal, (fn.arg(x, 2) == y) == equal
                return self.select(fn.arg(x, 0), self.boolean(taken), self.boolean(skipped))
        return self.emit(ops.IEQ if equal else ops.INE, BOOL, x, y)

    def ult(self, x: Value, y: Value) -> Value:
        fn = self.fn
        if fn.ones(x) < fn.bits(y):
            return TRUE
        if x == y or fn.ones(y) <= fn.bits(x) or y == ZERO:
            return FALSE
        return self.ine(y, ZERO) if x == ZERO else self.emit(ops.ULT, BOOL, x, y)

    def ule(self, x: Value, y: Value) -> Value:
        fn = self.fn
        if x == y or x == ZERO or fn.ones(x) <= fn.bits(y):
            return TRUE
        if fn.ones(y) < fn.bits(x):
            return FALSE
        return self.ieq(x, ZERO) if y == ZERO else self.emit(ops.ULE, BOOL, x, y)

    def slt(self, x: Value, y: Value) -> Value:
        if (self.fn.ones(x) | self.fn.ones(y)) < 0x80000000:
            return self.ult(x, y)
        return FALSE if x == y else self.folded(ops.SLT, BOOL, 0, x, y)

    def sle(self, x: Value, y: Value) -> Value:
        if (self.fn.ones(x) | self.fn.ones(y)) < 0x80000000:
            return self.ule(x, y)
        return TRUE if x == y else self.folded(ops.SLE, BOOL, 0, x, y)

    def carry(self, x: Value, y: Value) -> Value:
        """Whether `x + y` wraps: `ult(iadd(x, y), x)`, unless it plainly cannot."""
        if self.fn.ones(x) + self.fn.ones(y) <= ALL_BITS or y == ZERO:
            return FALSE
        return self.ult(self.iadd(x, y), x)
