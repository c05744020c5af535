"""The records inside a job: the pieces of guest and pipeline state that have more than one field."""

from collections.abc import Callable
from typing import final

from mypy_extensions import i64

from shaderlift.errors import TranslationError

MemoryReader = Callable[[int, int], bytes | bytearray | memoryview | None]


@final
class TextureState:
    """What is bound to a `tex` or `img` slot.

    `type` is one of `1d 1darray buffer 2d 2darray 2dms 2dmsarray 3d cube cubearray`. `fmt` is a format name in
    its canonical spelling, or "" when unstated. `scalar` follows from it: `float`, `sint` or `uint`.
    """

    def __init__(self, type: str, fmt: str) -> None:
        self.type = type
        self.fmt = fmt
        self.scalar = "uint" if fmt.endswith("Uint") else "sint" if fmt.endswith("Sint") else "float"

    def __reduce__(self) -> tuple[object, ...]:
        return TextureState, (self.type, self.fmt)

    def __repr__(self) -> str:
        return f"TextureState({self.type!r}, {self.fmt!r})"


@final
class Tessellation:
    """The tessellator's state. Each field is "" when unstated."""

    def __init__(self, domain: str, spacing: str, output: str) -> None:
        self.domain = domain
        self.spacing = spacing
        self.output = output

    def __reduce__(self) -> tuple[object, ...]:
        return Tessellation, (self.domain, self.spacing, self.output)

    def __repr__(self) -> str:
        return f"Tessellation({self.domain!r}, {self.spacing!r}, {self.output!r})"


@final
class AlphaTest:
    """A fragment survives when `alpha <compare> ref`: `never less equal lequal greater notequal gequal always`."""

    def __init__(self, compare: str, ref: float) -> None:
        self.compare = compare
        self.ref = ref

    def __reduce__(self) -> tuple[object, ...]:
        return AlphaTest, (self.compare, self.ref)

    def __repr__(self) -> str:
        return f"AlphaTest({self.compare!r}, {self.ref!r})"


@final
class FeedbackEntry:
    """Components of one output that transform feedback captures.

    The output is `location`, or when that is -1 the upper-case `semantic` with `index`. `offset` and `stride`
    are in bytes.
    """

    def __init__(
        self,
        location: i64,
        semantic: str,
        index: i64,
        component: i64,
        count: i64,
        buffer: i64,
        offset: i64,
        stride: i64,
        stream: i64,
    ) -> None:
        self.location = location
        self.semantic = semantic
        self.index = index
        self.component = component
        self.count = count
        self.buffer = buffer
        self.offset = offset
        self.stride = stride
        self.stream = stream

    def _values(self) -> tuple[object, ...]:
        output = (self.location, self.semantic, self.index, self.component, self.count)
        return (*output, self.buffer, self.offset, self.stride, self.stream)

    def __reduce__(self) -> tuple[object, ...]:
        return FeedbackEntry, self._values()

    def __repr__(self) -> str:
        return f"FeedbackEntry{self._values()!r}"


@final
class GuestMemory:
    """Guest memory that may be read while translating: (address, bytes) regions, or the caller's function."""

    def __init__(self, regions: list[tuple[int, bytes]], reader: MemoryReader | None) -> None:
        self.regions = regions
        self.reader = reader

    def read(self, address: int, size: int) -> bytes | None:
        """Exactly `size` bytes at `address`, or None when the job does not give them all."""
        if self.reader is not None:
            given = _ask(self.reader, address, size)
            return None if len(given) < size else given[:size]
        found = b""
        while len(found) < size:
            piece = self._piece(address + len(found), size - len(found))
            if not piece:
                return None
            found += piece
        return found

    def _piece(self, address: int, size: int) -> bytes:
        for start, data in self.regions:
            if start <= address < start + len(data):
                return data[address - start : address - start + size]
        return b""

    def __reduce__(self) -> tuple[object, ...]:
        return GuestMemory, (self.regions, self.reader)

    def __repr__(self) -> str:
        return f"GuestMemory({self.regions!r}, {self.reader!r})"


def _ask(reader: MemoryReader, address: int, size: int) -> bytes:
    try:
        given = reader(address, size)
        return b"" if given is None else bytes(memoryview(given))
    except Exception as error:
        raise TranslationError(f"the job's `memory` failed at {address:#x}: {error!r}", kind="BadJob") from error
