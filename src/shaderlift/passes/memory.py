"""Lowers the stores and atomics that hosts do not have."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.ir import idioms, ops
from shaderlift.ir import resources as res
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import TRAITS, Function, Value
from shaderlift.ir.liveness import functions, liveness
from shaderlift.ir.ops import NONE, ONE, U32, ZERO
from shaderlift.ir.ports import LOCAL_INDEX
from shaderlift.ir.resources import Resource
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader
from shaderlift.job import Job

_LOCKS: Final = "shared_lock"
_GROUP_BARRIER: Final = ops.WAIT_WORKGROUP | ops.ORDER_SHARED


def lower_memory(shader: Shader, job: Job) -> None:
    """Each becomes a compare-and-swap loop, or for 64 bits of shared memory takes a lock."""
    locks = False
    for fn in functions(shader):
        live = liveness(shader, fn)
        if not live.traits & ops.UPDATES:
            continue
        if any(_needs_lowering(shader, fn, v, job) for v in live.accesses):
            lowering = _Lowering(shader, fn, job)
            fn = lowering.run()
            locks = locks or lowering.uses_lock
        _make_coherent(shader, fn)
    if locks:
        _LockReset(shader, shader.main).run()


def _make_coherent(shader: Shader, fn: Function) -> None:
    """Otherwise NVIDIA's driver lets a thread's load miss the thread's own atomic before it."""
    for v in liveness(shader, fn).accesses:
        if fn.op(v) == ops.ATOMIC or fn.op(v) == ops.ATOMIC64:
            memory = shader.resources[fn.imm(v)]
            memory.coherent = memory.coherent or memory.kind == res.STORAGE or memory.kind == res.ADDRESSED


def _needs_lowering(shader: Shader, fn: Function, v: Value, job: Job) -> bool:
    op = fn.op(v)
    if not TRAITS[op] & ops.UPDATES:
        return False
    kind = shader.resources[fn.imm(v)].kind
    if op == ops.STORE_BITS or kind == res.LOCAL or fn.detail(v) > ops.ATOMIC_COMPARE_EXCHANGE:
        return True
    return op == ops.ATOMIC64 and (kind == res.SHARED or not job.int64)


def _lock(shader: Shader) -> Resource:
    for resource in shader.resources:
        if resource.slot == _LOCKS:
            return resource
    lock = shader.add_resource(res.SHARED, _LOCKS)
    lock.words = 1
    return lock


@final
class _LockReset(Rewriter):
    def begin(self) -> None:
        b = self.b
        b.begin_if(b.ieq(b.builtin(LOCAL_INDEX), ZERO))
        b.store(_lock(self.shader), ZERO, ZERO)
        b.end_if()
        b.barrier(_GROUP_BARRIER)


