"""Which stores a load from local memory can see, for pointers that the guest spilled."""

from bisect import bisect_left
from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import ALL_BITS, Function, Value
from shaderlift.ir.liveness import liveness
from shaderlift.ir.resources import LOCAL
from shaderlift.ir.shader import Shader

# These keep the time linear. Past them a pointer goes through the address map.
_MOST_STORES: Final = 16
_MOST_LEVELS: Final = 16


@final
class Spills:
    def __init__(self, shader: Shader, fn: Function) -> None:
        self.fn: Final = fn
        # By resource and word, in the order of the code.
        self.stores: dict[int, list[int]] = {}
        # The words that other kinds of store may reach.
        self.first_clobbered: i64 = ALL_BITS
        self.last_clobbered: i64 = -1
        for v in liveness(shader, fn).accesses:
            op = fn.op(v)
            if ops.STORE <= op <= ops.ATOMIC64 and shader.resources[fn.imm(v)].kind == LOCAL:
                word = fn.arg(v, 1)
                if op == ops.STORE and fn.is_const(word):
                    self.stores.setdefault(fn.imm(v) << 32 | fn.imm(word), []).append(v)
                else:
                    self._clobber(word)
        for stores in self.stores.values():
            stores.sort()

    def _clobber(self, word: Value) -> None:
        fn = self.fn
        first: i64 = 0
        last = fn.ones(word)
        if fn.is_const(word):
            first = last
        elif fn.op(word) == ops.IADD and fn.is_const(fn.arg(word, 1)):
            start = fn.imm(fn.arg(word, 1))
            if start + fn.ones(fn.arg(word, 0)) <= ALL_BITS:
                first, last = start, start + fn.ones(fn.arg(word, 0))
        self.first_clobbered = min(self.first_clobbered, first)
        self.last_clobbered = max(self.last_clobbered, last + 1)

    def stored(self, load: Value) -> list[int]:
        """Every value that the load may give, or none if that is not known."""
        fn = self.fn
        word = fn.bits(fn.arg(load, 1))
        if word < 0 or self.first_clobbered <= word <= self.last_clobbered:
            return []
        stores = self.stores.get(fn.imm(load) << 32 | word, [])
        before = bisect_left(stores, load)
        if before and self._always_precedes(stores[before - 1], load):
            stores = [stores[before - 1]]
        return [fn.arg(store, 2) for store in stores] if len(stores) <= _MOST_STORES else []

    def _always_precedes(self, store: Value, load: Value) -> bool:
        fn = self.fn
        scope = fn.scope(load)
        for _ in range(_MOST_LEVELS):
            if scope == fn.scope(store):
                return True
            if not scope or fn.op(scope) == ops.LOOP:
                break
            scope = fn.scope(scope)
        return False
