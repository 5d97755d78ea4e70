"""Plots that sum a suite up across its datasets."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from priorbench.common.wording import counted
from priorbench.reports.escapes import for_plot
from priorbench.reports.plots.canvas import (
    COLUMN,
    SMALL_TYPE,
    NothingToPlot,
    axes_for,
    candidates,
    chosen_methods,
    finished,
    log_scale_if_wide,
    name_rows,
    on_datasets,
)
from priorbench.reports.plots.style import BLACK, GREY, styles
from priorbench.reports.tables.numbers import significant
from priorbench.reports.tables.scores import Condition, Scores
from priorbench.reports.tables.statistics import MIN_DATASETS, Ranking
from priorbench.results import Run
from priorbench.results.measures import MEASURES, ErrorFunction, Metric, as_metric, measure_of
from priorbench.results.where import Where


def _to_rank(
    results: Run,
    suite: str | None,
    where: Where | None,
    metric: str | ErrorFunction | None,
    methods: Sequence[str] | None,
    datasets: Sequence[str] | None,
) -> Iterator[tuple[Scores, Metric, list[str]]]:
    ranked = [name for name, measure in MEASURES.items() if measure.sign]
    if isinstance(metric, str) and metric not in ranked:
        raise ValueError(f"Cannot rank by '{metric}'. Use one of: {', '.join(ranked)}.")
    for scores in candidates(results, suite, "estimates", "predictions", where=where):
        name = as_metric(metric or scores.section.leading_metric)
        if scores.with_metric(name):
            yield on_datasets(scores, datasets), name, chosen_methods(scores, methods)


def plot_against_best(
    results: Run,
    metric: str | ErrorFunction | None = None,
    *,
    methods: Sequence[str] | None = None,
    datasets: Sequence[str] | None = None,
    where: Where | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """How far each method is from the best, on each dataset and on average: a ratio for errors, else a difference.

    Parameters
    ----------
    results : Results
        The run.
    metric : str or callable, optional
        A measure's name, or an error function as `Results.table` takes it. By default, the suite's leading measure.
    methods : list of str, optional
        The methods to show. By default, those over the suite's classifier.
    datasets : list of str, optional
        The datasets to sum up. By default, all.
    where : dict, optional
        Only the results at these levels, such as {"bag_size": 500}.
    suite : str, optional
        One of the run's suites. By default, the one of the right kind with the most datasets.
    ax : Axes, optional
        Your own axes. By default, a new figure.

    Returns
    -------
    Figure
    """
    for scores, name, chosen in _to_rank(results, suite, where, metric, methods, datasets):
        conditions, whole, means = scores.complete(name, chosen)
        measure = measure_of(name)
        if len(whole) < 2:
            continue
        if measure.is_error:
            conditions, whole, means = scores.for_ratios(name, chosen)
            gaps = means / means.min(axis=1, keepdims=True)
            overall = stats.gmean(gaps)
            label = f"{measure.noun} over the best method's"
        else:
            gaps = measure.factor * (measure.sign * means - (measure.sign * means).min(axis=1, keepdims=True))
            overall = gaps.mean(axis=0)
            label = f"{measure.noun} behind the best{' (points)' if measure.factor == 100 else ''}"
        order = np.argsort(overall, kind="stable")
        style = styles(results, linestyle="")
        ax = axes_for(ax, (COLUMN, 0.9 + 0.17 * len(whole)))
        for row, at in enumerate(order):
            colour = style[whole[at]]["color"]
            ax.plot(gaps[:, at], [row] * len(gaps), "|", color=colour, markersize=5, alpha=0.5)
            ax.plot(overall[at], row, markersize=5.5, **style[whole[at]])
        name_rows(ax, [whole[at] for at in order], style)
        if measure.is_error:
            log_scale_if_wide(ax, "x")
        return finished(ax, _scope(scores, conditions), label, "method")
    raise NothingToPlot("This plot needs two methods with a result on every dataset.")


def _scope(scores: Scores, conditions: list[Condition]) -> str:
    """What a summary is over."""
    datasets = list(dict.fromkeys(scores.stems(conditions)))
    scope = for_plot(datasets[0], 30) if len(datasets) == 1 else counted(len(datasets), "dataset")
    return f"{scope}, {len(conditions)} cases" if len(conditions) > len(datasets) else scope


def plot_critical_difference(
    results: Run,
    metric: str | ErrorFunction | None = None,
    *,
    methods: Sequence[str] | None = None,
    datasets: Sequence[str] | None = None,
    where: Where | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Average ranks across datasets. A bar joins the methods that Nemenyi's test cannot tell apart.

    Parameters
    ----------
    results : Results
        The run.
    metric : str or callable, optional
        A measure's name, or an error function as `Results.table` takes it. By default, the suite's leading measure.
    methods : list of str, optional
        The methods to show. By default, those over the suite's classifier.
    datasets : list of str, optional
        The datasets to sum up. By default, all.
    where : dict, optional
        Only the results at these levels, such as {"bag_size": 500}.
    suite : str, optional
        One of the run's suites. By default, the one of the right kind with the most datasets.
    ax : Axes, optional
        Your own axes. By default, a new figure.

    Returns
    -------
    Figure
    """
    for scores, name, chosen in _to_rank(results, suite, where, metric, methods, datasets):
        ranking = scores.ranking(name, chosen)
        if ranking is not None and ranking.p_value is not None:
            return _draw_ranking(results, ranking, measure_of(name).noun, ax)
    raise NothingToPlot(f"A critical-difference diagram needs two methods with results on {MIN_DATASETS} datasets.")


