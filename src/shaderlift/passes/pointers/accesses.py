"""The code that stands for a global access: in the buffer of its base, or through the address map."""

from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.idioms import narrow_part, store_narrow
from shaderlift.ir.ops import NONE, ZERO
from shaderlift.ir.resources import Resource
from shaderlift.ir.rewrite import Rewriter
from shaderlift.passes.pointers.bases import FIRST_BIT, lowest_base
from shaderlift.passes.pointers.memory import Memory
from shaderlift.passes.pointers.plan import NEEDS_KEY, Plan
from shaderlift.passes.pointers.trace import BASES


@final
class Accesses:
    """Beside each low word that has a base goes its offset from that base, computed the same way but from zero."""

    def __init__(self, memory: Memory, plan: Plan, b: Builder) -> None:
        self.memory = memory
        self.bases = memory.bases
        self.plan = plan
        self.old = plan.fn
        self.b = b
        self.rewriter: Rewriter | None = None  # Without one, the new code goes into the old function.
        self.offsets = vec[i64]([ZERO] * plan.fn.size)
        self.keys = vec[i64]([ZERO] * (i64(0) if plan.is_straight else plan.fn.size))

    def _operand(self, v: Value, position: i64) -> Value:
        return self.old.arg(v, position) if self.rewriter is None else self.rewriter.operand(v, position)

    def _is_now(self, v: Value, new: Value) -> bool:
        return new == (v if self.rewriter is None else self.rewriter.copies[v])

    def follow(self, v: Value, copy: Value) -> None:
        """Makes the offset, and the key if one is needed, of a low word."""
        keyed = self.plan.needs[v] & NEEDS_KEY != 0
        old, b, offsets, keys = self.old, self.b, self.offsets, self.keys
        op = old.op(v)
        if op == ops.LOAD_UNIFORM:
            if keyed:
                keys[v] = b.offset(b.shl(self._operand(v, 1), b.const(2)), old.imm(v) << 16 | old.imm(old.arg(v, 2)))
        elif op == ops.IADD or op == ops.ISUB:
            side: i64 = 0 if self.plan.has_base(old.arg(v, 0)) else 1
            pointer, other = old.arg(v, side), self._operand(v, 1 - side)
            offsets[v] = b.iadd(offsets[pointer], other) if op == ops.IADD else b.isub(offsets[pointer], other)
            if keyed:
                keys[v] = keys[pointer]
        elif op == ops.SELECT:
            only = self.plan.low.chosen(v)
            x, y = old.arg(v, 1 if only < 0 else only), old.arg(v, 2 if only < 0 else only)
            offsets[v] = b.select(self._operand(v, 0), offsets[x], offsets[y])
            if keyed:
                keys[v] = b.select(self._operand(v, 0), keys[x], keys[y])
        else:
            number = lowest_base(self.plan.low.kinds[v] & BASES)
            offsets[v] = b.isub(copy, self._base_word(number))
            if keyed:
                keys[v] = b.const(self.bases.key(number))

    def _base_word(self, number: i64) -> Value:
        return self.b.uniform_word(self.memory.shader.resources[self.bases.banks[number]], self.bases.words[number])

    def access(self, v: Value) -> Value:
        old, b = self.old, self.b
        op = old.op(v)
        if op != ops.GLOBAL_LOAD:
            self.memory.written = True
        if op <= ops.GLOBAL_STORE and old.detail(v) & ops.VOLATILE:
            self.memory.coherent = True
        targets = self.plan.targets(v)
        if targets and not targets & (targets - 1):
            return self._access_base(v, lowest_base(targets))
        if not targets and op == ops.GLOBAL_LOAD:
            mapped = self.memory.address_map(old.origin(v))
            inside, byte, element = mapped.locate(b, self._operand(v, 0), self._operand(v, 1), old.imm(v))
            return b.select(inside, self._access_byte(v, mapped.memory, b.select(inside, byte, ZERO), 0, element), ZERO)

        first, second = b.temporary(ZERO), b.temporary(ZERO)
        if targets:
            b.begin_switch(self.keys[old.arg(v, 0)])
            for number in range(len(self.bases.words)):
                if (targets >> (number + FIRST_BIT)) & 1:
                    b.begin_case(vec[i64]([self.bases.key(number)]))
                    self._keep(v, self._access_base(v, number), first, second)
            b.begin_default()
            b.end_switch()
        else:
            mapped = self.memory.address_map(old.origin(v))
            inside, byte, element = mapped.locate(b, self._operand(v, 0), self._operand(v, 1), old.imm(v))
            b.begin_if(inside)
            self._keep(v, self._access_byte(v, mapped.memory, byte, 0, element), first, second)
            b.end_if()
        high, low = b.take(second), b.take(first)
        return b.vector(low, high) if op == ops.GLOBAL_ATOMIC64 else low

    def _keep(self, v: Value, result: Value, first: i64, second: i64) -> None:
        b = self.b
        if result and self.old.op(v) == ops.GLOBAL_ATOMIC64:
            b.set(first, b.extract(result, 0))
            b.set(second, b.extract(result, 1))
        elif result:
            b.set(first, result)

    def _access_base(self, v: Value, number: i64) -> Value:
        old, b, memory = self.old, self.b, self.memory
        buffer = self.bases.buffer(number)
        start: Value = ZERO
        if memory.offsets is not None and "offset_word" in buffer.origin:
            start = b.uniform_word(memory.offsets, buffer.origin["offset_word"])
        elif memory.job.sbuf_align > 1:
            start = b.masked(self._base_word(number), memory.job.sbuf_align - 1)
        offset = self.offsets[old.arg(v, 0)]
        if _size(old, v) == 4 and not old.imm(v) & 3:
            index = self._scaled_index(v, offset)
            if index:
                word = b.offset(b.iadd(index, b.shr(start, b.const(2))), old.imm(v) >> 2)
                return self._access_word(v, buffer, word)
        return self._access_byte(v, buffer, b.iadd(offset, start), old.imm(v))

    def _scaled_index(self, v: Value, offset: Value) -> Value:
        """The offset in words, if the guest shifted an index in 64 bits, so that none of it was meant to be lost."""
        old, b = self.old, self.b
        if b.fn.op(offset) != ops.SHL:
            return NONE
        index, count = b.fn.arg(offset, 0), b.fn.bits(b.fn.arg(offset, 1))
        if count < 2:
            return NONE
        widened = b.fn.ones(index) >> (32 - count) == 0
        high = old.arg(v, 1)
        for _level in range(i64(2)):
            if old.op(high) == ops.IADD:
                widened = widened or self._tops(old.arg(high, 0), index, count)
                widened = widened or self._tops(old.arg(high, 1), index, count)
                high = old.arg(high, 0)
        return b.shl(index, b.const(count - 2)) if widened else NONE

    def _tops(self, v: Value, index: Value, count: i64) -> bool:
        """Whether an old value is what shifting a new one left by `count` loses."""
        old = self.old
        if old.op(v) != ops.SHR and old.op(v) != ops.SAR:
            return False
        return self._is_now(old.arg(v, 0), index) and old.bits(old.arg(v, 1)) == 32 - count

    def _access_byte(self, v: Value, buffer: Resource, byte: Value, displacement: i64, element: Value = NONE) -> Value:
        old, b = self.old, self.b
        size = _size(old, v)
        byte = b.offset(byte, displacement & 3)
        # The shift is signed because the offset may be negative until the displacement is added.
        word = b.offset(b.sar(byte, b.const(2)), displacement >> 2)
        if size == 4:
            return self._access_word(v, buffer, word, element)
        if old.op(v) == ops.GLOBAL_LOAD:
            return narrow_part(b, self._access_word(v, buffer, word, element), byte, size, False)
        store_narrow(b, buffer, word, byte, size, self._operand(v, 2), element)
        return NONE

    def _access_word(self, v: Value, buffer: Resource, word: Value, element: Value = NONE) -> Value:
        old, b = self.old, self.b
        op, detail = old.op(v), old.detail(v)
        stays_aligned = self.memory.job.sbuf_align >= 16 and self.memory.offsets is None and self.memory.map is None
        kept: i64 = ~ops.ACCESS_BYTES if stays_aligned else ops.VOLATILE
        if op == ops.GLOBAL_LOAD:
            return b.load(buffer, word, element, detail & kept)
        x = self._operand(v, 2)
        if op == ops.GLOBAL_STORE:
            b.store(buffer, word, x, element, detail & kept)
            return NONE
        if op == ops.GLOBAL_ATOMIC:
            return b.atomic(detail, buffer, word, x, self._operand(v, 3), element)
        return b.atomic64(
            detail, buffer, word, x, self._operand(v, 3), self._operand(v, 4), self._operand(v, 5), element
        )


def _size(fn: Function, access: Value) -> i64:
    """In bytes; 4 for any atomic."""
    return fn.detail(access) & ops.ACCESS_BYTES if fn.op(access) <= ops.GLOBAL_STORE else i64(4)
