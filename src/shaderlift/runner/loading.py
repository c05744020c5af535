"""Reads `case.json`."""

from __future__ import annotations

import json
import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from shaderlift.runner.case import Case, CaseBuffer, CaseJob, CaseSampler, CaseTexture, Heap, Range
from shaderlift.runner.errors import CaseError
from shaderlift.runner.formats import parse_format
from shaderlift.runner.work import (
    Attribute,
    Blend,
    Buffer,
    BufferView,
    DepthTarget,
    Draw,
    Image,
    Sampler,
    Target,
    Viewport,
)

Record = Mapping[str, Any]
Named = TypeVar("Named")

MAX_BYTES = 1 << 30
_LARGEST_ALIGNMENT = 256  # Vulkan lets no device ask for more.
_COMPARISONS = {"lequal": "less_or_equal", "gequal": "greater_or_equal", "notequal": "not_equal"}
_COMPARISONS |= {word: word for word in ("less", "greater", "equal", "never", "always")}
_FILTERS = {"nearest": "nearest", "linear": "linear"}
_WRAPS = {"repeat": "repeat", "mirror": "mirrored_repeat", "clamp": "clamp_to_edge", "border": "clamp_to_border"}
_TOPOLOGIES = {
    "points": "point_list",
    "lines": "line_list",
    "triangles": "triangle_list",
    "line_strip": "line_strip",
    "triangle_strip": "triangle_strip",
    "triangle_fan": "triangle_fan",
    "patches": "patch_list",
    "lines_adjacency": "line_list_with_adjacency",
    "triangles_adjacency": "triangle_list_with_adjacency",
    "line_strip_adjacency": "line_strip_with_adjacency",
    "triangle_strip_adjacency": "triangle_strip_with_adjacency",
}


def load_case(path: Path, overrides: Record | None = None) -> Case:
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise CaseError(f"{path} cannot be read: {error}") from None
    return parse_case(record, path.parent, overrides)


def parse_case(record: Record, folder: Path = Path(), overrides: Record | None = None) -> Case:
    """A case from its JSON. In Python, bytes may stand wherever JSON has the path of a file."""
    try:
        return _Reader(folder).case(record, dict(overrides or {}))
    except KeyError as error:
        raise CaseError(f"the case lacks {error}") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise CaseError(f"the case has a value of the wrong form: {error}") from None
    except OSError as error:
        raise CaseError(f"a file of the case cannot be read: {error}") from None


def _word(text: str, words: Mapping[str, str]) -> str:
    """Vulkan's word for one of a case's."""
    if text.lower() not in words:
        raise CaseError(f"{text!r} is not one of {', '.join(words)}")
    return words[text.lower()]


def _count(value: object, what: str, most: int = 0xFFFFFFFF) -> int:
    if not isinstance(value, int) or not 0 <= value <= most:
        raise CaseError(f"{what} must be a whole number from 0 to {most}, not {value!r}")
    return value


def _extent(values: Sequence[int], what: str) -> tuple[int, int, int]:
    x, y, z = (_count(value, what) for value in [*values, 1, 1][: max(3, len(values))])
    return x, y, z


def _named(table: Mapping[str, Named], name: str, what: str) -> Named:
    if name not in table:
        raise CaseError(f"the case has no {what} named {name!r}")
    return table[name]


def _entry(record: Record) -> tuple[str, str | None, str | None, int | None]:
    bind, stage, address = record.get("bind"), record.get("stage"), record.get("address")
    if isinstance(address, str):
        address = int(address, 16)
    return record["name"], bind and bind.lower(), stage and stage.lower(), address


def _sampler(record: Record) -> CaseSampler:
    texels, compare = _word(record.get("filter", "nearest"), _FILTERS), record.get("compare")
    wrap = _word(record.get("wrap", "repeat"), _WRAPS)
    compare = compare and _word(compare, _COMPARISONS)
    return CaseSampler(
        *_entry(record),
        Sampler(texels, texels, _word(record.get("mip", "nearest"), _FILTERS), (wrap, wrap, wrap), compare),
    )


