"""Declares a pixel shader's inputs, once it is known how each is interpolated.

A pair of v_interp on the hardware's own i and j is built-in interpolation. Anything else takes the vertices' values
and the barycentrics, which not every host has.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.selection import Selection
from shaderlift.frontends.rdna2.resources.state import Guest
from shaderlift.frontends.rdna2.resources.tracing import placeholder
from shaderlift.frontends.rdna2.stages.inputs import input_of
from shaderlift.frontends.rdna2.stages.leftovers import weights_matter
from shaderlift.ir import ports
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ZERO
from shaderlift.ir.ports import Port
from shaderlift.ir.rewrite import Rewriter

# Bits of SPI_PS_INPUT_ADDR.
_AT_SAMPLE: Final = 0
_AT_CENTRE: Final = 1
_AT_CENTROID: Final = 2
_LINEAR: Final = 4
_LINE_STIPPLE: Final = 7
_PERSPECTIVE_USES: Final = 0x7
_LINEAR_USES: Final = 0x70
_FLAT_USE: Final = 0x100
_VERTEX_USE: Final = 0x200


@final
class Attributes:
    def __init__(self, b: Builder, guest: Guest, selection: Selection) -> None:
        self.b: Final = b
        self.guest: Final = guest
        self.selection: Final = selection
        self.old: Final = selection.fn
        self.uses: Final = vec[i64]([0] * 32)  # By location.
        self.ports: Final[list[Port | None]] = [None] * 32
        self.weights: dict[int, int] = {}  # For each built-in interpolation, the bit of its i and j.
        old = self.old
        for v in selection.inputs:
            if old.detail(v) == p.INTERPOLATE_SECOND:
                weights = self._own_weights(v)
                if weights >= 0:
                    self.weights[v] = weights
                    self.uses[self._location(v)] |= 1 << weights
                    selection.hoist(v)
        remaining = [v for v in selection.inputs if selection.uses[v] and not selection.hoisted[v]]
        self.weighs = any(old.detail(v) == p.BARYCENTRIC for v in remaining) and weights_matter(
            selection, guest.wakes_helpers
        )
        for v in remaining:
            if old.detail(v) != p.BARYCENTRIC:
                flat = old.detail(v) == p.INTERPOLATE_MOVE and old.imm(v) >> p.MOVE_SHIFT == p.P0
                self.uses[self._location(v)] |= _FLAT_USE if flat else _VERTEX_USE

    def _location(self, v: Value) -> i64:
        return input_of(self.guest, self.old.imm(v) >> 2 & 63).location

    def _seen(self, v: Value, second: Value) -> Value:
        if placeholder(self.old, v) >= 0:
            return v
        conditions = self.selection.conditions()
        return conditions.as_seen(v, conditions.wanted(second, self.old.arg(second, 2)))

    def _own_weights(self, second: Value) -> i64:
        old = self.old
        j, first = self._seen(old.arg(second, 0), second), self._seen(old.arg(second, 1), second)
        if placeholder(old, first) != p.INTERPOLATE_FIRST or old.imm(first) != old.imm(second):
            return -1
        i = self._seen(old.arg(first, 0), second)
        if placeholder(old, i) != p.BARYCENTRIC or placeholder(old, j) != p.BARYCENTRIC:
            return -1
        if old.imm(i) & 1 or old.imm(j) != old.imm(i) + 1 or input_of(self.guest, old.imm(second) >> 2).raw:
            return -1
        return old.imm(i) >> 1

    def _port(self, v: Value) -> Port:
        location = self._location(v)
        port = self.ports[location]
        if port is not None:
            return port
        port = self.ports[location] = self.b.shader.add_port(False, location)
        uses = self.uses[location]
        if uses == _FLAT_USE:
            port.interpolation = ports.FLAT
            port.per_primitive = input_of(self.guest, self.old.imm(v) >> 2 & 63).per_primitive
        elif not uses & ~_PERSPECTIVE_USES or not uses & ~_LINEAR_USES:
            port.interpolation = ports.LINEAR if uses & _LINEAR_USES else ports.SMOOTH
            places = uses | uses >> _LINEAR
            if places & 7 == 1 << _AT_CENTROID:
                port.sampling = ports.AT_CENTROID
            elif places & 7 == 1 << _AT_SAMPLE:
                port.sampling = ports.AT_SAMPLE
        else:
            self._need_barycentrics(f"reads the vertices of parameter {location}, or interpolates it in two ways")
            port.interpolation, port.vertices = ports.PER_VERTEX, 3
        return port

    def _need_barycentrics(self, cause: str) -> None:
        if not self.guest.job.barycentrics:
            raise TranslationError(f"{cause}, and the host has no `barycentrics`", self.b.origin)

    def _at(self, port: Port, component: i64, weights: i64) -> Value:
        b, place = self.b, weights & 3
        if place == _AT_CENTRE or port.sampling != ports.AT_CENTRE:
            return b.load_input(port, component)
        return b.interpolate(port, component, b.builtin(ports.SAMPLE_ID) if place == _AT_SAMPLE else NONE)

    def _weight(self, weights: i64, vertex: i64) -> Value:
        if weights == _LINE_STIPPLE:
            raise TranslationError("reads the line stipple coordinate, which no host has", self.b.origin)
        self._need_barycentrics("uses barycentrics as data")
        builtin = ports.BARYCENTRICS_LINEAR if weights & _LINEAR else ports.BARYCENTRICS
        return self._at(self.b.shader.builtin(builtin), vertex, weights)

    def _vertex(self, v: Value, vertex: i64) -> Value:
        b, port, form = self.b, self._port(v), self.old.imm(v)
        word = b.load_input(port, form & 3, b.const(vertex) if port.vertices else NONE)
        return b.half(word, 1 if form & p.HIGH_HALF else 0) if form & p.HALF_ATTRIBUTE else word

    def _slope(self, v: Value, vertex: i64) -> Value:
        if input_of(self.guest, self.old.imm(v) >> 2 & 63).raw:
            return self._vertex(v, vertex)
        return self.b.fsub(self._vertex(v, vertex), self._vertex(v, 0))

    def replace(self, copier: Rewriter, v: Value) -> Value:
        b, old = self.b, self.old
        kind, form = old.detail(v), old.imm(v)
        if kind == p.BARYCENTRIC:
            return self._weight(form >> 1, 1 + (form & 1)) if self.weighs else ZERO
        if kind == p.INTERPOLATE_MOVE:
            which = form >> p.MOVE_SHIFT
            return self._vertex(v, 0) if which == p.P0 else self._slope(v, which + 1)
        if kind == p.INTERPOLATE_FIRST:
            return b.ffma(self._slope(v, 1), copier.operand(v, 0), self._vertex(v, 0))
        weights: i64 = self.weights.get(v, -1)
        if weights < 0:
            return b.ffma(self._slope(v, 2), copier.operand(v, 0), copier.operand(v, 1))
        port = self._port(v)
        if port.interpolation != ports.PER_VERTEX:
            return self._at(port, form & 3, weights)
        first = b.ffma(self._slope(v, 1), self._weight(weights, 1), self._vertex(v, 0))
        return b.ffma(self._slope(v, 2), self._weight(weights, 2), first)
