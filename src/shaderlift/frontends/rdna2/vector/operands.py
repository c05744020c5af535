"""Reads and writes a vector instruction's operands, with every modifier, so that handlers state only the meaning.

A source arrives as its type says: an f16 as the f32 of the same value, a 16-bit integer extended, an f64 whole. A
packed instruction's handler runs once for each half.
"""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import decoder, opcodes, operands
from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2.decoder import SDWA, Inst
from shaderlift.frontends.rdna2.memory.places import lds_place
from shaderlift.frontends.rdna2.opcodes import B16, B32, F16, F32, F64, PACKED_B16, PACKED_F16
from shaderlift.frontends.rdna2.operands import LITERAL, VGPR
from shaderlift.frontends.rdna2.variants import SIGNED
from shaderlift.frontends.rdna2.wave import DX10_CLAMP, FP16_OVERFLOW, IEEE, Wave
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FLUSH, ZERO

_DWORD: Final = 6  # In SDWA's selects, after four bytes and two words.
_KEEPS_INPUTS: Final = 0x10  # In MODE: the two bits for f32 denormals. Those for f16 and f64 are two higher.
_KEEPS_OUTPUTS: Final = 0x20


def word(wave: Wave, inst: Inst, index: i64, halves: bool = False) -> Value:
    """A source's 32 bits, after DPP and SDWA. With `halves`, an inline float is an f16."""
    code = inst.source(index)
    if code >= VGPR:
        v = wave.fetched if index == 0 and inst.form >= decoder.DPP16 else wave.vgpr(code - VGPR)
    elif code == LITERAL:
        v = wave.b.const(inst.literal)
    elif halves and operands.FIRST_FLOAT <= code <= operands.LAST_FLOAT:
        v = wave.b.const(operands.HALVES[code - operands.FIRST_FLOAT])
    elif code == operands.LDS_DIRECT and index == 0:
        v = _from_lds(wave)
    else:
        v = wave.scalar(code)
    return v if inst.form != SDWA or index > 1 else selected(wave, inst, index, v)


def _from_lds(wave: Wave) -> Value:
    """M0 has the address, and above it the size as a shift, plus 4 if signed."""
    b, m0 = wave.b, wave.sgpr(operands.M0)
    kind = wave.fn.bits(b.field(m0, 16, 3))
    if kind < 0 or kind == 3 or kind > 5:
        raise wave.refuse("the type of a direct LDS read, in M0, is reserved or only known at run time")
    size: i64 = 1 << (kind & 3)
    # Both sides, since the search for lockstep does not look at ALU instructions.
    _keep_in_step(wave)
    v = lds_place(wave, b.masked(m0, 0x10000 - size), 0).load(size)
    _keep_in_step(wave)
    return b.field(v, 0, 8 * size, kind > 3)


def _keep_in_step(wave: Wave) -> None:
    if wave.has_workgroup():
        wave.b.wave_barrier(ops.ORDER_SHARED)


def selected(wave: Wave, inst: Inst, index: i64, v: Value) -> Value:
    """The part of a source that SDWA asks for."""
    select = (f.SDWA_SRC1_SEL if index else f.SDWA_SRC0_SEL).of(inst.word)
    if select > _DWORD:
        raise wave.refuse("an SDWA select of 7 is reserved")
    signed = (f.SDWA_SRC1_SEXT if index else f.SDWA_SRC0_SEXT).of(inst.word) != 0
    return v if select == _DWORD else wave.b.field(v, _select_offset(select), 8 if select < 4 else 16, signed)


def _select_offset(select: i64) -> i64:
    return 8 * select if select < 4 else 16 * (select - 4)


def pair(wave: Wave, inst: Inst, index: i64) -> tuple[Value, Value]:
    """The words of a 64-bit source, without modifiers."""
    code, kind = inst.source(index), inst.opcode.source_type(index)
    if kind != F64 and (inst.neg | inst.abs) >> index & 1:
        raise wave.refuse("an integer operand has a float modifier")
    if code >= VGPR:
        return wave.vgpr(code - VGPR), wave.vgpr(code - VGPR + 1)
    if code == LITERAL and kind == F64:
        return ZERO, wave.b.const(inst.literal)
    return wave.scalar_pair(code, inst.literal, kind == opcodes.I64)


def first_vgpr(wave: Wave, inst: Inst) -> i64:
    """The number of a first source that can only be a vector register."""
    if inst.src0 < VGPR:
        raise wave.refuse("the first source must be a vector register")
    return inst.src0 - VGPR


def modified(b: Builder, inst: Inst, index: i64, v: Value) -> Value:
    v = b.fabs(v) if inst.abs >> index & 1 else v
    return b.fneg(v) if inst.neg >> index & 1 else v


