"""Links a pass's stages, and binds their resources by the names in the reflection."""

from __future__ import annotations

import ctypes
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from shaderlift.runner.errors import RunError, UnsupportedError
from shaderlift.runner.formats import parse_format
from shaderlift.runner.opengl.context import Objects, constant, gl, integer
from shaderlift.runner.opengl.formats import layout
from shaderlift.runner.opengl.resources import Resources
from shaderlift.runner.work import BufferView, Combined, ImageView, Item, Module, Sampler

STAGES = {"vs": "VERTEX", "hs": "TESS_CONTROL", "ds": "TESS_EVALUATION", "gs": "GEOMETRY", "ps": "FRAGMENT"}
STAGES["cs"] = "COMPUTE"
_SHADOW_TYPES = {
    constant(f"SAMPLER_{kind}_SHADOW") for kind in ("1D", "2D", "1D_ARRAY", "2D_ARRAY", "CUBE", "CUBE_MAP_ARRAY")
}
_NO_INDEX = 0xFFFFFFFF


def _one_line(log: bytes | str) -> str:
    lines = (log.decode(errors="replace") if isinstance(log, bytes) else log).splitlines()
    return " ".join([line for line in lines if "error" in line][:2] or lines)


def link(objects: Objects, modules: Sequence[Module]) -> int:
    program: int = gl.glCreateProgram()
    objects.later(partial(gl.glDeleteProgram, program))
    for module in modules:
        if module.stage not in STAGES:
            raise UnsupportedError("OpenGL has no mesh shaders")
        shader = gl.glCreateShader(constant(f"{STAGES[module.stage]}_SHADER"))
        objects.later(partial(gl.glDeleteShader, shader))
        gl.glShaderSource(shader, module.code)
        gl.glCompileShader(shader)
        if not integer(gl.glGetShaderiv, shader, gl.GL_COMPILE_STATUS):
            raise RunError(f"the {module.stage} stage does not compile: {_one_line(gl.glGetShaderInfoLog(shader))}")
        gl.glAttachShader(program, shader)
    gl.glLinkProgram(program)
    if not integer(gl.glGetProgramiv, program, gl.GL_LINK_STATUS):
        raise RunError(f"the stages do not link: {_one_line(gl.glGetProgramInfoLog(program))}")
    return program


class Binder:
    """Gives each block, image and sampler that the linked program still has the next free unit of its kind."""

    def __init__(self, program: int, resources: Resources) -> None:
        self._program = program
        self._resources = resources
        self._units: dict[str, Iterator[int]] = defaultdict(itertools.count)

    def bind(self, module: Module) -> None:
        items = {(each.set, each.binding): each.items for each in module.descriptors}
        names: Mapping[str, Sequence[Mapping[str, Any]]] = module.backend.get("opengl", {})
        for kind in ("uniform_buffers", "storage_buffers", "images", "textures"):
            for entry in names.get(kind, ()):
                samplers = items.get((entry.get("sampler_set", 0), entry.get("sampler", -1)), [Sampler()])
                # An array of textures and one of samplers make an array of all their pairs.
                pairs = itertools.product(
                    items[entry["set"], entry["binding"]], samplers[: entry.get("sampler_count", 1)]
                )
                for index, (item, sampler) in enumerate(pairs):
                    spellings = [f"{entry['name']}[{index}]", entry["name"]][: 1 if index else 2]
                    if kind.endswith("buffers"):
                        self._block(kind == "uniform_buffers", spellings, item)
                    elif kind == "images":
                        self._image(spellings, item)
                    else:
                        self._texture(spellings, item, sampler)

    def _block(self, uniform: bool, names: list[str], item: Item) -> None:
        if not isinstance(item, BufferView):
            raise RunError(f"{names[0]} is a buffer and is given something else")
        kind = "UNIFORM" if uniform else "SHADER_STORAGE"
        index = min(self._index(constant(f"{kind}_BLOCK"), name) for name in names)
        if index != _NO_INDEX:
            unit = next(self._units[kind])
            (gl.glUniformBlockBinding if uniform else gl.glShaderStorageBlockBinding)(self._program, index, unit)
            buffer = self._resources.buffer(item.buffer)
            gl.glBindBufferRange(constant(f"{kind}_BUFFER"), unit, buffer, item.offset, item.length)

    def _index(self, interface: int, name: str) -> int:
        return int(gl.glGetProgramResourceIndex(self._program, interface, name.encode()))

    def _unit(self, kind: str, names: list[str]) -> int | None:
        location = max(gl.glGetUniformLocation(self._program, name) for name in names)
        if location < 0:
            return None
        unit = next(self._units[kind])
        gl.glProgramUniform1i(self._program, location, unit)
        return unit

    def _view(self, name: str, item: Item) -> tuple[int, str]:
        """The texture that shows an item, and its format."""
        view = item.view if isinstance(item, Combined) else item
        if isinstance(view, ImageView):
            return self._resources.view(view), view.view_format
        if isinstance(view, BufferView):
            return self._resources.texel_buffer(view), view.format or ""
        raise RunError(f"{name} is a texture and is given a sampler")

    def _image(self, names: list[str], item: Item) -> None:
        if (unit := self._unit("image", names)) is not None:
            texture, texel = self._view(names[0], item)
            gl.glBindImageTexture(unit, texture, 0, True, 0, gl.GL_READ_WRITE, layout(texel).internal)

    def _texture(self, names: list[str], item: Item, sampler: Item) -> None:
        if (unit := self._unit("texture", names)) is None:
            return
        texture, texel = self._view(names[0], item)
        sampler = item.sampler if isinstance(item, Combined) else sampler
        if not isinstance(sampler, Sampler):
            raise RunError(f"the sampler of {names[0]} is given something else")
        index = (ctypes.c_uint * 1)(self._index(gl.GL_UNIFORM, names[0].rpartition("[")[0]))
        shadow = integer(gl.glGetActiveUniformsiv, self._program, 1, index, gl.GL_UNIFORM_TYPE) in _SHADOW_TYPES
        gl.glBindTextureUnit(unit, texture)
        gl.glBindSampler(unit, self._resources.sampler(sampler, shadow, parse_format(texel).integer))
