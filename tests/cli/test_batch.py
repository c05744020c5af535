import json
import os
import signal
import time
from pathlib import Path

import pytest

import shaderlift
from shaderlift.cli import batch, cache, job_file
from shaderlift.cli.console import UsageError


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def assert_written(folder, job):
    expected = shaderlift.translate(Path(job["code"]).read_bytes(), shaderlift.Job.from_dict(job))
    assert (folder / f"{job['key']}.spv").read_bytes() == expected.output
    assert (folder / f"{job['key']}.res.json").read_text("utf-8") == expected.reflection.to_json()


@pytest.mark.parametrize("workers", [1, 2])
def test_bad_jobs_stop_no_other(cli, shaders, out, workers):
    good = [{"key": "a", "code": shaders.pixel}, {"key": 'b "é"', "code": shaders.pixel}]
    bad = shaders.with_unknown_instructions()
    jobs = [
        good[0],
        7,
        {"key": "a", "code": shaders.vertex},
        {"key": "x", "code": bad},
        {"key": "y", "code": bad},
        good[1],
    ]
    status, printed, messages = cli("batch", shaders.job_file(jobs), out, "-j", workers)
    assert (status, printed) == (1, "")
    assert names(out) == ["a.res.json", "a.spv", 'b "é".res.json', 'b "é".spv']
    for job in good:
        assert_written(out, job)
    assert [line.split(":")[0] for line in messages[:5]] == ["job 2", "a", "x", "y", "Failures by cause"]
    assert "duplicate" in messages[1]
    assert messages[5].split()[:2] == ["2", "Refused:"]
    assert messages[-1] == "2 translated (1 identical to another), 4 failed"


def test_keys_that_differ_in_case_collide_where_file_names_do(cli, shaders, out, monkeypatch):
    monkeypatch.setattr(batch, "_IGNORES_CASE", True)
    jobs = [{"key": "a", "code": shaders.pixel}, {"key": "A", "code": shaders.vertex}]
    status, _, messages = cli("batch", shaders.job_file(jobs), out, "-j", 1)
    assert (status, names(out)) == (1, ["a.res.json", "a.spv"]) and "duplicate" in messages[0]


def test_a_caller_may_give_it_no_standard_streams(start, shaders, out):
    jobs = shaders.job_file([{"key": key, "code": shaders.pixel} for key in "ab"])
    assert start(jobs, out, xlate=True, preexec_fn=lambda: os.closerange(0, 3)).wait() == 0
    assert len(names(out)) == 4


def test_xlate_prints_the_two_counts(start, shaders, out):
    jobs = [{"Key": "a", "CODE": shaders.pixel}, {"key": "b", "code": "absent"}]
    process = start(shaders.job_file(jobs), out, xlate=True)
    assert process.communicate() == (b"1 done, 1 failed\n", b"b: IOError: absent: No such file or directory\n")
    assert process.returncode == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("piece", [1, 7, 1 << 16])
def test_a_job_file_reads_the_same_however_it_is_saved(tmp_path, monkeypatch, encoding, piece):
    monkeypatch.setattr(job_file, "_PIECE", piece)
    jobs = [{"key": "ü]", "local": [1, 2]}, 12345, {}, "text"]
    path = tmp_path / "jobs.json"
    path.write_text("\n" + json.dumps(jobs, indent=1, ensure_ascii=False) + "\n\n", encoding, newline="\r\n")
    with job_file.open_jobs(str(path)) as (count, read):
        assert (count, list(read)) == (4, jobs)


@pytest.mark.parametrize("text", ["", "{}", "[{}\n\n{}]", '[{"a": 1}, {"a"', "[] []", "[" * 100_000], ids=len)
def test_a_broken_job_file_is_refused(tmp_path, text):
    (tmp_path / "jobs.json").write_text(text)
    with pytest.raises(UsageError, match="not a JSON array of jobs"), job_file.open_jobs(str(tmp_path / "jobs.json")):
        pass


def test_a_job_file_cut_short_writes_nothing(cli, shaders, out):
    path = Path(shaders.job_file([{"key": "a", "code": shaders.pixel}] * 2))
    path.write_text(path.read_text("utf-8")[:-5])
    status, _, messages = cli("batch", path, out)
    assert (status, len(messages), out.exists()) == (2, 1, False)


def test_the_cache_is_keyed_on_what_matters(cli, shaders, out, tmp_path, monkeypatch):
    def is_hit(**fields):
        job = {"key": "k", "code": shaders.pixel, **fields}
        status, _, messages = cli("batch", shaders.job_file([job]), out, "--cache", tmp_path / "cache")
        assert status == 0
        assert_written(out, job)
        return "from the cache" in messages[-1]

    assert [is_hit(), is_hit(), is_hit(key="other")] == [False, True, True]
    asked = json.loads((out / "k.res.json").read_text("utf-8"))["tex_queried"][0]
    assert [is_hit(tex={"99": "3d"}), is_hit(tex={str(asked): "3d"}), is_hit(reduced=True)] == [True, False, False]
    for entry in (tmp_path / "cache").glob("*/*"):
        entry.write_bytes(entry.read_bytes()[:-1] + b"?")
    assert [is_hit(), is_hit()] == [False, True]
    monkeypatch.setattr(cache, "source_digest", lambda: "a later build")
    assert not is_hit()


def test_a_shader_that_kills_its_worker_fails_alone(cli, shaders, out, monkeypatch):
    def translate(code, job):
        return os._exit(9) if job.key == "k3" else shaderlift.translate(code, job)

    monkeypatch.setattr(batch, "translate", translate)  # Forked workers inherit it.
    jobs = [{"key": f"k{n}", "code": shaders.vertex, "shared": n} for n in range(12)]
    status, _, messages = cli("batch", shaders.job_file(jobs), out, "-j", 2)
    assert (status, messages) == (1, ["k3: InternalError: the worker process died", "11 translated, 1 failed"])
    assert len(names(out)) == 22


@pytest.mark.parametrize(("how", "expected"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)])
def test_stopping_it_ends_the_workers_and_leaves_whole_files(start, shaders, out, how, expected):
    jobs = [{"key": f"k{n}", "code": shaders.vertex, "shared": n} for n in range(20_000)]
    default_ctrl_c = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    process = start("batch", shaders.job_file(jobs), out, "-j", 2, **default_ctrl_c)
    while process.poll() is None and not (out / "k0.res.json").exists():
        time.sleep(0.01)
    process.send_signal(how)
    assert process.communicate(timeout=60) == (b"", b"")  # The pipes close only when every worker has gone.
    assert process.returncode == expected
    for path in out.iterdir():
        if path.suffix == ".json":
            assert (out / f"{json.loads(path.read_text('utf-8'))['key']}.spv").exists()
        else:
            assert path.read_bytes() == (out / "k0.spv").read_bytes()
