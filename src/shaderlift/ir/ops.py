"""The numbers of the IR's types, ops and modifiers. `tables/ops.py` says what each op means.

These are literals so that mypyc compiles a use to a constant.
"""

from typing import Final

# Types. U32 and F32 are the same 32 bits: an op says how it reads them, and a back end casts.
VOID: Final = 0
BOOL: Final = 1
U32: Final = 2
F32: Final = 3
F64: Final = 4
PARTS: Final = 5  # Several values, read with EXTRACT.

# Values that every function starts with.
NONE: Final = 0  # An operand that is left out.
FALSE: Final = 1
TRUE: Final = 2
ZERO: Final = 3
ONE: Final = 4

# Values that belong to no position in the stream.
NOP: Final = 0
CONST: Final = 1
PHI: Final = 2
PARAM: Final = 3

# Structure.
IF: Final = 4
ELSE: Final = 5
END_IF: Final = 6
LOOP: Final = 7
BREAK: Final = 8
CONTINUE: Final = 9
END_LOOP: Final = 10
SWITCH: Final = 11
CASE: Final = 12
END_SWITCH: Final = 13
RETURN: Final = 14

# Plumbing.
CALL: Final = 15
TUPLE: Final = 16
EXTRACT: Final = 17
SELECT: Final = 18
GUEST_VALUE: Final = 19
GUEST_READ: Final = 20
GUEST_EFFECT: Final = 21

# Booleans.
NOT: Final = 22
AND: Final = 23
OR: Final = 24
XOR: Final = 25

# Integers.
IADD: Final = 26
ISUB: Final = 27
INEG: Final = 28
IMUL: Final = 29
UMULHI: Final = 30
SMULHI: Final = 31
UDIV: Final = 32
UREM: Final = 33
IAND: Final = 34
IOR: Final = 35
IXOR: Final = 36
INOT: Final = 37
SHL: Final = 38
SHR: Final = 39
SAR: Final = 40
UMIN: Final = 41
UMAX: Final = 42
SMIN: Final = 43
SMAX: Final = 44
IABS: Final = 45
UBFE: Final = 46
SBFE: Final = 47
BFI: Final = 48
POPCOUNT: Final = 49
BITREV: Final = 50
FIND_LSB: Final = 51
FIND_UMSB: Final = 52
FIND_SMSB: Final = 53
IEQ: Final = 54
INE: Final = 55
ULT: Final = 56
ULE: Final = 57
SLT: Final = 58
SLE: Final = 59

# Floats of either width.
FADD: Final = 60
FSUB: Final = 61
FMUL: Final = 62
FFMA: Final = 63
FDOT: Final = 64
FDIV: Final = 65
FNEG: Final = 66
FABS: Final = 67
FMIN: Final = 68
FMAX: Final = 69
FSAT: Final = 70
FLOOR: Final = 71
CEIL: Final = 72
TRUNC: Final = 73
ROUND: Final = 74
FRACT: Final = 75
SQRT: Final = 76
RSQRT: Final = 77
EXP2: Final = 78
LOG2: Final = 79
SIN: Final = 80
COS: Final = 81
FEQ: Final = 82
FNE: Final = 83
FLT: Final = 84
FLE: Final = 85
FEQU: Final = 86
FNEU: Final = 87
FLTU: Final = 88
FLEU: Final = 89
IS_NAN: Final = 90

# Conversions.
U2F: Final = 91
S2F: Final = 92
F2U: Final = 93
F2S: Final = 94
WIDEN: Final = 95
NARROW: Final = 96
PACK_F64: Final = 97
UNPACK_F64: Final = 98
ROUND_HALF: Final = 99
FFMA_HALF: Final = 100
PACK_HALF: Final = 101
UNPACK_HALF: Final = 102

# Memory.
LOAD_UNIFORM: Final = 103
LOAD: Final = 104
STORE: Final = 105
STORE_BITS: Final = 106
ATOMIC: Final = 107
ATOMIC64: Final = 108
BUFFER_SIZE: Final = 109
GLOBAL_LOAD: Final = 110
GLOBAL_STORE: Final = 111
GLOBAL_ATOMIC: Final = 112
GLOBAL_ATOMIC64: Final = 113
BARRIER: Final = 114

# Textures and images.
SAMPLE: Final = 115
GATHER: Final = 116
QUERY_LOD: Final = 117
FETCH: Final = 118
IMAGE_SIZE: Final = 119
IMAGE_LEVELS: Final = 120
IMAGE_SAMPLES: Final = 121
IMAGE_LOAD: Final = 122
IMAGE_STORE: Final = 123
IMAGE_ATOMIC: Final = 124
ORDINAL: Final = 125
IS_RESIDENT: Final = 126

# Stages.
LOAD_INPUT: Final = 127
LOAD_OUTPUT: Final = 128
STORE_OUTPUT: Final = 129
INTERPOLATE: Final = 130
DDX: Final = 131
DDY: Final = 132
DEMOTE: Final = 133
IS_HELPER: Final = 134
CLOCK: Final = 135
EMIT_VERTEX: Final = 136
END_PRIMITIVE: Final = 137
SET_MESH_OUTPUTS: Final = 138
BEGIN_INTERLOCK: Final = 139
END_INTERLOCK: Final = 140

