"""Loads, stores and atomics in global, shared, local and generic memory."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from shaderlift.frontends.nvidia.thread import RZ, Thread
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ZERO
from shaderlift.ir.resources import Resource

GLOBAL: Final = 0
SHARED: Final = 1
LOCAL: Final = 2

WINDOW_OFFSET_BITS: Final = 0xFFFFFF


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Address:
    """`low` and `high` plus the signed `offset`. Only global memory has a high word."""

    def __init__(self, space: i64, low: Value, high: Value, offset: i64, volatile: bool = False) -> None:
        self.space = space
        self.low = low
        self.high = high
        self.offset = offset
        self.detail: i64 = ops.VOLATILE if volatile else i64(0)


def _array(t: Thread, at: Address) -> Resource:
    return t.arrays.shared() if at.space == SHARED else t.arrays.local()


def _first_word(t: Thread, at: Address, size: i64, stores: bool = False) -> Value:
    address = t.b.offset(at.low, at.offset)
    return t.arrays.shared_word(address, size) if at.space == SHARED else t.arrays.local_word(address, size, stores)


def bit_in_word(b: Builder, address: Value, size: i64) -> Value:
    """Where an aligned byte or short starts in its word."""
    return b.shl(b.masked(address, 4 - size), b.const(3))


def load(t: Thread, at: Address, size: i64, signed: bool, register: i64) -> None:
    """Read `size` bytes, 1 to 16, into registers from this one on. The guard must already be a branch."""
    b = t.b
    if at.space == GLOBAL:
        if size < 4:
            v = b.global_load(at.low, at.high, at.offset, size | at.detail)
            t.set_reg(register, b.field(v, 0, 8 * size, True) if signed else v)
        for index in range(size >> 2):
            t.set_reg(register + index, b.global_load(at.low, at.high, at.offset + 4 * index, 4 | at.detail))
        return
    memory, word = _array(t, at), _first_word(t, at, size)
    if size < 4:
        v, bit = b.load(memory, word, NONE, at.detail), bit_in_word(b, b.offset(at.low, at.offset), size)
        t.set_reg(register, b.sbfe(v, bit, b.const(8 * size)) if signed else b.ubfe(v, bit, b.const(8 * size)))
    for index in range(size >> 2):
        t.set_reg(register + index, b.load(memory, b.offset(word, index), NONE, at.detail))


def store(t: Thread, at: Address, size: i64, register: i64) -> None:
    """Write `size` bytes from the registers from this one on. The guard must already be a branch."""
    b = t.b
    if at.space == GLOBAL:
        if size < 4:
            b.global_store(at.low, at.high, at.offset, t.reg(register), size | at.detail)
        for index in range(size >> 2):
            b.global_store(at.low, at.high, at.offset + 4 * index, t.reg(register + index), 4 | at.detail)
        return
    memory, word = _array(t, at), _first_word(t, at, size, True)
    if size < 4:
        bit = bit_in_word(b, b.offset(at.low, at.offset), size)
        if at.space == LOCAL:
            b.store(memory, word, b.bfi(b.load(memory, word), t.reg(register), bit, b.const(8 * size)))
        else:
            mask = b.const((1 << 8 * size) - 1)
            b.store_bits(memory, word, b.shl(b.iand(t.reg(register), mask), bit), b.shl(mask, bit))
    for index in range(size >> 2):
        b.store(memory, b.offset(word, index), t.reg(register + index), NONE, at.detail)


def atomic(t: Thread, at: Address, kind: i64, wide: bool, register: i64, operand: i64, expected: i64 = RZ) -> None:
    """Apply one of the IR's atomics in global or shared memory. `register` gets the old value."""
    b = t.b
    compares = kind == ops.ATOMIC_COMPARE_EXCHANGE
    v, wanted = t.reg(operand), t.reg(expected) if compares else NONE
    if not wide:
        if at.space == GLOBAL:
            t.set_reg(register, b.global_atomic(kind, at.low, at.high, at.offset, v, wanted))
        else:
            t.set_reg(register, b.atomic(kind, _array(t, at), _first_word(t, at, 4, True), v, wanted))
        return
    high, wanted_high = t.reg(operand + 1), t.reg(expected + 1) if compares else NONE
    if at.space == GLOBAL:
        old = b.global_atomic64(kind, at.low, at.high, at.offset, v, high, wanted, wanted_high)
    else:
        old = b.atomic64(kind, _array(t, at), _first_word(t, at, 8, True), v, high, wanted, wanted_high)
    t.set_reg(register, b.extract(old, 0))
    t.set_reg(register + 1, b.extract(old, 1))


def in_window(b: Builder, low: Value, high: Value, base_low: Value, base_high: Value = ZERO) -> Value:
    """Whether a generic address is in the 16 MiB that stand for shared or local memory."""
    return b.and_(b.ieq(b.masked(low, ~WINDOW_OFFSET_BITS), base_low), b.ieq(high, base_high))


def within_window(b: Builder, space: i64, at: Address) -> Address:
    """A generic address as one in shared or local memory."""
    return Address(space, b.masked(b.offset(at.low, at.offset), WINDOW_OFFSET_BITS), ZERO, 0, at.detail != 0)
