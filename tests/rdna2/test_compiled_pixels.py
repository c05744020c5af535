"""Random pixel shaders, compiled by LLVM, that interpolate and choose descriptors under divergent control flow."""

import random
import subprocess

import numpy as np
import pytest

from rdna2.llvm import tool
from rdna2.programs import lifted_ops
from rdna2.state import COVERING, DATA, TABLE, buffer, image, pixel, pointer, sampler, shade, texture, words
from shaderlift.frontends.elf import Elf

Y, X = np.mgrid[:8, :8]
TEXELS = np.random.default_rng(0).integers(0, 200, (4, 4, 4))
PAGES = [texture(number, np.float32(texels)) for number, texels in enumerate(TEXELS)]
WORDS = np.random.default_rng(1).integers(0, 200, (4, 4)).astype(np.uint32)
BUFFERS_AT, SAMPLER_AT = 128, 192
DESCRIPTORS = words(*map(image, PAGES), *(buffer(DATA + 0x1000 + 16 * n, 16) for n in range(4)), sampler())
VARIABLES = 4


class Program:
    """Writes LLVM IR and, in step with it, a function of the variables and the active pixels that does the same."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def value(self, depth):
        kind = self.random.randrange(9 if depth else 4)
        if kind < 2:
            index = self.random.randrange(VARIABLES)
            return self.emit(f"load i32, ptr addrspace(5) %x{index}"), lambda state: state[index]
        if kind < 4:
            channel = kind - 2
            first = self.emit(f"call float @llvm.amdgcn.interp.p1(float %i, i32 {channel}, i32 0, i32 %m0)")
            whole = self.emit(
                f"call float @llvm.amdgcn.interp.p2(float {first}, float %j, i32 {channel}, i32 0, i32 %m0)"
            )
            return self.emit(f"fptoui float {whole} to i32"), lambda _: (X, Y)[channel]
        if kind < 7:
            name, apply = [("add", np.add), ("xor", np.bitwise_xor), ("mul", np.multiply)][kind - 4]
            (left, f), (right, g) = self.value(depth - 1), self.value(depth - 1)
            result = self.emit(f"and i32 {self.emit(f'{name} i32 {left}, {right}')}, 255")
            return result, lambda state: apply(f(state), g(state)) & 255
        place, at = self.small(depth - 1)
        if kind == 7:
            descriptor, which = self.descriptor(depth - 1, 4, BUFFERS_AT)
            offset = self.emit(f"shl i32 {place}, 2")
            loaded = self.emit(f"call i32 @llvm.amdgcn.raw.buffer.load.i32({descriptor}, i32 {offset}, i32 0, i32 0)")
            return loaded, lambda state: WORDS[which(state), at(state)].astype(np.int64)
        descriptor, which = self.descriptor(depth - 1, 8, 0)
        s = self.emit(
            f"call float @llvm.fma.f32(float {self.emit(f'uitofp i32 {place} to float')}, float 0.25, float 0.125)"
        )
        form = self.random.choice(["sample", "sample.lz"])
        operands = f"i32 1, float {s}, float 0.375, {descriptor}, {self.load(4, SAMPLER_AT)}, i1 0, i32 0, i32 0"
        texel = self.emit(f"call float @llvm.amdgcn.image.{form}.2d.f32.f32({operands})")
        return self.emit(f"fptoui float {texel} to i32"), lambda state: TEXELS[which(state), 1, at(state)]

    def small(self, depth):
        v, f = self.value(depth)
        return self.emit(f"and i32 {v}, 3"), lambda state: f(state) & 3

    def condition(self, depth):
        v, f = self.small(depth)
        bound = self.random.randrange(1, 4)
        return self.emit(f"icmp ult i32 {v}, {bound}"), lambda state: f(state) < bound

    def load(self, dwords, offset):
        address = self.emit(f"getelementptr i8, ptr addrspace(4) %table, i32 {offset}")
        return f"<{dwords} x i32> " + self.emit(
            f"load <{dwords} x i32>, ptr addrspace(4) {address}, !invariant.load !{{}}"
        )

    def descriptor(self, depth, dwords, start):
        kind, first, second = (self.random.randrange(4) for _ in range(3))
        if kind < 2:
            return self.load(dwords, start + 4 * dwords * first), lambda _: first
        if kind == 2:
            index, f = self.small(depth)
            return self.load(dwords, self.emit(f"add i32 {self.emit(f'mul i32 {index}, {4 * dwords}')}, {start}")), f
        truth, f = self.condition(depth)
        both = ", ".join(self.load(dwords, start + 4 * dwords * number) for number in (first, second))
        return f"<{dwords} x i32> " + self.emit(f"select i1 {truth}, {both}"), lambda state: np.where(
            f(state), first, second
        )

    def block(self, depth):
        steps = [self.statement(depth) for _ in range(self.random.randrange(1, 4))]
        return lambda state, active: [step(state, active) for step in steps]

    def statement(self, depth):
        kind, label = self.random.randrange(12 if depth else 6), f"l{len(self.lines)}"
        if kind < 6:
            index, (v, f) = self.random.randrange(VARIABLES), self.value(2)
            self.lines.append(f"store i32 {v}, ptr addrspace(5) %x{index}")
            return lambda state, active: np.copyto(state[index], f(state), where=active)
        if kind < 10:
            truth, f = self.condition(1)
            self.lines.append(f"br i1 {truth}, label %{label}t, label %{label}f\n{label}t:")
            taken = self.block(depth - 1)
            self.lines.append(f"br label %{label}e\n{label}f:")
            other = self.block(depth - 1)
            self.lines.append(f"br label %{label}e\n{label}e:")
            return lambda state, active: [
                arm(state, active & (mask == (arm is taken))) for mask in [f(state)] for arm in (taken, other)
            ]
        if kind == 10:
            v, f = self.value(1)
            self.lines.append(f"call void @llvm.amdgcn.kill(i1 {self.emit(f'icmp ne i32 {v}, 5')})")
            return lambda state, active: np.copyto(state[VARIABLES], 1, where=active & (f(state) == 5))
        trips, f = self.small(1)
        self.lines.append(f"br label %{label}p\n{label}p:\nbr label %{label}h\n{label}h:")
        self.lines.append(f"%{label}n = phi i32 [0, %{label}p], [%{label}m, %{label}c]")
        self.lines.append(
            f"br i1 {self.emit(f'icmp ult i32 %{label}n, {trips}')}, label %{label}b, label %{label}e\n{label}b:"
        )
        body = self.block(depth - 1)
        self.lines.append(
            f"br label %{label}c\n{label}c:\n%{label}m = add i32 %{label}n, 1\nbr label %{label}h\n{label}e:"
        )
        return lambda state, active: [body(state, active & (n < count)) for count in [f(state)] for n in range(3)]


def compiled(seed):
    """The code, its wave's size, and the colours that it must give."""
    program, wave = Program(seed), 32 << seed % 2
    for index in range(VARIABLES):
        program.lines += [f"%x{index} = alloca i32, addrspace(5)", f"store i32 {index}, ptr addrspace(5) %x{index}"]
    steps = [program.block(2) for _ in range(2)]
    loaded = [program.emit(f"load i32, ptr addrspace(5) %x{index}") for index in range(VARIABLES)]
    channels = ", ".join("float " + program.emit(f"uitofp i32 {v} to float") for v in loaded)
    head = "define amdgpu_ps void @main(ptr addrspace(4) inreg %table, i32 inreg %m0, float %i, float %j) {"
    tail = f"call void @llvm.amdgcn.exp.f32(i32 0, i32 15, {channels}, i1 1, i1 1)\nret void\n}}"
    target = ["--target=amdgcn-amd-amdpal", "-mcpu=gfx1030", "-nogpulib", *["-mwavefrontsize64"] * (wave == 64)]
    done = subprocess.run(
        [tool("clang"), *target, "-O2", "-w", "-c", "-x", "ir", "-", "-o", "-"],
        input="\n".join([head, *program.lines, tail]).encode(),
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode()
    state = [np.full((8, 8), index % VARIABLES) for index in range(VARIABLES + 1)]
    for step in steps:
        step(state, np.ones((8, 8), bool))
    file = Elf(done.stdout)
    return file.contents(file.section(".text")), wave, np.where(state[-1][..., None], -1, np.stack(state[:-1], -1))


def check(seed):
    code, wave, wanted = compiled(seed)
    job = pixel("", wave=wave, user=pointer(TABLE), memory={TABLE: DESCRIPTORS}) | {"code": code}
    place = np.pad(4 * COVERING[:, :2] + 4, ((0, 0), (0, 2)))
    memory = {TABLE: DESCRIPTORS, DATA + 0x1000: WORDS}
    found = shade(job, [place], memory=memory, textures=PAGES, size=[8, 8], overrides={"barycentrics": False})
    assert (found["colour"] == wanted).all()
    return job


@pytest.mark.parametrize("seed", range(12))
def test_a_random_pixel_shader(seed):
    check(seed)


@pytest.mark.parametrize("seed", [116, 144])
def test_weights_that_linger_through_a_loop_need_no_barycentrics(seed):
    check(seed)


@pytest.mark.parametrize("seed", [53, 118])
def test_a_load_from_one_address_under_a_mask_is_the_same_in_every_lane(seed):
    assert not {"vote_any", "shuffle"} & set(lifted_ops(check(seed)))
