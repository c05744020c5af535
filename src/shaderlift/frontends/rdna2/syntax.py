"""The listing and the control-flow graph of RDNA2 code."""

from shaderlift.frontends.rdna2 import opcodes
from shaderlift.frontends.rdna2 import program as ends
from shaderlift.frontends.rdna2.code import MISSING
from shaderlift.frontends.rdna2.container import open_code, stated_wave
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.flow import read_program
from shaderlift.frontends.rdna2.program import Program
from shaderlift.frontends.rdna2.syntax_instructions import instruction_text
from shaderlift.job import Job
from shaderlift.limits import MAX_INSTRUCTIONS


def _read(data: bytes, job: Job) -> Program:
    code, job = open_code(data, job)
    return read_program(code, stated_wave(job) or 64)


def listing(code: bytes, job: Job) -> list[tuple[int, str]]:
    """What control flow reaches, and the `s_nop`s that align its loops. Past what it cannot follow, it reads on."""
    program = _read(code, job)
    inst = Inst(program.code)
    lines: list[tuple[int, str]] = []
    for index, block in enumerate(program.blocks):
        following = program.blocks[index + 1].start if index + 1 < len(program.blocks) else None
        offset, ended = block.start, block.kind != ends.REFUSED
        while (following is None or offset < following) and len(lines) < 2 * MAX_INSTRUCTIONS:
            known = inst.decode(offset)
            is_padding = following is not None and block.kind == ends.JUMP and inst.opcode.key == opcodes.S_NOP
            word = program.code.dword(offset)
            if word == MISSING or (offset >= block.end and ended and not is_padding):
                break
            lines.append((offset, instruction_text(inst, program.wave) if known else f".unknown {word:#010x}"))
            ended = ended or inst.opcode.role == opcodes.END
            offset += inst.size if known else 4
    return lines


def blocks(code: bytes, job: Job) -> list[tuple[int, int, list[int]]]:
    found = _read(code, job).blocks
    return [(block.start, block.end, list(dict.fromkeys(block.successors + block.targets))) for block in found]