@final
class _Lowering(Rewriter):
    def __init__(self, shader: Shader, old: Function, job: Job) -> None:
        super().__init__(shader, old, refolds=False)
        self.job: Final = job
        self.uses_lock = False

    def rewrite(self, v: Value) -> Value:
        old = self.old
        if not _needs_lowering(self.shader, old, v, self.job):
            return self.copy(v)
        memory = self.shader.resources[old.imm(v)]
        if old.op(v) == ops.STORE_BITS:
            self._store_bits(memory, self.operand(v, 0), self.operand(v, 1), self.operand(v, 2), self.operand(v, 3))
            return NONE
        return self._atomic64(v, memory) if old.op(v) == ops.ATOMIC64 else self._atomic(v, memory)

    def _store_bits(self, memory: Resource, element: Value, word: Value, bits: Value, mask: Value) -> None:
        b = self.b
        if memory.kind == res.LOCAL:
            b.store(memory, word, b.ior(b.iand(b.load(memory, word), b.inot(mask)), b.iand(bits, mask)))
        elif memory.kind == res.SHARED:
            b.call(self._shared_store(memory), [word, bits, mask])
        elif not (
            self.job.narrow_storage
            and self.job.target != "glsl"
            and _store_natively(b, memory, element, word, bits, mask)
        ):
            _replace_bits(b, memory, element, word, bits, mask)

    def _shared_store(self, memory: Resource) -> Function:
        """A routine with a stable name, for a build that has a native narrow store to put in its place."""
        earlier = sum(other.kind == res.SHARED for other in self.shader.resources[: memory.index])
        name = f"store_shared_bits_{earlier}" if earlier else "store_shared_bits"
        routine = self.shader.routine(name)
        if routine is None:
            b = Builder(self.shader, 16, name)
            _replace_bits(b, memory, NONE, b.parameter(U32), b.parameter(U32), b.parameter(U32))
            routine = b.finish_routine([])
        return routine

    def _atomic(self, v: Value, memory: Resource) -> Value:
        b, kind = self.b, self.old.detail(v)
        element, place = self.operand(v, 0), self.operand(v, 1)
        on_image = self.old.op(v) == ops.IMAGE_ATOMIC
        operand = self.operand(v, 3 if on_image else 2)
        if memory.kind == res.LOCAL:
            before = b.load(memory, place)
            b.store(memory, place, combined(b, kind, before, operand, self.operand(v, 3)))
            return before
        guess = b.temporary(ZERO if on_image else b.load(memory, place, element))
        b.begin_loop()
        _leave_if_helper(b)
        before = b.get(guess)
        after = combined(b, kind, before, operand, NONE)
        if on_image:
            found = b.image_atomic(
                ops.ATOMIC_COMPARE_EXCHANGE, memory, place, after, before, self.operand(v, 2), element
            )
        else:
            found = b.atomic(ops.ATOMIC_COMPARE_EXCHANGE, memory, place, after, before, element)
        b.set(guess, found)
        b.break_if(b.ieq(found, before))
        b.end_loop()
        return b.take(guess)

    def _atomic64(self, v: Value, memory: Resource) -> Value:
        b = self.b
        element, word = self.operand(v, 0), self.operand(v, 1)
        if memory.kind != res.SHARED and memory.kind != res.LOCAL and not self.job.int64:
            raise TranslationError("a 64-bit atomic needs a host with `int64`", self.old.origin(v))
        if memory.kind == res.LOCAL:
            before_low, before_high = self._update_pair(v, memory, 0)
            return b.vector(before_low, before_high)
        low, high = b.temporary(ZERO), b.temporary(ZERO)
        if memory.kind == res.SHARED:
            self._under_lock(v, memory, low, high)
        else:
            b.begin_loop()
            _leave_if_helper(b)
            before_low, before_high = b.get(low), b.get(high)
            after_low, after_high = self._combined64(v, before_low, before_high)
            found = b.atomic64(
                ops.ATOMIC_COMPARE_EXCHANGE, memory, word, after_low, after_high, before_low, before_high, element
            )
            b.set(low, b.extract(found, 0))
            b.set(high, b.extract(found, 1))
            b.break_if(b.and_(b.ieq(b.get(low), before_low), b.ieq(b.get(high), before_high)))
            b.end_loop()
        return b.vector(b.take(low), b.take(high))

    def _under_lock(self, v: Value, memory: Resource, low: i64, high: i64) -> None:
        b, lock = self.b, _lock(self.shader)
        self.uses_lock = True
        done = b.temporary(ZERO)
        b.begin_loop()
        # The test is apart from the update, so that a lane unlocks before it waits for others at the loop's end.
        b.break_if(b.ine(b.get(done), ZERO))
        b.begin_if(b.ieq(b.atomic(ops.ATOMIC_EXCHANGE, lock, ZERO, ONE), ZERO))
        b.barrier(ops.ORDER_SHARED)
        before_low, before_high = self._update_pair(v, memory, ops.VOLATILE)
        b.set(low, before_low)
        b.set(high, before_high)
        b.barrier(ops.ORDER_SHARED)
        b.set(done, b.atomic(ops.ATOMIC_EXCHANGE, lock, ZERO, ZERO))
        b.end_if()
        b.end_loop()
        b.take(done)

    def _update_pair(self, v: Value, memory: Resource, detail: i64) -> tuple[Value, Value]:
        b, word = self.b, self.operand(v, 1)
        low, high = b.load(memory, word, NONE, detail), b.load(memory, b.offset(word, 1), NONE, detail)
        after_low, after_high = self._combined64(v, low, high)
        b.store(memory, word, after_low, NONE, detail)
        b.store(memory, b.offset(word, 1), after_high, NONE, detail)
        return low, high

    def _combined64(self, v: Value, low: Value, high: Value) -> tuple[Value, Value]:
        b, kind = self.b, self.old.detail(v)
        x, y = self.operand(v, 2), self.operand(v, 3)
        if kind == ops.ATOMIC_ADD:
            return idioms.add64(b, low, high, x, y)
        if ops.ATOMIC_AND <= kind <= ops.ATOMIC_EXCHANGE:
            return combined(b, kind, low, x, NONE), combined(b, kind, high, y, NONE)
        if kind >= ops.ATOMIC_FADD:
            result = _float_result(b, kind, b.pack_f64(low, high), b.pack_f64(x, y))
            return b.f64_word(result, 0), b.f64_word(result, 1)
        if kind == ops.ATOMIC_COMPARE_EXCHANGE:
            replaces = b.and_(b.ieq(low, self.operand(v, 4)), b.ieq(high, self.operand(v, 5)))
        elif kind == ops.ATOMIC_INCREMENT:
            replaces = idioms.less64(b, low, high, x, y, False)
            x, y = idioms.add64(b, low, high, ONE, ZERO)
            low = high = ZERO
        elif kind == ops.ATOMIC_DECREMENT:
            replaces = b.or_(b.ieq(b.ior(low, high), ZERO), idioms.less64(b, x, y, low, high, False))
            low, high = idioms.add64(b, low, high, b.const(-1), b.const(-1))
        else:
            replaces = idioms.less64(b, x, y, low, high, kind <= ops.ATOMIC_SMAX)
            if kind == ops.ATOMIC_SMAX or kind == ops.ATOMIC_UMAX:
                replaces = b.not_(replaces)
        return b.select(replaces, x, low), b.select(replaces, y, high)


