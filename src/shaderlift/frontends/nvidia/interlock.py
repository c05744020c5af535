"""Fragment shader interlock, as NVN's compiler makes it.

A warp reads a ticket, waits until a counter in the driver's memory reaches it, and adds to the counter when it is done.
On a host the whole shader is the critical section. The ticket is 0, and so is the counter.
"""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Value
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader

_COUNTERS_ROW: Final = 0x65  # Their address is at byte 0x650 of bank 0.
_MOST_ADDITIONS: Final = 4


def use_host_interlock(shader: Shader, offset: i64) -> None:
    """`offset` is where the code reads its ticket."""
    rewriter = _Interlock(shader)
    rewriter.run()
    if not rewriter.found_counter:
        raise TranslationError("the ordering ticket is not used as NVN's interlock uses it", offset)


@final
class _Interlock(Rewriter):
    def __init__(self, shader: Shader) -> None:
        super().__init__(shader, shader.main)
        self.found_counter = False

    def begin(self) -> None:
        self.b.effect(ops.BEGIN_INTERLOCK)

    def control(self, v: Value) -> None:
        if self.old.op(v) == ops.RETURN:
            self.b.barrier(ops.ORDER_BUFFERS | ops.DEVICE_WIDE)
            self.b.effect(ops.END_INTERLOCK)
        super().control(v)

    def rewrite(self, v: Value) -> Value:
        old = self.old
        if TRAITS[old.op(v)] & ops.ON_GLOBAL and self._is_counter(old.arg(v, 0), _MOST_ADDITIONS):
            self.found_counter = True
            return self.b.zero(old.type(v))
        # The fence that one lane makes before it releases the lock is now at the end, for all.
        return ops.NONE if old.op(v) == ops.BARRIER and old.scope(v) else self.copy(v)

    def _is_counter(self, address: Value, additions: i64) -> bool:
        old = self.old
        address = old.source(address)
        if old.op(address) == ops.IADD and additions:
            return self._is_counter(old.arg(address, 0), additions - 1) or self._is_counter(
                old.arg(address, 1), additions - 1
            )
        if old.op(address) != ops.LOAD_UNIFORM or self.shader.resources[old.imm(address)].bank != 0:
            return False
        return old.bits(old.arg(address, 1)) == _COUNTERS_ROW and old.arg(address, 2) == ops.ZERO
