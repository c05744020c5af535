"""What a memory instruction's mnemonic says, worked out once for each opcode."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.frontends.rdna2 import opcodes, variants
from shaderlift.frontends.rdna2.opcodes import Opcode
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.ir import ops

# Traits for the handlers alone. They lie above the bits of a form, which FORM masks.
FORM: Final = 0xFFFFFFFF
LOADS: Final = 0x100000000
STORES: Final = 0x200000000
UPDATES: Final = 0x400000000
LOW_HALF: Final = 0x800000000  # The data is one half of its register.
HIGH_HALF: Final = 0x1000000000
THROUGH_BUFFER: Final = 0x2000000000
SAMPLES: Final = 0x4000000000
GATHERS: Final = 0x8000000000
HAS_OFFSETS: Final = 0x10000000000
HAS_BIAS: Final = 0x20000000000
HAS_REFERENCE: Final = 0x40000000000
HAS_GRADIENTS: Final = 0x80000000000
HALF_GRADIENTS: Final = 0x100000000000
HAS_LOD: Final = 0x200000000000
HAS_CLAMP: Final = 0x400000000000
LEVEL_ZERO: Final = 0x800000000000
COMPARES: Final = 0x1000000000000  # An atomic with two operands.
ADJUSTS: Final = 0x2000000000000
_KNOWN: Final = 0x4000000000000

# How many of each an image instruction has, by its `dim`.
COORDINATES: Final = (1, 2, 3, 3, 2, 3, 3, 4)
GRADIENTS: Final = (1, 2, 3, 2, 1, 2, 2, 2)

_ATOMICS: Final = {
    "swap": ops.ATOMIC_EXCHANGE,
    "cmpswap": ops.ATOMIC_COMPARE_EXCHANGE,
    "add": ops.ATOMIC_ADD,
    "sub": variants.SUBTRACT,
    "csub": variants.SUBTRACT_CLAMPED,
    "smin": ops.ATOMIC_SMIN,
    "umin": ops.ATOMIC_UMIN,
    "smax": ops.ATOMIC_SMAX,
    "umax": ops.ATOMIC_UMAX,
    "and": ops.ATOMIC_AND,
    "or": ops.ATOMIC_OR,
    "xor": ops.ATOMIC_XOR,
    "inc": ops.ATOMIC_INCREMENT,
    "dec": ops.ATOMIC_DECREMENT,
    "fcmpswap": variants.FLOAT_COMPARE_EXCHANGE,
    "fmin": ops.ATOMIC_FMIN,
    "fmax": ops.ATOMIC_FMAX,
}
_WORDS: Final = {
    "load": LOADS,
    "store": STORES,
    "atomic": UPDATES,
    "buffer": THROUGH_BUFFER,
    "tbuffer": p.TYPED,
    "format": p.FORMATTED,
    "x": 1,
    "xy": 2,
    "xyz": 3,
    "xyzw": 4,
    "dword": 1,
    "dwordx2": 2,
    "dwordx3": 3,
    "dwordx4": 4,
    "dwordx8": 8,
    "dwordx16": 16,
    "byte": 1 | p.BYTE,
    "ubyte": 1 | p.BYTE,
    "sbyte": 1 | p.BYTE | p.SIGNED,
    "short": 1 | p.SHORT,
    "ushort": 1 | p.SHORT,
    "sshort": 1 | p.SHORT | p.SIGNED,
    "x2": p.WIDE,
    "d16": LOW_HALF,
    "hi": HIGH_HALF,
    "cmpswap": COMPARES,
    "fcmpswap": COMPARES,
    "sample": SAMPLES,
    "lod": SAMPLES,
    "gather4": GATHERS,
    "gather4h": GATHERS | p.HORIZONTAL | LEVEL_ZERO,
    "a": ADJUSTS,
    "o": HAS_OFFSETS,
    "b": HAS_BIAS,
    "c": HAS_REFERENCE,
    "d": HAS_GRADIENTS,
    "cd": HAS_GRADIENTS,
    "g16": HALF_GRADIENTS,
    "l": HAS_LOD,
    "mip": HAS_LOD,
    "cl": HAS_CLAMP,
    "lz": LEVEL_ZERO,
    "pck": p.PACKED,
    "sgn": p.SIGNED,
    "msaa": p.FOUR_SAMPLES,
}
_TRAITS: Final = vec[i64]([0] * opcodes.KEY_COUNT)


def traits_of(opcode: Opcode) -> i64:
    traits = _TRAITS[opcode.key]
    if not traits:
        traits = _KNOWN
        for word in opcode.name.split("_"):
            traits |= _WORDS.get(word, 0) | _ATOMICS.get(word, 0) << p.ATOMIC_SHIFT
        _TRAITS[opcode.key] = traits
    return traits
