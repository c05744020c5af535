"""Runs the conformance cases through `shaderlift run`, and compares with what their oracles gave."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from shaderlift.cli.main import main

ROOT = Path(os.environ.get("SHADERLIFT_CASES", Path(__file__).parent / "cases"))
CASES = sorted(path.parent for path in ROOT.glob("*/*/expect.json"))
OPENGL_CASES = [case for case in CASES if case.parent.name == "dxbc" or case.match("maxwell/[gn]_*")]
TYPES = {"u8": "<u1", "u16": "<u2", "u32": "<u4", "f16": "<f2", "f32": "<f4", "f64": "<f8"}


def name(case):
    return f"{case.parent.name}/{case.name}"


def wrong_elements(got, want, tolerance):
    """Indices where the bits differ, unless both are NaN or the case states a tolerance that covers it."""
    got, want = (np.frombuffer(data, TYPES[tolerance["as"]]) for data in (got, want))
    assert got.shape == want.shape
    right = got.view(f"<u{got.itemsize}") == want.view(f"<u{got.itemsize}")
    absolute, relative = tolerance.get("abs", 0), tolerance.get("rel", 0)
    with np.errstate(all="ignore"):
        got, want = got.astype(float), want.astype(float)
        right |= np.isnan(got) & np.isnan(want)
        if absolute or relative:
            right |= np.isfinite(want) & (abs(got - want) <= absolute + relative * abs(want))
    return [(int(at), got[at], want[at]) for at in np.flatnonzero(~right)[:5]]


def check(case, host, out):
    assert main(["run", str(case / "case.json"), "-o", str(out), "--on", host]) == 0
    for output in json.loads((case / "expect.json").read_text())["outputs"]:
        got, want = (out / f"{output['name']}.bin").read_bytes(), (case / output["file"]).read_bytes()
        assert wrong_elements(got, want, output) == [], output["name"]


@pytest.mark.parametrize("case", CASES, ids=name)
def test_on_vulkan(case, tmp_path):
    check(case, "vulkan", tmp_path)


@pytest.mark.parametrize("case", OPENGL_CASES, ids=name)
def test_on_opengl(case, tmp_path):
    check(case, "opengl", tmp_path)


def test_the_comparison_sees_differences():
    def floats(*values):
        return np.array(values, "<f4").tobytes()

    assert {case.parent.name for case in CASES} == {"ampere", "dxbc", "maxwell", "rdna2"}
    assert wrong_elements(floats(0.0), floats(-0.0), {"as": "f32"})
    assert wrong_elements(floats(1.1), floats(1.0), {"as": "f32", "rel": 0.01})
    assert not wrong_elements(floats(1.001, np.nan), floats(1.0, -np.nan), {"as": "f32", "rel": 0.01})
