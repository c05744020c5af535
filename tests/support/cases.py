"""Runs a case's folder in this process and compares what it gives with `expect.json`."""

import json
from pathlib import Path

import numpy as np

from shaderlift.runner.loading import load_case
from shaderlift.runner.running import execute, prepare
from support.devices import device

_TYPES = {"u8": "<u1", "u16": "<u2", "u32": "<u4", "f16": "<f2", "f32": "<f4", "f64": "<f8"}


def tags(folder):
    return set(json.loads(Path(folder, "expect.json").read_text("utf-8")).get("tags", []))


def wrong_elements(got, want, spec):
    """The indices at which two arrays differ by more than an output's tolerance."""
    bits = f"<u{want.itemsize}"
    right = got.view(bits) == want.view(bits)
    absolute, relative = spec.get("abs", 0), spec.get("rel", 0)
    with np.errstate(all="ignore"):
        got, want = got.astype(float), want.astype(float)
        right |= np.isnan(got) & np.isnan(want)
        if absolute or relative:
            right |= np.isfinite(want) & (abs(got - want) <= absolute + relative * abs(want))
    return np.flatnonzero(~right)


def differences(folder, results, shown=3):
    """A line for each output that is not as expected."""
    lines = []
    for spec in json.loads(Path(folder, "expect.json").read_text("utf-8"))["outputs"]:
        name, kind = spec["name"], _TYPES[spec["as"]]
        got, want = np.frombuffer(results[name], kind), np.fromfile(Path(folder, spec["file"]), kind)
        if len(got) != len(want):
            lines.append(f"{name}: {len(got)} elements, expected {len(want)}")
        elif len(wrong := wrong_elements(got, want, spec)):
            text = hex if spec["as"].startswith("u") else str
            examples = ", ".join(f"[{at}] = {text(got[at])} not {text(want[at])}" for at in wrong[:shown])
            lines.append(f"{name}: {len(wrong)} of {len(want)} wrong: {examples}")
    return lines


def check_case(folder, on="vulkan", **overrides):
    case = load_case(Path(folder, "case.json"), overrides)
    lines = differences(folder, execute(case, prepare(case, device(on)), device(on)))
    assert not lines, "\n".join(lines + case.notes)
