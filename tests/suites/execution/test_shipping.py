"""What a cluster's worker makes of a batch, when it lacks the user's files or has other ones."""

import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import priorbench
from priorbench.suites.execution import scheduling
from priorbench.suites.execution.shipping import Packer, Unpacker
from priorbench.suites.execution.task_runner import TaskRunner
from tests.harness import shortcuts, write_suite
from tests.suites.execution.test_staleness import CONSTANT
from tests.suites.experiments.designs import blobs, write_samples

SUITE = 'kind = "classification"\nsplits = 1\ndataset = [{ name = "iris" }]\nmethod = [{ import = "own:Own" }]'


@pytest.fixture
def run_elsewhere(monkeypatch, tmp_path):
    """Runs a suite, and calls `meanwhile` between packing and unpacking. Returns the results and the batch."""

    def run(suite, meanwhile):
        unpacker = Unpacker()
        arrived = []

        def on_a_worker(batches, *_):
            for parcel in map(Packer().pack, batches):
                meanwhile()
                arrived.append(unpacker.unpack(parcel))
                yield from (TaskRunner(arrived[-1]).run(task, 1) for task in arrived[-1].tasks)

        with shortcuts(), monkeypatch.context() as patch:
            patch.setattr(scheduling, "run_locally", on_a_worker)
            try:
                return priorbench.run(suite, out=tmp_path / "out", jobs=1), arrived[0]
            finally:
                unpacker.close()
                sys.modules.pop("shipped_helper", None)

    return run


@pytest.fixture
def code(tmp_path, monkeypatch):
    (folder := tmp_path / "code").mkdir()
    lazy = "def answer():\n    import shipped_helper\n    return shipped_helper.ANSWER"
    (folder / "own.py").write_text(f"{CONSTANT}\n{lazy}")
    (folder / "shipped_helper.py").write_text("ANSWER = 1")
    monkeypatch.setitem(sys.modules, "__main__", SimpleNamespace(__file__=str(folder / "job.py")))
    return folder


def test_a_workers_own_file_at_the_same_path_is_not_used(run_elsewhere, code):
    helper = code / "shipped_helper.py"
    results, batch = run_elsewhere(write_suite(code, SUITE), lambda: helper.write_text("ANSWER = 2"))
    [outcome] = results.outcomes
    assert set(outcome.arrays()["predicted"]) == {1}
    assert outcome.record.inputs["module:shipped_helper"] == str(helper)
    assert f"file:{helper}" in outcome.record.inputs
    assert batch.script_folder == batch.tasks[0].method.folder != str(code)
    assert not Path(batch.script_folder).exists()


def test_a_shared_folder_is_used_itself(run_elsewhere, code):
    results, batch = run_elsewhere(write_suite(code, SUITE), lambda: None)
    assert not results.failures
    assert batch.tasks[0].method.folder == str(code)


@pytest.mark.parametrize("fault", [shutil.rmtree, lambda bags: shutil.copy(bags / "0.txt", bags / "1.txt")])
def test_samples_that_are_missing_or_differ_are_refused(run_elsewhere, tmp_path, fault):
    blobs().to_csv(tmp_path / "train.csv", index=False)
    write_samples(tmp_path, [blobs(20, seed=at) for at in range(2)])
    suite = """
        kind = "quantification"
        method = [{ name = "cc" }]
        dataset = [{ path = "train.csv", samples = "bags", prevalences = "shares.txt" }]
    """
    with pytest.raises(ValueError, match="share the folder of samples"):
        run_elsewhere(write_suite(tmp_path, suite), lambda: fault(tmp_path / "bags"))
