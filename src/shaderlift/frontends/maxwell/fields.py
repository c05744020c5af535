"""The names of instruction fields. `tables/` says where each form keeps them."""

from typing import Final

# Registers and predicates. D is also the data of a store, and P and Q are destinations.
GUARD: Final = 0
D: Final = 1
D2: Final = 2
A: Final = 3
B: Final = 4
C: Final = 5
VERTEX: Final = 6
P: Final = 7
Q: Final = 8
PA: Final = 9
PB: Final = 10
PC: Final = 11
RESIDENT: Final = 12

# Where the second and third sources come from.
B_FORM: Final = 13
C_CONSTANT: Final = 14
BANK: Final = 15
WORD: Final = 16
IMM: Final = 17
IMM_HIGH: Final = 18
IMM_SIGN: Final = 19

# Modifiers of a source. NEG is a complement in logic instructions, and PART picks a half or a byte.
NEG_A: Final = 20
NEG_B: Final = 21
NEG_C: Final = 22
ABS_A: Final = 23
ABS_B: Final = 24
A_PART: Final = 25
B_PART: Final = 26
C_PART: Final = 27
SIGNED: Final = 28
B_SIGNED: Final = 29

# Modifiers of arithmetic. MODE is whatever choice is particular to the instruction.
MODE: Final = 30
CC: Final = 31
X: Final = 32
EXTEND: Final = 33
SAT: Final = 34
FLUSH: Final = 35
ROUND: Final = 36
INTEGRAL: Final = 37
SCALE: Final = 38
MERGE: Final = 39
RELATION: Final = 40
RELATION_HIGH: Final = 41
COMBINE: Final = 42
BF: Final = 43
H_AND: Final = 44
TEST: Final = 45
MASK: Final = 46
MASK_HIGH: Final = 47
SHIFT: Final = 48
HI: Final = 49
PSL: Final = 50
MRG: Final = 51
W: Final = 52
RIGHT: Final = 53
BREV: Final = 54
SH: Final = 55
MX: Final = 56
FROM: Final = 57
TO: Final = 58
TO_SIGNED: Final = 59

# Control flow.
FLOW: Final = 60
TOKEN: Final = 61
CONDITION: Final = 62
OFFSET: Final = 63
ABSOLUTE: Final = 64
INDIRECT: Final = 65
U: Final = 66
LMT: Final = 67
INC: Final = 68
KEEPREFCOUNT: Final = 69
TRIG: Final = 70
VTG: Final = 71
WAIT: Final = 72

# Memory.
E: Final = 73
SIZE: Final = 74
CACHE: Final = 75
UNIFORM: Final = 76
TYPE: Final = 77
CAS: Final = 78
WIDE: Final = 79
ZERO: Final = 80
STORES_ONLY: Final = 81
SPIN: Final = 82
SHARING: Final = 83

# Attributes.
COUNT: Final = 84
OUTPUT: Final = 85
PATCH: Final = 86
PHYSICAL: Final = 87
SAMPLE: Final = 88
SKEW: Final = 89

# Textures and surfaces.
HANDLE: Final = 90
BINDLESS: Final = 91
DIM: Final = 92
LOD: Final = 93
LC: Final = 94
AOFFI: Final = 95
DC: Final = 96
NDV: Final = 97
NODEP: Final = 98
MS: Final = 99
CL: Final = 100
COMPONENT: Final = 101
TARGET: Final = 102
SINGLE: Final = 103
F16: Final = 104
RAW: Final = 105
BA: Final = 106
CLAMP: Final = 107

FIELD_COUNT: Final = 108

# Values of B_FORM.
FORM_REGISTER: Final = 0
FORM_CONSTANT: Final = 1
FORM_INT20: Final = 2  # sign-extended
FORM_HIGH20: Final = 3  # the top bits of a float or double
FORM_PLAIN: Final = 4  # IMM as it is
FORM_HALVES: Final = 5
FORM_SHORT_HALVES: Final = 6  # the top ten bits of each half

# Values of FLOW.
FLOW_NONE: Final = 0
FLOW_PUSH: Final = 1
FLOW_POP: Final = 2
FLOW_BRANCH: Final = 3
FLOW_TABLE: Final = 4
FLOW_CALL: Final = 5

# Values of SHARING: what an instruction means for the order of memory. Those of an access add up for a generic one.
SHARING_LOAD: Final = 1  # These three are in shared memory...
SHARING_STORE: Final = 2
SHARING_ATOMIC: Final = 4
SHARING_BUFFERS: Final = 3  # ... and shifted left by this, in global memory or an image.
SHARING_FENCE: Final = 64
SHARING_BARRIER: Final = 128

# Values of TOKEN: the kinds of entry on the reconvergence stack.
TOKEN_SYNC: Final = 0
TOKEN_BREAK: Final = 1
TOKEN_CONTINUE: Final = 2
TOKEN_RETURN: Final = 3
TOKEN_LONG_JUMP: Final = 4
TOKEN_EXIT: Final = 5
