import inspect

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from priorbench import reports
from priorbench.reports.plots.style import styles
from tests.harness import run_suite, write_suite
from tests.reports.runs import bagged, scored, store

OF_CLASSIFIERS = [
    reports.plot_feature_importance_demo,
    reports.plot_sparsity_comparison,
    reports.plot_scalability_comparison,
    reports.plot_coefficient_intervals,
    reports.plot_elbo,
    reports.plot_reliability,
    reports.plot_error_against_time,
    reports.plot_critical_difference,
]
OF_QUANTIFIERS = [
    reports.plot_diagonal,
    reports.plot_error_by_shift,
    reports.plot_bias,
    reports.plot_error_against_time,
    reports.plot_critical_difference,
    reports.plot_interval_coverage,
]
SIZES = ", ".join(
    f"{{ synthetic = {{ rows = {rows}, features = {features}, informative = {informative}, test_rows = 200 }} }}"
    for rows, features, informative in ((300, 20, 5), (100, 10, 5), (200, 8, 2))
)


@pytest.fixture(scope="module")
def classifiers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifiers")
    common = f'kind = "classification"\nsplits = 1\ndataset = [{SIZES}]\n'
    recovery = 'layout = "recovery"\nmethod = [{ name = "ard" }, { name = "adaptive-ard" }, { name = "l1" }]'
    scaling = 'layout = "scaling"\ntimed_against = "logreg"\nmethod = [{ name = "ard" }, { name = "logreg" }]'
    suites = [write_suite(folder, common + text, name) for name, text in (("truth", recovery), ("sizes", scaling))]
    return run_suite(suites, out=folder / "out")


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """Twenty methods with long names, on a hundred classes."""
    rng = np.random.default_rng(0)
    tasks = {
        (dataset, f"a quantifier with a very long and descriptive name, number {number}"): [
            bagged(0.02 * (1 + number), 100, rng)
        ]
        for dataset in "abc"
        for number in range(20)
    }
    classes = [f"class {number}" for number in range(100)]
    return store(tmp_path_factory.mktemp("crowded"), tasks, kind="quantification", classes=classes)


@pytest.mark.parametrize(
    ("run", "plot"), [*(("classifiers", p) for p in OF_CLASSIFIERS), *(("crowded", p) for p in OF_QUANTIFIERS)]
)
def test_a_plot_is_labelled_clear_of_its_legend_and_leaves_matplotlib_alone(request, run, plot):
    results, settings = request.getfixturevalue(run), dict(matplotlib.rcParams)
    figure = plot(results)
    figure.draw_without_rendering()
    assert figure.canvas.manager is None
    assert dict(matplotlib.rcParams) == settings
    for ax in figure.axes:
        assert ax.has_data()
        assert ax.get_xlabel()
        assert ax.get_ylabel()
        assert ax.bbox.width > 0.3 * figure.bbox.width
        if legend := ax.get_legend():
            box = legend.get_window_extent()
            assert not any(box.overlaps(other.bbox) for other in figure.axes)
            assert figure.bbox.contains(*box.p0)
    if "ax" in inspect.signature(plot).parameters:
        ax = Figure().add_subplot()
        assert plot(results, ax=ax) is ax.figure
        assert ax.has_data()


@pytest.mark.parametrize("plot", sorted({*OF_CLASSIFIERS, *OF_QUANTIFIERS, reports.plot_speed_ups}, key=str))
def test_a_run_without_the_records_gets_a_message(tmp_path, plot):
    results = store(tmp_path, {("d", "m"): scored([0.5])})
    results.outcomes.clear()
    with pytest.raises(reports.NothingToPlot):
        plot(results)


def test_every_method_has_its_own_colour_and_marker(crowded):
    assert len({(style["color"], style["marker"]) for style in styles(crowded).values()}) == 20


def test_the_diagonal_shows_the_class_asked_for(tmp_path):
    record, arrays = bagged(0.1, 3, np.random.default_rng(0))
    arrays["estimated_0"] = arrays["true_0"] * [1, 0.5, 1]
    results = store(tmp_path, {("d", "m"): [(record, arrays)]}, kind="quantification", classes="xyz")
    for label, slope in (("y", 0.5), ("z", 1)):
        true, estimated = reports.plot_diagonal(results, "d", label=label).axes[0].lines[0].get_data()
        assert estimated == pytest.approx(slope * true)
    for wrong, valid in (
        ({"label": "w"}, "x, y, z"),
        ({"methods": ["n"]}, "are: m"),
        ({"protocol": "app"}, "has: upp"),
    ):
        with pytest.raises(ValueError, match=valid):
            reports.plot_diagonal(results, **wrong)


def test_the_threshold_is_the_80th_percentile(classifiers):
    outcome = next(one for one in classifiers.outcomes if (one.dataset, one.method) == ("300x20-k5", "ard"))
    line = reports.plot_feature_importance_demo(classifiers, "300x20-k5").axes[0].lines[0]
    assert np.sum(outcome.arrays()["importance"] > line.get_ydata()[0]) == 4


def test_recovery_and_scaling_stand_beside_the_published_rows(classifiers):
    report = (classifiers.path / "report.md").read_text()
    assert "Support recovery, ours and published" in report
    assert "| 10.0 ms | 1.00 ms | 10.0× |" in report
