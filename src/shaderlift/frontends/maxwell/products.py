"""Finds 32-bit multiplications again in the chains of 16-bit XMADs that compilers make of them.

Each XMAD notes beside its destination what it computed. The last step of a chain checks the notes of its sources and
gives the whole product, which leaves the steps before it unused.
"""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.nvidia.thread import RZ, Thread
from shaderlift.ir.function import Value, zeros
from shaderlift.ir.ops import NONE, ZERO

# An XMAD's shape is the sum of its modifiers.
A_HIGH: Final = 1
B_HIGH: Final = 2
A_SIGNED: Final = 4
B_SIGNED: Final = 8
SHIFTED: Final = 16
MERGED: Final = 32
MODE_SHIFT: Final = 6
C_LOW: Final = 64
C_HIGH: Final = 128
C_SIGN_FIX: Final = 192
C_PLUS_B: Final = 256

# The words of a note.
_RESULT: Final = 0
_SHAPE: Final = 1
_X: Final = 2
_Y: Final = 3
_ADDEND: Final = 4
_LOW_PRODUCT: Final = 5  # Nonzero if the addend was the product of the low halves.
_STRIDE: Final = 6


def shape_of(i: Instruction) -> i64:
    halves = i.get(F.A_PART) | i.get(F.B_PART) << 1 | i.get(F.SIGNED) << 2 | i.get(F.B_SIGNED) << 3
    return halves | i.get(F.PSL) << 4 | i.get(F.MRG) << 5 | i.get(F.MODE) << MODE_SHIFT


def note_product(t: Thread, i: Instruction, shape: i64, x: Value, y: Value, addend: Value, result: Value) -> None:
    follows_low = shape & C_HIGH != 0 and _addend_of(t, i.get(F.C), addend, 0, x, y) == ZERO
    if len(t.partial_products) == 0:
        t.partial_products = zeros((RZ + 1) * _STRIDE)
    notes, at = t.partial_products, i.get(F.D) * _STRIDE
    notes[at + _RESULT] = result
    notes[at + _SHAPE] = shape
    notes[at + _X] = x
    notes[at + _Y] = y
    notes[at + _ADDEND] = addend
    notes[at + _LOW_PRODUCT] = 1 if follows_low else 0


def _noted(t: Thread, register: i64, v: Value, word: i64) -> Value:
    """A word of the register's note, if that is about `v`; otherwise NONE."""
    notes, at = t.partial_products, register * _STRIDE
    if len(notes) == 0 or notes[at + _RESULT] != v:
        return NONE
    return notes[at + word]


def _addend_of(t: Thread, register: i64, v: Value, shape: i64, x: Value, y: Value) -> Value:
    """What was added, if `v` is an XMAD of this shape on `x` and `y`; otherwise NONE."""
    if _noted(t, register, v, _X) != x or _noted(t, register, v, _Y) != y or _noted(t, register, v, _SHAPE) != shape:
        return NONE
    addend = _noted(t, register, v, _ADDEND)
    return addend if t.b.in_scope(addend) else NONE


def whole_low_product(t: Thread, i: Instruction, shape: i64, x: Value, y: Value, z: Value) -> Value:
    """The result of this XMAD as a product and a sum, or NONE."""
    b = t.b
    if shape == A_HIGH | SHIFTED:
        addend = _addend_of(t, i.get(F.C), z, 0, x, y)
        return NONE if addend == NONE else b.iadd(b.imul(x, b.masked(y, 0xFFFF)), addend)
    if shape != A_HIGH | B_HIGH | SHIFTED | C_PLUS_B or not i.has(F.B):
        return NONE
    factor = _noted(t, i.get(F.B), y, _Y)
    if factor == NONE or not b.in_scope(factor) or _addend_of(t, i.get(F.B), y, B_HIGH | MERGED, x, factor) != ZERO:
        return NONE
    addend = _addend_of(t, i.get(F.C), z, 0, x, factor)
    return NONE if addend == NONE else b.iadd(b.imul(x, factor), addend)


def whole_high_product(t: Thread, i: Instruction, first: Value, second: Value, third: Value) -> Value:
    """Likewise for an IADD3.RS of the two mixed products and the product of the high halves."""
    b, register = t.b, i.get(F.A)
    if _noted(t, register, first, _LOW_PRODUCT) == NONE:
        return NONE
    x, y, shape = _noted(t, register, first, _X), _noted(t, register, first, _Y), _noted(t, register, first, _SHAPE)
    signed = shape == A_HIGH | A_SIGNED | C_HIGH
    if not (signed or shape == A_HIGH | C_HIGH) or not b.in_scope(x) or not b.in_scope(y):
        return NONE
    if _addend_of(t, i.get(F.B), second, B_HIGH | B_SIGNED if signed else B_HIGH, x, y) != ZERO:
        return NONE
    signs: i64 = A_SIGNED | B_SIGNED | C_SIGN_FIX if signed else 0
    addend = _addend_of(t, i.get(F.C), third, A_HIGH | B_HIGH | signs, x, y)
    return NONE if addend == NONE else b.iadd(b.smulhi(x, y) if signed else b.umulhi(x, y), addend)
