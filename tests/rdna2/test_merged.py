"""NGG programs as mesh shaders, and tessellation. Each is held against the same picture drawn the plain way."""

import numpy as np
import pytest

import shaderlift
from rdna2.programs import translate
from rdna2.state import DATA, NGG, TABLE, bits, buffer, job, listed_vertices, show_parameter
from shaderlift.runner.work import Attribute, Buffer, Module
from support.running import draw
from support.tools import glslang

SIZE = [32, 32]
GEOMETRY, TESSELLATION, FAST_LAUNCH = 0x20, 0x4, 0x80000
PATCH_RING, FACTOR_RING = 0x50_0000_0000, 0x51_0000_0000


def merged(wave):
    """v20 becomes the lane in the subgroup. `ONLY at` keeps the lanes that s3 counts; `ALLOCATE` asks for s2's."""
    return f"""
        .macro ONLY at
        s_mov_bW EXEC, -1; s_bfe_u32 s40, s3, 0x80000 + \\at; v_cmpx_gt_u32 s40, v21
        .endm
        .macro ALLOCATE
        s_bfe_u32 s40, s2, 0x9000c; s_bfe_u32 s41, s2, 0x90016; s_lshl_b32 s41, s41, 12; s_or_b32 m0, s40, s41
        s_bfe_u32 s40, s3, 0x40018; s_cbranch_scc1 1; s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
        .endm
        .macro MEET
        s_mov_bW EXEC, -1; s_waitcnt lgkmcnt(0); s_barrier
        .endm
        s_mov_bW EXEC, -1; v_mbcnt_lo_u32_b32 v21, -1, 0; {"v_mbcnt_hi_u32_b32 v21, -1, v21" * (wave == 64)}
        s_bfe_u32 s40, s3, 0x40018; v_mad_u32_u24 v20, s40, {wave}, v21
    """


def ngg_regs(stages, kind, vertices=128, primitives=128, **more):
    regs = {"VGT_SHADER_STAGES_EN": NGG | stages, "VGT_PRIMITIVE_TYPE": kind, "SPI_SHADER_PGM_RSRC2_GS": 16 << 19}
    return regs | {"VGT_GS_ONCHIP_CNTL": vertices | primitives << 11, **more}


# Drops the primitives whose first vertex has a negative v14, which it learns through LDS.
CULL = """v_lshlrev_b32 v22, 2, v20; ds_write_b32 v22, v14; MEET; ALLOCATE
    ONLY 8; v_and_b32 v22, 0xffff, v0; v_lshlrev_b32 v23, 2, v22; ds_read_b32 v23, v23; s_waitcnt lgkmcnt(0)
    v_lshrrev_b32 v0, 16, v0; v_lshl_or_b32 v22, v0, 10, v22; v_lshl_or_b32 v22, v1, 20, v22
    v_and_or_b32 v22, v23, 0x80000000, v22; exp prim v22, off, off, off done
    ONLY 0; exp pos0 v10, v11, v12, v13 done; exp param0 v14, v15, v16, v17"""
FETCH = """buffer_load_dwordx4 v[10:13], v5, s[8:11], 0 idxen
    buffer_load_dwordx4 v[14:17], v5, s[8:11], 0 idxen offset:16
    v_cvt_f32_u32 v17, v8; v_fmac_f32 v10, 0.25, v17;"""


def random_vertices(count):
    random = np.random.default_rng(3)
    data = np.float32(random.uniform(-1, 1, (count, 8)))
    # Inside the viewport, since lavapipe 26.2 clips lines from a mesh shader differently.
    data[:, :2] = (np.cumsum(random.uniform(-0.3, 0.3, (count, 2)), 0) % 2 - 1) * 0.7
    data[:, 2:4] = 0.5, 1
    return data