def _draw_ranking(results: Run, ranking: Ranking, measure: str, ax: Axes | None) -> Figure:
    assert ranking.p_value is not None
    ordered = sorted(ranking.average_ranks, key=ranking.average_ranks.__getitem__)
    ranks = np.array([ranking.average_ranks[method] for method in ordered])
    # Without a significant Friedman test, no pair may be called different.
    reach = (ranking.critical_difference or 0) if ranking.differs else np.inf
    ends = np.searchsorted(ranks, ranks + reach, side="right") - 1
    groups = [
        (first, last) for first, last in enumerate(ends) if last > first and (first == 0 or last > ends[first - 1])
    ]
    top = -0.6 - 0.5 * len(groups)
    ax = axes_for(ax, (COLUMN, 0.9 + 0.16 * (len(ordered) - top)))
    every_style = styles(results, linestyle="")
    for row, method in enumerate(ordered):
        style = every_style[method]
        ax.vlines(ranks[row], top, row, color=style["color"], linewidth=0.6, alpha=0.6)
        ax.plot(ranks[row], row, markersize=5, **style)
        ax.annotate(
            f"{ranks[row]:.2f}",
            (ranks[row], row),
            xytext=(-5, 0),
            textcoords="offset points",
            ha="right",
            va="center",
            fontsize=SMALL_TYPE,
        )
    for level, (first, last) in enumerate(groups):
        ax.hlines(top + 0.5 * level + 0.2, ranks[first] - 0.03, ranks[last] + 0.03, color=BLACK, linewidth=2)
    name_rows(ax, ordered, every_style)
    ax.set(xlim=(1 - 0.2 * len(ordered), 1.04 * len(ordered)), ylim=(len(ordered) - 0.4, top - 0.2))
    ax.set_xticks(range(1, len(ordered) + 1, 1 + len(ordered) // 9))
    title = f"{ranking.test}: p = {significant(ranking.p_value, 2)}"
    if ranking.critical_difference is not None:
        title += f"\ncritical difference {ranking.critical_difference:.2f}"
        title += "\nwhich no two ranks reach" * bool(np.ptp(ranks) <= reach)
    return finished(ax, title, f"rank by {measure}, {ranking.n_datasets} datasets", "method")


def plot_error_against_time(
    results: Run, *, where: Where | None = None, suite: str | None = None, ax: Axes | None = None
) -> Figure:
    """MAE against time per bag for quantifiers; error rate against fit time for classifiers.

    Parameters
    ----------
    results : Results
        The run.
    where : dict, optional
        Only the results at these levels, such as {"bag_size": 500}.
    suite : str, optional
        One of the run's suites. By default, the one of the right kind with the most datasets.
    ax : Axes, optional
        Your own axes. By default, a new figure.

    Returns
    -------
    Figure
    """
    for scores in candidates(results, suite, "estimates", "predictions", where=where):
        quantifies = scores.section.has("estimates")
        conditions, methods, means = scores.complete("mae" if quantifies else "accuracy", scores.on_suite_classifier())
        if not methods:
            continue
        if quantifies:
            # Times with and without a classifier do not belong on one axis.
            is_apart = bool(scores.complete("bag_seconds", methods)[1])
            _, methods, seconds = scores.complete("bag_seconds" if is_apart else "predict_seconds", methods)
            if not methods:
                continue
            time = 1e6 * stats.gmean(seconds)
            error = stats.gmean(scores.for_ratios("mae", methods)[2])
            labels = (f"time per bag, {'without' if is_apart else 'with'} the classifier (µs)", "MAE")
        else:
            time = 1e3 * scores.complete("fit_seconds", methods)[2].mean(axis=0)
            error = 100 * (1 - means.mean(axis=0))
            labels = ("time per fit (ms)", "error rate (%)")
        ax = axes_for(ax)
        style = styles(results, linestyle="")
        for method, x, y in zip(methods, time, error, strict=True):
            ax.plot(x, y, label=for_plot(method), markersize=5.5, **style[method])
        log_scale_if_wide(ax, "x")
        log_scale_if_wide(ax, "y")
        return finished(ax, _scope(scores, conditions), *labels)
    raise NothingToPlot("No method has a result on every dataset. Mend the failures, or run fewer datasets.")


def plot_interval_coverage(
    results: Run, *, where: Where | None = None, suite: str | None = None, ax: Axes | None = None
) -> Figure:
    """How often intervals hold the truth, against their width.

    Parameters
    ----------
    results : Results
        The run.
    where : dict, optional
        Only the results at these levels, such as {"bag_size": 500}.
    suite : str, optional
        One of the run's suites. By default, the one of the right kind with the most datasets.
    ax : Axes, optional
        Your own axes. By default, a new figure.

    Returns
    -------
    Figure
    """
    for scores in candidates(results, suite, "estimates", where=where):
        conditions, methods, coverage = scores.complete("coverage")
        if not methods:
            continue
        width = scores.complete("interval_width", methods)[2]
        ax = axes_for(ax)
        every_style = styles(results, linestyle="")
        for at, method in enumerate(methods):
            style = every_style[method]
            ax.plot(width[:, at], 100 * coverage[:, at], markersize=2.5, alpha=0.4, **style)
            ax.plot(
                width[:, at].mean(),
                100 * coverage[:, at].mean(),
                markersize=7,
                label=for_plot(method),
                zorder=3,
                **style,
            )
        ax.axhline(float(scores.level.removesuffix("%")), color=GREY, linestyle=":", label="promised")
        log_scale_if_wide(ax, "x")
        return finished(ax, f"{scores.level} intervals, {_scope(scores, conditions)}", "mean width", "coverage (%)")
    raise NothingToPlot("No method has intervals. Run `quantifiers`, or set intervals = true on a method.")
