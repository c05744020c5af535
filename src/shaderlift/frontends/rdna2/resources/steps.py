"""The arithmetic of a plan's steps, which the planner and the evaluator share."""

from typing import Final

from mypy_extensions import i64

ADD: Final = 0
SUB: Final = 1
MUL: Final = 2
MULHI: Final = 3
AND: Final = 4
OR: Final = 5
XOR: Final = 6
SHL: Final = 7
SHR: Final = 8
SAR: Final = 9
EQ: Final = 10
NE: Final = 11
LTU: Final = 12
LEU: Final = 13
LTS: Final = 14
LES: Final = 15
MINU: Final = 16
MAXU: Final = 17
MINS: Final = 18
MAXS: Final = 19
NAMES: Final = [
    "add",
    "sub",
    "mul",
    "mulhi",
    "and",
    "or",
    "xor",
    "shl",
    "shr",
    "sar",
    "eq",
    "ne",
    "ltu",
    "leu",
    "lts",
    "les",
    "minu",
    "maxu",
    "mins",
    "maxs",
]

WORD: Final = 0xFFFFFFFF
NULL_PAGE: Final = 0x10000  # A guest that loaded from below this would fault, so such a load is never reached.
_SIGN: Final = 0x80000000


def apply(operation: i64, x: i64, y: i64) -> i64:
    """A two-operand step on unsigned 32-bit words."""
    if operation == ADD:
        return (x + y) & WORD
    if operation == SUB:
        return (x - y) & WORD
    if operation == MUL:
        return (x * (y & 0xFFFF) + ((x * (y >> 16) & 0xFFFF) << 16)) & WORD
    if operation == MULHI:
        return (x * (y >> 16) + (x * (y & 0xFFFF) >> 16)) >> 16
    if operation == AND:
        return x & y
    if operation == OR:
        return x | y
    if operation == XOR:
        return x ^ y
    if operation == SHL:
        return x << (y & 31) & WORD
    if operation == SHR:
        return x >> (y & 31)
    if operation == SAR:
        return ((x ^ _SIGN) - _SIGN) >> (y & 31) & WORD
    if operation == EQ or operation == NE:
        return 1 if (x == y) == (operation == EQ) else 0
    bias: i64 = _SIGN if operation == LTS or operation == LES or operation >= MINS else 0
    less = x ^ bias < y ^ bias
    if operation == LTU or operation == LTS:
        return 1 if less else 0
    if operation == LEU or operation == LES:
        return 1 if less or x == y else 0
    return x if less == (operation == MINU or operation == MINS) else y
