"""Random programs that steer lanes by masks, and a wave that runs them in lockstep.

They follow the shapes of LLVM, ACO and the console's compiler. With `mischief` they also do what no compiler would,
such as letting a scalar that a skipped block wrote be seen, so that the masks pass has something to get wrong.
"""

import random

import numpy as np

RESULTS = 8


class Generator:
    """v1 to v4 and s8 to s10 hold data. Masks are pairs from s20, and a wave32 uses their low registers."""

    def __init__(self, seed, wave, mischief):
        self.random = random.Random(seed)
        self.wave, self.mischief = wave, mischief
        self.lines, self.labels, self.loops, self.counters = [], 0, [], []
        self.style = self.random.choice(["llvm", "aco"])
        self.flag = self.mask(13, 2)  # A boolean of each lane's own.
        self.towers = 1

    def program(self):
        self.emit(f"s_mov_bW {self.flag}, 0")
        self.block(0, 4)
        self.lines += [f"OUT {index}, v{index + 1}" for index in range(4)]
        if self.slips():
            self.lines.append("OUT 4, s8")
        self.emit("Lend:")
        return "\n".join(self.lines)

    def emit(self, text):
        self.lines += [line.strip() for line in text.split(";")]

    def slips(self):
        return self.random.random() < self.mischief

    def label(self):
        self.labels += 1
        return f"L{self.labels}"

    def mask(self, depth, which=0):
        first = 20 + 6 * depth + 2 * which
        return f"s{first}" if self.wave == 32 else f"s[{first}:{first + 1}]"

    def vgpr(self):
        return f"v{self.random.randint(1, 4)}"

    def source(self):
        return self.random.choice([self.vgpr(), self.vgpr(), "s9", "7", *self.counters, *["s8"] * self.slips()])

    def condition(self, target="VCC"):
        bits = self.random.choice([1, 3, 6, 63, 255])
        self.emit(f"v_and_b32 v7, {bits}, {self.vgpr()}; v_cmp_{self.random.choice(['eq', 'ne'])}_u32 {target}, 0, v7")

    def skip(self, label):
        if self.random.random() < 0.85:
            self.emit(f"s_cbranch_execz {label}")

    def block(self, depth, most=3):
        nested = [self.branch, self.branch, self.uniform_branch, self.loop, self.waterfall]
        for _ in range(self.random.randint(1, most)):
            self.arithmetic()
            if depth < 3 and self.random.random() < 0.7:
                self.random.choice(nested)(depth)
            elif depth >= 3 and self.towers and self.random.random() < 0.15:
                self.towers -= 1
                self.tower(depth)
            if self.loops and self.random.random() < 0.3:
                self.leave(depth)

    def tower(self, depth):
        """A deep nest of branches that most lanes take."""
        saved, end = self.mask(depth), self.label()
        outer, self.loops = self.loops, self.loops if self.style == "aco" else []
        self.emit(f"v_and_b32 v7, {15 << depth}, {self.vgpr()}; v_cmp_ne_u32 VCC, 0, v7")
        self.emit(f"s_and_saveexec_bW {saved}, VCC; s_cbranch_execz {end}")
        self.arithmetic()
        if depth < 12:
            self.tower(depth + 1)
        else:
            self.random.choice([self.uniform_branch, self.waterfall, self.leave if self.loops else self.branch])(13)
        self.emit(f"{end}:")
        self.restore(saved)
        self.loops = outer

    def arithmetic(self):
        if self.random.random() < 0.15:
            self.condition()
            self.emit(f"s_andn2_bW {self.flag}, {self.flag}, EXEC; s_or_bW {self.flag}, {self.flag}, VCC")
        if self.random.random() < 0.15:
            self.emit(f"v_cndmask_b32 {self.vgpr()}, {self.vgpr()}, {self.vgpr()}, {self.flag}")
        op = self.random.choice(["v_add_nc_u32", "v_xor_b32", "v_sub_nc_u32"])
        self.emit(f"{op} {self.vgpr()}, {self.source()}, {self.vgpr()}")
        if self.random.random() < 0.2:
            self.emit(f"OUT {self.random.randint(5, 7)}, {self.vgpr()}")
        if self.slips():
            one = self.mask(self.random.randint(0, 3), self.random.randint(0, 1))
            self.emit(
                self.random.choice([
                    "s_add_u32 s8, s8, 1",
                    "s_add_u32 s9, s9, s8",
                    f"s_mov_bW {self.flag}, {one}",
                    f"s_and_bW VCC, EXEC, {self.flag}; s_cbranch_scc0 Lend",
                    f"v_readfirstlane_b32 s8, {self.vgpr()}",
                    f"s_bcnt1_i32_bW s8, {one}",
                    f"v_cndmask_b32 {self.vgpr()}, {self.vgpr()}, {self.vgpr()}, {one}",
                    f"s_and_bW VCC, EXEC, {one}; s_cselect_b32 s8, s8, 5",
                    f"s_or_saveexec_bW VCC, {one}; v_add_nc_u32 v1, 1, v1; s_mov_bW EXEC, VCC",
                ])
            )  # fmt: skip

    def restore(self, saved):
        if self.loops and self.style == "aco":
            self.emit(f"s_and_bW EXEC, {saved}, {self.loops[-1][0]}")
        else:
            self.emit(f"s_or_bW EXEC, EXEC, {saved}")

    def branch(self, depth):
        saved, other, end = self.mask(depth), self.label(), self.label()
        outer, self.loops = self.loops, self.loops if self.style == "aco" else []
        self.condition()
        self.emit(f"s_and_saveexec_bW {saved}, VCC")
        if self.random.random() < 0.5:
            self.emit(f"s_xor_bW {self.mask(depth, 1)}, EXEC, {saved}")
            self.skip(other)
            self.block(depth + 1)
            self.emit(f"{other}:; s_mov_bW EXEC, {self.mask(depth, 1)}")
        if self.slips():
            self.condition()
            self.emit(f"s_cbranch_{self.random.choice(['vccz', 'vccnz'])} {end}")
        else:
            self.skip(end)
        self.block(depth + 1)
        self.emit(f"{end}:")
        self.restore(saved)
        self.loops = outer

    def uniform_branch(self, depth):
        end = self.label()
        self.emit(f"s_and_b32 s11, s10, {self.random.choice([1, 2, 4])}")
        self.emit(
            self.random.choice([
                f"s_cbranch_scc0 {end}",
                f"s_cselect_bW VCC, -1, 0; s_and_bW VCC, EXEC, VCC; s_cbranch_vccnz {end}",
                f"v_mov_b32 v7, s11; v_cmp_eq_u32 VCC, 0, v7; s_cbranch_vccz {end}",
            ])
        )  # fmt: skip
        outer, self.loops = self.loops, self.loops if self.style == "aco" else []
        self.block(depth + 1)
        self.loops = outer
        self.emit(f"{end}:")

    def loop(self, depth):
        """Each lane makes up to four trips; the scalar counter is only read inside."""
        saved, lanes, head, end = self.mask(depth), self.mask(depth, 1), self.label(), self.label()
        counter, limit = f"s{14 + depth}", f"v{10 + depth}"
        self.emit(f"s_mov_bW {saved}, EXEC; v_and_b32 {limit}, 3, {self.vgpr()}; s_mov_b32 {counter}, 0")
        self.emit(f"s_mov_bW {lanes}, {'EXEC' if self.style == 'aco' else 0}; s_cbranch_execz {end}; {head}:")
        outer, self.loops = self.loops, [(lanes, end)] if self.style == "aco" else []
        self.counters.append(counter)
        self.block(depth + 1)
        self.counters.pop()
        self.emit(f"s_add_u32 {counter}, {counter}, 1; v_cmp_gt_u32 VCC, {counter}, {limit}")
        if self.style == "aco":
            self.emit(
                f"s_andn2_bW {lanes}, {lanes}, VCC; s_cbranch_scc0 {end}; s_mov_bW EXEC, {lanes}; s_branch {head}"
            )
        else:
            self.emit(f"s_or_bW {lanes}, VCC, {lanes}; s_andn2_bW EXEC, EXEC, {lanes}; s_cbranch_execnz {head}")
        self.loops = outer
        self.emit(f"{end}:; s_mov_bW EXEC, {saved}")
        if self.slips():
            self.emit(f"v_add_nc_u32 v2, {counter}, v2")

    def leave(self, depth):
        lanes, end = self.loops[-1]
        self.condition()
        self.emit(f"s_andn2_bW {lanes}, {lanes}, VCC; s_cbranch_scc0 {end}; s_and_bW EXEC, EXEC, {lanes}")

    def waterfall(self, depth):
        saved, trip, head, end = self.mask(depth), self.mask(depth, 1), self.label(), self.label()
        self.emit(
            f"s_mov_bW {saved}, EXEC; v_and_b32 v8, 3, {self.vgpr()}; s_mov_b32 s19, 0; s_cbranch_execz {end}; {head}:"
        )
        relation = "le" if self.slips() else "eq"
        self.emit(f"v_readfirstlane_b32 s18, v8; v_cmp_{relation}_u32 VCC, s18, v8; s_and_saveexec_bW {trip}, VCC")
        self.emit(
            f"s_add_u32 s19, s19, s18; v_add_nc_u32 {self.vgpr()}, {'s19' if self.slips() else 's18'}, {self.vgpr()}"
        )
        self.emit(f"s_xor_bW EXEC, EXEC, {trip}; s_cbranch_execnz {head}; {end}:; s_mov_bW EXEC, {saved}")


