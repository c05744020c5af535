"""Seeded random C programs whose results do not depend on the compiler, or on the order in which threads run."""

import random
from typing import NamedTuple


class Node(NamedTuple):
    """`text` has `@` where each child goes. `kind` is a C type, `statement` or `block`."""

    kind: str
    text: str
    children: tuple = ()

    def source(self):
        if self.kind == "block":
            return "".join(f"{child.source()}\n" for child in self.children)
        pieces = self.text.split("@")
        return pieces[0] + "".join(child.source() + piece for child, piece in zip(self.children, pieces[1:]))


VARIABLES = {"u32": ["a", "b", "c", "d", "e"], "u64": ["p", "q"], "f32": ["x", "y"], "f64": ["z"]}
_TYPES = {"u": "u32", "l": "u64", "f": "f32", "d": "f64", "b": "bool"}
# `@u` is any u32, `@l` a u64, `@f` a float, `@d` a double and `@b` a condition. `#` is a number from 1 to 31.
# `n` is mixed in where a compiler gets the plain form wrong; docs/random-programs.md lists those faults.
_EXPRESSIONS = {
    "u32": [
        *["(@u + @u)", "(@u - @u)", "(@u * @u)", "(@u ^ @u)", "(@b ? @u : @u)", "in[@u & 255]"] * 3,
        *["(@u & @u)", "(@u | ~@u)", "(0u - @u)", "(@u * @u + @u)", "(@u + @u - @u)", "((@u << #) + @u)"],
        *["(@u << (@u & 31))", "(@u >> (@u & 31))", "(@u >> #)", "(u32)((s32)@u >> #)", "(u32)((s32)@u >> (@u & 31))"],
        *["rotated(@u, @u)", "rotated(@u, #)", "ones(@u)", "leading(@u)", "(@u >> # & 255)", "(u32)@b", "(0u - @b)"],
        *["(u32)(s8)@u", "(u32)(s16)@u", "(u32)(u16)@u", "((u32)(u16)@u * (u16)@u)", "(u32)((s16)@u * (s16)@u)"],
        *["lesser<u32>(@u, @u)", "greater<u32>(@u, @u)", "(u32)lesser<s32>(@u, @u)", "(u32)greater<s32>(@u, @u)"],
        *["quotient<u32>(@u, @u)", "(u32)modulo<s32>(@u, @u)", "(@u / #u)", "(u32)((s32)@u % #)"],
        *["(u32)@l", "((u32)(@l >> 32) ^ n)", "settled(@f)", "(u32)whole(@f)", "(u32)whole(@d)"],
        *["(u32)((const s8*)in)[@u & 1023]", "(u32)((const u16*)in)[@u & 511]", "middle[(s32)(@u & 127) - 90]"],
        *["(@b ? in : middle)[@u & 63]", "own[@u & 7]", "(u32)((u8*)own)[@u & 31]", "slots[@u & 3]", "*cursor"],
        *["(u32)((s16*)slots)[@u & 7]", "in[n & 255]", "(n * # + GROUP)", "(u32)((u64)@u * @u >> 32)"],
        *["reversed(@u)", "trailing(@u)", "swapped(@u)", "magnitude(@u)", "capped_sum(@u, @u)", "table[@u & 7]"],
        *["distance<u32>(@u, @u)", "blended(@u, @u, @u)", "blended(0xffu << #, @u << #, @u)", "(@u << 16 | (u16)@u)"],
        *["((@u & 0xffffff) * (@u >> 8))", "(u32)((s64)(s32)(@u ^ n) * (s32)(@u ^ n) >> 32)"],
        "(u32)((s32)(@u << #) >> #)",
        *["(u32)lesser<s16>(@u, @u)", "(u32)greater<u8>(@u, @u)", "(u32)quotient<u16>(@u, @u)", "(u32)(u16)(@u * @u)"],
        *["(u32)lesser<s32>(greater<s32>(@u, -#), # * 9)", "natural(@f)", "natural(@d)"],
    ],
    "u64": [
        *["(@l + @l)", "(@l - @l)", "(@l * @l)", "(@l ^ @l)", "(@b ? @l : @l)", "(@l + @l + @l)", "((@l << #) + @l)"],
        *["(@l << (@u & 63))", "(@l >> (@u & 63))", "(u64)((s64)@l >> (@u & 63))", "(@l >> #)", "(0ull - @l)"],
        *["(u64)@u", "(u64)(s32)@u", "((u64)@u * @u + @l)", "(u64)((s64)(s32)(@u ^ n) * (s32)(@u ^ n))"],
        "((u64)@u << 32 | @u)",
        *["lesser<u64>(@l, @l)", "(u64)greater<s64>(@l, @l)", "((const u64*)in)[@u & 127]", "(u64)settled(@d)"],
        *["(@l / #u)", "quotient<u64>(@l, @l)", "(u64)modulo<s64>(@l, (s32)@u)", "(@l - @b)", "(@l << # | @l >> 40)"],
        *["(u64)long_whole(@f)", "(u64)long_whole(@d)", "distance<u64>(@l, @l)"],
    ],
    "f32": [
        *["(@f + @f)", "(@f - @f)", "(@f * @f)", "fmaf(@f, @f, @f)", "(@b ? @f : @f)", "(-@f)", "fabsf(@f)"] * 2,
        *["(f32)(s32)@u", "(f32)(@u + n)", "((f32)(s16)@u * 0.37f)", "(f32)(u8)@u", "(f32)@d", "(f32)(s64)@l"],
        *["lesser(@f, @f)", "floorf(@f)", "rintf(@f)", "(@f / @f)", "sqrtf(@f)"],
        *["ceilf(@f)", "truncf(@f)", "(@f * 2.0f)", "copysignf(@f, (s32)@u)", "(f32)@l", "greater(@f, @f)"],
        # Adding 0 hides which zero is the lesser.
        *["(fminf(@f, @f) + 0.0f)", "(fminf(fmaxf(@f, 0.0f), 1.0f) + 0.0f)", "widened(narrowed(@f))"],
        *["widened(half_sum(narrowed(@f), narrowed(@f)))", "widened(half_product(@u & 0xbfff, narrowed(@f)))"],
    ],
    "f64": [
        *["(@d + @d)", "(@d * @d)", "fma(@d, @d, -@d)", "(f64)@f", "(f64)(s32)@u", "(f64)@l", "(@b ? @d : @d)"],
        *["(@d / @d)", "sqrt(@d)", "floor(@d)", "fabs(@d)", "lesser(@d, @d)", "(f64)(s64)@l"],
    ],
    "bool": [
        *["((@u & #) != 0)", "((@u >> # & 1) != 0)", "(@u < @u)", "((s32)@u >= (s32)@u)", "(@u % 3 == 0)"] * 2,
        *[
            "(@b && @b)",
            "(@b || @b)",
            "(@b != @b)",
            "(!@b)",
            "(@l < @l)",
            "((s64)@l > (s64)@l)",
            "((@l & 3) == (@l & 3))",
        ],
        *["(@f < @f)", "(!(@f >= @f))", "(@f != @f)", "(@d <= @d)", "((n >> # & 1) != 0)", "(THREAD < 2 * #)"],
        *["((s16)@u < (s16)@u)", "((u8)@u == (u8)@u)", "(@l == @l)", "(fabsf(@f) > 1e30f)"],
    ],
}
_CONSTANTS = {
    "u32": ["0u", "1u", "5u", "255u", "0x8000u", "0x7fffffffu", "0x80000000u", "0xffffffffu", "0x9e3779b1u", "n"],
    "u64": ["1ull", "0xffffffffull", "0x100000000ull", "0x8000000000000001ull", "0xd1342543de82ef95ull"],
    "f32": ["0.0f", "1.0f", "0.5f", "(-2.75f)", "1e-3f", "1e-38f", "3e37f"],
    "f64": ["0.25", "(-1.1)", "1e100"],
}
# A thread has `own` and `slots` to itself. Each total takes one operation, so the order of threads does not matter.
_EFFECTS = [
    *["own[@u & 7] = @u;", "((u8*)own)[@u & 31] = @u;", "slots[@u & 3] = @u;", "((u16*)slots)[@u & 7] = @u;"],
    *["results[@u & 3] = @u;", "((u8*)results)[@u & 15] = @u;", "a ^= results[@u & 3];", "*(u64*)results = @l;"],
    *["atomic_add(sums, @u);", "atomic_xor(sums + 1, @u);", "atomic_min((s32*)sums + 2, @u);"],
    *["atomic_add(totals + (@u & 1), @u);", "atomic_max(totals + 2, @u);", "atomic_or(totals + 3, 1u << (@u & 31));"],
    *[
        "{ u32 at = @u & 3, v = @u; b = atomic_swap(slots + at, v); }",
        "{ u32 v = @u; c += atomic_add(results + 4, v); }",
    ],
    *["atomic_add((u64*)totals + 2, @l);", "atomic_and(slots + 1, @u);", "((u64*)slots)[@u & 1] = @l;"],
    "{ u32 at = @u & 3, old = @b ? slots[at] : 0, v = @u; d ^= atomic_replace(slots + at, old, v); }",
    *["cursor = (@b ? in : middle) + (@u & 63);", "if (cursor < in + 200) cursor += #;"],
    "{ u32x4 v = ((const u32x4*)in)[@u & 63]; a += v.x; b ^= v.y; c -= v.z; d += v.w; }",
]
_WARP_CALLS = [
    "shuffled(M, @u, @u)",
    "shuffled(M, @u, THREAD ^ #)",
    "lanes_with(M, @b)",
    "(lanes_with(M, @b) == M)",
    "passed_round(M, @u)",
]
_DEPTH = 4
_PARAMETERS = "const u32* in, const u32* middle, u32* results, u32* totals, u32* slots, u32* sums, u32 n"
_ARGUMENTS = "in, middle, results, totals, slots, sums, n"
_LOCALS = f"""\
u32 c = a * 7 + b, d = in[(a >> 9) & 255], e = THREAD, fuel = 6;
u64 p = (u64)a << 32 | d, q = b;
f32 x = (s16)c * 0.01f, y = (u8)d;
f64 z = (s8)d;
alignas(8) u32 own[8] = {{a, b, c, d, e, 5, 6, 7}};
const u32* cursor = in + (b & 31);
u32 {", ".join(f"i{level} = 0, m{level} = 0" for level in range(_DEPTH + 1))};
"""
_DIGEST = (
    "(a ^ b * 3 ^ c * 5 ^ d * 7 ^ e * 9 ^ (u32)(p >> 7) ^ (u32)(q >> 29) ^ settled(x) ^ settled(y) * 3 ^ own[e & 7])"
)
_KERNEL = f"""\
KERNEL kernel(const u32* in, const u32* middle, u32* out, u32* totals, u32 n) {{
alignas(8) SHARED u32 all_slots[4 * THREADS];
SHARED u32 sums[4];
u32 *results = out + (GROUP * THREADS + THREAD) * RESULTS, *slots = all_slots + 4 * THREAD;
u32 a = in[THREAD + 64 * GROUP], b = in[255 - THREAD];
{_LOCALS}slots[0] = a; slots[1] = b; slots[2] = c; slots[3] = d;
if (THREAD < 4) sums[THREAD] = 0;
barrier();
@barrier();
results[5] = sums[THREAD & 3];
barrier();
@results[6] = a; results[7] = b; results[8] = c; results[9] = d; results[10] = {_DIGEST};
((u64*)results)[6] = p + q * 3 + slots[a & 3]; ((u64*)results)[7] = settled(z);
}}"""


