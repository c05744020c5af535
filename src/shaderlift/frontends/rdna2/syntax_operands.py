"""How LLVM's assembler spells operands and immediates."""

from shaderlift.frontends.rdna2 import opcodes, operands

_NAMED = {
    operands.VCC: "vcc_lo",
    operands.VCC_HI: "vcc_hi",
    operands.M0: "m0",
    operands.NULL: "null",
    operands.EXEC: "exec_lo",
    operands.EXEC_HI: "exec_hi",
    operands.SHARED_BASE: "src_shared_base",
    operands.SHARED_LIMIT: "src_shared_limit",
    operands.PRIVATE_BASE: "src_private_base",
    operands.PRIVATE_LIMIT: "src_private_limit",
    239: "src_pops_exiting_wave_id",
    operands.VCCZ: "src_vccz",
    operands.EXECZ: "src_execz",
    operands.SCC: "src_scc",
    operands.LDS_DIRECT: "src_lds_direct",
}
_FLOATS = ("0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494")
_HARDWARE_REGISTERS = {
    1: "MODE",
    2: "STATUS",
    3: "TRAPSTS",
    5: "GPR_ALLOC",
    6: "LDS_ALLOC",
    7: "IB_STS",
    15: "SH_MEM_BASES",
    16: "TBA_LO",
    17: "TBA_HI",
    18: "TMA_LO",
    19: "TMA_HI",
    20: "FLAT_SCR_LO",
    21: "FLAT_SCR_HI",
    23: "HW_ID1",
    24: "HW_ID2",
    25: "POPS_PACKER",
    29: "SHADER_CYCLES",
}
_MESSAGES = {
    1: "INTERRUPT",
    4: "SAVEWAVE",
    5: "STALL_WAVE_GEN",
    6: "HALT_WAVES",
    7: "ORDERED_PS_DONE",
    9: "GS_ALLOC_REQ",
    10: "GET_DOORBELL",
    11: "GET_DDID",
}
_GEOMETRY_OPERATIONS = ("NOP", "CUT", "EMIT", "EMIT_CUT")
# Name, lowest bit and largest value.
_DEPENDENCY_COUNTERS = (
    ("hold_cnt", 7, 1),
    ("sa_sdst", 0, 1),
    ("va_vdst", 12, 15),
    ("va_sdst", 9, 7),
    ("va_ssrc", 8, 1),
    ("va_vcc", 1, 1),
    ("vm_vsrc", 2, 7),
)


def registers(prefix: str, first: int, count: int) -> str:
    return f"{prefix}{first}" if count == 1 else f"{prefix}[{first}:{first + count - 1}]"


def vgprs(first: int, count: int = 1) -> str:
    return registers("v", first, count)


def operand(code: int, count: int = 1, operand_type: int = opcodes.B32, literal: int = 0) -> str:
    if code >= operands.VGPR:
        return vgprs(code - operands.VGPR, count)
    if code < operands.SGPR_COUNT:
        return registers("s", code, count)
    if operands.TTMP0 <= code < operands.M0:
        return registers("ttmp", code - operands.TTMP0, count)
    if operands.ZERO <= code <= operands.LAST_INTEGER:
        return str(code - operands.ZERO if code < operands.MINUS_ONE else operands.MINUS_ONE - 1 - code)
    if operands.FIRST_FLOAT <= code <= operands.LAST_FLOAT:
        return "0.15915494309189532" if code == operands.LAST_FLOAT and count == 2 else _FLOATS[code & 15]
    if code == operands.LITERAL:
        return _literal(literal, count, operand_type)
    name = _NAMED.get(code, f"reserved{code}")
    return name.removesuffix("_lo") if count > 1 else name


def _literal(value: int, count: int, operand_type: int) -> str:
    if operand_type == opcodes.F16:
        value &= 0xFFFF
        is_inline = value <= 64 or value >= 0xFFF0 or value in operands.HALVES
    elif count > 1:
        is_inline = value == 0 if operand_type == opcodes.F64 else value <= 64
    else:
        floats = operands.HALVES if operand_type == opcodes.PACKED_F16 else operands.FLOATS
        is_inline = value <= 64 or value >= 0xFFFFFFF0 or value in floats
    # Without `lit`, an assembler would choose the shorter encoding.
    return f"lit({value:#x})" if is_inline else f"{value:#x}"


def immediate(value: int) -> str:
    if value in operands.FLOATS:
        return _FLOATS[operands.FLOATS.index(value)]
    return str(value - (1 << 32)) if value >= 0xFFFFFFF0 else small_immediate(value)


def version(value: int) -> str:
    name = {0: "GFX7", 4: "GFX10"}.get(value & 0xFF)
    if name is None or value & 0x1F00:
        return f"{value:#x}"
    flags = [flag for bit, flag in ((13, "W64_BIT"), (14, "W32_BIT"), (15, "MDP_BIT")) if value >> bit & 1]
    return "|".join(f"UC_VERSION_{part}" for part in (name, *flags))


