"""Which handler lifts each row of the tables, and why the others are refused."""

from typing import Final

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
    HANDLER_OF_ROW[i.form.number] = handler
    handler(t, i)


HANDLER_OF_ROW: Final[list[Handler]] = [_look_up_and_lift] * len(ROWS)
