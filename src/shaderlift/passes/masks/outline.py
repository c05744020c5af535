"""The live part of a function, linked up so that a walk passes no dead value. Half of a lifted wave is dead."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value, zeros
from shaderlift.ir.rewrite import edge_index, edge_target


@final
class Outline:
    def __init__(self, fn: Function, uses: vec[i64]) -> None:
        size = fn.size
        after, stops = zeros(size), zeros(size)
        phis, first_edges, next_edges = zeros(size), zeros(size), zeros(size)
        constants = vec[i64]([ops.NONE, ops.FALSE, ops.TRUE, ops.ZERO, ops.ONE])
        following = stop = size
        for v in range(size - 1, ops.ONE, -1):
            if not uses[v]:
                continue
            op = fn.op(v)
            if op == ops.CONST:
                constants = append(constants, v)
            elif op == ops.PHI:
                owner = fn.imm(v)
                phis[v] = phis[owner]
                phis[owner] = v
            else:
                after[v], stops[v] = following, stop
                following = v
                if not is_arithmetic(op) or fn.type(v) == ops.BOOL:
                    stop = v
                if ops.ELSE <= op <= ops.END_SWITCH and op != ops.LOOP and edge_index(fn, v) >= 0:
                    owner = edge_target(fn, v)
                    next_edges[v] = first_edges[owner]
                    first_edges[owner] = v
        after[ops.NONE], stops[ops.NONE] = following, stop
        self.constants: Final = constants
        self._after: Final = after
        self._stops: Final = stops
        self._phis: Final = phis
        self._first_edges: Final = first_edges
        self._next_edges: Final = next_edges

    def after(self, v: Value) -> Value:
        """The next value that has a place in the stream: the first after NONE, and the function's size at the end."""
        return self._after[v]

    def stop_after(self, v: Value) -> Value:
        """The same, but past arithmetic that gives no boolean."""
        return self._stops[v]

    def next_phi(self, v: Value) -> Value:
        """A marker's first phi, or the one after a phi; else NONE."""
        return self._phis[v]

    def first_edge(self, owner: Value) -> Value:
        """The first marker whose edge leads to this one's phis, other than a loop's entry; else NONE."""
        return self._first_edges[owner]

    def next_edge(self, marker: Value) -> Value:
        return self._next_edges[marker]


def is_arithmetic(op: i64) -> bool:
    """Whether the result depends on nothing but the operands."""
    return ops.NOT <= op < ops.LOAD_UNIFORM or ops.TUPLE <= op <= ops.SELECT
