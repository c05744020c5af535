"""Boolean functions as reduced ordered binary decision diagrams (Bryant, 1986), so that equal means identical.

Newer atoms are nearer the root, which makes narrowing a mask cheap. Work is limited: past the budget every result is
meaningless and `exhausted` is set.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

Truth = i64

NEVER: Final = 0
ALWAYS: Final = 1

# Flags of an atom. A function has those of the atoms that it depends on.
VARYING: Final = 1  # Lanes may disagree on it.
UNSURE: Final = 2  # The wave and the lone lane may disagree on it.
WALKED: Final = 4  # It stands for something that happens on one of a vote's two ways.

_LARGE: Final = 64
_DEEPEST_CARE: Final = 100
_LARGEST_CACHE: Final = 4096  # Results are reused soon or never.
_MOST_DEPTH: Final = 300
_MOST_NODES: Final = (1 << 20) - 4
_RESTRICT: Final = (1 << 20) - 1  # In place of a third operand, in the cache's keys.
_EXISTS: Final = (1 << 20) - 2


@final
class Logic:
    def __init__(self, budget: i64) -> None:
        self.budget = budget
        self.exhausted = False
        self.atoms: i64 = 0
        self._nodes = vec[i64]([0, 0])  # atom << 40 | high << 20 | low
        self._flags = vec[i64]([0, 0])
        self._sizes = vec[i64]([0, 0])  # As a tree, up to just past _LARGE.
        self._atom_flags = vec[i64]([0])
        self._unique = vec[i64]([0] * 128)
        self._cache = vec[i64]([0] * 256)  # Keys and results in turn; a collision replaces the entry.

    def spend(self, steps: i64) -> None:
        self.budget -= steps
        if self.budget < 0:
            self.exhausted = True

    def atom(self, flags: i64) -> Truth:
        self.atoms += 1
        self._atom_flags = append(self._atom_flags, flags)
        return self._node(self.atoms, ALWAYS, NEVER)

    def flags(self, f: Truth) -> i64:
        return self._flags[f]

    def is_large(self, f: Truth) -> bool:
        """Whether it is better forgotten: masks are small functions, and junk in registers makes large ones."""
        return self._sizes[f] > _LARGE

    def size(self, f: Truth) -> i64:
        return self._sizes[f]

    def newest(self, f: Truth) -> i64:
        """The number of the newest atom that it depends on; atoms count from 1."""
        return self._nodes[f] >> 40

    def not_(self, f: Truth) -> Truth:
        return self._choose(f, NEVER, ALWAYS, 0)

    def and_(self, f: Truth, g: Truth) -> Truth:
        return self._choose(f, g, NEVER, 0)

    def or_(self, f: Truth, g: Truth) -> Truth:
        return self._choose(f, ALWAYS, g, 0)

    def xor(self, f: Truth, g: Truth) -> Truth:
        return self._choose(f, self.not_(g), g, 0)

    def without(self, f: Truth, g: Truth) -> Truth:
        return self._choose(g, NEVER, f, 0)

    def choose(self, f: Truth, g: Truth, h: Truth) -> Truth:
        return self._choose(f, g, h, 0)

    def given(self, f: Truth, care: Truth) -> Truth:
        """A simple function that equals `f` where `care` holds; a constant if there is one (Coudert and Madre)."""
        return f if f <= ALWAYS or care == ALWAYS else self._restrict(f, care, 0)

    def exists(self, f: Truth, flag: i64) -> Truth:
        """Where `f` holds for some values of the atoms that have the flag."""
        return self._exists(f, flag, 0)

    def _branch(self, f: Truth, atom: i64, shift: i64) -> Truth:
        node = self._nodes[f]
        return node >> shift & 0xFFFFF if node >> 40 == atom else f

    def _slot(self, key: i64) -> i64:
        return _mixed(key) * 2 & len(self._cache) - 1

    def _remember(self, key: i64, result: Truth) -> Truth:
        slot = self._slot(key)
        self._cache[slot] = key
        self._cache[slot + 1] = result
        return result

    def _is_spent(self, depth: i64) -> bool:
        self.budget -= 1
        if self.budget < 0 or depth > _MOST_DEPTH:
            self.exhausted = True
        return self.exhausted

    def _choose(self, f: Truth, g: Truth, h: Truth, depth: i64) -> Truth:
        if f <= ALWAYS:
            return g if f else h
        g = i64(ALWAYS) if g == f else g
        h = i64(NEVER) if h == f else h
        if g == h or (g == ALWAYS and h == NEVER):
            return g if g == h else f
        key = f << 40 | g << 20 | h
        slot = self._slot(key)
        if self._cache[slot] == key:
            return self._cache[slot + 1]
        if self._is_spent(depth):
            return NEVER
        atom = max(self.newest(f), max(self.newest(g), self.newest(h)))
        high = self._choose(self._branch(f, atom, 20), self._branch(g, atom, 20), self._branch(h, atom, 20), depth + 1)
        low = self._choose(self._branch(f, atom, 0), self._branch(g, atom, 0), self._branch(h, atom, 0), depth + 1)
        return self._remember(key, self._node(atom, high, low))

    def _restrict(self, f: Truth, care: Truth, depth: i64) -> Truth:
        if f <= ALWAYS or care <= ALWAYS or f == care:
            return i64(ALWAYS) if f == care and f != NEVER else f
        if depth > _DEEPEST_CARE:
            return f
        key = f << 40 | care << 20 | _RESTRICT
        slot = self._slot(key)
        if self._cache[slot] == key:
            return self._cache[slot + 1]
        if self._is_spent(depth):
            return NEVER
        atom = max(self.newest(f), self.newest(care))
        care_high, care_low = self._branch(care, atom, 20), self._branch(care, atom, 0)
        high, low = self._branch(f, atom, 20), self._branch(f, atom, 0)
        if high == low:
            found = self._restrict(f, self._choose(care_high, ALWAYS, care_low, depth + 1), depth + 1)
        elif care_high == NEVER:
            found = self._restrict(low, care_low, depth + 1)
        elif care_low == NEVER:
            found = self._restrict(high, care_high, depth + 1)
        else:
            found = self._node(
                atom, self._restrict(high, care_high, depth + 1), self._restrict(low, care_low, depth + 1)
            )
        return self._remember(key, found)

    def _exists(self, f: Truth, flag: i64, depth: i64) -> Truth:
        if not self._flags[f] & flag:
            return f
        key = f << 40 | flag << 20 | _EXISTS
        slot = self._slot(key)
        if self._cache[slot] == key:
            return self._cache[slot + 1]
        if self._is_spent(depth):
            return NEVER
        atom = self.newest(f)
        high = self._exists(self._branch(f, atom, 20), flag, depth + 1)
        low = self._exists(self._branch(f, atom, 0), flag, depth + 1)
        found = (
            self._choose(high, ALWAYS, low, depth + 1) if self._atom_flags[atom] & flag else self._node(atom, high, low)
        )
        return self._remember(key, found)

    def _node(self, atom: i64, high: Truth, low: Truth) -> Truth:
        if high == low:
            return low
        if len(self._nodes) >= _MOST_NODES:
            self.exhausted = True
            return NEVER
        node = atom << 40 | high << 20 | low
        slot = self._place(node)
        found = self._unique[slot]
        if found:
            return found
        found = self._unique[slot] = len(self._nodes)
        self._nodes = append(self._nodes, node)
        self._flags = append(self._flags, self._atom_flags[atom] | self._flags[high] | self._flags[low])
        self._sizes = append(self._sizes, min(self._sizes[high] + self._sizes[low], _LARGE) + 1)
        if 2 * found > len(self._unique):
            self._grow()
        return found

    def _place(self, node: i64) -> i64:
        mask = len(self._unique) - 1
        slot = _mixed(node) & mask
        while self._unique[slot] and self._nodes[self._unique[slot]] != node:
            slot = slot + 1 & mask
        return slot

    def _grow(self) -> None:
        self._unique = vec[i64]([0] * (4 * len(self._unique)))
        if len(self._cache) < _LARGEST_CACHE:
            self._cache = vec[i64]([0] * (2 * len(self._unique)))
        for f in range(2, len(self._nodes)):
            self._unique[self._place(self._nodes[f])] = f


def _mixed(key: i64) -> i64:
    return (key >> 40) * 0x9E3779B1 + (key >> 20 & 0xFFFFF) * 0x85EBCA6B + (key & 0xFFFFF) * 0xC2B2AE35 >> 12
