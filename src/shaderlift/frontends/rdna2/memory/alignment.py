"""Tells which accesses may be unaligned. The hardware allows any address, but treating all so would double the loads.

An address is aligned if every term of its sum is a multiple of the size, whichever way the selects and branches go.
In global memory one term may be a pointer from the host, which is taken to be aligned.
"""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE

_MOST_TERMS: Final = 96
_DEEPEST_HIGH: Final = 5
_ODD: Final = 2  # More pointers than any address may have.


def is_aligned(wave: Wave, address: Value, size: i64, pointers: i64 = 0) -> bool:
    if not wave.fn.ones(address) & size - 1:
        return True
    if len(wave.program.unaligned) > 0 and wave.b.origin in wave.program.unaligned:
        return False
    wave.terms_left = _MOST_TERMS
    return _pointers_in(wave, address, size, wave.b.origin) <= pointers


def is_beside_code(wave: Wave, high: Value, depth: i64 = _DEEPEST_HIGH) -> bool:
    """Whether an address comes from `s_getpc_b64`, so that a word from the host is only an offset in it."""
    if len(wave.code_highs) == 0 or high in wave.code_highs:
        return len(wave.code_highs) > 0
    fn = wave.fn
    op = fn.op(high)
    if depth > 0 and (op == ops.IADD or op == ops.SELECT or op == ops.PHI):
        first: i64 = 1 if op == ops.SELECT else 0
        is_loop = op == ops.PHI and fn.op(fn.imm(high)) == ops.LOOP
        for position in range(first, 1 if is_loop else min(fn.count(high), first + 2)):
            if is_beside_code(wave, fn.arg(high, position), depth - 1):
                return True
    return False


def _pointers_in(wave: Wave, term: Value, size: i64, origin: i64) -> i64:
    """How many words from the host a sum has, or at least _ODD if another term may be no multiple of the size."""
    fn = wave.fn
    if not fn.ones(term) & size - 1:
        return 0
    wave.terms_left -= 1
    if wave.terms_left < 0:
        return _ODD
    op = fn.op(term)
    if op == ops.IADD or op == ops.ISUB or op == ops.IOR or op == ops.IXOR:
        count = _pointers_in(wave, fn.arg(term, 1), size, origin)
        return count if count >= _ODD else count + _pointers_in(wave, fn.arg(term, 0), size, origin)
    if op == ops.PHI and fn.op(fn.imm(term)) == ops.LOOP:
        # The loop may still be open, so `check_steps` looks at its other edges.
        count = _pointers_in(wave, fn.arg(term, 0), size, origin)
        key = (origin << 28 | term) << 1 | size >> 2
        if count < _ODD and key not in wave.moving_pointers_seen:
            wave.moving_pointers_seen.add(key)
            wave.moving_pointers.append((origin, term, size, count))
        return count
    if op == ops.PHI or op == ops.SELECT:
        count = 0
        for position in range(1 if op == ops.SELECT else 0, fn.count(term)):
            if count < _ODD:
                count = max(count, _pointers_in(wave, fn.arg(term, position), size, origin))
        return count
    if op == ops.READ_FIRST or op == ops.SHUFFLE:
        return _pointers_in(wave, fn.arg(term, 0), size, origin)
    if op == ops.INEG or op == ops.IAND or op == ops.IMUL or op == ops.SHL:  # These keep low zeros.
        return 0 if _pointers_in(wave, fn.arg(term, 0), size, origin) == 0 else _ODD
    if term == NONE:  # A register that was never written.
        return 0
    return 1 if _is_from_host(fn, term) else _ODD


def _is_from_host(fn: Function, v: Value) -> bool:
    if fn.op(v) == ops.EXTRACT:
        v = fn.arg(v, 0)
    return (fn.op(v) == ops.GUEST_VALUE or fn.op(v) == ops.GUEST_READ) and fn.detail(v) <= p.LAST_UNIFORM


def check_steps(wave: Wave) -> None:
    """Once the loops are closed, notes the accesses whose addresses turn out to move by odd steps."""
    fn, unaligned = wave.fn, wave.program.unaligned
    for origin, phi, size, pointers in wave.moving_pointers:  # Which grows, by the phis that these lead to.
        wave.terms_left = _MOST_TERMS
        for edge in range(1, fn.count(phi)):
            if origin not in unaligned and _pointers_in(wave, fn.arg(phi, edge), size, origin) > pointers:
                unaligned.add(origin)
