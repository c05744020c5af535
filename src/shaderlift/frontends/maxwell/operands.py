"""Reads an instruction's sources, whichever form it has."""

from collections.abc import Callable

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir.function import Value
from shaderlift.ir.ops import ZERO

Handler = Callable[[Thread, Instruction], None]


def source_a(t: Thread, i: Instruction) -> Value:
    return t.reg(i.get(F.A))


def source_b(t: Thread, i: Instruction) -> Value:
    form = i.form.b_form
    if form == F.FORM_REGISTER:
        return t.reg(i.get(F.B))
    if form == F.FORM_CONSTANT:
        return t.constant(i.get(F.BANK), i.get(F.WORD) * 4)
    bits = i.get(F.IMM)
    if form == F.FORM_INT20:
        bits -= i.get(F.IMM_SIGN) << 19
    elif form == F.FORM_HIGH20:
        bits = bits << 12 | i.get(F.IMM_SIGN) << 31
    elif form == F.FORM_HALVES:
        bits |= i.get(F.IMM_HIGH) << 16
    elif form == F.FORM_SHORT_HALVES:
        bits = bits << 6 | i.get(F.IMM_HIGH) << 22 | i.get(F.IMM_SIGN) << 31
    return t.b.const(bits)


def source_c(t: Thread, i: Instruction) -> Value:
    return t.constant(i.get(F.BANK), i.get(F.WORD) * 4) if i.flag(F.C_CONSTANT) else t.reg(i.get(F.C))


def _constant_pair(t: Thread, i: Instruction) -> tuple[Value, Value]:
    """At an odd word there is only the high half."""
    bank, word = i.get(F.BANK), i.get(F.WORD)
    return ZERO if word & 1 else t.constant(bank, word * 4), t.constant(bank, (word | 1) * 4)


def pair_b(t: Thread, i: Instruction) -> tuple[Value, Value]:
    """The low and high words of a 64-bit source. An immediate is the high word, of an integer too."""
    if i.form.b_form == F.FORM_REGISTER:
        return t.reg(i.get(F.B)), t.reg(i.get(F.B) + 1)
    return _constant_pair(t, i) if i.form.b_form == F.FORM_CONSTANT else (ZERO, source_b(t, i))


def double_b(t: Thread, i: Instruction) -> Value:
    low, high = pair_b(t, i)
    return t.b.pack_f64(low, high)


def double_c(t: Thread, i: Instruction) -> Value:
    if not i.flag(F.C_CONSTANT):
        return t.double(i.get(F.C))
    low, high = _constant_pair(t, i)
    return t.b.pack_f64(low, high)


def with_signs(t: Thread, i: Instruction, v: Value, absolute: i64, negate: i64) -> Value:
    """A float under the modifiers in these two fields."""
    if i.flag(absolute):
        v = t.b.fabs(v)
    return t.b.fneg(v) if i.flag(negate) else v
