"""Every Ampere encoding that we know, as the text that nvdisasm prints for it. `templates.py` gives the notation.

`ROWS` is keyed by the low nine bits of the opcode. A row is an operation, the layouts that it comes in, and a template.
A layout is the opcode's top three bits, with `u` when bit 91 is set. Rows are tried in order.
"""
# ruff: noqa: E501
# fmt: off

from typing import Final

Row = tuple[str, str, str]

# Where the second and third source can come from: see `Form.wide` and `Form.swapped`.
SECOND: Final = "1 4 5 5u 6u"
THIRD: Final = "1 2 3 3u 7u"
EITHER: Final = "1 2 3 4 5 3u 5u 6u 7u"
NO_THIRD_IMMEDIATE: Final = "1 3 4 5 3u 5u 6u 7u"
NO_IMMEDIATE: Final = "1 5 5u 6u"

_ORDERS = "/.CONSTANT.PRIVATE/.CONSTANT.CTA/.CONSTANT.CTA.PRIVATE/{}/.STRONG.SM/.STRONG.GPU.PRIVATE/.STRONG.GPU/.MMIO.GPU/.CONSTANT.SM/.STRONG.SYS/.CONSTANT.SM.PRIVATE/.MMIO.SYS/.CONSTANT.VC/.CONSTANT.VC.PRIVATE/.CONSTANT.GPU"

MACROS: Final = {
    "d": "<RD %R>",
    "ra": "<RA %R>",
    "address": "<RA %R!255>",
    "rb": "<RB %R>",
    "rc": "<RC %R>",
    "pu": "<PU %P>",
    "pv": "<PV %P>",
    "pp": "<PP %P>",
    "if": "<PP %P,_~7>",
    "flag": "<PU %P,_~7>",
    "ftz": "<FTZ:.FTZ>",
    "fmz": "<FMZ,FTZ:/.FMZ/.FTZ/?>",
    "sat": "<SAT:.SAT>",
    "round": "<ROUNDING:/.RM/.RP/.RZ>",
    "whole": "<ROUNDING:/.FLOOR/.CEIL/.TRUNC>",
    "relation": "<FLOAT_RELATION:.F/.LT/.EQ/.LE/.GT/.NE/.GE/.NUM/.NAN/.LTU/.EQU/.LEU/.GTU/.NEU/.GEU/.T>",
    "intrelation": "<INT_RELATION:.F/.LT/.EQ/.LE/.GT/.NE/.GE/.T>",
    "combine": "<COMBINE:.AND/.OR/.XOR/?>",
    "halfcombine": "<HALF_COMBINE:.AND/.OR/.XOR/?>",
    "unsigned": "<SIGNED:.U32/>",
    "byte": "<BYTE:/.B1/.B2/.B3>",
    "narrow": "<NARROW_TYPE:.U8/.S8/.U16/.S16>",
    "toint": "<RESULT_SIGNED,RESULT_SIZE:.U8/.S8/.U16/.S16/.U32//?/?>",
    "tolong": "<RESULT_SIGNED,RESULT_SIZE:?/?/?/?/?/?/.U64/.S64>",
    "tofloat": "<RESULT_SIZE:?/.F16//?>",
    "pack": "<PACK_FINITE:.SATFINITE><PACK_RELU:.RELU><PACK_BFLOAT:.BF16>",
    "packround": "<PACK_ROUNDING:/?/?/.RZ/?/?/?/?>",
    "tables": "<TABLE %x>, <SECOND_TABLE %x>",
    # Memory
    "e": "<WIDE_ADDRESS:.E>",
    "evict": "<EVICTION:.EF//.EL/.LU/.EU/.NA/?/?>",
    "prefetch": "<PREFETCH:/.LTC64B/.LTC128B/.LTC256B>",
    "size": "<SIZE:.U8/.S8/.U16/.S16//.64/.128/?>",
    "banksize": "<SIZE:.U8/.S8/.U16/.S16//.64/?/?>",
    "loadorder": f"<ORDER:{_ORDERS.format('.CONSTANT')}>",
    "order": f"<ORDER:{_ORDERS.format('.STRONG.SM.PRIVATE')}>",
    "atomic": "<ATOMIC:.ADD/.MIN/.MAX/.INC/.DEC/.AND/.OR/.XOR/.EXCH>",
    "reduction": "<REDUCTION:.ADD/.MIN/.MAX/.INC/.DEC/.AND/.OR/.XOR>",
    "type": "<ATOMIC_TYPE:/.S32/.64/.F32.FTZ.RN/.F16x2.RN/.S64/.F64.RN>",
    "swaptype": "<ATOMIC_TYPE:/.S32/.64>",
    "sharedtype": "<SHARED_ATOMIC_TYPE:/.S32/.64>",
    "swap": "<SWAP_MODE:.CAS/.CAST/?/.CAST.SPIN>",
    "offset": "<OFFSET +%s~0>",
    "stride": "<STRIDE:/.X4/.X8/.X16>",
    "loadguard": "<LOAD_GUARD:/, P6/, P5/, P4/, P3/, P2/, P1/, P0/, !PT/, !P6/, !P5/, !P4/, !P3/, !P2/, !P1/, !P0>",
    "copy": "<COPY_CACHED:.BYPASS/>$evict<COPY_PREFETCH:/.LTC64B/.LTC128B/.LTC256B><SIZE:?/?/?/?//.64/.128><COPY_ZERO_FILL:.ZFILL><ORDER:/?/?/?/.CONSTANT>",
    "copysource": "<COPY_SOURCE_OFFSET +%s~0>",
    "copytarget": "<COPY_TARGET_OFFSET +%s~0>",
    # Control
    "depth": "<CALL_DEPTH:/.INC/.DEC>",
    "test": "<BRANCH_TEST:/.U/.DIV/.CONV>",
    "defer": "<DEFER_BLOCKING:.DEFER_BLOCKING>",
    "barrier": "<BARRIER %x><BARRIER_THREADS ,_%x~0>",
    # Textures and surfaces
    "scr": "<SCALAR:.SCR>",
    "half": "<HALF_RESULT:/.F16.RN/.F16.RZ>",
    "nodep": "<NODEP:.NODEP>",
    "mask": "<COMPONENTS ,_%x~15>",
    "texregisters": "$rc, $d, $address<RB ,_%R~255>",
    "dimension": "<DIMENSION:1D/2D/3D/CUBE/ARRAY_1D/ARRAY_2D/?/ARRAY_CUBE>",
    "sample": "$half<LOD_MODE:/.LZ/.LB/.LL/.LC/.LB.LC/.LC.FDV><AOFFI:.AOFFI><DEPTH_COMPARE:.DC>$evict<NDV:.NDV>$nodep",
    "gather": "$half<GATHER_OFFSETS:/.AOFFI/.PTP><DEPTH_COMPARE:.DC>$evict$nodep",
    "fetch": "$half<LOD_MODE:?/.LZ/?/.LL><AOFFI:.AOFFI>$evict<MULTISAMPLE:.MS><CLAMP_COORDINATES:.CL>$nodep",
    "gradient": "$half<LOD_CLAMP:.LC><AOFFI:.AOFFI>$evict$nodep",
    "component": "<GATHER_COMPONENT:.R/.G/.B/.A>",
    "gatherdimension": "<DIMENSION:?/2D/?/CUBE/?/ARRAY_2D/?/ARRAY_CUBE>",
    "fetchdimension": "<DIMENSION:1D/2D/3D/?/ARRAY_1D/ARRAY_2D>",
    "gradientdimension": "<DIMENSION:1D/2D/?/?/ARRAY_1D/ARRAY_2D>",
    "query": "<QUERY:TEX_HEADER_DIMENSION/TEX_HEADER_TEXTURE_TYPE/TEX_HEADER_SAMPLER_POS>",
    "bound": "<BANK %x>, <BANK_WORD %x>",
    "uniformhandle": "<HANDLE_REGISTER %U!63>, <HANDLE_INDEX %x>",
    "surface": "<DIMENSION:.1D/.1D_BUFFER/.1D_ARRAY/.2D/.2D_ARRAY/.3D>",
    "clamp": "<SURFACE_CLAMP:.IGN//.TRAP>",
    "ba": "<BYTE_ADDRESS:.BA>",
    "rgba": "<COMPONENTS:?/.R/?/.RG/?/?/?/?/?/?/?/?/?/?/?/>",
    "surfacetype": "<SIZE:/.S32/.U64/.F32.FTZ.RN/.F16x2.RN/.S64/.SD32/.SD64>",
    # Attributes
    "count": "<ATTRIBUTE_COUNT:/.64/.96/.128>",
    "io": "<OUTPUT:.O>",
    "interpolation": "<INTERPOLATION:.PASS/.CONSTANT/.STATE>",
}


