"""The mutant of each seed, and what must hold for it."""

import json
import random
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from core.test_text import LOOP
from fuzzing import machine_code, records, samples
from fuzzing.validators import glsl_complaint, spirv_complaint
from shaderlift import Job, TranslationError, frontends, translate
from shaderlift.ir.parser import parse_shader
from shaderlift.ir.printer import print_shader
from shaderlift.runner.errors import CaseError
from shaderlift.runner.loading import parse_case

_GUESTS = ("maxwell", "ampere", "rdna2", "dxbc")
_valid = set()


class Shader(NamedTuple):
    code: bytes
    fields: dict
    listed: bool = False

    def check(self):
        job = Job.from_dict(self.fields)
        if self.listed:
            with suppress(TranslationError):
                frontends.listing(self.code, job)
                frontends.blocks(self.code, job)
        result = translate(self.code, job)
        if (digest := hash(result.output)) not in _valid:
            if job.target == "glsl":
                complaint = glsl_complaint(result.output, result.reflection.host_stage)
            else:
                complaint = spirv_complaint(result.output)
            assert not complaint, complaint
            json.loads(result.reflection.to_json())
            _valid.add(digest)
        return job.target

    def save(self, stem):
        """As a job file for `shaderlift batch`."""
        stem.with_suffix(".bin").write_bytes(self.code)
        fields = {**self.fields, "key": stem.name, "code": str(stem.with_suffix(".bin"))}
        if isinstance(fields.get("header"), bytes):
            stem.with_suffix(".header").write_bytes(fields["header"])
            fields["header"] = str(stem.with_suffix(".header"))
        stem.with_suffix(".json").write_text(json.dumps([fields], default=bytes.hex))


class Case(NamedTuple):
    record: object
    folder: Path

    def check(self):
        parse_case(self.record, self.folder)
        return "loaded"

    def save(self, stem):
        stem.with_suffix(f".{self.folder.parent.name}.{self.folder.name}.json").write_text(json.dumps(self.record))


class Text(NamedTuple):
    text: str

    def check(self):
        printed = print_shader(parse_shader(self.text))
        try:
            assert print_shader(parse_shader(printed)) == printed, "it does not parse back to itself"
        except TranslationError as error:
            raise AssertionError(f"it is printed as text that is refused: {error}") from None
        return "loaded"

    def save(self, stem):
        stem.with_suffix(".ir").write_text(self.text)


def _shader(code, fields, rng):
    """For either target, and at times for another host or other fixed-function state."""
    other = records.settings(rng, rng.choice((0, 0, 1, 3)))
    return Shader(code, fields | other | {"target": "glsl" if rng.random() < 0.15 else "spirv"}, rng.random() < 0.01)


def _code(isa):
    def make(rng):
        code, fields = samples.shaders(isa).draw(rng)
        donor = rng.choice((code, rng.choice(samples.shaders(isa).samples)[0]))
        return _shader(getattr(machine_code, isa)(code, rng, donor), fields, rng)

    return make


def _container(pool):
    def make(rng):
        code, fields = pool().draw(rng)
        return _shader(machine_code.container(code, rng), fields, rng)

    return make


def _agc_header(rng):
    code, fields = samples.agc_headers().draw(rng)
    return _shader(code, fields | {"header": machine_code.container(fields["header"], rng)}, rng)


def _rdna2_state(rng):
    code, fields = samples.shaders("rdna2").draw(rng)
    return _shader(code, records.rdna2_state(fields, rng), rng)


def _job(rng):
    code, fields = samples.shaders(rng.choice(_GUESTS)).draw(rng)
    fields, own = records.settings(rng, 3), {name: fields[name] for name in fields if name != "key"}
    damaged = records.damaged(rng.choice((own, fields)), rng)
    return Shader(code, own | fields | damaged if isinstance(damaged, dict) and rng.random() < 0.8 else damaged)


def _case(rng):
    folder, text = rng.choice(samples.cases())
    return Case(records.damaged(json.loads(text), rng), folder)


@cache
def _ir_texts():
    texts = (
        translate(code, Job.from_dict(fields | {"target": "ir"})).output.decode()
        for isa in _GUESTS
        for code, fields in samples.shaders(isa).samples
    )
    return samples.Pool((text, {}) for text in (LOOP, *texts))


def _ir_text(rng):
    return Text(records.text(_ir_texts().draw(rng)[0], rng))


KINDS = {
    **{f"{isa} code": _code(isa) for isa in _GUESTS},
    "DXBC container": _container(lambda: samples.shaders("dxbc")),
    "DKSH": _container(samples.dksh_files),
    "cubin": _container(samples.cubins),
    "AMDGPU ELF": _container(samples.amdgpu_files),
    "AGC header": _agc_header,
    "rdna2 state": _rdna2_state,
    "job": _job,
    "case": _case,
    "IR text": _ir_text,
}
_TURNS = [kind for kind in KINDS for _ in range(4 if kind.endswith("code") else 1)]


def mutant(seed):
    kind = _TURNS[seed % len(_TURNS)]
    return kind, KINDS[kind](random.Random(seed))


def outcome(made):
    """`spirv` or `glsl` for output that validates, `loaded`, or `refused`. A fault is raised."""
    try:
        return made.check()
    except CaseError:
        return "refused"
    except TranslationError as error:
        if error.kind == "InternalError":
            raise
        return "refused"