def small_immediate(value: int) -> str:
    return str(value) if value <= 64 else f"{value:#x}"


def hardware_register(value: int) -> str:
    number, low, width = value & 63, value >> 6 & 31, (value >> 11) + 1
    name = f"HW_REG_{_HARDWARE_REGISTERS[number]}" if number in _HARDWARE_REGISTERS else str(number)
    return f"hwreg({name})" if width == 32 and low == 0 else f"hwreg({name}, {low}, {width})"


def message(value: int) -> str:
    kind, operation, stream = value & 15, value >> 4 & 7, value >> 8 & 3
    if kind in _MESSAGES and operation == stream == 0:
        return f"sendmsg(MSG_{_MESSAGES[kind]})"
    if kind == 3 and operation == stream == 0:
        return "sendmsg(MSG_GS_DONE, GS_OP_NOP)"
    if kind in (2, 3) and 1 <= operation <= 3:
        return f"sendmsg(MSG_GS{'_DONE' if kind == 3 else ''}, GS_OP_{_GEOMETRY_OPERATIONS[operation]}, {stream})"
    return str(value) if value & ~0x37F else f"sendmsg({kind}, {operation}, {stream})"


def _counters(counters: list[tuple[str, int, int]]) -> str:
    waited = [counter for counter in counters if counter[1] != counter[2]]
    return " ".join(f"{name}({count})" for name, count, _ in waited or counters)


def wait_counters(value: int) -> str:
    vector_memory = value & 15 | value >> 10 & 0x30
    return _counters([("vmcnt", vector_memory, 63), ("expcnt", value >> 4 & 7, 7), ("lgkmcnt", value >> 8 & 63, 63)])


def dependency_counters(value: int, is_gfx1030: bool) -> str:
    if value & (0x60 if is_gfx1030 else 0xE0):
        return f"{value:#x}"
    counters = _DEPENDENCY_COUNTERS[0 if is_gfx1030 else 1 :]
    return _counters([(f"depctr_{name}", value >> low & top, top) for name, low, top in counters])


def swizzle(value: int) -> str:
    if value >= 0xE000:
        return f"swizzle(FFT,{value & 31})"
    if value >= 0xC000:
        return f"swizzle(ROTATE,{value >> 10 & 1},{value >> 5 & 31})"
    if value >> 8 == 0x80:
        return "swizzle(QUAD_PERM," + ",".join(str(value >> shift & 3) for shift in (0, 2, 4, 6)) + ")"
    if value >= 0x8000:
        return str(value)
    keep, force, flip = value & 31, value >> 5 & 31, value >> 10 & 31
    if keep == 31 and force == 0 and flip.bit_count() == 1:
        return f"swizzle(SWAP,{flip})"
    if keep == 31 and force == 0 and flip > 0 and (flip + 1).bit_count() == 1:
        return f"swizzle(REVERSE,{flip + 1})"
    group = 32 - keep
    if group > 1 and group.bit_count() == 1 and force < group and flip == 0:
        return f"swizzle(BROADCAST,{group},{force})"
    from_zero, from_one = force ^ flip, (keep | force) ^ flip
    bits = ("0pi1"[(from_zero >> bit & 1) * 2 + (from_one >> bit & 1)] for bit in range(4, -1, -1))
    return f'swizzle(BITMASK_PERM,"{"".join(bits)}")'


def row_control(value: int) -> str:
    if value < 0x100:
        return "quad_perm:[" + ",".join(str(value >> shift & 3) for shift in (0, 2, 4, 6)) + "]"
    if value in (0x140, 0x141):
        return "row_mirror" if value == 0x140 else "row_half_mirror"
    name = {0x10: "row_shl", 0x11: "row_shr", 0x12: "row_ror", 0x15: "row_share", 0x16: "row_xmask"}.get(value >> 4)
    return f"dpp_ctrl:{value:#x}" if name is None else f"{name}:{value & 15}"


def buffer_format(value: int) -> str:
    """The runs of a layout go unorm, snorm, uscaled, sscaled, uint, sint, float; the 32-bit ones start at uint."""
    kinds = ("UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "FLOAT")
    runs = (
        (1, "8"),
        (7, "16"),
        (14, "8_8"),
        (20, "32"),
        (23, "16_16"),
        (30, "10_11_11"),
        (37, "11_11_10"),
        (44, "10_10_10_2"),
        (50, "2_10_10_10"),
        (56, "8_8_8_8"),
        (62, "32_32"),
        (65, "16_16_16_16"),
        (72, "32_32_32"),
        (75, "32_32_32_32"),
    )
    if value == 0 or value > 77:
        return str(value) if value else "[BUF_FMT_INVALID]"
    first, layout = max(run for run in runs if run[0] <= value)
    return f"[BUF_FMT_{layout}_{kinds[value - first + (4 if layout.startswith('32') else 0)]}]"
