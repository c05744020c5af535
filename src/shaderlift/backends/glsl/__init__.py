"""The GLSL back end, for OpenGL 4.4.

A function goes through `facts` (types), `packs` (vectors) and `plan` (variables), and is then written by the layers
from `expressions` up to `flow`. Declarations come last, when all that the functions need is known.
"""

from librt.strings import BytesWriter

from shaderlift.backends.glsl.characters import NEWLINE
from shaderlift.backends.glsl.declarations import Declarations
from shaderlift.backends.glsl.flow import FunctionWriter
from shaderlift.backends.glsl.module import Module, lacks
from shaderlift.ir.liveness import functions
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.reflection import Requirements


def write_glsl(shader: Shader, job: Job) -> tuple[bytes, Requirements]:
    """The source text of a shader whose usage, bindings and types are settled."""
    if shader.stage == "ms":
        raise lacks("mesh shaders")
    called = functions(shader)
    module = Module(shader, called, job.debug_info)
    code = BytesWriter()
    for fn in called:
        code.append(NEWLINE)
        FunctionWriter(module, fn, code).write()
    declarations = Declarations(module, job)
    paragraphs = [*declarations.paragraphs(), sorted(set(module.helpers.values()))]
    extensions = sorted(module.extensions)
    heading = [f"#version {module.version} core", *[f"#extension {name} : require" for name in extensions]]
    text = "\n".join(["\n".join(lines) + "\n" for lines in [heading, *paragraphs] if lines])
    shader.backend["opengl"] = declarations.units
    # One extension of the API brings all the subgroup extensions of the language.
    needed = sorted({"GL_KHR_shader_subgroup" if "subgroup" in name else name for name in extensions})
    denormals = [width for width in (16, 32, 64) if (shader.kept_denormals | shader.assumed_denormals) & width]
    version = f"4.{module.version // 10 % 10}"
    return text.encode() + code.getvalue(), Requirements(
        version, needed, [], [], shader.subgroup, shader.needs_fused_fma, denormals, shader.needs_flushing
    )
