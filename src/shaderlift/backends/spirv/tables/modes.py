"""The execution models and modes for the words that a Shader uses."""

from shaderlift.backends.spirv import grammar as spv

# The model and its capability.
STAGES: dict[str, tuple[int, int]] = {
    "vs": (spv.ExecutionModelVertex, spv.CapabilityShader),
    "hs": (spv.ExecutionModelTessellationControl, spv.CapabilityTessellation),
    "ds": (spv.ExecutionModelTessellationEvaluation, spv.CapabilityTessellation),
    "gs": (spv.ExecutionModelGeometry, spv.CapabilityGeometry),
    "ms": (spv.ExecutionModelMeshEXT, spv.CapabilityMeshShadingEXT),
    "ps": (spv.ExecutionModelFragment, spv.CapabilityShader),
    "cs": (spv.ExecutionModelGLCompute, spv.CapabilityShader),
}
INPUTS: dict[str, int] = {
    "points": spv.ExecutionModeInputPoints,
    "lines": spv.ExecutionModeInputLines,
    "lines_adjacency": spv.ExecutionModeInputLinesAdjacency,
    "triangles": spv.ExecutionModeTriangles,
    "triangles_adjacency": spv.ExecutionModeInputTrianglesAdjacency,
}
OUTPUTS: dict[str, int] = {
    "points": spv.ExecutionModeOutputPoints,
    "lines": spv.ExecutionModeOutputLineStrip,
    "triangles": spv.ExecutionModeOutputTriangleStrip,
}
MESH_OUTPUTS: dict[str, int] = {
    "points": spv.ExecutionModeOutputPoints,
    "lines": spv.ExecutionModeOutputLinesEXT,
    "triangles": spv.ExecutionModeOutputTrianglesEXT,
}
# The output `lines` needs no mode.
TESSELLATION: dict[str, int] = {
    "triangles": spv.ExecutionModeTriangles,
    "quads": spv.ExecutionModeQuads,
    "isolines": spv.ExecutionModeIsolines,
    "equal": spv.ExecutionModeSpacingEqual,
    "fractional_odd": spv.ExecutionModeSpacingFractionalOdd,
    "fractional_even": spv.ExecutionModeSpacingFractionalEven,
    "cw": spv.ExecutionModeVertexOrderCw,
    "ccw": spv.ExecutionModeVertexOrderCcw,
    "points": spv.ExecutionModePointMode,
}
DEPTH_BOUNDS: dict[str, int] = {"greater": spv.ExecutionModeDepthGreater, "less": spv.ExecutionModeDepthLess}
