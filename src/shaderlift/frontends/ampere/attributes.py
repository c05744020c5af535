"""Ampere's instructions on a stage's inputs and outputs, and on the lanes of a quad."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import Instruction
from shaderlift.frontends.ampere.operands import Handler, wide
from shaderlift.frontends.nvidia import quads
from shaderlift.frontends.nvidia.floats import rounding
from shaderlift.frontends.nvidia.pixels import OFFSET, Interpolation
from shaderlift.frontends.nvidia.thread import PT, RZ, Thread
from shaderlift.ir import ports
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ZERO

_UNIFORM_ADDRESS: Final = 8  # In a form's layout.
_UNIFORM_AND_IMMEDIATE: Final = 12
_CONSTANT: Final = 1

# PIXLD's queries.
_SAMPLE_COUNT: Final = 0
_COVERAGE: Final = 1
_OWN_SAMPLE: Final = 3
_INNER_COVERAGE: Final = 4


def _address(t: Thread, i: Instruction) -> Value:
    if i.form.layout & _UNIFORM_ADDRESS:
        return t.b.offset(t.uniform(i.get(F.URA)), i.signed(F.ATTRIBUTE_OFFSET))
    if i.get(F.RA) == RZ:
        return t.b.const(i.get(F.ATTRIBUTE))
    if i.form.operation != operations.AL2P and i.flag(F.PHYSICAL):
        return t.reg(i.get(F.RA))
    return t.b.offset(t.reg(i.get(F.RA)), i.signed(F.ATTRIBUTE_OFFSET))


def _varying_address(t: Thread, i: Instruction) -> Value:
    return t.b.offset(t.uniform(i.get(F.URA)) if i.form.layout & _UNIFORM_ADDRESS else ZERO, 4 * i.get(F.VARYING_WORD))


def lift_attribute_address(t: Thread, i: Instruction) -> None:
    """Our attributes are not packed, so a physical address is the logical one."""
    t.set_reg(i.get(F.RD), _address(t, i))


def lift_attribute_load(t: Thread, i: Instruction) -> None:
    attributes, address, vertex = t.stage.attributes(), _address(t, i), t.reg(i.get(F.RB))
    for index in range(i.get(F.ATTRIBUTE_COUNT) + 1):
        v = attributes.load(t.b.offset(address, 4 * index), vertex, i.flag(F.OUTPUT), i.flag(F.PATCH))
        t.set_reg(i.get(F.RD) + index, v)


def lift_attribute_store(t: Thread, i: Instruction) -> None:
    t.branch_on_guard()
    attributes, address = t.stage.attributes(), _address(t, i)
    for index in range(i.get(F.ATTRIBUTE_COUNT) + 1):
        attributes.store(t.b.offset(address, 4 * index), t.reg(i.get(F.RB) + index), i.flag(F.PATCH))


def lift_interpolate(t: Thread, i: Instruction) -> None:
    """Unlike Maxwell's, it never multiplies: an FMUL follows."""
    pixels, place = t.stage.pixels(), i.get(F.SAMPLE_LOCATION)
    if i.get(F.PU) != PT:
        raise t.refusal("the meaning of IPA's predicate is not known")
    offset: Value = NONE
    if place == OFFSET and i.form.layout & _UNIFORM_ADDRESS:
        offset = t.b.const(i.get(F.IMMEDIATE)) if i.form.layout == _UNIFORM_AND_IMMEDIATE else t.reg(i.get(F.RB))
    elif place == OFFSET:
        offset = wide(t, i)
    ipa = Interpolation(_varying_address(t, i), place, offset)
    ipa.constant = i.get(F.INTERPOLATION) == _CONSTANT
    t.set_reg(i.get(F.RD), pixels.interpolate(ipa))
    t.stage.passes_w = bool(pixels.divided)


def lift_vertex_values(t: Thread, i: Instruction) -> None:
    """LDTRAM: an attribute at the triangle's first two vertices, or at its third."""
    pixels, address = t.stage.pixels(), t.b.fn.bits(_varying_address(t, i))
    if i.flag(F.PLANE_CONSTANT):
        t.set_reg(i.get(F.RD), pixels.at_vertex(address, 2))
    else:
        for vertex in range(i64(2)):
            t.set_reg(i.get(F.RD) + vertex, pixels.at_vertex(address, vertex))


def lift_vertex_handle(t: Thread, i: Instruction) -> None:
    """ISBERD. A vertex's handle is its number in the primitive."""
    t.stage.attributes()
    if i.flag(F.OUTPUT) or i.flag(F.ISBE_SKEW) or i.get(F.ISBE_BASE) or i.get(F.ISBE_SIZE):
        raise t.refusal("a host does not expose the buffers between its stages")
    t.set_reg(i.get(F.RD), t.b.offset(t.reg(i.get(F.RA)), i.get(F.ISBE_OFFSET)))


def lift_emit(t: Thread, i: Instruction) -> None:
    """OUT.FINAL, which neither emits nor cuts, only tells the hardware how much was written."""
    t.branch_on_guard()
    stream, mode = t.stage.guesses.as_constant(wide(t, i), t.offset), i.get(F.EMIT_MODE)
    t.stage.attributes().emit(stream, mode & 1 != 0, mode & 2 != 0)
    t.set_reg(i.get(F.RD), ZERO)


def lift_pixel_load(t: Thread, i: Instruction) -> None:
    b, pixels, query = t.b, t.stage.pixels(), i.get(F.PIXEL_QUERY)
    if i.get(F.PU) != PT or query not in (_SAMPLE_COUNT, _COVERAGE, _OWN_SAMPLE, _INNER_COVERAGE):
        raise t.refusal("a host does not tell this about a pixel")
    if query == _OWN_SAMPLE:
        v = b.builtin(ports.SAMPLE_ID)
    elif query == _INNER_COVERAGE:
        v = b.as_integer(b.builtin(ports.FULLY_COVERED))
    else:
        v = pixels.coverage() if query == _COVERAGE else pixels.sample_count()
    t.set_reg(i.get(F.RD), v)


def lift_kill(t: Thread, i: Instruction) -> None:
    t.branch_on_guard()
    t.b.begin_if(t.pred(i.get(F.PP)))
    t.stage.discard()
    t.b.end_if()


def lift_swizzled_add(t: Thread, i: Instruction) -> None:
    """The two subtractions have each other's numbers on Maxwell."""
    pattern = i.get(F.QUAD_OPERATIONS)
    pattern = (pattern & 0x55) << 1 | (pattern & 0xAA) >> 1
    mode = t.float_mode(i.flag(F.FTZ), rounding(i.get(F.ROUNDING)))
    t.set_reg(i.get(F.RD), quads.swizzled_add(t, pattern, t.reg(i.get(F.RA)), t.reg(i.get(F.RC)), mode))


HANDLERS: Final[dict[int, Handler]] = {
    operations.AL2P: lift_attribute_address,
    operations.ALD: lift_attribute_load,
    operations.AST: lift_attribute_store,
    operations.IPA: lift_interpolate,
    operations.LDTRAM: lift_vertex_values,
    operations.ISBERD: lift_vertex_handle,
    operations.OUT: lift_emit,
    operations.PIXLD: lift_pixel_load,
    operations.KILL: lift_kill,
    operations.FSWZADD: lift_swizzled_add,
}
