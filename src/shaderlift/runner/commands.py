"""What `shaderlift run` and `shaderlift host` do."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from shaderlift.runner.case import Case
from shaderlift.runner.errors import CaseError
from shaderlift.runner.loading import load_case
from shaderlift.runner.running import execute, open_device, prepare
from shaderlift.runner.trace import Trace


class Outcome(NamedTuple):
    files: dict[str, bytes]
    notes: list[str]
    trace: Trace | None


def host_fields(on: str = "vulkan") -> dict[str, object]:
    device = open_device(on)
    fields = device.stated_fields() | device.probed_fields()
    return {name: value for name, value in fields.items() if name != "target"}


def run_case(path: Path, on: str, overrides: dict[str, object]) -> Outcome:
    case = load_case(path, overrides)
    for name in case.read:
        if not name.isprintable() or any(separator in name for separator in "/\\:"):
            raise CaseError(f"{name!r} cannot be the name of an output file")
    device = open_device(on)
    own_target = device.stated_fields()["target"]
    if str(overrides.get("target") or own_target).lower() != own_target:
        raise CaseError(f"{on} runs only the target {own_target}")
    passes = prepare(case, device)
    if overrides.get("trace") and case.trace is None:
        raise CaseError("the case has no such stage to trace: X,Y is a pixel, and one number a vertex or a thread")
    results = execute(case, passes, device)
    files = {f"{name}.bin": data for name, data in results.items()} | _pictures(case, results)
    return Outcome(files, list(dict.fromkeys(case.notes)), case.trace)


def _pictures(case: Case, results: dict[str, bytes]) -> dict[str, bytes]:
    images = [target.image for target in case.draw.targets if target] if case.draw else []
    if not images:
        return {}
    from shaderlift.runner.pictures import png  # Pillow is slow to import.

    return {f"{image.name}.png": png(image, results[image.name]) for image in images if image.name in results}
