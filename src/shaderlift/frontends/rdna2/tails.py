"""Undoes tail duplication, which hides where the two sides of a branch on EXEC meet again."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import opcodes
from shaderlift.frontends.rdna2 import program as ends
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.program import Block, Program

_LONGEST_DETOUR: Final[i64] = 4


def merge_tails(program: Program) -> None:
    """Of blocks that end alike and go on to the same place, one keeps the tail and the others jump to it."""
    inst = Inst(program.code)
    branches: dict[int, list[Block]] = {}
    for block in program.blocks:
        if block.kind == ends.BRANCH and inst.decode(block.last):
            if inst.opcode.format == opcodes.SOPP and inst.opcode.number <= opcodes.LAST_MASK_BRANCH:
                _add(branches, _branch_key(program, block, inst.opcode.number), block)
    _merge_groups(program, inst, branches)
    others: dict[int, list[Block]] = {}
    for block in program.blocks:
        if block.last > block.start and block.kind <= ends.JUMP:
            _add(others, _landing(program, block.successors[0]), block)
        elif block.last > block.start and block.kind == ends.END:
            _add(others, program.code.dword(block.last) << 1 | 1, block)  # No offset is odd.
    _merge_groups(program, inst, others)


def _add(groups: dict[int, list[Block]], key: int, block: Block) -> None:
    group = groups.get(key)
    if group is None:
        groups[key] = [block]
    else:
        group.append(block)


def _merge_groups(program: Program, inst: Inst, groups: dict[int, list[Block]]) -> None:
    for group in groups.values():
        if len(group) > 1:
            _merge(program, inst, group)


def _landing(program: Program, offset: i64) -> i64:
    """Past blocks that only jump."""
    for _detour in range(_LONGEST_DETOUR):
        block = program.block_at[offset]
        if block.kind != ends.JUMP or block.last != block.start:
            break
        offset = block.successors[0]
    return offset


def _branch_key(program: Program, block: Block, number: i64) -> i64:
    """The same for a branch and for its opposite with the targets exchanged, which lie less than 8 MiB apart."""
    sense = number & 1
    target, other = _landing(program, block.successors[sense]), _landing(program, block.successors[1 - sense])
    return (target * (1 << 24) + other - target) * 8 + (number >> 1)


def _merge(program: Program, inst: Inst, group: list[Block]) -> None:
    kept = group[0]
    for block in group:
        if block.last - block.start < kept.last - kept.start:
            kept = block
    cuts: set[int] = set()
    for block in group:
        length = i64(-1) if block is kept else _common_tail(program, inst, block, kept)
        if length > 0:  # A branch alone is no copy: a loop's guard is the same as the test at its end.
            cuts.add(kept.last - length)
            block.kind = ends.JUMP
            block.last = block.end = block.last - length
            block.successors = [kept.last - length]
    for cut in sorted(cuts):
        if cut != kept.start:
            head = Block(ends.FALL, cut, cut)
            head.start, head.successors, kept.start = kept.start, [cut], cut
            program.block_at[head.start], program.block_at[cut] = head, kept
            program.blocks.append(head)


def _common_tail(program: Program, inst: Inst, block: Block, shorter: Block) -> i64:
    """The bytes of whole instructions that two blocks have in common before their last."""
    code = program.code
    length: i64 = 0
    while shorter.last - length > shorter.start:
        if code.dword(block.last - length - 4) != code.dword(shorter.last - length - 4):
            break
        length += 4
    if length == 0:
        return 0
    return max(_movable_tails(program, inst, block, length) & _movable_tails(program, inst, shorter, length))


def _movable_tails(program: Program, inst: Inst, block: Block, longest: i64) -> set[int]:
    """The lengths of the tails that start at an instruction and do the same at any address."""
    lengths = {0}
    offset = block.start
    while offset < block.last and inst.decode(offset):
        if block.last - offset <= longest:
            lengths.add(block.last - offset)
            if inst.opcode.name == "s_getpc_b64" or offset in program.choosers:
                lengths = {0}
        offset += inst.size
    return lengths
