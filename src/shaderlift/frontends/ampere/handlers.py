"""The handler of each operation that does not end a block."""

from typing import Final

from shaderlift.frontends.ampere import (
    attributes,
    bits,
    conversions,
    floats,
    halves,
    integers,
    matrices,
    memory,
    surfaces,
    textures,
    warp,
)
from shaderlift.frontends.ampere.decoder import Instruction
from shaderlift.frontends.ampere.operands import Handler
from shaderlift.frontends.ampere.operations import OPERATION_COUNT
from shaderlift.frontends.nvidia.thread import Thread


def refuse(t: Thread, i: Instruction) -> None:
    raise t.refusal("this instruction is not supported")


_KNOWN: Final = {
    **attributes.HANDLERS,
    **bits.HANDLERS,
    **conversions.HANDLERS,
    **floats.HANDLERS,
    **halves.HANDLERS,
    **integers.HANDLERS,
    **matrices.HANDLERS,
    **memory.HANDLERS,
    **surfaces.HANDLERS,
    **textures.HANDLERS,
    **warp.HANDLERS,
}

HANDLERS: Final[list[Handler]] = [_KNOWN.get(operation, refuse) for operation in range(OPERATION_COUNT)]
