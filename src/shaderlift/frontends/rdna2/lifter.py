"""Lifts a program's blocks into structured control flow. Every branch is taken by the whole wave."""

from collections.abc import Callable
from importlib import import_module
from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2 import decoder, opcodes, variants
from shaderlift.frontends.rdna2 import program as ends
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.memory.alignment import check_steps
from shaderlift.frontends.rdna2.memory.lockstep import History, histories
from shaderlift.frontends.rdna2.opcodes import Opcode
from shaderlift.frontends.rdna2.program import Block
from shaderlift.frontends.rdna2.scalar.control import branch_condition, code_address, drop_pixels
from shaderlift.frontends.rdna2.tables.handlers import row_of
from shaderlift.frontends.rdna2.vector.lanes import fetch_first_source
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ZERO
from shaderlift.ir.structure import BlockLifter, Graph, structurize
from shaderlift.limits import MAX_CALL_DEPTH, MAX_INSTRUCTIONS, too_large

Handler = Callable[[Wave, Inst], None]

_HANDLERS: Final[list[Handler | None]] = [None] * opcodes.KEY_COUNT
# Past this many instructions, subroutines are shared instead of copied into their callers.
_MOST_INLINED: Final = 50_000


def handler_of(opcode: Opcode) -> Handler:
    """The opcode's handler, which `tables/handlers.py` names. Its module is imported now."""
    place, variant = row_of(opcode.name)
    if not place:
        raise TranslationError(variant)
    module_name, _, function = place.rpartition(".")
    module = import_module("shaderlift.frontends.rdna2." + module_name)
    bits: i64 = 0
    for word in variant.split():
        home = module if hasattr(module, word) else variants if hasattr(variants, word) else ops
        bits |= int(word) if word.isdigit() else getattr(home, word)
    opcode.variant = bits
    handler: Handler = getattr(module, function)
    _HANDLERS[opcode.key] = handler
    return handler


def run(wave: Wave) -> None:
    """Emit the whole program. Every `s_endpgm` leads to where the builder is left."""
    wave.start_spills()
    _Lifter(wave).lift(wave.program.code.entry)
    check_steps(wave)


