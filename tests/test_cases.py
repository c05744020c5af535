"""Runs the conformance cases, and compares with what their oracles gave."""

import os
from pathlib import Path

import numpy as np
import pytest

from support.cases import check_case, wrong_elements

ROOT = Path(os.environ.get("SHADERLIFT_CASES", Path(__file__).parent / "cases"))
CASES = sorted(path.parent for path in ROOT.glob("*/*/expect.json"))
OPENGL_CASES = [case for case in CASES if case.parent.name == "dxbc" or case.match("maxwell/[gn]_*")]


def name(case):
    return f"{case.parent.name}/{case.name}"


@pytest.mark.parametrize("case", CASES, ids=name)
def test_on_vulkan(case):
    check_case(case, "vulkan")


@pytest.mark.parametrize("case", OPENGL_CASES, ids=name)
def test_on_opengl(case):
    check_case(case, "opengl")


def test_every_guest_has_cases():
    assert {case.parent.name for case in CASES} == {"ampere", "dxbc", "maxwell", "rdna2"}


def test_the_comparison_sees_differences():
    got, want = np.array([[0.0, 1.1, 1.001, np.nan], [-0.0, 1.0, 1.0, -np.nan]], "<f4")
    assert list(wrong_elements(got, want, {})) == [0, 1, 2]
    assert list(wrong_elements(got, want, {"rel": 0.01})) == [1]
