"""Loads, stores and atomics."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.operands import Handler, source_a
from shaderlift.frontends.nvidia import memory
from shaderlift.frontends.nvidia.memory import GLOBAL, LOCAL, SHARED, Address
from shaderlift.frontends.nvidia.thread import PT, RZ, Thread
from shaderlift.frontends.nvidia.warp import memory_barrier
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, TRUE, ZERO

# In bank 0, under the cuda ABI.
SHARED_WINDOW: Final = 0
LOCAL_WINDOW: Final = 4

_LINEAR: Final = 1
_SEGMENTED_LIMITED: Final = 3
_LAST_LIMITED_BANK: Final = 13

# An atomic's types, in global memory.
_U32: Final = 0
_S32: Final = 1
_U64: Final = 2
_F32: Final = 3
_HALVES: Final = 4
_S64: Final = 5
_UNSIGNED_ATOMICS: Final = [
    ops.ATOMIC_ADD,
    ops.ATOMIC_UMIN,
    ops.ATOMIC_UMAX,
    ops.ATOMIC_INCREMENT,
    ops.ATOMIC_DECREMENT,
    ops.ATOMIC_AND,
    ops.ATOMIC_OR,
    ops.ATOMIC_XOR,
    ops.ATOMIC_EXCHANGE,
]
_HALF_ATOMICS: Final = [ops.ATOMIC_HALF2_ADD, ops.ATOMIC_HALF2_MIN, ops.ATOMIC_HALF2_MAX]

_QUERY: Final = 0
_INVALIDATE: Final = 5


def _size(i: Instruction) -> i64:
    code = i.get(F.SIZE)
    return 1 << (code >> 1) if code < 4 else i64(16) if code == 7 else 1 << (code - 2)


def _is_signed(i: Instruction) -> bool:
    return i.get(F.SIZE) == 1 or i.get(F.SIZE) == 3


def _offset(i: Instruction) -> i64:
    """Without a register it is an address, and so unsigned."""
    return i.get(F.OFFSET) if i.get(F.A) == RZ else i.signed(F.OFFSET)


def _address(t: Thread, i: Instruction, space: i64, scale: i64 = 1) -> Address:
    """This also turns the guard into a branch."""
    t.branch_on_guard()
    high = t.reg(i.get(F.A) + 1) if i.flag(F.E) else ZERO
    # CG and CV on a load, and CG and WT on a store, go past the cache that is private to a multiprocessor.
    return Address(space, source_a(t, i), high, _offset(i) * scale, space == GLOBAL and i.get(F.CACHE) & 1 != 0)


def _transfer(t: Thread, i: Instruction, at: Address, stores: bool) -> None:
    if stores:
        memory.store(t, at, _size(i), i.get(F.D))
    else:
        memory.load(t, at, _size(i), _is_signed(i), i.get(F.D))


def lift_ldg(t: Thread, i: Instruction) -> None:
    _transfer(t, i, _address(t, i, GLOBAL), False)
    _report_resident(t, i)


def _report_resident(t: Thread, i: Instruction) -> None:
    if i.flag(F.RESIDENT):
        raise t.refusal("whether sparse global memory is resident cannot be asked of a host")


def lift_stg(t: Thread, i: Instruction) -> None:
    _transfer(t, i, _address(t, i, GLOBAL), True)


def lift_lds(t: Thread, i: Instruction) -> None:
    _transfer(t, i, _address(t, i, SHARED), False)


def lift_sts(t: Thread, i: Instruction) -> None:
    _transfer(t, i, _address(t, i, SHARED), True)


def lift_ldl(t: Thread, i: Instruction) -> None:
    _transfer(t, i, _address(t, i, LOCAL), False)


def lift_stl(t: Thread, i: Instruction) -> None:
    _transfer(t, i, _address(t, i, LOCAL), True)


def _generic(t: Thread, i: Instruction, stores: bool) -> None:
    """The predicate, from LEA, is false for shared memory. Only code that reads a window's base can point into it."""
    b, at = t.b, _address(t, i, GLOBAL)
    shared: Value = FALSE
    local: Value = FALSE
    if t.reads_shared_window and i.get(F.PC) == PT:
        shared = memory.in_window(b, b.offset(at.low, at.offset), at.high, t.constant(0, SHARED_WINDOW))
    elif t.program.stage == "cs":
        shared = b.not_(t.pred(i.get(F.PC)))
    if t.reads_local_window:
        local = memory.in_window(b, b.offset(at.low, at.offset), at.high, t.constant(0, LOCAL_WINDOW))
    open_branches: i64 = 0
    for space, inside in [(SHARED, shared), (LOCAL, local)]:
        if inside != FALSE:
            b.begin_if(inside)
            _transfer(t, i, memory.within_window(b, space, at), stores)
            b.begin_else()
            open_branches += 1
    _transfer(t, i, at, stores)
    for _ in range(open_branches):
        b.end_if()


def lift_ld(t: Thread, i: Instruction) -> None:
    _generic(t, i, False)


def lift_st(t: Thread, i: Instruction) -> None:
    _generic(t, i, True)


