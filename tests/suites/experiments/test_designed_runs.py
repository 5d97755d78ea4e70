"""Whole runs: the paper's example, the drift suite, and real workers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from priorbench.reports.plots import NothingToPlot
from priorbench.reports.plots.sweeps import plot_sweep
from priorbench.reports.plots.timeline import plot_shares_over_time
from tests.harness import run_suite, values
from tests.suites.execution.test_spreading import cluster  # noqa: F401
from tests.suites.experiments.designs import QUANTIFY, blobs, save, write_samples

PAPER = Path(__file__).parents[3] / "examples" / "paper.toml"


def test_the_papers_experiment(tmp_path):
    assert len(PAPER.read_text().splitlines()) <= 40
    results = run_suite(PAPER, splits=1, out=tmp_path)
    assert not results.failures
    errors = results.frame.query("metric == 'mae'").set_index(["method", "classifier", "bag_size", "train_size"]).value
    assert errors.index.value_counts().tolist() == [2] * 40
    assert errors["emq"].mean() < errors["sharpened"].mean() < errors["pcc"].mean()
    [ax, _] = plot_sweep(results, "classifier").axes
    assert [label.get_text() for label in ax.get_xticklabels()] == ["logreg", "knn"]
    with pytest.raises(NothingToPlot, match=r"Its factors are: .*train_size"):
        plot_sweep(results, "alpha")


def test_drift_on_electricity_turns_the_ranking_over(tmp_path, data_dir):
    results = run_suite("drift", datasets="electricity", methods="mlpe,pcc,emq", data_dir=data_dir, out=tmp_path)
    assert values(results, "mae") == pytest.approx([0.068, 0.141, 0.317], abs=0.002)
    assert "More than twice the error of pcc: emq" in (tmp_path / "report.md").read_text()


@pytest.mark.parametrize(
    "weeks", [range(10), pd.date_range("2024-01-01", periods=10), [f"2024-W1{n}" for n in range(10)]]
)
def test_the_drift_suite_plots_own_data_over_time(tmp_path, weeks):
    frame = blobs(500).assign(week=np.repeat(weeks, 50))
    given = {"data": frame, "target": "label", "time": "week", "splits": 2}
    results = run_suite("drift", methods="mlpe,pcc", out=tmp_path, **given)
    lines = {line.get_label(): line.get_ydata() for line in plot_shares_over_time(results).axes[0].lines}
    assert lines["true"] == pytest.approx(frame.groupby("week").label.mean()[6:])
    assert lines["mlpe"] == pytest.approx(np.repeat([frame.label[:300].mean(), frame.label[:400].mean()], 2))
    assert "1 of 1 method" in (tmp_path / "report.md").read_text()


def test_designs_run_on_dask_and_resume(run, tmp_path, cluster):  # noqa: F811
    save(tmp_path, train=blobs().assign(site=np.arange(300) % 10))
    write_samples(tmp_path, [blobs(20, seed=at) for at in range(3)])
    datasets = """
        [[dataset]]
        path = "train.csv"
        test_path = "train.csv"
        aside = ["site"]
        samples = "bags"
        prevalences = "shares.txt"
        [[dataset]]
        name = "by group"
        path = "train.csv"
        group = "site"
        [[dataset]]
        name = "by time"
        path = "train.csv"
        time = "site"
    """
    protocols = 'protocol = [{ name = "samples" }, { name = "groups" }, { name = "covariate", n_bags = 5 }]\n'
    suite = f"{QUANTIFY}splits = 1\n{protocols}{datasets}[sweep]\ntrain_size = [50, 100]"
    results = run(suite, workers=True, scheduler=cluster)
    assert not results.failures
    written = [one.path.stat().st_mtime_ns for one in results.outcomes]
    assert [one.path.stat().st_mtime_ns for one in run(suite).outcomes] == written
    assert values(results, "mae").tolist() == values(run(suite, out=tmp_path / "here"), "mae").tolist()
