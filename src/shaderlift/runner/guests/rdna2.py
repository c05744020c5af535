"""RDNA2: evaluates each module's plan against the case's memory, and draws as the reflection's `draw` says."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil
from struct import iter_unpack, pack, unpack

from shaderlift import Bound, BoundResource, BufferDescriptor, ImageDescriptor, SamplerDescriptor, evaluate_plan
from shaderlift.reflection import Binding
from shaderlift.runner.case import Case
from shaderlift.runner.errors import CaseError
from shaderlift.runner.formats import parse_format
from shaderlift.runner.guests.items import buffer_view, declared_format, empty, uniform_block
from shaderlift.runner.guests.pointers import memory_items
from shaderlift.runner.guests.support import SUPPORT_SLOT, support_item
from shaderlift.runner.stages import Stage, Translator
from shaderlift.runner.work import Attribute, Buffer, BufferView, Dispatch, Draw, ImageView, Item, Module, Pass, Sampler

_WRAPS = {
    "repeat": "repeat",
    "mirror": "mirrored_repeat",
    "clamp": "clamp_to_edge",
    "mirror_once": "mirror_clamp_to_edge",
    "border": "clamp_to_border",
}
_PATCH_BLOCK = 32768
_CAPTURED_BYTES = 12
_GDS_BYTES = 65536
_COMPARES = {"lequal": "less_or_equal", "gequal": "greater_or_equal", "notequal": "not_equal"}


def passes(translator: Translator) -> list[Pass]:
    return bind(translator, translator.stages())


def bind(translator: Translator, stages: Sequence[Stage]) -> list[Pass]:
    """The passes that run these translated stages in the state that their jobs and the case hold."""
    case, first = translator.case, stages[0]
    if case.dispatch and first.name == "cs":
        return [Dispatch(_Binder(translator, first, _dispatch_parameters(case, first)).module(), case.dispatch)]
    if case.draw is None:
        raise CaseError(f"a dispatch cannot run the stage {first.name}")
    draw, parameters = case.draw, _draw_parameters(case, case.draw)
    how = first.reflection.guest.get("draw", {})
    if how.get("kind") == "hull":
        return _tessellate(translator, stages, draw, parameters)
    binders = [_Binder(translator, stage, parameters) for stage in stages]
    draw = replace(draw, modules=[binder.module() for binder in binders], attributes=binders[0].attributes())
    if how.get("kind") == "mesh":
        return [replace(_unindexed(draw), mesh_groups=(_groups(how, draw.vertices), draw.instances, 1))]
    if how.get("kind") == "rectangles":
        return [replace(_unindexed(draw), topology="triangle_list", vertices=draw.vertices // 3 * 6)]
    if how.get("kind") != "vertices":
        raise CaseError(f"a draw cannot begin with the stage {first.name}")
    return [draw]


def _dispatch_parameters(case: Case, stage: Stage) -> dict[str, int]:
    assert case.dispatch
    sizes = [groups * size for groups, size in zip(case.dispatch, stage.reflection.workgroup_size, strict=True)]
    return dict(zip(("threads_x", "threads_y", "threads_z"), case.threads or sizes, strict=True))


def _draw_parameters(case: Case, draw: Draw) -> dict[str, int]:
    viewport = draw.all_viewports()[0]
    parameters = {
        "vertices": draw.vertices,
        "first_vertex": draw.first_vertex & 0xFFFFFFFF,
        "first_instance": draw.first_instance,
        "viewport_width": int(viewport.width),
        "viewport_height": int(viewport.height),
    }
    if draw.indices:
        parameters["index_size"] = parse_format(draw.indices.format or "R32_UINT").size
        for entry in case.buffers:
            if entry.address and (entry.view.buffer, entry.view.offset) == (draw.indices.buffer, draw.indices.offset):
                parameters["index_address"] = entry.address
    return parameters


def _unindexed(draw: Draw) -> Draw:
    """The draw of a module that reads the indices itself."""
    return replace(draw, indices=None, first_vertex=0, first_instance=0)


def _groups(how: Mapping[str, int], vertices: int) -> int:
    primitives = max(0, (vertices - how["primitive_vertices"]) // how["step"] + 1)
    return -(-primitives // how["primitives_per_group"])


def _tessellate(translator: Translator, stages: Sequence[Stage], draw: Draw, given: dict[str, int]) -> list[Pass]:
    """For as many groups of patches as the rings hold: the hull stage as a dispatch, then a draw of its patches."""
    hull, how = stages[0], stages[0].reflection.guest["draw"]
    kind = stages[1].reflection.guest.get("draw", {}).get("kind") if len(stages) > 1 else None
    if kind not in ("domain", "domain_mesh"):
        raise CaseError("a hull stage needs a domain stage after it")
    names = ("vertex", "control") if kind == "domain" else ("vertex", "control", "capture")
    parts = [translator.stage(translator.case.jobs[1], part=part) for part in names]
    total = _groups(how, draw.vertices) * draw.instances
    room = _ring_room(_Binder(translator, hull, given).bound, hull, how) if kind == "domain" else 1
    per_instance = draw.vertices // how["step"]
    draw = replace(_unindexed(draw), topology="patch_list", patch_size=1, instances=1, attributes=())
    result: list[Pass] = []
    for first in range(0, max(total, 1), room):
        groups = min(room, total - first)
        parameters = given | {"first_group": first}
        result.append(Dispatch(_Binder(translator, hull, parameters).module(), (groups, 1, 1)))
        patches = replace(draw, vertices=groups * how["primitives_per_group"])
        if kind == "domain":
            modules = [_Binder(translator, stage, parameters).module() for stage in (*parts, *stages[1:])]
            result.append(replace(patches, modules=modules))
        else:
            modules = [_Binder(translator, stage, parameters).module() for stage in parts]
            capture = replace(patches, modules=modules, vertices=min(patches.vertices, per_instance))
            result += _mesh_from_capture(translator, stages[1:], capture, parameters)
        targets = [target and replace(target, clear=None) for target in draw.targets]
        draw = replace(draw, targets=targets, depth=draw.depth and replace(draw.depth, clear=None))
    return result


def _mesh_from_capture(
    translator: Translator, stages: Sequence[Stage], draw: Draw, given: dict[str, int]
) -> list[Pass]:
    """Records what the tessellator makes in a buffer with room for the most, and draws all that it could hold."""
    how = stages[0].reflection.guest["draw"]
    (highest,) = unpack("<f", pack("<I", stages[0].job.regs.get("VGT_HOS_MAX_TESS_LEVEL", 0x42800000)))
    level = 1 << (min(max(ceil(highest), 2), 64) - 1).bit_length()
    vertices = max(draw.vertices, 1) * 2 * (level + 1) ** 2 * how["primitive_vertices"]
    captured = BufferView(Buffer(bytes(_CAPTURED_BYTES * vertices), "tessellated"))
    modules = [_Binder(translator, stage, given, captured).module() for stage in stages]
    return [
        replace(draw, targets=(), depth=None, rasterize=False, feedback=[captured]),
        replace(draw, modules=modules, mesh_groups=(_groups(how, vertices), 1, 1)),
    ]


def _ring_room(bound: Bound, hull: Stage, how: Mapping[str, int]) -> int:
    """The groups that both rings hold. Whatever else the hull stage writes is taken for the patch ring."""
    factors = hull.job.regs.get("VGT_TF_MEMORY_BASE", 0) << 8 | hull.job.regs.get("VGT_TF_MEMORY_BASE_HI", 0) << 40
    written = [each for each in bound.resources if each.binding.written and each.size]
    rooms = [each.size // (how["factor_stride"] if each.address == factors else _PATCH_BLOCK) for each in written]
    return max(min(rooms, default=1), 1)


def _pool(case: Case, stage: Stage) -> dict[str, list[list[int]]]:
    """A case does not list its descriptors, so any aligned dwords of the job's memory and user data may be one."""
    tables = [[word for (word,) in iter_unpack("<I", data[: len(data) & -4])] for _, data in stage.job.memory.regions]
    found = {
        tuple((words[at : at + 8] + [0] * 8)[:8])
        for words in (stage.job.user_data, *tables)
        for at in range(0, len(words), 4)
    }
    addresses = {texture.address for texture in case.textures}
    images = [list(words) for words in sorted(found) if ImageDescriptor(list(words)).address in addresses]
    return {"images": images, "samplers": [list(words) for words in sorted({words[:4] for words in found})]}


