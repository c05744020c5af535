"""The pipeline layout and descriptor sets of one pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from shaderlift.runner.errors import RunError
from shaderlift.runner.vulkan.binding import Handle, Scope, Struct, constant, vk
from shaderlift.runner.vulkan.resources import GENERAL, Resources, image_usage
from shaderlift.runner.work import BufferView, Combined, Descriptor, ImageView, Item, Module, Sampler

STAGES: dict[str, int] = {
    "cs": vk.VK_SHADER_STAGE_COMPUTE_BIT,
    "vs": vk.VK_SHADER_STAGE_VERTEX_BIT,
    "hs": vk.VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT,
    "ds": vk.VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT,
    "gs": vk.VK_SHADER_STAGE_GEOMETRY_BIT,
    "ms": vk.VK_SHADER_STAGE_MESH_BIT_EXT,
    "ps": vk.VK_SHADER_STAGE_FRAGMENT_BIT,
}
_ITEM_TYPES: dict[str, type] = {
    "sampled_image": ImageView,
    "storage_image": ImageView,
    "sampler": Sampler,
    "combined_image_sampler": Combined,
}


class Bound(NamedTuple):
    layout: Handle
    sets: list[Handle]


def bind(scope: Scope, resources: Resources, modules: Sequence[Module]) -> Bound:
    """The modules must have been through `share_layout`."""
    merged = {(each.set, each.binding): each for module in modules for each in module.descriptors}
    stages = {(each.set, each.binding): STAGES[module.stage] for module in modules for each in module.descriptors}
    layouts = []
    for number in range(max((place[0] + 1 for place in merged), default=0)):
        bindings = [
            scope.new(
                "VkDescriptorSetLayoutBinding",
                binding=descriptor.binding,
                descriptorType=constant("DESCRIPTOR_TYPE", descriptor.kind),
                descriptorCount=len(descriptor.items),
                stageFlags=stages[place],
            )
            for place, descriptor in merged.items()
            if descriptor.set == number
        ]
        layouts.append(scope.create("DescriptorSetLayout", bindingCount=len(bindings), pBindings=bindings))
    layout = scope.create("PipelineLayout", setLayoutCount=len(layouts), pSetLayouts=layouts)
    if not merged:
        return Bound(layout, [])
    counts = Counter(descriptor.kind for descriptor in merged.values() for _ in descriptor.items)
    sizes = [(constant("DESCRIPTOR_TYPE", kind), count) for kind, count in counts.items()]
    pool = scope.create("DescriptorPool", maxSets=len(layouts), poolSizeCount=len(sizes), pPoolSizes=sizes)
    info = scope.new(
        "VkDescriptorSetAllocateInfo", descriptorPool=pool, descriptorSetCount=len(layouts), pSetLayouts=layouts
    )
    sets = list(vk.vkAllocateDescriptorSets(scope.device, info))
    writes = [_write(scope, resources, sets[descriptor.set], descriptor) for descriptor in merged.values()]
    vk.vkUpdateDescriptorSets(scope.device, len(writes), writes, 0, None)
    return Bound(layout, sets)


def _write(scope: Scope, resources: Resources, target: Handle, descriptor: Descriptor) -> Struct:
    kind = descriptor.kind
    if not all(isinstance(item, _ITEM_TYPES.get(kind, BufferView)) for item in descriptor.items):
        raise RunError(f"binding {descriptor.binding} is a {kind.replace('_', ' ')} and is given something else")
    member = "pImageInfo" if kind in _ITEM_TYPES else "pTexelBufferView" if "texel" in kind else "pBufferInfo"
    return scope.new(
        "VkWriteDescriptorSet",
        dstSet=target,
        dstBinding=descriptor.binding,
        descriptorCount=len(descriptor.items),
        descriptorType=constant("DESCRIPTOR_TYPE", kind),
        **{member: [_describe(scope, resources, kind, item) for item in descriptor.items]},
    )


def _describe(scope: Scope, resources: Resources, kind: str, item: Item) -> Struct:
    if isinstance(item, BufferView):
        if "texel" in kind:
            return resources.texel_view(item, kind)
        return scope.new("VkDescriptorBufferInfo", **resources.buffer_range(item, kind))
    view = item.view if isinstance(item, Combined) else item
    sampler = item.sampler if isinstance(item, Combined) else item
    return scope.new(
        "VkDescriptorImageInfo",
        sampler=resources.sampler(sampler) if isinstance(sampler, Sampler) else None,
        imageView=resources.image_view(view, image_usage(kind)) if isinstance(view, ImageView) else None,
        imageLayout=GENERAL,
    )
