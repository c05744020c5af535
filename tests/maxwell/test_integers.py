import operator

import pytest

from maxwell.kernels import WORD, check, clamp, job_of, pair, program, signed
from shaderlift import Job, translate
from support.tools import spirv_text

RELATIONS = {
    "F": lambda x, y: False,
    "LT": operator.lt,
    "EQ": operator.eq,
    "LE": operator.le,
    "GT": operator.gt,
    "NE": operator.ne,
    "GE": operator.ge,
    "T": lambda x, y: True,
}
FLAGS = "P2R R1, CC, RZ, 0xf"


def flags_of(x, y, carry_in):
    total = x + y + carry_in
    overflow = signed(x) + signed(y) + carry_in != signed(total)
    return total, (total & WORD == 0) | (total >> 31 & 1) << 1 | (total >> 32) << 2 | overflow << 3


def test_sums_and_their_flags():
    check(
        {
            f"IADD R0.CC, R4, R5; {FLAGS}": lambda a, b, c, d: flags_of(a, b, 0),
            f"IADD R0.CC, R4, -R5; {FLAGS}": lambda a, b, c, d: flags_of(a, b ^ WORD, 1),
            f"IADD R0.CC, -R4, R5; {FLAGS}": lambda a, b, c, d: flags_of(a ^ WORD, b, 1),
            f"IADD.PO R0.CC, R4, R5; {FLAGS}": lambda a, b, c, d: flags_of(a, b, 1),
            f"IADD R0.CC, R4, 0x5.NEG; {FLAGS}": lambda a, b, c, d: flags_of(a, 5 ^ WORD, 1),
            f"IADD32I R0.CC, -R4, 0x12345678; {FLAGS}": lambda a, b, c, d: flags_of(a ^ WORD, 0x12345678, 1),
            f"ISCADD R0.CC, -R4, R5, 0x3; {FLAGS}": lambda a, b, c, d: flags_of(~(a << 3) & WORD, b, 1),
            f"IADD RZ.CC, R4, R5; {FLAGS}": lambda a, b, c, d: (0, flags_of(a, b, 0)[1]),
            "IADD32I.PO R0, R4, 0x10": lambda a, b, c, d: a + 17,
            "ISCADD32I R0, R4, -0x10, 0x5": lambda a, b, c, d: (a << 5) - 16,
            "IADD.SAT R0, R4, R5": lambda a, b, c, d: clamp(signed(a) + signed(b), 32, True),
            "IADD.SAT R0, -R4, R5": lambda a, b, c, d: clamp(signed(b) - signed(a), 32, True),
            # Either of the two additions may wrap.
            "IADD RZ.CC, R6, R7; IADD.X R0.CC, R4, R5; IADD.X R1, RZ, RZ": lambda a, b, c, d: pair(
                a + b + (c + d >> 32)
            ),
            "IADD3 R0, -R4.H1, R5.H0, -R6": lambda a, b, c, d: (b & 0xFFFF) - (a >> 16) - c,
            "IADD3.RS R0, R4, R5, -R6": lambda a, b, c, d: (a + b >> 16) - c,
            "IADD3.LS R0, R4, -R5, R6.H1": lambda a, b, c, d: (a - b << 16) + (c >> 16),
            "IADD3 R0, R4, 0xfffff, R6": lambda a, b, c, d: a - 1 + c,
        }
    )


def wide(low, high):
    return high << 32 | low


