"""Finds the code that a job means, and the state that an AMDGPU ELF file or an AGC header gives it."""

from struct import Struct
from typing import Any, Final

from shaderlift.errors import TranslationError
from shaderlift.frontends import elf
from shaderlift.frontends.rdna2.code import Code
from shaderlift.job import Job

_PROCESSORS: Final = {0x42: "gfx1013"} | dict.fromkeys((0x36, 0x37, 0x38, 0x39, 0x3D, 0x3E, 0x45, 0x53), "gfx1030")
_DESCRIPTOR: Final = Struct("<II40xIIH6x")  # LDS and scratch bytes, RSRC1, RSRC2, properties.
_RELOCATION: Final = Struct("<QIIq")
_WAVE32: Final = 1 << 10
_DYNAMIC_STACK: Final = 1 << 11
_METADATA_NOTE: Final = 32
_RELATIVE_LOW: Final = 10
_RELATIVE_HIGH: Final = 11
_FURTHEST_HALF: Final = 1 << 30
# By stage: whose registers have the addresses of a merged program's first half, and of its second.
_HALVES: Final[dict[str, list[str]]] = {"hs": ["LS", "HS"], "gs": ["ES", "GS"], "vs": ["ES", "GS"], "ds": ["ES", "GS"]}
# Registers that have a bit for wave32, by stage.
_WAVE32_BITS: Final = {
    "cs": ("COMPUTE_DISPATCH_INITIATOR", 15),
    "ps": ("SPI_PS_IN_CONTROL", 15),
    "hs": ("VGT_SHADER_STAGES_EN", 21),
}


def open_code(data: bytes, job: Job) -> tuple[Code, Job]:
    """The code, and the job with what the container says. The job's own fields go first."""
    if job.header:
        from shaderlift.frontends.rdna2.agc import with_header

        job = with_header(job)
    if data.startswith(elf.MAGIC):
        code, job = _open_elf(elf.Elf(data), job)
    else:
        code = _open_bare(data, job)
    code.is_gfx1030 = job.processor == "gfx1030"
    return code, job


def _open_bare(data: bytes, job: Job) -> Code:
    if job.code_address & 3:
        raise TranslationError("`code_address` must be a multiple of 4", -1, "", "BadJob")
    address, second = job.code_address, 0
    if job.stage in _HALVES:
        address = address or _program_address(job, _HALVES[job.stage][0])
        second = _program_address(job, _HALVES[job.stage][1])
    if address and second and abs(second - address) < _FURTHEST_HALF:
        code = Code(data, 0, job.memory, address)
        code.second_half = second - address
        return code
    return Code(data, 0, job.memory, address) if job.code_address and len(data) == 0 else Code(data)


def _program_address(job: Job, stage: str) -> int:
    return (
        job.regs.get("SPI_SHADER_PGM_LO_" + stage, 0) << 8
        | (job.regs.get("SPI_SHADER_PGM_HI_" + stage, 0) & 0xFF) << 40
    )


def stated_wave(job: Job) -> int:
    """The wave's size by the job or its registers; 0 if neither says."""
    if job.wave:
        return job.wave
    is_merged = job.regs.get("VGT_SHADER_STAGES_EN", 0) >> 13 & 1
    name, bit = _WAVE32_BITS.get(job.stage or "cs", ("VGT_SHADER_STAGES_EN", 22 if is_merged else 23))
    return 0 if name not in job.regs else 32 if job.regs[name] >> bit & 1 else 64


def _open_elf(file: elf.Elf, job: Job) -> tuple[Code, Job]:
    processor = _PROCESSORS.get(file.flags & 0xFF)
    if file.machine != elf.MACHINE_AMDGPU or processor is None:
        raise TranslationError(f"the ELF file is for AMD processor {file.flags & 0xFF:#x}, which is not RDNA2")
    symbols = file.symbols()
    defined = {symbol.name: symbol for symbol in symbols if 0 < symbol.section < len(file.sections)}
    entry = _choose_entry(defined, job)
    fields: dict[str, object] = {"processor": job.processor or processor}
    if entry.name + ".kd" in defined:
        fields |= _kernel_state(file, defined[entry.name + ".kd"], job)
    elif entry.name.startswith("_amdgpu_") and not job.stage:
        fields["stage"] = entry.name[8:10]
    section = file.sections[entry.section]
    start = entry.value - section.address
    if not 0 <= start < len(file.contents(section)) or (section.offset | start) & 3:
        raise TranslationError(f"the ELF symbol {entry.name!r} is outside its section, or not aligned")
    data = _relocated(file, symbols, entry.section)[: section.offset + section.size]
    code = Code(data, section.offset + start)
    code.constants = [(section.offset, data[section.offset :])]
    for other in file.sections:
        offset = other.address - section.address + section.offset
        # Only a linked file has addresses. In any other, a reference to data has been refused.
        if other.address and other.name.startswith(".rodata"):
            code.constants.append((offset, file.contents(other)))
        elif other.address and other.name.startswith((".data", ".bss", ".got")):
            code.variables.append((offset, offset + other.size))
    return code, job.replace(**fields)


