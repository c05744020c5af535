"""The hardware wants a cube's direction divided by its largest component. A host does that itself."""

from shaderlift.frontends.nvidia.floats import is_magnitude
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.builder.floats import ONE_BITS
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE


def direction(b: Builder, coordinates: list[Value]) -> list[Value]:
    """The coordinates without a positive factor that they share. Its kinks would only upset the level of detail."""
    fn = b.fn
    factor = _factor_of(fn, coordinates[0])
    if not factor:
        return coordinates
    plain: list[Value] = []
    for v in coordinates:
        if v == factor:
            plain.append(b.const(ONE_BITS))
        elif fn.op(v) == ops.FMUL and factor in (fn.arg(v, 0), fn.arg(v, 1)):
            plain.append(fn.arg(v, 1 if fn.arg(v, 0) == factor else 0))
        else:
            return coordinates
    return plain


def _factor_of(fn: Function, v: Value) -> Value:
    if fn.op(v) == ops.FMUL:
        v = fn.arg(v, 1 if _is_normalizer(fn, fn.arg(v, 1)) else 0)
    return v if _is_normalizer(fn, v) else NONE


def _is_normalizer(fn: Function, v: Value) -> bool:
    if fn.op(v) != ops.FDIV or fn.bits(fn.arg(v, 0)) != ONE_BITS:
        return False
    return fn.op(fn.arg(v, 1)) == ops.FMAX and is_magnitude(fn, fn.arg(v, 1))
