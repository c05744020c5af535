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
RECTANGLES: Final = (7, 17)  # The console has both numbers.
# Vertices in a primitive, and how far apart primitives begin.
_SHAPES: Final = {1: (1, 1), 2: (2, 2), 3: (2, 1), 4: (3, 3), 5: (3, 1), 6: (3, 1), 10: (4, 4), 11: (4, 1), 12: (6, 6)}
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
        """The vertex id of a lane, in a group that begins with this primitive. The first corner provokes."""
        b = self.b
        primitive, corner = b.iadd(first, b.udiv(lane, b.const(self.vertices))), b.urem(lane, b.const(self.vertices))
        if self.kind == _FAN:
            return vertex_id(
                self.guest, b.select(b.ieq(corner, b.const(2)), ZERO, b.offset(b.iadd(primitive, corner), 1))
            )
        if self.kind == _STRIP:
            swapped = b.and_(b.ine(b.masked(primitive, 1), ZERO), b.ine(corner, ZERO))
            corner = b.select(swapped, b.ixor(corner, b.const(3)), corner)
        return vertex_id(self.guest, b.iadd(b.imul(primitive, b.const(self.step)), corner))


def assembly_of(guest: Guest) -> Assembly:
    guest.shader.depend_on("topology")
    kind = guest.register("VGT_PRIMITIVE_TYPE", _TYPES_BY_TOPOLOGY.get(guest.job.topology, 0)) & 63
    if not kind:
        guest.required("VGT_PRIMITIVE_TYPE")
    if kind not in _SHAPES:
        raise TranslationError(f"a mesh stage cannot assemble primitives of VGT_PRIMITIVE_TYPE {kind}")
    vertices, step = _SHAPES[kind]
    if step != vertices and guest.register("GE_MULTI_PRIM_IB_RESET_EN") & 1:
        raise TranslationError("a mesh stage cannot restart strips: draw each by itself, without the reset index")
    return Assembly(guest, kind, vertices, step)


def vertex_id(guest: Guest, place: Value) -> Value:
    """The draw's vertex at a place: its index, if the draw has indices, plus the first vertex."""
    b = guest.b
    size, low = guest.draw("index_size", 0), guest.draw("index_address", 0)
    skew = b.masked(low, 3)
    length = b.select(b.ieq(size, ZERO), ZERO, b.iadd(b.imul(guest.draw("vertices"), size), skew))
    indices = guest.raw_buffer(b.masked(low, ~3), guest.draw("index_address", 0, 32), length)
    at = b.iadd(b.imul(place, size), skew)
    word = b.extract(guest.load(indices, b.masked(at, ~3), 1), 0)
    bits = b.const(3)
    index = b.ubfe(word, b.shl(b.masked(at, 3), bits), b.shl(size, bits))
    return b.iadd(b.select(b.ult(size, ONE), place, index), guest.draw("first_vertex", 0))
