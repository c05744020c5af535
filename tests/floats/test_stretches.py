"""Random programs with branches, loops and loads stay exact under guards on a host that flushes."""

import random

import numpy as np
import pytest

from floats.operands import agree, samples
from shaderlift import Job, pipeline
from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS
from shaderlift.ir.liveness import functions, liveness
from shaderlift.ir.tables.ieee import Mode
from shaderlift.ir.verify import verify
from shaderlift.passes.floats.denormals import split_fma
from shaderlift.passes.floats.terms import Real
from shaderlift.runner.vulkan.floats import behaves
from support.devices import device
from support.kernels import Kernel

THREADS, INPUTS = 32, 4
FLUSHING = {"denormals": [], "robust_buffers": True}
SPLIT = {"denormals": [16], "halves_keep_singles": True, "split_denormals": True, "robust_buffers": True}


def single(rng, fields):
    fraction = rng.choice([0, 1 << rng.randrange(23), 1 << 22 | 1, rng.getrandbits(23)])
    return rng.getrandbits(1) << 31 | rng.choice(fields) << 23 | fraction


def inputs(rng):
    """Most threads have one small input, around a check's threshold or below it."""
    rows = [[single(rng, [125, 127, 128]) for _ in range(THREADS)] for _ in range(INPUTS)]
    for thread in range(THREADS):
        for row in rng.sample(rows, rng.choice([1, 1, 2, 4])):
            row[thread] = single(rng, [0, 0, 0, 1, 26, 27, 28, 60, 64, 90, 91, 92])
    return rows


class Program:
    def __init__(self, rng, modes):
        self.rng, self.modes, self.kernel = rng, modes, Kernel((THREADS, 1, 1))
        self.b = self.kernel.b
        self.variables = [self.b.temporary(self.kernel.load(row)) for row in range(INPUTS)]
        self.block(3, False, 7)
        for variable in self.variables:
            self.kernel.store(self.kernel.rows, self.b.get(variable))
        self.kernel.finish()

    def value(self):
        b, rng = self.b, self.rng
        if rng.random() < 0.12:
            return b.const(single(rng, [0, 70, 100, 126, 127]))
        v = b.get(rng.choice(self.variables))
        return b.fneg(v) if rng.random() < 0.2 else v

    def condition(self):
        return self.b.fcompare(ops.FLT, self.value(), self.value(), self.rng.choice(self.modes))

    def expression(self):
        b, x, y, z, mode = self.b, self.value(), self.value(), self.value(), self.rng.choice(self.modes)
        estimate = b.fmul(x, y, ops.KEEP)
        forms = [
            lambda: b.ffma(x, y, z, mode),
            lambda: b.ffma(x, y, b.fmul(z, z, ops.KEEP), mode),
            lambda: b.ffma(b.ffma(b.fneg(estimate), z, x, ops.KEEP), y, estimate, ops.KEEP),
            lambda: b.fmul(x, y, mode),
            lambda: b.ffma(x, y, z, ops.KEEP | ops.UPWARD * (self.rng.random() < 0.3)),
            lambda: b.fsub(x, y, mode),
            lambda: b.fmax(x, y, mode),
            lambda: b.fsat(x, mode),
            lambda: b.unary(ops.CEIL, x, mode),
            lambda: b.load(self.kernel.source, b.select(self.condition(), self.kernel.thread(), ops.ONE)),
        ]
        return self.rng.choice(forms)()

    def block(self, depth, in_loop, length=3):
        b, rng = self.b, self.rng
        for _ in range(length):
            choice = rng.random()
            if choice < 0.18 and depth:
                b.begin_if(self.condition())
                self.block(depth - 1, in_loop)
                b.begin_else()
                self.block(depth - 1, in_loop, 1)
                b.end_if()
            elif choice < 0.28 and depth:
                trips = b.temporary(ops.ZERO)
                b.begin_loop()
                b.break_if(b.ieq(b.get(trips), b.const(2)))
                b.set(trips, b.offset(b.get(trips), 1))
                self.block(depth - 1, True)
                b.end_loop()
                b.take(trips)
            elif choice < 0.34 and in_loop:
                b.begin_if(self.condition())
                rng.choice([b.break_, b.continue_])()
                b.end_if()
            elif choice < 0.38:
                self.kernel.store(self.kernel.rows, self.value())
            else:
                b.set(rng.choice(self.variables), self.expression())


def lower_for_model(kernel, host, kept=0):
    """Then gives each op the mode that such a host would run it in, so that the interpreter stands for the host."""
    shader = pipeline.lower(kernel.shader, Job(**host))
    verify(shader, "lowering")
    for fn in functions(shader):
        for v in range(fn.size):
            op = fn.op(v)
            if TRAITS[op] & ops.HAS_MODE:
                flushes = op in (ops.FFMA, ops.FSAT) or ops.SQRT <= op <= ops.COS
                flushes |= shader.flushes_by_fma and op <= ops.FMUL and fn.detail(v) & ops.FLUSH != 0
                fn.set_head(v, op, fn.type(v), ops.FLUSH if flushes or not shader.kept_denormals | kept else ops.KEEP)
    return shader


def assert_same(got, want):
    """As numbers, since the bits of a NaN and the sign of a zero from `max` are the host's."""
    np.testing.assert_array_equal(*(np.array(rows, np.uint32).view(np.float32) for rows in (got, want)))


