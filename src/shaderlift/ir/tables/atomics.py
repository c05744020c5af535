"""What each kind of atomic leaves in memory."""

from shaderlift.ir import ops
from shaderlift.ir.tables.ieee import Mode


def updated(kind: int, width: int, old: int, operand: int, expected: int) -> int:
    """On unsigned bits of this width."""
    if kind >= ops.ATOMIC_HALF2_ADD:
        single = (ops.ATOMIC_FADD, ops.ATOMIC_FMIN, ops.ATOMIC_FMAX)[kind - ops.ATOMIC_HALF2_ADD]
        return sum(updated(single, 16, old >> at & 0xFFFF, operand >> at & 0xFFFF, 0) << at for at in (0, 16))
    if kind >= ops.ATOMIC_FADD:
        mode = Mode(width, ops.FLUSH if kind == ops.ATOMIC_FADD_FLUSH else 0)
        if kind <= ops.ATOMIC_FADD_FLUSH:
            return mode.fma(old, mode.one, operand)
        return mode.choose(min if kind == ops.ATOMIC_FMIN else max, old, operand)
    sign = 1 << (width - 1)
    return {
        ops.ATOMIC_ADD: (old + operand) % (2 * sign),
        ops.ATOMIC_SMIN: min(old ^ sign, operand ^ sign) ^ sign,
        ops.ATOMIC_SMAX: max(old ^ sign, operand ^ sign) ^ sign,
        ops.ATOMIC_UMIN: min(old, operand),
        ops.ATOMIC_UMAX: max(old, operand),
        ops.ATOMIC_AND: old & operand,
        ops.ATOMIC_OR: old | operand,
        ops.ATOMIC_XOR: old ^ operand,
        ops.ATOMIC_EXCHANGE: operand,
        ops.ATOMIC_COMPARE_EXCHANGE: operand if old == expected else old,
        ops.ATOMIC_INCREMENT: 0 if old >= operand else old + 1,
        ops.ATOMIC_DECREMENT: operand if old == 0 or old > operand else old - 1,
    }[kind]
