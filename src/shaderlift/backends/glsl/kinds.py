"""GLSL's types, and constants as text that keeps their bits."""

import struct
from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from shaderlift.backends.glsl.characters import MINUS, UNSIGNED_SUFFIX
from shaderlift.ir import ops

# The first four are numbered as a texel's or a port's type is.
FLOAT: Final[i64] = 0
INT: Final[i64] = 1
UINT: Final[i64] = 2
BOOL: Final[i64] = 3
DOUBLE: Final[i64] = 4
# What an operand may be asked to be, besides.
INTEGER: Final[i64] = 5  # Either kind.
OWN: Final[i64] = 6  # That of the op's result.
REAL: Final[i64] = 7  # FLOAT or DOUBLE, as the IR has it.

_TYPE_NAMES: Final = [
    *(b"float", b"vec2", b"vec3", b"vec4"),
    *(b"int", b"ivec2", b"ivec3", b"ivec4"),
    *(b"uint", b"uvec2", b"uvec3", b"uvec4"),
    *(b"bool", b"bvec2", b"bvec3", b"bvec4"),
    *(b"double", b"dvec2", b"dvec3", b"dvec4"),
]
_KNOWN_FLOATS: Final[dict[int, bytes]] = {}
_MOST_KNOWN_FLOATS: Final[i64] = 8192
_LARGEST_DECIMAL: Final = 100_000  # Larger integers are masks and hashes, which read better in hex.


def type_name(kind: i64, width: i64) -> bytes:
    return _TYPE_NAMES[kind * 4 + width - 1]


def kind_of_type(ir_type: i64) -> i64:
    if ir_type == ops.F32:
        return FLOAT
    return BOOL if ir_type == ops.BOOL else DOUBLE if ir_type == ops.F64 else UINT


def is_integer(kind: i64) -> bool:
    return kind == INT or kind == UINT


def write_decimal(out: BytesWriter, number: i64) -> None:
    if number >= 10:
        write_decimal(out, number // 10)
    out.append(u8(48 + number % 10))


def write_hex(out: BytesWriter, number: i64) -> None:
    if number >= 16:
        write_hex(out, number >> 4)
    else:
        out.write(b"0x")
    digit = number & 15
    out.append(u8(digit + (48 if digit < 10 else 87)))


def write_constant(out: BytesWriter, bits: i64, kind: i64) -> None:
    if kind == FLOAT:
        out.write(_float_text(bits))
    elif kind == BOOL:
        out.write(b"true" if bits else b"false")
    elif kind == DOUBLE:
        out.write(_double_text(bits))
    elif kind == UINT:
        _write_magnitude(out, bits)
        out.append(UNSIGNED_SUFFIX)
    elif bits < 0x80000000:
        _write_magnitude(out, bits)
    elif bits > 0x100000000 - _LARGEST_DECIMAL:
        out.append(MINUS)
        write_decimal(out, 0x100000000 - bits)
    else:
        out.write(b"int(")
        write_hex(out, bits)
        out.write(b"u)")


def _write_magnitude(out: BytesWriter, number: i64) -> None:
    if number > _LARGEST_DECIMAL or (number > 255 and number & 255 == 255):
        write_hex(out, number)
    else:
        write_decimal(out, number)


def _float_text(bits: i64) -> bytes:
    text = _KNOWN_FLOATS.get(bits)
    if text is None:
        if len(_KNOWN_FLOATS) >= _MOST_KNOWN_FLOATS:
            _KNOWN_FLOATS.clear()
        text = _KNOWN_FLOATS[bits] = float_literal(bits).encode()
    return text


def float_literal(bits: i64) -> str:
    """The shortest text that gives these bits."""
    exponent = bits >> 23 & 255
    # Compilers flush denormal literals, and some read -0.0 as 0.
    if exponent == 255 or (exponent == 0 and bits != 0):
        return f"uintBitsToFloat({bits:#010x}u)"
    packed = struct.pack("<I", bits)
    value: float = struct.unpack("<f", packed)[0]
    if abs(value) < 1e10 and value == int(value):
        return repr(value)
    for spelling in ("%.6g", "%.7g", "%.8g"):
        near = float(spelling % value)
        # Halfway between two floats, compilers that read a literal as a double first would differ from the others.
        halfway = struct.unpack("<Q", struct.pack("<d", near))[0] & 0x1FFFFFFF == 0x10000000
        if not halfway and abs(near) <= 3.4028234e38 and abs(near) >= min(abs(value), 1.1754944e-38):
            if struct.pack("<f", near) == packed:
                return repr(near)
    return repr(float(f"{value:.9g}"))


def _double_text(bits: i64) -> bytes:
    exponent = bits >> 52 & 0x7FF
    if exponent == 0x7FF or (exponent == 0 and bits != 0):
        return f"packDouble2x32(uvec2({bits & 0xFFFFFFFF:#x}u, {bits >> 32 & 0xFFFFFFFF:#x}u))".encode()
    return f"{struct.unpack('<d', struct.pack('<q', bits))[0]!r}lf".encode()
