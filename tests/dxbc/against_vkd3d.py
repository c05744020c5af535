"""Runs the compute and pixel shaders of a folder on generated inputs, translated by us and by libvkd3d-shader.

    PYTHONPATH=tests:benchmarks python -m dxbc.against_vkd3d FOLDER

Prints each shader whose results differ, and fails if there is one that `vkd3d_differences.py` does not explain.
"""

import argparse
import json
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from vkd3d import Compilation

import shaderlift
from dxbc.assembler import assemble
from dxbc.shaders import COVER_CODE, COVER_DECLARATIONS
from dxbc.vkd3d_differences import explain
from shaderlift.frontends.dxbc import decoder, tokens
from shaderlift.frontends.dxbc.container import Container
from shaderlift.frontends.dxbc.outline import Outline
from shaderlift.frontends.dxbc.views import letters
from shaderlift.ir.shader import Shader
from shaderlift.reflection import Binding
from shaderlift.runner import work
from shaderlift.runner.errors import RunError, UnsupportedError
from shaderlift.runner.guests.items import declared_format, empty
from shaderlift.runner.running import open_device
from shaderlift.runner.stages import bound_module
from shaderlift.runner.vulkan.device import VulkanDevice

CPU_SECONDS = 30
SIZE = 8
VARYINGS = 32
FORMATS = {"float": "R32G32B32A32_SFLOAT", "sint": "R32G32B32A32_SINT", "uint": "R32G32B32A32_UINT"}
THEIR_KINDS = {
    "ubos": "uniform_buffer",
    "separate_samplers": "sampler",
    "separate_images": "sampled_image",
    "images": "storage_image",
}
# vkd3d does not say what it needs.
THEIR_FEATURES = ["robustBufferAccess2", "robustImageAccess2", "shaderFloat64", "sampleRateShading"]


def vertex_shader(reflection):
    """Covers the target, and takes each of a pixel shader's inputs from three rows of cb0."""
    inputs = [(each.location, each.type) for each in reflection.inputs if not each.builtin]
    declarations = "".join(f"dcl_output o{location}.xyzw @{scalar};" for location, scalar in inputs)
    copies = "".join(f"mov o{location}.xyzw, cb0[v0.x + {3 * location}].xyzw;" for location, _ in inputs)
    before, after = (part.replace("o0.", "o31.") for part in (COVER_DECLARATIONS, COVER_CODE))
    return assemble(f"vs_5_0; dcl_constantbuffer cb0[96], dynamicIndexed; {before}; {declarations} {after}; {copies}")


