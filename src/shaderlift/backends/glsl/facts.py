"""The first look at a function: each value's GLSL type, and which values are lanes of one vector already."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.backends.glsl import kinds
from shaderlift.backends.glsl.forms import FORMS, KIND_MASK, Form
from shaderlift.backends.glsl.kinds import DOUBLE, FLOAT, INT, OWN, REAL, UINT, is_integer, kind_of_type
from shaderlift.backends.glsl.module import Module
from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Function, Value
from shaderlift.ir.liveness import liveness
from shaderlift.ir.ops import NONE

# Flags of a value.
TRANSPARENT: Final[i64] = 1  # Spelled out wherever it is used: a constant, an input, a lane of a vector.
INDEXED: Final[i64] = 2  # Transparent, with an index that is computed.
SIGNED_USE: Final[i64] = 4  # Something reads it as an int.
MERGED: Final[i64] = 8  # Written as part of a later value.
INLINED: Final[i64] = 16  # Written inside the one expression that uses it.
PRECISE: Final[i64] = 32
SPLIT: Final[i64] = 64  # Its parts are separate variables.
DIVERGENT: Final[i64] = 128  # Lanes may choose different descriptors, which GLSL does not allow.
HOISTED: Final[i64] = 256  # The marker ends an empty arm, whose copies are made before the if.
ALIASED: Final[i64] = 512  # A phi after a loop that is only the loop's own variable.
OUTLIVES: Final[i64] = 1024  # A loop's variable that is read after it.
NEGATED: Final[i64] = 2048
# On a switch and on the loop around it: control goes from inside the one to the end, or the head, of the other.
LEAVES: Final[i64] = 4096
REPEATS: Final[i64] = 8192
_LONGEST_ROUND_TRIP: Final = 6


class Facts:
    """A value is lane `lane[v]` of the vector `source[v]`, which has `width[source]` lanes; most start alone."""

    def __init__(self, module: Module, fn: Function) -> None:
        self.module: Final = module
        self.shader: Final = module.shader
        self.fn = fn
        self.uses = liveness(module.shader, fn).uses
        size = fn.size
        self.kind = vec[i64]([0] * size)
        self.source = vec[i64]([0] * size)  # Negative for a port or a uniform buffer's row.
        self.lane: Final = vec[i64]([0] * size)
        self.width: Final = vec[i64]([1] * size)
        self.flags = vec[i64]([0] * size)
        self.epoch: Final = vec[i64]([0] * size)  # Changes at each marker and effect, which reads must not cross.
        self.link: Final = vec[i64]([0] * size)  # A store's previous one to that port; a marker's arm.
        self.last_convergent: Value = NONE
        self._find_signed_uses()
        self._describe_values()

    def _find_signed_uses(self) -> None:
        fn, flags, uses = self.fn, self.flags, self.uses
        for v in range(fn.size - 1, 0, -1):
            if not uses[v]:
                continue
            op = fn.op(v)
            if op == ops.TUPLE or op == ops.PHI:
                if flags[v]:
                    for position in range(fn.count(v)):
                        flags[fn.arg(v, position)] = SIGNED_USE
            elif op == ops.FETCH or ops.IMAGE_LOAD <= op <= ops.IMAGE_ATOMIC:
                flags[fn.arg(v, 1)] = SIGNED_USE
            elif ops.IADD <= op < ops.FADD or op == ops.S2F or op == ops.SELECT:
                form = FORMS[op]
                if form is not None:
                    for position in range(len(form.operands)):
                        wanted = form.operands[position] & KIND_MASK
                        if wanted == INT or (wanted == OWN and flags[v]):
                            flags[fn.arg(v, position)] = SIGNED_USE

    def _describe_values(self) -> None:
        fn, uses = self.fn, self.uses
        last_stores = vec[i64]([0] * len(self.shader.ports))
        epoch: i64 = 0
        for v in range(1, fn.size):
            if not uses[v]:
                continue
            op = fn.op(v)
            self.source[v] = v
            self.epoch[v] = epoch
            traits = self.traits(v)
            form = FORMS[op]
            if form is not None:
                self._describe_formula(v, op, form)
            elif op <= ops.PARAM:
                self._describe_leaf(v, op)
            elif op == ops.EXTRACT:
                self._describe_part(v)
            elif op == ops.TUPLE:
                self.flags[v] |= TRANSPARENT
            elif op == ops.STORE_OUTPUT:
                previous = last_stores[fn.imm(v)]
                self.link[v] = previous if previous and self.epoch[previous] == epoch else NONE
                last_stores[fn.imm(v)] = v
                continue
            elif op <= ops.RETURN:
                if op == ops.IF or op == ops.ELSE or op == ops.LOOP or op == ops.CASE:
                    self.link[fn.arm_end(v)] = v
            else:
                self._describe_access(v, op)
            if traits & ops.CONVERGENT:
                self.last_convergent = v
            if traits & (ops.EFFECT | ops.STRUCTURE) or op == ops.LOAD_OUTPUT:
                epoch += 1

    def traits(self, v: Value) -> i64:
        return self.shader.traits_of(self.fn, v)

    def _describe_leaf(self, v: Value, op: i64) -> None:
        kind = kind_of_type(self.fn.type(v))
        if op == ops.CONST:
            self.flags[v] |= TRANSPARENT
        elif op == ops.PHI and kind == UINT and self.flags[v] & SIGNED_USE:
            kind = INT
        self.kind[v] = kind

    def _describe_formula(self, v: Value, op: i64, form: Form) -> None:
        fn = self.fn
        kind = form.result
        if kind == REAL:
            kind = DOUBLE if fn.type(v) == ops.F64 else FLOAT
        elif kind == OWN:
            kind = kind_of_type(fn.type(v))
            if op >= ops.HOST_BALLOT:
                kind = self.kind[fn.arg(v, 0)]
            elif kind == UINT:
                kind = self.integer_kind(v, form)
        elif fn.type(v) == ops.PARTS:
            self.width[v] = 4 if op == ops.HOST_BALLOT else 2
        self.kind[v] = kind

    def integer_kind(self, v: Value, form: Form) -> i64:
        """For an op that is the same on int and uint: the type that needs the fewest casts."""
        fn = self.fn
        for position in range(len(form.operands)):
            operand = fn.arg(v, position)
            if form.operands[position] & KIND_MASK == OWN and not fn.is_const(operand):
                if is_integer(self.kind[operand]):
                    return self.kind[operand]
        return INT if self.flags[v] & SIGNED_USE else UINT

    def _describe_part(self, v: Value) -> None:
        fn = self.fn
        parts, index = fn.arg(v, 0), fn.imm(v)
        self.flags[v] |= TRANSPARENT
        if fn.op(parts) == ops.CALL and self.flags[parts] & SPLIT:
            self.kind[v] = kind_of_type(self.shader.routines[fn.imm(parts)].results[index])
        elif index == 4:
            self.kind[v] = INT  # A sparse access's code.
        else:
            self.kind[v] = self.kind[parts]
            self.source[v] = parts
            self.lane[v] = min(index, self.width[parts] - 1)

    def _describe_access(self, v: Value, op: i64) -> None:
        fn = self.fn
        kind = kind_of_type(fn.type(v))
        if op == ops.CALL:
            results = self.shader.routines[fn.imm(v)].results
            if len(results) == 1:
                kind = kind_of_type(results[0])
            else:
                self.flags[v] |= SPLIT
        elif TRAITS[op] & ops.ON_PORT:
            kind = self.module.variables[fn.imm(v)].kind
            if op == ops.LOAD_INPUT and self._make_transparent(v) and not self.shader.ports[fn.imm(v)].is_array():
                self.source[v] = -1 - (fn.imm(v) << 45 | fn.arg(v, 0) << 1)
                self.lane[v] = fn.detail(v)
        elif TRAITS[op] & ops.ON_RESOURCE:
            kind = self._describe_resource_access(v, op)
        elif op == ops.CLOCK:
            self.width[v] = 2
        elif op == ops.HOST_QUAD_SWAP or op == ops.HOST_QUAD_READ:
            kind = self.kind[fn.arg(v, 0)]
        elif op == ops.HOST_REDUCE and (fn.detail(v) == ops.ATOMIC_SMIN or fn.detail(v) == ops.ATOMIC_SMAX):
            kind = INT
        self.kind[v] = kind

    def _describe_resource_access(self, v: Value, op: i64) -> i64:
        fn = self.fn
        resource = self.shader.resources[fn.imm(v)]
        if self._diverges(resource.index, fn.arg(v, 0)):
            self.flags[v] |= DIVERGENT
        if op == ops.LOAD_UNIFORM:
            if not self.flags[v] & DIVERGENT and self._make_transparent(v) and fn.is_const(fn.arg(v, 2)):
                member = self.module.member(fn, v)
                start: i64 = i64(0) if member is None else member.first & 3
                self.source[v] = -1 - (fn.imm(v) << 45 | (fn.arg(v, 0) + start) << 23 | fn.arg(v, 1) << 1 | 1)
                self.lane[v] = (fn.imm(fn.arg(v, 2)) & 3) - start
            return FLOAT
        if op < ops.SAMPLE:
            return i64(INT) if op == ops.BUFFER_SIZE else self.module.word_kinds[resource.index]
        if ops.IMAGE_SIZE <= op <= ops.IMAGE_SAMPLES:
            self.width[v] = resource.size_parts() if op == ops.IMAGE_SIZE else i64(1)
            return INT
        if TRAITS[op] & ops.SAMPLES and self._diverges((fn.detail(v) >> ops.SAMPLER_SHIFT) - 1, fn.arg(v, 1)):
            self.flags[v] |= DIVERGENT
        if op == ops.QUERY_LOD:
            self.width[v] = 2
            return FLOAT
        if op <= ops.IMAGE_LOAD:
            self.width[v] = 1 if op == ops.SAMPLE and fn.arg(v, ops.REFERENCE) else 4
            if fn.detail(v) & ops.SPARSE:
                self.flags[v] |= SPLIT
        return resource.texel

    def _diverges(self, resource: i64, element: Value) -> bool:
        if element == NONE or resource < 0 or self.fn.is_const(element):
            return False
        return self.shader.resources[resource].non_uniform and self.shader.resources[resource].array != 1

    def _make_transparent(self, v: Value) -> bool:
        """Unless an index is itself an indexed load, since such a chain can be of any length."""
        fn = self.fn
        flags: i64 = TRANSPARENT
        for position in range(fn.count(v)):
            index = fn.arg(v, position)
            if self.flags[index] & INDEXED:
                return False
            if index != NONE and not fn.is_const(index):
                flags |= INDEXED
        self.flags[v] |= flags
        return True

    def is_exact(self, v: Value) -> bool:
        """Whether GLSL must be told not to reorder or fuse it."""
        op = self.fn.op(v)
        if op == ops.FLTU or op == ops.FLEU or ((op == ops.FLT or op == ops.FLE) and self.flags[v] & NEGATED):
            return self.shader.special_floats  # Drivers otherwise turn !(a < b) into a >= b, which differs for NaN.
        if op == ops.F2U or op == ops.F2S:
            return self._was_integer(self.fn.arg(v, 0))
        return (ops.FADD <= op <= ops.FDIV or op == ops.WIDEN or op == ops.NARROW) and not self.fn.detail(v) & ops.LOOSE

    def _was_integer(self, v: Value) -> bool:
        """Whether a driver may cancel a conversion of it against an earlier one, and lose that one's rounding."""
        for _ in range(_LONGEST_ROUND_TRIP):
            op = self.fn.op(v)
            if op == ops.U2F or op == ops.S2F:
                return self.fn.ones(self.fn.arg(v, 0)) >> 24 != 0
            if not (ops.FNEG <= op <= ops.ROUND or op == ops.WIDEN):
                break
            v = self.fn.arg(v, 0)
        return False

    def real_kind(self, v: Value) -> i64:
        return kinds.DOUBLE if self.fn.type(v) == ops.F64 else FLOAT
