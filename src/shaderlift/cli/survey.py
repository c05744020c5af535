"""What `info` finds out about one shader, and the totals over many."""

import re
from collections import Counter
from typing import Any, NamedTuple

from shaderlift import frontends
from shaderlift.api import translate
from shaderlift.cli.files import code_of
from shaderlift.cli.tally import Failure, failure_of
from shaderlift.errors import TranslationError
from shaderlift.job import Job
from shaderlift.reflection import Requirements

Record = dict[str, Any]

UNKNOWN = ".unknown"
# The name ends where modifiers begin, and follows any brace and predicate. Comments, labels and Direct3D's
# profile have none.
_MNEMONIC = re.compile(r"(?!.s_\d_\d$)[\s{]*(?:@\S+\s+)?(\.unknown|[A-Za-z_]\w*+)(?!:)")


class Subject(NamedTuple):
    name: str
    fields: object


def mnemonic_of(text: str) -> str:
    found = _MNEMONIC.match(text)
    return found.group(1) if found else ""


def blank_record(name: str, failure: Failure | None = None) -> Record:
    refusals = [] if failure is None else [_refusal(failure, -1, "")]
    record: Record = {"name": name, "isa": "", "stage": "", "translated": False, "instruction_count": 0}
    return record | {"instructions": {}, "resources": [], "requires": [], "notes": [], "refusals": refusals}


def survey(subject: Subject) -> Record:
    try:
        if not isinstance(subject.fields, dict):
            raise TranslationError("a job must be an object", kind="BadJob")
        job = Job.from_dict(subject.fields)
        code = code_of(subject.fields)
    except (TranslationError, OSError) as error:
        return blank_record(subject.name, failure_of(error))
    record = blank_record(subject.name) | {"isa": job.isa, "stage": job.stage}
    try:
        listing = frontends.listing(code, job)
        record["isa"] = frontends.identify(code, job)
    except TranslationError:
        listing = []  # Translating meets the same fault, and reports it.
    counts = Counter(name for _, text in listing if (name := mnemonic_of(text)))
    record |= {"instruction_count": counts.total(), "instructions": dict(counts.most_common())}
    try:
        reflection = translate(code, job).reflection
    except TranslationError as error:
        record["refusals"] = _refusals(error, listing)
        return record
    resources = [
        {"slot": item.slot, "descriptor": item.descriptor, "set": item.set, "binding": item.binding, "name": item.name}
        for item in reflection.resources
    ]
    record |= {"isa": reflection.isa, "stage": reflection.host_stage, "translated": True, "notes": reflection.notes}
    return record | {"resources": resources, "requires": _needs(reflection.requires, job.target)}


def _refusal(failure: Failure, offset: int, instruction: str) -> Record:
    name = mnemonic_of(instruction)
    cause = f"{failure.cause} [{name}]" if name not in ("", UNKNOWN) and name not in failure.cause else failure.cause
    return {"cause": cause, "message": failure.message, "offset": offset, "instruction": instruction}


def _refusals(first: TranslationError, listing: list[tuple[int, str]]) -> list[Record]:
    """Translation stops at its first refusal; the listing shows the undecodable instructions after it."""
    refusals = [_refusal(failure_of(first), first.offset, first.instruction)]
    cause = first.cause if mnemonic_of(first.instruction) == UNKNOWN else "unknown instruction"
    for offset, text in listing:
        if offset != first.offset and mnemonic_of(text) == UNKNOWN:
            refusals.append(_refusal(failure_of(TranslationError(cause, offset, text.strip())), offset, text.strip()))
    return refusals


def _needs(requires: Requirements, target: str) -> list[str]:
    needs = [f"{'OpenGL' if target == 'glsl' else 'Vulkan'} {requires.version}"]
    needs += [*requires.extensions, *requires.features, *requires.properties]
    needs += [f"subgroups of {requires.subgroup}"] if requires.subgroup else []
    needs += ["fused fma"] if requires.fused_fma else []
    return needs + [f"{width}-bit denormals" for width in requires.denormals]


class Totals:
    """Each counter but `instructions` counts shaders."""

    def __init__(self) -> None:
        self.shaders = self.translated = 0
        self.stages: Counter[str] = Counter()
        self.resources: Counter[str] = Counter()
        self.requires: Counter[str] = Counter()
        self.instructions: Counter[str] = Counter()
        self.instruction_users: Counter[str] = Counter()
        self.refusals: Counter[str] = Counter()
        self.examples: dict[str, str] = {}

    def add(self, record: Record) -> None:
        self.shaders += 1
        self.translated += record["translated"]
        self.stages[f"{record['isa']} {record['stage']}".strip() or "not known"] += 1
        self.resources.update(sorted({resource["descriptor"] for resource in record["resources"]}))
        self.requires.update(record["requires"])
        self.instructions.update(record["instructions"])
        self.instruction_users.update(record["instructions"].keys())
        for cause in dict.fromkeys(refusal["cause"] for refusal in record["refusals"]):
            self.refusals[cause] += 1
            self.examples.setdefault(cause, record["name"])

    def to_dict(self) -> Record:
        return {
            "shaders": self.shaders,
            "translated": self.translated,
            "refused": self.shaders - self.translated,
            "stages": dict(self.stages.most_common()),
            "resources": dict(self.resources.most_common()),
            "requires": dict(self.requires.most_common()),
            "instructions": [
                {"name": name, "count": count, "shaders": self.instruction_users[name]}
                for name, count in self.instructions.most_common()
            ],
            "refusals": [
                {"cause": cause, "shaders": count, "example": self.examples[cause]}
                for cause, count in self.refusals.most_common()
            ],
        }
