"""The first layer of a function's writer: the id of each value, and arithmetic."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.backends.spirv import grammar as spv
from shaderlift.backends.spirv.module import F16, GLSL_SET, S32, Module, pair, put2, put3, put4, word
from shaderlift.backends.spirv.tables.instructions import INSTRUCTIONS
from shaderlift.backends.spirv.variables import Variables
from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value, zeros
from shaderlift.ir.liveness import liveness
from shaderlift.ir.ops import F32, F64, U32
from shaderlift.ir.tables.ops import ROWS

FOREVER: Final = 0x7FFFFFFF
ID_MASK: Final = 0xFFFFFFFF
STRUCT: Final = 15  # As the size of a composite: not a vector.

# As in the table, whose constants are not compiled in.
_EXTENDED: Final = 1 << 16
_CONTRACTS: Final = 1 << 17
_ONE: Final[i64] = 0x3F800000
_SIGN: Final[i64] = 0x80000000
_OPERAND_SHIFT: Final = 20  # The operands' type; 0 for the width of the first.


def _recipe(op: int, signature: str) -> i64:
    operand = {"b": ops.BOOL, "u": U32, "f": F32, "d": F64}.get(signature[0], 0)
    return INSTRUCTIONS[op] | operand << _OPERAND_SHIFT if op in INSTRUCTIONS else i64(0)


RECIPES: Final = vec[i64]([_recipe(row.op, row.signature) for row in ROWS])


class ValueWriter:
    """Casts, extracts and vectors are written where they are first needed, and reused to the end of that arm."""

    def __init__(self, module: Module, variables: Variables, fn: Function) -> None:
        self.m: Final = module
        self.variables = variables
        self.shader: Final = variables.shader
        self.out: Final = module.code
        self.fn: Final = fn
        self.live: Final = liveness(variables.shader, fn)
        self.position: Value = 1  # Of the value being written.
        self.arm_end: Value = FOREVER
        # For each value: its id unless as F32, and its id as F32, both with the last position at which they may be used
        # in the upper half; and the composite that holds it, as id | component << 32 | size << 48 | type << 52.
        self.ids: Final = zeros(fn.size * 3)

    def define(self, v: Value, kind: i64, new: i64) -> None:
        self.ids[v * 3 + (1 if kind == F32 else 0)] = new | self.arm_end << 32

    def define_part(self, v: Value, composite: i64, component: i64, size: i64, kind: i64) -> None:
        """Say that `v` is in a composite; a size of 1 is the scalar itself. For parts, this names their composite."""
        self.ids[v * 3 + 2] = composite | component << 32 | size << 48 | kind << 52

    def value(self, v: Value, kind: i64) -> i64:
        """The id of `v` as this type."""
        known = self.ids[v * 3 + (1 if kind == F32 else 0)]
        if known >> 32 >= self.position and kind != S32:
            return known & ID_MASK
        return self._materialize(v, kind)

    def _materialize(self, v: Value, kind: i64) -> i64:
        fn, m = self.fn, self.m
        if fn.is_const(v):
            if kind == S32:
                return m.constant(S32, fn.imm(v))
            new = m.uint(fn.imm(v)) if kind == U32 and fn.imm(v) < 64 else m.new_constant(kind, fn.imm(v))
            self.ids[v * 3 + (1 if kind == F32 else 0)] = new | FOREVER << 32
            return new
        if self.ids[v * 3] >> 32 >= self.position:
            new, held = self.ids[v * 3] & ID_MASK, i64(U32)
        elif self.ids[v * 3 + 1] >> 32 >= self.position:
            new, held = self.ids[v * 3 + 1] & ID_MASK, i64(F32)
        else:
            source = self.ids[v * 3 + 2]
            assert source, "a value was used before it was written"
            new, held = source & ID_MASK, source >> 52
            if source >> 48 & 15 != 1:
                new = self.op2(spv.OpCompositeExtract, m.type(held), new, source >> 32 & 0xFFFF)
            if held != S32:
                self.define(v, held, new)
        if held != kind:
            new = self.op1(spv.OpBitcast, m.type(kind), new)
            if kind != S32:
                self.define(v, kind, new)
        return new

    def vector(self, parts: Value, kind: i64) -> i64:
        """A TUPLE as a vector, or as a scalar if it has one operand."""
        fn = self.fn
        slot = parts * 3 + (1 if kind == F32 else 0)
        if self.ids[slot] >> 32 >= self.position and kind != S32:
            return self.ids[slot] & ID_MASK
        first = fn.first(parts)
        new = self.assemble(fn.operands, first, fn.count(parts), kind)
        if kind != S32:
            self.define(parts, kind, new)
        return new

    def assemble(self, values: vec[i64], first: i64, count: i64, kind: i64) -> i64:
        """A vector of `count` values from `first` on."""
        if count == 1:
            return self.value(values[first], kind)
        m = self.m
        source = self.ids[values[first] * 3 + 2]
        constant, one_source, in_order = True, source >> 52 == kind and 1 < source >> 48 & 15 <= 4, True
        for index in range(count):
            v = values[first + index]
            own = self.ids[v * 3 + 2]
            constant = constant and self.fn.is_const(v)
            one_source = one_source and own & ID_MASK == source & ID_MASK
            in_order = in_order and own >> 32 & 0xFFFF == index
        if one_source and in_order and source >> 48 & 15 == count:
            return source & ID_MASK
        members = vec[i64]([0] * count)
        for index in range(count):
            v = values[first + index]
            members[index] = self.ids[v * 3 + 2] >> 32 & 0xFFFF if one_source else self.value(v, kind)
        if constant:
            return m.composite(m.type(kind, count), members)
        if one_source:
            new = self.begin(spv.OpVectorShuffle, m.type(kind, count), count + 2)
            pair(self.out, source & ID_MASK, source & ID_MASK)
        else:
            new = self.begin(spv.OpCompositeConstruct, m.type(kind, count), count)
        for member in members:
            word(self.out, member)
        return new

    def begin(self, opcode: i64, result_type: i64, operands: i64) -> i64:
        """Start an instruction that has a result, whose id this gives."""
        new = self.m.new_id()
        pair(self.out, (operands + 3) << 16 | opcode, result_type)
        word(self.out, new)
        return new

    def op1(self, opcode: i64, result_type: i64, a: i64) -> i64:
        new = self.m.new_id()
        put3(self.out, opcode, result_type, new, a)
        return new

    def op2(self, opcode: i64, result_type: i64, a: i64, b: i64) -> i64:
        new = self.m.new_id()
        put4(self.out, opcode, result_type, new, a, b)
        return new

    def op3(self, opcode: i64, result_type: i64, a: i64, b: i64, c: i64) -> i64:
        new = self.m.new_id()
        pair(self.out, 6 << 16 | opcode, result_type)
        pair(self.out, new, a)
        pair(self.out, b, c)
        return new

    def op_many(self, opcode: i64, result_type: i64, operands: vec[i64]) -> i64:
        new = self.begin(opcode, result_type, len(operands))
        for operand in operands:
            word(self.out, operand)
        return new

    def write_recipe(self, v: Value, recipe: i64) -> None:
        fn, out = self.fn, self.out
        first, count, result = fn.first(v), fn.count(v), fn.type(v)
        kind = recipe >> _OPERAND_SHIFT
        if not kind:
            kind = F64 if fn.type(fn.operands[first]) == F64 else F32
            if self.shader.flushes_by_fma and kind == F32 and fn.op(v) <= ops.FMUL and fn.detail(v) & ops.FLUSH:
                self._write_as_fma(v)
                return
        a = self.value(fn.operands[first], kind)
        b = self.value(fn.operands[first + 1], kind) if count > 1 else i64(0)
        c = self.value(fn.operands[first + 2], kind) if count > 2 else i64(0)
        d = self.value(fn.operands[first + 3], kind) if count > 3 else i64(0)
        result_type = self.m.type(result)
        new = self.m.new_id()
        if recipe & _EXTENDED:
            pair(out, (count + 5) << 16 | spv.OpExtInst, result_type)
            pair(out, new, GLSL_SET)
            pair(out, recipe & 0xFFFF, a)
        else:
            pair(out, (count + 3) << 16 | recipe & 0xFFFF, result_type)
            pair(out, new, a)
        if count > 2:
            pair(out, b, c)
            if count > 3:
                word(out, d)
        elif count > 1:
            word(out, b)
        if recipe & _CONTRACTS and not fn.detail(v) & ops.LOOSE:
            put2(self.m.decorations, spv.OpDecorate, new, spv.DecorationNoContraction)
        self.define(v, result, new)

    def _write_as_fma(self, v: Value) -> None:
        """A sum, a difference or a product."""
        fn, m = self.fn, self.m
        x, y = self.value(fn.arg(v, 0), F32), self.value(fn.arg(v, 1), F32)
        if fn.op(v) == ops.FMUL:
            operands = vec[i64]([GLSL_SET, spv.GlslFma, x, y, m.constant(F32, _SIGN)])
        else:
            one = m.constant(F32, _ONE if fn.op(v) == ops.FADD else _ONE | _SIGN)
            operands = vec[i64]([GLSL_SET, spv.GlslFma, y, one, x])
        new = self.op_many(spv.OpExtInst, m.type(F32), operands)
        m.decorate(new, spv.DecorationNoContraction)
        self.define(v, F32, new)

    def write_extract(self, v: Value) -> None:
        fn = self.fn
        parts, index = fn.arg(v, 0), fn.imm(v)
        if fn.op(parts) == ops.TUPLE:  # Left by a pass that changed operands in place.
            self.define(v, fn.type(v), self.value(fn.arg(parts, index), fn.type(v)))
            return
        source = self.ids[parts * 3 + 2]
        size = source >> 48 & 15
        if index == 4 and size != STRUCT:  # A sparse access's code.
            self.define(v, U32, self.ids[parts * 3] & ID_MASK)
        else:
            self.define_part(v, source & ID_MASK, index, size, fn.type(v) if size == STRUCT else source >> 52)

    def write_arithmetic(self, v: Value, op: i64) -> None:
        """The ops before LOAD_UNIFORM that have no recipe."""
        fn, m = self.fn, self.m
        kind = fn.type(v)
        x = fn.arg(v, 0)
        if op == ops.SELECT:
            condition = self.value(x, ops.BOOL)
            taken, skipped = self.value(fn.arg(v, 1), kind), self.value(fn.arg(v, 2), kind)
            self.define(v, kind, self.op3(spv.OpSelect, m.type(kind), condition, taken, skipped))
        elif op == ops.FSAT:
            one = m.new_constant(F64, 0x3FF << 52) if kind == F64 else m.constant(F32, _ONE)
            zero = m.new_constant(F64, 0) if kind == F64 else self.value(ops.ZERO, F32)
            operands = vec[i64]([GLSL_SET, spv.GlslNClamp, self.value(x, kind), zero, one])
            self.define(v, kind, self.op_many(spv.OpExtInst, m.type(kind), operands))
        elif op == ops.FDOT:
            new = self.op2(spv.OpDot, m.type(F32), self.vector(x, F32), self.vector(fn.arg(v, 1), F32))
            if not fn.detail(v) & ops.LOOSE:
                m.decorate(new, spv.DecorationNoContraction)
            self.define(v, F32, new)
        elif op == ops.UMULHI or op == ops.SMULHI:
            kind = U32 if op == ops.UMULHI else i64(S32)
            both = m.declared((spv.OpTypeStruct, m.type(kind), m.type(kind)))
            opcode = spv.OpUMulExtended if op == ops.UMULHI else spv.OpSMulExtended
            product = self.op2(opcode, both, self.value(x, kind), self.value(fn.arg(v, 1), kind))
            self.define_part(v, product, 1, STRUCT, kind)
        elif op == ops.PACK_F64:
            words = self.assemble(fn.operands, fn.first(v), 2, U32)
            self.define(v, F64, self.extended(spv.GlslPackDouble2x32, m.type(F64), words))
        elif op == ops.FFMA_HALF:
            self._write_half_fma(v)
        elif op == ops.PACK_HALF:
            halves = self.assemble(fn.operands, fn.first(v), 2, F32)
            self.define(v, U32, self.extended(spv.GlslPackHalf2x16, m.type(U32), halves))
        elif op == ops.UNPACK_F64:
            self.define_part(v, self.extended(spv.GlslUnpackDouble2x32, m.type(U32, 2), self.value(x, F64)), 0, 2, U32)
        elif op == ops.UNPACK_HALF:
            self.define_part(v, self.extended(spv.GlslUnpackHalf2x16, m.type(F32, 2), self.value(x, U32)), 0, 2, F32)
        else:
            raise unlowered(op)

    def _write_half_fma(self, v: Value) -> None:
        """The float pass leaves this only for a host with `float16`, and only to be rounded to nearest."""
        fn, m = self.fn, self.m
        operands = vec[i64]([GLSL_SET, spv.GlslFma] + [0] * fn.count(v))
        for position in range(fn.count(v)):
            operands[2 + position] = self.op1(spv.OpFConvert, m.type(F16), self.value(fn.arg(v, position), F32))
        half = self.op_many(spv.OpExtInst, m.type(F16), operands)
        single = self.op1(spv.OpFConvert, m.type(F32), half)
        m.decorate(half, spv.DecorationNoContraction)
        m.decorate(single, spv.DecorationNoContraction)
        m.require(spv.CapabilityRoundingModeRTE)
        self.define(v, F32, single)

    def extended(self, instruction: i64, result_type: i64, operand: i64) -> i64:
        return self.op3(spv.OpExtInst, result_type, GLSL_SET, instruction, operand)


def unlowered(op: i64) -> AssertionError:
    return AssertionError(f"no pass has replaced {ROWS[op].name}")
