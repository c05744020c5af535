"""Makes each float op mean on the host what its mode says: rounding, denormals, fusing, halves and doubles."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function
from shaderlift.ir.liveness import functions, liveness
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.passes.floats.doubles import DoubleLowering, passes_doubles
from shaderlift.passes.floats.modes import ModeLowering, Plan
from shaderlift.passes.floats.survey import Grains, Survey, exposed_values, passes_denormal_on
from shaderlift.passes.floats.terms import SINGLE

_FLUSHES_PER_KEEP: Final = 4  # About how much more code it takes to keep a denormal than to flush one.


def lower_floats(shader: Shader, job: Job) -> None:
    survey = Survey()
    called = functions(shader)
    for fn in called:
        survey.add(shader, fn)
    plan = _plan(shader, job, survey)
    explicit_flush = (survey.flushing > 0 and not plan.flushes) or survey.double_modes & ops.FLUSH != 0
    always = survey.rounds or explicit_flush or plan.emulated != 0 or (survey.fused and not plan.fused)
    if always or survey.passing_on:
        for fn in called:
            grains = Grains(fn)
            leaks = _leaks(shader, fn, grains) if plan.flushes and survey.passing_on else vec[i64]()
            if always or len(leaks):
                ModeLowering(shader, fn, plan, grains, leaks).run()
    if job.softfloat64 and survey.has_doubles:
        for fn in functions(shader):
            if not passes_doubles(fn):
                DoubleLowering(shader, fn, job.reduced).run()


def _plan(shader: Shader, job: Job, survey: Survey) -> Plan:
    """Chooses the host's denormal modes, of which a module has one for each width."""
    plan = Plan(job.fused_fma, not job.softfloat64)
    # Conversions to and from soft doubles are out of the host's hands.
    can_flush = job.flush_denormals != "never" and (plan.doubles or not survey.has_doubles)
    wanted: i64 = (16 if survey.packs_halves else 0) | (32 if survey.keeping else 0)
    if survey.double_modes & ops.KEEP and plan.doubles:
        wanted |= 64
    for width in job.denormals:
        shader.kept_denormals |= wanted & width
    if can_flush and survey.flushing > _FLUSHES_PER_KEEP * survey.keeping:
        shader.kept_denormals &= ~32
    plan.emulated = wanted & ~shader.kept_denormals
    plan.flushes = can_flush and survey.flushing > 0 and not shader.kept_denormals & 32
    if plan.flushes and job.flush_denormals == "asked":
        shader.flushed_denormals = 32
    shader.needs_flushing = plan.flushes
    shader.needs_fused_fma = plan.fused and survey.fused
    return plan


def _leaks(shader: Shader, fn: Function, grains: Grains) -> vec[i64]:
    """The flushing ops from which a denormal could get out unchanged to where its bits matter."""
    uses = liveness(shader, fn).uses
    suspects = vec[i64]()
    for v in range(fn.size):
        if uses[v] and passes_denormal_on(fn, v) and fn.detail(v) & ops.FLUSH and not grains.is_normal(v, SINGLE):
            suspects = append(suspects, v)
    if not len(suspects):
        return suspects
    exposed = exposed_values(shader, fn)
    return vec[i64]([v for v in suspects if exposed[v]])
