"""NVIDIA's assembler of PTX, from its package on PyPI."""

import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path


def ptxas(ptx, chip, level=3):
    """A cubin for `sm_<chip>`. The PTX may leave out its `.version`, `.target` and `.address_size`."""
    program = Path(find_spec("nvidia.cuda_nvcc").submodule_search_locations[0], "bin", "ptxas")
    head = "" if ".version" in ptx else f".version 8.2\n.target sm_{chip}\n.address_size 64\n"
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "kernel.ptx"), Path(folder, "kernel.cubin")
        source.write_text(head + ptx)
        command = [program, f"-arch=sm_{chip}", f"-O{level}", "--fmad=false", "-o", output, source]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return output.read_bytes()
