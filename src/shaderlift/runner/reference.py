"""The IR's interpreter as a device: it takes the `ir` target, and can pose as a host with any subgroup size."""

from __future__ import annotations

from collections.abc import Sequence

from shaderlift.ir.interpreter import dispatch
from shaderlift.ir.parser import parse_shader
from shaderlift.runner.errors import UnsupportedError
from shaderlift.runner.work import Buffer, BufferView, Dispatch, Pass, Resource, Results


class ReferenceDevice:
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
            dispatch(shader, buffers, each.groups)
        return Results({each: _final(each, contents.get(each)) for each in read}, [])


def _final(resource: Resource, changed: bytearray | None) -> bytes:
    if changed is not None:
        return bytes(changed[:-3])
    return resource.data if isinstance(resource, Buffer) else resource.data or bytes(resource.byte_size)
