"""Runs an op's meaning from the ops table, for the folder and the interpreter."""

from collections.abc import Callable
from typing import Any

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.tables.ieee import Mode
from shaderlift.ir.tables.ops import ROWS


def evaluate(op: i64, result: i64, operand: i64, detail: i64, operands: list[Any]) -> Any:
    """The op's result for these unsigned bits: bits, a tuple of them, or None where it is unspecified.

    `result` and `operand` are the types of the result and of the first operand.
    """
    return meaning_of(op, result, operand, detail)(*operands)


def meaning_of(op: i64, result: i64, operand: i64, detail: i64) -> Callable[..., Any]:
    """`evaluate`, as a function of the operands alone."""
    meaning = ROWS[op].meaning
    assert meaning is not None
    extra = (Mode(64 if result == ops.F64 or operand == ops.F64 else 32, detail),) if op >= ops.FADD else ()
    wraps = result != ops.PARTS and result != ops.F64

    def apply(*operands: Any) -> Any:
        value = meaning(*operands, *extra)
        return value & 0xFFFFFFFF if wraps and value is not None else value

    return apply


def fold(op: i64, result: i64, operand: i64, detail: i64, constants: list[int]) -> int | None:
    """`evaluate` on constants in `Function.imm`'s form; None unless the op at run time must give the same."""
    if ops.SQRT <= op <= ops.COS:
        return None
    value: int | None = evaluate(op, result, operand, detail, [constant % (1 << 64) for constant in constants])
    if value is not None and value >> 63:
        return value - (1 << 64)
    return value