def test_chains_of_words():
    check(
        {
            "IADD3 R0.CC, R4, R5, R6; IADD3.X R1, R7, R4, R5": lambda a, b, c, d: pair(
                wide(a, d) + wide(b, a) + wide(c, b)
            ),
            "IADD3 R0.CC, -R4, R5, -R6; IADD3.X R1, -R7, R4, -R5": lambda a, b, c, d: pair(
                wide(b, a) - wide(a, d) - wide(c, b)
            ),
            "LEA R0.CC, R4, R6, 0x5; LEA.HI.X R1, R4, R7, R5, 0x5": lambda a, b, c, d: pair(
                (wide(a, b) << 5) + wide(c, d)
            ),
            "LEA R0.CC, -R4, R6, 0x5; LEA.HI.X R1, -R4, R7, R5, 0x5": lambda a, b, c, d: pair(
                wide(c, d) - (wide(a, b) << 5)
            ),
            "LEA.HI R0, -R4, R7, R5, 0x1f": lambda a, b, c, d: (-wide(a, b) >> 1) + d,
            "LEA.HI R0, R4, R7, R5": lambda a, b, c, d: b + d,
            "IMNMX.XHI R1.CC, R4, R5, PT; IMNMX.U32.XLO R0, R6, R7, PT": lambda a, b, c, d: pair(
                min(signed(wide(c, a), 64), signed(wide(d, b), 64))
            ),
            "IMNMX.U32.XHI RZ.CC, R4, R5, !PT; IMNMX.U32.XMED R1.CC, R6, R7, !PT; IMNMX.U32.XLO R0, R7, R4, !PT": (
                lambda a, b, c, d: max((a, c, d), (b, d, a))[:0:-1]
            ),
            "LOP.AND RZ.CC, R4, R5; LOP.AND.X RZ.CC, R6, R7; CSET.EQU.AND R0, CC, PT": lambda a, b, c, d: (
                -(a & b == 0 == c & d)
            ),
            # The flags of a guarded instruction change only where it runs.
            f"IADD RZ.CC, R4, R5; ISETP.LT.AND P0, PT, R6, RZ, PT; @P0 IADD RZ.CC, R6, R7; {FLAGS}": (
                lambda a, b, c, d: (0, (flags_of(c, d, 0) if c >> 31 else flags_of(a, b, 0))[1])
            ),
        }
    )


def test_comparisons():
    meanings = {}
    for name, holds in RELATIONS.items():
        for suffix, read in {"": signed, ".U32": lambda x, bits=32: x}.items():
            meanings[f"ISET.BF.{name}{suffix}.AND R0, R4, R5, PT; ICMP.{name}{suffix} R1, R6, R7, R4"] = (
                lambda a, b, c, d, holds=holds, read=read: (
                    0x3F800000 * holds(read(a), read(b)),
                    c if holds(read(a), 0) else d,
                )
            )
            meanings[f"IADD RZ.CC, R6, -R7; ISET.{name}{suffix}.X.AND R0, R4, R5, PT"] = (
                lambda a, b, c, d, holds=holds, read=read: -holds(read(wide(c, a), 64), read(wide(d, b), 64))
            )
    check(meanings)


def test_a_logic_test_takes_in_the_lower_word():
    result = "SEL R0, RZ, 0x1, !P0"
    check(
        {
            f"LOP.AND RZ.CC, R4, R5; LOP.AND.X.Z P0, RZ, R6, R7; {result}": lambda a, b, c, d: a & b == 0 == c & d,
            f"LOP.AND RZ.CC, R4, R5; LOP.AND.X.NZ P0, RZ, R6, R7; {result}": lambda a, b, c, d: a & b | c & d != 0,
            # What ptxas emits when it has no lower word.
            f"F2F.F32.F32 RZ.CC, RZ; LOP.OR.X.NZ P0, RZ, R4, R5; {result}": lambda a, b, c, d: a | b != 0,
        }
    )


def test_a_wide_comparison_sets_the_flags_from_its_outcome_alone():
    source = "IADD RZ.CC, R6, -R7; ISET.LT.U32.X.AND RZ.CC, R4, R5, PT; CSET.NEU.AND R0, CC, PT"
    check({source: lambda a, b, c, d: -(wide(c, a) < wide(d, b))})


