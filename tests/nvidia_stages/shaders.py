"""Small NVIDIA graphics shaders for tests: program headers, a triangle that covers the target, and textures."""

import struct

import numpy as np

import shaderlift
from maxwell.assembler import assemble
from support.running import dispatch, draw

FLAT, PERSPECTIVE, LINEAR = 1, 2, 3
RGBA = "R32G32B32A32_SFLOAT"
Y, X = np.mgrid[:4, :4]
_TYPES = {"vs": 1, "hs": 2, "ds": 3, "gs": 4, "ps": 5}


def words(*vectors):
    """The addresses of all four components of each vector."""
    return [first + 4 * component for first in vectors for component in range(4)]


def header(stage, inputs=(), outputs=(), colours=0xF, fields=None, size=0x50):
    """A fragment shader's `inputs` map a location to its interpolation; any other's list addresses.

    `fields` maps the number of a bit to the value that starts there.
    """
    bits = (2 if stage == "ps" else 1) | (3 if size == 0x50 else 4) << 5 | _TYPES[stage] << 10
    if stage == "ps":
        bits |= colours << 576 | sum(mode * 0x55 << 192 + 8 * location for location, mode in dict(inputs).items())
    else:
        bits |= sum(1 << 160 + at // 4 for at in inputs) | sum(1 << 400 + at // 4 for at in outputs)
    return (bits | sum(value << bit for bit, value in (fields or {}).items())).to_bytes(size, "little")


def job(stage, source, head=None, **fields):
    """`head` has the arguments of `header`."""
    code = (b"" if stage == "cs" else header(stage, **head or {})) + assemble(source + "\nEXIT")
    return {"isa": "maxwell", "stage": stage, "code": code, **fields}


def translate(fields, **more):
    fields = fields | more
    return shaderlift.translate(fields.pop("code"), shaderlift.Job(**fields))


def bits(number):
    return hex(struct.unpack("<I", struct.pack("<f", number))[0])


def load(first, *values):
    """Instructions that put floats and integers in the registers from `first` on."""
    texts = [bits(value) if isinstance(value, float) else hex(value & 0xFFFFFFFF) for value in values]
    return "".join(f"MOV32I R{first + index}, {text}\n" for index, text in enumerate(texts))


PASS_ON = "ALD.128 R0, a[0x80]; AST.128 a[0x70], R0; ALD.128 R4, a[0x90]; AST.128 a[0x80], R4\n"


def vertex(source="", outputs=(), **fields):
    """Passes on the position and location 0, which are also in R0 and R4, and then runs `source`."""
    head = {"inputs": words(0x80, 0x90), "outputs": [*words(0x70, 0x80), *outputs]}
    return job("vs", PASS_ON + source, head, **fields)


# w in R20, the texture coordinates of the pixel's centre in R16 and R17, and its column and row in R18 and R19.
PROLOGUE = """
IPA.PASS R20, a[0x7c], RZ; MUFU.RCP R20, R20; IPA R16, a[0x80], R20; IPA R17, a[0x84], R20
IPA.PASS R18, a[0x70], RZ; F2I.S32.F32.TRUNC R18, R18; IPA.PASS R19, a[0x74], RZ; F2I.S32.F32.TRUNC R19, R19
"""


def fragment(source, head=None, **fields):
    head = head or {}
    return job("ps", PROLOGUE + source, head | {"inputs": {0: PERSPECTIVE} | head.get("inputs", {})}, **fields)


def triangle(w=(1, 1, 1), z=0.5):
    """A position and then (u, v, 2, 3) for each vertex. With equal w, u and v run from 0 to 1 over the target."""
    corners = [(-1, -1), (3, -1), (-1, 3)]
    rows = [[x * s, y * s, z * s, s, (x + 1) / 2, (y + 1) / 2, 2, 3] for (x, y), s in zip(corners, w, strict=True)]
    return np.array(rows, np.float32)


def unclipped(mesh):
    """The same picture from a triangle within the viewport, for tests that would see the seams that clipping makes."""
    mesh = mesh.copy()
    mesh[:, :2] = (mesh[:, :2] - mesh[:, 3:4]) / 2
    return {"mesh": mesh, "viewports": [[0, 0, 8, 8]]}


def render(jobs, buffers=None, textures=(), samplers=(), mesh=None, **state):
    """A lone job is a fragment shader. `buffers` maps a slot to its contents, or is a case's list."""
    jobs = [vertex(), jobs] if isinstance(jobs, dict) else jobs
    mesh = triangle() if mesh is None else mesh
    attributes = [
        {"location": index, "format": RGBA, "buffer": "mesh", "offset": 16 * index, "stride": 32} for index in range(2)
    ]
    if not isinstance(buffers, list):
        buffers = [{"name": slot, "bind": slot, "file": data} for slot, data in (buffers or {}).items()]
    state = {"attributes": attributes, "vertices": len(mesh), **state}
    return draw(jobs, [*buffers, {"name": "mesh", "file": mesh}], textures, samplers, **state)


def paint(source, *arguments, head=None, fields=None, **state):
    """The 4 x 4 colours that a fragment shader gives."""
    return render(fragment(source, head, **fields or {}), *arguments, **state)["colour"]


OUTPUT_ADDRESS = 0x1_0000_0000


def compute(source, textures=(), samplers=(), buffers=(), results=4, **fields):
    """Runs one thread. Its first registers come back as `out`, beside the textures and buffers."""
    stores = "".join(f"STG.E [R30+{4 * index:#x}], R{index}\n" for index in range(results))
    code = job("cs", f"{source}\nMOV R30, c[0x0][0x310]; MOV R31, c[0x0][0x314]\n{stores}", **fields)
    driver = np.zeros(256, np.uint32)
    driver[0xC4:0xC7] = OUTPUT_ADDRESS & 0xFFFFFFFF, OUTPUT_ADDRESS >> 32, 64
    own = [{"name": "c0", "bind": "c0", "file": driver}, {"name": "out", "address": OUTPUT_ADDRESS, "size": 64}]
    found = dispatch(code, [*own, *buffers], textures=textures, samplers=samplers)
    return found | {"out": found["out"][:results]}


def texels(*shape, first=0):
    """Four channels for each texel, all different."""
    return np.arange(first, first + 4 * np.prod(shape), dtype=np.float32).reshape(*shape, 4)


def texture(bind, data, kind="2d", texel=RGBA, sampler="nearest", **more):
    """`data` is (layers, rows, columns, channels), less the leading ones, or a list of those for several levels."""
    levels = data if isinstance(data, list) else [data]
    size = [*levels[0].shape[-2::-1], 1, 1][:3]
    if kind == "1darray":
        size = [size[0], 1, size[1]]
    entry = {"name": bind, "bind": bind, "type": kind, "format": texel, "size": size, "levels": len(levels)}
    return (
        entry
        | {"file": b"".join(level.tobytes() for level in levels)}
        | ({"sampler": sampler} if sampler else {})
        | more
    )


def image(bind, data, kind="2d", texel=RGBA):
    return texture(bind, data, kind, texel, None)


NEAREST = [{"name": "nearest", "filter": "nearest", "mip": "nearest", "wrap": "repeat"}]


def support(*scales, fragment_count=0):
    """A support buffer for a 4 x 4 viewport; `scales` start at `render_scale[0]`, and the rest are 1."""
    rows = np.zeros((87, 4), np.float32)
    rows[10, :2] = 4
    rows[12:85, 0] = 1
    rows[12 : 12 + len(scales), 0] = scales
    rows.view(np.uint32)[11, 0] = fragment_count
    return rows


def channels(*planes):
    return np.stack(np.broadcast_arrays(*planes, X)[:-1], -1)


def same(got, want):
    np.testing.assert_array_equal(got, np.broadcast_to(want, np.shape(got)))


def close(got, want, tolerance=1e-5):
    np.testing.assert_allclose(got, np.broadcast_to(want, np.shape(got)), atol=tolerance, rtol=0)
