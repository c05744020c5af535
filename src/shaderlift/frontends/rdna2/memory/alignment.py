"""Tells which accesses may be unaligned. The hardware allows any address, but treating all so would double the loads.

One term of an address's sum may be unknown: that is the pointer, and compilers align what it points to. The other
terms must be multiples of the size, and so must the steps by which a loop moves the pointer.
"""

from typing import Final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value

_DEEPEST_SUM: Final = 8
_MOST_TERMS: Final = 32


def is_aligned(wave: Wave, address: Value, size: i64) -> bool:
    if len(wave.program.unaligned) > 0 and wave.b.origin in wave.program.unaligned:
        return False
    return _unknown_terms(wave, address, size, _DEEPEST_SUM) <= 1


def _unknown_terms(wave: Wave, term: Value, size: i64, depth: i64) -> i64:
    """How many terms of a sum may not be multiples of the size. One that cannot be a pointer counts twice."""
    fn = wave.fn
    op = fn.op(term)
    if not fn.ones(term) & size - 1:
        return 0
    if (op == ops.IADD or op == ops.ISUB) and depth > 0:
        count = _unknown_terms(wave, fn.arg(term, 1), size, depth - 1)
        return count if count > 1 else count + _unknown_terms(wave, fn.arg(term, 0), size, depth - 1)
    if op == ops.PHI and fn.op(fn.imm(term)) == ops.LOOP and depth > 0:
        wave.moving_pointers.append((wave.b.origin, term, size))
        return max(_unknown_terms(wave, fn.arg(term, 0), size, depth - 1), 1)
    return 2 if _is_number(op) else 1


def _is_number(op: i64) -> bool:
    """Whether an op computes an index, as opposed to handing on a pointer."""
    return op == ops.CONST or (ops.IMUL <= op <= ops.BFI and op != ops.IOR and op != ops.IXOR)


def check_steps(wave: Wave) -> None:
    """Once the loops are closed, notes the accesses whose pointers turn out to move by odd steps."""
    fn = wave.fn
    for origin, phi, size in wave.moving_pointers:
        for edge in range(1, fn.count(phi)):
            if _has_odd_step(fn, fn.arg(phi, edge), phi, size):
                wave.program.unaligned.add(origin)


def _has_odd_step(fn: Function, v: Value, phi: Value, size: i64) -> bool:
    """Whether one of the ways from the phi to `v` adds something that is no multiple of the size."""
    work = vec[i64]([v << 1])  # The low bit says that such a term has been passed.
    for _ in range(_MOST_TERMS):
        if not len(work):
            break
        work, entry = pop(work)
        v, is_odd = entry >> 1, entry & 1
        op = fn.op(v)
        if v == phi and is_odd:
            return True
        if op == ops.IADD or op == ops.ISUB:
            for side in range(2):
                other_is_odd: i64 = 1 if fn.ones(fn.arg(v, 1 - side)) & size - 1 else 0
                work = append(work, fn.arg(v, side) << 1 | is_odd | other_is_odd)
        elif op == ops.SELECT or (op == ops.PHI and fn.imm(v) > fn.imm(phi)):
            for position in range(1 if op == ops.SELECT else 0, fn.count(v)):
                work = append(work, fn.arg(v, position) << 1 | is_odd)
    return False
