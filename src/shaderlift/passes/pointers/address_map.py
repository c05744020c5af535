"""The look-up of a guest address in the table of ranges that the host supplies."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import FALSE, ONE, U32, ZERO
from shaderlift.ir.resources import STORAGE, UNIFORM, Resource
from shaderlift.ir.shader import Shader

TABLE_SLOT: Final = "address_map"
MEMORY_SLOT: Final = "guest_memory"
# A row for the count and one for each range, in the 16 KiB that every host gives a uniform buffer.
TABLE_ROWS: Final = 1024
# Ranges are at least this far apart, so accesses this close together are in one range and share a look-up.
RANGE_GAP: Final = 64


@final
class AddressMap:
    def __init__(self, shader: Shader) -> None:
        self.table = shader.add_resource(UNIFORM, TABLE_SLOT)
        self.table.words = 4 * TABLE_ROWS
        self.memory = shader.add_resource(STORAGE, MEMORY_SLOT)
        self.find = _find_range(shader, self.table)

    def locate(self, b: Builder, low: Value, high: Value, displacement: i64) -> tuple[Value, Value]:
        """Whether the address is in a range, and then its byte in `memory`."""
        probe = displacement | (RANGE_GAP - 1)
        found = b.call(self.find, [low, high, b.const(probe)])
        into = b.offset(found[0], displacement - probe)
        return b.ult(into, found[1]), b.iadd(found[2], into)


def _find_range(shader: Shader, table: Resource) -> Function:
    """(low, high, signed displacement) to (distance from the last range that starts there or below, size, place).

    The size is 0 if there is no such range within 4 GiB.
    """
    b = Builder(shader, 96, "find_guest_range")
    base_low, base_high, displacement = b.parameter(U32), b.parameter(U32), b.parameter(U32)
    low = b.iadd(base_low, displacement)
    high = b.iadd(b.iadd(base_high, b.sar(displacement, b.const(31))), b.as_integer(b.carry(base_low, displacement)))

    # The row that is sought is from `first` to `last`; row 0 stands for none.
    first, last = b.temporary(ZERO), b.temporary(b.umin(b.load_uniform(table, ZERO, ZERO), b.const(TABLE_ROWS - 1)))
    b.begin_loop()
    b.break_if(b.ule(b.get(last), b.get(first)))
    middle = b.shr(b.offset(b.iadd(b.get(first), b.get(last)), 1), ONE)
    start_low, start_high = b.load_uniform(table, middle, ZERO), b.load_uniform(table, middle, ONE)
    reached = b.select(b.ieq(start_high, high), b.ule(start_low, low), b.ult(start_high, high))
    b.set(first, b.select(reached, middle, b.get(first)))
    b.set(last, b.select(reached, b.get(last), b.offset(middle, -1)))
    b.end_loop()
    b.take(last)
    row = b.take(first)

    start_low, start_high = b.load_uniform(table, row, ZERO), b.load_uniform(table, row, ONE)
    near = b.select(b.ine(row, ZERO), b.ieq(b.isub(high, start_high), b.as_integer(b.ult(low, start_low))), FALSE)
    size = b.select(near, b.load_uniform(table, row, b.const(2)), ZERO)
    return b.finish_routine([b.isub(low, start_low), size, b.load_uniform(table, row, b.const(3))])
