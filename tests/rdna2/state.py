"""Descriptors, and the jobs and guest state of assembled programs that use them."""

import numpy as np

from rdna2.programs import assemble
from support.running import dispatch, draw

OUTPUT, TABLE, DATA = 0x11_0000_0000, 0x20_0000_0100, 0x30_0000_0400
IMAGES = 0x40_0000_0000
TYPES = ["1d", "2d", "3d", "cube", "1darray", "2darray", "2dms", "2dmsarray"]
FORMATS = {
    "R8_UNORM": 1,
    "R16_SINT": 12,
    "R32_UINT": 20,
    "R32_SFLOAT": 22,
    "D32_SFLOAT": 22,
    "R8G8B8A8_UNORM": 56,
    "R8G8B8A8_UINT": 60,
    "R32G32B32A32_SFLOAT": 77,
    "BC1_RGBA_UNORM_BLOCK": 169,
}
NGG, PASSTHROUGH = 0x2000, 0x2000000


def pointer(address):
    return [address & 0xFFFFFFFF, address >> 32]


def bits(*floats):
    return [int(word) for word in np.float32(floats).view(np.uint32)]


def words(*parts):
    return np.array([word for part in parts for word in part], np.uint32)


def selectors(swizzle):
    return sum("01??xyzw".index(letter) << 3 * index for index, letter in enumerate(swizzle))


def buffer(address, records, stride=0, mode=3, format=22, swizzle="xyzw", interleave=None, add_lane=False):
    word1 = address >> 32 | stride << 16 | (interleave is not None) << 31
    word3 = selectors(swizzle) | format << 12 | (interleave or 0) << 21 | add_lane << 23 | 1 << 24 | mode << 28
    return [address & 0xFFFFFFFF, word1, records, word3]


def texture(number, texels, format="R32_SFLOAT", type="2d", size=None, levels=1):
    """A case's texture. Without a size, `texels` has the shape ([layers,] height, width)."""
    size = size or [*np.shape(texels)[::-1], 1][:3]
    entry = {"name": f"t{number}", "type": type, "format": format, "size": list(size), "levels": levels}
    return entry | {"address": IMAGES + (number << 16), "file": np.asarray(texels)}


def image(entry, swizzle="xyzw", type=None, format=None):
    """The T# of all of a texture."""
    width, height, depth = (extent - 1 for extent in entry["size"])
    kind = 8 + TYPES.index(type or entry["type"].replace("cubearray", "cube"))
    number = FORMATS[entry["format"]] if format is None else format
    return [
        entry["address"] >> 8 & 0xFFFFFFFF,
        entry["address"] >> 40 | number << 20 | (width & 3) << 30,
        width >> 2 | height << 14 | 1 << 31,
        selectors(swizzle) | (entry["levels"] - 1) << 16 | kind << 28,
        *(depth, 0, 0, 0),
    ]


def sampler(wrap=2, linear=False, compare=0, unnormalized=False):
    return [wrap * 0x49 | compare << 12 | unnormalized << 15, 0xFFF000, linear * 0x500000 | 1 << 26, 0]


def job(stage, text, user=(), memory=None, wave=32, processor="gfx1030", regs=None, **fields):
    regions = [{"address": hex(address), "file": data.tobytes()} for address, data in (memory or {}).items()]
    code = assemble(text + "\ns_endpgm", wave, processor)
    described = {"isa": "rdna2", "stage": stage, "code": code, "wave": wave, "processor": processor}
    return described | {"user_data": list(user), "regs": regs or {}, "memory": regions, **fields}


def compute_job(body, user=(), tables=None, threads=8, results=1, **fields):
    """User data starts at s4, and `OUT k, register` stores result k of thread v0."""
    text = f"""
        .macro OUT index, register
        v_mov_b32 v63, \\register
        buffer_store_dword v63, v62, s[96:99], 0 offen offset:4 * \\index
        .endm
        s_mov_b64 s[96:97], s[0:1]; s_mov_b64 s[98:99], s[2:3]
        v_mul_u32_u24 v62, {4 * results}, v0
        {body}
    """
    user = [*buffer(OUTPUT, 4 * results * threads), *user]
    return job("cs", text, user, tables, local=[threads, 1, 1], **fields)


def compute(body, user=(), tables=None, memory=None, textures=(), threads=8, results=1, host=None, **fields):
    """A row of results for each thread, and all memory and textures afterwards. The job sees only `tables`."""
    described = compute_job(body, user, tables, threads, results, **fields)
    buffers = {OUTPUT: 4 * results * threads, **(tables or {}), **(memory or {})}
    found = dispatch(described, buffers, textures=textures, **(host or {}))
    return found[OUTPUT].reshape(threads, results), found


def ngg_vertex(body, user=(), regs=None, **fields):
    """A vertex program of the console's shape: one wave of 64, which passes its primitives through."""
    text = f"""
        s_and_b32 s1, s3, 0xff; s_bfe_u32 s6, s3, 0x80008
        s_lshl_b32 vcc_hi, s6, 12; s_or_b32 m0, vcc_hi, s1; s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
        s_sub_i32 vcc_hi, 64, s6; s_lshr_b64 exec, -1, vcc_hi
        exp prim v0, off, off, off done
        s_sub_i32 vcc_lo, 64, s1; s_lshr_b64 exec, -1, vcc_lo
        {body}
    """
    return job("vs", text, user, wave=64, regs={"VGT_SHADER_STAGES_EN": NGG | PASSTHROUGH, **(regs or {})}, **fields)


def listed_vertices(count=1, regs=None, more="", **fields):
    """A program that reads `count` vectors for each vertex from DATA: the position, and then the parameters."""
    body = "".join(
        f"buffer_load_dwordx4 v[{10 + 4 * n}:{13 + 4 * n}], v5, s[8:11], 0 idxen offset:{16 * n}\n"
        for n in range(count)
    )
    for n in range(count):
        target = f"param{n - 1}" if n else "pos0"
        body += f"exp {target} " + ", ".join(f"v{10 + 4 * n + channel}" for channel in range(4)) + "\n"
    return ngg_vertex(body + more, buffer(DATA, 1000, 16 * count, mode=1), regs, **fields)


def pixel(body, inputs=(0,), enabled=2, regs=None, **fields):
    """`inputs` are the attributes' SPI_PS_INPUT_CNTL."""
    controls = {f"SPI_PS_INPUT_CNTL_{number}": control for number, control in enumerate(inputs)}
    regs = {"SPI_PS_INPUT_ENA": enabled, "SPI_PS_IN_CONTROL": len(inputs), **controls, **(regs or {})}
    return job("ps", body, regs=regs, **fields)


def show_parameter(flat=False, **fields):
    """A pixel program whose colour is parameter 0."""
    steps = [
        f"v_interp_p1_f32 v{4 + n}, v0, attr0.{channel}; v_interp_p2_f32 v{4 + n}, v1, attr0.{channel}"
        for n, channel in enumerate("xyzw")
    ]
    return pixel(";".join([*steps, "exp mrt0 v4, v5, v6, v7 done vm"]), [0x400 * flat], **fields)


COVERING = np.float32([[-1, -1, 0.5, 1], [3, -1, 0.5, 1], [-1, 3, 0.5, 1]])


def shade(pixel_job, parameters=(), positions=COVERING, memory=None, **state):
    """Draws one triangle, by default over the whole target. Each parameter has a row for each vertex."""
    data = np.hstack([np.float32(positions), *(np.float32(rows) for rows in parameters)])
    return draw([listed_vertices(1 + len(parameters)), pixel_job], {DATA: data, **(memory or {})}, **state)