def test_conditions_after_a_subtraction():
    by_sign = {name + u: holds for name, holds in RELATIONS.items() if len(name) == 2 for u in ("", "U")}
    meanings = {
        f"IADD RZ.CC, R4, -R5; CSET.{name}.AND R0, CC, PT": lambda a, b, c, d, holds=holds: -holds(signed(a), signed(b))
        for name, holds in by_sign.items()
    }
    others = {
        "LO": operator.lt,
        "LS": operator.le,
        "HI": operator.gt,
        "HS": operator.ge,
        "SFT": lambda x, y: signed(x - y) < 0,
        "SFF": lambda x, y: signed(x - y) >= 0,
        "OFT": lambda x, y: signed(x - y) != signed(x) - signed(y),
        "OFF": lambda x, y: signed(x - y) == signed(x) - signed(y),
        "RLE": lambda x, y: signed(x - y) <= 0,
        "RGT": lambda x, y: signed(x - y) > 0,
    }
    for name, holds in others.items():
        meanings[f"IADD RZ.CC, R4, -R5; CSET.{name}.AND R0, CC, PT"] = lambda a, b, c, d, holds=holds: -holds(a, b)
    check(meanings)


def test_predicates():
    load, save = "R2P PR, R4, 0x7f", "P2R R0, PR, RZ, 0x7f"
    check(
        {
            f"{load}; R2P PR, R5.B2, R6; {save}": lambda a, b, c, d: (a & ~c | b >> 16 & c) & 0x7F,
            f"{load}; P2R.B1 R0, PR, R5, 0x35": lambda a, b, c, d: b & ~0x3500 | (a & 0x35) << 8,
            f"R2P CC, R4, 0xf; R2P CC, R5, 0x5; {FLAGS}": lambda a, b, c, d: (0, a & 10 | b & 5),
            # Both results come from the predicates as they were.
            f"{load}; PSETP.XOR.OR P0, P1, P0, !P1, P0; {save}": lambda a, b, c, d: (
                a & 0x7C | (~(a ^ a >> 1) | a) & 1 | ((a ^ a >> 1 | a) & 1) << 1
            ),
            f"{load}; ISETP.LT.U32.XOR P2, P3, R5, R6, !P2; {save}": lambda a, b, c, d: (
                a & 0x73 | ((b < c) ^ ~a >> 2 & 1) << 2 | ((b >= c) ^ ~a >> 2 & 1) << 3
            ),
            f"{load}; PSET.BF.OR.AND R0, P0, P1, !P2; SEL R1, R5, 0x7, !P6": lambda a, b, c, d: (
                0x3F800000 * (a & 3 != 0 and a & 4 == 0),
                7 if a & 64 else b,
            ),
            f"{load}; LOP.AND.Z P0, RZ, R5, R6; LOP3.LUT.NZ P1, RZ, R5, R6, R7, 0x80; LOP.OR.T P2, RZ, R5, R6;{save}": (
                lambda a, b, c, d: a & 0x78 | (b & c == 0) | (b & c & d != 0) << 1 | 4
            ),
            f"{load}; @P0 MOV R0, R5; @!P0 MOV R0, R6; @P1 IADD R0, R0, R7; @!PT MOV R0, RZ": lambda a, b, c, d: (
                (b if a & 1 else c) + (d if a & 2 else 0)
            ),
        }
    )


