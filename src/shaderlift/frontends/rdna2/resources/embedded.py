"""Constant data beside the code, which `s_getpc_b64` leads to, where the job does not say where the code is.

The code is given an address of its own, whose high word is a placeholder. Loads that it may reach read a table.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.operands import LITERAL
from shaderlift.frontends.rdna2.program import Program
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.state import CODE_HIGH, CODE_LOW
from shaderlift.frontends.rdna2.resources.tracing import placeholder
from shaderlift.ir import ops, resources
from shaderlift.ir.function import TRAITS, Function, Value, zeros
from shaderlift.ir.idioms import narrow_part, word_index
from shaderlift.ir.liveness import liveness
from shaderlift.ir.ops import BOOL, ZERO
from shaderlift.ir.resources import Resource
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader
from shaderlift.limits import too_large

# What a value may be, as a set.
_CODE: Final[i64] = 1  # The high word of an address beside the code.
_OTHER: Final[i64] = 2
_EITHER: Final[i64] = 3

_MOST_ROUNDS: Final = 16
_MOST_OBJECTS: Final = 64
_MOST_BYTES: Final = 1 << 20
_LARGEST_BIAS: Final = 4096  # How far before its table a compiler may put the base that it indexes from.
_NEEDS_ADDRESS: Final = "; give the program's address in `regs`, and its memory to the host"
_MISSING: Final = "reads data that lies outside the code given" + _NEEDS_ADDRESS


def embed_data(shader: Shader, program: Program, address_reads: list[int]) -> None:
    """After `resolve`, which leaves the placeholder and makes every access through it a global one."""
    if liveness(shader, shader.main).traits & ops.PLACEHOLDER:
        _Embedder(shader, program, _named_offsets(program, address_reads)).run()


def _named_offsets(program: Program, address_reads: list[int]) -> set[int]:
    """What is reached as compilers do it, by adding a literal straight after `s_getpc_b64`."""
    inst = Inst(program.code)
    named: set[int] = set()
    for offset in set(address_reads):
        if inst.decode(offset + 4) and inst.opcode.name == "s_add_u32" and LITERAL in (inst.src0, inst.src1):
            named.add(offset + 4 + (inst.literal ^ 0x80000000) - 0x80000000)
    return named


def _possibilities(fn: Function, uses: vec[i64]) -> vec[i64]:
    found = zeros(fn.size)
    for _ in range(_MOST_ROUNDS):
        changed = False
        for v in range(fn.size):
            if uses[v] and fn.type(v) != ops.VOID:
                possible = found[v] | _possible(fn, found, v)
                changed |= possible != found[v]
                found[v] = possible
        if not changed:
            return found
    return vec[i64]([_EITHER] * fn.size)


def _possible(fn: Function, found: vec[i64], v: Value) -> i64:
    op = fn.op(v)
    if placeholder(fn, v) == p.CODE_HIGH:
        return _CODE
    if fn.type(v) == BOOL or TRAITS[op] & (ops.ON_GLOBAL | ops.ON_RESOURCE):
        return _OTHER
    union: i64 = 0
    for position in range(1 if op == ops.SELECT else 0, fn.count(v)):
        # A zero that is merged with a pointer is a register that was never written.
        union |= i64(0) if fn.arg(v, position) == ZERO else found[fn.arg(v, position)]
    if op == ops.SELECT or op == ops.PHI:
        return union
    if not union & _CODE:
        return _OTHER
    first, rest = found[fn.arg(v, 0)], _OTHER if fn.count(v) == 1 else found[fn.arg(v, 1)]
    if op == ops.IADD:
        return _CODE if first & rest == 0 and first != _EITHER and rest != _EITHER else _EITHER
    # A V# has other fields around its address.
    keeps = op in (ops.ISUB, ops.IAND, ops.IOR, ops.UBFE, ops.SBFE, ops.READ_FIRST, ops.SHUFFLE)
    return _CODE if keeps and first == _CODE and not rest & _CODE else _EITHER


def _extent(program: Program, offset: int) -> tuple[int, int]:
    """Where an object at an offset may lie: within its section and between instructions, or else anywhere."""
    parts = program.code.constants
    for start, data in parts:
        end = start + len(data)
        if start <= offset < end and not any(block.start <= offset < block.end for block in program.blocks):
            start = max([start] + [int(block.end) for block in program.blocks if block.end <= offset])
            return start, min([end] + [int(block.start) for block in program.blocks if block.start > offset])
    return min([start for start, _ in parts]), max([start + len(data) for start, data in parts])


@final
class _Embedder(Rewriter):
    def __init__(self, shader: Shader, program: Program, named: set[int]) -> None:
        super().__init__(shader, shader.main)
        self.program: Final = program
        self.possible: Final = _possibilities(self.old, self.live.uses)
        self.escapes: Final = self._is_stored()  # Then any load may give it back.
        self.span: Final = _extent(program, program.code.entry)
        old, uses = self.old, self.live.uses
        offsets = {int(old.bits(v) - CODE_LOW) for v in range(old.size) if uses[v] and old.is_const(v)}
        callees = {target for block in program.blocks for target in block.targets}
        self.objects: Final = [at for at in offsets - callees if self._is_near(at)]
        self.names_variables: Final = any(
            start - _LARGEST_BIAS <= at <= end and not self.span[0] <= at < self.span[1]
            for start, end in program.code.variables
            for at in offsets
        )
        self.names_missing_data: Final = any(not self._is_near(at) for at in named)
        self.start: i64 = 0  # Of the table, as an offset in the code.
        self._table: Resource | None = None

    def _is_stored(self) -> bool:
        old = self.old
        for v in range(old.size):
            traits = TRAITS[old.op(v)]
            if self.live.uses[v] and traits & ops.EFFECT and traits & (ops.ON_GLOBAL | ops.ON_RESOURCE):
                for position in range(2 if traits & ops.ON_GLOBAL else 0, old.count(v)):
                    if self.possible[old.arg(v, position)] & _CODE:
                        return True
        return False

    def rewrite(self, v: Value) -> Value:
        old, b = self.old, self.b
        if placeholder(old, v) == p.CODE_HIGH:
            return b.const(CODE_HIGH)
        if not TRAITS[old.op(v)] & ops.ON_GLOBAL:
            return self.copy(v)
        possible = self.possible[old.arg(v, 1)]
        if not possible & _CODE and not self.escapes:
            return self.copy(v)
        if self.names_variables or (possible == _CODE and old.op(v) != ops.GLOBAL_LOAD):
            raise TranslationError("reaches variables beside the code" + _NEEDS_ADDRESS, b.origin)
        if old.op(v) != ops.GLOBAL_LOAD:
            return self.copy(v)
        if self.names_missing_data or (possible == _CODE and not self.objects):
            raise TranslationError(_MISSING, b.origin)
        if possible == _CODE:
            return self._load(v)
        if not self.objects:  # Only the addresses of subroutines were stored or merged.
            return self.copy(v)
        result = b.temporary(ZERO)
        b.begin_if(b.ieq(self.operand(v, 1), b.const(CODE_HIGH)))
        if b.reachable:
            b.set(result, self._load(v))
        b.begin_else()
        b.set(result, self.copy(v))
        b.end_if()
        return b.take(result)

    def _is_near(self, offset: int) -> bool:
        return self.span[0] - _LARGEST_BIAS <= offset < self.span[1]

    def _load(self, v: Value) -> Value:
        b, table, size = self.b, self._data(), self.old.detail(v) & ops.ACCESS_BYTES
        at = b.offset(self.operand(v, 0), self.old.imm(v) - CODE_LOW - self.start)
        word = b.load(table, b.umin(word_index(b, at), b.const(len(table.data) // 4 - 1)))
        return word if size == 4 else narrow_part(b, word, at, size, False)

    def _data(self) -> Resource:
        """Around every constant that is an address beside the code, and then a word of 0 for what is out of range."""
        if self._table is not None:
            return self._table
        extents = (
            [_extent(self.program, at) for at in self.objects] if len(self.objects) <= _MOST_OBJECTS else [self.span]
        )
        start, end = min([start for start, _ in extents]) & -4, max([end for _, end in extents])
        if end - start > _MOST_BYTES:
            raise too_large("bytes of data beside the code", _MOST_BYTES, self.b.origin)
        table = self._table = self.shader.add_resource(resources.TABLE, "code_data")
        self.start, table.data = start, self.program.code.constant_bytes(start, end + 3 & -4) + bytes(4)
        return table
