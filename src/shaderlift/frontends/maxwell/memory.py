"""Loads, stores and atomics."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.operands import Handler, source_a
from shaderlift.frontends.nvidia import atomics, memory
from shaderlift.frontends.nvidia.memory import GLOBAL, LOCAL, SHARED, Address
from shaderlift.frontends.nvidia.thread import PT, RZ, Thread
from shaderlift.frontends.nvidia.warp import memory_barrier
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import narrow_part
from shaderlift.ir.ops import FALSE, ZERO

# In bank 0, under the cuda ABI.
SHARED_WINDOW: Final = 0
LOCAL_WINDOW: Final = 4

_QUERY: Final = 0
_INVALIDATE: Final = 5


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
        memory.store(t, at, i.get(F.SIZE), i.get(F.D))
    else:
        memory.load(t, at, i.get(F.SIZE), i.get(F.D))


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


def lift_ldc(t: Thread, i: Instruction) -> None:
    b, base, offset, size = t.b, source_a(t, i), _offset(i), memory.bytes_of(i.get(F.SIZE))
    word = memory.constant_word(t, i.get(F.MODE), i.get(F.BANK), base, offset)
    if size < 4:
        word = narrow_part(b, word, b.offset(base, offset), size, memory.is_signed(i.get(F.SIZE)))
    elif size == 8:
        t.set_reg(i.get(F.D) + 1, memory.constant_word(t, i.get(F.MODE), i.get(F.BANK), base, offset + 4))
    t.set_reg(i.get(F.D), word)


def _atomic(t: Thread, i: Instruction, at: Address, number: i64) -> None:
    register, operand, zero = i.get(F.D), i.get(F.B), i.get(F.ZERO)
    if not i.flag(F.CAS):
        atomics.update(t, at, i.get(F.MODE), number, register, operand)
        return
    expected = i64(RZ) if zero == 2 else operand
    new = i64(RZ) if zero == 1 else operand if zero == 2 else operand + 1 + i.get(F.WIDE)
    if i.flag(F.STORES_ONLY):
        atomics.compare_and_store(t, at, i.flag(F.WIDE), register, new, expected)
    else:
        atomics.compare_and_swap(t, at, i.flag(F.WIDE), register, new, expected)


def lift_atom(t: Thread, i: Instruction) -> None:
    _atomic(t, i, _address(t, i, GLOBAL), i.get(F.TYPE))
    _report_resident(t, i)


def lift_atoms(t: Thread, i: Instruction) -> None:
    number = i.get(F.TYPE)
    _atomic(t, i, _address(t, i, SHARED, 4), i64(atomics.S64) if number == 3 else number)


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
