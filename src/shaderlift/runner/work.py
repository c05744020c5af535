"""What to run, in terms of neither a guest nor a graphics API.

Buffers and images are compared by identity: two views of one object show the same memory. The words for formats,
comparisons, blend factors and the like are Vulkan's, without their prefix and in either letter case.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from shaderlift.runner.errors import CaseError
from shaderlift.runner.formats import parse_format

IMAGE_TYPES = ("1d", "1darray", "2d", "2darray", "3d", "cube", "cubearray")


@dataclass(eq=False)
class Buffer:
    data: bytes = field(repr=False)
    name: str = ""
    links: Sequence[tuple[int, Buffer]] = ()
    """The offsets of 64-bit numbers to which a buffer's device address is to be added."""


class Level(NamedTuple):
    """Where one level lies in an image's data."""

    offset: int
    size: int
    width: int
    height: int
    depth: int


@dataclass(eq=False)
class Image:
    """`data` is tightly packed, level by level and then layer by layer; stencil follows all of the depth."""

    type: str
    format: str
    size: tuple[int, int, int]
    """Width, height, and depth or layers. A cube has six layers."""
    levels: int = 1
    data: bytes | None = field(default=None, repr=False)
    """None for zeros, which is all that a multisampled image can start with."""
    samples: int = 1
    name: str = ""

    def __post_init__(self) -> None:
        if self.type not in IMAGE_TYPES:
            raise CaseError(f"texture {self.name!r}: {self.type!r} is not one of {', '.join(IMAGE_TYPES)}")
        if min(self.size) < 1 or not 1 <= self.levels <= max(self.size).bit_length():
            raise CaseError(f"texture {self.name!r}: size {list(self.size)} cannot have {self.levels} levels")
        if self.data is not None and len(self.data) != self.byte_size:
            raise CaseError(f"texture {self.name!r} has {len(self.data)} bytes, and its size needs {self.byte_size}")

    @property
    def layers(self) -> int:
        return 1 if self.type == "3d" else self.size[2]

    def plane(self, stencil: bool = False) -> list[Level]:
        """The levels of the colour or depth data, or of the stencil data that follows depth."""
        texel = parse_format(self.format)
        offset = sum(level.size for level in self.plane()) if stencil else 0
        levels = []
        for number in range(self.levels):
            width, height, depth = (max(1, extent >> number) for extent in self.size)
            depth = depth if self.type == "3d" else 1
            blocks = -(-width // texel.block) * -(-height // texel.block) * depth * self.layers
            levels.append(Level(offset, blocks * (1 if stencil else texel.size), width, height, depth))
            offset += levels[-1].size
        return levels

    @property
    def byte_size(self) -> int:
        texel = parse_format(self.format)
        last = self.plane(texel.depth and texel.stencil)[-1]
        return last.offset + last.size


@dataclass(frozen=True)
class BufferView:
    """Part of a buffer; with a `format`, a texel buffer."""

    buffer: Buffer
    offset: int = 0
    size: int | None = None
    format: str | None = None

    @property
    def length(self) -> int:
        return len(self.buffer.data) - self.offset if self.size is None else self.size


@dataclass(frozen=True)
class ImageView:
    """Part of an image. What is left as None is the image's own, or the rest of it."""

    image: Image
    type: str | None = None
    format: str | None = None
    swizzle: str = "rgba"
    """Four of `r g b a 0 1`."""
    base_level: int = 0
    levels: int | None = None
    base_layer: int = 0
    layers: int | None = None

    @property
    def view_type(self) -> str:
        return self.type or self.image.type

    @property
    def view_format(self) -> str:
        return self.format or self.image.format

    @property
    def level_count(self) -> int:
        return self.levels or self.image.levels - self.base_level

    @property
    def layer_count(self) -> int:
        if self.view_type.endswith("array"):
            return self.layers or self.image.layers - self.base_layer
        return 6 if self.view_type == "cube" else 1


@dataclass(frozen=True)
class Sampler:
    mag: str = "nearest"
    min: str = "nearest"
    mip: str = "nearest"
    wrap: tuple[str, str, str] = ("repeat", "repeat", "repeat")
    """Each of `repeat mirrored_repeat clamp_to_edge clamp_to_border mirror_clamp_to_edge`."""
    compare: str | None = None
    min_lod: float = 0.0
    max_lod: float = 1000.0
    bias: float = 0.0
    border: str = "float_transparent_black"
    anisotropy: float = 1.0
    unnormalized: bool = False


@dataclass(frozen=True)
class Combined:
    view: ImageView
    sampler: Sampler


Item = BufferView | ImageView | Sampler | Combined
DescriptorKind = Literal[
    "uniform_buffer",
    "storage_buffer",
    "uniform_texel_buffer",
    "storage_texel_buffer",
    "sampled_image",
    "storage_image",
    "sampler",
    "combined_image_sampler",
]


@dataclass
class Descriptor:
    set: int
    binding: int
    kind: DescriptorKind
    items: Sequence[Item]
    """More than one for an array."""


@dataclass
class Module:
    stage: str
    """One of `cs vs hs ds gs ms ps`."""
    code: bytes = field(repr=False)
    descriptors: list[Descriptor] = field(default_factory=list)
    """Numbered as in this module's code. Where stages collide, the executor renumbers them."""
    features: Sequence[str] = ()
    """Vulkan's features and boolean properties, by member name."""
    extensions: Sequence[str] = ()
    subgroup: int = 0
    """The subgroup size that the code is written for, or 0 for any."""
    workgroup: tuple[int, int, int] | None = None
    clip_distances: int = 0
    backend: Mapping[str, Any] = field(default_factory=dict)
    """The reflection's entry of that name."""


@dataclass
class Dispatch:
    module: Module
    groups: tuple[int, int, int]
    timed_runs: int = 0
    """How many more times to run it, each between timestamps."""

    @property
    def modules(self) -> list[Module]:
        return [self.module]


@dataclass(frozen=True)
class Attribute:
    location: int
    format: str
    buffer: Buffer
    offset: int = 0
    stride: int = 0
    per_instance: bool = False


@dataclass(frozen=True)
class Blend:
    """The factors of source plus destination."""

    source: str = "one"
    destination: str = "zero"
    source_alpha: str = "one"
    destination_alpha: str = "zero"


@dataclass
class Target:
    image: Image
    clear: Sequence[float] | None = None
    """None keeps what the image holds."""
    blend: Blend | None = None
    written: str = "rgba"
    resolve: Image | None = None


@dataclass
class DepthTarget:
    """Depth is written. Stencil, where the format has it, starts at 0 and takes the reference wherever depth passes."""

    image: Image
    clear: float | None = 1.0
    compare: str = "less"
    stencil_reference: int = 0


@dataclass(frozen=True)
class Viewport:
    """In rows and columns of the target. With a negative height, clip-space y = +1 is the top."""

    x: float
    y: float
    width: float
    height: float
    near: float = 0.0
    far: float = 1.0


@dataclass
class Draw:
    """The first vertex provokes, and a triangle is front-facing when it runs clockwise with row 0 at the top."""

    modules: list[Module]
    size: tuple[int, int]
    vertices: int = 0
    """The number of indices, when there are `indices`."""
    instances: int = 1
    first_vertex: int = 0
    """Added to each index, when there are `indices`."""
    first_instance: int = 0
    topology: str = "triangle_list"
    patch_size: int = 0
    attributes: Sequence[Attribute] = ()
    indices: BufferView | None = None
    """Its format is `R16_UINT` or `R32_UINT`."""
    primitive_restart: bool = False
    mesh_groups: tuple[int, int, int] | None = None
    targets: Sequence[Target | None] = ()
    depth: DepthTarget | None = None
    layers: int = 1
    viewports: Sequence[Viewport] = ()
    """By default one, of the whole target."""
    flip_y: bool = False
    """In the default viewport, clip-space y = +1 is row 0, as in Direct3D."""
    cull: str = "none"
    rasterize: bool = True
    feedback: Sequence[BufferView] = ()
    """Transform feedback buffers, by number."""
    timed_runs: int = 0

    def attachments(self) -> Iterator[Image]:
        for target in self.targets:
            if target:
                yield target.image
        if self.depth:
            yield self.depth.image

    @property
    def samples(self) -> int:
        return max((image.samples for image in self.attachments()), default=1)

    def all_viewports(self) -> Sequence[Viewport]:
        width, height = self.size
        return self.viewports or [Viewport(0, height, width, -height) if self.flip_y else Viewport(0, 0, width, height)]


Pass = Dispatch | Draw
Resource = Buffer | Image


@dataclass
class Timing:
    """Seconds that a pass took: to create its modules and pipeline, and on the device in each timed run."""

    pipeline: float
    runs: list[float] = field(default_factory=list)


@dataclass
class Results:
    data: dict[Resource, bytes]
    timings: list[Timing]


class Device(Protocol):
    def stated_fields(self) -> dict[str, object]:
        """The job's `target`, and those of its host fields that the device answers when asked."""

    def probed_fields(self) -> dict[str, object]:
        """The fields on `fma` and denormals, which only running a shader can tell."""

    def run(self, passes: Sequence[Pass], read: Sequence[Resource]) -> Results:
        """Runs the passes in order, each seeing all that the earlier ones wrote, and reads resources back."""
