"""However code moves handles about, each fetch reads the texture that the handle in its register names."""

import itertools
import random

import numpy as np
import pytest

from nvidia_stages.shaders import NEAREST, compute, texture

COUNT = 4
FIRST = 0x168
TEXTURES = [
    texture(f"c2+{FIRST + 8 * index:#x}", np.full((1, 1, 4), index + 1, np.float32), sampler=None)
    for index in range(COUNT)
]
SAMPLERS = [NEAREST[0] | {"bind": "c2+0x568"}]
# Every handle register starts with a texture. R0 sums the texels and R1 the handles' own numbers, both in order.
FETCH = """{guard}TLD.B.LZ R10, RZ, R{0}, 0x0, 2D, 0x1; {guard}F2I.U32.F32 R10, R10; {guard}ISCADD R0, R0, R10, 0x1
{guard}LOP32I.AND R11, R{0}, 0xfffff; {guard}ISCADD R1, R1, R11, 0x1"""


def statements(rng, labels, depth=0):
    for _ in range(rng.randrange(2, 5)):
        a, b, predicate = rng.randrange(4, 7), rng.randrange(4, 7), f"P{rng.randrange(3)}"
        guard = rng.choice(["", "", f"@{predicate} ", f"@!{predicate} "])
        kind, label = rng.randrange(10 if depth < 2 else 8), f"l_{next(labels)}"
        if kind < 2:
            yield f"{guard}MOV R{a}, c[0x2][{FIRST + 8 * rng.randrange(COUNT):#x}]"
        elif kind == 2:
            yield rng.choice([f"{guard}MOV R{a}, R{b}", f"SEL R{a}, R{a}, R{b}, {predicate}"])
        elif kind == 3:
            yield f"{guard}LOP.OR R{a}, R{b}, c[0x2][0x568]"
        elif kind == 4:
            yield f"LOP32I.AND R11, R1, {1 << rng.randrange(3):#x}; ISETP.NE.AND {predicate}, PT, R11, RZ, PT"
        elif kind == 5 and rng.random() < 0.3:
            yield f"LOP32I.AND R11, R1, 0x3; SHL R11, R11, 0x3; {guard}LDC R{a}, c[0x2][R11+{FIRST:#x}]"
        elif kind < 8:
            yield FETCH.format(a, guard=guard)
        elif kind == 8:
            yield f"@{predicate} BRA {label}"
            yield from statements(rng, labels, depth + 1)
            yield f"{label}: NOP"
        else:
            counter = f"R{20 + depth}"
            yield f"MOV {counter}, c[0x3][0x4]\n{label}: NOP"
            yield from statements(rng, labels, depth + 1)
            yield f"IADD {counter}, {counter}, -0x1; ISETP.GT.AND P6, PT, {counter}, RZ, PT; @P6 BRA {label}"


def check(seed):
    rng, labels = random.Random(seed), itertools.count()
    start = [f"MOV R{4 + index}, c[0x2][{FIRST + 8 * index:#x}]" for index in range(3)] + [
        "MOV R1, c[0x3][0x0]; MOV R0, R1; R2P PR, R1, 0x7"
    ]
    body = [line for _ in range(3) for line in statements(rng, labels)]
    handles = np.zeros(0x160, np.uint32)
    handles[FIRST // 4 : FIRST // 4 + 2 * COUNT : 2] = range(1, COUNT + 1)
    handles[0x568 // 4] = 1 << 20
    state = np.array([rng.randrange(8), 3], np.uint32)
    banks = [{"name": "c2", "bind": "c2", "file": handles}, {"name": "c3", "bind": "c3", "file": state}]
    source = "\n".join([*start, *body, FETCH.format(4, guard="")])
    fetched, named = compute(source, TEXTURES, SAMPLERS, banks, results=2, array_length=8)["out"]
    assert fetched == named != state[0], source


@pytest.mark.parametrize("seed", range(25))
def test_random_programs(seed):
    check(seed)
