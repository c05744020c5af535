"""Notes what kinds of instruction a program has, while control flow is being followed."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import decoder, opcodes
from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.operands import EXEC, MINUS_ONE, NULL, VCC, VGPR, ZERO
from shaderlift.frontends.rdna2.program import Program


def constant_lane(inst: Inst, wave: i64) -> i64:
    """The lane that a v_readlane or v_writelane names outright, or -1."""
    return (inst.src1 - ZERO) & (wave - 1) if ZERO <= inst.src1 < MINUS_ONE else i64(-1)


def swizzles_within_quads(pattern: i64) -> bool:
    return pattern >> 8 == 0x80 or pattern & 0xF39C == 0x1C


@final
class Survey:
    def __init__(self, program: Program) -> None:
        self.program: Final = program
        self._moves: Final[list[int]] = []  # Of masks, perhaps: target << 8 | source.
        self._lanes_read: Final[list[int]] = []

    def note(self, inst: Inst) -> None:
        program = self.program
        role = inst.opcode.role
        if inst.form >= decoder.DPP16:
            if inst.form == decoder.DPP16 and f.DPP_CONTROL.of(inst.word) < 0x100:
                program.uses_quads = True
            else:
                program.crosses_lanes = True
        if role == opcodes.LOADS:
            if (f.MUBUF_LDS if inst.opcode.format == opcodes.MUBUF else f.FLAT_LDS).of(inst.word):
                self._note_lds(inst)
        elif role == opcodes.MASK_RESULT:
            program.holds_masks[inst.sdst & 127] = 1
        elif role == opcodes.MASK_LOGIC or role == opcodes.MASK_COMPLEMENT or role == opcodes.WHOLE_QUAD:
            self._note_logic(inst)
        elif role == opcodes.STORES:
            program.stores = True
            program.has_atomics |= "_atomic" in inst.opcode.name
        elif role == opcodes.COUNTS_LANES:
            program.counts_lanes = True
            if inst.opcode.format == opcodes.DS:
                self._note_lds(inst)
        elif role == opcodes.CROSSES_LANES:
            program.crosses_lanes = True
        elif role == opcodes.SWIZZLE:
            if swizzles_within_quads(f.DS_OFFSET.of(inst.word)):
                program.uses_quads = True
            else:
                program.crosses_lanes = True
        elif role == opcodes.READS_LANE or role == opcodes.WRITES_LANE:
            self._note_lane(inst)
        elif role == opcodes.USES_LDS:
            self._note_lds(inst)
        elif role == opcodes.BARRIER:
            program.has_barrier = True
            program.lds_accesses.append(inst.offset)
        elif role == opcodes.EMPTIES_CACHE:
            program.empties_scalar_cache = True
        elif role == opcodes.SETS_MODE:
            program.sets_mode = True

    def _note_lds(self, inst: Inst) -> None:
        program = self.program
        program.uses_lds = True
        program.lds_accesses.append(inst.offset)
        if inst.opcode.format == opcodes.DS:
            program.stores |= f.DS_GDS.of(inst.word) != 0
        else:
            program.stores |= inst.opcode.data > 0

    def _note_logic(self, inst: Inst) -> None:
        program = self.program
        opcode = inst.opcode
        program.uses_wqm |= opcode.role == opcodes.WHOLE_QUAD
        if opcode.dst * 32 != program.wave:
            return
        program.complements_masks |= opcode.role == opcodes.MASK_COMPLEMENT
        if opcode.saves_exec or inst.dst == EXEC:
            program.enables_lanes |= inst.src0 == MINUS_ONE or opcode.role == opcodes.MASK_COMPLEMENT
        if program.wave == 64 or inst.src0 == MINUS_ONE or opcode.saves_exec:
            program.holds_masks[inst.dst] = 1
        elif inst.src0 < ZERO:
            self._moves.append(inst.dst << 8 | inst.src0)
        if program.wave == 32 and opcode.sources == 2 and (inst.src1 < ZERO or inst.src1 == MINUS_ONE):
            self._moves.append(inst.dst << 8 | (i64(EXEC) if inst.src1 == MINUS_ONE else inst.src1))

    def _note_lane(self, inst: Inst) -> None:
        program = self.program
        lane = constant_lane(inst, program.wave)
        if lane < 0:
            program.crosses_lanes = True
        elif inst.opcode.role == opcodes.READS_LANE:
            self._lanes_read.append((inst.src0 - VGPR) << 6 | lane)
        else:
            lanes = program.spills.setdefault(inst.dst, [])
            if lane not in lanes:
                lanes.append(lane)

    def finish(self) -> None:
        program = self.program
        for read in self._lanes_read:
            if read & 63 not in program.spills.get(read >> 6, []):
                program.crosses_lanes = True
        masks = program.holds_masks
        masks[VCC] = masks[EXEC] = 1
        masks[NULL] = 0
        changed = True
        while changed:
            changed = False
            for move in self._moves:
                if masks[move & 0xFF] and not masks[move >> 8] and move >> 8 != NULL:
                    masks[move >> 8] = 1
                    changed = True
