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

_MOST_TERMS: Final = 32


def is_aligned(wave: Wave, address: Value, size: i64) -> bool:
    fn, origin = wave.fn, wave.b.origin
    if origin in wave.program.unaligned:
        return False
    terms = vec[i64]([address])
    pointers: i64 = 0
    for _ in range(_MOST_TERMS):
        if not len(terms):
            break
        terms, term = pop(terms)
        op = fn.op(term)
        if not fn.ones(term) & size - 1:
            continue
        if op == ops.IADD or op == ops.ISUB:
            terms = append(append(terms, fn.arg(term, 0)), fn.arg(term, 1))
        elif _is_number(op):
            return False
        elif op == ops.PHI and fn.op(fn.imm(term)) == ops.LOOP:
            wave.moving_pointers.append((origin, term, size))
            terms = append(terms, fn.arg(term, 0))
        else:
            pointers += 1
    return pointers <= 1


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
