"""Which handler lifts each mnemonic, and why some have none.

A row is `module.function`, and then its mnemonics. Each may have a variant: numbers, and the names of constants in the
handler's module, in `variants.py` or among the IR's ops, which are ORed together. `{a,b}` stands for each of several.
"""

from functools import cache
from typing import Final

_FLOAT: Final = "f{16,32,64}"

ROWS: Final[dict[str, dict[str, str]]] = {
    "scalar.arithmetic.add": {
        "s_add_u32": "IADD",
        "s_sub_u32": "ISUB",
        "s_add{,k}_i32": "IADD SIGNED",
        "s_sub_i32": "ISUB SIGNED",
        "s_addc_u32": "IADD CARRY_IN",
        "s_subb_u32": "ISUB CARRY_IN",
    },
    "scalar.arithmetic.shift_and_add": {f"s_lshl{by}_add_u32": by for by in "1234"},
    "scalar.arithmetic.binary": {"s_mul{,k}_i32": "IMUL SIGNED", "s_mul_hi_u32": "UMULHI", "s_mul_hi_i32": "SMULHI"},
    "scalar.arithmetic.extreme": {"s_min_i32": "SMIN", "s_min_u32": "UMIN", "s_max_i32": "SMAX", "s_max_u32": "UMAX"},
    "scalar.arithmetic.absolute": {"s_abs{,diff}_i32": ""},
    "scalar.arithmetic.compare": {
        "s_cmp{,k}_eq_u{32,64}": "IEQ",
        "s_cmp{,k}_lg_u{32,64}": "INE",
        "s_cmp{,k}_lt_u32": "ULT",
        "s_cmp{,k}_le_u32": "ULE",
        "s_cmp{,k}_gt_u32": "ULT SWAP",
        "s_cmp{,k}_ge_u32": "ULE SWAP",
        "s_cmp{,k}_eq_i32": "IEQ SIGNED",
        "s_cmp{,k}_lg_i32": "INE SIGNED",
        "s_cmp{,k}_lt_i32": "SLT SIGNED",
        "s_cmp{,k}_le_i32": "SLE SIGNED",
        "s_cmp{,k}_gt_i32": "SLT SIGNED SWAP",
        "s_cmp{,k}_ge_i32": "SLE SIGNED SWAP",
    },
    "scalar.arithmetic.test_bit": {"s_bitcmp0_b{32,64}": "0", "s_bitcmp1_b{32,64}": "1"},
    "scalar.arithmetic.set_bit": {"s_bitset0_b{32,64}": "0", "s_bitset1_b{32,64}": "1"},
    "scalar.arithmetic.shift": {"s_lshl_b{32,64}": "SHL", "s_lshr_b{32,64}": "SHR", "s_ashr_i{32,64}": "SAR"},
    "scalar.arithmetic.field_mask": {"s_bfm_b{32,64}": ""},
    "scalar.arithmetic.extract_field": {"s_bfe_u{32,64}": "", "s_bfe_i{32,64}": "SIGNED"},
    "scalar.arithmetic.sign_extend": {"s_sext_i32_i8": "8", "s_sext_i32_i16": "16"},
    "scalar.arithmetic.pack": {"s_pack_ll_b32_b16": "0", "s_pack_lh_b32_b16": "2", "s_pack_hh_b32_b16": "3"},
    "scalar.arithmetic.reverse": {"s_brev_b{32,64}": ""},
    "scalar.arithmetic.count_bits": {"s_bcnt0_i32_b{32,64}": "INVERT", "s_bcnt1_i32_b{32,64}": ""},
    "scalar.arithmetic.lowest_bit": {"s_ff0_i32_b{32,64}": "INVERT", "s_ff1_i32_b{32,64}": ""},
    "scalar.arithmetic.leading_bits": {"s_flbit_i32_b{32,64}": "", "s_flbit_i32{,_i64}": "SIGNED"},
    "scalar.arithmetic.quad_mask": {"s_quadmask_b{32,64}": ""},
    "scalar.arithmetic.replicate_bits": {"s_bitreplicate_b64_b32": ""},
    "scalar.arithmetic.move_relative": {
        "s_movrels_b{32,64}": "READS_RELATIVE",
        "s_movreld_b{32,64}": "WRITES_RELATIVE",
        "s_movrelsd_2_b32": "READS_RELATIVE WRITES_RELATIVE",
    },
    "scalar.logic.binary": {
        "s_and_b{32,64}": "AND",
        "s_or_b{32,64}": "OR",
        "s_xor_b{32,64}": "XOR",
        "s_andn2_b{32,64}": "AND NOT_SECOND",
        "s_orn2_b{32,64}": "OR NOT_SECOND",
        "s_nand_b{32,64}": "AND NOT_RESULT",
        "s_nor_b{32,64}": "OR NOT_RESULT",
        "s_xnor_b{32,64}": "XOR NOT_RESULT",
    },
    "scalar.logic.save_exec": {
        "s_and_saveexec_b{32,64}": "AND",
        "s_or_saveexec_b{32,64}": "OR",
        "s_xor_saveexec_b{32,64}": "XOR",
        "s_andn1_saveexec_b{32,64}": "AND NOT_FIRST",
        "s_andn2_saveexec_b{32,64}": "AND NOT_SECOND",
        "s_orn1_saveexec_b{32,64}": "OR NOT_FIRST",
        "s_orn2_saveexec_b{32,64}": "OR NOT_SECOND",
        "s_nand_saveexec_b{32,64}": "AND NOT_RESULT",
        "s_nor_saveexec_b{32,64}": "OR NOT_RESULT",
        "s_xnor_saveexec_b{32,64}": "XOR NOT_RESULT",
        "s_andn1_wrexec_b{32,64}": "AND NOT_FIRST WRITES_NEW",
        "s_andn2_wrexec_b{32,64}": "AND NOT_SECOND WRITES_NEW",
    },
    "scalar.logic.move": {"s_mov_b{32,64}": "", "s_movk_i32": ""},
    "scalar.logic.invert": {"s_not_b{32,64}": ""},
    "scalar.logic.select": {"s_c{select,mov}_b{32,64}": "", "s_cmovk_i32": ""},
    "scalar.logic.whole_quads": {"s_wqm_b{32,64}": ""},
    "scalar.control.get_pc": {"s_getpc_b64": ""},
    "scalar.control.trap": {"s_trap": ""},
    "scalar.control.barrier": {"s_barrier": ""},
    "scalar.control.wait_for_stores": {"s_waitcnt_vscnt": "", "s_wait_idle": ""},
    "scalar.control.set_mode_field": {"s_round_mode": "0", "s_denorm_mode": "4"},
    "scalar.control.set_register": {"s_setreg{,_imm32}_b32": ""},
    "scalar.control.get_register": {"s_getreg_b32": ""},
    "scalar.control.nothing": {
        "s_{nop,wakeup,sleep,setprio,icache_inv,incperflevel,decperflevel,inst_prefetch,clause,version}": "",
        "s_waitcnt{,_vmcnt,_expcnt,_lgkmcnt,_depctr}": "",
        "s_ttracedata{,_imm}": "",
        "{v_nop,v_pipeflush,v_clrexcp,ds_nop}": "",
    },
    "vector.floats.add": {f"v_{{,pk_}}add_{_FLOAT}": ""},
    "vector.floats.subtract": {f"v_sub_{_FLOAT}": "", f"v_subrev_{_FLOAT}": "SWAP"},
    "vector.floats.multiply": {f"v_{{,pk_}}mul_{_FLOAT}": ""},
    "vector.floats.multiply_legacy": {"v_mul_legacy_f32": ""},
    "vector.floats.multiply_for_lighting": {"v_mullit_f32": ""},
    "vector.floats.multiply_add": {
        f"v_{{fma,fmac,fmamk,fmaak,pk_fma,pk_fmac}}_{_FLOAT}": "",
        "v_{mad,mac,madmk,madak}_f32": "UNFUSED",
        "v_{fma,fmac}_legacy_f32": "LEGACY",
        "v_{mad,mac}_legacy_f32": "UNFUSED LEGACY",
    },
    "vector.floats.mixed": {"v_fma_mix_f32": "", "v_fma_mixlo_f16": "TO_LOW", "v_fma_mixhi_f16": "TO_HIGH"},
    "vector.floats.dot": {"v_dot2{,c}_f32_f16": ""},
    "vector.floats.extreme": {f"v_{{min,min3,pk_min}}_{_FLOAT}": "FMIN", f"v_{{max,max3,pk_max}}_{_FLOAT}": "FMAX"},
    "vector.floats.median": {f"v_med3_{_FLOAT}": ""},
    "vector.floats.integral": {
        f"v_floor_{_FLOAT}": "FLOOR",
        f"v_ceil_{_FLOAT}": "CEIL",
        f"v_trunc_{_FLOAT}": "TRUNC",
        f"v_rndne_{_FLOAT}": "ROUND",
    },
    "vector.floats.fraction": {f"v_fract_{_FLOAT}": ""},
    "vector.floats.transcendental": {
        f"v_rcp{{,_iflag}}_{_FLOAT}": "FDIV",
        f"v_rsq_{_FLOAT}": "RSQRT",
        f"v_sqrt_{_FLOAT}": "SQRT",
        f"v_exp_{_FLOAT}": "EXP2",
        f"v_log_{_FLOAT}": "LOG2",
    },
    "vector.floats.trigonometric": {f"v_sin_{_FLOAT}": "SIN", f"v_cos_{_FLOAT}": "COS"},
    "vector.exponents.load_exponent": {f"v_ldexp_{_FLOAT}": "SIGNED"},
    "vector.exponents.take_apart": {f"v_frexp_{{mant,exp_i32,exp_i16}}_{_FLOAT}": ""},
    "vector.exponents.division_scale": {f"v_div_scale_{_FLOAT}": ""},
    "vector.exponents.division_fma": {f"v_div_fmas_{_FLOAT}": ""},
    "vector.exponents.division_fixup": {f"v_div_fixup_{_FLOAT}": ""},
    "vector.exponents.bits_of_two_over_pi": {"v_trig_preop_f64": ""},
    "vector.conversions.resize": {"v_cvt_{f16_f32,f32_f16,f32_f64,f64_f32}": ""},
    "vector.conversions.to_float": {f"v_cvt_{_FLOAT}_u{{16,32}}": "", f"v_cvt_{_FLOAT}_i{{16,32}}": "SIGNED"},
    "vector.conversions.byte_to_float": {f"v_cvt_f32_ubyte{byte}": byte for byte in "0123"},
    "vector.conversions.offset_to_float": {"v_cvt_off_f32_i4": ""},
    "vector.conversions.to_integer": {
        f"v_cvt_u{{16,32}}_{_FLOAT}": "",
        f"v_cvt_i{{16,32}}_{_FLOAT}": "SIGNED",
        "v_cvt_flr_i32_f32": "FLOOR SIGNED",
        "v_cvt_rpi_i32_f32": "ROUND SIGNED",
    },
    "vector.conversions.to_normalized": {"v_cvt_{,pk}norm_u16_f{16,32}": "", "v_cvt_{,pk}norm_i16_f{16,32}": "SIGNED"},
    "vector.conversions.pack_toward_zero": {"v_cvt_pkrtz_f16_f32": ""},
    "vector.conversions.pack_halves": {"v_pack_b32_f16": ""},
    "vector.conversions.pack_integers": {"v_cvt_pk_u16_u32": "", "v_cvt_pk_i16_i32": "SIGNED"},
    "vector.conversions.pack_bytes": {"v_sat_pk_u8_i16": ""},
    "vector.conversions.insert_byte": {"v_cvt_pk_u8_f32": ""},
    "vector.integers.add": {
        "v_{add_nc,add_co,add_co_ci,pk_add}_u{16,32}": "IADD",
        "v_{sub_nc,sub_co,sub_co_ci,pk_sub}_u{16,32}": "ISUB",
        "v_subrev_{nc,co,co_ci}_u32": "ISUB SWAP",
        "v_{add_nc,pk_add}_i{16,32}": "IADD SIGNED",
        "v_{sub_nc,pk_sub}_i{16,32}": "ISUB SIGNED",
    },
    "vector.integers.multiply": {
        "v_{mul_lo_u32,mul_lo_i32,mul_lo_u16,pk_mul_lo_u16,mad_u16,pk_mad_u16,mad_u32_u16}": "",
        "v_{mad_i16,pk_mad_i16,mad_i32_i16}": "SIGNED",
        "v_{mul,mad}_u32_u24": "NARROW_24",
        "v_{mul,mad}_i32_i24": "NARROW_24 SIGNED",
        "v_mul_hi_u32": "HIGH",
        "v_mul_hi_i32": "HIGH SIGNED",
        "v_mul_hi_u32_u24": "HIGH NARROW_24",
        "v_mul_hi_i32_i24": "HIGH NARROW_24 SIGNED",
    },
    "vector.integers.multiply_wide": {"v_mad_u64_u32": "", "v_mad_i64_i32": "SIGNED"},
    "vector.integers.binary": {
        "v_{min,min3,pk_min}_u{16,32}": "UMIN",
        "v_{max,max3,pk_max}_u{16,32}": "UMAX",
        "v_{min,min3,pk_min}_i{16,32}": "SMIN SIGNED",
        "v_{max,max3,pk_max}_i{16,32}": "SMAX SIGNED",
        "v_and_b32": "IAND",
        "v_or{,3}_b32": "IOR",
        "v_xor{,3}_b32": "IXOR",
        "v_add3_u32": "IADD",
    },
    "vector.integers.median": {"v_med3_u{16,32}": "", "v_med3_i{16,32}": "SIGNED"},
    "vector.integers.shift": {
        "v_{,pk_}lshlrev_b{16,32,64}": "SHL",
        "v_{,pk_}lshrrev_b{16,32,64}": "SHR",
        "v_{,pk_}ashrrev_i{16,32,64}": "SAR SIGNED",
    },
    "vector.integers.dot": {
        "v_dot2_u32_u16": "16",
        "v_dot4_u32_u8": "8",
        "v_dot8_u32_u4": "4",
        "v_dot2_i32_i16": "16 SIGNED",
        "v_dot4{,c}_i32_i8": "8 SIGNED",
        "v_dot8_i32_i4": "4 SIGNED",
    },
    "vector.integers.differences": {
        "v_sad_u8": "8",
        "v_sad_u16": "16",
        "v_sad_u32": "32",
        "v_sad_hi_u8": "8 HIGH",
        "v_msad_u8": "8 MASKED",
    },
    "vector.integers.sliding_differences": {"v_qsad_pk_u16_u8": "8", "v_mqsad_{pk_u16,u32}_u8": "8 MASKED"},
    "vector.integers.average_bytes": {"v_lerp_u8": ""},
    "vector.bits.move": {"v_mov_b32": ""},
    "vector.bits.choose": {"v_cndmask_b32": ""},
    "vector.bits.swap": {"v_swap_b32": ""},
    "vector.bits.swap_relative": {"v_swaprel_b32": ""},
    "vector.bits.move_relative": {
        "v_movrels_b32": "READS_RELATIVE",
        "v_movreld_b32": "WRITES_RELATIVE",
        "v_movrelsd_b32": "READS_RELATIVE WRITES_RELATIVE",
        "v_movrelsd_2_b32": "READS_RELATIVE WRITES_RELATIVE SPLIT",
    },
    "vector.bits.unary": {
        "v_not_b32": "INOT",
        "v_bfrev_b32": "BITREV",
        "v_ffbl_b32": "FIND_LSB",
        "v_ffbh_u32": "FIND_UMSB",
        "v_ffbh_i32": "FIND_SMSB",
    },
    "vector.bits.equivalence": {"v_xnor_b32": ""},
    "vector.bits.two_steps": {
        "v_lshl_add_u32": "AFTER_SHIFT IADD",
        "v_lshl_or_b32": "AFTER_SHIFT IOR",
        "v_add_lshl_u32": "AFTER_ADD SHL",
        "v_and_or_b32": "AFTER_AND IOR",
        "v_xad_u32": "AFTER_XOR IADD",
    },
    "vector.bits.count_bits": {"v_bcnt_u32_b32": ""},
    "vector.bits.extract_field": {"v_bfe_u32": "", "v_bfe_i32": "SIGNED"},
    "vector.bits.field_mask": {"v_bfm_b32": ""},
    "vector.bits.blend": {"v_bfi_b32": ""},
    "vector.bits.align": {"v_alignbit_b32": "0", "v_alignbyte_b32": "3"},
    "vector.bits.permute_bytes": {"v_perm_b32": ""},
    "vector.lanes.read_first_lane": {"v_readfirstlane_b32": ""},
    "vector.lanes.read_lane": {"v_readlane_b32": ""},
    "vector.lanes.write_lane": {"v_writelane_b32": ""},
    "vector.lanes.permute_rows": {"v_permlane16_b32": "0", "v_permlanex16_b32": "16"},
    "vector.lanes.count_below": {"v_mbcnt_lo_u32_b32": "0", "v_mbcnt_hi_u32_b32": "32"},
    "vector.lanes.swizzle": {"ds_swizzle_b32": ""},
    "vector.lanes.pull": {"ds_bpermute_b32": ""},
    "vector.lanes.push": {"ds_permute_b32": ""},
    "memory.shared.count": {"ds_append": "ATOMIC_ADD", "ds_consume": "SUBTRACT"},
    "resources.images.lift_cube": {"v_cube{id,sc,tc,ma}_f32": ""},
    "stages.exports.lift_export": {"exp": ""},
    "stages.exports.lift_message": {"s_sendmsg": ""},
}

