"""ptxas compiles PTX's video instructions, and their meanings here follow the PTX manual."""

import operator
import random

from maxwell.kernels import check, clamp, signed
from maxwell.ptx import check_ptx

OPERATIONS = {
    "vadd": operator.add,
    "vsub": operator.sub,
    "vabsdiff": lambda x, y: abs(x - y),
    "vmin": min,
    "vmax": max,
    "vshl.clamp": lambda x, y: x << min(y, 32),
    "vshl.wrap": lambda x, y: x << y % 32,
    "vshr.clamp": lambda x, y: x >> min(y, 32),
    "vshr.wrap": lambda x, y: x >> y % 32,
}
PARTS = {"": (0, 32), ".b0": (0, 8), ".b1": (8, 8), ".b2": (16, 8), ".b3": (24, 8), ".h0": (0, 16), ".h1": (16, 16)}
SECOND = {".add": operator.add, ".min": min, ".max": max}
TYPES = [".u32", ".s32"]


def part(word, selector, kind):
    start, bits = PARTS[selector]
    return signed(word >> start, bits) if kind == ".s32" else word >> start & (1 << bits) - 1


def selectors(rng):
    return [rng.choice([*PARTS, "", "", "", ""]) for _ in range(2)]


def scalar(rng, name):
    operation, dot, mode = name.partition(".")
    result, x_type, y_type = rng.choice(TYPES), rng.choice(TYPES), ".u32" if mode else rng.choice(TYPES)
    (x_part, y_part), saturates = selectors(rng), rng.choice(["", ".sat"])
    second, merge = rng.choice(
        [("", ""), *((name, "") for name in SECOND), *(("", to) for to in (".b0", ".b2", ".h0", ".h1"))]
    )

    def meaning(a, b, c, d):
        x = OPERATIONS[name](part(a, x_part, x_type), part(b, y_part, y_type))
        start, bits = PARTS[merge]
        if saturates:
            x = clamp(x, bits, result == ".s32")
        mask = (1 << bits) - 1 << start
        return SECOND[second](x, part(c, "", result)) if second else c & ~mask | x << start & mask

    head = f"{operation}{result}{x_type}{y_type}{saturates}{dot}{mode}{second}"
    return f"{head} r{merge}, a{x_part}, b{y_part}{', c' if second or merge else ''};", meaning


def multiply_add(rng):
    x_type, y_type, (x_part, y_part) = rng.choice(TYPES), rng.choice(TYPES), selectors(rng)
    saturates, scale = rng.choice(["", ".sat"]), rng.choice([0, 7, 15])
    plus_one, negate, subtract = rng.choice([("", "", ""), (".po", "", ""), ("", "-", ""), ("", "", "-")])
    result = ".s32" if ".s32" in (x_type, y_type) or negate or subtract else ".u32"

    def meaning(a, b, c, d):
        product, addend = part(a, x_part, x_type) * part(b, y_part, y_type), part(c, "", result)
        x = (-product if negate else product) + (-addend if subtract else addend) + bool(plus_one) >> scale
        return clamp(x, 32, result == ".s32") if saturates else x

    head = f"vmad{result}{x_type}{y_type}{plus_one}{saturates}{f'.shr{scale}' if scale else ''}"
    return f"{head} r, {negate}a{x_part}, b{y_part}, {subtract}c;", meaning


def comparison(rng):
    x_type, y_type, (x_part, y_part) = rng.choice(TYPES), rng.choice(TYPES), selectors(rng)
    name = rng.choice(["lt", "le", "gt", "ge", "eq", "ne"])
    return (
        f"vset{x_type}{y_type}.{name}.add r, a{x_part}, b{y_part}, c;",
        lambda a, b, c, d: getattr(operator, name)(part(a, x_part, x_type), part(b, y_part, y_type)) + c,
    )


def test_the_scalar_video_instructions():
    rng = random.Random(5)
    made = [scalar(rng, name) for name in OPERATIONS for _ in range(12)]
    check_ptx(dict(made + [make(rng) for make in (multiply_add, comparison) for _ in range(24)]))


def test_forms_that_ptxas_does_not_make():
    def distance(x, y):
        return abs(signed(x, 8) - (y & 255))

    check(
        {
            "VADD.UD.U32.U16.PO R0, R4, 0xfffe, RZ": lambda a, b, c, d: a + 0xFFFF,
            "VMNMX.S16.S16.MX R0, R4.H1, -0x5, RZ": lambda a, b, c, d: max(signed(a >> 16, 16), -5),
            "VSETP.GE.U32.S8.AND P0, P1, R4, R5.B3, PT; P2R R0, PR, RZ, 0x3": lambda a, b, c, d: (
                2 - (a >= signed(b >> 24, 8))
            ),
            "VABSDIFF4.S8.U8.SAT.XZ R0, R4, R5.4567, R6": lambda a, b, c, d: (
                c & 0xFF00FF00 | min(distance(a, b >> 24), 255) | min(distance(a >> 16, b >> 8), 255) << 16
            ),
            "VABSDIFF4.S8.U8.ACC.YW R0, R4.4321, R5, R6": lambda a, b, c, d: (
                c + distance(a >> 16, b >> 8) + distance(b, b >> 24)
            ),
        }
    )
