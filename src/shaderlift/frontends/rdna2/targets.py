"""Finds where `s_setpc` and `s_swappc` go, by following code addresses through the scalar registers.

Only low words are followed. A bounded index makes a value with one case for each number that it may be, and so do
the table entries and addresses that come from it. Spills are followed into lanes, and from there onto the stack.
"""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2 import opcodes
from shaderlift.frontends.rdna2 import program as ends
from shaderlift.frontends.rdna2.code import MISSING
from shaderlift.frontends.rdna2.decoder import SDWA, Inst
from shaderlift.frontends.rdna2.operands import LAST_INTEGER, LITERAL, MINUS_ONE, NO_ADDRESS, NULL, VGPR, ZERO
from shaderlift.frontends.rdna2.program import Block, Program
from shaderlift.frontends.rdna2.survey import constant_lane
from shaderlift.limits import MAX_INSTRUCTIONS, too_large

_NUMBER: Final = 0
_ADDRESS: Final = 1  # Its cases are offsets in the code.
_LINK: Final = 2  # Where the running subroutine returns.
_STACK: Final = 3  # Its case is a distance from the stack pointer, as the subroutine found it or aligned it.
_STACK_POINTER: Final = 32
_SECOND_HALF: Final = 6  # The SGPR that a merged stage starts with its address in.
_MOST_CASES: Final = 1024
_MOST_STEPS: Final = 20 * MAX_INSTRUCTIONS
_ARITHMETIC: Final = ("s_add_u32", "s_add_i32", "s_sub_u32", "s_sub_i32", "s_mul_i32", "s_lshl", "s_addk", "s_mulk")

# A kind, the instruction that made the index (or -1) with its register, and the cases.
Known = tuple[int, int, int, tuple[int, ...]]
State = dict[int, Known]  # By SGPR, or for a spilled one by its VGPR or stack slot << 8 | lane.


def _number(value: int) -> Known:
    return (_NUMBER, -1, 0, (value,))


def _signed(value: int) -> int:
    return ((value & 0xFFFFFFFF) ^ 0x80000000) - 0x80000000


def _operand(state: State, inst: Inst, code: int) -> Known | None:
    if code == LITERAL:
        return _number(_signed(inst.literal))
    if ZERO <= code <= LAST_INTEGER:
        return _number(code - ZERO if code < MINUS_ONE else MINUS_ONE - 1 - code)
    return _number(0) if code == NULL else state.get(code)


def _constant(value: Known | None) -> int:
    """The number, if it is a single one, read as unsigned; else -1."""
    return value[3][0] & 0xFFFFFFFF if value is not None and value[0] == _NUMBER and value[1] < 0 else -1


def _index(origin: int, register: int, largest: int) -> Known | None:
    return (_NUMBER, origin, register, tuple(range(largest + 1))) if 0 <= largest < _MOST_CASES else None


def _compute(name: str, x: int, y: int) -> int:
    if name.startswith("s_lshl"):
        return x << (y & 31) if name[6] == "_" else (x << int(name[6])) + y
    return x * y if name.startswith("s_mul") else x - y if name.startswith("s_sub") else x + y


def _combine(name: str, x: Known | None, y: Known | None) -> Known | None:
    if x is not None and x[0] == _STACK and _constant(y) >= 0 and name.startswith(("s_add", "s_sub")):
        return (_STACK, x[1], 0, (_signed(_compute(name, x[3][0], _constant(y))),))
    if x is None or y is None or x[0] + y[0] > _ADDRESS:
        return None
    if x[0] == _ADDRESS and not name.startswith(("s_add", "s_sub")):
        return None
    if y[0] == _ADDRESS and not (name.startswith("s_add") or name.endswith("_add_u32")):
        return None
    varying = x if len(x[3]) > 1 else y
    if len(varying[3]) > 1 and (varying[1] < 0 or (len(x[3]) > 1 and len(y[3]) > 1 and x[1] != y[1])):
        return None
    cases = [_compute(name, x[3][case % len(x[3])], y[3][case % len(y[3])]) for case in range(len(varying[3]))]
    return (x[0] + y[0], varying[1], varying[2], tuple([_signed(case) for case in cases]))


def _either(x: Known | None, y: Known | None) -> Known | None:
    if x is None or y is None or x == y:
        return y if x is not None else None
    if x[0] == y[0] == _ADDRESS and len(x[3]) + len(y[3]) <= _MOST_CASES:
        return (_ADDRESS, -1, 0, tuple(sorted({*x[3], *y[3]})))
    return None


def _assign(state: State, register: int, value: Known | None) -> None:
    if value is None:
        state.pop(register, None)
    else:
        state[register] = value


