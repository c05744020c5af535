"""Prints a program as fxc does."""

from __future__ import annotations

import math
import struct
from typing import TYPE_CHECKING

from shaderlift.errors import TranslationError
from shaderlift.frontends.dxbc import decoder as dec
from shaderlift.frontends.dxbc import opcodes as op
from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.container import Container, word_at
from shaderlift.frontends.dxbc.decoder import Decoder, Operand
from shaderlift.frontends.dxbc.tables import names
from shaderlift.frontends.dxbc.tables.opcodes import OPCODES

if TYPE_CHECKING:
    from shaderlift.job import Job

MNEMONICS = {number: name for number, name, *_ in OPCODES}
OPENERS = (op.IF, op.ELSE, op.LOOP, op.SWITCH)
CLOSERS = (op.ELSE, op.ENDIF, op.ENDLOOP, op.ENDSWITCH)
MAX_INDENT = 64
RANGES = (tk.SAMPLER, tk.RESOURCE, tk.CONSTANT_BUFFER, tk.UAV)
ALWAYS_BRACKETED = (tk.IMMEDIATE_CONSTANT_BUFFER, tk.THIS)
PER_VERTEX = (tk.INPUT, tk.INPUT_CONTROL_POINT, tk.OUTPUT_CONTROL_POINT)
# Declarations whose whole content is one field of the token: its mask, and its names or None for a number.
TOKEN_FIELDS = {
    op.DCL_OUTPUTTOPOLOGY: (0x7F, names.TOPOLOGIES),
    op.DCL_INPUTPRIMITIVE: (0x3F, names.PRIMITIVES),
    op.DCL_INPUT_CONTROL_POINT_COUNT: (0x3F, None),
    op.DCL_OUTPUT_CONTROL_POINT_COUNT: (0x3F, None),
    op.DCL_TESSELLATOR_DOMAIN: (3, names.DOMAINS),
    op.DCL_TESSELLATOR_PARTITIONING: (7, names.PARTITIONINGS),
    op.DCL_TESSELLATOR_OUTPUT_PRIMITIVE: (7, names.TESSELLATOR_OUTPUTS),
}


def listing(code: bytes, job: Job | None = None) -> list[tuple[int, str]]:
    """Each instruction's offset and text, after a line for the profile."""
    program = Decoder(Container(code))
    lines = [(program.start - 8, f"{tk.STAGE_NAMES[program.stage]}_{program.model >> 4}_{program.model & 15}")]
    at, depth = program.start, 0
    while at < program.end:
        unknown = f".unknown {word_at(code, at):#010x}"
        try:
            following = program.skip(at)
        except TranslationError:
            return [*lines, (at, unknown)]  # Without a length, nothing says where the next one starts.
        try:
            program.decode(at)
            depth = max(0, depth - (program.opcode in CLOSERS))
            lines.append((at, "  " * min(depth, MAX_INDENT) + _text(program)))
            depth += program.opcode in OPENERS
        except TranslationError:
            lines.append((at, unknown))
        at = following
    return lines


def blocks(code: bytes, job: Job | None = None) -> list[tuple[int, int, list[int]]]:
    """Each basic block's start, end and successors."""
    program = Decoder(Container(code))
    starts = list(program.starts())
    ends = [*starts[1:], program.end]
    jumps = _jumps([(at, end, word_at(code, at) & 0x7FF) for at, end in zip(starts, ends, strict=False)])
    leaders = {program.start, *(target for targets in jumps.values() for target in targets)}
    found, first = [], program.start
    for at, end in zip(starts, ends, strict=False):
        if at in jumps or end in leaders or end == program.end:
            found.append((first, end, [to for to in dict.fromkeys(jumps.get(at, [end])) if to != program.end]))
            first = end
    return found


def _jumps(instructions: list[tuple[int, int, int]]) -> dict[int, list[int]]:
    """The successors of each instruction that does not simply go on to the next."""
    jumps: dict[int, list[int]] = {}
    branches: list[int] = []
    loops: list[int] = []
    switches: list[tuple[int, list[int]]] = []
    exits: list[list[int]] = []
    for at, end, opcode in instructions:
        if opcode in (op.IF, op.BREAKC, op.CONTINUEC, op.RETC):
            jumps[at] = [end]
        elif opcode in (op.ELSE, op.BREAK, op.CONTINUE, op.RET, op.SWITCH, op.ENDLOOP):
            jumps[at] = []
        if opcode in (op.ELSE, op.ENDIF) and branches:
            jumps[branches.pop()].append(end if opcode == op.ELSE else at)
        if opcode in (op.IF, op.ELSE):
            branches.append(at)
        elif opcode == op.LOOP:
            loops.append(at)
            exits.append([])
        elif opcode == op.SWITCH:
            switches.append((at, [at]))  # Until a default is seen, the switch itself is one of its exits.
            exits.append(switches[-1][1])
        elif opcode in (op.CASE, op.DEFAULT) and switches:
            switch, leaving = switches[-1]
            jumps[switch].append(at)
            if opcode == op.DEFAULT and leaving[:1] == [switch]:
                del leaving[0]
        elif opcode in (op.BREAK, op.BREAKC) and exits:
            exits[-1].append(at)
        elif opcode in (op.CONTINUE, op.CONTINUEC) and loops:
            jumps[at].append(loops[-1])
        elif (opcode == op.ENDLOOP and loops) or (opcode == op.ENDSWITCH and switches):
            if opcode == op.ENDLOOP:
                jumps[at].append(loops.pop())
            else:
                switches.pop()
            for source in exits.pop():
                jumps[source].append(end)
    return jumps


