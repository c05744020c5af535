"""The bindings that T#s and S#s become."""

from struct import pack, unpack
from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2.memory.arrays import only_array
from shaderlift.frontends.rdna2.resources import descriptors as d
from shaderlift.frontends.rdna2.resources import formats, steps
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.conversions import ONE_BITS
from shaderlift.frontends.rdna2.resources.descriptors import ImageDescriptor, view_can_show
from shaderlift.frontends.rdna2.resources.indexing import Table
from shaderlift.frontends.rdna2.resources.planner import Planner
from shaderlift.frontends.rdna2.resources.sources import Source, fixed_bits
from shaderlift.ir import resources
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.resources import Resource
from shaderlift.job import Job

CUBE: Final = 3  # As a `dim`, and as a T#'s type less 8.
FIRST_MULTISAMPLED: Final = 6
_AXES: Final = (1, 2, 3, 2, 1, 2, 2, 2)
_SUPPLIED: Final = (1, 2, 3, 3, 2, 3, 2, 3)  # Coordinates of an instruction, without the sample.
_TYPE_BITS: Final = 0xF0000000
_LEVEL_BITS: Final = 0xFF000
_R32_UINT: Final = 20
_RAW_FORMATS: Final = {1: 5, 2: 11, 4: _R32_UINT, 8: 62, 16: 75}
_LINEAR_OF_SRGB: Final = {128: 1, 129: 14, 130: 56, 140: 22}
_OTHER_SIZES: Final = {132: 4, 133: 2, 134: 2, 135: 2, 136: 2, 137: 1}
_PROTOCOL_NAMES: Final = {36: "R11G11B10Float", 50: "R10G10B10A2Unorm", 54: "R10G10B10A2Uint"}
_MOST_GLSL_ENTRIES: Final = 32


def texel_of(number: i64) -> i64:
    if number < formats.BUFFER_FORMATS:
        kind = formats.FORMATS[number].kind
        return resources.UINT if kind == formats.UINT else resources.SINT if kind == formats.SINT else resources.FLOAT
    return resources.NUMBER_NAMES.index(formats.texel_type(number))


def texel_at_run_time(b: Builder, word1: Value) -> Value:
    """`texel_of` a T#'s format, from a table of two bits for each."""
    table = only_array(b.shader, resources.TABLE, "texel_types")
    if not table.data:
        rows = [sum([int(texel_of(16 * row + place)) << 2 * place for place in range(16)]) for row in range(32)]
        table.data = pack("<32I", *rows)
    return b.ubfe(b.load(table, b.field(word1, 24, 5)), b.shl(b.field(word1, 20, 4), b.const(1)), b.const(2))


def _declared_name(number: i64) -> str:
    """The name of a storage image's format, or `Unknown` if SPIR-V has none."""
    layout, _, kind = formats.vulkan_format(number).partition("_")
    if number >= formats.BUFFER_FORMATS or not layout.startswith("R") or "SCALED" in kind or layout == "R32G32B32":
        return _PROTOCOL_NAMES.get(number, "Unknown")
    return layout + kind.replace("SFLOAT", "FLOAT").capitalize()


def _raw_format(number: i64, origin: i64) -> i64:
    """The integer format that has as many bytes."""
    size = formats.FORMATS[number].size if number < formats.BUFFER_FORMATS else _OTHER_SIZES.get(number, 0)
    if size not in _RAW_FORMATS:
        raise TranslationError(f"texels of format {number} cannot be moved as raw bits", origin)
    return _RAW_FORMATS[size]


@final
class Use:
    """How an instruction uses an image."""

    def __init__(self, kind: i64, form: i64) -> None:
        self.kind = kind
        self.form = form
        self.dim = form >> p.DIM_SHIFT & 7
        self.sampled = kind <= p.IMAGE_LOD
        self.storage = kind >= p.IMAGE_STORE or form & p.PACKED != 0
        self.compare = False
        self.one_cube = False  # The face is known not to reach past the first cube.
        self.level: i64 = 0  # Of a storage image.

    def view(self) -> str:
        """Of an image whose type is the instruction's."""
        return "2darray" if self.dim == CUBE and not self.sampled else d.IMAGE_TYPES[self.dim]


