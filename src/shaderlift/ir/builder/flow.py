"""The builder's second layer: structured control flow, and variables that become SSA values.

Each edge takes a copy of the variables, and a join makes a phi where the copies differ. Inside a loop, a variable that
has not been written holds NONE, for "as at the loop's head", and gets a phi there only if it is read.
"""

from typing import Final, final

from librt.vecs import append, extend, pop, vec
from mypy_extensions import i64, mypyc_attr

from shaderlift.ir import ops
from shaderlift.ir.builder.values import ValueBuilder
from shaderlift.ir.function import ALL_BITS, Function, Value
from shaderlift.ir.ops import F32, FALSE, NONE, NOP, PHI, TRUE, U32, VOID
from shaderlift.ir.shader import Shader
from shaderlift.limits import MAX_MERGE_WORK, MAX_NESTING, too_large

Variable = i64

_DEAD: Final = -1  # A variable that nothing will read.


@final
@mypyc_attr(acyclic=True)
class _Construct:
    """An if, loop or switch that is being built."""

    def __init__(self, opener: Value, outer_scope: Value, entry: vec[i64], reached: bool) -> None:
        self.opener = opener  # NONE if it needs no markers.
        self.outer_scope = outer_scope
        self.entry: Final = entry
        self.reached = reached  # Control gets to the arms that are still to come.
        self.condition: Value = NONE  # Of an if; the selector of a switch.
        self.in_else = False
        self.exits: list[vec[i64]] = []
        self.repeats: list[vec[i64]] = []
        self.heads = vec[i64]()  # Of a loop: each variable's value at its head, once known.


