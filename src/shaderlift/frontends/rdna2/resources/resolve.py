"""Replaces every placeholder but the code's address, once loops are closed and the masks are simplified."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources import cube
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.arguments import resolve_in_place
from shaderlift.frontends.rdna2.resources.resolve_buffers import BufferResolver
from shaderlift.frontends.rdna2.resources.resolve_images import ImageResolver
from shaderlift.frontends.rdna2.resources.selection import Selection
from shaderlift.frontends.rdna2.resources.state import Guest, parts
from shaderlift.frontends.rdna2.resources.tracing import Tracer
from shaderlift.frontends.rdna2.stages.attributes import Attributes
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import add64
from shaderlift.ir.liveness import liveness
from shaderlift.ir.ops import NONE, ZERO
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader


def resolve(shader: Shader, guest: Guest) -> None:
    live = liveness(shader, shader.main)
    if live.traits & ops.PLACEHOLDER:
        selection = Selection(Tracer(shader.main, guest.job, guest.planner, {}), live)
        is_kernel = live.traits & ops.ON_GLOBAL != 0 and not selection.choices and not selection.inputs
        if is_kernel:
            selection.finish()
        if not is_kernel or not resolve_in_place(selection):
            _Resolver(shader, guest, selection).resolve()
    guest.planner.publish()


@final
class _Resolver(Rewriter):
    def __init__(self, shader: Shader, guest: Guest, selection: Selection) -> None:
        super().__init__(shader, shader.main)
        self.planner: Final = guest.planner
        self.tracer: Final = selection.tracer
        self.selection: Final = selection
        self.attributes: Final = Attributes(self.b, guest, selection) if selection.inputs else None
        self.buffers: BufferResolver | None = BufferResolver(self, guest, selection)
        self.images = ImageResolver(self, guest, selection) if selection.has_images else None
        selection.finish()

    def resolve(self) -> None:
        self.run()
        self.buffers = self.images = None  # Leaves no cycle to collect.

    def rewrite(self, v: Value) -> Value:
        old = self.old
        op = old.op(v)
        if op > ops.GUEST_EFFECT or op < ops.EXTRACT or op == ops.SELECT:
            return self.copy(v)
        if op == ops.EXTRACT:
            if self.selection.hoisted[old.arg(v, 0)]:
                return self.planner.read(self.b, self.tracer.number(v))
            return self.copy(v)
        kind = old.detail(v)
        if kind == p.USER_WORD or kind == p.PARAMETER:
            return self.planner.read(self.b, self.tracer.number(v))
        if kind == p.CODE_HIGH:
            return self.copy(v)
        if kind == p.DESCRIPTOR:
            return NONE
        if kind == p.SCALAR_LOAD:
            return NONE if self.selection.hoisted[v] else self._scalar_load(v)
        if kind == p.CUBE:
            return cube.cube_arithmetic(self.b, old.imm(v), self.operand(v, 0), self.operand(v, 1), self.operand(v, 2))
        if kind >= p.BARYCENTRIC:
            assert self.attributes is not None
            return self.attributes.replace(self, v)
        if kind <= p.BUFFER_ATOMIC:
            assert self.buffers is not None
            results = self.buffers.resolve(v, kind)
        else:
            assert self.images is not None
            results = self.images.resolve(v, kind)
        return parts(self.b, results) if results else NONE

    def _scalar_load(self, v: Value) -> Value:
        b, form = self.b, self.old.imm(v)
        low, high, offset = self.operand(v, 0), self.operand(v, 1), b.masked(self.operand(v, 2), ~3)
        constant = form >> p.OFFSET_SHIFT
        if 0 <= b.fn.bits(offset) < 1 << 30:
            constant += b.fn.bits(offset)
        else:
            low, high = add64(b, low, high, offset, ZERO)
        detail = 4 | (ops.VOLATILE if form & p.COHERENT else i64(0))
        return parts(b, [b.global_load(low, high, constant + 4 * index, detail) for index in range(form & p.COUNT)])
