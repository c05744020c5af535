"""Ampere's texture instructions."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import Instruction
from shaderlift.frontends.ampere.operands import Handler
from shaderlift.frontends.nvidia import textures as tex
from shaderlift.frontends.nvidia.descriptors import LAYERED, MULTISAMPLED
from shaderlift.frontends.nvidia.handle import TEXTURE_BITS
from shaderlift.frontends.nvidia.textures import Access
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir import ops
from shaderlift.ir.function import Value

UNIFORM_HANDLE: Final = 15  # The layout.

# Levels of detail beyond the four that Maxwell has.
_CLAMPED: Final = 4
_BIASED_AND_CLAMPED: Final = 5

_SIZE: Final = 0
_TYPE: Final = 1
_HALF_TOWARD_ZERO: Final = 2


def uniform_handle(t: Thread, i: Instruction, with_sampler: bool) -> Value:
    """A pair of uniform registers: the texture's number, whose top bits do not count, and the sampler's."""
    b, register = t.b, i.get(F.HANDLE_REGISTER)
    if i.get(F.HANDLE_INDEX):
        raise t.refusal("the meaning of an offset from a handle in a uniform register is not known")
    if not with_sampler:
        return t.uniform(register)
    return b.bfi(t.uniform(register), t.uniform(register + 1), b.const(TEXTURE_BITS), b.const(32 - TEXTURE_BITS))


def _access(t: Thread, i: Instruction, kind: i64) -> Access:
    """The field counts 1D, 2D, 3D and cube as the IR does, with a bit for arrays above."""
    dimension = i.get(F.DIMENSION) if kind < tex.SIZE_QUERY else 0
    access = Access(kind, dimension & 3 | (LAYERED if dimension & 4 else 0), i.get(F.COMPONENTS))
    if i.form.layout == UNIFORM_HANDLE:
        access.handle = uniform_handle(t, i, kind != tex.FETCH and kind < tex.SIZE_QUERY)
    elif not i.flag(F.BINDLESS):
        access.bank, access.word = i.get(F.BANK), i.get(F.BANK_WORD)
    access.first, access.second = i.get(F.RA), i.get(F.RB)
    if kind <= tex.GRADIENT:
        access.fault = i.get(F.PU)
        access.halves = i.get(F.HALF_RESULT) != 0
        access.half_rounding = ops.TOWARD_ZERO if i.get(F.HALF_RESULT) == _HALF_TOWARD_ZERO else ops.NEAREST
        access.offsets = i.get(F.GATHER_OFFSETS) if kind == tex.GATHER else i.get(F.AOFFI)
        access.short = kind != tex.GRADIENT and i.flag(F.SCALAR)
    return access


def _run(t: Thread, i: Instruction, access: Access) -> None:
    tex.execute(t, access, i.get(F.RD), i.get(F.RC))


def lift_sample(t: Thread, i: Instruction) -> None:
    access, level = _access(t, i, tex.SAMPLE), i.get(F.LOD_MODE)
    if level > _BIASED_AND_CLAMPED:
        raise t.refusal("a host cannot force a quad to count as divergent")
    access.clamps_level = level >= _CLAMPED
    access.level = tex.AUTOMATIC if level == _CLAMPED else tex.BIASED if level == _BIASED_AND_CLAMPED else level
    access.compare = i.flag(F.DEPTH_COMPARE)
    _run(t, i, access)


def lift_fetch(t: Thread, i: Instruction) -> None:
    access = _access(t, i, tex.FETCH)
    access.level = i.get(F.LOD_MODE)
    access.clamps_texel = i.flag(F.CLAMP_COORDINATES)
    if i.flag(F.MULTISAMPLE):
        access.shape |= MULTISAMPLED
    _run(t, i, access)


def lift_gather(t: Thread, i: Instruction) -> None:
    access = _access(t, i, tex.GATHER)
    access.channel = i.get(F.GATHER_COMPONENT)
    access.compare = i.flag(F.DEPTH_COMPARE)
    _run(t, i, access)


def lift_gradient(t: Thread, i: Instruction) -> None:
    if i.flag(F.LOD_CLAMP):
        raise t.refusal("a clamp on the level of detail is not supported with gradients")
    _run(t, i, _access(t, i, tex.GRADIENT))


def lift_level_query(t: Thread, i: Instruction) -> None:
    _run(t, i, _access(t, i, tex.LOD_QUERY))


def lift_query(t: Thread, i: Instruction) -> None:
    if i.get(F.QUERY) > _TYPE:
        raise t.refusal("a host does not tell where a texture's samples are")
    _run(t, i, _access(t, i, tex.SIZE_QUERY if i.get(F.QUERY) == _SIZE else tex.SAMPLES_QUERY))


HANDLERS: Final[dict[int, Handler]] = {
    operations.TEX: lift_sample,
    operations.TLD: lift_fetch,
    operations.TLD4: lift_gather,
    operations.TXD: lift_gradient,
    operations.TMML: lift_level_query,
    operations.TXQ: lift_query,
}
