"""The condition code. Only the flags that some instruction of the program reads are ever computed."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.nvidia.thread import PT, Thread
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, TRUE, ZERO

# The first four are in the order of P2R's bits.
IS_ZERO: Final = 0
SIGN: Final = 1
CARRY: Final = 2
OVERFLOW: Final = 3
# What one instruction passes to its own `.X` form: IADD3 a carry of two, and LEA that its sum is in the shared window.
DOUBLE_CARRY: Final = 4
IN_WINDOW: Final = 5

_Z: Final = 1
_S: Final = 2
_C: Final = 4
_O: Final = 8
_ZSO: Final = 11
# The flags that each condition reads.
_READ_BY: Final = [
    *(0, _ZSO, _Z | _S, _ZSO, _ZSO, _Z, _S | _O, _Z | _S, _Z | _S, _S | _O, _Z, _ZSO, _ZSO, _Z | _S, _ZSO, 0),
    *(_O, _C, _S, _Z | _C, _Z | _C, _S, _C, _O, 0, 0, 0, 0, 0, 0, _Z | _S, _Z | _S),
]


def flags_read_by(i: Instruction) -> i64:
    """A bit for each flag."""
    mnemonic = i.form.mnemonic
    if i.has(F.CONDITION):
        return _READ_BY[i.get(F.CONDITION)]
    if i.flag(F.EXTEND):
        return _Z | _S
    if i.flag(F.X):
        if i.has(F.RELATION):
            return _Z | _C
        if i.has(F.TEST):
            return _Z
        if mnemonic == "LEA" and i.get(F.P) != PT:
            return _C | 1 << IN_WINDOW
        return _C | 1 << DOUBLE_CARRY if mnemonic == "IADD3" else _C
    return _Z | _S | _C | _O if mnemonic == "P2R" and i.flag(F.MODE) else 0


def is_read(t: Thread, flag: i64) -> bool:
    return t.flags_read >> flag & 1 != 0


def read_flag(t: Thread, flag: i64) -> Value:
    return t.seen(t.flags.read(flag))


def write_flag(t: Thread, flag: i64, v: Value) -> None:
    if is_read(t, flag):
        t.flags.write(flag, v if t.guard == TRUE else t.guarded(v, t.flags.read(flag)))


def write_flags(t: Thread, is_zero: Value, sign: Value, carry: Value = FALSE, overflow: Value = FALSE) -> None:
    write_flag(t, IS_ZERO, is_zero)
    write_flag(t, SIGN, sign)
    write_flag(t, CARRY, carry)
    write_flag(t, OVERFLOW, overflow)
    write_flag(t, DOUBLE_CARRY, FALSE)


def write_integer(t: Thread, i: Instruction, v: Value, carry: Value = FALSE, overflow: Value = FALSE) -> None:
    """The result, and its flags if the instruction sets them.

    With `.X`, zero means that all words so far were, unless the result is the outcome of a comparison.
    """
    if i.flag(F.CC):
        b = t.b
        is_zero = b.ieq(v, ZERO) if is_read(t, IS_ZERO) else FALSE
        if is_zero != FALSE and i.flag(F.X) and not i.has(F.RELATION):
            is_zero = b.and_(is_zero, read_flag(t, IS_ZERO))
        write_flags(t, is_zero, b.slt(v, ZERO) if is_read(t, SIGN) else FALSE, carry, overflow)
    t.set_reg(i.get(F.D), v)


def write_float(t: Thread, i: Instruction, v: Value) -> None:
    """Likewise, of either width."""
    if i.flag(F.CC):
        write_float_flags(t, v)
    if t.b.fn.type(v) == ops.F64:
        t.set_double(i.get(F.D), v)
    else:
        t.set_reg(i.get(F.D), v)


def write_float_flags(t: Thread, v: Value) -> None:
    """A NaN sets both zero and sign."""
    b = t.b
    zero = b.zero(b.fn.type(v))
    write_flags(t, b.fcompare(ops.FEQU, v, zero, ops.KEEP), b.fcompare(ops.FLTU, v, zero, ops.KEEP))


def condition(t: Thread, code: i64) -> Value:
    """Whether one of the 32 conditions holds."""
    if code == 15 or code == 0:
        return TRUE if code else FALSE
    b, read = t.b, _READ_BY[code]
    z = read_flag(t, IS_ZERO) if read & _Z else FALSE
    s = read_flag(t, SIGN) if read & _S else FALSE
    c = read_flag(t, CARRY) if read & _C else FALSE
    o = read_flag(t, OVERFLOW) if read & _O else FALSE
    # Up to OFT, conditions come in pairs of which the second negates the first.
    if code < 24:
        pair = min(code, 15 - code) if code < 16 else max(code, 39 - code)
        if pair == 1:  # LT
            holds = b.xor(b.and_(s, b.not_(z)), o)
        elif pair == 2:  # EQ
            holds = b.and_(z, b.not_(s))
        elif pair == 3:  # LE
            holds = b.xor(s, b.or_(z, o))
        elif pair == 4:  # GT
            holds = b.not_(b.or_(b.xor(s, o), z))
        elif pair == 5:  # NE
            holds = b.not_(z)
        elif pair == 6:  # GE
            holds = b.not_(b.xor(s, o))
        elif pair == 7:  # NUM
            holds = b.not_(b.and_(s, z))
        elif pair == 20:  # HI
            holds = b.and_(c, b.not_(z))
        else:  # SFT, HS, OFT
            holds = s if pair == 21 else c if pair == 22 else o
        return holds if pair == code else b.not_(holds)
    if code >= 30:  # RLE, RGT
        return b.or_(s, z) if code == 30 else b.not_(b.or_(s, z))
    if code == 25 or code == 28:
        # "The whole primitive is clipped away" lets a shader stop early. Going on instead draws the same picture.
        return FALSE
    raise t.refusal("this condition asks the clipper's state, which a host does not have")
