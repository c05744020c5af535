"""How fxc spells the numbers of the token format. Each tuple is indexed by the number; "" marks a gap."""


def _names(text: str) -> tuple[str, ...]:
    return tuple("" if name == "-" else name for name in text.split())


REGISTERS = _names(
    "r v o x l d s t cb icb label vPrim oDepth null rasterizer oMask m fb ft fp - - vOutputControlPointID "
    "vForkInstanceID vJoinInstanceID vicp vocp vpc vDomain this u g vThreadID vThreadGroupID vThreadIDInGroup "
    "vCoverage vThreadIDInGroupFlattened vGSInstanceID oDepthGE oDepthLE vCycleCounter oStencilRef vInnerCoverage"
)
SHAPES = _names(
    "- buffer texture1d texture2d texture2dms texture3d texturecube texture1darray texture2darray texture2dmsarray "
    "texturecubearray raw_buffer structured_buffer"
)
RETURN_TYPES = _names("- unorm snorm sint uint float mixed double <continued> <unused>")
SYSTEM_VALUES = _names(
    "undefined position clip_distance cull_distance rendertarget_array_index viewport_array_index vertex_id "
    "primitive_id instance_id is_front_face sampleIndex finalQuadUeq0EdgeTessFactor finalQuadVeq0EdgeTessFactor "
    "finalQuadUeq1EdgeTessFactor finalQuadVeq1EdgeTessFactor finalQuadUInsideTessFactor finalQuadVInsideTessFactor "
    "finalTriUeq0EdgeTessFactor finalTriVeq0EdgeTessFactor finalTriWeq0EdgeTessFactor finalTriInsideTessFactor "
    "finalLineDetailTessFactor finalLineDensityTessFactor"
)
INTERPOLATIONS = (
    "",
    "constant",
    "linear",
    "linear centroid",
    "linear noperspective",
    "linear noperspective centroid",
    "linear sample",
    "linear noperspective sample",
)
GLOBAL_FLAGS = _names(
    "refactoringAllowed enableDoublePrecisionFloatOps forceEarlyDepthStencil enableRawAndStructuredBuffers "
    "skipOptimization enableMinimumPrecision enable11_1DoubleExtensions enable11_1ShaderExtensions allResourcesBound"
)
PRECISIONS = _names("- min16f min2_8f - min16i min16u")
SAMPLER_MODES = _names("mode_default mode_comparison mode_mono")
PRIMITIVES = (*_names("- point line triangle - - lineadj triangleadj"), *(f"patch{n}" for n in range(1, 33)))
TOPOLOGIES = _names("- pointlist linelist linestrip trianglelist trianglestrip")
DOMAINS = _names("- domain_isoline domain_tri domain_quad")
PARTITIONINGS = _names(
    "- partitioning_integer partitioning_pow2 partitioning_fractional_odd partitioning_fractional_even"
)
TESSELLATOR_OUTPUTS = _names("- output_point output_line output_triangle_cw output_triangle_ccw")
SYNC_FLAGS = (("_uglobal", 0x4000), ("_ugroup", 0x2000), ("_g", 0x1000), ("_t", 0x800))
UAV_FLAGS = (("_glc", 0x10000), ("_rov", 0x20000), ("_opc", 0x800000))
