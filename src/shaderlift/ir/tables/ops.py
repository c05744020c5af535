"""One row for each op: its types, traits and meaning. The printer, verifier, folder and interpreter read this.

A signature is `operands>result`, with a letter for each type:

    b boolean      u 32 bits as an integer      f 32 bits as a float      d double      p parts      - nothing
    x a float of either width, the same in the whole row       y a float of either width
    a any scalar, the same in the whole row                    w 32 bits, however they are read
    * any number of operands

A capital is an operand that may be NONE. A meaning takes the operands' bits, then for float ops an `ieee.Mode`.
It gives None where the result is unspecified: some value, never a fault.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from shaderlift.ir import ops as o
from shaderlift.ir.ops import (
    CONVERGENT,
    EFFECT,
    FUSED,
    HAS_MODE,
    ON_GLOBAL,
    ON_HALVES,
    ON_PORT,
    ON_RESOURCE,
    ON_WAVE,
    PER_LANE,
    PLACEHOLDER,
    READS,
    SAMPLES,
    STRUCTURE,
    UNTYPED,
    UPDATES,
    WRITES,
)


class Row(NamedTuple):
    """An op."""

    op: int
    name: str
    signature: str
    traits: int = 0
    meaning: Callable[..., Any] | None = None


def signed(x: int) -> int:
    """32 bits as two's complement."""
    return x - (x >> 31 << 32)


def _field(x: int, offset: int, count: int) -> int | None:
    return x >> offset & ((1 << count) - 1) if offset + count <= 32 else None


def _signed_field(x: int, offset: int, count: int) -> int | None:
    field = _field(x, offset, count)
    return field - (field >> (count - 1) << count) if field else field


def _insert(base: int, x: int, offset: int, count: int) -> int | None:
    if offset + count > 32:
        return None
    mask = ((1 << count) - 1) << offset
    return base & ~mask | x << offset & mask


_CHANGES = EFFECT | ON_RESOURCE | WRITES
_ACROSS = CONVERGENT | ON_WAVE

