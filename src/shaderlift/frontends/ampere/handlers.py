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
    operations,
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


def lift_instruction(t: Thread, i: Instruction) -> None:
    """The commonest operations are called by name, which is several times quicker than through the table."""
    operation = i.form.operation
    if operation == operations.FFMA:
        floats.lift_ffma(t, i)
    elif operation == operations.FMUL:
        floats.lift_fmul(t, i)
    elif operation == operations.FADD:
        floats.lift_fadd(t, i)
    elif operation == operations.IMAD:
        integers.lift_imad(t, i)
    elif operation == operations.IADD3:
        integers.lift_iadd3(t, i)
    elif operation == operations.LOP3:
        bits.lift_lop3(t, i)
    elif operation == operations.SHF:
        bits.lift_shf(t, i)
    elif operation == operations.MOV:
        bits.lift_mov(t, i)
    elif operation == operations.IMAD_WIDE:
        integers.lift_imad_wide(t, i)
    elif operation == operations.ISETP:
        integers.lift_isetp(t, i)
    elif operation == operations.LDG:
        memory.lift_ldg(t, i)
    elif operation == operations.STG:
        memory.lift_stg(t, i)
    elif operation == operations.S2R:
        warp.lift_s2r(t, i)
    elif operation == operations.LDC:
        memory.lift_ldc(t, i)
    elif operation == operations.LEA:
        integers.lift_lea(t, i)
    elif operation == operations.SEL:
        bits.lift_sel(t, i)
    elif operation == operations.FSETP:
        floats.lift_fsetp(t, i)
    elif operation == operations.MUFU:
        floats.lift_mufu(t, i)
    elif operation != operations.BSSY and operation != operations.BSYNC:
        HANDLERS[operation](t, i)
