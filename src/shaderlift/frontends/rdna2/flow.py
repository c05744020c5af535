"""Finds a program's blocks by following control flow: code goes on after `s_endpgm`, and junk follows the code."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2 import opcodes
from shaderlift.frontends.rdna2 import program as ends
from shaderlift.frontends.rdna2.code import Code
from shaderlift.frontends.rdna2.decoder import DPP16, Inst
from shaderlift.frontends.rdna2.operands import EXEC, NULL, ZERO
from shaderlift.frontends.rdna2.program import Block, Program
from shaderlift.frontends.rdna2.survey import Survey
from shaderlift.limits import MAX_INSTRUCTIONS, too_large

_STARTS: Final = 1
_CONTINUES: Final = 2
_STUB_LENGTH: Final = 12
_PAGE_BITS: Final[i64] = 11
_PAGE_WORDS: Final[i64] = 32


@final
class _Marks:
    """Two bits for each dword: whether an instruction starts there, and whether one continues there."""

    def __init__(self) -> None:
        self._words = vec[i64]([0] * _PAGE_WORDS)  # Each for 16 dwords, in pages, since code may lie far apart.
        self._pages: Final[dict[int, int]] = {0: 0}  # Where each starts.
        self._page: i64 = 0
        self._start: i64 = 0

    def add(self, offset: i64, mark: i64) -> i64:
        """Marks a dword that has no mark yet, and gives the mark it had."""
        if offset >> _PAGE_BITS != self._page:
            self._turn_to(offset >> _PAGE_BITS)
        at, shift = self._start + (offset >> 6 & _PAGE_WORDS - 1), (offset & 60) >> 1
        word = self._words[at]
        if not word >> shift & 3:
            self._words[at] = word | mark << shift
        return word >> shift & 3

    def _turn_to(self, page: i64) -> None:
        self._page, self._start = page, self._pages.setdefault(page, len(self._words))
        if self._start == len(self._words):
            for _word in range(_PAGE_WORDS):
                self._words = append(self._words, 0)


@final
class _Explorer:
    def __init__(self, program: Program) -> None:
        self.program: Final = program
        self.survey: Final = Survey(program)
        self.inst: Final = Inst(program.code)
        self.marks: Final = _Marks()
        self.leaders: Final[set[int]] = set()
        self.work: Final[list[int]] = []
        self.enders: Final[dict[int, Block]] = {}  # By the offset of their last instruction.
        self.indirect = False

    def reach(self, offset: i64) -> None:
        if offset not in self.leaders:
            self.leaders.add(offset)
            self.work.append(offset)

    def explore(self) -> None:
        while self.work:
            self._scan(self.work.pop())
        self._cut_blocks()

    def _scan(self, offset: i64) -> None:
        inst = self.inst
        program = self.program
        tested: i64 = -1  # The mask of which SCC says whether it is empty.
        while True:
            mark = self.marks.add(offset, _STARTS)
            if mark == _STARTS:
                self.leaders.add(offset)
                return
            if not inst.decode(offset):
                self._refuse("the code ends without `s_endpgm`" if inst.truncated else "not an RDNA2 instruction")
                return
            for part in range(i64(1), inst.size >> 2):
                mark |= self.marks.add(offset + 4 * part, _CONTINUES)
            if mark != 0:
                self._refuse("a branch leads into the middle of an instruction")
                return
            program.instructions += 1
            if program.instructions > MAX_INSTRUCTIONS:
                raise too_large("instructions", MAX_INSTRUCTIONS)
            role = inst.opcode.role
            if opcodes.END <= role <= opcodes.SET_PC:
                self._end_block(role, tested)
                return
            if role != opcodes.PLAIN or inst.form >= DPP16:
                self.survey.note(inst)
            if opcodes.SOP2 <= inst.opcode.format <= opcodes.SOPC and not inst.opcode.is_move:
                is_mask = inst.opcode.narrows_mask and inst.opcode.dst * 32 == program.wave and inst.src1 < ZERO
                tested = inst.dst if is_mask else i64(-1)
            elif tested == EXEC and role != opcodes.PLAIN:
                tested = NULL  # EXEC may have changed since.
            offset += inst.size

    def _refuse(self, cause: str) -> None:
        block = Block(ends.REFUSED, self.inst.offset, self.inst.offset + 4)
        block.cause = cause
        self.enders[block.last] = block

    def _end_block(self, role: i64, tested: i64) -> None:
        inst = self.inst
        block = Block(ends.END, inst.offset, inst.offset + inst.size)
        self.enders[block.last] = block
        target = inst.branch_target()
        if role == opcodes.JUMP:
            block.kind = ends.JUMP
            block.successors = [target]
        elif role == opcodes.BRANCH:
            no_lanes = inst.opcode.key == opcodes.S_CBRANCH_EXECZ
            is_empty = no_lanes or (tested >= 0 and inst.opcode.key == opcodes.S_CBRANCH_SCC0)
            if is_empty and self._kills(target, no_lanes or tested == EXEC):
                block.kind = ends.KILL
                block.successors = [block.end]
                block.targets = [target]
                self.reach(target)
            else:
                block.kind = ends.BRANCH
                block.successors = [target, block.end]
        elif role == opcodes.CALL or role == opcodes.SWAP_PC:
            block.kind = ends.CALL
            block.successors = [block.end]
            self.program.has_calls = self.indirect = True
            if role == opcodes.CALL:
                block.targets = [target]
                self.reach(target)
        elif role == opcodes.SET_PC:
            block.kind = ends.INDIRECT
            self.indirect = True
        for successor in block.successors:
            self.reach(successor)

    def _kills(self, offset: i64, no_lanes: bool) -> bool:
        """Whether the code at an offset does nothing but export an empty valid mask and end."""
        inst = self.inst
        exported = False
        for _ in range(_STUB_LENGTH):
            if not inst.decode(offset):
                return False
            opcode = inst.opcode
            if opcode.key == opcodes.S_ENDPGM:
                return exported
            if opcode.format == opcodes.EXP and no_lanes:
                exported |= f.EXP_VALID_MASK.of(inst.word) != 0
            elif opcode.is_move and opcode.format == opcodes.SOP1 and opcode.dst * 32 == self.program.wave:
                if inst.dst != EXEC or inst.src0 != ZERO:
                    return False
                no_lanes = True
            elif opcode.key != opcodes.S_NOP and opcode.key != opcodes.S_WAITCNT:
                return False
            offset += inst.size
        return False

    def _cut_blocks(self) -> None:
        program = self.program
        program.blocks = []
        program.block_at = {}
        starts = sorted(self.leaders)
        lasts = sorted(self.enders)
        position: i64 = 0
        for index in range(i64(len(starts))):
            start = starts[index]
            while position < len(lasts) and lasts[position] < start:
                position += 1
            if index + 1 < len(starts) and (position == len(lasts) or starts[index + 1] <= lasts[position]):
                block = Block(ends.FALL, starts[index + 1], starts[index + 1])
                block.successors = [block.end]
            else:
                block = self.enders[lasts[position]]
            block.start = start
            program.blocks.append(block)
            program.block_at[start] = block


def read_program(code: Code, wave: i64) -> Program:
    """Everything that control flow reaches from the code's entry. What cannot be followed ends a REFUSED block."""
    program = Program(code, wave)
    explorer = _Explorer(program)
    explorer.reach(code.entry)
    explorer.explore()
    if explorer.indirect:
        from shaderlift.frontends.rdna2.targets import TargetFinder

        finder = TargetFinder(program)
        while True:
            known = len(explorer.leaders)
            for target in finder.find():
                explorer.reach(target)
            if len(explorer.leaders) == known:
                break
            explorer.explore()
    explorer.survey.finish()
    return program
