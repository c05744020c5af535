"""Follows a handle in a register back to the words of the constant banks that it was made of.

Compilers join a texture and a sampler with any mix of OR, AND, LOP3 and BFI. So each of the handle's two fields is
worked out as a truth table over the few words involved. A select or a phi on the way splits the search in several.
"""

from typing import Final, final

from librt.strings import read_u32_le
from mypy_extensions import i64

from shaderlift.frontends.nvidia import abi
from shaderlift.frontends.nvidia.guesses import forwarded, is_open_phi
from shaderlift.frontends.nvidia.handle import (
    ONE_WORD,
    ORED,
    SAMPLER_NUMBER,
    SAMPLER_NUMBER_IN_BANK,
    TEXTURE_BITS,
    TEXTURE_MASK,
    Handle,
)
from shaderlift.frontends.nvidia.program import Program
from shaderlift.ir import ops
from shaderlift.ir.function import ALL_BITS, Function, Value
from shaderlift.ir.ops import NONE
from shaderlift.ir.shader import Shader

MOST_HANDLES: Final = 16
_MOST_STEPS: Final = 2000
_MOST_DEPTH: Final = 8
_BANK_BYTES: Final = 0x10000

_TABLES: Final = (0xAAAA, 0xCCCC, 0xF0F0, 0xFF00)
_ALL: Final = 0xFFFF

# In place of a value or a table.
_LOST: Final = -1
_SPLIT: Final = -2
_NOTHING: Final = -3  # This way leads round a loop, to handles that another way finds.

# Kinds of leaf.
_WORD: Final = 0
_SHIFTED_WORD: Final = 1
_NUMBER: Final = 2


@final
class _Leaf:
    def __init__(self, kind: i64, bank: i64, word: i64, dynamic: Value) -> None:
        self.kind = kind
        self.bank = bank
        self.word = word
        self.dynamic = dynamic


@final
class Path:
    """A handle, and the conditions under which the register holds it: pairs of a boolean and 0 if it is true."""

    def __init__(self, handle: Handle, choices: list[tuple[Value, i64]]) -> None:
        self.handle = handle
        self.choices: Final = choices


