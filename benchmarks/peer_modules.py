"""Runs another compiler's SPIR-V on a case's resources, in place of ours."""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from array import array
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from shaderlift.runner.case import Case, bound_at
from shaderlift.runner.vulkan.device import VulkanDevice
from shaderlift.runner.work import Buffer, BufferView, Combined, Descriptor, Dispatch, ImageView, Module, Pass, Sampler

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from support.cases import differences, tags

__all__ = ["differences", "tags"]

PEERS = Path(os.environ.get("SHADERLIFT_PEERS", Path(tempfile.gettempdir(), "shaderlift-peers")))
"""Compiled peers are kept here, so that the machine with the GPU needs neither glslang nor vkd3d."""

_FEATURES = """shaderFloat64 shaderInt64 shaderClipDistance shaderCullDistance shaderImageGatherExtended imageCubeArray
    shaderDrawParameters fragmentStoresAndAtomics vertexPipelineStoresAndAtomics shaderDemoteToHelperInvocation
    shaderStorageImageReadWithoutFormat shaderStorageImageWriteWithoutFormat geometryShader tessellationShader
    sampleRateShading dynamicRendering independentBlend subgroupSizeControl computeFullSubgroups"""
_GLSL_STAGES = {"vs": "vert", "hs": "tesc", "ds": "tese", "gs": "geom", "ps": "frag", "cs": "comp"}
_DEKO3D_HANDLES = {"vs": 0x10, "hs": 0x1B0, "ds": 0x350, "gs": 0x4F0, "ps": 0x690, "cs": 0xA0}
_SPAN = 100  # Each kind of resource is shifted to bindings of its own.


class Variable(NamedTuple):
    name: str
    set: int
    binding: int
    kind: str


class UnusableError(Exception):
    """The peer cannot stand in for this case."""


def variables(module: bytes) -> Iterator[Variable]:
    """The descriptors that a module declares."""
    words, at = array("I", module), 5
    names, types, decorations, found = {}, {}, {}, []
    while at < len(words):
        opcode, operands = words[at] & 0xFFFF, words[at + 1 : at + (words[at] >> 16)]
        at += words[at] >> 16
        if opcode == 5:  # Name
            names[operands[0]] = operands[1:].tobytes().rstrip(b"\0").decode()
        elif opcode == 71:  # Decorate
            decorations[operands[0], operands[1]] = operands[-1]
        elif 25 <= opcode <= 32:  # TypeImage to TypePointer
            types[operands[0]] = (opcode, *operands[1:])
        elif opcode == 59 and (operands[1], 33) in decorations:  # A Variable with a Binding
            found.append(operands)
    for pointer, variable, storage, *_ in found:
        pointee = types[pointer][2]
        shape = types[pointee]
        if shape[0] == 30:  # A structure: in StorageBuffer, a BufferBlock, or else uniform
            kind = "storage_buffer" if storage == 12 or (pointee, 3) in decorations else "uniform_buffer"
        elif shape[0] == 25 and shape[2] == 5:  # An image whose dimension is Buffer
            kind = "storage_texel_buffer" if shape[6] == 2 else "uniform_texel_buffer"
        elif shape[0] == 25:
            kind = "storage_image" if shape[6] == 2 else "sampled_image"
        else:
            kind = {26: "sampler", 27: "combined_image_sampler"}.get(shape[0], "array")
        yield Variable(names.get(variable, ""), decorations.get((variable, 34), 0), decorations[variable, 33], kind)


def cached(key: bytes, compile_it: Callable[[], bytes]) -> bytes:
    path = PEERS / f"{hashlib.sha256(key).hexdigest()[:24]}.spv"
    if not path.exists():
        module = compile_it()
        valid = module and not subprocess.run(["spirv-val", "-"], input=module, capture_output=True).returncode
        PEERS.mkdir(parents=True, exist_ok=True)
        path.write_bytes(module if valid else b"")
    if not path.stat().st_size:
        raise UnusableError("the peer gives no valid module")
    return path.read_bytes()


