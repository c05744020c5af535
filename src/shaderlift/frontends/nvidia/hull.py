"""A hull shader's threads share a warp and so need no barrier to read one another's outputs. A host's do."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader

_LOADS: Final = 1
_STORES: Final = 2


@final
class InsertBarriers(Rewriter):
    """GLSL allows `barrier()` only outside control flow and before any return, so a place there serves for each."""

    def __init__(self, shader: Shader, old: Function) -> None:
        super().__init__(shader, old)
        self.since_barrier: i64 = 0
        self.may_have_returned = False

    def rewrite(self, v: Value) -> Value:
        if self.old.scope(v) == ops.NONE:
            self._separate(self._accesses(v, v + 1))
        return self.copy(v)

    def control(self, v: Value) -> None:
        old = self.old
        if old.scope(v) == ops.NONE and old.op(v) in (ops.IF, ops.LOOP, ops.SWITCH):
            self._separate(self._accesses(v, old.imm(v)))
        self.may_have_returned = self.may_have_returned or old.op(v) == ops.RETURN
        super().control(v)

    def _accesses(self, first: Value, end: Value) -> i64:
        found: i64 = 0
        for v in range(first, end):
            if self.live.live(v):
                op = self.old.op(v)
                found |= _LOADS if op == ops.LOAD_OUTPUT else _STORES if op == ops.STORE_OUTPUT else 0
        return found

    def _separate(self, coming: i64) -> None:
        earlier = self.since_barrier
        if (
            (coming & _LOADS and earlier & _STORES) or (coming & _STORES and earlier & _LOADS)
        ) and not self.may_have_returned:
            self.b.barrier(ops.WAIT_WORKGROUP)
            self.since_barrier = 0
        self.since_barrier |= coming
