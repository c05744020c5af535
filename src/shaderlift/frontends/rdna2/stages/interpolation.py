"""The v_interp instructions. `attributes.py` later makes built-in interpolation of them where it can."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import decoder
from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.operands import VGPR
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.conversions import ONE_BITS
from shaderlift.frontends.rdna2.stages.inputs import Input, input_of
from shaderlift.frontends.rdna2.vector import operands
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops, ports
from shaderlift.ir.function import Value
from shaderlift.ir.ops import F32, ZERO

_FIRST: Final = 0
_SECOND: Final = 1
_MOVE: Final = 2
_LONG_FIRST: Final = 0x200
_HALF_FIRST: Final = 0x342
_HALF_FIRST_FROM_REGISTER: Final = 0x343


def lift_interp(wave: Wave, inst: Inst) -> None:
    if wave.shader.stage != "ps":
        raise wave.refuse("only a pixel shader can interpolate, and the job's `stage` is not ps")
    word = inst.word
    if inst.form != decoder.LONG:
        step, source, target = f.VINTRP_OP.of(word), f.VINTRP_VSRC.of(word), f.VINTRP_VDST.of(word)
        form = f.VINTRP_ATTR.of(word) << 2 | f.VINTRP_CHANNEL.of(word)
        wave.set_vgpr(target, _step(wave, step, form, wave.vgpr(source) if step != _MOVE else source, target))
        return
    form = (inst.src0 & 63) << 2 | inst.src0 >> 6 & 3
    step = inst.opcode.key - _LONG_FIRST
    if step <= _MOVE:
        weight = inst.src1 & (VGPR - 1) if step == _MOVE else operands.source(wave, inst, 1)
        operands.result(wave, inst, _step(wave, step, form, weight, inst.dst))
        return
    form |= p.HALF_ATTRIBUTE | (p.HIGH_HALF if inst.src0 >> 8 else 0)
    weight = operands.source(wave, inst, 1)
    base = _parameter(wave, form, p.P0) if inst.opcode.key == _HALF_FIRST else operands.source(wave, inst, 2)
    slope = _parameter(wave, form, p.P10 if inst.opcode.key <= _HALF_FIRST_FROM_REGISTER else p.P20)
    operands.result(wave, inst, base if slope == ZERO else wave.b.ffma(slope, weight, base))


def _step(wave: Wave, step: i64, form: i64, weight: Value, target: i64) -> Value:
    """For a move, `weight` is the number of the parameter."""
    if step == _MOVE:
        if weight > p.P0:
            raise wave.refuse("names a parameter that does not exist")
        return _parameter(wave, form, weight)
    b, source = wave.b, input_of(wave.guest, form >> 2)
    if source.constant or source.flat or source.point_coordinate:
        return _parameter(wave, form, p.P0) if step == _FIRST else wave.vgpr(target)
    if step == _FIRST:
        return b.emit(ops.GUEST_VALUE, F32, weight, -1, -1, form, p.INTERPOLATE_FIRST)
    return b.emit(ops.GUEST_VALUE, F32, weight, wave.vgpr(target), wave.active(), form, p.INTERPOLATE_SECOND)


def _parameter(wave: Wave, form: i64, which: i64) -> Value:
    b, channel = wave.b, form & 3
    source: Input = input_of(wave.guest, form >> 2 & 63)
    if which != p.P0 and (source.constant or source.flat or source.point_coordinate):
        return ZERO
    if source.constant:
        return b.const(ONE_BITS) if source.is_one(channel, form & p.HIGH_HALF != 0) else ZERO
    if source.point_coordinate:
        return b.builtin(ports.POINT_COORD, channel) if channel < 2 else b.const(ONE_BITS) if channel == 3 else ZERO
    return b.emit(ops.GUEST_VALUE, F32, -1, -1, -1, form | which << p.MOVE_SHIFT, p.INTERPOLATE_MOVE)
