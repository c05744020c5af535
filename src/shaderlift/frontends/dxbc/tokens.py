"""Numbers of the token format other than opcodes."""

from typing import Final

PIXEL: Final = 0
VERTEX: Final = 1
GEOMETRY: Final = 2
HULL: Final = 3
DOMAIN: Final = 4
COMPUTE: Final = 5
STAGE_NAMES: Final = ("ps", "vs", "gs", "hs", "ds", "cs")

# Bits of an opcode token.
SATURATE: Final = 0x2000
TEST_NONZERO: Final = 0x40000
REFACTORING_ALLOWED: Final = 0x800
EARLY_DEPTH_STENCIL: Final = 0x2000
DYNAMICALLY_INDEXED: Final = 0x800
GLOBALLY_COHERENT: Final = 0x10000
RASTERIZER_ORDERED: Final = 0x20000
SYNC_THREADS: Final = 0x800
SYNC_SHARED: Final = 0x1000
SYNC_UAV_GROUP: Final = 0x2000
SYNC_UAV_GLOBAL: Final = 0x4000

IMMEDIATE_CONSTANTS: Final = 3  # The one class of custom data that has a meaning to the program.

# Kinds of operand.
TEMP: Final = 0
INPUT: Final = 1
OUTPUT: Final = 2
INDEXABLE_TEMP: Final = 3
IMMEDIATE32: Final = 4
IMMEDIATE64: Final = 5
SAMPLER: Final = 6
RESOURCE: Final = 7
CONSTANT_BUFFER: Final = 8
IMMEDIATE_CONSTANT_BUFFER: Final = 9
LABEL: Final = 10
PRIMITIVE_ID: Final = 11
DEPTH: Final = 12
NULL: Final = 13
RASTERIZER: Final = 14
COVERAGE_OUT: Final = 15
STREAM: Final = 16
FUNCTION_BODY: Final = 17
INTERFACE: Final = 19
OUTPUT_CONTROL_POINT_ID: Final = 22
FORK_INSTANCE_ID: Final = 23
JOIN_INSTANCE_ID: Final = 24
INPUT_CONTROL_POINT: Final = 25
OUTPUT_CONTROL_POINT: Final = 26
PATCH_CONSTANT: Final = 27
DOMAIN_POINT: Final = 28
THIS: Final = 29
UAV: Final = 30
SHARED: Final = 31
THREAD_ID: Final = 32
THREAD_GROUP_ID: Final = 33
THREAD_ID_IN_GROUP: Final = 34
COVERAGE_IN: Final = 35
THREAD_INDEX_IN_GROUP: Final = 36
GS_INSTANCE_ID: Final = 37
DEPTH_GREATER_EQUAL: Final = 38
DEPTH_LESS_EQUAL: Final = 39
CYCLE_COUNTER: Final = 40
STENCIL_REF: Final = 41
INNER_COVERAGE: Final = 42
OPERAND_KINDS: Final = 43

# Source modifiers.
NEGATE: Final = 1
ABSOLUTE: Final = 2

# Shapes of resource.
BUFFER: Final = 1
TEXTURE_1D: Final = 2
TEXTURE_2D: Final = 3
TEXTURE_2DMS: Final = 4
TEXTURE_3D: Final = 5
TEXTURE_CUBE: Final = 6
TEXTURE_1D_ARRAY: Final = 7
TEXTURE_2D_ARRAY: Final = 8
TEXTURE_2DMS_ARRAY: Final = 9
TEXTURE_CUBE_ARRAY: Final = 10
RAW_BUFFER: Final = 11
STRUCTURED_BUFFER: Final = 12

# System values, as declarations name them.
SV_NONE: Final = 0
SV_POSITION: Final = 1
SV_CLIP_DISTANCE: Final = 2
SV_CULL_DISTANCE: Final = 3
SV_LAYER: Final = 4
SV_VIEWPORT: Final = 5
SV_VERTEX_ID: Final = 6
SV_PRIMITIVE_ID: Final = 7
SV_INSTANCE_ID: Final = 8
SV_FRONT_FACE: Final = 9
SV_SAMPLE_INDEX: Final = 10
SV_FIRST_TESS_FACTOR: Final = 11
SV_LAST_TESS_FACTOR: Final = 22
