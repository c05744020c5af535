"""A buffer access's place and bounds, from its V#."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.memory.arrays import scratch_array
from shaderlift.frontends.rdna2.resources import descriptors as d
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources import steps
from shaderlift.frontends.rdna2.resources.descriptors import BufferDescriptor
from shaderlift.frontends.rdna2.resources.places import BufferPlace
from shaderlift.frontends.rdna2.resources.planner import Planner
from shaderlift.frontends.rdna2.resources.sources import Source
from shaderlift.ir import ops, ports, resources
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import word_index
from shaderlift.ir.ops import FALSE, ONE, ZERO
from shaderlift.ir.resources import Resource
from shaderlift.job import Job

ADDRESSING: Final = d.BOUNDS_MODE | d.ADD_TID_ENABLE  # The bits of dword 3 that every vector access depends on.
_STRIDE_LOW_BITS: Final = 0x30000
_AS_UNIFORM: Final = 2  # Among a source's bindings, after those for vector and scalar instructions.
_UNIFORM_BYTES: Final = 16384  # What every host has.
_OTHER_BUFFERS: Final = 4  # Storage buffers left for the address map, GDS and pools.
_LARGEST_ELEMENT: Final = 16


@final
class Access:
    """A buffer instruction's operands, in the new function."""

    def __init__(self, form: i64, scalar: bool, index: Value, vector_offset: Value, scalar_offset: Value) -> None:
        self.form = form
        self.scalar = scalar
        self.index = index
        self.vector_offset = vector_offset
        self.scalar_offset = scalar_offset
        self.writes = False
        self.size: i64 = _LARGEST_ELEMENT  # Bytes.

    def detail(self) -> i64:
        return ops.VOLATILE if self.form & p.COHERENT else i64(0)

    def offset(self, b: Builder) -> Value:
        """Within the record; the scalar offset is not swizzled."""
        return b.offset(self.vector_offset, self.form >> p.OFFSET_SHIFT)

    def whole_offset(self, b: Builder) -> Value:
        return b.offset(b.iadd(self.vector_offset, self.scalar_offset), self.form >> p.OFFSET_SHIFT)


def _plus(b: Builder, x: Value, y: Value) -> Value:
    """A sum that keeps the constant part of `y` last, so that neighbouring accesses share the rest."""
    if b.fn.op(y) == ops.IADD and b.fn.is_const(b.fn.arg(y, 1)):
        return b.iadd(b.iadd(x, b.fn.arg(y, 0)), b.fn.arg(y, 1))
    return b.iadd(x, y)


def _swizzle(b: Builder, index: Value, offset: Value, stride: Value, shift: Value) -> Value:
    """The byte offset in a buffer that interleaves the dwords of `1 << shift` records."""
    outer = b.shl(b.iadd(b.imul(b.shr(index, shift), stride), b.masked(offset, ~3)), shift)
    return b.iadd(outer, b.ior(b.shl(b.ubfe(index, ZERO, shift), b.const(2)), b.masked(offset, 3)))


