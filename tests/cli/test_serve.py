import base64
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import shaderlift
from shaderlift.cli.serve import MAX_LINE_BYTES, answer


def request(out, key, code, **fields):
    return json.dumps({"job": {"key": key, "code": code, **fields}, "out": str(out)}).encode()


def test_each_request_is_answered_before_the_next_is_sent(start, shaders, out):
    server = start("--serve", xlate=True)
    folder = out / "深い" / "er"
    for key, ending in (("first", b"\n"), ("second", b"\r\n\r\n")):
        line = request(folder, key, shaders.pixel, stage="PS", debug=False, depth_minus_w=1)
        server.stdin.write(b"\xef\xbb\xbf" + line + ending)
        server.stdin.flush()
        assert server.stdout.readline() == f"ok {key}\n".encode()
        expected = shaderlift.translate(Path(shaders.pixel).read_bytes(), shaderlift.Job(address_map=False))
        assert (folder / f"{key}.spv").read_bytes() == expected.output
        assert (folder / f"{key}.res.json").read_text("utf-8").startswith(f'{{\n  "key": "{key}",\n  "stage": "ps",\n')
    assert server.communicate() == (b"", b"")
    assert server.returncode == 0


def test_no_failure_ends_the_loop(start, shaders, out):
    lines = {
        b"{not json": "fail ? BadJob: the request is not JSON",
        b"\xff\xfe": "fail ? BadJob: the request is not JSON",
        b"[" * 100_000: "fail ? BadJob: the request is not JSON",
        b'{"out": "x"}': "fail ? BadJob: the request has no job",
        b" " * (MAX_LINE_BYTES + 5): "fail ? Limit: ",
        request(out, "../x", shaders.pixel): "fail ../x BadJob: key must be a plain file name",
        request(out, "a\nok b", shaders.pixel): "fail ? BadJob: key must be a plain file name",
        request(out, "\ud800", shaders.pixel): "fail ? BadJob: key is not valid Unicode",
        request(out, "k" * 250, shaders.pixel): f"fail {'k' * 250} BadJob: key is longer",
        request(out, None, shaders.pixel): "fail ? BadJob: key is missing",
        request(out, "k", shaders.pixel, local="8"): "fail k BadJob: local must be a list",
        request(out, "k", "no\nfile"): "fail k IOError: no\\nfile: No such file",
        request(out, "k", __file__): "fail k Refused: ",
        request(out, "k", shaders.with_unknown_instructions()): "fail k Refused: at 0x60 ",
        request(out, "last", shaders.pixel): "ok last",
    }
    replies = start("serve").communicate(b"\n".join(lines))[0].decode().splitlines()
    assert [reply[: len(wanted)] for reply, wanted in zip(replies, lines.values(), strict=True)] == [*lines.values()]
    assert sorted(path.name for path in out.iterdir()) == ["last.res.json", "last.spv"]


def test_a_failure_leaves_the_old_files(shaders, out):
    assert answer(request(out, "k", shaders.pixel), {}) == "ok k"
    before = {path: path.read_bytes() for path in out.iterdir()}
    assert answer(request(out, "k", shaders.with_unknown_instructions()), {}).startswith("fail k ")
    assert {path: path.read_bytes() for path in out.iterdir()} == before


@pytest.mark.parametrize("inside_job", [False, True])
def test_inline_code_gets_one_line_of_json(shaders, inside_job):
    def ask(code):
        given = {"code_base64": base64.encodebytes(code).decode()}
        line = {"job": {"key": "k", **given}} if inside_job else {"job": {"key": "k"}, **given}
        reply = answer(json.dumps(line).encode(), {})
        assert "\n" not in reply
        return json.loads(reply)

    code = Path(shaders.dxbc).read_bytes()
    expected = shaderlift.translate(code, shaderlift.Job(key="k"))
    reply = ask(code)
    assert (reply["ok"], base64.b64decode(reply["output_base64"])) == (True, expected.output)
    assert reply["reflection"] == json.loads(expected.reflection.to_json())
    refusal = ask(Path(shaders.with_unknown_instructions()).read_bytes())
    assert (refusal["ok"], refusal["key"], refusal["kind"], refusal["offset"]) == (False, "k", "Refused", 0x60)


def test_a_closed_pipe_ends_it_quietly(start):
    server = start("serve")
    server.stdout.close()
    server.stdin.write(b"x\n")
    server.stdin.close()
    assert (server.wait(), server.stderr.read()) == (141, b"")


def test_ctrl_c_ends_it_quietly(start):
    server = start("serve", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    server.stdin.write(b"x\n")
    server.stdin.flush()
    server.stdout.readline()
    server.send_signal(signal.SIGINT)
    assert (server.wait(), server.stderr.read()) == (130, b"")


def test_serving_imports_nothing_heavy(shaders, out):
    program = "import sys, shaderlift.cli.xlate as x; x.main(['--serve']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], input=request(out, "k", shaders.pixel), capture_output=True)
    assert done.stdout.startswith(b"ok k\n")
    heavy = {"argparse", "dataclasses", "hashlib", "logging", "multiprocessing", "numpy", "subprocess", "tqdm"}
    others = {"shaderlift.frontends.dxbc.lift", "shaderlift.frontends.rdna2.lift", "shaderlift.runner"}
    assert set(done.stdout.decode().split()) & (heavy | others) == set()
