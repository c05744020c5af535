"""Loads and stores in global, shared, local, generic and constant memory."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import bit_in_word, narrow_part, store_narrow
from shaderlift.ir.ops import NONE, ZERO
from shaderlift.ir.resources import Resource

GLOBAL: Final = 0
SHARED: Final = 1
LOCAL: Final = 2

WINDOW_OFFSET_BITS: Final = 0xFFFFFF

# LDC's modes.
_LINEAR: Final = 1
_SEGMENTED_LIMITED: Final = 3
_LAST_LIMITED_BANK: Final = 13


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


def array_of(t: Thread, at: Address) -> Resource:
    return t.arrays.shared() if at.space == SHARED else t.arrays.local()


def first_word(t: Thread, at: Address, size: i64, stores: bool = False) -> Value:
    address = t.b.offset(at.low, at.offset)
    if at.space != SHARED:
        return t.arrays.local_word(address, size, stores)
    word = t.arrays.shared_word(address, size)
    # The access is aligned, and a driver that can see so merges its words.
    return t.b.masked(word, -(size >> 2)) if size > 4 and t.program.vector_access else word


def bytes_of(code: i64) -> i64:
    """The size field counts U8, S8, U16, S16, 32, 64, 128, and 128 again."""
    return 1 << (code >> 1 if code < 4 else min(code, 6) - 2)


def is_signed(code: i64) -> bool:
    return code == 1 or code == 3


def _word(at: Address, size: i64, index: i64) -> i64:
    """The detail of one word of a global access."""
    return 4 | at.detail | ((size >> 2) + index << ops.PLACE_SHIFT if size > 4 else i64(0))


def load(t: Thread, at: Address, size_code: i64, register: i64) -> None:
    """Read into registers from this one on. The guard must already be a branch."""
    b, size, signed = t.b, bytes_of(size_code), is_signed(size_code)
    if at.space == GLOBAL:
        if size < 4:
            v = b.global_load(at.low, at.high, at.offset, size | at.detail)
            t.set_reg(register, b.field(v, 0, 8 * size, True) if signed else v)
        for index in range(size >> 2):
            t.set_reg(register + index, b.global_load(at.low, at.high, at.offset + 4 * index, _word(at, size, index)))
        return
    memory, word = array_of(t, at), first_word(t, at, size)
    if size < 4:
        v = b.load(memory, word, NONE, at.detail)
        t.set_reg(register, narrow_part(b, v, b.offset(at.low, at.offset), size, signed))
    for index in range(size >> 2):
        t.set_reg(register + index, b.load(memory, b.offset(word, index), NONE, at.detail))


def store(t: Thread, at: Address, size_code: i64, register: i64) -> None:
    """Write the registers from this one on. The guard must already be a branch."""
    b, size = t.b, bytes_of(size_code)
    if at.space == GLOBAL:
        if size < 4:
            b.global_store(at.low, at.high, at.offset, t.reg(register), size | at.detail)
        for index in range(size >> 2):
            b.global_store(at.low, at.high, at.offset + 4 * index, t.reg(register + index), _word(at, size, index))
        return
    memory, word = array_of(t, at), first_word(t, at, size, True)
    if size < 4 and at.space == LOCAL:
        bit = bit_in_word(b, b.offset(at.low, at.offset), size)
        b.store(memory, word, b.bfi(b.load(memory, word), t.reg(register), bit, b.const(8 * size)))
    elif size < 4:
        store_narrow(b, memory, word, b.offset(at.low, at.offset), size, t.reg(register))
    for index in range(size >> 2):
        b.store(memory, b.offset(word, index), t.reg(register + index), NONE, at.detail)


def constant_word(t: Thread, mode: i64, bank: i64, base: Value, offset: i64) -> Value:
    """LDC. With a mode, the high half of the address counts banks: before the offset is added, or for IL after."""
    b = t.b
    if mode == 0:
        return t.constant_at(bank, base, offset)
    if mode == _LINEAR:
        base, offset = b.offset(base, offset), 0
    chosen = b.offset(b.shr(base, b.const(16)), bank)
    word = t.constant_in(chosen, b.offset(b.masked(base, 0xFFFF), offset))
    return b.select(b.ule(chosen, b.const(_LAST_LIMITED_BANK)), word, ZERO) if mode == _SEGMENTED_LIMITED else word


def in_window(b: Builder, low: Value, high: Value, base_low: Value, base_high: Value = ZERO) -> Value:
    """Whether a generic address is in the 16 MiB that stand for shared or local memory."""
    return b.and_(b.ieq(b.masked(low, ~WINDOW_OFFSET_BITS), base_low), b.ieq(high, base_high))


def within_window(b: Builder, space: i64, at: Address) -> Address:
    """A generic address as one in shared or local memory."""
    return Address(space, b.masked(b.offset(at.low, at.offset), WINDOW_OFFSET_BITS), ZERO, 0, at.detail != 0)