def source(wave: Wave, inst: Inst, index: i64) -> Value:
    kind = inst.opcode.source_type(index)
    if kind == F32:
        v = word(wave, inst, index)
        if inst.neg | inst.abs:
            v = modified(wave.b, inst, index, v)
        return _flushed(wave.b, v) if wave.mode & 0x30 == _KEEPS_OUTPUTS else v
    if kind == B32 or kind == B16:
        if (inst.neg | inst.abs) >> index & 1:
            raise wave.refuse("an integer operand has a float modifier")
        v = word(wave, inst, index)
        return v if kind == B32 else wave.b.field(v, 16 * (inst.opsel >> index & 1), 16, is_signed(inst))
    if kind == F16:
        return modified(wave.b, inst, index, half(wave, word(wave, inst, index, True), inst.opsel >> index & 1))
    if kind == F64:
        _check_wide_denormals(wave)
        low, high = pair(wave, inst, index)
        return modified(wave.b, inst, index, wave.b.pack_f64(low, high))
    return packed_source(wave, inst, index, wave.part)


def is_signed(inst: Inst) -> bool:
    return inst.opcode.variant & SIGNED != 0


def high_selects(inst: Inst) -> i64:
    return f.VOP3P_OPSEL_HI.of(inst.word) | f.VOP3P_OPSEL_HI2.of(inst.word) << 2


def packed_source(wave: Wave, inst: Inst, index: i64, part: i64) -> Value:
    """What a packed source gives to the low (0) or high (1) operation."""
    is_float = inst.opcode.source_type(index) == PACKED_F16
    bits = word(wave, inst, index, is_float)
    if inst.form != decoder.LONG:
        return modified(wave.b, inst, index, half(wave, bits, part))
    which = (high_selects(inst) if part else inst.opsel) >> index & 1
    negated = (inst.abs if part else inst.neg) >> index & 1
    if is_float:
        return wave.b.fneg(half(wave, bits, which)) if negated else half(wave, bits, which)
    if negated:
        raise wave.refuse("an integer operand has a float modifier")
    return wave.b.field(bits, 16 * which, 16, is_signed(inst))


def _check_wide_denormals(wave: Wave) -> None:
    if 0 < wave.mode & 0xC0 < 0xC0:
        raise wave.refuse("f16 and f64 denormals must be kept or flushed in both operands and results")


def half(wave: Wave, bits: Value, which: i64) -> Value:
    """One half of a word as an f32, under the denormal mode."""
    b = wave.b
    _check_wide_denormals(wave)
    if wave.fn.op(bits) == ops.IOR:  # So that a half that was just merged in is found again.
        bits, which = b.field(bits, 16 * which, 16), 0
    v = b.half(bits, which)
    return b.round_half(v, FLUSH) if wave.mode64 & FLUSH else v


def _flushed(b: Builder, v: Value) -> Value:
    return b.select(b.ieq(b.masked(v, 0x7F800000), ZERO), b.masked(v, 0x80000000), v)


def mode_for(wave: Wave, kind: i64) -> i64:
    """The mode of an IR op on this type. Halves are worked on as f32, where none is a denormal."""
    return wave.mode32 if kind == F32 else wave.mode64 if kind == F64 else wave.mode64 & (ops.ROUNDING | ops.LOOSE)


def number(b: Builder, like: Value, exponent: i64) -> Value:
    """A power of two, as wide as another value."""
    return b.const64(0, (1023 + exponent) << 20) if b.fn.type(like) == ops.F64 else b.const((127 + exponent) << 23)


def accumulator(wave: Wave, inst: Inst) -> Value:
    """The destination's old value, which the `mac` instructions add to."""
    old = wave.vgpr(inst.dst)
    kind = inst.opcode.result
    return modified(wave.b, inst, 2, half(wave, old, wave.part) if kind == F16 or kind == PACKED_F16 else old)


def _scaled(wave: Wave, inst: Inst, v: Value, kind: i64) -> Value:
    # The hardware ignores an output modifier under IEEE rules, and where it would have to keep denormals.
    if not inst.omod or wave.mode & (IEEE | (_KEEPS_OUTPUTS if kind == F32 else _KEEPS_OUTPUTS << 2)):
        return v
    b, mode = wave.b, mode_for(wave, kind)
    v = b.fmul(v, number(b, v, i64(-1) if inst.omod == 3 else inst.omod), mode)
    return b.fadd(v, b.zero(b.fn.type(v)), mode & ~ops.ROUNDING)  # It never gives -0.


def _clamped(wave: Wave, inst: Inst, v: Value, kind: i64) -> Value:
    if not inst.clamp:
        return v
    clamped = wave.b.fsat(v, mode_for(wave, kind) & ~ops.ROUNDING)
    return clamped if wave.mode & DX10_CLAMP else wave.b.select(wave.b.is_nan(v), v, clamped)


