"""The SPIR-V for the IR's built-ins and formats, and what Vulkan asks for each capability."""

from shaderlift.backends.spirv import grammar as spv
from shaderlift.ir import ports as io

# The BuiltIn, and its capability or 0.
BUILTINS: dict[int, tuple[int, int]] = {
    io.POSITION: (spv.BuiltInPosition, 0),
    io.POINT_SIZE: (spv.BuiltInPointSize, 0),
    io.CLIP_DISTANCE: (spv.BuiltInClipDistance, spv.CapabilityClipDistance),
    io.CULL_DISTANCE: (spv.BuiltInCullDistance, spv.CapabilityCullDistance),
    io.VERTEX_INDEX: (spv.BuiltInVertexIndex, 0),
    io.INSTANCE_INDEX: (spv.BuiltInInstanceIndex, 0),
    io.BASE_VERTEX: (spv.BuiltInBaseVertex, spv.CapabilityDrawParameters),
    io.BASE_INSTANCE: (spv.BuiltInBaseInstance, spv.CapabilityDrawParameters),
    io.DRAW_INDEX: (spv.BuiltInDrawIndex, spv.CapabilityDrawParameters),
    io.PRIMITIVE_ID: (spv.BuiltInPrimitiveId, 0),
    io.INVOCATION_ID: (spv.BuiltInInvocationId, 0),
    io.LAYER: (spv.BuiltInLayer, 0),
    io.VIEWPORT_INDEX: (spv.BuiltInViewportIndex, spv.CapabilityMultiViewport),
    io.TESS_OUTER: (spv.BuiltInTessLevelOuter, 0),
    io.TESS_INNER: (spv.BuiltInTessLevelInner, 0),
    io.TESS_COORD: (spv.BuiltInTessCoord, 0),
    io.PATCH_VERTICES: (spv.BuiltInPatchVertices, 0),
    io.FRAG_COORD: (spv.BuiltInFragCoord, 0),
    io.POINT_COORD: (spv.BuiltInPointCoord, 0),
    io.FRONT_FACING: (spv.BuiltInFrontFacing, 0),
    io.SAMPLE_ID: (spv.BuiltInSampleId, spv.CapabilitySampleRateShading),
    io.SAMPLE_POSITION: (spv.BuiltInSamplePosition, spv.CapabilitySampleRateShading),
    io.SAMPLE_MASK: (spv.BuiltInSampleMask, 0),
    io.FRAG_DEPTH: (spv.BuiltInFragDepth, 0),
    io.STENCIL_REF: (spv.BuiltInFragStencilRefEXT, spv.CapabilityStencilExportEXT),
    io.FULLY_COVERED: (spv.BuiltInFullyCoveredEXT, spv.CapabilityFragmentFullyCoveredEXT),
    io.BARYCENTRICS: (spv.BuiltInBaryCoordKHR, spv.CapabilityFragmentBarycentricKHR),
    io.BARYCENTRICS_LINEAR: (spv.BuiltInBaryCoordNoPerspKHR, spv.CapabilityFragmentBarycentricKHR),
    io.WORKGROUP_COUNT: (spv.BuiltInNumWorkgroups, 0),
    io.WORKGROUP_ID: (spv.BuiltInWorkgroupId, 0),
    io.LOCAL_ID: (spv.BuiltInLocalInvocationId, 0),
    io.LOCAL_INDEX: (spv.BuiltInLocalInvocationIndex, 0),
    io.GLOBAL_ID: (spv.BuiltInGlobalInvocationId, 0),
    io.SUBGROUP_LANE: (spv.BuiltInSubgroupLocalInvocationId, spv.CapabilityGroupNonUniform),
    io.SUBGROUP_ID: (spv.BuiltInSubgroupId, spv.CapabilityGroupNonUniform),
    io.PRIMITIVE_INDICES: (spv.BuiltInPrimitivePointIndicesEXT, 0),
    io.CULL_PRIMITIVE: (spv.BuiltInCullPrimitiveEXT, 0),
}

