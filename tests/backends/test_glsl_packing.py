"""Vectors and nested expressions must compute what the scalar IR does."""

import random

import numpy as np
import pytest
from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.backends.glsl import kinds
from shaderlift.ir import ops
from support.kernels import Kernel

VARIABLES = 8


class RandomVectorCode:
    """Vector instructions with any swizzle, their lanes in any order, between stores and inside control flow."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.kernel = Kernel()
        self.b = b = self.kernel.b
        self.registers = [b.variable() for _ in range(VARIABLES)]
        for row, register in enumerate(self.registers):
            b.set(register, self.kernel.load(row))
        self.block(depth=0, in_loop=False)
        for row, register in enumerate(self.registers):
            self.kernel.store(row, b.get(register))
        self.kernel.finish()

    def swizzle(self, width):
        if self.random.random() < 0.15:
            return [self.b.const(self.random.choice([0, 1, 7, 0xFFFFFFFF, 0x80000000])) for _ in range(width)]
        base = self.random.choice([0, 4])
        lanes = self.random.choice([range(4), [self.random.randrange(4)] * 4, self.random.choices(range(4), k=4)])
        return [self.b.get(self.registers[base + lane]) for lane in list(lanes)[:width]]

    def small_float(self, x):
        """Never zero, whose sign GLSL does not keep."""
        return self.b.to_float(self.b.ior(self.b.iand(x, self.b.const(255)), self.b.const(1)), False, 0)

    def instruction(self):
        b, width = self.b, self.random.randint(1, 4)
        operation = self.random.choice(
            [
                lambda x, y, z: x,
                lambda x, y, z: b.iadd(x, y),
                lambda x, y, z: b.isub(b.imul(x, y), z),
                lambda x, y, z: b.ixor(b.inot(x), b.umulhi(y, z)),
                lambda x, y, z: b.sar(x, b.iand(y, b.const(31))),
                lambda x, y, z: b.select(b.slt(x, y), z, b.ineg(x)),
                lambda x, y, z: b.fadd(self.small_float(x), b.fneg(self.small_float(y)), 0),
                lambda x, y, z: b.iadd(x, b.load(self.kernel.target, b.offset(self.kernel.thread(), VARIABLES * 16))),
            ]
        )
        b.origin += 8
        operands = list(zip(self.swizzle(width), self.swizzle(width), self.swizzle(width)))
        base = self.random.choice([0, 4])
        for lane in self.random.sample(range(width), width):
            b.origin += self.random.random() < 0.2
            b.set(self.registers[base + lane], operation(*operands[lane]))

    def condition(self):
        return self.b.ult(self.b.iand(self.b.get(self.random.choice(self.registers)), self.b.const(3)), self.b.const(2))

    def block(self, depth, in_loop):
        b = self.b
        for _ in range(self.random.randint(0, 4) if depth else 14):
            choice = self.random.randrange(12)
            if choice == 0:
                self.kernel.store(VARIABLES, b.get(self.random.choice(self.registers)))
            elif choice == 1 and in_loop:
                b.begin_if(self.condition())
                self.random.choice([b.break_, b.continue_])()
                b.end_if()
            elif choice in (2, 3, 4) and depth < 3:
                [self.branch, self.loop, self.switch][choice - 2](depth + 1, in_loop)
            else:
                self.instruction()

    def branch(self, depth, in_loop):
        self.b.begin_if(self.condition())
        self.block(depth, in_loop)
        self.b.begin_else()
        self.block(depth, in_loop)
        self.b.end_if()

    def loop(self, depth, _):
        b, counter = self.b, self.b.variable()
        b.set(counter, b.const(0))
        b.begin_loop()
        b.break_if(b.ule(b.const(3), b.get(counter)))
        b.set(counter, b.iadd(b.get(counter), b.const(1)))
        self.block(depth, in_loop=True)
        b.end_loop()

    def switch(self, depth, in_loop):
        b = self.b
        b.begin_switch(b.iand(b.get(self.random.choice(self.registers)), b.const(3)))
        for labels in ([0], [1, 3], []):
            b.begin_case(vec[i64](labels))
            self.block(depth, in_loop)
        b.end_switch()


@pytest.mark.parametrize("seed", range(40))
def test_random_vector_code(seed):
    kernel = RandomVectorCode(seed).kernel
    rows = np.random.default_rng(seed).integers(0, 1 << 32, (VARIABLES, kernel.threads), np.uint32)
    assert kernel.run(rows, on="opengl") == kernel.interpret(rows)


def test_the_random_code_is_packed():
    text = "".join(RandomVectorCode(seed).kernel.translate("opengl")[0].decode() for seed in range(5))
    assert text.count("vec4 v") > 5


def test_float_literals_keep_their_bits():
    edges = [0x80000000, 1, 0x007FFFFF, 0x00800000, 0x7F7FFFFF, 0x7F800000, 0xFFC00001, 0x15AE43FD, 0x4F800000]
    for bits in [*edges, *np.random.default_rng(0).integers(0, 1 << 32, 2000).tolist()]:
        text = kinds.float_literal(bits)
        if text.startswith("uintBitsToFloat("):
            assert int(text[16:-2], 16) == bits
        else:
            assert np.float32(text).view(np.uint32) == bits and ("." in text or "e" in text)
    assert [kinds.float_literal(bits) for bits in (0x3DCCCCCD, 0x3F800000, 0)] == ["0.1", "1.0", "0.0"]


@pytest.mark.parametrize("through", ["condition", "minimum"])
def test_exact_arithmetic_stays_exact_wherever_it_is_read(through):
    """A driver that is free to do so turns (x + y) - y into x."""
    kernel = Kernel()
    b, x, y = kernel.b, kernel.load(0), kernel.load(1)
    rounded = b.fadd(b.fadd(x, y, 0), b.fneg(y), 0)
    if through == "minimum":
        result = b.fmin(rounded, y, 0)
    else:
        result = b.select(b.fcompare(ops.FEQ, rounded, b.const(0), 0), kernel.load(2), kernel.load(3))
    kernel.store(0, result)
    kernel.store(1, result)
    rows = np.repeat(np.array([[1], [2**30], [3], [4]], np.float32).view(np.uint32), kernel.threads, axis=1)
    assert kernel.finish().run(rows, on="opengl") == kernel.interpret(rows)