@final
class View:
    """An image's binding, and its element. `selectors` is `dst_sel` where the shader must apply it."""

    def __init__(self, image: Resource, element: Value, source: Source, selectors: i64) -> None:
        self.image: Final = image
        self.element = element
        self.source: Final = source
        self.selectors = selectors


@final
class Views:
    def __init__(self, b: Builder, job: Job, planner: Planner) -> None:
        self.b: Final = b
        self.job: Final = job
        self.planner: Final = planner
        self.counts = [0, 0, 0]

    def _add(self, kind: i64, table: Table | None) -> Resource:
        index = 0 if kind == resources.TEXTURE else 1 if kind == resources.IMAGE else 2
        resource = self.b.shader.add_resource(kind, f"{resources.KIND_NAMES[kind]}{self.counts[index]}")
        self.counts[index] += 1
        if table is not None:
            resource.origin = table.origin()
            resource.array, resource.non_uniform = max(table.count, 2) if table.count else i64(0), True
            if self.job.target == "glsl" and table.pool:
                raise TranslationError("has a descriptor that cannot be traced, and GLSL has no pools", self.b.origin)
            if self.job.target == "glsl" and not table.count:
                # OpenGL has no arrays of unknown length, so the table ends where the job's memory does.
                entries = len(self._entries(table, _MOST_GLSL_ENTRIES + 1))
                if entries > _MOST_GLSL_ENTRIES:
                    raise TranslationError(f"GLSL cannot index a table of over {_MOST_GLSL_ENTRIES}", self.b.origin)
                resource.array = resource.origin["count"] = max(entries, 2)
        return resource

    def fixed(self, source: Source, index: i64, mask: i64) -> i64:
        return fixed_bits(self.b, self.planner, source, index, mask)

    def _entries(self, table: Table, most: i64) -> list[bytes]:
        entries: list[bytes] = []
        for index in range(min(most, table.available)):
            data = self.job.memory.read(table.address + int(index * table.stride), 4 * table.dwords)
            if data is None:
                break
            entries.append(data)
        if not entries and table.available:
            raise TranslationError(f"needs the table of descriptors at {table.address:#x} in `memory`", self.b.origin)
        return entries

    def variants(self, table: Table, use: Use) -> list[int]:
        """What a table's images differ in, that needs a binding each: texel type, or for storage format and dst_sel."""
        if table.pool:
            if use.storage:
                raise TranslationError("writes to an image that cannot be traced", self.b.origin)
            return [resources.FLOAT] if use.compare else [resources.FLOAT, resources.SINT, resources.UINT]
        found: list[int] = []
        view = use.view()
        for data in self._entries(table, table.available):
            image = ImageDescriptor([*unpack("<4I", data[:16]), 0])
            if image.type and view_can_show(view, image.type):
                number = image.format_number
                variant = number | (image.words[3] & d.DST_SEL) << 9 if use.storage else texel_of(number)
                if variant not in found:
                    found.append(variant)
        if use.compare or not found:
            return [_RAW_FORMATS[16] | d.SAME_CHANNELS << 9] if use.storage else [resources.FLOAT]
        return sorted(found)

    def view(self, source: Source, use: Use, element: Value, variant: i64, variants: list[int]) -> View:
        """`variant` is one of a table's `variants`."""
        table = source.table
        kind = use.dim
        number, selectors, texel = variant & 0x1FF, variant >> 9, variant
        if table is None:
            if min(source.words) < 0:
                self.fixed(source, source.words.index(-1), 0)
            word3: i64 = source.words[3]
            kind = word3 >> 28 & 7 if word3 >> 31 else kind
            number = source.words[1] >> 20 & 0x1FF
            texel = resources.FLOAT if use.compare else texel_of(number)
            if use.storage:
                self.fixed(source, 1, d.IMAGE_FORMAT)
                selectors = self.fixed(source, 3, d.DST_SEL)
            if use.sampled and use.dim == CUBE and kind != CUBE:
                self.fixed(source, 3, _TYPE_BITS)
        if use.storage:
            number = _LINEAR_OF_SRGB.get(number, number) or _R32_UINT
            if use.kind == p.IMAGE_ATOMIC or use.form & p.PACKED:
                number = i64(_R32_UINT) if use.kind == p.IMAGE_ATOMIC else _raw_format(number, self.b.origin)
            texel = texel_of(number)
        axes: i64 = _AXES[kind]
        cube = use.sampled and use.dim == CUBE and kind == CUBE
        dim = resources.DIM_CUBE if cube else axes - 1
        layered = not use.one_cube if cube else axes < 3 and _SUPPLIED[use.dim] > axes
        key = (
            dim
            | (4 if layered else 0)
            | (8 if use.compare else 0)
            | texel << 4
            | (64 if kind >= FIRST_MULTISAMPLED else 0)
        )
        if use.storage:
            key |= 128 | use.level << 8 | number << 12 | variant << 21
        image = source.bindings.get(key)
        if image is None:
            image = source.bindings[key] = self._add(resources.IMAGE if use.storage else resources.TEXTURE, table)
            image.dim, image.layered, image.multisampled = dim, layered, kind >= FIRST_MULTISAMPLED
            image.compare, image.texel = use.compare, texel
            self._describe(image, source, use, number, variant, variants)
        image.coherent |= use.storage and use.form & p.COHERENT != 0
        return View(image, element, source, selectors if use.storage else i64(d.SAME_CHANNELS))

    def _describe(
        self, image: Resource, source: Source, use: Use, number: i64, variant: i64, variants: list[int]
    ) -> None:
        origin = image.origin
        if source.table is None:
            origin["image"] = source.numbers
        else:
            origin["variant"], origin["variants"] = variant, [] if use.compare else variants
        if use.storage:
            image.format, image.aliased, origin["level"] = _declared_name(number), True, use.level

    def beyond_edges(self, view: View, channel: i64) -> Value:
        """What a load gives outside a sampled image: 1 if the T# selects that, else 0."""
        planner = self.planner
        is_one = planner.binary(
            steps.EQ, planner.bits(view.source.numbers[3], 3 * channel, 3), planner.const(d.SELECT_ONE)
        )
        if view.image.texel == resources.FLOAT:
            is_one = planner.binary(steps.MUL, is_one, planner.const(ONE_BITS))
        return planner.read(self.b, is_one)

    def levels(self, source: Source) -> i64:
        """How many levels a T# shows, which the module then depends on; for a table, the most."""
        if source.table is not None:
            return 16
        bits = self.fixed(source, 3, _LEVEL_BITS)
        return (
            i64(1) if source.words[3] >> 28 >= 8 + FIRST_MULTISAMPLED else max((bits >> 16) - (bits >> 12 & 15) + 1, 1)
        )

    def sampler(self, source: Source, image: Resource) -> Resource:
        integer = image.texel != resources.FLOAT
        key = (1 if image.compare else 0) | (2 if integer else 0)
        if self.job.isolate_non_uniform and image.array != 1:
            key |= (self.counts[2] + 1) << 2
        sampler = source.bindings.get(key)
        if sampler is None:
            sampler = source.bindings[key] = self._add(resources.SAMPLER, source.table)
            sampler.compare = image.compare
            if source.table is None:
                sampler.origin["sampler"] = source.numbers
            sampler.origin["compare"], sampler.origin["integer"] = image.compare, integer
        return sampler
