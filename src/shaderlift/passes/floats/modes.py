"""Rewrites each float op whose mode the host does not have."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Function, Value, zeros
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader
from shaderlift.passes.floats import denormals, halves, rounding, soft
from shaderlift.passes.floats.grains import Grains
from shaderlift.passes.floats.survey import denormal_format
from shaderlift.passes.floats.terms import DOUBLE, SIGN, SINGLE, Format, Real, Word


@final
class Plan:
    """What the host does for this shader. Widths are a sum of 16, 32 and 64."""

    def __init__(self, fused: bool, doubles: bool) -> None:
        self.fused = fused
        self.doubles = doubles
        self.emulated: i64 = 0  # The widths at which the guest keeps denormals and the host may not.
        self.halves = False  # The back end has the host's half `fma`.
        self.keeps = False  # The host keeps denormal singles.
        self.keeps_in_sums = False  # ... or only in sums, products and comparisons.
        self.split = False  # ... and in all but `fma`, clamps and estimates, which flush them, and division.
        self.flushes = False  # The host flushes singles.
        self.robust = False  # The module may ask that loads past a buffer's end do no harm.

    def emulates(self, op: i64, form: Format) -> bool:
        """Whether the op needs help to keep denormals."""
        if self.keeps_in_sums and form is SINGLE and (op <= ops.FMUL or ops.FEQ <= op <= ops.FLEU):
            return False
        if self.split and form is SINGLE and ops.FNEG <= op <= ops.ROUND and op != ops.FSAT:
            return False
        return self.emulated & 32 * form.words != 0

    def has_flushing_form(self, op: i64) -> bool:
        return self.split and (op <= ops.FFMA or op == ops.FSAT or ops.SQRT <= op <= ops.COS)


class ModeLowering(Rewriter):
    def __init__(
        self, shader: Shader, old: Function, plan: Plan, grains: Grains, uneven: vec[i64], splices: bool = False
    ) -> None:
        """`uneven` are the ops that even a host that flushes cannot be trusted with."""
        super().__init__(shader, old, refolds=False, splices=splices)
        self.plan: Final = plan
        self.grains: Final = grains
        self.uneven: Final = zeros(old.size)
        for v in uneven:
            self.uneven[v] = 1

    def rewrite(self, v: Value) -> Value:
        return self.lower(v)

    def lower(self, v: Value) -> Value:
        old, b = self.old, self.b
        op = old.op(v)
        if op < ops.FADD or op > ops.UNPACK_HALF:
            return self.copy(v)
        if op >= ops.PACK_HALF and self.plan.emulated & 16:
            return self._packing(v)
        if ops.ROUND_HALF <= op <= ops.FFMA_HALF and self.plan.halves and not old.detail(v) & ops.ROUNDING:
            if terms := self._half_terms(v):
                half = Real(b, b.emit(ops.FFMA_HALF, ops.F32, terms[0], terms[1], terms[2]))
                return (halves.flushed(half) if old.detail(v) & ops.FLUSH else half).v
        if op == ops.ROUND_HALF:
            return halves.round_half(self._real(v, 0), old.detail(v)).v
        if op == ops.FFMA_HALF:
            return halves.fma(self._reals(v), old.detail(v)).v
        form = denormal_format(old, v)
        is_sign_op = op == ops.FNEG or op == ops.FABS
        if is_sign_op and (self.uneven[v] or (self.plan.emulates(op, form) and not self.grains.is_normal(v, form))):
            x = self._real(v, 0)
            return (x.magnitude() if op == ops.FABS else x.with_top(x.top() ^ SIGN)).v
        if not TRAITS[op] & ops.HAS_MODE:
            return self.copy(v)
        if op == ops.U2F or op == ops.S2F:
            mode = old.detail(v) & ops.ROUNDING
            return rounding.from_integer(Word(b, self.operand(v, 0)), op == ops.S2F, mode).v if mode else self.copy(v)
        return self._dot(v) if op == ops.FDOT else self._with_mode(v, form)

    def _real(self, v: Value, position: i64) -> Real:
        return Real(self.b, self.operand(v, position))

    def _reals(self, v: Value) -> list[Real]:
        return [Real(self.b, operand) for operand in self.operands(v)]

    def _half_terms(self, v: Value) -> list[Value]:
        """The operands of a half `fma` that is the op, if any. Drivers drop a bare conversion to a half and back."""
        old, b = self.old, self.b
        if old.op(v) == ops.FFMA_HALF:
            return list(self.operands(v))
        source = old.arg(v, 0)
        op = old.op(source)
        if op < ops.FADD or op > ops.FMUL or old.detail(source) & ops.ROUNDING:
            return []
        if not (halves.is_half(old, old.arg(source, 0)) and halves.is_half(old, old.arg(source, 1))):
            return []
        x, y = self.operand(source, 0), self.operand(source, 1)
        if op == ops.FMUL:
            return [x, y, b.const(SIGN)]
        return [x, b.const(SINGLE.power(0)), b.fneg(y) if op == ops.FSUB else y]

    def _packing(self, v: Value) -> Value:
        if self.old.op(v) == ops.PACK_HALF:
            return halves.pack_keeping(self._real(v, 0), self._real(v, 1)).v
        word = Word(self.b, self.operand(v, 0))
        return self.b.vector(halves.unpack_keeping(word).v, halves.unpack_keeping(word >> 16).v)

    def _with_mode(self, v: Value, form: Format) -> Value:
        old, grains = self.old, self.grains
        op, mode = old.op(v), old.detail(v)
        if mode == ops.KEEP and self.plan.keeps and self.plan.fused and form is SINGLE:
            return self.copy(v)
        reads_denormals = op != ops.NARROW and not grains.operands_are_normal(v, form)
        gives_denormals = op != ops.WIDEN and old.type(v) != ops.BOOL and not grains.is_coarse(v, form)
        if ops.FMIN <= op <= ops.FSAT:
            gives_denormals = False
        # A driver may merge a comparison with a select of what it compares, so one that allows either keeps too.
        keeps = mode & ops.KEEP != 0 or (old.type(v) == ops.BOOL and not mode & ops.FLUSH)
        keep = keeps and self.plan.emulates(op, form) and (reads_denormals or gives_denormals)
        replaced = keep or mode & ops.ROUNDING != 0 or self._needs_fusing(op, mode)
        host_flushes = (self.plan.flushes and not self.uneven[v]) or self.plan.has_flushing_form(op)
        flush = mode & ops.FLUSH != 0 and (replaced or form is DOUBLE or not host_flushes)
        if not replaced and not (flush and (reads_denormals or gives_denormals)):
            return self.copy(v)
        operands = self._reals(v)
        if flush and reads_denormals:
            for position in range(len(operands)):
                if not grains.is_normal(old.arg(v, position), form):
                    operands[position] = self._flushed(operands[position])
        result = self._compute(op, old.type(v), operands, mode, keep)
        return self._flushed(Real(self.b, result)).v if flush and gives_denormals else result

    def _flushed(self, x: Real) -> Real:
        if self.plan.split and x.format is SINGLE:
            return Real(self.b, self.b.fmul(x.v, x.power(0).v, ops.FLUSH))
        return denormals.flushed(x)

    def _needs_fusing(self, op: i64, mode: i64) -> bool:
        return op == ops.FFMA and not self.plan.fused and not mode & ops.LOOSE

    def _dot(self, v: Value) -> Value:
        b, mode = self.b, self.old.detail(v)
        keep = mode & ops.KEEP != 0 and self.plan.emulates(ops.FDOT, SINGLE)
        flush = mode & ops.FLUSH != 0 and not self.plan.flushes
        if not (keep or flush or mode & ops.ROUNDING):
            return self.copy(v)
        total: list[Real] = []
        for index in range(self.old.count(self.old.arg(v, 0))):
            factors = [Real(b, b.extract(vector, index, ops.F32)) for vector in self.operands(v)]
            operands = [denormals.flushed(x) if flush else x for x in factors] + total
            result = Real(b, self._compute(ops.FFMA if total else ops.FMUL, ops.F32, operands, mode, keep))
            total = [denormals.flushed(result) if flush else result]
        return total[0].v

    def _compute(self, op: i64, kind: i64, operands: list[Real], mode: i64, keep: bool) -> Value:
        x = operands[0]
        if not self.plan.doubles and (x.format is DOUBLE or kind == ops.F64):
            return self._native(op, kind, operands, mode & (ops.ROUNDING | ops.LOOSE))  # For the next pass.
        if op <= ops.FFMA:
            return self._arithmetic(op, kind, operands, mode, keep)
        if op == ops.NARROW and mode & ops.ROUNDING:
            return soft.convert(x.bits(), mode & ops.ROUNDING).top.v
        if not keep:
            return self._native(op, kind, operands, mode & ~ops.ROUNDING)
        if op == ops.WIDEN or op == ops.NARROW:
            return (denormals.widen(x) if op == ops.WIDEN else denormals.narrow(x)).v
        if op == ops.FSAT and self.plan.split and x.format is SINGLE:
            return self.b.fmin(self.b.fmax(x.v, ops.ZERO), x.power(0).v)
        if op == ops.FRACT:
            return denormals.arithmetic(ops.FSUB, [x, denormals.function(ops.FLOOR, x)]).v
        if len(operands) == 1:
            return denormals.function(op, x).v
        y = operands[1]
        if op == ops.FDIV:
            return denormals.divide(x, y).v
        if op == ops.FMIN or op == ops.FMAX:
            return soft.extreme(op, x.bits(), y.bits()).real().v
        return denormals.compare(op, x, y).v

    def _arithmetic(self, op: i64, kind: i64, operands: list[Real], mode: i64, keep: bool) -> Value:
        if op >= ops.FMUL and not mode & ops.LOOSE and _is_constant_zero(operands[1]):
            # Some drivers take a product with a constant zero for +0, whatever the module asks.
            product = _times_zero(operands[0], operands[1])
            keep = keep and self.plan.emulates(ops.FADD, product.format)
            return product.v if op == ops.FMUL else self._arithmetic(ops.FADD, kind, [operands[2], product], mode, keep)
        direction = mode & ops.ROUNDING
        if op == ops.FSUB and _is_constant_zero(operands[0]) and not _is_constant_zero(operands[1]):
            op, operands = ops.FADD, [operands[1].with_top(operands[1].top() ^ SIGN), operands[0]]
        if op <= ops.FSUB and direction != ops.DOWNWARD and _is_constant_zero(operands[1]):
            # ... and a sum with one for the other term, even if that is -0.
            x, zero = operands[0], operands[1].top() ^ (SIGN if op == ops.FSUB else 0)
            return x.with_top(soft.is_zero(x.bits()).pick(x.top() & zero, x.top())).v
        if not (direction or keep or self._needs_fusing(op, mode)):
            return self._native(op, kind, operands, mode)
        if self.plan.split and op == ops.FFMA and kind == ops.F32 and not direction:
            return denormals.split_fma(operands).v
        if self.plan.fused or op < ops.FMUL:
            self.shader.needs_fused_fma = self.shader.needs_fused_fma or op >= ops.FMUL
            return (rounding.directed(op, operands, direction) if direction else denormals.arithmetic(op, operands)).v
        if self.plan.doubles and operands[0].format is SINGLE and not direction:
            return rounding.in_doubles(operands, keep).v
        return soft.arithmetic(op, [operand.bits() for operand in operands], direction).real().v

    def _native(self, op: i64, kind: i64, operands: list[Real], mode: i64) -> Value:
        y = operands[1].v if len(operands) > 1 else i64(-1)
        z = operands[2].v if len(operands) > 2 else i64(-1)
        return self.b.build(op, kind, operands[0].v, y, z, 0, mode, 0xFFFFFFFF)


def _is_constant_zero(x: Real) -> bool:
    return x.b.fn.is_const(x.v) and soft.is_zero(x.bits()).v == ops.TRUE


def _times_zero(x: Real, zero: Real) -> Real:
    return x.constant(x.size_below(x.format.bias + 1).pick((x.top() ^ zero.top()) & SIGN, SIGN - 1))
