"""The DXBC container: its chunks, and the signatures among them."""

from typing import Final, final

from librt.strings import read_u32_le
from mypy_extensions import i64

from shaderlift.errors import TranslationError

HEADER_BYTES: Final = 32
MAX_CHUNKS: Final = 256
MAX_ELEMENTS: Final = 1024
MAX_NAME_BYTES: Final = 256
REGISTERS: Final = 32

# A chunk's tag, read as a little-endian word.
DXBC: Final = 0x43425844
SHDR: Final = 0x52444853
SHEX: Final = 0x58454853
ISGN: Final = 0x4E475349
ISG1: Final = 0x31475349
OSGN: Final = 0x4E47534F
OSG5: Final = 0x3547534F
OSG1: Final = 0x3147534F
PCSG: Final = 0x47534350
PSG1: Final = 0x31475350
RDEF: Final = 0x46454452
SFI0: Final = 0x30494653
DXIL: Final = 0x4C495844
FX10: Final = 0x30315846
LIBF: Final = 0x4642494C
RTS0: Final = 0x30535452


def word_at(code: bytes, offset: i64) -> i64:
    return i64(read_u32_le(code, offset))


def name_at(code: bytes, start: i64, end: i64) -> str:
    """The zero-terminated name at `start`, cut short at `end` or at a length that no real name has."""
    stop = start
    while stop < end and stop < start + MAX_NAME_BYTES and code[stop] != 0:
        stop += 1
    return code[start:stop].decode("latin-1")


@final
class Element:
    """One entry of a signature. `register` is -1 for a value that has its own operand, such as the depth."""

    def __init__(self, code: bytes, at: i64, name: str, stream: i64) -> None:
        self.offset = at
        self.name = name
        self.stream = stream
        self.semantic_index = word_at(code, at + 4)
        self.system_value = word_at(code, at + 8)
        self.component_type = word_at(code, at + 12)
        register = word_at(code, at + 16)
        self.register: i64 = i64(-1) if register == 0xFFFFFFFF else register
        self.mask = word_at(code, at + 20) & 15
        if self.register >= REGISTERS:
            raise TranslationError(f"signature register {register} is out of range", at + 16)
        if self.component_type > 3:
            raise TranslationError(f"signature component type {self.component_type} is unknown", at + 12)
        if stream > 3:
            raise TranslationError(f"signature stream {stream} is out of range", at - 4)


@final
class Container:
    """Where the chunks that we read begin (at their tag), or 0. Bytes after the stated size are padding."""

    def __init__(self, code: bytes) -> None:
        self.code: Final = code
        self.program: i64 = 0
        self.inputs: i64 = 0
        self.outputs: i64 = 0
        self.patch_constants: i64 = 0
        self.definitions: i64 = 0
        self.features: i64 = 0  # The optional ones that the shader needs: D3D_SHADER_FEATURE bits.
        absent = "the container holds no program"
        for start in _chunk_starts(code):
            tag = word_at(code, start)
            if tag == SHEX or tag == SHDR:
                self.program = _only(self.program, start, "program")
            elif tag == ISGN or tag == ISG1:
                self.inputs = _only(self.inputs, start, "input signature")
            elif tag == OSGN or tag == OSG5 or tag == OSG1:
                self.outputs = _only(self.outputs, start, "output signature")
            elif tag == PCSG or tag == PSG1:
                self.patch_constants = _only(self.patch_constants, start, "patch constant signature")
            elif tag == RDEF:
                self.definitions = start
            elif tag == SFI0 and word_at(code, start + 4) >= 4:
                self.features = word_at(code, start + 8)
            elif tag == DXIL:
                raise TranslationError("DXIL (shader model 6) is not supported, only shader models 4 and 5", start)
            elif tag == FX10:
                absent = "the container holds an effect: take its shaders out first"
            elif tag == LIBF:
                absent = "the container holds a library: link it first"
            elif tag == RTS0:
                absent = "the container holds a root signature and no program"
        if self.program == 0:
            raise TranslationError(absent, HEADER_BYTES)

    def signature(self, chunk: i64) -> list[Element]:
        elements: list[Element] = []
        if chunk == 0:
            return elements
        code = self.code
        tag = word_at(code, chunk)
        size = word_at(code, chunk + 4)
        base = chunk + 8
        if size < 8:
            raise TranslationError("the signature is cut short", chunk)
        stride: i64 = 32
        if tag == ISGN or tag == OSGN or tag == PCSG:
            stride = 24
        elif tag == OSG5:
            stride = 28
        count = word_at(code, base)
        at = base + word_at(code, base + 4)
        if count > MAX_ELEMENTS:
            raise TranslationError(f"a signature may have {MAX_ELEMENTS} elements, not {count}", base, kind="Limit")
        if count and at + count * stride > base + size:
            raise TranslationError(f"the signature's {count} elements run past its chunk", base)
        for _ in range(count):
            fields = at if stride == 24 else at + 4
            name = word_at(code, fields)
            if name >= size:
                raise TranslationError("a semantic's name lies outside its chunk", fields)
            stream: i64 = i64(0) if stride == 24 else word_at(code, at)
            elements.append(Element(code, fields, name_at(code, base + name, base + size), stream))
            at += stride
        return elements


def _only(earlier: i64, start: i64, what: str) -> i64:
    if earlier:
        raise TranslationError(f"the container has a second {what}", start)
    return start


def _chunk_starts(code: bytes) -> list[int]:
    """The chunks in file order, once they are known to lie inside the container and apart."""
    length: i64 = len(code)
    magic: i64 = word_at(code, 0) if length >= 4 else i64(0)
    if magic >> 17 == 0x7FFF and 1 <= magic >> 8 & 0xFF <= 3:
        profile = f"{'ps' if magic & 0x10000 else 'vs'}_{magic >> 8 & 0xFF}_{magic & 0xFF}"
        cause = f"Direct3D 9 shader model {magic >> 8 & 0xFF} ({profile}) is not supported, only shader models 4 and 5"
        raise TranslationError(cause, 0)
    if magic != DXBC:
        raise TranslationError("not a DXBC container", 0)
    if length < HEADER_BYTES:
        raise TranslationError("the container's header is cut short", length)
    if word_at(code, 20) != 1:
        raise TranslationError(f"container version {word_at(code, 20):#x} is unknown", 20)
    size = word_at(code, 24)
    if size > length or size < HEADER_BYTES:
        raise TranslationError(f"the container states a size of {size} bytes and has {length}", 24)
    count = word_at(code, 28)
    if count > MAX_CHUNKS:
        raise TranslationError(f"a container may have {MAX_CHUNKS} chunks, not {count}", 28, kind="Limit")
    end = HEADER_BYTES + 4 * count
    if end > size:
        raise TranslationError(f"the list of {count} chunks runs past the container's size of {size} bytes", 28)
    starts: list[int] = []
    for entry in range(count):
        start = word_at(code, HEADER_BYTES + 4 * entry)
        if start + 8 > size:
            raise TranslationError(f"a chunk starts past the container's size of {size} bytes", 32 + 4 * entry)
        starts.append(start)
    starts.sort()
    for start in starts:
        if start < end:
            raise TranslationError(f"a chunk overlaps what comes before it, which ends at {end:#x}", start)
        end = start + 8 + word_at(code, start + 4)
        if end > size:
            raise TranslationError(f"a chunk runs past the container's size of {size} bytes", start + 4)
    return starts
