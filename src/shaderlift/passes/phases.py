"""NVIDIA's threads may wait for one another at different barrier instructions, and a host's must all come to one.

Code in which they might becomes a loop of phases: each thread runs until it waits, and the loop has the one barrier.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.divergence import ACROSS_WAVES, IN_WAVE, barriers_before, divergence, waits_for_workgroup
from shaderlift.ir.function import Function, Value, zeros
from shaderlift.ir.rewrite import Rewriter, edge_index, edge_target
from shaderlift.ir.shader import Shader
from shaderlift.ir.structure import BlockLifter, Graph, structurize
from shaderlift.job import Job
from shaderlift.limits import too_large

_MAX_CARRIED: Final = 50_000_000  # Each construct takes time for each variable.
_HEAD: Final = 1  # The block with the barrier. Block 0 leads to it.


def join_barriers(shader: Shader, job: Job) -> None:
    if not shader.barriers_count:
        return
    by_thread = shader.barriers_count == "threads"
    if (by_thread or shader.threads() > shader.wave) and _may_wait_apart(shader, shader.main, by_thread):
        _Phases(shader, shader.main).run()


def _may_wait_apart(shader: Shader, fn: Function, by_thread: bool) -> bool:
    before, differs = barriers_before(fn), divergence(shader, fn)
    loop_end: Value = ops.NONE
    for v in range(fn.size):
        op = fn.op(v)
        if op != ops.IF and op != ops.SWITCH and op != ops.LOOP:
            continue
        end = fn.imm(v)
        inside = before[end] - before[v]
        if inside and differs[v]:
            arm = v
            while op != ops.LOOP and arm != end:
                if 0 < before[fn.arm_end(arm)] - before[arm] < inside:
                    return True
                arm = fn.arm_end(arm)
            # Where waves are counted, lanes that skip a barrier do not run ahead of their wave.
            splits = differs[v] & (ACROSS_WAVES | IN_WAVE) if by_thread else i64(differs[v] == ACROSS_WAVES)
            if splits and (v < loop_end or before[end] < before[fn.size]):
                return True
        if op == ops.LOOP:
            loop_end = max(loop_end, end)
    return False


@final
class _Phases(Rewriter):
    """Cuts the function into blocks at its markers and barriers. A value that leaves its block is in a variable."""

    def __init__(self, shader: Shader, old: Function) -> None:
        super().__init__(shader, old)
        self.graph: Final = Graph()
        self.ends = vec[i64]([0, 0])  # The marker or barrier that ends each block.
        self.blocks = zeros(old.size)  # The block that each value is in.
        self.variables = zeros(old.size)  # Plus 1.
        self.extracts: Final[dict[int, list[int]]] = {}
        self.place = self.b.variable()
        self.ordering: i64 = 0

    def copy_body(self, parameters: list[Value]) -> list[Value]:
        self._cut()
        self._link()
        structurize(self.graph, self.b, _Lifter(self))
        return []

    def _cut(self) -> None:
        old, uses, blocks = self.old, self.live.uses, self.blocks
        for v in range(old.size):
            op = old.op(v)
            if uses[v] and op > ops.PARAM:
                blocks[v] = blocks[old.arg(v, 0)] if op == ops.EXTRACT else len(self.ends)
                if op == ops.EXTRACT:
                    self.extracts.setdefault(old.arg(v, 0), []).append(v)
                elif op <= ops.RETURN or waits_for_workgroup(old, v):
                    self.ends = append(self.ends, v)
        carried: i64 = 0
        for v in range(old.size):
            op = old.op(v)
            if uses[v] and (op == ops.PHI or op == ops.IF or op == ops.SWITCH or op > ops.RETURN):
                for position in range(old.count(v)):
                    operand = old.arg(v, position)
                    crosses = op == ops.PHI or op == ops.TUPLE or not blocks[operand] or blocks[operand] != blocks[v]
                    is_plain = operand > ops.ONE and not old.is_const(operand) and old.type(operand) != ops.PARTS
                    if crosses and is_plain and not self.variables[operand]:
                        self.variables[operand] = self.b.variable(old.type(operand)) + 1
                        carried += 1
        if carried * len(self.ends) > _MAX_CARRIED:
            raise too_large("values times blocks, where threads wait at different barriers", _MAX_CARRIED, 0)

    def _link(self) -> None:
        old, graph, blocks = self.old, self.graph, self.blocks
        for _ in range(len(self.ends) + 1):
            graph.add_block()
        graph.jump(0, _HEAD)
        resumed: dict[int, int] = {}
        for block in range(_HEAD + 1, len(self.ends)):
            v = self.ends[block]
            op = old.op(v)
            if op == ops.BARRIER:
                self.ordering |= old.detail(v)
                resumed[block + 1] = block + 1
                graph.jump(block, _HEAD)
            elif op == ops.IF:
                graph.branch(block, block + 1, blocks[old.arm_end(v)] + 1)
            elif op == ops.SWITCH:
                cases: dict[int, int] = {}
                arm = old.arm_end(v)
                while old.count(arm):
                    for position in range(old.count(arm)):
                        cases[old.imm(old.arg(arm, position))] = blocks[arm] + 1
                    arm = old.arm_end(arm)
                graph.switch(block, cases, blocks[arm] + 1)
            elif op != ops.RETURN and edge_index(old, v) >= 0:
                graph.jump(block, blocks[edge_target(old, v)] + 1)
            if op == ops.IF or op == ops.SWITCH or op == ops.LOOP:
                graph.meet_at(blocks[old.imm(v)] + 1, block)
        graph.switch(_HEAD, resumed, _HEAD + 1)

    def _fetch(self, v: Value) -> Value:
        if self.variables[v]:
            self.copies[v] = self.b.get(self.variables[v] - 1)
        elif self.old.op(v) == ops.TUPLE:
            self._copy(v)
        return self.new(v)

    def _copy(self, v: Value) -> None:
        for position in range(self.old.count(v)):
            self._fetch(self.old.arg(v, position))
        self.copies[v] = self.copy(v)
        if self.variables[v]:
            self.b.set(self.variables[v] - 1, self.copies[v])

    def lift_block(self, block: i64) -> Value:
        old, b, uses = self.old, self.b, self.live.uses
        if block == _HEAD:
            b.barrier(self.ordering)
            return b.get(self.place)
        if block < _HEAD or block == len(self.ends):
            return ops.NONE
        end = self.ends[block]
        for v in range(self.ends[block - 1] + 1, end):
            if uses[v] and old.op(v) > ops.RETURN and old.op(v) != ops.EXTRACT:
                b.origin = max(old.origin(v), 0)
                self._copy(v)
                for part in self.extracts.get(v, []):
                    self._copy(part)
        op = old.op(end)
        if op == ops.IF or op == ops.SWITCH:
            return self._fetch(old.arg(end, 0))
        if op == ops.BARRIER:
            b.set(self.place, b.const(block + 1))
        elif op != ops.RETURN:
            owner = edge_target(old, end)
            phis = [old.arg(owner, at) for at in range(old.count(owner)) if self.variables[old.arg(owner, at)]]
            sent = [self._fetch(old.arg(phi, edge_index(old, end))) for phi in phis]
            for index in range(len(phis)):
                b.set(self.variables[phis[index]] - 1, sent[index])
        return ops.NONE


@final
class _Lifter(BlockLifter):
    def __init__(self, phases: _Phases) -> None:
        self.phases: Final = phases

    def lift_block(self, block: i64) -> Value:
        return self.phases.lift_block(block)
