"""Runs a case on a device."""

from __future__ import annotations

import importlib
from collections.abc import Sequence

from shaderlift.runner.case import Case
from shaderlift.runner.errors import CaseError
from shaderlift.runner.stages import Translator
from shaderlift.runner.work import BufferView, Device, Pass

_DEVICES = {
    "vulkan": ("vulkan.device", "VulkanDevice"),
    "opengl": ("opengl.device", "OpenGLDevice"),
    "reference": ("reference", "ReferenceDevice"),
}
_GUESTS = {"maxwell": "nvidia", "ampere": "nvidia", "dxbc": "dxbc", "rdna2": "rdna2"}


def open_device(on: str) -> Device:
    """The device that `--on` names. Only its own binding is imported."""
    if on not in _DEVICES:
        raise CaseError(f"{on!r} is not one of {', '.join(_DEVICES)}")
    module, name = _DEVICES[on]
    device: Device = getattr(importlib.import_module(f"shaderlift.runner.{module}"), name)()
    return device


def prepare(case: Case, device: Device) -> list[Pass]:
    """Translates the case's jobs for the device, and binds its resources to them."""
    translator = Translator(case, device)
    first = case.jobs[0]
    isa = str(case.overrides.get("isa") or first.fields.get("isa")).lower()
    guest = _GUESTS.get(isa) or _GUESTS[translator.stage(first).reflection.isa]
    passes: list[Pass] = importlib.import_module(f"shaderlift.runner.guests.{guest}").passes(translator)
    return passes


def execute(case: Case, passes: Sequence[Pass], device: Device) -> dict[str, bytes]:
    """Runs the passes, and gives the bytes of everything that the case reads."""
    wanted = {name: each.buffer if isinstance(each, BufferView) else each for name, each in case.read.items()}
    traced = [case.trace.buffer] if case.trace else []
    data = device.run(passes, [*wanted.values(), *traced]).data
    for buffer in traced:
        buffer.data = data[buffer]
    return {
        name: data[each.buffer][each.offset : each.offset + each.length] if isinstance(each, BufferView) else data[each]
        for name, each in case.read.items()
    }
