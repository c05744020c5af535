"""Between a direction and the face coordinates that the guest samples a cube with."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.conversions import ONE_BITS
from shaderlift.frontends.rdna2.resources.tracing import placeholder
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE, ZERO

FACE: Final = 0
S: Final = 1
T: Final = 2
MAJOR: Final = 3

_MIDDLE: Final = 0x3FC00000  # 1.5: a face runs from 1 to 2.
_EIGHT: Final = 0x41000000  # The step from one cube of an array to the next.


def cube_arithmetic(b: Builder, which: i64, x: Value, y: Value, z: Value) -> Value:
    """v_cubeid, v_cubesc, v_cubetc or v_cubema. In a tie, z goes before y and y before x."""
    size_x, size_y, size_z = b.fabs(x), b.fabs(y), b.fabs(z)
    on_z = b.and_(b.fcompare(ops.FLE, size_x, size_z), b.fcompare(ops.FLE, size_y, size_z))
    on_y = b.fcompare(ops.FLE, size_x, size_y)
    major = b.select(on_z, z, b.select(on_y, y, x))
    if which == MAJOR:
        return b.fadd(major, major)
    negative = b.fcompare(ops.FLT, major, ZERO)
    if which == FACE:
        axis = b.select(on_z, b.number(4.0), b.select(on_y, b.number(2.0), ZERO))
        return b.fadd(axis, b.select(negative, b.number(1.0), ZERO))
    if which == S:
        return b.select(on_z, b.select(negative, b.fneg(x), x), b.select(on_y, x, b.select(negative, z, b.fneg(z))))
    return b.select(b.and_(on_y, b.not_(on_z)), b.select(negative, b.fneg(z), z), b.fneg(y))


def on_face(b: Builder, face: Value, s: Value, t: Value, major: Value) -> list[Value]:
    """The vector that is `s` and `t` across a face and `major` out through it."""
    negative = b.ine(b.masked(face, 1), ZERO)
    on_x, on_z = b.ult(face, b.const(2)), b.ule(b.const(4), face)
    out, across = b.select(negative, b.fneg(major), major), b.select(negative, b.fneg(s), s)
    return [
        b.select(on_x, out, b.select(on_z, across, s)),
        b.select(b.or_(on_x, on_z), b.fneg(t), out),
        b.select(on_x, b.fneg(across), b.select(on_z, out, b.select(negative, b.fneg(t), t))),
    ]


def find_direction(fn: Function, s: Value, t: Value, face: Value) -> list[Value]:
    """The direction from which these were made in the usual way, then the cube's index if there is one; or nothing."""
    layer: Value = NONE
    if placeholder(fn, face) != p.CUBE:
        left, right, face = _multiply_add(fn, face, True)
        layer = left if fn.bits(right) == _EIGHT else right if fn.bits(left) == _EIGHT else NONE
        if not layer:
            return []
    if not (_is(fn, face, FACE, face) and _is_projected(fn, s, S, face) and _is_projected(fn, t, T, face)):
        return []
    direction = [fn.arg(face, 0), fn.arg(face, 1), fn.arg(face, 2)]
    return [*direction, layer] if layer else direction


def _multiply_add(fn: Function, v: Value, either_order: bool) -> tuple[Value, Value, Value]:
    if fn.op(v) == ops.FFMA:
        return fn.arg(v, 0), fn.arg(v, 1), fn.arg(v, 2)
    if fn.op(v) == ops.FADD:
        for side in range(2 if either_order else 1):
            product = fn.arg(v, side)
            if fn.op(product) == ops.FMUL:
                return fn.arg(product, 0), fn.arg(product, 1), fn.arg(v, 1 - side)
    return NONE, NONE, NONE


def _is(fn: Function, v: Value, which: i64, model: Value) -> bool:
    """Whether `v` is that cube instruction, on the model's direction."""
    if placeholder(fn, v) != p.CUBE or fn.imm(v) != which:
        return False
    return fn.arg(v, 0) == fn.arg(model, 0) and fn.arg(v, 1) == fn.arg(model, 1) and fn.arg(v, 2) == fn.arg(model, 2)


def _is_projected(fn: Function, v: Value, which: i64, model: Value) -> bool:
    across, scale, middle = _multiply_add(fn, v, False)
    if placeholder(fn, scale) == p.CUBE:
        across, scale = scale, across
    if fn.bits(middle) != _MIDDLE or not _is(fn, across, which, model):
        return False
    if fn.op(scale) != ops.FDIV or fn.bits(fn.arg(scale, 0)) != ONE_BITS or fn.op(fn.arg(scale, 1)) != ops.FABS:
        return False
    return _is(fn, fn.arg(fn.arg(scale, 1), 0), MAJOR, model)
