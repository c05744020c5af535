"""Warps that wait for one another at different instructions, on both chips."""

import struct

import numpy as np
import pytest

import shaderlift
from support.nvidia import ptxas
from support.running import dispatch
from support.tools import spirv_text

OUT, THREADS = 0x1_0000_0000, 96
KERNEL = """
    .entry k(.param .u64 out, .param .u32 rounds) .reqntid 96 {{
        .shared .u32 cells[96]; .reg .b32 t, n, r, v, w, own, other; .reg .b64 p; .reg .pred q;
        mov.u32 t, %tid.x; ld.param.u32 n, [rounds]; mov.u32 r, t; mov.u32 w, cells; mad.lo.u32 own, t, 4, w;
        add.u32 v, t, 32; rem.u32 v, v, 96; mad.lo.u32 other, v, 4, w;
        {body}
        end: shfl.sync.bfly.b32 r, r, 17, 31, -1;
        ld.param.u64 p, [out]; mad.wide.u32 p, t, 4, p; st.global.u32 [p], r;
    }}
"""


def role(name, factor):
    """In each of n rounds, it takes the word of the next warp's thread."""
    return f"""{name}: .pragma "nounroll"; mul.lo.u32 v, r, {factor}; st.shared.u32 [own], v; bar.sync 0;
        ld.shared.u32 v, [other]; add.u32 r, r, v; bar.sync 1;
        sub.u32 n, n, 1; setp.ne.u32 q, n, 0; @q bra {name}; bra end;"""


ROLES = role("first", 3) + role("second", 5)
# The code that chooses a role, and the factor of each warp.
CHOICES = {
    "by thread": ("setp.ge.u32 q, t, 32; @q bra second;", [3, 5, 5]),
    "by a broadcast": (
        "shr.u32 v, t, 5; shfl.sync.idx.b32 v, v, 0, 31, -1; setp.eq.u32 q, v, 1; @q bra second;",
        [3, 5, 3],
    ),
    "by arithmetic": ("add.u32 v, t, n; setp.ge.u32 q, v, 67; @q bra second;", [3, 3, 5]),
}
HOSTS = {
    "device": {},
    "whole warps": {"on": "reference", "subgroup": 32},
    "no subgroups": {"on": "reference", "subgroup": 1},
}


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize(("chip", "isa", "first"), [(53, "maxwell", 0x140), (86, "ampere", 0x160)])
def test_warps_in_different_roles_meet_at_their_barriers(chip, isa, first, choice, host):
    choose, factors = CHOICES[choice]
    job = {"isa": isa, "stage": "cs", "code": ptxas(KERNEL.format(body=choose + ROLES), chip)}
    results = dispatch(job, {"c0": bytes(first) + struct.pack("<QQ", OUT, 3), OUT: 4 * THREADS}, **HOSTS[host])
    wanted = threads = np.arange(THREADS)
    for _ in range(3):
        wanted = wanted + np.roll(wanted * np.repeat(factors, 32), -32)
    assert (results[OUT] == wanted[threads ^ 17]).all()


@pytest.mark.parametrize("chip", [53, 86])
@pytest.mark.parametrize(("chooser", "barriers"), [("%tid.x", 1), ("%ctaid.x", 4)])
def test_the_host_has_one_barrier_unless_the_workgroup_chooses_as_one(chip, chooser, barriers):
    source = KERNEL.format(body=f"mov.u32 v, {chooser}; setp.ge.u32 q, v, 32; @q bra second; {ROLES}")
    module = shaderlift.translate(ptxas(source, chip), shaderlift.Job(subgroup=32))
    assert spirv_text(module.output).count("OpControlBarrier %uint_2") == barriers
