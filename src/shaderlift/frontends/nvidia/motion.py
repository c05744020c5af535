"""`mvprev`: a vertex shader also outputs last frame's position, computed from last frame's uniform buffers."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir import ops, ports, resources
from shaderlift.ir.function import TRAITS, Function, Value
from shaderlift.ir.liveness import liveness
from shaderlift.ir.ops import BOOL, NONE, TRUE
from shaderlift.ir.ports import Port
from shaderlift.ir.resources import Resource
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader

_FIRST_BANK: Final = 3
_LAST_BANK: Final = 16
_PREVIOUS: Final = 15
_LOCATIONS: Final = 32


def add_previous_position(shader: Shader) -> None:
    taken = [port.location for port in shader.ports if port.output]
    free = [location for location in range(_LOCATIONS) if location not in taken]
    if not free:
        shader.note("mvprev: the shader has no free location")
        return
    # Above the others if it can be, since the next stage may read a gap between them for its default.
    location = min(free, key=lambda candidate: (candidate < max(taken), candidate))
    current = shader.main
    position = _Position(shader, current, shader.add_port(True, location))
    previous = position.run()
    shader.main = current
    live = liveness(shader, previous)
    if live.traits & ops.PLACEHOLDER:
        shader.note("mvprev: the position depends on an atomic operation, which cannot be done twice")
        return
    for v in live.accesses:
        if previous.op(v) == ops.LOAD_UNIFORM:
            bank = shader.resources[previous.imm(v)].bank
            if bank >= 0:
                shader.mvprev_banks |= 1 << (bank - _PREVIOUS if bank > _LAST_BANK + 1 else bank)
    shader.mvprev = location
    _Both(shader, current, previous).run()


@final
class _Position(Rewriter):
    """The shader with no effect but its position, from the previous banks, at a new port. It never returns early."""

    def __init__(self, shader: Shader, old: Function, port: Port) -> None:
        super().__init__(shader, old)
        self.port = port
        self.outputs: dict[int, int] = {}
        self.twins: dict[int, Resource] = {}
        self.returned = self.b.variable(BOOL)

    def copy_body(self, parameters: list[Value]) -> list[Value]:
        b = self.b
        b.begin_loop()
        super().copy_body(parameters)
        b.break_()
        b.end_loop()
        position = self.shader.builtin(ports.POSITION, True)
        for component in range(i64(4)):
            b.store_output(self.port, component, b.get(self._output(position.index, component)))
        return []

    def control(self, v: Value) -> None:
        b, op = self.b, self.old.op(v)
        if op == ops.RETURN:
            b.set(self.returned, TRUE)
            b.break_()
            return
        super().control(v)
        if op == ops.END_LOOP and b.reachable:
            b.break_if(b.get(self.returned))

    def rewrite(self, v: Value) -> Value:
        old, b = self.old, self.b
        op = old.op(v)
        if op == ops.STORE_OUTPUT:
            b.set(self._output(old.imm(v), old.detail(v)), self.operand(v, 1))
            return NONE
        if op == ops.LOAD_OUTPUT:
            return b.get(self._output(old.imm(v), old.detail(v)))
        if TRAITS[op] & ops.ON_RESOURCE:
            twin = self._twin(self.shader.resources[old.imm(v)])
            if twin is not None:
                return b.emit_many(op, old.type(v), self.operands(v), twin.index, old.detail(v))
        if TRAITS[op] & ops.EFFECT:
            return NONE if old.type(v) == ops.VOID else b.emit(ops.GUEST_VALUE, old.type(v))
        return self.copy(v)

    def _output(self, port: i64, component: i64) -> i64:
        key = 8 * port + component
        if key not in self.outputs:
            self.outputs[key] = self.b.variable()
        return self.outputs[key]

    def _twin(self, resource: Resource) -> Resource | None:
        is_bank = resource.kind == resources.UNIFORM and _FIRST_BANK <= resource.bank <= _LAST_BANK
        if not is_bank and resource.kind != resources.LOCAL:
            return None
        twin = self.twins.get(resource.index)
        if twin is None:
            slot = f"c{resource.bank + _PREVIOUS}" if is_bank else f"previous_{resource.slot}"
            twin = self.twins[resource.index] = self.shader.add_resource(resource.kind, slot)
            twin.words = resource.words
            if is_bank:
                twin.bank = resource.bank + _PREVIOUS
        return twin


@final
class _Both(Rewriter):
    """The previous position goes first, so that it reads memory before the shader changes it."""

    def __init__(self, shader: Shader, old: Function, previous: Function) -> None:
        super().__init__(shader, old)
        self.previous: Final = previous

    def begin(self) -> None:
        _Inlined(self.shader, self.previous, self.b).copy_body([])


@final
class _Inlined(Rewriter):
    def control(self, v: Value) -> None:
        if self.old.op(v) != ops.RETURN:
            super().control(v)
