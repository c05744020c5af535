"""For tests that build their own passes (`shaderlift.runner.work`)."""

import re

import shaderlift
from shaderlift.runner.stages import bound_module, linked_fields
from shaderlift.runner.work import Module
from support.devices import device
from support.tools import glslang


def translate(code, previous=None, on="vulkan", **fields):
    """Translates for the test device. `previous` is the result for the stage before."""
    linked = linked_fields(previous.reflection) if previous else {}
    host = device(on).stated_fields() | device(on).probed_fields()
    return shaderlift.translate(code, shaderlift.Job(**linked | host | fields))


def module(result, slots=None):
    """A translation with an item, or a list of them, at each guest slot."""

    def items(binding):
        found = slots[binding.slot]
        return found if isinstance(found, list) else [found]

    return bound_module(result.output, result.reflection, items)


_OPENGL_KINDS = {
    "uniform_buffer": "uniform_buffers",
    "storage_buffer": "storage_buffers",
    "storage_image": "images",
    "storage_texel_buffer": "images",
}


def glsl_module(stage, source, descriptors=(), on="vulkan", **needs):
    """A module of GLSL for either API. Name the block or uniform at binding n `b<n>`."""
    if on == "vulkan":
        return Module(stage, glslang(stage, source), list(descriptors), **needs)
    names = {}
    for each in descriptors:
        entry = {"set": each.set, "binding": each.binding, "name": f"b{each.binding}"}
        names.setdefault(_OPENGL_KINDS.get(each.kind, "textures"), []).append(entry)
    source = re.sub(r"gl_(Vertex|Instance)Index", r"gl_\1ID", source)
    clip_distances = needs.get("clip_distances", 0)
    code = f"#version 450\n{source}".encode()
    return Module(stage, code, list(descriptors), clip_distances=clip_distances, backend={"opengl": names})