@final
class Addressing:
    def __init__(self, b: Builder, job: Job, planner: Planner, shader_writes: bool, solo: bool) -> None:
        self.b: Final = b
        self.job: Final = job
        self.planner: Final = planner
        self.shader_writes = shader_writes
        self.solo = solo
        self.align: i64 = max(job.sbuf_align, 4)
        self.count: i64 = 0
        self.uniforms: i64 = 0

    def _binding(self, source: Source, scalar: bool) -> Resource:
        memory = source.bindings.get(1 if scalar else 0)
        if memory is None:
            memory = self.b.shader.add_resource(resources.STORAGE, f"buffer{self.count}")
            memory.origin = {"buffer": source.numbers, "align": self.align, "scalar": scalar, "reach": 0, "min_size": 0}
            memory.aliased = self.shader_writes
            source.bindings[1 if scalar else 0] = memory
            self.b.shader.loads_past_buffers = True
            self.count += 1
        return memory

    def _fixed(self, source: Source, index: i64, mask: i64) -> i64:
        """Bits of a descriptor that the module is made for: the job's, or zeros if it does not say."""
        word: i64 = max(source.words[index], 0)
        self.planner.check(source.numbers[index], mask, word)
        return word & mask

    def _skew(self, source: Source, place: BufferPlace) -> None:
        if self.align > 4:
            bits: i64 = 0
            while 4 << bits < self.align:
                bits += 1
            skew = self.planner.read(self.b, self.planner.bits(source.numbers[0], 2, bits))
            place.word = _plus(self.b, skew, place.word)

    def _uniform(self, source: Source) -> Resource | None:
        memory = source.bindings.get(_AS_UNIFORM)
        if memory is None and self.uniforms < self.job.uniform_buffers:
            memory = self.b.shader.add_resource(resources.UNIFORM, f"constants{self.uniforms}")
            memory.origin = {"buffer": source.numbers, "align": 4, "scalar": True, "reach": 0, "min_size": 0}
            source.bindings[_AS_UNIFORM] = memory
            self.uniforms += 1
        return memory

    def has_room(self, source: Source, scalar: bool) -> bool:
        """Whether the buffer has a binding, or the host one to spare."""
        limit = self.job.storage_buffers
        return not limit or self.count < limit - _OTHER_BUFFERS or int(scalar) in source.bindings

    def scalar(self, source: Source, access: Access) -> BufferPlace:
        b, planner = self.b, self.planner
        offset = access.whole_offset(b)
        end = (b.fn.bits(offset) & ~3) + access.size
        inside = b.fn.is_const(offset) and min(source.words) >= 0 and end <= BufferDescriptor(source.words).scalar_size
        memory = self._uniform(source) if inside and end <= _UNIFORM_BYTES and not access.detail() else None
        place = BufferPlace(b, memory or self._binding(source, True), access.detail())
        place.word = word_index(b, offset)
        if memory is None:
            memory = self._binding(source, True)
            self._skew(source, place)
        else:
            memory.words = max(memory.words, (end + 15 & ~15) >> 2)
        if inside:
            memory.origin["min_size"] = max(memory.origin["min_size"], int(end))
        elif not self._host_checks(access):
            records, stride = source.numbers[2], planner.bits(source.numbers[1], 16, 14)
            unit = planner.const(1)
            stride = planner.binary(steps.MAXU, stride, unit)
            too_many = planner.binary(steps.MULHI, records, stride)
            saturation = planner.binary(
                steps.MUL, planner.binary(steps.MINU, too_many, unit), planner.const(steps.WORD)
            )
            size = planner.binary(steps.OR, planner.binary(steps.MUL, records, stride), saturation)
            place.start, place.limit = b.masked(offset, ~3), planner.read(b, size)
        return place

    def _host_checks(self, access: Access) -> bool:
        if self.job.robust_buffers and not access.writes:
            self.b.shader.relies_on_robust_buffers = True
            return True
        return False

    def vector(self, source: Source, access: Access) -> BufferPlace:
        """Through a V# that the host binds."""
        b, planner = self.b, self.planner
        memory = self._binding(source, False)
        place = BufferPlace(b, memory, access.detail())
        word3 = self._fixed(source, 3, ADDRESSING)
        mode = word3 >> 28
        index = access.index
        if word3 & d.ADD_TID_ENABLE:
            index = b.iadd(index or ZERO, self._lane())
        swizzled = self._fixed(source, 1, d.SWIZZLE_ENABLE) != 0
        offset = access.whole_offset(b)
        reach = b.fn.bits(offset) + access.size if b.fn.is_const(offset) else i64(d.UNBOUNDED)
        memory.origin["reach"] = max(memory.origin["reach"], min(int(reach), d.UNBOUNDED))
        records: Value = ZERO
        if swizzled:
            shift = b.const(3 + (self._fixed(source, 3, d.INDEX_STRIDE) >> 21))
            offset = _swizzle(b, index or ZERO, access.offset(b), self._stride(source), shift)
            offset, place.step = b.iadd(offset, access.scalar_offset), b.shl(ONE, shift)
            if mode == d.BOUNDS_RAW and self._fixed(source, 1, 0x3FFF0000):
                mode = d.BOUNDS_INDEX_AND_OFFSET
        elif index and (mode == d.BOUNDS_RAW or self._fixed(source, 1, _STRIDE_LOW_BITS)):
            offset = _plus(b, b.imul(index, self._stride(source)), offset)
        elif index:
            records = b.imul(index, planner.read(b, planner.bits(source.numbers[1], 18, 12)))
        misalignment = self._fixed(source, 0, 3)
        place.odd = misalignment != 0 or (index != 0 and self._fixed(source, 1, _STRIDE_LOW_BITS) != 0)
        byte = b.offset(offset, misalignment)
        place.word, place.byte = _plus(b, records, word_index(b, byte)), b.masked(byte, 3)
        self._skew(source, place)
        if mode == d.BOUNDS_RAW and not swizzled and not misalignment and self._host_checks(access):
            return place
        limit = planner.read(b, source.numbers[2])
        if mode == d.BOUNDS_RAW:
            place.start, place.limit = offset, limit
        else:
            place.inside = b.ult(ZERO if mode == d.BOUNDS_NOT_EMPTY or not index else index, limit)
            if mode == d.BOUNDS_INDEX_AND_OFFSET:
                place.start, place.limit = access.offset(b), self._stride(source)
        return place

    def _stride(self, source: Source) -> Value:
        return self.planner.read(self.b, self.planner.bits(source.numbers[1], 16, 14))

    def _lane(self) -> Value:
        b, shader = self.b, self.b.shader
        if shader.stage == "cs" or shader.stage == "ms":
            return b.masked(b.builtin(ports.LOCAL_INDEX), shader.wave - 1)
        return ZERO if self.solo else b.lane_id()

    def anywhere(self, words: list[Value], access: Access) -> BufferPlace:
        """Through a V# that only the shader knows. Its last dword is a constant if the bits that matter are known."""
        b, word3 = self.b, words[3]
        place = BufferPlace(b, None, access.detail())
        place.low, place.high = b.masked(words[0], ~3), b.field(words[1], 0, 16, True)
        stride, records = b.field(words[1], 16, 14), words[2]
        offset = access.whole_offset(b)
        if access.scalar:
            stride = b.umax(stride, ONE)
            place.word, place.start = word_index(b, offset), b.masked(offset, ~3)
            place.limit = b.select(b.ine(b.umulhi(records, stride), ZERO), b.const(-1), b.imul(records, stride))
            return place
        index = access.index or ZERO
        adds_lane = b.ine(b.masked(word3, d.ADD_TID_ENABLE), ZERO)
        if adds_lane != FALSE:
            index = b.iadd(index, b.select(adds_lane, self._lane(), ZERO))
        offset = _plus(b, b.imul(index, stride), offset)
        swizzled = b.slt(words[1], ZERO)
        if swizzled != FALSE:
            shift = b.offset(b.field(word3, 21, 2), 3)
            interleaved = b.iadd(_swizzle(b, index, access.offset(b), stride, shift), access.scalar_offset)
            offset, place.step = b.select(swizzled, interleaved, offset), b.select(swizzled, b.shl(ONE, shift), ONE)
        byte = _plus(b, b.masked(words[0], 3), offset)
        place.word, place.byte = word_index(b, byte), b.masked(byte, 3)
        mode = b.field(word3, 28, 2)
        raw = b.ieq(mode, b.const(d.BOUNDS_RAW))
        by_record = b.or_(b.ieq(mode, ZERO), b.and_(raw, b.and_(swizzled, b.ine(stride, ZERO))))
        raw = b.and_(raw, b.not_(by_record))
        checked = b.select(b.or_(raw, b.ieq(mode, b.const(d.BOUNDS_NOT_EMPTY))), ZERO, index)
        place.inside = b.ult(checked, records)
        if raw != FALSE or by_record != FALSE:
            place.start = b.select(raw, offset, b.select(by_record, access.offset(b), ZERO))
            place.limit = b.select(raw, records, b.select(by_record, stride, b.const(-1)))
        return place

    def scratch(self, access: Access) -> BufferPlace:
        """The lane's own memory. The scalar offset counts for the whole wave."""
        b, shader = self.b, self.b.shader
        memory = scratch_array(b, self.job)
        place = BufferPlace(b, memory, 0)
        byte = _plus(b, b.udiv(access.scalar_offset, b.const(shader.wave)), access.offset(b))
        place.word, place.byte = word_index(b, byte), b.masked(byte, 3)
        if access.writes:
            place.start, place.limit = byte, b.const(4 * memory.words)
        return place
