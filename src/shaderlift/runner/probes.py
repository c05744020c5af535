"""Finds out how a device's `fma` behaves, which no API states reliably."""

from __future__ import annotations

import struct
from collections.abc import Mapping

from shaderlift.runner.work import Buffer, BufferView, Descriptor, Device, Dispatch, Module

_CODES = {16: "e", 32: "f", 64: "d"}
_FRACTION_BITS = {16: 10, 32: 23, 64: 52}
_SMALLEST = {16: 2.0**-24, 32: 2.0**-149, 64: 2.0**-1074}


def probe_fma(device: Device, modules: Mapping[int, Module]) -> tuple[bool, list[int]]:
    """Whether `fma` is fused at every width, and the widths at which it keeps denormals.

    Each module does `x[0] = fma(x[0], x[1], x[2])` and `x[3] = fma(x[3], x[4], x[5])` on the buffer at binding 0.
    """
    buffers = {}
    for width, module in modules.items():
        step = 2.0 ** -_FRACTION_BITS[width]
        # (1 + step)(1 - step) - 1 is -step², which a rounded product loses.
        operands = (1 + step, 1 - step, -1, _SMALLEST[width], 2, _SMALLEST[width])
        buffers[width] = Buffer(struct.pack(f"<6{_CODES[width]}", *operands))
        module.descriptors = [Descriptor(0, 0, "storage_buffer", [BufferView(buffers[width])])]
    data = device.run([Dispatch(module, (1, 1, 1)) for module in modules.values()], list(buffers.values())).data
    results = {width: struct.unpack(f"<6{_CODES[width]}", data[buffer]) for width, buffer in buffers.items()}
    fused = all(result[0] != 0 for result in results.values())
    return fused, [width for width, result in results.items() if result[3] == 3 * _SMALLEST[width]]
