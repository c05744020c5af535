"""A program's basic blocks, and what a first reading of them tells the lifter."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from shaderlift.frontends.rdna2.code import Code

# How a block ends.
FALL: Final = 0  # Into its one successor, with no instruction for it.
JUMP: Final = 1
BRANCH: Final = 2  # To its first successor if taken, else the second.
KILL: Final = 3  # A branch to code that only drops the wave's pixels. The successor is where the others go on.
END: Final = 4
CALL: Final = 5  # To one of `targets`; the successor is where it returns.
RETURN: Final = 6
INDIRECT: Final = 7  # To one of `targets`.
REFUSED: Final = 8  # At an instruction that cannot be decoded or followed, for `cause`.

_NOWHERE: Final[list[int]] = []


@final
@mypyc_attr(acyclic=True)
class Block:
    def __init__(self, kind: i64, last: i64, end: i64) -> None:
        self.kind = kind
        self.start: i64 = last
        self.last = last  # The offset of the instruction that ends it; `end` for FALL.
        self.end = end
        self.successors: list[int] = _NOWHERE  # Offsets. These two lists are replaced, never changed.
        self.targets: list[int] = _NOWHERE
        # The instruction whose index chooses among `targets`; with -1 the address does.
        self.chooser: i64 = -1
        self.cause = ""


@final
@mypyc_attr(acyclic=True)
class Program:
    def __init__(self, code: Code, wave: i64) -> None:
        self.code: Final = code
        self.wave: Final = wave
        self.blocks: list[Block] = []  # By rising offset, until tails are merged.
        self.block_at: dict[int, Block] = {}
        self.instructions: i64 = 0
        # Instructions after which an SGPR holds the index into a jump table, and that SGPR.
        self.choosers: dict[int, int] = {}

        self.crosses_lanes = False  # Moves data between lanes other than within a quad.
        self.uses_quads = False  # Moves data within a quad.
        self.uses_wqm = False
        self.counts_lanes = False  # Has v_mbcnt, v_readfirstlane, or an append counter.
        self.complements_masks = False
        self.enables_lanes = False  # Sets EXEC to all ones, or to a complement.
        self.has_atomics = False
        self.uses_lds = False  # Or GDS, or a flat address that may be in LDS.
        self.stores = False
        self.has_barrier = False
        self.empties_scalar_cache = False
        self.sets_mode = False
        self.has_calls = False
        self.unaligned: set[int] = set()  # Accesses that lifting has shown to be so.
        self.lds_accesses: Final[list[int]] = []  # Offsets, with those of barriers.
        self.holds_masks: Final = vec[i64]([0] * 128)  # By scalar register: whether it may ever hold a lane mask.
        self.spills: dict[int, list[int]] = {}  # By VGPR: the lanes that v_writelane names by a constant.
