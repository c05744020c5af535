"""Uniforms that a fragment shader reads in a loop and again after it."""

import numpy as np
import pytest

from nvidia_stages.shaders import paint, same

# Pixels make more trips the further left they are, so lanes outside the triangle go on the longest.
SOURCE = """MOV R8, RZ; MOV R1, RZ; IADD R18, -R18, 0x3
again: IMNMX R9, R18, c[0x3][0x0], PT; ISETP.GE.AND P0, PT, R8, R9, PT; @P0 BRA done
FFMA R1, R1, R1, R16; IADD R8, R8, 0x1; BRA again
done: I2F.F32.S32 R0, c[0x3][0x0]; I2F.F32.S32 R2, c[0x3][0x4]"""
LAST_COLUMN = np.array([[x, y, 0.5, 1, 1, 1, 1, 1] for x, y in [(0.4, -1), (1, -1), (1, 1)]], np.float32)


@pytest.mark.parametrize("on", ["vulkan", "opengl"])
def test_a_uniform_outlives_a_trip_that_no_covered_pixel_makes(on):
    colours = paint(SOURCE, {"c3": np.array([3, 7], np.uint32)}, mesh=LAST_COLUMN, on=on)
    same(colours[:2, 3, :3], [3, 0, 7])