def _named(table: tuple[str, ...], number: int) -> str:
    return (table[number] if number < len(table) else "") or f"<{number}>"


def _float(bits: int) -> str:
    value = struct.unpack("<f", bits.to_bytes(4, "little"))[0]
    return f"{value:f}" if math.isfinite(value) else f"{bits:#010x}"


def _literal(bits: int, role: int) -> str:
    exponent = bits >> 23 & 0xFF
    if role == dec.FLOAT or (role == dec.UNTYPED and 0 < exponent < 255):
        return _float(bits)
    signed = (bits ^ 0x80000000) - 0x80000000
    small = abs(signed) <= 10000 or (role == dec.UNTYPED and -0x800000 < signed < 0)
    return str(signed) if small else f"{bits:#010x}"


def _index(program: Decoder, constant: int, relative: int) -> str:
    if not relative:
        return str(constant)
    return f"{_operand(program, program.relative(relative))} + {(constant ^ 0x80000000) - 0x80000000}"


def _indices(program: Decoder, operand: Operand) -> list[str]:
    parts = [
        (operand.index0, operand.relative0),
        (operand.index1, operand.relative1),
        (operand.index2, operand.relative2),
    ]
    return [_index(program, *part) for part in parts[: operand.dimensions]]


def _register(program: Decoder, operand: Operand) -> str:
    wide = operand.token & 2
    if operand.kind == tk.IMMEDIATE32:
        values = [_literal(program.literal(operand, n), operand.role) for n in range(4 if wide else 1)]
        return f"l({(',' if operand.role == dec.UNTYPED else ', ').join(values)})"
    if operand.kind == tk.IMMEDIATE64:
        doubles = struct.unpack_from("<2d" if wide else "<d", program.code, operand.index0)
        return f"d({', '.join(f'{value:f}l' for value in doubles)})"
    text = _named(names.REGISTERS, operand.kind)
    if program.model == 0x51 and operand.kind in RANGES:
        text = text.upper()
    indices = _indices(program, operand)
    per_vertex = operand.kind in PER_VERTEX and len(indices) == 2
    if indices and not (operand.relative0 or per_vertex or operand.kind in ALWAYS_BRACKETED):
        text += indices.pop(0)
    return text + "".join(f"[{index}]" for index in indices)


def _letters(mask: int) -> str:
    return "".join(letter for n, letter in enumerate("xyzw") if mask >> n & 1)


def _operand(program: Decoder, operand: Operand) -> str:
    text = _register(program, operand)
    if operand.token & 3 == 2 and operand.kind not in (tk.IMMEDIATE32, tk.IMMEDIATE64) and operand.mask:
        swizzled = operand.token & 15 == 6
        text += "." + ("".join("xyzw"[operand.component(n)] for n in range(4)) if swizzled else _letters(operand.mask))
    if operand.modifier & tk.ABSOLUTE:
        text = f"|{text}|"
    if operand.modifier & tk.NEGATE:
        text = f"-{text}"
    if precision := operand.extension >> 14 & 7:
        text += f" {{{_named(names.PRECISIONS, precision)}}}"
    return text + " {nonuniform}" * operand.is_nonuniform()


def _return_types(fields: int) -> str:
    return f"({','.join(_named(names.RETURN_TYPES, fields >> 4 * n & 15) for n in range(4))})"


def _mnemonic(program: Decoder) -> str:
    opcode, token = program.opcode, program.token
    text = MNEMONICS[opcode]
    if opcode == op.SYNC:
        return text + "".join(suffix for suffix, bit in names.SYNC_FLAGS if token & bit)
    if dec.PROPERTIES[opcode] & dec.TESTS:
        return text + ("_nz" if token & tk.TEST_NONZERO else "_z")
    text += "_aoffimmi" * bool(program.texel_offsets) + "_indexable" * bool(program.shape)
    if program.texel_offsets:
        text += f"({','.join(str(program.texel_offset(axis)) for axis in range(3))})"
    if program.shape:
        stride = program.shape >> 11 & 0xFFF
        text += f"({_named(names.SHAPES, program.shape >> 6 & 31)}{f', stride={stride}' if stride else ''})"
    if program.return_types:
        text += _return_types(program.return_types >> 6)
    if opcode == op.RESINFO:
        text += ("", "_rcpfloat", "_uint", "_<3>")[token >> 11 & 3]
    elif opcode == op.SAMPLEINFO and token & 0x800:
        text += "_uint"
    if token & tk.SATURATE:
        text += "_sat"
    if precise := token >> 19 & 15:
        text += " [precise]" if precise == 15 else f" [precise({_letters(precise)})]"
    return text