@pytest.mark.parametrize(
    ("topology", "kind", "corners", "wave", "index"),
    [
        ("triangles", 4, lambda n: [3 * n, 3 * n + 1, 3 * n + 2], 64, None),
        ("triangles", 6, lambda n: [n, n + 1 + n % 2, n + 2 - n % 2], 32, np.uint16),
        ("triangles", 5, lambda n: [n + 1, n + 2, 0], 64, np.uint32),
        ("lines", 3, lambda n: [n, n + 1], 32, np.uint16),
        ("triangles", 13, lambda n: [2 * n, 2 * n + 2 + 2 * (n % 2), 2 * n + 4 - 2 * (n % 2)], 32, None),
    ],
    ids=["list", "strip", "fan", "line strip", "strip with adjacency"],
)
def test_culling_over_several_groups_waves_and_instances(topology, kind, corners, wave, index):
    data, count = random_vertices(160), 151
    order = np.arange(count) if index is None else np.random.default_rng(1).permutation(count)
    regs = ngg_regs(0, kind)
    program = job("vs", merged(wave) + "ONLY 0;" + FETCH + CULL, buffer(DATA, 160, 32, 1), wave=wave, regs=regs)
    assert translate(program).reflection.host_stage == "ms"
    indexed = {"indices": {"buffer": str(TABLE + 2), "format": "R16_UINT"}} if index is np.uint16 else {}
    indexed = indexed or ({"indices": {"buffer": str(TABLE), "format": "R32_UINT"}} if index else {})
    buffers = {DATA: data, TABLE + 2 * (index is np.uint16): order.astype(index or np.uint32)}
    found = draw(
        [program, show_parameter(True)], buffers, size=SIZE, vertices=count, instances=2, first_vertex=4, **indexed
    )

    primitives = [data[4 + order[corners(n)]] for n in range(count) if max(corners(n)) + (kind == 13) < count]
    kept = np.vstack([primitive for primitive in primitives if primitive[0, 4] >= 0])
    both = np.vstack([kept, kept + np.float32([0.25, 0, 0, 0, 0, 0, 0, 0])])
    both[:, 7] = np.repeat([0, 1], len(kept))
    plain = draw(
        [listed_vertices(2), show_parameter(True)], {DATA: both}, size=SIZE, vertices=len(both), topology=topology
    )
    assert len(np.unique(plain["colour"])) > 20 and (found["colour"] == plain["colour"]).all()


@pytest.mark.parametrize(
    ("kind", "corners"), [(6, lambda n: [n, n + 1 + n % 2, n + 2 - n % 2]), (5, lambda n: [n + 1, n + 2, 0])]
)
def test_strips_restart_at_the_reset_index_and_number_their_primitives_on(kind, corners):
    """The middle group has only reset indices. Every third primitive is dropped, by its id."""
    data = np.abs(random_vertices(160)) * np.float32([2, 2, 1, 1, 1, 1, 1, 0]) - np.float32(
        [0.7, 0.7, 0, 0, 0, 0, 0, 0]
    )
    strips = [range(5), range(5, 7), range(7, 40), *[[]] * 50, range(40, 110), range(110, 113)]
    indices = np.uint16([index for strip in strips for index in (*strip, 0xFFFF)])
    by_id = "v_mul_hi_u32 v23, v2, 0x55555556; v_mad_i32_i24 v23, v23, -3, v2; v_add_nc_u32 v23, -1, v23; v_and_or_b32"
    body = merged(32) + "ONLY 0;" + FETCH + CULL.replace("v_and_or_b32", by_id)
    program = job("vs", body, buffer(DATA, 160, 32, 1), regs=ngg_regs(0, kind, GE_MULTI_PRIM_IB_RESET_EN=1))
    state = {"size": SIZE, "vertices": len(indices), "indices": {"buffer": str(TABLE), "format": "R16_UINT"}}
    found = draw([program, show_parameter(True)], {DATA: data, TABLE: indices}, **state)

    primitives = [[strip[corner] for corner in corners(n)] for strip in strips for n in range(len(strip) - 2)]
    kept = data[[index for number, primitive in enumerate(primitives) if number % 3 for index in primitive]]
    plain = draw([listed_vertices(2), show_parameter(True)], {DATA: kept}, size=SIZE, vertices=len(kept))
    assert len(np.unique(plain["colour"])) > 20 and (found["colour"] == plain["colour"]).all()


