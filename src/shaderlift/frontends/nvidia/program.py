"""A shader as the front ends take it: the code found in its wrapping, and the state that the job or the file gives."""

from typing import Any, Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.nvidia.abi import Abi
from shaderlift.frontends.nvidia.dksh import MAGIC, Dksh
from shaderlift.frontends.nvidia.header import AMPERE_SIZE, MAXWELL_SIZE, Header
from shaderlift.job import Job
from shaderlift.job_state import Tessellation
from shaderlift.limits import MAX_LOCAL_BYTES

_ONE_THREAD: Final = [1, 1, 1]
_ELF_MAGIC: Final = b"\x7fELF"
_MOST_THREADS: Final = 1024
_UNSIZED_STACK: Final = "the compiler could not size the kernel's stack, so it needs the job field `local_memory`"


@final
class Program:
    """`code` starts where the input does, so that offsets are the user's. Instructions begin at `start`."""

    def __init__(self, code: bytes, start: i64, header: Header | None, job: Job, ampere: bool, abi: str) -> None:
        self.code: Final = code
        self.start = start
        self.header = header
        self.ampere = ampere
        self.stage: str = "cs" if header is None else header.stage
        self.abi: Final = Abi(job.abi or abi, self.stage)
        self.vector_access: Final = job.vector_access
        self.c1: bytes = job.c1
        # Bank 1 came with the code, so the host has nothing to bind and reads of it become constants.
        self.owns_c1 = False
        self.c2: bytes = job.c2
        self.owns_c2 = False
        self.local: list[int] = job.local or _ONE_THREAD
        # Both sizes are 0 when nothing states them.
        self.shared_bytes: i64 = job.shared
        self.local_bytes: i64 = i64(0) if header is None else header.local_bytes
        if job.local_memory > 0 and self.local_bytes == 0:
            self.local_bytes = job.local_memory
        # While local memory has no size: where the loads end, and the stores.
        self.local_loaded: i64 = 0
        self.local_stored: i64 = 0
        self.stack_fits_recursion = True
        self.early_fragment_tests = job.early_fragment_tests
        self.post_depth_coverage = False
        self.per_sample = False
        self.tess: Tessellation = job.tess
        self.details: dict[str, Any] = {}  # For the reflection's `guest`.

    def allow_recursion(self) -> None:
        """Newer compilers state a size for a recursive kernel's stack, which leaves the recursion out."""
        if not self.stack_fits_recursion:
            raise TranslationError(_UNSIZED_STACK)

    def bound_local_memory(self) -> bool:
        """After a lift: whether it has found a size that spares the next one the guest's maximum.

        Only what is both stored and loaded matters, so a bound on either is enough.
        """
        needed = min(self.local_loaded, self.local_stored)
        if self.local_bytes or not needed < MAX_LOCAL_BYTES < max(self.local_loaded, self.local_stored):
            return False
        self.local_bytes = max(needed, 4)
        return True


def load(code: bytes, job: Job, ampere: bool) -> Program:
    if code.startswith(MAGIC):
        if ampere:
            raise TranslationError("a DKSH file holds Maxwell code, but the job says ampere", 0)
        return _load_dksh(code, job)
    if code.startswith(_ELF_MAGIC):
        return _load_cubin(code, job, ampere)
    if job.stage == "cs":
        return Program(code, 0, None, job, ampere, "nvn")
    size: i64 = AMPERE_SIZE if ampere else MAXWELL_SIZE
    return Program(code, size, Header(code, 0, size), job, ampere, "nvn")


def _possible(local: list[int], container: str) -> list[int]:
    if not 1 <= local[0] * local[1] * local[2] <= _MOST_THREADS:
        raise TranslationError(f"the {container}'s workgroup size {local} is impossible")
    return local


def _load_dksh(code: bytes, job: Job) -> Program:
    """What the job states goes before what the file holds."""
    module = Dksh(code)
    if module.stage == "cs":
        program = Program(code, module.entry, None, job, False, "deko3d")
        program.local = job.local or _possible(module.local, "DKSH program")
        program.shared_bytes = job.shared or module.shared_bytes
        program.local_bytes = program.local_bytes or module.local_bytes
    else:
        header = Header(code, module.entry, MAXWELL_SIZE)
        if header.stage != module.stage:
            raise TranslationError(f"the DKSH program is a {module.stage} with a {header.stage} header", module.entry)
        program = Program(code, module.entry + MAXWELL_SIZE, header, job, False, "deko3d")
    if not job.c1:
        program.c1 = module.constants
        program.owns_c1 = True
    program.early_fragment_tests = job.early_fragment_tests or module.early_fragment_tests
    program.post_depth_coverage = module.post_depth_coverage
    program.per_sample = module.per_sample
    program.tess = Tessellation(
        job.tess.domain or module.domain, job.tess.spacing or module.spacing, job.tess.output or module.output
    )
    return program


def _load_cubin(code: bytes, job: Job, ampere: bool) -> Program:
    from shaderlift.frontends.nvidia.cubin import Cubin  # Games have none, and need not pay for reading ELF.

    cubin = Cubin(code, job.kernel)
    if (cubin.isa == "ampere") != ampere:
        raise TranslationError(f"the cubin holds {cubin.isa} code, which is not the job's isa", 0)
    program = Program(cubin.code, cubin.start, None, job, ampere, "cuda")
    if not job.local and not cubin.threads:
        raise TranslationError("the kernel does not fix its workgroup size, so it needs the job field `local`")
    program.local = job.local or _possible(cubin.threads, "cubin")
    program.shared_bytes = job.shared or cubin.shared_bytes
    if not program.local_bytes and not cubin.stack_is_known:
        raise TranslationError(_UNSIZED_STACK)
    program.stack_fits_recursion = program.local_bytes > 0 or not cubin.largest_frame
    program.local_bytes = program.local_bytes or cubin.stack_bytes
    if not job.c2:
        program.c2 = cubin.compiler_constants
        program.owns_c2 = True
    program.details = {
        "kernel": cubin.name,
        "parameters": cubin.parameters,
        "stack_bytes": cubin.stack_bytes,
        "c3": cubin.source_constants.hex(),
    }
    program.details.update(cubin.variables.describe())
    return program
