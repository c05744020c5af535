"""GLSL's names for built-in variables, layouts and formats."""

from shaderlift.ir import ports as p

_DRAW_PARAMETERS = "GL_ARB_shader_draw_parameters"
_BARYCENTRIC = "GL_EXT_fragment_shader_barycentric"

# The spelling, and the extension that it needs.
BUILTIN_NAMES: dict[int, tuple[str, str]] = {
    p.POSITION: ("gl_Position", ""),
    p.POINT_SIZE: ("gl_PointSize", ""),
    p.CLIP_DISTANCE: ("gl_ClipDistance", ""),
    p.CULL_DISTANCE: ("gl_CullDistance", "GL_ARB_cull_distance"),
    p.VERTEX_INDEX: ("gl_VertexID", ""),
    p.INSTANCE_INDEX: ("(gl_InstanceID + gl_BaseInstanceARB)", _DRAW_PARAMETERS),
    p.BASE_VERTEX: ("gl_BaseVertexARB", _DRAW_PARAMETERS),
    p.BASE_INSTANCE: ("gl_BaseInstanceARB", _DRAW_PARAMETERS),
    p.DRAW_INDEX: ("gl_DrawIDARB", _DRAW_PARAMETERS),
    p.PRIMITIVE_ID: ("gl_PrimitiveID", ""),
    p.INVOCATION_ID: ("gl_InvocationID", ""),
    p.LAYER: ("gl_Layer", ""),
    p.VIEWPORT_INDEX: ("gl_ViewportIndex", ""),
    p.TESS_OUTER: ("gl_TessLevelOuter", ""),
    p.TESS_INNER: ("gl_TessLevelInner", ""),
    p.TESS_COORD: ("gl_TessCoord", ""),
    p.PATCH_VERTICES: ("gl_PatchVerticesIn", ""),
    p.FRAG_COORD: ("gl_FragCoord", ""),
    p.POINT_COORD: ("gl_PointCoord", ""),
    p.FRONT_FACING: ("gl_FrontFacing", ""),
    p.SAMPLE_ID: ("gl_SampleID", ""),
    p.SAMPLE_POSITION: ("gl_SamplePosition", ""),
    p.SAMPLE_MASK: ("gl_SampleMask", ""),
    p.FRAG_DEPTH: ("gl_FragDepth", ""),
    p.STENCIL_REF: ("gl_FragStencilRefARB", "GL_ARB_shader_stencil_export"),
    p.FULLY_COVERED: ("gl_FragFullyCoveredNV", "GL_NV_conservative_raster_underestimation"),
    p.BARYCENTRICS: ("gl_BaryCoordEXT", _BARYCENTRIC),
    p.BARYCENTRICS_LINEAR: ("gl_BaryCoordNoPerspEXT", _BARYCENTRIC),
    p.WORKGROUP_COUNT: ("gl_NumWorkGroups", ""),
    p.WORKGROUP_ID: ("gl_WorkGroupID", ""),
    p.LOCAL_ID: ("gl_LocalInvocationID", ""),
    p.LOCAL_INDEX: ("gl_LocalInvocationIndex", ""),
    p.GLOBAL_ID: ("gl_GlobalInvocationID", ""),
    p.SUBGROUP_LANE: ("gl_SubgroupInvocationID", "GL_KHR_shader_subgroup_basic"),
    p.SUBGROUP_ID: ("gl_SubgroupID", "GL_KHR_shader_subgroup_basic"),
}

# Khronos's reference compiler has these only from GLSL 4.50 on, where the first is no extension any more.
CULL_DISTANCE_EXTENSION = "GL_ARB_cull_distance"
LATE_EXTENSIONS = {
    CULL_DISTANCE_EXTENSION,
    _BARYCENTRIC,
    "GL_ARB_fragment_shader_interlock",
    "GL_ARB_shader_clock",
    "GL_ARB_sparse_texture2",
    "GL_ARB_sparse_texture_clamp",
    "GL_NV_conservative_raster_underestimation",
}

OUTPUT_TOPOLOGIES = {"points": "points", "lines": "line_strip", "triangles": "triangle_strip"}
# The IR's tessellation domain has Vulkan's origin, in the upper left, so windings swap.
TESSELLATION_OUTPUTS = {"cw": ", ccw", "ccw": ", cw", "lines": "", "points": ", point_mode"}

_SUFFIXES = {"Unorm": "", "Snorm": "_snorm", "Float": "f", "Uint": "ui", "Sint": "i"}
FORMATS = {"R10G10B10A2Unorm": "rgb10_a2", "R10G10B10A2Uint": "rgb10_a2ui", "R11G11B10Float": "r11f_g11f_b10f"} | {
    "".join(f"{channel}{bits}" for channel in channels) + number: f"{channels.lower()}{bits}{suffix}"
    for channels in ("R", "RG", "RGBA")
    for bits in (8, 16, 32)
    for number, suffix in _SUFFIXES.items()
}
