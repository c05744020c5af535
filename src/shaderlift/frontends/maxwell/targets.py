"""Where jumps go: targets in instructions, and tables of them in constant banks."""

from typing import Final, final

from librt.strings import read_u32_le
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.code import GUARD_ALWAYS, NOWHERE, Code, following, is_conditional
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.subroutines import subroutine_starts
from shaderlift.job import Job
from shaderlift.limits import MAX_SWITCH_CASES, too_large

_UNBOUNDED: Final = -1
_NO_BANK: Final = -1
# How far before a BRX its table's load and bound are looked for.
_LOOK_BACK: Final = 256
_STORES: Final = ("ST", "STG", "STL", "STS", "AST", "SUST")
_WORD_SIZE: Final = 4


@final
class JumpTable:
    """The words from `first` in a bank, one of which a BRX adds to its address; or else every function pointer."""

    def __init__(self, bank: i64, first: i64, length: i64) -> None:
        self.bank = bank
        self.first = first
        self.length = length
        self.entries: Final[list[int]] = []
        self.slots: Final[list[int]] = []

    def is_call(self) -> bool:
        return self.bank == _NO_BANK


@final
class Targets:
    def __init__(self, code: Code, job: Job) -> None:
        self.code: Final = code
        self.job: Final = job
        self.tables: dict[int, JumpTable] = {}
        self.banks_read: Final[list[str]] = []
        self._entries_read: i64 = 0
        self._subroutines: list[int] = []

    def of_jump(self, slot: i64, i: Instruction) -> i64:
        """The slot that a branch, call or push names."""
        self._refuse_absolute(slot, i)
        distance = i.signed(F.OFFSET)
        if i.flag(F.INDIRECT):
            distance = _signed(self._entry(slot, i.get(F.BANK), distance))
        target = self.code.slot_at(slot * 8 + 8 + distance)
        if target == NOWHERE:
            raise TranslationError("the target is outside the code, or between instructions", self.code.offset(slot))
        return target

    def of_table(self, slot: i64, i: Instruction) -> JumpTable:
        self._refuse_absolute(slot, i)
        table = self.tables.get(slot)
        if table is not None:
            return table
        if self._is_call(slot, i):
            table = self.tables[slot] = self._pointers(slot, slot * 8 + 8 + i.signed(F.OFFSET))
            return table
        load = slot if i.flag(F.INDIRECT) else self._writer(slot, i.get(F.A), "LDC")
        if load == NOWHERE:
            raise TranslationError("the target does not come from a table in a constant bank", self.code.offset(slot))
        source = self.code.instruction(load)
        if load != slot and (source.get(F.SIZE) != _WORD_SIZE or source.flag(F.MODE)):
            raise TranslationError("the jump table is not a plain array of words", self.code.offset(slot))
        bank, index = source.get(F.BANK), source.get(F.A)
        table = JumpTable(bank, self._first(load, index, source.signed(F.OFFSET)), self._length(load, index))
        self._read(slot, table, slot * 8 + 8 + (i64(0) if load == slot else i.signed(F.OFFSET)))
        self.tables[slot] = table
        return table

    def _is_call(self, jump: i64, i: Instruction) -> bool:
        """Whether the last control instruction before a BRX is a PRET of the instruction after it."""
        if i.flag(F.INDIRECT) or is_conditional(i):
            return False
        slot = jump
        while slot > 1 and jump - slot < _LOOK_BACK and self.code.landings[slot] == 0:
            slot -= 2 if slot & 3 == 1 else 1
            form = self.code.forms[slot]
            if form is None:
                break
            if form.flow != F.FLOW_NONE:
                return form.mnemonic == "PRET" and self.of_jump(slot, self.code.instruction(slot)) == following(jump)
        return False

    def _pointers(self, slot: i64, base: i64) -> JumpTable:
        self._subroutines = self._subroutines or subroutine_starts(self.code)
        if not self._subroutines:
            raise TranslationError("a call through a pointer, but no subroutine follows", self.code.offset(slot))
        table = JumpTable(_NO_BANK, 0, len(self._subroutines))
        for start in self._subroutines:
            # A pointer may name the scheduling word before the first instruction.
            for named in [start - 1, start] if start & 3 == 1 else [start]:
                self._add(slot, table, (named * 8 - base) & 0xFFFFFFFF, start)
        return table

    def _add(self, slot: i64, table: JumpTable, entry: i64, target: i64) -> None:
        self._entries_read += 1
        if len(table.slots) >= MAX_SWITCH_CASES or self._entries_read > 64 * MAX_SWITCH_CASES:
            raise too_large("entries in a jump table", MAX_SWITCH_CASES, self.code.offset(slot))
        table.entries.append(entry)
        table.slots.append(target)

    def trim_tables(self) -> None:
        """A table whose index has no visible bound ends where the code reads something else from the bank."""
        unbounded = [table for table in self.tables.values() if table.length == _UNBOUNDED]
        if not unbounded:
            return
        others: set[int] = set()
        for slot in range(self.code.slots):
            if self.code.forms[slot] is not None:
                i = self.code.instruction(slot)
                if i.has(F.BANK):
                    others.add(i.get(F.BANK) << 16 | i.get(F.WORD) * 4 | i.get(F.OFFSET))
        for table in unbounded:
            for index in range(1, len(table.slots)):
                if (table.bank << 16) + table.first + 4 * index in others:
                    del table.slots[index:]
                    del table.entries[index:]
                    break

    def _refuse_absolute(self, slot: i64, i: Instruction) -> None:
        if i.flag(F.ABSOLUTE):
            raise TranslationError("an absolute target depends on where the code was loaded", self.code.offset(slot))

    def _read(self, slot: i64, table: JumpTable, base: i64) -> None:
        length = table.length
        if length == _UNBOUNDED:
            length = max((len(self._bank(table.bank)) - table.first) >> 2, 1)
        for index in range(length):
            entry = self._entry(slot, table.bank, table.first + 4 * index)
            target = self.code.slot_at(base + _signed(entry))
            # Padding reads as a jump to the start of the program.
            if table.length == _UNBOUNDED and index > 0 and target <= 1:
                return
            if target == NOWHERE:
                raise TranslationError(f"entry {index} of the jump table is outside the code", self.code.offset(slot))
            self._add(slot, table, entry, target)

    def _bank(self, bank: i64) -> bytes:
        return self.code.program.c1 if bank == 1 else self.code.program.c2 if bank == 2 else b""

    def _entry(self, slot: i64, bank: i64, offset: i64) -> i64:
        where = self.code.offset(slot)
        if bank != 1 and bank != 2:
            raise TranslationError(f"the jump table is in bank {bank}, and only banks 1 and 2 can be given", where)
        data, name = self._bank(bank), f"c{bank}"
        if offset < 0 or offset + 4 > len(data):
            cause = f"the jump table reaches byte {offset:#x} of bank {bank}"
            raise TranslationError(f"{cause}, but the job field `{name}` has {len(data)} bytes", where)
        if name not in self.banks_read:
            self.banks_read.append(name)
        return i64(read_u32_le(data, offset))

    def _first(self, load: i64, index_register: i64, offset: i64) -> i64:
        """Unoptimised code adds an immediate to the index, and takes it away in the load's offset."""
        addition = self._writer(load, index_register, "IADD32I") if offset < 0 else i64(NOWHERE)
        return offset if addition == NOWHERE else offset + self.code.instruction(addition).get(F.IMM)

    def _length(self, load: i64, index_register: i64) -> i64:
        """Compilers clamp or mask the index, then multiply it by 4."""
        if index_register == 255:
            return 1
        shift = self._writer(load, index_register, "SHL")
        if shift == NOWHERE or _immediate(self.code.instruction(shift)) != 2:
            return _UNBOUNDED
        index_register = self.code.instruction(shift).get(F.A)
        bound = self._writer(shift, index_register, "IMNMX")
        if bound == NOWHERE:
            return _UNBOUNDED
        i = self.code.instruction(bound)
        if i.get(F.PC) != GUARD_ALWAYS or i.flag(F.EXTEND) or _immediate(i) < 0:
            return _UNBOUNDED
        return _immediate(i) + 1

    def _writer(self, reader: i64, register: i64, mnemonic: str) -> i64:
        """The last instruction before `reader` to write the register, if it always runs and is of this kind."""
        guard = self.code.instruction(reader).get(F.GUARD)
        slot = reader
        while slot > 1 and reader - slot < _LOOK_BACK and self.code.landings[slot] == 0:
            slot -= 2 if slot & 3 == 1 else 1
            if self.code.forms[slot] is None:
                break
            i = self.code.instruction(slot)
            if i.has(F.D) and i.get(F.D) == register and i.form.mnemonic not in _STORES:
                runs = i.get(F.GUARD) == GUARD_ALWAYS or i.get(F.GUARD) == guard
                return slot if runs and i.form.mnemonic == mnemonic else i64(NOWHERE)
        return NOWHERE


def _immediate(i: Instruction) -> i64:
    """The second source if it is an immediate that is not negative, or else -1."""
    return i.get(F.IMM) if i.form.b_form == F.FORM_INT20 and not i.flag(F.IMM_SIGN) else i64(-1)


def _signed(word: i64) -> i64:
    return (word ^ 0x80000000) - 0x80000000
