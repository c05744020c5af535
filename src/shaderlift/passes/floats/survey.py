"""What a function's float ops ask for, and where a host that flushes would do so too little or too much."""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Function, Value, zeros
from shaderlift.ir.liveness import liveness
from shaderlift.ir.resources import FLOAT
from shaderlift.ir.shader import Shader
from shaderlift.passes.floats.terms import DOUBLE, SINGLE, Format

_ONE: Final[i64] = 0x3F800000
_MAGNITUDE: Final[i64] = 0x7FFFFFFF
_SMALLEST_NORMAL: Final[i64] = 0x00800000
_NORMAL: Final[i64] = -1


def denormal_format(fn: Function, v: Value) -> Format:
    """The format whose denormals an op's mode speaks of."""
    return DOUBLE if fn.op(v) < ops.U2F and fn.type(fn.arg(v, 0)) == ops.F64 else SINGLE


def passes_denormal_on(fn: Function, v: Value) -> bool:
    """Whether a host may give an operand's bits as the result, and so not flush it."""
    op = fn.op(v)
    if op >= ops.FADD and op <= ops.FMUL:
        identity = _ONE if op == ops.FMUL else i64(0)
        return fn.bits(fn.arg(v, 1)) & _MAGNITUDE == identity or fn.bits(fn.arg(v, 0)) & _MAGNITUDE == identity
    return op >= ops.FMIN and op <= ops.FSAT


@final
class Survey:
    """Counts of the live ops of a shader's functions. Those of flushing and keeping are of singles."""

    def __init__(self) -> None:
        self.flushing: i64 = 0
        self.keeping: i64 = 0
        self.double_modes: i64 = 0
        self.directed: i64 = 0  # Of either width.
        self.rounds_halves = False
        self.fused = False
        self.packs_halves = False
        self.has_doubles = False
        self._uneven: Final[list[vec[i64]]] = []
        self._notes: Final[list[vec[i64]]] = []

    def add(self, shader: Shader, fn: Function) -> None:
        live = liveness(shader, fn)
        uses = live.uses
        self.has_doubles = self.has_doubles or live.has_doubles
        notes = zeros(fn.size)  # _NORMAL, or how many of a value's uses have not been seen to flush it.
        uneven = vec[i64]()
        for v in range(fn.size):
            op = fn.op(v)
            if op < ops.FADD or op > ops.UNPACK_HALF or not uses[v]:
                continue
            mode = fn.detail(v)
            if op >= ops.PACK_HALF:
                self.packs_halves = True
                continue
            if mode & ops.ROUNDING:
                self.directed += 1
            elif op >= ops.ROUND_HALF:
                self.rounds_halves = True
            if op == ops.FFMA and not mode & ops.LOOSE:
                self.fused = True
            if live.has_doubles and denormal_format(fn, v) is DOUBLE:
                self.double_modes |= mode
                continue
            is_sign_op = op == ops.FNEG or op == ops.FABS
            if not is_sign_op and len(uneven) and TRAITS[op] & ops.HAS_MODE and op != ops.U2F and op != ops.S2F:
                if not mode & ops.KEEP:
                    _count_uses(fn, v, notes)
            if op >= ops.ROUND_HALF or op == ops.U2F or op == ops.S2F:
                notes[v] = _NORMAL
            elif mode & ops.KEEP:
                self.keeping += 1
            elif mode & ops.FLUSH or is_sign_op:
                if not is_sign_op:
                    self.flushing += 1
                notes[v] = _NORMAL
                if is_sign_op or op == ops.FLOOR or op == ops.CEIL or passes_denormal_on(fn, v):
                    if not _operands_are_normal(fn, v, notes):
                        notes[v] = uses[v]
                        uneven = append(uneven, v)
        self._uneven.append(uneven)
        self._notes.append(notes)

    def uneven(self, shader: Shader, fn: Function, number: i64) -> vec[i64]:
        """The ops on singles that hosts treat unevenly, where a denormal operand may show. `number` counts `add`s."""
        return _that_matter(shader, fn, self._uneven[number], self._notes[number])


def _count_uses(fn: Function, v: Value, notes: vec[i64]) -> None:
    first = fn.first(v)
    for at in range(first, first + fn.count(v)):
        operand = fn.operands[at]
        if notes[operand] > 0:
            notes[operand] -= 1


def _operands_are_normal(fn: Function, v: Value, notes: vec[i64]) -> bool:
    for position in range(fn.count(v)):
        operand = fn.arg(v, position)
        if notes[operand] != _NORMAL:
            size = fn.bits(operand) & _MAGNITUDE
            if not fn.is_const(operand) or (size != 0 and size < _SMALLEST_NORMAL):
                return False
    return True


def _that_matter(shader: Shader, fn: Function, uneven: vec[i64], notes: vec[i64]) -> vec[i64]:
    """A denormal changes `floor` and `ceil` by a whole 1. After the others, only its own bits can show."""
    found, exposed = vec[i64](), vec[i64]()
    for v in uneven:
        if fn.op(v) >= ops.FLOOR:
            found = append(found, v)
        elif notes[v]:
            if not len(exposed):
                exposed = _exposed_values(shader, fn)
            if exposed[v]:
                found = append(found, v)
    return found


_SHOWS: Final[i64] = 0
_CARRIES: Final[i64] = 1
_HIDES: Final[i64] = 2


def _role(op: i64) -> i64:
    if op in (ops.PHI, ops.SELECT, ops.TUPLE, ops.FNEG, ops.FABS):
        return _CARRIES
    reads_floats = TRAITS[op] & (ops.HAS_MODE | ops.SAMPLES) != 0 or op in (ops.IS_NAN, ops.F2U, ops.F2S)
    reads_no_bits = op < ops.RETURN or op in (ops.EXTRACT, ops.DDX, ops.DDY)
    return _HIDES if reads_no_bits or (reads_floats and op != ops.U2F and op != ops.S2F) else _SHOWS


_ROLES: Final = vec[i64]([_role(op) for op in range(len(TRAITS))])


def _exposed_values(shader: Shader, fn: Function) -> vec[i64]:
    """1 for each value whose bits reach something other than float outputs, and float ops that may flush."""
    uses = liveness(shader, fn).uses
    exposed = zeros(fn.size)
    pending = vec[i64]()
    for root in range(fn.size):
        op = fn.op(root)
        keeps = TRAITS[op] & ops.HAS_MODE != 0 and fn.detail(root) & ops.KEEP != 0
        if (_ROLES[op] != _SHOWS and not keeps) or not uses[root]:
            continue
        if op == ops.STORE_OUTPUT and shader.ports[fn.imm(root)].number == FLOAT:
            continue
        v = root
        while v:
            first = fn.first(v)
            for at in range(first, first + fn.count(v)):
                operand = fn.operands[at]
                if not exposed[operand]:
                    exposed[operand] = 1
                    if _ROLES[fn.op(operand)] == _CARRIES:
                        pending = append(pending, operand)
            v = 0
            if len(pending):
                pending, v = pop(pending)
    return exposed
