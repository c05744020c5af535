"""Ampere's surface instructions."""

from typing import Final

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import Instruction
from shaderlift.frontends.ampere.operands import Handler
from shaderlift.frontends.ampere.textures import UNIFORM_HANDLE, uniform_handle
from shaderlift.frontends.nvidia import surfaces
from shaderlift.frontends.nvidia.surfaces import Surface
from shaderlift.frontends.nvidia.thread import Thread

_NEAREST: Final = 1
_BANK_LAYOUTS: Final = (2, 5)
# The orderings that reach beyond one multiprocessor: STRONG.GPU, STRONG.SYS and MMIO.
_DEVICE_WIDE: Final = (6, 7, 8, 10, 12)


def _surface(t: Thread, i: Instruction) -> Surface:
    """A trap outside the image would end the guest's program; we let the access do nothing."""
    t.branch_on_guard()
    surface = Surface(surfaces.SHAPES[i.get(F.DIMENSION)], i.get(F.RA))
    if i.form.layout in _BANK_LAYOUTS:
        surface.bank, surface.word = i.get(F.BANK), i.get(F.BANK_WORD)
    else:
        surface.handle = uniform_handle(t, i, False) if i.form.layout == UNIFORM_HANDLE else t.reg(i.get(F.RC))
    if i.form.operation in (operations.SULD_P, operations.SUST_P):
        surface.mask = i.get(F.COMPONENTS)
    else:
        surface.size = i.get(F.SIZE)
        surface.in_bytes = i.flag(F.BYTE_ADDRESS)
    surface.clamps = i.get(F.SURFACE_CLAMP) == _NEAREST
    return surface


def lift_load(t: Thread, i: Instruction) -> None:
    surface = _surface(t, i)
    surface.coherent = i.get(F.ORDER) in _DEVICE_WIDE
    surface.fault = i.get(F.PU)
    surfaces.load(t, surface, i.get(F.RD))


def lift_store(t: Thread, i: Instruction) -> None:
    surface = _surface(t, i)
    surface.coherent = i.get(F.ORDER) in _DEVICE_WIDE
    surfaces.store(t, surface, i.get(F.RB))


def lift_atomic(t: Thread, i: Instruction) -> None:
    surface = _surface(t, i)
    surface.fault = i.get(F.PU)
    operation = surfaces.COMPARE_AND_SWAP if i.form.operation == operations.SUATOM_CAS else i.get(F.ATOMIC)
    surfaces.atomic(t, surface, operation, i.get(F.SIZE), i.get(F.RB), i.get(F.RD))


def lift_reduction(t: Thread, i: Instruction) -> None:
    surfaces.atomic(t, _surface(t, i), i.get(F.REDUCTION), i.get(F.SIZE), i.get(F.RB))


HANDLERS: Final[dict[int, Handler]] = {
    operations.SULD_P: lift_load,
    operations.SULD_D: lift_load,
    operations.SUST_P: lift_store,
    operations.SUST_D: lift_store,
    operations.SUATOM: lift_atomic,
    operations.SUATOM_CAS: lift_atomic,
    operations.SURED: lift_reduction,
}
