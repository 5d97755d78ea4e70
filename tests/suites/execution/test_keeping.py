"""What a rerun keeps: records, reports, posteriors and figures."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import priorbench
from priorbench.core.classifiers.logistic import CompiledLogisticRegression
from priorbench.reports import redraw
from priorbench.reports.pages import figures
from priorbench.reports.pages.chapter import Chapter, Plot
from priorbench.suites.environment import memory_limits
from priorbench.suites.execution import sizing
from priorbench.suites.execution.task_runner import TaskRunner
from priorbench.suites.experiments import posterior_cache
from tests.harness import numbers, run_suite, shortcuts, write_suite

CLASSIFIERS = """
    kind = "classification"
    splits = 2
    dataset = [{ name = "iris" }]
    method = [{ name = "logreg" }, { name = "knn" }]
"""
QUANTIFIERS = """
    kind = "quantification"
    splits = 1
    classifier = { name = "logreg", params = { max_iter = 2 } }
    dataset = [{ name = "wine" }]
    method = [{ name = "pacc" }, { name = "acc" }]
    protocol = [{ name = "upp", n_bags = 10, bag_size = 20 }]
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def interrupt(*args, **options):
    raise KeyboardInterrupt


@pytest.mark.parametrize("options", [{"fresh": True}, {"seed": 7}])
def test_an_interrupted_rerun_leaves_the_folder_as_it_was(run, monkeypatch, options):
    before = contents(folder := run(CLASSIFIERS).path)
    monkeypatch.setattr(TaskRunner, "run", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(CLASSIFIERS, **options)
    assert contents(folder) == before


def test_a_report_is_replaced_whole_or_not_at_all(run, monkeypatch):
    first = run(CLASSIFIERS)
    before = contents(first.path)

    def fsync(descriptor):
        if len(list(first.path.glob("tables/.*"))) == 3:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        run(CLASSIFIERS, methods="knn")
    assert contents(first.path) == before

    def replace_once(self, target):
        monkeypatch.undo()
        self.replace(target)
        interrupt()

    monkeypatch.setattr(Path, "replace", replace_once)
    with pytest.raises(KeyboardInterrupt):
        run(CLASSIFIERS, methods="knn")
    assert set(priorbench.load_results(first.path).frame.method) == {"knn"}
    assert "logreg" not in (first.path / "results.csv").read_text()


def test_other_flags_say_what_they_replace_and_it_comes_back(run, capsys):
    first = run(CLASSIFIERS)
    table = (first.path / "results.csv").read_text()
    run(CLASSIFIERS, splits=3)
    assert "--previous" not in capsys.readouterr().err
    run(CLASSIFIERS)
    run(CLASSIFIERS, seed=7)
    said = capsys.readouterr().err
    assert all(part in said for part in (first.manifest.command, "leaves out 4 tasks", "--previous"))
    with shortcuts():
        redraw(first.path, previous=True)
    assert (first.path / "results.csv").read_text() == table


@pytest.fixture
def fits(monkeypatch):
    made, fit = [], CompiledLogisticRegression.fit
    monkeypatch.setattr(CompiledLogisticRegression, "fit", lambda self, X, y: made.append(len(y)) or fit(self, X, y))
    return made


def test_another_quantifier_or_other_bags_refit_no_classifier(run, fits, tmp_path):
    run(QUANTIFIERS, methods="pacc")
    assert len(fits) == 6
    other_bags = QUANTIFIERS.replace("n_bags = 10", "n_bags = 11")
    reusing = run(other_bags)
    assert len(fits) == 6
    anew = run(other_bags, fresh=True)
    assert len(fits) == 12
    assert numbers(reusing) == numbers(anew)
    assert [one.record.warnings for one in reusing.outcomes] == [one.record.warnings for one in anew.outcomes]
    assert any(warning.startswith("ConvergenceWarning") for warning in reusing.outcomes[1].record.warnings)
    run(QUANTIFIERS.replace("max_iter = 2", "max_iter = 3"))
    assert len(fits) == 18


def test_damaged_posteriors_are_computed_again(run, fits, tmp_path):
    folder = run(QUANTIFIERS, methods="pacc").path
    for path in folder.glob("priorbench-cache/posteriors/*"):
        content = bytearray(path.read_bytes())
        content[300] ^= 1
        path.write_bytes(content)
    assert numbers(run(QUANTIFIERS)) == numbers(run(QUANTIFIERS, out=tmp_path / "other"))
    assert len(fits) == 18


def test_the_cache_stays_within_its_bound_and_drops_the_longest_unused(tmp_path, monkeypatch):
    monkeypatch.setattr(posterior_cache, "MAX_CACHE_BYTES", 30_000)
    kept = posterior_cache.PosteriorCache(tmp_path)
    for number in range(8):
        kept.put(str(number), np.full(1000, float(number)), posterior_cache.Provenance({}, [], {}))
        os.utime(tmp_path / f"{number}.npz", (number, number))
        assert (kept.get("0")[0] == 0).all()
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 30_000
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["0", "6", "7"]


def test_posteriors_beyond_the_memory_bound_come_back_from_disk(monkeypatch):
    monkeypatch.setattr(posterior_cache, "MAX_MEMORY_BYTES", 0)
    held, arrays = posterior_cache.SpillingArrays(), np.random.default_rng(0).random((5, 10, 3))
    for number, array in enumerate(arrays):
        held[str(number)] = array
        assert (held["0"] == arrays[0]).all()
    assert held._bytes == 0
    assert all((held[str(number)] == arrays[number]).all() for number in (3, 1, 4))


def test_the_figures_are_drawn_again_only_after_a_change(tmp_path, monkeypatch):
    drawn = []

    def plot(chapter, *args, **options):
        chapter.plots = [Plot(chapter.name, "", lambda: drawn.append(chapter.name) or Figure((1, 1)), leading=True)]

    monkeypatch.setattr(Chapter, "plot", plot)
    suites = [write_suite(tmp_path, CLASSIFIERS, name) for name in "ab"]

    def rerun():
        drawn.clear()
        run_suite(suites, figures=True, jobs=1, out=tmp_path / "out")  # or a child would draw some
        assert len(list(tmp_path.glob("out/figures/*"))) == 2 * len(figures._FORMATS)
        return drawn

    assert rerun() == ["a", "b"]
    assert rerun() == []
    write_suite(tmp_path, f"seed = 3\n{CLASSIFIERS}", "b")
    assert rerun() == ["a", "b"]
    (tmp_path / "out" / "figures" / "a.svg").write_text("spoilt")
    assert rerun() == ["a", "b"]


def test_a_tasks_time_is_all_accounted_for(run, monkeypatch):
    clock = iter(range(10**9))
    monkeypatch.setattr("priorbench.suites.experiments.timing.time", type("Time", (), {"perf_counter": clock.__next__}))
    [outcome] = run(QUANTIFIERS, methods="pacc").outcomes
    assert sum(outcome.record.seconds.values()) == next(clock) - 2  # the first two readings open the account
    assert {"classifier", "method", "data"} <= outcome.record.seconds.keys()


def test_memory_limits_the_jobs_for_large_data_alone(run, monkeypatch):
    seen = []
    monkeypatch.setattr(sizing, "usable_cores", lambda: 8)
    monkeypatch.setattr(sizing, "available_memory", lambda: 8 << 30)
    monkeypatch.setattr("priorbench.suites.execution.scheduling.largest_first", lambda batches: [])
    monkeypatch.setattr(
        "priorbench.suites.execution.scheduling.affordable_jobs", lambda batches: seen.extend(batches) or {}
    )
    run(CLASSIFIERS.replace("}]", "}, { synthetic = { rows = 50000, features = 1000, informative = 5 } }]", 1))
    groups = sizing.affordable_jobs(seen)
    assert {jobs: batches[0].experiment.data.info.rows for jobs, batches in groups.items()} == {8: 150, 2: 50000}


@pytest.mark.parametrize(
    ("line", "folder", "file"),
    [("0::/slurm/job/step", "", "memory.max"), ("4:memory:/slurm/job/step", "memory", "memory.limit_in_bytes")],
)
def test_a_batch_jobs_memory_limit_is_found_above_its_own_group(tmp_path, line, folder, file):
    for group, limit in (("slurm", "900"), ("slurm/job", "400"), ("slurm/job/step", "max"), ("slurm/other", "1")):
        (tmp_path / folder / group).mkdir(parents=True)
        (tmp_path / folder / group / file).write_text(limit)
    (tmp_path / "membership").write_text(f"7:cpu:/slurm/other\n{line}\n")
    assert list(memory_limits(tmp_path / "membership", tmp_path)) == [400, 900]
