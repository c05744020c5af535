"""The attribute space, through which stages pass their values. Addresses are in bytes."""

from typing import Final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.builder.floats import ONE_BITS
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import ZERO

# A patch has a space of its own, which starts with the tessellation levels.
TESS_INNER: Final = 0x10
PATCH_GENERIC: Final = 0x18
PATCH_END: Final = 0x1F0

PRIMITIVE_ID: Final = 0x60
LAYER: Final = 0x64
VIEWPORT_INDEX: Final = 0x68
POINT_SIZE: Final = 0x6C
POSITION: Final = 0x70
GENERIC: Final = 0x80
COLOURS: Final = 0x280
BACK_COLOURS: Final = 0x2A0
CLIP_DISTANCES: Final = 0x2C0
POINT_COORD: Final = 0x2E0
FOG: Final = 0x2E8
TESS_COORD: Final = 0x2F0
INSTANCE_ID: Final = 0x2F8
VERTEX_ID: Final = 0x2FC
TEXTURE_COORDINATES: Final = 0x300
VIEWPORT_MASK: Final = 0x3A0
BARYCENTRICS_LINEAR: Final = 0x3A8
BARYCENTRICS: Final = 0x3B4
BARYCENTRICS_END: Final = 0x3C0
FRONT_FACING: Final = 0x3FC


def location_of(address: i64) -> i64:
    """The location of a per-vertex attribute, or -1 for a built-in.

    Hosts lack OpenGL's fixed-function varyings. Stages are translated alone, so those take fixed locations.
    """
    if GENERIC <= address < COLOURS:
        return (address - GENERIC) >> 4
    if COLOURS <= address < CLIP_DISTANCES:
        return 14 + ((address - COLOURS) >> 4)
    if address == FOG:
        return 18
    if TEXTURE_COORDINATES <= address < VIEWPORT_MASK:
        return 19 + ((address - TEXTURE_COORDINATES) >> 4)
    return -1


def patch_location_of(address: i64) -> i64:
    """Hosts number these together with the per-vertex locations, so they count down from the top."""
    return 30 - (address >> 4)


def may_be(fn: Function, v: Value, address: i64) -> bool:
    """Whether a computed address can be this one, going by the bits of its index that may be set."""
    if fn.op(v) == ops.IADD and fn.is_const(fn.arg(v, 1)):
        v, address = fn.arg(v, 0), (address - fn.imm(fn.arg(v, 1))) & 0xFFFFFFFF
    return address & ~fn.ones(v) == 0


def default_at(b: Builder, address: Value) -> Value:
    """An attribute that nothing wrote is (0, 0, 0, 1)."""
    fn = b.fn
    if fn.op(address) == ops.IADD and fn.is_const(fn.arg(address, 1)) and fn.ones(fn.arg(address, 0)) & 15 == 0:
        address = fn.arg(address, 1)
    return b.select(b.ieq(b.masked(address, 12), b.const(12)), b.const(ONE_BITS), ZERO)
