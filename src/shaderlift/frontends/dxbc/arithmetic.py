"""Instructions on 32-bit lanes."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.dxbc import opcodes as op
from shaderlift.frontends.dxbc.outline import derivative_detail
from shaderlift.frontends.dxbc.thread import Thread
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import ALL_BITS, Value
from shaderlift.ir.idioms import saturating_integer
from shaderlift.ir.ops import ONE, ZERO

SHIFT_MASK: Final = 31


def lift_lanes(t: Thread) -> None:
    """An instruction with one destination, each lane of which depends on the same lane of the sources."""
    program = t.program
    mask = t.mask(0)
    for position in range(1, program.count):
        t.load(position, mask)
    mode = t.mode()
    for lane in range(i64(4)):
        if mask >> lane & 1:
            t.results[lane] = _lane(t, program.opcode, lane, mode)
    t.store(0)


def _lane(t: Thread, opcode: i64, lane: i64, mode: i64) -> Value:
    b = t.b
    x = t.source(1, lane)
    y = t.source(2, lane)
    if opcode == op.MAD:
        # Fusing is the device's choice even where refactoring is not allowed; `precise` only wants it consistent.
        return b.ffma(x, y, t.source(3, lane), mode if t.is_precise() else mode | ops.LOOSE)
    if opcode == op.ADD:
        return b.fadd(x, y, mode)
    if opcode == op.MUL:
        return b.fmul(x, y, mode)
    if opcode == op.MOV:
        return x
    if opcode == op.MOVC:
        return b.select(b.ine(x, ZERO), y, t.source(3, lane))
    if opcode == op.GE:
        return b.as_mask(b.fcompare(ops.FLE, y, x, ops.FLUSH))
    if opcode == op.LT:
        return b.as_mask(b.fcompare(ops.FLT, x, y, ops.FLUSH))
    if opcode == op.EQ:
        return b.as_mask(b.fcompare(ops.FEQ, x, y, ops.FLUSH))
    if opcode == op.NE:
        return b.as_mask(b.fcompare(ops.FNEU, x, y, ops.FLUSH))
    if opcode == op.DIV:
        return b.fdiv(x, y, mode)
    if opcode == op.MIN:
        return b.fmin(x, y, mode)
    if opcode == op.MAX:
        return b.fmax(x, y, mode)
    if opcode == op.RCP:
        return b.rcp(x, mode)
    unary = _float_function(opcode)
    if unary:
        return b.unary(unary, x, mode)
    if opcode == op.FTOI or opcode == op.FTOU:
        return saturating_integer(b, x, opcode == op.FTOI)
    if opcode == op.ITOF or opcode == op.UTOF:
        return b.to_float(x, opcode == op.ITOF)
    if opcode == op.F32TOF16:
        return b.pack_half(b.round_half(x, ops.TOWARD_ZERO | ops.KEEP), ZERO)
    if opcode == op.F16TOF32:
        return b.half(x, 0)
    if opcode == op.DERIV_RTX or opcode == op.DERIV_RTX_COARSE or opcode == op.DERIV_RTX_FINE:
        return t.registers.derivatives.derivative(ops.DDX, x, derivative_detail(opcode))
    if opcode == op.DERIV_RTY or opcode == op.DERIV_RTY_COARSE or opcode == op.DERIV_RTY_FINE:
        return t.registers.derivatives.derivative(ops.DDY, x, derivative_detail(opcode))
    return _integer_lane(t, opcode, lane, x, y)


def _float_function(opcode: i64) -> i64:
    if opcode == op.RSQ:
        return ops.RSQRT
    if opcode == op.SQRT:
        return ops.SQRT
    if opcode == op.EXP:
        return ops.EXP2
    if opcode == op.LOG:
        return ops.LOG2
    if opcode == op.FRC:
        return ops.FRACT
    if opcode == op.ROUND_NE:
        return ops.ROUND
    if opcode == op.ROUND_NI:
        return ops.FLOOR
    if opcode == op.ROUND_PI:
        return ops.CEIL
    return ops.TRUNC if opcode == op.ROUND_Z else i64(0)


def _integer_lane(t: Thread, opcode: i64, lane: i64, x: Value, y: Value) -> Value:
    b = t.b
    if opcode == op.AND:
        return b.iand(x, y)
    if opcode == op.OR:
        return b.ior(x, y)
    if opcode == op.XOR:
        return b.ixor(x, y)
    if opcode == op.NOT:
        return b.inot(x)
    if opcode == op.IADD:
        return b.iadd(x, y)
    if opcode == op.INEG:
        return b.ineg(x)
    if opcode == op.IMAD or opcode == op.UMAD:
        return b.iadd(b.imul(x, y), t.source(3, lane))
    if opcode == op.ISHL:
        return b.shl(x, b.masked(y, SHIFT_MASK))
    if opcode == op.ISHR:
        return b.sar(x, b.masked(y, SHIFT_MASK))
    if opcode == op.USHR:
        return b.shr(x, b.masked(y, SHIFT_MASK))
    if opcode == op.IEQ:
        return b.as_mask(b.ieq(x, y))
    if opcode == op.INE:
        return b.as_mask(b.ine(x, y))
    if opcode == op.ILT:
        return b.as_mask(b.slt(x, y))
    if opcode == op.IGE:
        return b.as_mask(b.sle(y, x))
    if opcode == op.ULT:
        return b.as_mask(b.ult(x, y))
    if opcode == op.UGE:
        return b.as_mask(b.ule(y, x))
    if opcode == op.IMIN:
        return b.smin(x, y)
    if opcode == op.IMAX:
        return b.smax(x, y)
    if opcode == op.UMIN:
        return b.umin(x, y)
    if opcode == op.UMAX:
        return b.umax(x, y)
    if opcode == op.UBFE or opcode == op.IBFE or opcode == op.BFI:
        offset = b.masked(y, SHIFT_MASK)
        width = b.umin(b.masked(x, SHIFT_MASK), b.isub(b.const(32), offset))  # A field stops at bit 31.
        bits = t.source(3, lane)
        if opcode == op.BFI:
            return b.bfi(t.source(4, lane), bits, offset, width)
        return b.ubfe(bits, offset, width) if opcode == op.UBFE else b.sbfe(bits, offset, width)
    if opcode == op.COUNTBITS:
        return b.popcount(x)
    if opcode == op.BFREV:
        return b.bitrev(x)
    if opcode == op.FIRSTBIT_LO:
        return b.find_lsb(x)
    if opcode == op.FIRSTBIT_HI or opcode == op.FIRSTBIT_SHI:
        found = b.find_umsb(x) if opcode == op.FIRSTBIT_HI else b.find_smsb(x)
        return b.select(b.ieq(found, b.const(ALL_BITS)), found, b.isub(b.const(31), found))
    if opcode == op.MSAD:
        return _masked_sum_of_differences(b, x, y, t.source(3, lane))
    if opcode == op.CHECK_ACCESS_FULLY_MAPPED:
        return b.as_mask(b.ine(x, ZERO))
    raise t.program.refuse("the instruction is not implemented")


def _masked_sum_of_differences(b: Builder, reference: Value, source: Value, total: Value) -> Value:
    differences: Value = ZERO
    for byte in range(i64(4)):
        expected = b.field(reference, 8 * byte, 8)
        difference = b.iabs(b.isub(expected, b.field(source, 8 * byte, 8)))
        differences = b.iadd(differences, b.select(b.ieq(expected, ZERO), ZERO, difference))
    return b.select(b.carry(total, differences), b.const(ALL_BITS), b.iadd(total, differences))


def lift_dot(t: Thread) -> None:
    count = t.program.opcode - op.DP2 + 2
    t.store_all(0, t.b.fdot(load_vector(t, 1, count), load_vector(t, 2, count), t.mode()))


def load_vector(t: Thread, position: i64, count: i64) -> Value:
    """The first lanes of a source, as a tuple."""
    t.load(position, (1 << count) - 1)
    return vector_of(t, position, count)


def vector_of(t: Thread, position: i64, count: i64) -> Value:
    return t.b.vector(
        t.source(position, 0),
        t.source(position, 1) if count > 1 else i64(-1),
        t.source(position, 2) if count > 2 else i64(-1),
        t.source(position, 3) if count > 3 else i64(-1),
    )


def lift_pair(t: Thread) -> None:
    """An instruction with two destinations."""
    program = t.program
    for position in range(2, program.count):
        t.load(position, t.mask(0) | t.mask(1))
    for position in range(i64(2)):
        for lane in range(i64(4)):
            if t.mask(position) >> lane & 1:
                t.results[4 * position + lane] = _pair_lane(t, program.opcode, lane, position == 0)
    t.store(0)
    t.store(1, 4)


def _pair_lane(t: Thread, opcode: i64, lane: i64, first: bool) -> Value:
    b = t.b
    x = t.source(2, lane)
    y = t.source(3, lane)
    if opcode == op.IMUL:
        return b.smulhi(x, y) if first else b.imul(x, y)
    if opcode == op.UMUL:
        return b.umulhi(x, y) if first else b.imul(x, y)
    if opcode == op.SINCOS:
        return b.unary(ops.SIN if first else ops.COS, x, t.mode())
    if opcode == op.UDIV:
        by_zero = b.ieq(y, ZERO)
        divisor = b.select(by_zero, ONE, y)  # A driver that saw a division by y would take y to be non-zero.
        return b.select(by_zero, b.const(ALL_BITS), b.udiv(x, divisor) if first else b.urem(x, divisor))
    if opcode == op.UADDC:
        return b.iadd(x, y) if first else b.as_integer(b.carry(x, y))
    if opcode == op.USUBB:
        return b.isub(x, y) if first else b.as_integer(b.ult(x, y))
    swapped = b.ine(x, ZERO)
    return b.select(swapped, t.source(4, lane), y) if first else b.select(swapped, y, t.source(4, lane))
