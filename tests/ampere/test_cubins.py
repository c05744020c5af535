import re
import struct

import numpy as np
import pytest

import shaderlift
from ampere.test_flow import FIBONACCI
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
        (".extern .func free(.param .u64 p); .entry k() .reqntid 1 { call free, (0); }", 53, {}, "relocations"),
    ],
)
def test_a_cubin_that_cannot_be_translated_says_why(ptx, chip, fields, cause):
    with pytest.raises(shaderlift.TranslationError, match=cause):
        shaderlift.translate(ptxas(ptx, chip), shaderlift.Job(**fields))


@pytest.mark.parametrize("level", [0, 3])
@pytest.mark.parametrize(("chip", "isa"), [(53, "maxwell"), (86, "ampere")])
def test_the_addresses_of_variables_come_from_bank_4(chip, isa, level):
    source = """.global .u32 other = 1; .global .u32 table[3] = {5, 6, 7}; .global .u32 copy[2];
        .entry k() .reqntid 2 { .reg .b32 t, v; .reg .b64 p, q; mov.u32 t, %tid.x; ld.global.u32 v, [table+8];
            mov.u64 p, table; mov.u64 q, copy; mad.wide.u32 p, t, 4, p; mad.wide.u32 q, t, 4, q;
            ld.global.u32 t, [p]; mul.lo.u32 v, v, t; st.global.u32 [q], v; }"""
    code = ptxas(source, chip, level)
    guest = shaderlift.translate(code).reflection.guest
    variables, bank = {each["name"]: each for each in guest["variables"]}, bytearray(16)
    assert (variables["copy"]["size"], variables["copy"]["initial"]) == (8, -1)
    struct.pack_into("<Q", bank, variables["copy"]["pointer"], OUT)
    struct.pack_into("<Q", bank, variables["table"]["pointer"], 2 * OUT)
    table = bytes.fromhex(guest["initial_data"])[variables["table"]["initial"] :][:12]
    results = dispatch({"isa": isa, "stage": "cs", "code": code}, {"c4": bank, OUT: 8, 2 * OUT: table})
    assert results[OUT].tolist() == [35, 42]


@pytest.mark.parametrize("chip", [53, 86])
@pytest.mark.parametrize("stated", [0, 4096])
def test_a_size_stated_for_the_stack_of_a_recursive_kernel_is_not_believed(chip, stated):
    """ptxas 12.9 states the kernel's own frame where 12.2 says that it does not know."""
    source = (
        FIBONACCI
        + """.entry k(.param .u64 out) .reqntid 1 { .reg .b32 r, n; .reg .b64 p; ld.param.u64 p, [out];
        ld.global.u32 n, [p]; call (r), fibonacci, (n); st.global.u32 [p], r; }"""
    )
    code, changes = re.subn(
        rb"(?s)(?<=\x04\x12\x08\0....)\xff{4}", lambda _: struct.pack("<I", stated), ptxas(source, chip)
    )
    assert changes
    with pytest.raises(shaderlift.TranslationError, match="`local_memory`"):
        shaderlift.translate(code)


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
