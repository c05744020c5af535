"""Metal Shading Language, by handing our SPIR-V to the SPIRV-Cross program."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from shaderlift.backends.spirv import write_spirv
from shaderlift.errors import TranslationError
from shaderlift.ir import resources
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.reflection import Requirements

_VERSION = "2.4"
_OPTIONS = ("--msl", "--msl-version", "20400", "--msl-texture-buffer-native", "--msl-check-discarded-frag-stores")
_SECONDS_ALLOWED = 600
_ARGUMENT = re.compile(r"(\w+) \[\[(buffer|texture|sampler)\((\d+)\)")
# SPIRV-Cross makes further arguments out of one resource by adding to its name.
_RESOURCE_NAME = re.compile(r"r(\d+)_[a-z0-9]*(?:_(\d+))?(Smplr|_atomic)?")
_SLOT_COUNTS = {"buffer": 31, "texture": 128, "sampler": 16}


def write_msl(shader: Shader, job: Job) -> tuple[bytes, Requirements]:
    """The source text. Which of Metal's argument slots holds each resource goes to `shader.backend`."""
    if shader.stage == "gs" or shader.stage == "ms":
        raise TranslationError("Metal lacks geometry shaders, and SPIRV-Cross cannot write its mesh shaders")
    names = [resource.name for resource in shader.resources]
    for resource in shader.resources:
        if resource.used and resource.array == 0:
            raise TranslationError(f"Metal lacks unbounded arrays, so {resource.slot!r} needs the job's `array_length`")
        resource.name = f"r{resource.index}_{re.sub('[^a-z0-9]', '', resource.slot)}"
    module, requires = write_spirv(shader, job)
    for resource, name in zip(shader.resources, names):
        resource.name = name
    if "shaderFloat64" in requires.features:
        raise TranslationError("Metal lacks doubles: the job needs `softfloat64`")
    text = _convert(module)
    shader.backend["metal"] = {"entry_point": "main0", "arguments": _arguments(shader, text)}
    return text.encode(), requires._replace(version=_VERSION)


def _convert(module: bytes) -> str:
    program = shutil.which("spirv-cross")
    if program is None:
        raise TranslationError("the msl target needs the spirv-cross program, which is not installed or not on PATH")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "shader.spv")
        path.write_bytes(module)
        try:
            done = subprocess.run(
                [program, path, *_OPTIONS], capture_output=True, encoding="utf-8", timeout=_SECONDS_ALLOWED
            )
        except subprocess.TimeoutExpired:
            raise TranslationError(f"spirv-cross took more than {_SECONDS_ALLOWED} s", kind="Limit") from None
    if done.returncode:
        raise TranslationError(f"spirv-cross cannot write this shader for Metal: {' '.join(done.stderr.split())}")
    return done.stdout


def _arguments(shader: Shader, text: str) -> list[dict[str, Any]]:
    """The entry point's arguments. Those that SPIRV-Cross adds for itself have no slot, set or binding."""
    arguments = []
    taken: set[tuple[str, int]] = set()
    for name, table, index in _ARGUMENT.findall(text[text.rindex(" main0(") :].partition("\n")[0]):
        argument: dict[str, Any] = {"name": name, "table": table, "index": int(index), "count": 1}
        if found := _RESOURCE_NAME.fullmatch(name):
            resource = shader.resources[int(found[1])]
            argument |= {"slot": resource.slot, "set": resource.set, "binding": resource.binding}
            if resource.kind > resources.STORAGE:
                argument["count"] = resource.array
            argument["element"] = int(found[2] or 0)
        if argument["index"] + argument["count"] > _SLOT_COUNTS[table]:
            raise TranslationError(f"Metal lacks room for more than {_SLOT_COUNTS[table]} {table} arguments")
        if (table, int(index)) in taken:
            raise TranslationError(f"Metal lacks room for so many {table}s beside SPIRV-Cross's own, at index {index}")
        taken.add((table, int(index)))
        arguments.append(argument)
    return arguments