def test_products():
    check(
        {
            "IMUL R0, R4, R5; IMUL.HI R1, R4, R5": lambda a, b, c, d: pair(signed(a) * signed(b)),
            "IMUL.S32.U32.HI R0, R4, R5; IMUL32I.U32.S32.HI R1, R4, -0x3": lambda a, b, c, d: (
                signed(a) * b >> 32,
                a * -3 >> 32,
            ),
            "IMAD R0.CC, R4, R5, R6; IMAD.U32.U32.HI.X R1, R4, R5, R7": lambda a, b, c, d: pair(a * b + wide(c, d)),
            "IMAD R0.CC, -R4, R5, R6; IMAD.HI.X R1, -R4, R5, R7": lambda a, b, c, d: pair(
                wide(c, d) - signed(a) * signed(b)
            ),
            "IMAD.HI R0, -R4, R5, R6; IMAD.PO R1, R4, R5, R6": lambda a, b, c, d: (
                (-signed(a) * signed(b) >> 32) + c,
                a * b + c + 1,
            ),
            "IMAD.HI.SAT R0, R4, R5, R6": lambda a, b, c, d: clamp((signed(a) * signed(b) >> 32) + signed(c), 32, True),
            "MOV R0, R6; IMAD32I R0, R4, 0x12345, -R0": lambda a, b, c, d: a * 0x12345 - c,
            "IMADSP.S16H1.U24.S24 R0, R4, R5, R6": lambda a, b, c, d: (
                signed(a >> 16, 16) * (b & 0xFFFFFF) + signed(c, 24)
            ),
            "XMAD.S16.U16.PSL.CLO R0, R4.H1, R5, R6": lambda a, b, c, d: (signed(a >> 16, 16) * b << 16) + (c & 0xFFFF),
            "XMAD.U16.S16.CHI.MRG R0, R4, -0x3, R6": lambda a, b, c, d: a * -3 + (c >> 16) & 0xFFFF | -3 << 16,
            "XMAD.CBCC R0, R4, R5.H1, R6": lambda a, b, c, d: (a & 0xFFFF) * (b >> 16) + c + (b << 16),
            "XMAD R0.CC, R4, R5, R6; XMAD.X R1, R4.H1, R5.H1, R7": lambda a, b, c, d: pair(
                wide((a & 0xFFFF) * (b & 0xFFFF), (a >> 16) * (b >> 16)) + wide(c, d)
            ),
        }
    )


CHAINS = {
    "XMAD R8, R4, R5, R6; XMAD.MRG R9, R4, R5.H1, RZ; XMAD.PSL.CBCC R0, R4.H1, R9.H1, R8": lambda a, b, c, d: a * b + c,
    "XMAD R8, R4, 0x8765, R6; XMAD.PSL R0, R4.H1, 0x8765, R8": lambda a, b, c, d: a * 0x8765 + c,
    "XMAD R8, R4, R5, RZ; XMAD R9, R4, R5.H1, RZ; XMAD R10, R4.H1, R5.H1, R6; XMAD.CHI R8, R4.H1, R5, R8;"
    "IADD3.RS R0, R8, R9, R10": lambda a, b, c, d: (a * b >> 32) + c,
    "XMAD R8, R4, R5, RZ; XMAD.U16.S16 R9, R4, R5.H1, RZ; XMAD.S16.S16.CSFU R10, R4.H1, R5.H1, R6;"
    "XMAD.S16.U16.CHI R8, R4.H1, R5, R8; IADD3.RS R0, R8, R9, R10": lambda a, b, c, d: (
        (signed(a) * signed(b) >> 32) + c
    ),
}


def test_xmad_chains_mean_the_same_whole_and_in_steps():
    # A copy in another register has no note, so the last step cannot see the chain.
    apart = {}
    for chain, meaning in CHAINS.items():
        steps, last = chain.rsplit(";", 1)
        apart[f"{steps}; MOV R11, R8; {last.replace('R8', 'R11')}"] = meaning

    def mixed(a, b, c, d):
        return (a & 0xFFFF) * (b & 0xFFFF) + c + ((a >> 16) * d + a * (d >> 16) << 16)

    changed = "XMAD R8, R4, R5, R6; XMAD.MRG R9, R4, R7.H1, RZ; XMAD.PSL.CBCC R0, R4.H1, R9.H1, R8"
    check(CHAINS | apart | {changed: mixed})


@pytest.mark.parametrize("chain", CHAINS)
def test_an_xmad_chain_becomes_one_multiplication(chain):
    fields = job_of(program([chain]))
    text = spirv_text(translate(fields.pop("code"), Job(**fields)).output)
    assert text.count("OpIMul") + text.count("MulExtended") == 1


def field(x, place, is_signed):
    start, count = place & 255, place >> 8 & 255
    bits = (signed(x) if is_signed else x) >> start & (1 << count) - 1
    return signed(bits, count) if is_signed and count else bits


def insert(x, place, base):
    mask = (1 << (place >> 8 & 255)) - 1 << (place & 255)
    return base & ~mask | x << (place & 255) & mask