@pytest.mark.parametrize(
    "host", [FLUSHING, SPLIT, SPLIT | {"robust_buffers": False}], ids=["flushing", "split", "frail"]
)
@pytest.mark.parametrize("seed", range(8))
def test_on_a_model_of_the_host(seed, host):
    rng = random.Random(seed)
    kernel = Program(rng, [ops.KEEP] + [ops.KEEP, ops.FLUSH] * (seed % 2)).kernel
    rows = inputs(rng)
    want = kernel.interpret(rows)
    shader = lower_for_model(kernel, host)
    assert host["robust_buffers"] or not shader.speculates_loads
    assert_same(kernel.interpret(rows), want)


@pytest.mark.parametrize("seed", range(15, 21))
def test_on_the_device(seed):
    rng = random.Random(seed)
    kernel = Program(rng, [ops.KEEP] + [ops.KEEP, ops.FLUSH] * (seed % 2)).kernel
    rows = inputs(rng)
    assert_same(kernel.run(rows), kernel.interpret(rows))


@pytest.mark.parametrize("host", [FLUSHING, SPLIT], ids=["flushing", "split"])
@pytest.mark.parametrize("scale", [1.0, 2.0**-20, 2.0**-60])
def test_what_passes_the_checks_meets_no_denormal(scale, host):
    """Products that cancel to their last bit, from factors of every size."""
    fields = range(30, 128)
    factors = [field << 23 | 1 for field in fields]
    rows = [factors, factors, [Mode(32, 0).multiply(x, x) ^ 1 << 31 for x in factors]]
    kernel = Kernel((len(fields), 1, 1))
    b = kernel.b
    residual = b.ffma(*(kernel.load(row) for row in range(3)), ops.KEEP)
    kernel.store(0, b.ffma(residual, b.number(scale), ops.ZERO, ops.KEEP))
    want = kernel.finish().interpret(rows)
    assert any(0 < bits < 1 << 23 for bits in want[0])
    lower_for_model(kernel, host)
    assert kernel.interpret(rows) == want


def test_the_exact_fma_of_a_split_host():
    rows = [list(column) for column in zip(*samples(32, 100), strict=True)]
    kernel = Kernel((len(rows[0]), 1, 1))
    kernel.store(0, split_fma([Real(kernel.b, kernel.load(row)) for row in range(3)]).v)
    lower_for_model(kernel.finish(), SPLIT, 16)
    for got, operands in zip(kernel.interpret(rows)[0], zip(*rows), strict=True):
        assert agree(ops.FFMA, ops.F32, got, Mode(32, 0).fma(*operands), 0), operands


def doubling_until_one():
    kernel = Kernel((2, 1, 1))
    b = kernel.b
    x = b.temporary(kernel.load(0))
    b.begin_loop()
    b.break_if(b.fcompare(ops.FLE, b.number(1.0), b.get(x), ops.KEEP))
    b.set(x, b.ffma(b.get(x), b.number(255.0), b.get(x), ops.KEEP))
    b.end_loop()
    kernel.store(0, b.take(x))
    return kernel.finish()


def test_a_loop_that_flushing_would_keep_going_ends():
    assert doubling_until_one().run([[1, 0x3E800000]]) == [[0x41000000, 0x42800000]]


def test_the_usual_path_of_a_loop_has_no_slow_code():
    fn = lower_for_model(doubling_until_one(), SPLIT).main
    loops = [fn.scope(v) for v in range(fn.size) if fn.op(v) == ops.CALL]
    assert [(fn.op(loop), fn.op(fn.scope(loop))) for loop in loops] == [(ops.LOOP, ops.IF)]


def test_only_a_loop_that_floats_may_prolong_gets_another_exit():
    kernel = Kernel()
    b = kernel.b
    x, trips = b.temporary(kernel.load(0)), b.temporary(kernel.load(1))
    b.begin_loop()
    b.break_if(b.ieq(b.get(trips), ops.ZERO))
    b.set(trips, b.offset(b.get(trips), -1))
    b.set(x, b.ffma(b.get(x), b.get(x), b.get(x), ops.KEEP))
    b.end_loop()
    kernel.store(0, b.take(x))
    functions = [lower_for_model(each, SPLIT).main for each in (kernel.finish(), doubling_until_one())]
    assert [sum(fn.op(v) == ops.BREAK for v in range(fn.size)) for fn in functions] == [2, 3]


def test_a_refined_square_root_is_checked_only_where_it_is_tiny():
    kernel = Kernel((THREADS, 1, 1))
    b, x = kernel.b, kernel.load(0)
    inverse = b.unary(ops.RSQRT, x, ops.FLUSH)
    root, half = b.fmul(x, inverse, ops.FLUSH), b.fmul(inverse, b.number(0.5), ops.FLUSH)
    residual = b.ffma(b.fneg(root), root, x, ops.KEEP)
    kernel.store(0, b.ffma(residual, half, root, ops.KEEP))
    rng = random.Random(0)
    rows = [[single(rng, [0, 1, 20, 26, 27, 40, 54, 56, 127, 254]) & 0x7FFFFFFF for _ in range(THREADS)]]
    want = kernel.finish().interpret(rows)
    shader = lower_for_model(kernel, SPLIT)
    assert_same(kernel.interpret(rows), want)
    fn = shader.main
    checked = [fn.arg(v, 0) for v in range(fn.size) if fn.op(v) == ops.SHL and liveness(shader, fn).live(v)]
    assert sorted(fn.op(v) for v in checked) == [ops.FMUL, ops.LOAD]


def test_the_probe_tells_flushing_from_keeping():
    tiny = [5, 0x40000000, 5]
    assert behaves(device(), [(ops.FFMA, ops.FLUSH, tiny)], 0)
    assert not behaves(device(), [(ops.FFMA, ops.KEEP, tiny)], 0)
