"""The pass: plans each function, and then splices the new accesses in, or rewrites it if they need control flow."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value
from shaderlift.ir.liveness import functions, liveness
from shaderlift.ir.ops import ZERO
from shaderlift.ir.rewrite import Rewriter, edge_index, edge_target
from shaderlift.ir.shader import Shader
from shaderlift.ir.splice import Splicer
from shaderlift.job import Job
from shaderlift.passes.pointers.accesses import Accesses
from shaderlift.passes.pointers.memory import Memory
from shaderlift.passes.pointers.plan import NEEDS_KEY, NEEDS_OFFSET, NO_COPY, Plan


def resolve_pointers(shader: Shader, job: Job) -> None:
    """Afterwards the shader has no GLOBAL op."""
    memory: Memory | None = None
    for fn in functions(shader):
        accesses = _global_accesses(fn)
        if not len(accesses):
            continue
        if memory is None:
            memory = Memory(shader, job)
        plan = Plan(fn, memory.bases, accesses, memory.room)
        if plan.is_straight:
            memory.prepare(plan)
            _splice(memory, plan)
        else:
            # A load that nothing uses must not ask for the address map.
            uses = liveness(shader, fn).uses
            plan = Plan(fn, memory.bases, vec[i64]([v for v in accesses if uses[v]]), memory.room)
            memory.prepare(plan)
            plan.release(uses)
            _Rewrite(memory, plan).run()
    if memory is not None:
        memory.finish()


def _global_accesses(fn: Function) -> vec[i64]:
    found = vec[i64](capacity=32)
    for v in range(fn.size):
        if ops.GLOBAL_LOAD <= fn.op(v) <= ops.GLOBAL_ATOMIC64:
            found = append(found, v)
    return found


def _splice(memory: Memory, plan: Plan) -> None:
    fn, needs = plan.fn, plan.needs
    splicer = Splicer(memory.shader, fn)
    accesses = Accesses(memory, plan, splicer.b)
    v: Value = 0
    for access in plan.accesses:
        while v < access:
            if needs[v]:
                splicer.before(v)
                accesses.follow(v, v)
            v += 1
        splicer.before(access)
        splicer.replace(accesses.access(access))
    splicer.finish()


@final
class _Rewrite(Rewriter):
    def __init__(self, memory: Memory, plan: Plan) -> None:
        super().__init__(memory.shader, plan.fn)
        self.needs = plan.needs
        self.accesses: Final = Accesses(memory, plan, self.b)
        self.offsets = self.accesses.offsets
        self.keys: Final = self.accesses.keys

    def run(self) -> Function:
        self.accesses.rewriter = self
        new = super().run()
        self.accesses.rewriter = None  # Leaves no cycle to collect.
        return new

    def begin(self) -> None:
        mapped = self.accesses.memory.map
        if mapped is not None:
            mapped.range_count(self.b)

    def rewrite(self, v: Value) -> Value:
        if ops.GLOBAL_LOAD <= self.old.op(v) <= ops.GLOBAL_ATOMIC64:
            return self.accesses.access(v)
        need = self.needs[v]
        if not need:
            return self.copy(v)
        copy: Value = ZERO
        if not need & NO_COPY:
            copy = self.copy(v)
        self.accesses.follow(v, copy)
        return copy

    def send(self, marker: Value) -> i64:
        old = self.old
        sent = super().send(marker)
        edge = edge_index(old, marker)
        if edge < 0:
            return sent
        owner = edge_target(old, marker)
        for position in range(old.count(owner)):
            phi = old.arg(owner, position)
            if self.needs[phi] & NEEDS_OFFSET:
                self.b.set(self._carrier(sent, ops.U32), self.offsets[old.arg(phi, edge)])
                sent += 1
            if self.needs[phi] & NEEDS_KEY:
                self.b.set(self._carrier(sent, ops.U32), self.keys[old.arg(phi, edge)])
                sent += 1
        return sent

    def receive(self, owner: Value) -> i64:
        old, b = self.old, self.b
        received = super().receive(owner)
        for position in range(old.count(owner)):
            phi = old.arg(owner, position)
            if self.needs[phi] & NEEDS_OFFSET:
                self.offsets[phi] = b.get(self._carrier(received, ops.U32)) if b.reachable else ZERO
                received += 1
            if self.needs[phi] & NEEDS_KEY:
                self.keys[phi] = b.get(self._carrier(received, ops.U32)) if b.reachable else ZERO
                received += 1
        return received