def test_a_geometry_shader_with_instances_emits_two_triangles_culls_one_and_sets_a_layer():
    """Each point is run twice. Lane n makes vertex n % 4 of run n / 4, and the first two of a run a triangle each."""
    body = """ONLY 0; buffer_load_dwordx2 v[10:11], v5, s[8:11], 0 idxen; v_lshlrev_b32 v22, 3, v20
        ds_write_b64 v22, v[10:11]; MEET
        ONLY 8; v_and_b32 v22, 0xffff, v0; v_lshlrev_b32 v22, 2, v22; ds_read_b64 v[10:11], v22
        v_and_b32 v12, 0x7f, v3; v_cvt_f32_u32 v13, v2; v_lshlrev_b32 v22, 4, v20
        ds_write_b128 v22, v[10:13] offset:1024
        MEET; ALLOCATE; s_bfe_u32 s40, s2, 0x9000c; v_cmpx_gt_u32 s40, v20
        v_and_b32 v22, -4, v20; v_lshlrev_b32 v22, 2, v22; ds_read_b128 v[10:13], v22 offset:1024
        v_and_b32 v23, 3, v20; v_cmp_eq_u32 VCC, v23, v12; v_mov_b32 v24, 0x100401
        v_mul_lo_u32 v24, v20, v24; v_add_nc_u32 v24, 0x200400, v24; v_bfrev_b32 v25, 1
        v_cndmask_b32 v24, v25, v24, VCC
        exp prim v24, off, off, off done
        v_and_b32 v14, 1, v20; v_bfe_u32 v15, v20, 1, 1; v_cvt_f32_u32 v14, v14; v_cvt_f32_u32 v15, v15
        v_add_f32 v10, v10, v14; v_add_f32 v11, v11, v15; v_mov_b32 v16, 1.0
        exp pos0 v10, v11, v16, v16; exp pos1 off, off, v12, off done; exp param0 v13, v13, v13, v13"""
    regs = ngg_regs(GEOMETRY, 1, VGT_GS_MAX_VERT_OUT=4, VGT_GS_OUT_PRIM_TYPE=2, VGT_ESGS_RING_ITEMSIZE=2)
    regs |= {"VGT_GS_INSTANCE_CNT": 2 << 2 | 1, "PA_CL_VS_OUT_CNTL": 0x240000}
    program = job("gs", merged(64) + body, buffer(DATA, 2, 8, 1), wave=64, regs=regs)
    points = np.float32([[-1.01, -1], [-0.01, 0]])
    colour = draw([program, show_parameter(True)], {DATA: points}, size=[8, 8], vertices=2, layers=2)["colour"][..., 0]
    y, x = np.mgrid[:8, :8]
    square, upper = np.where(x // 4 == y // 4, x // 4, -1), x % 4 + y % 4 < 3
    assert (colour[0] == np.where(upper, square, -1)).all() and (colour[1] == np.where(upper, -1, square)).all()


def test_a_native_mesh_shader_with_a_parameter_and_a_layer_for_each_primitive():
    """Group g draws row g: 66 vertices in two lines, and the 64 triangles between them."""
    body = """s_mov_b32 m0, 66 | 64 << 12; s_bfe_u32 s40, s3, 0x40018; s_cbranch_scc1 1
        s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
        v_readfirstlane_b32 s42, v5; v_cmpx_gt_u32 66, v20
        v_lshrrev_b32 v10, 1, v20; v_and_b32 v11, 1, v20; v_add_nc_u32 v11, s42, v11; v_cvt_f32_u32 v10, v10
        v_cvt_f32_u32 v11, v11; v_mul_f32 v10, 0.0625, v10; v_add_f32 v10, -1.01, v10; v_fma_f32 v11, v11, 0.5, -1.0
        v_mov_b32 v12, 1.0; exp pos0 v10, v11, v12, v12 done
        v_cmpx_gt_u32 64, v20; v_mov_b32 v24, 0x100401; v_mul_lo_u32 v24, v20, v24; v_add_nc_u32 v24, 0x200400, v24
        v_mov_b32 v25, s42; v_and_b32 v25, 1, v25; v_lshlrev_b32 v25, 17, v25; exp prim v24, v25, off, off done
        v_cvt_f32_u32 v13, v20; exp param0 v13, v13, v13, v13"""
    regs = ngg_regs(
        GEOMETRY | FAST_LAUNCH, 1, 1, 1, VGT_GS_MAX_VERT_OUT=66, VGT_GS_OUT_PRIM_TYPE=2, SPI_VS_OUT_CONFIG=0x180
    )
    program = job("ms", merged(32) + body, regs=regs)
    shown = show_parameter(regs={"SPI_PS_IN_CONTROL": 1 << 9})
    colour = draw([program, shown], size=[32, 4], vertices=4, layers=2)["colour"][..., 0]
    for row in range(4):
        assert colour[row % 2, row].tolist() == list(range(1, 64, 2)) and (colour[1 - row % 2, row] == -1).all()


def test_the_kind_of_program_is_told_from_its_code():
    passed = """v_lshrrev_b32 v22, 16, v0; v_and_b32 v0, 0xffff, v0; v_lshl_or_b32 v0, v22, 10, v0
    v_lshl_or_b32 v0, v1, 20, v0;"""

    def stage(change, **fields):
        body = f"{merged(32)} ALLOCATE; ONLY 8; {passed} {change}; exp prim v0, off, off, off done; ONLY 0"
        body += "; exp pos0 v5, v5, v5, v5 done"
        return translate(job("vs", body, regs=ngg_regs(0, 4)), **fields).reflection.host_stage

    assert stage("") == stage("", mesh_shaders=False) == "vs"
    assert stage("v_lshl_or_b32 v0, v2, 31, v0") == stage("v_mov_b32 v5, v2") == "ms"
    assert stage("v_lshl_or_b32 v0, v20, 31, v0") == "ms"
    with pytest.raises(shaderlift.TranslationError, match="no `mesh_shaders`"):
        stage("v_lshl_or_b32 v0, v2, 31, v0", mesh_shaders=False)


# Three control points go in and two come out: the second is the sum of the last two. The ring has a layout of its own.
HULL = """ONLY 0; buffer_load_dwordx2 v[10:11], v2, s[8:11], 0 idxen; v_cvt_f32_u32 v12, v5; v_fmac_f32 v11, 0.125, v12
    v_lshlrev_b32 v22, 3, v3; ds_write_b64 v22, v[10:11]; MEET
    ONLY 8; v_and_b32 v23, 0xff, v1; v_bfe_u32 v24, v1, 8, 5; v_mad_u32_u24 v22, v23, 3, v24; v_lshlrev_b32 v22, 3, v22
    ds_read_b64 v[10:11], v22; ds_read_b64 v[12:13], v22 offset:8; s_waitcnt lgkmcnt(0); v_cvt_f32_u32 v25, v24
    v_fmac_f32 v10, v25, v12; v_fmac_f32 v11, v25, v13
    v_mul_u32_u24 v22, 1000, v24; v_mad_u32_u24 v22, v23, 12, v22
    buffer_store_dwordx2 v[10:11], v22, s[12:15], s2 offen
    v_cmpx_eq_u32 0, v24; v_mul_u32_u24 v22, 4 * FACTORS, v23; v_and_b32 v10, 1, v0; v_cvt_f32_u32 v10, v10
    .set index, 0
    .rept FACTORS
    v_add_f32 v10, 1.0, v10; buffer_store_dword v10, v22, s[16:19], s4 offen offset:4 * index
    .set index, index + 1
    .endr"""
DOMAIN = """ONLY 0; v_mul_u32_u24 v22, 12, v7; buffer_load_dwordx2 v[10:11], v22, s[8:11], s4 offen
    buffer_load_dwordx2 v[12:13], v22, s[8:11], s4 offen offset:1000
    v_fmac_f32 v10, v5, v12; v_fmac_f32 v11, v6, v13; v_mov_b32 v12, 0.5; v_mov_b32 v13, 1.0
    v_mul_f32 v14, v5, v5; v_mul_f32 v15, v6, v6; v_cvt_f32_u32 v16, v8; v_mov_b32 v17, 0;"""
PASS_ON = """s_mov_bW EXEC, -1; ALLOCATE; ONLY 8; exp prim v0, off, off, off done
    ONLY 0; exp pos0 v10, v11, v12, v13 done; exp param0 v14, v15, v16, v17"""
PLAIN_VERTEX = """layout(location = 0) in vec2 given; layout(location = 0) out vec2 place;
    void main() { place = given + vec2(0, 0.125 * gl_InstanceIndex); }"""
PLAIN_CONTROL = """layout(vertices = 2) out; layout(location = 0) in vec2 place[]; layout(location = 0) out vec2 made[];
    void main() {
        made[gl_InvocationID] = gl_InvocationID == 0 ? place[0] : place[1] + place[2];
        float first = float(gl_PrimitiveID & 1) + 1; %s
    }"""
PLAIN_DOMAIN = """layout(%s) in; layout(location = 0) in vec2 made[]; layout(location = 0) out vec4 colour;
    void main() {
        gl_Position = vec4(fma(gl_TessCoord.xy, made[1], made[0]), 0.5, 1);
        colour = vec4(gl_TessCoord.xy * gl_TessCoord.xy, gl_PrimitiveID, 0);
    }"""


@pytest.mark.parametrize("culling", [False, True], ids=["plain", "culling"])
@pytest.mark.parametrize(
    ("mode", "layout", "factors"),
    [
        (0x20, "isolines", ["Outer[1]", "Outer[0]"]),
        (0x49, "triangles, fractional_odd_spacing, cw", ["Outer[0]", "Outer[1]", "Outer[2]", "Inner[0]"]),
    ],
    ids=["isolines", "triangles"],
)
def test_tessellation_with_indices_instances_and_several_passes(mode, layout, factors, culling):
    random, patches = np.random.default_rng(2), 7
    points = np.float32([[random.uniform(-1, 0.5, 2), *random.uniform(0.1, 0.3, (2, 2))] for _ in range(patches)])
    order = np.uint16(random.permutation(patches)[:, None] * 3 + [0, 1, 2]).ravel()
    regs = {"VGT_LS_HS_CONFIG": 3 | 3 << 8 | 2 << 14, "VGT_TF_PARAM": mode, "VGT_TF_MEMORY_BASE": FACTOR_RING >> 8}
    regs |= {"VGT_HOS_MAX_TESS_LEVEL": bits(8)[0], "SPI_SHADER_PGM_RSRC2_HS": 1 << 18}
    rings = [*buffer(PATCH_RING, 0x10000), *buffer(FACTOR_RING, 1024)]
    hull = job(
        "hs", merged(32) + HULL.replace("FACTORS", str(len(factors))), [*buffer(DATA, 21, 8, 1), *rings], regs=regs
    )
    regs = regs | ngg_regs(TESSELLATION | (0 if culling else 0x2000000), 9)
    domain = job("ds", merged(32) + DOMAIN + (CULL if culling else PASS_ON), rings[:4], regs=regs)
    assert translate(domain).reflection.host_stage == ("ms" if culling else "ds")
    buffers = {DATA: points, TABLE: order, PATCH_RING: 0x10000, FACTOR_RING: 1024}
    state = {"size": SIZE, "vertices": len(order), "instances": 2, "topology": "patches", "patch_size": 3}
    state["indices"] = {"buffer": str(TABLE), "format": "R16_UINT"}
    found = draw([hull, domain, show_parameter()], buffers, **state)["colour"]

    def plainly(passes):
        levels = "".join(f"gl_TessLevel{name} = first + {n};" for n, name in enumerate(factors))
        sources = {"vs": PLAIN_VERTEX, "hs": PLAIN_CONTROL % levels, "ds": PLAIN_DOMAIN % layout}
        modules = [
            Module(stage, glslang(stage, text), features=["tessellationShader"]) for stage, text in sources.items()
        ]
        passes[0].modules[:1], passes[0].attributes = (
            modules,
            [Attribute(0, "R32G32_SFLOAT", Buffer(points.tobytes()), 0, 8)],
        )

    wanted = draw([listed_vertices(2), show_parameter()], buffers, edit=plainly, **state)["colour"]
    assert len(np.unique(wanted)) > 50
    np.testing.assert_allclose(found, wanted, atol=1e-5)
