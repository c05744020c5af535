"""Encodings of control flow, memory access and what passes between threads."""

# ruff: noqa: E501

from shaderlift.frontends.maxwell import fields
from shaderlift.frontends.maxwell.tables.parts import (
    ATOMIC_TYPES,
    ATOMICS,
    CONDITIONS,
    FROM_IMMEDIATE,
    LOAD_CACHES,
    LOADS_BUFFER,
    PC,
    SIZES,
    STORE_CACHES,
    STORES_BUFFER,
    UPDATES_BUFFER,
    A,
    B,
    C,
    D,
    Row,
)

_CONDITION = f"CC<CONDITION@0:5={CONDITIONS}~15>"
_BANKED = "<OFFSET@20:16+BANK@36:5 byte_constant>"
_INDEXED = "c[<BANK@36:5 hex>][<A@8:8+OFFSET@20:16 index>]"
_RELATIVE = "<OFFSET@20:24 target>"
_ABSOLUTE = "<OFFSET@20:32 hex>"
_LOADS = f"SHARING={fields.SHARING_LOAD}"
_STORES = f"SHARING={fields.SHARING_STORE}"
_UPDATES = f"SHARING={fields.SHARING_ATOMIC}"
_LOADS_ANY = f"SHARING={fields.SHARING_LOAD | fields.SHARING_LOAD << fields.SHARING_BUFFERS}"
_STORES_ANY = f"SHARING={fields.SHARING_STORE | fields.SHARING_STORE << fields.SHARING_BUFFERS}"
# A NOP is all that is left of CUDA's __syncwarp.
_FENCE = f"SHARING={fields.SHARING_FENCE}"
_NOINC = "<INC@6=.NOINC,>"


def _transfer(opcode: str, flow: int, text: str, target: str = _RELATIVE, banked: str = _BANKED) -> list[Row]:
    """An instruction whose target is either in it or in a constant bank."""
    return [(f"{opcode} 5=0 FLOW={flow}", text + target), (f"{opcode} 5=1 INDIRECT=1 FLOW={flow}", text + banked)]


# fmt: off
FLOW: list[Row] = [
    *_transfer("111000100100", fields.FLOW_BRANCH, f"BRA<.U@7><.LMT@6> ({_CONDITION}, )"),
    *_transfer("111000100001 ABSOLUTE=1", fields.FLOW_BRANCH, f"JMP<.U@7><.LMT@6> ({_CONDITION}, )", _ABSOLUTE),
    *_transfer("111000100101", fields.FLOW_TABLE, f"BRX<.LMT@6> ({_CONDITION}, )", f"{A}( <OFFSET@20:24 signed>)", _INDEXED),
    *_transfer("111000100000 ABSOLUTE=1", fields.FLOW_TABLE, f"JMX<.LMT@6> ({_CONDITION}, )", f"{A}( <OFFSET@20:32 signed>)", _INDEXED),
    *_transfer("111000100110 GUARD=7", fields.FLOW_CALL, f"CAL{_NOINC} "),
    *_transfer("111000100010 GUARD=7 ABSOLUTE=1", fields.FLOW_CALL, f"JCAL{_NOINC} ", _ABSOLUTE),
    *_transfer(f"111000101001 GUARD=7 TOKEN={fields.TOKEN_SYNC}", fields.FLOW_PUSH, "SSY "),
    *_transfer(f"111000101010 GUARD=7 TOKEN={fields.TOKEN_BREAK}", fields.FLOW_PUSH, "PBK "),
    *_transfer(f"111000101011 GUARD=7 TOKEN={fields.TOKEN_CONTINUE}", fields.FLOW_PUSH, "PCNT "),
    *_transfer(f"111000100111 GUARD=7 TOKEN={fields.TOKEN_RETURN}", fields.FLOW_PUSH, f"PRET{_NOINC} "),
    *_transfer(f"111000101000 GUARD=7 TOKEN={fields.TOKEN_LONG_JUMP}", fields.FLOW_PUSH, "PLONGJMP "),
    (f"111000100011 GUARD=7 TOKEN={fields.TOKEN_EXIT} FLOW={fields.FLOW_PUSH}", f"PEXIT {_RELATIVE}"),
    (f"1111000011111 TOKEN={fields.TOKEN_SYNC} FLOW={fields.FLOW_POP}", f"SYNC( {_CONDITION})"),
    (f"111000110100 TOKEN={fields.TOKEN_BREAK} FLOW={fields.FLOW_POP}", f"BRK( {_CONDITION})"),
    (f"111000110101 TOKEN={fields.TOKEN_CONTINUE} FLOW={fields.FLOW_POP}", f"CONT( {_CONDITION})"),
    (f"111000110010 TOKEN={fields.TOKEN_RETURN} FLOW={fields.FLOW_POP}", f"RET( {_CONDITION})"),
    (f"111000110001 TOKEN={fields.TOKEN_LONG_JUMP} FLOW={fields.FLOW_POP}", f"LONGJMP( {_CONDITION})"),
    (f"111000110000 TOKEN={fields.TOKEN_EXIT} FLOW={fields.FLOW_POP}", f"EXIT<.KEEPREFCOUNT@5>( {_CONDITION})"),
    ("111000110011", f"KIL( {_CONDITION})"),
    (f"0101000010110 8:5=15 {_FENCE}", "NOP<.TRIG@13>( <IMM@20:16 hex>)"),
    ("0101000010110", f"NOP<.TRIG@13> CC<MODE@8:5={CONDITIONS}>(, <IMM@20:16 hex>)"),
    ("111000111010 GUARD=7", "BPT<MODE@6:3=.DRAIN_ILLEGAL,.CAL,.PAUSE,.TRAP,.INT,.DRAIN>( <IMM@20:20 hex>)"),
    ("111000110110 GUARD=7", "RTT<MODE@0:2=,.TERMINATE,.FALLTHROUGH,.PREEMPTED>"),
    ("111000111001 GUARD=7", "IDE<MODE@5=.EN,> <IMM@20:16 hex>"),
    ("0101000011010", f"LEPC {D}"),
    ("111000101100 GUARD=7", f"GETCRSPTR {D}"),
    ("111000101101 GUARD=7", f"GETLMEMBASE {D}"),
    ("111000101110 GUARD=7", f"SETCRSPTR {A}"),
    ("111000101111 GUARD=7", f"SETLMEMBASE {A}"),
]
# fmt: on

