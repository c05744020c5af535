"""Writes the ops on textures and images."""

from mypy_extensions import i64

from shaderlift.backends.glsl.accesses import ATOMIC_NAMES, AccessWriter
from shaderlift.backends.glsl.characters import CLOSE, CLOSE_INDEX, OPEN, OPEN_INDEX
from shaderlift.backends.glsl.facts import SPLIT
from shaderlift.backends.glsl.kinds import FLOAT, INT, type_name, write_decimal
from shaderlift.backends.glsl.module import lacks
from shaderlift.ir import ops, resources
from shaderlift.ir.function import TRAITS, Value
from shaderlift.ir.ops import NONE, ZERO
from shaderlift.ir.resources import DIM_1D, DIM_2D, DIM_BUFFER, DIM_CUBE, Resource


class TextureWriter(AccessWriter):
    def access(self, v: Value, level: i64) -> None:
        fn, out = self.fn, self.out
        op = fn.op(v)
        if not ops.SAMPLE <= op <= ops.IMAGE_ATOMIC:
            super().access(v, level)
            return
        image = self.shader.resources[fn.imm(v)]
        if op == ops.SAMPLE:
            self._sample(v, image)
        elif op == ops.GATHER:
            self._gather(v)
        elif op == ops.QUERY_LOD:
            self._begin(v, b"textureQueryLod")
            self.argument(fn.arg(v, ops.COORDINATES), FLOAT)
        elif op == ops.FETCH or op == ops.IMAGE_LOAD:
            self._fetch(v, op, image)
        elif op == ops.IMAGE_STORE:
            self._begin_at_texel(v, b"imageStore")
            self.argument(fn.arg(v, 3), image.texel)
        elif op == ops.IMAGE_ATOMIC:
            self.atomic(v, fn.detail(v))
            self.atomic_operands(v)
            return
        else:
            self._query(v, op, image)
        out.append(CLOSE)

    def atomic(self, v: Value, operation: i64) -> None:
        if self.fn.op(v) == ops.IMAGE_ATOMIC:
            self._begin_at_texel(v, b"imageAtomic" + ATOMIC_NAMES[operation])
        else:
            super().atomic(v, operation)

    def element_count(self, v: Value) -> i64:
        """Of the descriptor array that an op chooses from."""
        resource = self.shader.resources[self.fn.imm(v)]
        is_sampled = resource.kind == resources.TEXTURE or resource.kind == resources.COMBINED
        return self.module.pair(self.fn, v).count if is_sampled else resource.array

    def chosen_element(self, v: Value) -> None:
        fn = self.fn
        element = fn.arg(v, 0) if self.shader.resources[fn.imm(v)].array != 1 else NONE
        if TRAITS[fn.op(v)] & ops.SAMPLES:
            self.element_index(element, fn.arg(v, ops.SAMPLER_ELEMENT), self.module.pair(fn, v).samplers)
        else:
            self.element_index(element, NONE, 1)

    def _begin(self, v: Value, function: bytes) -> None:
        """A call, up to and with the texture."""
        out = self.out
        out.write(function)
        out.append(OPEN)
        if self.shader.resources[self.fn.imm(v)].kind == resources.IMAGE:
            self.descriptor(v)
            return
        pair = self.module.pair(self.fn, v)
        out.write(pair.name)
        if self.trying_elements:
            out.write(b"[e]")
        elif pair.count != 1:
            out.append(OPEN_INDEX)
            self.chosen_element(v)
            out.append(CLOSE_INDEX)

    def _begin_at_texel(self, v: Value, function: bytes) -> None:
        self._begin(v, function)
        self.argument(self.fn.arg(v, 1), INT)
        if self.shader.resources[self.fn.imm(v)].multisampled:
            self.argument(self.fn.arg(v, 2) or ZERO, INT)

    def _sparse_name(self, v: Value, function: bytes) -> bytes:
        if not self.flags[v] & SPLIT:
            return function
        image = self.shader.resources[self.fn.imm(v)]
        if image.dim == DIM_1D or image.dim == DIM_BUFFER:
            raise lacks("residency feedback from a 1D texture or a buffer", self.fn.origin(v))
        self.module.require("GL_ARB_sparse_texture2")
        return b"sparse" + function[:1].upper() + function[1:].removesuffix(b"ARB") + b"ARB"

    def _sparse_result(self, v: Value) -> None:
        if self.flags[v] & SPLIT:
            self.out.write(b", ")
            self.name(v)

    def _sample(self, v: Value, texture: Resource) -> None:
        fn, out = self.fn, self.out
        reference, offset = fn.arg(v, ops.REFERENCE), fn.arg(v, ops.OFFSET)
        lod, bias, min_lod = fn.arg(v, ops.LOD), fn.arg(v, ops.BIAS), fn.arg(v, ops.MIN_LOD)
        gradient = fn.arg(v, ops.GRADIENT_X)
        flat = False  # Level 0, asked for with gradients of zero.
        if reference and (texture.dim == DIM_CUBE or (texture.dim == DIM_2D and texture.layered)):
            # Core GLSL has few of the forms for these shadow samplers.
            cube_array = texture.dim == DIM_CUBE and texture.layered
            flat = lod == ZERO and not cube_array
            if gradient and cube_array:
                raise lacks("depth comparison with gradients on a cube array", fn.origin(v))
            if (lod and not flat) or (bias and texture.layered):
                if min_lod or self.flags[v] & SPLIT:
                    raise lacks("this depth comparison with a level clamp or residency feedback", fn.origin(v))
                self.module.require("GL_EXT_texture_shadow_lod")
        function = b"textureGrad" if gradient or flat else b"textureLod" if lod else b"texture"
        if offset:
            function += b"Offset"
        if min_lod:
            self.module.require("GL_ARB_sparse_texture_clamp")
            function += b"ClampARB"
        self._begin(v, self._sparse_name(v, function))
        self._coordinates_and_reference(fn.arg(v, ops.COORDINATES), reference)
        if flat:
            zero = b", " + type_name(FLOAT, texture.axes()) + b"(0.0)"
            out.write(zero + zero)
        else:
            self.argument(lod, FLOAT)
        self.argument(gradient, FLOAT)
        self.argument(fn.arg(v, ops.GRADIENT_Y), FLOAT)
        self.argument(offset, INT)
        self.argument(min_lod, FLOAT)
        self._sparse_result(v)
        self.argument(bias, FLOAT)

    def _coordinates_and_reference(self, coordinates: Value, reference: Value) -> None:
        count = self.fn.count(coordinates)
        if not reference or count == 4:
            self.argument(coordinates, FLOAT)
            self.argument(reference, FLOAT)
            return
        self.out.write(b", ")
        x, y = self.fn.arg(coordinates, 0), self.element(coordinates, 1) or ZERO
        if count == 3:
            self.column(x, y, self.fn.arg(coordinates, 2), reference, FLOAT)
        else:
            self.column(x, y, reference, NONE, FLOAT)

    def _gather(self, v: Value) -> None:
        fn = self.fn
        reference, offset = fn.arg(v, ops.REFERENCE), fn.arg(v, ops.OFFSET)
        self._begin(v, self._sparse_name(v, b"textureGatherOffset" if offset else b"textureGather"))
        self.argument(fn.arg(v, ops.COORDINATES), FLOAT)
        self.argument(reference, FLOAT)
        self.argument(offset, INT)
        self._sparse_result(v)
        if not reference and fn.detail(v) & ops.CHANNEL:
            self.out.write(b", ")
            write_decimal(self.out, fn.detail(v) & ops.CHANNEL)

    def _fetch(self, v: Value, op: i64, image: Resource) -> None:
        fn = self.fn
        if op == ops.IMAGE_LOAD:
            self._begin_at_texel(v, self._sparse_name(v, b"imageLoad"))
        else:
            self._begin(v, self._sparse_name(v, b"texelFetch"))
            self.argument(fn.arg(v, 1), INT)
            if image.dim != DIM_BUFFER:
                self.argument(fn.arg(v, 3 if image.multisampled else 2) or ZERO, INT)
        self._sparse_result(v)

    def _query(self, v: Value, op: i64, image: Resource) -> None:
        is_image = image.kind == resources.IMAGE
        if op == ops.IMAGE_LEVELS:
            self._begin(v, b"textureQueryLevels")
        elif op == ops.IMAGE_SAMPLES:
            self.module.require("GL_ARB_shader_texture_image_samples")
            self._begin(v, b"imageSamples" if is_image else b"textureSamples")
        else:
            self._begin(v, b"imageSize" if is_image else b"textureSize")
            if not is_image and not image.multisampled and image.dim != DIM_BUFFER:
                self.argument(self.fn.arg(v, 1) or ZERO, INT)
