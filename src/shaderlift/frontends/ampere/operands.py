"""Reads an instruction's sources and writes its results, on either datapath and in every layout."""

from collections.abc import Callable
from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere.decoder import Instruction
from shaderlift.frontends.ampere.templates import CONSTANT, IMMEDIATE, REGISTER, UNIFORM
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir.function import Value
from shaderlift.ir.ops import ZERO

Handler = Callable[[Thread, Instruction], None]

_HANDLE_ADDRESS_BITS: Final = 13  # In the high word of a bindless bank's handle; the size is above them.


def register(t: Thread, i: Instruction, number: i64, part: i64 = 0) -> Value:
    """Word `part` of the operand that starts at a register of the instruction's own datapath."""
    return t.uniform((number & 63) + part) if i.form.uniform else t.reg(number + part)


def source_a(t: Thread, i: Instruction, part: i64 = 0) -> Value:
    return register(t, i, i.get(F.RA), part)


def wide(t: Thread, i: Instruction, part: i64 = 0) -> Value:
    """What is in B's place. An immediate is one word, whatever `part` is."""
    kind = i.form.wide
    if kind == REGISTER:
        return t.reg(i.get(F.RB) + part)
    if kind == IMMEDIATE:
        return t.b.const(i.get(F.IMMEDIATE))
    if kind == CONSTANT:
        return t.constant(i.get(F.BANK), 4 * (i.get(F.BANK_WORD) + part))
    if kind == UNIFORM:
        return t.uniform(i.get(F.URB) + part)
    return bindless_constant(t, i.get(F.URB), t.b.const(4 * (i.get(F.BANK_WORD) + part)))


def source_b(t: Thread, i: Instruction) -> Value:
    """The second of three sources."""
    return register(t, i, i.get(F.RC)) if i.form.swapped else wide(t, i)


def source_c(t: Thread, i: Instruction, part: i64 = 0) -> Value:
    return wide(t, i, part) if i.form.swapped else register(t, i, i.get(F.RC), part)


def wide_flag(i: Instruction, field: i64) -> bool:
    """A modifier of what is in B's place. An immediate has none: the bits are its own."""
    return i.form.wide != IMMEDIATE and i.flag(field)


def negates_c(i: Instruction) -> bool:
    return wide_flag(i, F.NEG_B) if i.form.swapped else i.flag(F.NEG_C)


def modified(t: Thread, v: Value, absolute: bool, negated: bool) -> Value:
    if absolute:
        v = t.b.fabs(v)
    return t.b.fneg(v) if negated else v


def float_a(t: Thread, i: Instruction) -> Value:
    return modified(t, t.reg(i.get(F.RA)), i.flag(F.ABS_A), i.flag(F.NEG_A))


def float_wide(t: Thread, i: Instruction) -> Value:
    return modified(t, wide(t, i), wide_flag(i, F.ABS_B), wide_flag(i, F.NEG_B))


def float_narrow(t: Thread, i: Instruction) -> Value:
    """The register in C's place."""
    return modified(t, t.reg(i.get(F.RC)), i.flag(F.ABS_C), i.flag(F.NEG_C))


def double_a(t: Thread, i: Instruction) -> Value:
    return modified(t, t.double(i.get(F.RA)), i.flag(F.ABS_A), i.flag(F.NEG_A))


def wide_pair(t: Thread, i: Instruction) -> tuple[Value, Value]:
    """A conversion's or a double's 64 bits. An immediate, or a constant at an odd word, is the high word alone."""
    kind = i.form.wide
    if kind == IMMEDIATE or (kind != REGISTER and kind != UNIFORM and i.get(F.BANK_WORD) & 1):
        return ZERO, wide(t, i)
    return wide(t, i), wide(t, i, 1)


def double_wide(t: Thread, i: Instruction) -> Value:
    low, high = wide_pair(t, i)
    return modified(t, t.b.pack_f64(low, high), wide_flag(i, F.ABS_B), wide_flag(i, F.NEG_B))


def double_narrow(t: Thread, i: Instruction) -> Value:
    return modified(t, t.double(i.get(F.RC)), i.flag(F.ABS_C), i.flag(F.NEG_C))


def write(t: Thread, i: Instruction, v: Value, part: i64 = 0) -> None:
    if i.form.uniform:
        t.set_uniform(i.get(F.URD) + part, v)
    else:
        t.set_reg(i.get(F.RD) + part, v)


def predicate(t: Thread, i: Instruction, field: i64) -> Value:
    return t.uniform_pred(i.get(field)) if i.form.uniform else t.pred(i.get(field))


def write_predicate(t: Thread, i: Instruction, field: i64, v: Value) -> None:
    if i.form.uniform:
        t.set_uniform_pred(i.get(field), v)
    else:
        t.set_pred(i.get(field), v)


def bindless_constant(t: Thread, handle: i64, byte: Value) -> Value:
    """A word of the bank whose address and size, both in sixteens of bytes, are in a pair of uniform registers."""
    b = t.b
    first, second = t.uniform(handle), t.uniform(handle + 1)
    base = b.shl(first, b.const(4))
    byte = b.masked(byte, ~3)
    high = b.ior(b.shl(b.field(second, 0, _HANDLE_ADDRESS_BITS), b.const(4)), b.shr(first, b.const(28)))
    word = b.global_load(b.iadd(base, byte), b.iadd(high, b.as_integer(b.carry(base, byte))), 0)
    return b.select(b.ult(b.shr(byte, b.const(4)), b.shr(second, b.const(_HANDLE_ADDRESS_BITS))), word, ZERO)
