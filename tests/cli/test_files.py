import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from shaderlift.cli import files


@pytest.fixture(autouse=True, params=["nameless", "named"])
def drafts(request, monkeypatch):
    if request.param == "named":
        monkeypatch.setattr(files, "_NAMELESS", 0)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("writes_that_fit", [0, 1])
def test_a_full_disk_changes_nothing(out, monkeypatch, writes_that_fit):
    files.write_pair(str(out), "k", ".spv", b"old", b"old")
    room, real_write = iter(range(writes_that_fit)), os.write

    def write(handle, data):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_write(handle, data)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "write", write)
        files.write_pair(str(out), "k", ".spv", b"new", b"new")
    assert contents(out) == {"k.spv": b"old", "k.res.json": b"old"}


def test_the_pair_agrees_after_every_step(out, monkeypatch):
    files.write_pair(str(out), "k", ".spv", b"old", b"old")
    states = []

    def watched(step):
        def call(*arguments, **options):
            step(*arguments, **options)
            states.append({data for name, data in contents(out).items() if name.startswith("k.")})

        return call

    for name in ("link", "unlink", "replace"):
        monkeypatch.setattr(os, name, watched(getattr(os, name)))
    files.write_pair(str(out), "k", ".spv", b"new", b"new")
    assert len(states) >= 3 and all(len(state) == 1 for state in states)
    assert contents(out) == {"k.spv": b"new", "k.res.json": b"new"}


def test_writers_of_one_key_do_not_interleave(out):
    def write(data):
        files.write_pair(str(out), "k", ".spv", data, data)

    with ThreadPoolExecutor(4) as threads:
        for attempt in range(100):
            list(threads.map(write, [b"%d %d" % (attempt, writer) for writer in range(4)]))
            found = contents(out)
            assert found == dict.fromkeys(["k.spv", "k.res.json"], found["k.spv"])


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    files.write_file(str(tmp_path / "link"), b"data")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_bytes() == b"data"
