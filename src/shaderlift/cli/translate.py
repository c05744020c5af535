"""`translate`: one file to a file, or files and folders into a folder."""

import argparse
import os
import sys

from shaderlift.api import translate
from shaderlift.cli.console import OK, UsageError
from shaderlift.cli.files import SUFFIXES, read_code, write_file
from shaderlift.cli.inputs import find_shaders, require_file, stem_of
from shaderlift.cli.job_flags import job_fields
from shaderlift.cli.refusal import report_refusal
from shaderlift.errors import TranslationError
from shaderlift.job import Job


def run(arguments: argparse.Namespace) -> int:
    fields = job_fields(arguments)
    paths, out = arguments.files, arguments.out
    if (
        len(paths) > 1
        or os.path.isdir(paths[0])
        or (out != "-" and (os.path.isdir(out) or out.endswith(("/", os.sep))))
    ):
        return _into_folder(arguments, fields)
    return _to_file(paths[0], out, arguments.reflection, fields)


def _to_file(path: str, out: str, reflection: str | None, fields: dict[str, object]) -> int:
    require_file(path)
    if any(name and os.path.isfile(name) and os.path.samefile(path, name) for name in (out, reflection)):
        raise UsageError(f"the output would overwrite the shader {path}")
    target = next((target for target, suffix in SUFFIXES.items() if out.lower().endswith(suffix)), None)
    job = Job.from_dict({"key": stem_of(path), "target": target, **fields})
    if out == "-" and job.target == "spirv" and sys.stdout.isatty():
        raise UsageError("SPIR-V is binary: redirect it, name a file, or add --target glsl")
    code = read_code(path)
    try:
        result = translate(code, job)
    except TranslationError as error:
        return report_refusal(path, code, job, error)
    _write(out, result.output)
    if reflection:
        _write(reflection, result.reflection.to_json().encode())
    return OK


def _write(path: str, data: bytes) -> None:
    if path == "-":
        sys.stdout.buffer.write(data)
    else:
        write_file(path, data)


def _into_folder(arguments: argparse.Namespace, fields: dict[str, object]) -> int:
    from shaderlift.cli.batch import Order, run_orders

    if arguments.out == "-" or arguments.reflection:
        raise UsageError("-o - and --reflection take one shader; several go into a folder, each with its reflection")
    shaders = find_shaders(arguments.files)
    orders = (
        Order(path, os.path.join(arguments.out, inside), {**fields, "key": stem_of(path), "code": path})
        for path, inside in shaders
    )
    tally = run_orders(orders, len(shaders), arguments.out, arguments.workers, arguments.cache)
    if len(shaders) > 1:
        tally.summarise()
    return tally.status()
