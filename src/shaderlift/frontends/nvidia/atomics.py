"""Atomics. Both chips number their operations and types alike, on memory and on images."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.nvidia.memory import GLOBAL, Address, array_of, first_word
from shaderlift.frontends.nvidia.thread import RZ, Thread
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ZERO

U32: Final = 0
S32: Final = 1
U64: Final = 2
F32: Final = 3
HALVES: Final = 4
S64: Final = 5
F64: Final = 6  # Only on Ampere.

_ADD: Final = 0
_MIN: Final = 1
_MAX: Final = 2
_INCREMENT: Final = 3
_DECREMENT: Final = 4
_EXCHANGE: Final = 8


def atomic_kind(t: Thread, operation: i64, number: i64) -> i64:
    """The IR's atomic for an operation on a type of number."""
    if number == HALVES:
        if operation <= _MAX:
            return ops.ATOMIC_HALF2_ADD + operation
    elif number == F32 or number == F64:
        if operation == _ADD:
            return ops.ATOMIC_FADD_FLUSH if number == F32 else ops.ATOMIC_FADD
    elif operation == _MIN or operation == _MAX:
        return (ops.ATOMIC_SMIN if number == S32 or number == S64 else ops.ATOMIC_UMIN) + operation - _MIN
    elif operation == _INCREMENT or operation == _DECREMENT:
        if number == U32:
            return ops.ATOMIC_INCREMENT + operation - _INCREMENT
    elif operation <= _EXCHANGE:
        return operation  # The sum, AND, OR, XOR and the exchange have the IR's numbers.
    raise t.refusal("this atomic operation is not defined on this type")


def is_wide(number: i64) -> bool:
    return number == U64 or number == S64 or number == F64


def update(t: Thread, at: Address, operation: i64, number: i64, register: i64, operand: i64) -> None:
    """In global or shared memory. `register` gets the old value. The guard must already be a branch."""
    _apply(t, at, atomic_kind(t, operation, number), is_wide(number), register, operand, RZ)


def compare_and_swap(t: Thread, at: Address, wide: bool, register: i64, new: i64, expected: i64) -> None:
    _apply(t, at, ops.ATOMIC_COMPARE_EXCHANGE, wide, register, new, expected)


def compare_and_store(t: Thread, at: Address, wide: bool, register: i64, new: i64, expected: i64) -> None:
    """CAST: the same, but the one word of its result is 1 if it stored."""
    b = t.b
    low, high = t.reg(expected), t.reg(expected + 1) if wide else ZERO
    old_low, old_high = _old_words(t, at, ops.ATOMIC_COMPARE_EXCHANGE, wide, new, expected)
    t.set_reg(register, b.as_integer(b.and_(b.ieq(old_low, low), b.ieq(old_high, high))))


def _apply(t: Thread, at: Address, kind: i64, wide: bool, register: i64, operand: i64, expected: i64) -> None:
    low, high = _old_words(t, at, kind, wide, operand, expected)
    t.set_reg(register, low)
    if wide:
        t.set_reg(register + 1, high)


def _old_words(t: Thread, at: Address, kind: i64, wide: bool, operand: i64, expected: i64) -> tuple[Value, Value]:
    b = t.b
    compares = kind == ops.ATOMIC_COMPARE_EXCHANGE
    v, wanted = t.reg(operand), t.reg(expected) if compares else NONE
    if not wide:
        if at.space == GLOBAL:
            return b.global_atomic(kind, at.low, at.high, at.offset, v, wanted), ZERO
        return b.atomic(kind, array_of(t, at), first_word(t, at, 4, True), v, wanted), ZERO
    high, wanted_high = t.reg(operand + 1), t.reg(expected + 1) if compares else NONE
    if at.space == GLOBAL:
        old = b.global_atomic64(kind, at.low, at.high, at.offset, v, high, wanted, wanted_high)
    else:
        old = b.atomic64(kind, array_of(t, at), first_word(t, at, 8, True), v, high, wanted, wanted_high)
    return b.extract(old, 0), b.extract(old, 1)