# The ImageFormat, and whether it is one of the extended formats.
FORMATS: dict[str, tuple[int, bool]] = {
    "R8Unorm": (spv.ImageFormatR8, True),
    "R8Snorm": (spv.ImageFormatR8Snorm, True),
    "R8Uint": (spv.ImageFormatR8ui, True),
    "R8Sint": (spv.ImageFormatR8i, True),
    "R16Float": (spv.ImageFormatR16f, True),
    "R16Unorm": (spv.ImageFormatR16, True),
    "R16Snorm": (spv.ImageFormatR16Snorm, True),
    "R16Uint": (spv.ImageFormatR16ui, True),
    "R16Sint": (spv.ImageFormatR16i, True),
    "R32Float": (spv.ImageFormatR32f, False),
    "R32Uint": (spv.ImageFormatR32ui, False),
    "R32Sint": (spv.ImageFormatR32i, False),
    "R8G8Unorm": (spv.ImageFormatRg8, True),
    "R8G8Snorm": (spv.ImageFormatRg8Snorm, True),
    "R8G8Uint": (spv.ImageFormatRg8ui, True),
    "R8G8Sint": (spv.ImageFormatRg8i, True),
    "R16G16Float": (spv.ImageFormatRg16f, True),
    "R16G16Unorm": (spv.ImageFormatRg16, True),
    "R16G16Snorm": (spv.ImageFormatRg16Snorm, True),
    "R16G16Uint": (spv.ImageFormatRg16ui, True),
    "R16G16Sint": (spv.ImageFormatRg16i, True),
    "R32G32Float": (spv.ImageFormatRg32f, True),
    "R32G32Uint": (spv.ImageFormatRg32ui, True),
    "R32G32Sint": (spv.ImageFormatRg32i, True),
    "R8G8B8A8Unorm": (spv.ImageFormatRgba8, False),
    "R8G8B8A8Snorm": (spv.ImageFormatRgba8Snorm, False),
    "R8G8B8A8Uint": (spv.ImageFormatRgba8ui, False),
    "R8G8B8A8Sint": (spv.ImageFormatRgba8i, False),
    "R16G16B16A16Float": (spv.ImageFormatRgba16f, False),
    "R16G16B16A16Unorm": (spv.ImageFormatRgba16, True),
    "R16G16B16A16Snorm": (spv.ImageFormatRgba16Snorm, True),
    "R16G16B16A16Uint": (spv.ImageFormatRgba16ui, False),
    "R16G16B16A16Sint": (spv.ImageFormatRgba16i, False),
    "R32G32B32A32Float": (spv.ImageFormatRgba32f, False),
    "R32G32B32A32Uint": (spv.ImageFormatRgba32ui, False),
    "R32G32B32A32Sint": (spv.ImageFormatRgba32i, False),
    "R10G10B10A2Unorm": (spv.ImageFormatRgb10A2, True),
    "R10G10B10A2Uint": (spv.ImageFormatRgb10a2ui, True),
    "R11G11B10Float": (spv.ImageFormatR11fG11fB10f, True),
}

INDEXING: dict[str, int] = {
    "uniform_buffer": spv.CapabilityUniformBufferArrayDynamicIndexing,
    "storage_buffer": spv.CapabilityStorageBufferArrayDynamicIndexing,
    "sampler": spv.CapabilitySampledImageArrayDynamicIndexing,
    "sampled_image": spv.CapabilitySampledImageArrayDynamicIndexing,
    "combined_image_sampler": spv.CapabilitySampledImageArrayDynamicIndexing,
    "storage_image": spv.CapabilityStorageImageArrayDynamicIndexing,
    "uniform_texel_buffer": spv.CapabilityUniformTexelBufferArrayDynamicIndexing,
    "storage_texel_buffer": spv.CapabilityStorageTexelBufferArrayDynamicIndexing,
}
NON_UNIFORM_INDEXING: dict[str, int] = {
    "uniform_buffer": spv.CapabilityUniformBufferArrayNonUniformIndexing,
    "storage_buffer": spv.CapabilityStorageBufferArrayNonUniformIndexing,
    "sampler": spv.CapabilitySampledImageArrayNonUniformIndexing,
    "sampled_image": spv.CapabilitySampledImageArrayNonUniformIndexing,
    "combined_image_sampler": spv.CapabilitySampledImageArrayNonUniformIndexing,
    "storage_image": spv.CapabilityStorageImageArrayNonUniformIndexing,
    "uniform_texel_buffer": spv.CapabilityUniformTexelBufferArrayNonUniformIndexing,
    "storage_texel_buffer": spv.CapabilityStorageTexelBufferArrayNonUniformIndexing,
}

_INDEXING = ("SPV_EXT_descriptor_indexing", "VK_EXT_descriptor_indexing")
_FLOATS = ("SPV_KHR_float_controls", "VK_KHR_shader_float_controls")

