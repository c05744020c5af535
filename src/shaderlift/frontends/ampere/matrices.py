"""The warp's matrix instructions. Lane `4 * g + c` holds parts of rows `g` and `g + 8`, at columns that `c` picks."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.addresses import array_address
from shaderlift.frontends.ampere.decoder import Instruction
from shaderlift.frontends.ampere.halves import bfloat
from shaderlift.frontends.ampere.operands import Handler
from shaderlift.frontends.nvidia.memory import SHARED
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import ONE, U32, ZERO
from shaderlift.ir.shader import Shader

_FORMATS: Final = ("f16", "bf16", "tf32")
_BFLOAT: Final = 1
_TF32: Final = 2
_TF32_BITS: Final = 0xFFFFE000
_ROW_BYTES: Final = 16


def _interleaved(b: Builder, first: Value, second: Value) -> Value:
    """Of the words of two rows, the halves in the column that this lane's row becomes."""
    shift = b.shl(b.masked(b.lane_id(), 4), b.const(2))
    return b.bfi(b.shr(first, shift), b.shr(second, shift), b.const(16), b.const(16))


def lift_ldsm(t: Thread, i: Instruction) -> None:
    """Lanes `8 * m` to `8 * m + 7` have the addresses of the rows of matrix `m`."""
    b = t.b
    t.branch_on_guard()
    at, memory, lane = array_address(t, i, SHARED, True), t.arrays.shared(), b.lane_id()
    rows = t.arrays.shared_word(b.offset(at.low, at.offset), _ROW_BYTES)
    step: Value = ops.ZERO
    if b.fn.op(rows) == ops.IADD and b.fn.is_const(b.fn.arg(rows, 1)):  # So that nearby loads share their shuffles.
        rows, step = b.fn.arg(rows, 0), b.fn.arg(rows, 1)
    for matrix in range(1 << i.get(F.MATRIX_COUNT)):
        if i.get(F.MATRIX_LAYOUT):
            row, column = b.offset(b.shl(b.masked(lane, 3), ONE), 8 * matrix), b.shr(lane, b.const(3))
            first = b.load(memory, b.iadd(b.iadd(b.shuffle(rows, row), column), step))
            word = _interleaved(
                b, first, b.load(memory, b.iadd(b.iadd(b.shuffle(rows, b.offset(row, 1)), column), step))
            )
        else:
            row = b.offset(b.shr(lane, b.const(2)), 8 * matrix)
            word = b.load(memory, b.iadd(b.iadd(b.shuffle(rows, row), b.masked(lane, 3)), step))
        t.set_reg(i.get(F.RD) + matrix, word)


def lift_movm(t: Thread, i: Instruction) -> None:
    b = t.b
    t.branch_on_guard()
    v, lane = t.reg(i.get(F.RA)), b.lane_id()
    source = b.ior(b.shl(b.masked(lane, 3), b.const(3)), b.shr(lane, b.const(3)))
    t.set_reg(i.get(F.RD), _interleaved(b, b.shuffle(v, source), b.shuffle(v, b.offset(source, 4))))


def _element(b: Builder, word: Value, index: i64, kind: i64) -> Value:
    if kind == _TF32:
        return b.masked(word, _TF32_BITS)
    return bfloat(b, word, index) if kind == _BFLOAT else b.half(word, index)


def _multiply_routine(shader: Shader, kind: i64, depth: i64, single: bool, native: bool) -> Function:
    """`hmma_16816_f16_f32` and so on: the words of A, of B and of C give the words of `A * B + C`.

    `depth` is the number of words of B in a lane.
    """
    per_word: i64 = 1 if kind == _TF32 else 2
    name = f"hmma_168{4 * depth * per_word}_{_FORMATS[kind]}_{'f32' if single else 'f16'}"
    known = shader.routine(name)
    if known is not None:
        return known
    b = Builder(shader, 160, name)
    left = [b.parameter(U32) for _ in range(2 * depth)]
    right = [b.parameter(U32) for _ in range(depth)]
    added = [b.parameter(U32) for _ in range(4 if single else 2)]
    if native:
        shader.uses_matrices = True
        parts = b.emit_many(ops.MATRIX_FMA, ops.PARTS, vec[i64](left + right + added), depth)
        return b.finish_routine([b.extract(parts, index) for index in range(len(added))])
    sums = [b.temporary(added[index] if single else b.half(added[index >> 1], index & 1)) for index in range(4)]
    step, lane = b.temporary(ZERO), b.lane_id()
    own_row, own_columns = b.masked(lane, ~3), b.shl(b.masked(lane, 3), b.const(3))
    b.begin_loop()
    for word in range(depth):
        rows = [b.shuffle(left[2 * word + half], b.ior(own_row, b.get(step))) for half in range(2)]
        columns = [b.shuffle(right[word], b.offset(b.ior(own_columns, b.get(step)), 4 * side)) for side in range(2)]
        for index in range(4):
            for element in range(per_word):
                x, y = _element(b, rows[index >> 1], element, kind), _element(b, columns[index & 1], element, kind)
                # The products are exact, so it does not matter whether the host fuses.
                b.set(sums[index], b.ffma(x, y, b.get(sums[index]), ops.LOOSE))
    b.set(step, b.offset(b.get(step), 1))
    b.break_if(b.ieq(b.get(step), b.const(4)))
    b.end_loop()
    b.take(step)
    results = [b.take(total) for total in sums]
    if not single:
        halves = [b.round_half(total, ops.KEEP) for total in results]
        results = [b.pack_half(halves[0], halves[1]), b.pack_half(halves[2], halves[3])]
    return b.finish_routine(results)


