"""The numbers of the IR's types, ops and modifiers. `tables/ops.py` says what each op means.

These are literals so that mypyc compiles a use to a constant.
"""

from typing import Final

from mypy_extensions import i64

# Types. U32 and F32 are the same 32 bits: an op says how it reads them, and a back end casts.
VOID: Final[i64] = 0
BOOL: Final[i64] = 1
U32: Final[i64] = 2
F32: Final[i64] = 3
F64: Final[i64] = 4
PARTS: Final[i64] = 5  # Several values, read with EXTRACT.

# Values that every function starts with.
NONE: Final[i64] = 0  # An operand that is left out.
FALSE: Final[i64] = 1
TRUE: Final[i64] = 2
ZERO: Final[i64] = 3
ONE: Final[i64] = 4

# Values that belong to no position in the stream.
NOP: Final[i64] = 0
CONST: Final[i64] = 1
PHI: Final[i64] = 2
PARAM: Final[i64] = 3

# Structure.
IF: Final[i64] = 4
ELSE: Final[i64] = 5
END_IF: Final[i64] = 6
LOOP: Final[i64] = 7
BREAK: Final[i64] = 8
CONTINUE: Final[i64] = 9
END_LOOP: Final[i64] = 10
SWITCH: Final[i64] = 11
CASE: Final[i64] = 12
END_SWITCH: Final[i64] = 13
RETURN: Final[i64] = 14

# Plumbing.
CALL: Final[i64] = 15
TUPLE: Final[i64] = 16
EXTRACT: Final[i64] = 17
SELECT: Final[i64] = 18
GUEST_VALUE: Final[i64] = 19
GUEST_READ: Final[i64] = 20
GUEST_EFFECT: Final[i64] = 21

# Booleans.
NOT: Final[i64] = 22
AND: Final[i64] = 23
OR: Final[i64] = 24
XOR: Final[i64] = 25

# Integers.
IADD: Final[i64] = 26
ISUB: Final[i64] = 27
INEG: Final[i64] = 28
IMUL: Final[i64] = 29
UMULHI: Final[i64] = 30
SMULHI: Final[i64] = 31
UDIV: Final[i64] = 32
UREM: Final[i64] = 33
IAND: Final[i64] = 34
IOR: Final[i64] = 35
IXOR: Final[i64] = 36
INOT: Final[i64] = 37
SHL: Final[i64] = 38
SHR: Final[i64] = 39
SAR: Final[i64] = 40
UMIN: Final[i64] = 41
UMAX: Final[i64] = 42
SMIN: Final[i64] = 43
SMAX: Final[i64] = 44
IABS: Final[i64] = 45
UBFE: Final[i64] = 46
SBFE: Final[i64] = 47
BFI: Final[i64] = 48
POPCOUNT: Final[i64] = 49
BITREV: Final[i64] = 50
FIND_LSB: Final[i64] = 51
FIND_UMSB: Final[i64] = 52
FIND_SMSB: Final[i64] = 53
IEQ: Final[i64] = 54
INE: Final[i64] = 55
ULT: Final[i64] = 56
ULE: Final[i64] = 57
SLT: Final[i64] = 58
SLE: Final[i64] = 59

# Floats of either width.
FADD: Final[i64] = 60
FSUB: Final[i64] = 61
FMUL: Final[i64] = 62
FFMA: Final[i64] = 63
FDOT: Final[i64] = 64
FDIV: Final[i64] = 65
FNEG: Final[i64] = 66
FABS: Final[i64] = 67
FMIN: Final[i64] = 68
FMAX: Final[i64] = 69
FSAT: Final[i64] = 70
FLOOR: Final[i64] = 71
CEIL: Final[i64] = 72
TRUNC: Final[i64] = 73
ROUND: Final[i64] = 74
FRACT: Final[i64] = 75
SQRT: Final[i64] = 76
RSQRT: Final[i64] = 77
EXP2: Final[i64] = 78
LOG2: Final[i64] = 79
SIN: Final[i64] = 80
COS: Final[i64] = 81
FEQ: Final[i64] = 82
FNE: Final[i64] = 83
FLT: Final[i64] = 84
FLE: Final[i64] = 85
FEQU: Final[i64] = 86
FNEU: Final[i64] = 87
FLTU: Final[i64] = 88
FLEU: Final[i64] = 89
IS_NAN: Final[i64] = 90

