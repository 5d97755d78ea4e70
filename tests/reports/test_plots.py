import inspect
import io
import re
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from priorbench import reports
from priorbench.reports.plots.style import OWN_COLOURS, styles
from priorbench.suites.spec.catalogue import QUANTIFIERS
from tests.harness import run_suite, values, write_suite
from tests.reports.runs import bagged, method_info, scored, store, table

OF_CLASSIFIERS = [
    reports.plot_feature_importance_demo,
    reports.plot_sparsity_comparison,
    reports.plot_scalability_comparison,
    reports.plot_coefficient_intervals,
    reports.plot_elbo,
    reports.plot_reliability,
    reports.plot_error_against_time,
    reports.plot_critical_difference,
    reports.plot_against_best,
]
OF_QUANTIFIERS = [
    reports.plot_diagonal,
    reports.plot_error_by_shift,
    reports.plot_bias,
    reports.plot_error_against_time,
    reports.plot_critical_difference,
    reports.plot_against_best,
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
    assert figure.get_figwidth() in (3.4, 6.8)
    assert dict(matplotlib.rcParams) == settings
    for ax in figure.axes:
        assert ax.has_data()
        assert ax.get_xlabel()
        assert ax.get_ylabel()
        assert ax.bbox.width > 0.3 * figure.bbox.width
        for legend in filter(None, [ax.get_legend(), *figure.legends]):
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


def drawn(figure, label):
    """The x and y of the line with that label, on the first axes."""
    return next(line for line in figure.axes[0].lines if line.get_label() == label).get_xydata().T


def fit_of(results, dataset, method):
    return next(one for one in results.outcomes if (one.dataset, one.method) == (dataset, method)).arrays()


@pytest.fixture(scope="module")
def quantifiers(tmp_path_factory):
    """The methods see the same bags and noise, so their errors are as 1 : 2 : 4."""
    tasks = {
        (dataset, method): [bagged(scale * noise, 3, np.random.default_rng(seed)) for seed in range(2)]
        for dataset, scale in zip("abc", (0.05, 0.1, 0.2), strict=True)
        for method, noise in (("cc", 4), ("mine", 2), ("emq", 1))
    }
    return store(tmp_path_factory.mktemp("quantifiers"), tasks, kind="quantification", classes="xyz")


def test_the_catalogue_has_styles_and_no_two_methods_share_one(tmp_path):
    names = [*QUANTIFIERS, *(f"{name}+stack" for name in QUANTIFIERS)]
    results = store(tmp_path, {("d", "mine"): scored([0.5])})
    results.manifest.sections[0].methods += map(method_info, names)
    assert len({(style["color"], style["marker"]) for style in styles(results).values()}) == len(names) + 1


def test_the_users_method_is_thicker_and_in_front(quantifiers):
    cc, mine, emq = reports.plot_error_by_shift(quantifiers).axes[0].lines
    assert [line.get_color() in OWN_COLOURS for line in (cc, mine, emq)] == [False, True, False]
    assert mine.get_zorder() > max(cc.get_zorder(), emq.get_zorder())
    assert mine.get_linewidth() > 1.5 * emq.get_linewidth()


def test_summaries_plot_the_runs_means(quantifiers):
    ax = reports.plot_against_best(quantifiers).axes[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["emq", "mine", "cc"]
    assert [line.get_xdata()[0] for line in ax.lines[1::2]] == pytest.approx([1, 2, 4])
    assert [line.get_xdata()[0] for line in reports.plot_critical_difference(quantifiers).axes[0].lines] == [1, 2, 3]
    [time], [error] = drawn(reports.plot_error_against_time(quantifiers), "emq")
    assert (time, error) == pytest.approx((100, values(quantifiers, "mae", method="emq", dataset="b").mean()))
    [width], [coverage] = drawn(reports.plot_interval_coverage(quantifiers), "emq")
    assert width == pytest.approx(values(quantifiers, "interval_width", method="emq").mean())
    assert coverage == pytest.approx(100 - 35 / 3)


def test_errors_and_biases_are_those_of_the_bags(quantifiers):
    outcomes = [one for one in quantifiers.outcomes if (one.dataset, one.method) == ("b", "cc")]
    true, estimated = np.hstack([one.prevalences("upp") for one in outcomes])
    bags = pd.DataFrame({"shift": abs(true - 1 / 3).mean(axis=1), "error": abs(true - estimated).mean(axis=1)})
    expected = bags.groupby(pd.cut(bags["shift"], 10), observed=True).mean()
    np.testing.assert_allclose(drawn(reports.plot_error_by_shift(quantifiers, "b"), "cc").T, expected)
    ax = reports.plot_bias(quantifiers, "b", label="y").axes[0]
    assert ax.collections[0].get_segments()[0][:, 0] == pytest.approx(np.percentile((estimated - true)[:, 1], [5, 95]))
    assert ax.lines[0].get_xdata()[0] == pytest.approx(np.median((estimated - true)[:, 1]))


def test_each_protocol_has_a_panel_that_names_it(tmp_path):
    record, arrays = bagged(0.1, 2, np.random.default_rng(0))
    record.values["app"] = record.values["upp"]
    arrays |= {"true_1": arrays["true_0"][:7], "estimated_1": arrays["true_0"][:7] / 2}
    results = store(tmp_path, {("d", "emq"): [(record, arrays)]}, kind="quantification")
    figure = reports.plot_panels(results, reports.plot_diagonal)
    assert [ax.get_title("left") for ax in figure.axes] == ["d, upp", "d, app"]
    true, estimated = figure.axes[1].lines[0].get_data()
    assert estimated == pytest.approx(true / 2)


def test_panels_keep_their_text_inside_the_figure(crowded):
    for plot in (reports.plot_diagonal, reports.plot_bias):
        figure = reports.plot_panels(crowded, plot)
        box = figure.get_tightbbox()
        assert min(box.x0, box.y0) > -0.02
        assert (box.p1 < figure.get_size_inches() + 0.02).all()


def test_a_thousand_classes_leave_messages_short(tmp_path):
    tasks = {("d", "emq"): [bagged(0.1, 1000, np.random.default_rng(0))]}
    results = store(tmp_path, tasks, kind="quantification", classes=map(str, range(1000)))
    with pytest.raises(ValueError, match=r"19 and 980 more\.$"):
        reports.plot_bias(results, label="none")


def test_a_saved_pdf_has_no_type_3_font(quantifiers):
    reports.plot_diagonal(quantifiers).savefig(file := io.BytesIO(), format="pdf")
    assert b"/CIDFontType2" in file.getvalue()
    assert b"/Type3" not in file.getvalue()


def test_weight_plots_show_the_fit_and_mark_what_is_selected(classifiers):
    fit = fit_of(classifiers, "300x20-k5", "ard")
    assert 0 < fit["support"].sum() < np.count_nonzero(fit["coef"])
    features, weights = drawn(reports.plot_sparsity_comparison(classifiers, "300x20-k5"), "selected")
    assert features.tolist() == np.flatnonzero(fit["support"]).tolist()
    assert weights == pytest.approx(fit["coef"][fit["support"]])
    assert reports.plot_elbo(classifiers, "300x20-k5").axes[0].lines[0].get_ydata() == pytest.approx(fit["elbo"])
    bars = reports.plot_coefficient_intervals(classifiers, "300x20-k5", method="ard").axes[0].collections[0]
    np.testing.assert_allclose(np.array(bars.get_segments())[..., 0], fit["interval"][np.argsort(-fit["coef"])])
    rows, confidence, right = fit["reliability"][fit["reliability"][:, 0] >= 5].T
    plotted = drawn(reports.plot_reliability(classifiers, "300x20-k5", suite="truth"), "ard")
    np.testing.assert_allclose(plotted, [confidence / rows, right / rows])


def test_scaling_plots_and_tabulates_our_times(classifiers):
    where = {"suite": "sizes", "method": "ard"}
    seconds, baseline = (values(classifiers, name, **where) for name in ("fit_seconds", "baseline_fit_seconds"))
    sizes, plotted = drawn(reports.plot_scalability_comparison(classifiers), "ard")
    assert sizes.tolist() == [1000, 1600, 6000]
    assert plotted == pytest.approx(seconds[[1, 2, 0]])
    written = pd.read_csv(classifiers.path / "tables" / "sizes_published.csv")
    assert written["overhead ours"].tolist() == pytest.approx(seconds / baseline)
    written = pd.read_csv(classifiers.path / "tables" / "truth_published.csv", index_col=0)
    assert written.loc["300x20-k5", "ard selected ours"] == fit_of(classifiers, "300x20-k5", "ard")["support"].sum()


def test_a_selected_features_near_copy_is_named_as_its_stand_in(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(400, 4)), columns=["dose", "age", "noise", "dose in ml"])
    data["dose in ml"] = 5 * data.dose + 0.2 * data["dose in ml"]
    data["ill"] = np.where(3 * data.dose - 1.5 * data.age > rng.logistic(size=400), "yes", "no")
    results = run_suite("classifiers", data=data, target="ill", methods="adaptive-ard", splits=1, out=tmp_path)
    found = {name: row["stand-ins"] for name, row in table(results, "features_data").items()}
    assert found.pop("age") == "–"
    assert found
    assert found.items() <= {"dose": "dose in ml", "dose in ml": "dose"}.items()


def test_selected_features_have_their_names_in_the_table_and_the_plots(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(400, 40)), columns=[f"gene {number}" for number in range(40)])
    data["ill"] = np.where(3 * data["gene 31"] - 1.5 * data["gene 7"] > rng.logistic(size=400), "yes", "no")
    results = run_suite(
        "classifiers", data=data, target="ill", methods="logreg,l1,adaptive-ard", splits=3, out=tmp_path
    )
    [name] = [info.name for info in results.manifest.sections[0].datasets]
    rows = table(results, f"features_{name}")
    assert list(rows)[:2] == ["gene 31", "gene 7"]
    for gene, truth in (("gene 31", 3), ("gene 7", -1.5)):
        weight, low, high, inclusion, splits, by_l1 = (cell.value for cell in rows[gene].values())
        assert low < weight < high
        assert inclusion > 0.99
        assert weight == pytest.approx(truth, rel=0.3)
        assert (splits, by_l1) == (3, 3)
    labels = [label.get_text() for label in reports.plot_coefficient_intervals(results).axes[0].get_yticklabels()]
    assert (labels[0], labels[-1]) == ("gene 31", "gene 7")
    named = reports.plot_sparsity_comparison(results).axes[0].get_xticklabels()
    assert {"gene 31", "gene 7"} <= {text.get_text() for text in named}


def test_every_selected_feature_is_named_clear_of_the_bars_and_of_other_names(classifiers):
    figure = reports.plot_feature_importance_demo(classifiers, "300x20-k5")
    figure.draw_without_rendering()
    [ax] = figure.axes
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert len(boxes) == fit_of(classifiers, "300x20-k5", "ard")["support"].sum()
    assert not any(first.overlaps(second) for first, second in combinations([ax.bbox, *boxes], 2))


def test_twenty_families_have_twenty_colours(crowded):
    assert len({style["color"] for style in styles(crowded).values()}) == 20


@pytest.mark.parametrize("name", [name for name in reports.__all__ if name not in ("NothingToPlot", "plot_speed_ups")])
def test_a_docstring_lists_every_argument(name):
    function = getattr(reports, name)
    listed = re.findall(r"^(?:\*\*)?(\w+)(?: : .+)?\n    \S", inspect.getdoc(function), re.MULTILINE)
    assert listed == list(inspect.signature(function).parameters)
