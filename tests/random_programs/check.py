"""Runs one random program on the CPU and, compiled for a guest and translated, on the device."""

import struct

import numpy as np

from random_programs import compilers
from shaderlift import TranslationError
from shaderlift.frontends.elf import Elf
from shaderlift.frontends.nvidia.cubin import Cubin
from support.running import dispatch

GUESTS = ("maxwell", "ampere", "rdna2")
THREADS, GROUPS, INPUT_WORDS, RESULTS, TOTALS = 64, 2, 256, 16, 8
# The inputs lie astride a 4 GiB line, so that a lost carry shows.
INPUTS = 0x11_FFFF_FF00
OUTPUTS, SUMS, ARGUMENTS, PACKET = (high << 32 for high in range(0x13, 0x17))
_EDGES = [0, 1, 2, 0x7F, 0x80, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF]


def level_of(seed, guest):
    # For sm_53, ptxas -O2 sometimes leaves a loop by a SYNC that pops another entry than the one it names.
    levels = {"maxwell": "33310", "ampere": "33210", "rdna2": "23s1"}[guest]
    return levels[seed % len(levels)]


def wave_of(seed, guest):
    return 64 if guest == "rdna2" and seed & 4 else 32


def inputs_of(seed):
    """The input words, and then the argument `n`."""
    rng = np.random.default_rng(seed)
    words = rng.integers(1 << 32, size=INPUT_WORDS + 1, dtype=np.uint32)
    return np.where(rng.random(len(words)) < 0.15, rng.choice(_EDGES, len(words)), words).astype(np.uint32)


def _nvidia(source, seed, guest, arguments):
    code = compilers.cubin(source, 86 if guest == "ampere" else 53, level_of(seed, guest))
    cubin = Cubin(code, "")
    if guest == "ampere":
        bank = struct.pack("<6I2QI", THREADS, 1, 1, GROUPS, 1, 1, 0x7F00_0100_0000, 0x7F00_0200_0000, cubin.stack_bytes)
    else:
        bank = struct.pack("<9I", 0x0100_0000, 0x0200_0000, THREADS, 1, 1, GROUPS, 1, 1, cubin.stack_bytes)
    buffers = {"c0": bank.ljust(0x160 if guest == "ampere" else 0x140, b"\0") + arguments}
    return {"code": code, "local": [THREADS, 1, 1]}, buffers | {"c3": cubin.source_constants or 16}


def _amd(source, seed, guest, arguments):
    code = compilers.code_object(source, wave_of(seed, guest), level_of(seed, guest))
    elf = Elf(code)
    symbol = next(symbol for symbol in elf.symbols() if symbol.name == "kernel.kd")
    section = elf.sections[symbol.section]
    (wanted,) = struct.unpack_from("<H", elf.contents(section), symbol.value - section.address + 56)
    packet = struct.pack("<6H3I", 0, 1, THREADS, 1, 1, 0, THREADS * GROUPS, 1, 1).ljust(64, b"\0")
    # The scratch descriptor, the dispatch packet, the queue, the arguments, the dispatch's id and the flat scratch.
    offered = [[0, 0x80000043, 0xFFFFFFFF, 0x31E14FAC], [0, PACKET >> 32], [0, 0], [0, ARGUMENTS >> 32], [0, 0], [0, 0]]
    user_data = [word for bit, words in enumerate(offered) if wanted >> bit & 1 for word in words]
    buffers = {ARGUMENTS: arguments.ljust(128, b"\0"), PACKET: packet}
    return {"code": code, "local": [THREADS, 1, 1], "user_data": user_data}, buffers


def compiled(source, seed, guest):
    """The job, and the buffers that hold its arguments."""
    arguments = struct.pack("<4QI", INPUTS, INPUTS + 2 * INPUT_WORDS, OUTPUTS, SUMS, inputs_of(seed)[-1])
    job, buffers = (_amd if guest == "rdna2" else _nvidia)(compilers.PRELUDE + source, seed, guest, arguments)
    return {"isa": guest, "stage": "cs", **job}, buffers


def expected(source, seed):
    return np.frombuffer(compilers.on_cpu(compilers.PRELUDE + source, inputs_of(seed).tobytes()), np.uint32)


def problem(source, seed, guest, wanted, **options):
    """What is wrong with the guest's results, as `kind: detail`, or None."""
    job, buffers = compiled(source, seed, guest)
    buffers |= {INPUTS: inputs_of(seed)[:-1], OUTPUTS: 4 * GROUPS * THREADS * RESULTS, SUMS: 4 * TOTALS}
    try:
        results = dispatch(job, buffers, (GROUPS, 1, 1), **options)
    except TranslationError as error:
        return f"refused: {error}"
    got = np.concatenate([results[OUTPUTS], results[SUMS]])
    wrong = np.flatnonzero(got != wanted)
    if not len(wrong):
        return None
    thread, word = divmod(wrong[0], RESULTS)
    return f"wrong: {len(wrong)} words; word {word} of thread {thread} is {got[wrong[0]]:#x}, not {wanted[wrong[0]]:#x}"
