"""Buffers, images, views and samplers on the device, and copies to and from them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from shaderlift.runner.errors import RunError, UnsupportedError
from shaderlift.runner.formats import parse_format
from shaderlift.runner.vulkan.adapter import Adapter
from shaderlift.runner.vulkan.binding import Handle, Scope, Struct, constant, vk
from shaderlift.runner.work import Buffer, BufferView, Combined, Draw, Image, ImageView, Pass, Resource, Sampler

GENERAL: int = vk.VK_IMAGE_LAYOUT_GENERAL
_TRANSFER: int = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT  # the same for images
_ON_DEVICE: int = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
_ADDRESSED = 0x20000  # The binding lacks this usage,
_ALLOCATE_ADDRESSED = 0x2  # and this flag for its memory.
_EXTENDED_USAGE = 0x100  # The binding lacks this flag.
_SWIZZLES = {"r": "r", "g": "g", "b": "b", "a": "a", "0": "zero", "1": "one"}
_OFFSET_LIMITS = {
    "uniform_buffer": "minUniformBufferOffsetAlignment",
    "storage_buffer": "minStorageBufferOffsetAlignment",
    "uniform_texel_buffer": "minTexelBufferOffsetAlignment",
    "storage_texel_buffer": "minTexelBufferOffsetAlignment",
}


def image_usage(kind: str) -> int:
    return constant("IMAGE_USAGE", "storage_bit" if kind == "storage_image" else "sampled_bit")


def attachment_usage(image: Image) -> int:
    texel = parse_format(image.format)
    return constant("IMAGE_USAGE", f"{'depth_stencil' if texel.depth or texel.stencil else 'color'}_attachment_bit")


def _aspects(image: Image) -> list[int]:
    texel = parse_format(image.format)
    aspects = [vk.VK_IMAGE_ASPECT_DEPTH_BIT] * texel.depth + [vk.VK_IMAGE_ASPECT_STENCIL_BIT] * texel.stencil
    return aspects or [vk.VK_IMAGE_ASPECT_COLOR_BIT]


def _uses(work: Pass) -> Iterator[tuple[Buffer | ImageView, int]]:
    for module in work.modules:
        for descriptor in module.descriptors:
            for item in descriptor.items:
                if isinstance(item, BufferView):
                    yield item.buffer, constant("BUFFER_USAGE", f"{descriptor.kind}_bit")
                    yield from ((linked, _ADDRESSED) for _, linked in item.buffer.links)
                elif not isinstance(item, Sampler):
                    yield item.view if isinstance(item, Combined) else item, image_usage(descriptor.kind)
    if isinstance(work, Draw):
        for attribute in work.attributes:
            yield attribute.buffer, vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT
        if work.indices:
            yield work.indices.buffer, vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT
        for view in work.feedback:
            yield view.buffer, vk.VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_BUFFER_BIT_EXT
        for image in (*work.attachments(), *(target.resolve for target in work.targets if target and target.resolve)):
            yield ImageView(image), attachment_usage(image)


class Resources:
    """Every buffer and image that some passes use. Each lives in device memory, with a mapped copy beside it."""

    def __init__(self, adapter: Adapter, scope: Scope, passes: Sequence[Pass], read: Sequence[Resource]) -> None:
        self._adapter = adapter
        self._scope = scope
        self._samplers: dict[Sampler, Handle] = {}
        self._views: dict[tuple[ImageView, int], Handle] = {}
        usage: dict[Resource, int] = defaultdict(int, dict.fromkeys(read, 0))
        views: dict[Image, list[ImageView]] = defaultdict(list)
        for work in passes:
            for used, bits in _uses(work):
                if isinstance(used, ImageView):
                    views[used.image].append(used)
                usage[used.image if isinstance(used, ImageView) else used] |= bits
        self.handles: dict[Resource, Handle] = {}
        self._staging: dict[Resource, tuple[Handle, Any]] = {}
        for resource, bits in usage.items():
            if isinstance(resource, Buffer):
                self.handles[resource], _ = self._buffer(len(resource.data), bits, _ON_DEVICE)
                self._stage(resource, resource.data)
            else:
                self.handles[resource] = self._image(resource, bits, views[resource])
                self._stage(resource, resource.data or bytes(resource.byte_size))
        for resource in usage:
            if isinstance(resource, Buffer):
                self._link(resource)

    def _link(self, buffer: Buffer) -> None:
        mapped = self._staging[buffer][1]
        for at, linked in buffer.links:
            info = self._scope.new("VkBufferDeviceAddressInfo", buffer=self.handles[linked])
            address = vk.lib.vkGetBufferDeviceAddress(self._scope.device, vk.ffi.addressof(info))
            mapped[at : at + 8] = (int.from_bytes(mapped[at : at + 8], "little") + address).to_bytes(8, "little")

    def _allocate(self, requirements: Struct, flags: int, addressed: bool = False) -> Handle:
        index = self._adapter.memory_type(requirements.memoryTypeBits, flags)
        more = self._scope.new("VkMemoryAllocateFlagsInfo", flags=_ALLOCATE_ADDRESSED) if addressed else None
        info = self._scope.new(
            "VkMemoryAllocateInfo", pNext=more, allocationSize=requirements.size, memoryTypeIndex=index
        )
        return self._scope.own("vkFreeMemory", vk.vkAllocateMemory(self._scope.device, info, None))

    def _buffer(self, size: int, usage: int, flags: int) -> tuple[Handle, Handle]:
        device = self._scope.device
        buffer = self._scope.create("Buffer", size=max(size, 4), usage=usage | _TRANSFER)
        memory = self._allocate(vk.vkGetBufferMemoryRequirements(device, buffer), flags, bool(usage & _ADDRESSED))
        vk.vkBindBufferMemory(device, buffer, memory, 0)
        return buffer, memory

    def _stage(self, resource: Resource, data: bytes) -> None:
        flags = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
        buffer, memory = self._buffer(len(data), 0, flags)
        mapped = memoryview(vk.vkMapMemory(self._scope.device, memory, 0, max(len(data), 4), 0))[: len(data)]
        mapped[:] = data
        self._staging[resource] = buffer, mapped

    def _image(self, image: Image, usage: int, views: list[ImageView]) -> Handle:
        flags = 0
        if any(view.view_type.startswith("cube") for view in views):
            flags |= vk.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT
        if any(view.view_format != image.format for view in views):
            flags |= vk.VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | _EXTENDED_USAGE
        texel = constant("FORMAT", image.format)
        kind = constant("IMAGE_TYPE", "2d" if image.type.startswith("cube") else image.type[:2])
        usage |= _TRANSFER
        try:
            limits = vk.vkGetPhysicalDeviceImageFormatProperties(
                self._adapter.physical, texel, kind, vk.VK_IMAGE_TILING_OPTIMAL, usage, flags
            )
        except vk.VkErrorFormatNotSupported:
            limits = None
        if limits is None or not limits.sampleCounts & image.samples:
            what = f"{image.type} {image.format} with {image.samples} samples"
            raise UnsupportedError(f"{self._adapter.name} cannot use {image.name or 'an image'} ({what}) this way")
        top = image.plane()[0]
        handle = self._scope.create(
            "Image",
            flags=flags,
            imageType=kind,
            format=texel,
            extent=(top.width, top.height, top.depth),
            mipLevels=image.levels,
            arrayLayers=image.layers,
            samples=image.samples,
            usage=usage,
        )
        requirements = vk.vkGetImageMemoryRequirements(self._scope.device, handle)
        memory = self._allocate(requirements, _ON_DEVICE)
        vk.vkBindImageMemory(self._scope.device, handle, memory, 0)
        return handle

    def image_view(self, view: ImageView, usage: int) -> Handle:
        if (view, usage) not in self._views:
            aspects = _aspects(view.image)
            aspect = sum(aspects) if usage == attachment_usage(view.image) else aspects[0]
            swizzle = ["identity"] * 4 if view.swizzle == "rgba" else [_SWIZZLES[letter] for letter in view.swizzle]
            self._views[view, usage] = self._scope.create(
                "ImageView",
                pNext=self._scope.new("VkImageViewUsageCreateInfo", usage=usage),
                image=self.handles[view.image],
                viewType=constant("IMAGE_VIEW_TYPE", view.view_type.replace("array", "_array")),
                format=constant("FORMAT", view.view_format),
                components=[constant("COMPONENT_SWIZZLE", word) for word in swizzle],
                subresourceRange=(aspect, view.base_level, view.level_count, view.base_layer, view.layer_count),
            )
        return self._views[view, usage]

    def buffer_range(self, view: BufferView, kind: str) -> dict[str, object]:
        alignment = self._adapter.properties[_OFFSET_LIMITS[kind]]
        name = view.buffer.name or "a buffer"
        if view.offset % alignment:
            raise UnsupportedError(f"{self._adapter.name} binds {name} at multiples of {alignment}, not {view.offset}")
        if view.length <= 0 or view.offset + view.length > len(view.buffer.data):
            raise RunError(f"{name} has no {view.length} bytes at offset {view.offset} to bind")
        length = view.length - view.length % parse_format(view.format).size if view.format else view.length
        return {"buffer": self.handles[view.buffer], "offset": view.offset, "range": length}

    def texel_view(self, view: BufferView, kind: str) -> Handle:
        if view.format is None:
            raise RunError(f"{view.buffer.name or 'a buffer'} is used as a typed buffer and has no format")
        return self._scope.create("BufferView", format=constant("FORMAT", view.format), **self.buffer_range(view, kind))

    def sampler(self, sampler: Sampler) -> Handle:
        if sampler not in self._samplers:
            wrap = [constant("SAMPLER_ADDRESS_MODE", word) for word in sampler.wrap]
            self._samplers[sampler] = self._scope.create(
                "Sampler",
                magFilter=constant("FILTER", sampler.mag),
                minFilter=constant("FILTER", sampler.min),
                mipmapMode=constant("SAMPLER_MIPMAP_MODE", sampler.mip),
                addressModeU=wrap[0],
                addressModeV=wrap[1],
                addressModeW=wrap[2],
                mipLodBias=sampler.bias,
                anisotropyEnable=sampler.anisotropy > 1,
                maxAnisotropy=sampler.anisotropy,
                compareEnable=sampler.compare is not None,
                compareOp=constant("COMPARE_OP", sampler.compare or "never"),
                minLod=sampler.min_lod,
                maxLod=sampler.max_lod,
                borderColor=constant("BORDER_COLOR", sampler.border),
                unnormalizedCoordinates=sampler.unnormalized,
            )
        return self._samplers[sampler]

    def _regions(self, image: Image) -> list[Struct]:
        return [
            self._scope.new(
                "VkBufferImageCopy",
                bufferOffset=level.offset,
                imageSubresource=(aspect, number, 0, image.layers),
                imageExtent=(level.width, level.height, level.depth),
            )
            for plane, aspect in enumerate(_aspects(image))
            for number, level in enumerate(image.plane(plane == 1))
        ]

    def upload(self, commands: Handle) -> None:
        for resource, handle in self.handles.items():
            staging, mapped = self._staging[resource]
            if isinstance(resource, Image):
                self._upload_image(commands, resource)
            elif len(mapped):
                vk.vkCmdCopyBuffer(commands, staging, handle, 1, [self._scope.new("VkBufferCopy", size=len(mapped))])

    def _upload_image(self, commands: Handle, image: Image) -> None:
        new, handle = self._scope.new, self.handles[image]
        aspect = sum(_aspects(image))
        whole = new("VkImageSubresourceRange", aspectMask=aspect, levelCount=image.levels, layerCount=image.layers)
        barrier = new(
            "VkImageMemoryBarrier",
            dstAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT,
            newLayout=GENERAL,
            image=handle,
            subresourceRange=whole,
        )
        stages = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        vk.vkCmdPipelineBarrier(commands, stages, stages, 0, 0, None, 0, None, 1, [barrier])
        if image.samples == 1:
            regions = self._regions(image)
            vk.vkCmdCopyBufferToImage(commands, self._staging[image][0], handle, GENERAL, len(regions), regions)
        elif aspect == vk.VK_IMAGE_ASPECT_COLOR_BIT:
            vk.vkCmdClearColorImage(commands, handle, GENERAL, new("VkClearColorValue"), 1, [whole])
        else:
            vk.vkCmdClearDepthStencilImage(commands, handle, GENERAL, new("VkClearDepthStencilValue"), 1, [whole])

    def download(self, commands: Handle, resource: Resource) -> None:
        handle, (staging, mapped) = self.handles[resource], self._staging[resource]
        if isinstance(resource, Image):
            if resource.samples > 1:
                raise RunError(f"{resource.name or 'an image'} is multisampled: resolve it to read it")
            regions = self._regions(resource)
            vk.vkCmdCopyImageToBuffer(commands, handle, GENERAL, staging, len(regions), regions)
        elif len(mapped):
            vk.vkCmdCopyBuffer(commands, handle, staging, 1, [self._scope.new("VkBufferCopy", size=len(mapped))])

    def contents(self, resource: Resource) -> bytes:
        return bytes(self._staging[resource][1])