# fmt: off
ROWS = (
    Row(o.NOP, "nop", ">-"),
    Row(o.CONST, "const", ">a"),  # imm: the bits
    Row(o.PHI, "phi", "*>a", UNTYPED),  # imm: the marker that owns it; an operand for each edge into that marker
    Row(o.PARAM, "param", ">a"),  # imm: which parameter of the routine

    Row(o.IF, "if", "b>-", STRUCTURE),
    Row(o.ELSE, "else", ">-", STRUCTURE),
    Row(o.END_IF, "end_if", "*>-", STRUCTURE),
    Row(o.LOOP, "loop", "*>-", STRUCTURE),
    Row(o.BREAK, "break", ">-", STRUCTURE),  # Leaves the innermost loop, also from inside a switch.
    Row(o.CONTINUE, "continue", ">-", STRUCTURE),
    Row(o.END_LOOP, "end_loop", "*>-", STRUCTURE),
    Row(o.SWITCH, "switch", "u>-", STRUCTURE),
    Row(o.CASE, "case", "*>-", STRUCTURE),  # Its labels; the last case has none. No case runs on into the next.
    Row(o.END_SWITCH, "end_switch", "*>-", STRUCTURE),
    Row(o.RETURN, "return", "*>-", STRUCTURE | EFFECT),

    Row(o.CALL, "call", "*>p", PER_LANE),  # imm: the routine, whose traits it has
    Row(o.TUPLE, "tuple", "*>p"),
    Row(o.EXTRACT, "extract", "p>a"),  # imm: which part
    Row(o.SELECT, "select", "baa>a", UNTYPED, lambda c, x, y: x if c else y),
    Row(o.GUEST_VALUE, "guest_value", "*>a", PLACEHOLDER),  # A front end's own op, which it replaces itself.
    Row(o.GUEST_READ, "guest_read", "*>a", PLACEHOLDER | READS),
    Row(o.GUEST_EFFECT, "guest_effect", "*>a", PLACEHOLDER | EFFECT),

    Row(o.NOT, "not", "b>b", 0, lambda x: not x),
    Row(o.AND, "and", "bb>b", 0, lambda x, y: x & y),
    Row(o.OR, "or", "bb>b", 0, lambda x, y: x | y),
    Row(o.XOR, "xor", "bb>b", 0, lambda x, y: x ^ y),

    Row(o.IADD, "iadd", "uu>u", 0, lambda x, y: x + y),
    Row(o.ISUB, "isub", "uu>u", 0, lambda x, y: x - y),
    Row(o.INEG, "ineg", "u>u", 0, lambda x: -x),
    Row(o.IMUL, "imul", "uu>u", 0, lambda x, y: x * y),
    Row(o.UMULHI, "umulhi", "uu>u", 0, lambda x, y: x * y >> 32),
    Row(o.SMULHI, "smulhi", "uu>u", 0, lambda x, y: signed(x) * signed(y) >> 32),
    Row(o.UDIV, "udiv", "uu>u", 0, lambda x, y: x // y if y else None),  # A host may assume that y is not 0.
    Row(o.UREM, "urem", "uu>u", 0, lambda x, y: x % y if y else None),
    Row(o.IAND, "iand", "uu>u", 0, lambda x, y: x & y),
    Row(o.IOR, "ior", "uu>u", 0, lambda x, y: x | y),
    Row(o.IXOR, "ixor", "uu>u", 0, lambda x, y: x ^ y),
    Row(o.INOT, "inot", "u>u", 0, lambda x: ~x),
    Row(o.SHL, "shl", "uu>u", 0, lambda x, n: x << n if n < 32 else None),
    Row(o.SHR, "shr", "uu>u", 0, lambda x, n: x >> n if n < 32 else None),
    Row(o.SAR, "sar", "uu>u", 0, lambda x, n: signed(x) >> n if n < 32 else None),
    Row(o.UMIN, "umin", "uu>u", 0, min),
    Row(o.UMAX, "umax", "uu>u", 0, max),
    Row(o.SMIN, "smin", "uu>u", 0, lambda x, y: min(x, y, key=signed)),
    Row(o.SMAX, "smax", "uu>u", 0, lambda x, y: max(x, y, key=signed)),
    Row(o.IABS, "iabs", "u>u", 0, lambda x: abs(signed(x))),
    Row(o.UBFE, "ubfe", "uuu>u", 0, _field),
    Row(o.SBFE, "sbfe", "uuu>u", 0, _signed_field),
    Row(o.BFI, "bfi", "uuuu>u", 0, _insert),
    Row(o.POPCOUNT, "popcount", "u>u", 0, int.bit_count),
    Row(o.BITREV, "bitrev", "u>u", 0, lambda x: int(f"{x:032b}"[::-1], 2)),
    Row(o.FIND_LSB, "find_lsb", "u>u", 0, lambda x: (x & -x).bit_length() - 1),
    Row(o.FIND_UMSB, "find_umsb", "u>u", 0, lambda x: x.bit_length() - 1),
    Row(o.FIND_SMSB, "find_smsb", "u>u", 0, lambda x: max(signed(x), ~signed(x)).bit_length() - 1),
    Row(o.IEQ, "ieq", "uu>b", 0, lambda x, y: x == y),
    Row(o.INE, "ine", "uu>b", 0, lambda x, y: x != y),
    Row(o.ULT, "ult", "uu>b", 0, lambda x, y: x < y),
    Row(o.ULE, "ule", "uu>b", 0, lambda x, y: x <= y),
    Row(o.SLT, "slt", "uu>b", 0, lambda x, y: signed(x) < signed(y)),
    Row(o.SLE, "sle", "uu>b", 0, lambda x, y: signed(x) <= signed(y)),

    Row(o.FADD, "fadd", "xx>x", HAS_MODE, lambda x, y, m: m.fma(x, m.one, y)),
    Row(o.FSUB, "fsub", "xx>x", HAS_MODE, lambda x, y, m: m.fma(x, m.one, y ^ m.sign)),
    Row(o.FMUL, "fmul", "xx>x", HAS_MODE, lambda x, y, m: m.multiply(x, y)),
    Row(o.FFMA, "ffma", "xxx>x", HAS_MODE | FUSED, lambda x, y, z, m: m.fma(x, y, z)),
    Row(o.FDOT, "fdot", "pp>f", HAS_MODE, lambda x, y, m: m.dot(x, y)),  # In any order, fused or not.
    Row(o.FDIV, "fdiv", "xx>x", HAS_MODE, lambda x, y, m: m.divide(x, y)),  # To the host's precision.
    Row(o.FNEG, "fneg", "x>x", 0, lambda x, m: x ^ m.sign),
    Row(o.FABS, "fabs", "x>x", 0, lambda x, m: x & ~m.sign),
    Row(o.FMIN, "fmin", "xx>x", HAS_MODE, lambda x, y, m: m.choose(min, x, y)),  # A NaN loses. Of two zeros, either.
    Row(o.FMAX, "fmax", "xx>x", HAS_MODE, lambda x, y, m: m.choose(max, x, y)),
    Row(o.FSAT, "fsat", "x>x", HAS_MODE, lambda x, m: m.choose(min, m.choose(max, x, 0), m.one)),
    Row(o.FLOOR, "floor", "x>x", HAS_MODE, lambda x, m: m.integral(x, o.DOWNWARD)),
    Row(o.CEIL, "ceil", "x>x", HAS_MODE, lambda x, m: m.integral(x, o.UPWARD)),
    Row(o.TRUNC, "trunc", "x>x", HAS_MODE, lambda x, m: m.integral(x, o.TOWARD_ZERO)),
    Row(o.ROUND, "round", "x>x", HAS_MODE, lambda x, m: m.integral(x, o.NEAREST)),
    Row(o.FRACT, "fract", "x>x", HAS_MODE, lambda x, m: m.fma(x, m.one, m.integral(x, o.DOWNWARD) ^ m.sign)),
    Row(o.SQRT, "sqrt", "x>x", HAS_MODE, lambda x, m: m.estimate("sqrt", x)),  # These six to the host's precision.
    Row(o.RSQRT, "rsqrt", "x>x", HAS_MODE, lambda x, m: m.estimate("rsqrt", x)),
    Row(o.EXP2, "exp2", "f>f", HAS_MODE, lambda x, m: m.estimate("exp2", x)),
    Row(o.LOG2, "log2", "f>f", HAS_MODE, lambda x, m: m.estimate("log2", x)),
    Row(o.SIN, "sin", "f>f", HAS_MODE, lambda x, m: m.estimate("sin", x)),
    Row(o.COS, "cos", "f>f", HAS_MODE, lambda x, m: m.estimate("cos", x)),
    Row(o.FEQ, "feq", "xx>b", HAS_MODE, lambda x, y, m: m.read(x) == m.read(y)),
    Row(o.FNE, "fne", "xx>b", HAS_MODE, lambda x, y, m: m.read(x) < m.read(y) or m.read(x) > m.read(y)),
    Row(o.FLT, "flt", "xx>b", HAS_MODE, lambda x, y, m: m.read(x) < m.read(y)),
    Row(o.FLE, "fle", "xx>b", HAS_MODE, lambda x, y, m: m.read(x) <= m.read(y)),
    Row(o.FEQU, "fequ", "xx>b", HAS_MODE, lambda x, y, m: not (m.read(x) < m.read(y) or m.read(x) > m.read(y))),
    Row(o.FNEU, "fneu", "xx>b", HAS_MODE, lambda x, y, m: m.read(x) != m.read(y)),
    Row(o.FLTU, "fltu", "xx>b", HAS_MODE, lambda x, y, m: not m.read(x) >= m.read(y)),
    Row(o.FLEU, "fleu", "xx>b", HAS_MODE, lambda x, y, m: not m.read(x) > m.read(y)),
    Row(o.IS_NAN, "is_nan", "x>b", 0, lambda x, m: m.read(x) != m.read(x)),

    Row(o.U2F, "u2f", "u>y", HAS_MODE, lambda x, m: m.from_integer(x)),
    Row(o.S2F, "s2f", "u>y", HAS_MODE, lambda x, m: m.from_integer(signed(x))),
    Row(o.F2U, "f2u", "x>u", 0, lambda x, m: int(m.read(x)) if -1 < m.read(x) < 2**32 else None),
    Row(o.F2S, "f2s", "x>u", 0, lambda x, m: int(m.read(x)) if -(2**31) - 1 < m.read(x) < 2**31 else None),
    Row(o.WIDEN, "widen", "f>d", HAS_MODE, lambda x, m: m.convert(x, 32, 64)),
    Row(o.NARROW, "narrow", "d>f", HAS_MODE, lambda x, m: m.convert(x, 64, 32)),
    Row(o.PACK_F64, "pack_f64", "uu>d", 0, lambda low, high, _: low | high << 32),
    Row(o.UNPACK_F64, "unpack_f64", "d>p", 0, lambda x, _: (x & 0xFFFFFFFF, x >> 32)),
    # A half is the f32 of the same value. FLUSH here is about the result, as a half.
    Row(o.ROUND_HALF, "round_half", "f>f", HAS_MODE | ON_HALVES, lambda x, m: m.half_fma(x, m.one, None)),
    Row(o.FFMA_HALF, "ffma_half", "fff>f", HAS_MODE | ON_HALVES, lambda x, y, z, m: m.half_fma(x, y, z)),
    # Exact on halves. Any other operand becomes one of the two nearest.
    Row(o.PACK_HALF, "pack_half", "ff>u", 0, lambda x, y, m: m.convert(x, 32, 16) | m.convert(y, 32, 16) << 16),
    Row(o.UNPACK_HALF, "unpack_half", "u>p", 0, lambda x, m: (m.convert(x & 0xFFFF, 16, 32),
                                                               m.convert(x >> 16, 16, 32))),

    # The first operand is the element of a descriptor array. Out of range, a load gives some value.
    Row(o.LOAD_UNIFORM, "load_uniform", "Uuu>f", ON_RESOURCE),  # row of 16 bytes, word in the row
    Row(o.LOAD, "load", "Uu>u", ON_RESOURCE | READS | PER_LANE),  # word
    Row(o.STORE, "store", "Uuu>-", _CHANGES),  # word, value
    Row(o.STORE_BITS, "store_bits", "Uuuu>-", _CHANGES | UPDATES),  # word, value in place, mask
    Row(o.STORE_NARROW, "store_narrow", "Uuu>-", _CHANGES),  # index in units of `detail` bytes, value
    Row(o.LOAD_VECTOR, "load_vector", "Uu>p", ON_RESOURCE | READS | PER_LANE),  # index in units of `detail` words
    Row(o.STORE_VECTOR, "store_vector", "Uup>-", _CHANGES),
    Row(o.ATOMIC, "atomic", "UuuU>u", _CHANGES | UPDATES | PER_LANE),  # word, value, expected; gives the old
    Row(o.ATOMIC64, "atomic64", "UuuuUU>p", _CHANGES | UPDATES | PER_LANE),  # in pairs, at an even word
    Row(o.BUFFER_SIZE, "buffer_size", "U>u", ON_RESOURCE),  # in words
    # The address is low, high, plus the signed imm. A narrow load fills with zeros.
    Row(o.GLOBAL_LOAD, "global_load", "uu>u", ON_GLOBAL | READS | PER_LANE),
    Row(o.GLOBAL_STORE, "global_store", "uuu>-", ON_GLOBAL | EFFECT),
    Row(o.GLOBAL_ATOMIC, "global_atomic", "uuuU>u", ON_GLOBAL | EFFECT | PER_LANE),
    Row(o.GLOBAL_ATOMIC64, "global_atomic64", "uuuuUU>p", ON_GLOBAL | EFFECT | PER_LANE),
    Row(o.BARRIER, "barrier", ">-", EFFECT | CONVERGENT),

    # Coordinates are a tuple that ends with the layer. With a reference, a sample has only part 0.
    Row(o.SAMPLE, "sample", "UUpFPFFPPF>p", ON_RESOURCE | SAMPLES | CONVERGENT | PER_LANE),
    Row(o.GATHER, "gather", "UUpFP>p", ON_RESOURCE | SAMPLES),
    Row(o.QUERY_LOD, "query_lod", "UUp>p", ON_RESOURCE | SAMPLES | CONVERGENT | PER_LANE),  # clamped, then not clamped
    Row(o.FETCH, "fetch", "UpUU>p", ON_RESOURCE),  # coordinates, level, sample
    Row(o.IMAGE_SIZE, "image_size", "UU>p", ON_RESOURCE),  # level; a part for each coordinate, a cube having two
    Row(o.IMAGE_LEVELS, "image_levels", "U>u", ON_RESOURCE),
    Row(o.IMAGE_SAMPLES, "image_samples", "U>u", ON_RESOURCE),
    Row(o.IMAGE_LOAD, "image_load", "UpU>p", ON_RESOURCE | READS | PER_LANE),  # coordinates, sample
    Row(o.IMAGE_STORE, "image_store", "UpUp>-", _CHANGES),  # coordinates, sample, four channels
    Row(o.IMAGE_ATOMIC, "image_atomic", "UpUuU>u", _CHANGES | UPDATES | PER_LANE),
    Row(o.ORDINAL, "ordinal", ">u"),  # The place of resource imm in the reflection's `textures`, then `images`.
    Row(o.IS_RESIDENT, "is_resident", "u>b"),

    # The first operand is the vertex or primitive, where the port has one for each.
    Row(o.LOAD_INPUT, "load_input", "U>a", ON_PORT | PER_LANE),
    Row(o.LOAD_OUTPUT, "load_output", "U>a", ON_PORT | READS | PER_LANE),
    Row(o.STORE_OUTPUT, "store_output", "Ua>-", ON_PORT | EFFECT),
    Row(o.INTERPOLATE, "interpolate", "UFF>f", ON_PORT | PER_LANE),  # at a sample, an offset x, y, or the centroid
    Row(o.DDX, "ddx", "f>f", CONVERGENT | PER_LANE),
    Row(o.DDY, "ddy", "f>f", CONVERGENT | PER_LANE),
    Row(o.DEMOTE, "demote", ">-", EFFECT),
    Row(o.IS_HELPER, "is_helper", ">b", READS | PER_LANE),
    Row(o.CLOCK, "clock", ">p", READS | PER_LANE),  # A 64-bit count that does not go back.
    Row(o.EMIT_VERTEX, "emit_vertex", ">-", EFFECT),  # imm: the stream
    Row(o.END_PRIMITIVE, "end_primitive", ">-", EFFECT),
    Row(o.SET_MESH_OUTPUTS, "set_mesh_outputs", "uu>-", EFFECT | CONVERGENT),  # vertices, primitives
    Row(o.BEGIN_INTERLOCK, "begin_interlock", ">-", EFFECT),
    Row(o.END_INTERLOCK, "end_interlock", ">-", EFFECT),

    # Over the lanes of the guest's wave that run the op. Reading any other lane gives some value.
    Row(o.LANE_ID, "lane_id", ">u", ON_WAVE | PER_LANE),
    Row(o.LANE_BIT, "lane_bit", "uu>b", ON_WAVE | PER_LANE),  # This lane's bit of the mask low, high.
    Row(o.BALLOT, "ballot", "b>p", _ACROSS),  # lanes 0 to 31, then 32 to 63
    Row(o.VOTE_ANY, "vote_any", "b>b", _ACROSS),
    Row(o.VOTE_ALL, "vote_all", "b>b", _ACROSS),
    Row(o.SHUFFLE, "shuffle", "wu>w", _ACROSS | PER_LANE),  # value, lane below the wave's size
    Row(o.READ_FIRST, "read_first", "w>w", _ACROSS),
    Row(o.REDUCE, "reduce", "u>u", _ACROSS),  # detail: ATOMIC_ADD to ATOMIC_XOR
    Row(o.QUAD_SWAP, "quad_swap", "w>w", _ACROSS | PER_LANE),  # from lane ^ imm
    Row(o.QUAD_READ, "quad_read", "w>w", _ACROSS | PER_LANE),  # from lane imm of the quad
    Row(o.WAVE_BARRIER, "wave_barrier", ">-", _ACROSS | EFFECT),  # detail: the ORDER bits

    # The same over the host's subgroup. The wave passes make these.
    Row(o.HOST_BALLOT, "host_ballot", "b>p", CONVERGENT),  # four words
    Row(o.HOST_ANY, "host_any", "b>b", CONVERGENT),
    Row(o.HOST_ALL, "host_all", "b>b", CONVERGENT),
    Row(o.HOST_SHUFFLE, "host_shuffle", "wu>w", CONVERGENT | PER_LANE),
    Row(o.HOST_READ_FIRST, "host_read_first", "w>w", CONVERGENT),
    Row(o.HOST_REDUCE, "host_reduce", "u>u", CONVERGENT),  # imm: the size of a cluster, or 0 for all lanes
    Row(o.HOST_QUAD_SWAP, "host_quad_swap", "w>w", CONVERGENT | PER_LANE),
    Row(o.HOST_QUAD_READ, "host_quad_read", "w>w", CONVERGENT | PER_LANE),
    # A * B + C over 32 lanes, in halves: 2 * imm words of A (16 x 8 imm), imm of B, then C as 2 words or as 4 singles.
    # Lane 4 g + c has columns 2 c and 2 c + 1 of rows g and g + 8, then those 8 columns on; B is transposed.
    Row(o.MATRIX_FMA, "matrix_fma", "*>p", _ACROSS | PER_LANE),
)
# fmt: on
