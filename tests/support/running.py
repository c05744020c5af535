"""Runs guest code in this process and gives back arrays.

The arguments are those of a case (docs/running.md), except that bytes or an array stand for each file.
"""

import numpy as np

from shaderlift.runner.formats import parse_format
from shaderlift.runner.loading import parse_case
from shaderlift.runner.running import execute, prepare
from shaderlift.runner.work import Image
from support.devices import device


def run(case, on="vulkan", edit=None, **overrides):
    """Each name in `read`, by default every buffer, texture and target, with its contents after the run.

    A buffer is a flat array, of the type that it was given in or else of uint32. An image has the shape
    ([layers,] height, width, channels). `edit` may change the list of passes before it runs.
    """
    case = {**case, **{key: [_with_bytes(entry) for entry in case.get(key, [])] for key in ("buffers", "textures")}}
    loaded = parse_case({"read": _readable(case), **case}, overrides=overrides)
    passes = prepare(loaded, device(on))
    if edit:
        edit(passes)
    types = {entry["name"]: entry["dtype"] for entry in case["buffers"] if "dtype" in entry}
    results = execute(loaded, passes, device(on))
    return {name: _array(results[name], each, types.get(name)) for name, each in loaded.read.items()}


def dispatch(job, buffers, groups=(1, 1, 1), textures=(), samplers=(), **options):
    """`job` has the code under `code`. `buffers` is a case's list, or maps each slot or address to its contents."""
    case = {"jobs": [job], "dispatch": list(groups), "textures": textures, "samplers": samplers}
    return _by_place(buffers, run({**case, "buffers": _buffer_list(buffers)}, **options))


def draw(jobs, buffers=(), textures=(), samplers=(), on="vulkan", edit=None, overrides=None, **state):
    """By default three vertices, into a 4 x 4 target of floats named `colour` that starts as -1."""
    target = {"name": "colour", "format": "R32G32B32A32_SFLOAT", "clear": [-1] * 4}
    state = {"size": [4, 4], "vertices": 3, "targets": [target], **state}
    case = {"jobs": jobs, "buffers": _buffer_list(buffers), "textures": textures, "samplers": samplers, "draw": state}
    return _by_place(buffers, run(case, on, edit, **(overrides or {})))


def _buffer_list(buffers):
    if not isinstance(buffers, dict):
        return buffers
    return [
        {
            "name": str(place),
            "address" if isinstance(place, int) else "bind": place,
            "size" if isinstance(contents, int) else "file": contents,
        }
        for place, contents in buffers.items()
    ]


def _by_place(buffers, results):
    return results | {place: results[str(place)] for place in buffers} if isinstance(buffers, dict) else results


def _with_bytes(entry):
    file = entry.get("file")
    if isinstance(file, np.ndarray):
        return {"dtype": file.dtype, **entry, "file": file.tobytes()}
    return {**entry, "file": bytes(file)} if isinstance(file, bytearray) else entry


def _readable(case):
    state = case.get("draw", {})
    depth = [state.get("depth")] if state.get("samples", 1) == 1 else []
    entries = [*case["buffers"], *case["textures"], *state.get("targets", []), *depth]
    return [entry["name"] for entry in entries if entry and entry.get("samples", 1) == 1]


def _array(data, resource, dtype):
    if not isinstance(resource, Image):
        return np.frombuffer(data, dtype or (np.uint8 if len(data) % 4 else np.uint32))
    texel = parse_format(resource.format)
    if texel.block > 1 or (texel.depth and texel.stencil):
        return np.frombuffer(data, np.uint8)
    kind = "u" if texel.packed else {"SFLOAT": "f", "SINT": "i", "SNORM": "i"}.get(texel.numeric, "u")
    values = np.frombuffer(data, f"<{kind}{texel.size if texel.packed else texel.size // len(texel.channels)}")
    width, height, depth = resource.size
    return values if resource.levels > 1 else values.reshape((*[depth][: depth > 1], height, width, -1))
