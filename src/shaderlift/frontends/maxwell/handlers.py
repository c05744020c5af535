"""Which handler lifts each row of the tables, and why the others are refused."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.frontends.maxwell import (
    attributes,
    bits,
    conversions,
    floats,
    halves,
    integers,
    memory,
    multiplies,
    predicates,
    surfaces,
    textures,
    video,
    warp,
)
from shaderlift.frontends.maxwell.decode import ROWS, Instruction
from shaderlift.frontends.maxwell.operands import Handler
from shaderlift.frontends.nvidia.thread import Thread

HANDLERS: Final[dict[str, Handler]] = {
    **attributes.HANDLERS,
    **bits.HANDLERS,
    **conversions.HANDLERS,
    **floats.HANDLERS,
    **halves.HANDLERS,
    **integers.HANDLERS,
    **memory.HANDLERS,
    **multiplies.HANDLERS,
    **predicates.HANDLERS,
    **surfaces.HANDLERS,
    **textures.HANDLERS,
    **video.HANDLERS,
    **warp.HANDLERS,
}

_TRAP_HANDLERS: Final = "it belongs in the driver's trap handler, not in a shader"
_ABSOLUTE: Final = "an absolute address depends on where the code was loaded"
REFUSED: Final = {
    "GETCRSPTR": _TRAP_HANDLERS,
    "SETCRSPTR": _TRAP_HANDLERS,
    "GETLMEMBASE": _TRAP_HANDLERS,
    "SETLMEMBASE": _TRAP_HANDLERS,
    "IDE": _TRAP_HANDLERS,
    "R2B": _TRAP_HANDLERS,
    "RTT": _TRAP_HANDLERS,
    "JMP": _ABSOLUTE,
    "JMX": _ABSOLUTE,
    "JCAL": _ABSOLUTE,
    "LEPC": _ABSOLUTE,
    "TXA": "a host cannot sample with a pixel's coverage",
    "STP": "its meaning is not known",
}


def _look_up_and_lift(t: Thread, i: Instruction) -> None:
    handler = HANDLERS.get(i.form.mnemonic)
    if handler is None:
        raise t.refusal(REFUSED.get(i.form.mnemonic, "this instruction is not implemented"))
    _HANDLER_OF_ROW[i.form.number] = handler
    if handler in _COMMON:
        _RANK_OF_ROW[i.form.number] = _COMMON.index(handler) + 1
    handler(t, i)


_HANDLER_OF_ROW: Final[list[Handler]] = [_look_up_and_lift] * len(ROWS)
# A call through the table costs as much as lifting a move, so the commonest instructions are called by name.
_COMMON: Final = [
    floats.lift_fmul,
    floats.lift_ffma,
    floats.lift_fadd,
    integers.lift_iadd,
    multiplies.lift_xmad,
    predicates.lift_mov,
    bits.lift_lop,
    bits.lift_shr,
]
_RANK_OF_ROW: Final = vec[i64]([0] * len(ROWS))  # The place in that list, from 1.


def lift_instruction(t: Thread, i: Instruction) -> None:
    row = i.form.number
    rank = _RANK_OF_ROW[row]
    if rank == 0:
        _HANDLER_OF_ROW[row](t, i)
    elif rank == 1:
        floats.lift_fmul(t, i)
    elif rank == 2:
        floats.lift_ffma(t, i)
    elif rank == 3:
        floats.lift_fadd(t, i)
    elif rank == 4:
        integers.lift_iadd(t, i)
    elif rank == 5:
        multiplies.lift_xmad(t, i)
    elif rank == 6:
        predicates.lift_mov(t, i)
    elif rank == 7:
        bits.lift_lop(t, i)
    else:
        bits.lift_shr(t, i)