def _choose_entry(defined: dict[str, elf.Symbol], job: Job) -> elf.Symbol:
    functions = [name for name, symbol in defined.items() if symbol.kind == elf.SYMBOL_FUNCTION]
    entries = [name for name in functions if name + ".kd" in defined or name.startswith("_amdgpu_")] or functions
    wanted = job.kernel or (entries[0] if len(entries) == 1 else f"_amdgpu_{job.stage}_main")
    if wanted not in functions:
        known = ", ".join(entries[:20]) or "none"
        raise TranslationError(f"needs the job field `kernel`, to name one of the ELF file's kernels: {known}")
    return defined[wanted]


def _kernel_state(file: elf.Elf, symbol: elf.Symbol, job: Job) -> dict[str, object]:
    section = file.sections[symbol.section]
    contents, start = file.contents(section), symbol.value - section.address
    if not 0 <= start <= len(contents) - _DESCRIPTOR.size:
        raise TranslationError(f"the kernel descriptor {symbol.name!r} is outside its section")
    shared, private, rsrc1, rsrc2, properties = _DESCRIPTOR.unpack_from(contents, start)
    if properties & _DYNAMIC_STACK and job.local_memory < 0:
        raise TranslationError("the kernel's stack has no fixed size, so it needs the job field `local_memory`")
    return {
        "stage": job.stage or "cs",
        "wave": job.wave or (32 if properties & _WAVE32 else 64),
        "shared": job.shared or shared,
        "local_memory": private if job.local_memory < 0 else job.local_memory,
        "local": job.local or _required_workgroup(file, symbol.name),
        "regs": {"COMPUTE_PGM_RSRC1": rsrc1, "COMPUTE_PGM_RSRC2": rsrc2} | job.regs,
    }


def _required_workgroup(file: elf.Elf, descriptor: str) -> Any:
    import msgpack

    for section in file.sections:
        for owner, kind, contents in file.notes(section) if section.kind == elf.SECTION_NOTES else []:
            if owner == "AMDGPU" and kind == _METADATA_NOTE:
                try:
                    kernels = msgpack.unpackb(contents).get("amdhsa.kernels", [])
                    sizes = {kernel.get(".symbol"): kernel.get(".reqd_workgroup_size") for kernel in kernels}
                except (ValueError, TypeError, AttributeError):
                    raise TranslationError("the ELF file's metadata is damaged") from None
                return sizes.get(descriptor)
    return None


def _relocated(file: elf.Elf, symbols: list[elf.Symbol], text: int) -> bytes:
    """The file with the calls of an unlinked object filled in."""
    data, section = bytearray(file.data), file.sections[text]
    for table in file.sections:
        if table.info != text or table.kind not in (elf.SECTION_RELOCATIONS, elf.SECTION_RELOCATIONS_WITH_ADDENDS):
            continue
        if table.kind == elf.SECTION_RELOCATIONS or table.size % _RELOCATION.size:
            raise TranslationError("the ELF object's relocations cannot be read; link it first")
        for place, kind, index, addend in _RELOCATION.iter_unpack(file.contents(table)):
            is_call = (
                kind in (_RELATIVE_LOW, _RELATIVE_HIGH) and index < len(symbols) and symbols[index].section == text
            )
            if not is_call or place + 4 > section.size:
                raise TranslationError("the ELF object refers to something outside its code; link it first")
            distance = symbols[index].value + addend - place >> (32 if kind == _RELATIVE_HIGH else 0)
            data[section.offset + place : section.offset + place + 4] = (distance & 0xFFFFFFFF).to_bytes(4, "little")
    return bytes(data)
