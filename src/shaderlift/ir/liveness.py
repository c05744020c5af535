"""Which values matter. Passes and back ends skip the others, and that is all there is to dead code removal."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Function, Value
from shaderlift.ir.shader import Shader


@final
class Liveness:
    """The uses of each value, and a summary from which a pass can tell that it has nothing to do."""

    def __init__(self, fn: Function, routines: list[Function]) -> None:
        self.uses: Final = vec[i64]([0] * fn.size)  # 0 for a dead value; an effect or a marker counts as used once.
        self.traits: i64 = 0  # Of all live ops.
        self.single_modes: i64 = 0  # The OR of the modes of live ops on f32...
        self.double_modes: i64 = 0  # ... and on doubles.
        self.has_doubles = False
        self.accesses = vec[i64]()  # Live ops on resources and ports, and calls, in no order.
        self.untyped = vec[i64]()  # Live selects and phis of 32 bits.
        self.extracts = vec[i64]()
        self._mark(fn, routines)

    def live(self, v: Value) -> bool:
        """For a marker: whether its construct does anything."""
        return self.uses[v] != 0

    def _mark(self, fn: Function, routines: list[Function]) -> None:
        uses = self.uses
        work = vec[i64]([0] * fn.size)
        jumps = vec[i64]([0] * fn.size)  # From a loop, a chain through its breaks and continues.
        pending: i64 = 0
        for v in range(fn.size):
            op = fn.op(v)
            traits = routines[fn.imm(v)].traits if op == ops.CALL else TRAITS[op]
            root = v if traits & ops.EFFECT else ops.NONE
            if op == ops.BREAK or op == ops.CONTINUE:
                jumps[v] = jumps[fn.imm(v)]
                jumps[fn.imm(v)] = v
            elif op == ops.END_LOOP and not _has_break(fn, jumps, fn.imm(v)):
                root = fn.imm(v)  # What follows it is unreachable, and must stay so.
            if root:
                uses[root] = 1
                work[pending] = root
                pending += 1
        uses[ops.NONE] = 1
        while pending:
            pending -= 1
            v = work[pending]
            op = fn.op(v)
            traits = TRAITS[op]
            if traits > ops.CONVERGENT or op == ops.CALL or op == ops.EXTRACT or fn.type(v) == ops.F64:
                self._summarize(fn, v, traits)
            # Besides operands, a value needs the marker that it is under, and a marker the others of its construct.
            needed = fn.scope(v)
            if not uses[needed]:
                uses[needed] = 1
                work[pending] = needed
                pending += 1
            if op <= ops.END_SWITCH:
                if op == ops.CONST or op == ops.PARAM:
                    continue
                needed = fn.imm(v)
                if not uses[needed]:
                    uses[needed] = 1
                    work[pending] = needed
                    pending += 1
                if op == ops.IF or op == ops.SWITCH or op == ops.CASE:
                    needed = fn.arm_end(v)
                else:
                    needed = jumps[v] if op == ops.LOOP or op == ops.BREAK or op == ops.CONTINUE else ops.NONE
                if not uses[needed]:
                    uses[needed] = 1
                    work[pending] = needed
                    pending += 1
                if op != ops.PHI and op != ops.IF and op != ops.SWITCH and op != ops.CASE:
                    continue
            first = fn.first(v)
            for at in range(first, first + fn.count(v)):
                needed = fn.operands[at]
                count = uses[needed]
                uses[needed] = count + 1
                if not count:
                    work[pending] = needed
                    pending += 1
        uses[ops.NONE] = 0

    def _summarize(self, fn: Function, v: Value, traits: i64) -> None:
        self.traits |= traits
        kind = fn.type(v)
        if traits & ops.HAS_MODE:
            if kind == ops.F64 or fn.type(fn.arg(v, 0)) == ops.F64:
                self.double_modes |= fn.detail(v)
            else:
                self.single_modes |= fn.detail(v)
        elif traits & (ops.ON_RESOURCE | ops.ON_PORT) or fn.op(v) == ops.CALL:
            self.accesses = append(self.accesses, v)
        elif traits & ops.UNTYPED and (kind == ops.U32 or kind == ops.F32):
            self.untyped = append(self.untyped, v)
        elif fn.op(v) == ops.EXTRACT:
            self.extracts = append(self.extracts, v)
        if kind == ops.F64:
            self.has_doubles = True


def _has_break(fn: Function, jumps: vec[i64], loop: Value) -> bool:
    jump = jumps[loop]
    while jump and fn.op(jump) != ops.BREAK:
        jump = jumps[jump]
    return jump != ops.NONE


def liveness(shader: Shader, fn: Function) -> Liveness:
    """The function's liveness, computed once. After changing a function in place, set its `analysis` to None."""
    known = fn.analysis
    if isinstance(known, Liveness):
        return known
    fn.analysis = found = Liveness(fn, shader.routines)
    return found


def functions(shader: Shader) -> list[Function]:
    """The routines that are called, callees first, and then `main`."""
    if not shader.routines:
        return [shader.main]
    called = [False] * len(shader.routines)
    order: list[Function] = []
    stack = [(shader.main, False)]
    while stack:
        fn, expanded = stack.pop()
        if expanded:
            order.append(fn)
        elif fn.index < 0 or not called[fn.index]:
            if fn.index >= 0:
                called[fn.index] = True
            stack.append((fn, True))
            stack += [
                (shader.routines[fn.imm(v)], False) for v in liveness(shader, fn).accesses if fn.op(v) == ops.CALL
            ]
    return order


def live_traits(shader: Shader) -> i64:
    """The traits of all the ops that may run."""
    traits: i64 = 0
    for fn in functions(shader):
        traits |= liveness(shader, fn).traits
    return traits


def mark_usage(shader: Shader) -> None:
    """Set `used`, `read` and `written` of the resources and ports, from the live code."""
    for resource in shader.resources:
        resource.used = resource.keep
        resource.read = resource.written = False
    for port in shader.ports:
        port.used = 0
    for fn in functions(shader):
        for v in liveness(shader, fn).accesses:
            op = fn.op(v)
            traits = TRAITS[op]
            if traits & ops.ON_PORT:
                shader.ports[fn.imm(v)].used |= 1 << fn.detail(v)
            elif traits & ops.ON_RESOURCE:
                resource = shader.resources[fn.imm(v)]
                resource.used = True
                if traits & ops.WRITES:
                    resource.written = True
                if traits & (ops.READS | ops.UPDATES):
                    resource.read = True
                if traits & ops.SAMPLES and fn.detail(v) >> ops.SAMPLER_SHIFT:
                    shader.resources[(fn.detail(v) >> ops.SAMPLER_SHIFT) - 1].used = True
