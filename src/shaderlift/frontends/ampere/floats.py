"""Arithmetic on f32 and on doubles."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import Instruction
from shaderlift.frontends.ampere.integers import set_predicates
from shaderlift.frontends.ampere.operands import (
    Handler,
    double_a,
    double_narrow,
    double_wide,
    float_a,
    float_narrow,
    float_wide,
    modified,
    wide,
    wide_flag,
)
from shaderlift.frontends.ampere.templates import IMMEDIATE, REGISTER
from shaderlift.frontends.nvidia.floats import (
    COS,
    EX2,
    SIN,
    compare_float,
    fused,
    min_max,
    mufu,
    needs_slow_division,
    product,
    rounding,
)
from shaderlift.frontends.nvidia.integers import combine
from shaderlift.frontends.nvidia.thread import PT, Thread
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.builder.floats import ONE_BITS, SIGN_BIT
from shaderlift.ir.function import Value
from shaderlift.ir.ops import ZERO

NAN: Final = 0x7FFFFFFF
_TURN: Final = 0x40C90FDB  # 2 pi
_PER_TURN: Final = 0x3E22F983
# What the float pass puts before an op that flushes, or that rounds in a direction.
_FLUSH_ROOM: Final[i64] = 12
_COMPARE_ROOM: Final[i64] = 8
_ROUNDING_ROOM: Final[i64] = 2
_UNSCALED: Final = 4
_TANH: Final = 9
_PICK_MINIMUM: Final = 0
_PICK_MAXIMUM: Final = 15


def _mode(t: Thread, i: Instruction, flush: bool) -> i64:
    """Call it once the operands are read."""
    direction = rounding(i.get(F.ROUNDING))
    if direction:
        t.b.leave_room(_ROUNDING_ROOM)
    _expect_flush(t, flush)
    return t.float_mode(flush, direction)


def _expect_flush(t: Thread, flush: bool, room: i64 = _FLUSH_ROOM) -> None:
    """An op that flushes among others that keep denormals will have to do so by itself."""
    if not flush:
        t.keeping += 4
    elif t.keeping > 0:
        t.keeping -= 1
        t.b.leave_room(room)


def _write(t: Thread, i: Instruction, v: Value, mode: i64) -> None:
    t.set_reg(i.get(F.RD), t.b.fsat(v, mode & ~ops.ROUNDING) if i.flag(F.SAT) else v)


def lift_fadd(t: Thread, i: Instruction) -> None:
    x, y, mode = float_a(t, i), float_wide(t, i), _mode(t, i, i.flag(F.FTZ))
    _write(t, i, t.b.fadd(x, y, mode), mode)


def lift_fmul(t: Thread, i: Instruction) -> None:
    x, y, mode = float_a(t, i), float_wide(t, i), _mode(t, i, i.flag(F.FTZ) or i.flag(F.FMZ))
    _write(t, i, product(t, x, y, i.get(F.SCALE) - _UNSCALED, mode, i.flag(F.FMZ)), mode)


def lift_ffma(t: Thread, i: Instruction) -> None:
    x, y, z = float_a(t, i), float_wide(t, i), float_narrow(t, i)
    if i.form.swapped:
        y, z = z, y
    mode = _mode(t, i, i.flag(F.FTZ) or i.flag(F.FMZ))
    _write(t, i, fused(t, x, y, z, mode, i.flag(F.FMZ)), mode)


def extreme(t: Thread, i: Instruction, x: Value, y: Value, mode: i64) -> Value:
    """The lesser or greater, as the predicate says; with `.NAN`, a NaN wins."""
    b = t.b
    result = min_max(b, x, y, t.pred(i.get(F.PP)), mode)
    return b.select(b.or_(b.is_nan(x), b.is_nan(y)), b.const(NAN), result) if i.flag(F.KEEP_NAN) else result


def lift_fmnmx(t: Thread, i: Instruction) -> None:
    b = t.b
    result = extreme(t, i, float_a(t, i), float_wide(t, i), t.float_mode(i.flag(F.FTZ)))
    if i.flag(F.XOR_SIGN):
        signs = b.ixor(t.reg(i.get(F.RA)), wide(t, i))
        if i.flag(F.NEG_A) != wide_flag(i, F.NEG_B):
            signs = b.inot(signs)
        result = b.ior(b.masked(result, ~SIGN_BIT), b.masked(signs, SIGN_BIT))
    t.set_reg(i.get(F.RD), result)


def lift_fsel(t: Thread, i: Instruction) -> None:
    v = t.b.select(t.pred(i.get(F.PP)), float_a(t, i), float_wide(t, i))
    t.set_reg(i.get(F.RD), t.b.fmul(v, t.b.const(ONE_BITS), ops.FLUSH) if i.flag(F.FTZ) else v)


def _compare(t: Thread, i: Instruction) -> Value:
    x, y = float_a(t, i), float_wide(t, i)
    _expect_flush(t, i.flag(F.FTZ), _COMPARE_ROOM)
    return compare_float(t.b, i.get(F.FLOAT_RELATION), x, y, t.float_mode(i.flag(F.FTZ)))


def lift_fset(t: Thread, i: Instruction) -> None:
    holds = combine(t.b, i.get(F.COMBINE), _compare(t, i), t.pred(i.get(F.PP)))
    t.set_reg(i.get(F.RD), t.b.select(holds, t.b.const(ONE_BITS), ZERO))


def lift_fsetp(t: Thread, i: Instruction) -> None:
    set_predicates(t, i, _compare(t, i))


def lift_fchk(t: Thread, i: Instruction) -> None:
    t.set_pred(i.get(F.PU), needs_slow_division(t.b, t.reg(i.get(F.RA)), wide(t, i)))


def half_source(t: Thread, i: Instruction) -> Value:
    """The one half in B's place."""
    part: i64 = i64(0) if i.form.wide == IMMEDIATE else i.get(F.SOURCE_PART)
    return modified(t, t.b.half(wide(t, i), part), wide_flag(i, F.ABS_B), wide_flag(i, F.NEG_B))


