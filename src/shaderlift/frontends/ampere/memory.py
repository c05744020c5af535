"""Loads, stores, copies and atomics."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.addresses import array_address, global_address, is_in_window, plus_uniform
from shaderlift.frontends.ampere.decoder import Instruction
from shaderlift.frontends.ampere.operands import Handler, bindless_constant, source_a, write
from shaderlift.frontends.nvidia import atomics
from shaderlift.frontends.nvidia.integers import shift_left
from shaderlift.frontends.nvidia.memory import (
    GLOBAL,
    LOCAL,
    SHARED,
    Address,
    bytes_of,
    constant_word,
    is_signed,
    load,
    store,
    within_window,
)
from shaderlift.frontends.nvidia.thread import PT, RZ, Thread
from shaderlift.frontends.nvidia.warp import memory_barrier
from shaderlift.ir import ops
from shaderlift.ir.function import ALL_BITS, Value
from shaderlift.ir.idioms import narrow_part
from shaderlift.ir.ops import FALSE, ONE, TRUE, ZERO

_FIXED_CONSTANT: Final = 0x0B9
_BINDLESS_LOAD: Final = 10  # The layouts of LDC and ULDC that name a handle.
_BINDLESS_FIXED: Final = 13
_COPY_TO_UNIFORM: Final = 14
_FENCE_WORKGROUP: Final = 0


def _size(i: Instruction) -> i64:
    return bytes_of(i.get(F.SIZE))


def _load(t: Thread, i: Instruction, at: Address) -> None:
    load(t, at, i.get(F.SIZE), i.get(F.RD))


def _store(t: Thread, i: Instruction, at: Address) -> None:
    in_c = i.form.operation == operations.ST and i.form.layout == 1
    store(t, at, i.get(F.SIZE), i.get(F.RC if in_c else F.RB))


def _atomic(t: Thread, i: Instruction, at: Address) -> None:
    operation, result = i.form.operation, i.get(F.RD)
    in_shared = operation == operations.ATOMS or operation == operations.ATOMS_CAS
    number = i.get(F.SHARED_ATOMIC_TYPE if in_shared else F.ATOMIC_TYPE)
    if operation == operations.RED:
        atomics.update(t, at, i.get(F.REDUCTION), number, RZ, i.get(F.RB))
    elif operation == operations.ATOM or operation == operations.ATOMG or operation == operations.ATOMS:
        atomics.update(t, at, i.get(F.ATOMIC), number, result, i.get(F.RB))
    elif operation == operations.ATOMG_CAS or not i.get(F.SWAP_MODE):
        atomics.compare_and_swap(t, at, atomics.is_wide(number), result, i.get(F.RC), i.get(F.RB))
    else:
        atomics.compare_and_store(t, at, atomics.is_wide(number), result, i.get(F.RC), i.get(F.RB))
        if atomics.is_wide(number):
            t.set_reg(result + 1, ZERO)


def _in_any_space(t: Thread, i: Instruction, at: Address) -> None:
    """A generic access, as a branch for each space that the address may be in."""
    b, operation = t.b, i.form.operation
    opened: i64 = 0
    for space in range(i64(SHARED), LOCAL + 1):
        inside = is_in_window(t, i, at, space)
        if inside != FALSE:
            b.begin_if(inside)
            if operation == operations.LD:
                _load(t, i, within_window(b, space, at))
            elif operation == operations.ST:
                _store(t, i, within_window(b, space, at))
            else:
                _atomic(t, i, within_window(b, space, at))
            b.begin_else()
            opened += 1
    if operation == operations.LD:
        _load(t, i, at)
    elif operation == operations.ST:
        _store(t, i, at)
    else:
        _atomic(t, i, at)
    for _ in range(opened):
        b.end_if()


def lift_ldg(t: Thread, i: Instruction) -> None:
    """Also LD. Where its own predicate fails, it gives zeros."""
    b = t.b
    t.branch_on_guard()
    at, own = global_address(t, i, True), i.get(F.LOAD_GUARD)
    if own:
        b.begin_if(t.pred(own ^ PT))
    if i.form.operation == operations.LD:
        _in_any_space(t, i, at)
    else:
        _load(t, i, at)
    if own:
        b.begin_else()
        for index in range((_size(i) + 3) >> 2):
            t.set_reg(i.get(F.RD) + index, ZERO)
        b.end_if()


def lift_stg(t: Thread, i: Instruction) -> None:
    t.branch_on_guard()
    _store(t, i, global_address(t, i, False))


def lift_st(t: Thread, i: Instruction) -> None:
    t.branch_on_guard()
    _in_any_space(t, i, global_address(t, i, False))


def lift_array_load(t: Thread, i: Instruction) -> None:
    t.branch_on_guard()
    _load(t, i, array_address(t, i, SHARED if i.form.operation == operations.LDS else LOCAL, True))


def lift_array_store(t: Thread, i: Instruction) -> None:
    t.branch_on_guard()
    _store(t, i, array_address(t, i, SHARED if i.form.operation == operations.STS else LOCAL, False))


def lift_atom(t: Thread, i: Instruction) -> None:
    """The predicate says that the operation was done."""
    t.branch_on_guard()
    at = global_address(t, i, False)
    t.set_pred(i.get(F.PU), TRUE)
    _in_any_space(t, i, at)


def lift_atomg(t: Thread, i: Instruction) -> None:
    if i.form.operation != operations.RED and i.get(F.PU) != PT:
        raise t.refusal("the predicate of a global atomic is not supported")
    t.branch_on_guard()
    _atomic(t, i, global_address(t, i, False))


def lift_atoms(t: Thread, i: Instruction) -> None:
    t.branch_on_guard()
    _atomic(t, i, array_address(t, i, SHARED, False))


def lift_atoms_popc(t: Thread, i: Instruction) -> None:
    """The warp adds its number of threads for each address, which is one for each thread."""
    t.branch_on_guard()
    at = array_address(t, i, SHARED, False)
    t.b.atomic(ops.ATOMIC_ADD, t.arrays.shared(), t.arrays.shared_word(t.b.offset(at.low, at.offset), 4), ONE)


def lift_qspc(t: Thread, i: Instruction) -> None:
    b = t.b
    at, space = global_address(t, i, True), i.get(F.SPACE)
    if space:
        inside = is_in_window(t, i, at, LOCAL if space == 1 else SHARED)
    else:
        inside = b.not_(b.or_(is_in_window(t, i, at, SHARED), is_in_window(t, i, at, LOCAL)))
    t.set_pred(i.get(F.PU), inside)


def lift_ldgsts(t: Thread, i: Instruction) -> None:
    """The copy is made at once, so there is nothing to wait for later."""
    b = t.b
    t.branch_on_guard()
    size, first, offset = _size(i), i.get(F.RA), i.signed(F.COPY_SOURCE_OFFSET)
    source = Address(GLOBAL, t.reg(first), t.reg(first + 1) if i.flag(F.WIDE_REGISTER_ALT) else ZERO, offset)
    target = b.offset(t.reg(i.get(F.RD)), i.signed(F.COPY_TARGET_OFFSET))
    if i.form.layout == _COPY_TO_UNIFORM:
        target = b.iadd(target, t.uniform(i.get(F.URC)))
    elif not i.flag(F.DESCRIPTOR):
        source = plus_uniform(t, source.low, source.high, i.get(F.URC), True, offset)
    low, kept = source.low, b.const(8 * size)
    if i.flag(F.COPY_ZERO_FILL):
        # The address is past its alignment by the number of bytes, at the end, that are zeros.
        zeros = b.masked(b.offset(low, offset), size - 1)
        low, kept = b.isub(low, zeros), b.isub(kept, b.shl(zeros, b.const(3)))
    copies = t.pred(i.get(F.PP))
    word = t.arrays.shared_word(target, size)
    for index in range(size >> 2):
        bits = b.smax(b.offset(kept, -32 * index), ZERO)
        held = b.temporary(ZERO)
        b.begin_if(b.and_(copies, b.ine(bits, ZERO)))
        v = b.global_load(low, source.high, offset + 4 * index)
        b.set(held, b.iand(v, b.inot(shift_left(b, b.const(ALL_BITS), bits))))
        b.end_if()
        b.store(t.arrays.shared(), b.offset(word, index), b.take(held))


def _constant_word(t: Thread, i: Instruction, index: Value, offset: i64) -> Value:
    b, layout = t.b, i.form.layout
    if layout == _BINDLESS_LOAD or (layout == _BINDLESS_FIXED and i.form.opcode == _FIXED_CONSTANT):
        return bindless_constant(t, i.get(F.URA), b.offset(index, offset))
    return constant_word(t, i64(0) if i.form.uniform else i.get(F.BANK_MODE), i.get(F.BANK), index, offset)


def lift_ldc(t: Thread, i: Instruction) -> None:
    b, size = t.b, _size(i)
    index: Value = ZERO
    if i.form.layout == _BINDLESS_LOAD:
        index = t.reg(i.get(F.RC))
    elif i.form.opcode != _FIXED_CONSTANT:
        index = source_a(t, i)
    offset = i.get(F.BANK_BYTE) if index == ZERO else i.signed(F.BANK_BYTE)
    word = _constant_word(t, i, index, offset)
    if size == 8:
        write(t, i, _constant_word(t, i, index, offset + 4), 1)
    elif size < 4:
        word = narrow_part(b, word, b.offset(index, offset), size, is_signed(i.get(F.SIZE)))
    write(t, i, word)


def lift_membar(t: Thread, i: Instruction) -> None:
    t.branch_on_guard()
    memory_barrier(t, i.get(F.FENCE_SCOPE) != _FENCE_WORKGROUP)


HANDLERS: Final[dict[int, Handler]] = {
    operations.LD: lift_ldg,
    operations.LDG: lift_ldg,
    operations.ST: lift_st,
    operations.STG: lift_stg,
    operations.LDS: lift_array_load,
    operations.LDL: lift_array_load,
    operations.STS: lift_array_store,
    operations.STL: lift_array_store,
    operations.ATOM: lift_atom,
    operations.ATOM_CAS: lift_atom,
    operations.ATOMG: lift_atomg,
    operations.ATOMG_CAS: lift_atomg,
    operations.RED: lift_atomg,
    operations.ATOMS: lift_atoms,
    operations.ATOMS_CAS: lift_atoms,
    operations.ATOMS_POPC: lift_atoms_popc,
    operations.QSPC: lift_qspc,
    operations.LDGSTS: lift_ldgsts,
    operations.LDC: lift_ldc,
    operations.MEMBAR: lift_membar,
}
