"""Turns a routine's nested control flow into a graph."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.dxbc import opcodes as op
from shaderlift.frontends.dxbc.container import word_at
from shaderlift.frontends.dxbc.decoder import Decoder
from shaderlift.frontends.dxbc.outline import Routine
from shaderlift.ir.structure import Graph
from shaderlift.limits import MAX_NESTING, too_large


@final
class _Construct:
    """An open if, else, loop or switch."""

    def __init__(self, opcode: i64, offset: i64, head: i64, after: i64) -> None:
        self.opcode = opcode
        self.offset = offset
        self.head = head
        self.after = after  # Until an else is seen, an if goes here when its test fails.
        self.cases: dict[int, int] = {}
        self.default: i64 = -1
        self.break_to: i64 = -1
        self.continue_to: i64 = -1


@final
class Flow:
    """A graph, and the bytes of each block. The instruction that ends a block is its last."""

    def __init__(self, program: Decoder, routine: Routine) -> None:
        self.program: Final = program
        self.graph: Final = Graph()
        self.starts = vec[i64]()
        self.ends = vec[i64]()
        self.open: Final[list[_Construct]] = []
        self.block = self._add()
        self.starts[0] = routine.start
        for at in routine.branches:
            following = program.skip(at)
            opcode = word_at(program.code, at) & 0x7FF
            if opcode == op.RET and following == routine.end:
                break
            program.offset = at
            self._branch(opcode, at, following)
        self.ends[self.block] = routine.end
        if self.open:
            raise TranslationError("this is never closed", self.open[-1].offset)

    def _add(self) -> i64:
        self.starts = append(self.starts, 0)
        self.ends = append(self.ends, 0)
        return self.graph.add_block()

    def _push(self, opcode: i64, at: i64, head: i64) -> _Construct:
        if len(self.open) >= MAX_NESTING:
            raise too_large("levels of nested control flow", MAX_NESTING, at)
        construct = _Construct(opcode, at, head, self._add())
        if self.open:
            construct.break_to = self.open[-1].break_to
            construct.continue_to = self.open[-1].continue_to
        self.open.append(construct)
        return construct

    def _innermost(self, opcode: i64, alternative: i64, cause: str) -> _Construct:
        if not self.open or (self.open[-1].opcode != opcode and self.open[-1].opcode != alternative):
            raise self.program.refuse(cause)
        return self.open[-1]

    def _branch(self, opcode: i64, at: i64, following: i64) -> None:
        graph = self.graph
        block = self.block
        self.ends[block] = following
        if opcode == op.IF:
            successor = self._add()
            graph.branch(block, successor, self._push(opcode, at, block).after)
        elif opcode == op.ELSE:
            construct = self._innermost(op.IF, op.IF, "else without an if")
            successor = construct.after
            construct.opcode = op.ELSE
            construct.after = self._add()
            graph.jump(block, construct.after)
        elif opcode == op.ENDIF:
            successor = self._close(self._innermost(op.IF, op.ELSE, "endif without an if"))
            graph.jump(block, successor)
        elif opcode == op.LOOP:
            successor = self._add()
            construct = self._push(opcode, at, successor)
            construct.break_to = construct.after
            construct.continue_to = successor
            graph.jump(block, successor)
        elif opcode == op.ENDLOOP:
            construct = self._innermost(op.LOOP, op.LOOP, "endloop without a loop")
            graph.jump(block, construct.head)
            successor = self._close(construct)
        elif opcode == op.SWITCH:
            construct = self._push(opcode, at, block)
            construct.break_to = construct.after
            successor = self._add()
        elif opcode == op.CASE or opcode == op.DEFAULT:
            successor = self._case(opcode, at)
        elif opcode == op.ENDSWITCH:
            construct = self._innermost(op.SWITCH, op.SWITCH, "endswitch without a switch")
            successor = self._close(construct)
            graph.jump(block, successor)
            graph.switch(construct.head, construct.cases, successor if construct.default < 0 else construct.default)
        else:
            target = self._target(opcode)
            successor = self._add()
            if opcode == op.BREAKC or opcode == op.CONTINUEC or opcode == op.RETC:
                graph.branch(block, target, successor)
            else:
                graph.jump(block, target)
        self.block = successor
        self.starts[successor] = following
        self.ends[successor] = following

    def _close(self, construct: _Construct) -> i64:
        self.open.pop()
        self.graph.meet_at(construct.after)
        return construct.after

    def _case(self, opcode: i64, at: i64) -> i64:
        program = self.program
        construct = self._innermost(op.SWITCH, op.SWITCH, "a case that is not directly inside a switch")
        block = self.block
        if self.starts[block] != at:  # Code falls through into it; otherwise labels share a block.
            block = self._add()
            self.graph.jump(self.block, block)
        program.decode(at)
        if opcode == op.DEFAULT:
            if construct.default >= 0:
                raise program.refuse("the switch has two defaults")
            construct.default = block
        else:
            label = program.literal(program.operands[0], 0)
            if label in construct.cases:
                raise program.refuse("the switch has this case twice")
            construct.cases[label] = block
        return block

    def _target(self, opcode: i64) -> i64:
        if opcode == op.RET or opcode == op.RETC:
            return self._add()
        breaks = opcode == op.BREAK or opcode == op.BREAKC
        target: i64 = -1
        if self.open:
            target = self.open[-1].break_to if breaks else self.open[-1].continue_to
        if target < 0:
            raise self.program.refuse("break outside a loop or switch" if breaks else "continue outside a loop")
        return target
