"""Gives stages that were translated alone bindings that do not collide."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from shaderlift.runner.errors import RunError
from shaderlift.runner.work import Module

_HEADER_WORDS = 5
_OP_FUNCTION, _OP_DECORATE = 54, 71
_BINDING, _DESCRIPTOR_SET = 33, 34


def _places(words: Sequence[int]) -> list[tuple[int, int]]:
    """For each descriptor variable, which words hold its set and its binding."""
    found: dict[int, dict[int, int]] = defaultdict(dict)
    at = _HEADER_WORDS
    while at < len(words) and words[at] & 0xFFFF != _OP_FUNCTION:
        if words[at] == 4 << 16 | _OP_DECORATE and words[at + 2] in (_BINDING, _DESCRIPTOR_SET):
            found[words[at + 1]][words[at + 2]] = at + 3
        at += max(1, words[at] >> 16)
    return [(place[_DESCRIPTOR_SET], place[_BINDING]) for place in found.values() if len(place) == 2]


def share_layout(modules: Sequence[Module]) -> list[Module]:
    """The modules with all their descriptors numbered in one sequence in set 0, as an emulator's layout would."""
    shared = []
    count = 0
    for module in modules:
        numbers = {(each.set, each.binding): count + index for index, each in enumerate(module.descriptors)}
        count += len(module.descriptors)
        if len(numbers) != len(module.descriptors):
            raise RunError(f"the {module.stage} stage lists a binding twice")
        words = array("I", module.code)
        for set_at, binding_at in _places(words):
            place = words[set_at], words[binding_at]
            if place not in numbers:
                raise RunError(f"the {module.stage} stage declares set {place[0]}, binding {place[1]}, unlisted")
            words[set_at], words[binding_at] = 0, numbers[place]
        descriptors = [replace(each, set=0, binding=numbers[each.set, each.binding]) for each in module.descriptors]
        shared.append(replace(module, code=words.tobytes(), descriptors=descriptors))
    return shared