def _global(operation: str, head: str, tail: str, uniform: str, wide: str, descriptor: str) -> tuple[Row, ...]:
    """The three ways to address global memory with a uniform register: as a descriptor, an offset, or the base."""
    return (
        (operation, "4u", f"{head}[$address.64$offset]{tail}<WIDE_ADDRESS=1><{wide}=1><{descriptor}=1><SHOW_DESCRIPTOR=0>"),
        (operation, "4u", f"{head}desc[<{uniform} %U>][$address.64$offset]{tail}<WIDE_ADDRESS=1><{wide}=1><{descriptor}=1><SHOW_DESCRIPTOR=1>"),
        (operation, "4u", f"{head}[$ra.64+<{uniform} %U>$offset]{tail}<WIDE_ADDRESS=1><{wide}=1><{descriptor}=0>"),
        (operation, "4u", f"{head}[$ra.U32+<{uniform} %U>$offset]{tail}<{wide}=0><{descriptor}=0>"),
    )


def _texture(operation: str, head: str, modifiers: str, operands: str, tail: str) -> tuple[tuple[Row, ...], tuple[Row, ...]]:
    """The rows of two opcodes: a handle in a bank or a uniform register, and a handle in a register."""
    in_register = operands.replace("$texregisters", "$rc, $d, $address, <RB %R!255>").replace("$ra", "$address")
    return (
        (
            (operation, "5", f"{head}{modifiers} {operands}, $bound{tail}<BINDLESS=0>"),
            (operation, "7u", f"{head}{modifiers} {operands}, $uniformhandle{tail}<BINDLESS=0>"),
        ),
        ((operation, "1", f"{head}.B{modifiers} {in_register}{tail}<BINDLESS=1>"),),
    )


def _surface(operation: str, text: str, bound: str, bindless: str) -> tuple[tuple[Row, ...], tuple[Row, ...]]:
    return (
        ((operation, bound, f"{text}, $bound"), (operation, "7u", f"{text}, $uniformhandle")),
        ((operation, bindless, f"{text}, <RC %R!255>"),),
    )


