"""Integer operations that Maxwell and Ampere define alike."""

from typing import Final

from mypy_extensions import i64

from shaderlift.ir.builder import Builder
from shaderlift.ir.function import ALL_BITS, Value
from shaderlift.ir.ops import FALSE, ONE, TRUE, ZERO

# A relation is the set of outcomes for which it holds.
LESS: Final = 1
EQUAL: Final = 2
GREATER: Final = 4

# For PRMT's modes F4E, B4E, RC8, ECL, ECR and RC16, the selectors that the low two bits choose from.
_PERMUTE_MODES: Final = [
    [0x3210, 0x4321, 0x5432, 0x6543],
    [0x5670, 0x6701, 0x7012, 0x0123],
    [0x0000, 0x1111, 0x2222, 0x3333],
    [0x3210, 0x3211, 0x3222, 0x3333],
    [0x0000, 0x1110, 0x2210, 0x3210],
    [0x1010, 0x3232, 0x1010, 0x3232],
]


def combine(b: Builder, operation: i64, p: Value, q: Value) -> Value:
    """AND, OR or XOR, for 0, 1 or 2."""
    return b.and_(p, q) if operation == 0 else b.or_(p, q) if operation == 1 else b.xor(p, q)


def less(b: Builder, x: Value, y: Value, signed: bool) -> Value:
    return b.slt(x, y) if signed else b.ult(x, y)


def at_most(b: Builder, x: Value, y: Value, signed: bool) -> Value:
    return b.sle(x, y) if signed else b.ule(x, y)


def compare_int(b: Builder, relation: i64, x: Value, y: Value, signed: bool) -> Value:
    if relation == EQUAL:
        return b.ieq(x, y)
    if relation == LESS | GREATER:
        return b.ine(x, y)
    if relation == 0 or relation == LESS | EQUAL | GREATER:
        return TRUE if relation else FALSE
    if relation & GREATER:
        x, y = y, x
    return at_most(b, x, y, signed) if relation & EQUAL else less(b, x, y, signed)


def min_max_int(b: Builder, x: Value, y: Value, signed: bool, minimum: Value) -> Value:
    """The lesser where `minimum` holds, else the greater."""
    low = ZERO if minimum == FALSE else b.smin(x, y) if signed else b.umin(x, y)
    high = ZERO if minimum == TRUE else b.smax(x, y) if signed else b.umax(x, y)
    return b.select(minimum, low, high)


def shift_left(b: Builder, x: Value, count: Value) -> Value:
    """By any count: from 32 on, everything is shifted out."""
    if b.fn.is_const(count):
        return b.shl(x, count)
    return b.select(b.ult(count, b.const(32)), b.shl(x, count), ZERO)


def shift_right(b: Builder, x: Value, count: Value, signed: bool) -> Value:
    if signed:
        return b.sar(x, count if b.fn.ones(count) < 32 else b.umin(count, b.const(31)))
    if b.fn.is_const(count):
        return b.shr(x, count)
    return b.select(b.ult(count, b.const(32)), b.shr(x, count), ZERO)


def funnel_count(b: Builder, count: Value, limit: i64, wraps: bool) -> Value:
    """SHF's count, for a limit of 32 or 64."""
    if b.fn.ones(count) < limit:
        return count
    return b.masked(count, limit - 1) if wraps else b.umin(count, b.const(limit))


def funnel_left(b: Builder, low: Value, high: Value, count: Value) -> Value:
    """The high word of a pair shifted left by at most 64."""
    fixed = b.fn.bits(count)
    if 0 <= fixed < 32:
        moved = b.shr(low, b.const(32 - fixed))
        return b.ior(b.shl(high, count), moved)
    small = b.ult(count, b.const(32))
    beyond = ZERO if small == TRUE else shift_left(b, low, b.offset(count, -32))
    if small == FALSE:
        return beyond
    moved = b.shr(b.shr(low, ONE), b.ixor(count, b.const(31)))
    return b.select(small, b.ior(b.shl(high, count), moved), beyond)


def funnel_right(b: Builder, low: Value, high: Value, count: Value, signed: bool) -> Value:
    """The low word of a pair shifted right by at most 64."""
    fixed = b.fn.bits(count)
    if 0 <= fixed < 32:
        moved = b.shl(high, b.const(32 - fixed))
        return b.ior(b.shr(low, count), moved)
    small = b.ult(count, b.const(32))
    beyond = ZERO if small == TRUE else shift_right(b, high, b.offset(count, -32), signed)
    if small == FALSE:
        return beyond
    moved = b.shl(b.shl(high, ONE), b.ixor(count, b.const(31)))
    return b.select(small, b.ior(b.shr(low, count), moved), beyond)