_AT24 = "[<A@8:8+OFFSET@20:24 address>]"
_AT32 = "[<A@8:8+OFFSET@20:32 address>]"
_AT20 = "[<A@8:8+OFFSET@28:20 address>]"
_AT22 = "[<A@8:8+OFFSET@30:22 word_address>]"
_SIZE = f"<SIZE@48:3={SIZES}>"
_LDG = f"LDG<.E@45><CACHE@46:2={LOAD_CACHES}><SIZE@48:3={SIZES},.U.128>"
_LDC = f"LDC<SIZE@48:3=.U8,.S8,.U16,.S16,,.64><MODE@44:2=,.IL,.IS,.ISL> {D}"
_AT_REGISTER = f"[<A@8:8={','.join(f'R{number}' for number in range(255))}>]"
_ATOM_TYPE = f"<TYPE@49:3={ATOMIC_TYPES}>"
_RESIDENT = "<RESIDENT@41:3 inverted_predicate>"
_CACHE_OPERATIONS = ".PF1,.PF1.5,.PF2,.WB,.IV,!,.RS,!,.RSLB"
_CCTL = "CCTL<.E@52><CACHE@4:3=,.U,.C,.I,.CRS>"


def _compare_and_swap(pattern: str, text: str, zero: int, wide: int) -> list[Row]:
    """The expected and new values are in neighbouring registers, unless the field at `zero` makes one of them RZ."""
    return [
        (f"{pattern} ZERO@{zero}:2=0", f"{text}, {B}, <B@20:8+WIDE@{wide} next_register>"),
        (f"{pattern} ZERO@{zero}:2=1", f"{text}, {B}, RZ"),
        (f"{pattern} ZERO@{zero}:2=2", f"{text}, RZ, {B}"),
    ]


