"""Writes a function: its control flow, and the assignments that phis stand for."""

from typing import Final, final

from librt.strings import BytesWriter
from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.backends.glsl.facts import HOISTED, INLINED, LEAVES, MERGED, OUTLIVES, PRECISE, REPEATS, TRANSPARENT
from shaderlift.backends.glsl.forms import LOOSEST, MAY_BE_SCALAR
from shaderlift.backends.glsl.kinds import BOOL, INT, UINT, kind_of_type, type_name, write_constant, write_decimal
from shaderlift.backends.glsl.module import Module
from shaderlift.backends.glsl.statements import StatementWriter
from shaderlift.ir import ops, ports, resources
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE
from shaderlift.ir.ports import Port

_NO_STATEMENT: Final = TRANSPARENT | INLINED | MERGED


@final
class FunctionWriter(StatementWriter):
    def __init__(self, module: Module, fn: Function, out: BytesWriter) -> None:
        super().__init__(module, fn, out)
        self.counters: dict[int, int] = {}  # The phi that each `for` loop steps in its head.
        self.read_on = vec[i64]()  # For a loop's phi: the last edge on which another phi's new value read it.
        self.switch_around: Final = vec[i64]([0] * fn.size)  # For a marker: the nearest switch, inside the same loop.
        self.deferred_from: Value = fn.size  # From here on, a fragment may have been discarded and still run.

    def write(self) -> None:
        fn, flags, uses = self.fn, self.flags, self.uses
        self.sweep()
        self._prepare()
        self._signature()
        v: Value = 1
        while v < fn.size:
            op = fn.op(v)
            if uses[v] and op > ops.PARAM and not flags[v] & _NO_STATEMENT:
                self.at = v
                self.may_be_discarded = v >= self.deferred_from
                if op <= ops.RETURN:
                    v = self._marker(v, op)
                elif op == ops.DEMOTE:
                    self.line(b"discarded = true;" if self._is_deferred(v) else b"discard;")
                else:
                    self.statement_for(v, op)
            v += 1
        self.out.write(b"}\n")

    def _prepare(self) -> None:
        """Finds the demotions that cannot be `discard`, and the jumps that have a switch to get out of."""
        fn = self.fn
        outermost: Value = NONE
        for v in range(fn.size):
            op = fn.op(v)
            if not self.uses[v] or (op > ops.RETURN and op != ops.DEMOTE):
                continue
            if op == ops.LOOP and (not outermost or fn.imm(outermost) < v):
                outermost = v
            elif op == ops.CASE:
                self.switch_around[v] = fn.imm(v)
            elif op == ops.IF or op == ops.ELSE or op == ops.SWITCH:
                self.switch_around[v] = self.switch_around[fn.scope(v)]
            elif op == ops.BREAK or op == ops.CONTINUE:
                way = LEAVES if op == ops.BREAK else REPEATS
                switch = self.switch_around[fn.scope(v)]
                while switch and not self.flags[switch] & way:
                    self.link[switch] = fn.imm(v)
                    self.flags[switch] |= way
                    self.flags[fn.imm(v)] |= way
                    switch = self.switch_around[switch]
            elif op == ops.DEMOTE:
                self.link[v] = outermost if outermost and fn.imm(outermost) > v else v
                if self._is_deferred(v):
                    self.module.defers_discard = True
                    self.deferred_from = min(self.deferred_from, self.link[v])
        if self.module.defers_discard and self.shader.routines:
            self.deferred_from = 0

    def _is_deferred(self, demote: Value) -> bool:
        return self.link[demote] < self.last_convergent or self.fn.index >= 0

    def _signature(self) -> None:
        fn, out = self.fn, self.out
        if fn.index < 0:
            out.write(b"void main() {\n")
            if self.shader.zero_locals:
                self._zero_locals()
            if self.shader.stage == "ps" and any(_asks_for_each_sample(port) for port in self.shader.ports):
                self.line(b"gl_SampleID;  // Naming it makes the shader run once for each sample.")
            return
        for v in range(fn.size):
            if fn.op(v) == ops.PARAM:
                self.number[v] = fn.imm(v) + 1
        self.variables = len(fn.parameters)
        listed = [b"%s v%d" % (_scalar_type(fn.parameters[at]), at + 1) for at in range(len(fn.parameters))]
        if len(fn.results) > 1:
            listed += [b"out %s result%d" % (_scalar_type(fn.results[at]), at) for at in range(len(fn.results))]
        returned = _scalar_type(fn.results[0]) if len(fn.results) == 1 else b"void"
        out.write(b"%s %s(%s) {\n" % (returned, self.module.routine_names[fn.index], b", ".join(listed)))

    def _zero_locals(self) -> None:
        for resource in self.shader.resources:
            if resource.used and resource.kind == resources.LOCAL:
                name = self.module.names[resource.index]
                self.line(b"for (int e = 0; e < %s.length(); e++) %s[e] = 0;" % (name, name))

    def _marker(self, v: Value, op: i64) -> Value:
        """Gives the last value that it has dealt with."""
        fn = self.fn
        if op == ops.IF:
            return self._if(v)
        if op == ops.LOOP:
            return self._loop(v)
        if op == ops.SWITCH:
            self._declare_phis(fn.imm(v), 0)
            self.begin_line()
            self.out.write(b"switch (")
            self.scalar(fn.arg(v, 0), self._selector_kind(v))
            self.end_line(b") {")
        elif op == ops.RETURN:
            self._return(v)
        else:
            if fn.detail(v) and not self.flags[v] & HOISTED:
                self._copies(v)
            self._end_arm(v, op)
        return v

    def _end_arm(self, v: Value, op: i64) -> None:
        fn = self.fn
        if op == ops.BREAK or op == ops.CONTINUE:
            if self.switch_around[fn.scope(v)]:  # `break` would only end the case, and Mesa miscompiles `continue`.
                self.line(b"%s%d = true;" % (b"leave" if op == ops.BREAK else b"repeat", self.number[fn.imm(v)]))
                self.line(b"break;")
            else:
                self.line(b"break;" if op == ops.BREAK else b"continue;")
        elif op == ops.ELSE:
            if not self._is_idle(v, fn.arm_end(v)):
                self.depth -= 1
                self.begin_line()
                self.open_block(b"} else {")
        elif op == ops.END_IF or op == ops.END_LOOP:
            self.close_block()
        else:
            if self.link[v]:  # It ends a case.
                if fn.detail(v):
                    self.line(b"break;")
                self.close_block()
            if op == ops.CASE:
                self._labels(v)
                return
            self.line(b"}")
            switch = fn.imm(v)
            loop = self.number[self.link[switch]]
            if self.flags[switch] & LEAVES:
                self.line(b"if (leave%d) break;" % loop)
            if self.flags[switch] & REPEATS:
                self.line(b"if (repeat%d) %s;" % (loop, b"break" if self.switch_around[switch] else b"continue"))

    def _selector_kind(self, switch: Value) -> i64:
        return INT if self.kind[self.fn.arg(switch, 0)] == INT else UINT

    def _labels(self, case: Value) -> None:
        fn, out = self.fn, self.out
        self.begin_line()
        for position in range(fn.count(case)):
            out.write(b"case ")
            write_constant(out, fn.imm(fn.arg(case, position)), self._selector_kind(fn.imm(case)))
            out.write(b": ")
        self.open_block(b"{" if fn.count(case) else b"default: {")

    def _is_idle(self, start: Value, end: Value) -> bool:
        """Whether an arm has no statement to write."""
        return self.is_empty(start, end) and (self.flags[end] & HOISTED != 0 or not self._has_copies(end))

    def _has_copies(self, marker: Value) -> bool:
        fn = self.fn
        owner = self.edge_target(marker)
        for position in range(fn.count(owner) if fn.detail(marker) else i64(0)):
            if self.is_variable(fn.arg(owner, position)):
                return True
        return False

    def _if(self, v: Value) -> Value:
        fn = self.fn
        middle, end = fn.arm_end(v), fn.imm(v)
        hoisted = end if self.flags[end] & HOISTED else middle if self.flags[middle] & HOISTED else NONE
        self._declare_phis(end, fn.detail(hoisted) if hoisted else i64(0))
        inverted = self._is_idle(v, middle)
        self.begin_line()
        self.out.write(b"if (")
        if inverted:
            self.negation(fn.arg(v, 0), LOOSEST)
        else:
            self.scalar(fn.arg(v, 0), BOOL)
        self.open_block(b") {")
        return middle if inverted else v

    def _loop(self, loop: Value) -> Value:
        fn, out = self.fn, self.out
        test = self._exit_test(loop)
        counter = self._counter(loop) if test else NONE
        self.counters[loop] = counter
        self._declare_phis(loop, 1)
        self._declare_phis(fn.imm(loop), 0)
        self.begin_line()
        if test:
            out.write(b"for (" if counter else b"while (")
            if counter:
                self._declare_phi(counter, 1)
                out.write(b"; ")
            self.negation(fn.arg(test, 0), LOOSEST)
            if counter:
                out.write(b"; ")
                self._assign(counter, 1)
        self.open_block(b") {" if test else b"while (true) {")
        if self.flags[loop] & (LEAVES | REPEATS):
            self.number[loop] = self.new_number()
        if self.flags[loop] & LEAVES:
            self.line(b"bool leave%d = false;" % self.number[loop])
        if self.flags[loop] & REPEATS:
            self.line(b"bool repeat%d = false;" % self.number[loop])
        return fn.imm(test) if test else loop

    def _next_statement(self, v: Value) -> Value:
        v += 1
        while not self.uses[v] or self.fn.op(v) <= ops.PARAM or self.flags[v] & _NO_STATEMENT:
            v += 1
        return v

    def _exit_test(self, loop: Value) -> Value:
        """The `if (...) break;` that a loop starts with."""
        fn = self.fn
        test = self._next_statement(loop)
        if fn.op(test) != ops.IF:
            return NONE
        leave = self._next_statement(test)
        if fn.op(leave) != ops.BREAK or self._has_copies(leave) or not self._is_idle(fn.arm_end(test), fn.imm(test)):
            return NONE
        for position in range(fn.count(fn.imm(test))):
            if self.uses[fn.arg(fn.imm(test), position)]:
                return NONE
        return test

    def _counter(self, loop: Value) -> Value:
        """A phi that only the loop reads, and that grows by a constant on the loop's one way back."""
        fn = self.fn
        for position in range(fn.count(loop) if fn.detail(fn.imm(loop)) == 2 else i64(0)):
            phi = fn.arg(loop, position)
            if self.is_variable(phi) and not self.members[phi] and not self.flags[phi] & OUTLIVES:
                step = fn.arg(phi, 1)
                if fn.op(step) == ops.IADD and self.flags[step] & INLINED and not self.members[step]:
                    if fn.arg(step, 0) == phi and fn.is_const(fn.arg(step, 1)):
                        return phi
        return NONE

    def _return(self, v: Value) -> None:
        fn, out = self.fn, self.out
        if fn.index < 0:
            if self.may_be_discarded:
                self.line(b"if (discarded) discard;")
            if self.module.writes_coverage:  # OpenGL ignores the mask when the target is not multisampled.
                self.line(b"if (gl_NumSamples <= 1 && (gl_SampleMask[0] & 1) == 0) discard;")
            if fn.scope(v):
                self.has_returned = True
                self.line(b"return;")
        for position in range(fn.count(v)):
            self.begin_line()
            out.write(b"return " if fn.count(v) == 1 else b"result%d = " % position)
            self.scalar(fn.arg(v, position), kind_of_type(fn.results[position]))
            self.end_line()

    def _declare_phis(self, owner: Value, edge: i64) -> None:
        """With their values on `edge`, unless that is 0."""
        fn = self.fn
        counter: Value = self.counters[owner] if fn.op(owner) == ops.LOOP else NONE
        for position in range(fn.count(owner)):
            phi = fn.arg(owner, position)
            if self.is_variable(phi) and phi != counter:
                self.begin_line()
                self._declare_phi(phi, edge)
                self.end_line()

    def _declare_phi(self, phi: Value, edge: i64) -> None:
        self.declare(phi)
        if edge:
            self.out.write(b" = ")
            self.operands(phi, edge - 1, self.kind[phi])

    def _copies(self, marker: Value) -> None:
        fn = self.fn
        owner, position = self.edge_target(marker), fn.detail(marker) - 1
        counter: Value = self.counters[owner] if fn.op(owner) == ops.LOOP else NONE
        changed = vec[i64]()
        for at in range(fn.count(owner)):
            phi = fn.arg(owner, at)
            if self.is_variable(phi) and phi != counter and not self.is_whole(phi, position, phi):
                changed = append(changed, phi)
        if fn.op(owner) == ops.LOOP and len(changed) > 1:
            self._copy_at_once(marker, changed, position)
            return
        for phi in changed:
            self._assignment(phi, position)

    def _copy_at_once(self, marker: Value, phis: vec[i64], position: i64) -> None:
        """Every new value is computed from the old ones, so variables that others read change last."""
        if not len(self.read_on):
            self.read_on = vec[i64]([0] * self.fn.size)
        for phi in phis:
            for lane in range(self.width[phi]):
                self._mark_reads(self.fn.arg(self.member(phi, lane), position), phi, marker)
        waiting = vec[i64]()
        for phi in phis:
            if self.read_on[phi] == marker:
                waiting = append(waiting, phi)
            else:
                self._assignment(phi, position)
        first_spare = self.variables + 1
        for at in range(len(waiting) - 1):
            phi = waiting[at]
            self.begin_line()
            self.out.write(b"precise " if self.flags[phi] & PRECISE else b"")
            self.out.write(b"%s v%d = " % (type_name(self.kind[phi], self.width[phi]), self.new_number()))
            self.operands(phi, position, self.kind[phi])
            self.end_line()
        if len(waiting):
            self._assignment(waiting[len(waiting) - 1], position)
        for at in range(len(waiting) - 1):
            self.begin_line()
            self.name(waiting[at])
            self.out.write(b" = v")
            write_decimal(self.out, first_spare + at)
            self.end_line()

    def _mark_reads(self, v: Value, reader: Value, marker: Value) -> None:
        fn = self.fn
        source = self.source[v]
        if fn.op(v) == ops.PHI:
            if source != reader:
                self.read_on[source] = marker
        elif v and (self.flags[v] & TRANSPARENT or self.flags[source] & INLINED):
            for position in range(fn.count(v)):
                self._mark_reads(fn.arg(v, position), reader, marker)

    def _assignment(self, phi: Value, position: i64) -> None:
        self.begin_line()
        self._assign(phi, position)
        self.end_line()

    def _assign(self, phi: Value, position: i64) -> None:
        """`v = ...`, or `v += ...` where that says the same."""
        fn, out = self.fn, self.out
        self.name(phi)
        new = self.source[fn.arg(phi, position)]
        op = fn.op(new) if new > 0 and self.flags[new] & INLINED and self.kind[new] == self.kind[phi] else ops.NOP
        if (op == ops.IADD or op == ops.FADD or op == ops.FMUL) and self.is_whole(phi, position, new):
            for own in range(2):
                if self.is_whole(new, own, phi):
                    step = fn.bits(fn.arg(new, 1 - own)) if op == ops.IADD and not self.members[new] else i64(0)
                    if step == 1 or step == 0xFFFFFFFF:
                        out.write(b"++" if step == 1 else b"--")
                    else:
                        out.write(b" *= " if op == ops.FMUL else b" += ")
                        self.operands(new, 1 - own, self.kind[phi] + MAY_BE_SCALAR)
                    return
        out.write(b" = ")
        self.operands(phi, position, self.kind[phi])


def _asks_for_each_sample(port: Port) -> bool:
    """Without its being read, which would say so too."""
    return port.keep and not port.used and (port.builtin == ports.SAMPLE_ID or port.sampling == ports.AT_SAMPLE)


def _scalar_type(ir_type: i64) -> bytes:
    return type_name(kind_of_type(ir_type), 1)
