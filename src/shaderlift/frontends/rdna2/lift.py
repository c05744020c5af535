"""From RDNA2 code to IR: follow control flow, lift the wave exactly, simplify its masks, and find its resources."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.compute import lift_compute
from shaderlift.frontends.rdna2.container import open_code, stated_wave
from shaderlift.frontends.rdna2.flow import read_program
from shaderlift.frontends.rdna2.program import Program
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.resolve import resolve
from shaderlift.frontends.rdna2.resources.state import Guest
from shaderlift.frontends.rdna2.stages.launch import lift_stage
from shaderlift.frontends.rdna2.tails import merge_tails
from shaderlift.frontends.rdna2.wave import uses_absent_lanes
from shaderlift.ir import ops
from shaderlift.ir.liveness import liveness
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.passes.masks import Placeholders, do_without_idle_lanes, simplify_masks

_SAME_IN_ALL_LANES: Final[i64] = (
    (2 << p.LAST_UNIFORM) - 1 | 1 << p.IMAGE_SAMPLE | 1 << p.IMAGE_LOAD | 1 << p.CUBE | 1 << p.CODE_HIGH
)


def lift(code: bytes, job: Job) -> Shader:
    source, job = open_code(code, job)
    wave = stated_wave(job)
    program = read_program(source, wave or 64)
    if len(program.blocks) > 2 and not program.sets_mode:
        merge_tails(program)
    shader, guest = _lift_stage(program, job)
    if program.unaligned:
        shader, guest = _lift_stage(program, job)
    if not job.stage:
        shader.note("no `stage`: the code is taken for a compute shader")
    if source.second_half and source.second_half in program.block_at:
        shader.depend_on("memory.second_half")
        shader.note("the program's second half was read from `memory`, and the module depends on that code too")
    if not wave:
        shader.note("no `wave`: a wave has 64 lanes")
    if uses_absent_lanes(program, shader.stage):
        do_without_idle_lanes(shader)
    # With scratch memory, a buffer's address may mean another word to each lane.
    uniform = _SAME_IN_ALL_LANES | (0 if job.local_memory > 0 else 1 << p.BUFFER_LOAD)
    placeholders = Placeholders(
        uniform, 1 << p.IMAGE_SAMPLE | 1 << p.IMAGE_GATHER | 1 << p.IMAGE_LOD, p.LOD, p.GRADIENT_X
    )
    simplify_masks(shader, placeholders, guest.solo and len(program.blocks) > 1)
    resolve(shader, guest)
    if guest.address_reads:
        _serve_own_address(shader, guest, program)
    return shader


def _serve_own_address(shader: Shader, guest: Guest, program: Program) -> None:
    from shaderlift.frontends.rdna2.resources.embedded import embed_data

    if guest.program_register.format("LO") not in guest.job.regs and program.code.memory is None:
        embed_data(shader, program, guest.address_reads)
    elif not program.has_calls or liveness(shader, shader.main).traits & ops.ON_GLOBAL:
        shader.note("the code reads its own address: any data beside it must be in the memory that the host maps")


def _lift_stage(program: Program, job: Job) -> tuple[Shader, Guest]:
    if job.stage == "cs" or not job.stage:
        return lift_compute(program, job)
    return lift_stage(program, job)
