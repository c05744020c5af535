"""What a host offers is used when the job says so, and the results are the same with it and without."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from shaderlift import Job, TranslationError, translate
from shaderlift.ir import idioms, ops
from support.cases import check_case
from support.kernels import Kernel
from support.tools import spirv_text, spirv_val

CASES = Path(__file__).parent.parent / "cases"


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("size", [1, 2])
def test_narrow_stores_leave_their_neighbours_alone(size, native):
    kernel = Kernel((64, 1, 1))
    b, kernel.rows = kernel.b, 2
    stores = {b.imul(kernel.thread(), b.const(3 * size)): kernel.load(0), b.const(size): b.const(0x1234)}
    for address, v in stores.items():
        idioms.store_narrow(b, kernel.target, idioms.word_index(b, address), address, size, v)
    module, _ = kernel.finish().translate(narrow_storage=native)
    assert ("OpAtomic" in spirv_text(module)) != native
    values = np.arange(64, dtype=np.uint32) * 0x01010307
    expected = np.zeros(512 // size, f"<u{size}")
    expected[:192:3], expected[1] = values, 0x1234 % 256**size
    assert kernel.run([values], narrow_storage=native) == expected.view(np.uint32).reshape(2, 64).tolist()


@pytest.mark.parametrize("by_address", [False, True])
@pytest.mark.parametrize("isa", ["maxwell", "ampere"])
def test_a_list_is_followed_through_either_form_of_the_address_map(isa, by_address):
    # In a process of its own, with the one subgroup size at which lavapipe 26.2 gets device addresses right.
    call = f"check_case(sys.argv[1], device_address={by_address})"
    command = [sys.executable, "-c", f"import sys; from support.cases import check_case; {call}"]
    narrow = os.environ | {"LP_NATIVE_VECTOR_WIDTH": "128"}
    subprocess.run([*command, CASES / isa / "k_pointer_list"], cwd=CASES.parent, env=narrow, check=True)
    slots = {binding.slot for binding in translated(CASES / isa / "k_pointer_list", device_address=by_address)[1]}
    assert "address_map" in slots
    assert ("guest_memory" in slots) != by_address


def test_hmma_becomes_a_cooperative_product():
    folder = CASES / "ampere" / "k_mma_network"
    assert "OpCooperativeMatrixMulAddKHR" in translated(folder, cooperative_matrix=True)[0]
    assert "Cooperative" not in translated(folder, cooperative_matrix=True, subgroup=64)[0]
    assert "Cooperative" not in translated(folder, cooperative_matrix=True, subgroup_stages=[])[0]
    check_case(folder, "reference", cooperative_matrix=True)


def test_glsl_does_without_what_only_vulkan_has():
    def glsl(name, **fields):
        (job,) = json.loads((CASES / "ampere" / name / "case.json").read_text("utf-8"))["jobs"]
        return translate((CASES / "ampere" / name / "cs.bin").read_bytes(), Job(**job | fields, target="glsl")).output

    assert glsl("k_f32_flush", narrow_storage=True) == glsl("k_f32_flush")
    assert glsl("k_mma_network", cooperative_matrix=True) == glsl("k_mma_network")
    with pytest.raises(TranslationError, match="OpenGL has no `device_address`"):
        glsl("k_pointer_list", device_address=True)


def translated(folder, **fields):
    """A valid module's text, and its bindings."""
    (job,) = json.loads((folder / "case.json").read_text("utf-8"))["jobs"]
    result = translate((folder / job["code"]).read_bytes(), Job.from_dict(job | fields))
    spirv_val(result.output, "vulkan1.1")
    return spirv_text(result.output), result.reflection.resources


def test_only_a_buffer_with_atomics_is_coherent():
    kernel = Kernel()
    kernel.b.atomic(ops.ATOMIC_ADD, kernel.target, ops.ZERO, kernel.load(0))
    assert spirv_text(kernel.finish().translate()[0]).count("Coherent") == 1
