"""The IR's interpreter as a device: it takes the `ir` target, and can pose as a host with any subgroup size."""

from __future__ import annotations

import struct
import sys
from collections.abc import Sequence
from typing import Any

from shaderlift.ir import ops
from shaderlift.ir.function import Function
from shaderlift.ir.interpreter import Tracer, dispatch
from shaderlift.ir.parser import parse_shader
from shaderlift.ir.printer import FunctionPrinter
from shaderlift.ir.shader import Shader
from shaderlift.runner.errors import UnsupportedError
from shaderlift.runner.work import Buffer, BufferView, Dispatch, Pass, Resource, Results


class ReferenceDevice:
    def __init__(self, traced_thread: int | None = None) -> None:
        self.traced_thread = traced_thread
        """Counted over the whole dispatch. Its values go to standard output."""

    def stated_fields(self) -> dict[str, object]:
        return {"target": "ir", "subgroup": 32}

    def probed_fields(self) -> dict[str, object]:
        return {"fused_fma": True, "denormals": [16, 32, 64], "flush_denormals": "asked"}

    def run(self, passes: Sequence[Pass], read: Sequence[Resource]) -> Results:
        contents: dict[Resource, bytearray] = {}

        def words(item: object) -> memoryview:
            if not isinstance(item, BufferView) or item.format:
                raise UnsupportedError("the reference interpreter has buffers only, and no textures or images")
            if item.buffer not in contents:
                contents[item.buffer] = bytearray(item.buffer.data + bytes(3))
            return memoryview(contents[item.buffer])[item.offset : item.offset + (item.length + 3) // 4 * 4].cast("I")

        for each in passes:
            if not isinstance(each, Dispatch):
                raise UnsupportedError("the reference interpreter runs dispatches only, and no draws")
            shader = parse_shader(each.module.code.decode())
            bound = {(one.set, one.binding): [words(item) for item in one.items] for one in each.module.descriptors}
            places = {resource.index: (resource.set, resource.binding) for resource in shader.resources}
            buffers = {index: bound[place] for index, place in places.items() if place in bound}
            trace = None if self.traced_thread is None else (self.traced_thread, _tracer(shader))
            dispatch(shader, buffers, each.groups, trace=trace)
        return Results({each: _final(each, contents.get(each)) for each in read}, [])


def _final(resource: Resource, changed: bytearray | None) -> bytes:
    if changed is not None:
        return bytes(changed[:-3])
    return resource.data if isinstance(resource, Buffer) else resource.data or bytes(resource.byte_size)


def _tracer(shader: Shader) -> Tracer:
    printers = {fn.index: FunctionPrinter(shader, fn) for fn in [*shader.routines, shader.main]}

    def show(fn: Function, v: int, bits: Any) -> None:
        result = "" if fn.type(v) == ops.VOID else f"  -> {_shown(fn.type(v), bits)}"
        sys.stdout.write(f"{printers[fn.index].statement(v)}{result}\n")

    return show


def _shown(kind: int, bits: Any) -> str:
    if kind == ops.PARTS:
        return ", ".join(f"{part:#x}" for part in bits)
    if kind == ops.BOOL:
        return "true" if bits else "false"
    if kind == ops.U32:
        return f"{bits:#x} ({bits})"
    (number,) = struct.unpack(
        *(("<d", bits.to_bytes(8, "little")) if kind == ops.F64 else ("<f", bits.to_bytes(4, "little")))
    )
    return f"{bits:#x} ({number:.9g})"
