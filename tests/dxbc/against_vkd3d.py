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
from dxbc.shaders import cover
from dxbc.vkd3d_differences import explain
from shaderlift.frontends.dxbc import decoder, tokens
from shaderlift.frontends.dxbc.container import Container
from shaderlift.frontends.dxbc.outline import Outline
from shaderlift.frontends.dxbc.views import letters
from shaderlift.ir.shader import Shader
from shaderlift.reflection import Binding
from shaderlift.runner import work
from shaderlift.runner.errors import RunError
from shaderlift.runner.guests.items import declared_format, empty
from shaderlift.runner.stages import bound_module
from shaderlift.runner.vulkan.device import VulkanDevice

SECONDS = 20
SIZE = 8
VARYINGS = 30
FORMATS = {"float": "R32G32B32A32_SFLOAT", "sint": "R32G32B32A32_SINT", "uint": "R32G32B32A32_UINT"}
THEIR_KINDS = {
    "ubos": "uniform_buffer",
    "separate_samplers": "sampler",
    "separate_images": "sampled_image",
    "images": "storage_image",
}
# vkd3d does not say what it needs.
THEIR_FEATURES = ["robustBufferAccess2", "robustImageAccess2", "shaderFloat64", "sampleRateShading"]
VERTICES = cover(
    f"dcl_constantbuffer cb0[{3 * VARYINGS}], dynamicIndexed;"
    + ";".join(f"dcl_output o{n}.xyzw" for n in range(1, VARYINGS)),
    "mov r1.x, v0.x;" + ";".join(f"mov o{n}.xyzw, cb0[r1.x + {3 * n}].xyzw" for n in range(1, VARYINGS)),
).replace("dcl_output_siv o0.xyzw", f"dcl_output o0.xyzw; dcl_output_siv o{VARYINGS}.xyzw")
VERTICES = VERTICES.replace("mov o0.xyzw, r0.xyzw", f"mov o{VARYINGS}.xyzw, r0.xyzw; mov o0.xyzw, cb0[v0.x].xyzw")


class Inputs:
    """Seeded contents for each slot. Words of unknown type are floats or small integers, as `integers` says."""

    def __init__(self, code, integers):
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
            return work.Sampler("linear", "linear", "linear", compare="less" if binding.compare else None)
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


def results(device, module, reflection, inputs, vertices):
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
        first = bound_module(vertices.output, vertices.reflection, lambda _: [inputs.corners()])
        step = work.Draw([first, module], (SIZE, SIZE), 3, targets=targets, depth=depth, flip_y=True)
    data = device.run([step], list(read.values())).data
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


def compare(device, vertices, code, fields, report):
    """Gives a verdict and its detail. `report` is told whose code runs, in case that never returns."""
    report("vkd3d")
    spirv = Compilation(code)()
    if not spirv:
        return "not compared", "vkd3d refuses it"
    result = shaderlift.translate(code, shaderlift.Job(**fields))
    if any(each.array != 1 for each in result.reflection.resources):
        return "not compared", "vkd3d 1.2 has no resource arrays"
    for integers in (True, False):
        inputs = Inputs(code, integers)
        ours = bound_module(result.output, result.reflection, lambda each, made=inputs: [made.item(each, each.slot)])
        try:
            report("vkd3d" if integers else "vkd3d again")
            want = results(
                device, their_module(spirv, ours, result.reflection, inputs), result.reflection, inputs, vertices
            )
        except RunError as error:
            return "not compared", str(error)[:80]
        report("shaderlift")
        if detail := difference(results(device, ours, result.reflection, inputs, vertices), want):
            return "different", detail
    return "same", ""


def serve(paths, pipe, overrides):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    device = VulkanDevice()
    fields = device.stated_fields() | device.probed_fields() | {"samples": 1} | overrides
    vertices = shaderlift.translate(assemble(VERTICES), shaderlift.Job(**fields))
    for path in paths:
        signal.alarm(SECONDS)
        try:
            pipe.send(compare(device, vertices, path.read_bytes(), fields, pipe.send))
        except Exception as error:
            pipe.send(("failed", repr(error)[:200]))


def verdicts(paths, overrides):
    """From a process that is started again whenever a shader crashes or hangs it."""
    context, done = multiprocessing.get_context("spawn"), 0
    while done < len(paths):
        receiver, sender = context.Pipe(False)
        child = context.Process(target=serve, args=(paths[done:], sender, overrides))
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
            ending = "hangs" if child.exitcode == -signal.SIGALRM else "crashes"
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
    arguments = parser.parse_args()
    files = [file for path in arguments.paths for file in (sorted(path.rglob("*.dxbc")) if path.is_dir() else [path])]
    stages = (tokens.PIXEL, tokens.COMPUTE)
    files = [file for file in files if decoder.Decoder(Container(file.read_bytes())).stage in stages]
    overrides = {"robust_buffers": False, "robust_images": False} if arguments.checked else {}
    tally = Counter()
    for file, (verdict, detail) in zip(files, verdicts(files, overrides), strict=True):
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
