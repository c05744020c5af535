"""The ops that handlers emit in place of a resource access or an input, until descriptors can be traced.

Each is a GUEST op whose detail is one of these kinds. What follows a kind is its operands, then its `imm`.
"""

from typing import Final

# These are the same in all lanes whose operands are.
USER_WORD: Final = 0  # ; the user SGPR
PARAMETER: Final = 1  # ; an index into `Planner.parameters`
SCALAR_LOAD: Final = 2  # low, high, offset; a buffer form
DESCRIPTOR: Final = 3  # its dwords
SCALAR_BUFFER_LOAD: Final = 4  # The operands of a buffer access.
LAST_UNIFORM: Final = SCALAR_BUFFER_LOAD

BUFFER_LOAD: Final = 5  # descriptor, index, vector offset, scalar offset, data...; a buffer form
BUFFER_STORE: Final = 6
BUFFER_ATOMIC: Final = 7
IMAGE_SAMPLE: Final = 8  # The operands below; an image form
IMAGE_GATHER: Final = 9
IMAGE_LOD: Final = 10
IMAGE_LOAD: Final = 11
IMAGE_STORE: Final = 12
IMAGE_ATOMIC: Final = 13
CUBE: Final = 14  # x, y, z; which of the four instructions
PRIMITIVE_ID: Final = 15
CODE_HIGH: Final = 16  # The high word of the code's address, where the job gives none.
BARYCENTRIC: Final = 17  # ; the bit of SPI_PS_INPUT_ADDR, times 2, plus 1 for j
INTERPOLATE_FIRST: Final = 18  # i; an attribute form
INTERPOLATE_SECOND: Final = 19  # j, the first half's result, whether the lane is active; an attribute form
INTERPOLATE_MOVE: Final = 20  # ; an attribute form

# Operands of a buffer access.
BUFFER: Final = 0
INDEX: Final = 1
VECTOR_OFFSET: Final = 2
SCALAR_OFFSET: Final = 3
FIRST_DATA: Final = 4
ACTIVE: Final = 4  # Of a vector load: whether the lane wants it.

# Operands of an image access. Coordinates, gradients and data are tuples.
IMAGE: Final = 0
SAMPLER: Final = 1
COORDINATES: Final = 2
LOD: Final = 3
# ACTIVE, as above.
DATA: Final = 5
OFFSETS: Final = 5  # A sample has no data.
REFERENCE: Final = 6
BIAS: Final = 7
CLAMP: Final = 8
GRADIENT_X: Final = 9
GRADIENT_Y: Final = 10

# Both forms.
COUNT: Final = 0x1F  # Dwords or channels; for an image, `dmask`.
HALVES: Final = 0x20  # Two channels share each dword of data.
COHERENT: Final = 0x40
SIGNED: Final = 0x80
WIDE: Final = 0x100  # An atomic on 64 bits.
ATOMIC_SHIFT: Final = 9  # Five bits: the IR's kind, or one from `variants.py`.

# A buffer form.
BYTE: Final = 0x4000
SHORT: Final = 0x8000
FORMATTED: Final = 0x10000
TYPED: Final = 0x20000  # The format is the instruction's.
FORMAT_SHIFT: Final = 18
UNALIGNED: Final = 0x2000000  # The offset may be no multiple of the size.
OFFSET_SHIFT: Final = 32  # The instruction's signed offset.

# An image form.
DIM_SHIFT: Final = 14
UNNORMALIZED: Final = 0x20000
PACKED: Final = 0x40000  # Texels are moved as raw bits.
FOUR_SAMPLES: Final = 0x80000
HORIZONTAL: Final = 0x100000

# An attribute form is the channel, the attribute times 4, and these.
HALF_ATTRIBUTE: Final = 0x100
HIGH_HALF: Final = 0x200
MOVE_SHIFT: Final = 10  # What v_interp_mov reads, which is one of these:
P10: Final = 0
P20: Final = 1
P0: Final = 2
