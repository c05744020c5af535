"""Raw and structured buffers, shared memory, atomics and barriers."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.frontends.dxbc import opcodes as op
from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.interface import width
from shaderlift.frontends.dxbc.sampling import is_resident, residency_detail
from shaderlift.frontends.dxbc.texels import texel_atomic
from shaderlift.frontends.dxbc.thread import Thread
from shaderlift.frontends.dxbc.views import View
from shaderlift.ir import ops
from shaderlift.ir import resources as res
from shaderlift.ir.function import ALL_BITS, Value
from shaderlift.ir.idioms import word_index
from shaderlift.ir.ops import NONE, ONE, TRUE, ZERO

LAST_WORD: Final = 0x3FFFFFFF  # A host's byte offset wraps after this one.

# From atomic_and to imm_atomic_umin. The two -1 are the counter instructions.
ATOMIC_KINDS: Final = vec[i64](
    [
        ops.ATOMIC_AND, ops.ATOMIC_OR, ops.ATOMIC_XOR, ops.ATOMIC_COMPARE_EXCHANGE, ops.ATOMIC_ADD,
        ops.ATOMIC_SMAX, ops.ATOMIC_SMIN, ops.ATOMIC_UMAX, ops.ATOMIC_UMIN, -1, -1,
        ops.ATOMIC_ADD, ops.ATOMIC_AND, ops.ATOMIC_OR, ops.ATOMIC_XOR, ops.ATOMIC_EXCHANGE,
        ops.ATOMIC_COMPARE_EXCHANGE, ops.ATOMIC_SMAX, ops.ATOMIC_SMIN, ops.ATOMIC_UMAX, ops.ATOMIC_UMIN,
    ]
)  # fmt: skip


def _words(t: Thread, position: i64, structured: bool) -> View:
    view = t.view(position)
    if view.shape < tk.RAW_BUFFER or (structured and view.stride == 0):
        raise t.program.refuse(f"{view.resource.slot} is not {'structured' if structured else 'raw'}")
    return view


def _host_checks(t: Thread, view: View) -> bool:
    if view.resource.kind == res.STORAGE and t.job.robust_buffers:
        t.b.shader.relies_on_robust_buffers = True
        return True
    return False


def _size(t: Thread, view: View) -> Value:
    memory = view.resource
    return t.b.const(memory.words) if memory.kind == res.SHARED else t.b.buffer_size(memory, view.element)


def _structure_address(t: Thread, view: View, index: Value, offset: Value, words: i64) -> tuple[Value, Value]:
    """The first of some words in a structure, and whether they exist."""
    b = t.b
    within = word_index(b, offset)
    stride = b.const(view.stride)
    if _host_checks(t, view):
        return b.iadd(b.imul(b.umin(index, b.const((LAST_WORD + 1) // view.stride - 1)), stride), within), TRUE
    inside = b.ult(index, b.udiv(_size(t, view), stride))
    # An offset past the structure is undefined in Direct3D, and must still not leave the buffer.
    fits = b.ult(within, b.const(max(view.stride - words + 1, 0)))
    return b.iadd(b.imul(index, stride), within), b.and_(inside, fits)


def _raw_address(t: Thread, view: View, offset: Value) -> Value:
    word = word_index(t.b, offset)
    return t.b.umin(word, t.b.const(LAST_WORD - 3)) if _host_checks(t, view) else word


def _word_exists(t: Thread, view: View, word: Value) -> Value:
    return TRUE if _host_checks(t, view) else t.b.ult(word, _size(t, view))


def lift_load(t: Thread) -> None:
    b = t.b
    program = t.program
    structured = program.opcode == op.LD_STRUCTURED or program.opcode == op.LD_STRUCTURED_S
    at: i64 = 2 if program.opcode >= op.GATHER4_S else 1
    operand = program.operands[program.count - 1]
    view = _words(t, program.count - 1, structured)
    wanted = operand.selected(t.mask(0))
    last = width(wanted) - 1
    inside: Value = TRUE
    if structured:
        first, inside = _structure_address(t, view, t.scalar(at), t.scalar(at + 1), last + 1)
        first = b.select(inside, first, ZERO)
    else:
        first = _raw_address(t, view, t.scalar(at))
    for component in range(last + 1):
        if wanted >> component & 1:
            word = b.offset(first, component if not structured or component < view.stride else i64(0))
            if not structured:
                inside = _word_exists(t, view, word)
                word = b.select(inside, word, ZERO)
            v = b.load(view.resource, word, view.element)
            # Shared memory out of range may read as anything.
            t.loaded[component] = v if view.resource.kind == res.SHARED else b.select(inside, v, ZERO)
    for lane in range(i64(4)):
        t.results[lane] = t.loaded[operand.component(lane)]
    t.store(0)
    if residency_detail(t):
        _store_status(t, view, first, b.offset(first, last))


def _store_status(t: Thread, view: View, first: Value, last: Value) -> None:
    """The words are on at most two tiles."""
    b = t.b
    if view.resource.kind == res.SHARED:
        raise t.program.refuse("shared memory has no tiles")
    texels = t.views.residency(view)
    early = is_resident(t, b.fetch(texels, b.vector(first), NONE, NONE, view.element, ops.SPARSE))
    late = is_resident(t, b.fetch(texels, b.vector(last), NONE, NONE, view.element, ops.SPARSE))
    t.store_all(1, b.as_mask(b.and_(early, late)))


def lift_store(t: Thread) -> None:
    b = t.b
    structured = t.program.opcode == op.STORE_STRUCTURED
    view = _words(t, 0, structured)
    mask = t.mask(0)
    if mask == 0 or mask & (mask + 1):
        raise t.program.refuse("a store writes .x, .xy, .xyz or .xyzw")
    count = width(mask)
    data = t.program.count - 1
    t.load(data, mask)
    if structured:
        first, inside = _structure_address(t, view, t.scalar(1), t.scalar(2), count)
        b.begin_if(inside)
        for lane in range(count):
            b.store(view.resource, b.offset(first, lane), t.source(data, lane), view.element)
        b.end_if()
        return
    first = _raw_address(t, view, t.scalar(1))
    _word_exists(t, view, first)  # Asks the size once, outside the arms.
    for lane in range(count):
        word = b.offset(first, lane)
        b.begin_if(_word_exists(t, view, word))
        b.store(view.resource, word, t.source(data, lane), view.element)
        b.end_if()


def lift_atomic(t: Thread) -> None:
    b = t.b
    opcode = t.program.opcode
    at: i64 = 1 if opcode >= op.IMM_ATOMIC_ALLOC else 0
    view = t.view(at)
    kind = ATOMIC_KINDS[opcode - op.ATOMIC_AND]
    if kind < 0:
        if view.resource.kind != res.STORAGE:
            raise t.program.refuse("only a structured buffer has a counter")
        step = ONE if opcode == op.IMM_ATOMIC_ALLOC else b.const(ALL_BITS)
        count = b.atomic(ops.ATOMIC_ADD, t.views.counter(view), ZERO, step, NONE, view.element)
        t.store_all(0, count if opcode == op.IMM_ATOMIC_ALLOC else b.iadd(count, step))
        return
    v = t.scalar(t.program.count - 1)
    expected = t.scalar(at + 2) if kind == ops.ATOMIC_COMPARE_EXCHANGE else NONE
    if view.resource.kind == res.IMAGE:
        old = texel_atomic(t, view, at + 1, kind, v, expected)
    else:
        if view.stride:
            t.load(at + 1, 3)
            word, inside = _structure_address(t, view, t.source(at + 1, 0), t.source(at + 1, 1), 1)
        else:
            word = word_index(b, t.scalar(at + 1))
            inside = _word_exists(t, view, word)
        result = b.temporary(ZERO)
        b.begin_if(inside)
        b.set(result, b.atomic(kind, view.resource, word, v, expected, view.element))
        b.end_if()
        old = b.take(result)
    if at:
        t.store_all(0, old)


def lift_buffer_info(t: Thread) -> None:
    b = t.b
    view = t.view(1)
    if view.shape == tk.BUFFER:
        t.store_all(0, b.extract(b.image_size(view.resource, NONE, view.element), 0))
    elif view.resource.kind != res.STORAGE:
        raise t.program.refuse("bufinfo is for buffers")
    elif view.stride:
        t.store_all(0, b.udiv(_size(t, view), b.const(view.stride)))
    else:
        t.store_all(0, b.shl(_size(t, view), b.const(2)))


def lift_sync(t: Thread) -> None:
    token = t.program.token
    if t.program.stage != tk.COMPUTE and token & (tk.SYNC_THREADS | tk.SYNC_SHARED):
        raise t.program.refuse("only a compute shader has a thread group")
    detail: i64 = ops.WAIT_WORKGROUP if token & tk.SYNC_THREADS else i64(0)
    if token & tk.SYNC_SHARED:
        detail |= ops.ORDER_SHARED
    if token & (tk.SYNC_UAV_GROUP | tk.SYNC_UAV_GLOBAL):
        detail |= ops.ORDER_BUFFERS
        if token & tk.SYNC_UAV_GLOBAL or t.program.stage != tk.COMPUTE:
            detail |= ops.DEVICE_WIDE
        if not t.views.fenced:
            # Direct3D's fence covers every UAV within the group; a host's covers only the coherent ones.
            t.views.fenced = True
            for view in t.views.unordered:
                view.resource.coherent = True
    if detail:
        t.b.barrier(detail)
