"""Factors in, one table out: columns, pivots and the user's own measure."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import priorbench
from priorbench.cli import app
from priorbench.errors import InputError
from priorbench.reports import plot_sweep
from tests.harness import run_suite, shortcuts, write_suite

SUITE = """
    kind = "quantification"
    splits = 3
    dataset = [{ name = "wine" }, { name = "iris" }]
    method = [
      { name = "kdey-ml", params = { bandwidth = [0.05, 0.4] } },
      { name = "kdey-ml", classifier = "knn", params = { bandwidth = [0.05, 0.4] } },
      { name = "emq", intervals = true },
    ]
    protocol = [{ name = "upp", n_bags = 20, bag_size = 30 }]
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("factors")
    return priorbench.load_results(run_suite(write_suite(folder, SUITE), out=folder / "out").path)


def mean_mae(results, **where):
    frame = results.frame.query("metric == 'mae'")
    for column, level in where.items():
        frame = frame[frame[column] == level]
    return frame.value.mean()


def test_every_factor_is_a_column(results):
    stored = pd.read_csv(results.path / "results.csv")
    assert list(stored.columns) == list(results.frame.columns)
    cases = stored.drop_duplicates("method").set_index("method")
    factors = cases.loc["kdey-ml+knn[bandwidth=0.4]", ["base_method", "classifier", "bandwidth", "bag_size"]]
    assert factors.tolist() == ["kdey-ml", "knn", 0.4, 30]
    assert cases.classifier["emq"] == "logreg"
    assert np.isnan(cases.bandwidth["emq"])


def test_an_ablation_has_one_factor_on_each_axis(results):
    table = results.table("mae", rows="classifier", columns="bandwidth", datasets=["wine"])
    assert [row[0] for row in table.cells] == ["logreg", "knn"]
    for label, *cells in table.cells:
        expected = [mean_mae(results, dataset="wine", classifier=str(label), bandwidth=one) for one in (0.05, 0.4)]
        assert [cell.value for cell in cells] == pytest.approx(expected)
        assert [cell.is_best for cell in cells] == [value == min(expected) for value in expected]


def test_a_function_is_a_measure_like_any_other(results):
    def absolute(true, estimated):
        return abs(true - estimated).mean(axis=1)

    own = results.table(absolute)
    built_in = results.table("mae")
    assert own.title == "absolute"
    for ours, theirs in zip(own.cells, built_in.cells, strict=True):
        assert [(str(cell), cell.mark, cell.is_best) for cell in ours] == [
            (str(cell), cell.mark, cell.is_best) for cell in theirs
        ]
    assert "textbf" in own.to_latex()


@pytest.mark.parametrize(
    ("measure", "message"),
    [(lambda true, estimated: true - estimated, "shape"), (lambda true, estimated: -true[:, 0] - 1, "negative")],
)
def test_a_function_that_gives_no_errors_is_refused(results, measure, message):
    with pytest.raises(InputError, match=message):
        results.table(measure)


def test_coverage_follows_from_the_stored_bounds(results):
    outcome = next(one for one in results.outcomes if one.method == "emq")
    arrays = outcome.arrays()
    true = arrays["true_0"][arrays["checked_0"]]
    covered = (arrays["bounds_0"][..., 0] <= true + 1e-9) & (true - 1e-9 <= arrays["bounds_0"][..., 1])
    assert outcome.record.values["upp"]["coverage"] == pytest.approx(covered.mean())


def test_a_grid_can_be_the_axis_of_a_sweep_plot(results):
    [line, _] = plot_sweep(results, "bandwidth").axes[0].lines
    expected = [mean_mae(results, dataset="wine", classifier="logreg", bandwidth=one) for one in (0.05, 0.4)]
    assert list(line.get_ydata()) == pytest.approx(expected)


@pytest.mark.parametrize("keys", ['rows = "bandwith"', 'methods = ["pacc"]', 'metric = "auc"', 'datasets = ["x"]'])
def test_a_mistake_in_a_table_stops_the_command_before_any_work(tmp_path, keys):
    suite = write_suite(tmp_path, f"{SUITE}    table = [{{ {keys} }}]")
    with shortcuts():
        done = CliRunner().invoke(app, ["run", str(suite), "--out", str(tmp_path / "out")])
    assert done.exit_code == 2
    assert not list(tmp_path.glob("out/records/*"))