def program(seed, size=30):
    """`size` is roughly the number of statements."""
    return _Generator(random.Random(seed)).program(size)


def kernel_around(statements, last=""):
    """The source of a program with just these statements, for a failure that has been made small.

    `last` follows the last barrier, so it may return.
    """
    return Node("function", _KERNEL, (Node("statement", statements), Node("statement", last))).source()


class _Generator:
    def __init__(self, rng):
        self.rng = rng
        self.budget = 0
        self.functions = 0
        self.labels = 0
        # Most programs leave a feature out, so that a fault in it does not hide all the others.
        self.floats, self.doubles, self.warps, self.gotos = (rng.random() < odds for odds in (0.6, 0.3, 0.6, 0.6))

    def program(self, size):
        functions = []
        for _ in range(self.rng.randrange(3)):
            self.budget = size // 4
            body = self.region(_DEPTH - 1, f"return {_DIGEST};")
            head = f"CALLED u32 f{self.functions}({_PARAMETERS}, u32 a, u32 b, u32* given) {{\n{_LOCALS}b += *given;\n"
            functions.append(Node("function", f"{head}@*given = c;\nreturn {_DIGEST};\n}}", (body,)))
            self.functions += 1
        self.budget = size * 3 // 4
        body = []
        while self.budget > 0:
            body.append(self.together(_DEPTH, "0xffffffffu"))
            if self.rng.random() < 0.1:
                text = "for (u32 round = 0; round <= (n >> 8 & 1); round++) {\n@\n@\nbarrier();\n}"
                body.append(Node("statement", text, (body.pop(), self.together(_DEPTH, "0xffffffffu"))))
        self.budget = size // 4
        last = self.region(_DEPTH, f"{{ results[6] = {_DIGEST}; return; }}")
        kernel = Node("function", _KERNEL, (Node("block", "", tuple(body)), last))
        return Node("block", "", (*functions, kernel))

    def allows(self, text):
        return (self.floats or "@f" not in text) and (self.doubles or "@d" not in text)

    def fill(self, kind, text, depth=2, bodies=()):
        """Gives each `@u` and so on an expression, and each `@s` the next of the bodies."""
        first, *rest = "".join(str(self.rng.randrange(1, 32)) if each == "#" else each for each in text).split("@")
        bodies = iter(bodies)
        children = [next(bodies) if piece[0] == "s" else self.expression(_TYPES[piece[0]], depth) for piece in rest]
        return Node(kind, "@".join([first, *(piece[1:] for piece in rest)]), tuple(children))

    def expression(self, kind, depth):
        if kind != "bool" and (depth <= 0 or self.rng.random() < 0.3):
            return Node(kind, self.rng.choice((VARIABLES if self.rng.random() < 0.8 else _CONSTANTS)[kind]))
        return self.fill(kind, self.rng.choice(list(filter(self.allows, _EXPRESSIONS[kind]))), depth - 1)

    def simple(self):
        rng = self.rng
        roll = rng.random()
        if roll < 0.25:
            return self.fill("statement", rng.choice(_EFFECTS), 1)
        if roll < 0.33 and self.functions:
            given = rng.choice(["own + 1", "slots + 2", "results + 3", "(a & 4 ? slots : results)"])
            call = f"f{rng.randrange(self.functions)}({_ARGUMENTS}, @u, @u, {given})"
            return self.fill("statement", f"{rng.choice(VARIABLES['u32'])} = {call};", 1)
        letter = rng.choice([each for each in "uuuuulffd" if self.allows(f"@{each}")])
        operator = rng.choice(["=", "+=", "+=", "-="] if letter in "fd" else ["=", "+=", "^=", "^="])
        return self.fill("statement", f"{rng.choice(VARIABLES[_TYPES[letter]])} {operator} @{letter};", 3)

    def region(self, depth, *exits):
        """Statements with no call that threads make together, and labels that only they go to."""
        labels = [f"l{self.labels + index}" for index in range(self.rng.randrange(3) if self.gotos else 0)]
        self.labels += len(labels)
        unplaced = list(labels)
        jumps = [f"if (fuel) {{ fuel--; goto {label}; }}" for label in labels]
        body = self.block(depth, [*exits, *jumps, *jumps], unplaced, 4)
        return body._replace(children=(*body.children, *(Node("label", f"{label}:;") for label in unplaced)))

    def block(self, depth, exits, unplaced, most=3):
        statements = []
        for _ in range(self.rng.randint(1, most)):
            if unplaced and self.rng.random() < 0.25:
                statements.append(Node("label", f"{unplaced.pop()}:;"))
            statements.append(self.apart(depth, exits, unplaced))
        return Node("block", "", tuple(statements))

    def apart(self, depth, exits, unplaced):
        rng = self.rng
        self.budget -= 1
        roll = rng.random()
        if exits and roll < 0.2:
            return self.fill("statement", f"if (@b) {{ e += #; {rng.choice(exits)} }}", 1)
        if depth <= 0 or self.budget <= 0 or roll < 0.5:
            return self.simple()
        count = f"i{depth}"
        if roll < 0.72:
            text = rng.choice(["if (@b) {\n@s}", "if (@b) {\n@s} else {\n@s}"])
        elif roll < 0.92:
            text = rng.choice(
                [
                    f"for ({count} = @u & 3; {count} < 4; {count}++) {{\n@s}}",
                    f"{count} = 0;\ndo {{\n@s}} while (++{count} < 4 && @b);",
                    f"for ({count} = 0; {count} < (n & 3) + 1; {count}++) {{\n@s}}",
                ]
            )
            exits = [*exits, "break;", "continue;"]
        else:
            cases = rng.randint(3, 7)
            arms = [f"case {label}:\n@s{rng.choice(['break;', 'break;', ''])}\n" for label in range(cases)]
            text, depth = f"switch (@u % {cases + 1}) {{\n{''.join(arms)}}}", min(depth, 2)
        return self.fill(
            "statement", text, 1, [self.block(depth - 1, exits, unplaced) for _ in range(text.count("@s"))]
        )

    def together(self, depth, mask):
        """A statement that exactly the lanes in `mask` begin and end."""
        rng = self.rng
        self.budget -= 1
        roll = rng.random()
        if depth == _DEPTH and roll < 0.1:
            text = "barrier();\nd ^= all_slots[@u & 255];\nbarrier();".replace("@u", rng.choice(VARIABLES["u32"]))
            return Node("statement", text)
        if not self.warps or roll < 0.4:
            return Node("statement", "@", (self.region(min(depth, 3)),))
        if depth <= 1 or self.budget <= 0 or roll < 0.75:
            call = rng.choice(_WARP_CALLS).replace("M", mask)
            return self.fill("statement", f"{rng.choice(VARIABLES['u32'])} += {call};", 1)
        inner, count = f"m{depth}", f"i{depth}"
        here = f"{inner} >> (THREAD & 31) & 1"
        if roll < 0.9:
            text = f"{inner} = lanes_with({mask}, @b);\nif ({here}) {{\n@s}} else {{\n{inner} ^= {mask};\n@s}}"
        else:
            stays = f"{inner} = lanes_with({inner}, {count} < 3 && @b)"
            text = f"for ({inner} = {mask}, {count} = 0; {stays}, {here}; {count}++) {{\n@s}}"
        bodies = [
            Node("masked", "@" * count, tuple(self.together(depth - 1, inner) for _ in range(count)))
            for count in (rng.randint(1, 3) for _ in range(text.count("@s")))
        ]
        return self.fill("statement", text, 1, bodies)
