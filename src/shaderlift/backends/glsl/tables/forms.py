"""How each op that is a plain expression is spelled.

A signature is `operands>result`, with a letter for each GLSL type:

    b bool    u uint    i int    f float    d double    x float or double, as the IR has it
    n whichever the result is; if that is a bool, int or uint as the operands are
    k int or uint, as it comes    j an int that stays a scalar when the op is on vectors

A capital is an operand that may stay a scalar. In a template, `{1:A}` is operand 1, in parentheses unless it binds
as tightly as an addition (see LEVELS), and `{T}` is the result's type. Each operand is there once.
"""

from typing import NamedTuple

from shaderlift.ir import ops as o

# Loosest first: any, ?:, ||, &&, bitwise, comparison, addition, multiplication, unary, primary.
LEVELS = " ?O&BCAMUP"
SAME = "="


class Row(NamedTuple):
    op: int
    signature: str
    level: str
    scalar: str
    vector: str = SAME
    """Empty for an op that has no vector form."""
    mirrored: str = ""
    """The scalar form for a constant first operand."""
    needs: str = ""
    """A helper function or an extension."""


_BASIC = "GL_KHR_shader_subgroup_"

# fmt: off
ROWS = (
    Row(o.SELECT, "Bnn>n", "?", "{0:C} ? {1:O} : {2:O}"),
    Row(o.NOT, "b>b", "U", "!{0:P}", ""),
    Row(o.AND, "bb>b", "&", "{0:&} && {1:&}", ""),
    Row(o.OR, "bb>b", "O", "{0:B} || {1:B}", ""),
    Row(o.XOR, "bb>b", "C", "{0:U} != {1:U}", ""),

    Row(o.IADD, "NN>n", "A", "{0:A} + {1:M}"),
    Row(o.ISUB, "NN>n", "A", "{0:A} - {1:M}"),
    Row(o.INEG, "i>i", "U", "-{0:P}"),
    Row(o.IMUL, "NN>n", "M", "{0:M} * {1:U}"),
    Row(o.UMULHI, "uu>u", "P", "mulHigh({0}, {1})", needs="umulHigh"),
    Row(o.SMULHI, "ii>i", "P", "mulHigh({0}, {1})", needs="imulHigh"),
    Row(o.UDIV, "UU>u", "M", "{0:M} / {1:U}"),
    Row(o.UREM, "UU>u", "M", "{0:U} % {1:U}"),
    Row(o.IAND, "NN>n", "B", "{0:U} & {1:U}"),
    Row(o.IOR, "NN>n", "B", "{0:U} | {1:U}"),
    Row(o.IXOR, "NN>n", "B", "{0:U} ^ {1:U}"),
    Row(o.INOT, "n>n", "U", "~{0:P}"),
    Row(o.SHL, "nK>n", "B", "{0:U} << {1:U}"),
    Row(o.SHR, "uK>u", "B", "{0:U} >> {1:U}"),
    Row(o.SAR, "iK>i", "B", "{0:U} >> {1:U}"),
    Row(o.UMIN, "uU>u", "P", "min({0}, {1})"),
    Row(o.UMAX, "uU>u", "P", "max({0}, {1})"),
    Row(o.SMIN, "iI>i", "P", "min({0}, {1})"),
    Row(o.SMAX, "iI>i", "P", "max({0}, {1})"),
    Row(o.IABS, "i>i", "P", "abs({0})"),
    Row(o.UBFE, "ujj>u", "P", "bitfieldExtract({0}, {1}, {2})"),
    Row(o.SBFE, "ijj>i", "P", "bitfieldExtract({0}, {1}, {2})"),
    Row(o.BFI, "nnjj>n", "P", "bitfieldInsert({0}, {1}, {2}, {3})"),
    Row(o.POPCOUNT, "k>i", "P", "bitCount({0})"),
    Row(o.BITREV, "n>n", "P", "bitfieldReverse({0})"),
    Row(o.FIND_LSB, "k>i", "P", "findLSB({0})"),
    Row(o.FIND_UMSB, "u>i", "P", "findMSB({0})"),
    Row(o.FIND_SMSB, "i>i", "P", "findMSB({0})"),
    Row(o.IEQ, "nn>b", "C", "{0:A} == {1:A}", "equal({0}, {1})"),
    Row(o.INE, "nn>b", "C", "{0:A} != {1:A}", "notEqual({0}, {1})"),
    Row(o.ULT, "uu>b", "C", "{0:A} < {1:A}", "lessThan({0}, {1})", "{1:A} > {0:A}"),
    Row(o.ULE, "uu>b", "C", "{0:A} <= {1:A}", "lessThanEqual({0}, {1})", "{1:A} >= {0:A}"),
    Row(o.SLT, "ii>b", "C", "{0:A} < {1:A}", "lessThan({0}, {1})", "{1:A} > {0:A}"),
    Row(o.SLE, "ii>b", "C", "{0:A} <= {1:A}", "lessThanEqual({0}, {1})", "{1:A} >= {0:A}"),

    Row(o.FADD, "XX>x", "A", "{0:A} + {1:M}"),
    Row(o.FSUB, "XX>x", "A", "{0:A} - {1:M}"),
    Row(o.FMUL, "XX>x", "M", "{0:M} * {1:U}"),
    Row(o.FFMA, "xxx>x", "P", "fma({0}, {1}, {2})"),
    Row(o.FDOT, "ff>f", "P", "dot({0}, {1})", ""),
    Row(o.FDIV, "XX>x", "M", "{0:M} / {1:U}"),
    Row(o.FNEG, "x>x", "U", "-{0:P}"),
    Row(o.FABS, "x>x", "P", "abs({0})"),
    Row(o.FMIN, "xx>x", "P", "nmin({0}, {1})", needs="nmin"),
    Row(o.FMAX, "xx>x", "P", "nmax({0}, {1})", needs="nmax"),
    Row(o.FSAT, "x>x", "P", "saturate({0})", needs="saturate"),
    Row(o.FLOOR, "x>x", "P", "floor({0})"),
    Row(o.CEIL, "x>x", "P", "ceil({0})"),
    Row(o.TRUNC, "x>x", "P", "trunc({0})"),
    Row(o.ROUND, "x>x", "P", "roundEven({0})"),
    Row(o.FRACT, "x>x", "P", "fract({0})"),
    Row(o.SQRT, "x>x", "P", "sqrt({0})"),
    Row(o.RSQRT, "x>x", "P", "inversesqrt({0})"),
    Row(o.EXP2, "f>f", "P", "exp2({0})"),
    Row(o.LOG2, "f>f", "P", "log2({0})"),
    Row(o.SIN, "f>f", "P", "sin({0})"),
    Row(o.COS, "f>f", "P", "cos({0})"),
    Row(o.FEQ, "xx>b", "C", "{0:A} == {1:A}", "equal({0}, {1})"),
    Row(o.FNE, "xx>b", "P", "lessOrGreater({0}, {1})", "", needs="lessOrGreater"),
    Row(o.FLT, "xx>b", "C", "{0:A} < {1:A}", "lessThan({0}, {1})", "{1:A} > {0:A}"),
    Row(o.FLE, "xx>b", "C", "{0:A} <= {1:A}", "lessThanEqual({0}, {1})", "{1:A} >= {0:A}"),
    Row(o.FEQU, "xx>b", "U", "!lessOrGreater({0}, {1})", "", needs="lessOrGreater"),
    Row(o.FNEU, "xx>b", "C", "{0:A} != {1:A}", "notEqual({0}, {1})"),
    Row(o.FLTU, "xx>b", "U", "!({0:A} >= {1:A})", "not(greaterThanEqual({0}, {1}))"),
    Row(o.FLEU, "xx>b", "U", "!({0:A} > {1:A})", "not(greaterThan({0}, {1}))"),
    Row(o.IS_NAN, "x>b", "P", "isnan({0})"),

    Row(o.U2F, "u>x", "P", "{T}({0})"),
    Row(o.S2F, "i>x", "P", "{T}({0})"),
    Row(o.F2U, "x>u", "P", "{T}({0})"),
    Row(o.F2S, "x>i", "P", "{T}({0})"),
    Row(o.WIDEN, "f>d", "P", "{T}({0})"),
    Row(o.NARROW, "d>f", "P", "{T}({0})"),
    Row(o.PACK_F64, "uu>d", "P", "packDouble2x32(uvec2({0}, {1}))", ""),
    Row(o.UNPACK_F64, "d>u", "P", "unpackDouble2x32({0})", ""),
    Row(o.PACK_HALF, "ff>u", "P", "packHalf2x16(vec2({0}, {1}))", ""),
    Row(o.UNPACK_HALF, "u>f", "P", "unpackHalf2x16({0})", ""),

    Row(o.IS_RESIDENT, "i>b", "P", "sparseTexelsResidentARB({0})", "", needs="GL_ARB_sparse_texture2"),
    Row(o.DDX, "f>f", "P", "dFdx({0})"),
    Row(o.DDY, "f>f", "P", "dFdy({0})"),
    Row(o.HOST_BALLOT, "b>u", "P", "subgroupBallot({0})", "", needs=_BASIC + "ballot"),
    Row(o.HOST_ANY, "b>b", "P", "subgroupAny({0})", "", needs=_BASIC + "vote"),
    Row(o.HOST_ALL, "b>b", "P", "subgroupAll({0})", "", needs=_BASIC + "vote"),
    Row(o.HOST_SHUFFLE, "nu>n", "P", "subgroupShuffle({0}, {1})", "", needs=_BASIC + "shuffle"),
    Row(o.HOST_READ_FIRST, "n>n", "P", "subgroupBroadcastFirst({0})", "", needs=_BASIC + "ballot"),
)