def _gather_heap(buffers: list[CaseBuffer], alignment: int) -> Heap:
    """Moves the buffers that have an address into one."""
    placed = sorted(((each.address, each) for each in buffers if each.address is not None), key=lambda pair: pair[0])
    data = bytearray()
    ranges: list[Range] = []
    offsets = []
    for address, buffer in placed:
        size = buffer.view.length
        last = ranges[-1] if ranges else None
        end = last.address + last.size if last else 0
        if last and address < end + alignment:
            offset = last.offset + address - last.address
        else:
            offset = len(data) + -len(data) % alignment + address % alignment
        if last and address <= end:
            ranges[-1] = last._replace(size=max(end, address + size) - last.address)
        else:
            ranges.append(Range(address, size, offset))
        data += bytes(max(0, offset - len(data)))
        data[offset : offset + size] = buffer.data
        offsets.append(offset)
    heap = Buffer(bytes(data + bytes(16 - len(data) % 16)), "guest memory")
    for (_, buffer), offset in zip(placed, offsets, strict=True):
        buffer.view = BufferView(heap, offset, buffer.view.length, buffer.view.format)
    return Heap(heap, ranges)


class _Reader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._named: dict[str, BufferView | Image] = {}
        self._kinds: dict[str, str] = {}

    def case(self, record: Record, overrides: dict[str, Any]) -> Case:
        jobs = [self._job(job) for job in record["jobs"]]
        if not jobs or ("dispatch" in record) == ("draw" in record):
            raise CaseError("a case needs at least one job, and either a dispatch or a draw")
        buffers = [self._buffer(buffer) for buffer in record.get("buffers", [])]
        alignments = [fields.get("sbuf_align") or 0 for fields in (overrides, *(job.fields for job in jobs))]
        heap = _gather_heap(buffers, _count(max(_LARGEST_ALIGNMENT, *alignments), "sbuf_align", 1 << 16))
        for buffer in buffers:
            self._name("buffer", buffer.name, buffer.view)
        textures = [self._texture(texture) for texture in record.get("textures", [])]
        samplers = [_sampler(sampler) for sampler in record.get("samplers", [])]
        for texture in textures:
            if texture.sampler is not None:
                _named({sampler.name: sampler for sampler in samplers}, texture.sampler, "sampler")
        draw = self._draw(record["draw"], {each.name: each.view for each in buffers}) if "draw" in record else None
        dispatch = None if draw else _extent(record["dispatch"], "dispatch")
        read = {name: _named(self._named, name, "buffer, texture or target") for name in record.get("read", [])}
        threads = _extent(record["threads"], "threads") if "threads" in record else None
        return Case(jobs, overrides, buffers, textures, samplers, heap, dispatch, draw, read, threads)

    def _name(self, kind: str, name: str, resource: BufferView | Image) -> None:
        """In `read`, a target hides a texture of the same name, and a texture a buffer."""
        if name in self._named and self._kinds[name] == kind:
            raise CaseError(f"the case has more than one {kind} named {name!r}")
        self._named[name], self._kinds[name] = resource, kind

    def _bytes(self, file: str | bytes) -> bytes:
        return file if isinstance(file, bytes) else (self._folder / file).read_bytes()

    def _job(self, record: Record) -> CaseJob:
        fields = {name.lower(): value for name, value in record.items()}
        code = b"" if "code" not in fields and "code_address" in fields else self._bytes(fields["code"])
        if isinstance(fields.get("code"), bytes):
            del fields["code"]
        if isinstance(fields.get("header"), str):
            fields["header"] = self._bytes(fields["header"])
        if isinstance(fields.get("memory"), list):
            fields["memory"] = [
                {"address": region["address"], "data": self._bytes(region["file"])} if "file" in region else region
                for region in fields["memory"]
            ]
        return CaseJob(code, fields)

    def _buffer(self, record: Record) -> CaseBuffer:
        name, texel = record["name"], record.get("format")
        data = self._bytes(record["file"]) if "file" in record else bytes(_count(record["size"], "size", MAX_BYTES))
        view = BufferView(Buffer(data + bytes(-len(data) % 4), name), 0, len(data), texel and texel.upper())
        return CaseBuffer(*_entry(record), view, record.get("stride", 0))

    def _image(self, record: Record, kind: str, size: tuple[int, int, int], samples: int) -> Image:
        data = self._bytes(record["file"]) if "file" in record else None
        image = Image(kind, record["format"].upper(), size, record.get("levels", 1), data, samples, record["name"])
        _count(image.byte_size, f"the bytes in {image.name!r}", MAX_BYTES)
        return image

    def _texture(self, record: Record) -> CaseTexture:
        size = _extent(record["size"], "size")
        image = self._image(record, record.get("type", "2d").lower(), size, record.get("samples", 1))
        self._name("texture", image.name, image)
        return CaseTexture(*_entry(record), image, record.get("sampler"))

    def _draw(self, record: Record, buffers: Mapping[str, BufferView]) -> Draw:
        width, height = record["size"]
        size = _extent([width, height, record.get("layers", 1)], "size")
        kind, samples = "2darray" if size[2] > 1 else "2d", record.get("samples", 1)

        def target(entry: Record) -> Target:
            image = self._image(entry, kind, size, samples)
            resolve = replace(image, samples=1) if samples > 1 else None
            self._name("target", image.name, resolve or image)
            clear = [float(value) for value in [*entry.get("clear", []), 0, 0, 0, 0][:4]]
            return Target(image, clear, Blend(*entry["blend"]) if "blend" in entry else None, resolve=resolve)

        def attribute(entry: Record) -> Attribute:
            view = _named(buffers, entry["buffer"], "buffer")
            offset, stride = _count(entry.get("offset", 0), "offset"), _count(entry["stride"], "stride")
            location, texel = _count(entry["location"], "location"), entry["format"].upper()
            return Attribute(location, texel, view.buffer, view.offset + offset, stride, entry.get("instanced", False))

        depth = indices = None
        if entry := record.get("depth"):
            image = self._image({"format": "D32_SFLOAT", **entry}, kind, size, samples)
            self._name("target", image.name, image)
            depth = DepthTarget(image, float(entry.get("clear", 1)), _word(entry.get("compare", "less"), _COMPARISONS))
        if entry := record.get("indices"):
            indices = replace(_named(buffers, entry["buffer"], "buffer"), format=entry["format"].upper())
        draw = Draw(
            [],
            (width, height),
            vertices=_count(record["vertices"], "vertices"),
            instances=_count(record.get("instances", 1), "instances"),
            first_vertex=record.get("first_vertex", 0),
            first_instance=_count(record.get("first_instance", 0), "first_instance"),
            topology=_word(record.get("topology", "triangles"), _TOPOLOGIES),
            patch_size=_count(record.get("patch_size", 0), "patch_size", 32),
            attributes=[attribute(entry) for entry in record.get("attributes", [])],
            indices=indices,
            targets=[entry and target(entry) for entry in record.get("targets", [])],
            depth=depth,
            layers=size[2],
            viewports=[Viewport(*entry) for entry in record.get("viewports", [])],
            feedback=[_named(buffers, name, "buffer") for name in record.get("feedback", [])],
        )
        _check_fetches(draw)
        return draw


def _check_fetches(draw: Draw) -> None:
    """A driver may crash on a vertex or an index that is outside its buffer."""
    last = draw.vertices - 1
    if draw.indices:
        code, view = _word(draw.indices.format or "", {"r16_uint": "H", "r32_uint": "I"}), draw.indices
        if draw.vertices * struct.calcsize(code) > view.length:
            raise CaseError(f"the draw reads indices past the end of {view.buffer.name!r}")
        last = max(struct.unpack_from(f"<{draw.vertices}{code}", view.buffer.data, view.offset), default=-1)
    for each in draw.attributes if draw.vertices and draw.instances else ():
        element = draw.first_instance + draw.instances - 1 if each.per_instance else draw.first_vertex + last
        if each.offset + element * each.stride + parse_format(each.format).size > len(each.buffer.data):
            raise CaseError(f"attribute {each.location} reads past the end of {each.buffer.name!r}")