def half_bits(wave: Wave, inst: Inst, v: Value, exact: bool) -> Value:
    """An f32 result as the bits of a half. `exact` says that it needs no rounding."""
    b = wave.b
    _check_wide_denormals(wave)
    v = _scaled(wave, inst, v, F16)
    if wave.mode & FP16_OVERFLOW:
        v = b.select(b.fcompare(ops.FLT, b.fabs(v), b.const(0x7F800000)), _within_halves(b, v), v)
    if not exact or inst.omod:
        v = b.round_half(v, wave.mode64 & ~ops.LOOSE)
    return b.pack_half(_clamped(wave, inst, v, F16), ZERO)


def _within_halves(b: Builder, v: Value) -> Value:
    return b.fmin(b.fmax(v, b.const(0xC77FE000)), b.const(0x477FE000))


def result(wave: Wave, inst: Inst, v: Value, exact: bool = False) -> None:
    """Write a result of any type but a 64-bit integer. A float gets the output modifiers."""
    kind = inst.opcode.result
    b = wave.b
    if kind == F32:
        if inst.omod or inst.clamp:
            v = _clamped(wave, inst, _scaled(wave, inst, v, F32), F32)
        write(wave, inst, _flushed(b, v) if wave.mode & 0x30 == _KEEPS_INPUTS else v)
    elif kind == B32:
        write(wave, inst, v)
    elif kind == F64:
        v = _clamped(wave, inst, _scaled(wave, inst, v, F64), F64)
        write_pair(wave, inst, b.f64_word(v, 0), b.f64_word(v, 1))
    else:
        bits = b.masked(v, 0xFFFF) if kind == B16 or kind == PACKED_B16 else half_bits(wave, inst, v, exact)
        if kind == B16 or kind == F16:
            write_half(wave, inst, bits, inst.opsel >> 3)
        elif wave.part == 0:
            wave.first_part = bits
        else:
            write(wave, inst, joined(b, wave.first_part, bits))


def joined(b: Builder, low: Value, high: Value) -> Value:
    """Two 16-bit values in a word."""
    fn = b.fn
    if fn.op(low) == ops.PACK_HALF and fn.op(high) == ops.PACK_HALF:
        return b.pack_half(fn.arg(low, 0), fn.arg(high, 0))
    return b.ior(low, b.shl(high, b.const(16)))


def merged_half(b: Builder, old: Value, bits: Value, which: i64) -> Value:
    return b.ior(b.masked(old, 0xFFFF), b.shl(bits, b.const(16))) if which else b.ior(b.masked(old, 0xFFFF0000), bits)


def write_half(wave: Wave, inst: Inst, bits: Value, which: i64) -> None:
    """A 16-bit result leaves the register's other half alone."""
    if inst.form == SDWA and f.SDWA_DST_SEL.of(inst.word) != _DWORD:
        write(wave, inst, bits)
    else:
        keeps = inst.form != SDWA or f.SDWA_DST_UNUSED.of(inst.word) == 2
        wave.set_vgpr(inst.dst, merged_half(wave.b, wave.vgpr(inst.dst), bits, which) if keeps else bits)


def write(wave: Wave, inst: Inst, v: Value) -> None:
    if inst.form == SDWA:
        v = placed(wave, inst, v, inst.dst)
    wave.set_vgpr(inst.dst, v)


def placed(wave: Wave, inst: Inst, v: Value, register: i64) -> Value:
    """What a register becomes when SDWA writes a result to it."""
    b = wave.b
    select, unused = f.SDWA_DST_SEL.of(inst.word), f.SDWA_DST_UNUSED.of(inst.word)
    if select > _DWORD or unused == 3:
        raise wave.refuse("this SDWA destination is reserved")
    if select == _DWORD:
        return v
    offset = _select_offset(select)
    width: i64 = 8 if select < 4 else 16
    v = b.shl(b.field(v, 0, width, unused == 1), b.const(offset))
    return b.ior(b.masked(wave.vgpr(register), ~(((1 << width) - 1) << offset)), v) if unused == 2 else v


def write_pair(wave: Wave, inst: Inst, low: Value, high: Value) -> None:
    wave.set_vgpr(inst.dst, low)
    wave.set_vgpr(inst.dst + 1, high)


def write_mask(wave: Wave, inst: Inst, bit: Value) -> None:
    """A comparison or a carry. Inactive lanes give 0."""
    if inst.sdst > operands.EXEC_HI:
        raise wave.refuse("a mask can only be written to a scalar register")
    wave.set_mask(inst.sdst, wave.b.and_(wave.enabled, bit))


def mask_source(wave: Wave, inst: Inst) -> Value:
    if inst.src2 >= VGPR:
        raise wave.refuse("a mask cannot be in a vector register")
    return wave.b.assuming(wave.enabled, wave.mask_bit(inst.src2, inst.literal))
