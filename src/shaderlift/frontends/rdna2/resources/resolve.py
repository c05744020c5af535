"""Replaces every placeholder but the code's address, once loops are closed and the masks are simplified."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources import buffer_access, cube, pools, sources
from shaderlift.frontends.rdna2.resources import descriptors as d
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.addressing import ADDRESSING, Access, Addressing
from shaderlift.frontends.rdna2.resources.arguments import resolve_in_place
from shaderlift.frontends.rdna2.resources.buffer_access import Element, format_bits
from shaderlift.frontends.rdna2.resources.conversions import select_channel
from shaderlift.frontends.rdna2.resources.indexing import Table
from shaderlift.frontends.rdna2.resources.places import BufferPlace
from shaderlift.frontends.rdna2.resources.sampling import Request, Sampling
from shaderlift.frontends.rdna2.resources.selection import Selection
from shaderlift.frontends.rdna2.resources.sources import Choice, Fork, Source
from shaderlift.frontends.rdna2.resources.state import Guest, parts
from shaderlift.frontends.rdna2.resources.texels import Texel
from shaderlift.frontends.rdna2.resources.tracing import DYNAMIC, Tracer
from shaderlift.frontends.rdna2.resources.vertex_inputs import as_vertex_input
from shaderlift.frontends.rdna2.resources.views import Use, View, Views, texel_at_run_time
from shaderlift.frontends.rdna2.stages.attributes import Attributes
from shaderlift.ir import ops, resources
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import add64
from shaderlift.ir.liveness import liveness
from shaderlift.ir.ops import NONE, TRUE, ZERO
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader

_FIRST_FMASK: Final = 156
_LAST_FMASK: Final = 168
_NO_VARIANTS: Final[list[int]] = [0]


def resolve(shader: Shader, guest: Guest) -> None:
    live = liveness(shader, shader.main)
    if live.traits & ops.PLACEHOLDER:
        selection = Selection(Tracer(shader.main, guest.job, guest.planner, {}), live)
        is_kernel = live.traits & ops.ON_GLOBAL != 0 and not selection.choices and not selection.inputs
        if is_kernel:
            selection.finish()
        if not is_kernel or not resolve_in_place(selection):
            _Resolver(shader, guest, selection).run()
    guest.planner.publish()


@final
class _Way:
    """One image that an instruction may reach."""

    def __init__(self, condition: Value, view: View) -> None:
        self.condition = condition
        self.view = view


@final
class _Resolver(Rewriter):
    def __init__(self, shader: Shader, guest: Guest, selection: Selection) -> None:
        super().__init__(shader, shader.main)
        self.job: Final = guest.job
        self.planner: Final = guest.planner
        self.tracer: Final = selection.tracer
        self.selection: Final = selection
        self.addressing: Final = Addressing(self.b, guest.job, guest.planner, self.selection.writes, guest.solo)
        self.views: Final = Views(self.b, guest.job, guest.planner)
        self.attributes = Attributes(self.b, guest, self.selection) if self.selection.inputs else None
        self.variants: dict[tuple[int, int], list[int]] = {}  # By access and choice, for tables.
        for access in self.selection.table_accesses:
            self._find_variants(access)
        self.selection.finish()

    def _find_variants(self, access: Value) -> None:
        descriptor = self.old.arg(access, p.IMAGE)
        self.b.origin = self.old.origin(access)
        for index, choice in enumerate(self.selection.of(access, sources.IMAGE)):
            table = choice.source.table
            if table is not None:
                variants = self.variants[access, index] = self.views.variants(table, self._use(access, choice.source))
                if len(variants) > 1:
                    self.live.uses[self.old.arg(descriptor, 1)] += 1
                    self.live.uses[self.old.arg(descriptor, 3)] += 1

    def rewrite(self, v: Value) -> Value:
        old = self.old
        op = old.op(v)
        if op > ops.GUEST_EFFECT or op < ops.EXTRACT or op == ops.SELECT:
            return self.copy(v)
        if op == ops.EXTRACT:
            if self.selection.hoisted[old.arg(v, 0)]:
                return self.planner.read(self.b, self.tracer.number(v))
            return self.copy(v)
        kind = old.detail(v)
        if kind == p.USER_WORD or kind == p.PARAMETER:
            return self.planner.read(self.b, self.tracer.number(v))
        if kind == p.CODE_HIGH:
            return self.copy(v)
        if kind == p.DESCRIPTOR:
            return NONE
        if kind == p.SCALAR_LOAD:
            return NONE if self.selection.hoisted[v] else self._scalar_load(v)
        if kind == p.CUBE:
            return cube.cube_arithmetic(self.b, old.imm(v), self.operand(v, 0), self.operand(v, 1), self.operand(v, 2))
        if kind >= p.BARYCENTRIC:
            assert self.attributes is not None
            return self.attributes.replace(self, v)
        results = self._buffer(v, kind) if kind <= p.BUFFER_ATOMIC else self._image(v, kind)
        return parts(self.b, results) if results else NONE

    def _scalar_load(self, v: Value) -> Value:
        b, form = self.b, self.old.imm(v)
        low, high, offset = self.operand(v, 0), self.operand(v, 1), b.masked(self.operand(v, 2), ~3)
        constant = form >> p.OFFSET_SHIFT
        if 0 <= b.fn.bits(offset) < 1 << 30:
            constant += b.fn.bits(offset)
        else:
            low, high = add64(b, low, high, offset, ZERO)
        detail = 4 | (ops.VOLATILE if form & p.COHERENT else i64(0))
        return parts(b, [b.global_load(low, high, constant + 4 * index, detail) for index in range(form & p.COUNT)])

    def _tuple(self, v: Value, position: i64) -> list[Value]:
        fn, whole = self.b.fn, self.operand(v, position)
        return [fn.arg(whole, index) for index in range(fn.count(whole))] if whole else []

    # Which of several sources a descriptor has.

    def _condition(self, descriptor: Value, choices: list[Choice], index: i64) -> Value:
        b, old = self.b, self.old
        condition: Value = TRUE
        if index == len(choices) - 1:
            return condition
        choice = choices[index]
        if not choice.compared:
            for select, position in choice.path:
                truth = self.new(old.arg(select, 0))
                condition = b.and_(condition, truth if position == 1 else b.not_(truth))
            return condition
        numbers = choice.source.numbers
        for word in range(min(len(numbers), 5)):
            if any(later.source.numbers[word : word + 1] != [numbers[word]] for later in choices[index + 1 :]):
                condition = b.and_(
                    condition, b.ieq(self.operand(descriptor, word), self.planner.read(b, numbers[word]))
                )
        return condition

    def _element(self, access: Value, descriptor: Value, table: Table | None, condition: Value) -> Value:
        if table is None:
            return NONE
        b = self.b
        if table.pool:
            return pools.look_up(b, list(self.operands(descriptor)))
        offset: Value = ZERO
        for term in table.moving:
            offset = b.iadd(offset, self.new(term))
        for term in table.carried:
            offset = b.isub(offset, self.new(term))
        if table.scale % table.stride == 0:
            element = b.offset(b.imul(offset, b.const(table.scale // table.stride)), table.bias // table.stride)
        else:
            element = b.udiv(b.offset(b.imul(offset, b.const(table.scale)), table.bias), b.const(table.stride))
        if self.old.op(table.broadcast) == ops.SHUFFLE:
            element = b.shuffle(element, self.operand(table.broadcast, 1))
        elif table.broadcast:
            element = b.read_first(element)
        if self.job.isolate_non_uniform:
            # This changes no index, but the access is then not the first to its descriptor set.
            element = b.umin(element, self.planner.read(b, self.planner.const(0xFFFFFFFF)))
        if table.count:
            return element
        # Lanes that do not want the result may have any index, and must still name an element.
        return b.select(b.and_(condition, self.operand(access, p.ACTIVE)), element, ZERO)

    # Buffers.

    def _buffer(self, v: Value, kind: i64) -> list[Value]:
        old = self.old
        descriptor = old.arg(v, p.BUFFER)
        choices = self.selection.of(v, sources.BUFFER)
        access = Access(
            old.imm(v),
            kind == p.SCALAR_BUFFER_LOAD,
            self.operand(v, p.INDEX),
            self.operand(v, p.VECTOR_OFFSET),
            self.operand(v, p.SCALAR_OFFSET),
        )
        access.writes = kind >= p.BUFFER_STORE
        if not choices:
            return self._unbound_buffer(v, access)
        if len(choices) == 1:
            return self._bound_buffer(v, access, choices[0].source)
        conditions = [self._condition(descriptor, choices, index) for index in range(len(choices))]
        fork = Fork(self.b)
        for index in range(len(choices)):
            fork.begin(conditions[index])
            fork.give(self._bound_buffer(v, access, choices[index].source))
        return fork.join()

    def _bound_buffer(self, v: Value, access: Access, source: Source) -> list[Value]:
        word3: i64 = 0
        if not access.scalar:
            if self.job.vertex_inputs and access.index and self.shader.stage == "vs" and not self.selection.writes:
                fetched = as_vertex_input(self.b, self.tracer, v, source)
                if fetched:
                    return fetched
            word3 = self.views.fixed(source, 3, format_bits(access.form) | ADDRESSING)
        element = Element(self.b, access.form, word3)
        access.size = element.size
        if word3 & d.ADD_TID_ENABLE and not access.index and self.views.fixed(source, 1, d.SWIZZLE_ENABLE):
            place = self.addressing.scratch(access)
        elif not self.addressing.has_room(source, access.scalar):
            words = [self.planner.read(self.b, number) for number in source.numbers[:3]]
            word3 |= 0 if access.scalar else self.views.fixed(source, 3, d.INDEX_STRIDE)
            place = self._anywhere(v, [*words, self.b.const(word3)], access)
        elif access.scalar:
            place = self.addressing.scalar(source, access)
        else:
            place = self.addressing.vector(source, access)
        return self._access(v, element, place)

    def _unbound_buffer(self, v: Value, access: Access) -> list[Value]:
        b, old, form = self.b, self.old, access.form
        descriptor = old.arg(v, p.BUFFER)
        words = [self.operand(descriptor, index) for index in range(4)]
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
            place.inside = self.b.and_(place.inside, self.operand(v, p.ACTIVE))
        return place

    def _data(self, v: Value) -> list[Value]:
        return [self.operand(v, position) for position in range(p.FIRST_DATA, self.old.count(v))]

    def _access(self, v: Value, element: Element, place: BufferPlace) -> list[Value]:
        kind = self.old.detail(v)
        if kind == p.BUFFER_ATOMIC:
            return buffer_access.update(place, element.form, self._data(v))
        if kind == p.BUFFER_STORE:
            element.store(place, self._data(v))
            return []
        return element.load(place)

    # Images.

    def _use(self, v: Value, source: Source) -> Use:
        old = self.old
        use = Use(old.detail(v), old.imm(v))
        if use.sampled:
            use.compare = old.arg(v, p.REFERENCE) != NONE
            use.one_cube = len(self.selection.directions.get(v, ())) == 3
        elif self.selection.writes_tables if source.table is not None else source.written:
            use.storage = True
        elif use.form & p.COHERENT:
            use.storage = self.selection.writes_images
        return use

    def _ways(self, v: Value) -> list[_Way]:
        b = self.b
        descriptor = self.old.arg(v, p.IMAGE)
        choices = self.selection.of(v, sources.IMAGE)
        ways: list[_Way] = []
        for index in range(len(choices)):
            source = choices[index].source
            use = self._use(v, source)
            chosen = self._condition(descriptor, choices, index)
            element = self._element(v, descriptor, source.table, chosen)
            variants = _NO_VARIANTS if source.table is None else self.variants[v, index]
            for variant in variants:
                condition = chosen
                if variant != variants[-1]:
                    condition = b.and_(chosen, b.ieq(self._variant(descriptor, use), b.const(variant)))
                if not use.storage:
                    ways.append(_Way(condition, self.views.view(source, use, element, variant, variants)))
                    continue
                # A storage image is one level, so a level that is only known at run time is a choice too.
                lod = self.operand(v, p.LOD)
                fixed = b.fn.bits(lod)
                for level in range(fixed & 15, (fixed & 15) + 1) if fixed >= 0 else range(self.views.levels(source)):
                    use.level = level
                    view = self.views.view(source, use, element, variant, variants)
                    ways.append(_Way(b.and_(condition, b.ieq(lod, b.const(level))), view))
        return ways

    def _variant(self, descriptor: Value, use: Use) -> Value:
        b = self.b
        word1, word3 = self.operand(descriptor, 1), self.operand(descriptor, 3)
        if use.storage:
            return b.ior(b.field(word1, 20, 9), b.shl(b.masked(word3, d.DST_SEL), b.const(9)))
        return texel_at_run_time(b, word1)

    def _image(self, v: Value, kind: i64) -> list[Value]:
        if kind <= p.IMAGE_LOD:
            return self._sample(v, kind)
        ways = self._ways(v)
        if len(ways) == 1 and ways[0].condition == TRUE:
            return self._texel(v, kind, ways[0].view)
        fork = Fork(self.b)
        results: list[Value] = []
        for way in ways:
            fork.begin(way.condition)
            results = self._texel(v, kind, way.view)
            fork.give(results)
        fork.begin(TRUE)
        fork.give([ZERO] * len(results))
        return fork.join()

    def _texel(self, v: Value, kind: i64, view: View) -> list[Value]:
        b, form, source = self.b, self.old.imm(v), view.source
        texel = Texel(b, form, view, self._tuple(v, p.COORDINATES), self.operand(v, p.LOD), self.job.robust_images)
        if kind == p.IMAGE_STORE:
            texel.store(self._tuple(v, p.DATA))
            return []
        if kind == p.IMAGE_ATOMIC:
            return texel.atomic(self._tuple(v, p.DATA))
        if source.table is not None or view.image.kind == resources.IMAGE:
            return texel.load([select_channel(b, view.selectors, n, [ZERO] * 4, texel.integer) for n in range(4)])
        if _FIRST_FMASK <= source.words[1] >> 20 & 0x1FF <= _LAST_FMASK:
            # The host's images are not compressed, so each sample is its own fragment.
            self.views.fixed(source, 1, d.IMAGE_FORMAT)
            identity = [b.const(0x76543210), b.const(0xFEDCBA98), ZERO, ZERO]
            return [identity[channel] for channel in range(4) if form >> channel & 1]
        outside: list[Value] = [ZERO, ZERO, ZERO, ZERO]
        for channel in range(0 if self.job.robust_images else 4):
            if form >> channel & 1:
                outside[channel] = self.views.beyond_edges(view, channel)
        return texel.load(outside)

    def _request(self, v: Value) -> Request:
        request = Request(self.old.imm(v), self._tuple(v, p.COORDINATES))
        request.direction = [self.new(part) for part in self.selection.directions.get(v, ())]
        request.offsets, request.reference = self.operand(v, p.OFFSETS), self.operand(v, p.REFERENCE)
        request.lod, request.bias = self.operand(v, p.LOD), self.operand(v, p.BIAS)
        request.clamp = self.operand(v, p.CLAMP)
        request.gradient_x, request.gradient_y = self._tuple(v, p.GRADIENT_X), self._tuple(v, p.GRADIENT_Y)
        return request

    def _sample(self, v: Value, kind: i64) -> list[Value]:
        b, request, ways = self.b, self._request(v), self._ways(v)
        descriptor = self.old.arg(v, p.SAMPLER)
        samplers = self.selection.of(v, sources.SAMPLER)
        for choice in self.selection.of(v, sources.IMAGE) + samplers:
            request.divergent |= choice.source.table is not None and choice.source.table.divergent
        conditions = [self._condition(descriptor, samplers, index) for index in range(len(samplers))]
        elements = [self._element(v, descriptor, samplers[i].source.table, conditions[i]) for i in range(len(samplers))]
        if len(ways) == 1 and len(samplers) == 1:
            return self._sample_one(kind, request, ways[0].view, samplers[0].source, elements[0])
        # A branch would part the lanes of a quad, which an implicit level needs together.
        fork = Fork(b, not request.lod and not request.gradient_x)
        pairs = [(b.and_(way.condition, conditions[i]), way.view, i) for way in ways for i in range(len(samplers))]
        for condition, view, index in pairs:
            fork.begin(condition)
            fork.give(self._sample_one(kind, request, view, samplers[index].source, elements[index]))
        return fork.join()

    def _sample_one(self, kind: i64, request: Request, view: View, source: Source, element: Value) -> list[Value]:
        unnormalized = request.form & p.UNNORMALIZED != 0
        if not unnormalized and source.table is None:
            unnormalized = self.views.fixed(source, 0, d.FORCE_UNNORMALIZED) != 0
        sampler = self.views.sampler(source, view.image)
        sampling = Sampling(self.b, request, view, sampler, element, unnormalized)
        if kind == p.IMAGE_GATHER:
            return sampling.gather(request.lod == ZERO or self.views.levels(view.source) == 1)
        return sampling.sample() if kind == p.IMAGE_SAMPLE else sampling.query()