# fmt: off
MEMORY: list[Row] = [
    ("1110111110010 A@8:8=255", f"{_LDC}, {_BANKED}"),
    ("1110111110010", f"{_LDC}, {_INDEXED}"),
    (f"1110111011010 {LOADS_BUFFER}", f"{_LDG} {D}, {_AT24}"),
    (f"1110111011001 {LOADS_BUFFER}", f"{_LDG} {_RESIDENT}, {D}, [<A@8:8+OFFSET@20:20 address>]"),
    (f"1110111011011 {STORES_BUFFER}", f"STG<.E@45><CACHE@46:2={STORE_CACHES}>{_SIZE} {_AT24}, {D}"),
    (f"1110111101001 {_LOADS}", f"LDS<SIZE@48:3+UNIFORM@44={SIZES},!,.U.U8,.U.S8,.U.U16,.U.S16,.U.32,.U.64,.U.128> {D}, {_AT24}"),
    (f"1110111101011 {_STORES}", f"STS{_SIZE} {_AT24}, {D}"),
    ("1110111101000", f"LDL<CACHE@44:2=,.LU,.CI,.CV>{_SIZE} {D}, {_AT24}"),
    ("1110111101010", f"STL<CACHE@44:2={STORE_CACHES}>{_SIZE} {_AT24}, {D}"),
    (f"100 {_LOADS_ANY}", f"LD<.E@52><CACHE@56:2={LOAD_CACHES}><SIZE@53:3={SIZES},.U.128> {D}, {_AT32}(, <PC@58:3 predicate>)"),
    (f"101 {_STORES_ANY}", f"ST<.E@52><CACHE@56:2={STORE_CACHES}><SIZE@53:3={SIZES}> {_AT32}, {D}(, <PC@58:3 predicate>)"),
    (f"11101101 {UPDATES_BUFFER}", f"ATOM<.E@48><MODE@52:4={ATOMICS},.EXCH,!,.SAFEADD>{_ATOM_TYPE} {D}, {_AT20}, {B}"),
    (f"111011100110 {UPDATES_BUFFER}", f"ATOM<.E@48><MODE@44:4={ATOMICS},.EXCH,!,.SAFEADD>{_ATOM_TYPE} {_RESIDENT}, {D}, {_AT_REGISTER}, {B}"),
    *_compare_and_swap(f"111011101111 CAS=1 {UPDATES_BUFFER}", f"ATOM<.E@48>.CAS<WIDE@49=,.64> {D}, {_AT20}", 50, 49),
    *_compare_and_swap(f"111011100111 CAS=1 {UPDATES_BUFFER}", f"ATOM<.E@48>.CAS<WIDE@49=,.64> {_RESIDENT}, {D}, {_AT_REGISTER}", 50, 49),
    (f"1110101111111 D=255 {UPDATES_BUFFER}", f"RED<.E@48><MODE@23:3={ATOMICS}><TYPE@20:3={ATOMIC_TYPES}> {_AT20}, <B@0:8 register>"),
    (f"11101100 {_UPDATES}", f"ATOMS<MODE@52:4={ATOMICS},.EXCH><TYPE@28:2=,.S32,.U64,.S64> {D}, {_AT22}, {B}"),
    *_compare_and_swap(f"11101110010 CAS=1 {_UPDATES}", f"ATOMS.CAS<WIDE@52=,.64> {D}, {_AT22}", 28, 52),
    *_compare_and_swap(f"1110111000 CAS=1 STORES_ONLY=1 {_UPDATES}", f"ATOMS.CAST<.SPIN@53><WIDE@52=,.64> {D}, {_AT22}", 28, 52),
    (f"1110111110011 {_FENCE}", "MEMBAR<MODE@8:2=.CTA,.GL,.SYS,.VC><CACHE@0:2=,.IVALLD,.IVALLT,.IVALLTD>"),
    ("11101111011 0:4=6 8:8=255 22:30=0", f"{_CCTL}.IVALL"),
    ("11101111011", f"{_CCTL}<MODE@0:4=.QRY1,{_CACHE_OPERATIONS}> [<A@8:8+OFFSET@22:30 word_address>]"),
    ("1110111110000 0:6=6 8:8=255 22:22=0", "CCTLL.IVALL"),
    ("1110111110000 4:2=0", f"CCTLL<MODE@0:4=!,{_CACHE_OPERATIONS}> [<A@8:8+OFFSET@22:22 word_address>]"),
    ("1110101111110 0:2=0 36:13=0", "CCTLT.IVALL"),
    ("1110101111110 0:2=1", "CCTLT.IVTH <HANDLE@36:13 hex>"),
    ("1110101111101 0:2=1", f"CCTLT.IVTH {C}"),
]

_SHUFFLE = f"SHFL<MODE@30:2=.IDX,.UP,.DOWN,.BFLY> <P@48:3 predicate>, {D}, {A}"
_BARRIER = "<A@8:8 hex>"
_THREADS = "<IMM@20:12 hex>"


def _barrier(pattern: str, name: str, tail: str = "", threads: str = f"(, {_THREADS})") -> list[Row]:
    """The barrier's number and its thread count are each a register or an immediate."""
    pattern += f" SHARING={fields.SHARING_BARRIER}"
    return [
        (f"1111000010101 {pattern} 43:2=0 INDIRECT=1", f"{name} {A}, {B}{tail}"),
        (f"1111000010101 {pattern} 43:2=1 INDIRECT=1 {FROM_IMMEDIATE}", f"{name} {A}{threads}{tail}"),
        (f"1111000010101 {pattern} 43:2=2", f"{name} {_BARRIER}, {B}{tail}"),
        (f"1111000010101 {pattern} 43:2=3 {FROM_IMMEDIATE}", f"{name} {_BARRIER}{threads}{tail}"),
    ]


