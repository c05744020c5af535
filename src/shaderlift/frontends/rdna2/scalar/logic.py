"""Scalar moves and logic. At the wave's width they may be working on masks, so each lane's bit is computed too."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2 import opcodes
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.operands import EXEC, NULL
from shaderlift.frontends.rdna2.scalar.arithmetic import any_in_quad, pair, write, write_and_test
from shaderlift.frontends.rdna2.variants import OPERATION
from shaderlift.frontends.rdna2.wave import SCC_ANY, SCC_NONZERO, Wave
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, TRUE, ZERO

# A variant is AND, OR or XOR, with these.
NOT_FIRST: Final = 0x100
NOT_SECOND: Final = 0x200
NOT_RESULT: Final = 0x400
WRITES_NEW: Final = 0x800  # The destination gets the new EXEC, not the old.

_LIVE_DEPTH: Final = 4


def _is_mask_wide(wave: Wave, inst: Inst) -> bool:
    return inst.opcode.dst * 32 == wave.size and (inst.dst == NULL or wave.program.holds_masks[inst.dst] != 0)


def _words(b: Builder, variant: i64, x: Value, y: Value) -> Value:
    x = b.inot(x) if variant & NOT_FIRST else x
    y = b.inot(y) if variant & NOT_SECOND else y
    op = variant & OPERATION
    result = b.iand(x, y) if op == ops.AND else b.ior(x, y) if op == ops.OR else b.ixor(x, y)
    return b.inot(result) if variant & NOT_RESULT else result


def _bits(b: Builder, variant: i64, x: Value, y: Value) -> Value:
    """`_words`, on one lane's bits."""
    x = b.not_(x) if variant & NOT_FIRST else x
    y = b.not_(y) if variant & NOT_SECOND else y
    result = b.build(variant & OPERATION, ops.BOOL, x, y, -1, 0, 0, 1)
    return b.not_(result) if variant & NOT_RESULT else result


def _combine(wave: Wave, inst: Inst, target: i64, second: i64) -> None:
    """Write the first source combined with the operand `second`, as a mask, and set SCC."""
    b, variant = wave.b, inst.opcode.variant
    low, high = pair(wave, inst, 0)
    other_low, other_high = _exec(wave, inst) if inst.opcode.saves_exec else pair(wave, inst, 1)
    x, y = wave.mask_bit(inst.src0, inst.literal), wave.mask_bit(second, inst.literal)
    x_is_full, y_is_full = x == TRUE and wave.fn.is_const(low), y == TRUE and wave.fn.is_const(other_low)
    low = _words(b, variant, low, other_low)
    high = _words(b, variant, high, other_high) if wave.size == 64 else ZERO
    x_is_number, y_is_number = wave.fn.op(x) == ops.LANE_BIT, wave.fn.op(y) == ops.LANE_BIT
    is_mask = wave.is_lane_mask(x) or wave.is_lane_mask(y) or inst.src0 == EXEC or second == EXEC
    # A comparison that always holds leaves a copy of EXEC.
    is_mask = is_mask or (wave.enabled > TRUE and (x == wave.enabled or y == wave.enabled))
    if not is_mask and (x_is_number or y_is_number or wave.fn.is_const(low)):
        wave.kept = ops.NONE
        wave.set_mask_as(target, wave.lane_bit(low, high), low, high)
        wave.defer_scc(SCC_NONZERO, low, high)
        return
    bit = _bits(b, variant, x, y)
    wave.set_mask_as(target, bit, low, high)
    wave.removed = b.and_(x, y if variant & NOT_SECOND else b.not_(y)) if inst.opcode.narrows_mask else FALSE
    wave.kept = bit
    # A vote sees only the lanes that the host has, so it will not do where a number's other bits may come through.
    x_is_number, y_is_number = x_is_number or x_is_full, y_is_number or y_is_full
    narrowed = variant & ~(NOT_FIRST | NOT_SECOND | WRITES_NEW) == ops.AND and (
        not (x_is_number or variant & NOT_FIRST) or not (y_is_number or variant & NOT_SECOND)
    )
    if is_mask and (narrowed or (variant & ~WRITES_NEW <= ops.XOR and not x_is_number and not y_is_number)):
        wave.defer_scc(SCC_ANY, bit)
    else:
        wave.defer_scc(SCC_NONZERO, low, high)


def _exec(wave: Wave, inst: Inst) -> tuple[Value, Value]:
    return wave.sgpr(EXEC), wave.sgpr(EXEC + 1) if inst.opcode.dst == 2 else ZERO


def binary(wave: Wave, inst: Inst) -> None:
    if _is_mask_wide(wave, inst):
        _combine(wave, inst, inst.dst, inst.src1)
        return
    low, high = pair(wave, inst, 0)
    other_low, other_high = pair(wave, inst, 1)
    variant = inst.opcode.variant
    high = _words(wave.b, variant, high, other_high) if inst.opcode.dst == 2 else ZERO
    wave.kept = ops.NONE
    write_and_test(wave, inst, _words(wave.b, variant, low, other_low), high)


