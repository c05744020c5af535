"""Merging accesses into vectors changes no result."""

import random

import numpy as np
import pytest

from shaderlift import Job, pipeline
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.liveness import liveness
from shaderlift.ir.resources import STORAGE
from shaderlift.ir.shader import Shader
from shaderlift.runner.stages import bound_module
from shaderlift.runner.work import Buffer, BufferView, Dispatch
from support.devices import device

WORDS = 22


def program(accesses, robust):
    """Each access is whether it stores, which of two aliases it uses, which of two indices, and a distance."""
    shader = Shader("cs")
    shader.relies_on_robust_buffers = robust
    first, second, log = (shader.add_resource(STORAGE, name) for name in ("first", "second", "log"))
    first.aliased = second.aliased = True
    b = Builder(shader)
    bases, loaded = [b.load(log, ops.ZERO), b.load(log, b.const(4))], []
    for step, (stores, alias, base, distance) in enumerate(accesses):
        memory, word = (first, second)[alias], b.offset(bases[base], distance)
        if stores:
            b.store(memory, word, b.const(1000 + step))
        else:
            loaded.append(b.load(memory, word))
    for index, v in enumerate(loaded):
        b.store(log, b.const(2 * index), v)
    shader.main = b.finish()
    return pipeline.lower(shader, Job(vector_access=True))


def expected(accesses, bases):
    """None stands for a load out of bounds after a store there, which lavapipe may forward to it."""
    memory, loaded = dict(enumerate(range(1, WORDS + 1))), []
    for step, (stores, _, base, distance) in enumerate(accesses):
        word = bases[base] + distance
        if stores:
            memory[word] = 1000 + step if word < WORDS else None
        else:
            loaded.append(memory.get(word, 0))
    return [memory[word] for word in range(WORDS)], loaded


def vector_ops(shader):
    fn = shader.main
    live = [v for v in range(fn.size) if liveness(shader, fn).live(v)]
    return [(fn.op(v), fn.detail(v)) for v in live if fn.op(v) in (ops.LOAD_VECTOR, ops.STORE_VECTOR)]


@pytest.mark.parametrize("seed", range(8))
def test_runs_that_overlap_are_unaligned_or_leave_the_buffer(seed):
    rng, robust, accesses = random.Random(seed), seed % 2 == 1, []
    for _ in range(14):
        kind, start = [rng.getrandbits(1) for _ in range(3)], rng.choice([0, 0, 2, 4])
        distances = rng.sample(range(start, start + 4), rng.choice([1, 2, 3, 4, 4]))
        at = rng.randint(max(0, len(accesses) - 1), len(accesses))
        accesses[at:at] = [(*kind, distance) for distance in distances]
    shader = program(accesses, robust)
    assert vector_ops(shader)
    output, reflection = pipeline.write(shader, Job(), "maxwell")
    for bases in [(0, 0), (4, 8), (1, 2), (6, 4)] + [(16, 20), (1 << 20, 0)] * robust:
        memory = Buffer(np.arange(1, WORDS + 1, dtype=np.uint32).tobytes())
        log = Buffer(np.array([bases[0], 0, 0, 0, bases[1]] + [0] * 128, np.uint32).tobytes())
        views = {"first": BufferView(memory), "second": BufferView(memory), "log": BufferView(log)}
        module = bound_module(output, reflection, lambda binding, views=views: [views[binding.slot]])
        data = device().run([Dispatch(module, (1, 1, 1))], [memory, log]).data
        final, loaded = expected(accesses, bases)
        assert np.frombuffer(data[memory], np.uint32).tolist() == final
        logged = np.frombuffer(data[log], np.uint32)[::2].tolist()
        assert [None if want is None else got for want, got in zip(loaded, logged)] == loaded


def test_what_is_merged():
    def merged(stores, *distances):
        return vector_ops(program([(stores, 0, 0, distance) for distance in distances], False))

    assert merged(False, 3, 0, 1, 2, 4, 5, 6) == [(ops.LOAD_VECTOR, 4)] * 2
    assert merged(True, 0, 1, 2, 3, 4, 5, 6) == [(ops.STORE_VECTOR, 4), (ops.STORE_VECTOR, 2)]
    assert merged(True, 0, 2, 5) == []


def four_stores(step, granule=1, places=(0, 0, 0, 0)):
    """The live ops of a robust shader that stores four words from `step` times a loaded index on."""
    shader = Shader("cs")
    shader.relies_on_robust_buffers = True
    memory = shader.add_resource(STORAGE, "data")
    memory.granule = granule
    b = Builder(shader)
    base = b.imul(b.load(memory, ops.ZERO), b.const(step))
    for word, place in enumerate(places):
        b.store(memory, b.offset(base, word), ops.ONE, ops.NONE, place << ops.PLACE_SHIFT)
    shader.main = b.finish()
    fn = pipeline.lower(shader, Job(vector_access=True)).main
    return vector_ops(shader), any(fn.op(v) == ops.IF and liveness(shader, fn).live(v) for v in range(fn.size))


def test_a_vector_that_is_aligned_and_cannot_be_cut_needs_no_test():
    whole = [(ops.STORE_VECTOR, 4)]
    assert four_stores(4) == four_stores(4, granule=6) == four_stores(1, granule=4) == (whole, True)
    assert four_stores(4, granule=8) == four_stores(1, places=(4, 5, 6, 7)) == (whole, False)
    assert four_stores(1, places=(2, 3, 2, 3)) == four_stores(1, places=(6, 7, 4, 5)) == (whole, True)


def test_an_index_that_steps_by_an_odd_size_gets_narrower_vectors():
    assert four_stores(6)[0] == [(ops.STORE_VECTOR, 2)] * 2
    assert four_stores(11) == ([], False)
