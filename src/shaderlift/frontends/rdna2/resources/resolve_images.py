"""Replaces the placeholder of an image access."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources import descriptors as d
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources import pools, sources
from shaderlift.frontends.rdna2.resources.conversions import select_channel
from shaderlift.frontends.rdna2.resources.indexing import Table
from shaderlift.frontends.rdna2.resources.sampling import Request, Sampling
from shaderlift.frontends.rdna2.resources.selection import Selection
from shaderlift.frontends.rdna2.resources.sources import Fork, Source, condition_of
from shaderlift.frontends.rdna2.resources.state import Guest
from shaderlift.frontends.rdna2.resources.texels import Texel
from shaderlift.frontends.rdna2.resources.views import Use, View, Views, texel_at_run_time
from shaderlift.ir import ops, resources
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, TRUE, ZERO
from shaderlift.ir.rewrite import Rewriter

_FIRST_FMASK: Final = 156
_LAST_FMASK: Final = 168
_NO_VARIANTS: Final[list[int]] = [0]


@final
class _Way:
    """One image that an instruction may reach."""

    def __init__(self, condition: Value, view: View) -> None:
        self.condition = condition
        self.view = view


@final
class ImageResolver:
    """To be made before the selection is finished, since it may need more of a descriptor."""

    def __init__(self, copier: Rewriter, guest: Guest, selection: Selection) -> None:
        self.copier: Final = copier
        self.b: Final = copier.b
        self.old: Final = copier.old
        self.job: Final = guest.job
        self.planner: Final = guest.planner
        self.selection: Final = selection
        self.views: Final = Views(self.b, guest.job, guest.planner)
        self.variants: Final[dict[tuple[int, int], list[int]]] = {}  # By access and choice, for tables.
        for access in selection.table_accesses:
            self._find_variants(access)

    def _find_variants(self, access: Value) -> None:
        descriptor = self.old.arg(access, p.IMAGE)
        self.b.origin = self.old.origin(access)
        for index, choice in enumerate(self.selection.of(access, sources.IMAGE)):
            table = choice.source.table
            if table is not None:
                variants = self.variants[access, index] = self.views.variants(table, self._use(access, choice.source))
                if len(variants) > 1:
                    self.selection.uses[self.old.arg(descriptor, 1)] += 1
                    self.selection.uses[self.old.arg(descriptor, 3)] += 1

    def resolve(self, v: Value, kind: i64) -> list[Value]:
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

    def _tuple(self, v: Value, position: i64) -> list[Value]:
        fn, whole = self.b.fn, self.copier.operand(v, position)
        return [fn.arg(whole, index) for index in range(fn.count(whole))] if whole else []

    def _element(self, access: Value, descriptor: Value, table: Table | None, condition: Value) -> Value:
        if table is None:
            return NONE
        b = self.b
        if table.pool:
            return pools.look_up(b, list(self.copier.operands(descriptor)))
        offset: Value = ZERO
        for term in table.moving:
            offset = b.iadd(offset, self.copier.new(term))
        for term in table.carried:
            offset = b.isub(offset, self.copier.new(term))
        if table.scale % table.stride == 0:
            element = b.offset(b.imul(offset, b.const(table.scale // table.stride)), table.bias // table.stride)
        else:
            element = b.udiv(b.offset(b.imul(offset, b.const(table.scale)), table.bias), b.const(table.stride))
        if self.old.op(table.broadcast) == ops.SHUFFLE:
            element = b.shuffle(element, self.copier.operand(table.broadcast, 1))
        elif table.broadcast:
            element = b.read_first(element)
        if self.job.isolate_non_uniform:
            # This changes no index, but the access is then not the first to its descriptor set.
            element = b.umin(element, self.planner.read(b, self.planner.const(0xFFFFFFFF)))
        if table.count:
            return element
        # Lanes that do not want the result may have any index, and must still name an element.
        return b.select(b.and_(condition, self.copier.operand(access, p.ACTIVE)), element, ZERO)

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
            chosen = condition_of(self.copier, self.planner, descriptor, choices, index)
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
                lod = self.copier.operand(v, p.LOD)
                fixed = b.fn.bits(lod)
                for level in range(fixed & 15, (fixed & 15) + 1) if fixed >= 0 else range(self.views.levels(source)):
                    use.level = level
                    view = self.views.view(source, use, element, variant, variants)
                    ways.append(_Way(b.and_(condition, b.ieq(lod, b.const(level))), view))
        return ways

    def _variant(self, descriptor: Value, use: Use) -> Value:
        b = self.b
        word1, word3 = self.copier.operand(descriptor, 1), self.copier.operand(descriptor, 3)
        if use.storage:
            return b.ior(b.field(word1, 20, 9), b.shl(b.masked(word3, d.DST_SEL), b.const(9)))
        return texel_at_run_time(b, word1)

    def _texel(self, v: Value, kind: i64, view: View) -> list[Value]:
        b, form, source = self.b, self.old.imm(v), view.source
        texel = Texel(
            b, form, view, self._tuple(v, p.COORDINATES), self.copier.operand(v, p.LOD), self.job.robust_images
        )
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
        request.direction = [self.copier.new(part) for part in self.selection.directions.get(v, ())]
        request.offsets, request.reference = self.copier.operand(v, p.OFFSETS), self.copier.operand(v, p.REFERENCE)
        request.lod, request.bias = self.copier.operand(v, p.LOD), self.copier.operand(v, p.BIAS)
        request.clamp = self.copier.operand(v, p.CLAMP)
        request.gradient_x, request.gradient_y = self._tuple(v, p.GRADIENT_X), self._tuple(v, p.GRADIENT_Y)
        return request

    def _sample(self, v: Value, kind: i64) -> list[Value]:
        b, request, ways = self.b, self._request(v), self._ways(v)
        descriptor = self.old.arg(v, p.SAMPLER)
        samplers = self.selection.of(v, sources.SAMPLER)
        for choice in self.selection.of(v, sources.IMAGE) + samplers:
            request.divergent |= choice.source.table is not None and choice.source.table.divergent
        conditions = [
            condition_of(self.copier, self.planner, descriptor, samplers, index) for index in range(len(samplers))
        ]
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
