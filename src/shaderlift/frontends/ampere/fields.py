"""The bit fields of a 128-bit instruction, by name.

A field is the number of its lowest bit plus its width (`BITS3`); a bare number is one bit. The syntax templates in
`tables/forms.py` say which forms have which fields, and the lifter reads them by the same names.
"""

from typing import Final

BITS2: Final = 1 << 8
BITS3: Final = 2 << 8
BITS4: Final = 3 << 8
BITS5: Final = 4 << 8
BITS6: Final = 5 << 8
BITS8: Final = 7 << 8
BITS10: Final = 9 << 8
BITS11: Final = 10 << 8
BITS12: Final = 11 << 8
BITS13: Final = 12 << 8
BITS14: Final = 13 << 8
BITS16: Final = 15 << 8
BITS20: Final = 19 << 8
BITS24: Final = 23 << 8
BITS30: Final = 29 << 8
BITS32: Final = 31 << 8
BITS48: Final = 47 << 8

# Registers. B and C name places in the word: an instruction whose third source is no register swaps the two.
RD: Final = 16 + BITS8
RA: Final = 24 + BITS8
RB: Final = 32 + BITS8
RC: Final = 64 + BITS8
URD: Final = 16 + BITS6
URA: Final = 24 + BITS6
URB: Final = 32 + BITS6
URC: Final = 64 + BITS6
REUSE_A: Final = 122
REUSE_B: Final = 123
REUSE_C: Final = 124

# Predicates: a source has a fourth bit, which negates it.
GUARD: Final = 12 + BITS4
PU: Final = 81 + BITS3
PV: Final = 84 + BITS3
PP: Final = 87 + BITS4
PQ: Final = 77 + BITS4
PR: Final = 68 + BITS4
PR_UNIFORM: Final = 67

# What may stand in B's place.
IMMEDIATE: Final = 32 + BITS32
LOW_HALF: Final = 32 + BITS16
HIGH_HALF: Final = 48 + BITS16
BANK: Final = 54 + BITS5
BANK_WORD: Final = 40 + BITS14
BANK_BYTE: Final = 38 + BITS16

NEG_A: Final = 72
ABS_A: Final = 73
NEG_B: Final = 63
ABS_B: Final = 62
NEG_C: Final = 75
ABS_C: Final = 74

# Floats
FTZ: Final = 80
FMZ: Final = 76
SAT: Final = 77
ROUNDING: Final = 78 + BITS2
SCALE: Final = 84 + BITS3
FLOAT_RELATION: Final = 76 + BITS4
COMBINE: Final = 74 + BITS2
KEEP_NAN: Final = 81
XOR_SIGN: Final = 82
FUNCTION: Final = 74 + BITS4
FUNCTION_HALF: Final = 73
NDV: Final = 77
QUAD_0: Final = 38 + BITS2
QUAD_1: Final = 36 + BITS2
QUAD_2: Final = 34 + BITS2
QUAD_3: Final = 32 + BITS2
QUAD_OPERATIONS: Final = 32 + BITS8

# Pairs of halves
SWIZZLE_A: Final = 74 + BITS2
SWIZZLE_B: Final = 60 + BITS2
SWIZZLE_C: Final = 81 + BITS2
NEGATE_HIGH: Final = 86
HALF_ABS_C: Final = 83
HALF_NEG_C: Final = 84
HALF_TO_F32: Final = 78
HALF_RELU: Final = 79
BFLOAT: Final = 85
HALF_COMBINE: Final = 69 + BITS2
HALF_BOOLEAN_FLOAT: Final = 71
HALF_BOTH: Final = 71

# Conversions
RESULT_SIZE: Final = 75 + BITS2
RESULT_BFLOAT: Final = 77
SOURCE_SIZE: Final = 84 + BITS2
SOURCE_BFLOAT: Final = 86
RESULT_SIGNED: Final = 72
SOURCE_SIGNED: Final = 74
SOURCE_PART: Final = 60 + BITS2
NTZ: Final = 77
PACK_HIGH: Final = 72
PACK_PART: Final = 72 + BITS2
PACK_RELU: Final = 75
PACK_BFLOAT: Final = 76
PACK_FINITE: Final = 77
PACK_MERGE: Final = 78
PACK_ROUNDING: Final = 79 + BITS3
PACK_SATURATION: Final = 74 + BITS2
PACK_NTZ: Final = 74
NARROW_TYPE: Final = 76 + BITS2
NARROW_BITS: Final = 78

# Integers
SIGNED: Final = 73
EXTENDED: Final = 74
COMPARE_EXTENDED: Final = 72
INT_RELATION: Final = 76 + BITS3
HIGH: Final = 80
SIGN_EXTEND: Final = 73
LEA_SHIFT: Final = 75 + BITS5
TABLE: Final = 72 + BITS8
TABLE_AND: Final = 80
TABLE_LOW: Final = 64 + BITS3
TABLE_HIGH: Final = 72 + BITS5
SECOND_TABLE: Final = 16 + BITS8
SHIFT_TYPE: Final = 73 + BITS2
WRAP: Final = 75
SHIFT_RIGHT: Final = 76
PERMUTE_MODE: Final = 72 + BITS3
AS_SHIFT: Final = 74
ACCUMULATE: Final = 75
DOT_MODE: Final = 76 + BITS2
DOT_B_SIGNED: Final = 74
BYTE: Final = 76 + BITS2
QUAD_LANES: Final = 72 + BITS4
SYSTEM_REGISTER: Final = 72 + BITS8
SYSTEM_PAIR: Final = 80

