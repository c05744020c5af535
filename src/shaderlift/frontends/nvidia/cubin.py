"""CUDA's ELF container: finds a kernel's code, and what the file says of its memory and launch."""

from struct import Struct
from typing import Final, final

from shaderlift.errors import TranslationError
from shaderlift.frontends.elf import MACHINE_CUDA, SYMBOL_FUNCTION, Elf, Symbol
from shaderlift.frontends.nvidia.variables import Variables

_ENTRY: Final = 0x10  # In a symbol's `other`.
_MAXWELL: Final = (50, 52, 53)
_AMPERE: Final = (80, 86, 87)

# The records of a `.nv.info` section: a format, an attribute, and a value or the size of what follows.
_RECORD: Final = Struct("<BBH")
_SIZED: Final = 4
_REQUIRED_THREADS: Final = 0x10
_FRAME_SIZE: Final = 0x11
_STACK_SIZE: Final = 0x12
_PARAMETER: Final = 0x17
_THREE_WORDS: Final = Struct("<III")
_SYMBOL_AND_SIZE: Final = Struct("<II")
_UNKNOWN_SIZE: Final = 0xFFFFFFFF


def cubin_isa(elf: Elf) -> str:
    """`maxwell` or `ampere`."""
    if elf.machine != MACHINE_CUDA:
        raise TranslationError("this ELF file is not a cubin", 0)
    chip = (elf.flags >> 8 if elf.abi_version >= 8 else elf.flags) & 0xFF
    if chip in _MAXWELL:
        return "maxwell"
    if chip in _AMPERE:
        return "ampere"
    raise TranslationError(f"the cubin is for sm_{chip}, which is neither Maxwell nor Ampere", 0)


@final
class Cubin:
    """The kernel called `wanted`, or else the only one."""

    def __init__(self, data: bytes, wanted: str) -> None:
        elf = Elf(data)
        self.isa = cubin_isa(elf)
        symbols = elf.symbols()
        index = _find_kernel(symbols, wanted)
        self.name = symbols[index].name
        text = elf.section(f".text.{self.name}")
        if text is None or not elf.contents(text):
            raise TranslationError(f"the cubin has no code for the kernel {self.name!r}", 0)
        self.start = text.offset
        self.end = text.offset + text.size
        self.variables: Final = Variables(elf, symbols)
        self.code: Final = self.variables.link(self.name, self.start, self.end, self.isa == "ampere")
        self.compiler_constants: Final = elf.named_contents(f".nv.constant2.{self.name}")
        self.source_constants: Final = elf.named_contents(".nv.constant3")
        shared = elf.section(f".nv.shared.{self.name}")
        self.shared_bytes = 0 if shared is None else shared.size

        self.stack_bytes = 0
        self.stack_is_known = True
        self.largest_frame = 0  # Of a subroutine.
        for attribute, body in _records(elf.named_contents(".nv.info")):
            if attribute in (_FRAME_SIZE, _STACK_SIZE) and len(body) == _SYMBOL_AND_SIZE.size:
                owner, size = _SYMBOL_AND_SIZE.unpack(body)
                if owner == index and size == _UNKNOWN_SIZE:
                    self.stack_is_known = False
                elif owner == index:
                    self.stack_bytes = max(self.stack_bytes, size)
                elif (
                    attribute == _FRAME_SIZE
                    and owner < len(symbols)
                    and symbols[owner].section == symbols[index].section
                ):
                    self.largest_frame = max(self.largest_frame, size)
        if self.largest_frame > self.stack_bytes:
            self.stack_is_known = False

        self.threads: list[int] = []
        # The offset among the parameters, and the size, of each.
        self.parameters: list[list[int]] = []
        for attribute, body in _records(elf.named_contents(f".nv.info.{self.name}")):
            if attribute == _REQUIRED_THREADS and len(body) == _THREE_WORDS.size:
                self.threads = list(_THREE_WORDS.unpack(body))
            elif attribute == _PARAMETER and len(body) == _THREE_WORDS.size:
                _, place, shape = _THREE_WORDS.unpack(body)
                self.parameters.append([place >> 16, shape >> 18])
        self.parameters.sort()


def _find_kernel(symbols: list[Symbol], wanted: str) -> int:
    kernels = [at for at, symbol in enumerate(symbols) if symbol.kind == SYMBOL_FUNCTION and symbol.other & _ENTRY]
    chosen = [at for at in kernels if not wanted or symbols[at].name == wanted]
    if len(chosen) == 1:
        return chosen[0]
    if not kernels:
        raise TranslationError("the cubin holds no kernel", 0)
    names = ", ".join([repr(symbols[at].name[:80]) for at in kernels[:8]]) + (", ..." if len(kernels) > 8 else "")
    raise TranslationError(f"the job field `kernel` must name one of the cubin's kernels: {names}")


def _records(data: bytes) -> list[tuple[int, bytes]]:
    found: list[tuple[int, bytes]] = []
    at = 0
    while at + _RECORD.size <= len(data):
        form, attribute, size = _RECORD.unpack_from(data, at)
        at += _RECORD.size
        if form == _SIZED:
            if at + size > len(data):
                raise TranslationError("a record of the cubin's .nv.info is cut short", 0)
            found.append((attribute, data[at : at + size]))
            at += size
    return found
