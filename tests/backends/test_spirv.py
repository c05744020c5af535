"""Choices of the SPIR-V writer that no result on lavapipe shows."""

import re

import pytest

from shaderlift import Job, pipeline
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.resources import ADDRESSED, IMAGE, SHARED, STORAGE
from shaderlift.ir.shader import Shader
from support.tools import spirv_text, spirv_val


def text_of(b, **fields):
    b.shader.main = b.finish()
    job = Job(**fields)
    output, _ = pipeline.write(pipeline.lower(b.shader, job), job, "none")
    spirv_val(output)
    return spirv_text(output)


@pytest.mark.parametrize("words", [2, 4])
def test_vectors_and_device_addresses_have_types_of_their_own(words):
    b = Builder(Shader("cs"))
    buffers = [b.shader.add_resource(STORAGE, f"b{index}") for index in range(words)]
    memory = b.shader.add_resource(ADDRESSED, "memory")
    memory.array = 0
    loaded = b.load(memory, ops.ZERO, b.vector(b.load(buffers[1], ops.ZERO), ops.ZERO))
    for word in range(words):
        b.store(buffers[0], b.const(word), loaded)
    assert f"OpCompositeConstruct %v{words}uint" in text_of(b, vector_access=True)


@pytest.mark.parametrize(("kind", "semantics"), [(SHARED, 0x48), (IMAGE, 0x848)])
def test_a_barrier_orders_images_only_if_there_are_any(kind, semantics):
    b = Builder(Shader("cs"))
    b.shader.add_resource(kind, "other")
    b.store(b.shader.add_resource(STORAGE, "data"), ops.ZERO, ops.ONE)
    b.barrier(ops.WAIT_WORKGROUP | ops.ORDER_BUFFERS)
    assert f"OpControlBarrier %uint_2 %uint_2 %uint_{semantics}\n" in text_of(b)


def test_where_denormals_are_split_a_sum_or_product_that_flushes_is_an_fma():
    b = Builder(Shader("cs"))
    data = b.shader.add_resource(STORAGE, "data")
    x, y = b.load(data, ops.ZERO), b.load(data, ops.ONE)
    b.store(data, ops.ZERO, b.fmul(b.fsub(b.fadd(b.fmul(x, y, ops.KEEP), y, ops.FLUSH), x, ops.FLUSH), y, ops.FLUSH))
    text = text_of(b, denormals=[16], halves_keep_singles=True, split_denormals=True)
    assert text.count("OpFMul") == 1
    assert re.findall(r"Fma .*%float_(\w+)", text) == ["1", "n1", "n0"]
