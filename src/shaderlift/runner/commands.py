"""What `shaderlift run` and `shaderlift host` do."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from shaderlift.runner.case import Case
from shaderlift.runner.errors import CaseError, RunError, UnsupportedError
from shaderlift.runner.loading import load_case
from shaderlift.runner.running import execute, open_device, prepare


def host_fields(on: str = "vulkan") -> dict[str, object]:
    device = open_device(on)
    fields = device.stated_fields() | device.probed_fields()
    return {name: value for name, value in fields.items() if name != "target"}


def run_case(case: Path, out: Path, on: str, overrides: dict[str, object], trace: str | None = None) -> None:
    """Writes nothing unless the whole run succeeds."""
    if trace is not None and not (on == "reference" and trace.isdecimal()):
        raise CaseError("--trace needs --on reference, and takes a thread's number")
    loaded = load_case(case, overrides)
    for name in loaded.read:
        if not name.isprintable() or any(separator in name for separator in "/\\:"):
            raise CaseError(f"{name!r} cannot be the name of an output file")
    device = open_device(on)
    if trace is not None:
        from shaderlift.runner.reference import ReferenceDevice

        device = ReferenceDevice(int(trace))
    results = execute(loaded, prepare(loaded, device), device)
    for note in dict.fromkeys(loaded.notes):
        print(f"note: {note}", file=sys.stderr)
    _write(out, {f"{name}.bin": data for name, data in results.items()} | _pictures(loaded, results))


def _pictures(case: Case, results: dict[str, bytes]) -> dict[str, bytes]:
    images = [target.image for target in case.draw.targets if target] if case.draw else []
    if not images:
        return {}
    try:
        from shaderlift.runner.pictures import png
    except ImportError:
        raise UnsupportedError("running needs the optional packages: pip install 'shaderlift[run]'") from None
    return {f"{image.name}.png": png(image, results[image.name]) for image in images if image.name in results}


def _write(folder: Path, files: dict[str, bytes]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in files.items():
            partial = folder / f".{name}.{os.getpid()}"
            partial.write_bytes(data)
            partial.replace(folder / name)
    except OSError as error:
        raise RunError(f"the results cannot be written: {error}") from None
