"""Declares the variables of a shader's ports and resources."""

from typing import Final, final

from librt.strings import read_u32_le
from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.backends.spirv import grammar as spv
from shaderlift.backends.spirv.module import S32, Module, put2, size_of
from shaderlift.backends.spirv.tables.vulkan import BUILTINS, FORMATS, INDEXING, NON_UNIFORM_INDEXING
from shaderlift.ir import ports as io
from shaderlift.ir import resources as res
from shaderlift.ir.ops import BOOL, F32, U32
from shaderlift.ir.ports import Port
from shaderlift.ir.resources import Resource
from shaderlift.ir.shader import Shader
from shaderlift.limits import too_large

_MAX_TABLE_WORDS: Final = 65_000  # One instruction holds them all.
_DIMS: Final = [spv.Dim1D, spv.Dim2D, spv.Dim3D, spv.DimCube, spv.DimBuffer]


def scalar_of(number: i64) -> i64:
    """The scalar type of a texel or a port."""
    return F32 if number == res.FLOAT else U32 if number == res.UINT else i64(S32) if number == res.SINT else BOOL


def storage_of(resource: Resource) -> i64:
    kind = resource.kind
    if kind == res.STORAGE:
        return spv.StorageClassStorageBuffer
    if kind == res.UNIFORM:
        return spv.StorageClassUniform
    if kind == res.SHARED:
        return spv.StorageClassWorkgroup
    if kind == res.ADDRESSED:
        return spv.StorageClassPhysicalStorageBuffer
    return spv.StorageClassPrivate if kind >= res.LOCAL else spv.StorageClassUniformConstant


