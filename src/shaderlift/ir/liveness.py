"""Which values matter. Passes and back ends skip the others, and that is all there is to dead code removal."""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Function, Value, zeros
from shaderlift.ir.shader import Shader

_SUMMARIZED: Final[i64] = ops.HAS_MODE | ops.ON_RESOURCE | ops.ON_PORT | ops.UNTYPED


@final
class Liveness:
    """The uses of each value, and a summary from which a pass can tell that it has nothing to do."""

    def __init__(self, fn: Function, routines: list[Function]) -> None:
        self.uses: Final = zeros(fn.size)  # 0 for a dead value; an effect or a marker counts as used once.
        self.count: i64 = 0  # About how many values are live.
        self.traits: i64 = 0  # Of all live ops.
        self.single_modes: i64 = 0  # The OR of the modes of live ops on f32...
        self.double_modes: i64 = 0  # ... and on doubles.
        self.has_doubles = False
        self.accesses = vec[i64](capacity=48)  # Live ops on resources and ports, and calls, in no order.
        self.calls = vec[i64]()
        self.untyped = vec[i64](capacity=32)  # Live selects and phis of 32 bits.
        self.extracts = vec[i64](capacity=32)
        self._jumps = vec[i64]()  # From a loop, a chain through its breaks and continues.
        self._missed = vec[i64]()  # Values that proved live after the sweep had passed them.
        self._sweep(fn, routines)

    def live(self, v: Value) -> bool:
        """For a marker: whether its construct does anything."""
        return self.uses[v] != 0

    def _sweep(self, fn: Function, routines: list[Function]) -> None:
        """Backwards, since nearly all that a value needs comes before it."""
        uses, operands = self.uses, fn.operands
        uses[ops.NONE] = 1
        seen: i64 = 0
        count: i64 = 0
        for cursor in range(fn.size - 1, ops.ONE, -1):
            head = fn.head(cursor)
            op, is_used = head & 0xFF, uses[cursor] != 0
            if op <= ops.PARAM and not is_used:
                continue
            traits = TRAITS[op]
            if op > ops.CALL and not is_used and not traits & ops.EFFECT:
                continue
            count += 1
            if op <= ops.CALL and op != ops.PHI:
                if op != ops.CONST:
                    self._visit_structure(fn, cursor, routines)
                elif head >> 8 == ops.F64:
                    self.has_doubles = True
                continue
            seen |= traits
            scope, first = fn.scope(cursor), fn.first(cursor)
            end = first + fn.count(cursor)
            if traits & ops.EFFECT:
                uses[cursor] += 1
            if traits & _SUMMARIZED or op == ops.EXTRACT or head >> 8 & 0xFF == ops.F64:
                self._summarize(fn, cursor, head, traits)
            if not uses[scope]:
                uses[scope] = 1
            if op == ops.PHI:
                self._keep(fn.imm(cursor), cursor)
            for at in range(first, end):
                operand = operands[at]
                if operand > cursor:
                    self._use(operand, cursor)
                    self._catch_up(fn, cursor)
                else:
                    uses[operand] += 1
        self.traits |= seen
        self.count = count
        uses[ops.NONE] = 0

    def _visit_structure(self, fn: Function, v: Value, routines: list[Function]) -> None:
        op, uses = fn.op(v), self.uses
        if op == ops.END_LOOP and not len(self._jumps):
            self._jumps = zeros(fn.size)
        elif op == ops.BREAK or op == ops.CONTINUE:
            self._jumps[v] = self._jumps[fn.imm(v)]
            self._jumps[fn.imm(v)] = v
        elif op == ops.LOOP and not _has_break(fn, self._jumps, v):
            uses[v] = 1  # What follows it is unreachable, and must stay so.
        elif op == ops.RETURN or (op == ops.CALL and routines[fn.imm(v)].traits & ops.EFFECT):
            uses[v] += 1
        if uses[v]:
            self._mark_needs(fn, v, v)
            self._catch_up(fn, v)

    def _catch_up(self, fn: Function, cursor: Value) -> None:
        while len(self._missed):
            self._missed, v = pop(self._missed)
            self._mark_needs(fn, v, cursor)

    def _use(self, v: Value, cursor: Value) -> None:
        if v > cursor and not self.uses[v]:
            self._missed = append(self._missed, v)
        self.uses[v] += 1

    def _keep(self, marker: Value, cursor: Value) -> None:
        if not self.uses[marker]:
            self._use(marker, cursor)

    def _mark_needs(self, fn: Function, v: Value, cursor: Value) -> None:
        """Besides operands, a value needs the marker that it is under, and a marker the others of its construct."""
        op = fn.op(v)
        self.traits |= TRAITS[op]
        self._keep(fn.scope(v), cursor)
        if ops.PHI <= op <= ops.END_SWITCH and op != ops.PARAM:
            self._keep(fn.imm(v), cursor)
        if op == ops.IF or op == ops.SWITCH or op == ops.CASE:
            self._keep(fn.arm_end(v), cursor)
        elif op == ops.LOOP or op == ops.BREAK or op == ops.CONTINUE:
            self._keep(self._jumps[v], cursor)
            return
        elif ops.ELSE <= op <= ops.END_SWITCH:
            return
        else:
            self._summarize(fn, v, fn.head(v), TRAITS[op])
        for position in range(fn.count(v)):
            self._use(fn.arg(v, position), cursor)

    def _summarize(self, fn: Function, v: Value, head: i64, traits: i64) -> None:
        op, kind = head & 0xFF, head >> 8 & 0xFF
        if traits & ops.HAS_MODE:
            if kind == ops.F64 or fn.type(fn.arg(v, 0)) == ops.F64:
                self.double_modes |= head >> 16
            else:
                self.single_modes |= head >> 16
        elif traits & (ops.ON_RESOURCE | ops.ON_PORT):
            self.accesses = append(self.accesses, v)
        elif traits & ops.UNTYPED and (kind == ops.U32 or kind == ops.F32):
            self.untyped = append(self.untyped, v)
        elif op == ops.EXTRACT:
            self.extracts = append(self.extracts, v)
        elif op == ops.CALL:
            self.accesses = append(self.accesses, v)
            self.calls = append(self.calls, v)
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


def live_phis(fn: Function, live: Liveness, owner: Value) -> list[Value]:
    return [fn.arg(owner, position) for position in range(fn.count(owner)) if live.uses[fn.arg(owner, position)]]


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
            for call in liveness(shader, fn).calls:
                stack.append((shader.routines[fn.imm(call)], False))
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
