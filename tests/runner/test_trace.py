"""`shaderlift run --trace`: one lane's values, under the guest's instructions."""

import json
from pathlib import Path

import pytest

from dxbc.assembler import assemble
from dxbc.shaders import RGBA, cover
from shaderlift.cli.main import main
from support.cases import differences

CASES = Path(__file__).parents[1] / "cases"
PIXEL = """ps_5_0; dcl_input_ps_siv linear noperspective v0.xy, position; dcl_output o0.x; dcl_temps 1
    mul r0.x, v0.x, v0.y; lt r0.y, l(8.0), r0.x; discard_nz r0.y; add o0.x, r0.x, l(1.0); ret"""
LOOP = """cs_5_0; dcl_uav_raw u0; dcl_input vThreadID.x; dcl_temps 2; dcl_thread_group 2, 1, 1
    mov r0.x, vThreadID.x; loop; imul null, r0.x, r0.x, l(3); ult r0.y, l(50), r0.x; ieq r0.z, r0.x, l(0)
    or r0.y, r0.y, r0.z; breakc_nz r0.y; endloop; utod r1.xy, r0.x; store_raw u0.xy, l(0), r1.xyxx; ret"""


@pytest.fixture
def trace(tmp_path, capfd):
    """The lines that are printed, without offsets and indentation, and the messages."""

    def trace(stages, state, lane, on="vulkan"):
        for text in stages:
            (tmp_path / text[:2]).write_bytes(assemble(text))
        (tmp_path / "case.json").write_text(json.dumps({"jobs": [{"code": text[:2]} for text in stages], **state}))
        assert main(["run", str(tmp_path), "-o", str(tmp_path / "out"), "--trace", lane, "--on", on]) == 0
        printed, messages = capfd.readouterr()
        return [line.rpartition("*/")[2].strip() for line in printed.splitlines()], messages

    return trace


def draw(**state):
    return {"draw": {"size": [4, 4], "vertices": 3, "targets": [{"name": "colour", "format": RGBA}], **state}}


@pytest.mark.parametrize("on", ["vulkan", "opengl"])
def test_a_pixel_has_a_run_for_each_primitive(trace, on):
    lines, _ = trace([cover(), PIXEL], draw(instances=2), "2,1", on)
    assert [line for line in lines if line.startswith("run")] == ["run 1 of 2", "run 2 of 2"]
    assert lines[lines.index("mul r0.x, v0.x, v0.y") + 1] == "fmul = 0x40700000 (3.75)"
    assert lines.count("store_output = 0x40980000 (4.75)") == 2


def test_a_trace_ends_at_a_discard(trace):
    assert trace([cover(), PIXEL], draw(), "3,3")[0][-2:] == ["discard_nz r0.y", "demote = true"]


def test_a_vertex(trace):
    lines, _ = trace([cover(), PIXEL], draw(), "1")
    assert [line.split()[-1] for line in lines if line.startswith("store_output")][:2] == ["(-1)", "(3)"]


def test_a_pixel_that_is_not_drawn(trace):
    assert trace([cover(), PIXEL], draw(), "9,0") == ([], "note: the traced lane did not run\n")


@pytest.mark.parametrize("on", ["vulkan", "opengl", "reference"])
def test_a_thread_of_a_later_workgroup_through_a_loop(trace, on):
    lines, _ = trace([LOOP], {"dispatch": [2, 1, 1], "buffers": [{"name": "out", "bind": "u0", "size": 8}]}, "3", on)
    assert [line.split()[-1] for line in lines if line.startswith("imul =")] == ["(9)", "(27)", "(81)"]
    assert "u2f = 0x4054400000000000 (81)" in lines


@pytest.mark.parametrize("case", ["maxwell/k_warp_divergent", "ampere/k_histogram", "rdna2/k_int_dot_w32"])
def test_tracing_changes_no_result(case, tmp_path, capfd):
    assert main(["run", str(CASES / case), "-o", str(tmp_path), "--trace"]) == 0
    assert "    load = " in capfd.readouterr().out
    assert not differences(CASES / case, {path.stem: path.read_bytes() for path in tmp_path.iterdir()})
