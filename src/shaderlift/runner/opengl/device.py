"""Runs passes on OpenGL."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable, Sequence
from functools import partial

from shaderlift.runner.errors import RunError, UnsupportedError
from shaderlift.runner.opengl.context import Context, Objects, constant, errors, gl, integer
from shaderlift.runner.opengl.drawing import Drawer
from shaderlift.runner.opengl.programs import STAGES, Binder, link
from shaderlift.runner.opengl.resources import Resources
from shaderlift.runner.probes import probe_fma
from shaderlift.runner.work import Dispatch, Module, Pass, Resource, Results, Timing

_SUBGROUP_SIZE, _SUBGROUP_STAGES = 0x9532, 0x9533
_PROBE = """#version 440
layout(local_size_x = 1) in;
layout(std430) buffer Probe { TYPE x[]; };
void main() {
    precise TYPE first = fma(x[0], x[1], x[2]), second = fma(x[3], x[4], x[5]);
    x[0] = first;
    x[3] = second;
}
"""


class OpenGLDevice:
    def __init__(self) -> None:
        self.context = Context()
        self._probed: dict[str, object] = {}
        gl.glPixelStorei(gl.GL_PACK_ALIGNMENT, 1)
        gl.glPixelStorei(gl.GL_UNPACK_ALIGNMENT, 1)
        gl.glEnable(gl.GL_TEXTURE_CUBE_MAP_SEAMLESS)

    def stated_fields(self) -> dict[str, object]:
        """OpenGL promises nothing of denormals, nor of what an access out of range gives."""
        self.context.make_current()
        extensions = self.context.extensions
        stages = integer(gl.glGetIntegerv, _SUBGROUP_STAGES) if "GL_KHR_shader_subgroup" in extensions else 0
        return {
            "target": "glsl",
            "subgroup": integer(gl.glGetIntegerv, _SUBGROUP_SIZE) if stages else 1,
            "subgroup_stages": [stage for stage, word in STAGES.items() if stages & constant(f"{word}_SHADER_BIT")],
            "sbuf_align": integer(gl.glGetIntegerv, gl.GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT),
            "array_length": integer(gl.glGetIntegerv, gl.GL_MAX_TEXTURE_IMAGE_UNITS) // 2,
            "storage_buffers": integer(gl.glGetIntegerv, gl.GL_MAX_FRAGMENT_SHADER_STORAGE_BLOCKS),
            "denormals": [],
            "float_controls": False,
            "int64": "GL_ARB_gpu_shader_int64" in extensions,
            "formatless_reads": "GL_EXT_shader_image_load_formatted" in extensions,
            "barycentrics": "GL_EXT_fragment_shader_barycentric" in extensions,
            "mesh_shaders": False,
        }

    def probed_fields(self) -> dict[str, object]:
        if not self._probed:
            names = {"opengl": {"storage_buffers": [{"set": 0, "binding": 0, "name": "Probe"}]}}
            sources = {32: _PROBE.replace("TYPE", "float"), 64: _PROBE.replace("TYPE", "double")}
            modules = {width: Module("cs", source.encode(), backend=names) for width, source in sources.items()}
            fused, kept = probe_fma(self, modules)
            self._probed = {
                "fused_fma": fused,
                "denormals": [],
                "flush_denormals": "never" if 32 in kept else "unasked",
            }
        return self._probed

    def run(self, passes: Sequence[Pass], read: Sequence[Resource]) -> Results:
        self.context.make_current()
        wanted = {name for work in passes for module in work.modules for name in module.extensions}
        # The compiler judges the extensions that only the shading language has.
        if missing := sorted(name for name in wanted - self.context.extensions if "_KHR_shader_subgroup" not in name):
            raise UnsupportedError(f"{self.context.name} lacks {', '.join(missing)}")
        objects = Objects()
        try:
            resources = Resources(objects)
            timings = [self._run_pass(objects, resources, work) for work in passes]
            return Results({resource: resources.contents(resource) for resource in read}, timings)
        except errors.GLError as error:
            raise RunError(f"OpenGL failed with error {error.err:#x} in {error.baseOperation.__name__}") from None
        finally:
            gl.glUseProgram(0)
            objects.close()

    def _run_pass(self, objects: Objects, resources: Resources, work: Pass) -> Timing:
        start = time.perf_counter()
        program = link(objects, work.modules)
        timing = Timing(time.perf_counter() - start)
        gl.glUseProgram(program)
        binder = Binder(program, resources)
        for module in work.modules:
            binder.bind(module)
        submit: Callable[[], object]
        if isinstance(work, Dispatch):
            submit = partial(gl.glDispatchCompute, *work.groups)
        else:
            submit = Drawer(objects, resources, work, program).run
        submit()
        gl.glMemoryBarrier(gl.GL_ALL_BARRIER_BITS)
        for _ in range(work.timed_runs):
            query, nanoseconds = objects.create("Queries", gl.GL_TIME_ELAPSED), (ctypes.c_uint * 1)()
            gl.glBeginQuery(gl.GL_TIME_ELAPSED, query)
            submit()
            gl.glEndQuery(gl.GL_TIME_ELAPSED)
            gl.glMemoryBarrier(gl.GL_ALL_BARRIER_BITS)
            gl.glGetQueryObjectuiv(query, gl.GL_QUERY_RESULT, nanoseconds)
            timing.runs.append(nanoseconds[0] * 1e-9)
        return timing
