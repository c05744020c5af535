"""Maxwell's instructions on a stage's inputs and outputs, and on the lanes of a quad."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.operands import Handler, source_b
from shaderlift.frontends.nvidia import quads
from shaderlift.frontends.nvidia.floats import rounding
from shaderlift.frontends.nvidia.pixels import Interpolation
from shaderlift.frontends.nvidia.thread import PT, RZ, Thread
from shaderlift.ir import ports
from shaderlift.ir.function import Value
from shaderlift.ir.ops import TRUE, ZERO

# IPA's modes.
_MULTIPLY: Final = 1
_CONSTANT: Final = 2
_BY_SHADING_MODEL: Final = 3  # For colours, which we shade smoothly.

# PIXLD's modes.
_SAMPLE_COUNT: Final = 0
_COVERAGE: Final = 1
_SAMPLE_OFFSET: Final = 3
_OWN_SAMPLE: Final = 5


def _address(t: Thread, i: Instruction) -> Value:
    if i.get(F.A) == RZ:
        return t.b.const(i.get(F.OFFSET))
    return t.b.offset(t.reg(i.get(F.A)), i.signed(F.OFFSET))


def lift_attribute_address(t: Thread, i: Instruction) -> None:
    """Our attributes are not packed, so a physical address is the logical one, and always good."""
    t.set_reg(i.get(F.D), _address(t, i))
    t.set_pred(i.get(F.P), TRUE)


def lift_attribute_load(t: Thread, i: Instruction) -> None:
    attributes, address, vertex = t.stage.attributes(), _address(t, i), t.reg(i.get(F.VERTEX))
    for index in range(i.get(F.COUNT) + 1):
        v = attributes.load(t.b.offset(address, 4 * index), vertex, i.flag(F.OUTPUT), i.flag(F.PATCH))
        t.set_reg(i.get(F.D) + index, v)


def lift_attribute_store(t: Thread, i: Instruction) -> None:
    t.branch_on_guard()
    attributes, address = t.stage.attributes(), _address(t, i)
    for index in range(i.get(F.COUNT) + 1):
        attributes.store(t.b.offset(address, 4 * index), t.reg(i.get(F.D) + index), i.flag(F.PATCH))


def lift_interpolate(t: Thread, i: Instruction) -> None:
    b, pixels, mode = t.b, t.stage.pixels(), i.get(F.MODE)
    if t.pred(i.get(F.PC)) != TRUE:
        raise t.refusal("the predicate must be PT or come from AL2P")
    address = t.reg(i.get(F.A)) if i.flag(F.PHYSICAL) else b.const(i.get(F.OFFSET))
    ipa = Interpolation(address, i.get(F.SAMPLE), t.reg(i.get(F.C)))
    ipa.constant = mode == _CONSTANT
    if mode == _MULTIPLY or (mode == _BY_SHADING_MODEL and i.get(F.B) != RZ):
        ipa.multiplier = t.reg(i.get(F.B))
        ipa.mode = t.float_mode(True)
    v = pixels.interpolate(ipa)
    t.stage.passes_w = bool(pixels.divided)
    t.set_reg(i.get(F.D), b.fsat(v, t.float_mode(True)) if i.flag(F.SAT) else v)


def lift_vertex_handle(t: Thread, i: Instruction) -> None:
    """ISBERD. A vertex's handle is its number in the primitive."""
    t.stage.attributes()
    if i.flag(F.OUTPUT) or i.flag(F.SKEW) or i.get(F.MODE) or i.get(F.SIZE):
        raise t.refusal("a host does not expose the buffers between its stages")
    t.set_reg(i.get(F.D), t.reg(i.get(F.A)))


def lift_emit(t: Thread, i: Instruction) -> None:
    t.branch_on_guard()
    stream = t.stage.guesses.as_constant(source_b(t, i), t.offset)
    t.stage.attributes().emit(stream, i.get(F.MODE) & 1 != 0, i.get(F.MODE) & 2 != 0)
    t.set_reg(i.get(F.D), ZERO)


def lift_pixel_load(t: Thread, i: Instruction) -> None:
    pixels, mode = t.stage.pixels(), i.get(F.MODE)
    if i.get(F.P) != PT or mode not in (_SAMPLE_COUNT, _COVERAGE, _SAMPLE_OFFSET, _OWN_SAMPLE):
        raise t.refusal("a host does not tell this about a pixel")
    if mode == _SAMPLE_OFFSET:
        v = pixels.sample_offset(_address(t, i))
    elif mode == _OWN_SAMPLE:
        v = t.b.builtin(ports.SAMPLE_ID)
    else:
        v = pixels.coverage() if mode == _COVERAGE else pixels.sample_count()
    t.set_reg(i.get(F.D), v)


def lift_kill(t: Thread, i: Instruction) -> None:
    t.branch_on_guard()
    t.stage.discard()


def lift_wake_quad(t: Thread, i: Instruction) -> None:
    t.stage.quads.begin()


def lift_restore_quad(t: Thread, i: Instruction) -> None:
    t.stage.quads.end()


def lift_swizzled_add(t: Thread, i: Instruction) -> None:
    if i.flag(F.CC):
        raise t.refusal("FSWZADD's condition code is not supported")
    mode: i64 = t.float_mode(i.flag(F.FLUSH), rounding(i.get(F.ROUND)))
    t.set_reg(i.get(F.D), quads.swizzled_add(t, i.get(F.MASK), t.reg(i.get(F.A)), t.reg(i.get(F.B)), mode))


HANDLERS: Final[dict[str, Handler]] = {
    "AL2P": lift_attribute_address,
    "ALD": lift_attribute_load,
    "AST": lift_attribute_store,
    "IPA": lift_interpolate,
    "ISBERD": lift_vertex_handle,
    "OUT": lift_emit,
    "PIXLD": lift_pixel_load,
    "KIL": lift_kill,
    "SAM": lift_wake_quad,
    "RAM": lift_restore_quad,
    "FSWZADD": lift_swizzled_add,
}
