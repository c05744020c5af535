"""Runs an op's meaning from the ops table, for the folder and the interpreter."""

from typing import Any

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.tables.ieee import Mode
from shaderlift.ir.tables.ops import ROWS


def evaluate(op: i64, result: i64, operand: i64, detail: i64, operands: list[Any]) -> Any:
    """The op's result for these unsigned bits: bits, a tuple of them, or None where it is unspecified.

    `result` and `operand` are the types of the result and of the first operand.
    """
    meaning = ROWS[op].meaning
    assert meaning is not None
    if op >= ops.FADD:
        value = meaning(*operands, _mode(result, operand, detail))
    else:
        value = meaning(*operands)
    if value is None or result in (ops.PARTS, ops.F64):
        return value
    return int(value) & 0xFFFFFFFF


def fold(op: i64, result: i64, operand: i64, detail: i64, constants: list[int]) -> int | None:
    """`evaluate` on constants in `Function.imm`'s form; None unless the op at run time must give the same."""
    if ops.SQRT <= op <= ops.COS:
        return None
    bits = [constant & 0xFFFFFFFFFFFFFFFF for constant in constants]
    value: int | None = evaluate(op, result, operand, detail, bits)
    if value is not None and value >> 63:
        return value - (1 << 64)
    return value


def _mode(result: i64, operand: i64, detail: i64) -> Mode:
    return Mode(64 if result == ops.F64 or operand == ops.F64 else 32, detail)
