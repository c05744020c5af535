"""Direct3D: a binding's slot is a register, such as `t3`, `u0.counter` or `t0:space1`."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from shaderlift.reflection import Binding
from shaderlift.runner.case import Case, Entry, bound_at
from shaderlift.runner.errors import RunError
from shaderlift.runner.guests.items import buffer_view, empty, fits, image_view
from shaderlift.runner.guests.support import SUPPORT_SLOT, support_item
from shaderlift.runner.stages import Stage, Translator
from shaderlift.runner.work import Item, Pass

_REGISTER = re.compile(r"([a-z]+)(\d+)(.*)")
_PLAIN_FORMAT = re.compile(r"(R(8|16|32)(?:G\2(?:B\2A\2)?)?)_([US]NORM|[US]INT|SFLOAT)")
_OTHER_VIEW = re.compile(r"\.(residency|classes).*")  # Bindings that show the register's own resource again.


def passes(translator: Translator) -> list[Pass]:
    stages: list[Stage] = []
    for job in translator.case.jobs:
        previous = stages[-1] if stages else None
        stage = translator.stage(job, previous)
        formats = {name: table for name, table in _formats(translator.case, stage).items() if name not in job.fields}
        stages.append(translator.stage(job, previous, **formats) if formats else stage)
    return [translator.single_pass(stages, partial(_resolve, translator.case), flip_y=True)]


def _formats(case: Case, stage: Stage) -> dict[str, dict[str, dict[str, str]]]:
    """The job's `tex` and `img`, for the views whose format the translation asked for."""
    tables: dict[str, dict[str, dict[str, str]]] = {}
    for binding in stage.reflection.resources:
        field, register = "img" if binding.slot.startswith("u") else "tex", binding.slot[1:]
        if binding.view and f"{field}.{register}" in stage.reflection.depends_on:
            buffer, texture = (
                bound_at(case.buffers, binding.slot, stage.name),
                bound_at(case.textures, binding.slot, stage.name),
            )
            given = texture.image.format if texture else buffer.view.format if buffer else None
            if plain := _PLAIN_FORMAT.fullmatch((given or "").replace("D32_", "R32_").replace("D16_", "R16_")):
                name = plain[1] + plain[3].replace("SFLOAT", "FLOAT").capitalize()
                tables.setdefault(field, {})[register] = {"type": binding.view, "fmt": name}
    return tables


def _resolve(case: Case, stage: Stage, binding: Binding) -> list[Item]:
    if binding.slot == SUPPORT_SLOT:
        return [support_item(case, stage.name, binding)]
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
