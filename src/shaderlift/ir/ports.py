"""A stage's inputs and outputs."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir.resources import BOOLEAN, FLOAT, SINT, UINT

# Built-ins, with Vulkan's meanings.
GENERIC: Final[i64] = 0  # Not one: the port has a location.
POSITION: Final[i64] = 1
POINT_SIZE: Final[i64] = 2
CLIP_DISTANCE: Final[i64] = 3
CULL_DISTANCE: Final[i64] = 4
VERTEX_INDEX: Final[i64] = 5
INSTANCE_INDEX: Final[i64] = 6
BASE_VERTEX: Final[i64] = 7
BASE_INSTANCE: Final[i64] = 8
DRAW_INDEX: Final[i64] = 9
PRIMITIVE_ID: Final[i64] = 10
INVOCATION_ID: Final[i64] = 11
LAYER: Final[i64] = 12
VIEWPORT_INDEX: Final[i64] = 13
TESS_OUTER: Final[i64] = 14
TESS_INNER: Final[i64] = 15
TESS_COORD: Final[i64] = 16
PATCH_VERTICES: Final[i64] = 17
FRAG_COORD: Final[i64] = 18
POINT_COORD: Final[i64] = 19
FRONT_FACING: Final[i64] = 20
SAMPLE_ID: Final[i64] = 21
SAMPLE_POSITION: Final[i64] = 22
SAMPLE_MASK: Final[i64] = 23
FRAG_DEPTH: Final[i64] = 24
STENCIL_REF: Final[i64] = 25
FULLY_COVERED: Final[i64] = 26
BARYCENTRICS: Final[i64] = 27
BARYCENTRICS_LINEAR: Final[i64] = 28
WORKGROUP_COUNT: Final[i64] = 29
WORKGROUP_ID: Final[i64] = 30
LOCAL_ID: Final[i64] = 31
LOCAL_INDEX: Final[i64] = 32
GLOBAL_ID: Final[i64] = 33
SUBGROUP_LANE: Final[i64] = 34
SUBGROUP_ID: Final[i64] = 35
PRIMITIVE_INDICES: Final[i64] = 36
CULL_PRIMITIVE: Final[i64] = 37

# Name, type and components. Those of the distances and PRIMITIVE_INDICES are for the front end to set.
BUILTINS: Final[list[tuple[str, i64, i64]]] = [
    ("", FLOAT, 4),
    ("position", FLOAT, 4),
    ("point_size", FLOAT, 1),
    ("clip_distance", FLOAT, 8),
    ("cull_distance", FLOAT, 8),
    ("vertex_index", SINT, 1),
    ("instance_index", SINT, 1),
    ("base_vertex", SINT, 1),
    ("base_instance", SINT, 1),
    ("draw_index", SINT, 1),
    ("primitive_id", SINT, 1),
    ("invocation_id", SINT, 1),
    ("layer", SINT, 1),
    ("viewport_index", SINT, 1),
    ("tess_outer", FLOAT, 4),
    ("tess_inner", FLOAT, 2),
    ("tess_coord", FLOAT, 3),
    ("patch_vertices", SINT, 1),
    ("frag_coord", FLOAT, 4),
    ("point_coord", FLOAT, 2),
    ("front_facing", BOOLEAN, 1),
    ("sample_id", SINT, 1),
    ("sample_position", FLOAT, 2),
    ("sample_mask", SINT, 1),
    ("frag_depth", FLOAT, 1),
    ("stencil_ref", SINT, 1),
    ("fully_covered", BOOLEAN, 1),
    ("barycentrics", FLOAT, 3),
    ("barycentrics_linear", FLOAT, 3),
    ("workgroup_count", UINT, 3),
    ("workgroup_id", UINT, 3),
    ("local_id", UINT, 3),
    ("local_index", UINT, 1),
    ("global_id", UINT, 3),
    ("subgroup_lane", UINT, 1),
    ("subgroup_id", UINT, 1),
    ("primitive_indices", UINT, 3),
    ("cull_primitive", BOOLEAN, 1),
]

# Interpolation.
SMOOTH: Final[i64] = 0
FLAT: Final[i64] = 1
LINEAR: Final[i64] = 2
PER_VERTEX: Final[i64] = 3  # A fragment input that gives each of the three vertices' values.
INTERPOLATION_NAMES: Final = ("smooth", "flat", "linear", "per_vertex")

# Where in the pixel.
AT_CENTRE: Final[i64] = 0
AT_CENTROID: Final[i64] = 1
AT_SAMPLE: Final[i64] = 2


@final
class Port:
    """One input or output variable. Unless `keep` is set, an unused one is left out."""

    def __init__(self, index: i64, output: bool, builtin: i64, location: i64) -> None:
        row = BUILTINS[builtin]
        self.index = index
        self.output = output
        self.builtin = builtin
        self.location = location
        self.name = ""  # For people; any text.
        self.number: i64 = row[1]
        self.components: i64 = row[2]
        self.first_component: i64 = 0  # Within the location. Ops count components from here.
        self.vertices: i64 = 0  # If not 0, there is one for each of so many vertices or primitives.
        self.interpolation: i64 = SMOOTH
        self.sampling: i64 = AT_CENTRE
        self.patch = False
        self.per_primitive = False
        self.invariant = False
        self.blend_source: i64 = 0
        self.stream: i64 = 0
        self.xfb_buffer: i64 = -1
        self.xfb_offset: i64 = 0
        self.xfb_stride: i64 = 0
        self.keep = False
        self.used: i64 = 0  # A bit for each component that the finished code touches.

    def is_array(self) -> bool:
        """Whether the components are an array's elements, not a vector's."""
        builtin = self.builtin
        return (
            CLIP_DISTANCE <= builtin <= CULL_DISTANCE or TESS_OUTER <= builtin <= TESS_INNER or builtin == SAMPLE_MASK
        )