@final
class Trace:
    """One search. `paths` is empty if the handle may come from somewhere unknown."""

    def __init__(
        self, shader: Shader, fn: Function, program: Program, v: Value, guard: Value, scope: Value, textures_only: bool
    ) -> None:
        self.shader: Final = shader
        self.fn: Final = fn
        self.program: Final = program
        self.value = v
        self.guard = guard
        self.scope = scope
        self.textures_only = textures_only
        self.paths: list[Path] = []
        self.open_phis: Final[list[Value]] = []  # Taken to be what they were before their loops.
        self.by_conditions = True  # The paths' conditions tell which handle the register holds.
        self._steps: i64 = 0
        self._choices: list[tuple[Value, i64]] = []
        self._leaves: list[_Leaf] = []
        self._in_earlier_trip = False  # Conditions had other values there, so none that is known applies.
        self._split_on: Value = NONE
        self._split_ways: i64 = 0
        if not self._search():
            self.paths = []

    def handles(self) -> list[Handle]:
        """Those of the paths, each once."""
        handles: list[Handle] = []
        for path in self.paths:
            if place_of(handles, path.handle) < 0:
                handles.append(path.handle)
        return handles

    def again(self) -> "Trace":
        """The same search, now that the loops are whole."""
        return Trace(self.shader, self.fn, self.program, self.value, self.guard, self.scope, self.textures_only)

    def _search(self) -> bool:
        pending: list[list[tuple[Value, i64]]] = [[]]
        while pending:
            self._choices = pending.pop()
            self._leaves = []
            texture = self._field(self.value, False, 0)
            sampler = texture if texture < 0 or self.textures_only else self._field(self.value, True, 0)
            if sampler == _SPLIT:
                if self._split_ways > 4 * MOST_HANDLES:
                    return False
                for way in range(self._split_ways):
                    pending.append([*self._choices, (self._split_on, way)])
            elif sampler == _LOST:
                return False
            elif sampler != _NOTHING and texture != 0:  # Texture 0 is a register that was never written.
                handle = self._handle(texture, sampler)
                if handle is None:
                    return False
                self.paths.append(Path(handle, self._choices))
        return True

    def _field(self, v: Value, sampler: bool, depth: i64) -> i64:
        """The truth table of the sampler's or the texture's bits of `v`."""
        in_earlier_trip = self._in_earlier_trip
        table = self._table(v, sampler, depth)
        self._in_earlier_trip = in_earlier_trip
        return table

    def _table(self, v: Value, sampler: bool, depth: i64) -> i64:
        fn = self.fn
        v = self._source(v) if depth < _MOST_DEPTH else i64(_LOST)
        if v < 0:
            return v
        op = fn.op(v)
        if op == ops.CONST:
            return self._number(fn.imm(v), sampler)
        if op == ops.LOAD_UNIFORM:
            return self._word(v, _WORD, sampler)
        if op == ops.INOT:
            table = self._field(fn.arg(v, 0), sampler, depth + 1)
            return table if table < 0 else table ^ _ALL
        if op == ops.SHL and fn.bits(fn.arg(v, 1)) == TEXTURE_BITS:
            return self._shifted(fn.arg(v, 0), depth) if sampler else i64(0)
        if op == ops.BFI:
            start, width = fn.bits(fn.arg(v, 2)), fn.bits(fn.arg(v, 3))
            if start == 0 and width == TEXTURE_BITS:
                return self._field(fn.arg(v, 0 if sampler else 1), sampler, depth + 1)
            if start == TEXTURE_BITS and width == 32 - TEXTURE_BITS:
                return self._shifted(fn.arg(v, 1), depth) if sampler else self._field(fn.arg(v, 0), False, depth + 1)
        if op == ops.IADD and not (fn.ones(fn.arg(v, 0)) & fn.ones(fn.arg(v, 1)) & TEXTURE_MASK):
            op = ops.IOR  # A sampler's number, scaled and added to a texture's.
        if op != ops.IOR and op != ops.IAND and op != ops.IXOR:
            return _LOST
        left = self._field(fn.arg(v, 0), sampler, depth + 1)
        right = left if left < 0 else self._field(fn.arg(v, 1), sampler, depth + 1)
        if right < 0:
            return right
        return left | right if op == ops.IOR else left & right if op == ops.IAND else left ^ right

    def _shifted(self, v: Value, depth: i64) -> i64:
        """The table of a sampler's number."""
        fn = self.fn
        v = self._source(v)
        if v < 0:
            return v
        if fn.is_const(v):
            return self._number(fn.imm(v) << TEXTURE_BITS & ALL_BITS, True)
        if fn.op(v) == ops.SHR and fn.bits(fn.arg(v, 1)) == TEXTURE_BITS:
            return self._field(fn.arg(v, 0), True, depth + 1)
        return self._word(v, _SHIFTED_WORD, True) if fn.op(v) == ops.LOAD_UNIFORM else i64(_LOST)

    def _number(self, bits: i64, sampler: bool) -> i64:
        field = bits >> TEXTURE_BITS if sampler else bits & TEXTURE_MASK
        if field == 0 or field == (0xFFF if sampler else TEXTURE_MASK):
            return _ALL if field else 0
        return self._leaf(_NUMBER, 0, field, NONE)

    def _word(self, load: Value, kind: i64, sampler: bool) -> i64:
        fn = self.fn
        bank = self.shader.resources[fn.imm(load)].bank
        row, word = fn.arg(load, 1), fn.bits(fn.arg(load, 2))
        if bank < 0:
            return _LOST
        if fn.is_const(row) and word >= 0:
            word += 4 * fn.imm(row)
            if bank == 1 and kind == _WORD and 4 * word + 4 <= len(self.program.c1):
                self.shader.depend_on("c1")
                return self._number(i64(read_u32_le(self.program.c1, 4 * word)), sampler)
            return self._leaf(kind, bank, word, NONE)
        # One element names the array, and the load itself stands for the index.
        first = _typical_byte(fn, row) + 4 * max(word, 0)
        return self._leaf(kind, bank, first >> 2, load)

    def _leaf(self, kind: i64, bank: i64, word: i64, dynamic: Value) -> i64:
        for index in range(len(self._leaves)):
            leaf = self._leaves[index]
            if leaf.kind == kind and leaf.bank == bank and leaf.word == word and leaf.dynamic == dynamic:
                return _TABLES[index]
        if len(self._leaves) == len(_TABLES):
            return _LOST
        self._leaves.append(_Leaf(kind, bank, word, dynamic))
        return _TABLES[len(self._leaves) - 1]

    def _source(self, v: Value) -> Value:
        """`v`, seen through the selects and phis that are decided on this path."""
        fn = self.fn
        heads: list[Value] = []
        while True:
            self._steps += 1
            if self._steps > _MOST_STEPS:
                return _LOST
            v = self._settled(v)
            op = fn.op(v)
            way: i64 = 0
            if op == ops.SELECT and _checks_bank_bounds(fn, v):
                way = 1
            elif op == ops.SELECT:
                way = self._truth(v, fn.arg(v, 0))
                way = way if way < 0 else way + 1
            elif op == ops.PHI:
                owner = fn.imm(v)
                if fn.op(owner) == ops.END_IF and fn.count(v) == 2:
                    way = self._truth(v, fn.arg(fn.imm(owner), 0))
                elif fn.op(owner) == ops.LOOP:
                    if v in heads:
                        return _NOTHING
                    heads.append(v)
                    way = self._choice(v, fn.count(v))
                    self._in_earlier_trip = self._in_earlier_trip or way > 0
                elif fn.count(v) > 1:
                    way = self._choice(v if self._in_earlier_trip else owner, fn.count(v))
            elif op in (ops.SHUFFLE, ops.READ_FIRST, ops.QUAD_READ, ops.QUAD_SWAP):
                # Another lane's handle is one of the same handles, but it may have chosen otherwise.
                self.by_conditions = False
                self._in_earlier_trip = True
            else:
                return v
            if way < 0:
                return way
            v = fn.arg(v, way)

    def _settled(self, v: Value) -> Value:
        fn = self.fn
        v = forwarded(fn, v)
        while is_open_phi(fn, v):
            self.open_phis.append(v)
            v = forwarded(fn, fn.arg(v, 0))
        return v

    def _truth(self, chooser: Value, condition: Value) -> i64:
        """0 if the condition holds on this path and 1 if not, as the edges of an `if` are numbered."""
        fn = self.fn
        if self._in_earlier_trip:
            return self._choice(chooser, 2)
        negated: i64 = 0
        condition = self._settled(condition)
        if fn.op(condition) == ops.NOT:
            negated, condition = 1, self._settled(fn.arg(condition, 0))
        way = self._implied(self.guard, 0, condition)
        scope = self.scope
        while way < 0 and scope:
            if fn.op(scope) == ops.IF:
                way = self._implied(fn.arg(scope, 0), 0, condition)
            elif fn.op(scope) == ops.ELSE:
                way = self._implied(fn.arg(fn.imm(scope), 0), 1, condition)
            scope = fn.scope(scope)
        if way < 0:
            way = self._choice(condition, 2)
        return way if way < 0 else way ^ negated

    def _implied(self, known: Value, way: i64, condition: Value) -> i64:
        """The way that `condition` goes if `known` goes `way`, or -1."""
        fn = self.fn
        known = self._settled(known)
        if fn.op(known) == ops.NOT:
            known, way = self._settled(fn.arg(known, 0)), way ^ 1
        if known == condition:
            return way
        if fn.op(known) == (ops.OR if way else ops.AND) and condition in (fn.arg(known, 0), fn.arg(known, 1)):
            return way
        return -1

    def _choice(self, subject: Value, ways: i64) -> i64:
        for decided, way in self._choices:
            if decided == subject:
                return way
        if self.fn.type(subject) != ops.BOOL:
            self.by_conditions = False
        self._split_on, self._split_ways = subject, ways
        return _SPLIT

    def _handle(self, texture: i64, sampler: i64) -> Handle | None:
        leaves = self._leaves
        for first in range(len(leaves)):
            own: i64 = _TABLES[first]
            leaf = leaves[first]
            if leaf.kind != _WORD or self._role(leaf) == abi.SAMPLER:
                continue
            if texture == own and (sampler == own or sampler == 0):
                handle = _handle_at(ONE_WORD if sampler else SAMPLER_NUMBER, leaf)
                handle.masked = sampler == 0
                return handle
            for second in range(len(leaves)):
                other: i64 = _TABLES[second]
                both = own | other
                if second == first or leaves[second].dynamic or texture not in (own, both):
                    continue
                if self.textures_only:
                    if self._role(leaves[second]) == abi.SAMPLER:
                        return _handle_at(ONE_WORD, leaf)
                elif sampler in (other, both) and (texture == own or leaves[second].kind == _WORD):
                    return _pair(leaf, leaves[second], sampler == other)
        return self._pair_under_unknown_masks()

    def _pair_under_unknown_masks(self) -> Handle | None:
        """NVIDIA's compiler keeps the masks in bank 1, which a job need not give."""
        words = [leaf for leaf in self._leaves if leaf.bank != 1]
        if len(words) != 2 or len(self._leaves) == 2 or words[0].kind != _WORD or words[1].kind != _WORD:
            return None
        if self._role(words[0]) == abi.SAMPLER:
            words.reverse()
        if self._role(words[0]) != abi.TEXTURE or self._role(words[1]) != abi.SAMPLER or words[1].dynamic:
            return None
        self.shader.depend_on("c1")
        self.shader.note("a handle is masked with words of bank 1 that c1 lacks: taken to be the usual masks")
        return _handle_at(ONE_WORD, words[0]) if self.textures_only else _pair(words[0], words[1], True)

    def _role(self, leaf: _Leaf) -> i64:
        return self.program.abi.role(leaf.bank, 4 * leaf.word)


