"""Integer multiplication."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell import products
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.flags import write_integer
from shaderlift.frontends.maxwell.integers import add, add_with_carry
from shaderlift.frontends.maxwell.operands import Handler, source_a, source_b, source_c
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ZERO


def high_product(b: Builder, x: Value, x_signed: bool, y: Value, y_signed: bool) -> Value:
    if x_signed == y_signed:
        return b.smulhi(x, y) if x_signed else b.umulhi(x, y)
    if y_signed:
        x, y = y, x
    return b.isub(b.umulhi(x, y), b.iand(b.sar(x, b.const(31)), y))


def _product(t: Thread, i: Instruction) -> Value:
    x, y = source_a(t, i), source_b(t, i)
    return high_product(t.b, x, i.flag(F.SIGNED), y, i.flag(F.B_SIGNED)) if i.flag(F.HI) else t.b.imul(x, y)


def lift_imul(t: Thread, i: Instruction) -> None:
    write_integer(t, i, _product(t, i))


def lift_imad(t: Thread, i: Instruction) -> None:
    b, negate, subtract = t.b, i.flag(F.NEG_A), i.flag(F.NEG_C)
    if i.flag(F.SAT) and not (i.flag(F.HI) and i.flag(F.SIGNED) and i.flag(F.B_SIGNED)):
        raise t.refusal("SAT is only defined for the high word of a signed product")
    if i.flag(F.HI) and negate and not i.flag(F.X):
        if subtract:
            raise t.refusal("what PO does to the high word is not known")
        borrowless = b.ieq(b.imul(source_a(t, i), source_b(t, i)), ZERO)
        add_with_carry(t, i, b.inot(_product(t, i)), source_c(t, i), borrowless)
    else:
        add(t, i, _product(t, i), source_c(t, i), negate, subtract)


def _part(b: Builder, v: Value, part: i64, signed: bool) -> Value:
    """All 32 bits, the low 24, the low 16 or the high 16."""
    return v if part == 0 else b.field(v, 16 if part == 3 else 0, 24 if part == 1 else 16, signed)


def lift_imadsp(t: Thread, i: Instruction) -> None:
    b, x_signed, y_signed = t.b, i.flag(F.SIGNED), i.flag(F.B_SIGNED)
    x = _part(b, source_a(t, i), i.get(F.A_PART) >> 1, x_signed)
    y = _part(b, source_b(t, i), (i.get(F.B_PART) >> 1) + 1, y_signed)
    add(t, i, b.imul(x, y), _part(b, source_c(t, i), i.get(F.C_PART), x_signed or y_signed), False, False)


def lift_xmad(t: Thread, i: Instruction) -> None:
    b, shape = t.b, products.shape_of(i)
    x, y, z = source_a(t, i), source_b(t, i), source_c(t, i)
    chained = i.flag(F.CC) or i.flag(F.X)
    result = NONE if chained else products.whole_low_product(t, i, shape, x, y, z)
    if result != NONE:
        t.set_reg(i.get(F.D), result)
        return
    left = b.field(x, 16 * i.get(F.A_PART), 16, i.flag(F.SIGNED))
    right = b.field(y, 16 * i.get(F.B_PART), 16, i.flag(F.B_SIGNED))
    product = b.imul(left, right)
    if shape & products.SHIFTED:
        product = b.shl(product, b.const(16))
    addend = z
    mode = shape >> products.MODE_SHIFT << products.MODE_SHIFT
    if mode == products.C_LOW or mode == products.C_HIGH:
        addend = b.field(z, 0 if mode == products.C_LOW else 16, 16)
    elif mode == products.C_PLUS_B:
        addend = b.iadd(z, b.shl(y, b.const(16)))
    elif mode == products.C_SIGN_FIX:
        addend = b.iadd(b.iadd(z, _sign_fix(b, left, y)), _sign_fix(b, right, x))
    result = add(t, i, product, addend, False, False) if chained else b.iadd(product, addend)
    if shape & products.MERGED:
        result = b.bfi(result, y, b.const(16), b.const(16))
    if not chained:
        products.note_product(t, i, shape, x, y, z, result)
    t.set_reg(i.get(F.D), result)


def _sign_fix(b: Builder, factor: Value, other: Value) -> Value:
    """The sign bits of this factor times the other register's low half, which IADD3.RS adds as if unsigned."""
    return b.select(b.and_(b.slt(factor, ZERO), b.ine(b.masked(other, 0xFFFF), ZERO)), b.const(-0x10000), ZERO)


HANDLERS: Final[dict[str, Handler]] = {
    "IMUL": lift_imul,
    "IMUL32I": lift_imul,
    "IMAD": lift_imad,
    "IMAD32I": lift_imad,
    "IMADSP": lift_imadsp,
    "XMAD": lift_xmad,
}
