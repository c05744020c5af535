"""The look-up of a guest address in the table of ranges that the host supplies."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import FALSE, NONE, ONE, U32, ZERO
from shaderlift.ir.resources import ADDRESSED, STORAGE, UNIFORM, Resource
from shaderlift.ir.shader import Shader

TABLE_SLOT: Final = "address_map"
MEMORY_SLOT: Final = "guest_memory"
# A row for the count and one for each range, in the 16 KiB that every host gives a uniform buffer.
TABLE_ROWS: Final = 1024
# Ranges are at least this far apart, so accesses this close together are in one range and share a look-up.
RANGE_GAP: Final = 64


@final
class AddressMap:
    def __init__(self, shader: Shader, by_address: bool) -> None:
        self.table = shader.add_resource(UNIFORM, TABLE_SLOT)
        self.table.words = 4 * TABLE_ROWS
        self.memory = shader.add_resource(ADDRESSED if by_address else STORAGE, MEMORY_SLOT)
        self.memory.array = 0 if by_address else 1
        self.most_ranges: i64 = TABLE_ROWS // (2 if by_address else 1) - 1
        self.find = _find_range(shader, self.table, by_address)

    def range_count(self, b: Builder) -> Value:
        """A function asks first at its start. Lavapipe 26.2 can crash if it first meets the table inside a loop."""
        return b.umin(b.load_uniform(self.table, ZERO, ZERO), b.const(self.most_ranges))

    def locate(self, b: Builder, low: Value, high: Value, displacement: i64) -> tuple[Value, Value, Value]:
        """Whether the address is in a range, and then its byte in `memory` and the element of `memory`.

        The element's first word can always be read.
        """
        probe = displacement | (RANGE_GAP - 1)
        found = b.call(self.find, [low, high, b.const(probe), self.range_count(b)])
        into = b.offset(found[0], displacement - probe)
        element = b.vector(found[3], found[4]) if len(found) > 3 else NONE
        return b.ult(into, found[1]), b.iadd(found[2], into), element


def _find_range(shader: Shader, table: Resource, by_address: bool) -> Function:
    """(low, high, signed displacement, ranges) to (distance from the last range that starts by then, size, place).

    The size is 0 if there is no such range within 4 GiB. By address, each range has two rows, and the place counts
    from a device address that follows as two more results.
    """
    b = Builder(shader, 96, "find_guest_range")
    base_low, base_high, displacement = b.parameter(U32), b.parameter(U32), b.parameter(U32)
    count = b.parameter(U32)
    low = b.iadd(base_low, displacement)
    high = b.iadd(b.iadd(base_high, b.sar(displacement, b.const(31))), b.as_integer(b.carry(base_low, displacement)))

    # The range that is sought is from `first` to `last`; 0 stands for none.
    rows: i64 = 2 if by_address else 1
    first, last = b.temporary(ZERO), b.temporary(count)
    b.begin_loop()
    b.break_if(b.ule(b.get(last), b.get(first)))
    middle = b.shr(b.offset(b.iadd(b.get(first), b.get(last)), 1), ONE)
    row = b.imul(middle, b.const(rows))
    start_low, start_high = b.load_uniform(table, row, ZERO), b.load_uniform(table, row, ONE)
    reached = b.select(b.ieq(start_high, high), b.ule(start_low, low), b.ult(start_high, high))
    b.set(first, b.select(reached, middle, b.get(first)))
    b.set(last, b.select(reached, b.get(last), b.offset(middle, -1)))
    b.end_loop()
    b.take(last)
    row = b.imul(b.take(first), b.const(rows))

    start_low, start_high = b.load_uniform(table, row, ZERO), b.load_uniform(table, row, ONE)
    near = b.select(b.ine(row, ZERO), b.ieq(b.isub(high, start_high), b.as_integer(b.ult(low, start_low))), FALSE)
    size = b.select(near, b.load_uniform(table, row, b.const(2)), ZERO)
    if not by_address:
        return b.finish_routine([b.isub(low, start_low), size, b.load_uniform(table, row, b.const(3))])
    host_low, host_high = b.load_uniform(table, b.offset(row, 1), ZERO), b.load_uniform(table, b.offset(row, 1), ONE)
    return b.finish_routine([b.isub(low, start_low), size, b.masked(host_low, 7), b.masked(host_low, ~7), host_high])
