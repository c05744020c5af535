import struct

import numpy as np
import pytest

import shaderlift
from support.nvidia import ptxas
from support.running import dispatch

OUT = 0x1_0000_0000
TWO_KERNELS = """
    .const .u32 table[2] = {5, 6};
    .entry idle() { ret; }
    .entry scale(.param .u32 n, .param .u64 out) .reqntid 4, 2 {
        .shared .f64 cells[8]; .local .u32 own[4]; .reg .b32 t, v; .reg .b64 p, q; .reg .f64 x;
        mov.u32 t, %tid.y; mov.u32 v, %tid.x; mad.lo.u32 t, t, 4, v;
        mov.u64 q, own; mad.wide.u32 p, v, 4, q; st.local.u32 [p], t; mov.u32 v, %tid.x;
        ld.param.u32 v, [n]; sub.u32 v, t, v; and.b32 v, v, 3; mad.wide.u32 p, v, 4, q; ld.local.u32 v, [p];
        cvt.rn.f64.u32 x, v; mul.f64 x, x, 0d3FF199999999999A;
        mov.u64 q, cells; mad.wide.u32 q, t, 8, q; st.volatile.shared.f64 [q], x; ld.volatile.shared.f64 x, [q];
        ld.param.u64 p, [out]; mad.wide.u32 p, t, 8, p; st.global.f64 [p], x;
    }
"""


@pytest.mark.parametrize(
    ("chip", "isa", "stack_word", "first"), [(53, "maxwell", 0x20, 0x140), (86, "ampere", 0x28, 0x160)]
)
def test_a_cubin_says_what_it_is_and_holds_its_own_constants(chip, isa, stack_word, first):
    code = ptxas(TWO_KERNELS, chip)
    reflection = shaderlift.translate(code, shaderlift.Job(kernel="scale")).reflection
    assert (reflection.isa, np.prod(reflection.workgroup_size)) == (isa, 8)
    assert reflection.guest["parameters"] == [[0, 4], [8, 8]]
    assert (reflection.guest["stack_bytes"], reflection.guest["c3"]) == (16, "0500000006000000")
    assert 2 not in [bank.slot for bank in reflection.cbufs]
    bank = bytearray(first) + struct.pack("<QQ", 4, OUT)
    struct.pack_into("<I", bank, stack_word, 16)
    results = dispatch({"isa": isa, "stage": "cs", "code": code, "kernel": "scale"}, {"c0": bank, OUT: 64})
    assert (results[OUT].view(np.float64) == np.arange(8) * 1.1).all()


@pytest.mark.parametrize(
    ("ptx", "chip", "fields", "cause"),
    [
        (TWO_KERNELS, 86, {}, "`kernel` must name one of .*'idle'"),
        (TWO_KERNELS, 86, {"kernel": "idle"}, "`local`"),
        (TWO_KERNELS, 75, {}, "sm_75"),
        (TWO_KERNELS, 86, {"isa": "maxwell"}, "container of ampere"),
        (".global .u32 g; .entry k() .reqntid 1 { st.global.u32 [g], 1; }", 53, {}, "relocations"),
    ],
)
def test_a_cubin_that_cannot_be_translated_says_why(ptx, chip, fields, cause):
    with pytest.raises(shaderlift.TranslationError, match=cause):
        shaderlift.translate(ptxas(ptx, chip), shaderlift.Job(**fields))


def test_a_cubin_cut_anywhere_before_its_section_table_ends_is_refused():
    code = ptxas(TWO_KERNELS, 86)
    (table,), (count,) = struct.unpack_from("<Q", code, 0x28), struct.unpack_from("<H", code, 0x3C)
    for length in range(4, table + 64 * count, 61):
        with pytest.raises(shaderlift.TranslationError, match="cut short"):
            shaderlift.translate(code[:length], shaderlift.Job(kernel="scale"))


@pytest.mark.parametrize("size", [(0, 1, 1), (77, 1, 0), (1 << 16, 1 << 16, 1)])
def test_a_cubin_with_an_impossible_workgroup_is_refused(size):
    code = ptxas(".entry k() .reqntid 77 { ret; }", 86).replace(struct.pack("<3I", 77, 1, 1), struct.pack("<3I", *size))
    with pytest.raises(shaderlift.TranslationError, match="is impossible"):
        shaderlift.translate(code)
