"""Primitive assembly, for the stages whose host does none."""

from typing import Any, Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2.resources.state import Guest
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import ONE, ZERO

# VGT_PRIMITIVE_TYPE.
POINTS: Final = 1
_FAN: Final = 5
_STRIP: Final = 6
_STRIP_WITH_ADJACENCY: Final = 13
# Where its six corners are, four bits each, counted from two before the primitive's first.
_EVEN_ADJACENCY: Final = 0x568402
_ODD_ADJACENCY: Final = 0x048652
RECTANGLES: Final = (7, 17)  # The console has both numbers.
# Vertices in a primitive, and how far apart primitives begin.
_SHAPES: Final = {
    1: (1, 1),
    2: (2, 2),
    3: (2, 1),
    4: (3, 3),
    5: (3, 1),
    6: (3, 1),
    10: (4, 4),
    11: (4, 1),
    12: (6, 6),
    13: (6, 2),
}
_TYPES_BY_TOPOLOGY: Final = {"points": 1, "lines": 2, "triangles": 4, "lines_adjacency": 10, "triangles_adjacency": 12}


@final
class Assembly:
    """No vertex is shared: each primitive has lanes of its own."""

    def __init__(self, guest: Guest, kind: i64, vertices: i64, step: i64) -> None:
        self.guest: Final = guest
        self.b: Final[Builder] = guest.b
        self.kind = kind
        self.vertices = vertices
        self.step = step
        self.restarts = False

    def describe(self, kind: str, primitives_per_group: i64) -> dict[str, Any]:
        shape = {"primitive_vertices": self.vertices, "step": self.step, "primitives_per_group": primitives_per_group}
        return {"kind": kind, **shape}

    def primitives(self) -> Value:
        """In one instance of the draw."""
        b, count = self.b, self.guest.draw("vertices")
        whole = b.offset(b.udiv(b.offset(count, -self.vertices), b.const(self.step)), 1)
        return b.select(b.ult(count, b.const(self.vertices)), ZERO, whole)

    def share(self, first: Value, most: i64) -> Value:
        """How many primitives a group has that begins with this one."""
        b, total = self.b, self.primitives()
        return b.umin(b.isub(total, b.umin(total, first)), b.const(most))

    def vertex(self, first: Value, lane: Value) -> Value:
        """The vertex id of a lane, in a group that begins with this primitive."""
        b, vertices = self.b, self.b.const(self.vertices)
        return self._corner(ZERO, b.iadd(first, b.udiv(lane, vertices)), b.urem(lane, vertices))

    def _corner(self, start: Value, primitive: Value, corner: Value) -> Value:
        """The vertex id of a corner of a primitive of the strip or list at `start`. The first corner provokes."""
        b = self.b
        odd = b.ine(b.masked(primitive, 1), ZERO)
        if self.kind == _STRIP:
            corner = b.select(b.and_(odd, b.ine(corner, ZERO)), b.ixor(corner, b.const(3)), corner)
        elif self.kind == _STRIP_WITH_ADJACENCY:
            order = b.select(odd, b.const(_ODD_ADJACENCY), b.const(_EVEN_ADJACENCY))
            corner = b.offset(b.ubfe(order, b.shl(corner, b.const(2)), b.const(4)), -2)
            # At its two ends, the strip's outer neighbours are the spare vertices.
            at_start = b.and_(b.ieq(primitive, ZERO), b.ieq(corner, b.const(-2)))
            at_end = b.and_(b.ieq(b.offset(primitive, 1), self.primitives()), b.ieq(corner, b.const(6)))
            corner = b.select(at_start, ONE, b.select(at_end, b.const(5), corner))
        place = b.iadd(b.imul(primitive, b.const(self.step)), corner)
        if self.kind == _FAN:
            place = b.select(b.ieq(corner, b.const(2)), ZERO, b.offset(place, 1))
        return vertex_id(self.guest, b.iadd(start, place))

    def _is_reset(self, place: Value) -> Value:
        b, guest = self.b, self.guest
        bits = b.shl(guest.draw("index_size", 0), b.const(3))
        reset = b.ubfe(guest.live_register("VGT_MULTI_PRIM_IB_RESET_INDX", 0xFFFFFFFF), ZERO, bits)
        return b.and_(b.ine(bits, ZERO), b.ieq(_index(guest, place), reset))

    def _strip_start(self, first: Value) -> Value:
        b = self.b
        start = b.temporary(first)
        b.begin_loop()
        b.break_if(b.ieq(b.get(start), ZERO))
        before = b.offset(b.get(start), -1)
        b.break_if(self._is_reset(before))
        b.set(start, before)
        b.end_loop()
        return b.take(start)

    def _scan(self, first: Value, places: Value, wanted: Value) -> tuple[Value, Value, Value]:
        """Among so many places from `first`: how many begin a primitive; the `wanted` one's place; its strip's."""
        b = self.b
        end = b.umin(b.offset(b.iadd(first, places), self.vertices - 1), self.guest.draw("vertices"))
        # Only triangles depend on where their strip began.
        start = b.temporary(self._strip_start(first) if self.vertices == 3 else first)
        at, count, found, found_start = b.temporary(first), b.temporary(ZERO), b.temporary(ZERO), b.temporary(ZERO)
        b.begin_loop()
        b.break_if(b.ule(end, b.get(at)))
        following = b.offset(b.get(at), 1)
        b.set(start, b.select(self._is_reset(b.get(at)), following, b.get(start)))
        whole = b.ule(b.offset(b.umax(b.get(start), first), self.vertices), following)
        mine = b.and_(whole, b.ieq(b.get(count), wanted))
        b.set(found, b.select(mine, b.offset(following, -self.vertices), b.get(found)))
        b.set(found_start, b.select(mine, b.get(start), b.get(found_start)))
        b.set(count, b.iadd(b.get(count), b.as_integer(whole)))
        b.set(at, following)
        b.end_loop()
        b.take(start)
        b.take(at)
        return b.take(count), b.take(found), b.take(found_start)

    def restarted(self, first: Value, most: i64, lane: Value) -> tuple[Value, Value, Value]:
        """With a reset index, a group has those primitives that begin at its places.

        Gives how many, the lane's vertex id, and the first primitive's id, which takes a scan of all before it.
        """
        b, vertices = self.b, self.b.const(self.vertices)
        count, place, start = self._scan(first, b.const(most), b.udiv(lane, vertices))
        vertex = self._corner(start, b.isub(place, start), b.urem(lane, vertices))
        return count, vertex, self._scan(ZERO, first, ZERO)[0]


