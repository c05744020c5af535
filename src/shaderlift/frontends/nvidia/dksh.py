"""deko3d's shader module: a control section that describes the program, then a section of code and constants."""

from typing import Final, final

from librt.strings import read_u32_le
from mypy_extensions import i64

from shaderlift.errors import TranslationError

MAGIC: Final = b"DKSH"

_HEADER_SIZE: Final = 24
_PROGRAM_SIZE: Final = 64
_STAGES: Final = ("vs", "ps", "gs", "hs", "ds", "cs")
_DOMAINS: Final = ("isolines", "triangles", "quads", "")
_SPACINGS: Final = ("equal", "fractional_odd", "fractional_even", "")


@final
class Dksh:
    """Offsets are from the start of the file. Fields of other stages than the module's are zero or empty."""

    def __init__(self, data: bytes) -> None:
        if len(data) < _HEADER_SIZE:
            raise TranslationError("the DKSH file ends inside its header", len(data))
        control_size: i64 = i64(read_u32_le(data, 8))
        code_size: i64 = i64(read_u32_le(data, 12))
        program: i64 = i64(read_u32_le(data, 16))
        count: i64 = i64(read_u32_le(data, 20))
        if control_size + code_size > len(data):
            raise TranslationError(f"the DKSH file has {len(data)} of its {control_size + code_size} bytes", 8)
        if count != 1:
            raise TranslationError(f"the DKSH file holds {count} programs, and we take exactly one", 20)
        if program < _HEADER_SIZE or program + _PROGRAM_SIZE > control_size:
            raise TranslationError("the DKSH program lies outside the control section", 16)
        kind: i64 = i64(read_u32_le(data, program))
        if kind >= len(_STAGES):
            raise TranslationError(f"the DKSH program has the unknown type {kind}", program)
        self.stage: str = _STAGES[kind]

        entry: i64 = i64(read_u32_le(data, program + 4))
        constants: i64 = i64(read_u32_le(data, program + 12))
        constants_size: i64 = i64(read_u32_le(data, program + 16))
        if entry >= code_size or constants + constants_size > code_size:
            raise TranslationError("the DKSH program's code or constants lie outside the code section", program + 4)
        self.entry: i64 = control_size + entry
        self.constants: Final[bytes] = data[control_size + constants : control_size + constants + constants_size]

        details: i64 = program + 24
        first: i64 = i64(read_u32_le(data, details))
        if self.stage == "vs" and first != 0:
            raise TranslationError("a DKSH vertex shader in two parts is not supported", details)
        fragment = self.stage == "ps"
        self.early_fragment_tests = fragment and data[details + 1] != 0
        self.post_depth_coverage = fragment and data[details + 2] != 0
        self.per_sample = fragment and data[details + 3] != 0

        self.local: list[int] = []
        self.shared_bytes: i64 = 0
        self.local_bytes: i64 = 0
        if self.stage == "cs":
            self.local = [int(read_u32_le(data, details + 4 * axis)) for axis in range(3)]
            self.shared_bytes = i64(read_u32_le(data, details + 12))
            self.local_bytes = i64(read_u32_le(data, details + 16))

        self.domain = ""
        self.spacing = ""
        self.output = ""
        if self.stage == "ds":
            self.domain = _DOMAINS[first & 3]
            self.spacing = _SPACINGS[(first >> 4) & 3]
            primitive: i64 = (first >> 8) & 3
            if primitive == 0:
                self.output = "points"
            elif self.domain == "isolines":
                self.output = "lines"
            else:
                self.output = "cw" if primitive & 1 else "ccw"
