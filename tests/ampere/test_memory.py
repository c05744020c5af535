import struct

import numpy as np

from ampere.kernels import check, check_ptx, program, run_code, run_ptx
from maxwell.kernels import INPUTS, INTEGERS, SCRATCH, THREADS, WORD, signed

OWN = "MOV R21, 0x10; IMAD.WIDE.U32 R2, R20, R21, c[0x0][0x160]; "
BASE = "ULDC.64 UR4, c[0x0][0x160]; SHF.L.U32 R2, R20, 0x4, RZ; MOV R3, RZ; "


def test_every_way_to_write_a_global_address():
    check(
        {
            OWN + "LDG.E R0, [R2+0x4]": lambda a, b, *_: b,
            OWN + "LDG.E.S16 R0, desc[UR4][R2.64+0xa]": lambda a, b, c, d: signed(c >> 16, 16),
            BASE + "LDG.E.64 R0, [R2.U32+UR4+0x8]": lambda a, b, c, d: (c, d),
            BASE + "LD.E.U8 R0, [R2.64+UR4+0x1]": lambda a, *_: a >> 8 & 255,
            BASE + "LDG.E R0, [UR4+0x14]": lambda *_: INTEGERS[1][1],
            OWN + "MOV R0, 0x9; R2P PR, R4, 0x1; LDG.E R0, [R2.64+0x4], P0": lambda a, b, *_: b if a & 1 else 0,
            # The result overlaps the address.
            OWN + "LDG.E.128 R0, [R2.64]; MOV R1, R3": lambda a, b, c, d: (a, d),
        }
    )


def test_strides_and_uniform_offsets_in_shared_and_local_memory():
    check(
        {
            "UMOV UR4, 0x8; STS.128 [R20.X16], R4; LDS.64 R0, [R20.X16+UR4]": lambda a, b, c, d: (c, d),
            "STL.128 [0x10], R4; LOP3.LUT R2, R4, 0x4, RZ, 0xc0, !PT; LDL R0, [R2+UR4+0x8]": (
                lambda a, b, *_: b if a & 4 else a
            ),
            "ATOMS.CAST R0, [R20.X16], R5, R6; LDS R1, [R20.X16]": lambda a, b, c, d: (1, c) if a == b else (0, a),
        },
        local_memory=32,
    )


def test_banks_that_are_indexed_computed_or_bindless():
    table = np.arange(100, 116, dtype=np.uint32)
    index = "LOP3.LUT R2, R4, 0x1c, RZ, 0xc0, !PT; "
    handle = SCRATCH >> 4 | 2 << 45
    bindless = f"UMOV UR4, {handle & WORD:#x}; UMOV UR5, {handle >> 32:#x}; "
    check(
        {
            index + "LDC R0, c[0x3][R2+0x4]": lambda a, *_: 101 + (a >> 2 & 7),
            index + "IADD3 R2, R2, 0x20000, RZ; LDC.IS R0, c[0x1][R2]": lambda a, *_: 100 + (a >> 2 & 7),
            bindless + "IADD3 R0, R4, cx[UR4][0x8], RZ": lambda a, *_: a + 102,
            # The bank has 32 bytes.
            bindless + index + "LDC R0, cx[UR4][R2+0x10]": lambda a, *_: 0 if a & 16 else 104 + (a >> 2 & 3),
        },
        buffers={"c3": table, SCRATCH: table},
        banks=[3],
    )


def test_a_partial_copy_fills_the_rest_with_zeros():
    def copied(a, b, c, d):
        data = struct.pack("<4I", a, b, c, d)[: d % 17].ljust(16, b"\0")
        return struct.unpack("<2I", data[4:12])

    copy = """mov.u32 u, cells; mad.lo.u32 u, t, 16, u; rem.u32 v, d, 17; cp.async.cg.shared.global [u], [p], 16, v;
        cp.async.wait_all; ld.shared.u32 r, [u+4]; ld.shared.u32 s, [u+8];"""
    check_ptx({copy: copied}, before=f".shared .align 16 .u32 cells[{4 * THREADS}];")


def test_a_generic_pointer_reaches_shared_local_and_global_memory():
    anywhere = """.local .u32 own[2]; .reg .b64 g, l; st.local.u32 [own], b; st.local.u32 [own+4], b;
        cvta.local.u64 l, own; cvta.shared.u64 q, cells; mad.wide.u32 q, t, 4, q; st.u32 [q], c;
        ld.param.u64 g, [in]; cvta.global.u64 g, g; mad.wide.u32 g, t, 16, g;
        rem.u32 u, a, 3; setp.eq.u32 yes, u, 1; selp.b64 q, l, q, yes; setp.eq.u32 yes, u, 0; selp.b64 q, g, q, yes;
        ld.u32 r, [q]; xor.b32 v, r, 5; st.volatile.u32 [q], v; ld.volatile.u32 v, [q];
        setp.ne.u32 yes, u, 1; @yes atom.exch.b32 v, [q], 9;
        add.u32 r, r, v; isspacep.shared yes, q; selp.b32 s, 1, 0, yes;"""

    def meaning(*words):
        old = words[words[0] % 3]
        return old + (old ^ 5), words[0] % 3 == 2

    check_ptx({anywhere: meaning}, before=f".shared .u32 cells[{THREADS}];")


def test_float_atomics_of_every_width():
    address = "MOV R2, c[0x0][0x170]; MOV R3, c[0x0][0x174]; "
    code = program(
        [
            address + "MOV R8, 0x3f800000; RED.E.ADD.F32.FTZ.RN.STRONG.GPU [R2.64], R8",
            "MOV R8, 0x40003c00; RED.E.ADD.F16x2.RN.STRONG.GPU [R2.64+0x4], R8",
            "MOV R8, RZ; MOV R9, 0x3fe00000; RED.E.ADD.F64.RN.STRONG.GPU [R2.64+0x8], R8",
        ]
    )
    _, buffers = run_code(code, 3)
    assert struct.unpack_from("<feed", buffers[SCRATCH]) == (THREADS, THREADS, 2 * THREADS, THREADS / 2)
    assert (buffers[INPUTS] == np.array(INTEGERS).ravel()).all()


def test_a_barrier_counts_its_threads():
    (row,) = run_ptx(["and.b32 u, a, 1; setp.ne.u32 yes, u, 0; bar.red.popc.u32 r, 0, !yes;"])
    assert set(row) == {sum(1 - words[0] % 2 for words in INTEGERS)}
