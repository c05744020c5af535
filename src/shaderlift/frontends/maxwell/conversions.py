"""F2F, F2I, I2F and I2I."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.flags import write_flags, write_float, write_float_flags, write_integer
from shaderlift.frontends.maxwell.floats import float_mode
from shaderlift.frontends.maxwell.operands import Handler, double_b, pair_b, source_b, with_signs
from shaderlift.frontends.nvidia.conversions import float_to_int, float_to_int64, int64_to_float, integral, to_half
from shaderlift.frontends.nvidia.floats import rounding
from shaderlift.frontends.nvidia.integers import clamp_int
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir import ops
from shaderlift.ir.builder.floats import ONE_BITS
from shaderlift.ir.function import Value
from shaderlift.ir.ops import F32, F64, FALSE, ROUNDING, ZERO

# The codes of widths, for floats and integers alike.
_BITS16: Final = 1
_BITS32: Final = 2
_BITS64: Final = 3


def _float_source(t: Thread, i: Instruction) -> Value:
    width = i.get(F.FROM)
    v = double_b(t, i) if width == _BITS64 else source_b(t, i)
    if width == _BITS16:
        # An immediate stands for both halves.
        v = t.b.half(v, i64(0) if i.form.b_form == F.FORM_PLAIN else i.get(F.B_PART))
    elif i.flag(F.B_PART):
        raise t.refusal("a half is selected from a source that is not a pair of them")
    return with_signs(t, i, v, F.ABS_B, F.NEG_B)


def _mode(t: Thread, i: Instruction) -> i64:
    """FTZ is only about singles, and does nothing beside a double."""
    if i.get(F.FROM) == _BITS64 or (i.get(F.TO) == _BITS64 and i.has(F.SAT)):
        return t.float_mode(False, rounding(i.get(F.ROUND)))
    return float_mode(t, i)


def _write_as(t: Thread, i: Instruction, v: Value) -> None:
    if i.get(F.TO) != _BITS16:
        write_float(t, i, v)
        return
    if i.flag(F.CC):
        write_float_flags(t, v)
    t.set_reg(i.get(F.D), t.b.pack_half(v, ZERO))


def lift_f2f(t: Thread, i: Instruction) -> None:
    b, source, result, mode = t.b, i.get(F.FROM), i.get(F.TO), _mode(t, i)
    v = _float_source(t, i)
    if source == result:
        if i.flag(F.INTEGRAL):
            v = integral(b, v, mode)
        elif source == _BITS32 and mode & ops.FLUSH and not i.flag(F.SAT):
            v = b.fmul(v, b.const(ONE_BITS), mode & ~ROUNDING)
    elif result == _BITS16:
        v = to_half(b, v, mode)
    elif result == _BITS64:
        v = b.widen(v, mode)
    elif source == _BITS64:
        v = b.narrow(v, mode)
    _write_as(t, i, b.fsat(v, mode & ~ROUNDING) if i.flag(F.SAT) else v)


def lift_f2i(t: Thread, i: Instruction) -> None:
    b, v, signed = t.b, _float_source(t, i), i.flag(F.TO_SIGNED)
    if i.get(F.TO) != _BITS64:
        write_integer(t, i, float_to_int(b, v, 8 << i.get(F.TO), signed, _mode(t, i)))
        return
    low, high = float_to_int64(b, v, signed, _mode(t, i))
    if i.flag(F.CC):
        write_flags(t, b.ieq(b.ior(low, high), ZERO), b.slt(high, ZERO))
    t.set_reg(i.get(F.D), low)
    t.set_reg(i.get(F.D) + 1, high)


def _integer_source(t: Thread, i: Instruction) -> Value:
    width, part = i.get(F.FROM), i.get(F.B_PART)
    if width < _BITS32:
        return t.b.field(source_b(t, i), 8 * part, 8 << width, i.flag(F.SIGNED))
    if part != 0:
        raise t.refusal("a byte is selected from a source that is a whole word")
    return source_b(t, i)


def _with_integer_signs(t: Thread, i: Instruction, v: Value) -> Value:
    """Both wrap, so that the least number stays as it is."""
    if i.flag(F.ABS_B) and i.flag(F.SIGNED):
        v = t.b.iabs(v)
    return t.b.ineg(v) if i.flag(F.NEG_B) else v


def lift_i2f(t: Thread, i: Instruction) -> None:
    b, signed, negate, width = t.b, i.flag(F.SIGNED), i.flag(F.NEG_B), i.get(F.FROM)
    kind: i64 = F64 if i.get(F.TO) == _BITS64 else F32
    direction = rounding(i.get(F.ROUND))
    low, high = _integer_source(t, i), ZERO
    if width == _BITS64:
        low, high = pair_b(t, i)
    if negate and not signed:
        # The number has no negative of its own type, so the magnitude is rounded the other way and then negated.
        opposite = ops.UPWARD if direction == ops.DOWNWARD else ops.DOWNWARD if direction == ops.UPWARD else direction
        v = (
            int64_to_float(b, low, high, False, kind, opposite)
            if high != ZERO
            else b.to_float(low, False, opposite, kind)
        )
        v = b.select(b.ieq(b.ior(low, high), ZERO), b.zero(kind), b.fneg(v))
    elif width == _BITS64:
        flips = b.xor(b.slt(high, ZERO) if signed and i.flag(F.ABS_B) else FALSE, b.boolean(negate))
        if flips != FALSE:
            high = b.select(flips, b.iadd(b.inot(high), b.as_integer(b.ieq(low, ZERO))), high)
            low = b.select(flips, b.ineg(low), low)
        v = int64_to_float(b, low, high, signed, kind, direction)
    else:
        v = _with_integer_signs(t, i, low)
        v = b.to_float(v if v == low else b.field(v, 0, 8 << width, True), signed, direction, kind)
    _write_as(t, i, to_half(b, v, direction) if i.get(F.TO) == _BITS16 else v)


def lift_i2i(t: Thread, i: Instruction) -> None:
    b, v = t.b, _with_integer_signs(t, i, _integer_source(t, i))
    bits: i64 = 8 << i.get(F.TO)
    saturates = i.flag(F.SAT)
    write_integer(
        t, i, clamp_int(b, v, i.flag(F.SIGNED), bits, i.flag(F.TO_SIGNED)) if saturates else b.field(v, 0, bits)
    )


HANDLERS: Final[dict[str, Handler]] = {"F2F": lift_f2f, "F2I": lift_f2i, "I2F": lift_i2f, "I2I": lift_i2i}
