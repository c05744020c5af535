"""The address that a memory instruction names, in each of its layouts and spaces."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import Instruction
from shaderlift.frontends.ampere.facts import (
    FINDS_LOCAL_WINDOW,
    FINDS_SHARED_WINDOW,
    LOCAL_WINDOW,
    SHARED_WINDOW,
    program_does,
)
from shaderlift.frontends.nvidia.memory import GLOBAL, LOCAL, SHARED, Address, in_window
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, VOLATILE, ZERO

WITH_UNIFORM: Final = 8  # In a layout.
# A bit for each value of ORDER that is STRONG or MMIO, for loads; stores have one more.
_STRONG_LOADS: Final = 0b1_0101_1110_0000
_STRONG_STORES: Final = _STRONG_LOADS | 1 << 4


def plus_uniform(t: Thread, low: Value, high: Value, number: i64, is_pair: bool, offset: i64) -> Address:
    b = t.b
    added = t.uniform(number)
    if is_pair:
        high = b.iadd(b.iadd(high, t.uniform(number + 1)), b.as_integer(b.carry(low, added)))
    return Address(GLOBAL, b.iadd(low, added), high, offset)


def global_address(t: Thread, i: Instruction, loads: bool) -> Address:
    """Also a generic one. A uniform register that is a descriptor only sets how the access is cached."""
    operation, first = i.form.operation, i.get(F.RA)
    low, offset = t.reg(first), i.signed(F.OFFSET)
    if not i.form.layout & WITH_UNIFORM:
        if operation == operations.LD or operation == operations.ST:
            offset = i.signed(F.IMMEDIATE)
        at = Address(GLOBAL, low, t.reg(first + 1) if i.flag(F.WIDE_ADDRESS) else ZERO, offset)
    else:
        returns = operation == operations.ATOM or operation == operations.ATOMG
        high = t.reg(first + 1) if i.flag(F.WIDE_REGISTER_ALT if returns else F.WIDE_REGISTER) else ZERO
        descriptor: i64 = F.DESCRIPTOR_ALT if returns or operation == operations.RED else F.DESCRIPTOR
        if i.flag(descriptor) and operation != operations.QSPC:
            at = Address(GLOBAL, low, high, offset)
        else:
            at = plus_uniform(t, low, high, i.get(F.URB if loads else F.URC), i.flag(F.WIDE_ADDRESS), offset)
    if ((_STRONG_LOADS if loads else _STRONG_STORES) >> i.get(F.ORDER)) & 1:
        at.detail = VOLATILE
    return at


def array_address(t: Thread, i: Instruction, space: i64, loads: bool) -> Address:
    """In shared or local memory."""
    b = t.b
    low = t.reg(i.get(F.RA))
    if space == SHARED and i.get(F.STRIDE) and i.form.operation != operations.LDSM:
        low = b.shl(low, b.const(i.get(F.STRIDE) + 1))
    if i.form.layout & WITH_UNIFORM:
        low = b.iadd(low, t.uniform(i.get(F.URB if loads else F.URC)))
    return Address(space, low, ZERO, i.signed(F.OFFSET))


def is_in_window(t: Thread, i: Instruction, at: Address, space: i64) -> Value:
    """Whether a generic address is in shared or in local memory. It cannot be if the code never asks where that is."""
    program = t.program
    window: i64 = LOCAL_WINDOW if space == LOCAL else SHARED_WINDOW
    if not program.abi.is_cuda:
        if program.local_bytes if space == LOCAL else program.shared_bytes:
            raise t.refusal("a generic address needs the windows of shared and local memory, which only `cuda` gives")
        return FALSE
    if not program_does(i, FINDS_LOCAL_WINDOW if space == LOCAL else FINDS_SHARED_WINDOW):
        return FALSE
    return in_window(t.b, t.b.offset(at.low, at.offset), at.high, t.constant(0, window), t.constant(0, window + 4))
