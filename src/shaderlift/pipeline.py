"""From code to output: a front end, the passes in order, and a back end."""

import os
from collections.abc import Callable
from typing import Final

from shaderlift import frontends
from shaderlift.backends.spirv import write_spirv
from shaderlift.errors import TranslationError, internal_error
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.passes.barriers import lighten_barriers
from shaderlift.passes.bindings import assign_bindings
from shaderlift.passes.derivatives import hoist_derivatives
from shaderlift.passes.fixed_function import apply_fixed_function
from shaderlift.passes.floats import lower_floats
from shaderlift.passes.invariants import hoist_uniforms
from shaderlift.passes.memory import lower_memory
from shaderlift.passes.phases import join_barriers
from shaderlift.passes.pointers import resolve_pointers
from shaderlift.passes.trace import trace_lane
from shaderlift.passes.types import infer_types
from shaderlift.passes.vectors import use_vectors
from shaderlift.passes.waves import lower_waves
from shaderlift.reflect import reflect
from shaderlift.reflection import Reflection, Requirements

_PASSES: Final[list[tuple[str, Callable[[Shader, Job], None]]]] = [
    ("pointers", resolve_pointers),
    ("fixed_function", apply_fixed_function),
    ("trace", trace_lane),
    ("derivatives", hoist_derivatives),
    ("phases", join_barriers),
    ("memory", lower_memory),
    ("barriers", lighten_barriers),
    ("floats", lower_floats),
    ("waves", lower_waves),
    ("vectors", use_vectors),
    ("invariants", hoist_uniforms),
    ("types", infer_types),
    ("bindings", assign_bindings),
]

# glibc gives large blocks back to the kernel until it has seen a larger one freed, and faulting them in again for each
# shader costs up to a fifth of the time. This block is never touched.
bytes(4 << 20)

# For tests and for work on the translator: check the IR after each pass, and let our own faults through.
_VERIFY: Final = bool(os.environ.get("SHADERLIFT_VERIFY"))


def run(code: bytes, job: Job) -> tuple[bytes, Reflection]:
    """Translate. Whatever goes wrong is a TranslationError."""
    try:
        isa = frontends.identify(code, job)
        return write(lower(frontends.lift(isa, code, job), job), job, isa)
    except Exception as error:
        raise _explained(error, code, job) from error


def pass_names() -> list[str]:
    return ["lift", *[name for name, _ in _PASSES]]


def ir_text(code: bytes, job: Job, after: str = "") -> str:
    """The IR after the named pass, after `lift`, or by default after the last."""
    from shaderlift.ir.printer import print_shader

    try:
        return print_shader(lowered(code, job, after))
    except Exception as error:
        raise _explained(error, code, job) from error


def lowered(code: bytes, job: Job, after: str = "") -> Shader:
    """The shader as a back end would get it, or as it is after the named pass."""
    return lower(frontends.lift(frontends.identify(code, job), code, job), job, after)


def lower(shader: Shader, job: Job, last: str = "") -> Shader:
    """Run the passes on a shader that has just been lifted."""
    shader.zero_locals = shader.zero_locals or job.zero_locals
    done = "lift"
    for name, run_pass in _PASSES:
        _check(shader, done)
        if done == last:
            break
        run_pass(shader, job)
        done = name
    return shader


def write(shader: Shader, job: Job, isa: str) -> tuple[bytes, Reflection]:
    """The output and reflection of a lowered shader."""
    if job.target == "spirv":
        output, requires = write_spirv(shader, job)
    elif job.target == "ir":
        from shaderlift.ir.printer import print_shader

        output, requires = (
            print_shader(shader).encode(),
            Requirements("", [], [], [], shader.subgroup, False, [], False),
        )
    elif job.target == "glsl":
        from shaderlift.backends.glsl import write_glsl

        output, requires = write_glsl(shader, job)
    else:
        from shaderlift.backends.msl import write_msl

        output, requires = write_msl(shader, job)
    return output, reflect(shader, job, isa, requires)


def _check(shader: Shader, after: str) -> None:
    if _VERIFY:
        from shaderlift.ir.verify import verify

        verify(shader, after)


def _explained(error: Exception, code: bytes, job: Job) -> Exception:
    if not isinstance(error, TranslationError):
        return error if _VERIFY else internal_error(error)
    instruction = error.instruction
    if error.offset >= 0 and not instruction and error.kind != "Limit":
        instruction = frontends.instruction_at(code, job, error.offset)
    return TranslationError(error.cause, error.offset, instruction, error.kind)
