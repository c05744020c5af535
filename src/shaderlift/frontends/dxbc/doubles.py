"""Instructions on doubles, each of which takes two lanes. 32-bit operands and results take one lane for each."""

from mypy_extensions import i64

from shaderlift.frontends.dxbc import opcodes as op
from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.thread import Thread
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import saturating_integer
from shaderlift.ir.ops import F64, KEEP, ZERO


def lift_double(t: Thread) -> None:
    opcode = t.program.opcode
    if op.DEQ <= opcode <= op.DNE or opcode == op.DTOF or opcode == op.DTOI or opcode == op.DTOU:
        _lift_narrowing(t)
        return
    mask = t.mask(0)
    if mask != 0 and mask != 3 and mask != 12 and mask != 15:
        raise t.program.refuse("a double goes to .xy or .zw")
    saturates = t.program.token & tk.SATURATE != 0
    for index in range(i64(2)):
        if mask >> 2 * index & 1:
            v = _double(t, opcode, index)
            if saturates:
                v = t.b.fsat(v, KEEP)
            t.results[2 * index] = t.b.f64_word(v, 0)
            t.results[2 * index + 1] = t.b.f64_word(v, 1)
    t.program.token &= ~tk.SATURATE
    t.store(0)


def _double(t: Thread, opcode: i64, index: i64) -> Value:
    b = t.b
    if opcode == op.FTOD or opcode == op.ITOD or opcode == op.UTOD or opcode == op.DMOVC:
        t.load(1, 1 << index)
        word = t.source(1, index)
        if opcode == op.DMOVC:
            return b.select(b.ine(word, ZERO), t.load_double(2, index), t.load_double(3, index))
        return b.widen(word) if opcode == op.FTOD else b.to_float(word, opcode == op.ITOD, 0, F64)
    mode = t.mode() & ops.LOOSE | KEEP
    x = t.load_double(1, index)
    if opcode == op.DMOV:
        return x
    if opcode == op.DRCP:
        return b.rcp(x, mode)
    y = t.load_double(2, index)
    if opcode == op.DADD:
        return b.fadd(x, y, mode)
    if opcode == op.DMUL:
        return b.fmul(x, y, mode)
    if opcode == op.DDIV:
        return b.fdiv(x, y, mode)
    if opcode == op.DMIN:
        return b.fmin(x, y, mode)
    if opcode == op.DMAX:
        return b.fmax(x, y, mode)
    return b.ffma(x, y, t.load_double(3, index), KEEP)  # Unlike mad, dfma is always fused.


def _lift_narrowing(t: Thread) -> None:
    index: i64 = 0
    for lane in range(i64(4)):
        if t.mask(0) >> lane & 1:
            if index == 2:
                raise t.program.refuse("two doubles give at most two results")
            t.results[lane] = _narrowed(t, t.program.opcode, index)
            index += 1
    t.store(0)


def _narrowed(t: Thread, opcode: i64, index: i64) -> Value:
    b = t.b
    x = t.load_double(1, index)
    if opcode == op.DTOF:
        return b.narrow(x)
    if opcode == op.DTOI or opcode == op.DTOU:
        return saturating_integer(b, x, opcode == op.DTOI)
    y = t.load_double(2, index)
    if opcode == op.DGE:
        return b.as_mask(b.fcompare(ops.FLE, y, x, KEEP))
    return b.as_mask(b.fcompare(ops.FEQ if opcode == op.DEQ else ops.FLT if opcode == op.DLT else ops.FNEU, x, y, KEEP))
