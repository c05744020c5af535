"""Direct3D: a binding's slot is a register, such as `t3`, `u0.counter` or `t0:space1`."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from shaderlift.reflection import Binding
from shaderlift.runner.case import Case, Entry, bound_at
from shaderlift.runner.errors import RunError
from shaderlift.runner.guests.items import buffer_view, empty, fits, image_view
from shaderlift.runner.stages import Stage, Translator
from shaderlift.runner.work import Item, Pass

_REGISTER = re.compile(r"([a-z]+)(\d+)(.*)")
_OTHER_VIEW = re.compile(r"\.(residency|classes).*")  # Bindings that show the register's own resource again.


def passes(translator: Translator) -> list[Pass]:
    return [translator.single_pass(translator.stages(), partial(_resolve, translator.case), flip_y=True)]


def _resolve(case: Case, stage: Stage, binding: Binding) -> list[Item]:
    name = _OTHER_VIEW.sub("", binding.slot)
    match = _REGISTER.fullmatch(name)
    if binding.array == 1:
        slots = [name]
    elif match:
        first = int(match[2])
        count = binding.array or max(1, _last_register(case, match[1], match[3]) + 1 - first)
        slots = [f"{match[1]}{first + index}{match[3]}" for index in range(count)]
    else:
        raise RunError(f"the array {binding.slot!r} is not a range of registers")
    items = [_item(case, stage.name, slot, binding) for slot in slots]
    if not any(items):
        case.notes.append(f"{stage.name}: {binding.slot} is not bound, and reads as zeros")
    filler = empty(binding)
    return [item or filler for item in items]


def _last_register(case: Case, letters: str, suffix: str) -> int:
    entries: list[Entry] = [*case.buffers, *case.textures, *case.samplers]
    matches = (_REGISTER.fullmatch(entry.bind or "") for entry in entries)
    return max((int(match[2]) for match in matches if match and match.group(1, 3) == (letters, suffix)), default=0)


def _item(case: Case, stage: str, slot: str, binding: Binding) -> Item | None:
    if binding.descriptor == "sampler":
        sampler = bound_at(case.samplers, slot, stage)
        return sampler.sampler if sampler else None
    if binding.descriptor.endswith("buffer"):
        buffer = bound_at(case.buffers, slot, stage)
        if buffer and binding.slot.endswith(".residency"):
            return replace(buffer.view, format="R32_UINT")
        return buffer_view(buffer.view, binding) if buffer else None
    texture = bound_at(case.textures, slot, stage)
    if texture is None or (".classes" in binding.slot and not fits(texture.image, binding)):
        return None
    return image_view(texture.image, binding)
