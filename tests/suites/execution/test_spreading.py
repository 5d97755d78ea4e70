"""The same numbers from one job, two jobs and a Dask cluster."""

import contextlib
import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from priorbench.errors import InputError
from priorbench.suites.execution.launching import Launcher
from tests.harness import numbers, run_suite, write_suite
from tests.suites.execution.processes import Gate, has_ended, started, wait_for
from tests.suites.execution.test_staleness import CONSTANT

# Large enough for the kernels to use threads.
QUANTIFIERS = """
    kind = "quantification"
    splits = 2
    dataset = [{ name = "digits" }]
    method = [{ name = "leip" }, { name = "emq-bcts" }, { name = "kdey-ml" }, { name = "pacc" }]
"""
CLASSIFIERS = """
    kind = "classification"
    splits = 3
    dataset = [{ synthetic = { rows = 4000, features = 300, informative = 5 } }, { name = "wine" }]
    method = [{ name = "ard", params = { max_iter = 20, tol = 0 } }, { import = "gated:Gated" }]
"""


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    gate = Gate(folder, 1)
    suites = [write_suite(folder, QUANTIFIERS, "bags"), write_suite(folder, CLASSIFIERS, "rows")]
    results = run_suite(suites, workers=True, jobs=1, out=folder / "one job")
    assert not results.failures
    return suites, gate, numbers(results)


def test_two_jobs_give_the_numbers_of_one(job, tmp_path):
    suites, _, expected = job
    assert numbers(run_suite(suites, workers=True, jobs=2, out=tmp_path)) == expected


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback, in a folder from which the suite's files cannot be imported."""
    pytest.importorskip("distributed", reason="needs the extra 'dask'")
    dask, card = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", card]
    with contextlib.ExitStack() as stack:
        stack.enter_context(started(*dask, "scheduler", "--port", "0", *local, cwd=tmp_path))
        address = json.loads(wait_for(lambda: card.exists() and card.stat().st_size and card.read_text()))["address"]
        for _ in range(2):
            stack.enter_context(started(*dask, "worker", "--nthreads", "1", "--no-nanny", *local, cwd=tmp_path))
        yield address


def test_dask_gives_the_same_numbers_although_a_worker_is_killed(job, cluster, tmp_path):
    suites, gate, expected = job
    gate.close()

    def kill_a_busy_worker():
        try:
            child = gate.waiting_worker()
            victim = child.parent()
            assert victim != psutil.Process()
            victim.kill()
            wait_for(lambda: has_ended(child), 10)
        finally:
            gate.open()

    with ThreadPoolExecutor() as background:
        killing = background.submit(kill_a_busy_worker)
        results = run_suite(suites, workers=True, scheduler=cluster, out=tmp_path / "out")
        killing.result()
    assert numbers(results) == expected


def test_an_unreachable_scheduler_is_a_clear_error(tmp_path, monkeypatch):
    pytest.importorskip("distributed", reason="needs the extra 'dask'")
    monkeypatch.setattr("priorbench.suites.execution.cluster._CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            run_suite("quick", scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_scheduler_without_dask_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="extra 'dask'"):
        run_suite("quick", scheduler="tcp://127.0.0.1:1", out=tmp_path)


def test_workers_that_are_not_forked_keep_two_folders_helpers_apart(tmp_path, monkeypatch):
    """As on macOS and Windows."""
    monkeypatch.setattr("priorbench.suites.execution.launching.Template", Launcher)
    suites = []
    for answer in (0, 1):
        (folder := tmp_path / str(answer)).mkdir()
        (folder / "own.py").write_text(f"{CONSTANT}\ndef answer():\n    import helper\n    return helper.ANSWER")
        (folder / "helper.py").write_text(f"ANSWER = {answer}")
        text = 'kind = "classification"\nsplits = 1\ndataset = [{ name = "iris" }]\nmethod = [{ import = "own:Own" }]'
        suites.append(write_suite(folder, text, f"suite{answer}"))
    results = run_suite(suites, workers=True, jobs=1, out=tmp_path / "out")
    assert [set(one.arrays()["predicted"]) for one in results.outcomes] == [{0}, {1}]
