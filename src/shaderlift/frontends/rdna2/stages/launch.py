"""Tells which kind of graphics stage a program is, and lifts it as that."""

from typing import Final

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2.program import Program
from shaderlift.frontends.rdna2.resources.state import Guest
from shaderlift.frontends.rdna2.stages import waves
from shaderlift.frontends.rdna2.stages.mesh import Mesh
from shaderlift.frontends.rdna2.stages.pixel import lift_pixel
from shaderlift.frontends.rdna2.stages.tessellation import Patches
from shaderlift.frontends.rdna2.stages.vertex import lift_vertex
from shaderlift.frontends.rdna2.wave import builder_for
from shaderlift.ir.liveness import liveness
from shaderlift.ir.shader import Shader
from shaderlift.job import Job

_PART_STAGES: Final = {"vertex": "vs", "control": "hs", "capture": "ds"}


def lift_stage(program: Program, job: Job) -> tuple[Shader, Guest]:
    if job.part:
        return _end(_part(program, job))
    if job.stage == "ps":
        guest = _begin(program, job, "ps")
        lift_pixel(program, guest)
    elif job.stage == "hs":
        guest = _begin(program, job, "cs")
        Patches(guest).lift_hull(program)
    else:
        return _vertex_or_mesh(program, job)
    return _end(guest)


def _begin(program: Program, job: Job, host_stage: str) -> Guest:
    shader = Shader(host_stage)
    shader.wave = program.wave
    return Guest(job, shader, builder_for(shader, program))


def _end(guest: Guest) -> tuple[Shader, Guest]:
    guest.shader.main = guest.b.finish()
    return guest.shader, guest


def _part(program: Program, job: Job) -> Guest:
    """A module of our own that a draw of patches needs."""
    if job.stage != "ds" and job.stage != "gs":
        raise TranslationError("the job field `part` is for the stage after a hull stage", kind="BadJob")
    guest = _begin(program, job, _PART_STAGES[job.part])
    if job.part == "control":
        Patches(guest).lift_control()
    elif job.part == "capture":
        Patches(guest).lift_capture()
    return guest


def _stages(guest: Guest) -> int:
    """VGT_SHADER_STAGES_EN. Without it, a stage that has the legacy registers is legacy, and any other is NGG."""
    stage = guest.job.stage
    stages = guest.register("VGT_SHADER_STAGES_EN", 0 if "SPI_SHADER_PGM_RSRC2_VS" in guest.job.regs else waves.NGG)
    if stage == "ds":
        return stages | waves.TESSELLATION
    return stages & ~waves.TESSELLATION if stage == "vs" else stages | waves.GEOMETRY


def _by_vertex(program: Program, guest: Guest, stages: int, solo: bool) -> bool:
    """Gives whether the program passed its primitives on unchanged."""
    guest.solo = solo
    if guest.job.stage == "ds":
        return Patches(guest).lift_domain(program, stages)
    return lift_vertex(program, guest, stages)


def _vertex_or_mesh(program: Program, job: Job) -> tuple[Shader, Guest]:
    """A program is first tried one vertex at a time, unless its registers or its use of LDS rule that out."""
    guest = _begin(program, job, "ds" if job.stage == "ds" else "vs")
    stages = _stages(guest)
    if not stages & waves.NGG and stages & waves.GEOMETRY:
        raise TranslationError("a geometry shader that is not NGG is not implemented")
    if not stages & waves.NGG or not (stages & (waves.GEOMETRY | waves.FAST_LAUNCH) or program.uses_lds):
        unchanged = _by_vertex(program, guest, stages, not (program.crosses_lanes or program.uses_quads))
        if unchanged and guest.solo and program.counts_lanes and stages & (waves.NGG | waves.PASSTHROUGH) == waves.NGG:
            # One lane cannot show a primitive that depends on the lane's number.
            unchanged = _by_vertex(program, _begin(program, job, guest.shader.stage), stages, False)
        shader, _ = _end(guest)
        numbers_primitives = liveness(shader, shader.main).live(guest.primitive_id)
        if unchanged and not numbers_primitives:
            return shader, guest
        if not stages & waves.NGG:
            raise TranslationError("a legacy vertex stage cannot export primitives or read their ids")
    if not job.mesh_shaders:
        raise TranslationError("this NGG program is more than a vertex shader, and the host has no `mesh_shaders`")
    guest = _begin(program, job, "ms")
    Mesh(program, guest, _stages(guest)).lift()
    return _end(guest)