@final
class _Lifter:
    def __init__(self, wave: Wave) -> None:
        self.wave: Final = wave
        self.program: Final = wave.program
        self.inst: Final = Inst(wave.program.code)
        self.lifted: i64 = 0
        self.histories: Final[dict[int, History]] = histories(wave.program) if wave.program.uses_lds else {}
        self.indices: Final[dict[int, int]] = {offset: wave.b.variable() for offset in wave.program.choosers}
        self._bodies: Final[dict[int, list[Block]]] = {}
        for block in self.program.blocks:
            if block.kind == ends.REFUSED:
                raise TranslationError(block.cause, block.last)
        self.inlines: Final[bool] = not self.program.has_calls or self._can_inline()

    def lift(self, entry: i64) -> None:
        routine = _Routine(self, entry)
        structurize(routine.graph, self.wave.b, routine)
        routine.restore_mode()
        self.wave.begin_block()

    def body(self, entry: int) -> list[Block]:
        """The blocks of a routine, its entry first. Callees are not among them."""
        if entry not in self._bodies:
            seen = {entry}
            blocks = [self.program.block_at[entry]]
            for block in blocks:
                for successor in block.successors:
                    if successor not in seen:
                        seen.add(successor)
                        blocks.append(self.program.block_at[successor])
            self._bodies[entry] = blocks
            self.count(len(blocks))
        return self._bodies[entry]

    def count(self, instructions: i64) -> None:
        self.lifted += instructions
        if self.lifted > 2 * MAX_INSTRUCTIONS:
            raise too_large("instructions, with a subroutine's counted at each call", MAX_INSTRUCTIONS)

    def _can_inline(self) -> bool:
        """Not if calls recurse, nest deeply or multiply the code, or if a subroutine ends the program."""
        calls = {self.program.code.entry: 1}
        size = 0
        for depth in range(MAX_CALL_DEPTH):
            callees: dict[int, int] = {}
            for entry, times in calls.items():
                for block in self.body(entry):
                    size += times * (1 + (block.end - block.start) // 4) if depth else i64(0)
                    if size > _MOST_INLINED or (depth and block.kind == ends.END):
                        return False
                    for target in block.targets if block.kind == ends.CALL else []:
                        callees[target] = callees.get(target, 0) + times
            if not callees:
                return True
            calls = callees
        return False

    def lift_instructions(self, block: Block) -> None:
        wave, inst, b = self.wave, self.inst, self.wave.b
        has_tables = len(self.indices) > 0
        offset = block.start
        self.count((block.end - offset) >> 3)
        while offset < block.last:
            inst.decode(offset)
            b.origin = offset
            handler = _HANDLERS[inst.opcode.key]
            if handler is None:
                try:
                    handler = handler_of(inst.opcode)
                except TranslationError as error:
                    raise wave.refuse(error.cause) from None
            if inst.form >= decoder.DPP16:
                fetch_first_source(wave, inst)
            handler(wave, inst)
            if inst.opcode.is_packed:
                wave.part = 1
                handler(wave, inst)
                wave.part = 0
            if inst.form >= decoder.DPP16:
                wave.enabled = wave.active()
            if has_tables and offset in self.indices:
                b.set(self.indices[offset], wave.sgpr(self.program.choosers[offset]))
            offset += inst.size


@final
class _Routine(BlockLifter):
    """The program, or one call of a subroutine. Without inlining, calls are jumps and a return is a switch."""

    def __init__(self, lifter: _Lifter, entry: i64) -> None:
        self.lifter: Final = lifter
        self.wave: Final = lifter.wave
        self.graph: Final = Graph()
        self.blocks: Final[list[Block]] = []
        self.numbers: Final[dict[int, int]] = {}  # Of the graph's blocks, by offset.
        self.modes: Final[dict[int, int]] = {0: lifter.wave.mode}  # MODE at the start of each block; at -1, the end.
        self._returns: Final[dict[int, set[int]]] = {}
        if not lifter.inlines:
            self._find_returns()
        self._number(entry)
        for block in self.blocks:
            self._connect(block)

    def _find_returns(self) -> None:
        for call in self.lifter.program.blocks:
            for target in call.targets if call.kind == ends.CALL else []:
                body = self.lifter.body(target)
                self.lifter.count(len(body) >> 4)
                for block in body:
                    if block.kind == ends.RETURN:
                        self._returns.setdefault(block.start, set()).add(call.end)

    def _number(self, offset: int) -> int:
        number = self.numbers.get(offset)
        if number is None:
            number = self.numbers[offset] = self.graph.add_block()
            self.blocks.append(self.lifter.program.block_at[offset])
        return number

    def _connect(self, block: Block) -> None:
        number = self.numbers[block.start]
        if block.kind == ends.BRANCH:
            self.graph.branch(number, self._number(block.successors[0]), self._number(block.successors[1]))
        elif block.kind == ends.INDIRECT or (block.kind == ends.CALL and not self.lifter.inlines):
            self._switch(number, _cases(block.targets, block.chooser >= 0))
        elif block.kind == ends.RETURN and block.start in self._returns:
            self._switch(number, _cases(sorted(self._returns[block.start]), False))
        elif block.successors:
            self.graph.jump(number, self._number(block.successors[0]))

    def _switch(self, number: int, cases: dict[int, int]) -> None:
        numbers = {label: self._number(target) for label, target in cases.items()}
        self.graph.switch(number, numbers, next(reversed(numbers.values())))

    def lift_block(self, block: i64) -> Value:
        wave, lifter = self.wave, self.lifter
        guest_block = self.blocks[block]
        wave.begin_block()
        if lifter.program.sets_mode:
            wave.set_mode(self.modes.setdefault(block, wave.mode))
        if lifter.histories:
            history = lifter.histories[guest_block.start]
            wave.lds_history, wave.lds_writer, wave.lds_address = history.kinds, history.writer, NONE
        lifter.lift_instructions(guest_block)
        chooser = self._leave(guest_block)
        if lifter.program.sets_mode:
            self._pass_mode(block)
        return chooser

    def _pass_mode(self, block: i64) -> None:
        count = self.graph.edge_count[block]
        following = [self.graph.target(block, edge) for edge in range(count)]
        if self.blocks[block].kind == ends.RETURN and self.lifter.inlines:
            following = [-1]
        elif self.blocks[block].kind == ends.END:
            following = []
        for target in following:
            # Past the guest's blocks are those by which a loop with several entries was given one.
            while target >= len(self.blocks):
                target = self.graph.target(target, 0)
            if self.modes.setdefault(target, self.wave.mode) != self.wave.mode:
                raise self.wave.refuse("the float mode depends on the path taken")

    def restore_mode(self) -> None:
        self.wave.set_mode(self.modes.get(-1, self.wave.mode))

    def _leave(self, block: Block) -> Value:
        wave, inst = self.wave, self.lifter.inst
        chooser: Value = NONE
        if block.kind != ends.FALL and block.kind != ends.JUMP:
            inst.decode(block.last)
            wave.b.origin = block.last
            if block.kind == ends.END:
                if not inst.opcode.name.startswith("s_endpgm") or inst.opcode.name.endswith("saved"):
                    raise wave.refuse("control reaches padding, or the end of a trap handler")
            elif block.kind == ends.BRANCH:
                chooser = branch_condition(wave, inst)
            elif block.kind == ends.KILL:
                drop_pixels(wave, inst)
            else:
                chooser = self._transfer(block)
        wave.end_block()
        return chooser

    def _transfer(self, block: Block) -> Value:
        wave, inst, b = self.wave, self.lifter.inst, self.wave.b
        chooser: Value = ZERO
        if block.chooser >= 0:
            chooser = b.get(self.lifter.indices[block.chooser])
        elif inst.opcode.role != opcodes.CALL:
            chooser = b.isub(wave.sgpr(inst.src0), code_address(wave, 0)[0])
        if block.kind == ends.CALL:
            low, high = code_address(wave, block.end)
            wave.set_pair(inst.dst, low, high)
            if self.lifter.inlines:
                wave.end_block()
                self._inline(_cases(block.targets, block.chooser >= 0), chooser)
        return chooser

    def _inline(self, cases: dict[int, int], chooser: Value) -> None:
        wave, b = self.wave, self.wave.b
        targets = sorted(set(cases.values()))
        mode = wave.mode
        for target in targets:
            if target != targets[-1]:
                chosen = b.boolean(False)
                for label, case in cases.items():
                    chosen = b.or_(chosen, b.ieq(chooser, b.const(label))) if case == target else chosen
                b.begin_if(chosen)
            self.lifter.lift(target)
            if len(targets) > 1 and wave.mode != mode:
                raise wave.refuse("the float mode depends on the subroutine that is called")
            if target != targets[-1]:
                b.begin_else()
        for _ in range(len(targets) - 1):
            b.end_if()


def _cases(targets: list[int], by_index: bool) -> dict[int, int]:
    """Targets by their index in a table, or else by their offset."""
    return dict(enumerate(targets)) if by_index else {target & 0xFFFFFFFF: target for target in targets}