# Conversions.
U2F: Final[i64] = 91
S2F: Final[i64] = 92
F2U: Final[i64] = 93
F2S: Final[i64] = 94
WIDEN: Final[i64] = 95
NARROW: Final[i64] = 96
PACK_F64: Final[i64] = 97
UNPACK_F64: Final[i64] = 98
ROUND_HALF: Final[i64] = 99
FFMA_HALF: Final[i64] = 100
PACK_HALF: Final[i64] = 101
UNPACK_HALF: Final[i64] = 102

# Memory.
LOAD_UNIFORM: Final[i64] = 103
LOAD: Final[i64] = 104
STORE: Final[i64] = 105
STORE_BITS: Final[i64] = 106
STORE_NARROW: Final[i64] = 107
LOAD_VECTOR: Final[i64] = 108
STORE_VECTOR: Final[i64] = 109
ATOMIC: Final[i64] = 110
ATOMIC64: Final[i64] = 111
BUFFER_SIZE: Final[i64] = 112
GLOBAL_LOAD: Final[i64] = 113
GLOBAL_STORE: Final[i64] = 114
GLOBAL_ATOMIC: Final[i64] = 115
GLOBAL_ATOMIC64: Final[i64] = 116
BARRIER: Final[i64] = 117

# Textures and images.
SAMPLE: Final[i64] = 118
GATHER: Final[i64] = 119
QUERY_LOD: Final[i64] = 120
FETCH: Final[i64] = 121
IMAGE_SIZE: Final[i64] = 122
IMAGE_LEVELS: Final[i64] = 123
IMAGE_SAMPLES: Final[i64] = 124
IMAGE_LOAD: Final[i64] = 125
IMAGE_STORE: Final[i64] = 126
IMAGE_ATOMIC: Final[i64] = 127
ORDINAL: Final[i64] = 128
IS_RESIDENT: Final[i64] = 129

# Stages.
LOAD_INPUT: Final[i64] = 130
LOAD_OUTPUT: Final[i64] = 131
STORE_OUTPUT: Final[i64] = 132
INTERPOLATE: Final[i64] = 133
DDX: Final[i64] = 134
DDY: Final[i64] = 135
DEMOTE: Final[i64] = 136
IS_HELPER: Final[i64] = 137
CLOCK: Final[i64] = 138
EMIT_VERTEX: Final[i64] = 139
END_PRIMITIVE: Final[i64] = 140
SET_MESH_OUTPUTS: Final[i64] = 141
BEGIN_INTERLOCK: Final[i64] = 142
END_INTERLOCK: Final[i64] = 143

# The guest's wave.
LANE_ID: Final[i64] = 144
LANE_BIT: Final[i64] = 145
BALLOT: Final[i64] = 146
VOTE_ANY: Final[i64] = 147
VOTE_ALL: Final[i64] = 148
SHUFFLE: Final[i64] = 149
READ_FIRST: Final[i64] = 150
REDUCE: Final[i64] = 151
QUAD_SWAP: Final[i64] = 152
QUAD_READ: Final[i64] = 153
WAVE_BARRIER: Final[i64] = 154

# The host's subgroup.
HOST_BALLOT: Final[i64] = 155
HOST_ANY: Final[i64] = 156
HOST_ALL: Final[i64] = 157
HOST_SHUFFLE: Final[i64] = 158
HOST_READ_FIRST: Final[i64] = 159
HOST_REDUCE: Final[i64] = 160
HOST_QUAD_SWAP: Final[i64] = 161
HOST_QUAD_READ: Final[i64] = 162
MATRIX_FMA: Final[i64] = 163

# A float op's mode, in its detail. With neither FLUSH nor KEEP the guest allows both.
NEAREST: Final[i64] = 0
TOWARD_ZERO: Final[i64] = 1
UPWARD: Final[i64] = 2
DOWNWARD: Final[i64] = 3
ROUNDING: Final[i64] = 3  # The mask of the four above.
FLUSH: Final[i64] = 4  # Denormal operands and results are zeros of the same sign.
KEEP: Final[i64] = 8  # Denormals must survive.
LOOSE: Final[i64] = 16  # The host may fuse, split or reorder the op.