ROWS: Final[dict[int, tuple[Row, ...]]] = {
    0x001: (("PMTRIG", "4", "PMTRIG $if<EVENTS %x>"),),
    0x002: (("MOV", SECOND, "MOV $d, {x:u}<QUAD_LANES ,_%x~15>"),),
    0x003: (("P2R", SECOND, "P2R$byte $d, PR, {a:u}, {x:s}"),),
    0x004: (("R2P", SECOND, "R2P PR, {a:u}$byte, {x:u}"),),
    0x005: (("CS2R", "4", "CS2R<SYSTEM_PAIR:.32/> $d, <SYSTEM_REGISTER %S>"),),
    0x006: (("VOTE", "4", "VOTE<VOTE_MODE:.ALL/.ANY/.EQ> <RD %R,_~255>$pu, $pp"),),
    0x007: (("SEL", SECOND, "SEL $d, {a:u}, {x:u}, $pp"),),
    0x008: (("FSEL", SECOND, "FSEL$ftz $d, {a:f}, {x:f}, $pp"),),
    0x009: (("FMNMX", SECOND, "FMNMX$ftz<KEEP_NAN:.NAN><XOR_SIGN:.XORSIGN> $d, {a:f}, {x:f}, $pp"),),
    0x00A: (("FSET", SECOND, "FSET.BF$relation$ftz$combine $d, {a:f}, {x:f}, $pp"),),
    0x00B: (("FSETP", SECOND, "FSETP$relation$ftz$combine $pu, $pv, {a:f}, {x:f}, $pp"),),
    0x00C: (
        ("ISETP", SECOND, "ISETP$intrelation$unsigned$combine $pu, $pv, {a:s}, {x:s}, $pp<COMPARE_EXTENDED=0>"),
        ("ISETP", SECOND, "ISETP$intrelation$unsigned$combine.EX $pu, $pv, {a:s}, {x:s}, $pp, <PR %P><COMPARE_EXTENDED=1>"),
    ),
    0x010: (
        ("IADD3", SECOND, "IADD3 $d, $flag<PV %P,_~7>{a:n}, {b:n}, {c:n}<EXTENDED=0>"),
        ("IADD3", SECOND, "IADD3.X $d, $flag<PV %P,_~7>{a:t}, {b:t}, {c:t}, $pp, <PQ %P><EXTENDED=1>"),
    ),
    0x011: (
        ("LEA", SECOND, "LEA $d, $flag{a:N}, {b:N}, <LEA_SHIFT %x><HIGH=0><EXTENDED=0><SIGN_EXTEND=0>"),
        ("LEA", SECOND, "LEA.X $d, $flag{a:T}, {b:T}, <LEA_SHIFT %x>, $pp<HIGH=0><EXTENDED=1><SIGN_EXTEND=0>"),
        ("LEA", SECOND, "LEA.HI $d, $flag{a:N}, {b:N}, {c:u}, <LEA_SHIFT %x><HIGH=1><EXTENDED=0><SIGN_EXTEND=0>"),
        ("LEA", "2", "LEA.HI $d, $flag{a:N}, {b:u}, {c:u}, <LEA_SHIFT %x><HIGH=1><EXTENDED=0><SIGN_EXTEND=0>"),
        ("LEA", SECOND, "LEA.HI.X $d, $flag{a:T}, {b:T}, {c:u}, <LEA_SHIFT %x>, $pp<HIGH=1><EXTENDED=1><SIGN_EXTEND=0>"),
        ("LEA", "2", "LEA.HI.X $d, $flag{a:T}, {b:u}, {c:u}, <LEA_SHIFT %x>, $pp<HIGH=1><EXTENDED=1><SIGN_EXTEND=0>"),
        ("LEA", SECOND, "LEA.HI.SX32 $d, $flag{a:N}, {b:N}, <LEA_SHIFT %x><HIGH=1><EXTENDED=0><SIGN_EXTEND=1>"),
        ("LEA", SECOND, "LEA.HI.X.SX32 $d, $flag{a:T}, {b:T}, <LEA_SHIFT %x>, $pp<HIGH=1><EXTENDED=1><SIGN_EXTEND=1>"),
    ),
    0x012: (("LOP3", SECOND, "LOP3.LUT<TABLE_AND:.PAND> $flag$d, {a:u}, {b:u}, {c:u}, <TABLE %x>, $pp"),),
    0x013: (("IABS", SECOND, "IABS $d, {x:s}"),),
    0x014: (("VABSDIFF", EITHER, "VABSDIFF$unsigned $d, {a:u}, {b:u}, {c:u}<PU=7>"),),
    0x015: (("VABSDIFF4", EITHER, "VABSDIFF4<SIGNED:.U8/><ACCUMULATE:.ACC> $d, {a:u}, {b:u}, {c:u}<PU=7>"),),
    0x016: (("PRMT", EITHER, "PRMT<PERMUTE_MODE:/.F4E/.B4E/.RC8/.ECL/.ECR/.RC16> $d, {a:u}, {b:u}, {c:u}"),),
    0x017: (("IMNMX", SECOND, "IMNMX$unsigned $d, {a:s}, {x:s}, $pp"),),
    0x019: (("SHF", EITHER, "SHF<SHIFT_RIGHT:.L/.R><WRAP:.W><SHIFT_TYPE:.S64/.U64/.S32/.U32><HIGH:.HI> $d, {a:u}, {b:u}, {c:u}"),),
    0x01A: (("SGXT", SECOND, "SGXT<WRAP:.W>$unsigned $d, {a:u}, {x:u}"),),
    0x01B: (("BMSK", SECOND, "BMSK<WRAP:.W> $d, {a:u}, {x:u}"),),
    0x01C: (
        ("PLOP3", "4", "PLOP3.LUT $pu, $pv, $pp, <PQ %P>, <PR %P>, <TABLE_LOW,TABLE_HIGH %x>, <SECOND_TABLE %x><PR_UNIFORM=0>"),
        ("PLOP3", "4", "PLOP3.LUT $pu, $pv, $pp, <PQ %P>, <PR %Q>, <TABLE_LOW,TABLE_HIGH %x>, <SECOND_TABLE %x><PR_UNIFORM=1>"),
    ),
    0x01D: (("PLOP3_SIGN1", NO_IMMEDIATE, "PLOP3.LUT $pu, $pv, $pp, {b:S}, <PR %P>, $tables"),),
    0x01E: (("PLOP3_SIGN2", NO_IMMEDIATE, "PLOP3.LUT $pu, $pv, $pp, {b:S}, {c:S}, $tables"),),
    0x01F: (("PLOP3_SIGN3", NO_IMMEDIATE, "PLOP3.LUT $pu, $pv, {a:S}, {b:S}, {c:S}, $tables"),),
    0x020: (("FMUL", SECOND, "FMUL$fmz<SCALE:?/.D8/.D4/.D2//.M2/.M4/.M8>$round$sat $d, {a:f}, {x:f}"),),
    0x021: (("FADD", THIRD, "FADD$ftz$round$sat $d, {a:f}, {y:f}"),),
    0x022: (("FSWZADD", "4", "FSWZADD$ftz$round<NDV:.NDV> $d, {a:u}, {c:u}, <QUAD_0:PP/PN/NP/ZP><QUAD_1:PP/PN/NP/ZP><QUAD_2:PP/PN/NP/ZP><QUAD_3:PP/PN/NP/ZP>"),),
    0x023: (("FFMA", EITHER, "FFMA$fmz$round$sat $d, {a:f}, {b:f}, {c:f}"),),
    0x024: (
        ("IMAD", EITHER, "IMAD$unsigned $d, {a:s}, {b:s}, {c:n}<EXTENDED=0>"),
        ("IMAD", EITHER, "IMAD$unsigned.X $d, {a:s}, {b:s}, {c:t}, $pp<EXTENDED=1>"),
    ),
    0x025: (
        ("IMAD_WIDE", NO_THIRD_IMMEDIATE, "IMAD.WIDE$unsigned $d, $flag{a:s}, {b:s}, {c:n}<EXTENDED=0>"),
        ("IMAD_WIDE", NO_THIRD_IMMEDIATE, "IMAD.WIDE$unsigned.X $d, $flag{a:s}, {b:s}, {c:t}, $pp<EXTENDED=1>"),
    ),
    0x026: (
        ("IDP", NO_IMMEDIATE, "IDP.4A<SIGNED:.U8/.S8><DOT_B_SIGNED:.U8/.S8> $d, {a:u}, {b:u}, {c:n}<DOT_MODE=0>"),
        ("IDP", NO_IMMEDIATE, "IDP<DOT_MODE:?/.2A.LO/?/.2A.HI><SIGNED:.U16/.S16><DOT_B_SIGNED:.U8/.S8> $d, {a:u}, {b:u}, {c:n}"),
    ),
    0x027: (
        ("IMAD_HI", NO_THIRD_IMMEDIATE, "IMAD.HI$unsigned $d, $flag{a:s}, {b:s}, {c:n}<EXTENDED=0>"),
        ("IMAD_HI", NO_THIRD_IMMEDIATE, "IMAD.HI$unsigned.X $d, $flag{a:s}, {b:s}, {c:t}, $pp<EXTENDED=1>"),
    ),
    0x028: (("DMUL", SECOND, "DMUL$round $d, {a:d}, {x:d}"),),
    0x029: (("DADD", THIRD, "DADD$round $d, {a:d}, {c:d}"),),
    0x02A: (("DSETP", THIRD, "DSETP<FLOAT_RELATION:.MIN/.LT/.EQ/.LE/.GT/.NE/.GE/.NUM/.NAN/.LTU/.EQU/.LEU/.GTU/.NEU/.GEU/.MAX>$combine $pu, $pv, {a:d}, {y:d}, $pp"),),
    0x02B: (("DFMA", EITHER, "DFMA$round $d, {a:d}, {b:d}, {c:d}"),),
    0x030: (
        ("HADD2", THIRD, "HADD2$ftz$sat $d, {a:h}, {y:h}<HALF_TO_F32=0>"),
        ("HADD2", THIRD, "HADD2.F32$ftz$sat $d, <NEG_A:->$ra<SWIZZLE_A:/?/.H0_H0/.H1_H1>, {y:w}<HALF_TO_F32=1><ABS_A=0>"),
    ),
    0x031: (
        ("HFMA2", EITHER, "HFMA2$fmz$sat $d, {a:h}, {b:H}, {c:h}<HALF_TO_F32=0><BFLOAT=0><HALF_RELU=0>"),
        ("HFMA2", EITHER, "HFMA2$fmz.RELU $d, {a:h}, {b:H}, {c:h}<HALF_TO_F32=0><BFLOAT=0><HALF_RELU=1><SAT=0><PP=7>"),
        ("HFMA2", EITHER, "HFMA2.BF16_V2$fmz$sat $d, {a:g}, {b:G}, {c:g}<BFLOAT=1><HALF_TO_F32=0><HALF_RELU=0>"),
        ("HFMA2", EITHER, "HFMA2.BF16_V2$fmz.RELU $d, {a:g}, {b:G}, {c:g}<BFLOAT=1><HALF_TO_F32=0><HALF_RELU=1><SAT=0><PP=7>"),
    ),
    0x032: (("HMUL2", SECOND, "HMUL2$fmz$sat $d, {a:h}, {x:h}<HALF_TO_F32=0>"),),
    0x033: (("HSET2", THIRD, "HSET2<HALF_BOOLEAN_FLOAT:.BF>$relation$ftz$halfcombine $d, {a:h}, {y:h}, $pp"),),
    0x034: (("HSETP2", THIRD, "HSETP2$relation<HALF_BOTH:.H_AND>$ftz$halfcombine $pu, $pv, {a:h}, {y:h}, $pp"),),
    0x035: (
        ("HFMA2_MMA", EITHER, "HFMA2.MMA$fmz$sat $d, {a:m}, {b:m}, {c:m}<HALF_RELU=0>"),
        ("HFMA2_MMA", EITHER, "HFMA2.MMA$fmz.RELU $d, {a:m}, {b:m}, {c:m}<HALF_RELU=1><SAT=0><PP=7>"),
    ),
    0x037: (("IMMA", "1", "IMMA<MMA_K16,IMMA_SHAPE:.8816/?/?/?/.16816/.16832><IMMA_A_TYPE:.U8/.S8><IMMA_B_TYPE:.U8/.S8><IMMA_SAT:.SAT> $d, {a:u}.ROW, {b:u}.COL, $rc<IMMA_SPARSE_AND_ORDER=4><IMMA_NIBBLES=0><PP=0>"),),
    0x038: (("I2I", SECOND, "I2I$narrow.S32.SAT $d, {x:s}"),),
    0x039: (("I2IP", SECOND, "I2IP$narrow.S32.SAT $d, {a:s}, {b:s}, {c:s}<PACK_PART:/.H1><NARROW_BITS=0><PACK_SATURATION=0>"),),
    0x03A: (("MOVM", "1", "MOVM.16.MT88 $d, $ra<MATRIX_ELEMENT=0><MATRIX_LAYOUT=0>"),),
    0x03B: (
        ("LDSM", "4", "LDSM.16<MATRIX_LAYOUT:.M88/.MT88><MATRIX_COUNT:/.2/.4> $d, [$ra$offset]<MATRIX_ELEMENT=0>"),
        ("LDSM", "4u", "LDSM.16<MATRIX_LAYOUT:.M88/.MT88><MATRIX_COUNT:/.2/.4> $d, [$ra+<URB %U>$offset]<MATRIX_ELEMENT=0>"),
    ),
    0x03C: (("HMMA", "1", "HMMA<MMA_K16,MMA_K4:.1688/.16816/.1684><MMA_F32:.F16/.F32><MMA_FORMAT:/.BF16/.TF32> $d, {a:n}, {b:n}, $rc<MMA_SPARSE=0><PP=0>"),),
    0x03E: (
        ("F2FP", SECOND, "F2FP$pack.PACK_AB$packround $d, {a:F}, {b:F}<PACK_MERGE=0><SOURCE_BFLOAT=0>"),
        ("F2FP", EITHER, "F2FP$pack.MERGE_C$packround $d, {b:F}, {c:P}<PACK_MERGE=1><SOURCE_BFLOAT=0>"),
    ),
    0x040: (
        ("HMNMX2", SECOND, "HMNMX2$ftz<KEEP_NAN:.NAN><XOR_SIGN:.XORSIGN> $d, {a:h}, {x:h}, $pp<BFLOAT=0><HALF_TO_F32=0>"),
        ("HMNMX2", SECOND, "HMNMX2.BF16_V2$ftz<KEEP_NAN:.NAN><XOR_SIGN:.XORSIGN> $d, {a:g}, {x:g}, $pp<BFLOAT=1><HALF_TO_F32=0>"),
    ),
    0x043: (("F2IP", EITHER, "F2IP<NARROW_TYPE:.U8/.S8>.F32<ROUNDING:/?/?/.TRUNC><PACK_NTZ:.NTZ><PACK_RELU:.RELU> $d, {a:F}, {b:F}, {c:P}"),),
    0x045: (("I2FP", SECOND, "I2FP.F32<SOURCE_SIGNED:.U32/.S32><ROUNDING:/?/?/.RZ> $d, {x:i}<RESULT_SIZE=2><RESULT_BFLOAT=0><SOURCE_SIZE=2>"),),
    0x082: (("MOV", "4 6u", "UMOV $d, {x:u}"),),
    0x083: (("P2R", "4u 6u", "UP2UR$byte $d, UPR, {a:u}, {x:u}"),),
    0x084: (("R2P", "4u 6u", "UR2UP UPR, {a:u}$byte, {x:u}"),),
    0x086: (("VOTE", "4", "VOTEU<VOTE_MODE:.ALL/.ANY/.EQ> <URD %U,_~63>$pu, <PP %p>"),),
    0x096: (("PRMT", "1u 4u", "UPRMT $d, {a:u}, {b:u}, {c:u}<PERMUTE_MODE=0>"),),
    0x097: (
        ("IADD3_64", "1u 4u", "UIADD3.64 $d, $flag<PV %P,_~7>{a:n}, {b:n}, {c:n}<EXTENDED=0>"),
    ),
    0x09C: (("PLOP3", "4", "UPLOP3.LUT $pu, $pv, $pp, <PQ %P>, <PR %P>, <TABLE_LOW,TABLE_HIGH %x>, <SECOND_TABLE %x>"),),
    0x0B9: (
        ("LDC", "5", "ULDC$banksize $d, c[<BANK %x>][<BANK_BYTE %s>]"),
        ("LDC", "5u", "ULDC$banksize $d, cx[$ra][<BANK_BYTE %x>]"),
    ),
    0x0BB: (("LDC", "5u", "ULDC$banksize $d, c[<BANK %x>][$ra<BANK_BYTE +%s~0>]"),),
    0x100: (("FLO", SECOND, "FLO$unsigned<AS_SHIFT:.SH> $d, {x:T}<PU=7>"),),
    0x101: (("BREV", SECOND, "BREV $d, {x:u}"),),
    0x102: (("FCHK", SECOND, "FCHK $pu, {a:f}, {x:f}"),),
    0x104: (
        ("F2F", SECOND, "F2F$ftz<RESULT_SIZE,RESULT_BFLOAT:?/.F16/?/?/.BF16>.F32$round $d, {x:f}<SOURCE_SIZE=2><SOURCE_BFLOAT=0>"),
        ("F2F", SECOND, "F2F$ftz.F32.F16$round $d, {x:e}<RESULT_SIZE=2><RESULT_BFLOAT=0><SOURCE_SIZE=1><SOURCE_BFLOAT=0>"),
    ),
    0x105: (
        ("F2I", SECOND, "F2I$ftz$toint$whole<NTZ:.NTZ> $d, {x:f}<SOURCE_SIZE=2><SOURCE_BFLOAT=0>"),
        ("F2I", SECOND, "F2I$ftz$toint.F16$whole<NTZ:.NTZ> $d, {x:e}<SOURCE_SIZE=1><SOURCE_BFLOAT=0>"),
    ),
    0x106: (
        ("I2F", SECOND, "I2F$tofloat<SOURCE_SIGNED:.U32/>$round $d, {x:i}<SOURCE_SIZE=2>"),
        ("I2F", NO_IMMEDIATE, "I2F$tofloat<SOURCE_SIGNED:.U16/.S16>$round $d, {x:j}<SOURCE_SIZE=1>"),
        ("I2F", NO_IMMEDIATE, "I2F$tofloat<SOURCE_SIGNED:.U8/.S8>$round $d, {x:k}<SOURCE_SIZE=0>"),
    ),
    0x107: (
        ("FRND", SECOND, "FRND$ftz$whole $d, {x:f}<SOURCE_SIZE=2><RESULT_SIZE=2>"),
        ("FRND", SECOND, "FRND$ftz.F16$whole $d, {x:e}<SOURCE_SIZE=1><RESULT_SIZE=1>"),
    ),
    0x108: (
        ("MUFU", SECOND, "MUFU<FUNCTION:.COS/.SIN/.EX2/.LG2/.RCP/.RSQ/?/?/.SQRT/.TANH> $d, {x:f}<FUNCTION_HALF=0>"),
        ("MUFU", SECOND, "MUFU<FUNCTION:?/?/?/?/?/?/.RCP64H/.RSQ64H> $d, {x:d}<FUNCTION_HALF=0>"),
        ("MUFU", SECOND, "MUFU<FUNCTION:.COS/.SIN/.EX2/.LG2/.RCP/.RSQ/?/?/.SQRT/.TANH>.F16 $d, {x:e}<FUNCTION_HALF=1>"),
    ),
    0x109: (("POPC", SECOND, "POPC $d, {x:T}"),),
    0x110: (
        ("F2F", SECOND, "F2F$ftz<RESULT_SIZE:?/.F16/.F32>.F64$round $d, {x:d}<SOURCE_SIZE=3><RESULT_BFLOAT=0><SOURCE_BFLOAT=0>"),
        ("F2F", SECOND, "F2F$ftz.F64.F32$round $d, {x:f}<RESULT_SIZE=3><SOURCE_SIZE=2><RESULT_BFLOAT=0><SOURCE_BFLOAT=0>"),
        ("F2F", SECOND, "F2F$ftz.F64.F16$round $d, {x:e}<RESULT_SIZE=3><SOURCE_SIZE=1><RESULT_BFLOAT=0><SOURCE_BFLOAT=0>"),
    ),
    0x111: (
        ("F2I", SECOND, "F2I$ftz<RESULT_SIGNED,RESULT_SIZE:.U8/.S8/.U16/.S16/.U32//.U64/.S64>.F64$whole<NTZ:.NTZ> $d, {x:d}<SOURCE_SIZE=3><SOURCE_BFLOAT=0>"),
        ("F2I", SECOND, "F2I$ftz$tolong$whole<NTZ:.NTZ> $d, {x:f}<SOURCE_SIZE=2><SOURCE_BFLOAT=0>"),
        ("F2I", SECOND, "F2I$ftz$tolong.F16$whole<NTZ:.NTZ> $d, {x:e}<SOURCE_SIZE=1><SOURCE_BFLOAT=0>"),
    ),
    0x112: (
        ("I2F", SECOND, "I2F<RESULT_SIZE:?/.F16//.F64><SOURCE_SIGNED:.U64/.S64>$round $d, {x:i}<SOURCE_SIZE=3>"),
        ("I2F", SECOND, "I2F.F64<SOURCE_SIGNED:.U32/>$round $d, {x:i}<SOURCE_SIZE=2><RESULT_SIZE=3>"),
        ("I2F", NO_IMMEDIATE, "I2F.F64<SOURCE_SIGNED:.U16/.S16>$round $d, {x:j}<SOURCE_SIZE=1><RESULT_SIZE=3>"),
        ("I2F", NO_IMMEDIATE, "I2F.F64<SOURCE_SIGNED:.U8/.S8>$round $d, {x:k}<SOURCE_SIZE=0><RESULT_SIZE=3>"),
    ),
    0x113: (("FRND", SECOND, "FRND$ftz.F64$whole $d, {x:d}<SOURCE_SIZE=3><RESULT_SIZE=3>"),),
    0x118: (("NOP", "4", "NOP"),),
    0x119: (("S2R", "4", "S2R $d, <SYSTEM_REGISTER %S>"),),
    0x11A: (
        ("DEPBAR", "4", "DEPBAR.LE <WAIT_SCOREBOARD:SB0/SB1/SB2/SB3/SB4/SB5>, <WAIT_COUNT %x><WAIT_SET ,_%L~0><WAIT_LESS=1>"),
        ("DEPBAR", "4", "DEPBAR<WAIT_SET _%L~0><WAIT_LESS=0>"),
    ),
    0x11C: (("B2R", "1", "B2R.RESULT $d<PU ,_%P~7><BARRIER_STATE=1>"),),
    0x11D: (
        ("BAR", "5", "BAR.SYNC$defer $barrier<BARRIER_MODE=0>"),
        ("BAR", "2", "BAR.SYNC$defer $rb<BARRIER_THREADS ,_%x~0><BARRIER_MODE=0>"),
        ("BAR", "4", "BAR.SYNC$defer <BARRIER %x>, $rb<BARRIER_MODE=0>"),
        ("BAR", "5", "BAR.RED<BARRIER_REDUCTION:.POPC/.AND/.OR>$defer $barrier, $pp<BARRIER_MODE=2>"),
    ),
    0x120: (("AL2P", "4", "AL2P$io$count $d, <RA %R,_~255><ATTRIBUTE_OFFSET %s>"),),
    0x121: (
        ("ALD", "1", "ALD$io$count $d, a[<ATTRIBUTE %x>]<RB ,_%R~255><RA=255><PATCH=0><PHYSICAL=0>"),
        ("ALD", "1", "ALD$io.P$count $d, a[$ra<ATTRIBUTE_OFFSET +%s~0>]<RB=255><PATCH=1><PHYSICAL=0>"),
        ("ALD", "1", "ALD$io.PHYS $d, a[$address]<RB ,_%R~255><PATCH=0><PHYSICAL=1><ATTRIBUTE_COUNT=0>"),
        ("ALD", "2u", "ALD$io$count $d, a[<URA %U><ATTRIBUTE_OFFSET +%s~0>]<RB ,_%R~255><PATCH=0><PHYSICAL=0>"),
        ("ALD", "2u", "ALD$io.P$count $d, a[<URA %U><ATTRIBUTE_OFFSET +%s~0>]<RB=255><PATCH=1><PHYSICAL=0>"),
    ),
    0x122: (
        ("AST", "1", "AST$count a[<ATTRIBUTE %x>], $rb<RC ,_%R~255><RA=255><PATCH=0><PHYSICAL=0>"),
        ("AST", "1", "AST.P$count a[$ra<ATTRIBUTE_OFFSET +%s~0>], $rb<RC=255><PATCH=1><PHYSICAL=0>"),
        ("AST", "1", "AST.PHYS a[$address], $rb<RC ,_%R~255><PATCH=0><PHYSICAL=1><ATTRIBUTE_COUNT=0>"),
        ("AST", "2u", "AST$count a[<URA %U><ATTRIBUTE_OFFSET +%s~0>], $rb<RC ,_%R~255><PATCH=0><PHYSICAL=0>"),
        ("AST", "2u", "AST.P$count a[<URA %U><ATTRIBUTE_OFFSET +%s~0>], $rb<RC=255><PATCH=1><PHYSICAL=0>"),
    ),
    0x123: (("ISBERD", "4", "ISBERD$io<ISBE_BASE:/.PATCH/.PRIM/.ATTR><ISBE_SKEW:.SKEW><ISBE_SIZE:/.U16/.32> $d, [$ra<ISBE_OFFSET +%x~0>]"),),
    0x124: (
        ("OUT", "1 4 6u", "OUT<EMIT_MODE:?/.EMIT/?/.EMIT_THEN_CUT> $d, $ra, {x:s}"),
        ("OUT", "1", "OUT.CUT $d, $ra, RZ<EMIT_MODE=2><RB=255>"),
        ("OUT", "1", "OUT.FINAL $ra<EMIT_MODE=0><RD=255><RB=255>"),
    ),
    0x125: (("PIXLD", "4", "PIXLD<PIXEL_QUERY:/.COVMASK/.CENTROID_OFFSET/.MY_INDEX/.INNER_COVERAGE> $d<PU ,_%P~7>"),),
    0x126: (
        ("IPA", "1", "IPA$interpolation<SAMPLE_LOCATION:/.CENTROID> $d, <PU %P,_~7>a[<VARYING_WORD %w>]"),
        ("IPA", "1 4 5", "IPA$interpolation.OFFSET $d, <PU %P,_~7>a[<VARYING_WORD %w>], {x:v}<SAMPLE_LOCATION=2>"),
        ("IPA", "2u", "IPA$interpolation<SAMPLE_LOCATION:/.CENTROID> $d, <PU %P,_~7>a[<URA %U><VARYING_WORD +%w~0>]"),
        ("IPA", "2u", "IPA$interpolation.OFFSET $d, <PU %P,_~7>a[<URA %U><VARYING_WORD +%w~0>], $rb<SAMPLE_LOCATION=2>"),
        ("IPA", "4u", "IPA$interpolation.OFFSET $d, <PU %P,_~7>a[<URA %U><VARYING_WORD +%w~0>], <IMMEDIATE %x><SAMPLE_LOCATION=2>"),
    ),
    0x141: (("BSYNC", "4", "BSYNC $if<CONVERGENCE_BARRIER B%d>"),),
    0x142: (("BREAK", "4", "BREAK $if<CONVERGENCE_BARRIER B%d>"),),
    0x144: (("CALL", "4", "CALL.REL<KEEP_DEPTH:.NOINC> $if<TARGET %t>"), ("CALL", "1", "CALL.REL<KEEP_DEPTH:.NOINC> $if$ra <TARGET %t>")),
    0x145: (("BSSY", "4", "BSSY $if<CONVERGENCE_BARRIER B%d>, <MERGE_TARGET %t>"),),
    0x146: (("YIELD", "4", "YIELD<PP _%P~7>"),),
    0x147: (
        ("BRA", "4", "BRA$depth$test $if<TARGET %t>"),
        ("BRA", "2u", "BRA$depth.U $if<BRANCH_PREDICATE %Q>, <TARGET %t><BRANCH_TEST=1>"),
        ("BRA", "4u", "BRA$depth<BRANCH_TEST:?/?/.DIV/.CONV> $if<BRANCH_INVERT:~><URA %U>, <TARGET %t>"),
    ),
    0x148: (("WARPSYNC", SECOND, "WARPSYNC $if{x:v}<EXCLUSIVE=0>"), ("WARPSYNC", "1", "WARPSYNC.EXCLUSIVE $if{x:v}<EXCLUSIVE=1>")),
    0x149: (("BRX", "4", "BRX$depth $if$ra<TARGET _%r~0>"),),
    0x14D: (("EXIT", "4", "EXIT<EXIT_MODE:/.KEEPREFCOUNT><NO_ATEXIT:.NO_ATEXIT><PP _%P~7>"),),
    0x150: (
        ("RET", "4", "RET.REL<KEEP_DEPTH:.NODEC> $if$ra <TARGET %t><RETURN_ABSOLUTE=0>"),
        ("RET", "4u", "RET.REL<KEEP_DEPTH:.NODEC> $if<URA %U> <TARGET %t><RETURN_ABSOLUTE=0>"),
    ),
    0x155: (("BMOV_READ", "1", "BMOV.32<CLEAR:.CLEAR> $d, <BARRIER_REGISTER:B0/B1/B2/B3/B4/B5/B6/B7/B8/B9/B10/B11/B12/B13/B14/B15>"),),
    0x156: (("BMOV_WRITE", SECOND, "BMOV.32 <BARRIER_REGISTER:B0/B1/B2/B3/B4/B5/B6/B7/B8/B9/B10/B11/B12/B13/B14/B15>, {x:v}<CLEAR=0>"),),
    0x158: (("BRX", "4u", "BRXU$depth $if<URA %U><TARGET _%r~0><BRANCH_TEST=0>"),),
    0x15B: (("KILL", "4", "KILL<PP _%P~7>"),),
    0x15C: (("BPT", "4", "BPT.TRAP<TRAP_CODE _%x~0><TRAP_MODE=3>"),),
    0x15D: (("NANOSLEEP", SECOND, "NANOSLEEP<SLEEP_RANDOM:.RAND><SLEEP_WARP:.WARP> $if{x:v}<SLEEP_CLEAR=0>"),),
    0x180: (
        ("LD", "4", "LD$e$evict$prefetch$size$loadorder $d, [$ra<IMMEDIATE +%s~0>]$loadguard"),
        *_global("LD", "LD$e$evict$prefetch$size$loadorder $d, ", "$loadguard", "URB", "WIDE_REGISTER", "DESCRIPTOR"),
    ),
    0x181: (
        ("LDG", "1", "LDG$e$evict$prefetch$size$loadorder $d, [$ra$offset]$loadguard<PU=7>"),
        *_global("LDG", "LDG$e$evict$prefetch$size$loadorder $d, ", "$loadguard<PU=7>", "URB", "WIDE_REGISTER", "DESCRIPTOR"),
    ),
    0x182: (
        ("LDC", "5", "LDC$banksize<BANK_MODE:/.IL/.IS/.ISL> $d, c[<BANK %x>][$ra<BANK_BYTE +%s~0>]"),
        ("LDC", "2u", "LDC$banksize<BANK_MODE:/?> $d, cx[<URA %U>][$rc<BANK_BYTE +%s~0>]"),
    ),
    0x183: (
        ("LDL", "4", "LDL$evict$size $d, [$ra$offset]"),
        ("LDL", "4u", "LDL$evict$size $d, [$ra+<URB %U>$offset]<DESCRIPTOR=0>"),
    ),
    0x184: (
        ("LDS", "4", "LDS$size $d, [$ra$stride$offset]"),
        ("LDS", "4u", "LDS$size $d, [$ra$stride+<URB %U>$offset]"),
    ),
    0x185: (
        ("ST", "1", "ST$e$evict$size$order [$ra<IMMEDIATE +%s~0>], $rc"),
        *_global("ST", "ST$e$evict$size$order ", ", $rb", "URC", "WIDE_REGISTER", "DESCRIPTOR"),
    ),
    0x186: (
        ("STG", "1", "STG$e$evict$size$order [$ra$offset], $rb"),
        *_global("STG", "STG$e$evict$size$order ", ", $rb", "URC", "WIDE_REGISTER", "DESCRIPTOR"),
    ),
    0x187: (
        ("STL", "1", "STL$evict$size [$ra$offset], $rb"),
        ("STL", "4u", "STL$evict$size [$ra+<URC %U>$offset], $rb<DESCRIPTOR=0>"),
    ),
    0x188: (
        ("STS", "1", "STS$size [$ra$stride$offset], $rb"),
        ("STS", "4u", "STS$size [$ra$stride+<URC %U>$offset], $rb"),
    ),
    0x189: (
        ("SHFL", "1", "SHFL<SHUFFLE_MODE:.IDX/.UP/.DOWN/.BFLY> $pu, $d, $ra, $rb, $rc"),
        ("SHFL", "2", "SHFL<SHUFFLE_MODE:.IDX/.UP/.DOWN/.BFLY> $pu, $d, $ra, $rb, <SHUFFLE_CLAMP %x>"),
        ("SHFL", "4", "SHFL<SHUFFLE_MODE:.IDX/.UP/.DOWN/.BFLY> $pu, $d, $ra, <SHUFFLE_LANE %x>, $rc"),
        ("SHFL", "7", "SHFL<SHUFFLE_MODE:.IDX/.UP/.DOWN/.BFLY> $pu, $d, $ra, <SHUFFLE_LANE %x>, <SHUFFLE_CLAMP %x>"),
    ),
    0x18A: (
        ("ATOM", "1", "ATOM$e$atomic$evict$type$order $pu, $d, [$ra$offset], $rb"),
        *_global("ATOM", "ATOM$e$atomic$evict$type$order $pu, $d, ", ", $rb", "URC", "WIDE_REGISTER_ALT", "DESCRIPTOR_ALT"),
    ),
    0x18B: (("ATOM_CAS", "1", "ATOM$e$swap$evict$swaptype$order $pu, $d, [$ra$offset], $rb, $rc"),),
    0x18C: (
        ("ATOMS", "1", "ATOMS$atomic$sharedtype $d, [$ra$stride$offset], $rb"),
        ("ATOMS", "4u", "ATOMS$atomic$sharedtype $d, [$ra$stride+<URC %U>$offset], $rb"),
        ("ATOMS_POPC", "7u", "ATOMS.POPC.INC.32 RZ, [$ra$stride+<URC %U>$offset]<RD=255><ATOMIC=10><SHARED_ATOMIC_TYPE=0>"),
    ),
    0x18D: (("ATOMS_CAS", "1", "ATOMS$swap$sharedtype $d, [$ra$stride$offset], $rb, $rc"),),
    0x18E: (
        ("RED", "4", "RED$e$reduction$evict$type$order [$ra$offset], $rb"),
        *_global("RED", "RED$e$reduction$evict$type$order ", ", $rb", "URC", "WIDE_REGISTER", "DESCRIPTOR_ALT"),
    ),
    0x18F: (
        ("CCTL", "4", "CCTL<CACHE:/.U/.C/.I>.IVALL<CACHE_OPERATION=4><RA=255><IMMEDIATE=0><WIDE_ADDRESS=0>"),
        ("CCTL", "4", "CCTL$e<CACHE:/.U/.C/.I><CACHE_OPERATION:.PF1/.PF2/.WB/.IV/?/?/?/?/?/.PML2/.DML2/.RML2> [$ra<IMMEDIATE +%s~0>]"),
        ("CCTL", "6u", "CCTL$e<CACHE:/.U/.C/.I><CACHE_OPERATION:.PF1/.PF2/.WB/.IV/?/?/?/?/?/.PML2/.DML2/.RML2> [$ra+<URB %U>]"),
    ),
    0x190: (("CCTL", "4", "CCTLL<CACHE_OPERATION:.PF1/.PF2/.WB/.IV> [$ra$offset]"),),
    0x192: (("MEMBAR", "4", "MEMBAR<FENCE_ORDER:.SC/.ALL//.MMIO><FENCE_SCOPE:.CTA/.SM/.GPU/.SYS/?/.VC>"),),
    0x1A1: (
        ("MATCH", "1", "MATCH.ALL<MATCH_PAIR:.U64> $pu, $d, $ra<MATCH_ANY=0>"),
        ("MATCH", "1", "MATCH.ANY<MATCH_PAIR:.U64> $d, $ra<MATCH_ANY=1><PU=7>"),
    ),
    0x1A8: (
        ("ATOMG", "1", "ATOMG$e$atomic$evict$type$order $pu, $d, [$ra$offset], $rb"),
        *_global("ATOMG", "ATOMG$e$atomic$evict$type$order $pu, $d, ", ", $rb", "URC", "WIDE_REGISTER_ALT", "DESCRIPTOR_ALT"),
    ),
    0x1A9: (("ATOMG_CAS", "1", "ATOMG$e.CAS$evict$swaptype$order $pu, $d, [$ra$offset], $rb, $rc"),),
    0x1AA: (
        ("QSPC", "1", "QSPC$e<SPACE:.G/.L/.S><RD=255> $pu, RZ, [$ra$offset]"),
        ("QSPC", "4u", "QSPC.E<SPACE:.G/.L/.S><RD=255> $pu, RZ, [$ra.64+<URB %U>$offset]<WIDE_ADDRESS=1><WIDE_REGISTER=1>"),
        ("QSPC", "4u", "QSPC$e<SPACE:.G/.L/.S><RD=255> $pu, RZ, [$ra.U32+<URB %U>$offset]<WIDE_REGISTER=0>"),
    ),
    0x1AB: (("ERRBAR", "4", "ERRBAR"),),
    0x1AD: (("LDTRAM", "1u", "LDTRAM<PLANE_CONSTANT:.AB/.C> $d, a[<URA %U+~63><VARYING_WORD %w>]"),),
    0x1AE: (
        ("LDGSTS", "7u", "LDGSTS.E$copy [$d$copytarget], [$address.64$copysource]<PP ,_%P~7><WIDE_REGISTER_ALT=1><DESCRIPTOR=1><SHOW_DESCRIPTOR=0>"),
        ("LDGSTS", "7u", "LDGSTS.E$copy [$d$copytarget], desc[<URC %U>][$address.64$copysource]<PP ,_%P~7><WIDE_REGISTER_ALT=1><DESCRIPTOR=1><SHOW_DESCRIPTOR=1>"),
        ("LDGSTS", "7u", "LDGSTS.E$copy [$d$copytarget], [$ra<WIDE_REGISTER_ALT:.U32/.64><URC +%U~63>$copysource]<PP ,_%P~7><DESCRIPTOR=0>"),
        ("LDGSTS", "6u", "LDGSTS.E$copy [$d+<URC %U>$copytarget], [$address.64$copysource]<PP ,_%P~7><WIDE_REGISTER_ALT=1><DESCRIPTOR=0>"),
    ),
    0x1AF: (("LDGDEPBAR", "4", "LDGDEPBAR"),),
    0x1C2: (("R2UR", "1", "R2UR $flag<URD %U>, $ra<ANY_LANE=0>"),),
    0x1C3: (("S2R", "4", "S2UR <URD %U>, <SYSTEM_REGISTER %S>"),),
    0x1C4: (("REDUX", "1", "REDUX<REDUX_OPERATION:/.OR/.XOR/.SUM/.MIN/.MAX><SIGNED:.S32> <URD %U>, $ra"),),
}

