"""CPU time and output size for each guest instruction, beside vkd3d in the same process.

DXBC is compared on the shaders that both translate. The other guests are compared with vkd3d's time for an
instruction of the DXBC cases. A time is the best of several rounds in which the two take turns.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import vkd3d
from corpus import CASES, Shader, load_shaders

import shaderlift
from shaderlift import frontends
from shaderlift.cli.identity import version_line
from shaderlift.cli.survey import mnemonic_of

ROUNDS = 5
_NOT_WORK = ("", "NOP", "s_code_end")

Call = Callable[[], bytes]


def instruction_count(shaders: list[Shader]) -> int:
    listings = (frontends.listing(shader.code, shaderlift.Job.from_dict(shader.fields)) for shader in shaders)
    return sum(mnemonic_of(text) not in _NOT_WORK for listing in listings for _, text in listing)


def our_call(shader: Shader, target: str) -> Call:
    return partial(_output, shader.code, shaderlift.Job.from_dict(shader.fields).replace(target=target))


def _output(code: bytes, job: shaderlift.Job) -> bytes:
    return shaderlift.translate(code, job).output


def we_translate(shader: Shader, target: str) -> bool:
    try:
        return bool(our_call(shader, target)())
    except shaderlift.TranslationError:
        return False


def vkd3d_translates(shaders: list[Shader]) -> list[Shader]:
    return [shader for shader, fine in zip(shaders, vkd3d.accepted([shader.code for shader in shaders])) if fine]


def measure(calls: Sequence[Call]) -> tuple[float, int]:
    start = time.process_time()
    size = sum(len(call()) for call in calls)
    return time.process_time() - start, size


def compare(folder: Path, target: str) -> None:
    given = load_shaders([folder])
    ours = [shader for shader in given if we_translate(shader, target)]
    refused = len(given) - len(ours)
    if given[0].fields["isa"] == "dxbc":
        ours = theirs = vkd3d_translates(ours)
    else:
        theirs = vkd3d_translates(load_shaders([CASES / "dxbc"]))
    our_calls = [our_call(shader, target) for shader in ours]
    their_calls = [vkd3d.Compilation(shader.code) for shader in theirs]
    rounds = [(measure(our_calls), measure(their_calls)) for _ in range(ROUNDS)]
    (our_time, our_size), (their_time, their_size) = (min(side) for side in zip(*rounds))
    our_count, their_count = instruction_count(ours), instruction_count(theirs)
    print(
        f"{folder.name:10} {len(ours):7} {refused:7} {our_time / our_count * 1e9:9.0f} "
        f"{their_time / their_count * 1e9:9.0f} {our_time / our_count / (their_time / their_count):6.2f} "
        f"{our_size / our_count:9.0f} {their_size / their_count:11.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="each holds cases of one guest, or .dxbc files")
    parser.add_argument("--target", default="spirv")
    arguments = parser.parse_args()
    print(f"{version_line()}, to {arguments.target}")
    print("input      shaders refused    our ns  vkd3d ns  ratio our bytes vkd3d bytes")
    for folder in arguments.folders or sorted(path for path in CASES.iterdir() if path.is_dir()):
        compare(folder, arguments.target)


if __name__ == "__main__":
    main()