class Inputs:
    """Seeded contents for each slot. Words of unknown type are floats or small integers, as `integers` says."""

    def __init__(self, code, reflection, integers):
        self.filter = "nearest" if any("int" in each.texel for each in reflection.resources) else "linear"
        self.integers = integers
        self.container = Container(code)
        self.roles = constant_roles(self.container)
        self.items = {}

    def words(self, slot, count, integers):
        random = np.random.default_rng(zlib.crc32(slot.encode()))
        floats = random.uniform(0.05, 1, count).astype(np.float32).view(np.uint32)
        return np.where(integers, random.integers(1, 8, count, np.uint32), floats)

    def item(self, binding, slot):
        if slot not in self.items:
            self.items[slot] = self.make(binding, slot)
        return self.items[slot]

    def make(self, binding, slot):
        if binding.descriptor == "sampler":
            return work.Sampler(self.filter, self.filter, self.filter, compare="less" if binding.compare else None)
        if binding.descriptor == "uniform_buffer":
            integers = np.full(4 * 4096, self.integers)
            for word, is_integer in self.roles.get(slot, {}).items():
                integers[word] = is_integer
            words = self.words(slot, len(integers), integers)
            return work.BufferView(work.Buffer(words[: binding.size // 4].tobytes()))
        if binding.descriptor == "storage_buffer":
            count = 1 if slot.endswith(".counter") else binding.origin.get("stride", 16) * 64
            return work.BufferView(work.Buffer(self.words(slot, count, self.integers or count == 1).tobytes()))
        texel = declared_format(binding) or ("D32_SFLOAT" if binding.compare else FORMATS[binding.texel])
        if binding.view == "buffer":
            return work.BufferView(
                work.Buffer(self.words(slot, 1024, binding.texel != "float").tobytes()), 0, None, texel
            )
        if "ms" in binding.view:
            return work.ImageView(work.Image(binding.view.replace("ms", ""), texel, (SIZE, SIZE, 1), samples=4))
        depth = 6 if "cube" in binding.view else 4 if binding.view == "3d" or "array" in binding.view else 1
        size = (SIZE, 1 if "1d" in binding.view else SIZE, depth)
        image = work.Image(binding.view, texel, size, 2 if binding.descriptor == "sampled_image" else 1)
        image.data = self.words(slot, image.byte_size // 4, binding.texel != "float").tobytes()
        return work.ImageView(image)

    def corners(self):
        integers = np.zeros((VARYINGS, 3, 4), bool)
        for element in self.container.signature(self.container.inputs):
            if 0 <= element.register < VARYINGS and element.component_type != 3:
                integers[element.register, :, [n for n in range(4) if element.mask >> n & 1]] = True
        return work.BufferView(work.Buffer(self.words("v", integers.size, integers.ravel()).tobytes()))


def constant_roles(container):
    """For each constant buffer, the words that an instruction reads as a number, and whether as an integer."""
    program, roles = decoder.Decoder(container), {}
    for at in program.starts():
        program.decode(at)
        for operand in program.operands[: program.count]:
            typed = operand.role in (decoder.FLOAT, decoder.SIGNED, decoder.UNSIGNED)
            if operand.kind == tokens.CONSTANT_BUFFER and typed and not operand.is_relative():
                register, row = (
                    (operand.index1, operand.index2) if program.model == 0x51 else (operand.index0, operand.index1)
                )
                words = roles.setdefault(f"cb{register}", {})
                for lane in range(4):
                    word = 4 * row + operand.component(lane)
                    words[word] = words.get(word, False) or operand.role != decoder.FLOAT
    return roles


def declared_slots(container):
    """By the name that instructions use, such as `t0`, the slot."""
    outline = Outline(container, decoder.Decoder(container), Shader("cs"), shaderlift.Job())
    outline.read()
    return {f"{letters(key & 31)}{key >> 5}": view.resource.slot for key, view in outline.views.by_register.items()}


def their_module(spirv, ours, reflection, inputs):
    """vkd3d names a variable for its register, and reads raw and structured buffers as texel buffers."""
    described = subprocess.run(["spirv-cross", "-", "--reflect"], input=spirv, capture_output=True, check=False)
    if described.returncode:
        raise RunError("vkd3d's module is malformed")
    descriptors = []
    bindings, slots = {each.slot: each for each in reflection.resources}, declared_slots(inputs.container)
    for section, kind in THEIR_KINDS.items():
        for entry in json.loads(described.stdout).get(section, []):
            name = variable_name(spirv, entry["binding"])
            binding = bindings.get(slots.get(name.split("_")[0], "") + ".counter" * name.endswith("_counter"))
            item = inputs.item(binding, binding.slot) if binding else empty(unused_binding(kind, entry))
            own_kind = kind
            if entry["type"].endswith("Buffer"):
                own_kind = "storage_texel_buffer" if section == "images" else "uniform_texel_buffer"
                item = replace(item, format=item.format or "R32_UINT")
            descriptors.append(work.Descriptor(entry["set"], entry["binding"], own_kind, [item]))
    return replace(ours, code=spirv, descriptors=descriptors, features=[*ours.features, *THEIR_FEATURES])


def unused_binding(kind, entry):
    """For a resource that only dead code uses."""
    prefix, view = re.fullmatch(r"([iu]?)(?:texture|sampler|image)(.*)|.*", entry["type"]).groups("")
    descriptor = "uniform_texel_buffer" if view == "Buffer" else kind
    texel = {"": "float", "i": "sint", "u": "uint"}[prefix]
    return Binding("", "", 0, 0, descriptor, 1, False, entry.get("block_size", 0), view.lower(), texel, "", False, {})


def variable_name(spirv, binding):
    words, at, names = np.frombuffer(spirv, np.uint32).tolist(), 5, {}
    while True:
        opcode, end = words[at] & 0xFFFF, at + (words[at] >> 16)
        if opcode == 5:  # OpName
            names[words[at + 1]] = spirv[4 * at + 8 : 4 * end].rstrip(b"\0").decode()
        elif opcode == 71 and words[at + 2 : end] == [33, binding]:  # OpDecorate Binding
            return names.get(words[at + 1], "")
        at = end


def results(host, module, reflection, inputs):
    """What a module wrote: words, and whether they may be floats."""
    written = [(each, inputs.item(each, each.slot)) for each in reflection.resources if each.written]
    read = {each.slot: item.buffer if isinstance(item, work.BufferView) else item.image for each, item in written}
    widths = {}
    if module.stage == "cs":
        step = work.Dispatch(module, (2, 2, 1))
    else:
        targets, depth = [None] * 8, None
        for output in reflection.outputs:
            if not output.builtin:
                image = read[f"o{output.location}"] = work.Image("2d", FORMATS[output.type], (SIZE, SIZE, 1))
                targets[output.location], widths[f"o{output.location}"] = work.Target(image), output.components
            elif output.builtin == "frag_depth":
                read["oDepth"] = work.Image("2d", "D32_SFLOAT", (SIZE, SIZE, 1))
                depth = work.DepthTarget(read["oDepth"], compare="always")
        vertices = shaderlift.translate(vertex_shader(reflection), host.job)
        first = bound_module(vertices.output, vertices.reflection, lambda _: [inputs.corners()])
        step = work.Draw([first, module], (SIZE, SIZE), 3, targets=targets, depth=depth, flip_y=True)
    data = host.device.run([step], list(read.values())).data
    found = {name: np.frombuffer(data[resource], np.uint32) for name, resource in read.items()}
    return found | {name: found[name].reshape(-1, 4)[:, :width].ravel() for name, width in widths.items()}


def difference(ours, theirs):
    for name, got in ours.items():
        want = theirs[name]
        with np.errstate(all="ignore"):
            x, y = got.view(np.float32), want.view(np.float32)
            # A word that reads as a denormal is most likely an integer, and must be the same.
            are_floats = np.maximum(abs(x), abs(y)) > 1e-30
            close = (
                are_floats & np.isclose(x, y, rtol=2e-3, atol=2e-4) | np.isnan(x) & np.isnan(y) | (x == 0) & (y == 0)
            )
        wrong = np.flatnonzero((got != want) & ~close)
        if len(wrong):
            at = wrong[0]
            first = f"[{at}] {got[at]:#x} ({x[at]:g}), not {want[at]:#x} ({y[at]:g})"
            return f"{name}: {len(wrong)} of {len(got)} words, first {first}"
    return ""


class Host:
    """A device, with the job for it."""

    def __init__(self, device, overrides):
        self.device = device
        self.job = shaderlift.Job(**device.stated_fields() | device.probed_fields() | {"samples": 1} | overrides)


def our_module(result, inputs):
    return bound_module(result.output, result.reflection, lambda each: [inputs.item(each, each.slot)])


def compare(host, their_host, code, report):
    """Gives a verdict and its detail. `report` is told whose code runs, in case that never returns."""
    report("vkd3d")
    spirv = Compilation(code)()
    if not spirv:
        return "not compared", "vkd3d refuses it"
    described = shaderlift.translate(code, their_host.job)
    if any(each.array != 1 for each in described.reflection.resources):
        return "not compared", "vkd3d 1.2 has no resource arrays"
    for integers in (True, False):
        inputs = Inputs(code, described.reflection, integers)
        try:
            report("shaderlift")
            result = shaderlift.translate(code, host.job)
            ours = our_module(result, inputs)
            report("vkd3d" if integers else "vkd3d again")
            theirs = their_module(spirv, our_module(described, inputs), described.reflection, inputs)
            want = results(their_host, theirs, described.reflection, inputs)
        except RunError as error:
            return "not compared", str(error)[:80]
        report("shaderlift")
        if detail := difference(results(host, ours, result.reflection, inputs), want):
            return "different", detail
    return "same", ""


def serve(paths, pipe, arguments):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    their_host = Host(VulkanDevice(), {})
    device = their_host.device if arguments.on == "vulkan" else open_device(arguments.on)
    host = Host(device, {"robust_buffers": False, "robust_images": False} if arguments.checked else {})
    for path in paths:
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            pipe.send(compare(host, their_host, path.read_bytes(), pipe.send))
        except UnsupportedError as error:
            pipe.send(("not compared", str(error)))
        except Exception as error:
            pipe.send(("failed", repr(error)[:200]))


def verdicts(paths, arguments):
    """From a process that is started again whenever a shader crashes or hangs it."""
    context, done = multiprocessing.get_context("spawn"), 0
    while done < len(paths):
        receiver, sender = context.Pipe(False)
        child = context.Process(target=serve, args=(paths[done:], sender, arguments))
        child.start()
        sender.close()
        running = "shaderlift"
        try:
            while done < len(paths):
                message = receiver.recv()
                if isinstance(message, str):
                    running = message
                else:
                    yield message
                    done += 1
        except EOFError:
            child.join()
            ending = "hangs" if child.exitcode == -signal.SIGPROF else "crashes"
            if running == "shaderlift":
                yield "failed", f"ours {ending}"
            elif running == "vkd3d again":
                yield "same", f"with integers; with floats vkd3d's {ending}"
            else:
                yield "not compared", f"vkd3d's {ending}"
            done += 1
        child.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--checked", action="store_true", help="check bounds in the shader, not in the device")
    parser.add_argument("--on", choices=["vulkan", "opengl"], default="vulkan", help="where ours runs")
    arguments = parser.parse_args()
    files = [file for path in arguments.paths for file in (sorted(path.rglob("*.dxbc")) if path.is_dir() else [path])]
    stages = (tokens.PIXEL, tokens.COMPUTE)
    files = [file for file in files if decoder.Decoder(Container(file.read_bytes())).stage in stages]
    tally = Counter()
    for file, (verdict, detail) in zip(files, verdicts(files, arguments), strict=True):
        if verdict in ("different", "failed"):
            reason = explain(file.read_bytes())
            print(f"{file}: {detail}" + (f" [{reason}]" if reason else ""), flush=True)
            verdict, detail = ("explained", reason) if reason else (verdict, "")
        tally[verdict, detail] += 1
    for (verdict, detail), count in sorted(tally.items()):
        print(f"{count:5} {verdict}{': ' * bool(detail)}{detail}")
    return int(any(verdict in ("different", "failed") for verdict, _ in tally))


if __name__ == "__main__":
    sys.exit(main())
