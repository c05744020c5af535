"""Damage to jobs, cases and text."""

import re
from functools import cache

from fuzzing.machine_code import EDGES
from shaderlift.job_fields import PARSERS

_ODD = [
    None,
    True,
    "",
    "0x10",
    "PS",
    "\0",
    "é\ud800",
    -1,
    1.5,
    float("inf"),
    float("nan"),
    2**64,
    [],
    [[]],
    {},
    {"": 0},
]
_REGISTERS = ["VGT_PRIMITIVE_TYPE", "PA_CL_VTE_CNTL", "VGT_GS_INSTANCE_CNT", "SPI_BARYC_CNTL", "SPI_VS_OUT_CONFIG"]
_FLAGS = [name for name in PARSERS if PARSERS[name] is PARSERS["reduced"]]
_SHAPES = ["1d", "1darray", "buffer", "2d", "2darray", "2dms", "2dmsarray", "3d", "cube", "cubearray"]
# Values that a field takes, though a shader may not.
_SETTINGS = {name: [False, True] for name in _FLAGS} | {
    "stage": ["vs", "hs", "ds", "gs", "ps", "cs"],
    "abi": ["nvn", "deko3d", "cuda"],
    "inputs_written": [[], [0], [1, 2]],
    "input_components": [[1], [4, 4, 4], [0, 2]],
    "banks": [[], [0, 1], list(range(18))],
    "tex": [dict.fromkeys(range(40), shape) for shape in _SHAPES],
    "img": [{slot: {"type": shape, "fmt": "R32Uint"} for slot in range(40)} for shape in _SHAPES],
    "attr": [{0: "sint", 1: "uint"}],
    "fout": [{0: "sint"}, {0: "uint", 1: "uint"}],
    "local": [[1], [7, 3, 2], [1024]],
    "shared": [4, 65536],
    "local_memory": [0, 4096],
    "array_length": [2, 1000],
    "topology": ["points", "lines_adjacency", "triangles"],
    "tess": [{"domain": "isolines"}, {"domain": "quads", "spacing": "fractional_odd", "output": "points"}],
    "wave": [32, 64],
    "processor": ["gfx1013", "gfx1030"],
    "part": ["vertex", "control", "capture"],
    "channels": [{0: "bgra"}, {0: "a001", 1: "rrr1"}],
    "second_source": ["export", "alpha"],
    "alpha_test": [{"compare": "less", "ref": 0.5}, {"compare": "never"}],
    "origin": ["lower_left"],
    "depth_range": ["minus_one_to_one"],
    "bgra": [[0], [0, 1]],
    "xfb": [[{"location": 0, "stride": 16}], [{"semantic": "SV_Position", "count": 2, "stride": 32}]],
    "raster_stream": [1],
    "samples": [1, 4],
    "sbuf_align": [4, 256],
    "uniform_buffers": [1, 12],
    "storage_buffers": [1, 8],
    "gather_bias": [8],
    "subgroup": [1, 4, 8, 16, 64, 128],
    "subgroup_stages": [[], ["cs", "ps"]],
    "denormals": [[], [16, 64]],
    "flush_denormals": ["asked", "never"],
}
_SETTING_NAMES = list(_SETTINGS)


def settings(rng, count):
    return {name: rng.choice(_SETTINGS[name]) for name in rng.choices(_SETTING_NAMES, k=count)}


def damaged(value, rng):
    """A copy of a JSON value with one thing in it changed or dropped."""
    if value and isinstance(value, (dict, list)) and rng.random() < 0.9:
        copy, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.1:
            del copy[key]
        else:
            copy[key] = damaged(value[key], rng)
        return copy
    if isinstance(value, int) and rng.random() < 0.7:
        return rng.choice(EDGES)
    if value and isinstance(value, str) and rng.random() < 0.5:
        at = rng.randrange(len(value))
        return value[:at] + rng.choice(["", "0", "f", "X", " ", "9999"]) + value[at + 1 :]
    return rng.choice(_ODD)


def _flipped(data, count, rng):
    copy = bytearray(data)
    for _ in range(count if data else 0):
        copy[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    return bytes(copy)


def rdna2_state(fields, rng):
    """Other descriptors, registers and user data."""
    registers = dict(fields.get("regs", {}))
    for name in rng.choices([*registers, *_REGISTERS], k=rng.choice([0, 1, 4])):
        registers[name] = registers.get(name, 0) ^ rng.choice([1 << rng.randrange(32), rng.getrandbits(32)])
    memory = [each | {"data": _flipped(each["data"], rng.choice([1, 8, 60]), rng)} for each in fields.get("memory", [])]
    user_data = fields.get("user_data", [])[: rng.choice([99, 99, 99, 1])]
    return fields | {"regs": registers, "memory": memory, "user_data": user_data}


@cache
def _tokens(source):
    return re.findall(r"\w+|\W", source)


def text(source, rng):
    tokens = _tokens(source)
    mutant = tokens.copy()
    for _ in range(rng.randint(1, 3)):
        odd = rng.choice(["", "-1", "9" * 30, "case", "routine", "[7]", "[" * 2000])
        mutant[rng.randrange(len(tokens))] = rng.choice(tokens) if rng.random() < 0.8 else odd
    return "".join(mutant)
