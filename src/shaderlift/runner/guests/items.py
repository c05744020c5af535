"""Views of a case's resources in the shape that a binding declares."""

from __future__ import annotations

import re
from dataclasses import replace

from shaderlift.reflection import Binding
from shaderlift.runner.errors import CaseError
from shaderlift.runner.formats import parse_format
from shaderlift.runner.work import Buffer, BufferView, Combined, Image, ImageView, Item, Sampler

_ZERO_FORMATS = {"float": "R32G32B32A32_SFLOAT", "sint": "R32G32B32A32_SINT", "uint": "R32G32B32A32_UINT"}
_PACKED_FORMATS = {
    "R10G10B10A2Unorm": "A2B10G10R10_UNORM_PACK32",
    "R10G10B10A2Uint": "A2B10G10R10_UINT_PACK32",
    "R11G11B10Float": "B10G11R11_UFLOAT_PACK32",
}


def declared_format(binding: Binding) -> str | None:
    """Vulkan's name for the format that a view must have, if the module fixes one."""
    if binding.format in ("", "Unknown") or not binding.descriptor.startswith("storage"):
        return None
    plain = re.sub(r"(?<=\d)(?=[A-Z][a-z])", "_", binding.format).upper().replace("_FLOAT", "_SFLOAT")
    return _PACKED_FORMATS.get(binding.format, plain)


def uniform_block(data: bytes, binding: Binding) -> BufferView:
    """`data`, cut or filled with zeros to the size that the module declares."""
    size = binding.size or max(16, len(data))
    return BufferView(Buffer(data[:size].ljust(size, b"\0"), binding.slot))


def buffer_view(view: BufferView, binding: Binding) -> BufferView:
    if binding.descriptor == "uniform_buffer":
        return uniform_block(view.buffer.data[view.offset : view.offset + view.length], binding)
    if "texel" in binding.descriptor:
        return replace(view, format=declared_format(binding) or view.format)
    return BufferView(view.buffer, view.offset, view.length + -view.length % 4)


def fits(image: Image, binding: Binding) -> bool:
    """Whether a view of the declared type and format can be made of the image."""
    wanted, own = ("2d" if kind.startswith("cube") else kind[:2] for kind in (binding.view, image.type))
    cubic = image.size[0] == image.size[1] and image.layers % 6 == 0
    if parse_format(declared_format(binding) or image.format).size != parse_format(image.format).size:
        return False
    return wanted == own and ("ms" in binding.view) == (image.samples > 1) and (cubic or "cube" not in binding.view)


def image_view(image: Image, binding: Binding) -> ImageView:
    if not fits(image, binding):
        texels = f" of {declared_format(binding)}" if declared_format(binding) else ""
        found = f"{image.name!r} is {image.type} {image.format}"
        raise CaseError(f"{binding.slot} is used as a {binding.view} texture{texels}, and {found}")
    levels = 1 if binding.descriptor == "storage_image" else None
    return ImageView(image, binding.view.replace("ms", ""), declared_format(binding), levels=levels)


def empty(binding: Binding) -> Item:
    """What stands in for a resource that is not bound: it holds zeros."""
    sampler = Sampler(compare="always" if binding.compare else None)
    texel = declared_format(binding) or _ZERO_FORMATS.get(binding.texel, "R32_UINT")
    if binding.descriptor == "sampler":
        return sampler
    if binding.descriptor.endswith("buffer"):
        return buffer_view(BufferView(Buffer(bytes(16), binding.slot), format=texel), binding)
    size = (1, 1, 6 if "cube" in binding.view else 1)
    samples = 4 if "ms" in binding.view else 1
    image = Image(binding.view.replace("ms", ""), "D32_SFLOAT" if binding.compare else texel, size, samples=samples)
    view = image_view(image, binding)
    return Combined(view, sampler) if binding.descriptor == "combined_image_sampler" else view