# fmt: off
# The SPIR-V extension, the Vulkan extension, the feature and the property; empty where none is needed.
CAPABILITIES: dict[int, tuple[str, str, str, str]] = {
    spv.CapabilityGeometry: ("", "", "geometryShader", ""),
    spv.CapabilityTessellation: ("", "", "tessellationShader", ""),
    spv.CapabilityFloat64: ("", "", "shaderFloat64", ""),
    spv.CapabilityInt64: ("", "", "shaderInt64", ""),
    spv.CapabilityTessellationPointSize: ("", "", "shaderTessellationAndGeometryPointSize", ""),
    spv.CapabilityGeometryPointSize: ("", "", "shaderTessellationAndGeometryPointSize", ""),
    spv.CapabilityImageGatherExtended: ("", "", "shaderImageGatherExtended", ""),
    spv.CapabilityStorageImageMultisample: ("", "", "shaderStorageImageMultisample", ""),
    spv.CapabilityImageMSArray: ("", "", "shaderStorageImageMultisample", ""),
    spv.CapabilityClipDistance: ("", "", "shaderClipDistance", ""),
    spv.CapabilityCullDistance: ("", "", "shaderCullDistance", ""),
    spv.CapabilityImageCubeArray: ("", "", "imageCubeArray", ""),
    spv.CapabilitySampledCubeArray: ("", "", "imageCubeArray", ""),
    spv.CapabilitySampleRateShading: ("", "", "sampleRateShading", ""),
    spv.CapabilityInterpolationFunction: ("", "", "sampleRateShading", ""),
    spv.CapabilitySparseResidency: ("", "", "shaderResourceResidency", ""),
    spv.CapabilityMinLod: ("", "", "shaderResourceMinLod", ""),
    spv.CapabilityStorageImageReadWithoutFormat: ("", "", "shaderStorageImageReadWithoutFormat", ""),
    spv.CapabilityStorageImageWriteWithoutFormat: ("", "", "shaderStorageImageWriteWithoutFormat", ""),
    spv.CapabilityMultiViewport: ("", "", "multiViewport", ""),
    spv.CapabilityDrawParameters: ("", "", "shaderDrawParameters", ""),
    spv.CapabilityInt64Atomics: ("", "VK_KHR_shader_atomic_int64", "shaderBufferInt64Atomics", ""),
    spv.CapabilityUniformBufferArrayDynamicIndexing: ("", "", "shaderUniformBufferArrayDynamicIndexing", ""),
    spv.CapabilityUniformBufferArrayNonUniformIndexing: (*_INDEXING, "shaderUniformBufferArrayNonUniformIndexing", ""),
    spv.CapabilityStorageBufferArrayDynamicIndexing: ("", "", "shaderStorageBufferArrayDynamicIndexing", ""),
    spv.CapabilityStorageBufferArrayNonUniformIndexing: (*_INDEXING, "shaderStorageBufferArrayNonUniformIndexing", ""),
    spv.CapabilitySampledImageArrayDynamicIndexing: ("", "", "shaderSampledImageArrayDynamicIndexing", ""),
    spv.CapabilitySampledImageArrayNonUniformIndexing: (*_INDEXING, "shaderSampledImageArrayNonUniformIndexing", ""),
    spv.CapabilityStorageImageArrayDynamicIndexing: ("", "", "shaderStorageImageArrayDynamicIndexing", ""),
    spv.CapabilityStorageImageArrayNonUniformIndexing: (*_INDEXING, "shaderStorageImageArrayNonUniformIndexing", ""),
    spv.CapabilityUniformTexelBufferArrayDynamicIndexing:
        (*_INDEXING, "shaderUniformTexelBufferArrayDynamicIndexing", ""),
    spv.CapabilityUniformTexelBufferArrayNonUniformIndexing:
        (*_INDEXING, "shaderUniformTexelBufferArrayNonUniformIndexing", ""),
    spv.CapabilityStorageTexelBufferArrayDynamicIndexing:
        (*_INDEXING, "shaderStorageTexelBufferArrayDynamicIndexing", ""),
    spv.CapabilityStorageTexelBufferArrayNonUniformIndexing:
        (*_INDEXING, "shaderStorageTexelBufferArrayNonUniformIndexing", ""),
    spv.CapabilityShaderNonUniform: (*_INDEXING, "", ""),
    spv.CapabilityRuntimeDescriptorArray: (*_INDEXING, "runtimeDescriptorArray", ""),
    spv.CapabilityGroupNonUniform: ("", "", "", "VK_SUBGROUP_FEATURE_BASIC_BIT"),
    spv.CapabilityGroupNonUniformVote: ("", "", "", "VK_SUBGROUP_FEATURE_VOTE_BIT"),
    spv.CapabilityGroupNonUniformBallot: ("", "", "", "VK_SUBGROUP_FEATURE_BALLOT_BIT"),
    spv.CapabilityGroupNonUniformShuffle: ("", "", "", "VK_SUBGROUP_FEATURE_SHUFFLE_BIT"),
    spv.CapabilityGroupNonUniformArithmetic: ("", "", "", "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"),
    spv.CapabilityGroupNonUniformClustered: ("", "", "", "VK_SUBGROUP_FEATURE_CLUSTERED_BIT"),
    spv.CapabilityGroupNonUniformQuad: ("", "", "", "VK_SUBGROUP_FEATURE_QUAD_BIT"),
    spv.CapabilityRoundingModeRTE: (*_FLOATS, "", ""),
    spv.CapabilityDenormPreserve: (*_FLOATS, "", ""),
    spv.CapabilityDenormFlushToZero: (*_FLOATS, "", ""),
    spv.CapabilitySignedZeroInfNanPreserve: (*_FLOATS, "", ""),
    spv.CapabilityTransformFeedback: ("", "VK_EXT_transform_feedback", "transformFeedback", ""),
    spv.CapabilityGeometryStreams: ("", "VK_EXT_transform_feedback", "geometryStreams", ""),
    spv.CapabilityShaderViewportIndexLayerEXT:
        ("SPV_EXT_shader_viewport_index_layer", "VK_EXT_shader_viewport_index_layer", "", ""),
    spv.CapabilityStencilExportEXT:
        ("SPV_EXT_shader_stencil_export", "VK_EXT_shader_stencil_export", "", ""),
    spv.CapabilityFragmentBarycentricKHR:
        ("SPV_KHR_fragment_shader_barycentric", "VK_KHR_fragment_shader_barycentric", "fragmentShaderBarycentric", ""),
    spv.CapabilityMeshShadingEXT:
        ("SPV_EXT_mesh_shader", "VK_EXT_mesh_shader", "meshShader", ""),
    spv.CapabilityFragmentShaderPixelInterlockEXT:
        ("SPV_EXT_fragment_shader_interlock", "VK_EXT_fragment_shader_interlock", "fragmentShaderPixelInterlock", ""),
    spv.CapabilityFragmentShaderSampleInterlockEXT:
        ("SPV_EXT_fragment_shader_interlock", "VK_EXT_fragment_shader_interlock", "fragmentShaderSampleInterlock", ""),
    spv.CapabilityFragmentFullyCoveredEXT:
        ("SPV_EXT_fragment_fully_covered", "VK_EXT_conservative_rasterization", "", ""),
    spv.CapabilityStorageBuffer8BitAccess:
        ("SPV_KHR_8bit_storage", "VK_KHR_8bit_storage", "storageBuffer8BitAccess", ""),
    spv.CapabilityStorageBuffer16BitAccess: ("", "", "storageBuffer16BitAccess", ""),
    spv.CapabilityInt8: ("", "VK_KHR_shader_float16_int8", "shaderInt8", ""),
    spv.CapabilityInt16: ("", "", "shaderInt16", ""),
    spv.CapabilityFloat16: ("", "VK_KHR_shader_float16_int8", "shaderFloat16", ""),
    spv.CapabilityPhysicalStorageBufferAddresses:
        ("SPV_KHR_physical_storage_buffer", "VK_KHR_buffer_device_address", "bufferDeviceAddress", ""),
    spv.CapabilityVulkanMemoryModel:
        ("SPV_KHR_vulkan_memory_model", "VK_KHR_vulkan_memory_model", "vulkanMemoryModel", ""),
    spv.CapabilityCooperativeMatrixKHR:
        ("SPV_KHR_cooperative_matrix", "VK_KHR_cooperative_matrix", "cooperativeMatrix", ""),
    spv.CapabilityShaderClockKHR: ("SPV_KHR_shader_clock", "VK_KHR_shader_clock", "shaderSubgroupClock", ""),
    spv.CapabilityDemoteToHelperInvocation: (
        "SPV_EXT_demote_to_helper_invocation", "VK_EXT_shader_demote_to_helper_invocation",
        "shaderDemoteToHelperInvocation", "",
    ),
}
# fmt: on