ROWS[0x160], ROWS[0x161] = _texture("TEX", "TEX$scr", "$sample", "$flag$texregisters", ", $dimension$mask")
ROWS[0x163], ROWS[0x164] = _texture("TLD4", "TLD4$scr$component", "$gather", "$flag$texregisters", ", $gatherdimension$mask")
ROWS[0x166], ROWS[0x167] = _texture("TLD", "TLD$scr", "$fetch", "$flag$texregisters", ", $fetchdimension$mask")
ROWS[0x169], ROWS[0x16A] = _texture("TMML", "TMML", ".LOD<NDV:.NDV>$nodep", "$texregisters", ", $dimension$mask")
ROWS[0x16C], ROWS[0x16D] = _texture("TXD", "TXD", "$gradient", "$flag$rc, $d, $address, $rb", ", $gradientdimension$mask")
ROWS[0x16F], ROWS[0x170] = _texture("TXQ", "TXQ", "$nodep", "$rc, $d, $ra, $query", ", <COMPONENTS %x>")
ROWS[0x193], ROWS[0x194] = _surface("SUATOM", "SUATOM.D$ba$surface$atomic$evict$surfacetype$order$clamp $flag$d, [$address], $rb", "2", "1")
ROWS[0x195], ROWS[0x196] = _surface("SUATOM_CAS", "SUATOM.D$ba$surface.CAS$evict<SIZE:/.S32/.U64>$order$clamp $flag$d, [$address], $rb", "2", "1")
ROWS[0x197], ROWS[0x198] = _surface("SULD_P", "SULD.P$surface$evict$loadorder$rgba$clamp $flag$d, [$address]", "5", "4")
ROWS[0x199], ROWS[0x19A] = _surface("SULD_D", "SULD.D$ba$surface$evict$size$loadorder$clamp $flag$d, [$address]", "5", "4")
ROWS[0x19B], ROWS[0x19C] = _surface("SUST_P", "SUST.P$surface$evict$order$rgba$clamp [$address], $rb", "5", "4")
ROWS[0x19D], ROWS[0x19E] = _surface("SUST_D", "SUST.D$ba$surface$evict$size$order$clamp [$address], $rb", "5", "4")
ROWS[0x19F], ROWS[0x1A0] = _surface("SURED", "SURED.D$ba$surface$reduction$evict$surfacetype$order$clamp [$address], $rb", "2", "1")

