"""Job fields as command-line flags."""

import argparse
import json
import re
from collections.abc import Callable

from shaderlift.cli.console import UsageError
from shaderlift.errors import TranslationError
from shaderlift.job import Job
from shaderlift.job_fields import ISAS, PARSERS, STAGES, TARGETS

_SHOWN = {
    "isa": f"{ISAS}; a container says which it is",
    "stage": f"{STAGES}; cs says that NVIDIA code has no header",
    "target": TARGETS,
    "abi": "nvn deko3d cuda",
    "local": "the workgroup size, as 8,8,1",
    "debug_info": "tie the output to guest offsets",
    "trace": "record the values of pixel X,Y, or of vertex or thread N; run prints them",
}
_TEXTS = ("key", "kernel", "c1", "c2", "header")  # Their values may look like numbers.
_LISTS = ("local", "banks", "inputs_written", "user_data", "bgra", "denormals", "subgroup_stages", "trace")
_FLAGGED = [name for name in PARSERS if name != "code"]


def _flag(field: str) -> str:
    return "--" + field.replace("_", "-")


def add_job_flags(parser: argparse.ArgumentParser) -> None:
    others = " ".join(field for field in _FLAGGED if field not in _SHOWN)
    group = parser.add_argument_group("job fields", f"These are flags too, with - for _ (see docs/jobs.md): {others}")
    defaults = Job()
    for field in _FLAGGED:
        shown = _SHOWN.get(field, argparse.SUPPRESS)
        if isinstance(getattr(defaults, field), bool):
            group.add_argument(_flag(field), action="store_const", const=True, help=shown)
            group.add_argument(
                _flag("no_" + field), action="store_const", const=False, dest=field, help=argparse.SUPPRESS
            )
        elif field == "trace":
            group.add_argument("--trace", type=_list, nargs="?", const=[0], metavar="LANE", help=shown)
        else:
            group.add_argument(_flag(field), type=_reader(field), help=shown)
    group.add_argument("--set", action="append", default=[], metavar="FIELD=JSON", help="any job field")


def _reader(field: str) -> Callable[[str], object]:
    return str if field in _TEXTS else _list if field in _LISTS else _value


def _value(text: str) -> object:
    """JSON, a hex number, or a word whose quotes the shell has eaten."""
    if re.fullmatch(r"\s*0[xX][0-9a-fA-F]+\s*", text):
        return int(text, 16)
    try:
        return json.loads(text)
    except ValueError as error:
        if text.lstrip().startswith(("{", "[", '"')):
            raise UsageError(f"{text[:80]} is not JSON: {error}") from error
        return {"true": True, "false": False}.get(text.lower(), text)


def _list(text: str) -> object:
    return _value(text) if text.lstrip().startswith("[") else [_value(item) for item in text.replace(",", " ").split()]


def job_fields(arguments: argparse.Namespace) -> dict[str, object]:
    """The fields that the flags state, checked."""
    fields = {field: value for field in _FLAGGED if (value := getattr(arguments, field, None)) is not None}
    for assignment in arguments.set:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set takes FIELD=JSON, not {assignment!r}")
        field = name.strip().lower().replace("-", "_")
        is_json = text == "null" or text.startswith('"')
        fields[field] = _value(text) if is_json else _reader(field)(text)
    try:
        Job(**fields)
    except TranslationError as error:
        raise UsageError(str(error)) from error
    return fields


def flags_named(cause: str) -> list[str]:
    """The flags for the job fields that a refusal names in backticks."""
    return [_flag(name) for name in dict.fromkeys(re.findall(r"`(\w+)", cause)) if name in _FLAGGED]


def flag_hint(cause: str, job: Job) -> str:
    flags, given = flags_named(cause), [_flag(name) for name in job.stated()]
    missing = [flag for flag in flags if flag not in given]
    return f"add {' or '.join(missing)}" if missing else f"check {' and '.join(flags)}" if flags else ""
