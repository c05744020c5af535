import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

import shaderlift
from shaderlift import Job, TranslationError


@pytest.fixture
def items(shaders):
    pixel, dxbc = Path(shaders.pixel).read_bytes(), Path(shaders.dxbc).read_bytes()
    return [dxbc, (pixel, Job(stage="ps", tex={0: "2d"})), b"not a shader", (dxbc, Job(target="glsl"))]


def check(results, items):
    assert len(results) == len(items)
    for item, result in zip(items, results):
        if item == b"not a shader":
            assert isinstance(result, TranslationError)
        else:
            alone = shaderlift.translate(*item) if isinstance(item, tuple) else shaderlift.translate(item)
            assert (result.output, result.reflection) == (alone.output, alone.reflection)


def test_a_container_needs_no_job(shaders):
    result = shaderlift.translate(memoryview(Path(shaders.dxbc).read_bytes()))
    assert result.output[:4] == b"\x03\x02\x23\x07"
    assert isinstance(result.reflection, shaderlift.Reflection)
    assert (result.reflection.isa, result.reflection.host_stage) == ("dxbc", "ps")


def test_many_without_an_executor(items):
    check(shaderlift.translate_many(iter(items)), items)


def test_many_on_threads(items):
    with ThreadPoolExecutor(4) as threads:
        check(shaderlift.translate_many(items * 4, executor=threads), items * 4)


def test_many_on_processes(items):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as processes:
        check(shaderlift.translate_many(items, executor=processes), items)


def test_many_on_a_dask_cluster(items):
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        check(shaderlift.translate_many(items, executor=client.get_executor()), items)
