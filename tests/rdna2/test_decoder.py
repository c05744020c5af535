"""Every opcode, with random operands and modifiers, reads as it does to LLVM."""

import random
import struct

import pytest

from rdna2.llvm import disassemble
from shaderlift.frontends.rdna2 import opcodes
from shaderlift.frontends.rdna2.code import Code
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.syntax_instructions import instruction_text

SCALARS = [0, 8, 16, 48, 104, 106, 108, 124, 125, 126]
CONSTANTS = [128, 129, 192, 193, 208, 235, 238, 240, 243, 247, 248, 251, 252, 253]


class Encodings:
    """Random instructions of each format, by opcode number. Written from the manual, not from our fields."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def bits(self, count, chance=0.3):
        return self.random.getrandbits(count) if self.random.random() < chance else 0

    def flags(self, *positions):
        return sum(self.bits(1, 0.4) << position for position in positions)

    def vgpr(self, chance=1.0):
        return self.random.randrange(230) if self.random.random() < chance else 0

    def sgpr(self):
        return self.random.choice(SCALARS)

    def scalar(self):
        return self.random.choice([self.sgpr(), self.sgpr(), self.random.choice(CONSTANTS), 255])

    def source(self):
        return self.random.choice([256 + self.vgpr(), 256 + self.vgpr(), self.scalar()])

    def literal(self):
        return self.random.choice([0x1234, 0x12345678, 0xFFFF8000, 0, 7, 0x3F800000])

    def sop2(self, op):
        return [0x80000000 | op << 23 | self.sgpr() << 16 | self.scalar() << 8 | self.scalar(), self.literal()]

    def sopk(self, op):
        value = self.bits(16, 0.8) & ~63 | self.random.choice([1, 2, 7, 20, 21, 40]) if 18 <= op <= 21 else self.bits(8)
        return [0xB0000000 | op << 23 | self.sgpr() * self.bits(1, 1) << 16 | value * (op != 1 or 0), self.literal()]

    def sop1(self, op):
        return [0xBE800000 | self.sgpr() * self.bits(1, 1) << 16 | op << 8 | self.scalar() * self.bits(1, 1), 99]

    def sopc(self, op):
        return [0xBF000000 | op << 16 | self.scalar() << 8 | self.scalar(), self.literal()]

    def sopp(self, op):
        return [
            0xBF800000 | op << 16 | (self.bits(16) or self.bits(3) if op not in (16, 17) else self.bits(6, 1) & 0x37)
        ]

    def smem(self, op):
        if self.bits(2, 1) == 0:
            return [0xF4000000 | op << 18, 0]
        first = 0xF4000000 | op << 18 | self.flags(14, 16) | self.bits(2, 0.7) << 10 | self.bits(4, 1) << 1
        return [first, self.random.choice([125, 125, 7, 124]) << 25 | self.bits(20, 0.6)]

    def short_vector(self, word, has_second):
        kind, used = self.random.randrange(6), (3 if has_second else 1)
        if kind == 0:
            select = [self.random.randrange(7) for _ in range(3)]
            first = select[1] << 16 | self.flags(19) or self.flags(20, 21)
            second = (select[2] << 24 | (self.flags(27) or self.flags(28, 29))) * has_second
            target = select[0] << 8 | self.random.randrange(3) << 11 | self.flags(13) | self.bits(2) << 14
            if word >> 25 == 0x3E:
                target = self.random.choice([0, 0x8800])
            return [word | 249, self.bits(6, 1) | target | first | second | self.flags(23)]
        if kind == 1:
            control = self.random.choice([self.bits(8, 1), 0x103, 0x11F, 0x128, 0x140, 0x141, 0x150, 0x16A])
            modifiers = self.bits(2 if used == 1 else 4) << 20
            return [word | 250, self.vgpr() | control << 8 | self.flags(18, 19) | modifiers | self.bits(8, 1) << 24]
        if kind == 2:
            return [word | self.random.choice([233, 234]), self.vgpr() | self.bits(24, 1) << 8]
        return [word | self.source(), self.literal()]

    def vop2(self, op):
        return self.short_vector(op << 25 | self.vgpr() << 17 | self.vgpr() << 9, True)

    def vop1(self, op):
        if self.bits(3, 1) == 0:
            return [0x7E000000 | op << 9]
        return self.short_vector(0x7E000000 | self.bits(6, 1) << 17 | op << 9, False)

    def vopc(self, op):
        return self.short_vector(0x7C000000 | op << 17 | self.vgpr() << 9, True)

    def vop3(self, op):
        count = self.random.randrange(1, 4)
        # LLVM crashes on an interpolation with a literal.
        source = (lambda: 256 + self.vgpr()) if op in (512, 513, 514, 834, 835, 858) else self.source
        sources = sum(source() << 9 * index for index in range(count))
        if op in (512, 513, 514):
            sources = self.bits(7, 1) | (self.bits(1, 1) if op == 514 else 260) << 9
        target = 126 if op < 256 and op & 16 else self.random.choice([4, 8, 106])
        first = 0xD4000000 | op << 16 | self.flags(15) | self.bits(4, 0.2) << 11 | self.bits(count) << 8 | target
        return [first, sources | self.bits(2, 0.2) << 27 | self.bits(count) << 29, self.literal()]

    def vop3p(self, op):
        count = self.random.randrange(2, 4)
        sources = sum(self.source() << 9 * index for index in range(count))
        high = 7 ^ self.bits(count, 0.5)
        first = (
            0xCC000000 | op << 16 | self.flags(15) | high >> 2 << 14 | self.bits(count) << 11 | self.bits(count) << 8
        )
        return [first | self.vgpr(), sources | (high & 3) << 27 | self.bits(count) << 29, self.literal()]

    def vintrp(self, op):
        return [0xC8000000 | self.vgpr() << 18 | op << 16 | self.bits(7, 1) << 8 | self.random.randrange(3)]

    def ds(self, op):
        registers = sum(self.vgpr(0.4) << 8 * index for index in range(4))
        return [0xD8000000 | op << 18 | self.bits(1, 1) << 17 | self.bits(16, 0.7), registers]

    def flat(self, op):
        first = 0xDC000000 | op >> 2 << 18 | (op & 3) << 14 | self.flags(12, 16, 17) | self.bits(11)
        base = self.random.choice([125, 125, 8, 127])
        return [
            first | self.flags(11) * (op & 3 > 0),
            self.vgpr(0.5) | self.vgpr(0.5) << 8 | base << 16 | self.vgpr(0.5) << 24,
        ]

    def buffer_operands(self):
        return self.vgpr(0.5) | self.vgpr() << 8 | self.bits(4, 1) << 16 | self.flags(22) | self.scalar() % 255 << 24

    def mubuf(self, op):
        if self.bits(2, 1) == 0:
            return [0xE0000000 | op << 18, 0]
        first = 0xE0000000 | op << 18 | self.flags(12, 13, 14, 15) | self.bits(1, 0.2) << 16 | self.bits(12)
        return [first, self.buffer_operands() | self.bits(1, 0.2) << 23]

    def mtbuf(self, op):
        first = 0xE8000000 | self.bits(7, 1) << 19 | (op & 7) << 16 | self.flags(12, 13, 14, 15) | self.bits(12)
        return [first, self.buffer_operands() | op >> 3 << 21]

    def mimg(self, op):
        mask = self.random.choice([1, 1, 3, 15, self.bits(4, 1)])
        first = self.bits(3, 1) << 3 | mask << 8 | self.flags(7, 12, 13, 15, 25) | self.bits(2, 0.2) << 16
        second = self.vgpr() | self.vgpr() << 8 | self.bits(4, 1) << 16 | self.bits(4, 0.5) << 21 | self.flags(30, 31)
        if op in (0xE6, 0xE7):
            first, second = 0x9F00, second & 0x401FFFFF
        extra = self.bits(2)
        addresses = [self.bits(32, 1) for _ in range(extra - 1)] + [self.bits(self.random.choice([8, 16, 24, 32]), 1)]
        return [0xF0000000 | (op & 127) << 18 | op >> 7 | first | extra << 1, second, *addresses]

    def exp(self, op):
        return [0xF8000000 | op << 4 | self.flags(11, 12) | self.random.choice([15, 0x40F, 0x403, 5]), self.bits(8, 1)]


FORMATS = {
    "sop2": 96, "sopk": 29, "sop1": 256, "sopc": 128, "sopp": 128, "smem": 256, "vop2": 62, "vop1": 256, "vopc": 256,
    "vop3": 1024, "vop3p": 128, "vintrp": 4, "ds": 256, "flat": 512, "mubuf": 256, "mtbuf": 16, "mimg": 256, "exp": 64,
}  # fmt: skip


def decode(data, processor="gfx1030"):
    code = Code(data)
    code.is_gfx1030 = processor == "gfx1030"
    inst = Inst(code)
    return inst if inst.decode(0) else None


def samples(processor):
    """Many of each opcode that we know, and a few of every other number, in case LLVM knows it."""
    encodings, found = Encodings(1), set()
    for name, count in FORMATS.items():
        for op in range(count):
            known = False
            for attempt in range(70):
                words = getattr(encodings, name)(op)
                data = struct.pack(f"<{len(words)}I", *words)
                inst = decode(data, processor)
                known |= inst is not None
                found.add(data[: inst.size] if inst else data[:8])
                if attempt > 3 and not known:
                    break
    return sorted(found)


@pytest.mark.parametrize(("processor", "wave"), [("gfx1030", 32), ("gfx1013", 64)])
def test_every_opcode_and_modifier_reads_as_in_llvm(processor, wave):
    wrong, seen = {}, set()
    for data, expected in disassemble(samples(processor), processor, wave).items():
        inst = decode(data, processor)
        text = instruction_text(inst, wave) if inst and inst.size == len(data) else None
        if text != expected:
            wrong[expected.split()[0]] = (data.hex(), expected, text)
        elif inst:
            seen.add(inst.opcode.name)
    assert not list(wrong.values())
    assert {opcode.name for opcode in opcodes.all_opcodes() if opcode.processor in ("", processor)} <= seen


def test_an_instruction_cut_short_is_not_decoded():
    add_literal = struct.pack("<2I", 0x060002FF, 0x40400000)
    assert decode(add_literal).literal == 0x40400000
    assert decode(add_literal[:7]) is None
