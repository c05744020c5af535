"""Translates a case's jobs for a device, and turns each result into a module by its reflection."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import shaderlift
from shaderlift.reflection import Binding, Reflection
from shaderlift.runner.case import Case, CaseJob
from shaderlift.runner.errors import CaseError, StageRefusedError
from shaderlift.runner.trace import TRACE_SLOT, Trace
from shaderlift.runner.work import (
    Attribute,
    Buffer,
    BufferView,
    Descriptor,
    DescriptorKind,
    Device,
    Dispatch,
    Item,
    Module,
    Pass,
)


@dataclass
class Stage:
    code: bytes
    job: shaderlift.Job
    output: bytes
    reflection: Reflection

    @property
    def name(self) -> str:
        """The stage as the case calls it."""
        return self.job.stage or self.reflection.host_stage


Resolver = Callable[[Stage, Binding], Sequence[Item]]
"""Finds what a guest has at a binding: one item, or an array's."""


def bound_module(output: bytes, reflection: Reflection, items: Callable[[Binding], Sequence[Item]]) -> Module:
    """A translation with `items` at each of its bindings."""
    requires = reflection.requires
    x, y, z = reflection.workgroup_size if reflection.host_stage in ("cs", "ms") else (0, 0, 0)
    return Module(
        reflection.host_stage,
        output,
        [
            Descriptor(each.set, each.binding, cast(DescriptorKind, each.descriptor), items(each))
            for each in reflection.resources
        ],
        [*requires.features, *requires.properties],
        requires.extensions,
        requires.subgroup,
        (x, y, z) if x else None,
        sum(each.components for each in reflection.outputs if each.builtin == "clip_distance"),
        reflection.backend,
    )


class Translator:
    """Fills a job from, in rising order, the stage before it, the device, the case's job and its overrides."""

    def __init__(self, case: Case, device: Device) -> None:
        self.case = case
        self._device = device

    def stages(self) -> list[Stage]:
        stages: list[Stage] = []
        for job in self.case.jobs:
            stages.append(self.stage(job, stages[-1] if stages else None))
        return stages

    def stage(self, job: CaseJob, previous: Stage | None = None, **extra: object) -> Stage:
        """`extra` fields go over the job's own."""
        linked = linked_fields(previous.reflection) if previous else {}
        if self.case.draw:
            linked["samples"] = self.case.draw.samples
        host = self._device.stated_fields()
        stated = job.fields | extra | self.case.overrides
        stated.pop("target", None)  # A device runs only its own.
        stage = _translate(job.code, linked | host | stated)
        # A probe costs a pipeline, and most shaders do not depend on it.
        requires = stage.reflection.requires
        if requires.fused_fma or requires.denormals or requires.flushes or "shaderFloat64" in requires.features:
            probed = {name: value for name, value in self._device.probed_fields().items() if name not in stated}
            if any(getattr(stage.job, name) != value for name, value in probed.items()):
                return _translate(job.code, linked | host | probed | stated)
        return stage

    def module(self, stage: Stage, resolve: Resolver) -> Module:
        def items(binding: Binding) -> Sequence[Item]:
            if binding.slot != TRACE_SLOT:
                return resolve(stage, binding)
            self.case.trace = Trace(stage.code, stage.job)
            return [BufferView(self.case.trace.buffer)]

        module = bound_module(stage.output, stage.reflection, items)
        if "denormals" in self.case.overrides:  # The caller's word goes before the device's.
            module.features = [name for name in module.features if "Denorm" not in name]
        return module

    def single_pass(self, stages: Sequence[Stage], resolve: Resolver, flip_y: bool = False) -> Pass:
        """The case's dispatch or draw, with these stages."""
        modules = [self.module(stage, resolve) for stage in stages]
        names = [module.stage for module in modules]
        draw = self.case.draw
        if self.case.dispatch and names == ["cs"]:
            return Dispatch(modules[0], self.case.dispatch)
        if draw is None or names[0] != "vs" or "cs" in names or len(set(names)) < len(names):
            raise CaseError(f"a {'draw' if draw else 'dispatch'} cannot run the stages {', '.join(names)}")
        if ("hs" in names) != (draw.topology == "patch_list") or ("hs" in names) != ("ds" in names):
            raise CaseError("patches, a hull stage and a domain stage go together")
        attributes = [*draw.attributes, *self._missing_attributes(stages[0].reflection, draw.attributes)]
        return replace(draw, modules=modules, attributes=attributes, flip_y=flip_y)

    def _missing_attributes(self, reflection: Reflection, given: Sequence[Attribute]) -> list[Attribute]:
        missing = {each.location: each.type for each in reflection.inputs if not each.builtin}
        for attribute in given:
            missing.pop(attribute.location, None)
        self.case.notes += [f"attribute {location} is not given, and reads (0, 0, 0, 1)" for location in missing]
        zero = Buffer(struct.pack("<I", 0))
        formats = {"float": "R32_SFLOAT", "sint": "R32_SINT", "uint": "R32_UINT"}
        return [Attribute(location, formats[kind], zero) for location, kind in missing.items()]


def _translate(code: bytes, fields: dict[str, Any]) -> Stage:
    job = shaderlift.Job.from_dict(fields)
    try:
        result = shaderlift.translate(code, job)
    except shaderlift.TranslationError as error:
        refusal = StageRefusedError(error.cause, error.offset, error.instruction, error.kind)
        refusal.code, refusal.job = code, job
        raise refusal from error.__cause__
    return Stage(code, job, result.output, result.reflection)


def linked_fields(previous: Reflection) -> dict[str, Any]:
    """The job fields that follow from the stage before."""
    outputs = [each for each in previous.outputs if not each.builtin]
    components = [0] * max((each.location + 1 for each in outputs), default=0)
    for each in outputs:
        if not each.patch:
            components[each.location] = max(components[each.location], each.component + each.components)
    fields = {"inputs_written": sorted({each.location for each in outputs}), "input_components": components}
    return fields | ({"tess": previous.execution.get("tess")} if previous.host_stage == "hs" else {})
