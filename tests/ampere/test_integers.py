import itertools

from ampere.kernels import check, check_ptx
from maxwell.kernels import WORD, clamp, pair, signed

CONSTANT = 0x12345678
# R1 gets P0 and P1 as bits 0 and 1.
FLAGS = "; P2R R1, PR, RZ, 0x3"
ODD = "LOP3.LUT P2, RZ, R7, 0x1, RZ, 0xc0, !PT; LOP3.LUT P3, RZ, R7, 0x2, RZ, 0xc0, !PT; "


def with_carries(total):
    return total, (total >= 1 << 32) | (total >= 2 << 32) << 1


def negative(x):
    return (~x & WORD) + 1


def test_a_three_way_sum_counts_its_carries():
    meanings = {}
    for signs in itertools.product(("", "-"), repeat=3):
        if signs != ("-", "-", "-"):
            meanings["IADD3 R0, P0, P1, {}R4, {}R5, {}R6".format(*signs) + FLAGS] = lambda *x, signs=signs: (
                with_carries(sum(negative(v) if sign else v for v, sign in zip(x, signs)))
            )
    check(
        {
            **meanings,
            "IADD3 R0, P0, P1, R4, -RZ, RZ" + FLAGS: lambda a, *_: (a, 1),
            ODD + "IADD3.X R0, P0, P1, R4, ~R5, R6, P2, P3" + FLAGS: lambda a, b, c, d: with_carries(
                a + (~b & WORD) + c + (d & 1) + (d >> 1 & 1)
            ),
            "IADD3 RZ, P0, R4, R5, RZ; SEL R0, RZ, 0x1, !P0": lambda a, b, *_: a + b >> 32,
            "IADD3 R0, -R4, c[0x0][0x178], -R6": lambda a, b, c, d: CONSTANT - a - c,
        }
    )


def test_shifted_sums_and_wide_products():
    def long(c, d):
        return c | d << 32

    check(
        {
            "LEA R0, P0, -R4, R5, 0x5; SEL R1, RZ, 0x1, !P0": lambda a, b, *_: pair(negative(a << 5 & WORD) + b),
            "LEA.HI R0, R4, R5, R6, 0x7": lambda a, b, c, d: (long(a, c) >> 25) + b,
            "LEA.HI R0, R4, R5, 0x3, 0x0": lambda a, b, c, d: 3 + b,
            ODD + "LEA.HI.X.SX32 R0, ~R4, R5, 0x3, P2": lambda a, b, c, d: ~(signed(a) >> 29) + b + (d & 1),
            "LEA.HI.SX32 R0, R4, R5, 0x0": lambda a, b, *_: (signed(a) >> 32) + b,
            "IMAD R0, R4, R5, -c[0x0][0x178]": lambda a, b, *_: a * b - CONSTANT,
            ODD + "IMAD.X R0, R4, R5, ~R6, P2": lambda a, b, c, d: a * b + ~c + (d & 1),
            "IMAD.WIDE R0, R4, R5, -R6": lambda a, b, c, d: pair(signed(a) * signed(b) - long(c, d)),
            "IMAD.WIDE R0, R4, 0x10, R6": lambda a, b, c, d: pair(signed(a) * 16 + long(c, d)),
            "IMAD.WIDE R0, R4, -0x80000000, RZ": lambda a, *_: pair(signed(a) * -(1 << 31)),
            ODD + "IMAD.WIDE.U32.X R0, R4, R5, R6, P2": lambda a, b, c, d: pair(a * b + long(c, d) + (d & 1)),
            "IMAD.HI.U32 R0, P0, R4, R5, R6; SEL R1, RZ, 0x1, !P0": lambda a, b, c, d: pair(a * b + long(c, d) >> 32),
            # The result overlaps the sources.
            "MOV R0, R4; MOV R1, R5; IMAD.WIDE.U32 R0, R1, R0, R0": lambda a, b, *_: pair(a * b + long(a, b)),
        }
    )


def test_every_funnel_shift():
    def meaning(right, wraps, kind, high):
        def shifted(a, b, c, d):
            limit = int(kind[1:])
            count, whole = b % limit if wraps else min(b, limit), a | c << 32
            whole = (signed(whole, 64) if kind[0] == "S" else whole) >> count if right else whole << count
            return whole >> 32 * high

        return shifted

    choices = itertools.product((0, 1), (0, 1), ("U32", "S32", "U64", "S64"), (0, 1))
    check({f"SHF.{'LR'[r]}{'.W' * w}.{k}{'.HI' * h} R0, R4, R5, R6": meaning(r, w, k, h) for r, w, k, h in choices})


