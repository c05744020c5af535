"""The targets of a BRX, from the table in a constant bank that its register was loaded from."""

from typing import Final, final

from librt.strings import read_u32_le
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import INSTRUCTION_BYTES, Instruction
from shaderlift.frontends.ampere.templates import CONSTANT, IMMEDIATE
from shaderlift.frontends.nvidia.program import Program
from shaderlift.frontends.nvidia.thread import PT, RZ, URZ
from shaderlift.limits import MAX_SWITCH_CASES, too_large

_LOOK_BACK: Final = 256
_MOST_ENTRIES: Final = 64 * MAX_SWITCH_CASES
_WORD: Final = 4
_PAIR: Final = 5
_FROM_REGISTER: Final = 1  # A layout.
_SHIFT_BY_TWO: Final = 2


@final
class JumpTables:
    def __init__(self, program: Program) -> None:
        self.program: Final = program
        self.i: Final = Instruction(program.code, program.start)
        self.banks_read: Final[list[str]] = []
        self._entries_read: i64 = 0
        self._others: set[int] | None = None

    def read(self, offset: i64) -> dict[int, int]:
        """For the BRX at a byte: each value that its register can have, and the byte that it then goes to."""
        i = self.i
        uniform = i.decode(offset).layout > 7
        base = i.target(F.TARGET)
        if not self._find_writer(i.get(F.URA if uniform else F.RA), uniform) or not _loads_words(i):
            raise TranslationError("the target does not come from a table in a constant bank", offset)
        bank, first, stride = i.get(F.BANK), i.get(F.BANK_BYTE), 8 if i.get(F.SIZE) == _PAIR else 4
        if bank != 1 and bank != 2:
            raise TranslationError(f"the jump table is in bank {bank}, and only banks 1 and 2 can be given", offset)
        data = self.program.c1 if bank == 1 else self.program.c2
        if f"c{bank}" not in self.banks_read:
            self.banks_read.append(f"c{bank}")
        if not uniform:
            first = (first + self._added()) & 0xFFFF
        length = self._length(uniform) if stride == 4 else i64(0)
        targets: dict[int, int] = {}
        count: i64 = 0
        while count < length or not length:
            at = first + stride * count
            may_end = not length and count > 0
            if may_end and (at + 4 > len(data) or (bank << 16 | at) in self._other_reads()):
                break
            if at + 4 > len(data):
                cause = f"the jump table reaches byte {hex(at)} of bank {bank}"
                raise TranslationError(f"{cause}, but the job field `c{bank}` has {len(data)} bytes", offset)
            entry = i64(read_u32_le(data, at))
            target = base + (entry ^ 0x80000000) - 0x80000000
            if not i.holds(target) or target == i.start:
                if may_end:
                    break
                raise TranslationError(f"entry {count} of the jump table is outside the code", offset)
            targets[entry] = target
            count += 1
            self._entries_read += 1
            if count > MAX_SWITCH_CASES or self._entries_read > _MOST_ENTRIES:
                raise too_large("entries in a jump table", MAX_SWITCH_CASES, offset)
        return targets

    def _added(self) -> i64:
        """From a load, the immediate that unoptimised code has added to its index, and takes away in its offset."""
        i, load = self.i, self.i.offset
        found = i.get(F.RA) != RZ and self._find_writer(i.get(F.RA), False) and i.form.operation == operations.IADD3
        plain = found and i.form.wide == IMMEDIATE and i.get(F.RC) == RZ and not i.flag(F.EXTENDED)
        added = i.get(F.IMMEDIATE) if plain else i64(0)
        i.decode(load)
        return added if i.get(F.BANK_BYTE) & 0x8000 else i64(0)

    def _length(self, uniform: bool) -> i64:
        """From a load, the number of entries if the index is clamped and then multiplied by 4; else 0."""
        i = self.i
        if (i.form.layout == 5 and uniform) or i.get(F.URA if uniform else F.RA) == (URZ if uniform else RZ):
            return 1
        if uniform or not self._find_writer(i.get(F.RA), False) or not _is_times_four(i):
            return 0
        if not self._find_writer(i.get(F.RA), False) or i.form.operation != operations.IMNMX:
            return 0
        clamps = i.form.wide == IMMEDIATE and i.get(F.PP) == PT and not i.flag(F.SIGNED)
        return i.get(F.IMMEDIATE) + 1 if clamps else i64(0)

    def _find_writer(self, register: i64, uniform: bool) -> bool:
        """Moves back, through copies, to what wrote the register; false unless that runs whenever this one does."""
        i = self.i
        guard = i.get(F.GUARD)
        for _ in range(_LOOK_BACK):
            if i.offset == i.start or not i.try_decode(i.offset - INSTRUCTION_BYTES):
                break
            if i.form.result == (F.URD if uniform else F.RD) and i.get(i.form.result) == register:
                runs = i.get(F.GUARD) == PT or i.get(F.GUARD) == guard
                if not runs or uniform or i.form.operation != operations.MOV or i.form.layout != _FROM_REGISTER:
                    return runs
                register = i.get(F.RB)
        return False

    def _other_reads(self) -> set[int]:
        """The banks and bytes that any instruction names: a table without a bound ends at the next."""
        others = self._others
        if others is None:
            others = self._others = set()
            i = Instruction(self.i.code, self.i.start)
            offset = i.start
            while i.holds(offset) and i.try_decode(offset):
                if i.form.wide == CONSTANT or i.form.operation == operations.LDC:
                    others.add(i.get(F.BANK) << 16 | 4 * i.get(F.BANK_WORD))
                offset += INSTRUCTION_BYTES
        return others


def _loads_words(i: Instruction) -> bool:
    if i.form.operation != operations.LDC or not _WORD <= i.get(F.SIZE) <= _PAIR:
        return False
    return (
        i.form.layout == 5 or i.form.opcode == 0x0BB
        if i.form.uniform
        else i.form.layout == 5 and not i.get(F.BANK_MODE)
    )


def _is_times_four(i: Instruction) -> bool:
    if i.form.wide != IMMEDIATE or i.form.swapped or i.get(F.RC) != RZ:
        return False
    if i.form.operation == operations.SHF:
        return i.get(F.IMMEDIATE) == _SHIFT_BY_TWO and not i.flag(F.SHIFT_RIGHT) and not i.flag(F.HIGH)
    return i.form.operation == operations.IMAD and i.get(F.IMMEDIATE) == 4 and not i.flag(F.EXTENDED)
