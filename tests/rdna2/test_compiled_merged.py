"""Culling, geometry, mesh, hull and domain programs in C, compiled by LLVM."""

import re
import subprocess

import numpy as np
import pytest

from rdna2.llvm import tool
from rdna2.programs import translate
from rdna2.state import DATA, PASSTHROUGH, TABLE, bits, buffer, job, listed_vertices, pixel, show_parameter
from rdna2.test_merged import FACTOR_RING, FAST_LAUNCH, GEOMETRY, PATCH_RING, TESSELLATION, ngg_regs
from shaderlift.frontends.elf import Elf
from shaderlift.runner.work import Attribute, Buffer, Module
from support.running import draw
from support.tools import glslang, spirv_text

SIZE = [64, 64]
S_BARRIER = 0xBF8A0000
INDICES = {"buffer": str(TABLE), "format": "R16_UINT"}
both_waves = pytest.mark.parametrize("wave", [32, 64])

PRELUDE = r"""
typedef unsigned uint;
typedef float vec4 __attribute__((ext_vector_type(4)));
typedef uint descriptor __attribute__((ext_vector_type(4)));
typedef struct { vec4 place, colour; } Vertex;
#define LDS static __attribute__((address_space(3), loader_uninitialized))
#define INLINE static inline __attribute__((always_inline))
#define SYSTEM uint s0, uint s1, uint s2, uint s3, uint s4, uint s5, uint s6, uint s7
#define IDS uint v0, uint v1, uint v2, uint v3, uint v4, uint v5, uint v6, uint v7, uint v8
#define AS_FLOAT(word) __builtin_bit_cast(float, word)
#define EXPORT(target, v, done) export(target, 15, (v).x, (v).y, (v).z, (v).w, done, 0)
#define DROPPED 0x80000000u
void init_exec(long) __asm("llvm.amdgcn.init.exec");
void export(int, int, float, float, float, float, _Bool, _Bool) __asm("llvm.amdgcn.exp.f32");
vec4 fetch(descriptor, uint index, uint, uint, int) __asm("llvm.amdgcn.struct.buffer.load.v4f32");
vec4 load(descriptor, uint, uint, int) __asm("llvm.amdgcn.raw.buffer.load.v4f32");
void store(vec4, descriptor, uint, uint, int) __asm("llvm.amdgcn.raw.buffer.store.v4f32");
void store_one(float, descriptor, uint, uint, int) __asm("llvm.amdgcn.raw.buffer.store.f32");

INLINE uint below(unsigned long mask) {
    uint low = __builtin_amdgcn_mbcnt_lo(mask, 0);
    return WAVE == 32 ? low : __builtin_amdgcn_mbcnt_hi(mask >> 32, low);
}
INLINE uint wave_index(uint s3) { return s3 >> 24 & 15; }
INLINE uint own_lane(uint s3) { return wave_index(s3) * WAVE + below(-1); }
INLINE _Bool has_vertex(uint s3) { return below(-1) < (s3 & 255); }
INLINE _Bool has_primitive(uint s3) { return below(-1) < (s3 >> 8 & 255); }
INLINE void meet(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
INLINE void allocate(uint s3, uint vertices, uint primitives) {
    if (wave_index(s3) == 0) __builtin_amdgcn_s_sendmsg(9, vertices | primitives << 12);
}
INLINE void export_primitive(uint word) { export(20, 1, AS_FLOAT(word), 0, 0, 0, 1, 0); }
INLINE void export_vertex(Vertex v) { EXPORT(12, v.place, 1); EXPORT(32, v.colour, 0); }
INLINE Vertex fetch_vertex(descriptor data, uint index, uint instance) {
    Vertex v = {fetch(data, index, 0, 0, 0), fetch(data, index, 16, 0, 0)};
    v.place.x += 0.125f * instance;
    v.colour.w = instance;
    return v;
}
"""

