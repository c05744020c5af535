"""Front ends: each knows its guest and the IR, and nothing of a host. One is imported when it is first used.

A guest is a package here, with `lift` in its `lift` module, and `listing` and `blocks` in its `syntax` module.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Final

from shaderlift.errors import TranslationError, internal_error
from shaderlift.ir.shader import Shader
from shaderlift.job import Job

_AMDGPU: Final = b"\xe0\x00"  # ELF's e_machine.
_SPIRV: Final = b"\x03\x02\x23\x07"
_lifters: Final[dict[str, Callable[[bytes, Job], Shader]]] = {}


def identify(code: bytes, job: Job) -> str:
    """The guest: a container's own, or else the job's, or else Maxwell."""
    found = _container_isa(code, job)
    if found and job.isa and found != job.isa:
        raise TranslationError(f"the job says {job.isa}, but the file is a container of {found} code", -1, "", "BadJob")
    return found or job.isa or "maxwell"


def _container_isa(code: bytes, job: Job) -> str:
    if code.startswith(b"DXBC"):
        return "dxbc"
    if code.startswith(b"DKSH"):
        return "maxwell"
    if code.startswith(b"\x7fELF"):
        if code[18:20] == _AMDGPU:
            return "rdna2"
        from shaderlift.frontends.elf import Elf
        from shaderlift.frontends.nvidia.cubin import cubin_isa

        return cubin_isa(Elf(code))
    if code.startswith(_SPIRV):
        raise TranslationError("this is a SPIR-V module, not a guest's shader")
    # The version token of Direct3D 9's bytecode, which that front end refuses by name.
    if not job.isa and len(code) >= 4 and code[3] == 0xFF and code[2] >= 0xFE and 1 <= code[1] <= 3 and code[0] < 5:
        return "dxbc"
    return ""


def lift(isa: str, code: bytes, job: Job) -> Shader:
    lifter = _lifters.get(isa)
    if lifter is None:
        lifter = _lifters[isa] = import_module(f"shaderlift.frontends.{isa}.lift").lift
    return lifter(code, job)


def listing(code: bytes, job: Job) -> list[tuple[int, str]]:
    """Each instruction's byte offset, and its text in the vendor's syntax."""
    found: list[tuple[int, str]] = _from_syntax("listing", code, job, [])
    return found


def blocks(code: bytes, job: Job) -> list[tuple[int, int, list[int]]]:
    """Each block's start, end and successors, as byte offsets."""
    found: list[tuple[int, int, list[int]]] = _from_syntax("blocks", code, job, [])
    return found


def instruction_at(code: bytes, job: Job, offset: int) -> str:
    """The text of the instruction at an offset, or nothing if the code cannot be listed that far."""
    try:
        if hasattr(_syntax(code, job), "instruction_at"):  # Quicker than listing everything.
            return str(_from_syntax("instruction_at", code, job, [offset]))
        return next((text.strip() for at, text in listing(code, job) if at == offset), "")
    except TranslationError as error:
        if error.kind == "InternalError":
            raise
        return ""


def _syntax(code: bytes, job: Job) -> object:
    return import_module(f"shaderlift.frontends.{identify(code, job)}.syntax")


def _from_syntax(function: str, code: bytes, job: Job, further: list[int]) -> Any:
    try:
        return getattr(_syntax(code, job), function)(code, job, *further)
    except TranslationError:
        raise
    except Exception as error:
        raise internal_error(error) from error
