"""Random nests of every control-flow instruction, against the same nests run in Python."""

import os
import random

import numpy as np
import pytest

from dxbc.shaders import job
from support.running import dispatch

THREADS = 16
PROGRAMS = int(os.environ.get("SHADERLIFT_DXBC_PROGRAMS", "12"))


class Generator:
    """Each method gives text, and a function that runs it on r0's four lanes and returns how it was left, or None."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.loops = 0
        self.routines = []
        for depth in (1, 2, 3):
            self.routines.append(self.block(depth, ()))

    def block(self, depth, exits):
        parts = [self.statement(depth, exits) for _ in range(self.chance.randint(1, 4))]
        return ";".join(text for text, _ in parts), lambda r: next(filter(None, (run(r) for _, run in parts)), None)

    def field(self, mask):
        lane, shift = self.chance.randrange(4), self.chance.randrange(6)
        return f"ushr r1.x, r0.{'xyzw'[lane]}, l({shift}); and r1.x, r1.x, l({mask})", lambda r: r[lane] >> shift & mask

    def test(self):
        text, value = self.field(self.chance.choice((1, 3)))
        nonzero = self.chance.random() < 0.4
        return text, "_nz r1.x" if nonzero else "_z r1.x", lambda r: bool(value(r)) == nonzero

    def statement(self, depth, exits):
        kinds = [self.mix, self.mix, self.leave, self.call] + [self.branch, self.loop, self.switch] * bool(depth)
        return self.chance.choice(kinds)(depth - 1, exits)

    def mix(self, *_):
        to, source, factor = self.chance.randrange(4), self.chance.randrange(4), self.chance.randrange(3, 99, 2)

        def run(r):
            r[to] = (r[to] * factor + r[source] + 1) % 2**32

        x, y = "xyzw"[to], "xyzw"[source]
        return f"imad r0.{x}, r0.{x}, l({factor}), r0.{y}; iadd r0.{x}, r0.{x}, l(1)", run

    def leave(self, _, exits):
        how = self.chance.choice((*exits, *exits, "ret"))
        if exits and self.chance.random() < 0.2:
            return how, lambda r: how
        text, suffix, holds = self.test()
        return f"{text}; {how}c{suffix}", lambda r: how if holds(r) else None

    def call(self, *_):
        if not self.routines:
            return self.mix()
        number = self.chance.randrange(len(self.routines))
        text, suffix, holds = self.test()

        def run(r):
            if holds(r):
                self.routines[number][1](r)

        return f"{text}; callc{suffix}, label{number}", run

    def branch(self, depth, exits):
        text, suffix, holds = self.test()
        (first, taken), (second, skipped) = self.block(depth, exits), self.block(depth, exits)
        if self.chance.random() < 0.5:
            return f"{text}; if{suffix}; {first}; endif", lambda r: taken(r) if holds(r) else None
        return f"{text}; if{suffix}; {first}; else; {second}; endif", lambda r: taken(r) if holds(r) else skipped(r)

    def loop(self, depth, _):
        self.loops += 1
        counter = f"r{1 + self.loops}.x"
        text, body = self.block(depth, ("break", "continue"))

        def run(r):
            for _ in range(2):
                if (left := body(r)) in ("break", "ret"):
                    return "ret" if left == "ret" else None
            return None

        return f"mov {counter}, l(3); loop; iadd {counter}, {counter}, l(-1); breakc_z {counter}; {text}; endloop", run

    def switch(self, depth, exits):
        text, value = self.field(3)
        labels = self.chance.sample([0, 1, 2, 3, None], self.chance.randint(1, 3))
        arms = [(*self.block(depth, (*exits, "break")), self.chance.random() < 0.7) for _ in labels]
        text += "; switch r1.x"
        for label, (body, _, breaks) in zip(labels, arms, strict=True):
            text += f"; {'default' if label is None else f'case l({label})'}; {body}{'; break' * breaks}"

        def run(r):
            chosen = value(r) if value(r) in labels else None
            for _, body, breaks in arms[labels.index(chosen) :] if chosen in labels else []:
                if (left := body(r)) or breaks:
                    return None if left == "break" else left
            return None

        return f"{text}; endswitch", run


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_a_random_program(on, seed):
    made = Generator(seed)
    routines = ";".join(f"label label{number}; {text}; ret" for number, (text, _) in enumerate(made.routines))
    text = f"""cs_5_0; dcl_uav_structured u0, 16; dcl_input vThreadID.x; dcl_temps {2 + made.loops}
        dcl_thread_group {THREADS}, 1, 1; ld_structured r0.xyzw, vThreadID.x, l(0), u0.xyzw
        call label2; call label0; store_structured u0.xyzw, vThreadID.x, l(0), r0.xyzw; ret; {routines}"""
    inputs = np.random.default_rng(seed).integers(0, 2**32, (THREADS, 4), np.uint32)
    want = inputs.tolist()
    for lanes in want:
        made.routines[2][1](lanes)
        made.routines[0][1](lanes)
    assert dispatch(job(text), {"u0": inputs}, on=on)["u0"].reshape(-1, 4).tolist() == want