def _text(program: Decoder) -> str:
    opcode = program.opcode
    if opcode == op.CUSTOMDATA:
        return _custom_data(program)
    if opcode == op.FCALL:
        return f"fcall {_register(program, program.operands[0])}[{program.word(0)}]"
    if MNEMONICS[opcode].startswith("dcl_"):
        return _declaration(program).rstrip()
    operands = ", ".join(_operand(program, operand) for operand in program.operands[: program.count])
    return f"{_mnemonic(program)} {operands}".rstrip()


def _custom_data(program: Decoder) -> str:
    if program.token >> 11 != tk.IMMEDIATE_CONSTANTS:
        return f"// custom data of class {program.token >> 11}, {program.word_count()} words"
    words = [_literal(program.word(n), dec.UNTYPED) for n in range(program.word_count())]
    rows = (f"{{ {', '.join(words[n : n + 4])}}}" for n in range(0, len(words), 4))
    return f"dcl_immediateConstantBuffer {{ {', '.join(rows)} }}"


def _declaration(program: Decoder) -> str:
    opcode, field = program.opcode, program.token >> 11
    name, word = MNEMONICS[opcode], program.word
    if opcode in TOKEN_FIELDS:
        mask, table = TOKEN_FIELDS[opcode]
        return f"{name} {_named(table, field & mask) if table else field & mask}"
    if opcode == op.DCL_GLOBALFLAGS:
        return f"{name} {' | '.join(flag for n, flag in enumerate(names.GLOBAL_FLAGS) if field >> n & 1)}"
    if opcode == op.DCL_INDEXABLETEMP:
        return f"{name} x{word(0)}[{word(1)}], {word(2)}"
    if opcode == op.DCL_HS_MAX_TESSFACTOR:
        return f"{name} l({_float(word(0))})"
    if opcode == op.DCL_FUNCTION_BODY:
        return f"{name} fb{word(0)}"
    if opcode == op.DCL_FUNCTION_TABLE:
        return f"{name} ft{word(0)} = {{{', '.join(f'fb{word(2 + n)}' for n in range(word(1)))}}}"
    if opcode == op.DCL_INTERFACE:
        tables = ", ".join(f"ft{word(3 + n)}" for n in range(word(2) & 0xFFFF))
        return f"{name}{'_dynamicindexed' * (field & 1)} fp{word(0)}[{word(2) >> 16}][{word(1)}] = {{{tables}}}"
    if not program.count:
        return f"{name} {', '.join(str(word(n)) for n in range(program.word_count()))}"
    if program.operands[0].kind in RANGES:
        return _resource_declaration(program)
    text = _operand(program, program.operands[0])
    if opcode in (op.DCL_INPUT_PS, op.DCL_INPUT_PS_SGV, op.DCL_INPUT_PS_SIV) and field & 15:
        text = f"{_named(names.INTERPOLATIONS, field & 15)} {text}"
    if name.endswith(("_sgv", "_siv")):
        text += f", {_named(names.SYSTEM_VALUES, word(0) & 0xFFFF)}"
    elif opcode == op.DCL_INDEXRANGE:
        text += f" {word(0)}"
    elif opcode in (op.DCL_TGSM_RAW, op.DCL_TGSM_STRUCTURED):
        text += "".join(f", {word(n)}" for n in range(program.word_count()))
    return f"{name} {text}"


def _resource_declaration(program: Decoder) -> str:
    opcode, field, operand = program.opcode, program.token >> 11, program.operands[0]
    name, text = MNEMONICS[opcode], _register(program, operand)
    ranged = program.model == 0x51
    if ranged:
        last = "*" if operand.index2 == 0xFFFFFFFF else operand.index2
        text = f"{names.REGISTERS[operand.kind].upper()}{operand.index0}[{operand.index1}:{last}]"
    if opcode in (op.DCL_RESOURCE, op.DCL_UAV_TYPED):
        name += f"_{_named(names.SHAPES, field & 31)}"
        if opcode == op.DCL_RESOURCE and field & 31 in (tk.TEXTURE_2DMS, tk.TEXTURE_2DMS_ARRAY):
            name += f"({field >> 5 & 0x7F})"
        text = f"{_return_types(program.word(0))} {text}"
    elif opcode == op.DCL_CONSTANTBUFFER:
        text += f"[{program.word(0)}]" if ranged else ""
        text += ", dynamicIndexed" if field & 1 else ", immediateIndexed"
    elif opcode == op.DCL_SAMPLER:
        text += f", {_named(names.SAMPLER_MODES, field & 15)}"
    elif opcode in (op.DCL_RESOURCE_STRUCTURED, op.DCL_UAV_STRUCTURED):
        text += f", {program.word(0)}"
    if operand.kind == tk.UAV:
        name += "".join(suffix for suffix, bit in names.UAV_FLAGS if program.token & bit)
    return f"{name} {text}" + (f", space={program.word(program.word_count() - 1)}" if ranged else "")
