"""Describes a finished shader to its host."""

from typing import Any, Final

from mypy_extensions import i64

from shaderlift.ir import ports as io
from shaderlift.ir import resources as res
from shaderlift.ir.ports import Port
from shaderlift.ir.resources import Resource
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.reflection import BankEntry, Binding, BufferEntry, Reflection, Requirements, TextureEntry, Varying

# totk_xlate's numbers: by dimension, then the flags.
_TYPES: Final = (1, 3, 4, 5, 2)
_NOT_SCALABLE: Final = 1
_WRITTEN: Final = 4
_COHERENT: Final = 8

# A named tuple's own constructor is a Python function, and would take a tenth of a small shader's time.
_record: Final[Any] = tuple.__new__


def reflect(shader: Shader, job: Job, isa: str, requires: Requirements) -> Reflection:
    """The reflection, after `assign_bindings` and the back end."""
    banks: list[BankEntry] = []
    buffers: list[BufferEntry] = []
    textures: list[TextureEntry] = []
    images: list[TextureEntry] = []
    resources: list[Binding] = []
    for resource in shader.resources:
        if not resource.used or resource.kind > res.IMAGE:
            continue
        resources.append(_binding(resource))
        if resource.bank == res.NO_BANK:
            continue
        if resource.kind == res.UNIFORM:
            at = len(banks)
            while at and banks[at - 1].slot > resource.bank:
                at -= 1
            banks.insert(at, _record(BankEntry, (resource.binding, resource.bank)))
        elif resource.kind == res.STORAGE:
            row = (resource.binding, len(buffers), resource.bank, resource.handle, int(resource.written))
            buffers.append(_record(BufferEntry, row))
        else:
            (images if resource.kind == res.IMAGE else textures).append(_texture_entry(resource))
    inputs: list[Varying] = []
    outputs: list[Varying] = []
    uses_frag_coord = False
    for port in shader.ports:
        if port.used or port.keep:
            (outputs if port.output else inputs).append(_varying(port))
            uses_frag_coord = uses_frag_coord or (port.builtin == io.FRAG_COORD and port.used & 3 != 0)
    fields = (
        job.key,
        job.stage or shader.stage,
        shader.notes,
        banks,
        buffers,
        textures,
        images,
        uses_frag_coord and shader.guest_reads_frag_coord,
        shader.frag_out_map,
        sorted(shader.tex_queried),
        sorted(shader.img_queried),
        shader.mvprev if job.mvprev else None,
        shader.mvprev_banks if job.mvprev else None,
        isa,
        job.target,
        shader.stage,
        resources,
        inputs,
        outputs,
        shader.workgroup,
        _execution(shader),
        requires,
        shader.depends_on,
        shader.guest,
        shader.backend,
    )
    reflection: Reflection = _record(Reflection, fields)
    return reflection


def _binding(resource: Resource) -> Binding:
    is_image = resource.kind > res.STORAGE and resource.kind != res.SAMPLER
    fields = (
        resource.slot,
        resource.name,
        resource.set,
        resource.binding,
        resource.descriptor(),
        resource.array,
        resource.written,
        (resource.words + 3) // 4 * 16 if resource.kind == res.UNIFORM else i64(0),
        resource.view() if is_image else "",
        res.NUMBER_NAMES[resource.texel] if is_image else "",
        resource.format,
        resource.compare,
        resource.origin,
    )
    binding: Binding = _record(Binding, fields)
    return binding


def _texture_entry(image: Resource) -> TextureEntry:
    kind: i64 = 0
    if image.kind != res.SAMPLER:
        kind = _TYPES[image.dim] | (0x100 if image.layered else 0) | (0x200 if image.multisampled else 0)
        kind |= 0x400 if image.compare else 0
    flags = image.flags | (_WRITTEN | _NOT_SCALABLE if image.written else 0) | (_COHERENT if image.coherent else 0)
    fields = (image.binding, kind, image.format, image.bank, image.handle, image.array, image.separate, flags)
    entry: TextureEntry = _record(TextureEntry, fields)
    return entry


def _varying(port: Port) -> Varying:
    fields = (
        port.name,
        io.BUILTINS[port.builtin][0],
        port.location,
        port.first_component,
        port.components,
        res.NUMBER_NAMES[port.number],
        io.INTERPOLATION_NAMES[port.interpolation],
        port.patch,
        port.blend_source,
    )
    varying: Varying = _record(Varying, fields)
    return varying


def _execution(shader: Shader) -> dict[str, Any]:
    stage = shader.stage
    if stage == "ps":
        return {"early_fragment_tests": shader.early_fragment_tests}
    if stage == "hs" or stage == "ds":
        stated = {"domain": shader.tess_domain, "spacing": shader.tess_spacing, "output": shader.tess_output}
        modes: dict[str, Any] = {"tess": {name: value for name, value in stated.items() if value}}
        if stage == "hs":
            modes["max_vertices"] = shader.max_vertices
        return modes
    if stage == "gs" or stage == "ms":
        modes = {"output_topology": shader.output_topology, "max_vertices": shader.max_vertices}
        if stage == "gs":
            return {"topology": shader.input_topology, "invocations": shader.invocations, **modes}
        return {**modes, "max_primitives": shader.max_primitives}
    return {}
