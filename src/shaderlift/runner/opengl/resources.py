"""Buffers, textures, views and samplers, each made on first use."""

from __future__ import annotations

import ctypes
import struct

from shaderlift.runner.errors import RunError, UnsupportedError
from shaderlift.runner.formats import parse_format
from shaderlift.runner.opengl.context import Objects, constant, gl
from shaderlift.runner.opengl.formats import layout
from shaderlift.runner.work import Buffer, BufferView, Image, ImageView, Resource, Sampler

_VIEW_TARGETS = {"cube": "CUBE_MAP", "cubearray": "CUBE_MAP_ARRAY", "1darray": "1D_ARRAY", "2darray": "2D_ARRAY"}
_SWIZZLES = {"r": "RED", "g": "GREEN", "b": "BLUE", "a": "ALPHA", "0": "ZERO", "1": "ONE"}
_COMPARISONS = {"less_or_equal": "LEQUAL", "greater_or_equal": "GEQUAL", "not_equal": "NOTEQUAL"}
_BORDERS = {"transparent_black": (0, 0, 0, 0), "opaque_black": (0, 0, 0, 1), "opaque_white": (1, 1, 1, 1)}


def comparison(word: str) -> int:
    return constant(_COMPARISONS.get(word.lower(), word))


def _target(kind: str, samples: int) -> int:
    name = _VIEW_TARGETS.get(kind, kind)
    return constant("TEXTURE_" + (name.upper().replace("2D", "2D_MULTISAMPLE") if samples > 1 else name))


class Resources:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._names: dict[Resource | ImageView, int] = {}

    def buffer(self, buffer: Buffer) -> int:
        if buffer not in self._names:
            self._names[buffer] = self._objects.create("Buffers")
            data = buffer.data or bytes(4)
            gl.glNamedBufferStorage(self._names[buffer], len(data), data, 0)
        return self._names[buffer]

    def texture(self, image: Image) -> int:
        """As an array where it can be one, since every other type is a view of that."""
        if image in self._names:
            return self._names[image]
        kind = "3d" if image.type == "3d" else "1darray" if image.type.startswith("1d") else "2darray"
        name = self._names[image] = self._objects.create("Textures", _target(kind, image.samples))
        internal, channels, scalar = layout(image.format)
        width, height, depth = image.size
        if image.samples > 1:
            gl.glTextureStorage3DMultisample(name, image.samples, internal, width, height, depth, True)
        elif kind == "1darray":
            gl.glTextureStorage2D(name, image.levels, internal, width, depth)
        else:
            gl.glTextureStorage3D(name, image.levels, internal, width, height, depth)
        for number, level in enumerate(image.plane()):
            if image.data is None:
                gl.glClearTexImage(name, number, channels, scalar, None)
                continue
            data = _level_data(image, image.data, number)
            if kind == "1darray":
                gl.glTextureSubImage2D(name, number, 0, 0, level.width, depth, channels, scalar, data)
            else:
                extent = level.width, level.height, level.depth * image.layers
                gl.glTextureSubImage3D(name, number, 0, 0, 0, *extent, channels, scalar, data)
        return name

    def view(self, view: ImageView) -> int:
        if view not in self._names:
            original = self.texture(view.image)
            name = self._names[view] = self._objects.create("Textures", verb="Gen")
            target, internal = _target(view.view_type, view.image.samples), layout(view.view_format).internal
            part = view.base_level, view.level_count, view.base_layer, view.layer_count
            gl.glTextureView(name, target, original, internal, *part)
            for channel, letter in zip("RGBA", view.swizzle, strict=True):
                gl.glTextureParameteri(name, constant(f"TEXTURE_SWIZZLE_{channel}"), constant(_SWIZZLES[letter]))
        return self._names[view]

    def texel_buffer(self, view: BufferView) -> int:
        if view.format is None:
            raise RunError(f"{view.buffer.name or 'a buffer'} is used as a typed buffer and has no format")
        name = self._objects.create("Textures", gl.GL_TEXTURE_BUFFER)
        gl.glTextureBufferRange(name, layout(view.format).internal, self.buffer(view.buffer), view.offset, view.length)
        return name

    def sampler(self, sampler: Sampler, shadow: bool, integer: bool) -> int:
        """OpenGL wants comparison on exactly for shadow samplers, and takes a filtered integer texture as absent."""
        if sampler.unnormalized:
            raise UnsupportedError("OpenGL has no samplers with unnormalized coordinates")
        name = self._objects.create("Samplers")
        mag, minify, mip = ["nearest"] * 3 if integer else (sampler.mag, sampler.min, sampler.mip)
        words = {"MAG_FILTER": mag, "MIN_FILTER": f"{minify}_mipmap_{mip}"}
        words |= {f"WRAP_{axis}": wrap for axis, wrap in zip("STR", sampler.wrap, strict=True)}
        words["COMPARE_MODE"] = "COMPARE_REF_TO_TEXTURE" if shadow else "NONE"
        for parameter, word in words.items():
            gl.glSamplerParameteri(name, constant(f"TEXTURE_{parameter}"), constant(word))
        gl.glSamplerParameteri(name, gl.GL_TEXTURE_COMPARE_FUNC, comparison(sampler.compare or "never"))
        numbers = {"MIN_LOD": sampler.min_lod, "MAX_LOD": sampler.max_lod, "LOD_BIAS": sampler.bias}
        if sampler.anisotropy > 1:
            numbers["MAX_ANISOTROPY"] = sampler.anisotropy
        for parameter, number in numbers.items():
            gl.glSamplerParameterf(name, constant(f"TEXTURE_{parameter}"), number)
        border = _BORDERS[sampler.border.lower().partition("_")[2]]
        if integer:
            gl.glSamplerParameterIiv(name, gl.GL_TEXTURE_BORDER_COLOR, (ctypes.c_int * 4)(*border))
        else:
            gl.glSamplerParameterfv(name, gl.GL_TEXTURE_BORDER_COLOR, (ctypes.c_float * 4)(*border))
        return name

    def contents(self, resource: Resource) -> bytes:
        if isinstance(resource, Buffer):
            data = ctypes.create_string_buffer(len(resource.data))
            gl.glGetNamedBufferSubData(self.buffer(resource), 0, len(data), data)
            return data.raw
        if resource.samples > 1:
            raise RunError(f"{resource.name or 'an image'} is multisampled: resolve it to read it")
        _, channels, scalar = layout(resource.format)
        planes = [(channels, scalar)]
        if channels == gl.GL_DEPTH_STENCIL:
            planes = [(gl.GL_DEPTH_COMPONENT, gl.GL_FLOAT), (gl.GL_STENCIL_INDEX, gl.GL_UNSIGNED_BYTE)]
        pieces = []
        for index, plane in enumerate(planes):
            for number, level in enumerate(resource.plane(index == 1)):
                data = ctypes.create_string_buffer(level.size)
                gl.glGetTextureImage(self.texture(resource), number, *plane, level.size, data)
                pieces.append(data.raw)
        return b"".join(pieces)


def _level_data(image: Image, data: bytes, number: int) -> bytes:
    texel, level = parse_format(image.format), image.plane()[number]
    first = data[level.offset : level.offset + level.size]
    if not (texel.depth and texel.stencil):
        return first
    stencil = data[image.plane(stencil=True)[number].offset :]
    return b"".join(struct.pack("<4sI", first[4 * at : 4 * at + 4], stencil[at]) for at in range(len(first) // 4))
