"""Arithmetic on singles and doubles."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.flags import write_float
from shaderlift.frontends.maxwell.operands import Handler, double_b, double_c, source_a, source_b, source_c, with_signs
from shaderlift.frontends.maxwell.predicates import write_predicates, write_truth
from shaderlift.frontends.nvidia.floats import (
    compare_float,
    fused,
    min_max,
    mufu,
    needs_slow_division,
    product,
    rounding,
)
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.ops import ZERO

FMZ: Final = 2


def _a(t: Thread, i: Instruction) -> Value:
    return with_signs(t, i, source_a(t, i), F.ABS_A, F.NEG_A)


def _b(t: Thread, i: Instruction) -> Value:
    return with_signs(t, i, source_b(t, i), F.ABS_B, F.NEG_B)


def _double_a(t: Thread, i: Instruction) -> Value:
    return with_signs(t, i, t.double(i.get(F.A)), F.ABS_A, F.NEG_A)


def _double_b(t: Thread, i: Instruction) -> Value:
    return with_signs(t, i, double_b(t, i), F.ABS_B, F.NEG_B)


def float_mode(t: Thread, i: Instruction) -> i64:
    return t.float_mode(i.flag(F.FLUSH), rounding(i.get(F.ROUND)))


def _write(t: Thread, i: Instruction, v: Value, mode: i64) -> None:
    write_float(t, i, t.b.fsat(v, mode & ~ops.ROUNDING) if i.flag(F.SAT) else v)


def lift_fadd(t: Thread, i: Instruction) -> None:
    mode = float_mode(t, i)
    _write(t, i, t.b.fadd(_a(t, i), _b(t, i), mode), mode)


def lift_fmul(t: Thread, i: Instruction) -> None:
    mode, scale = float_mode(t, i), i.get(F.SCALE)
    exponent = -scale if scale < 4 else 7 - scale
    _write(t, i, product(t, source_a(t, i), _b(t, i), exponent, mode, i.get(F.FLUSH) == FMZ), mode)


def lift_ffma(t: Thread, i: Instruction) -> None:
    mode = float_mode(t, i)
    x, y, z = _a(t, i), _b(t, i), source_c(t, i)
    _write(t, i, fused(t, x, y, t.b.fneg(z) if i.flag(F.NEG_C) else z, mode, i.get(F.FLUSH) == FMZ), mode)


def lift_fmnmx(t: Thread, i: Instruction) -> None:
    write_float(t, i, min_max(t.b, _a(t, i), _b(t, i), t.pred(i.get(F.PC)), float_mode(t, i)))


def _compare(t: Thread, i: Instruction, x: Value, y: Value) -> Value:
    return compare_float(t.b, i.get(F.RELATION), x, y, float_mode(t, i))


def lift_fset(t: Thread, i: Instruction) -> None:
    write_truth(t, i, _compare(t, i, _a(t, i), _b(t, i)))


def lift_fsetp(t: Thread, i: Instruction) -> None:
    write_predicates(t, i, _compare(t, i, _a(t, i), _b(t, i)))


def lift_fcmp(t: Thread, i: Instruction) -> None:
    t.set_reg(i.get(F.D), t.b.select(_compare(t, i, source_c(t, i), ZERO), source_a(t, i), source_b(t, i)))


def lift_fchk(t: Thread, i: Instruction) -> None:
    t.set_pred(i.get(F.P), needs_slow_division(t.b, _a(t, i), _b(t, i)))


def lift_rro(t: Thread, i: Instruction) -> None:
    """Its result is in a format that only MUFU reads, and a host's functions reduce the range themselves."""
    t.set_reg(i.get(F.D), _b(t, i))


def lift_mufu(t: Thread, i: Instruction) -> None:
    _write(t, i, mufu(t.b, i.get(F.MODE), _a(t, i), t.loose), ops.FLUSH)


def lift_dadd(t: Thread, i: Instruction) -> None:
    write_float(t, i, t.b.fadd(_double_a(t, i), _double_b(t, i), float_mode(t, i)))


def lift_dmul(t: Thread, i: Instruction) -> None:
    write_float(t, i, t.b.fmul(_double_a(t, i), _double_b(t, i), float_mode(t, i)))


def lift_dfma(t: Thread, i: Instruction) -> None:
    z = double_c(t, i)
    z = t.b.fneg(z) if i.flag(F.NEG_C) else z
    write_float(t, i, t.b.ffma(_double_a(t, i), _double_b(t, i), z, float_mode(t, i)))


def lift_dmnmx(t: Thread, i: Instruction) -> None:
    write_float(t, i, min_max(t.b, _double_a(t, i), _double_b(t, i), t.pred(i.get(F.PC)), float_mode(t, i)))


def lift_dset(t: Thread, i: Instruction) -> None:
    write_truth(t, i, _compare(t, i, _double_a(t, i), _double_b(t, i)))


def lift_dsetp(t: Thread, i: Instruction) -> None:
    write_predicates(t, i, _compare(t, i, _double_a(t, i), _double_b(t, i)))


HANDLERS: Final[dict[str, Handler]] = {
    "FADD": lift_fadd,
    "FADD32I": lift_fadd,
    "FMUL": lift_fmul,
    "FMUL32I": lift_fmul,
    "FFMA": lift_ffma,
    "FFMA32I": lift_ffma,
    "FMNMX": lift_fmnmx,
    "FSET": lift_fset,
    "FSETP": lift_fsetp,
    "FCMP": lift_fcmp,
    "FCHK": lift_fchk,
    "RRO": lift_rro,
    "MUFU": lift_mufu,
    "DADD": lift_dadd,
    "DMUL": lift_dmul,
    "DFMA": lift_dfma,
    "DMNMX": lift_dmnmx,
    "DSET": lift_dset,
    "DSETP": lift_dsetp,
}
