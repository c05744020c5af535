"""Rewrites each global access as one to the buffer of its base, or through the address map."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value
from shaderlift.ir.liveness import functions, liveness, mark_usage
from shaderlift.ir.ops import NONE, ZERO
from shaderlift.ir.resources import STORAGE, UNIFORM, Resource
from shaderlift.ir.rewrite import Rewriter, edge_index, edge_target
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.passes.pointers.address_map import AddressMap
from shaderlift.passes.pointers.bases import FIRST_BIT, Bases, lowest_base
from shaderlift.passes.pointers.plan import NEEDS_KEY, NEEDS_OFFSET, NO_COPY, Plan
from shaderlift.passes.pointers.trace import BASES

OFFSETS_SLOT: Final = "pointer_offsets"


def resolve_pointers(shader: Shader, job: Job) -> None:
    """Afterwards the shader has no GLOBAL op."""
    memory: _Memory | None = None
    for fn in functions(shader):
        if liveness(shader, fn).traits & ops.ON_GLOBAL:
            if memory is None:
                memory = _Memory(shader, job)
            _Lowering(memory, fn).run()
    if memory is not None:
        memory.finish()


@final
class _Memory:
    """The bindings through which the shader reaches guest memory."""

    def __init__(self, shader: Shader, job: Job) -> None:
        self.shader = shader
        self.job = job
        self.bases = Bases(shader)
        # The storage buffers that the host has left, or 0 for any number.
        self.room: i64 = 0
        if job.storage_buffers:
            mark_usage(shader)
            taken = len([each for each in shader.resources if each.kind == STORAGE and each.used])
            self.room = max(job.storage_buffers - taken, 1)
        self.map: AddressMap | None = None
        self.offsets: Resource | None = None
        self.offset_count: i64 = 0
        self.written = False
        self.coherent = False

    def address_map(self, origin: i64) -> AddressMap:
        if self.map is None:
            if not self.job.address_map:
                cause = "the address is not traced to a binding, so it needs the job field `address_map`"
                raise TranslationError(cause, origin)
            self.map = AddressMap(self.shader)
        return self.map

    def let_start_lower(self, number: i64) -> None:
        """Have the host say how far into its binding a pointer is."""
        if self.offsets is None:
            self.offsets = self.shader.add_resource(UNIFORM, OFFSETS_SLOT)
        origin = self.bases.buffer(number).origin
        if "offset_word" not in origin:
            origin["offset_word"] = self.offset_count
            self.offset_count += 1
            self.offsets.words = (self.offset_count + 3) & ~3

    def finish(self) -> None:
        buffers = [buffer for buffer in self.bases.buffers if buffer is not None]
        if self.map is not None:
            buffers.append(self.map.memory)
        for buffer in buffers:
            buffer.aliased = self.written and len(buffers) > 1
            buffer.coherent = self.coherent


@final
class _Lowering(Rewriter):
    """Beside each low word that has a base goes its offset from that base, computed the same way but from zero."""

    def __init__(self, memory: _Memory, fn: Function) -> None:
        super().__init__(memory.shader, fn)
        self.memory = memory
        self.bases = memory.bases
        self.plan = Plan(fn, self.bases, self.live.uses, memory.room)
        self.needs = self.plan.needs
        self.offsets = vec[i64]([ZERO] * fn.size)
        self.keys = vec[i64]([ZERO] * fn.size)
        if self.plan.first_mapped:
            memory.address_map(fn.origin(self.plan.first_mapped))
        backward = 0 if self.bases.are_descriptors else self.plan.backward
        if backward and not memory.job.address_map:
            memory.shader.note("no access is taken to lie below the pointer that it starts from")
        while backward and memory.job.address_map:
            memory.let_start_lower(lowest_base(backward))
            backward &= backward - 1

    def rewrite(self, v: Value) -> Value:
        if ops.GLOBAL_LOAD <= self.old.op(v) <= ops.GLOBAL_ATOMIC64:
            return self._access(v)
        need = self.needs[v]
        if not need:
            return self.copy(v)
        copy: Value = ZERO if need & NO_COPY else self.copy(v)
        self._follow(v, copy, need & NEEDS_KEY != 0)
        return copy

    def _follow(self, v: Value, copy: Value, keyed: bool) -> None:
        old, b, offsets, keys = self.old, self.b, self.offsets, self.keys
        op = old.op(v)
        if op == ops.LOAD_UNIFORM:
            if keyed:
                keys[v] = b.offset(b.shl(self.operand(v, 1), b.const(2)), old.imm(v) << 16 | old.imm(old.arg(v, 2)))
        elif op == ops.IADD or op == ops.ISUB:
            side: i64 = 0 if self.plan.has_base(old.arg(v, 0)) else 1
            pointer, other = old.arg(v, side), self.operand(v, 1 - side)
            offsets[v] = b.iadd(offsets[pointer], other) if op == ops.IADD else b.isub(offsets[pointer], other)
            keys[v] = keys[pointer]
        elif op == ops.SELECT:
            only = self.plan.low.chosen(v)
            x, y = old.arg(v, 1 if only < 0 else only), old.arg(v, 2 if only < 0 else only)
            offsets[v] = b.select(self.operand(v, 0), offsets[x], offsets[y])
            if keyed:
                keys[v] = b.select(self.operand(v, 0), keys[x], keys[y])
        else:
            number = lowest_base(self.plan.low.kinds[v] & BASES)
            offsets[v] = b.isub(copy, self._base_word(number))
            keys[v] = b.const(self.bases.key(number))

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

    def _base_word(self, number: i64) -> Value:
        return self.b.uniform_word(self.shader.resources[self.bases.banks[number]], self.bases.words[number])

    def _access(self, v: Value) -> Value:
        old, b = self.old, self.b
        op = old.op(v)
        if op != ops.GLOBAL_LOAD:
            self.memory.written = True
        if op <= ops.GLOBAL_STORE and old.detail(v) & ops.VOLATILE:
            self.memory.coherent = True
        targets = self.plan.targets(v)
        if targets and not targets & (targets - 1):
            return self._access_base(v, lowest_base(targets))
        if not targets and op == ops.GLOBAL_LOAD:
            mapped = self.memory.address_map(old.origin(v))
            inside, byte = mapped.locate(b, self.operand(v, 0), self.operand(v, 1), old.imm(v))
            return b.select(inside, self._access_byte(v, mapped.memory, b.select(inside, byte, ZERO), 0), ZERO)

        first, second = b.temporary(ZERO), b.temporary(ZERO)
        if targets:
            b.begin_switch(self.keys[old.arg(v, 0)])
            for number in range(len(self.bases.words)):
                if (targets >> (number + FIRST_BIT)) & 1:
                    b.begin_case(vec[i64]([self.bases.key(number)]))
                    self._keep(v, self._access_base(v, number), first, second)
            b.begin_default()
            b.end_switch()
        else:
            mapped = self.memory.address_map(old.origin(v))
            inside, byte = mapped.locate(b, self.operand(v, 0), self.operand(v, 1), old.imm(v))
            b.begin_if(inside)
            self._keep(v, self._access_byte(v, mapped.memory, byte, 0), first, second)
            b.end_if()
        high, low = b.take(second), b.take(first)
        return b.vector(low, high) if op == ops.GLOBAL_ATOMIC64 else low

    def _keep(self, v: Value, result: Value, first: i64, second: i64) -> None:
        b = self.b
        if result and self.old.op(v) == ops.GLOBAL_ATOMIC64:
            b.set(first, b.extract(result, 0))
            b.set(second, b.extract(result, 1))
        elif result:
            b.set(first, result)

    def _access_base(self, v: Value, number: i64) -> Value:
        old, b, memory = self.old, self.b, self.memory
        buffer = self.bases.buffer(number)
        start: Value = ZERO
        if memory.offsets is not None and "offset_word" in buffer.origin:
            start = b.uniform_word(memory.offsets, buffer.origin["offset_word"])
        elif memory.job.sbuf_align > 1:
            start = b.masked(self._base_word(number), memory.job.sbuf_align - 1)
        offset = self.offsets[old.arg(v, 0)]
        if _size(old, v) == 4 and not old.imm(v) & 3:
            index = self._scaled_index(v, offset)
            if index:
                word = b.offset(b.iadd(index, b.shr(start, b.const(2))), old.imm(v) >> 2)
                return self._access_word(v, buffer, word)
        return self._access_byte(v, buffer, b.iadd(offset, start), old.imm(v))

    def _scaled_index(self, v: Value, offset: Value) -> Value:
        """The offset in words, if the guest shifted an index in 64 bits, so that none of it was meant to be lost."""
        old, b = self.old, self.b
        if b.fn.op(offset) != ops.SHL:
            return NONE
        index, count = b.fn.arg(offset, 0), b.fn.bits(b.fn.arg(offset, 1))
        if count < 2:
            return NONE
        widened = b.fn.ones(index) >> (32 - count) == 0
        high = old.arg(v, 1)
        for _ in range(2):
            if old.op(high) == ops.IADD:
                widened = widened or self._tops(old.arg(high, 0), index, count)
                widened = widened or self._tops(old.arg(high, 1), index, count)
                high = old.arg(high, 0)
        return b.shl(index, b.const(count - 2)) if widened else NONE

    def _tops(self, v: Value, index: Value, count: i64) -> bool:
        """Whether an old value is what shifting a new one left by `count` loses."""
        old = self.old
        if old.op(v) != ops.SHR and old.op(v) != ops.SAR:
            return False
        return self.copies[old.arg(v, 0)] == index and old.bits(old.arg(v, 1)) == 32 - count

    def _access_byte(self, v: Value, buffer: Resource, byte: Value, displacement: i64) -> Value:
        old, b = self.old, self.b
        size = _size(old, v)
        byte = b.offset(byte, displacement & 3)
        # The shift is signed because the offset may be negative until the displacement is added.
        word = b.offset(b.sar(byte, b.const(2)), displacement >> 2)
        if size == 4:
            return self._access_word(v, buffer, word)
        shift = b.shl(b.masked(byte, 4 - size), b.const(3))
        if old.op(v) == ops.GLOBAL_LOAD:
            return b.ubfe(self._access_word(v, buffer, word), shift, b.const(8 * size))
        mask: i64 = 0xFF if size == 1 else 0xFFFF
        b.store_bits(buffer, word, b.shl(b.masked(self.operand(v, 2), mask), shift), b.shl(b.const(mask), shift))
        return NONE

    def _access_word(self, v: Value, buffer: Resource, word: Value) -> Value:
        old, b = self.old, self.b
        op, detail = old.op(v), old.detail(v)
        if op == ops.GLOBAL_LOAD:
            return b.load(buffer, word, NONE, detail & ops.VOLATILE)
        x = self.operand(v, 2)
        if op == ops.GLOBAL_STORE:
            b.store(buffer, word, x, NONE, detail & ops.VOLATILE)
            return NONE
        if op == ops.GLOBAL_ATOMIC:
            return b.atomic(detail, buffer, word, x, self.operand(v, 3))
        return b.atomic64(detail, buffer, word, x, self.operand(v, 3), self.operand(v, 4), self.operand(v, 5))


def _size(fn: Function, access: Value) -> i64:
    """In bytes; 4 for any atomic."""
    return fn.detail(access) & ops.ACCESS_BYTES if fn.op(access) <= ops.GLOBAL_STORE else 4
