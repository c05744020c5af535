"""F2F, F2I, I2F and I2I."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.flags import write_flags, write_float, write_float_flags, write_integer
from shaderlift.frontends.maxwell.floats import float_mode
from shaderlift.frontends.maxwell.operands import Handler, double_b, high_word_b, source_b, with_signs
from shaderlift.frontends.nvidia.conversions import float_to_int, float_to_int64, int64_to_float, integral, to_half
from shaderlift.frontends.nvidia.floats import rounding
from shaderlift.frontends.nvidia.integers import clamp_int
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.ops import F32, F64, FALSE, ROUNDING, TRUE, ZERO

# The codes of widths, for floats and integers alike.
_BITS16: Final = 1
_BITS32: Final = 2
_BITS64: Final = 3


def _float_source(t: Thread, i: Instruction) -> Value:
    width = i.get(F.FROM)
    v = double_b(t, i) if width == _BITS64 else source_b(t, i)
    if width == _BITS16:
        # An immediate stands for both halves.
        v = t.b.half(v, 0 if i.form.b_form == F.FORM_PLAIN else i.get(F.B_PART))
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
            v = b.fmul(v, b.const(0x3F800000), mode & ~ROUNDING)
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


def lift_i2f(t: Thread, i: Instruction) -> None:
    b, signed, absolute, negate = t.b, i.flag(F.SIGNED), i.flag(F.ABS_B), i.flag(F.NEG_B)
    kind: i64 = F64 if i.get(F.TO) == _BITS64 else F32
    direction = rounding(i.get(F.ROUND))
    low = _integer_source(t, i)
    if i.get(F.FROM) != _BITS64 and not negate:
        v = b.to_float(b.iabs(low) if absolute and signed else low, signed and not absolute, direction, kind)
    elif i.get(F.FROM) != _BITS64 and direction == ops.NEAREST:
        # Subtracting from zero leaves 0 positive.
        v = b.fsub(
            b.zero(kind), b.to_float(b.iabs(low) if absolute and signed else low, signed and not absolute, 0, kind)
        )
    else:
        high = high_word_b(t, i) if i.get(F.FROM) == _BITS64 else b.sar(low, b.const(31)) if signed else ZERO
        if negate and not signed and i.get(F.FROM) == _BITS64:
            raise t.refusal("the negation of a 64-bit unsigned source is not implemented")
        flips = b.xor(b.slt(high, ZERO) if absolute and signed else FALSE, TRUE if negate else FALSE)
        high = b.select(flips, b.iadd(b.inot(high), b.as_integer(b.ieq(low, ZERO))), high)
        low = b.select(flips, b.ineg(low), low)
        v = int64_to_float(b, low, high, negate or (signed and not absolute), kind, direction)
    _write_as(t, i, to_half(b, v, direction) if i.get(F.TO) == _BITS16 else v)


def lift_i2i(t: Thread, i: Instruction) -> None:
    b, signed, to_signed = t.b, i.flag(F.SIGNED), i.flag(F.TO_SIGNED)
    bits: i64 = 8 << i.get(F.TO)
    v = _integer_source(t, i)
    if signed and i.flag(F.ABS_B):
        v, signed = b.iabs(v), False
    if not i.flag(F.SAT):
        v = b.field(b.ineg(v) if i.flag(F.NEG_B) else v, 0, bits)
    elif not i.flag(F.NEG_B):
        v = clamp_int(b, v, signed, bits, to_signed)
    else:
        # Clamp before negating, which could overflow.
        least = b.const(1 << (bits - 1) if to_signed else 0)
        greatest = b.const((1 << (bits - 1 if to_signed else bits)) - 1)
        negative = b.slt(v, ZERO) if signed else FALSE
        v = b.select(negative, b.umin(b.ineg(v), greatest), b.ineg(b.umin(v, least)))
    write_integer(t, i, v)


HANDLERS: Final[dict[str, Handler]] = {"F2F": lift_f2f, "F2I": lift_f2i, "I2F": lift_i2f, "I2I": lift_i2i}
