"""Conversions between floats and integers, and packing."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import opcodes
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.variants import OPERATION
from shaderlift.frontends.rdna2.vector import operands
from shaderlift.frontends.rdna2.vector.operands import is_signed, joined, result, source, write
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import saturating_integer
from shaderlift.ir.ops import FLUSH, ROUNDING, ZERO

_HALF: Final = 0x3F000000


def clamped(b: Builder, v: Value, bits: i64, signed: bool) -> Value:
    """A signed integer, brought within the range of a narrower one."""
    top = b.const((1 << bits - 1 if signed else 1 << bits) - 1)
    return b.smin(b.smax(v, b.const(-1 << bits - 1) if signed else ZERO), top)


def resize(wave: Wave, inst: Inst) -> None:
    b, opcode = wave.b, inst.opcode
    v = source(wave, inst, 0)
    if opcode.result == opcodes.F64:
        v = b.widen(v, wave.mode32)
    elif opcode.type0 == opcodes.F64:
        v = b.narrow(v, wave.mode32)
    result(wave, inst, v)


def to_float(wave: Wave, inst: Inst) -> None:
    kind: i64 = ops.F64 if inst.opcode.result == opcodes.F64 else ops.F32
    result(wave, inst, wave.b.to_float(source(wave, inst, 0), is_signed(inst), wave.mode32, kind))


def byte_to_float(wave: Wave, inst: Inst) -> None:
    result(wave, inst, wave.b.to_float(wave.b.field(source(wave, inst, 0), 8 * inst.opcode.variant, 8), False))


def offset_to_float(wave: Wave, inst: Inst) -> None:
    """Four signed bits, in sixteenths."""
    b = wave.b
    result(wave, inst, b.fmul(b.to_float(b.field(source(wave, inst, 0), 0, 4, True), True), b.const(0x3D800000)))


def to_integer(wave: Wave, inst: Inst) -> None:
    """Truncates, or with FLOOR rounds down, or with ROUND to the nearest, a half going up."""
    b, op = wave.b, inst.opcode.variant & OPERATION
    v = source(wave, inst, 0)
    if op:
        mode = wave.mode32 & ~ROUNDING
        floor = b.unary(ops.FLOOR, v, mode)
        goes_up = b.fcompare(ops.FLE, b.const(_HALF), b.fsub(v, floor, mode))
        v = floor if op == ops.FLOOR else b.select(goes_up, b.fadd(floor, b.const(0x3F800000)), floor)
    if inst.opcode.result == opcodes.B16:
        result(wave, inst, clamped(b, saturating_integer(b, v, True), 16, is_signed(inst)))
    else:
        result(wave, inst, saturating_integer(b, v, is_signed(inst)))


def _normalized(b: Builder, v: Value, signed: bool) -> Value:
    if signed:
        v = b.select(b.is_nan(v), ZERO, b.fmin(b.fmax(v, b.const(0xBF800000)), b.const(0x3F800000)))
    scaled = b.fmul(v if signed else b.fsat(v), b.const(0x46FFFE00 if signed else 0x477FFF00))
    return b.masked(b.to_integer(b.unary(ops.ROUND, scaled), signed), 0xFFFF)


def to_normalized(wave: Wave, inst: Inst) -> None:
    """One float or two, to 16-bit snorm or unorm."""
    b = wave.b
    v = _normalized(b, source(wave, inst, 0), is_signed(inst))
    if inst.opcode.sources == 2:
        v = joined(b, v, _normalized(b, source(wave, inst, 1), is_signed(inst)))
    result(wave, inst, v)


def pack_toward_zero(wave: Wave, inst: Inst) -> None:
    b, mode = wave.b, ops.TOWARD_ZERO | wave.mode64 & FLUSH
    low, high = source(wave, inst, 0), source(wave, inst, 1)
    if inst.omod:
        raise wave.refuse("the manuals do not say what an output modifier does to two halves")
    if inst.clamp:
        low, high = b.fsat(low), b.fsat(high)
    write(wave, inst, b.pack_half(b.round_half(low, mode), b.round_half(high, mode)))


def half_source_bits(wave: Wave, inst: Inst, index: i64) -> Value:
    """An f16 source as its bits, which keeps a NaN's."""
    b = wave.b
    bits = b.field(operands.word(wave, inst, index, True), 16 * (inst.opsel >> index & 1), 16)
    bits = b.masked(bits, 0x7FFF) if inst.abs >> index & 1 else bits
    return b.ixor(bits, b.const(0x8000)) if inst.neg >> index & 1 else bits


def pack_halves(wave: Wave, inst: Inst) -> None:
    if wave.mode64 & FLUSH or inst.clamp or inst.omod:
        low = operands.half_bits(wave, inst, source(wave, inst, 0), True)
        high = operands.half_bits(wave, inst, source(wave, inst, 1), True)
    else:
        low, high = half_source_bits(wave, inst, 0), half_source_bits(wave, inst, 1)
    write(wave, inst, joined(wave.b, low, high))


def _narrowed(b: Builder, v: Value, signed: bool) -> Value:
    return b.masked(clamped(b, v, 16, True), 0xFFFF) if signed else b.umin(v, b.const(0xFFFF))


def pack_integers(wave: Wave, inst: Inst) -> None:
    b, signed = wave.b, is_signed(inst)
    write(
        wave, inst, joined(b, _narrowed(b, source(wave, inst, 0), signed), _narrowed(b, source(wave, inst, 1), signed))
    )


def pack_bytes(wave: Wave, inst: Inst) -> None:
    """Two signed halves, saturated to unsigned bytes."""
    b, v = wave.b, source(wave, inst, 0)
    low, high = clamped(b, b.field(v, 0, 16, True), 8, False), clamped(b, b.field(v, 16, 16, True), 8, False)
    result(wave, inst, b.ior(low, b.shl(high, b.const(8))))


def insert_byte(wave: Wave, inst: Inst) -> None:
    b = wave.b
    v = b.fmin(b.fmax(source(wave, inst, 0), ZERO), b.const(0x437F0000))
    place = b.shl(b.masked(source(wave, inst, 1), 3), b.const(3))
    write(wave, inst, b.bfi(source(wave, inst, 2), b.to_integer(b.unary(ops.ROUND, v), False), place, b.const(8)))