# Drops the primitives that `keeps` refuses, and packs the vertices that are left, as drivers do.
CULL = """
LDS vec4 places[128], colours[128];
LDS unsigned char used[128], moved[128], counts[4];
INLINE void cull(uint s2, uint s3, uint v0, uint v1, Vertex own) {
    uint lane = own_lane(s3), a = v0 & 0xffff, b = v0 >> 16, c = CORNERS == 3 ? v1 & 0xffff : a;
    if (has_vertex(s3)) places[lane] = own.place, colours[lane] = own.colour, used[lane] = 0;
    meet();
    _Bool kept = has_primitive(s3) && keeps(places[a], places[b], places[c], colours[a]);
    if (kept) used[a] = used[b] = used[c] = 1;
    meet();
    _Bool alive = has_vertex(s3) && used[lane];
    unsigned long mask = __builtin_amdgcn_ballot_w64(alive);
    if (below(-1) == 0) counts[wave_index(s3)] = __builtin_popcountl(mask);
    meet();
    uint total = 0, slot = below(mask);
    for (uint wave = 0; wave < s3 >> 28; wave++) {
        total += counts[wave];
        if (wave < wave_index(s3)) slot += counts[wave];
    }
    if (alive) places[slot] = own.place, colours[slot] = own.colour, moved[lane] = slot;
    meet();
    allocate(s3, total, total ? s2 >> 22 & 511 : 0);
    if (total && has_primitive(s3)) export_primitive(kept ? moved[a] | moved[b] << 10 | moved[c] << 20 : DROPPED);
    if (lane < total) export_vertex((Vertex){places[lane], colours[lane]});
}
"""