class FlowBuilder(ValueBuilder):
    """Constant conditions leave no trace, and nothing is nested after an arm that does not return to its if."""

    def __init__(self, shader: Shader, capacity: i64 = 64, name: str = "main", shared: i64 = -1) -> None:
        super().__init__(shader, capacity, name, shared)
        self.current = vec[i64](capacity=32)
        self.variable_types = vec[i64](capacity=32)
        self.free_variables = vec[i64]()
        self.constructs: Final[list[_Construct]] = []
        self.loops: Final[list[_Construct]] = []
        self.depth: i64 = 0  # Of the constructs that have markers.
        self.merge_work: i64 = 0
        self.first_forwarded: i64 = -1  # From this operand on, some name a loop's phi that proved needless.

    def variable(self, kind: i64 = U32) -> Variable:
        """A variable that has been zero since the function began."""
        self.current = append(self.current, NONE)
        self.variable_types = append(self.variable_types, kind)
        return len(self.current) - 1

    def temporary(self, initial: Value) -> Variable:
        """A variable to be given back with `take`, in the same arm."""
        if len(self.free_variables):
            self.free_variables, variable = pop(self.free_variables)
        else:
            variable = self.variable()
        self.current[variable] = initial
        self.variable_types[variable] = self.fn.type(initial)
        return variable

    def take(self, temporary: Variable) -> Value:
        """A temporary's last value."""
        v = self.get(temporary)
        self.current[temporary] = _DEAD
        self.free_variables = append(self.free_variables, temporary)
        return v

    def get(self, variable: Variable) -> Value:
        v = self.current[variable]
        if v > 0:
            return v
        return self._at_head(variable) if v == NONE and self.reachable else self.zero(self.variable_types[variable])

    def set(self, variable: Variable, v: Value) -> None:
        self.current[variable] = v

    def forget(self, variable: Variable) -> None:
        """Promise that the variable is written before it is next read, which saves phis."""
        self.current[variable] = _DEAD

    def begin_if(self, condition: Value) -> None:
        opener: Value = NONE
        outer = self.scope
        if self.reachable and condition > TRUE:
            opener = self._open(ops.IF, condition)
        construct = _Construct(opener, outer, self._snapshot(), self.reachable and condition != TRUE)
        construct.condition = condition
        self.constructs.append(construct)
        if condition == FALSE:
            self.reachable = False

    def begin_else(self) -> None:
        construct = self.constructs[-1]
        construct.in_else = True
        fell = self.reachable
        edge = self._leave_arm(construct)
        if construct.opener:
            self.scope = self._end_arm(construct, ops.ELSE, edge)
            if not fell:
                self._close(construct, ops.END_IF, 1)
                construct.opener = NONE
        self._adopt(construct.entry)
        self.reachable = construct.reached

    def end_if(self) -> None:
        construct = self.constructs[-1]
        if not construct.in_else:
            self.begin_else()
        self.constructs.pop()
        edge = self._leave_arm(construct)
        opener = construct.opener
        if not opener:
            self._join(construct, NONE)
        elif edge == 2 and self.last_placed == self.fn.arm_end(opener) and self._arm_is_empty(opener):
            self._join_by_selects(construct)
        else:
            self._join(construct, self._close(construct, ops.END_IF, edge))

    def begin_loop(self) -> None:
        """A loop that repeats until `break_`."""
        outer = self.scope
        construct = _Construct(self._open(ops.LOOP, -1) if self.reachable else NONE, outer, self.current, False)
        self._charge()
        self.current = vec[i64]([0] * len(construct.entry))
        self.constructs.append(construct)
        self.loops.append(construct)

    def break_(self) -> None:
        if self.reachable:
            loop = self.loops[-1]
            loop.exits.append(self._snapshot())
            self._marker(ops.BREAK, loop.opener, len(loop.exits), 0)
            self.reachable = False

    def break_if(self, condition: Value) -> None:
        self.begin_if(condition)
        self.break_()
        self.end_if()

    def continue_(self) -> None:
        if self.reachable:
            loop = self.loops[-1]
            loop.repeats.append(self._snapshot())
            self._marker(ops.CONTINUE, loop.opener, len(loop.repeats) + 1, 0)
            self.reachable = False

    def end_loop(self) -> None:
        loop = self.constructs.pop()
        if not loop.opener:
            self.loops.pop()
            self._restore(loop.entry)
            return
        edge: i64 = 0
        if self.reachable:
            loop.repeats.append(self._snapshot())
            edge = len(loop.repeats) + 1
        end = self._close(loop, ops.END_LOOP, edge)
        self._settle_exits(loop)
        self._finish_head(loop)
        self.loops.pop()
        self._join(loop, end)

    def begin_switch(self, selector: Value) -> None:
        """`begin_case` comes next, and the last case is `begin_default`."""
        outer = self.scope
        opener = self._open(ops.SWITCH, selector) if self.reachable and not self.fn.is_const(selector) else NONE
        construct = _Construct(opener, outer, self._snapshot(), self.reachable)
        construct.condition = selector
        self.constructs.append(construct)
        self.reachable = False

    def begin_case(self, labels: vec[i64]) -> None:
        """An arm for these numbers, which are unsigned and in no other case."""
        construct = self.constructs[-1]
        edge = self._leave_arm(construct)
        self._restore(construct.entry)
        if not construct.opener:
            self.reachable = construct.reached and (len(labels) == 0 or self.fn.bits(construct.condition) in labels)
            construct.reached = construct.reached and not self.reachable
            return
        case = self._end_arm(construct, ops.CASE, edge)
        self.fn.set_count(case, len(labels))
        for position in range(len(labels)):
            self.fn.set_arg(case, position, self.const(labels[position]))
        self.scope = case
        self.reachable = True

    def begin_default(self) -> None:
        self.begin_case(vec[i64]())

    def end_switch(self) -> None:
        construct = self.constructs.pop()
        edge = self._leave_arm(construct)
        self._join(construct, self._close(construct, ops.END_SWITCH, edge) if construct.opener else NONE)

    def return_(self) -> None:
        """End the invocation; only in `main`."""
        if self.reachable:
            self._marker(ops.RETURN, 0, 0, 0)
            self.reachable = False

    def parameter(self, kind: i64) -> Value:
        """The next parameter of a routine."""
        self.fn.parameters.append(kind)
        return self.fn.add(ops.PARAM | kind << 8, len(self.fn.parameters) - 1, 0, -1 << 32, ALL_BITS)

    def finish(self, results: list[Value] | None = None) -> Function:
        """The function. A routine returns its `results` here, and nowhere else."""
        fn = self.fn
        if results is None:
            self.return_()
        else:
            end = self._marker(ops.RETURN, 0, 0, len(results))
            for position in range(len(results)):
                fn.set_arg(end, position, results[position])
            fn.results = [fn.type(result) for result in results]
        self.settle()
        return fn

    def settle(self) -> None:
        """Replace the uses of loop phis that proved needless."""
        fn = self.fn
        if self.first_forwarded >= 0:
            operands = fn.operands
            for at in range(self.first_forwarded, fn.operand_count):
                operand = operands[at]
                if operand and fn.op(operand) == NOP:
                    operands[at] = self._forwarded(operand)

    def _marker(self, op: i64, imm: i64, edge: i64, count: i64) -> Value:
        v = self.fn.add(op | VOID << 8 | edge << 16, imm, count, self.scope | self.origin << 32, NONE)
        self.last_marker = self.last_placed = v
        return v

    def _open(self, op: i64, operand: Value) -> Value:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise too_large("levels of nested control flow", MAX_NESTING, self.origin)
        v = self._marker(op, 0, 0, 1 if operand >= 0 else 0)
        if operand >= 0:
            self.fn.set_arg(v, 0, operand)
        self.scope = v
        return v

    def _leave_arm(self, construct: _Construct) -> i64:
        if not self.reachable:
            return 0
        self._charge()
        construct.exits.append(self.current)  # No copy: the caller replaces `current`.
        return len(construct.exits)

    def _end_arm(self, construct: _Construct, op: i64, edge: i64) -> Value:
        arm = self.scope
        self.scope = construct.outer_scope
        marker = self._marker(op, construct.opener, edge, 0)
        self.fn.set_arm_end(arm, marker)
        return marker

    def _close(self, construct: _Construct, op: i64, edge: i64) -> Value:
        end = self._end_arm(construct, op, edge)
        self.fn.set_imm(construct.opener, end)
        self.depth -= 1
        return end

    def _charge(self) -> None:
        self.merge_work += len(self.current)
        if self.merge_work > MAX_MERGE_WORK:
            raise too_large("registers in use, summed over all branches", MAX_MERGE_WORK, self.origin)

    def _snapshot(self) -> vec[i64]:
        self._charge()
        return self.current[:]

    def _restore(self, state: vec[i64]) -> None:
        self._adopt(state[:])

    def _adopt(self, state: vec[i64]) -> None:
        """`_restore`, for a state that is not needed again."""
        for _variable in range(len(state), len(self.variable_types)):
            state = append(state, NONE)
        self.current = state

    def _forwarded(self, v: Value) -> Value:
        return v if self.fn.op(v) != NOP else self._followed(v)

    def _followed(self, v: Value) -> Value:
        fn = self.fn
        final = v
        while final and fn.op(final) == NOP:
            final = fn.imm(final)
        while v != final:  # Shorten the chain, which is as long as the loops are deep.
            following = fn.imm(v)
            fn.set_imm(v, final)
            v = following
        return final

    def _at_head(self, variable: Variable) -> Value:
        """The variable at the head of the innermost loop, making a phi in each loop that still lacks one."""
        level: i64 = len(self.loops) - 1
        v: Value = NONE
        while level >= 0:
            v = _held(self.loops[level].heads, variable)
            if v:
                level += 1
                break
            v = _held(self.loops[level].entry, variable)
            if v:
                break
            level -= 1
        if v <= 0:
            v = self.zero(self.variable_types[variable])
        fn = self.fn
        for inner in range(max(level, 0), len(self.loops)):
            loop = self.loops[inner]
            phi = fn.add(PHI | _phi_type(fn, v) << 8, loop.opener, 1, loop.opener | self.origin << 32, ALL_BITS)
            fn.set_arg(phi, 0, v)
            if len(loop.heads) <= variable:
                loop.heads = extend(loop.heads, vec[i64]([0] * (len(self.variable_types) - len(loop.heads))))
            loop.heads[variable] = v = phi
        return v

    def _changes_in(self, loop: _Construct, variable: Variable) -> bool:
        phi = _held(loop.heads, variable)
        for state in loop.repeats:
            v = _held(state, variable)
            if v > 0:
                v = self._forwarded(v)
                if v != phi and not (phi and v == self._forwarded(self.fn.arg(phi, 0))):
                    return True
        return False

    def _settle_exits(self, loop: _Construct) -> None:
        """Put the exits' states in the terms of the code outside the loop."""
        for index in range(len(loop.exits)):
            if len(loop.exits[index]) < len(self.current):
                self._restore(loop.exits[index])
                loop.exits[index] = self.current
        for variable in range(len(self.variable_types)):
            head: Value = _DEAD - 1
            for state in loop.exits:
                if state[variable] == NONE:
                    if head < _DEAD:
                        changes = self._changes_in(loop, variable)
                        head = self._at_head(variable) if changes else _held(loop.entry, variable)
                    state[variable] = head

    def _finish_head(self, loop: _Construct) -> None:
        fn = self.fn
        phis = vec[i64](capacity=len(loop.heads))
        for variable in range(len(loop.heads)):
            phi = loop.heads[variable]
            if not phi:
                continue
            initial = fn.arg(phi, 0)
            if self._changes_in(loop, variable):
                fn.set_count(phi, len(loop.repeats) + 1)
                fn.set_arg(phi, 0, initial)
                for edge in range(len(loop.repeats)):
                    v = _held(loop.repeats[edge], variable)
                    fn.set_arg(phi, edge + 1, v if v > 0 else phi)
                phis = append(phis, phi)
            else:
                if self.first_forwarded < 0 or fn.first(phi) < self.first_forwarded:
                    self.first_forwarded = fn.first(phi)
                fn.set_head(phi, NOP, fn.type(phi), 0)
                fn.set_imm(phi, initial)
                fn.set_count(phi, 0)
        self._own(loop.opener, phis)

    def _own(self, marker: Value, phis: vec[i64]) -> None:
        self.fn.set_count(marker, len(phis))
        for position in range(len(phis)):
            self.fn.set_arg(marker, position, phis[position])

    def _join(self, construct: _Construct, marker: Value) -> None:
        exits = construct.exits
        self.reachable = len(exits) > 0
        self._adopt(exits[0] if self.reachable else construct.entry)
        if not marker or not self.reachable:
            return
        fn, current, last, opener = self.fn, self.current, exits[-1], construct.opener
        edges: i64 = len(exits)
        phis = vec[i64](capacity=32)
        place = self.scope | self.origin << 32
        for variable in range(len(current)):
            v, other = current[variable], _held(last, variable)
            same = other == v
            for edge in range(1, edges - 1):
                same = same and _held(exits[edge], variable) == v
            if same and v < opener:
                continue
            if edges == 2 and not self.loops and v >= 0 and other >= 0:  # By far the commonest case.
                v = self._forwarded(v) if v else self.zero(self.variable_types[variable])
                other = self._forwarded(other) if other else self.zero(self.variable_types[variable])
            if edges == 2 and v > 0 and other > 0 and v != other and fn.op(v) != NOP and fn.op(other) != NOP:
                at = fn.operand_count
                phi = fn.add(PHI | _phi_type(fn, other) << 8, marker, 2, place, fn.ones(v) | fn.ones(other))
                fn.operands[at] = v
                fn.operands[at + 1] = other
            else:
                phi = self._merged(exits, variable, marker)
            current[variable] = phi
            if phi > marker and fn.op(phi) == PHI and fn.imm(phi) == marker:
                phis = append(phis, phi)
        if len(phis):
            self._own(marker, phis)

    def _merged(self, exits: list[vec[i64]], variable: Variable, marker: Value) -> Value:
        fn = self.fn
        only: Value = NONE
        same = True
        ones: i64 = 0
        for state in exits:
            if _held(state, variable) == _DEAD:
                return _DEAD
        for state in exits:
            v = self._incoming(state, variable)
            same = same and (only == NONE or v == only)
            only = v
            ones |= fn.ones(v)
        if same and self.in_scope(only):
            return only
        phi = fn.add(PHI | _phi_type(fn, only) << 8, marker, len(exits), self.scope | self.origin << 32, ones)
        for edge in range(len(exits)):
            fn.set_arg(phi, edge, self._incoming(exits[edge], variable))
        return phi

    def _incoming(self, state: vec[i64], variable: Variable) -> Value:
        v = _held(state, variable)
        return self._forwarded(v) if v else self._at_head(variable)

    def _arm_is_empty(self, opener: Value) -> bool:
        for v in range(opener + 1, self.fn.arm_end(opener)):
            if self.fn.op(v) > ops.PARAM:
                return False
        return True

    def _join_by_selects(self, construct: _Construct) -> None:
        fn = self.fn
        fn.set_head(fn.arm_end(construct.opener), NOP, VOID, 0)
        fn.set_head(construct.opener, NOP, VOID, 0)
        self.scope = construct.outer_scope
        self.depth -= 1
        taken, skipped = construct.exits[0], construct.exits[1]
        self._restore(skipped)
        for variable in range(len(self.current)):
            x, y = _held(taken, variable), self.current[variable]
            if x == _DEAD or y == _DEAD:
                self.current[variable] = _DEAD
            elif x != y:
                x, y = self._incoming(taken, variable), self._incoming(skipped, variable)
                self.current[variable] = self.select(construct.condition, x, y)


def _held(state: vec[i64], variable: Variable) -> Value:
    return state[variable] if variable < len(state) else NONE


def _phi_type(fn: Function, v: Value) -> i64:
    return U32 if fn.type(v) == F32 else fn.type(v)