def _glslang(stage: str, source: str, options: list[str]) -> bytes:
    def compile_it() -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "peer.spv")
            command = ["glslang", "-V", "--stdin", "-S", _GLSL_STAGES[stage], "-o", str(output), *options]
            subprocess.run(command, input=source.encode(), capture_output=True)
            return output.read_bytes() if output.exists() else b""

    return cached(json.dumps([stage, source, options]).encode(), compile_it)


def _shifts(*kinds: str) -> list[str]:
    return [word for index, kind in enumerate(kinds) for word in (f"--shift-{kind}-binding", str(index * _SPAN))]


def _item(case: Case, stage: str, slot: str, kind: str) -> BufferView | ImageView | Sampler | Combined:
    if kind == "sampler" and (sampler := bound_at(case.samplers, slot, stage)):
        return sampler.sampler
    if kind.endswith("buffer") and (buffer := bound_at(case.buffers, slot, stage)):
        if kind == "uniform_buffer":
            return BufferView(Buffer(buffer.data.ljust(0x10000, b"\0")))
        return replace(buffer.view, format=(buffer.view.format or "R32_UINT") if "texel" in kind else None)
    if "image" in kind and (texture := bound_at(case.textures, slot, stage)):
        samplers = {each.name: each.sampler for each in case.samplers}
        view = ImageView(texture.image)
        return Combined(view, samplers.get(texture.sampler, Sampler())) if kind.startswith("combined") else view
    raise UnusableError(f"the case has no {kind} at {slot}")


def _module(ours: Module, code: bytes, item: Callable[[Variable], object]) -> Module:
    descriptors = [Descriptor(each.set, each.binding, each.kind, [item(each)]) for each in variables(code)]
    return Module(ours.stage, code, descriptors)


def from_vkd3d(case: Case, ours: Module, code: bytes) -> Module:
    """vkd3d names each variable after its register."""

    def item(variable: Variable) -> object:
        register = re.match(r"[a-z]*\d*", variable.name)[0]
        return _item(case, ours.stage, register + ".counter" * ("counter" in variable.name), variable.kind)

    return _module(ours, code, item)


def from_source(folder: Path, case: Case, ours: Module) -> Module:
    """The HLSL or GLSL that a Direct3D or deko3d case was made from, compiled by glslang."""
    stage = ours.stage
    if (folder / "source.hlsl").exists():
        options = ["-D", "-e", "main", "--source-entrypoint", stage, "--hlsl-iomap", "--auto-map-locations"]
        options += ["--auto-map-bindings"] + _shifts("cbuffer", "texture", "sampler", "uav")
        code = _glslang(stage, (folder / "source.hlsl").read_text("utf-8"), options)

        def register(variable: Variable) -> object:
            group, number = divmod(variable.binding, _SPAN)
            return _item(case, stage, f"{('cb', 't', 's', 'u')[group]}{number}", variable.kind)

        return _module(ours, code, register)
    path = folder / f"source.{_GLSL_STAGES[stage]}"
    if not path.exists() or "deko3d" not in tags(folder):
        raise UnusableError("no source that glslang compiles")

    def handle(variable: Variable) -> object:
        group, number = divmod(variable.binding, _SPAN)
        table = _DEKO3D_HANDLES[stage]
        if group < 3:
            slots = f"c{2 + number}", f"c0+{table + 4 * number:#x}", f"c0+{table + 0x80 + 4 * number:#x}"
            return _item(case, stage, slots[group], variable.kind)
        descriptor = bound_at(case.buffers, "c0", stage).data[table + 0xA0 + 16 * number :]
        return case.heap.view(int.from_bytes(descriptor[:8], "little"))

    source = re.sub(r"gl_(Vertex|Instance)ID", r"gl_\1Index", path.read_text("utf-8"))
    return _module(ours, _glslang(stage, source, _shifts("UBO", "combined-sampler", "image", "ssbo")), handle)


def with_modules(work: Pass, modules: list[Module], device: VulkanDevice, *more: str) -> Pass:
    """The pass with these modules, and with the features that any of them may use."""
    common = [feature for feature in [*_FEATURES.split(), *more] if device.adapter.has(feature)]
    modules = [replace(module, features=[*module.features, *common]) for module in modules]
    return replace(work, module=modules[0]) if isinstance(work, Dispatch) else replace(work, modules=modules)