# Whole families, by the start of their names.
FAMILIES: Final = {
    "resources.smem.lift_smem": (
        "s_load",
        "s_store",
        "s_buffer",
        "s_atomic",
        "s_atc",
        "s_dcache",
        "s_gl1",
        "s_mem",
        "s_get_waveid",
    ),
    "resources.buffers.lift_buffer": ("buffer_", "tbuffer_"),
    "resources.images.lift_image": ("image_",),
    "stages.interpolation.lift_interp": ("v_interp",),
}

REFUSED: Final = {
    "it is for debuggers and trap handlers": ("s_sethalt", "s_setkill", "s_sendmsghalt"),
    "waves of different workgroups cannot wait for one another on the host": ("ds_gws", "ds_ordered_count"),
    "scalar scratch is not implemented": ("s_scratch",),
    "ray tracing is not implemented": ("image_bvh",),
}

# The words of which the other mnemonics are made.
_RELATIONS: Final = {
    "f": "0",
    "lt": "LESS",
    "eq": "EQUAL",
    "le": "LESS EQUAL",
    "gt": "GREATER",
    "lg": "LESS GREATER",
    "ne": "LESS GREATER",
    "ge": "GREATER EQUAL",
    "o": "LESS EQUAL GREATER",
    "t": "LESS EQUAL GREATER",
    "u": "UNORDERED",
    "nge": "UNORDERED LESS",
    "nlg": "UNORDERED EQUAL",
    "ngt": "UNORDERED LESS EQUAL",
    "nle": "UNORDERED GREATER",
    "neq": "UNORDERED LESS GREATER",
    "nlt": "UNORDERED GREATER EQUAL",
    "tru": "UNORDERED LESS EQUAL GREATER",
    "class": "",
}
_ACCESS_WORDS: Final = {
    **dict.fromkeys(("ubyte", "byte", "u8", "b8"), "BYTE"),
    **dict.fromkeys(("ushort", "short", "u16", "b16"), "SHORT"),
    **dict.fromkeys(("sbyte", "i8"), "BYTE SIGNED"),
    **dict.fromkeys(("sshort", "i16"), "SHORT SIGNED"),
    **dict.fromkeys(("read2", "write2", "wrxchg2"), "TWO"),
    **dict.fromkeys(("read2st64", "write2st64", "wrxchg2st64"), "TWO STRIDE_64"),
    "d16": "LOW_HALF",
    "hi": "HIGH_HALF",
    "addtid": "BY_LANE",
}
# A letter after the name is that of a DS mnemonic's type.
_ATOMICS: Final = {
    **dict.fromkeys(("swap", "write", "wrxchg", "wrxchg2", "wrxchg2st64"), "ATOMIC_EXCHANGE"),
    **dict.fromkeys(("smin", "min i"), "ATOMIC_SMIN"),
    **dict.fromkeys(("smax", "max i"), "ATOMIC_SMAX"),
    **dict.fromkeys(("umin", "min u"), "ATOMIC_UMIN"),
    **dict.fromkeys(("umax", "max u"), "ATOMIC_UMAX"),
    **dict.fromkeys(("fmin", "min f"), "ATOMIC_FMIN"),
    **dict.fromkeys(("fmax", "max f"), "ATOMIC_FMAX"),
    "add": "ATOMIC_ADD",
    "add f": "ATOMIC_FADD",
    "sub": "SUBTRACT",
    "rsub": "SUBTRACT_FROM",
    "csub": "SUBTRACT_CLAMPED",
    "and": "ATOMIC_AND",
    "or": "ATOMIC_OR",
    "xor": "ATOMIC_XOR",
    "inc": "ATOMIC_INCREMENT",
    "dec": "ATOMIC_DECREMENT",
    "cmpswap": "ATOMIC_COMPARE_EXCHANGE",
    "cmpst": "ATOMIC_COMPARE_EXCHANGE SWAP",
    "fcmpswap": "FLOAT_COMPARE_EXCHANGE",
    "cmpst f": "FLOAT_COMPARE_EXCHANGE SWAP",
    "mskor": "MASK_OR",
    "wrap": "WRAP",
    "condxchg32": "CONDITIONAL_EXCHANGE",
}


