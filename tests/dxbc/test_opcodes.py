"""Every instruction of the table, and every special register, gives a valid module."""

import pytest

import shaderlift
from dxbc.assembler import assemble
from dxbc.shaders import FLOATS, UINTS
from shaderlift.frontends.dxbc.tables.opcodes import OPCODES
from support.tools import spirv_val

DECLARATIONS = f"""dcl_temps 4; dcl_constantbuffer cb0[2], immediateIndexed; dcl_sampler s0, mode_default
    dcl_resource_texture2d {FLOATS} t0; dcl_resource_texture2dms(0) {FLOATS} t1; dcl_uav_typed_texture3d {UINTS} u0
    dcl_uav_structured u1, 16; dcl_uav_raw u2; dcl_input_ps linear v0.xyzw; dcl_output o0.xyzw; dcl_output o1.xyzw"""
# These need more around them, which test_flow.py and test_stages.py give.
ELSEWHERE = ("declare", "branch", "emit")


def operands(name, roles):
    memory = "u0" if "typed" in name or name == "resinfo" else "u2" if "raw" in name else "u1"
    fixed = {"t": "t1.xyzw" if "ldms" in name else "t0.xyzw", "q": "t1.xyzw", "s": "s0", "v": "v0.xyzw"}
    fixed |= {"r": f"{memory}.xyzw", "W": f"{memory}.xyzw"}
    for position, role in enumerate(roles):
        yield f"o{position}.xy" if role == "d" else fixed.get(role, f"cb0[{position & 1}].xyzw")


@pytest.mark.parametrize("family", sorted({row[4] for row in OPCODES} - set(ELSEWHERE)))
def test_each_instruction_of(family):
    lines = []
    for _, name, roles, _, own in OPCODES:
        if own == family and "call" not in name:
            lines += [f"{name} {', '.join(operands(name, roles))}", "store_raw u2.xy, l(0), o0.xyxx"]
            lines += ["store_raw u2.xy, l(8), o1.xyxx"]
    spirv_val(shaderlift.translate(assemble(f"ps_5_0; {DECLARATIONS}; {';'.join(lines)}")).output)


@pytest.mark.parametrize(
    ("register", "needs"),
    [("vInnerCoverage", "VK_EXT_conservative_rasterization"), ("vCycleCounter.xyxx", "VK_KHR_shader_clock")],
)
def test_a_register_that_needs_an_extension(register, needs):
    result = shaderlift.translate(assemble(f"ps_5_0; dcl_output o0.xy; mov o0.xy, {register}"))
    assert needs in result.reflection.requires.extensions
    spirv_val(result.output)
