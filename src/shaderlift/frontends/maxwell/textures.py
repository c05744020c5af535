"""Maxwell's texture instructions."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.operands import Handler
from shaderlift.frontends.nvidia import textures as tex
from shaderlift.frontends.nvidia.descriptors import LAYERED, MULTISAMPLED
from shaderlift.frontends.nvidia.textures import AUTOMATIC, EXPLICIT, LEVEL_ZERO, Access
from shaderlift.frontends.nvidia.thread import RZ, Thread
from shaderlift.ir.resources import DIM_1D, DIM_2D, DIM_3D, DIM_CUBE

_SIZE: Final = 1
_TYPE: Final = 2

# The short forms' targets: shape, level of detail, and whether they compare (TEXS) or have an offset (TLDS).
_SHORT_SAMPLES: Final[list[tuple[i64, i64, bool]]] = [
    (DIM_1D, LEVEL_ZERO, False),
    (DIM_2D, AUTOMATIC, False),
    (DIM_2D, LEVEL_ZERO, False),
    (DIM_2D, EXPLICIT, False),
    (DIM_2D, AUTOMATIC, True),
    (DIM_2D, EXPLICIT, True),
    (DIM_2D, LEVEL_ZERO, True),
    (DIM_2D | LAYERED, AUTOMATIC, False),
    (DIM_2D | LAYERED, LEVEL_ZERO, False),
    (DIM_2D | LAYERED, LEVEL_ZERO, True),
    (DIM_3D, AUTOMATIC, False),
    (DIM_3D, LEVEL_ZERO, False),
    (DIM_CUBE, AUTOMATIC, False),
    (DIM_CUBE, EXPLICIT, False),
]
_SHORT_FETCHES: Final[dict[int, tuple[i64, i64, bool]]] = {
    0: (DIM_1D, LEVEL_ZERO, False),
    1: (DIM_1D, EXPLICIT, False),
    2: (DIM_2D, LEVEL_ZERO, False),
    4: (DIM_2D, LEVEL_ZERO, True),
    5: (DIM_2D, EXPLICIT, False),
    6: (DIM_2D | MULTISAMPLED, LEVEL_ZERO, False),
    7: (DIM_3D, LEVEL_ZERO, False),
    8: (DIM_2D | LAYERED, LEVEL_ZERO, False),
    12: (DIM_2D, EXPLICIT, True),
}
# The components of a short form, without a second destination and with one.
_FEW_COMPONENTS: Final = (1, 2, 4, 8, 3, 9, 10, 12)
_MANY_COMPONENTS: Final = (7, 11, 13, 14, 15)


def _access(t: Thread, i: Instruction, kind: i64, shape: i64, mask: i64) -> Access:
    if i.flag(F.LC):
        raise t.refusal("Maxwell's clamp on the level of detail is not supported")
    access = Access(kind, shape, mask)
    if not i.flag(F.BINDLESS):
        access.bank, access.word = t.program.abi.handle_bank, i.get(F.HANDLE)
    access.first = i.get(F.A)
    if i.has(F.B):
        access.second = i.get(F.B)
    if i.has(F.P):
        access.fault = i.get(F.P)
    access.offsets = i.get(F.AOFFI)
    access.compare = i.flag(F.DC)
    access.channel = i.get(F.COMPONENT)
    return access


def _long_form(t: Thread, i: Instruction, kind: i64) -> Access:
    """The field counts 1D, 2D, 3D and cube as the IR does, with a bit for arrays below."""
    shape = i.get(F.DIM) >> 1 | (LAYERED if i.get(F.DIM) & 1 else 0) | (MULTISAMPLED if i.flag(F.MS) else 0)
    return _access(t, i, kind, shape, i.get(F.MASK))


def _run(t: Thread, i: Instruction, access: Access) -> None:
    tex.execute(t, access, i.get(F.D))


def _run_short(t: Thread, i: Instruction, access: Access) -> None:
    access.short = True
    tex.execute(t, access, i.get(F.D), i.get(F.D2))


def _short_form(t: Thread, i: Instruction, kind: i64, shape: i64) -> Access:
    choice = i.get(F.MASK)
    access = _access(t, i, kind, shape, _FEW_COMPONENTS[choice] if i.get(F.D2) == RZ else _MANY_COMPONENTS[choice])
    access.halves = not i.flag(F.SINGLE)
    return access


def lift_sample(t: Thread, i: Instruction) -> None:
    access = _long_form(t, i, tex.SAMPLE)
    # The top bit lets the quad share one lane's bias or level, which GLSL allows for as well.
    access.level = i.get(F.LOD) & 3
    _run(t, i, access)


def lift_fetch(t: Thread, i: Instruction) -> None:
    access = _long_form(t, i, tex.FETCH)
    access.level = EXPLICIT if i.flag(F.LOD) else LEVEL_ZERO
    access.clamps_texel = i.flag(F.CL)
    _run(t, i, access)


def lift_gather(t: Thread, i: Instruction) -> None:
    _run(t, i, _long_form(t, i, tex.GATHER))


def lift_gradient(t: Thread, i: Instruction) -> None:
    _run(t, i, _long_form(t, i, tex.GRADIENT))


def lift_level_query(t: Thread, i: Instruction) -> None:
    _run(t, i, _long_form(t, i, tex.LOD_QUERY))


def lift_query(t: Thread, i: Instruction) -> None:
    if i.get(F.MODE) not in (_SIZE, _TYPE):
        raise t.refusal("a host does not tell this about a texture or a sampler")
    _run(t, i, _long_form(t, i, tex.SIZE_QUERY if i.get(F.MODE) == _SIZE else tex.SAMPLES_QUERY))


def lift_short_sample(t: Thread, i: Instruction) -> None:
    shape, level, compare = _SHORT_SAMPLES[i.get(F.TARGET)]
    access = _short_form(t, i, tex.SAMPLE, shape)
    access.level, access.compare = level, compare
    _run_short(t, i, access)


def lift_short_fetch(t: Thread, i: Instruction) -> None:
    shape, level, has_offset = _SHORT_FETCHES[i.get(F.TARGET)]
    access = _short_form(t, i, tex.FETCH, shape)
    access.level, access.offsets = level, tex.ONE_OFFSET if has_offset else 0
    if shape & LAYERED:
        access.short_split = 1
    _run_short(t, i, access)


def lift_short_gather(t: Thread, i: Instruction) -> None:
    access = _access(t, i, tex.GATHER, DIM_2D, 15)
    access.halves = i.flag(F.F16)
    _run_short(t, i, access)


HANDLERS: Final[dict[str, Handler]] = {
    "TEX": lift_sample,
    "TLD": lift_fetch,
    "TLD4": lift_gather,
    "TXD": lift_gradient,
    "TMML": lift_level_query,
    "TXQ": lift_query,
    "TEXS": lift_short_sample,
    "TLDS": lift_short_fetch,
    "TLD4S": lift_short_gather,
}