# Other spellings, which the writer chooses by an op's detail or operands.
VARIANTS = {
    "mix": Row(o.SELECT, "bnn>n", "P", "mix({2}, {1}, {0})"),
    "choose": Row(o.SELECT, "bnn>n", "P", "choose({0}, {1}, {2})", needs="choose"),
    "not fused": Row(o.FFMA, "XXX>x", "A", "{0:M} * {1:U} + {2:M}"),
    "added last": Row(o.FFMA, "XXX>x", "A", "{2:A} + {0:M} * {1:U}"),
    "min": Row(o.FMIN, "xX>x", "P", "min({0}, {1})"),
    "max": Row(o.FMAX, "xX>x", "P", "max({0}, {1})"),
    "clamp": Row(o.FSAT, "x>x", "P", "clamp({0}, 0.0, 1.0)"),
    "below": Row(o.ULT, "uu>b", "P", "below({0}, {1})", "", needs="below"),
    "not above": Row(o.ULE, "uu>b", "P", "notAbove({0}, {1})", "", needs="notAbove"),
    "ddx fine": Row(o.DDX, "f>f", "P", "dFdxFine({0})", needs="GL_ARB_derivative_control"),
    "ddx coarse": Row(o.DDX, "f>f", "P", "dFdxCoarse({0})", needs="GL_ARB_derivative_control"),
    "ddy fine": Row(o.DDY, "f>f", "P", "dFdyFine({0})", needs="GL_ARB_derivative_control"),
    "ddy coarse": Row(o.DDY, "f>f", "P", "dFdyCoarse({0})", needs="GL_ARB_derivative_control"),
    "not ieq": Row(o.IEQ, "nn>b", "C", "{0:A} != {1:A}"),
    "not ine": Row(o.INE, "nn>b", "C", "{0:A} == {1:A}"),
    "not ult": Row(o.ULT, "uu>b", "C", "{0:A} >= {1:A}", mirrored="{1:A} <= {0:A}"),
    "not ule": Row(o.ULE, "uu>b", "C", "{0:A} > {1:A}", mirrored="{1:A} < {0:A}"),
    "not slt": Row(o.SLT, "ii>b", "C", "{0:A} >= {1:A}", mirrored="{1:A} <= {0:A}"),
    "not sle": Row(o.SLE, "ii>b", "C", "{0:A} > {1:A}", mirrored="{1:A} < {0:A}"),
    "not feq": Row(o.FEQ, "xx>b", "C", "{0:A} != {1:A}"),
    "not fneu": Row(o.FNEU, "xx>b", "C", "{0:A} == {1:A}"),
    "not fltu": Row(o.FLTU, "xx>b", "C", "{0:A} >= {1:A}", mirrored="{1:A} <= {0:A}"),
    "not fleu": Row(o.FLEU, "xx>b", "C", "{0:A} > {1:A}", mirrored="{1:A} < {0:A}"),
}

