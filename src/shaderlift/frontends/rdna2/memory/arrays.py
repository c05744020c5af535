"""The resources that a shader has at most one of, made on first use."""

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.ir.builder import Builder
from shaderlift.ir.resources import LOCAL, Resource
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.limits import MAX_LOCAL_BYTES, too_large


def only_array(shader: Shader, kind: i64, slot: str, size: i64 = 0) -> Resource:
    """The resource of that name. `size` is in bytes."""
    for resource in shader.resources:
        if resource.slot == slot:
            return resource
    resource = shader.add_resource(kind, slot)
    resource.words = size + 3 >> 2
    return resource


def scratch_array(b: Builder, job: Job) -> Resource:
    if job.local_memory <= 0:
        raise TranslationError("uses scratch memory, and so needs the job field `local_memory`", b.origin)
    if job.local_memory > MAX_LOCAL_BYTES:
        raise too_large("bytes of scratch memory", MAX_LOCAL_BYTES, b.origin)
    b.shader.depend_on("local_memory")
    return only_array(b.shader, LOCAL, "scratch", job.local_memory)
