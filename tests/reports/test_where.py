"""Tables and plots of a part of a sweep."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from priorbench import reports
from priorbench.errors import InputError
from tests.harness import run_suite, values, write_suite

SUITE = """
kind = "quantification"
splits = 3
dataset = [{ name = "breast-cancer" }, { name = "wine" }]
method = [{ name = "cc" }, { name = "mlpe" }, { name = "pcc", params = { classifier__C = [0.1, 1.0] } }]
protocol = [{ name = "upp", n_bags = 20 }]
sweep = { bag_size = [20, 500], train_size = [50, 100], classifier = ["logreg", { name = "logreg", params = { tol = 0.1 } }] }
table = [{ where = { bag_size = 20, train_size = 50 } }]
"""  # noqa: E501
ONE = {"bag_size": 500, "train_size": 100, "classifier": "logreg"}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("where")
    return run_suite(write_suite(folder, SUITE), out=folder / "out", quiet=True)


def test_a_table_has_the_values_at_those_levels(results):
    table = results.table("mae", where=ONE | {"bag_size": np.int64(500)})
    expected = values(results, "mae", dataset="wine", method="cc", **ONE)
    assert len(expected) == 3
    assert table.to_frame().loc["wine", "cc"] == pytest.approx(expected.mean())
    assert "mlpe" in table.columns  # it has no classifier, so it holds for each
    assert "With bag_size = 500, train_size = 100, classifier = logreg." in table.caption


def test_a_list_is_any_of_its_levels(results):
    table = results.table(where={"dataset": "wine", "bag_size": [20, 500], "train_size": 50}, rows="bag_size")
    assert [row[0] for row in table.rows] == ["20", "500"]


def test_a_suite_files_table_takes_it_too(results):
    assert "With bag_size = 20, train_size = 50." in results._report.chapters[0].main_table.caption


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"bagsize": 20}, "Did you mean 'bag_size'"),
        ({"bag_size": 50}, "its levels are 20, 500"),
        ({"bag_size": [20, 50]}, "its levels are 20, 500"),
        ({"method": "cc", "base_method": "pcc"}, "No result has"),
    ],
)
def test_a_wrong_factor_or_level_is_named(results, where, message):
    with pytest.raises(InputError, match=message):
        results.table(where=where)
    with pytest.raises(InputError, match=message):
        reports.plot_against_best(results, where=where)


def test_a_wrong_level_in_a_suite_file_stops_the_run_before_any_work(tmp_path):
    with pytest.raises(InputError, match="its levels are 20, 500"):
        run_suite(write_suite(tmp_path, SUITE.replace("bag_size = 20,", "bag_size = 21,")), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("axes", [{"rows": "classifier", "columns": "base_method"}, {"columns": "base_method"}])
def test_base_methods_with_a_grid_leave_no_dashes(results, axes):
    table = results.table(methods=["cc", "pcc"], **axes)
    assert not table.to_frame()[table.columns[table.text_columns :]].isna().any(axis=None)


def test_a_sweep_plot_has_the_tables_means_and_intervals(results):
    ax = Figure().add_subplot()
    where = {"train_size": 100, "classifier": "logreg"}
    assert reports.plot_sweep(results, "bag_size", methods=["cc"], datasets=["wine"], where=where, ax=ax) is ax.figure
    frame = results.table(rows="bag_size", methods=["cc"], datasets=["wine"], where=where).to_frame().iloc[:2]
    [line], [bars] = ax.lines, ax.collections
    assert line.get_ydata() == pytest.approx(frame["cc"])
    assert np.array(bars.get_segments())[:, :, 1] == pytest.approx(frame[["cc low", "cc high"]].to_numpy())
    assert ax.get_title("left") == "wine, train_size=100"


def test_one_axes_cannot_hold_several_panels(results):
    with pytest.raises(ValueError, match="2 panels"):
        reports.plot_sweep(results, "bag_size", ax=Figure().add_subplot())


def test_panels_name_their_levels_within_the_figure(results):
    figure = reports.plot_panels(results, reports.plot_diagonal, where={"bag_size": 500})
    titles = [" ".join(ax.get_title("left").split()) for ax in figure.axes]
    assert titles[1] == "breast-cancer, train_size=100, upp, bag_size=500"
    assert len(set(titles)) == 4
    figure.draw_without_rendering()
    assert figure.get_tightbbox().x1 <= figure.get_figwidth()
