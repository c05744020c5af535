"""The pairs of words in constant banks that may be pointers, and the bindings that they become."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value
from shaderlift.ir.resources import NO_BANK, STORAGE, Resource
from shaderlift.ir.shader import Shader

# A set of bases is a bit for each, from this one up, so that it shares a word with the flags of `trace.py`.
FIRST_BIT: Final = 5
_MOST_BASES: Final = 56
_TABLE_ROWS: Final = 16
_LAST_ROW: Final = 0xFFF  # Of a bank; a row may be masked with it.
# Below this, CUDA's bank 0 has the windows of shared and local memory, which are no buffers.
_CUDA_PARAMETERS: Final = 0x140 // 4


@final
class Bases:
    """Numbers the bases as they are met. One is known by its bank's resource and the index of its low word."""

    def __init__(self, shader: Shader) -> None:
        self.shader: Final = shader
        self.banks = vec[i64](capacity=8)
        self.words = vec[i64](capacity=8)
        self.buffers: Final[list[Resource | None]] = []
        abi = shader.guest.get("abi", "")
        self.is_cuda = abi == "cuda"
        # In these ABIs a base is the start of a buffer. Elsewhere it is any pointer, and may point into one.
        self.are_descriptors = abi == "nvn" or abi == "deko3d"
        self.of_driver: i64 = 0  # The bases that the driver has put in its own bank, which are surely pointers.
        self.table_row: i64 = shader.guest["storage_base"] // 16 if self.are_descriptors else -1
        self.has_uniform_table = abi == "nvn" and shader.stage == "cs"

    def of_load(self, fn: Function, load: Value, part: i64) -> i64:
        """The bases whose low (0) or high (1) word a LOAD_UNIFORM reads. Only a high word adds new ones."""
        bank = self.shader.resources[fn.imm(load)]
        if bank.bank == NO_BANK or fn.arg(load, 0):
            return 0
        row, word = fn.bits(fn.arg(load, 1)), fn.bits(fn.arg(load, 2))
        if row < 0:
            is_part = word == part or (word < 0 and part == 1)
            return self._of_table(fn, bank, fn.arg(load, 1), part) if is_part and bank.bank == 0 else i64(0)
        first: i64 = _CUDA_PARAMETERS if self.is_cuda and bank.bank == 0 else 0
        return self._one(bank, row * 4 + word - part, part) if word >= 0 and row * 4 + word - part >= first else i64(0)

    def _one(self, bank: Resource, word: i64, adding: i64) -> i64:
        one: i64 = 1
        count = len(self.words)
        for number in range(count):
            if self.words[number] == word and self.banks[number] == bank.index:
                return one << (number + FIRST_BIT)
        if not adding or count == _MOST_BASES:
            return 0
        self.banks = append(self.banks, bank.index)
        self.words = append(self.words, word)
        self.buffers.append(None)
        if self.are_descriptors and bank.bank == 0:
            self.of_driver |= one << (count + FIRST_BIT)
        return one << (count + FIRST_BIT)

    def _of_table(self, fn: Function, bank: Resource, row: Value, adding: i64) -> i64:
        """The descriptors of the driver's table that a computed row can be."""
        shift: i64 = 0
        if fn.op(row) == ops.IAND and fn.bits(fn.arg(row, 1)) >= _LAST_ROW:
            row = fn.arg(row, 0)
        if fn.op(row) == ops.SHR and fn.bits(fn.arg(row, 1)) == 4:
            row, shift = fn.arg(row, 0), 4
        if self.table_row < 0 or fn.op(row) != ops.IADD or not fn.is_const(fn.arg(row, 1)):
            return 0
        named = fn.imm(fn.arg(row, 1)) >> shift
        first = self.table_row
        if self.has_uniform_table and named < first - 1:
            first -= _TABLE_ROWS
        last = first + _TABLE_ROWS - 1
        if not first - _TABLE_ROWS < named <= last:
            return 0
        reach = fn.ones(fn.arg(row, 0)) >> shift
        if reach < 2 * _TABLE_ROWS:
            first, last = max(first, named), min(last, named + reach)
        found: i64 = 0
        for each in range(first, last + 1):
            base = self._one(bank, each * 4, adding)
            if not base:
                return 0
            found |= base
        return found

    def key(self, number: i64) -> i64:
        """What tells a base from the others while the shader runs."""
        return self.banks[number] << 16 | self.words[number]

    def buffer(self, number: i64) -> Resource:
        buffer = self.buffers[number]
        if buffer is None:
            bank, word = self.shader.resources[self.banks[number]].bank, self.words[number]
            buffer = self.buffers[number] = self.shader.add_resource(STORAGE, f"c{bank}+{hex(4 * word)}")
            buffer.bank, buffer.handle = bank, word
            buffer.origin = {"bank": bank, "offset": 4 * word}
        return buffer


def lowest_base(bases: i64) -> i64:
    """The number of the first base of a set that is not empty."""
    number: i64 = 0
    while not (bases >> (number + FIRST_BIT)) & 1:
        number += 1
    return number