def reverse(x):
    return int(f"{x:032b}"[::-1], 2)


def test_shifts_and_fields():
    meanings = {
        "SHL R0, R4, R5; SHL.W R1, R4, R5": lambda a, b, c, d: (a << min(b, 32), a << b % 32),
        "SHR R0, R4, R5; SHR.U32 R1, R4, R5": lambda a, b, c, d: (signed(a) >> min(b, 32), a >> min(b, 32)),
        "SHR.U32.W.BREV R0, R4, R5; SHL R1, R4, 0x20": lambda a, b, c, d: reverse(a) >> b % 32,
        "FLO R0, R4; FLO.U32.SH R1, ~R4": lambda a, b, c, d: (
            max(signed(a), ~signed(a)).bit_length() - 1,
            32 - (a ^ WORD).bit_length() if a != WORD else -1,
        ),
        "POPC R0, ~R4; LOP32I.PASS_B R1, R4, 0x5.INV": lambda a, b, c, d: (32 - a.bit_count(), ~5),
    }
    place = "LOP32I.AND R8, R5, 0x3f; BFI R8, R7, 0x608, R8"
    meanings[f"{place}; BFE R0, R4, R8; BFE.U32 R1, R4, R8"] = lambda a, b, c, d: (
        field(a, b & 63 | (d & 63) << 8, True),
        field(a, b & 63 | (d & 63) << 8, False),
    )
    meanings[f"{place}; BFI R0, R4, R8, R6"] = lambda a, b, c, d: insert(a, b & 63 | (d & 63) << 8, c)
    for fixed in (0, 0x2000, 0x0820, 0x101C, 0xFF04, 0x01FF):
        meanings[f"BFE R0, R4, {fixed:#x}; BFI R1, R4, {fixed:#x}, R6"] = lambda a, b, c, d, fixed=fixed: (
            field(a, fixed, True),
            insert(a, fixed, c),
        )
    for count in ("R5", "0x0", "0x7", "0x20", "0x2b"):
        for kind, limit in {"": 32, ".U64": 64, ".S64": 64}.items():
            for wraps in ("", ".W"):

                def shifted(a, b, c, count=count, kind=kind, limit=limit, wraps=wraps):
                    by = b if count == "R5" else int(count, 0)
                    by = by % limit if wraps else min(by, limit)
                    return wide(a, c) << by >> 32, wide(a, signed(c) if kind == ".S64" else c) >> by

                operands = f"R4, {count}, R6"
                meanings[f"SHF.L{wraps}{kind} R0, {operands}"] = lambda a, b, c, d, f=shifted: f(a, b, c)[0]
                both = f"SHF.R{wraps}{kind} R0, {operands}; SHF.R{wraps}{kind}.HI R1, {operands}"
                meanings[both] = lambda a, b, c, d, f=shifted: pair(f(a, b, c)[1])
    check(meanings)


def test_all_256_logic_functions():
    inputs = [(0xF0, 0xCC, 0xAA, 0)] * 256
    snippets = {
        f"LOP3.LUT R0, R4, R5, R6, {table:#x}; LOP32I.AND R0, R0, 0xff": lambda *_, table=table: table
        for table in range(256)
    }
    check(snippets, inputs)


def permute(a, b, selector):
    chosen = [(wide(a, b) >> 8 * (selector >> 4 * place & 7) & 255, selector >> 4 * place & 8) for place in range(4)]
    return sum((255 * (byte >> 7) if sign else byte) << 8 * place for place, (byte, sign) in enumerate(chosen))


def test_permutes():
    meanings = {"PRMT R0, R4, R6, R5": lambda a, b, c, d: permute(a, b, c)}
    for selector in (0x3210, 0x5432, 0x0123, 0x8880, 0xBB32, 0x7654, 0x4444, 0x8765, 0xFEDC, 0x6543, 0x9F10):
        meanings[f"PRMT R0, R4, {selector:#x}, R5"] = lambda a, b, c, d, selector=selector: permute(a, b, selector)
    check(meanings)
