"""Boolean functions as reduced ordered binary decision diagrams, so that equal means identical.

They have complement edges (Brace, Rudell and Bryant, 1990): a function's low bit negates it. Newer atoms are nearer
the root, which makes narrowing a mask cheap. Work is limited: past the budget every result is meaningless and
`exhausted` is set.
"""

from typing import Final, final

from librt.vecs import extend
from mypy_extensions import i64

from shaderlift.ir.function import zeros

Truth = i64

NEVER: Final[i64] = 0
ALWAYS: Final[i64] = 1

# Flags of an atom. A function has those of the atoms that it depends on.
VARYING: Final[i64] = 1  # Lanes may disagree on it.
UNSURE: Final[i64] = 2  # The wave and the lone lane may disagree on it.
WALKED: Final[i64] = 4  # It stands for something that happens on one of a vote's two ways.

# A node is two words, at its function and at that function's negation. The first is atom << 42 | high << 21 | low,
# where `low` is not negated. The second is its size as a tree, its flags, and a hash of the set of its atoms.
_EDGE: Final[i64] = (1 << 21) - 1
_SIZE: Final[i64] = 0xFF
_FLAGS_SHIFT: Final[i64] = 8
_ATOMS_SHIFT: Final[i64] = 11
_ATOM_BITS: Final[i64] = 51

_LARGE: Final[i64] = 64
_DEEPEST_CARE: Final[i64] = 100
_LARGEST_CACHE: Final[i64] = 4096  # Results are reused soon or never.
_MOST_DEPTH: Final[i64] = 300
_MOST_WORDS: Final[i64] = 1 << 21
_RESTRICT: Final[i64] = _EDGE  # In place of a third operand, in the cache's keys.
_EXISTS: Final[i64] = _EDGE - 1


