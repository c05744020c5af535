"""The IR as text, which `parser` reads back."""

import json
from typing import Any

from shaderlift.ir import ops
from shaderlift.ir.function import Function
from shaderlift.ir.liveness import liveness
from shaderlift.ir.ports import Port
from shaderlift.ir.resources import Resource
from shaderlift.ir.shader import Shader
from shaderlift.ir.tables.fields import PORT_FIELDS, RESOURCE_FIELDS, SHADER_FIELDS, TYPE_NAMES
from shaderlift.ir.tables.ops import ROWS

_OUTDENTED = (ops.ELSE, ops.END_IF, ops.END_LOOP, ops.CASE, ops.END_SWITCH)
_INDENTING = (ops.IF, ops.ELSE, ops.LOOP, ops.SWITCH, ops.CASE)
_MAX_INDENT = 40  # So that the text of a deep nest grows linearly.


def print_shader(shader: Shader) -> str:
    """The shader's records and its live code."""
    lines = [f"shader {shader.stage} {_changed(shader, Shader(''), SHADER_FIELDS)}"]
    for resource in shader.resources:
        lines.append(f"resource {resource.index} {_changed(resource, Resource(0, -1, ''), RESOURCE_FIELDS)}")
    for port in shader.ports:
        lines.append(f"port {port.index} {_changed(port, Port(0, False, 0, -1), PORT_FIELDS)}")
    for fn in [*shader.routines, shader.main]:
        lines += ["", f"{'function' if fn.index < 0 else 'routine'} {fn.name}", *FunctionPrinter(shader, fn).lines()]
    return "\n".join(lines) + "\n"


def _changed(record: object, blank: object, fields: tuple[str, ...]) -> str:
    values: dict[str, Any] = {}
    for name in fields:
        if (value := getattr(record, name)) != getattr(blank, name):
            values[name] = value.hex() if isinstance(value, bytes) else value
    return json.dumps(values)


class FunctionPrinter:
    """Numbers a function's live values in the order in which they are printed."""

    def __init__(self, shader: Shader, fn: Function) -> None:
        self.fn = fn
        self.live = liveness(shader, fn)
        self.rows: list[tuple[int, int]] = [(1, v) for v in range(fn.size) if fn.op(v) == ops.PARAM]
        depth = 1
        for v in range(fn.size):
            op = fn.op(v)
            if op > ops.PARAM and self.live.live(v):
                depth -= op in _OUTDENTED
                self.rows.append((depth, v))
                depth += op in _INDENTING
                self.rows += [(depth, phi) for phi in self.phis(v)]
        named = [v for _, v in self.rows if fn.type(v) != ops.VOID]
        self.names = {v: f"%{number}" for number, v in enumerate(named)}

    def lines(self) -> list[str]:
        return ["  " * min(indent, _MAX_INDENT) + self.statement(v) for indent, v in self.rows]

    def phis(self, v: int) -> list[int]:
        fn = self.fn
        if fn.op(v) not in (ops.LOOP, ops.END_IF, ops.END_LOOP, ops.END_SWITCH):
            return []
        return [fn.arg(v, position) for position in range(fn.count(v)) if self.live.live(fn.arg(v, position))]

    def statement(self, v: int) -> str:
        fn = self.fn
        op = fn.op(v)
        words = [ROWS[op].name]
        if op > ops.RETURN:
            words[0] += f".{fn.detail(v)}" if fn.detail(v) else ""
            if fn.imm(v) or op in (ops.EXTRACT, ops.CALL) or ROWS[op].traits & (ops.ON_RESOURCE | ops.ON_PORT):
                words.append(f"[{fn.imm(v)}]")
        if op not in (ops.LOOP, ops.END_IF, ops.END_LOOP, ops.END_SWITCH) and fn.count(v):
            words.append(", ".join(self.operand(fn.arg(v, position)) for position in range(fn.count(v))))
        if fn.type(v) != ops.VOID:
            words.insert(0, f"{self.names[v]}: {TYPE_NAMES[fn.type(v)]} =")
        if op > ops.PARAM and fn.origin(v) >= 0:
            words.append(f" @{fn.origin(v):#x}")
        return " ".join(words)

    def operand(self, v: int) -> str:
        fn = self.fn
        if not v:
            return "_"
        if not fn.is_const(v):
            return self.names.get(v, f"%undefined{v}")
        bits: int = fn.imm(v)
        if fn.type(v) == ops.BOOL:
            return "true" if bits else "false"
        if fn.type(v) == ops.F64:
            return f"d{bits % (1 << 64):#x}"
        return str(bits) if bits < 256 else f"{bits:#x}"
