"""Khronos's validator and compiler."""

import subprocess
import tempfile
from pathlib import Path

_GLSLANG_STAGES = {"vs": "vert", "hs": "tesc", "ds": "tese", "gs": "geom", "ms": "mesh", "ps": "frag", "cs": "comp"}


def _call(command, data):
    done = subprocess.run(command, input=data, capture_output=True, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout


def spirv_val(module, environment="vulkan1.3"):
    _call(["spirv-val", "--target-env", environment, "-"], module)


def spirv_text(module):
    return _call(["spirv-dis", "-"], module).decode()


def glslang(stage, source):
    """SPIR-V for Vulkan, of GLSL whose `#version` line may be left out."""
    text = source if "#version" in source else f"#version 460\n{source}"
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "shader.spv")
        options = ["--target-env", "vulkan1.2", "--stdin", "-S", _GLSLANG_STAGES[stage], "-o", output]
        _call(["glslang", "-V", *options], text.encode())
        return output.read_bytes()
