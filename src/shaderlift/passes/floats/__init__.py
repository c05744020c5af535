"""Makes each float op mean on the host what its mode says: rounding, denormals, fusing, halves and doubles."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.liveness import functions
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.passes.floats.doubles import DoubleLowering, passes_doubles
from shaderlift.passes.floats.grains import Grains
from shaderlift.passes.floats.modes import ModeLowering, Plan
from shaderlift.passes.floats.stretches import StretchLowering
from shaderlift.passes.floats.survey import Survey

_FLUSHES_PER_KEEP: Final = 4  # About how much more code it takes to keep a denormal than to flush one.
_MOST_INLINED: Final = 32  # Directed roundings, each of which is some 300 ops for the driver to compile.


def lower_floats(shader: Shader, job: Job) -> None:
    survey = Survey()
    called = functions(shader)
    for fn in called:
        survey.add(shader, fn)
    plan = _plan(shader, job, survey)
    explicit_flush = (survey.flushing > 0 and not plan.flushes) or survey.double_modes & ops.FLUSH != 0
    about_denormals = explicit_flush or plan.emulated & (32 | 64) != 0
    rounds = survey.directed > 0 or survey.rounds_halves
    always = about_denormals or rounds or plan.emulated != 0 or (survey.fused and not plan.fused)
    for at in range(len(called)):
        fn = called[at]
        uneven = vec[i64]() if plan.keeps or plan.split else survey.uneven(shader, fn, at)
        if plan.emulated & 32 and plan.fused:
            StretchLowering(shader, fn, plan, Grains(fn, True), uneven).run()
        elif always or len(uneven):
            ModeLowering(shader, fn, plan, Grains(fn, about_denormals), uneven, True).run_on(ops.FADD, ops.UNPACK_HALF)
    if job.softfloat64 and survey.has_doubles:
        for fn in functions(shader):
            if not passes_doubles(fn):
                DoubleLowering(shader, fn, job.reduced).run()


def _plan(shader: Shader, job: Job, survey: Survey) -> Plan:
    """Chooses the host's denormal modes, of which a module has one for each width."""
    plan = Plan(job.fused_fma, not job.softfloat64)
    # Conversions to and from soft doubles are out of the host's hands.
    can_flush = job.flush_denormals != "never" and (plan.doubles or not survey.has_doubles)
    has_halves = job.float16 and job.target == "spirv" and job.float_controls and job.fused_fma and 16 in job.denormals
    plan.halves = has_halves and survey.rounds_halves
    wanted: i64 = (16 if survey.packs_halves or plan.halves else 0) | (32 if survey.keeping else 0)
    if survey.double_modes & ops.KEEP and plan.doubles:
        wanted |= 64
    kept: i64 = 0
    for width in job.denormals:
        kept |= wanted & width
    assumed: i64 = wanted & ~kept & 64 if job.keeps_doubles else i64(0)
    if can_flush and survey.flushing > _FLUSHES_PER_KEEP * survey.keeping:
        kept &= ~32
    elif wanted & ~kept & 32:
        plan.keeps_in_sums = job.halves_keep_singles and 16 in job.denormals and job.float_controls
        plan.split = plan.keeps_in_sums and job.split_denormals and job.fused_fma and job.target == "spirv"
    plan.robust = job.robust_buffers and job.target == "spirv"
    plan.emulated = wanted & ~kept & ~assumed
    plan.keeps = kept & 32 != 0
    plan.flushes = can_flush and survey.flushing > 0 and not plan.keeps and not plan.keeps_in_sums
    # On NVIDIA, asking for halves also stops singles from being flushed. GPUs keep halves unasked.
    if plan.keeps_in_sums:
        kept |= 16
    elif plan.flushes:
        assumed |= kept & 16
        kept &= ~16
    shader.kept_denormals, shader.assumed_denormals = kept, assumed
    if plan.flushes and job.flush_denormals == "asked":
        shader.flushed_denormals = 32
    shader.needs_flushing = plan.flushes
    # In a module with any real call, NVIDIA's driver keeps count of the active lanes at every branch.
    shader.inlines_all = plan.split and not survey.has_doubles and survey.directed <= _MOST_INLINED
    shader.flushes_by_fma = plan.split and survey.flushing > 0
    shader.needs_fused_fma = (plan.fused and survey.fused) or shader.flushes_by_fma
    return plan