# What an atomic or a reduction computes, in its detail. Back ends have those up to COMPARE_EXCHANGE.
ATOMIC_ADD: Final[i64] = 0
ATOMIC_SMIN: Final[i64] = 1
ATOMIC_SMAX: Final[i64] = 2
ATOMIC_UMIN: Final[i64] = 3
ATOMIC_UMAX: Final[i64] = 4
ATOMIC_AND: Final[i64] = 5
ATOMIC_OR: Final[i64] = 6
ATOMIC_XOR: Final[i64] = 7
ATOMIC_EXCHANGE: Final[i64] = 8
ATOMIC_COMPARE_EXCHANGE: Final[i64] = 9
ATOMIC_INCREMENT: Final[i64] = 10  # old >= value ? 0 : old + 1
ATOMIC_DECREMENT: Final[i64] = 11  # old == 0 || old > value ? value : old - 1
ATOMIC_FADD: Final[i64] = 12
ATOMIC_FADD_FLUSH: Final[i64] = 13
ATOMIC_FMIN: Final[i64] = 14
ATOMIC_FMAX: Final[i64] = 15
ATOMIC_HALF2_ADD: Final[i64] = 16
ATOMIC_HALF2_MIN: Final[i64] = 17
ATOMIC_HALF2_MAX: Final[i64] = 18

# The detail of a load or store.
ACCESS_BYTES: Final[i64] = 7  # The mask of a global access's size: 1, 2 or 4.
VOLATILE: Final[i64] = 8  # Other threads' stores are seen, and see this one, without a barrier.
PLACE_SHIFT: Final[i64] = 4  # From this bit: 2 or 4, plus the word's index, if it is of one aligned access of so many.

# The detail of BARRIER: who waits, what is ordered, and for whom.
WAIT_WORKGROUP: Final[i64] = 1
WAIT_SUBGROUP: Final[i64] = 2
ORDER_SHARED: Final[i64] = 4
ORDER_BUFFERS: Final[i64] = 8  # Storage buffers and images.
DEVICE_WIDE: Final[i64] = 16

# The detail of DDX and DDY.
ANY_DERIVATIVE: Final[i64] = 0
FINE: Final[i64] = 1
COARSE: Final[i64] = 2

# The detail of a texture op: a gather's channel, SPARSE, and from SAMPLER_SHIFT up a separate sampler's index plus 1.
CHANNEL: Final[i64] = 3
SPARSE: Final[i64] = 4  # Part 4 of the result is a code for IS_RESIDENT.
SAMPLER_SHIFT: Final[i64] = 8

# Operands of SAMPLE, GATHER and QUERY_LOD, by position.
TEXTURE_ELEMENT: Final[i64] = 0
SAMPLER_ELEMENT: Final[i64] = 1
COORDINATES: Final[i64] = 2
REFERENCE: Final[i64] = 3
OFFSET: Final[i64] = 4
LOD: Final[i64] = 5
BIAS: Final[i64] = 6
GRADIENT_X: Final[i64] = 7
GRADIENT_Y: Final[i64] = 8
MIN_LOD: Final[i64] = 9

# Traits of an op. One with neither READS nor EFFECT is numbered.
EFFECT: Final[i64] = 1  # Kept although unused.
READS: Final[i64] = 2  # Its result may change from one moment to the next.
CONVERGENT: Final[i64] = 4  # Its result depends on which lanes run it.
ON_RESOURCE: Final[i64] = 8  # `imm` is a resource's index.
WRITES: Final[i64] = 16  # ... which it changes.
ON_PORT: Final[i64] = 32  # `imm` is a port's index, and the detail a component.
HAS_MODE: Final[i64] = 64
UNTYPED: Final[i64] = 128  # A 32-bit result is U32 or F32 as type inference finds best.
STRUCTURE: Final[i64] = 256
SAMPLES: Final[i64] = 512
# Traits by which a pass sees that it has nothing to do.
ON_WAVE: Final[i64] = 1024
ON_GLOBAL: Final[i64] = 2048
PLACEHOLDER: Final[i64] = 4096
ON_HALVES: Final[i64] = 8192
UPDATES: Final[i64] = 16384  # An atomic, or a store of part of a word.
FUSED: Final[i64] = 32768
PER_LANE: Final[i64] = 65536  # Lanes may get different results from the same operands.