def assembly_of(guest: Guest) -> Assembly:
    guest.shader.depend_on("topology")
    kind = guest.register("VGT_PRIMITIVE_TYPE", _TYPES_BY_TOPOLOGY.get(guest.job.topology, 0)) & 63
    if not kind:
        guest.required("VGT_PRIMITIVE_TYPE")
    if kind not in _SHAPES:
        raise TranslationError(f"a mesh stage cannot assemble primitives of VGT_PRIMITIVE_TYPE {kind}")
    vertices, step = _SHAPES[kind]
    assembly = Assembly(guest, kind, vertices, step)
    assembly.restarts = step != vertices and guest.register("GE_MULTI_PRIM_IB_RESET_EN") & 1 != 0
    if assembly.restarts and kind == _STRIP_WITH_ADJACENCY:
        raise TranslationError("a mesh stage cannot restart triangle strips with adjacency: draw each by itself")
    return assembly


def _index(guest: Guest, place: Value) -> Value:
    b = guest.b
    size, low = guest.draw("index_size", 0), guest.draw("index_address", 0)
    skew = b.masked(low, 3)
    length = b.select(b.ieq(size, ZERO), ZERO, b.iadd(b.imul(guest.draw("vertices"), size), skew))
    indices = guest.raw_buffer(b.masked(low, ~3), guest.draw("index_address", 0, 32), length)
    at = b.iadd(b.imul(place, size), skew)
    word = b.extract(guest.load(indices, b.masked(at, ~3), 1), 0)
    bits = b.const(3)
    return b.ubfe(word, b.shl(b.masked(at, 3), bits), b.shl(size, bits))


def vertex_id(guest: Guest, place: Value) -> Value:
    """The draw's vertex at a place: its index, if the draw has indices, plus the first vertex."""
    b = guest.b
    number = b.select(b.ieq(guest.draw("index_size", 0), ZERO), place, _index(guest, place))
    return b.iadd(number, guest.draw("first_vertex", 0))
