"""The state that a compute wave starts in."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import lifter
from shaderlift.frontends.rdna2.program import Program
from shaderlift.frontends.rdna2.resources.state import Guest
from shaderlift.frontends.rdna2.wave import DEFAULT_MODE, Wave, builder_for, mode_of
from shaderlift.ir import ports
from shaderlift.ir.function import Value
from shaderlift.ir.ops import TRUE, ZERO
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.job_fields import bad_job
from shaderlift.limits import limited_workgroup

_RSRC1: Final = "COMPUTE_PGM_RSRC1"
_RSRC2: Final = "COMPUTE_PGM_RSRC2"
_ALL_IDS: Final = 0x1380  # In RSRC2: the group's x, y and z, and the thread's.


def lift_compute(program: Program, job: Job) -> tuple[Shader, Guest]:
    shader = Shader("cs")
    shader.wave = program.wave
    b = builder_for(shader, program)
    guest = Guest(job, shader, b)
    if _RSRC1 not in job.regs:
        shader.note(f"no {_RSRC1} in `regs`: floats round to nearest, and f32 denormals are flushed")
    if _RSRC2 not in job.regs:
        shader.note(f"no {_RSRC2} in `regs`: all three workgroup and thread ids are loaded")
    rsrc1, rsrc2 = guest.register(_RSRC1, -1), guest.register(_RSRC2, _ALL_IDS)
    wave = Wave(program, job, b, guest, i64(DEFAULT_MODE) if rsrc1 < 0 else mode_of(rsrc1))
    wave.vgpr_count = min(((rsrc1 & 63) + 1) * (256 // program.wave), 256)
    wave.lds_bytes = job.shared or (rsrc2 >> 15 & 511) * 512
    shader.workgroup = limited_workgroup(_workgroup(job, guest))
    _set_scalars(wave, rsrc2, _set_threads(wave, (rsrc2 >> 11 & 3) + 1))
    lifter.run(wave)
    shader.main = b.finish()
    return shader, guest


def _workgroup(job: Job, guest: Guest) -> list[int]:
    if job.local:
        return job.local
    if "COMPUTE_NUM_THREAD_X" not in job.regs:
        guest.shader.note("no `local` or COMPUTE_NUM_THREAD_X: a workgroup is one thread")
    sizes = [int(guest.register("COMPUTE_NUM_THREAD_" + axis, 1) & 0xFFFF) for axis in "XYZ"]
    if 0 in sizes:
        raise bad_job("regs", "gives a workgroup no threads")
    return sizes


def _set_threads(wave: Wave, axes: i64) -> Value:
    """Sets EXEC and the thread's ids, and gives the number of threads in this group."""
    b, shader, program = wave.b, wave.shader, wave.program
    sizes = [b.const(size) for size in shader.workgroup]
    for axis in range(3 if wave.job.partial_groups else 0):
        before = b.imul(b.builtin(ports.WORKGROUP_ID, axis), sizes[axis])
        sizes[axis] = b.umin(b.isub(wave.guest.dispatch_threads(axis), before), sizes[axis])
    threads = b.imul(b.imul(sizes[0], sizes[1]), sizes[2])
    sees_lanes = program.crosses_lanes or program.uses_quads or program.counts_lanes or program.uses_wqm
    has_thread: Value = TRUE
    if (sees_lanes or program.complements_masks) and (shader.threads() % wave.size or wave.job.partial_groups):
        # Code can switch on the lanes that have no thread, so the host must run them too.
        shader.workgroup = [(shader.threads() + wave.size - 1) // wave.size * wave.size, 1, 1]
        index = b.builtin(ports.LOCAL_INDEX)
        has_thread = b.ult(index, threads)
        for axis in range(min(axes, 3)):
            size = b.umax(sizes[axis], b.const(1))
            wave.init_vgpr(axis, b.urem(index, size))
            index = b.udiv(index, size)
    else:
        for axis in range(3):
            place = b.builtin(ports.LOCAL_ID, axis) if shader.workgroup[axis] > 1 else ZERO
            place = b.masked(place, (1 << (shader.workgroup[axis] - 1).bit_length()) - 1)
            has_thread = b.and_(has_thread, b.ult(place, sizes[axis])) if wave.job.partial_groups else TRUE
            if axis < axes:
                wave.init_vgpr(axis, place)
    wave.set_exec(has_thread)
    return threads


def _set_scalars(wave: Wave, rsrc2: i64, threads: Value) -> None:
    b = wave.b
    register = wave.guest.user_count(_RSRC2)
    for index in range(register):
        wave.set_sgpr(index, wave.guest.user_word(index))
    for axis in range(3):
        if rsrc2 >> 7 + axis & 1:
            wave.set_sgpr(register, b.builtin(ports.WORKGROUP_ID, axis))
            register += 1
    if rsrc2 >> 10 & 1:
        size = b.const(wave.size)
        count = b.udiv(b.offset(threads, wave.size - 1), size)
        number = b.udiv(b.builtin(ports.LOCAL_INDEX), size) if wave.shader.threads() > wave.size else ZERO
        # The wave's number is at both of the places where drivers look for it.
        first = b.shl(b.as_integer(b.ieq(number, ZERO)), b.const(31))
        wave.set_sgpr(register, b.ior(b.ior(count, b.imul(number, b.const(1 << 6 | 1 << 20))), first))
