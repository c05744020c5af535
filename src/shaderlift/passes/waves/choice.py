"""Chooses how a shader's waves are laid over the host's subgroups."""

from typing import Final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS
from shaderlift.ir.liveness import functions, live_traits, liveness
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.passes.waves.exchange import ExchangedWaves
from shaderlift.passes.waves.subgroups import NativeWaves

# Narrower subgroups save so little beside shared memory that the module is better off working at any size.
_USEFUL_SUBGROUP: Final = 16


def lower_waves(shader: Shader, job: Job) -> None:
    """A wave is a part of a subgroup if it fits, and several subgroups if the stage has workgroups.

    In the other stages a narrow subgroup is a wave that is part full.
    """
    if not live_traits(shader) & ops.ON_WAVE:
        return
    grouped = shader.stage == "cs" or shader.stage == "ms"
    lanes: i64 = job.subgroup if shader.stage in job.subgroup_stages else i64(1)
    crosses, leaves_quad, has_barrier = _reach(shader)
    if grouped and not crosses:
        lanes = 1
    exchanges = grouped and crosses and lanes < min(shader.wave, shader.threads())
    if shader.stage == "ms" and has_barrier and lanes == shader.wave and lanes < shader.threads():
        # NVIDIA 580 loses a mesh workgroup's primitives when its first subgroup skips a subgroup barrier.
        exchanges = True
    if exchanges and lanes < _USEFUL_SUBGROUP:
        lanes = 1
    if lanes > 1 and (grouped or leaves_quad):
        shader.subgroup = lanes
    if exchanges:
        ExchangedWaves(shader, shader.main, lanes).run()
    for fn in functions(shader):
        # Where subgroups number the threads, a routine's thread ids change too.
        if not (exchanges and fn.index < 0) and liveness(shader, fn).traits & (ops.ON_WAVE | ops.ON_PORT):
            NativeWaves(shader, fn, lanes).run_on(ops.LOAD_INPUT, ops.WAVE_BARRIER)
    if grouped and lanes > 1 and shader.workgroup[0] % lanes:
        shader.workgroup = [shader.threads(), 1, 1]  # Some hosts start a new subgroup with each row.


def _reach(shader: Shader) -> tuple[bool, bool, bool]:
    """Whether any op involves other lanes, whether any looks beyond its quad, and whether any is a wave's barrier."""
    crosses = leaves_quad = has_barrier = False
    for fn in functions(shader):
        uses = liveness(shader, fn).uses
        for v in range(fn.size):
            op = fn.op(v)
            if uses[v] and TRAITS[op] & ops.ON_WAVE:
                crosses = crosses or op > ops.LANE_BIT
                leaves_quad = leaves_quad or (op != ops.QUAD_SWAP and op != ops.QUAD_READ)
                has_barrier = has_barrier or op == ops.WAVE_BARRIER
    return crosses, leaves_quad, has_barrier