def place_of(handles: list[Handle], wanted: Handle) -> i64:
    for index in range(len(handles)):
        if handles[index].key() == wanted.key() and handles[index].dynamic == wanted.dynamic:
            return index
    return -1


def _handle_at(kind: i64, leaf: _Leaf) -> Handle:
    handle = Handle(kind, leaf.bank, leaf.word)
    handle.dynamic = leaf.dynamic
    return handle


def _pair(texture: _Leaf, sampler: _Leaf, masked: bool) -> Handle:
    kind = (
        ORED if sampler.kind == _WORD else SAMPLER_NUMBER_IN_BANK if sampler.kind == _SHIFTED_WORD else SAMPLER_NUMBER
    )
    handle = _handle_at(kind, texture)
    handle.sampler_bank = sampler.bank
    handle.sampler_word = sampler.word
    handle.masked = masked
    return handle


def _checks_bank_bounds(fn: Function, select: Value) -> bool:
    """`Thread.constant_at` gives zero past the end of a bank, where no handle is."""
    test = fn.arg(select, 0)
    return fn.op(test) == ops.ULT and fn.bits(fn.arg(test, 1)) == _BANK_BYTES >> 4 and fn.arg(select, 2) == ops.ZERO


def _typical_byte(fn: Function, row: Value) -> i64:
    """The constants in the address of a row of a bank, summed: the byte that it is when its index is 0."""
    if fn.op(row) == ops.IAND and fn.is_const(fn.arg(row, 1)):
        row = fn.arg(row, 0)
    if fn.op(row) != ops.SHR or fn.bits(fn.arg(row, 1)) != 4:
        return 16 * fn.imm(row) if 0 <= fn.bits(row) < _BANK_BYTES >> 4 else i64(0)
    address = fn.arg(row, 0)
    total: i64 = 0
    for _ in range(_MOST_DEPTH):
        address = forwarded(fn, address)
        op = fn.op(address)
        if op == ops.CONST:
            total += fn.imm(address)
            break
        if op == ops.IADD and fn.is_const(fn.arg(address, 1)):
            total += fn.imm(fn.arg(address, 1))
        elif op not in (ops.PHI, ops.SELECT, ops.ISUB) and not (
            op == ops.IAND and fn.bits(fn.arg(address, 1)) == 0xFFFF
        ):
            break
        address = fn.arg(address, 1 if op == ops.SELECT else 0)
    total &= ALL_BITS
    return total if total < _BANK_BYTES - 16 else i64(0)