@final
class Variables:
    """The ids of what was declared, by the index of each port and resource."""

    def __init__(self, module: Module, shader: Shader) -> None:
        self.module: Final = module
        self.shader: Final = shader
        self.ports: Final = vec[i64]([0] * len(shader.ports))
        self.members = vec[i64]([-1] * len(shader.ports))  # A port's place in the block of vertex outputs.
        self.resources: Final = vec[i64]([0] * len(shader.resources))
        self._views: dict[int, int] = {}
        self.image_types: Final = vec[i64]([0] * len(shader.resources))
        self.loaded_types: Final = vec[i64]([0] * len(shader.resources))  # Of one descriptor.
        self._blocks: dict[int, int] = {}
        self._pointers: dict[int, int] = {}
        block: list[Port] = []
        for port in shader.ports:
            if port.used or port.keep:
                if shader.vertex_block and port.output and io.POSITION <= port.builtin <= io.CULL_DISTANCE:
                    block.append(port)
                else:
                    self._declare_port(port)
        if block:
            self._declare_vertex_block(block)
        for resource in shader.resources:
            if resource.used and resource.kind != res.ADDRESSED:
                self._declare_resource(resource)

    def _port_type(self, port: Port) -> i64:
        scalar = scalar_of(port.number)
        if port.is_array():
            return self.module.new_array(self.module.type(scalar), port.components)
        return self.module.type(scalar, port.components)

    def _declare_port(self, port: Port) -> None:
        m = self.module
        storage = spv.StorageClassOutput if port.output else spv.StorageClassInput
        if port.vertices:
            pointer = m.new_pointer(storage, m.new_array(self._port_type(port), port.vertices))
        elif port.is_array():
            pointer = m.new_pointer(storage, self._port_type(port))
        else:
            pointer = m.pointer(storage, scalar_of(port.number), port.components)
        variable = self.ports[port.index] = m.variable(pointer, storage)
        m.name(variable, port.name)
        if port.builtin:
            m.decorate(variable, spv.DecorationBuiltIn, self._builtin(port))
        else:
            m.decorate(variable, spv.DecorationLocation, port.location)
            if port.first_component:
                m.decorate(variable, spv.DecorationComponent, port.first_component)
            if port.blend_source:
                m.decorate(variable, spv.DecorationIndex, port.blend_source)
                m.require_feature("dualSrcBlend")
        if port.patch or io.TESS_OUTER <= port.builtin <= io.TESS_INNER:
            m.decorate(variable, spv.DecorationPatch)
        if port.per_primitive and port.builtin != io.PRIMITIVE_INDICES:
            m.require(spv.CapabilityMeshShadingEXT)
            m.decorate(variable, spv.DecorationPerPrimitiveEXT)
        if port.invariant:
            m.decorate(variable, spv.DecorationInvariant)
        if port.stream:
            m.require(spv.CapabilityGeometryStreams)
            m.decorate(variable, spv.DecorationStream, port.stream)
        if port.xfb_buffer >= 0:
            self._capture(variable, port)
            m.decorate(variable, spv.DecorationOffset, port.xfb_offset)
        if self.shader.stage == "ps" and not port.output:
            self._interpolate(variable, port)

    def _capture(self, variable: i64, port: Port) -> None:
        self.module.require(spv.CapabilityTransformFeedback)
        self.module.decorate(variable, spv.DecorationXfbBuffer, port.xfb_buffer)
        self.module.decorate(variable, spv.DecorationXfbStride, port.xfb_stride)

    def _interpolate(self, variable: i64, port: Port) -> None:
        m = self.module
        integer = (port.number == res.SINT or port.number == res.UINT) and not port.is_array()
        if port.interpolation == io.PER_VERTEX:
            m.require(spv.CapabilityFragmentBarycentricKHR)
            m.decorate(variable, spv.DecorationPerVertexKHR)
        elif port.interpolation == io.FLAT or integer:
            m.decorate(variable, spv.DecorationFlat)
        elif port.interpolation == io.LINEAR and not port.builtin:
            m.decorate(variable, spv.DecorationNoPerspective)
        if port.sampling == io.AT_CENTROID:
            m.decorate(variable, spv.DecorationCentroid)
        elif port.sampling == io.AT_SAMPLE:
            m.require(spv.CapabilitySampleRateShading)
            m.decorate(variable, spv.DecorationSample)

    def _builtin(self, port: Port) -> i64:
        m, stage, builtin = self.module, self.shader.stage, port.builtin
        number, capability = BUILTINS[builtin]
        if capability and (port.used or builtin == io.SAMPLE_ID):
            m.require(capability)
        if builtin == io.PRIMITIVE_INDICES:
            return spv.BuiltInPrimitivePointIndicesEXT + port.components - 1
        if builtin == io.POINT_SIZE and port.used and stage != "vs" and stage != "ms":
            m.require(spv.CapabilityGeometryPointSize if stage == "gs" else spv.CapabilityTessellationPointSize)
        elif (builtin == io.LAYER or builtin == io.VIEWPORT_INDEX) and (stage == "vs" or stage == "ds"):
            m.require(spv.CapabilityShaderViewportIndexLayerEXT)
        elif (builtin == io.LAYER or builtin == io.PRIMITIVE_ID) and stage == "ps":
            m.require(spv.CapabilityGeometry)
        return number

    def _declare_vertex_block(self, unordered: list[Port]) -> None:
        m = self.module
        ports = [port for builtin in range(io.CULL_DISTANCE + 1) for port in unordered if port.builtin == builtin]
        block = m.declared((spv.OpTypeStruct, *[self._port_type(port) for port in ports]))
        m.decorate(block, spv.DecorationBlock)
        whole = m.new_array(block, ports[0].vertices) if ports[0].vertices else block
        variable = m.variable(m.new_pointer(spv.StorageClassOutput, whole), spv.StorageClassOutput)
        captured = False
        for member in range(len(ports)):
            port = ports[member]
            self.ports[port.index] = variable
            self.members[port.index] = member
            m.decorate_member(block, member, spv.DecorationBuiltIn, self._builtin(port))
            if port.invariant:
                m.decorate_member(block, member, spv.DecorationInvariant)
            if port.xfb_buffer >= 0:
                m.decorate_member(block, member, spv.DecorationOffset, port.xfb_offset)
                if not captured:
                    self._capture(variable, port)
                captured = True

    def _declare_resource(self, resource: Resource) -> None:
        m, kind = self.module, resource.kind
        if kind >= res.SHARED:
            variable = self._declare_words(resource)
        else:
            if kind == res.UNIFORM:
                loaded = self._block(F32, max((resource.words + 3) // 4, 1))
            elif kind == res.STORAGE:
                loaded = self._block(U32, 0)
            elif kind == res.SAMPLER:
                loaded = m.declared((spv.OpTypeSampler,))
            else:
                loaded = self.image_types[resource.index] = self._image_type(resource)
                if kind == res.COMBINED and resource.dim != res.DIM_BUFFER:
                    loaded = m.declared((spv.OpTypeSampledImage, loaded))
            self.loaded_types[resource.index] = loaded
            variable = self._declare_descriptor(resource, loaded)
        self.resources[resource.index] = variable
        m.name(variable, resource.name)

    def _declare_words(self, resource: Resource) -> i64:
        m = self.module
        words = len(resource.data) // 4 if resource.kind == res.TABLE else max(resource.words, 1)
        array = m.new_array(m.type(U32), words)
        initial: i64 = 0
        if resource.kind == res.TABLE:
            if words > _MAX_TABLE_WORDS:
                raise too_large("words in a constant table", _MAX_TABLE_WORDS)
            members = vec[i64]()
            for index in range(words):
                members = append(members, m.uint(i64(read_u32_le(resource.data, index * 4))))
            initial = m.composite(array, members)
        elif resource.kind == res.LOCAL and self.shader.zero_locals:
            initial = m.new_id()
            put2(m.declarations, spv.OpConstantNull, array, initial)
        return m.variable(m.new_pointer(storage_of(resource), array), storage_of(resource), initial)

    def _block(self, scalar: i64, length: i64, count: i64 = 1) -> i64:
        """A buffer's block: of `length` vec4, or of any number of integers or vectors of `count` of them."""
        known = self._blocks.get(length << 8 | count << 4 | scalar)
        if known is not None:
            return known
        block = self._blocks[length << 8 | count << 4 | scalar] = self._new_block(scalar, length, count)
        return block

    def _new_block(self, scalar: i64, length: i64, count: i64 = 1) -> i64:
        m = self.module
        array = m.new_array(m.type(scalar, 4 if length else count), length)
        m.decorate(array, spv.DecorationArrayStride, 16 if length else count * size_of(scalar))
        block = m.new_id()
        put2(m.declarations, spv.OpTypeStruct, block, array)
        m.decorate(block, spv.DecorationBlock)
        m.decorate_member(block, 0, spv.DecorationOffset, 0)
        return block

    def pointer_to(self, storage: i64, pointee: i64) -> i64:
        """The pointer type of a descriptor, each of which has one storage class."""
        known = self._pointers.get(pointee)
        if known is not None:
            return known
        new = self._pointers[pointee] = self.module.new_pointer(storage, pointee)
        return new

    def _declare_descriptor(self, resource: Resource, loaded: i64) -> i64:
        m, storage = self.module, storage_of(resource)
        if resource.array != 1:
            loaded = m.new_array(loaded, resource.array)
            if not resource.array:
                m.require(spv.CapabilityRuntimeDescriptorArray)
        variable = m.variable(self.pointer_to(storage, loaded), storage)
        m.decorate(variable, spv.DecorationDescriptorSet, resource.set)
        m.decorate(variable, spv.DecorationBinding, resource.binding)
        if resource.kind == res.STORAGE or resource.kind == res.IMAGE:
            if not resource.written:
                m.decorate(variable, spv.DecorationNonWritable)
            self._require_stores(resource)
            if resource.kind == res.IMAGE and not resource.read:
                m.decorate(variable, spv.DecorationNonReadable)
            if resource.coherent and not m.vulkan_memory_model:
                m.decorate(variable, spv.DecorationCoherent)
            if resource.aliased:
                m.decorate(variable, spv.DecorationAliased)
        return variable

    def view(self, buffer: Resource, scalar: i64, count: i64 = 1) -> i64:
        """A storage buffer's variable, or another for the same binding as vectors or integers of another size."""
        if scalar == U32 and count == 1:
            return self.resources[buffer.index]
        key = buffer.index << 8 | count << 4 | scalar
        if key not in self._views:
            first = not any(other >> 8 == buffer.index for other in self._views)
            self._views[key] = self._declare_descriptor(buffer, self._block(scalar, 0, count))
            if not buffer.aliased:
                self.module.decorate(self._views[key], spv.DecorationAliased)
                if first:
                    self.module.decorate(self.resources[buffer.index], spv.DecorationAliased)
        return self._views[key]

    def addressed_block(self, memory: Resource, scalar: i64) -> i64:
        """The type of a device address of integers."""
        key = memory.index << 8 | scalar
        if key not in self._views:
            m = self.module
            m.require(spv.CapabilityPhysicalStorageBufferAddresses)
            if size_of(scalar) < 4:  # The validator takes the cast of the address for arithmetic.
                m.require(spv.CapabilityInt8 if size_of(scalar) == 1 else spv.CapabilityInt16)
            block = self._new_block(scalar, 0)
            if memory.coherent and not m.vulkan_memory_model:
                m.decorate_member(block, 0, spv.DecorationCoherent)
            self._require_stores(memory)
            self._views[key] = m.new_pointer(storage_of(memory), block)
        return self._views[key]

    def _require_stores(self, resource: Resource) -> None:
        if resource.written and self.shader.stage != "cs":
            pixels = self.shader.stage == "ps"
            self.module.require_feature("fragmentStoresAndAtomics" if pixels else "vertexPipelineStoresAndAtomics")

    def _image_type(self, image: Resource) -> i64:
        m = self.module
        storage = image.kind == res.IMAGE
        if image.dim == res.DIM_1D:
            m.require(spv.CapabilityImage1D if storage else spv.CapabilitySampled1D)
        elif image.dim == res.DIM_BUFFER:
            m.require(spv.CapabilityImageBuffer if storage else spv.CapabilitySampledBuffer)
        elif image.dim == res.DIM_CUBE and image.layered:
            m.require(spv.CapabilityImageCubeArray if storage else spv.CapabilitySampledCubeArray)
        texel_format: int = spv.ImageFormatUnknown
        if storage:
            if image.multisampled:
                m.require(spv.CapabilityStorageImageMultisample)
                if image.layered:
                    m.require(spv.CapabilityImageMSArray)
            if image.format != "Unknown":
                texel_format, extended = FORMATS[image.format]
                if extended:
                    m.require(spv.CapabilityStorageImageExtendedFormats)
            else:
                if image.read:
                    m.require(spv.CapabilityStorageImageReadWithoutFormat)
                if image.written:
                    m.require(spv.CapabilityStorageImageWriteWithoutFormat)
        texel = m.type(scalar_of(image.texel))
        shape = (_DIMS[image.dim], int(image.compare), int(image.layered), int(image.multisampled))
        return m.declared((spv.OpTypeImage, texel, *shape, 2 if storage else 1, texel_format))

    def index_dynamically(self, resource: Resource) -> None:
        """Ask for what choosing from this array at run time needs."""
        descriptor = resource.descriptor()
        self.module.require(INDEXING[descriptor])
        if resource.non_uniform:
            self.module.require(spv.CapabilityShaderNonUniform)
            self.module.require(NON_UNIFORM_INDEXING[descriptor])
