"""Opcodes: a row of `tables/` becomes an `Opcode` when a program first uses it.

A row is `mnemonic results:sources [processor]`, with the processor named if only one has it. Each operand is a letter:

    i  32 bits             f  f32             s  16-bit integer   k  two 16-bit integers   m  lane mask
    l  64 bits             d  f64             h  f16              p  two f16               u  SGPR, in a vector op
    L  signed 64 bits      t, q, o, x  3, 4, 8 and 16 dwords      a  LDS address, or attribute
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.frontends.rdna2.tables import memory, scalar, vector

# A format is also the key of its opcode 0. VOPC, VOP2 and VOP1 lie where their 64-bit forms have them in VOP3.
VOPC: Final = 0x000
VOP2: Final = 0x100
VOP3: Final = 0x140
VOP1: Final = 0x180
VOP3P: Final = 0x400
SOP2: Final = 0x480
SOPK: Final = 0x500
SOP1: Final = 0x520
SOPC: Final = 0x620
SOPP: Final = 0x6A0
SMEM: Final = 0x720
VINTRP: Final = 0x820
DS: Final = 0x830
FLAT: Final = 0x930
SCRATCH: Final = 0x9B0
GLOBAL: Final = 0xA30
MUBUF: Final = 0xAB0
MTBUF: Final = 0xBB0
MIMG: Final = 0xBC0
EXP: Final = 0xCC0
KEY_COUNT: Final = 0xCC3

S_NOP: Final = 0x6A0
S_ENDPGM: Final = 0x6A1
S_CBRANCH_SCC0: Final = 0x6A4
S_CBRANCH_EXECZ: Final = 0x6A8
S_WAITCNT: Final = 0x6AC
LAST_MASK_BRANCH: Final = 9  # The number of s_cbranch_execnz. Those for a debugger follow.
V_FMAC_LEGACY: Final = 0x106
V_FMA_LEGACY: Final = 0x140
V_MAC_LEGACY: Final = 0xCC1  # gfx1013's readings of the two above.
V_MAD_LEGACY: Final = 0xCC2

# Operand types.
NONE: Final = 0
B32: Final = 1
F32: Final = 2
B16: Final = 3
F16: Final = 4
PACKED_B16: Final = 5
PACKED_F16: Final = 6
B64: Final = 7
I64: Final = 8
F64: Final = 9
MASK: Final = 10
SCALAR: Final = 11
ADDRESS: Final = 12
B96: Final = 13
B128: Final = 14
B256: Final = 15
B512: Final = 16
_LETTERS: Final = " ifshkplLdmuatqox"
_DWORDS: Final = vec[i64]([0, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 1, 1, 3, 4, 8, 16])

# What an opcode is to control flow and to the survey that precedes lifting.
PLAIN: Final = 0
END: Final = 1
JUMP: Final = 2
BRANCH: Final = 3
CALL: Final = 4
SWAP_PC: Final = 5
SET_PC: Final = 6
MASK_LOGIC: Final = 7
MASK_COMPLEMENT: Final = 8  # May set the bits of lanes that have no thread.
MASK_RESULT: Final = 9
WHOLE_QUAD: Final = 10
COUNTS_LANES: Final = 11
CROSSES_LANES: Final = 12
SWIZZLE: Final = 13
READS_LANE: Final = 14
WRITES_LANE: Final = 15
USES_LDS: Final = 16
STORES: Final = 17
SETS_MODE: Final = 18
BARRIER: Final = 19
LOADS: Final = 20  # Perhaps into LDS.
EMPTIES_CACHE: Final = 21  # The scalar one.

_ROLES: Final = (
    (END, ("s_endpgm", "s_code_end", "s_rfe")),
    (JUMP, ("s_branch",)),
    (BRANCH, ("s_cbranch", "s_subvector")),
    (CALL, ("s_call",)),
    (SWAP_PC, ("s_swappc",)),
    (SET_PC, ("s_setpc",)),
    (MASK_LOGIC, ("s_and_", "s_or_", "s_xor_", "s_andn", "s_mov_", "s_cmov_", "s_cselect")),
    (MASK_COMPLEMENT, ("s_not", "s_orn", "s_nand", "s_nor", "s_xnor")),
    (WHOLE_QUAD, ("s_wqm",)),
    (COUNTS_LANES, ("v_mbcnt", "v_readfirstlane", "ds_append", "ds_consume")),
    (CROSSES_LANES, ("v_permlane", "ds_permute", "ds_bpermute")),
    (SWIZZLE, ("ds_swizzle",)),
    (READS_LANE, ("v_readlane",)),
    (WRITES_LANE, ("v_writelane",)),
    (PLAIN, ("ds_nop",)),
    (USES_LDS, ("ds_", "flat_")),
    (SETS_MODE, ("s_setreg", "s_round_mode", "s_denorm_mode")),
    (EMPTIES_CACHE, ("s_dcache_inv", "s_gl1_inv")),
    (BARRIER, ("s_barrier",)),
    (LOADS, ("buffer_load", "global_load", "scratch_load")),
)


def dwords(operand_type: i64) -> i64:
    return _DWORDS[operand_type]


def _type(letters: str, index: int) -> i64:
    return _LETTERS.index(letters[index]) if index < len(letters) else NONE


def _role(name: str, results: str) -> i64:
    for role, prefixes in _ROLES:
        if name.startswith(prefixes):
            return role
    if "m" in results:
        return MASK_RESULT
    return STORES if ("_store" in name or "_atomic" in name) and not name.startswith("scratch") else PLAIN


@final
class Opcode:
    def __init__(self, key: i64, format: i64, number: i64, row: str) -> None:
        words = row.split()
        results, sources = words[1].split(":")
        self.key: Final[i64] = key
        self.format: Final[i64] = format
        self.number: Final[i64] = number
        self.name: Final[str] = words[0]
        self.processor: Final[str] = words[2] if len(words) > 2 else ""
        self.result: Final[i64] = _type(results, 0)
        self.has_carry: Final[bool] = len(results) > 1
        self.type0: Final[i64] = _type(sources, 0)
        self.type1: Final[i64] = _type(sources, 1)
        self.type2: Final[i64] = _type(sources, 2)
        self.sources: Final[i64] = len(sources)
        self.role: Final[i64] = _role(words[0], results)
        self.variant: i64 = 0  # For its handler; see `tables/handlers.py`.
        self.is_packed: Final[bool] = words[0].startswith("v_pk_")
        self.is_move: Final[bool] = words[0].startswith(("s_mov_", "s_movk"))
        self.narrows_mask: Final[bool] = words[0].startswith(("s_and_b", "s_andn2_b"))
        self.saves_exec: Final[bool] = "exec_b" in words[0]
        # Dwords that a memory instruction returns, and those that it sends.
        self.dst: Final[i64] = dwords(self.result)
        self.data: Final[i64] = dwords(self.type1 if format == SMEM or self.type0 == ADDRESS else self.type0)
        # Which source is a constant in the next dword, as in v_fmamk and v_fmaak; else 0.
        self.literal_source: Final[i64] = 1 if "mk_f" in words[0] else 2 if "ak_f" in words[0] else 0
        self.takes_literal: Final[bool] = self.literal_source != 0 or words[0] == "s_setreg_imm32_b32"

    def source_type(self, index: i64) -> i64:
        return self.type0 if index == 0 else self.type1 if index == 1 else self.type2


# Each format's first key, its rows and the prefix of their names, by falling key.
_TABLES: Final[list[tuple[int, dict[int, str], str]]] = [
    (EXP, memory.EXP, ""),
    (MIMG, memory.MIMG, ""),
    (MTBUF, memory.MTBUF, ""),
    (MUBUF, memory.MUBUF, ""),
    (GLOBAL, memory.FLAT, "global_"),
    (SCRATCH, memory.FLAT, "scratch_"),
    (FLAT, memory.FLAT, "flat_"),
    (DS, memory.DS, ""),
    (VINTRP, vector.VINTRP, ""),
    (SMEM, scalar.SMEM, ""),
    (SOPP, scalar.SOPP, ""),
    (SOPC, scalar.SOPC, ""),
    (SOP1, scalar.SOP1, ""),
    (SOPK, scalar.SOPK, ""),
    (SOP2, scalar.SOP2, ""),
    (VOP3P, vector.VOP3P, ""),
    (VOP1, vector.VOP1, ""),
    (VOP2, vector.VOP2, ""),
    (VOPC, vector.VOPC, ""),
]
UNKNOWN: Final = Opcode(-1, -1, 0, ".unknown :")
_EXPANDED: Final[list[Opcode | None]] = [None] * KEY_COUNT
_FIRST_EXPANDED: Final[dict[int, Opcode]] = {}


def find(key: i64) -> Opcode:
    """The opcode with this key, or UNKNOWN."""
    opcode = _EXPANDED[key]
    if opcode is None:
        # Of several threads, all get the first one's.
        opcode = _EXPANDED[key] = _FIRST_EXPANDED.setdefault(key, _expand(key))
    return opcode


def _expand(key: i64) -> Opcode:
    if key >= V_MAC_LEGACY:
        fused = find(V_FMAC_LEGACY if key == V_MAC_LEGACY else V_FMA_LEGACY)
        return Opcode(key, fused.format, fused.number, vector.UNFUSED[fused.name])
    if key in vector.VOP3:
        return Opcode(key, VOP3, key, vector.VOP3[key])
    for first, rows, prefix in _TABLES:
        if key >= first:
            row = rows.get(key - first)
            if row is not None and _segment_has(prefix, row):
                return Opcode(key, first, key - first, prefix + row)
            break
    return UNKNOWN


def _segment_has(prefix: str, row: str) -> bool:
    if prefix == "" or prefix == "global_":
        return True
    return "addtid" not in row and "csub" not in row and (prefix == "flat_" or "atomic" not in row)


def all_opcodes() -> list[Opcode]:
    return [opcode for opcode in [find(key) for key in range(KEY_COUNT)] if opcode is not UNKNOWN]