def clang(text, wave, *flags):
    target = ["--target=amdgcn-amd-amdpal", "-mcpu=gfx1030", "-nogpulib", *["-mwavefrontsize64"] * (wave == 64)]
    command = [tool("clang"), *target, "-O2", *flags, "-", "-o", "-"]
    done = subprocess.run(command, input=text, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def compiled(stage, source, wave, user, regs, **macros):
    """The job of `shader`. C cannot name a stage's calling convention, so that goes into the IR: `sN` is an SGPR."""
    flags = [
        "-S",
        "-emit-llvm",
        "-Xclang",
        "-disable-llvm-passes",
        "-fconvergent-functions",
        "-fno-discard-value-names",
    ]
    flags += [f"-D{name}={value}" for name, value in {"WAVE": wave, **macros}.items()]
    module = clang((PRELUDE + source).encode(), wave, *flags, "-x", "c").decode()
    convention = "amdgpu_hs" if stage == "hs" else "amdgpu_gs"
    module = re.sub(
        r"void (@shader\(.*)", lambda head: f"{convention} void " + re.sub(r"(%s\d)", r"inreg \1", head[1]), module
    )
    # LLVM would take a subgroup to be one wave, and drop its barriers.
    module = module.replace('"target-cpu"', '"amdgpu-flat-work-group-size"="1,128" "target-cpu"')
    file = Elf(clang(module.encode(), wave, "-c", "-x", "ir"))
    code = file.contents(file.section(".text"))
    assert (S_BARRIER in np.frombuffer(code, np.uint32)) == (not regs.get("VGT_SHADER_STAGES_EN", 0) & PASSTHROUGH)
    return job(stage, "", user, wave=wave, regs=regs) | {"code": code}


def scattered_triangles(count):
    """Vertices, in a shuffled order, and the indices of small triangles. Sums and areas of these are exact."""
    random = np.random.default_rng(5)
    corners = np.float32(random.uniform(0, 1, (count, 3, 8)))
    corners[..., :2] = (random.integers(-40, 36, (count, 1, 2)) + random.integers(-6, 7, (count, 3, 2))) / 64
    corners[..., 2:4] = 0.5, 1
    order = random.permutation(3 * count)
    return corners.reshape(-1, 8)[np.argsort(order)], np.uint16(order)


def check_three_instances(program, data, indices, triangles):
    """The picture must be that of `triangles`, drawn the plain way for each instance."""
    assert translate(program).reflection.host_stage == "ms"
    state = {"size": SIZE, "vertices": len(indices), "instances": 3, "indices": INDICES}
    found = draw([program, show_parameter(True)], {DATA: data, TABLE: indices}, **state)["colour"]
    listed = np.tile(np.float32(triangles).reshape(-1, 8), (3, 1))
    listed[:, 7] = np.repeat([0, 1, 2], len(listed) // 3)
    listed[:, 0] += 0.125 * listed[:, 7]
    wanted = draw([listed_vertices(2), show_parameter(True)], {DATA: listed}, size=SIZE, vertices=len(listed))["colour"]
    assert len(np.unique(wanted[..., 0])) > 30 and set(np.unique(wanted[..., 3])) == {-1, 0, 1, 2}
    np.testing.assert_array_equal(found, wanted)


BACK_FACES = """
INLINE _Bool keeps(vec4 a, vec4 b, vec4 c, vec4 colour) { return (b - a).x * (c - a).y > (b - a).y * (c - a).x; }
"""
CULLING_VERTEX = """
void shader(SYSTEM, descriptor s8, IDS) {
    init_exec(-1);
    Vertex own;
    if (has_vertex(s3)) own = fetch_vertex(s8, v5, v8);
    cull(s2, s3, v0, v1, own);
}"""


@both_waves
def test_culling_that_packs_vertices_over_several_waves_in_an_indexed_and_instanced_draw(wave):
    """A group takes 42 triangles. The second keeps none, nor does the third's first wave. The last is not full."""
    data, indices = scattered_triangles(160)
    indices[3 * 42 : 3 * 106] = indices[0]
    source = BACK_FACES + CULL + CULLING_VERTEX
    program = compiled("vs", source, wave, buffer(DATA, len(data), 32, 1), ngg_regs(0, 4), CORNERS=3)
    assert translate(program).reflection.guest["draw"]["primitives_per_group"] == 42
    triangles = data[indices].reshape(-1, 3, 8)
    first, second = (triangles[:, corner] - triangles[:, 0] for corner in (1, 2))
    check_three_instances(program, data, indices, triangles[first[:, 0] * second[:, 1] > first[:, 1] * second[:, 0]])


# Primitive n emits a strip of n % 5 vertices: its corners, and then the fourth of their parallelogram.
STRIPS = """
LDS vec4 ring[2 * 96], places[128], colours[128];
LDS unsigned char lengths[32];
void shader(SYSTEM, descriptor s8, IDS) {
    init_exec(-1);
    uint lane = own_lane(s3), vertices = s2 >> 12 & 511;
    if (has_vertex(s3)) {
        Vertex own = fetch_vertex(s8, v5, v8);
        ring[2 * lane] = own.place, ring[2 * lane + 1] = own.colour;
    }
    meet();
    if (has_primitive(s3)) {
        uint a = (v0 & 0xffff) / 4, b = (v0 >> 16) / 4, c = (v1 & 0xffff) / 4;
        lengths[lane] = v2 % 5;
        for (uint n = 0; n < v2 % 5; n++) {
            uint corner = n == 0 ? a : n == 1 ? b : c;
            places[4 * lane + n] = n < 3 ? ring[corner] : ring[b] + ring[c] - ring[a];
            colours[4 * lane + n] = ring[corner + 1];
        }
    }
    meet();
    allocate(s3, vertices, vertices);
    if (lane < vertices) {
        export_primitive(lane % 4 + 2 < lengths[lane / 4] ? lane | lane + 1 << 10 | lane + 2 << 20 : DROPPED);
        export_vertex((Vertex){places[lane], colours[lane]});
    }
}"""


@both_waves
def test_a_geometry_shader_that_emits_in_a_loop_in_an_indexed_and_instanced_draw(wave):
    data, indices = scattered_triangles(150)
    regs = ngg_regs(GEOMETRY, 4, 96, 32, VGT_GS_MAX_VERT_OUT=4, VGT_GS_OUT_PRIM_TYPE=2, VGT_ESGS_RING_ITEMSIZE=8)
    program = compiled("gs", STRIPS, wave, buffer(DATA, len(data), 32, 1), regs)
    strips = [[a, b, c, b + c - a][: n % 5] for n, (a, b, c) in enumerate(data[indices].reshape(-1, 3, 8))]
    check_three_instances(program, data, indices, [strip[n : n + 3] for strip in strips for n in range(len(strip) - 2)])


# Group g lights the pixels of row g whose cell is positive, with a triangle each. An atomic hands out the triangles.
CELLS = """
LDS uint count, columns[40];
void shader(SYSTEM, descriptor s8, IDS) {
    init_exec(-1);
    uint lane = own_lane(s3), row = __builtin_amdgcn_readfirstlane(v5);
    if (lane == 0) count = 0;
    meet();
    if (lane < 120 && lane % 3 == 0 && fetch(s8, 40 * row + lane / 3, 0, 0, 0).x > 0)
        columns[__scoped_atomic_fetch_add(&count, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP)] = lane / 3;
    meet();
    uint total = count;
    allocate(s3, 3 * total, total);
    if (lane < total) {
        export_primitive(3 * lane | 3 * lane + 1 << 10 | 3 * lane + 2 << 20);
        vec4 cell = fetch(s8, 40 * row + columns[lane], 0, 0, 0);
        EXPORT(33, cell, 0);
    }
    if (lane < 3 * total) {
        float x = columns[lane / 3] + (lane % 3 == 1 ? 1.25f : 0), y = row + (lane % 3 == 2 ? 1.25f : 0);
        export_vertex((Vertex){{x / 32 - 1, y / 4 - 1, 0.5f, 1}, {x, y, 0, 0}});
    }
}"""


@both_waves
def test_a_native_mesh_shader_that_counts_its_primitives_as_it_runs(wave):
    """One row is empty and one is full. The colour is two channels of the vertices and two of the primitive."""
    cells = np.float32(np.random.default_rng(4).uniform(-1, 1, (8, 40, 4)))
    cells[2, :, 0], cells[5, :, 0] = -1, 1
    regs = {"VGT_GS_MAX_VERT_OUT": 120, "VGT_GS_OUT_PRIM_TYPE": 2, "SPI_VS_OUT_CONFIG": 1 << 8}
    program = compiled("ms", CELLS, wave, buffer(DATA, 320, 16, 1), ngg_regs(GEOMETRY | FAST_LAUNCH, 1, 1, 1, **regs))
    body = """v_interp_p1_f32 v4, v0, attr0.x; v_interp_p2_f32 v4, v1, attr0.x; v_interp_p1_f32 v5, v0, attr0.y
        v_interp_p2_f32 v5, v1, attr0.y; v_interp_mov_f32 v6, p0, attr1.x; v_interp_mov_f32 v7, p0, attr1.y
        exp mrt0 v4, v5, v6, v7 done vm"""
    shown = pixel(body, [0, 1], regs={"SPI_PS_IN_CONTROL": 1 | 1 << 9})
    found = draw([program, shown], {DATA: cells}, size=[64, 8], vertices=8)["colour"]
    y, x = np.mgrid[:8, :40] + 0.5
    wanted = np.full((8, 64, 4), -1.0)
    wanted[:, :40] = np.where(cells[..., :1] > 0, np.dstack([x, y, cells[..., :2]]), -1)
    np.testing.assert_allclose(found, wanted, atol=1e-4)


# A point is x, y, a factor and a shade. The ring has each corner of all patches together, and then their constants.
HULL = """
LDS vec4 points[3 * PATCHES];
void shader(SYSTEM, descriptor s8, descriptor s12, descriptor s16, IDS) {
    init_exec(-1);
    if (has_vertex(s3)) points[v3] = fetch(s8, v2, 0, 0, 0) + (vec4){0, v5, v5, 0};
    meet();
    if (!has_primitive(s3)) return;
    uint patch = v1 & 255, corner = v1 >> 8 & 31;
    vec4 first = points[3 * patch], own = points[3 * patch + corner];
    store(corner ? own - first : own, s12, 16 * (corner * PATCHES + patch), s2, 0);
    if (corner) return;
    store((vec4){v0, first.w, 0, 0}, s12, 16 * (3 * PATCHES + patch), s2, 0);
    for (uint n = 0; n < FACTORS; n++)
        store_one(n < 3 ? points[3 * patch + n].z : 2 + v0 % 3, s16, 4 * (FACTORS * patch + n), s4, 0);
}"""
DARK_PATCHES = "INLINE _Bool keeps(vec4 a, vec4 b, vec4 c, vec4 colour) { return colour.w > 0; }"
DOMAIN = """
void shader(SYSTEM, descriptor s8, IDS) {
    init_exec(-1);
    Vertex own;
    if (has_vertex(s3)) {
        vec4 ring[4], u = AS_FLOAT(v5), v = AS_FLOAT(v6);
        for (uint n = 0; n < 4; n++) ring[n] = load(s8, 16 * (n * PATCHES + v7), s4, 0);
        vec4 at = __builtin_elementwise_fma(v, ring[2], __builtin_elementwise_fma(u, ring[1], ring[0]));
        own = (Vertex){{at.x, at.y, 0.5f, 1}, {u.x * u.x, v.x * v.x, (ring[3].x + v8) / 128, ring[3].y}};
    }
#if CULLING
    cull(s2, s3, v0, v1, own);
#else
    allocate(s3, s2 >> 12 & 511, s2 >> 22 & 511);
    if (has_primitive(s3)) export_primitive(v0);
    if (has_vertex(s3)) export_vertex(own);
#endif
}"""
PLAIN_VERTEX = """layout(location = 0) in vec4 given; layout(location = 0) out vec4 point;
    void main() { point = given + vec4(0, gl_InstanceIndex, gl_InstanceIndex, 0); }"""
PLAIN_CONTROL = """layout(vertices = 3) out; layout(location = 0) in vec4 point[]; layout(location = 0) out vec4 made[];
    void main() {
        made[gl_InvocationID] = point[gl_InvocationID] - (gl_InvocationID == 0 ? vec4(0) : point[0]);
        vec4 factors = vec4(point[0].z, point[1].z, point[2].z, 2 + gl_PrimitiveID %% 3);
        if (%d == 1 && point[0].w <= 0) factors = vec4(0);
        %s
    }"""
PLAIN_DOMAIN = """layout(%s) in; layout(location = 0) in vec4 made[]; layout(location = 0) out vec4 colour;
    void main() {
        precise vec4 at = fma(gl_TessCoord.yyyy, made[2], fma(gl_TessCoord.xxxx, made[1], made[0]));
        gl_Position = vec4(at.xy, 0.5, 1);
        colour = vec4(gl_TessCoord.xy * gl_TessCoord.xy, gl_PrimitiveID / 64.0, made[0].w);
    }"""


@both_waves
@pytest.mark.parametrize("culling", [0, 1], ids=["plain", "culling"])
@pytest.mark.parametrize(
    ("mode", "layout", "factors", "corners"),
    [
        (0x20, "isolines", ["Outer[1]", "Outer[0]"], 2),
        (0x41, "triangles, cw", ["Outer[0]", "Outer[1]", "Outer[2]", "Inner[0]"], 3),
    ],
    ids=["isolines", "triangles"],
)
def test_hull_and_domain_programs_in_an_indexed_and_instanced_draw(mode, layout, factors, corners, culling, wave):
    """32 patches in groups of 24, held against the same tessellation in GLSL."""
    random = np.random.default_rng(6)
    origins = np.stack(np.mgrid[:8, :4], -1).reshape(32, 1, 2) / 4 - 1
    places = origins + (np.array([[1, 1], [26, 1], [1, 26]]) + random.integers(0, 5, (32, 3, 2))) / 128 + 1 / 1024
    listed = np.float32(np.dstack([places, random.integers(1, 5, (32, 3)), random.uniform(-0.5, 1, (32, 3))]))
    order = np.uint16(random.permutation(96))
    points = listed.reshape(96, 4)[np.argsort(order)]
    regs = {"VGT_LS_HS_CONFIG": 24 | 3 << 8 | 3 << 14, "VGT_TF_PARAM": mode, "VGT_TF_MEMORY_BASE": FACTOR_RING >> 8}
    regs |= {"VGT_HOS_MAX_TESS_LEVEL": bits(8)[0], "SPI_SHADER_PGM_RSRC2_HS": 3 << 18}
    rings = [*buffer(PATCH_RING, 0x18000), *buffer(FACTOR_RING, 2048)]
    hull = compiled("hs", HULL, wave, [*buffer(DATA, 96, 16, 1), *rings], regs, PATCHES=24, FACTORS=len(factors))
    regs = regs | ngg_regs(TESSELLATION | (0 if culling else PASSTHROUGH), 9)
    source = DARK_PATCHES + CULL + DOMAIN
    domain = compiled("ds", source, wave, rings[:4], regs, PATCHES=24, CORNERS=corners, CULLING=culling)
    assert translate(domain).reflection.host_stage == ("ms" if culling else "ds")
    buffers = {DATA: points, TABLE: order, PATCH_RING: 0x18000, FACTOR_RING: 2048}
    state = {"size": SIZE, "vertices": 96, "instances": 2, "topology": "patches", "patch_size": 3, "indices": INDICES}
    found = draw([hull, domain, show_parameter()], buffers, **state)["colour"]

    def plainly(passes):
        levels = "".join(f"gl_TessLevel{name} = factors[{n}];" for n, name in enumerate(factors))
        sources = {"vs": PLAIN_VERTEX, "hs": PLAIN_CONTROL % (culling, levels), "ds": PLAIN_DOMAIN % layout}
        passes[0].modules[:1] = [
            Module(stage, glslang(stage, text), features=["tessellationShader"]) for stage, text in sources.items()
        ]
        passes[0].attributes = [Attribute(0, "R32G32B32A32_SFLOAT", Buffer(points.tobytes()), 0, 16)]

    wanted = draw([listed_vertices(2), show_parameter()], buffers, edit=plainly, **state)["colour"]
    assert len(np.unique(wanted[..., 0])) > 50
    np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_a_mesh_shader_of_several_subgroups_waits_only_as_a_workgroup():
    """NVIDIA's driver mishandles a subgroup's barrier there, which lavapipe cannot show."""
    program = compiled("vs", BACK_FACES + CULL + CULLING_VERTEX, 32, buffer(DATA, 3, 32, 1), ngg_regs(0, 4), CORNERS=3)
    text = spirv_text(translate(program, subgroup=32).output)
    assert set(re.findall(r"OpControlBarrier (\S+)", text)) == {"%uint_2"}
