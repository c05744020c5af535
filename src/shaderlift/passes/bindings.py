"""Gives each descriptor that the finished code uses its set and binding."""

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.ir import resources as res
from shaderlift.ir.liveness import mark_usage
from shaderlift.ir.shader import Shader
from shaderlift.job import Job


def assign_bindings(shader: Shader, job: Job) -> None:
    """The job's `bindings`, or else numbers from 1 in set 0, an array taking as many as it has descriptors.

    Callers of totk_xlate take numbers up to 255, so late arrays take only one.
    """
    mark_usage(shader)
    following: i64 = 1
    textures: i64 = 0
    for resource in shader.resources:
        if not resource.used or resource.kind > res.IMAGE:
            continue
        if job.bindings is None and resource.binding < 0:
            resource.binding = following
            following += resource.array if 1 < resource.array <= 32 and following < 128 else i64(1)
        if res.TEXTURE <= resource.kind <= res.SAMPLER and resource.bank != res.NO_BANK:
            resource.ordinal = textures
            textures += 1
    for resource in shader.resources:
        if resource.used and resource.kind == res.IMAGE:
            resource.ordinal = textures
            textures += 1
    if job.bindings is not None:
        _take_callers(shader, job)


def _take_callers(shader: Shader, job: Job) -> None:
    taken: dict[tuple[int, int], str] = {}
    for resource in shader.resources:
        if not resource.used or resource.kind > res.IMAGE:
            continue
        place = job.binding(job.stage or shader.stage, resource.slot)
        if place is None:
            raise TranslationError(f"`bindings` has no entry for {resource.slot}", -1, "", "BadJob")
        if taken.setdefault(place, resource.slot) != resource.slot:
            cause = f"`bindings` puts both {taken[place]} and {resource.slot} at set {place[0]}, binding {place[1]}"
            raise TranslationError(cause, -1, "", "BadJob")
        resource.set, resource.binding = place
