"""The second layer of a function's writer: buffers, arrays, atomics and barriers."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.backends.spirv import grammar as spv
from shaderlift.backends.spirv.module import U8, U16, U64, Module, pair, put2, put3, put4, size_of, word
from shaderlift.backends.spirv.tables.instructions import ATOMICS
from shaderlift.backends.spirv.values import ID_MASK, ValueWriter, unlowered
from shaderlift.backends.spirv.variables import Variables, storage_of
from shaderlift.ir import ops
from shaderlift.ir import resources as res
from shaderlift.ir.function import Function, Value, zeros
from shaderlift.ir.ops import F32, U32
from shaderlift.ir.resources import Resource

_ROW_SLOTS: Final = 128


class MemoryWriter(ValueWriter):
    """A row of a uniform buffer, or an input, of which several words are read is loaded once, as a vector."""

    def __init__(self, module: Module, variables: Variables, fn: Function) -> None:
        super().__init__(module, variables, fn)
        # A cache in which a new key evicts the old: the key, its id and where that ends, and a count of loads.
        self.rows = zeros(_ROW_SLOTS * 3)
        for v in self.live.accesses:
            if fn.op(v) == ops.LOAD_UNIFORM:
                self.rows[_slot(fn.imm(v), fn.arg(v, 1)) + 2] += 1

    def cached_row(self, owner: i64, row: Value) -> i64:
        slot = _slot(owner, row)
        if self.rows[slot] == owner << 32 | row and self.rows[slot + 1] >> 32 >= self.position:
            return self.rows[slot + 1] & ID_MASK
        return 0

    def cache_row(self, owner: i64, row: Value, loaded: i64) -> None:
        slot = _slot(owner, row)
        self.rows[slot] = owner << 32 | row
        self.rows[slot + 1] = loaded | self.arm_end << 32

    def chain(self, pointer: i64, base: i64, a: i64, b: i64, c: i64, d: i64 = 0) -> i64:
        """An access chain through those of the indices that are not 0."""
        count = (1 if a else 0) + (1 if b else 0) + (1 if c else 0) + (1 if d else 0)
        if not count:
            return base
        new = self.m.new_id()
        pair(self.out, (count + 4) << 16 | spv.OpAccessChain, pointer)
        pair(self.out, new, base)
        if a:
            word(self.out, a)
        if b:
            word(self.out, b)
        if c:
            word(self.out, c)
        if d:
            word(self.out, d)
        return new

    def element(self, resource: Resource, element: Value) -> i64:
        """The id of an index into a descriptor array, or 0."""
        if not element:
            return 0
        if not self.fn.is_const(element):
            self.variables.index_dynamically(resource)
        return self.value(element, U32)

    def mark_non_uniform(self, target: i64, resource: Resource, element: Value) -> bool:
        if element and resource.non_uniform and not self.fn.is_const(element):
            self.m.decorate(target, spv.DecorationNonUniform)
            return True
        return False

    def write_load_uniform(self, v: Value) -> None:
        fn, m = self.fn, self.m
        index = fn.imm(v)
        element, row, column = fn.arg(v, 0), fn.arg(v, 1), fn.arg(v, 2)
        variable = self.variables.resources[index]
        if not element and fn.is_const(column) and self.rows[_slot(index, row) + 2] > 1:
            loaded = self.cached_row(index, row)
            if not loaded:
                pointer = m.pointer(spv.StorageClassUniform, F32, 4)
                address = self.chain(pointer, variable, 0, m.uint(0), self.value(row, U32))
                loaded = self.op1(spv.OpLoad, m.type(F32, 4), address)
                self.cache_row(index, row, loaded)
            self.define_part(v, loaded, fn.imm(column), 4, F32)
            return
        buffer = self.shader.resources[index]
        pointer = m.pointer(spv.StorageClassUniform, F32)
        chosen = self.element(buffer, element)
        address = self.chain(pointer, variable, chosen, m.uint(0), self.value(row, U32), self.value(column, U32))
        self.mark_non_uniform(address, buffer, element)
        self.define(v, F32, self.op1(spv.OpLoad, m.type(F32), address))

    def _pointer_into(self, memory: Resource, element: Value, scalar: i64, index: i64) -> i64:
        m, variables = self.m, self.variables
        pointer = m.pointer(storage_of(memory), scalar)
        if memory.kind == res.ADDRESSED:
            block = self.op1(spv.OpBitcast, variables.addressed_block(memory, scalar), self.vector(element, U32))
            return self.chain(pointer, block, 0, m.uint(0), index)
        if memory.kind != res.STORAGE:
            return self.chain(pointer, variables.resources[memory.index], 0, 0, index)
        address = self.chain(pointer, variables.view(memory, scalar), self.element(memory, element), m.uint(0), index)
        self.mark_non_uniform(address, memory, element)
        return address

    def _word_pointer(self, v: Value, memory: Resource) -> i64:
        return self._pointer_into(memory, self.fn.arg(v, 0), U32, self.value(self.fn.arg(v, 1), U32))

    def _store(self, memory: Resource, scalar: i64, address: i64, stored: i64) -> None:
        if memory.kind == res.ADDRESSED:
            put4(self.out, spv.OpStore, address, stored, self._access() | spv.MemoryAccessAligned, size_of(scalar))
        elif self._access() and memory.kind <= res.SHARED:
            put3(self.out, spv.OpStore, address, stored, self._access())
        else:
            put2(self.out, spv.OpStore, address, stored)

    def _load_word(self, memory: Resource, address: i64) -> i64:
        if memory.kind == res.ADDRESSED:
            return self.op3(spv.OpLoad, self.m.type(U32), address, self._access() | spv.MemoryAccessAligned, 4)
        if self._access() and memory.kind <= res.SHARED:
            return self.op2(spv.OpLoad, self.m.type(U32), address, self._access())
        return self.op1(spv.OpLoad, self.m.type(U32), address)

    def _access(self) -> i64:
        """In Vulkan's memory model a barrier orders only the accesses that say so."""
        return spv.MemoryAccessNonPrivatePointer if self.m.vulkan_memory_model else i64(0)

    def device_scope(self) -> i64:
        return spv.ScopeQueueFamily if self.m.vulkan_memory_model else spv.ScopeDevice

    def _write_vector_access(self, v: Value, buffer: Resource) -> None:
        fn, m = self.fn, self.m
        element, count = fn.arg(v, 0), fn.detail(v)
        pointer, view = m.pointer(spv.StorageClassStorageBuffer, U32, count), self.variables.view(buffer, U32, count)
        address = self.chain(pointer, view, self.element(buffer, element), m.uint(0), self.value(fn.arg(v, 1), U32))
        self.mark_non_uniform(address, buffer, element)
        if fn.op(v) == ops.STORE_VECTOR:
            self._store(buffer, U32, address, self.vector(fn.arg(v, 2), U32))
        else:
            self.define_part(v, self.op2(spv.OpLoad, m.type(U32, count), address, self._access()), 0, count, U32)

    def write_memory(self, v: Value, op: i64) -> None:
        fn, m = self.fn, self.m
        if op == ops.BARRIER:
            self._write_barrier(fn.detail(v))
            return
        if op > ops.BUFFER_SIZE or op == ops.STORE_BITS:
            raise unlowered(op)
        memory = self.shader.resources[fn.imm(v)]
        scope = spv.ScopeWorkgroup if memory.kind == res.SHARED else self.device_scope()
        volatile = fn.detail(v) & ops.VOLATILE != 0 and memory.kind != res.LOCAL and memory.kind != res.TABLE
        if op == ops.LOAD:
            address = self._word_pointer(v, memory)
            if volatile:
                self.define(v, U32, self.op3(spv.OpAtomicLoad, m.type(U32), address, m.uint(scope), m.uint(0)))
            else:
                self.define(v, U32, self._load_word(memory, address))
        elif op == ops.STORE:
            address, stored = self._word_pointer(v, memory), self.value(fn.arg(v, 2), U32)
            if volatile:
                put4(self.out, spv.OpAtomicStore, address, m.uint(scope), m.uint(0), stored)
            else:
                self._store(memory, U32, address, stored)
        elif op == ops.STORE_NARROW:
            scalar = U8 if fn.detail(v) == 1 else U16
            address = self._pointer_into(memory, fn.arg(v, 0), scalar, self.value(fn.arg(v, 1), U32))
            self._store(
                memory, scalar, address, self.op1(spv.OpUConvert, m.type(scalar), self.value(fn.arg(v, 2), U32))
            )
        elif op == ops.LOAD_VECTOR or op == ops.STORE_VECTOR:
            self._write_vector_access(v, memory)
        elif op == ops.ATOMIC:
            expected = self.value(fn.arg(v, 3), U32) if fn.arg(v, 3) else i64(0)
            operand = self.value(fn.arg(v, 2), U32)
            self.define(v, U32, self.atomic(fn.detail(v), U32, self._word_pointer(v, memory), scope, operand, expected))
        elif op == ops.ATOMIC64:
            self._write_atomic64(v, memory)
        else:
            element = fn.arg(v, 0)
            block = self.variables.resources[memory.index]
            if element:
                pointer = self.variables.pointer_to(storage_of(memory), self.variables.loaded_types[memory.index])
                block = self.chain(pointer, block, self.element(memory, element), 0, 0)
                self.mark_non_uniform(block, memory, element)
            self.define(v, U32, self.op2(spv.OpArrayLength, m.type(U32), block, 0))

    def atomic(self, kind: i64, scalar: i64, address: i64, scope: i64, operand: i64, expected: i64) -> i64:
        """A relaxed atomic, as the guests' are."""
        m = self.m
        if kind == ops.ATOMIC_COMPARE_EXCHANGE:
            operands = vec[i64]([address, m.uint(scope), m.uint(0), m.uint(0), operand, expected])
        else:
            operands = vec[i64]([address, m.uint(scope), m.uint(0), operand])
        return self.op_many(ATOMICS[kind], m.type(scalar), operands)

    def _write_atomic64(self, v: Value, buffer: Resource) -> None:
        fn, m = self.fn, self.m
        m.require(spv.CapabilityInt64Atomics)
        index = self.op2(spv.OpShiftRightLogical, m.type(U32), self.value(fn.arg(v, 1), U32), m.uint(1))
        address = self._pointer_into(buffer, fn.arg(v, 0), U64, index)
        operand = self.op1(spv.OpBitcast, m.type(U64), self.assemble(fn.operands, fn.first(v) + 2, 2, U32))
        expected: i64 = 0
        if fn.arg(v, 4):
            expected = self.op1(spv.OpBitcast, m.type(U64), self.assemble(fn.operands, fn.first(v) + 4, 2, U32))
        old = self.atomic(fn.detail(v), U64, address, self.device_scope(), operand, expected)
        self.define_part(v, self.op1(spv.OpBitcast, m.type(U32, 2), old), 0, 2, U32)

    def _write_barrier(self, detail: i64) -> None:
        m, stage = self.m, self.shader.stage
        has_workgroup = stage == "cs" or stage == "ms"
        semantics: i64 = 0
        if detail & ops.ORDER_SHARED and has_workgroup:
            semantics |= spv.MemorySemanticsWorkgroupMemory
        if detail & ops.ORDER_BUFFERS:
            semantics |= spv.MemorySemanticsUniformMemory
            # NVIDIA's fence for images is far slower than that for buffers.
            if any(resource.kind == res.IMAGE for resource in self.shader.resources):
                semantics |= spv.MemorySemanticsImageMemory
        scope: i64 = self.device_scope() if detail & ops.DEVICE_WIDE or not has_workgroup else spv.ScopeWorkgroup
        if semantics:
            semantics |= spv.MemorySemanticsAcquireRelease
            if m.vulkan_memory_model:
                semantics |= spv.MemorySemanticsMakeAvailable | spv.MemorySemanticsMakeVisible
        elif stage == "hs":
            scope = spv.ScopeInvocation  # The form that orders a patch's outputs.
        if detail & ops.WAIT_WORKGROUP:
            put3(self.out, spv.OpControlBarrier, m.uint(spv.ScopeWorkgroup), m.uint(scope), m.uint(semantics))
        elif detail & ops.WAIT_SUBGROUP:
            m.require(spv.CapabilityGroupNonUniform)
            subgroup = m.uint(spv.ScopeSubgroup)
            put3(self.out, spv.OpControlBarrier, subgroup, subgroup, m.uint(semantics))
        elif semantics:
            put2(self.out, spv.OpMemoryBarrier, m.uint(scope), m.uint(semantics))


def _slot(owner: i64, row: Value) -> i64:
    return ((row + owner * 37) & (_ROW_SLOTS - 1)) * 3
