"""The last layer of a function's writer: the walk over its values, with blocks, phis and calls."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, u8

from shaderlift.backends.spirv import grammar as spv
from shaderlift.backends.spirv.module import Module, pair, put1, put2, put3, put4, word
from shaderlift.backends.spirv.stages import StageWriter
from shaderlift.backends.spirv.values import FOREVER, ID_MASK, RECIPES, STRUCT
from shaderlift.backends.spirv.variables import Variables
from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value, zeros
from shaderlift.ir.ops import BOOL, NONE, U32, VOID
from shaderlift.ir.rewrite import edge_index, edge_target


@final
class FunctionWriter(StageWriter):
    """A marker has no result, so its three ids hold labels: its own block's, its merge's, and its continue's."""

    def __init__(self, module: Module, variables: Variables, fn: Function, routines: vec[i64], source: i64) -> None:
        super().__init__(module, variables, fn)
        self.routines: Final = routines  # Their ids.
        self.source = source  # The id of the file name for OpLine, or 0.
        self.block: i64 = 0  # The open block's label, or 0.
        self.incoming = vec[i64]()  # Beside each operand of a phi: its id | its block << 32.
        self.skip_to: Value = NONE

    def write(self) -> i64:
        """Gives the function's id."""
        fn, uses = self.fn, self.live.uses
        function = self._begin_function()
        line: i64 = -1
        for v in range(ops.ONE + 1, fn.size):
            if not uses[v]:
                continue
            op = fn.op(v)
            if op <= ops.PARAM or v <= self.skip_to:
                continue
            self.position = v
            if self.source and self.block and fn.origin(v) >= 0 and (fn.origin(v) != line or op <= ops.RETURN):
                put3(self.out, spv.OpLine, self.source, fn.origin(v), 0)
                line = fn.origin(v) if op > ops.RETURN else i64(-1)
            recipe = RECIPES[op]
            if recipe:
                self.write_recipe(v, recipe)
            elif op == ops.LOAD_UNIFORM:
                self.write_load_uniform(v)
            elif op == ops.EXTRACT:
                self.write_extract(v)
            elif op <= ops.RETURN:
                self.flush_stores()
                self._write_marker(v, op)
            elif op == ops.CALL:
                self._write_call(v)
            elif op < ops.LOAD_UNIFORM:
                if op != ops.TUPLE:
                    self.write_arithmetic(v, op)
            elif op < ops.SAMPLE:
                self.flush_stores()
                self.write_memory(v, op)
            elif op < ops.LOAD_INPUT:
                self.write_image(v, op)
            elif op == ops.STORE_OUTPUT:
                self.write_store_output(v)
            elif op < ops.STORE_OUTPUT:
                self.write_load_port(v)
            else:
                self.write_stage_op(v, op)
        self._end_block(spv.OpUnreachable)
        word(self.out, 1 << 16 | spv.OpFunctionEnd)
        return function

    def _result_type(self, fn: Function) -> i64:
        m = self.m
        if len(fn.results) > 1:
            return m.declared((spv.OpTypeStruct, *[m.type(kind) for kind in fn.results]))
        return m.type(fn.results[0] if fn.results else VOID)

    def _begin_function(self) -> i64:
        fn, m = self.fn, self.m
        result = self._result_type(fn)
        signature = m.declared((spv.OpTypeFunction, result, *[m.type(kind) for kind in fn.parameters]))
        function = m.new_id()
        control: i64 = spv.FunctionControlDontInline if fn.outlined and not self.shader.inlines_all else i64(0)
        put4(self.out, spv.OpFunction, result, function, control, signature)
        if fn.index >= 0:
            m.name(function, fn.name)
            for v in range(fn.size):
                if fn.op(v) == ops.PARAM:
                    self.define(v, fn.type(v), self.begin(spv.OpFunctionParameter, m.type(fn.type(v)), 0))
        self._label(m.new_id())
        return function

    def _write_call(self, v: Value) -> None:
        self.flush_stores()
        routine = self.shader.routines[self.fn.imm(v)]
        operands = vec[i64]([self.routines[routine.index]])
        for position in range(len(routine.parameters)):
            operands = append(operands, self.value(self.fn.arg(v, position), routine.parameters[position]))
        result = self.op_many(spv.OpFunctionCall, self._result_type(routine), operands)
        if len(routine.results) == 1:
            self.define_part(v, result, 0, 1, routine.results[0])
        else:
            self.define_part(v, result, 0, STRUCT, 0)

    def _write_return(self, v: Value) -> None:
        fn = self.fn
        if not fn.results:
            self._end_block(spv.OpReturn)
            return
        results = vec[i64]([self.value(fn.arg(v, index), fn.results[index]) for index in range(len(fn.results))])
        if len(results) > 1:
            results[0] = self.op_many(spv.OpCompositeConstruct, self._result_type(fn), results)
        put1(self.out, spv.OpReturnValue, results[0])
        self.block = 0

    def _label(self, label: i64) -> None:
        put1(self.out, spv.OpLabel, label)
        self.block = label

    def _end_block(self, opcode: i64) -> None:
        if self.block:
            word(self.out, 1 << 16 | opcode)
            self.block = 0

    def _enter(self, arm: Value, label: i64) -> None:
        self._label(label)
        self.arm_end = self.fn.arm_end(arm)

    def _feed_phis(self, marker: Value) -> None:
        """Record what the marker's edge gives to phis, as coming from the open block."""
        fn = self.fn
        owner, edge = edge_target(fn, marker), edge_index(fn, marker)
        for position in range(fn.count(owner)):
            phi = fn.arg(owner, position)
            if self.live.uses[phi]:
                if not len(self.incoming):
                    self.incoming = zeros(fn.operand_count)
                self.incoming[fn.first(phi) + edge] = self.value(fn.arg(phi, edge), fn.type(phi)) | self.block << 32

    def _leave(self, marker: Value, target: i64) -> None:
        if edge_index(self.fn, marker) < 0:
            self._end_block(spv.OpUnreachable)
            return
        self._feed_phis(marker)
        put1(self.out, spv.OpBranch, target)
        self.block = 0

    def _phi(self, phi: Value, first_edge: i64) -> i64:
        fn = self.fn
        new = self.begin(spv.OpPhi, self.m.type(fn.type(phi)), 2 * (fn.count(phi) - first_edge))
        for at in range(fn.first(phi) + first_edge, fn.first(phi) + fn.count(phi)):
            pair(self.out, self.incoming[at] & ID_MASK, self.incoming[at] >> 32)
        return new

    def _merge(self, end: Value) -> None:
        fn = self.fn
        self._label(self.ids[fn.imm(end) * 3 + 1])
        self.arm_end = fn.arm_end(fn.scope(end)) or FOREVER
        for position in range(fn.count(end)):
            phi = fn.arg(end, position)
            if self.live.uses[phi]:
                self.define(phi, fn.type(phi), self._phi(phi, 0))

    def _next_placed(self, v: Value) -> Value:
        v += 1
        while not self.live.uses[v] or self.fn.op(v) <= ops.PARAM:
            v += 1
        return v

    def _write_marker(self, v: Value, op: i64) -> None:
        fn, ids = self.fn, self.ids
        opener = fn.imm(v)
        if op == ops.IF:
            self._write_if(v)
        elif op == ops.ELSE or op == ops.CASE:
            self._leave(v, ids[opener * 3 + 1])
            if ids[v * 3]:
                self._enter(v, ids[v * 3])
            else:  # The if went straight to its merge.
                self.skip_to = fn.imm(opener)
                self._merge(self.skip_to)
        elif op == ops.END_IF or op == ops.END_SWITCH:
            self._leave(v, ids[opener * 3 + 1])
            self._merge(v)
        elif op == ops.LOOP:
            self._write_loop(v)
        elif op == ops.BREAK or op == ops.CONTINUE:
            self._leave(v, self._jump_target(v))
        elif op == ops.END_LOOP:
            self._write_end_loop(v)
        elif op == ops.SWITCH:
            self._write_switch(v)
        else:
            self._write_return(v)

    def _jump_target(self, jump: Value) -> i64:
        return self.ids[self.fn.imm(jump) * 3 + (1 if self.fn.op(jump) == ops.BREAK else 2)]

    def _write_if(self, v: Value) -> None:
        fn, m = self.fn, self.m
        otherwise, end = fn.arm_end(v), fn.imm(v)
        test = fn.arg(v, 0)
        negated = fn.op(test) == ops.NOT
        condition = self.value(fn.arg(test, 0) if negated else test, BOOL)
        merge = skipped = self.ids[v * 3 + 1] = m.new_id()
        direct = self._next_placed(otherwise) == end and edge_index(fn, end) >= 0
        first = self._next_placed(v)
        jumps = direct and (fn.op(first) == ops.BREAK or fn.op(first) == ops.CONTINUE)
        if direct:
            self._feed_phis(end)
        else:
            skipped = self.ids[otherwise * 3] = m.new_id()
        if jumps:
            self._feed_phis(first)
            taken = self._jump_target(first)
        else:
            taken = m.new_id()
            put2(self.out, spv.OpSelectionMerge, merge, 0)
        put3(self.out, spv.OpBranchConditional, condition, skipped if negated else taken, taken if negated else skipped)
        if jumps:
            self.skip_to = end
            self._merge(end)
        else:
            self._enter(v, taken)

    def _write_loop(self, v: Value) -> None:
        fn, m, ids = self.fn, self.m, self.ids
        for index in range(3):
            ids[v * 3 + index] = m.new_id()
        self._leave(v, ids[v * 3])
        self._enter(v, ids[v * 3])
        control: i64 = 0
        for position in range(fn.count(v)):
            phi = fn.arg(v, position)
            if self.live.uses[phi]:
                if self._counts_from_unknown_start(phi):
                    control = spv.LoopControlDontUnroll
                self.define(phi, fn.type(phi), self.begin(spv.OpPhi, m.type(fn.type(phi)), 4))
                entry = self.incoming[fn.first(phi)]
                pair(self.out, entry & ID_MASK, entry >> 32)
                self.incoming[fn.first(phi)] = len(self.out)  # Where the repeated value goes, once it has an id.
                pair(self.out, 0, ids[v * 3 + 2])
        put3(self.out, spv.OpLoopMerge, ids[v * 3 + 1], ids[v * 3 + 2], control)
        body = m.new_id()
        put1(self.out, spv.OpBranch, body)
        self._label(body)

    def _counts_from_unknown_start(self, phi: Value) -> bool:
        """Mesa 26.2 takes such a counter to start at 0 or more, and unrolls the loop too few times."""
        fn = self.fn
        if fn.is_const(fn.arg(phi, 0)):
            return False
        step = fn.source(fn.arg(phi, 1))
        # The driver may see through a choice that we cannot, as when a mask of lanes guards the step.
        if fn.op(step) == ops.SELECT or fn.op(step) == ops.PHI:
            return any(_adds_constant(fn, fn.source(fn.arg(step, position))) for position in range(fn.count(step)))
        return _adds_constant(fn, step)

    def _write_end_loop(self, v: Value) -> None:
        fn = self.fn
        loop = fn.imm(v)
        self._leave(v, self.ids[loop * 3 + 2])
        self._label(self.ids[loop * 3 + 2])
        for position in range(fn.count(loop)):
            phi = fn.arg(loop, position)
            if self.live.uses[phi]:
                first = fn.first(phi)
                repeated = self.incoming[first + 1] & ID_MASK if fn.count(phi) == 2 else self._phi(phi, 1)
                for byte in range(4):
                    self.out[self.incoming[first] + byte] = u8(repeated >> 8 * byte & 0xFF)
        put1(self.out, spv.OpBranch, self.ids[loop * 3])
        self._merge(v)

    def _write_switch(self, v: Value) -> None:
        fn, m = self.fn, self.m
        selector = self.value(fn.arg(v, 0), U32)
        targets = vec[i64]()
        label: i64 = 0
        case = fn.arm_end(v)
        while fn.op(case) == ops.CASE:
            label = self.ids[case * 3] = m.new_id()
            for position in range(fn.count(case)):
                targets = append(append(targets, fn.imm(fn.arg(case, position))), label)
            case = fn.arm_end(case)
        self.ids[v * 3 + 1] = m.new_id()
        put2(self.out, spv.OpSelectionMerge, self.ids[v * 3 + 1], 0)
        pair(self.out, (len(targets) + 3) << 16 | spv.OpSwitch, selector)
        word(self.out, label)
        for target in targets:
            word(self.out, target)
        self.block = 0


def _adds_constant(fn: Function, v: Value) -> bool:
    return fn.op(v) == ops.IADD and fn.is_const(fn.arg(v, 1))