def _radians(b: Builder, turns: Value) -> Value:
    """Ampere's sine takes whole turns, so compilers divide by 2 pi first."""
    fn = b.fn
    if fn.op(turns) == ops.FMUL and fn.bits(fn.arg(turns, 1)) == _PER_TURN:
        return fn.arg(turns, 0)
    return b.fmul(b.fsub(turns, b.unary(ops.ROUND, turns)), b.const(_TURN))


def _tanh(b: Builder, x: Value) -> Value:
    """Near zero, where the formula cancels, `x` itself is within the instruction's error."""
    grown = b.fadd(mufu(b, EX2, b.fmul(x, b.number(2.8853900817779268))), b.const(ONE_BITS))
    far = b.fsub(b.const(ONE_BITS), b.fdiv(b.number(2.0), b.fmin(grown, b.number(1e30))))
    return b.select(b.fcompare(ops.FLTU, b.fabs(x), b.number(2.0**-7)), x, far)


def lift_mufu(t: Thread, i: Instruction) -> None:
    b = t.b
    function, on_half = i.get(F.FUNCTION), i.flag(F.FUNCTION_HALF)
    x = half_source(t, i) if on_half else float_wide(t, i)
    _expect_flush(t, True)
    if function == _TANH:
        result = _tanh(b, x)
    else:
        result = mufu(b, function, _radians(b, x) if function == SIN or function == COS else x, t.loose)
    t.set_reg(i.get(F.RD), b.pack_half(b.round_half(result, ops.KEEP), ZERO) if on_half else result)


def lift_dadd(t: Thread, i: Instruction) -> None:
    y = double_narrow(t, i) if i.form.wide == REGISTER else double_wide(t, i)
    t.set_double(i.get(F.RD), t.b.fadd(double_a(t, i), y, _mode(t, i, False)))


def lift_dmul(t: Thread, i: Instruction) -> None:
    t.set_double(i.get(F.RD), t.b.fmul(double_a(t, i), double_wide(t, i), _mode(t, i, False)))


def lift_dfma(t: Thread, i: Instruction) -> None:
    x, y, z = double_a(t, i), double_wide(t, i), double_narrow(t, i)
    if i.form.swapped:
        y, z = z, y
    t.set_double(i.get(F.RD), t.b.ffma(x, y, z, _mode(t, i, False)))


def lift_dsetp(t: Thread, i: Instruction) -> None:
    b = t.b
    x, y, relation, mode = double_a(t, i), double_wide(t, i), i.get(F.FLOAT_RELATION), t.float_mode(False)
    if relation != _PICK_MINIMUM and relation != _PICK_MAXIMUM:
        set_predicates(t, i, compare_float(b, relation, x, y, mode))
        return
    # The first result says that the first operand wins, and the second that both are NaN.
    lesser, greater = (x, y) if relation == _PICK_MINIMUM else (y, x)
    by_sign = b.and_(b.fcompare(ops.FEQ, x, y, mode), b.slt(b.f64_word(lesser, 1), ZERO))
    wins = b.or_(b.or_(b.fcompare(ops.FLT, lesser, greater, mode), by_sign), b.and_(b.is_nan(y), b.not_(b.is_nan(x))))
    operation, other = i.get(F.COMBINE), t.pred(i.get(F.PP))
    t.set_pred(i.get(F.PU), combine(b, operation, wins, other))
    if i.get(F.PV) != PT:
        t.set_pred(i.get(F.PV), combine(b, operation, b.and_(b.is_nan(x), b.is_nan(y)), other))


HANDLERS: Final[dict[int, Handler]] = {
    operations.FADD: lift_fadd,
    operations.FMUL: lift_fmul,
    operations.FFMA: lift_ffma,
    operations.FMNMX: lift_fmnmx,
    operations.FSEL: lift_fsel,
    operations.FSET: lift_fset,
    operations.FSETP: lift_fsetp,
    operations.FCHK: lift_fchk,
    operations.MUFU: lift_mufu,
    operations.DADD: lift_dadd,
    operations.DMUL: lift_dmul,
    operations.DFMA: lift_dfma,
    operations.DSETP: lift_dsetp,
}
