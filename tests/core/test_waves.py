"""Wave ops give the same results on every host, under divergence and in partial waves."""

import os
import random

import pytest
from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.ports import GLOBAL_ID, LOCAL_ID
from support.kernels import Kernel

SEEDS = int(os.environ.get("SHADERLIFT_SEEDS", "150")) // 6
SHAPES = [(64, 1, 1), (40, 1, 1), (5, 3, 7), (160, 1, 1), (8, 1, 1)]


class Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.kernel = Kernel(self.rng.choice(SHAPES), self.rng.choice([32, 64]))
        self.b = self.kernel.b
        self.routine = self.make_routine()
        self.variables = [self.b.variable() for _ in range(3)]
        for row, variable in enumerate(self.variables):
            self.b.set(variable, self.kernel.load(row))
        self.statements(0, False)
        for row, variable in enumerate(self.variables):
            self.kernel.store(row, self.b.get(variable))
        self.kernel.finish()

    def make_routine(self):
        b = Builder(self.kernel.shader, name="count_odd")
        x = b.parameter(ops.U32)
        result = b.temporary(b.builtin(LOCAL_ID, 1))
        b.begin_if(b.ine(b.masked(x, 1), ops.ZERO))
        b.set(result, b.popcount(b.extract(b.ballot(ops.TRUE), 0)))
        b.end_if()
        return b.finish_routine([b.take(result), b.vote_all(b.ult(x, b.const(1 << 31)))])

    def value(self):
        return self.b.get(self.rng.choice(self.variables))

    def condition(self):
        return self.b.ine(self.b.field(self.value(), self.rng.randrange(28), self.rng.choice([1, 2, 4])), ops.ZERO)

    def from_active(self, lane, read):
        """What `read` gives, where that lane is running."""
        b = self.b
        active = b.ballot(ops.TRUE)
        word = b.select(b.ult(lane, b.const(32)), b.extract(active, 0), b.extract(active, 1))
        return b.select(b.ine(b.ubfe(word, b.masked(lane, 31), ops.ONE), ops.ZERO), read, ops.ONE)

    def wave_value(self):
        b, rng, x = self.b, self.rng, self.value()
        lane, flips = b.masked(self.value(), b.shader.wave - 1), rng.choice([1, 2, 3])
        beside = b.ixor(b.lane_id(), b.const(rng.choice([1, 8, 16])))
        return rng.choice(
            [
                lambda: b.extract(b.ballot(self.condition()), rng.randrange(2)),
                lambda: b.as_integer(b.vote_any(b.not_(self.condition()))),
                lambda: b.as_integer(b.vote_all(self.condition())),
                lambda: self.from_active(lane, b.ixor(b.shuffle(x, lane), b.shuffle(self.value(), lane))),
                lambda: self.from_active(beside, b.shuffle(x, beside)),
                lambda: self.from_active(b.ixor(b.lane_id(), b.const(flips)), b.quad(ops.QUAD_SWAP, x, flips)),
                lambda: self.from_active(b.offset(b.masked(b.lane_id(), ~3), flips), b.quad(ops.QUAD_READ, x, flips)),
                lambda: b.read_first(x),
                lambda: b.reduce(rng.randrange(ops.ATOMIC_XOR + 1), x),
                lambda: b.as_integer(b.lane_bit(x, self.value())),
                lambda: b.select(*b.call(self.routine, [x])[::-1], x),
                lambda: b.builtin(GLOBAL_ID, rng.randrange(3)),
                lambda: self.kernel.load(rng.randrange(3)),
            ]
        )()

    def statements(self, depth, in_loop):
        b, rng = self.b, self.rng
        for _ in range(rng.randint(1, 3) if depth else 5):
            kind = rng.choice(["wave", "wave", "plain", "if", "loop", "switch", "leave"] if depth < 3 else ["wave"])
            if kind in ("wave", "plain"):
                mixed = b.iadd(
                    b.imul(self.value(), b.const(0x9E3779B1)), self.wave_value() if kind == "wave" else ops.ONE
                )
                b.set(rng.choice(self.variables), mixed)
            elif kind == "leave":
                b.begin_if(b.not_(self.condition()))
                self.kernel.store(3, self.value())
                rng.choice([b.break_, b.continue_, b.return_] if in_loop else [b.return_])()
                b.end_if()
            else:
                getattr(self, f"make_{kind}")(depth + 1, in_loop)

    def make_if(self, depth, in_loop):
        self.b.begin_if(self.condition())
        self.statements(depth, in_loop)
        self.b.begin_else()
        self.statements(depth, in_loop)
        self.b.end_if()

    def make_loop(self, depth, _):
        b = self.b
        trips = b.temporary(b.field(self.value(), 9, 2))
        b.begin_loop()
        b.break_if(b.ieq(b.get(trips), ops.ZERO))
        b.set(trips, b.offset(b.get(trips), -1))
        self.statements(depth, True)
        b.end_loop()
        b.take(trips)

    def make_switch(self, depth, in_loop):
        # One label each: lanes with different selectors need not run a case together on a host.
        self.b.begin_switch(self.b.umin(self.b.field(self.value(), 5, 2), self.b.const(2)))
        for label in range(2):
            self.b.begin_case(vec[i64]([label]))
            self.statements(depth + 1, in_loop)
        self.b.begin_default()
        self.b.end_switch()


def prepared(seed):
    kernel, rng = Generator(seed).kernel, random.Random(seed)
    rows = [[rng.getrandbits(32) for _ in range(kernel.threads)] for _ in range(3)]
    return kernel, rows, kernel.interpret(rows)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_subgroup_size_gives_the_guests_result(seed):
    kernel, rows, expected = prepared(seed)
    for subgroup in (1, 4, 8, 16, 32, 64, 128):
        assert kernel.run(rows, "reference", subgroup=subgroup) == expected, subgroup


@pytest.mark.parametrize("on", ["vulkan", "opengl"])
@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_a_device_gives_the_guests_result(seed, on):
    kernel, rows, expected = prepared(seed)
    assert kernel.run(rows, on) == expected


def test_a_shader_that_only_asks_for_its_lane_needs_no_subgroup():
    kernel = Kernel((64, 1, 1))
    kernel.store(0, kernel.b.lane_id())
    kernel.b.ballot(kernel.b.ieq(kernel.load(0), ops.ZERO))
    _, reflection = kernel.finish().translate(subgroup=8)
    assert reflection.requires.subgroup == 0
    assert not [name for name in reflection.requires.properties if "SUBGROUP" in name]
    assert kernel.run([[0]]) == [[*range(32), *range(32)]]


def test_the_reflection_names_the_subgroup_and_the_flattened_workgroup():
    kernel = Kernel((5, 3, 7))
    kernel.store(0, kernel.b.read_first(kernel.load(0)))
    _, reflection = kernel.finish().translate("reference", subgroup=64)
    assert (reflection.requires.subgroup, reflection.workgroup_size) == (64, [105, 1, 1])