# Memory
OFFSET: Final = 40 + BITS24
WIDE_ADDRESS: Final = 72
WIDE_REGISTER: Final = 90
WIDE_REGISTER_ALT: Final = 70
DESCRIPTOR: Final = 76
DESCRIPTOR_ALT: Final = 71
SHOW_DESCRIPTOR: Final = 101
SIZE: Final = 73 + BITS3
ORDER: Final = 77 + BITS4
EVICTION: Final = 84 + BITS3
PREFETCH: Final = 68 + BITS2
LOAD_GUARD: Final = 64 + BITS4
STRIDE: Final = 78 + BITS2
BANK_MODE: Final = 78 + BITS2
ATOMIC: Final = 87 + BITS4
REDUCTION: Final = 87 + BITS3
ATOMIC_TYPE: Final = 73 + BITS4
SHARED_ATOMIC_TYPE: Final = 73 + BITS2
SWAP_MODE: Final = 87 + BITS2
SPACE: Final = 73 + BITS2
COPY_SOURCE_OFFSET: Final = 32 + BITS12
COPY_TARGET_OFFSET: Final = 44 + BITS20
COPY_PREFETCH: Final = 71 + BITS2
COPY_CACHED: Final = 81
COPY_ZERO_FILL: Final = 82
FENCE_SCOPE: Final = 76 + BITS3
FENCE_ORDER: Final = 79 + BITS2
CACHE: Final = 78 + BITS3
CACHE_OPERATION: Final = 87 + BITS4

# Between threads
VOTE_MODE: Final = 72 + BITS2
SHUFFLE_MODE: Final = 58 + BITS2
SHUFFLE_LANE: Final = 53 + BITS5
SHUFFLE_CLAMP: Final = 40 + BITS13
REDUX_OPERATION: Final = 78 + BITS3
MATCH_ANY: Final = 79
MATCH_PAIR: Final = 73
ANY_LANE: Final = 84
BARRIER_MODE: Final = 77 + BITS3
BARRIER_REDUCTION: Final = 74 + BITS2
BARRIER: Final = 54 + BITS4
BARRIER_THREADS: Final = 42 + BITS12
DEFER_BLOCKING: Final = 80
BARRIER_STATE: Final = 78 + BITS2
MATRIX_COUNT: Final = 72 + BITS2
MATRIX_ELEMENT: Final = 75 + BITS3
MATRIX_LAYOUT: Final = 78 + BITS2
MMA_SPARSE: Final = 73
MMA_K16: Final = 75
MMA_F32: Final = 76
MMA_K4: Final = 78
MMA_FORMAT: Final = 82 + BITS2
IMMA_SPARSE_AND_ORDER: Final = 72 + BITS3
IMMA_SHAPE: Final = 85 + BITS2
IMMA_A_TYPE: Final = 76 + BITS2
IMMA_B_TYPE: Final = 78 + BITS2
IMMA_SAT: Final = 82
IMMA_NIBBLES: Final = 83 + BITS2

# Control
TARGET: Final = 34 + BITS48
MERGE_TARGET: Final = 34 + BITS30
CONVERGENCE_BARRIER: Final = 16 + BITS4
BARRIER_REGISTER: Final = 24 + BITS6
BRANCH_TEST: Final = 32 + BITS2
BRANCH_PREDICATE: Final = 24 + BITS4
BRANCH_INVERT: Final = 30
CALL_DEPTH: Final = 85 + BITS2
KEEP_DEPTH: Final = 86
RETURN_ABSOLUTE: Final = 85
EXIT_MODE: Final = 84 + BITS2
NO_ATEXIT: Final = 86
CLEAR: Final = 84
EXCLUSIVE: Final = 86
SLEEP_CLEAR: Final = 83
SLEEP_WARP: Final = 85
SLEEP_RANDOM: Final = 86
TRAP_MODE: Final = 84 + BITS3
TRAP_CODE: Final = 34 + BITS3
EVENTS: Final = 32 + BITS16
WAIT_LESS: Final = 47
WAIT_SCOREBOARD: Final = 44 + BITS3
WAIT_COUNT: Final = 38 + BITS6
WAIT_SET: Final = 32 + BITS6

# Textures and surfaces
DIMENSION: Final = 61 + BITS3
COMPONENTS: Final = 72 + BITS4
BINDLESS: Final = 59
SCALAR: Final = 60
HANDLE_REGISTER: Final = 40 + BITS6
HANDLE_INDEX: Final = 46 + BITS8
AOFFI: Final = 76
GATHER_OFFSETS: Final = 76 + BITS2
GATHER_COMPONENT: Final = 87 + BITS2
DEPTH_COMPARE: Final = 78
MULTISAMPLE: Final = 78
CLAMP_COORDINATES: Final = 77
HALF_RESULT: Final = 79 + BITS2
LOD_MODE: Final = 87 + BITS3
LOD_CLAMP: Final = 87
NODEP: Final = 90
QUERY: Final = 62 + BITS2
SURFACE_CLAMP: Final = 59 + BITS2
BYTE_ADDRESS: Final = 72

# Attributes
ATTRIBUTE: Final = 40 + BITS10
ATTRIBUTE_OFFSET: Final = 40 + BITS11
ATTRIBUTE_COUNT: Final = 74 + BITS2
PATCH: Final = 76
PHYSICAL: Final = 77
OUTPUT: Final = 79
VARYING_WORD: Final = 64 + BITS8
INTERPOLATION: Final = 78 + BITS2
SAMPLE_LOCATION: Final = 76 + BITS2
PLANE_CONSTANT: Final = 72
PIXEL_QUERY: Final = 78 + BITS3
EMIT_MODE: Final = 78 + BITS2
ISBE_BASE: Final = 76 + BITS2
ISBE_OFFSET: Final = 40 + BITS16
ISBE_SKEW: Final = 78
ISBE_SIZE: Final = 74 + BITS2
