"""Replaces the placeholder of a buffer access."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources import buffer_access, sources
from shaderlift.frontends.rdna2.resources import descriptors as d
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.addressing import ADDRESSING, Access, Addressing
from shaderlift.frontends.rdna2.resources.buffer_access import Element, format_bits
from shaderlift.frontends.rdna2.resources.places import BufferPlace
from shaderlift.frontends.rdna2.resources.selection import Selection
from shaderlift.frontends.rdna2.resources.sources import Fork, Source, condition_of, fixed_bits
from shaderlift.frontends.rdna2.resources.state import Guest
from shaderlift.frontends.rdna2.resources.tracing import DYNAMIC
from shaderlift.frontends.rdna2.resources.vertex_inputs import as_vertex_input
from shaderlift.ir.function import Value
from shaderlift.ir.rewrite import Rewriter


@final
class BufferResolver:
    def __init__(self, copier: Rewriter, guest: Guest, selection: Selection) -> None:
        self.copier: Final = copier
        self.b: Final = copier.b
        self.old: Final = copier.old
        self.job: Final = guest.job
        self.planner: Final = guest.planner
        self.selection: Final = selection
        self.tracer: Final = selection.tracer
        self.addressing: Final = Addressing(self.b, guest.job, guest.planner, selection.writes, guest.solo)

    def resolve(self, v: Value, kind: i64) -> list[Value]:
        old = self.old
        descriptor = old.arg(v, p.BUFFER)
        choices = self.selection.of(v, sources.BUFFER)
        access = Access(
            old.imm(v),
            kind == p.SCALAR_BUFFER_LOAD,
            self.copier.operand(v, p.INDEX),
            self.copier.operand(v, p.VECTOR_OFFSET),
            self.copier.operand(v, p.SCALAR_OFFSET),
        )
        access.writes = kind >= p.BUFFER_STORE
        if not choices:
            return self._unbound_buffer(v, access)
        if len(choices) == 1:
            return self._bound_buffer(v, access, choices[0].source)
        conditions = [
            condition_of(self.copier, self.planner, descriptor, choices, index) for index in range(len(choices))
        ]
        fork = Fork(self.b)
        for index in range(len(choices)):
            fork.begin(conditions[index])
            fork.give(self._bound_buffer(v, access, choices[index].source))
        return fork.join()

    def _bound_buffer(self, v: Value, access: Access, source: Source) -> list[Value]:
        word3: i64 = 0
        if not access.scalar:
            if self.job.vertex_inputs and access.index and self.b.shader.stage == "vs" and not self.selection.writes:
                fetched = as_vertex_input(self.b, self.tracer, v, source)
                if fetched:
                    return fetched
            word3 = fixed_bits(self.b, self.planner, source, 3, format_bits(access.form) | ADDRESSING)
        element = Element(self.b, access.form, word3)
        access.size = element.size
        if (
            word3 & d.ADD_TID_ENABLE
            and not access.index
            and fixed_bits(self.b, self.planner, source, 1, d.SWIZZLE_ENABLE)
        ):
            place = self.addressing.scratch(access)
        elif not self.addressing.has_room(source, access.scalar):
            words = [self.planner.read(self.b, number) for number in source.numbers[:3]]
            word3 |= 0 if access.scalar else fixed_bits(self.b, self.planner, source, 3, d.INDEX_STRIDE)
            place = self._anywhere(v, [*words, self.b.const(word3)], access)
        elif access.scalar:
            place = self.addressing.scalar(source, access)
        else:
            place = self.addressing.vector(source, access)
        return self._access(v, element, place)

    def _unbound_buffer(self, v: Value, access: Access) -> list[Value]:
        b, old, form = self.b, self.old, access.form
        descriptor = old.arg(v, p.BUFFER)
        words = [self.copier.operand(descriptor, index) for index in range(4)]
        word3 = i64(DYNAMIC) if access.scalar else self.tracer.evaluate(old.arg(descriptor, 3))
        if word3 >= 0:
            mask = format_bits(form) | ADDRESSING | d.INDEX_STRIDE
            self.planner.check(self.tracer.number(old.arg(descriptor, 3)), mask, word3)
            words[3] = b.const(word3 & mask)
            if word3 & d.ADD_TID_ENABLE and not access.index:
                return self._access(v, Element(b, form, word3), self.addressing.scratch(access))
        place = self._anywhere(v, words, access)
        if word3 >= 0 or not format_bits(form):
            return self._access(v, Element(b, form, max(word3, 0)), place)
        if not access.writes:
            return buffer_access.load_in_any_format(place, form, words[3])
        buffer_access.store_in_any_format(place, form, words[3], self._data(v))
        return []

    def _anywhere(self, v: Value, words: list[Value], access: Access) -> BufferPlace:
        place = self.addressing.anywhere(words, access)
        if self.old.detail(v) == p.BUFFER_LOAD:
            place.inside = self.b.and_(place.inside, self.copier.operand(v, p.ACTIVE))
        return place

    def _data(self, v: Value) -> list[Value]:
        return [self.copier.operand(v, position) for position in range(p.FIRST_DATA, self.old.count(v))]

    def _access(self, v: Value, element: Element, place: BufferPlace) -> list[Value]:
        kind = self.old.detail(v)
        if kind == p.BUFFER_ATOMIC:
            return buffer_access.update(place, element.form, self._data(v))
        if kind == p.BUFFER_STORE:
            element.store(place, self._data(v))
            return []
        return element.load(place)
