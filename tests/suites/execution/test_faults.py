"""Real workers, real signals."""

import signal
import subprocess

import pytest
from rich.console import Console

import priorbench
from tests.harness import COMMAND, numbers, reasons, run_suite, statuses, write_suite
from tests.suites.execution.processes import Gate, has_ended, started, wait_for

FAULTY = """
import ctypes, os, sys, time, warnings
import numpy as np
from sklearn.linear_model import LogisticRegression

class Faulty(LogisticRegression):
    def __init__(self, fault=""):
        super().__init__()
        self.fault = fault

    def fit(self, X, y):
        print("chatter on standard output")
        match self.fault:
            case "raise": raise KeyError("no such thing")
            case "exit": sys.exit(3)
            case "hang": time.sleep(600)
            case "segfault": ctypes.string_at(0)
            case "vanish": os._exit(0)
            case "warn": warnings.warn("mind the gap")
            case "overwrite": X[:] = 0
        return super().fit(X, y)

    def predict_proba(self, X):
        return super().predict_proba(X) * {"nan": np.nan, "double": 2}.get(self.fault, 1)

    def predict(self, X):
        return super().predict(X) + 7 * (self.fault == "labels")
"""
GATED_SUITE = """
    kind = "classification"
    splits = 4
    dataset = [{ name = "wine" }]
    method = [{ import = "gated:Gated" }]
"""


def faulty_suite(folder, faults):
    (folder / "faulty.py").write_text(FAULTY)
    tables = [f'{{ name = "{one}", import = "faulty:Faulty", params = {{ fault = "{one}" }} }}' for one in faults]
    return write_suite(
        folder, f'kind = "classification"\nsplits = 1\ndataset = [{{ name = "wine" }}]\nmethod = [{", ".join(tables)}]'
    )


def test_a_hang_or_a_crash_costs_its_own_task(tmp_path):
    suite = faulty_suite(tmp_path, ["hang", "segfault", "vanish", "sound"])
    results = run_suite(suite, workers=True, timeout=3, out=tmp_path / "out")
    assert statuses(results) == {"hang": "timeout", "segfault": "crashed", "vanish": "crashed", "sound": "ok"}
    assert "signal 11" in reasons(results)["segfault"]
    assert "| timeout | crashed | crashed |" in (results.path / "report.md").read_text()


def test_an_error_or_an_invalid_answer_costs_its_own_task(tmp_path):
    suite = faulty_suite(tmp_path, ["sound", "raise", "exit", "nan", "double", "labels", "overwrite", "warn"])
    results = run_suite(suite, out=tmp_path / "out")
    why, records = reasons(results), {one.method: one.record for one in results.outcomes}
    assert [one.method for one in results.failures] == ["raise", "exit", "nan", "double", "labels"]
    assert why["raise"] == "KeyError: 'no such thing' (at faulty.py, line 14, in fit)"
    assert "invalid posteriors" in why["nan"]
    assert "invalid posteriors" in why["double"]
    assert "invalid predictions" in why["labels"]
    assert records["warn"].warnings == ["UserWarning: mind the gap"]
    assert records["warn"].values["holdout"]["log_loss"] == records["sound"].values["holdout"]["log_loss"]


@pytest.mark.parametrize("answer", [[0.5, 0.5], [0.9, 0.9, 0.9], [1.5, -0.5, 0], [float("nan")] * 3, None])
def test_an_invalid_prevalence_vector_is_a_failure(tmp_path, answer):
    class Wrong(priorbench.PCC):
        def aggregate(self, posteriors):
            return answer

    results = run_suite("quantifiers", datasets="iris", methods=[Wrong(), "pcc"], splits=1, out=tmp_path)
    assert statuses(results) == {"pcc": "ok", "wrong": "failed"}
    assert "invalid prevalence vector" in reasons(results)["wrong"]


@pytest.mark.parametrize("fault", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_a_stopped_run_leaves_no_worker_and_resumes(tmp_path, fault):
    gate, suite, out = Gate(tmp_path, 3), write_suite(tmp_path, GATED_SUITE), tmp_path / "out"
    gate.close()
    # A shell's background job, such as a CI run, inherits an ignored SIGINT.
    heed_ctrl_c = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with started(
        *COMMAND, "run", suite, "--jobs", "1", "--out", out, stderr=subprocess.PIPE, preexec_fn=heed_ctrl_c
    ) as process:
        worker = gate.waiting_worker()
        wait_for(lambda: len(list(out.glob("records/*.npz"))) == 2)
        process.send_signal(fault)
        message = process.communicate(timeout=60)[1]  # the task never ends, so this is not by waiting for it
        wait_for(lambda: has_ended(worker), 10)
    if fault == signal.SIGINT:
        assert process.returncode == 130
        assert "repeat the command to resume" in message
        assert "Traceback" not in message
    gate.open()
    resumed = run_suite(suite, out=out)
    assert gate.fits() == 3 + 2
    assert numbers(resumed) == numbers(run_suite(suite, out=tmp_path / "unbroken"))


def test_a_second_run_on_a_folder_waits_and_then_reuses(tmp_path, monkeypatch):
    gate, suite, out = Gate(tmp_path, 2), write_suite(tmp_path, GATED_SUITE), tmp_path / "out"
    gate.close()
    with started(*COMMAND, "run", suite, "--jobs", "1", "--out", out) as first:
        gate.waiting_worker()
        monkeypatch.setattr(Console, "print", lambda _, text="", **__: "waiting" in str(text) and gate.open())
        second = run_suite(suite, out=out)
        assert first.wait(60) == 0
    assert gate.fits() == 4
    assert not second.failures