@final
class Logic:
    def __init__(self, budget: i64, expected_nodes: i64) -> None:
        self.budget = budget
        self.exhausted = False
        self.last_atom: Truth = NEVER  # Atoms rise as they are made.
        words: i64 = 128
        while words < min(2 * expected_nodes, _MOST_WORDS):
            words *= 2
        self._nodes = zeros(words)
        self._used: i64 = 2
        self._unique = zeros(words)  # Open addressing, for all nodes but atoms.
        self._cache = zeros(min(words, _LARGEST_CACHE))  # Keys and results in turn; a collision replaces.

    def spend(self, steps: i64) -> None:
        self.budget -= steps
        if self.budget < 0:
            self.exhausted = True

    def atom(self, flags: i64) -> Truth:
        atom = self._used
        about = 1 << _ATOMS_SHIFT + (atom >> 1) % _ATOM_BITS | flags << _FLAGS_SHIFT | 1
        self.last_atom = self._add(atom << 42 | ALWAYS << 21 | NEVER, about)
        return self.last_atom

    def flags(self, f: Truth) -> i64:
        return self._about(f) >> _FLAGS_SHIFT & VARYING + UNSURE + WALKED

    def size(self, f: Truth) -> i64:
        """As a tree, up to just past where it is large."""
        return self._about(f) & _SIZE

    def is_large(self, f: Truth) -> bool:
        """Whether it is better forgotten: masks are small functions, and junk in registers makes large ones."""
        return self.size(f) > _LARGE

    def newest(self, f: Truth) -> Truth:
        """The newest atom that it depends on."""
        return self._root(f) >> 42

    def not_(self, f: Truth) -> Truth:
        return f ^ 1

    def and_(self, f: Truth, g: Truth) -> Truth:
        return self._choose(f, g, NEVER, 0)

    def or_(self, f: Truth, g: Truth) -> Truth:
        return self._choose(f, ALWAYS, g, 0)

    def xor(self, f: Truth, g: Truth) -> Truth:
        return self._choose(f, g ^ 1, g, 0)

    def without(self, f: Truth, g: Truth) -> Truth:
        return self._choose(f, g ^ 1, NEVER, 0)

    def choose(self, f: Truth, g: Truth, h: Truth) -> Truth:
        return self._choose(f, g, h, 0)

    def given(self, f: Truth, care: Truth) -> Truth:
        """A simple function that equals `f` where `care` holds; a constant if there is one (Coudert and Madre)."""
        return self._restrict(f, care, 0)

    def exists(self, f: Truth, flag: i64) -> Truth:
        """Where `f` holds for some values of the atoms that have the flag."""
        return self._exists(f, flag, 0) if self.flags(f) & flag else f

    def _root(self, f: Truth) -> i64:
        at = f & -2
        return self._nodes[at]

    def _about(self, f: Truth) -> i64:
        at = f | 1
        return self._nodes[at]

    def _slot(self, x: i64, y: i64, z: i64) -> i64:
        return _mixed(x, y, z) & len(self._cache) - 2

    def _recall(self, slot: i64, key: i64, depth: i64) -> Truth:
        """A result that the cache has, or -1 if it is to be worked out, which is charged for."""
        if self._cache[slot] == key:
            slot += 1
            return self._cache[slot]
        self.budget -= 1
        if self.budget < 0 or depth > _MOST_DEPTH:
            self.exhausted = True
        return NEVER if self.exhausted else i64(-1)

    def _remember(self, slot: i64, key: i64, result: Truth) -> None:
        cache = self._cache
        cache[slot] = key
        cache[slot + 1] = result

    def _choose(self, f: Truth, g: Truth, h: Truth, depth: i64) -> Truth:
        if f <= ALWAYS:
            return g if f else h
        if g ^ f <= 1:
            g = g ^ f ^ 1
        if h ^ f <= 1:
            h ^= f
        if g == h:
            return g
        return f ^ h if g | h == 1 else self._expand_choice(f, g, h, depth)

    def _expand_choice(self, f: Truth, g: Truth, h: Truth, depth: i64) -> Truth:
        if f & 1:
            f, g, h = f ^ 1, h, g
        f_root, g_root, h_root = self._root(f), self._root(g), self._root(h)
        atom = max(g_root, h_root) >> 42
        if f_root >> 42 == f and f > atom:
            return self._node(f, g, h)
        key, slot = f << 42 | g << 21 | h, self._slot(f, g, h)
        found = self._recall(slot, key, depth)
        if found < 0:
            atom = max(atom, f_root >> 42)
            depth += 1
            high = self._choose(_high(f, f_root, atom), _high(g, g_root, atom), _high(h, h_root, atom), depth)
            low = self._choose(_low(f, f_root, atom), _low(g, g_root, atom), _low(h, h_root, atom), depth)
            found = self._node(atom, high, low)
            self._remember(slot, key, found)
        return found

    def _restrict(self, f: Truth, care: Truth, depth: i64) -> Truth:
        if f <= ALWAYS or care <= ALWAYS:
            return f
        if f ^ care <= 1:
            return f ^ care ^ 1
        if not (self._about(f) & self._about(care)) >> _ATOMS_SHIFT or depth > _DEEPEST_CARE:
            return f
        return self._expand_restriction(f & -2, care, depth + 1) ^ f & 1

    def _expand_restriction(self, f: Truth, care: Truth, depth: i64) -> Truth:
        key, slot = f << 42 | care << 21 | _RESTRICT, self._slot(f, care, _RESTRICT)
        found = self._recall(slot, key, depth)
        if found >= 0:
            return found
        root, care_root = self._root(f), self._root(care)
        atom = max(root, care_root) >> 42
        care_high, care_low = _high(care, care_root, atom), _low(care, care_root, atom)
        high, low = _high(f, root, atom), _low(f, root, atom)
        if care_high == NEVER:
            found = self._restrict(low, care_low, depth)
        elif care_low == NEVER:
            found = self._restrict(high, care_high, depth)
        elif high == low:
            found = self._restrict(f, self._choose(care_high, ALWAYS, care_low, depth), depth)
        else:
            found = self._node(atom, self._restrict(high, care_high, depth), self._restrict(low, care_low, depth))
        self._remember(slot, key, found)
        return found

    def _exists(self, f: Truth, flag: i64, depth: i64) -> Truth:
        if not self.flags(f) & flag:
            return f
        key, slot = f << 42 | flag << 21 | _EXISTS, self._slot(f, flag, _EXISTS)
        found = self._recall(slot, key, depth)
        if found < 0:
            root = self._root(f)
            atom = root >> 42
            depth += 1
            high, low = self._exists(_high(f, root, atom), flag, depth), self._exists(_low(f, root, atom), flag, depth)
            found = self._choose(high, ALWAYS, low, depth) if self.flags(atom) & flag else self._node(atom, high, low)
            self._remember(slot, key, found)
        return found

    def _node(self, atom: Truth, high: Truth, low: Truth) -> Truth:
        if high == low:
            return low
        negated = low & 1
        if high | low == 1:
            return atom ^ negated
        high, low = high ^ negated, low ^ negated
        root = atom << 42 | high << 21 | low
        slot = self._place(root)
        found = self._unique[slot]
        if not found and not self.exhausted:
            self._unique[slot] = self._used
            about_high, about_low = self._about(high), self._about(low)
            size = min((about_high & _SIZE) + (about_low & _SIZE), _LARGE) + 1
            found = self._add(root, (self._about(atom) | about_high | about_low) & ~_SIZE | size)
        return found ^ negated

    def _place(self, root: i64) -> i64:
        mask = len(self._unique) - 1
        slot = _mixed(root >> 42, root >> 21 & _EDGE, root & _EDGE) & mask
        while (node := self._unique[slot]) and self._nodes[node] != root:
            slot = slot + 1 & mask
        return slot

    def _add(self, root: i64, about: i64) -> Truth:
        nodes, f = self._nodes, self._used
        nodes[f] = root
        nodes[f + 1] = about
        self._used = f + 2
        if f + 4 == len(nodes):
            self._grow()
        return f

    def _grow(self) -> None:
        words = len(self._nodes)
        if words == _MOST_WORDS:
            self.exhausted = True
            self._used -= 2
            return
        self._nodes = extend(self._nodes, zeros(words))
        self._unique = zeros(2 * words)
        if words < _LARGEST_CACHE:
            self._cache = zeros(2 * words)
        for f in range(2, self._used, 2):
            if self.newest(f) != f:
                self._unique[self._place(self._nodes[f])] = f


def _high(f: Truth, root: i64, atom: Truth) -> Truth:
    return root >> 21 & _EDGE ^ f & 1 if root >> 42 == atom else f


def _low(f: Truth, root: i64, atom: Truth) -> Truth:
    return root & _EDGE ^ f & 1 if root >> 42 == atom else f


def _mixed(x: i64, y: i64, z: i64) -> i64:
    return x * 0x9E3779B1 + y * 0x85EBCA6B + z * 0xC2B2AE35 >> 14
