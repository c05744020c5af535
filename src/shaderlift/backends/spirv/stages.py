"""The fourth layer of a function's writer: inputs, outputs, and the ops of one stage or of the subgroup."""

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.backends.spirv import grammar as spv
from shaderlift.backends.spirv.images import ImageWriter
from shaderlift.backends.spirv.module import F16, GLSL_SET, Module, put1, put2, word
from shaderlift.backends.spirv.tables.instructions import REDUCTIONS
from shaderlift.backends.spirv.values import unlowered
from shaderlift.backends.spirv.variables import Variables, scalar_of
from shaderlift.ir import ops
from shaderlift.ir import ports as io
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import BOOL, F32, NONE, U32
from shaderlift.ir.ports import Port


class StageWriter(ImageWriter):
    """Stores to one output wait, so that four in a row become one."""

    def __init__(self, module: Module, variables: Variables, fn: Function) -> None:
        super().__init__(module, variables, fn)
        self.waiting = vec[i64]([0] * 4)  # By component.
        self.waiting_port: i64 = -1
        self.waiting_vertex: Value = NONE

    def _port_pointer(self, port: Port, vertex: Value, component: i64) -> i64:
        """To one component, or with -1 to the whole vector."""
        m = self.m
        storage = spv.StorageClassOutput if port.output else spv.StorageClassInput
        member = self.variables.members[port.index]
        return self.chain(
            m.pointer(storage, scalar_of(port.number), port.components if component < 0 else i64(1)),
            self.variables.ports[port.index],
            self.value(vertex, U32) if vertex else i64(0),
            m.uint(member) if member >= 0 else i64(0),
            m.uint(component) if component >= 0 and (port.components > 1 or port.is_array()) else i64(0),
        )

    def write_load_port(self, v: Value) -> None:
        fn, m = self.fn, self.m
        port = self.shader.ports[fn.imm(v)]
        vertex, component, kind = fn.arg(v, 0), fn.detail(v), scalar_of(port.number)
        if port.output or port.is_array() or self.shader.scalar_inputs:
            self.flush_stores()
            loaded = self.op1(spv.OpLoad, m.type(kind), self._port_pointer(port, vertex, component))
            self.define_part(v, loaded, 0, 1, kind)
            return
        owner = len(self.shader.resources) + port.index
        loaded = self.cached_row(owner, vertex)
        if not loaded:
            loaded = self.op1(spv.OpLoad, m.type(kind, port.components), self._port_pointer(port, vertex, -1))
            self.cache_row(owner, vertex, loaded)
        self.define_part(v, loaded, component, port.components, kind)

    def write_store_output(self, v: Value) -> None:
        fn = self.fn
        port = self.shader.ports[fn.imm(v)]
        if port.index != self.waiting_port or fn.arg(v, 0) != self.waiting_vertex:
            self.flush_stores()
        if port.is_array():
            self._store_component(port, fn.arg(v, 0), fn.detail(v), fn.arg(v, 1))
        else:
            self.waiting_port, self.waiting_vertex = port.index, fn.arg(v, 0)
            self.waiting[fn.detail(v)] = fn.arg(v, 1)

    def _store_component(self, port: Port, vertex: Value, component: i64, stored: Value) -> None:
        address = self._port_pointer(port, vertex, component)
        put2(self.out, spv.OpStore, address, self.value(stored, scalar_of(port.number)))

    def flush_stores(self) -> None:
        if self.waiting_port < 0:
            return
        port, waiting = self.shader.ports[self.waiting_port], self.waiting
        whole = True
        for component in range(port.components):
            whole = whole and waiting[component] != NONE
        if whole:
            stored = self.assemble(waiting, 0, port.components, scalar_of(port.number))
            put2(self.out, spv.OpStore, self._port_pointer(port, self.waiting_vertex, -1), stored)
        for component in range(port.components):
            if waiting[component] and not whole:
                self._store_component(port, self.waiting_vertex, component, waiting[component])
            waiting[component] = NONE
        self.waiting_port = -1

    def write_stage_op(self, v: Value, op: i64) -> None:
        fn, m = self.fn, self.m
        if op == ops.DDX or op == ops.DDY:
            opcode: i64 = spv.OpDPdx
            if fn.detail(v) != ops.ANY_DERIVATIVE:
                m.require(spv.CapabilityDerivativeControl)
                opcode = spv.OpDPdxFine if fn.detail(v) == ops.FINE else spv.OpDPdxCoarse
            self.define(v, F32, self.op1(opcode + op - ops.DDX, m.type(F32), self.value(fn.arg(v, 0), F32)))
        elif op == ops.INTERPOLATE:
            self._write_interpolate(v)
        elif op == ops.DEMOTE:
            m.require(spv.CapabilityDemoteToHelperInvocation)
            word(self.out, 1 << 16 | spv.OpDemoteToHelperInvocation)
        elif op == ops.IS_HELPER:
            m.require(spv.CapabilityDemoteToHelperInvocation)
            self.define(v, BOOL, self.begin(spv.OpIsHelperInvocationEXT, m.type(BOOL), 0))
        elif op == ops.CLOCK:
            m.require(spv.CapabilityShaderClockKHR)
            self.define_part(v, self.op1(spv.OpReadClockKHR, m.type(U32, 2), m.uint(spv.ScopeSubgroup)), 0, 2, U32)
        elif op == ops.EMIT_VERTEX or op == ops.END_PRIMITIVE:
            self.flush_stores()
            if fn.imm(v):
                m.require(spv.CapabilityGeometryStreams)
                put1(self.out, spv.OpEmitStreamVertex + op - ops.EMIT_VERTEX, m.uint(fn.imm(v)))
            else:
                word(self.out, 1 << 16 | spv.OpEmitVertex + op - ops.EMIT_VERTEX)
        elif op == ops.SET_MESH_OUTPUTS:
            self.flush_stores()
            put2(self.out, spv.OpSetMeshOutputsEXT, self.value(fn.arg(v, 0), U32), self.value(fn.arg(v, 1), U32))
        elif op == ops.BEGIN_INTERLOCK or op == ops.END_INTERLOCK:
            by_sample = spv.CapabilitySampleRateShading in m.capabilities and self._runs_per_sample()
            m.require(
                spv.CapabilityFragmentShaderSampleInterlockEXT
                if by_sample
                else spv.CapabilityFragmentShaderPixelInterlockEXT
            )
            word(self.out, 1 << 16 | spv.OpBeginInvocationInterlockEXT + op - ops.BEGIN_INTERLOCK)
        elif op == ops.MATRIX_FMA:
            self._write_matrix_fma(v)
        elif op >= ops.HOST_BALLOT:
            self._write_subgroup_op(v, op)
        else:
            raise unlowered(op)

    def _runs_per_sample(self) -> bool:
        return any(
            port.sampling == io.AT_SAMPLE or io.SAMPLE_ID <= port.builtin <= io.SAMPLE_POSITION
            for port in self.shader.ports
            if port.used or port.keep
        )

    def _write_interpolate(self, v: Value) -> None:
        fn, m = self.fn, self.m
        m.require(spv.CapabilityInterpolationFunction)
        port = self.shader.ports[fn.imm(v)]
        variable = self.variables.ports[port.index]
        if fn.arg(v, 0):
            operands = vec[i64]([GLSL_SET, spv.GlslInterpolateAtSample, variable, self.value(fn.arg(v, 0), U32)])
        elif fn.arg(v, 1):
            offset = self.assemble(fn.operands, fn.first(v) + 1, 2, F32)
            operands = vec[i64]([GLSL_SET, spv.GlslInterpolateAtOffset, variable, offset])
        else:
            operands = vec[i64]([GLSL_SET, spv.GlslInterpolateAtCentroid, variable])
        whole = self.op_many(spv.OpExtInst, m.type(F32, port.components), operands)
        self.define_part(v, whole, fn.detail(v), port.components, F32)

    def _write_matrix_fma(self, v: Value) -> None:
        m, depth = self.m, self.fn.imm(v)
        m.require(spv.CapabilityCooperativeMatrixKHR)
        words = self.fn.count(v) - 3 * depth
        scalar = F32 if words == 4 else F16
        left = self._matrix_type(F16, 16, 8 * depth, spv.CooperativeMatrixUseMatrixAKHR)
        right = self._matrix_type(F16, 8 * depth, 8, spv.CooperativeMatrixUseMatrixBKHR)
        sums = self._matrix_type(scalar, 16, 8, spv.CooperativeMatrixUseMatrixAccumulatorKHR)
        x, y = self._matrix(v, left, F16, 0, 2 * depth), self._matrix(v, right, F16, 2 * depth, depth)
        result = self.op3(spv.OpCooperativeMatrixMulAddKHR, sums, x, y, self._matrix(v, sums, scalar, 3 * depth, words))
        elements = vec[i64]()
        for index in range(4):
            elements = append(elements, self.op2(spv.OpCompositeExtract, m.type(scalar), result, index))
        whole = self.op_many(spv.OpCompositeConstruct, m.type(scalar, 4), elements)
        self.define_part(v, self.op1(spv.OpBitcast, m.type(U32, words), whole), 0, words, U32)

    def _matrix_type(self, scalar: i64, rows: i64, columns: i64, use: i64) -> i64:
        m = self.m
        shape = (m.type(scalar), m.uint(spv.ScopeSubgroup), m.uint(rows), m.uint(columns), m.uint(use))
        return m.declared((spv.OpTypeCooperativeMatrixKHR, *shape))

    def _matrix(self, v: Value, of_type: i64, scalar: i64, first: i64, words: i64) -> i64:
        """This lane's elements of a matrix, from some of the op's operands."""
        m = self.m
        matrix = self.begin(spv.OpUndef, of_type, 0)
        for position in range(words):
            # The host has the four words of a wide A by rows, where the op has them by columns.
            by_rows = scalar == F16 and words == 4
            operand = self.fn.arg(v, first + ((position & 1) << 1 | position >> 1 if by_rows else position))
            if scalar == F32:
                matrix = self.op3(spv.OpCompositeInsert, of_type, self.value(operand, F32), matrix, position)
                continue
            halves = self.op1(spv.OpBitcast, m.type(F16, 2), self.value(operand, U32))
            for side in range(2):
                half = self.op2(spv.OpCompositeExtract, m.type(F16), halves, side)
                matrix = self.op3(spv.OpCompositeInsert, of_type, half, matrix, 2 * position + side)
        return matrix

    def _write_subgroup_op(self, v: Value, op: i64) -> None:
        fn, m = self.fn, self.m
        m.require(spv.CapabilityGroupNonUniform)
        scope, x = m.uint(spv.ScopeSubgroup), fn.arg(v, 0)
        if op == ops.HOST_BALLOT:
            m.require(spv.CapabilityGroupNonUniformBallot)
            mask = self.op2(spv.OpGroupNonUniformBallot, m.type(U32, 4), scope, self.value(x, BOOL))
            self.define_part(v, mask, 0, 4, U32)
            return
        if op == ops.HOST_ANY or op == ops.HOST_ALL:
            m.require(spv.CapabilityGroupNonUniformVote)
            opcode = spv.OpGroupNonUniformAny if op == ops.HOST_ANY else spv.OpGroupNonUniformAll
            self.define(v, BOOL, self.op2(opcode, m.type(BOOL), scope, self.value(x, BOOL)))
            return
        result, operand = m.type(U32), self.value(x, U32)
        if op == ops.HOST_SHUFFLE:
            m.require(spv.CapabilityGroupNonUniformShuffle)
            new = self.op3(spv.OpGroupNonUniformShuffle, result, scope, operand, self.value(fn.arg(v, 1), U32))
        elif op == ops.HOST_READ_FIRST:
            m.require(spv.CapabilityGroupNonUniformBallot)
            new = self.op2(spv.OpGroupNonUniformBroadcastFirst, result, scope, operand)
        elif op == ops.HOST_REDUCE and fn.imm(v):
            m.require(spv.CapabilityGroupNonUniformClustered)
            operands = vec[i64]([scope, spv.GroupOperationClusteredReduce, operand, m.uint(fn.imm(v))])
            new = self.op_many(REDUCTIONS[fn.detail(v)], result, operands)
        elif op == ops.HOST_REDUCE:
            m.require(spv.CapabilityGroupNonUniformArithmetic)
            new = self.op3(REDUCTIONS[fn.detail(v)], result, scope, spv.GroupOperationReduce, operand)
        else:
            m.require(spv.CapabilityGroupNonUniformQuad)
            if op == ops.HOST_QUAD_SWAP:
                new = self.op3(spv.OpGroupNonUniformQuadSwap, result, scope, operand, m.uint(fn.imm(v) - 1))
            else:
                new = self.op3(spv.OpGroupNonUniformQuadBroadcast, result, scope, operand, m.uint(fn.imm(v)))
        self.define(v, U32, new)