@final
class TargetFinder:
    def __init__(self, program: Program) -> None:
        self.program: Final = program
        self.inst: Final = Inst(program.code)
        self._steps = 0
        self._states: dict[int, State] = {}
        self._work: Final[list[int]] = []
        self._lanes: Final[set[int]] = set()  # Those to which something known was ever spilled.
        self._blocks: Final[list[Block]] = []  # Those that end in s_setpc or s_swappc.

    def find(self) -> list[int]:
        """Fills in the indirect blocks that are known so far, and gives all their targets."""
        program = self.program
        program.choosers = {}
        self._states = {}
        self._blocks.clear()
        half = int(program.code.second_half)
        self._flow_to(program.code.entry, {_SECOND_HALF: (_ADDRESS, -1, 0, (half,))} if half else {})
        while self._work:
            block = program.block_at.get(self._work.pop())
            if block is not None:
                self._visit(block)
        return [target for block in self._blocks for target in block.targets]

    def _flow_to(self, offset: int, state: State) -> None:
        self._spend(len(state))
        old = self._states.get(offset)
        merged = dict(state)
        if old is not None:
            merged = {}
            for register, value in old.items():
                _assign(merged, register, _either(value, state.get(register)))
        if merged != old:
            self._states[offset] = merged
            self._work.append(offset)

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise too_large("steps to follow indirect branches", _MOST_STEPS)

    def _visit(self, block: Block) -> None:
        inst = self.inst
        state = dict(self._states[block.start])
        bound: tuple[Known, bool] | None = None  # An index, and the SCC under which it is one.
        offset = block.start
        while offset < block.last and inst.decode(offset):
            self._spend(1)
            if inst.opcode.format == opcodes.SOPC or inst.opcode.name.startswith("s_cmpk"):
                bound = self._bound(state)
            else:
                if bound is not None and (inst.opcode.format > opcodes.VOP3P or inst.opcode.role != opcodes.PLAIN):
                    bound = bound if inst.opcode.format == opcodes.SOPP else None
                self._step(state)
            offset += inst.size
        if block.kind != ends.FALL and inst.decode(block.last):
            if inst.opcode.role in (opcodes.SWAP_PC, opcodes.SET_PC):
                self._resolve(block, state.get(inst.src0))
            if block.kind == ends.CALL:
                for target in block.targets:
                    self._flow_to(target, {_STACK_POINTER: (_STACK, -1, 0, (0,)), inst.dst: (_LINK, -1, 0, (0,))})
                # A callee keeps what its caller goes on to use.
                state.pop(inst.dst, None)
        for position, successor in enumerate(block.successors):
            edge = state
            if bound is not None and block.kind == ends.BRANCH and inst.opcode.name.startswith("s_cbranch_scc"):
                if (inst.opcode.name.endswith("1") == (position == 0)) == bound[1]:
                    edge = {**state, bound[0][2]: bound[0]}
            self._flow_to(successor, edge)

    def _resolve(self, block: Block, address: Known | None) -> None:
        is_call = self.inst.opcode.role == opcodes.SWAP_PC
        self._blocks.append(block)
        block.kind = ends.CALL if is_call else ends.INDIRECT
        block.targets = []
        if address is not None and address[0] == _LINK and not is_call:
            block.kind = ends.RETURN
        elif address is None or address[0] != _ADDRESS or any(target & 3 for target in address[3]):
            block.kind = ends.REFUSED
            block.cause = "the target is not an address in the code, an entry of a bounded table or a return address"
        else:
            block.targets = list(address[3])
            block.chooser = address[1]
            if address[1] >= 0:
                self.program.choosers[address[1]] = address[2]
        if not is_call:
            block.successors = sorted(set(block.targets))

    def _bound(self, state: State) -> tuple[Known, bool] | None:
        inst = self.inst
        parts = inst.opcode.name.split("_")
        limit = _constant(_operand(state, inst, inst.src1))
        if inst.opcode.format == opcodes.SOPK:
            limit = f.SOP_IMMEDIATE.of(inst.word)
        if parts[-1] != "u32" or parts[2] not in ("lt", "le", "gt", "ge") or limit < 0 or inst.src0 >= ZERO:
            return None
        index = _index(inst.offset, inst.src0, limit - 1 if parts[2] in ("lt", "ge") else limit)
        return None if index is None else (index, parts[2] in ("lt", "le"))

    def _step(self, state: State) -> None:
        inst = self.inst
        opcode = inst.opcode
        if opcode.format == opcodes.SMEM:
            self._load(state)
        elif opcodes.SOP2 <= opcode.format <= opcodes.SOP1:
            result = self._scalar_result(state)
            if opcode.name.startswith("s_movrel") and opcode.name[8:10] != "s_":
                state.clear()
            high = state.get(inst.src0 + 1) if opcode.name == "s_mov_b64" and inst.src0 < ZERO else None
            if opcode.dst == 2:
                _assign(state, inst.dst + 1, high)
            if opcode.dst > 0:
                _assign(state, inst.dst, result)
        elif opcode.role == opcodes.WRITES_LANE:
            spilled, lane = _operand(state, inst, inst.src0), constant_lane(inst, self.program.wave) & 0xFF
            _assign(state, (VGPR + inst.dst) << 8 | lane, spilled)
            if spilled is not None:
                self._lanes.add(lane)
        elif opcode.format == opcodes.MUBUF or opcode.format == opcodes.SCRATCH:
            self._move_on_stack(state)
        elif opcode.name == "v_mov_b32" and inst.src0 >= VGPR and inst.form < SDWA:
            self._copy_lanes(state, VGPR + inst.dst, inst.src0)
        elif opcode.result == opcodes.SCALAR:
            lane = constant_lane(inst, self.program.wave) if opcode.role == opcodes.READS_LANE else i64(-1)
            _assign(state, inst.dst, state.get(inst.src0 << 8 | lane) if lane >= 0 else None)
        elif opcode.role == opcodes.MASK_RESULT and not opcode.name.startswith("v_cmpx"):
            for part in range(self.program.wave // 32):
                state.pop(inst.sdst + part, None)

    def _copy_lanes(self, state: State, target: int, source: int | None) -> None:
        self._spend(len(self._lanes) >> 3)
        for lane in self._lanes:
            _assign(state, target << 8 | lane, None if source is None else state.get(source << 8 | lane))

    def _move_on_stack(self, state: State) -> None:
        inst = self.inst
        word, slot = inst.word, self._stack_slot(state)
        is_buffer = inst.opcode.format == opcodes.MUBUF
        if inst.opcode.name.endswith("_store_dword") and slot is not None:
            self._copy_lanes(state, slot, VGPR + (f.MUBUF_VDATA if is_buffer else f.FLAT_DATA).of(word))
        elif inst.opcode.name.endswith("_load_dword"):
            self._copy_lanes(state, VGPR + (f.MUBUF_VDATA if is_buffer else f.FLAT_VDST).of(word), slot)

    def _stack_slot(self, state: State) -> int | None:
        """A name for the place that the instruction reaches, if that is the same in all lanes and known."""
        inst = self.inst
        word = inst.word
        if inst.opcode.format == opcodes.MUBUF:
            if f.MUBUF_OFFEN.of(word) or f.MUBUF_IDXEN.of(word):
                return None
            base = _operand(state, inst, f.MUBUF_SOFFSET.of(word))
            offset, scale = f.MUBUF_OFFSET.of(word), self.program.wave
        else:
            register = f.FLAT_SADDR.of(word)
            base = _number(0) if register == NO_ADDRESS else state.get(register)
            offset, scale = f.FLAT_OFFSET.signed(word), 1
        if base is None or (base[0] != _STACK and _constant(base) < 0):
            return None
        return ((base[1] * 4 + base[0]) * 2 + 1) << 32 | (base[3][0] // int(scale) + int(offset)) & 0xFFFFFFFF

    def _scalar_result(self, state: State) -> Known | None:
        inst = self.inst
        name = inst.opcode.name
        x, y = _operand(state, inst, inst.src0), _operand(state, inst, inst.src1)
        if inst.opcode.format == opcodes.SOPK:
            y = _number(f.SOP_IMMEDIATE.signed(inst.word))
        if name == "s_getpc_b64":
            return (_ADDRESS, -1, 0, (inst.offset + 4,))
        if name.startswith("s_mov_") or name == "s_movk_i32":
            return y if name == "s_movk_i32" else x
        if name.startswith("s_cselect"):
            return _either(x, y)
        if name.startswith(_ARITHMETIC):
            result = _combine(name, x, y)
            self._spend(0 if result is None else len(result[3]))
            return result
        if name == "s_and_b32" and x is not None and x[0] == _STACK:
            return (_STACK, inst.offset, 0, (0,))
        if name in ("s_min_u32", "s_and_b32"):
            limit = _constant(y) if _constant(y) >= 0 else _constant(x)
            return _index(inst.offset, inst.dst, limit)
        if name == "s_bfe_u32" and _constant(y) >= 0:
            return _index(inst.offset, inst.dst, (1 << (_constant(y) >> 16 & 127)) - 1)
        return None

    def _load(self, state: State) -> None:
        inst = self.inst
        word = inst.word
        place = _combine("s_add", state.get(2 * f.SMEM_SBASE.of(word)), _operand(state, inst, f.SMEM_SOFFSET.of(word)))
        for part in range(inst.opcode.dst):
            value: Known | None = None
            if place is not None and place[0] == _ADDRESS and inst.opcode.name.startswith("s_load"):
                self._spend(len(place[3]))
                words = [inst.code.dword((case + f.SMEM_OFFSET.signed(word) + 4 * part) & -4) for case in place[3]]
                if MISSING not in words and (place[1] >= 0 or len(words) == 1):
                    value = (_NUMBER, place[1], place[2], tuple([_signed(entry) for entry in words]))
            _assign(state, f.SMEM_SDATA.of(word) + part, value)
