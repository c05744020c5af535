"""Operands that are hard on float ops, and when two results are the same."""

import itertools
import random

from shaderlift.ir import ops
from shaderlift.ir.tables.ieee import Mode


def edges(width):
    mode = Mode(width, 0)
    unit = 1 << mode.fraction_bits
    sizes = [0, 1, 3, unit // 2, unit - 1, unit, unit + 1, mode.one - unit, mode.one, mode.one + unit // 2]
    sizes += [mode.infinity - 1, mode.infinity]
    return [*sizes, *(size | mode.sign for size in sizes), mode.nan]


def number(rng, width, field):
    """Few set bits, or few clear ones, make ties and long carries likely."""
    mode = Mode(width, 0)
    bits = mode.fraction_bits
    sparse = sum({1 << rng.randrange(bits) for _ in range(rng.randrange(4))})
    fraction = rng.choice([sparse, sparse, (1 << bits) - 1 - sparse, rng.getrandbits(bits), rng.getrandbits(bits) >> 9])
    return rng.getrandbits(1) * mode.sign | min(max(field, 0), 2 * mode.bias) << bits | fraction


def samples(width, count=600):
    """Triples in which the product, the addend or their sum is near an end of the range, or cancels."""
    rng, mode = random.Random(width), Mode(width, 0)
    bias, bits = mode.bias, mode.fraction_bits
    rows = [(x, y, rng.choice(edges(width))) for x, y in itertools.product(edges(width), repeat=2)]
    for _ in range(count):
        aim = rng.choice([0, 0, bits, bias, bias + bits, 2 * bias - 64, 2 * bias]) + rng.randint(-bits - 2, 4)
        first = rng.choice([0, aim, aim, rng.randint(0, 2 * bias)])
        x, y = number(rng, width, first), number(rng, width, aim + bias - first)
        near = (mode.multiply(x, y) ^ mode.sign) + rng.randint(-2, 2) & 2 * mode.sign - 1
        others = [number(rng, width, aim + rng.randint(-spread, spread)) for spread in (2, 2 * bits, 2 * bias)]
        rows.append((x, y, rng.choice([near, *others])))
        rows.append((number(rng, width, aim), others[rng.randrange(2)], x))
    return rows


def agree(op, kind, got, want, ulps):
    if want is None or got == want or kind not in (ops.F32, ops.F64):
        return want is None or got == want
    mode = Mode(64 if kind == ops.F64 else 32, 0)
    sizes = got & ~mode.sign, want & ~mode.sign
    if max(sizes) > mode.infinity:
        return min(sizes) > mode.infinity
    return abs(got - want) <= ulps or (ops.FMIN <= op <= ops.FSAT and sizes == (0, 0))
