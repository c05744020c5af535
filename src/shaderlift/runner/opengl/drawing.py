"""Sets all the state of a draw, so that rows, facing and depth are as in Vulkan, and draws."""

from __future__ import annotations

import ctypes

from shaderlift.runner.errors import UnsupportedError
from shaderlift.runner.formats import parse_format
from shaderlift.runner.opengl.context import Objects, constant, gl, integer
from shaderlift.runner.opengl.formats import scalar_type
from shaderlift.runner.opengl.resources import Resources, comparison
from shaderlift.runner.work import Blend, DepthTarget, Draw, Image, ImageView, Target

_CLIP_DISTANCES = 8
_TOPOLOGIES = {
    "point_list": "POINTS",
    "line_list": "LINES",
    "triangle_list": "TRIANGLES",
    "patch_list": "PATCHES",
    "line_list_with_adjacency": "LINES_ADJACENCY",
    "triangle_list_with_adjacency": "TRIANGLES_ADJACENCY",
}


def _switch(capability: int, on: object) -> None:
    (gl.glEnable if on else gl.glDisable)(capability)


class Drawer:
    def __init__(self, objects: Objects, resources: Resources, draw: Draw, program: int) -> None:
        self._objects = objects
        self._resources = resources
        self._draw = draw
        self._program = program
        self._framebuffer = objects.create("Framebuffers")
        self._set_rasterizer()
        self._set_viewports()
        self._set_vertices()
        self._set_targets()
        self._set_depth(draw.depth)
        gl.glBindFramebuffer(gl.GL_DRAW_FRAMEBUFFER, self._framebuffer)
        if gl.glCheckFramebufferStatus(gl.GL_DRAW_FRAMEBUFFER) != gl.GL_FRAMEBUFFER_COMPLETE:
            raise UnsupportedError("OpenGL cannot draw to these targets")

    def _set_rasterizer(self) -> None:
        draw = self._draw
        gl.glEnable(gl.GL_PROGRAM_POINT_SIZE)
        gl.glEnable(gl.GL_FRAMEBUFFER_SRGB)
        gl.glDisable(gl.GL_DITHER)
        gl.glProvokingVertex(gl.GL_FIRST_VERTEX_CONVENTION)
        gl.glPointParameteri(gl.GL_POINT_SPRITE_COORD_ORIGIN, gl.GL_LOWER_LEFT)
        _switch(gl.GL_PRIMITIVE_RESTART_FIXED_INDEX, draw.primitive_restart)
        _switch(gl.GL_CULL_FACE, draw.cull != "none")
        if draw.cull != "none":
            gl.glCullFace(constant(draw.cull))
        if draw.patch_size:
            gl.glPatchParameteri(gl.GL_PATCH_VERTICES, draw.patch_size)
        last = [module for module in draw.modules if module.stage != "ps"][-1]
        for index in range(_CLIP_DISTANCES):
            _switch(gl.GL_CLIP_DISTANCE0 + index, index < last.clip_distances)

    def _set_viewports(self) -> None:
        viewports = self._draw.all_viewports()
        flipped = viewports[0].height < 0
        if any((each.height < 0) != flipped for each in viewports):
            raise UnsupportedError("OpenGL flips all viewports or none")
        gl.glClipControl(gl.GL_UPPER_LEFT if flipped else gl.GL_LOWER_LEFT, gl.GL_ZERO_TO_ONE)
        # OpenGL judges winding before the flip, and with row 0 at the bottom.
        gl.glFrontFace(gl.GL_CW if flipped else gl.GL_CCW)
        for index, each in enumerate(viewports):
            gl.glViewportIndexedf(index, each.x, min(each.y, each.y + each.height), each.width, abs(each.height))
            gl.glDepthRangeIndexed(index, each.near, each.far)

    def _set_vertices(self) -> None:
        vertices = self._objects.create("VertexArrays")
        for attribute in self._draw.attributes:
            texel, at = parse_format(attribute.format), attribute.location
            count = gl.GL_BGRA if texel.name.startswith("B8G8R8A8") else len(texel.channels)
            if texel.integer:
                gl.glVertexArrayAttribIFormat(vertices, at, count, scalar_type(texel), 0)
            else:
                gl.glVertexArrayAttribFormat(vertices, at, count, scalar_type(texel), "NORM" in texel.numeric, 0)
            buffer = self._resources.buffer(attribute.buffer)
            gl.glVertexArrayVertexBuffer(vertices, at, buffer, attribute.offset, attribute.stride)
            gl.glVertexArrayBindingDivisor(vertices, at, int(attribute.per_instance))
            gl.glEnableVertexArrayAttrib(vertices, at)
        if self._draw.indices:
            gl.glVertexArrayElementBuffer(vertices, self._resources.buffer(self._draw.indices.buffer))
        gl.glBindVertexArray(vertices)

    def _attach(self, framebuffer: int, point: int, image: Image, layer: int | None = None) -> None:
        whole = layer is None and image.layers > 1
        view = ImageView(image, "2darray" if whole else "2d", levels=1, base_layer=layer or 0)
        gl.glNamedFramebufferTexture(framebuffer, point, self._resources.view(view), 0)

    def _set_targets(self) -> None:
        draw, framebuffer = self._draw, self._framebuffer
        gl.glNamedFramebufferParameteri(framebuffer, gl.GL_FRAMEBUFFER_DEFAULT_WIDTH, draw.size[0])
        gl.glNamedFramebufferParameteri(framebuffer, gl.GL_FRAMEBUFFER_DEFAULT_HEIGHT, draw.size[1])
        points = [gl.GL_COLOR_ATTACHMENT0 + index if each else gl.GL_NONE for index, each in enumerate(draw.targets)]
        gl.glNamedFramebufferDrawBuffers(framebuffer, len(points), (ctypes.c_uint * max(1, len(points)))(*points))
        for index, target in enumerate(draw.targets):
            if target:
                self._attach(framebuffer, points[index], target.image)
                blend = target.blend or Blend()
                factors = blend.source, blend.destination, blend.source_alpha, blend.destination_alpha
                (gl.glEnablei if target.blend else gl.glDisablei)(gl.GL_BLEND, index)
                gl.glBlendFuncSeparatei(index, *map(constant, factors))

    def _set_depth(self, depth: DepthTarget | None) -> None:
        texel = parse_format(depth.image.format) if depth else None
        _switch(gl.GL_DEPTH_TEST, texel and texel.depth)
        _switch(gl.GL_STENCIL_TEST, texel and texel.stencil)
        if depth and texel:
            point = constant("DEPTH_" * texel.depth + "STENCIL_" * texel.stencil + "ATTACHMENT")
            self._attach(self._framebuffer, point, depth.image)
            gl.glDepthFunc(comparison(depth.compare))
            gl.glStencilFunc(gl.GL_ALWAYS, depth.stencil_reference, 0xFF)
            gl.glStencilOp(gl.GL_KEEP, gl.GL_KEEP, gl.GL_REPLACE)

    def run(self) -> None:
        draw = self._draw
        gl.glDisable(gl.GL_RASTERIZER_DISCARD)
        for index, target in enumerate(draw.targets):
            if target:
                self._clear(index, target)
                gl.glColorMaski(index, *(letter in target.written for letter in "rgba"))
        if draw.depth and draw.depth.clear is not None:
            gl.glClearBufferfi(gl.GL_DEPTH_STENCIL, 0, draw.depth.clear, 0)
        _switch(gl.GL_RASTERIZER_DISCARD, not draw.rasterize)
        for index, view in enumerate(draw.feedback):
            buffer = self._resources.buffer(view.buffer)
            gl.glBindBufferRange(gl.GL_TRANSFORM_FEEDBACK_BUFFER, index, buffer, view.offset, view.length)
        if draw.feedback:
            gl.glBeginTransformFeedback(self._captured_primitive())
        try:
            self._submit()
        finally:
            if draw.feedback:
                gl.glEndTransformFeedback()
        for target in draw.targets:
            if target and target.resolve:
                self._resolve(target.image, target.resolve)

    def _clear(self, index: int, target: Target) -> None:
        if target.clear is None:
            return
        gl.glColorMaski(index, True, True, True, True)
        numeric = parse_format(target.image.format).numeric
        if numeric == "UINT":
            gl.glClearBufferuiv(gl.GL_COLOR, index, (ctypes.c_uint * 4)(*map(int, target.clear)))
        elif numeric == "SINT":
            gl.glClearBufferiv(gl.GL_COLOR, index, (ctypes.c_int * 4)(*map(int, target.clear)))
        else:
            gl.glClearBufferfv(gl.GL_COLOR, index, (ctypes.c_float * 4)(*target.clear))

    def _submit(self) -> None:
        draw = self._draw
        mode = constant(_TOPOLOGIES.get(draw.topology, draw.topology.replace("_with", "")))
        if draw.indices:
            kind = gl.GL_UNSIGNED_SHORT if draw.indices.format == "R16_UINT" else gl.GL_UNSIGNED_INT
            offset = ctypes.c_void_p(draw.indices.offset)
            gl.glDrawElementsInstancedBaseVertexBaseInstance(
                mode, draw.vertices, kind, offset, draw.instances, draw.first_vertex, draw.first_instance
            )
        else:
            gl.glDrawArraysInstancedBaseInstance(
                mode, draw.first_vertex, draw.vertices, draw.instances, draw.first_instance
            )

    def _captured_primitive(self) -> int:
        stages = [module.stage for module in self._draw.modules]
        points, lines = (self._draw.topology.startswith(word) for word in ("point", "line"))
        if "gs" in stages:
            kind = integer(gl.glGetProgramiv, self._program, gl.GL_GEOMETRY_OUTPUT_TYPE)
            points, lines = kind == gl.GL_POINTS, kind == gl.GL_LINE_STRIP
        elif "ds" in stages:
            points = bool(integer(gl.glGetProgramiv, self._program, gl.GL_TESS_GEN_POINT_MODE))
            lines = integer(gl.glGetProgramiv, self._program, gl.GL_TESS_GEN_MODE) == gl.GL_ISOLINES
        return constant("POINTS" if points else "LINES" if lines else "TRIANGLES")

    def _resolve(self, image: Image, resolved: Image) -> None:
        source, destination = self._objects.create("Framebuffers"), self._objects.create("Framebuffers")
        area = 0, 0, *self._draw.size
        for layer in range(image.layers):
            self._attach(source, gl.GL_COLOR_ATTACHMENT0, image, layer)
            self._attach(destination, gl.GL_COLOR_ATTACHMENT0, resolved, layer)
            gl.glBlitNamedFramebuffer(source, destination, *area, *area, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST)
