"""What a host needs to know to use a module: the contents of `<key>.res.json`."""

from typing import Any, NamedTuple


class BankEntry(NamedTuple):
    """An entry of `cbufs`: an NVIDIA constant bank."""

    binding: int
    slot: int


class BufferEntry(NamedTuple):
    """An entry of `sbufs`: a storage buffer whose address is at word `cb_offset` of bank `cb_slot`."""

    binding: int
    slot: int
    cb_slot: int
    cb_offset: int
    flags: int


class TextureEntry(NamedTuple):
    """An entry of `textures` or `images`, in totk_xlate's encoding."""

    binding: int
    type: int
    format: str
    cbuf_slot: int
    handle: int
    array: int
    separate: bool
    flags: int


class Binding(NamedTuple):
    """A descriptor that the module declares, for any guest."""

    slot: str
    """The guest's name for it, which is also its key in the job's `bindings`."""
    name: str
    set: int
    binding: int
    descriptor: str
    """Vulkan's descriptor type, in lower case: `uniform_buffer`, `combined_image_sampler`..."""
    array: int
    """How many descriptors: 1, an array's length, or 0 for an array of any length."""
    written: bool
    size: int
    """The bytes that a uniform buffer declares; else 0."""
    view: str
    """`1d 1darray buffer 2d 2darray 2dms 2dmsarray 3d cube cubearray`; empty for buffers and samplers."""
    texel: str
    """`float`, `sint` or `uint`."""
    format: str
    """The format that a storage image's view must have, or `Unknown`."""
    compare: bool
    origin: dict[str, Any]
    """Where the guest keeps it; each guest's page of the manual lists the keys."""


class Varying(NamedTuple):
    """An input or output of the stage."""

    name: str
    builtin: str
    """Empty for one that has a location."""
    location: int
    component: int
    components: int
    type: str
    interpolation: str
    patch: bool
    blend_source: int


class Requirements(NamedTuple):
    """What the host must offer."""

    version: str
    """The least Vulkan or OpenGL version."""
    extensions: list[str]
    features: list[str]
    """Members of Vulkan's feature structures, to be enabled."""
    properties: list[str]
    """Members of Vulkan's property structures, and subgroup feature bits, that must be set."""
    subgroup: int
    """The subgroup size that the pipeline must run with, or 0 for any."""
    fused_fma: bool
    denormals: list[int]
    """The float widths at which the host must keep denormals."""
    flushes: bool = False
    """Whether the host must flush denormal singles, as the job's `flush_denormals` said that it does."""


class Reflection(NamedTuple):
    """The fields up to `mvprev_banks` are totk_xlate's, whose callers depend on their order."""

    key: str
    stage: str
    notes: list[str]
    cbufs: list[BankEntry]
    sbufs: list[BufferEntry]
    textures: list[TextureEntry]
    images: list[TextureEntry]
    uses_frag_coord: bool
    frag_out_map: int
    tex_queried: list[int]
    img_queried: list[int]
    mvprev: int | None
    mvprev_banks: int | None
    isa: str
    target: str
    host_stage: str
    """The stage that the module is for, which the code may have decided."""
    resources: list[Binding]
    inputs: list[Varying]
    outputs: list[Varying]
    workgroup_size: list[int]
    execution: dict[str, Any]
    """The stage's modes: `tess`, `topology`, `early_fragment_tests`..."""
    requires: Requirements
    depends_on: list[str]
    """The guest state that was consulted, such as `c1` or `tex.3`: what a cache key must include."""
    guest: dict[str, Any]
    """What only one guest has, such as RDNA2's descriptor plan."""
    backend: dict[str, Any]
    """What only one target has, such as GLSL's texture and sampler pairs."""

    def to_dict(self) -> dict[str, Any]:
        """The reflection as plain data."""
        fields = {name: value for name, value in self._asdict().items() if value is not None}
        for name in _TABLES:
            fields[name] = [dict(zip(entry._fields, entry, strict=True)) for entry in fields[name]]
        fields["requires"] = self.requires._asdict()
        return fields

    def to_json(self) -> str:
        """The text of `<key>.res.json`: a line for each field, and for each entry of a table."""
        from json import dumps  # Not needed to translate, and slow to import.

        # `indent` would be ten times slower, since it bypasses the C encoder.
        lines = []
        for name, value in self.to_dict().items():
            if name in _TABLES and value:
                lines.append(f'  "{name}": [\n    ' + ",\n    ".join(map(dumps, value)) + "\n  ]")
            else:
                lines.append(f'  "{name}": {dumps(value)}')
        return "{\n" + ",\n".join(lines) + "\n}\n"


_TABLES = ("cbufs", "sbufs", "textures", "images", "resources", "inputs", "outputs")
