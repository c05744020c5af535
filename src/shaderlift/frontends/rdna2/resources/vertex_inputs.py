"""Turns a plain fetch by vertex or instance index into a vertex input, when the job asks."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources import descriptors as d
from shaderlift.frontends.rdna2.resources import formats, steps
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.buffer_access import Element, format_bits
from shaderlift.frontends.rdna2.resources.sources import Source
from shaderlift.frontends.rdna2.resources.tracing import DYNAMIC, Tracer
from shaderlift.ir import ops, ports, resources
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE

_MOST_INPUTS: Final = 16  # What every host has.
_RAW_FORMATS: Final = (0, 20, 62, 72, 75)


def _is_base_instance(b: Builder, fn: Function, v: Value) -> bool:
    return fn.op(v) == ops.LOAD_INPUT and b.shader.ports[fn.imm(v)].builtin == ports.BASE_INSTANCE


def _split_index(b: Builder, tracer: Tracer, index: Value) -> tuple[i64, Value]:
    """The built-in that an index follows and what the host adds to it; GENERIC if it is anything else."""
    fn = tracer.fn
    added: Value = NONE
    for _ in range(5):
        op = fn.op(index)
        if op == ops.LOAD_INPUT:
            return b.shader.ports[fn.imm(index)].builtin, added
        if op == ops.ISUB and _is_base_instance(b, fn, fn.arg(index, 1)):
            index = fn.arg(index, 0)
        elif op == ops.SELECT and tracer.evaluate(fn.arg(index, 0)) >= 0:
            # The console's fetch code chooses between the two indices by a bit of its attribute table.
            truth = tracer.evaluate(fn.arg(index, 0))
            tracer.planner.check(tracer.number(fn.arg(index, 0)), 1, truth)
            index = fn.arg(index, 1 if truth else 2)
        elif op == ops.IADD and not added:
            side: i64 = 0 if tracer.evaluate(fn.arg(index, 0)) > DYNAMIC else 1
            added, index = fn.arg(index, side), fn.arg(index, 1 - side)
            if tracer.evaluate(added) <= DYNAMIC:
                break
        else:
            break
    return ports.GENERIC, NONE


def as_vertex_input(b: Builder, tracer: Tracer, load: Value, source: Source) -> list[Value]:
    """The load's results, or nothing if it must stay a load."""
    fn, planner = tracer.fn, tracer.planner
    form, word3 = fn.imm(load), source.words[3]
    offsets = [fn.arg(load, p.VECTOR_OFFSET), fn.arg(load, p.SCALAR_OFFSET)]
    if (
        min(source.words) < 0
        or form & (p.BYTE | p.SHORT)
        or source.words[1] & d.SWIZZLE_ENABLE
        or word3 & d.ADD_TID_ENABLE
        or len(planner.vertex_inputs) == _MOST_INPUTS
        or min([tracer.evaluate(offset) for offset in offsets]) <= DYNAMIC
    ):
        return []
    element = Element(b, form, word3)
    number = (form >> p.FORMAT_SHIFT if form & p.TYPED else i64(word3 >> 12)) & 0x7F
    number = _RAW_FORMATS[element.count] if element.layout is None else number
    builtin, added = _split_index(b, tracer, fn.arg(load, p.INDEX))
    name = formats.vulkan_format(number)
    if not name or (builtin != ports.VERTEX_INDEX and builtin != ports.INSTANCE_INDEX):
        return []
    if builtin == ports.INSTANCE_INDEX:  # The host would fetch from the draw's first instance on.
        planner.check(planner.parameter_value(planner.parameter_index("draw", "first_instance", 0, 0)), steps.WORD, 0)
    planner.check(source.numbers[1], d.SWIZZLE_ENABLE, 0)
    planner.check(source.numbers[3], format_bits(form) | d.ADD_TID_ENABLE, word3)
    offset = planner.binary(steps.ADD, tracer.number(offsets[0]), tracer.number(offsets[1]))
    layout = formats.FORMATS[number]
    port = b.shader.add_port(False, len(planner.vertex_inputs))
    port.number = resources.NUMBER_NAMES.index(formats.texel_type(number))
    port.components = layout.channels
    planner.vertex_inputs.append(
        {
            "location": port.location,
            "format": name,
            "size": layout.size,
            "per_instance": builtin == ports.INSTANCE_INDEX,
            "buffer": source.numbers,
            "first": tracer.number(added) if added else planner.const(0),
            "offset": planner.binary(steps.ADD, offset, planner.const(form >> p.OFFSET_SHIFT)),
        }
    )
    texel = [b.load_input(port, channel) for channel in range(layout.channels)]
    return texel if element.layout is None else element.select(layout, texel)