def save_exec(wave: Wave, inst: Inst) -> None:
    b, variant = wave.b, inst.opcode.variant
    low, high = _exec(wave, inst)
    bit = wave.active()
    if inst.opcode.dst * 32 == wave.size:
        _combine(wave, inst, EXEC, EXEC)
    else:
        other_low, other_high = pair(wave, inst, 0)
        new_low, new_high = _words(b, variant, other_low, low), _words(b, variant, other_high, high)
        wave.set_sgpr(EXEC, new_low)
        if inst.opcode.dst == 2:
            wave.set_sgpr(EXEC + 1, new_high)
        wave.defer_scc(SCC_NONZERO, new_low, new_high if inst.opcode.dst == 2 else ZERO)
    if variant & WRITES_NEW:
        low, high = _exec(wave, inst)
        bit = wave.active()
    _write(wave, inst, bit, low, high)


def _write(wave: Wave, inst: Inst, bit: Value, low: Value, high: Value) -> None:
    if _is_mask_wide(wave, inst):
        wave.set_mask_as(inst.dst, bit, low, high)
    else:
        write(wave, inst, low, high)


def _bit(wave: Wave, inst: Inst, code: i64) -> Value:
    return wave.mask_bit(code, inst.literal) if _is_mask_wide(wave, inst) else FALSE


def move(wave: Wave, inst: Inst) -> None:
    if inst.opcode.format == opcodes.SOPK:
        wave.set_sgpr(inst.dst, wave.b.const(f.SOP_IMMEDIATE.signed(inst.word)))
    else:
        low, high = pair(wave, inst, 0)
        _write(wave, inst, _bit(wave, inst, inst.src0), low, high)


def invert(wave: Wave, inst: Inst) -> None:
    b = wave.b
    low, high = pair(wave, inst, 0)
    low, high = b.inot(low), b.inot(high) if inst.opcode.dst == 2 else ZERO
    bit = _bit(wave, inst, inst.src0)
    _write(wave, inst, wave.lane_bit(low, high) if wave.fn.op(bit) == ops.LANE_BIT else b.not_(bit), low, high)
    wave.defer_scc(SCC_NONZERO, low, high)


def select(wave: Wave, inst: Inst) -> None:
    """s_cselect, and s_cmov, which chooses between its source and its destination."""
    b, scc = wave.b, wave.scc()
    if inst.opcode.format == opcodes.SOPK:
        wave.set_sgpr(inst.dst, b.select(scc, b.const(f.SOP_IMMEDIATE.signed(inst.word)), wave.sgpr(inst.dst)))
        return
    second = inst.src1 if inst.opcode.sources == 2 else inst.dst
    low, high = pair(wave, inst, 0)
    if inst.opcode.sources == 2:
        other_low, other_high = pair(wave, inst, 1)
    else:
        other_low, other_high = (
            wave.scalar_pair(second, 0, False) if inst.opcode.dst == 2 else (wave.sgpr(second), ZERO)
        )
    low, high = b.select(scc, low, other_low), b.select(scc, high, other_high)
    x, y = _bit(wave, inst, inst.src0), _bit(wave, inst, second)
    is_number = wave.fn.op(x) == ops.LANE_BIT or wave.fn.op(y) == ops.LANE_BIT
    _write(wave, inst, wave.lane_bit(low, high) if is_number else b.select(scc, x, y), low, high)


def _is_live(wave: Wave, bit: Value, depth: i64) -> bool:
    fn = wave.fn
    if bit == TRUE or bit in wave.live:
        return True
    if depth == 0 or fn.op(bit) != ops.PHI:
        return False
    for position in range(fn.count(bit)):
        if fn.arg(bit, position) != bit and not _is_live(wave, fn.arg(bit, position), depth - 1):
            return False
    return True


def whole_quads(wave: Wave, inst: Inst) -> None:
    b = wave.b
    low, high = pair(wave, inst, 0)
    low, high = b.imul(any_in_quad(b, low), b.const(15)), b.imul(any_in_quad(b, high), b.const(15))
    bit = _bit(wave, inst, inst.src0)
    if wave.shader.stage == "ps" and _is_mask_wide(wave, inst) and _is_live(wave, bit, _LIVE_DEPTH):
        # A quad with no live pixel has no effect, so it may as well go on.
        wave.set_mask(inst.dst, TRUE)
    elif _is_mask_wide(wave, inst):
        wave.set_mask_as(inst.dst, wave.lane_bit(low, high), low, high)
    else:
        write(wave, inst, low, high)
    wave.defer_scc(SCC_NONZERO, low, high)
