"""Puts vectors back together: scalar values that do the same thing become the lanes of one pack.

A column is one to four values that are read together, padded with NONE. A function is swept backwards. Each column
that is read is a wish that its values be a pack. A pack is written where its last member was, so a value can join only
once all its users have been swept: that alone keeps the code in a valid order.
"""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.backends.glsl.facts import ALIASED, MERGED, TRANSPARENT, Facts
from shaderlift.backends.glsl.forms import FORMS, MUST_BE_SCALAR, Form
from shaderlift.backends.glsl.kinds import BOOL
from shaderlift.backends.glsl.module import Module
from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Function, Value
from shaderlift.ir.ops import NONE

_SIBLING_REACH: Final = 32  # How far back the other lanes of one guest instruction are looked for.


class Packs(Facts):
    def __init__(self, module: Module, fn: Function) -> None:
        super().__init__(module, fn)
        self.columns = vec[i64]([0] * 4)  # Four values each; a column is named by where it starts.
        self.members = vec[i64]([0] * fn.size)  # A pack's column, under its source.
        self.wish: Final = vec[i64]([0] * fn.size)  # The widest column that reads the value.
        self.unswept: Final = self.uses[:]
        self.found: Final = vec[i64]([0] * 4)

    def add_column(self, a: Value, b: Value, c: Value, d: Value) -> i64:
        column = len(self.columns)
        self.columns = append(append(append(append(self.columns, a), b), c), d)
        return column

    def member(self, source: Value, lane: i64) -> Value:
        column = self.members[source]
        return self.columns[column + lane] if column else source if lane == 0 else i64(NONE)

    def operand(self, v: Value, position: i64) -> Value:
        return self.fn.arg(v, position) if v else v

    def column_width(self, column: i64) -> i64:
        return 4 if self.columns[column + 3] else 3 if self.columns[column + 2] else 2 if column else 0

    def pack(self, v: Value, form: Form) -> None:
        """Makes a pack that ends with `v`, if there is a good one."""
        fn, found = self.fn, self.found
        wish = self.wish[v]
        count: i64 = 0
        for lane in range(self.column_width(wish)):
            u = self.columns[wish + lane]
            if (u == v or self._can_join(u, v)) and not self._is_found(u, count):
                found[count] = u
                count += 1
        if count > 1 and self._is_worthwhile(count, form):
            self._make_pack(v, count)
            return
        origin = fn.origin(v)
        found[0] = v
        count = 1
        for u in range(v - 1, max(v - _SIBLING_REACH, 0), -1):
            if fn.origin(u) != origin and not fn.is_const(u):
                break
            if count < 4 and not self.wish[u] and self._can_join(u, v):
                for lane in range(count, 0, -1):
                    found[lane] = found[lane - 1]
                found[0] = u
                count += 1
        if count > 1 and self._is_worthwhile(count, form):
            self._make_pack(v, count)

    def _is_found(self, u: Value, count: i64) -> bool:
        for lane in range(count):
            if self.found[lane] == u:
                return True
        return False

    def _can_join(self, u: Value, v: Value) -> bool:
        fn = self.fn
        if fn.head(u) != fn.head(v) or u > v or not self.uses[u] or self.unswept[u] or self.flags[u] & MERGED:
            return False
        if TRAITS[fn.op(v)] & ops.CONVERGENT and self.epoch[u] != self.epoch[v]:
            return False
        return fn.scope(u) == fn.scope(v) and self.real_kind(fn.arg(u, 0)) == self.real_kind(fn.arg(v, 0))

    def _is_worthwhile(self, count: i64, form: Form) -> bool:
        """Whether the operands of the values found are vectors too, more than they would have to be gathered."""
        fn, found = self.fn, self.found
        leader = found[0]
        natural: i64 = 0
        gathered: i64 = 0
        varies = False
        for position in range(len(form.operands)):
            first = fn.arg(leader, position)
            same = one_source = True
            alike = fn.is_const(first) or not self.flags[first] & TRANSPARENT
            for lane in range(1, count):
                operand = fn.arg(found[lane], position)
                same = same and operand == first
                one_source = one_source and self.source[operand] == self.source[first]
                alike = alike and fn.head(operand) == fn.head(first)
            if same:
                continue
            if form.operands[position] & MUST_BE_SCALAR:
                return False
            if fn.op(leader) == ops.SELECT and self.kind[leader] == BOOL:
                return False
            varies = True
            if one_source or (alike and not fn.is_const(first) and self._may_pack(first)):
                natural += 1
            elif not (alike and fn.is_const(first)):
                gathered += 1
        one_instruction = fn.origin(leader) == fn.origin(found[1])
        return varies and (gathered == 0 or natural > gathered or (one_instruction and gathered <= natural + 1))

    def _may_pack(self, v: Value) -> bool:
        form = FORMS[self.fn.op(v)]
        return self.fn.op(v) == ops.PHI or (form is not None and form.packs)

    def _make_pack(self, source: Value, count: i64) -> None:
        found = self.found
        for lane in range(count):
            u = found[lane]
            self.source[u] = source
            self.lane[u] = lane
            self.kind[u] = self.kind[source]
            if u != source:
                self.flags[u] |= MERGED
        self.width[source] = count
        self.members[source] = self.add_column(
            found[0], found[1], found[2] if count > 2 else NONE, found[3] if count > 3 else NONE
        )

    def pack_stores(self, v: Value) -> None:
        """Joins the stores before `v` that fill other components of its output."""
        fn, found = self.fn, self.found
        if self.shader.ports[fn.imm(v)].is_array():
            return
        for lane in range(4):
            found[lane] = NONE
        u = v
        while u and not found[fn.detail(u)] and fn.arg(u, 0) == fn.arg(v, 0):
            found[fn.detail(u)] = u
            u = self.link[u]
        while u and found[fn.detail(u)] and fn.arg(u, 0) == fn.arg(v, 0) and fn.is_const(fn.arg(u, 1)):
            self.flags[u] |= MERGED  # A default that the code overwrites.
            u = self.link[u]
        count: i64 = 0
        for lane in range(4):
            if found[lane]:
                found[count] = found[lane]
                count += 1
        if count > 1:
            self._make_pack(v, count)

    def pack_phis(self, marker: Value) -> None:
        """By wishes, and then neighbours that one guest instruction feeds."""
        fn, found = self.fn, self.found
        for position in range(fn.count(marker)):
            phi = fn.arg(marker, position)
            if not self._is_free_phi(phi, marker):
                continue
            wish = self.wish[phi]
            count: i64 = 0
            for lane in range(self.column_width(wish)):
                u = self.columns[wish + lane]
                if self._is_free_phi(u, marker) and fn.type(u) == fn.type(phi) and not self._is_found(u, count):
                    found[count] = u
                    count += 1
            if count < 2:
                count = self._find_neighbours(marker, position)
            if count > 1:
                self._make_pack(found[0], count)

    def _is_free_phi(self, v: Value, marker: Value) -> bool:
        fn = self.fn
        if fn.op(v) != ops.PHI or fn.imm(v) != marker or not self.uses[v] or fn.type(v) == ops.BOOL:
            return False
        return not self.flags[v] & (MERGED | ALIASED) and not self.members[v]

    def _find_neighbours(self, marker: Value, position: i64) -> i64:
        fn = self.fn
        phi = self.found[0] = fn.arg(marker, position)
        feeder = self._feeder(phi)
        count: i64 = 1
        while feeder and count < 4 and position + count < fn.count(marker):
            u = fn.arg(marker, position + count)
            if not self._is_free_phi(u, marker) or fn.type(u) != fn.type(phi):
                break
            other = self._feeder(u)
            if fn.origin(other) != fn.origin(feeder) or fn.head(other) != fn.head(feeder):
                break
            self.found[count] = u
            count += 1
        return count

    def _feeder(self, phi: Value) -> Value:
        """The latest value that flows into a phi, seen through a few other phis."""
        fn = self.fn
        for _ in range(3):
            latest: Value = NONE
            for position in range(fn.count(phi)):
                if fn.arg(phi, position) != phi and not fn.is_const(fn.arg(phi, position)):
                    latest = max(latest, fn.arg(phi, position))
            if fn.op(latest) != ops.PHI:
                return latest
            phi = latest
        return NONE
