import errno
import os
import re

import pytest

import priorbench
from priorbench.suites.planning import planner
from tests.harness import numbers, reasons, statuses, values

OWN = """
from sklearn.dummy import DummyClassifier
from helper import ANSWER

class Own(DummyClassifier):
    def fit(self, X, y):
        self.strategy, self.constant = "constant", ANSWER
        return super().fit(X, y)
"""
LOGREG, KNN = '{ name = "logreg" }', '{ name = "knn" }'


def suite(*methods, datasets='{ name = "iris" }'):
    return f'kind = "classification"\nsplits = 2\ndataset = [{datasets}]\nmethod = [{", ".join(methods)}]'


@pytest.fixture
def tasks_run(capsys):
    return lambda: int(re.findall(r"(\d+) tasks to run", capsys.readouterr().err)[-1])


def test_only_what_is_new_runs(run, tasks_run):
    run(suite(LOGREG))
    assert tasks_run() == 2
    both = run(suite(LOGREG, KNN))
    assert tasks_run() == 2
    assert numbers(run(suite(KNN, LOGREG))) == numbers(both)
    assert tasks_run() == 0
    run(suite(KNN, LOGREG), splits=3)
    assert tasks_run() == 2
    run(suite(KNN, LOGREG), fresh=True)
    assert tasks_run() == 4


def test_a_change_of_parameter_seed_or_library_makes_a_record_stale(run, tasks_run, monkeypatch):
    first = numbers(run(suite(LOGREG)))
    changed = run(suite('{ name = "logreg", params = { C = 0.01 } }'))
    assert tasks_run() == 2
    assert numbers(changed).keys() == first.keys()
    assert numbers(changed) != first
    run(suite(LOGREG), seed=5)
    assert tasks_run() == 2
    monkeypatch.setattr(planner, "library_versions", lambda: {"numpy": "99"})
    run(suite(LOGREG))
    assert tasks_run() == 2


def test_a_removed_method_leaves_no_trace_in_the_tables(run):
    run(suite(LOGREG, KNN))
    folder = run(suite(LOGREG)).path
    assert not any("knn" in path.read_text() for path in [folder / "results.csv", *folder.glob("tables/*")])


def test_an_edit_of_the_data_makes_a_record_stale(run, tasks_run, tmp_path):
    text = suite(LOGREG, datasets='{ path = "data.csv" }')
    for last, expected in (("0.5", 2), ("0.5", 0), ("0.6", 2)):
        rows = [f"{row % 2 + row / 100},{row % 2}" for row in range(30)]
        (tmp_path / "data.csv").write_text("\n".join(["x,y", *rows, f"{last},1"]))
        run(text)
        assert tasks_run() == expected


def test_an_edit_of_a_methods_helper_makes_its_records_stale(run, tasks_run, tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    text = suite('{ import = "own:Own" }', LOGREG, datasets='{ name = "breast-cancer" }')
    for answer, expected, accuracy in ((0, 4, 0.37), (0, 0, 0.37), (1, 2, 0.63)):
        (tmp_path / "helper.py").write_text(f"ANSWER = {answer}")
        results = run(text)
        assert tasks_run() == expected
        assert values(results, "accuracy", method="own") == pytest.approx(accuracy, abs=0.01)


def test_a_failed_task_is_tried_again(run, tasks_run):
    text = suite(LOGREG, '{ name = "knn", params = { n_neighbors = 500 } }')
    assert statuses(run(text)) == {"logreg": "ok", "knn": "failed"}
    run(text)
    assert tasks_run() == 2


@pytest.mark.parametrize("damage", ["cut", "flipped", "swapped"])
def test_a_damaged_record_reaches_no_table_and_is_redone(run, capsys, damage):
    whole = run(suite(LOGREG))
    path, other = (one.path for one in whole.outcomes)
    content = bytearray(path.read_bytes())
    content[100] ^= 0xFF
    path.write_bytes({"cut": path.read_bytes()[:-50], "flipped": content, "swapped": other.read_bytes()}[damage])
    [failure] = priorbench.load_results(whole.path).failures
    assert "damaged" in failure.record.reason
    assert numbers(run(suite(LOGREG))) == numbers(whole)
    assert "it will be redone" in capsys.readouterr().err


def test_a_run_resumes_after_a_full_disk(run, tasks_run, tmp_path):
    unbroken = numbers(run(suite(LOGREG, KNN), out=tmp_path / "unbroken"))

    def fsync(descriptor):
        if len(list(tmp_path.glob("out/records/*.npz"))) == 3:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch, pytest.raises(OSError, match=r"No space left.*records"):
        patch.setattr(os, "fsync", fsync)
        run(suite(LOGREG, KNN))
    assert len(list(tmp_path.glob("out/records/*"))) == 3
    assert "not run yet" in reasons(priorbench.load_results(tmp_path / "out"))["knn"]
    assert numbers(run(suite(LOGREG, KNN))) == unbroken
    assert tasks_run() == 1
