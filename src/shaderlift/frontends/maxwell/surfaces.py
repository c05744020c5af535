"""Maxwell's surface instructions."""

from typing import Final

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.operands import Handler
from shaderlift.frontends.nvidia import surfaces
from shaderlift.frontends.nvidia.surfaces import Surface
from shaderlift.frontends.nvidia.thread import PT, Thread

_NEAREST: Final = 1


def _surface(t: Thread, i: Instruction) -> Surface:
    """A trap outside the image would end the guest's program; we let the access do nothing."""
    t.branch_on_guard()
    surface = Surface(surfaces.SHAPES[i.get(F.DIM)], i.get(F.A))
    if i.flag(F.BINDLESS):
        surface.handle = t.reg(i.get(F.C))
    else:
        surface.bank, surface.word = t.program.abi.handle_bank, i.get(F.HANDLE)
    if i.flag(F.RAW):
        surface.size = i.get(F.SIZE)
    surface.mask = i.get(F.MASK)
    surface.in_bytes = i.flag(F.BA)
    surface.clamps = i.get(F.CLAMP) == _NEAREST
    # CG, CV and WT go past the multiprocessor's own cache.
    surface.coherent = i.get(F.CACHE) & 1 != 0
    surface.fault = i.get(F.RESIDENT) ^ PT
    return surface


def lift_load(t: Thread, i: Instruction) -> None:
    surfaces.load(t, _surface(t, i), i.get(F.D))


def lift_store(t: Thread, i: Instruction) -> None:
    surfaces.store(t, _surface(t, i), i.get(F.D))


def lift_atomic(t: Thread, i: Instruction) -> None:
    operation = surfaces.COMPARE_AND_SWAP if i.flag(F.CAS) else i.get(F.MODE)
    kind = i.get(F.TYPE) if i.flag(F.RAW) else surfaces.BY_FORMAT
    surfaces.atomic(t, _surface(t, i), operation, kind, i.get(F.B), i.get(F.D))


HANDLERS: Final[dict[str, Handler]] = {
    "SULD": lift_load,
    "SUST": lift_store,
    "SUATOM": lift_atomic,
    "SURED": lift_atomic,
}
