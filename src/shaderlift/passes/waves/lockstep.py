"""Runs a whole workgroup in lockstep, under masks, so that it may wait at a barrier anywhere."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Function, Value, zeros
from shaderlift.ir.liveness import Liveness, live_phis
from shaderlift.ir.ops import FALSE, NONE, TRUE, ZERO
from shaderlift.ir.rewrite import edge_index, edge_target
from shaderlift.ir.shader import Shader
from shaderlift.passes.waves.lanes import LaneRewriter

# What a construct holds.
_WAITS: Final = 1
_RETURNS: Final = 2
_JUMPS: Final = 4  # To a loop around it.
_MASKED: Final = 8

_GUARDED: Final = ops.EFFECT | ops.READS | ops.ON_RESOURCE


@final
class _Construct:
    """A construct that is being rewritten under a mask. `arrived`, `repeating` and the phis' places are temporaries."""

    def __init__(self, entered: Value, arrived: i64) -> None:
        self.entered = entered
        self.arrived = arrived  # The lanes that have come to its end.
        self.unclaimed = entered  # The lanes that no arm has taken.
        self.repeating: i64 = -1


class Lockstep(LaneRewriter):
    """Only constructs that wait, or that lanes leave early, change: every invocation goes through all their arms.

    A loop repeats while any lane wants to. Everything else stays as it is, inside an if on the mask.
    """

    def __init__(self, shader: Shader, old: Function, lanes: i64) -> None:
        super().__init__(shader, old, lanes)
        self.mask: Value = TRUE
        self.constructs: Final[list[_Construct]] = []
        self.loops: Final[list[_Construct]] = []
        self.plain_until: Value = NONE  # The end of the unchanged construct that we are in.
        self.contents = vec[i64]()  # By opening marker.
        self.places = vec[i64]()  # By phi, its temporary; by op with parts, the parts that are used.

    def waits(self, fn: Function, v: Value) -> bool:
        """Whether every invocation has to come to this op."""
        raise NotImplementedError

    def wait(self, v: Value) -> Value:
        """Rewrite such an op, for the lanes in `mask`."""
        raise NotImplementedError

    def anyone(self, p: Value) -> Value:
        """Whether `p` holds anywhere in the workgroup."""
        raise NotImplementedError

    def copy_body(self, parameters: list[Value]) -> list[Value]:
        contents, places = self.contents, self.places
        self._survey(self.old, self.live)
        results = super().copy_body(parameters)
        self.contents, self.places = contents, places
        return results

    def _survey(self, fn: Function, live: Liveness) -> None:
        contents = self.contents = zeros(fn.size)
        self.places = zeros(fn.size)
        for v in live.extracts:
            self.places[fn.arg(v, 0)] |= 1 << fn.imm(v)
        openers: list[int] = [NONE]
        for v in range(fn.size):
            op = fn.op(v)
            if not live.uses[v]:
                continue
            if op == ops.IF or op == ops.LOOP or op == ops.SWITCH:
                openers.append(v)
            elif op == ops.END_IF or op == ops.END_LOOP or op == ops.END_SWITCH:
                inner = contents[openers.pop()]
                contents[openers[-1]] |= inner & ~_JUMPS if op == ops.END_LOOP else inner
            elif op == ops.BREAK or op == ops.CONTINUE or op == ops.RETURN:
                contents[openers[-1]] |= _RETURNS if op == ops.RETURN else _JUMPS
            elif op > ops.RETURN and self.waits(fn, v):
                contents[openers[-1]] |= _WAITS
        loops: list[int] = [NONE]
        for v in range(fn.size):
            op = fn.op(v)
            if live.uses[v] and (op == ops.IF or op == ops.LOOP or op == ops.SWITCH):
                leaves = op != ops.LOOP and contents[v] & _JUMPS and contents[loops[-1]] & _MASKED
                if leaves or contents[v] & (_WAITS | _RETURNS):
                    contents[v] |= _MASKED
                if op == ops.LOOP:
                    loops.append(v)
            elif live.uses[v] and op == ops.END_LOOP:
                loops.pop()

    def rewrite(self, v: Value) -> Value:
        old, b = self.old, self.b
        op = old.op(v)
        if self.plain_until:
            return self.own_lane_op(v)
        if self.waits(old, v):
            return self.inline(v) if op == ops.CALL else self.wait(v)
        # Arithmetic on whatever an idle lane holds is harmless, but for dividing by it.
        risky = TRAITS[op] & _GUARDED or op == ops.CALL or op == ops.UDIV or op == ops.UREM
        if self.mask == TRUE or not risky or (op == ops.LOAD_UNIFORM and old.is_const(old.arg(v, 1))):
            return self.own_lane_op(v)
        kind = old.type(v)
        kinds = [] if kind == ops.VOID else self._part_kinds(v) if kind == ops.PARTS else [kind]
        results = [b.temporary(b.zero(each) or ZERO) for each in kinds]
        b.begin_if(self.mask)
        result = self.own_lane_op(v)
        for index in range(len(kinds)):
            if kinds[index] != ops.VOID:
                b.set(results[index], b.extract(result, index, kinds[index]) if kind == ops.PARTS else result)
        b.end_if()
        values = vec[i64]([b.take(each) for each in results])
        return b.emit_many(ops.TUPLE, ops.PARTS, values) if kind == ops.PARTS else values[0] if kinds else NONE

    def _part_kinds(self, v: Value) -> list[i64]:
        if self.old.op(v) == ops.CALL:
            return self.shader.routines[self.old.imm(v)].results
        return [ops.U32 if self.places[v] >> index & 1 else ops.VOID for index in range(5)]

    def control(self, v: Value) -> None:
        old = self.old
        op = old.op(v)
        opens = op == ops.IF or op == ops.LOOP or op == ops.SWITCH
        if opens and not self.plain_until and not self.contents[v] & _MASKED:
            self.plain_until = old.imm(v)
            self._make_places(self.plain_until)
            self.b.begin_if(self.mask)
        if self.plain_until:
            super().control(v)
            if v == self.plain_until:
                for phi in live_phis(self.old, self.live, v):
                    self.b.set(self.places[phi], self.copies[phi])
                self.b.end_if()
                self._take_places(v)
                self.plain_until = NONE
        elif opens:
            self._open(v, op)
        elif op == ops.RETURN:
            self.mask = FALSE
        else:
            self._follow_edge(v, op)
            if op == ops.ELSE or op == ops.CASE:
                self._next_arm(v)
            elif op != ops.BREAK and op != ops.CONTINUE:
                self._close(v, op)

    def _make_places(self, owner: Value) -> None:
        for phi in live_phis(self.old, self.live, owner):
            self.places[phi] = self.b.temporary(self.b.zero(self.old.type(phi)))

    def _take_places(self, owner: Value) -> None:
        for phi in live_phis(self.old, self.live, owner):
            self.copies[phi] = self.b.take(self.places[phi])

    def _open(self, v: Value, op: i64) -> None:
        b = self.b
        construct = _Construct(self.mask, b.temporary(FALSE))
        self.constructs.append(construct)
        self._make_places(self.old.imm(v))
        if op == ops.IF:
            construct.unclaimed = b.and_(self.mask, b.not_(self.operand(v, 0)))
            self.mask = b.and_(self.mask, self.operand(v, 0))
        elif op == ops.LOOP:
            self.loops.append(construct)
            construct.repeating = b.temporary(self.mask)
            for phi in live_phis(self.old, self.live, v):
                self.places[phi] = b.temporary(self.operand(phi, 0))
            b.begin_loop()
            self.mask = b.get(construct.repeating)
            b.break_if(b.not_(self.anyone(self.mask) if self.contents[v] & _WAITS else self.mask))
            b.set(construct.repeating, FALSE)
            for phi in live_phis(self.old, self.live, v):
                self.copies[phi] = b.get(self.places[phi])

    def _follow_edge(self, v: Value, op: i64) -> None:
        old, b = self.old, self.b
        edge = edge_index(old, v)
        if edge >= 0:
            for phi in live_phis(self.old, self.live, edge_target(old, v)):
                place = self.places[phi]
                # The first edge of an if or a switch has nothing to keep.
                keeps = edge > 0 or op == ops.BREAK
                b.set(place, b.select(self.mask if keeps else TRUE, self.operand(phi, edge), b.get(place)))
            if op == ops.CONTINUE or op == ops.END_LOOP:
                lanes = self.loops[-1].repeating
            else:
                lanes = (self.loops if op == ops.BREAK else self.constructs)[-1].arrived
            b.set(lanes, b.or_(b.get(lanes), self.mask))
        self.mask = FALSE

    def _next_arm(self, v: Value) -> None:
        old, b, construct = self.old, self.b, self.constructs[-1]
        chosen = FALSE if old.count(v) else TRUE
        for position in range(old.count(v)):
            chosen = b.or_(chosen, b.ieq(self.operand(old.imm(v), 0), self.operand(v, position)))
        self.mask = b.and_(construct.unclaimed, chosen)
        construct.unclaimed = b.and_(construct.unclaimed, b.not_(chosen))

    def _close(self, v: Value, op: i64) -> None:
        b, construct, opener = self.b, self.constructs.pop(), self.old.imm(v)
        early = _RETURNS | _JUMPS
        if op == ops.END_LOOP:
            b.end_loop()
            self.loops.pop()
            b.take(construct.repeating)
            self._take_places(opener)
            early = _RETURNS
        self._take_places(v)
        arrived = b.take(construct.arrived)
        self.mask = arrived if self.contents[opener] & early else construct.entered