# GLSL leaves min, max and clamp of a NaN open. `mix` takes integers only from 4.50 on.
# `$` is the operands' type, `#` their width, and what is in square brackets is repeated for each lane `@`.
HELPERS = {
    "nmin": "$ nmin($ a, $ b) { return mix(mix(min(a, b), a, isnan(b)), b, isnan(a)); }",
    "nmax": "$ nmax($ a, $ b) { return mix(mix(max(a, b), a, isnan(b)), b, isnan(a)); }",
    "saturate": "$ saturate($ x) { return mix(clamp(x, 0.0, 1.0), $(0.0), isnan(x)); }",
    "choose": "$ choose(bvec# c, $ a, $ b) { return $([c.@ ? a.@ : b.@]); }",
    "lessOrGreater": "bool lessOrGreater($ a, $ b) { return a != b && !isnan(a) && !isnan(b); }",
    "below": "bool below(uint a, uint b) { return int(a ^ 0x80000000u) < int(b ^ 0x80000000u); }",
    "notAbove": "bool notAbove(uint a, uint b) { return int(a ^ 0x80000000u) <= int(b ^ 0x80000000u); }",
    "umulHigh": "$ mulHigh($ a, $ b) { $ high, low; umulExtended(a, b, high, low); return high; }",
    "imulHigh": "$ mulHigh($ a, $ b) { $ high, low; imulExtended(a, b, high, low); return high; }",
}
# fmt: on