THREADS: list[Row] = [
    ("1111000011001", f"S2R {D}, <MODE@20:8 system>"),
    ("0101000011001", f"CS2R {D}, <MODE@20:8 system>"),
    ("1110111100010 28:2=0", f"{_SHUFFLE}, {B}, {C}"),
    (f"1110111100010 28:2=1 {FROM_IMMEDIATE}", f"{_SHUFFLE}, <IMM@20:5 hex>, {C}"),
    ("1110111100010 28:2=2", f"{_SHUFFLE}, {B}, <MASK@34:13 hex>"),
    (f"1110111100010 28:2=3 {FROM_IMMEDIATE}", f"{_SHUFFLE}, <IMM@20:5 hex>, <MASK@34:13 hex>"),
    ("0101000011011", f"VOTE<MODE@48:2=.ALL,.ANY,.EQ> ({D}, )<P@45:3 predicate>, {PC}"),
    ("0101000011100 VTG=1", "VOTE.VTG<MODE@48:2=.R,.A,.RA> <IMM@20:28 hex>"),
    *_barrier("MODE@32:3=0 39:4=7", "BAR.SYNC"),
    *_barrier("MODE@32:3=1 39:4=7", "BAR.ARV", "", f", {_THREADS}"),
    *_barrier("MODE@32:3=2", "BAR.RED<COMBINE@35:2=.POPC,.AND,.OR>", f", {PC}"),
    *_barrier("MODE@32:3=3", "BAR.SCAN", f", {PC}", f", {_THREADS}"),
    ("1111000010111 MODE@32:2=0", f"B2R {D}, {_BARRIER}"),
    ("1111000010111 MODE@32:2=1 8:8=255", f"B2R.RESULT {D}(, <P@45:3 predicate>)"),
    ("1111000010111 MODE@32:2=2 8:8=255", f"B2R.WARP {D}"),
    ("1111000011000", f"R2B<MODE@32:2=,.RESULT,.WARP> <IMM@28:4 hex>, {B}"),
    ("1111000011110 29=0", "DEPBAR( <MASK@0:6 set>)"),
    ("1111000011110 29=1", "DEPBAR.LE <MODE@26:3=SB0,SB1,SB2,SB3,SB4,SB5>, <IMM@20:6 hex>(, <MASK@0:6 set>)"),
    ("1110111010100 GUARD=7", "STP<.WAIT@31> <IMM@20:8 hex>"),
]
# fmt: on

ROWS = FLOW + MEMORY + THREADS

SYSTEM_REGISTERS = {
    0: "SR_LANEID SR_CLOCK SR_VIRTCFG SR_VIRTID SR_PM0 SR_PM1 SR_PM2 SR_PM3 SR_PM4 SR_PM5 SR_PM6 SR_PM7",
    15: "SR_ORDERING_TICKET SR_PRIM_TYPE SR_INVOCATION_ID SR_Y_DIRECTION SR_THREAD_KILL SM_SHADER_TYPE",
    21: "SR_DIRECTCBEWRITEADDRESSLOW SR_DIRECTCBEWRITEADDRESSHIGH SR_DIRECTCBEWRITEENABLED",
    24: "SR_MACHINE_ID_0 SR_MACHINE_ID_1 SR_MACHINE_ID_2 SR_MACHINE_ID_3 SR_AFFINITY SR_INVOCATION_INFO",
    30: "SR_WSCALEFACTOR_XY SR_WSCALEFACTOR_Z SR_TID SR_TID.X SR_TID.Y SR_TID.Z SR_CTA_PARAM",
    37: "SR_CTAID.X SR_CTAID.Y SR_CTAID.Z SR_NTID SR_CirQueueIncrMinusOne SR_NLATC",
    48: "SR_SWINLO SR_SWINSZ SR_SMEMSZ SR_SMEMBANKS SR_LWINLO SR_LWINSZ SR_LMEMLOSZ SR_LMEMHIOFF",
    56: "SR_EQMASK SR_LTMASK SR_LEMASK SR_GTMASK SR_GEMASK SR_REGALLOC SR_CTXADDR",
    64: "SR_GLOBALERRORSTATUS",
    66: "SR_WARPERRORSTATUS SR_WARPERRORSTATUSCLEAR",
    72: "SR_PM_HI0 SR_PM_HI1 SR_PM_HI2 SR_PM_HI3 SR_PM_HI4 SR_PM_HI5 SR_PM_HI6 SR_PM_HI7",
    80: "SR_CLOCKLO SR_CLOCKHI SR_GLOBALTIMERLO SR_GLOBALTIMERHI",
    96: "SR_HWTASKID SR_CIRCULARQUEUEENTRYINDEX SR_CIRCULARQUEUEENTRYADDRESSLOW SR_CIRCULARQUEUEENTRYADDRESSHIGH",
}