def lift_hmma(t: Thread, i: Instruction) -> None:
    b, kind, single = t.b, i.get(F.MMA_FORMAT), i.flag(F.MMA_F32)
    columns: i64 = 16 if i.flag(F.MMA_K16) else 4 if i.flag(F.MMA_K4) else 8
    depth = columns >> (2 if kind == _TF32 else 3)
    if not 1 <= depth <= 2 or (kind and not single):
        raise t.refusal("HMMA has no such shape for this format")
    t.branch_on_guard()
    signs: i64 = 0x80000000 if kind == _TF32 else 0x80008000
    words = [b.ixor(t.reg(i.get(F.RA) + part), b.const(signs * i.get(F.NEG_A))) for part in range(2 * depth)]
    words += [b.ixor(t.reg(i.get(F.RB) + part), b.const(signs * i.get(F.NEG_B))) for part in range(depth)]
    words += [t.reg(i.get(F.RC) + part) for part in range(4 if single else 2)]
    has_warps = t.job.subgroup == 32 and "cs" in t.job.subgroup_stages
    whole_warps = t.shader.stage == "cs" and has_warps and t.shader.threads() % 32 == 0
    native = t.job.cooperative_matrix and t.job.target != "glsl" and not kind and whole_warps
    results = b.call(_multiply_routine(t.shader, kind, depth, single, native), words)
    for part in range(len(results)):
        t.set_reg(i.get(F.RD) + part, results[part])


def _integer_routine(shader: Shader, left_signed: bool, right_signed: bool) -> Function:
    """A word of an 8 x 16 matrix of bytes and a word of a 16 x 8 one give this lane's two sums."""
    name = f"imma_8816_{'s8' if left_signed else 'u8'}_{'s8' if right_signed else 'u8'}"
    known = shader.routine(name)
    if known is not None:
        return known
    b = Builder(shader, 96, name)
    left, right = b.parameter(U32), b.parameter(U32)
    sums, step, lane = [b.temporary(ZERO), b.temporary(ZERO)], b.temporary(ZERO), b.lane_id()
    b.begin_loop()
    row = b.shuffle(left, b.ior(b.masked(lane, ~3), b.get(step)))
    for side in range(2):
        column = b.shuffle(right, b.offset(b.ior(b.shl(b.masked(lane, 3), b.const(3)), b.get(step)), 4 * side))
        for byte in range(4):
            product = b.imul(b.field(row, 8 * byte, 8, left_signed), b.field(column, 8 * byte, 8, right_signed))
            b.set(sums[side], b.iadd(b.get(sums[side]), product))
    b.set(step, b.offset(b.get(step), 1))
    b.break_if(b.ieq(b.get(step), b.const(4)))
    b.end_loop()
    b.take(step)
    return b.finish_routine([b.take(total) for total in sums])


def lift_imma(t: Thread, i: Instruction) -> None:
    b = t.b
    t.branch_on_guard()
    routine = _integer_routine(t.shader, i.get(F.IMMA_A_TYPE) != 0, i.get(F.IMMA_B_TYPE) != 0)
    halves: i64 = 2 if i.get(F.IMMA_SHAPE) else 1
    sums: list[Value] = [ZERO] * (2 * halves)
    for word in range(1 + i.get(F.MMA_K16)):
        for half in range(halves):
            pair = b.call(routine, [t.reg(i.get(F.RA) + halves * word + half), t.reg(i.get(F.RB) + word)])
            sums[2 * half], sums[2 * half + 1] = b.iadd(sums[2 * half], pair[0]), b.iadd(sums[2 * half + 1], pair[1])
    for part in range(len(sums)):
        product, added = sums[part], t.reg(i.get(F.RC) + part)
        total = b.iadd(product, added)
        if i.flag(F.IMMA_SAT):
            overflows = b.slt(b.iand(b.ixor(total, product), b.ixor(total, added)), ZERO)
            total = b.select(overflows, b.offset(b.shr(added, b.const(31)), 0x7FFFFFFF), total)
        sums[part] = total
    for part in range(len(sums)):
        t.set_reg(i.get(F.RD) + part, sums[part])


HANDLERS: Final[dict[int, Handler]] = {
    operations.LDSM: lift_ldsm,
    operations.MOVM: lift_movm,
    operations.HMMA: lift_hmma,
    operations.IMMA: lift_imma,
}
