"""Finds out whether a device's cooperative matrices can stand for HMMA. Vulkan hides which lane has which element."""

from __future__ import annotations

import random
import struct

import shaderlift
from shaderlift.runner.stages import bound_module
from shaderlift.runner.work import Buffer, BufferView, Device, Dispatch

SHAPES = {(16, 8, depth, singles) for depth in (8, 16) for singles in (False, True)}

# Ampere code. Each lane reads 8 words and writes the 12 after them.
_PRODUCTS = bytes.fromhex(
    "19791400000000000021000000e20f00"  # S2R R20, SR_TID.X
    "2478161460000000ff02000000e20f00"  # IMAD R22, R20, 0x60, RZ
    "107a161600580000ff00700000e20f00"  # IADD3 R22, P0, R22, c[0x0][0x160], RZ
    "107a17ff00590000ffe47f0000e20f00"  # IADD3.X R23, RZ, c[0x0][0x164], RZ, P0, !PT
    "8179001600000000001d1e0c00e20f00"  # LDG.E.128 R0, [R22.64]
    "8179041600100000001d1e0c00e20f00"  # LDG.E.128 R4, [R22.64+0x10]
    "3c72080004000000ff18000000e20f00"  # HMMA.16816.F32 R8, R0, R4, RZ
    "3c720c00060000000810000000e20f00"  # HMMA.1688.F32 R12, R0, R6, R8
    "3c721000040000000608000000e20f00"  # HMMA.16816.F16 R16, R0, R4, R6
    "3c721202070000000400000000e20f00"  # HMMA.1688.F16 R18, R2, R7, R4
    "8679001608200000001d100c00e20f00"  # STG.E.128 [R22.64+0x20], R8
    "867900160c300000001d100c00e20f00"  # STG.E.128 [R22.64+0x30], R12
    "8679001610400000001d100c00e20f00"  # STG.E.128 [R22.64+0x40], R16
    "4d790000000000000000800300e20f00"  # EXIT
)
_HALVES = 32 * 48


def matrices_match(device: Device) -> bool:
    """Whether products of small integers come out the same through cooperative matrices as through shuffles."""
    operands = struct.pack(f"<{_HALVES}e", *random.Random(0).choices(range(1, 10), k=_HALVES))
    return _products(device, operands, False) == _products(device, operands, True)


def _products(device: Device, operands: bytes, native: bool) -> bytes:
    job = shaderlift.Job(isa="ampere", stage="cs", abi="cuda", local=[32], denormals=[], cooperative_matrix=native)
    result, buffer = shaderlift.translate(_PRODUCTS, job), Buffer(operands)
    module = bound_module(result.output, result.reflection, lambda _: [BufferView(buffer)])
    return device.run([Dispatch(module, (1, 1, 1))], [buffer]).data[buffer]