# Instructions of the uniform datapath that are a per-thread one with a U in front: its opcode, and their layouts.
UNIFORM_TWINS: Final = {
    0x087: (0x007, "1u 4u"),
    0x08C: (0x00C, "1u 4u"),
    0x090: (0x010, "1u 4u"),
    0x091: (0x011, "1u 2u 4u"),
    0x092: (0x012, "1u 4u"),
    0x099: (0x019, "1u 2u 4u"),
    0x09A: (0x01A, "1u 4u"),
    0x09B: (0x01B, "1u 4u"),
    0x09D: (0x01D, "1u"),
    0x09E: (0x01E, "1u"),
    0x09F: (0x01F, "1u"),
    0x0A4: (0x024, "1u 2u 4u"),
    0x0A5: (0x025, "1u 4u"),
    0x0BD: (0x100, "1u 4u"),
    0x0BE: (0x101, "1u 4u"),
    0x0BF: (0x109, "1u 4u"),
}

# Opcodes that the chip has and we refuse, by cause.
REFUSALS: Final = {
    "an absolute address depends on where the code was loaded": {0x143: "CALL.ABS", 0x14A: "JMP", 0x14C: "JMX", 0x14E: "LEPC", 0x159: "JMXU"},
    "it belongs in the driver's trap handler, not in a shader": {
        0x11E: "R2B", 0x11F: "SETCTAID", 0x152: "RPCMOV", 0x153: "RPCMOV", 0x154: "RPCMOV", 0x157: "BMOV.64", 0x1C0: "GETLMEMBASE", 0x1C1: "SETLMEMBASE",
    },
    "its handle is in a table of headers, which no known ABI describes": {0x162: "TEX", 0x165: "TLD4", 0x168: "TLD", 0x16B: "TMML", 0x16E: "TXD", 0x171: "TXQ"},
    "a host does not expose this state": {0x00D: "CSMTEST", 0x127: "ISBEWR", 0x191: "CCTLT"},
    "it is not implemented": {
        0x03D: "BMMA", 0x03F: "DMMA", 0x0B8: "ULDC from an address", 0x0BA: "UF2FP", 0x0BC: "UCLEA", 0x172: "FOOTPRINT", 0x173: "FOOTPRINT",
        0x174: "FOOTPRINT", 0x1B0: "ARRIVES", 0x1B3: "SUQUERY",
    },
}