def _expanded(pattern: str) -> list[str]:
    before, brace, rest = pattern.partition("{")
    if not brace:
        return [pattern]
    choices, _, after = rest.partition("}")
    ends = _expanded(after)
    return [before + choice + end for choice in choices.split(",") for end in ends]


def _comparison(words: list[str]) -> tuple[str, str]:
    family = "classes" if words[2] == "class" else "floats" if words[3][0] == "f" else "integers"
    flags = (" SIGNED" if words[3][0] == "i" else "") + (" WRITES_EXEC" if words[1] == "cmpx" else "")
    return f"vector.compare.{family}", _RELATIONS[words[2]] + flags


def _memory(words: list[str]) -> tuple[str, str]:
    variant = " ".join(_ACCESS_WORDS[word] for word in words if word in _ACCESS_WORDS)
    if words[0] != "ds":
        return "memory.flat.lift_flat", f"ATOMIC {_ATOMICS[words[2]]}" if words[1] == "atomic" else variant
    if words[1].startswith(("read", "write")) and "src2" not in words:
        return "memory.shared.read" if words[1].startswith("read") else "memory.shared.write", variant
    kind = _ATOMICS.get(f"{words[1]} {words[-1][0]}") or _ATOMICS[words[1]]
    if "src2" in words:
        return "memory.shared.update_from_memory", kind + (" WIDE" if words[-1].endswith("64") else "")
    return "memory.shared.update", f"{kind} {variant}"


@cache
def _by_name() -> dict[str, tuple[str, str]]:
    rows = [(handler, pattern, variant) for handler, patterns in ROWS.items() for pattern, variant in patterns.items()]
    return {name: (handler, variant) for handler, pattern, variant in rows for name in _expanded(pattern)}


def row_of(name: str) -> tuple[str, str]:
    """A mnemonic's handler and variant; or no handler, and the reason."""
    if name in _by_name():
        return _by_name()[name]
    for cause, prefixes in REFUSED.items():
        if name.startswith(prefixes):
            return "", cause
    for handler, prefixes in FAMILIES.items():
        if name.startswith(prefixes):
            return handler, ""
    return (_comparison if name.startswith("v_cmp") else _memory)(name.split("_"))
