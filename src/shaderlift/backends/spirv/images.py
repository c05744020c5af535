"""The third layer of a function's writer: textures and images."""

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.backends.spirv import grammar as spv
from shaderlift.backends.spirv.memory import MemoryWriter
from shaderlift.backends.spirv.module import S32, put
from shaderlift.backends.spirv.variables import scalar_of
from shaderlift.errors import TranslationError
from shaderlift.ir import ops
from shaderlift.ir import resources as res
from shaderlift.ir.function import Value
from shaderlift.ir.ops import F32, U32
from shaderlift.ir.resources import Resource


class ImageWriter(MemoryWriter):
    """Descriptors are loaded at each use, which costs a driver nothing."""

    def write_image(self, v: Value, op: i64) -> None:
        fn, m = self.fn, self.m
        image = self.shader.resources[fn.imm(v)]
        if op == ops.SAMPLE:
            self._write_sample(v, image)
        elif op == ops.GATHER:
            self._write_gather(v, image)
        elif op == ops.QUERY_LOD:
            m.require(spv.CapabilityImageQuery)
            sampled, coordinates = self._sampled(v, image), self.vector(fn.arg(v, ops.COORDINATES), F32)
            self.define_part(v, self.op2(spv.OpImageQueryLod, m.type(F32, 2), sampled, coordinates), 0, 2, F32)
        elif op == ops.FETCH:
            operands = self._texel_operands(v, image, fn.arg(v, 3), 0)
            if image.dim != res.DIM_BUFFER and not image.multisampled:
                operands = append(operands, spv.ImageOperandsLod)
                operands = append(operands, self.value(fn.arg(v, 2) or ops.ZERO, U32))
            self._read(v, image, spv.OpImageFetch, spv.OpImageSparseFetch, operands, 4)
        elif op == ops.IMAGE_LOAD:
            operands = self._texel_operands(v, image, fn.arg(v, 2), 0)
            self._read(v, image, spv.OpImageRead, spv.OpImageSparseRead, operands, 4)
        elif op == ops.IMAGE_STORE:
            texel = self.vector(fn.arg(v, 3), scalar_of(image.texel))
            put(self.out, spv.OpImageWrite, self._texel_operands(v, image, fn.arg(v, 2), texel))
        elif op == ops.IMAGE_ATOMIC:
            self._write_atomic(v, image)
        elif op == ops.ORDINAL:
            self.define(v, U32, m.uint(image.ordinal))
        else:
            self._write_query(v, op, image)

    def _pointer(self, resource: Resource, element: Value) -> i64:
        variables = self.variables
        if not element:
            return variables.resources[resource.index]
        pointer = variables.pointer_to(spv.StorageClassUniformConstant, variables.loaded_types[resource.index])
        address = self.chain(pointer, variables.resources[resource.index], self.element(resource, element), 0, 0)
        self.mark_non_uniform(address, resource, element)
        return address

    def _load(self, resource: Resource, element: Value) -> i64:
        loaded = self.op1(spv.OpLoad, self.variables.loaded_types[resource.index], self._pointer(resource, element))
        self.mark_non_uniform(loaded, resource, element)
        return loaded

    def _image(self, v: Value, image: Resource) -> i64:
        """The image without its sampler."""
        element = self.fn.arg(v, 0)
        loaded = self._load(image, element)
        if image.kind == res.COMBINED and image.dim != res.DIM_BUFFER:
            loaded = self.op1(spv.OpImage, self.variables.image_types[image.index], loaded)
            self.mark_non_uniform(loaded, image, element)
        return loaded

    def _sampled(self, v: Value, texture: Resource) -> i64:
        fn = self.fn
        loaded = self._load(texture, fn.arg(v, ops.TEXTURE_ELEMENT))
        if texture.kind == res.COMBINED:
            return loaded
        sampler = self.shader.resources[(fn.detail(v) >> ops.SAMPLER_SHIFT) - 1]
        pair_type = self.m.declared((spv.OpTypeSampledImage, self.variables.image_types[texture.index]))
        both = self.op2(spv.OpSampledImage, pair_type, loaded, self._load(sampler, fn.arg(v, ops.SAMPLER_ELEMENT)))
        if not self.mark_non_uniform(both, texture, fn.arg(v, ops.TEXTURE_ELEMENT)):
            self.mark_non_uniform(both, sampler, fn.arg(v, ops.SAMPLER_ELEMENT))
        return both

    def _is_constant(self, parts: Value) -> bool:
        for position in range(self.fn.count(parts)):
            if not self.fn.is_const(self.fn.arg(parts, position)):
                return False
        return True

    def _write_sample(self, v: Value, texture: Resource) -> None:
        fn = self.fn
        reference, offset, lod = fn.arg(v, ops.REFERENCE), fn.arg(v, ops.OFFSET), fn.arg(v, ops.LOD)
        bias, gradient, min_lod = fn.arg(v, ops.BIAS), fn.arg(v, ops.GRADIENT_X), fn.arg(v, ops.MIN_LOD)
        operands = vec[i64]([self._sampled(v, texture), self.vector(fn.arg(v, ops.COORDINATES), F32)])
        if reference:
            operands = append(operands, self.value(reference, F32))
        mask: i64 = spv.ImageOperandsLod if lod else spv.ImageOperandsGrad if gradient else i64(0)
        explicit = mask != 0
        if bias and not explicit:
            mask = spv.ImageOperandsBias
        mask |= (spv.ImageOperandsConstOffset if offset else i64(0)) | (spv.ImageOperandsMinLod if min_lod else i64(0))
        if mask:
            operands = append(operands, mask)
        if lod or mask & spv.ImageOperandsBias:
            operands = append(operands, self.value(lod or bias, F32))
        elif gradient:
            operands = append(operands, self.vector(gradient, F32))
            operands = append(operands, self.vector(fn.arg(v, ops.GRADIENT_Y), F32))
        if offset:
            if not self._is_constant(offset):
                raise TranslationError("Vulkan cannot sample at a texel offset that is computed", fn.origin(v))
            operands = append(operands, self.vector(offset, S32))
        if min_lod:
            self.m.require(spv.CapabilityMinLod)
            operands = append(operands, self.value(min_lod, F32))
        # The four opcodes are in a row, as are their sparse forms.
        variant = (2 if reference else 0) + (1 if explicit else 0)
        plain, sparse = spv.OpImageSampleImplicitLod + variant, spv.OpImageSparseSampleImplicitLod + variant
        self._read(v, texture, plain, sparse, operands, 1 if reference else 4)

    def _write_gather(self, v: Value, texture: Resource) -> None:
        fn, m = self.fn, self.m
        reference, offset = fn.arg(v, ops.REFERENCE), fn.arg(v, ops.OFFSET)
        last = self.value(reference, F32) if reference else m.uint(fn.detail(v) & ops.CHANNEL)
        operands = vec[i64]([self._sampled(v, texture), self.vector(fn.arg(v, ops.COORDINATES), F32), last])
        if offset:
            m.require(spv.CapabilityImageGatherExtended)
            kind = spv.ImageOperandsConstOffset if self._is_constant(offset) else spv.ImageOperandsOffset
            operands = append(append(operands, kind), self.vector(offset, S32))
        if reference:
            self._read(v, texture, spv.OpImageDrefGather, spv.OpImageSparseDrefGather, operands, 4)
        else:
            self._read(v, texture, spv.OpImageGather, spv.OpImageSparseGather, operands, 4)

    def _texel_operands(self, v: Value, image: Resource, sample: Value, texel: i64) -> vec[i64]:
        operands = vec[i64]([self._image(v, image), self.vector(self.fn.arg(v, 1), U32)])
        if texel:
            operands = append(operands, texel)
        mask = spv.ImageOperandsSample if image.multisampled else i64(0)
        if self.m.vulkan_memory_model and image.kind == res.IMAGE:
            mask |= spv.ImageOperandsNonPrivateTexel
        if mask:
            operands = append(operands, mask)
        if image.multisampled:
            operands = append(operands, self.value(sample or ops.ZERO, U32))
        return operands

    def _read(self, v: Value, image: Resource, plain: i64, sparse: i64, operands: vec[i64], size: i64) -> None:
        m = self.m
        kind = scalar_of(image.texel)
        if self.fn.detail(v) & ops.SPARSE:
            m.require(spv.CapabilitySparseResidency)
            both = self.op_many(sparse, m.declared((spv.OpTypeStruct, m.type(U32), m.type(kind, size))), operands)
            self.define(v, U32, self.op2(spv.OpCompositeExtract, m.type(U32), both, 0))
            texel = self.op2(spv.OpCompositeExtract, m.type(kind, size), both, 1)
        else:
            texel = self.op_many(plain, m.type(kind, size), operands)
        self.define_part(v, texel, 0, size, kind)

    def _write_atomic(self, v: Value, image: Resource) -> None:
        fn, m = self.fn, self.m
        kind = scalar_of(image.texel)
        element, coordinates = fn.arg(v, 0), self.vector(fn.arg(v, 1), U32)
        sample = self.value(fn.arg(v, 2), U32) if image.multisampled else m.uint(0)
        pointer = m.pointer(spv.StorageClassImage, kind)
        address = self.op3(spv.OpImageTexelPointer, pointer, self._pointer(image, element), coordinates, sample)
        self.mark_non_uniform(address, image, element)
        expected = self.value(fn.arg(v, 4), kind) if fn.arg(v, 4) else i64(0)
        old = self.atomic(fn.detail(v), kind, address, self.device_scope(), self.value(fn.arg(v, 3), kind), expected)
        self.define_part(v, old, 0, 1, kind)

    def _write_query(self, v: Value, op: i64, image: Resource) -> None:
        m = self.m
        m.require(spv.CapabilityImageQuery)
        loaded = self._image(v, image)
        if op != ops.IMAGE_SIZE:
            opcode = spv.OpImageQueryLevels if op == ops.IMAGE_LEVELS else spv.OpImageQuerySamples
            self.define(v, U32, self.op1(opcode, m.type(U32), loaded))
            return
        result = m.type(U32, image.size_parts())
        if image.kind == res.IMAGE or image.multisampled or image.dim == res.DIM_BUFFER:
            size = self.op1(spv.OpImageQuerySize, result, loaded)
        else:
            size = self.op2(spv.OpImageQuerySizeLod, result, loaded, self.value(self.fn.arg(v, 1) or ops.ZERO, U32))
        self.define_part(v, size, 0, image.size_parts(), U32)