def _constant_word(t: Thread, i: Instruction, base: Value, offset: i64) -> Value:
    b, mode, bank = t.b, i.get(F.MODE), i.get(F.BANK)
    if mode == 0:
        return t.constant_at(bank, base, offset)
    # The high half of the address counts banks: before the offset is added, or for IL after.
    if mode == _LINEAR:
        base, offset = b.offset(base, offset), 0
    chosen = b.offset(b.shr(base, b.const(16)), bank)
    word = t.constant_in(chosen, b.offset(b.masked(base, 0xFFFF), offset))
    return b.select(b.ule(chosen, b.const(_LAST_LIMITED_BANK)) if mode == _SEGMENTED_LIMITED else TRUE, word, ZERO)


def lift_ldc(t: Thread, i: Instruction) -> None:
    b, base, offset, size = t.b, source_a(t, i), _offset(i), _size(i)
    word = _constant_word(t, i, base, offset)
    if size < 4:
        bit, count = memory.bit_in_word(b, b.offset(base, offset), size), b.const(8 * size)
        word = b.sbfe(word, bit, count) if _is_signed(i) else b.ubfe(word, bit, count)
    elif size == 8:
        t.set_reg(i.get(F.D) + 1, _constant_word(t, i, base, offset + 4))
    t.set_reg(i.get(F.D), word)


def _atomic_kind(t: Thread, operation: i64, number: i64) -> i64:
    if number == _F32 and operation == 0:
        return ops.ATOMIC_FADD_FLUSH
    if number == _HALVES and operation < len(_HALF_ATOMICS):
        return _HALF_ATOMICS[operation]
    if number != _F32 and number != _HALVES and operation < len(_UNSIGNED_ATOMICS):
        kind: i64 = _UNSIGNED_ATOMICS[operation]
        if (number == _S32 or number == _S64) and (kind == ops.ATOMIC_UMIN or kind == ops.ATOMIC_UMAX):
            return ops.ATOMIC_SMIN if kind == ops.ATOMIC_UMIN else ops.ATOMIC_SMAX
        if number == _U32 or (kind != ops.ATOMIC_INCREMENT and kind != ops.ATOMIC_DECREMENT):
            return kind
    raise t.refusal("this atomic operation is not defined on this type")


def _atomic(t: Thread, i: Instruction, at: Address, number: i64) -> None:
    register, operand = i.get(F.D), i.get(F.B)
    if not i.flag(F.CAS):
        wide = number == _U64 or number == _S64
        memory.atomic(t, at, _atomic_kind(t, i.get(F.MODE), number), wide, register, operand)
        return
    b, wide, zero = t.b, i.flag(F.WIDE), i.get(F.ZERO)
    expected = i64(RZ) if zero == 2 else operand
    new = i64(RZ) if zero == 1 else operand if zero == 2 else operand + 1 + i.get(F.WIDE)
    if not i.flag(F.STORES_ONLY):
        memory.atomic(t, at, ops.ATOMIC_COMPARE_EXCHANGE, wide, register, new, expected)
        return
    # CAST gives 1 if it stored. The old value passes through the destination, whose neighbour must survive.
    low, high, neighbour = t.reg(expected), t.reg(expected + 1), t.reg(register + 1)
    memory.atomic(t, at, ops.ATOMIC_COMPARE_EXCHANGE, wide, register, new, expected)
    stored = b.and_(b.ieq(t.reg(register), low), b.ieq(t.reg(register + 1), high) if wide else TRUE)
    t.set_reg(register, b.as_integer(stored))
    t.set_reg(register + 1, neighbour)


def lift_atom(t: Thread, i: Instruction) -> None:
    _atomic(t, i, _address(t, i, GLOBAL), i.get(F.TYPE))
    _report_resident(t, i)


def lift_atoms(t: Thread, i: Instruction) -> None:
    number = i.get(F.TYPE)
    _atomic(t, i, _address(t, i, SHARED, 4), i64(_S64) if number == 3 else number)


def lift_membar(t: Thread, i: Instruction) -> None:
    t.branch_on_guard()
    memory_barrier(t, i.flag(F.MODE) or i.flag(F.CACHE))


def lift_cctl(t: Thread, i: Instruction) -> None:
    """Prefetching and writing back change no value. Invalidating lets later loads see other threads' stores."""
    if i.has(F.MODE) and i.get(F.MODE) == _QUERY:
        raise t.refusal("a host's caches cannot be queried")
    if not i.has(F.MODE) or i.get(F.MODE) == _INVALIDATE:
        t.branch_on_guard()
        memory_barrier(t, True)


HANDLERS: Final[dict[str, Handler]] = {
    "LDC": lift_ldc,
    "LDG": lift_ldg,
    "STG": lift_stg,
    "LDS": lift_lds,
    "STS": lift_sts,
    "LDL": lift_ldl,
    "STL": lift_stl,
    "LD": lift_ld,
    "ST": lift_st,
    "ATOM": lift_atom,
    "RED": lift_atom,
    "ATOMS": lift_atoms,
    "MEMBAR": lift_membar,
    "CCTL": lift_cctl,
    "CCTLL": lift_cctl,
    "CCTLT": lift_cctl,
}