def _leave_if_helper(b: Builder) -> None:
    """A helper's atomics do nothing and give any value, so its loop might never end."""
    if b.shader.stage == "ps":
        b.break_if(b.is_helper())


def _store_natively(b: Builder, memory: Resource, element: Value, word: Value, bits: Value, mask: Value) -> bool:
    """If the mask is plainly that of an aligned byte or of an aligned pair."""
    fn = b.fn
    shift: Value = ZERO
    if fn.op(mask) == ops.SHL:
        mask, shift = fn.arg(mask, 0), fn.arg(mask, 1)
    elif fn.bits(mask) > 0:
        shift = b.find_lsb(mask)
        mask = b.shr(mask, shift)
    size: i64 = 1 if fn.bits(mask) == 0xFF else 2
    if fn.bits(mask) != (1 << 8 * size) - 1 or fn.ones(shift) & ~(32 - 8 * size):
        return False
    index = b.iadd(b.imul(word, b.const(4 // size)), b.udiv(shift, b.const(8 * size)))
    b.emit(ops.STORE_NARROW, ops.VOID, element, index, b.shr(bits, shift), memory.index, size)
    return True


def _replace_bits(b: Builder, memory: Resource, element: Value, word: Value, bits: Value, mask: Value) -> None:
    """By compare-and-swap, since with an AND and an OR two stores to one byte could leave a mix of both."""
    guess = b.temporary(b.load(memory, word, element))
    kept, placed = b.inot(mask), b.iand(bits, mask)
    b.begin_loop()
    _leave_if_helper(b)
    before = b.get(guess)
    found = b.atomic(ops.ATOMIC_COMPARE_EXCHANGE, memory, word, b.ior(b.iand(before, kept), placed), before, element)
    b.set(guess, found)
    b.break_if(b.ieq(found, before))
    b.end_loop()
    b.take(guess)


def combined(b: Builder, kind: i64, before: Value, operand: Value, expected: Value) -> Value:
    """What a 32-bit atomic leaves in memory, which is also a reduction's step."""
    if kind <= ops.ATOMIC_XOR:
        return b.build(_INTEGER_OPS[kind], U32, before, operand, -1, 0, 0, 0xFFFFFFFF)
    if kind == ops.ATOMIC_EXCHANGE:
        return operand
    if kind == ops.ATOMIC_COMPARE_EXCHANGE:
        return b.select(b.ieq(before, expected), operand, before)
    if kind == ops.ATOMIC_INCREMENT:
        return b.select(b.ult(before, operand), b.offset(before, 1), ZERO)
    if kind == ops.ATOMIC_DECREMENT:
        return b.select(b.ult(b.offset(before, -1), operand), b.offset(before, -1), operand)
    if kind < ops.ATOMIC_HALF2_ADD:
        return _float_result(b, kind, before, operand)
    single = ops.ATOMIC_FADD if kind == ops.ATOMIC_HALF2_ADD else kind - ops.ATOMIC_HALF2_MIN + ops.ATOMIC_FMIN
    halves = [b.round_half(_float_result(b, single, b.half(before, at), b.half(operand, at))) for at in range(2)]
    return b.pack_half(halves[0], halves[1])


def _float_result(b: Builder, kind: i64, before: Value, operand: Value) -> Value:
    if kind == ops.ATOMIC_FMIN:
        return b.fmin(before, operand)
    if kind == ops.ATOMIC_FMAX:
        return b.fmax(before, operand)
    return b.fadd(before, operand, ops.FLUSH if kind == ops.ATOMIC_FADD_FLUSH else ops.KEEP)


_INTEGER_OPS: Final = [ops.IADD, ops.SMIN, ops.SMAX, ops.UMIN, ops.UMAX, ops.IAND, ops.IOR, ops.IXOR]