def lop3(b: Builder, x: Value, y: Value, z: Value, table: i64) -> Value:
    """The function whose value on 0xf0, 0xcc and 0xaa is `table`. Each step takes out one input, so three suffice."""
    if table == 0 or table == 0xFF:
        return b.const(ALL_BITS if table else i64(0))
    if table == 0xF0 or table == 0xCC or table == 0xAA:
        return x if table == 0xF0 else y if table == 0xCC else z
    mixed: i64 = -1
    for index in range(i64(3)):
        clear, full = _cofactor(table, index, False), _cofactor(table, index, True)
        v = x if index == 0 else y if index == 1 else z
        if clear == full:
            continue
        if clear == 0:
            return b.iand(v, lop3(b, x, y, z, full))
        if full == 0xFF:
            return b.ior(v, lop3(b, x, y, z, clear))
        if full == 0:
            return b.iand(b.inot(v), lop3(b, x, y, z, clear))
        if clear == 0xFF:
            return b.ior(b.inot(v), lop3(b, x, y, z, full))
        if clear ^ full == 0xFF:
            return b.ixor(v, lop3(b, x, y, z, clear))
        if mixed < 0 or clear == 0xF0 or clear == 0xCC or clear == 0xAA:
            mixed = index
    clear, full = _cofactor(table, mixed, False), _cofactor(table, mixed, True)
    v = x if mixed == 0 else y if mixed == 1 else z
    return b.ixor(lop3(b, x, y, z, clear), b.iand(v, lop3(b, x, y, z, clear ^ full)))


def _cofactor(table: i64, index: i64, value: bool) -> i64:
    """The table with one input held at a value."""
    where: i64 = 0xF0 if index == 0 else 0xCC if index == 1 else 0xAA
    distance: i64 = 4 >> index
    half = (table & where) >> distance if value else table & ~where
    return half | half << distance


def permute(b: Builder, x: Value, y: Value, selector: Value, mode: i64) -> Value:
    """PRMT: four of the eight bytes of `x` and `y`, or their signs."""
    if mode != 0:
        choices = _PERMUTE_MODES[mode - 1]
        upper = b.ine(b.masked(selector, 2), ZERO)
        pair = b.select(upper, b.const(choices[3] << 16 | choices[2]), b.const(choices[1] << 16 | choices[0]))
        selector = b.masked(b.shr(pair, b.shl(b.masked(selector, 1), b.const(4))), 0x7777)
    if b.fn.is_const(selector):
        return _permute_fixed(b, x, y, b.fn.imm(selector))
    result: Value = ZERO
    for place in range(i64(4)):
        source = b.select(b.ine(b.masked(selector, 4 << 4 * place), ZERO), y, x)
        byte = b.shr(source, b.shl(b.field(selector, 4 * place, 2), b.const(3)))
        signs = b.ine(b.masked(selector, 8 << 4 * place), ZERO)
        if signs != FALSE:
            byte = b.select(signs, b.field(byte, 7, 1, True), byte)
        result = byte if place == 0 else b.bfi(result, byte, b.const(8 * place), b.const(8))
    return result


def _permute_fixed(b: Builder, x: Value, y: Value, selector: i64) -> Value:
    result: Value = ZERO
    place: i64 = 0
    while place < 4:
        choice = selector >> 4 * place & 15
        source = y if choice & 4 else x
        # Bytes that are neighbours in the source, or copies of one sign, move together.
        run: i64 = 1
        while place + run < 4 and selector >> 4 * (place + run) & 15 == (choice if choice & 8 else choice + run):
            if choice & 8 == 0 and (choice & 3) + run > 3:
                break
            run += 1
        first = 8 * (choice & 3)
        if choice & 8:
            part = b.shl(b.field(source, first + 7, 1, True), b.const(8 * place))
        elif first >= 8 * place:
            part = b.shr(source, b.const(first - 8 * place))
        else:
            part = b.shl(source, b.const(8 * place - first))
        result = b.ior(result, b.masked(part, ((1 << 8 * run) - 1) << 8 * place))
        place += run
    return result


def pack_flags(b: Builder, base: Value, flags: list[Value], mask: Value, first: i64) -> Value:
    """P2R: `base`, with the flags that the mask names in its bits from `first` on."""
    mask = b.masked(mask, 0xFF)
    bits: Value = ZERO
    for index in range(i64(len(flags))):
        if b.fn.ones(mask) >> index & 1:
            bits = b.ior(bits, b.select(flags[index], b.const(1 << (first + index)), ZERO))
    mask = b.shl(mask, b.const(first))
    return b.ior(b.iand(base, b.inot(mask)), b.iand(bits, mask))


def unpack_flag(b: Builder, word: Value, mask: Value, first: i64, index: i64, old: Value) -> Value:
    """R2P: what one flag becomes."""
    chosen = b.ine(b.masked(mask, 1 << index), ZERO)
    return b.select(chosen, b.ine(b.masked(word, 1 << (first + index)), ZERO), old)


def leading_one(b: Builder, x: Value, signed: bool, as_shift: bool) -> Value:
    """FLO: the highest bit that is not a sign bit, or how far it is from the top; -1 if there is none."""
    position = b.find_smsb(x) if signed else b.find_umsb(x)
    return b.select(b.slt(position, ZERO), position, b.ixor(position, b.const(31))) if as_shift else position


def clamp_int(b: Builder, x: Value, signed: bool, bits: i64, to_signed: bool) -> Value:
    """A 32-bit integer, saturated to an integer type."""
    largest = b.const((1 << (bits - 1 if to_signed else bits)) - 1)
    if not signed:
        return b.umin(x, largest)
    if not to_signed:
        return b.umin(b.smax(x, ZERO), largest)
    return x if bits == 32 else b.smin(b.smax(x, b.inot(largest)), largest)
