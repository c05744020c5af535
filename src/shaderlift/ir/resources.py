"""What a shader's ops read and write: buffers, textures, samplers and its own arrays."""

from typing import Any, Final, final

from mypy_extensions import i64

# Kinds. Those up to IMAGE are descriptors.
UNIFORM: Final[i64] = 0
STORAGE: Final[i64] = 1
TEXTURE: Final[i64] = 2  # Sampled with a separate SAMPLER, or only fetched.
COMBINED: Final[i64] = 3  # A texture with its sampler.
SAMPLER: Final[i64] = 4
IMAGE: Final[i64] = 5
SHARED: Final[i64] = 6
LOCAL: Final[i64] = 7
TABLE: Final[i64] = 8  # Constant words that are part of the shader.
ADDRESSED: Final[i64] = 9  # The host's memory. An op's element is a device address, as two parts.
KIND_NAMES: Final = ("uniform", "storage", "texture", "combined", "sampler", "image")
_DESCRIPTORS: Final = [
    "uniform_buffer",
    "storage_buffer",
    "sampled_image",
    "combined_image_sampler",
    "sampler",
    "storage_image",
]

DIM_1D: Final[i64] = 0
DIM_2D: Final[i64] = 1
DIM_3D: Final[i64] = 2
DIM_CUBE: Final[i64] = 3
DIM_BUFFER: Final[i64] = 4
DIM_NAMES: Final = ("1d", "2d", "3d", "cube", "buffer")

# How a texel, an input or an output is declared.
FLOAT: Final[i64] = 0
SINT: Final[i64] = 1
UINT: Final[i64] = 2
BOOLEAN: Final[i64] = 3
NUMBER_NAMES: Final = ("float", "sint", "uint", "bool")

NO_BANK: Final[i64] = -2


@final
class Resource:
    """One descriptor, array of descriptors, or array of words. Unless `keep` is set, an unused one is left out."""

    def __init__(self, index: i64, kind: i64, slot: str) -> None:
        self.index = index
        self.kind = kind
        self.slot = slot  # The guest's name for it, and its key in the job's `bindings`.
        self.name = ""  # For people; any text.
        self.array: i64 = 1  # Descriptors; 0 is unbounded. Unless it is 1, ops give an element.
        self.non_uniform = False  # Lanes may choose different elements.
        self.words: i64 = 0  # The size of a UNIFORM, SHARED or LOCAL.
        self.granule: i64 = 1  # The words of a STORAGE are a multiple of this.
        self.fields: list[tuple[str, int, int]] = []  # A UNIFORM's variables, for people: name, first word, words.
        self.data = b""  # The contents of a TABLE.
        self.dim: i64 = DIM_2D
        self.layered = False
        self.multisampled = False
        self.compare = False
        self.texel: i64 = FLOAT
        self.format = "Unknown"  # Of an IMAGE, as the protocol names formats.
        self.coherent = False
        self.aliased = False  # Another binding may reach the same memory, which one of them writes.
        self.keep = False
        self.set: i64 = 0
        self.binding: i64 = -1  # Chosen last, unless the guest's convention fixes it.
        self.origin: dict[str, Any] = {}  # Plain data for the reflection.
        # The entry in totk_xlate's lists; `bank` is NO_BANK for a resource that is in none.
        self.bank: i64 = NO_BANK
        self.handle: i64 = 0  # A texture's `handle`, or a buffer's `cb_offset`.
        self.separate = False
        self.flags: i64 = 0
        # What the finished code does with it.
        self.used = False
        self.read = False
        self.written = False
        self.ordinal: i64 = 0

    def axes(self) -> i64:
        """The coordinates that a sample takes, without the layer."""
        if self.dim == DIM_2D:
            return 2
        return 3 if self.dim == DIM_3D or self.dim == DIM_CUBE else 1

    def size_parts(self) -> i64:
        """The parts of IMAGE_SIZE."""
        count: i64 = i64(2) if self.dim == DIM_CUBE else self.axes()
        return count + 1 if self.layered else count

    def descriptor(self) -> str:
        """Vulkan's descriptor type."""
        if self.dim == DIM_BUFFER and self.kind > STORAGE and self.kind != SAMPLER:
            return "storage_texel_buffer" if self.kind == IMAGE else "uniform_texel_buffer"
        return _DESCRIPTORS[self.kind]

    def view(self) -> str:
        """The type as jobs and the reflection spell it."""
        return DIM_NAMES[self.dim] + ("ms" if self.multisampled else "") + ("array" if self.layered else "")