def test_bit_fields_bytes_and_comparisons():
    def parts(x, bits, is_signed):
        return [signed(x >> at, bits) if is_signed else x >> at & (1 << bits) - 1 for at in range(0, 32, bits)]

    def dot(xs, ys):
        return sum(x * y for x, y in zip(xs, ys))

    check(
        {
            "SGXT R0, R4, R5": lambda a, b, *_: signed(a, min(b, 32)) if b else 0,
            "SGXT.W.U32 R0, R4, R5": lambda a, b, *_: a & (1 << b % 32) - 1,
            "BMSK R0, R4, R5": lambda a, b, *_: (1 << min(b, 32)) - 1 << min(a, 32),
            "BMSK.W R0, R4, R5": lambda a, b, *_: (1 << b % 32) - 1 << a % 32,
            "FLO R0, ~R4": lambda a, *_: max(signed(a), ~signed(a)).bit_length() - 1,
            "POPC R0, ~R4": lambda a, *_: 32 - a.bit_count(),
            "VABSDIFF R0, R4, R5, R6": lambda a, b, c, d: abs(signed(a) - signed(b)) + c,
            "VABSDIFF4 R0, R4, R5, RZ": lambda a, b, *_: sum(
                abs(x - y) << 8 * at for at, (x, y) in enumerate(zip(parts(a, 8, 1), parts(b, 8, 1)))
            ),
            "IDP.4A.U8.S8 R0, R4, R5, -R6": lambda a, b, c, d: dot(parts(a, 8, 0), parts(b, 8, 1)) - c,
            "IDP.2A.HI.S16.U8 R0, R4, R5, R6": lambda a, b, c, d: dot(parts(a, 16, 1), parts(b, 8, 0)[2:]) + c,
            "ISETP.LE.U32.AND P2, PT, R4, R6, PT; ISETP.LE.AND.EX P0, P1, R5, R7, PT, P2" + FLAGS: lambda a, b, c, d: (
                0,
                1 if (signed(b), a) <= (signed(d), c) else 2,
            ),
            ODD + "LOP3.LUT.PAND P0, R0, R4, R5, RZ, 0xc0, P2; SEL R1, RZ, 0x1, !P0": lambda a, b, c, d: (
                a & b,
                (a & b != 0) & d,
            ),
            "R2P PR, R4.B1, 0x7f; R2P PR, R5, R6; P2R.B2 R0, PR, R7, 0x55": lambda a, b, c, d: (
                d & ~0x550000 | ((a >> 8 & ~c | b & c) & 0x55) << 16
            ),
        }
    )


def test_predicate_tables():
    def meaning(table):
        return lambda a, *_: (0, (table >> (a & 7) & 1) | (~table >> (a & 7) & 1) << 1)

    plop = "R2P PR, R4, 0x7; PLOP3.LUT P0, P1, P2, P1, P0, {:#x}, {:#x}" + FLAGS
    signs = "PLOP3.LUT P0, PT, R4.SIGN, R5.SIGN, R6.SIGN, 0xca, 0x0; SEL R0, RZ, 0x1, !P0"
    tables = {plop.format(table, table ^ 255): meaning(table) for table in [*range(0, 256, 7), 0x96, 0xE8]}
    check({**tables, signs: lambda a, b, c, d: (b if a >> 31 else c) >> 31})


def test_the_uniform_datapath():
    load = "ULDC.64 UR4, c[0x0][0x178]; "
    show = "; MOV R0, UR6; MOV R1, UR7"
    whole = CONSTANT | 0x3FC00000 << 32
    check(
        {
            load + "UIADD3.64 UR6, -UR4, -0x5, URZ" + show: lambda *_: pair(-whole - 5),
            load + "UIMAD.WIDE.U32 UR6, UR4, UR5, UR4" + show: lambda *_: pair(CONSTANT * 0x3FC00000 + whole),
            load + "UR2UP UPR, UR4, 0x7f; UP2UR UR6, UPR, URZ, 0x7f; UMOV UR7, 0x1; @!UP3 UMOV UR7, 0x2" + show: (
                lambda *_: (0x78, 1)
            ),
            "UMOV UR4, 0x179; ULDC.U8 UR6, c[0x0][UR4+0x1]; ULDC.S8 UR7, c[0x0][0x17e]" + show: lambda *_: (0x34, -64),
            load + "IADD3 R0, R4, -UR4, RZ; IMAD R1, R4, R5, UR5": lambda a, b, *_: (a - CONSTANT, a * b + 0x3FC00000),
        }
    )


def test_packing_as_ptxas_compiles_it():
    def packed(x, y, bits, is_signed):
        return sum((clamp(signed(v), bits, is_signed) & (1 << bits) - 1) << at for v, at in ((y, 0), (x, bits)))

    check_ptx(
        {
            "cvt.pack.sat.s8.s32.b32 r, a, b, c;": lambda a, b, c, d: packed(a, b, 8, True) | c << 16,
            "cvt.pack.sat.u16.s32 r, a, b;": lambda a, b, *_: packed(a, b, 16, False),
            "cvt.sat.s16.s32 r, a;": lambda a, *_: clamp(signed(a), 16, True),
        }
    )
