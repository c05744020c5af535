"""Moves, logic, shifts and bit fields, on registers and on predicates."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import Instruction
from shaderlift.frontends.ampere.operands import (
    Handler,
    predicate,
    source_a,
    source_b,
    source_c,
    wide,
    wide_flag,
    write,
    write_predicate,
)
from shaderlift.frontends.nvidia.integers import (
    funnel_count,
    funnel_left,
    funnel_right,
    leading_one,
    lop3,
    pack_flags,
    permute,
    shift_left,
    shift_right,
    unpack_flag,
)
from shaderlift.frontends.nvidia.quads import masked
from shaderlift.frontends.nvidia.thread import PT, Thread
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import ALL_BITS, Value
from shaderlift.ir.ops import FALSE, TRUE, ZERO

_WHOLE_QUAD: Final = 15


def lift_mov(t: Thread, i: Instruction) -> None:
    v = wide(t, i)
    if not i.form.uniform and i.get(F.QUAD_LANES) != _WHOLE_QUAD:
        v = masked(t, i.get(F.QUAD_LANES), v, t.reg(i.get(F.RD)))
    write(t, i, v)


def lift_sel(t: Thread, i: Instruction) -> None:
    write(t, i, t.b.select(predicate(t, i, F.PP), source_a(t, i), wide(t, i)))


def lift_lop3(t: Thread, i: Instruction) -> None:
    b = t.b
    result = lop3(b, source_a(t, i), wide(t, i), source_c(t, i), i.get(F.TABLE))
    write(t, i, result)
    if i.get(F.PU) != PT:
        any_set, other = b.ine(result, ZERO), predicate(t, i, F.PP)
        write_predicate(t, i, F.PU, b.and_(any_set, other) if i.flag(F.TABLE_AND) else b.or_(any_set, other))


def _of_one(b: Builder, z: Value, table: i64) -> Value:
    return FALSE if table == 0 else TRUE if table == 3 else z if table == 2 else b.not_(z)


def _of_two(b: Builder, y: Value, z: Value, table: i64) -> Value:
    if table >> 2 == (table & 3) ^ 3:
        return b.xor(y, _of_one(b, z, table & 3))
    return b.select(y, _of_one(b, z, table >> 2), _of_one(b, z, table & 3))


def _of_three(b: Builder, x: Value, y: Value, z: Value, table: i64) -> Value:
    """The function of three booleans whose value on 0xf0, 0xcc and 0xaa is `table`."""
    if table >> 4 == (table & 15) ^ 15:
        return b.xor(x, _of_two(b, y, z, table & 15))
    return b.select(x, _of_two(b, y, z, table >> 4), _of_two(b, y, z, table & 15))


def lift_plop3(t: Thread, i: Instruction) -> None:
    """Each input is a predicate, or in the later forms the sign of a word."""
    b, operation = t.b, i.form.operation
    x = b.slt(source_a(t, i), ZERO) if operation == operations.PLOP3_SIGN3 else predicate(t, i, F.PP)
    if operation == operations.PLOP3:
        y = predicate(t, i, F.PQ)
        z = t.uniform_pred(i.get(F.PR)) if i.flag(F.PR_UNIFORM) else predicate(t, i, F.PR)
        table = i.get(F.TABLE_LOW) | i.get(F.TABLE_HIGH) << 3
    else:
        y = b.slt(wide(t, i), ZERO)
        z = predicate(t, i, F.PR) if operation == operations.PLOP3_SIGN1 else b.slt(source_c(t, i), ZERO)
        table = i.get(F.TABLE)
    if i.get(F.PU) != PT:
        write_predicate(t, i, F.PU, _of_three(b, x, y, z, table))
    if i.get(F.PV) != PT:
        write_predicate(t, i, F.PV, _of_three(b, x, y, z, i.get(F.SECOND_TABLE)))


def lift_p2r(t: Thread, i: Instruction) -> None:
    flags = [t.uniform_pred(number) if i.form.uniform else t.pred(number) for number in range(PT)]
    write(t, i, pack_flags(t.b, source_a(t, i), flags, wide(t, i), 8 * i.get(F.BYTE)))


def lift_r2p(t: Thread, i: Instruction) -> None:
    word, mask, first = source_a(t, i), wide(t, i), 8 * i.get(F.BYTE)
    for number in range(i64(PT)):
        if not t.b.fn.ones(mask) >> number & 1:
            continue
        if i.form.uniform:
            t.set_uniform_pred(number, unpack_flag(t.b, word, mask, first, number, t.uniform_pred(number)))
        else:
            t.set_pred(number, unpack_flag(t.b, word, mask, first, number, t.pred(number)))


def lift_shf(t: Thread, i: Instruction) -> None:
    """One word of a pair after a shift. The type only sets the sign and the largest count."""
    b = t.b
    low, count, high, kind = source_a(t, i), source_b(t, i), source_c(t, i), i.get(F.SHIFT_TYPE)
    signed, right = kind & 1 == 0, i.flag(F.SHIFT_RIGHT)
    # The word that nothing is shifted into is the same for every count from 32 on.
    alone = right == i.flag(F.HIGH)
    if i.flag(F.WRAP) or not alone:
        count = funnel_count(b, count, 32 if kind & 2 else 64, i.flag(F.WRAP))
    if alone:
        write(t, i, shift_right(b, high, count, signed) if right else shift_left(b, low, count))
    else:
        write(t, i, funnel_right(b, low, high, count, signed) if right else funnel_left(b, low, high, count))


def lift_sgxt(t: Thread, i: Instruction) -> None:
    b = t.b
    x, count = source_a(t, i), funnel_count(t.b, wide(t, i), 32, i.flag(F.WRAP))
    write(t, i, b.sbfe(x, ZERO, count) if i.flag(F.SIGNED) else b.ubfe(x, ZERO, count))


def lift_bmsk(t: Thread, i: Instruction) -> None:
    b = t.b
    position, width = source_a(t, i), wide(t, i)
    if i.flag(F.WRAP):
        position, width = b.masked(position, 31), b.masked(width, 31)
    write(t, i, shift_left(b, b.inot(shift_left(b, b.const(ALL_BITS), width)), position))


def lift_prmt(t: Thread, i: Instruction) -> None:
    write(t, i, permute(t.b, source_a(t, i), source_c(t, i), source_b(t, i), i.get(F.PERMUTE_MODE)))


def _inverted_source(t: Thread, i: Instruction) -> Value:
    return t.b.inot(wide(t, i)) if wide_flag(i, F.NEG_B) else wide(t, i)


def lift_flo(t: Thread, i: Instruction) -> None:
    write(t, i, leading_one(t.b, _inverted_source(t, i), i.flag(F.SIGNED), i.flag(F.AS_SHIFT)))


def lift_popc(t: Thread, i: Instruction) -> None:
    write(t, i, t.b.popcount(_inverted_source(t, i)))


def lift_brev(t: Thread, i: Instruction) -> None:
    write(t, i, t.b.bitrev(wide(t, i)))


HANDLERS: Final[dict[int, Handler]] = {
    operations.MOV: lift_mov,
    operations.SEL: lift_sel,
    operations.LOP3: lift_lop3,
    operations.PLOP3: lift_plop3,
    operations.PLOP3_SIGN1: lift_plop3,
    operations.PLOP3_SIGN2: lift_plop3,
    operations.PLOP3_SIGN3: lift_plop3,
    operations.P2R: lift_p2r,
    operations.R2P: lift_r2p,
    operations.SHF: lift_shf,
    operations.SGXT: lift_sgxt,
    operations.BMSK: lift_bmsk,
    operations.PRMT: lift_prmt,
    operations.FLO: lift_flo,
    operations.POPC: lift_popc,
    operations.BREV: lift_brev,
}
