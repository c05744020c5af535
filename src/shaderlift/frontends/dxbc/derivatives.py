"""Derivatives of inputs under branches that only some pixels of a quad take.

Direct3D defines these, since an input has a value in every pixel; hosts do not. So they are taken at the start.
"""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE, ZERO

SEARCH_DEPTH: Final = 5
SEARCH_SCOPES: Final = 16


@final
class Derivatives:
    def __init__(self, b: Builder, details: i64) -> None:
        """`details` has a bit for each kind of derivative that may be asked for."""
        self.b: Final = b
        self.details = details
        self.early: dict[int, int] = {}

    def prepare(self, v: Value, flat: bool) -> None:
        """At the start, for each input. Those that are never asked for are dead code."""
        for detail in range(i64(3)):
            if self.details >> detail & 1:
                self.early[_key(ops.DDX, v, detail)] = ZERO if flat else self.b.derivative(ops.DDX, v, detail)
                self.early[_key(ops.DDY, v, detail)] = ZERO if flat else self.b.derivative(ops.DDY, v, detail)

    def derivative(self, op: i64, v: Value, detail: i64) -> Value:
        found = self._early(op, v, detail) if self._may_diverge() else NONE
        return found if found else self.b.derivative(op, v, detail)

    def gradient(self, op: i64, coordinates: Value, axes: i64, scale: Value) -> Value:
        """For a sample that `needs_gradients`. `scale` may be NONE."""
        b = self.b
        parts: list[Value] = [-1, -1, -1]
        for axis in range(axes):
            part = self._early(op, b.extract(coordinates, axis), ops.ANY_DERIVATIVE)
            parts[axis] = b.fmul(part, scale, ops.LOOSE) if scale else part
        return b.vector(parts[0], parts[1], parts[2])

    def needs_gradients(self, coordinates: Value, axes: i64) -> bool:
        if not self.early or self.b.scope == NONE:
            return False
        for axis in range(axes):
            if not self._early(ops.DDX, self.b.extract(coordinates, axis), ops.ANY_DERIVATIVE):
                return False
        return self._may_diverge()

    def _early(self, op: i64, v: Value, detail: i64) -> Value:
        return ZERO if _is_uniform(self.b.fn, v, 1) else self.early.get(_key(op, v, detail), NONE)

    def _may_diverge(self) -> bool:
        fn = self.b.fn
        scope = self.b.scope
        for _ in range(SEARCH_SCOPES):
            if scope == NONE:
                return False
            opener = fn.imm(scope) if fn.op(scope) == ops.ELSE or fn.op(scope) == ops.CASE else scope
            if fn.op(opener) == ops.LOOP or not _is_uniform(fn, fn.arg(opener, 0), SEARCH_DEPTH):
                return True
            scope = fn.scope(opener)
        return True


def _key(op: i64, v: Value, detail: i64) -> i64:
    return v << 3 | detail << 1 | (1 if op == ops.DDY else 0)


def _is_uniform(fn: Function, v: Value, depth: i64) -> bool:
    """Whether `v` is plainly made of constants and constant buffers alone."""
    if v == NONE or fn.is_const(v):
        return True
    if depth == 0 or not ops.TUPLE <= fn.op(v) <= ops.LOAD_UNIFORM:
        return False
    for position in range(fn.count(v)):
        if not _is_uniform(fn, fn.arg(v, position), depth - 1):
            return False
    return True