class _Binder:
    def __init__(
        self, translator: Translator, stage: Stage, parameters: Mapping[str, int], captured: BufferView | None = None
    ) -> None:
        self._captured = captured
        self._translator = translator
        self._case = translator.case
        self._stage = stage
        job = stage.job
        pool = _pool(self._case, stage) if any("pool" in each.origin for each in stage.reflection.resources) else None
        self.bound: Bound = evaluate_plan(stage.reflection, job.user_data, self._read, job.regs, parameters, pool=pool)
        if not self.bound.fits:
            raise CaseError(f"the {stage.name} module does not fit the case: {self.bound.misfit}")

    def module(self) -> Module:
        return self._translator.module(self._stage, self._items)

    def attributes(self) -> list[Attribute]:
        attributes = []
        for each in self.bound.vertex_inputs:
            view = self._case.heap.view(each.address)
            if view is None:
                raise CaseError(f"vertex input {each.location} is at {each.address:#x}, where there is no memory")
            attributes.append(
                Attribute(each.location, each.format, view.buffer, view.offset, each.stride, each.per_instance)
            )
        return attributes

    def _read(self, address: int, size: int) -> bytes | None:
        return self._case.heap.read(address, size) or self._stage.job.memory.read(address, size)

    def _items(self, stage: Stage, binding: Binding) -> list[Item]:
        if binding.slot == "c0":
            return [uniform_block(self.bound.constants, binding)]
        if binding.slot == SUPPORT_SLOT:
            return [support_item(self._case, stage.name, binding)]
        if binding.slot == "tessellated" and self._captured:
            return [self._captured]
        if binding.slot == "gds":
            return [BufferView(Buffer(bytes(_GDS_BYTES), "gds"))]
        for resource in self.bound.resources:
            if resource.binding.slot == binding.slot:
                if resource.data:
                    return [BufferView(Buffer(resource.data, binding.slot))]
                return [self._item(resource, words) for words in resource.descriptors]
        return memory_items(self._case, stage, binding, lambda _: self.bound.constants)

    def _item(self, resource: BoundResource, words: list[int] | None) -> Item:
        binding = resource.binding
        item: Item | None = None
        if words is None:
            return empty(binding)
        if binding.descriptor == "sampler":
            return _sampler(SamplerDescriptor(words), binding)
        if binding.descriptor == "uniform_buffer":
            view = self._case.heap.view(resource.address)
            item = view and buffer_view(view, binding)
        elif binding.descriptor == "storage_buffer":
            skew = BufferDescriptor(words).address - resource.address
            skew += 0 if self._case.heap.read(resource.address + skew, 1) else 3  # Indices may start inside a dword.
            item = self._case.heap.view(resource.address + skew, binding.origin["align"], resource.size - skew)
        else:
            item = self._view(ImageDescriptor(words), binding)
        if item is None and binding.array == 1:
            self._case.notes.append(f"{self._stage.name}: {binding.slot} is where the case has nothing")
        return item or empty(binding)

    def _view(self, image: ImageDescriptor, binding: Binding) -> ImageView | None:
        texture = next((each.image for each in self._case.textures if each.address == image.address), None)
        if texture is None:
            return None
        (base_level, levels), (base_layer, layers) = image.levels, image.layers
        swizzle = image.swizzle
        if binding.descriptor == "storage_image":
            base_level, levels, swizzle = base_level + min(binding.origin["level"], levels - 1), 1, "rgba"
        if base_level + levels > texture.levels or base_layer + layers > texture.layers:
            raise CaseError(f"{binding.slot} shows levels or layers that {texture.name!r} does not have")
        texel = None if parse_format(texture.format).depth else declared_format(binding) or image.format or None
        view = binding.view.replace("ms", "")
        return ImageView(texture, view, texel, swizzle, base_level, levels, base_layer, layers)


def _sampler(sampler: SamplerDescriptor, binding: Binding) -> Sampler:
    integer = binding.origin["integer"]
    if binding.array == 1 and (sampler.border == "custom" or sampler.reduction != "average"):
        raise CaseError(f"{binding.slot} has a custom border or a reduction, which cannot be run")
    x, y, z = (_WRAPS[wrap] for wrap in sampler.wrap)
    # Vulkan has no way to leave mipmaps out but to keep the level of detail below one half.
    highest = min(sampler.max_lod, 0.25) if sampler.mip == "none" else sampler.max_lod
    return Sampler(
        "nearest" if integer else sampler.mag,
        "nearest" if integer else sampler.min,
        "linear" if sampler.mip == "linear" and not integer else "nearest",
        (x, y, z),
        _COMPARES.get(sampler.compare, sampler.compare) if binding.origin["compare"] else None,
        min(sampler.min_lod, highest),
        highest,
        max(-15.0, min(sampler.bias, 15.0)),
        ("int_" if integer else "float_") + sampler.border.replace("custom", "transparent_black"),
        1 if integer else sampler.anisotropy,
    )
