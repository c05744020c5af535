"""A job: everything besides the code that a translation depends on."""

from collections.abc import Mapping
from typing import Final, final

from mypy_extensions import i64

from shaderlift.job_fields import PARSERS, STAGES, bad_job
from shaderlift.job_state import AlphaTest, FeedbackEntry, GuestMemory, Tessellation, TextureState

_NO_NUMBERS: Final[list[int]] = []
_NO_TEXTURES: Final[dict[int, TextureState]] = {}
_NO_SCALARS: Final[dict[int, str]] = {}
_NO_REGISTERS: Final[dict[str, int]] = {}
_NO_FEEDBACK: Final[list[FeedbackEntry]] = []
_NO_MEMORY: Final = GuestMemory([], None)
_NO_TESSELLATION: Final = Tessellation("", "", "")
_ALL_WIDTHS: Final = [16, 32, 64]
_ALL_STAGES: Final = STAGES.split()


@final
class Job:
    """The fields of docs/jobs.md, checked and normalised. `None` leaves a field at its default.

    Jobs share their lists and tables, so treat one as immutable and derive others with `replace`.
    """

    def __init__(self, **fields: object) -> None:
        self.key: str = ""
        self.code: str = ""  # The path of the code, for the commands; `translate` is given the bytes.
        self.isa: str = ""  # "": the container's, or else Maxwell.
        self.stage: str = ""
        self.target: str = "spirv"
        self.bindings: dict[str, tuple[int, int]] | None = None  # Slot name to set and binding.
        self.inputs_written: list[int] | None = None
        self.input_components: list[int] = _NO_NUMBERS  # By location, what the previous stage declares.
        self.address_map: bool = True
        self.xlate_layout: bool = False
        self.debug_info: bool = False
        self.trace: list[int] = _NO_NUMBERS  # A pixel's x and y, or the number of a vertex or a thread.
        self.reduced: bool = False
        self.zero_locals: bool = False

        # Guest state. "", 0 and an empty list mean that the job does not say.
        self.abi: str = ""  # "": the container's, or else `nvn`.
        self.c1: bytes = b""
        self.c2: bytes = b""
        self.banks: list[int] | None = None
        self.tex: dict[int, TextureState] = _NO_TEXTURES
        self.img: dict[int, TextureState] = _NO_TEXTURES
        self.attr: dict[int, str] = _NO_SCALARS
        self.fout: dict[int, str] = _NO_SCALARS
        self.local: list[int] = _NO_NUMBERS  # Three entries when stated.
        self.shared: i64 = 0
        self.local_memory: i64 = -1  # 0 is a size, so unstated is -1.
        self.array_length: i64 = 0
        self.topology: str = ""
        self.tess: Tessellation = _NO_TESSELLATION
        self.wave: i64 = 0
        self.user_data: list[int] = _NO_NUMBERS
        self.regs: dict[str, int] = _NO_REGISTERS  # Upper-case names.
        self.memory: GuestMemory = _NO_MEMORY
        self.header: bytes = b""
        self.code_address: int = 0  # RDNA2: with no bytes of code, where to read it from `memory`.
        self.processor: str = ""  # RDNA2. "": an ELF file's own, or else gfx1013.
        self.partial_groups: bool = False  # RDNA2: the dispatch is given in threads.
        self.kernel: str = ""  # Which of an ELF file's kernels; "" for its only one.
        self.part: str = ""
        self.vertex_inputs: bool = False
        self.channels: dict[int, str] = _NO_SCALARS
        self.second_source: str = ""

        # Fixed-function state to fold into the shader.
        self.early_fragment_tests: bool = False
        self.alpha_test: AlphaTest | None = None
        self.origin: str = "upper_left"
        self.flip_y: bool = False
        self.depth_range: str = "zero_to_one"
        self.bgra: list[int] = _NO_NUMBERS
        self.xfb: list[FeedbackEntry] = _NO_FEEDBACK
        self.dual_source: bool = False
        self.raster_stream: i64 = 0
        self.samples: i64 = 0  # The rasterizer's; 0 is unstated.
        self.mvprev: bool = False

        # The host.
        self.sbuf_align: i64 = 0
        self.uniform_buffers: i64 = 0  # How many RDNA2 buffers the host will bind as uniform buffers.
        self.storage_buffers: i64 = 0  # The most that a stage may bind; 0 for any number.
        self.gather_bias: i64 = 0
        self.subgroup: i64 = 32
        self.subgroup_stages: list[str] = _ALL_STAGES
        self.fused_fma: bool = True
        self.denormals: list[int] = _ALL_WIDTHS
        self.keeps_doubles: bool = False
        self.halves_keep_singles: bool = False
        self.split_denormals: bool = False
        self.flush_denormals: str = "unasked"
        self.float_controls: bool = True
        self.softfloat64: bool = False
        self.int64: bool = True
        self.float16: bool = False
        self.robust_buffers: bool = False
        self.robust_images: bool = False
        self.isolate_non_uniform: bool = False
        self.formatless_reads: bool = True
        self.barycentrics: bool = True  # These two are used only by a shader that cannot do without them.
        self.mesh_shaders: bool = True
        self.vector_access: bool = False
        self.narrow_storage: bool = False
        self.device_address: bool = False
        self.cooperative_matrix: bool = False

        for name, value in fields.items():
            if not self._set(name, value):
                raise bad_job(name, "is not a job field")

    @staticmethod
    def from_dict(fields: Mapping[str, object]) -> "Job":
        """A job as JSON has it. Unknown fields are ignored, and the files of `memory` are read now."""
        if not isinstance(fields, Mapping):
            raise bad_job("a job", "must be an object")
        job = Job()
        for name, value in fields.items():
            job._set(name, value)
        return job

    def replace(self, **fields: object) -> "Job":
        """A copy with `fields` changed."""
        job = Job(**fields)
        changed = {name.lower() for name in fields}
        for name in PARSERS:
            if name not in changed:
                setattr(job, name, getattr(self, name))
        return job

    def stated(self) -> dict[str, object]:
        """The normalised fields that differ from their defaults."""
        return {name: getattr(self, name) for name in PARSERS if getattr(self, name) != getattr(_DEFAULTS, name)}

    def binding(self, stage: str, slot: str) -> tuple[int, int] | None:
        """The caller's set and binding for a slot. An entry for the stage goes before one for all stages."""
        if self.bindings is None:
            return None
        own = self.bindings.get(f"{stage}/{slot}")
        return self.bindings.get(slot) if own is None else own

    def _set(self, name: str, value: object) -> bool:
        name = name.lower()
        parse = PARSERS.get(name)
        if parse is None:
            return name == "debug"  # The protocol's; it changes nothing.
        if value is not None:
            setattr(self, name, parse(name, value))
        return True

    def __reduce__(self) -> tuple[object, ...]:
        return _restore, (self.stated(),)

    def __repr__(self) -> str:
        return "Job(" + ", ".join(f"{name}={value!r}" for name, value in self.stated().items()) + ")"


_DEFAULTS: Final = Job()


def _restore(stated: dict[str, object]) -> Job:
    job = Job()
    for name, value in stated.items():
        setattr(job, name, value)
    return job
