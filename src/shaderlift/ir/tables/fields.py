"""What the IR's text says of types and records."""

TYPE_NAMES = ("void", "bool", "u32", "f32", "f64", "parts")

# fmt: off
SHADER_FIELDS = (
    "wave", "workgroup", "input_topology", "output_topology", "max_vertices", "max_primitives", "invocations",
    "tess_domain", "tess_spacing", "tess_output", "early_fragment_tests", "depth_bound", "vertex_block", "zero_locals",
    "special_floats", "subgroup", "kept_denormals", "flushed_denormals", "needs_fused_fma", "needs_flushing",
    "assumed_denormals", "flushes_by_fma", "inlines_all", "uses_matrices", "needs_every_lane", "barriers_count",
    "scalar_inputs", "relies_on_robust_buffers", "relies_on_robust_images", "loads_past_buffers", "speculates_loads",
)
RESOURCE_FIELDS = (
    "kind", "slot", "name", "array", "non_uniform", "words", "data", "dim", "layered", "multisampled", "compare",
    "texel", "format", "coherent", "aliased", "keep", "set", "binding", "origin", "bank", "handle", "separate", "flags",
    "granule",
)
PORT_FIELDS = (
    "output", "builtin", "location", "name", "number", "components", "first_component", "vertices", "interpolation",
    "sampling", "patch", "per_primitive", "invariant", "blend_source", "stream", "xfb_buffer", "xfb_offset",
    "xfb_stride", "keep",
)
# fmt: on