# The guest's wave.
LANE_ID: Final = 141
LANE_BIT: Final = 142
BALLOT: Final = 143
VOTE_ANY: Final = 144
VOTE_ALL: Final = 145
SHUFFLE: Final = 146
READ_FIRST: Final = 147
REDUCE: Final = 148
QUAD_SWAP: Final = 149
QUAD_READ: Final = 150
WAVE_BARRIER: Final = 151

# The host's subgroup.
HOST_BALLOT: Final = 152
HOST_ANY: Final = 153
HOST_ALL: Final = 154
HOST_SHUFFLE: Final = 155
HOST_READ_FIRST: Final = 156
HOST_REDUCE: Final = 157
HOST_QUAD_SWAP: Final = 158
HOST_QUAD_READ: Final = 159

# A float op's mode, in its detail. With neither FLUSH nor KEEP the guest allows both.
NEAREST: Final = 0
TOWARD_ZERO: Final = 1
UPWARD: Final = 2
DOWNWARD: Final = 3
ROUNDING: Final = 3  # The mask of the four above.
FLUSH: Final = 4  # Denormal operands and results are zeros of the same sign.
KEEP: Final = 8  # Denormals must survive.
LOOSE: Final = 16  # The host may fuse, split or reorder the op.

# What an atomic or a reduction computes, in its detail. Back ends have those up to COMPARE_EXCHANGE.
ATOMIC_ADD: Final = 0
ATOMIC_SMIN: Final = 1
ATOMIC_SMAX: Final = 2
ATOMIC_UMIN: Final = 3
ATOMIC_UMAX: Final = 4
ATOMIC_AND: Final = 5
ATOMIC_OR: Final = 6
ATOMIC_XOR: Final = 7
ATOMIC_EXCHANGE: Final = 8
ATOMIC_COMPARE_EXCHANGE: Final = 9
ATOMIC_INCREMENT: Final = 10  # old >= value ? 0 : old + 1
ATOMIC_DECREMENT: Final = 11  # old == 0 || old > value ? value : old - 1
ATOMIC_FADD: Final = 12
ATOMIC_FADD_FLUSH: Final = 13
ATOMIC_FMIN: Final = 14
ATOMIC_FMAX: Final = 15
ATOMIC_HALF2_ADD: Final = 16
ATOMIC_HALF2_MIN: Final = 17
ATOMIC_HALF2_MAX: Final = 18

# The detail of a load or store.
ACCESS_BYTES: Final = 7  # The mask of a global access's size: 1, 2 or 4.
VOLATILE: Final = 8  # Other threads' stores are seen, and see this one, without a barrier.

# The detail of BARRIER: who waits, what is ordered, and for whom.
WAIT_WORKGROUP: Final = 1
WAIT_SUBGROUP: Final = 2
ORDER_SHARED: Final = 4
ORDER_BUFFERS: Final = 8  # Storage buffers and images.
DEVICE_WIDE: Final = 16

# The detail of DDX and DDY.
ANY_DERIVATIVE: Final = 0
FINE: Final = 1
COARSE: Final = 2

# The detail of a texture op: a gather's channel, SPARSE, and from SAMPLER_SHIFT up a separate sampler's index plus 1.
CHANNEL: Final = 3
SPARSE: Final = 4  # Part 4 of the result is a code for IS_RESIDENT.
SAMPLER_SHIFT: Final = 8

# Operands of SAMPLE, GATHER and QUERY_LOD, by position.
TEXTURE_ELEMENT: Final = 0
SAMPLER_ELEMENT: Final = 1
COORDINATES: Final = 2
REFERENCE: Final = 3
OFFSET: Final = 4
LOD: Final = 5
BIAS: Final = 6
GRADIENT_X: Final = 7
GRADIENT_Y: Final = 8
MIN_LOD: Final = 9

# Traits of an op. One with neither READS nor EFFECT is numbered.
EFFECT: Final = 1  # Kept although unused.
READS: Final = 2  # Its result may change from one moment to the next.
CONVERGENT: Final = 4  # Its result depends on which lanes run it.
ON_RESOURCE: Final = 8  # `imm` is a resource's index.
WRITES: Final = 16  # ... which it changes.
ON_PORT: Final = 32  # `imm` is a port's index, and the detail a component.
HAS_MODE: Final = 64
UNTYPED: Final = 128  # A 32-bit result is U32 or F32 as type inference finds best.
STRUCTURE: Final = 256
SAMPLES: Final = 512
# Traits by which a pass sees that it has nothing to do.
ON_WAVE: Final = 1024
ON_GLOBAL: Final = 2048
PLACEHOLDER: Final = 4096
ON_HALVES: Final = 8192
UPDATES: Final = 16384  # An atomic, or a store of part of a word.
FUSED: Final = 32768
PER_LANE: Final = 65536  # Lanes may get different results from the same operands.
