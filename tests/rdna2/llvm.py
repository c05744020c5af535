"""LLVM's assembler and disassembler, as an independent reading of the encodings."""

import functools
import os
import re
import shutil
import subprocess

LINE = re.compile(r"\s*(.*?)\s*; encoding: \[(.*)\]")


@functools.cache
def tool(name):
    found = shutil.which(f"{name}-22") or shutil.which(name, path=os.environ.get("LLVM_BIN"))
    assert found, f"the tests need {name} of LLVM 22"
    return found


def llvm_mc(text, processor, wave, *flags, check=False):
    command = [tool("llvm-mc"), "-triple=amdgcn-amd-amdhsa", f"-mcpu={processor}", f"-mattr=+wavefrontsize{wave}"]
    done = subprocess.run([*command, *flags], input=text.encode(), capture_output=True, check=False)
    assert not check or done.returncode == 0, done.stderr.decode()
    return done.stdout


def _listing(lines, processor, wave, *flags):
    texts = {}
    for line in llvm_mc("\n".join(lines), processor, wave, "-show-encoding", *flags).decode().splitlines():
        if (match := LINE.match(line)) and not re.search(r"/\*|invalid|<", match[1]) and "A" not in match[2]:
            texts[bytes(int(byte, 16) for byte in match[2].split(","))] = " ".join(match[1].split())
    return texts


def disassemble(encodings, processor, wave):
    """The text of each of the byte strings that LLVM decodes, and assembles to the same bytes again."""
    groups = ["[" + ",".join(map(hex, encoding)) + "]" for encoding in encodings]
    texts = _listing(groups, processor, wave, "-disassemble")
    texts = {encoding: texts[encoding] for encoding in encodings if encoding in texts}
    again = _listing(texts.values(), processor, wave)
    return {encoding: text for encoding, text in texts.items() if encoding in again}
