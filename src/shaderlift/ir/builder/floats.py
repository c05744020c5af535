"""The builder's float ops. A simplification here is exact: it keeps NaN, the sign of zero and the mode's flush."""

from typing import Final

from librt.strings import BytesWriter, read_u32_le, write_f32_le
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder.integers import IntegerBuilder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import BOOL, F32, F64, FLUSH, PARTS, ROUNDING, U32, ZERO

SIGN_BIT: Final = 0x80000000
ONE_BITS: Final = 0x3F800000


class FloatBuilder(IntegerBuilder):
    """An op is on doubles if its first operand is one."""

    def number(self, value: float) -> Value:
        """The nearest f32."""
        writer = BytesWriter()
        write_f32_le(writer, value)
        return self.const(i64(read_u32_le(writer.getvalue(), 0)))

    def _width(self, x: Value) -> i64:
        return F64 if self.fn.type(x) == F64 else F32

    def _passes_unchanged(self, x: Value, mode: i64) -> bool:
        """Whether an identity such as `x * 1` would leave `x` as it is."""
        if not mode & FLUSH:
            return True
        op = self.fn.op(x)
        return ops.FADD <= op <= ops.FFMA and self.fn.detail(x) & FLUSH != 0

    def fadd(self, x: Value, y: Value, mode: i64 = 0) -> Value:
        fn = self.fn
        if fn.is_const(x):
            x, y = y, x
        if fn.bits(y) == SIGN_BIT and mode & ROUNDING != ops.DOWNWARD and self._passes_unchanged(x, mode):
            return x
        if fn.op(y) == ops.FNEG:
            return self.emit(ops.FSUB, self._width(x), x, fn.arg(y, 0), -1, 0, mode)
        if fn.op(x) == ops.FNEG:
            return self.emit(ops.FSUB, self._width(x), y, fn.arg(x, 0), -1, 0, mode)
        return self.folded(ops.FADD, self._width(x), mode, x, y)

    def fsub(self, x: Value, y: Value, mode: i64 = 0) -> Value:
        return self.folded(ops.FSUB, self._width(x), mode, x, y)

    def fmul(self, x: Value, y: Value, mode: i64 = 0) -> Value:
        if self.fn.is_const(x):
            x, y = y, x
        if self.fn.bits(y) == ONE_BITS and self._passes_unchanged(x, mode):
            return x
        return self.folded(ops.FMUL, self._width(x), mode, x, y)

    def ffma(self, x: Value, y: Value, z: Value, mode: i64 = 0) -> Value:
        fn = self.fn
        if fn.is_const(x):
            x, y = y, x
        if fn.bits(y) == ONE_BITS:
            return self.fadd(x, z, mode)
        if fn.bits(z) == SIGN_BIT and mode & ROUNDING != ops.DOWNWARD:
            return self.fmul(x, y, mode)
        return self.folded(ops.FFMA, self._width(x), mode, x, y, z)

    def fdot(self, x: Value, y: Value, mode: i64 = 0) -> Value:
        """Of two vectors of two to four floats."""
        return self.emit(ops.FDOT, F32, x, y, -1, 0, mode)

    def fdiv(self, x: Value, y: Value, mode: i64 = 0) -> Value:
        return self.folded(ops.FDIV, self._width(x), mode, x, y)

    def rcp(self, x: Value, mode: i64 = 0) -> Value:
        one = self.const64(0, 0x3FF00000) if self.fn.type(x) == F64 else self.const(ONE_BITS)
        return self.fdiv(one, x, mode)

    def fneg(self, x: Value) -> Value:
        fn = self.fn
        if fn.bits(x) >= 0:
            return self.const(fn.imm(x) ^ SIGN_BIT)
        return fn.arg(x, 0) if fn.op(x) == ops.FNEG else self.folded(ops.FNEG, self._width(x), 0, x)

    def fabs(self, x: Value) -> Value:
        fn = self.fn
        if fn.bits(x) >= 0:
            return self.const(fn.imm(x) & ~SIGN_BIT)
        if fn.op(x) == ops.FNEG or fn.op(x) == ops.FABS:
            x = fn.arg(x, 0)
        return self.folded(ops.FABS, self._width(x), 0, x)

    def fmin(self, x: Value, y: Value, mode: i64 = 0) -> Value:
        return self.folded(ops.FMIN, self._width(x), mode, x, y)

    def fmax(self, x: Value, y: Value, mode: i64 = 0) -> Value:
        return self.folded(ops.FMAX, self._width(x), mode, x, y)

    def fsat(self, x: Value, mode: i64 = 0) -> Value:
        """Clamped to 0 to 1; NaN gives 0."""
        return self.unary(ops.FSAT, x, mode)

    def unary(self, op: i64, x: Value, mode: i64 = 0) -> Value:
        """FSAT, FLOOR, CEIL, TRUNC, ROUND, FRACT, SQRT, RSQRT, EXP2, LOG2, SIN or COS."""
        if op <= ops.ROUND and self.fn.op(x) == op and self.fn.detail(x) == mode:
            return x
        return self.folded(op, self._width(x), mode, x)

    def fcompare(self, op: i64, x: Value, y: Value, mode: i64 = 0) -> Value:
        """FEQ to FLEU. For `>`, swap the operands."""
        fn = self.fn
        if fn.is_const(y) and self._chooses_constants(x):
            taken, skipped = self.fcompare(op, fn.arg(x, 1), y, mode), self.fcompare(op, fn.arg(x, 2), y, mode)
            return self.select(fn.arg(x, 0), taken, skipped)
        return self.folded(op, BOOL, mode, x, y)

    def is_nan(self, x: Value) -> Value:
        return self.folded(ops.IS_NAN, BOOL, 0, x)

    def to_float(self, x: Value, signed: bool, mode: i64 = 0, kind: i64 = F32) -> Value:
        """An integer as an F32 or an F64."""
        fn = self.fn
        if self._chooses_constants(x):
            taken, skipped = (
                self.to_float(fn.arg(x, 1), signed, mode, kind),
                self.to_float(fn.arg(x, 2), signed, mode, kind),
            )
            return self.select(fn.arg(x, 0), taken, skipped)
        mode &= i64(0) if kind == F64 or fn.ones(x) < 1 << 24 else ROUNDING
        return self.folded(ops.S2F if signed else ops.U2F, kind, mode, x)

    def to_integer(self, x: Value, signed: bool) -> Value:
        """Truncated. Some value where it does not fit; `idioms.saturating_integer` is exact everywhere."""
        return self.folded(ops.F2S if signed else ops.F2U, U32, 0, x)

    def widen(self, x: Value, mode: i64 = 0) -> Value:
        return self.folded(ops.WIDEN, F64, mode & ~ROUNDING, x)

    def narrow(self, x: Value, mode: i64 = 0) -> Value:
        return self.folded(ops.NARROW, F32, mode, x)

    def pack_f64(self, low: Value, high: Value) -> Value:
        fn = self.fn
        if fn.is_const(low) and fn.is_const(high):
            return self.const64(fn.imm(low), fn.imm(high))
        whole = self._both_parts(low, high, ops.UNPACK_F64)
        return whole if whole else self.emit(ops.PACK_F64, F64, low, high)

    def f64_word(self, x: Value, index: i64) -> Value:
        """A double's low word (0) or high word (1)."""
        return self.extract(self.unpack_f64(x), index)

    def unpack_f64(self, x: Value) -> Value:
        fn = self.fn
        if fn.is_const(x):
            return self.vector(self.const(fn.imm(x)), self.const(fn.imm(x) >> 32))
        if fn.op(x) == ops.PACK_F64:
            return self.vector(fn.arg(x, 0), fn.arg(x, 1))
        return self.emit(ops.UNPACK_F64, PARTS, x)

    def _both_parts(self, low: Value, high: Value, unpack: i64) -> Value:
        """What `unpack` took apart, if these are its two parts; else NONE."""
        fn = self.fn
        if fn.op(low) == ops.EXTRACT and fn.op(high) == ops.EXTRACT and fn.imm(low) == 0 and fn.imm(high) == 1:
            parts = fn.arg(low, 0)
            if parts == fn.arg(high, 0) and fn.op(parts) == unpack:
                return fn.arg(parts, 0)
        return ops.NONE

    def _is_half(self, x: Value) -> bool:
        fn = self.fn
        op = fn.op(x)
        if op == ops.FNEG or op == ops.FABS or op == ops.FSAT:
            x = fn.arg(x, 0)
            op = fn.op(x)
        if op == ops.EXTRACT:
            return fn.op(fn.arg(x, 0)) == ops.UNPACK_HALF
        return op == ops.ROUND_HALF or op == ops.FFMA_HALF or x == ZERO

    def round_half(self, x: Value, mode: i64 = 0) -> Value:
        """The nearest half, as an f32. After an f32 sum or product of halves, it gives the half's own result."""
        if not mode & FLUSH and self._is_half(x):
            return x
        self.leave_room(1)  # It becomes a call and its result.
        return self.folded(ops.ROUND_HALF, F32, mode, x)

    def ffma_half(self, x: Value, y: Value, z: Value, mode: i64 = 0) -> Value:
        """`x * y + z` of three halves, rounded once to a half."""
        self.leave_room(1)
        return self.folded(ops.FFMA_HALF, F32, mode, x, y, z)

    def pack_half(self, low: Value, high: Value) -> Value:
        """The bits of two values that are halves already."""
        whole = self._both_parts(low, high, ops.UNPACK_HALF)
        if whole:
            return whole
        if high == ZERO and not self.fn.is_const(low):
            return self.emit(ops.PACK_HALF, U32, low, high, -1, 0, 0, 0xFFFF)
        return self.folded(ops.PACK_HALF, U32, 0, low, high)

    def half(self, word: Value, index: i64) -> Value:
        """The low (0) or high (1) half of a word, as an f32."""
        return self.extract(self.unpack_half(word), index, F32)

    def unpack_half(self, word: Value) -> Value:
        fn = self.fn
        if fn.op(word) == ops.PACK_HALF and self._is_half(fn.arg(word, 0)) and self._is_half(fn.arg(word, 1)):
            return self.vector(fn.arg(word, 0), fn.arg(word, 1))
        if fn.is_const(word):
            return self.vector(self.const(_widened(fn.imm(word) & 0xFFFF)), self.const(_widened(fn.imm(word) >> 16)))
        return self.emit(ops.UNPACK_HALF, PARTS, word)


def _widened(half: i64) -> i64:
    """The f32 bits of a half."""
    sign, exponent, fraction = half >> 15 << 31, half >> 10 & 31, half & 0x3FF
    if exponent == 31:
        return sign | 0x7F800000 | fraction << 13
    if exponent == 0:
        if fraction == 0:
            return sign
        exponent = 1
        while not fraction & 0x400:
            fraction <<= 1
            exponent -= 1
    return sign | (exponent + 112) << 23 | (fraction & 0x3FF) << 13
