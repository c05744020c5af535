"""`translate`: one file to a file, or files and folders into a folder."""

import argparse
import os
import sys

from shaderlift.api import translate
from shaderlift.cli.console import OK, UsageError, say
from shaderlift.cli.files import SUFFIXES, read_code, write_file
from shaderlift.cli.inputs import find_shaders, require_file, stem_of
from shaderlift.cli.job_flags import flags_named, job_fields
from shaderlift.cli.refusal import report_refusal
from shaderlift.errors import TranslationError
from shaderlift.job import Job


def run(arguments: argparse.Namespace) -> int:
    fields = job_fields(arguments)
    paths, out = arguments.files, arguments.out
    names_folder = out != "-" and (os.path.isdir(out) or out.endswith(("/", os.sep)))
    if names_folder or len(paths) > 1 or os.path.isdir(paths[0]):
        return _into_folder(arguments, fields)
    return _to_file(paths[0], out, arguments.reflection, arguments.cache, fields)


def _to_file(path: str, out: str, reflection: str | None, cache: str, fields: dict[str, object]) -> int:
    require_file(path)
    if path.lower().endswith(".json"):
        raise UsageError(f"{path} is not a shader: `batch` takes jobs, and `run` takes a case")
    if reflection and out != "-" and os.path.realpath(reflection) == os.path.realpath(out):
        raise UsageError(f"the reflection would overwrite the output {out}")
    if any(name and os.path.isfile(name) and os.path.samefile(path, name) for name in (out, reflection)):
        raise UsageError(f"the output would overwrite the shader {path}")
    target = next((target for target, suffix in SUFFIXES.items() if out.lower().endswith(suffix)), None)
    job = Job.from_dict({"key": stem_of(path), "target": target, **fields})
    if out == "-" and job.target == "spirv" and sys.stdout.isatty():
        raise UsageError("SPIR-V is binary: redirect it, name a file, or add --target glsl")
    code = read_code(path)
    try:
        output, description = _translate(code, job, cache)
    except TranslationError as error:
        return report_refusal(path, code, job, error)
    _write(out, output)
    if reflection:
        _write(reflection, description)
    return OK


def _translate(code: bytes, job: Job, cache: str) -> tuple[bytes, bytes]:
    if cache:
        from shaderlift.cli.cache import Cache

        return Cache(cache).translate(code, job)[:2]
    result = translate(code, job)
    return result.output, result.reflection.to_json().encode()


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
    if "key" in fields and len(shaders) > 1:
        raise UsageError("--key takes one shader; several are named by their files")
    orders = (
        Order(path, os.path.join(arguments.out, inside), {"key": stem_of(path), **fields, "code": path})
        for path, inside in shaders
    )
    tally = run_orders(orders, len(shaders), arguments.out, arguments.workers, arguments.cache)
    if len(shaders) > 1:
        tally.summarise()
    if flags := flags_named(" ".join(tally.causes)):
        say(f"The job fields named above are flags: {', '.join(flags)}")
    return tally.status()