_SCALAR = {
    "and": lambda x, y: x & y,
    "or": lambda x, y: x | y,
    "xor": lambda x, y: x ^ y,
    "andn2": lambda x, y: x & ~y,
}
_VECTOR = {"add": np.add, "sub": np.subtract, "xor": np.bitwise_xor, "and": np.bitwise_and}
_RELATIONS = {"eq": np.equal, "ne": np.not_equal, "gt": np.greater, "le": np.less_equal}


class Wave:
    def __init__(self, rows):
        self.size = len(rows)
        self.scalars = {"EXEC": (1 << self.size) - 1} | {f"s{8 + at}": int(rows[0, at]) for at in range(6)}
        self.vectors = {f"v{1 + at}": rows[:, at].copy() for at in range(6)}
        self.scc = False
        self.results = np.zeros((self.size, RESULTS), np.uint32)

    def scalar(self, name):
        return int(name) % (1 << self.size) if name[0] in "-0123456789" else self.scalars.get(name, 0)

    def vector(self, name):
        if name[0] == "v":
            return self.vectors.setdefault(name, np.zeros(self.size, np.uint32))
        return np.full(self.size, self.scalar(name) & 0xFFFFFFFF, np.uint32)

    def lanes(self, name):
        return np.array([self.scalar(name) >> lane & 1 for lane in range(self.size)], bool)

    def run(self, text):
        """The results, or None if the program does not end soon."""
        lines = [line.replace(",", " ").split() for line in text.splitlines()]
        places, at = {line[0][:-1]: index for index, line in enumerate(lines)}, 0
        for _ in range(20_000):
            if at == len(lines):
                return self.results
            name, *operands = lines[at]
            at += 1
            if "branch" in name:
                at = places[operands[0]] if self.takes(name) else at
            elif name[0] == "s":
                self.scalar_step(name.split("_"), *operands)
            elif name[0] != "L":
                self.vector_step(name.split("_"), *operands)
        return None

    def takes(self, name):
        if "scc" in name or name == "s_branch":
            return name == "s_branch" or not self.scc
        return (self.scalar("VCC" if "vcc" in name else "EXEC") != 0) == name.endswith("nz")

    def scalar_step(self, name, target, x, y="EXEC"):
        x, y = self.scalar(x), self.scalar(y)
        if name[1] in _SCALAR:
            result = _SCALAR[name[1]](x, y)
            self.scc = result != 0
            if "saveexec" in name:
                self.scalars["EXEC"], result = result, y
        elif name[1] == "add":
            result, self.scc = (x + y) % (1 << 32), x + y >= 1 << 32
        else:
            result = x.bit_count() if name[1] == "bcnt1" else x if name[1] == "mov" or self.scc else y
        self.scalars[target] = result

    def vector_step(self, name, target, *sources):
        active, values = self.lanes("EXEC"), [self.vector(source) for source in sources[:2]]
        if name[0] == "OUT":
            self.results[active, int(target)] = values[0][active]
        elif name[1] == "readfirstlane":
            self.scalars[target] = int(values[0][active.argmax()])
        elif name[1] == "cmp":
            self.scalars[target] = sum(1 << int(lane) for lane in np.flatnonzero(_RELATIONS[name[2]](*values) & active))
        else:
            if name[1] == "cndmask":
                values = [np.where(self.lanes(sources[2]), values[1], values[0])]
            self.vector(target)[active] = (_VECTOR[name[1]](*values) if name[1] in _VECTOR else values[0])[active]
