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
from shaderlift.ir import ops, ports
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE
from shaderlift.ir.ports import Port
from shaderlift.ir.rewrite import Rewriter

# Bits of SPI_PS_INPUT_ADDR.
_AT_SAMPLE: Final = 0
_AT_CENTRE: Final = 1
_AT_CENTROID: Final = 2
_LINEAR: Final = 4
LINE_STIPPLE: Final = 7
_PERSPECTIVE_USES: Final = 0x7
_LINEAR_USES: Final = 0x70
_FLAT_USE: Final = 0x100
_VERTEX_USE: Final = 0x200
_P0: Final = 2
_DEPTH: Final = 3


def _settles(fn: Function, known: Value, truth: bool, condition: Value, depth: i64) -> i64:
    """What one condition's truth says of another's: 1, 0, or -1 for nothing."""
    if fn.op(known) == ops.NOT:
        known, truth = fn.arg(known, 0), not truth
    if known == condition:
        return 1 if truth else 0
    if depth and fn.op(known) == (ops.AND if truth else ops.OR):
        first = _settles(fn, fn.arg(known, 0), truth, condition, depth - 1)
        return first if first >= 0 else _settles(fn, fn.arg(known, 1), truth, condition, depth - 1)
    return -1


def _truth_at(fn: Function, condition: Value, at: Value, depth: i64) -> i64:
    """What the ifs around an op say of a condition."""
    if fn.op(condition) == ops.NOT:
        inner = _truth_at(fn, fn.arg(condition, 0), at, depth)
        return inner if inner < 0 else 1 - inner
    scope = fn.scope(at)
    while scope:
        op = fn.op(scope)
        opener = scope if op == ops.IF or op == ops.LOOP else fn.imm(scope)
        if op == ops.IF or op == ops.ELSE:
            settled = _settles(fn, fn.arg(opener, 0), op == ops.IF, condition, _DEPTH)
            if settled >= 0:
                return settled
        scope = fn.scope(opener)
    if depth and fn.op(condition) == ops.AND:
        for side in range(2):
            if _truth_at(fn, fn.arg(condition, side), at, depth - 1) == 0:
                return 0
    return -1


def _as_seen(fn: Function, v: Value, at: Value) -> Value:
    """`v` in the lanes that run an op. One arm of a mask may overwrite i and j, and the other still use them."""
    while True:
        v = fn.source(v)
        if fn.op(v) == ops.SELECT:
            condition, first = fn.arg(v, 0), 1
        elif fn.op(v) == ops.PHI and fn.op(fn.imm(v)) == ops.END_IF and fn.count(v) == 2:
            condition, first = fn.arg(fn.imm(fn.imm(v)), 0), 0
        else:
            return v
        truth = _truth_at(fn, condition, at, _DEPTH)
        if truth < 0:
            return v
        v = fn.arg(v, first + 1 - truth)


@final
class Attributes:
    def __init__(self, b: Builder, guest: Guest, selection: Selection) -> None:
        self.b = b
        self.guest = guest
        self.old = selection.fn
        self.uses = vec[i64]([0] * 32)  # By location.
        self.ports: list[Port | None] = [None] * 32
        self.weights: dict[int, int] = {}  # For each built-in interpolation, the bit of its i and j.
        old = self.old
        for v in selection.inputs:
            if old.detail(v) == p.INTERPOLATE_SECOND:
                weights = self._own_weights(v)
                if weights >= 0:
                    self.weights[v] = weights
                    self.uses[self._location(v)] |= 1 << weights
                    selection.hoist(v)
        for v in selection.inputs:
            if selection.uses[v] and not selection.hoisted[v] and old.detail(v) != p.BARYCENTRIC:
                flat = old.detail(v) == p.INTERPOLATE_MOVE and old.imm(v) >> p.MOVE_SHIFT == _P0
                self.uses[self._location(v)] |= _FLAT_USE if flat else _VERTEX_USE

    def _location(self, v: Value) -> i64:
        return input_of(self.guest, self.old.imm(v) >> 2 & 63).location

    def _own_weights(self, second: Value) -> i64:
        old = self.old
        j, first = _as_seen(old, old.arg(second, 0), second), _as_seen(old, old.arg(second, 1), second)
        # What inactive lanes held before the first half does not matter to the second.
        while old.op(first) == ops.SELECT:
            side: i64 = 1 if placeholder(old, old.arg(first, 1)) == p.INTERPOLATE_FIRST else 2
            first = old.arg(first, side)
        if placeholder(old, first) != p.INTERPOLATE_FIRST or old.imm(first) != old.imm(second):
            return -1
        i = _as_seen(old, old.arg(first, 0), first)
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
        if weights == LINE_STIPPLE:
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
            return self._weight(form >> 1, 1 + (form & 1))
        if kind == p.INTERPOLATE_MOVE:
            which = form >> p.MOVE_SHIFT
            return self._vertex(v, 0) if which == _P0 else self._slope(v, which + 1)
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
