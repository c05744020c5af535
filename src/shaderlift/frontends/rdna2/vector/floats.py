"""Float arithmetic at all three widths, packed and mixed."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import opcodes
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.opcodes import F32, F64
from shaderlift.frontends.rdna2.variants import OPERATION, SWAP
from shaderlift.frontends.rdna2.vector import operands
from shaderlift.frontends.rdna2.vector.lanes import derivative
from shaderlift.frontends.rdna2.vector.operands import accumulator, mode_for, result, source
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import either_is_zero, multiply_zero_wins
from shaderlift.ir.ops import FLUSH, KEEP, NONE, ROUNDING, ZERO

# Variants of `multiply_add`.
UNFUSED: Final = 1
LEGACY: Final = 2
# Of `mixed`.
TO_LOW: Final = 1
TO_HIGH: Final = 2

_TAU: Final = 0x40C90FDB
_LOWEST: Final = 0xFF7FFFFF


def add(wave: Wave, inst: Inst) -> None:
    mode = mode_for(wave, inst.opcode.result)
    result(wave, inst, wave.b.fadd(source(wave, inst, 0), source(wave, inst, 1), mode))


def subtract(wave: Wave, inst: Inst) -> None:
    x, y = source(wave, inst, 0), source(wave, inst, 1)
    if inst.opcode.variant & SWAP:
        x, y = y, x
    difference = derivative(wave, x, y) if wave.program.uses_quads and inst.opcode.result == F32 else NONE
    result(wave, inst, difference if difference else wave.b.fsub(x, y, mode_for(wave, inst.opcode.result)))


def multiply(wave: Wave, inst: Inst) -> None:
    mode = mode_for(wave, inst.opcode.result)
    result(wave, inst, wave.b.fmul(source(wave, inst, 0), source(wave, inst, 1), mode))


def multiply_legacy(wave: Wave, inst: Inst) -> None:
    result(wave, inst, multiply_zero_wins(wave.b, source(wave, inst, 0), source(wave, inst, 1), wave.mode32))


def multiply_for_lighting(wave: Wave, inst: Inst) -> None:
    b, mode = wave.b, wave.mode32
    x, y, z = source(wave, inst, 0), source(wave, inst, 1), source(wave, inst, 2)
    lit = b.and_(b.fcompare(ops.FLT, b.const(_LOWEST), y), b.fcompare(ops.FLT, ZERO, z, mode & ~ROUNDING))
    result(wave, inst, b.select(lit, multiply_zero_wins(b, x, y, mode), b.const(_LOWEST)))


def multiply_add(wave: Wave, inst: Inst) -> None:
    b, opcode = wave.b, inst.opcode
    x, y = source(wave, inst, 0), source(wave, inst, 1)
    z = source(wave, inst, 2) if opcode.sources == 3 else accumulator(wave, inst)
    mode = mode_for(wave, opcode.result)
    if opcode.variant & UNFUSED:
        mode = mode & ~KEEP | FLUSH  # These have no denormals in any mode.
        total = b.fadd(multiply_zero_wins(b, x, y, mode) if opcode.variant & LEGACY else b.fmul(x, y, mode), z, mode)
    elif opcode.variant & LEGACY:
        zero = either_is_zero(b, x, y, mode)
        total = b.ffma(b.select(zero, ZERO, x), b.select(zero, ZERO, y), z, mode)
    elif opcode.result == F32 or opcode.result == F64:
        total = b.ffma(x, y, z, mode)
    else:
        total = b.ffma_half(x, y, z, wave.mode64 & ~ops.LOOSE)
    result(wave, inst, total, True)


def mixed(wave: Wave, inst: Inst) -> None:
    """An f32 fma whose sources may each be a half; `neg_hi` means `abs`."""
    b = wave.b
    terms: list[Value] = []
    for index in range(3):
        is_half = operands.high_selects(inst) >> index & 1 != 0
        v = operands.word(wave, inst, index, is_half)
        terms.append(
            operands.modified(b, inst, index, operands.half(wave, v, inst.opsel >> index & 1) if is_half else v)
        )
    total = b.ffma(terms[0], terms[1], terms[2], wave.mode32)
    if inst.opcode.variant:
        operands.write_half(wave, inst, operands.half_bits(wave, inst, total, False), inst.opcode.variant >> 1)
    else:
        result(wave, inst, total)


def dot(wave: Wave, inst: Inst) -> None:
    b = wave.b
    total = accumulator(wave, inst) if inst.opcode.sources == 2 else operands.word(wave, inst, 2)
    if inst.opcode.sources == 3 and inst.neg & 4:
        total = b.fneg(total)
    mode = wave.mode32 & ~KEEP | FLUSH
    for part in range(2):
        x, y = operands.packed_source(wave, inst, 0, part), operands.packed_source(wave, inst, 1, part)
        total = b.fadd(b.fmul(x, y, mode), total, mode)  # The product of two halves is exact.
    result(wave, inst, total)


def _extreme(b: Builder, is_least: bool, x: Value, y: Value, mode: i64) -> Value:
    return b.fmin(x, y, mode) if is_least else b.fmax(x, y, mode)


def extreme(wave: Wave, inst: Inst) -> None:
    """The least or greatest of two or three."""
    b, is_least = wave.b, inst.opcode.variant == ops.FMIN
    mode = mode_for(wave, inst.opcode.result) & ~ROUNDING
    x, y = source(wave, inst, 0), source(wave, inst, 1)
    v = x if x == y and not mode & FLUSH else _extreme(b, is_least, x, y, mode)
    result(wave, inst, _extreme(b, is_least, v, source(wave, inst, 2), mode) if inst.opcode.sources == 3 else v, True)


def median(wave: Wave, inst: Inst) -> None:
    """With a NaN among them, it is the least of the others."""
    b, fn = wave.b, wave.fn
    mode = mode_for(wave, inst.opcode.result) & ~ROUNDING
    x, y, z = source(wave, inst, 0), source(wave, inst, 1), source(wave, inst, 2)
    if fn.is_const(x):
        x, y = y, x
    if fn.is_const(x):
        x, z = z, x
    if fn.is_const(y) and fn.is_const(z) and b.fcompare(ops.FLE, z, y) == ops.TRUE:
        y, z = z, y
    if fn.is_const(y) and fn.is_const(z) and b.fcompare(ops.FLE, y, z) == ops.TRUE:
        result(wave, inst, b.fmin(b.fmax(x, y, mode), z, mode), True)
        return
    low = b.fmin(x, y, mode)
    middle = b.fmax(low, b.fmin(b.fmax(x, y, mode), z, mode), mode)
    has_nan = b.or_(b.or_(b.is_nan(x), b.is_nan(y)), b.is_nan(z))
    result(wave, inst, b.select(has_nan, b.fmin(low, z, mode), middle), True)


def integral(wave: Wave, inst: Inst) -> None:
    mode = mode_for(wave, inst.opcode.result) & ~ROUNDING
    result(wave, inst, wave.b.unary(inst.opcode.variant, source(wave, inst, 0), mode), True)


def fraction(wave: Wave, inst: Inst) -> None:
    """Just below 1 where a tiny negative number would round up to it."""
    b, kind = wave.b, inst.opcode.result
    v = b.unary(ops.FRACT, source(wave, inst, 0), mode_for(wave, kind))
    top = b.const64(-1, 0x3FEFFFFF) if kind == F64 else b.const(0x3F7FFFFF if kind == F32 else 0x3F7FE000)
    result(wave, inst, b.select(b.fcompare(ops.FLT, top, v), top, v))


def transcendental(wave: Wave, inst: Inst) -> None:
    """At 32 bits, these have no denormals in any mode. FDIV stands for the reciprocal."""
    b, kind, op = wave.b, inst.opcode.result, inst.opcode.variant & OPERATION
    mode = mode_for(wave, kind) & ~ROUNDING
    if kind == opcodes.F32:
        mode = mode & ~KEEP | FLUSH
    x = source(wave, inst, 0)
    result(wave, inst, b.rcp(x, mode) if op == ops.FDIV else b.unary(op, x, mode))


def trigonometric(wave: Wave, inst: Inst) -> None:
    """The angle is in turns. Taking the whole ones off is exact, and leaves the range in which hosts are precise."""
    b = wave.b
    mode = mode_for(wave, inst.opcode.result) & ~ROUNDING
    turns = source(wave, inst, 0)
    whole = b.unary(ops.ROUND, turns, mode)
    # Adding +0 makes a zero of whole turns positive, so that the sine of -0 stays -0.
    turns = b.fsub(turns, b.fadd(whole, ZERO, mode) if inst.opcode.variant == ops.SIN else whole, mode)
    result(wave, inst, b.unary(inst.opcode.variant, b.fmul(turns, b.const(_TAU), mode), mode))
