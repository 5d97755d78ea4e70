"""Plots of one fit's weights, from the first split of a two-class dataset."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from priorbench.reports.escapes import for_plot
from priorbench.reports.pages import classifiers
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.plots.canvas import (
    COLUMN,
    PAGE,
    SMALL_TYPE,
    NothingToPlot,
    axes_for,
    candidates,
    finished,
    log_scale_if_wide,
    new_figure,
)
from priorbench.reports.plots.style import BLACK, GREY, styles
from priorbench.reports.tables.features import stored_names
from priorbench.reports.tables.scores import Scores
from priorbench.results import Run

Fit = tuple[str, dict[str, np.ndarray]]

_READABLE_FEATURES = 100
_SHOWN_INTERVALS = 30
_NAMED_PEAKS = 6


def _fits(
    results: Run, suite: str | None, dataset: str | None, array: str, *wanted: Sequence[str]
) -> tuple[str, list[Fit]]:
    """A dataset, and on it the first method of each `wanted` list that stored `array`."""
    for scores in candidates(results, suite, "predictions", prefer="recovery"):
        infos = [info for info in scores.section.datasets if dataset in (None, info.name)]
        for info in sorted(infos, key=lambda one: abs(one.features - _READABLE_FEATURES)):
            fits = []
            for methods in wanted:
                stored = (
                    (method, one.arrays()) for method in methods for one in scores.finished(info.name, method)[:1]
                )
                fits += [fit for fit in stored if array in fit[1]][:1]
            if len(fits) == len(wanted):
                return for_plot(info.name), fits
    needs = " and ".join(" or ".join(methods) for methods in wanted)
    raise NothingToPlot(
        f"This plot needs {needs} on {dataset or 'a two-class dataset'}. Run `recovery` or `documented`."
    )


def _mark_truth(ax: Axes, x: np.ndarray, y: np.ndarray, label: str) -> None:
    ax.plot(x, y, linestyle="", marker="x", color=BLACK, markersize=4, label=label, zorder=4)


def _name_peaks(ax: Axes, fit: dict[str, np.ndarray], heights: np.ndarray) -> None:
    """Name the tallest selected features, but for those whose names would overlap a taller one's."""
    names = stored_names(fit)
    placed: list[tuple[float, float, float]] = []
    for at in sorted(names, key=lambda one: -abs(heights[one])):
        text = for_plot(names[at], 22)
        x = at / len(heights)
        y = heights[at] / np.abs(heights).max()
        width = 0.012 * len(text) + 0.02
        start = x - width if x > 0.75 else x
        is_clear = all(start > right or start + width < left or abs(y - level) > 0.2 for left, right, level in placed)
        if fit["support"][at] and is_clear and len(placed) < _NAMED_PEAKS and heights[at]:
            placed.append((start, start + width, y))
            ax.annotate(
                text,
                (at, heights[at]),
                xytext=(-4 if x > 0.75 else 4, 0),
                textcoords="offset points",
                ha="right" if x > 0.75 else "left",
                va="center",
                fontsize=SMALL_TYPE,
                bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.75, "pad": 0.5},
            )


def plot_feature_importance_demo(
    results: Run,
    dataset: str | None = None,
    *,
    method: str = "ard",
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Each feature's importance, with the published selection threshold and the features that the model selects."""
    title, [(_, fit)] = _fits(results, suite, dataset, "importance", [method])
    importance = fit["importance"]
    support = fit["support"]
    ax = axes_for(ax, (PAGE, 2.3))
    features = np.arange(len(importance))
    colour = styles(results)[method]["color"]
    width = float(np.clip(180 / len(features), 0.4, 6))
    for chosen, shade, label in ((~support, GREY, "not selected"), (support, colour, "selected")):
        ax.vlines(
            features[chosen], 0, importance[chosen], color=shade, linewidth=width, label=f"{label} ({chosen.sum()})"
        )
    ax.axhline(
        np.percentile(importance, 80),
        color=BLACK,
        linestyle="--",
        linewidth=1,
        label="80th percentile\n(published threshold)",
    )
    if "true_coef" in fit:
        relevant = fit["true_coef"] != 0
        _mark_truth(ax, features[relevant], importance[relevant], "truly relevant")
    _name_peaks(ax, fit, importance)
    ax.set_ylim(bottom=0)
    return finished(ax, f"{for_plot(method)} on {title}", "feature", "importance (1/α)")


def plot_sparsity_comparison(results: Run, dataset: str | None = None, *, suite: str | None = None) -> Figure:
    """ARD's coefficients above L1's, with a marker on each selected feature."""
    title, fits = _fits(results, suite, dataset, "coef", ["ard", "adaptive-ard"], ["l1", "l1-cv"])
    figure = new_figure((PAGE, 3.6))
    for ax, (method, fit) in zip(figure.subplots(2, 1, sharex=True, sharey=True), fits, strict=True):
        coef = fit["coef"]
        style = styles(results, linestyle="", markersize=3)[method]
        selected = np.flatnonzero(fit["support"])
        others = np.flatnonzero(~fit["support"] & (coef != 0))
        ax.vlines(selected, 0, coef[selected], color=style["color"], linewidth=0.9)
        ax.plot(selected, coef[selected], label="selected", **style)
        if others.size:
            ax.vlines(others, 0, coef[others], color=GREY, linewidth=0.6, label="not selected", zorder=1)
        _name_peaks(ax, fit, coef)
        ax.axhline(0, color=GREY, linewidth=0.8)
        if "true_coef" in fit:
            _mark_truth(ax, np.flatnonzero(fit["true_coef"]), fit["true_coef"][fit["true_coef"] != 0], "true weight")
        counts = f"{np.count_nonzero(coef)} of {len(coef)} non-zero, {fit['support'].sum()} selected"
        finished(ax, f"{method} on {title}: {counts}", "feature", "coefficient")
    return figure


def plot_coefficient_intervals(
    results: Run,
    dataset: str | None = None,
    *,
    method: str | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The thirty largest coefficients with their 95% intervals."""
    title, [(method, fit)] = _fits(results, suite, dataset, "interval", [method] if method else ["adaptive-ard", "ard"])
    largest = np.argsort(-np.abs(fit["coef"]), kind="stable")[:_SHOWN_INTERVALS]
    shown = largest[np.argsort(-fit["coef"][largest], kind="stable")]
    names = stored_names(fit)
    ax = axes_for(ax, (COLUMN, 0.7 + 0.125 * len(shown)))
    places = np.arange(len(shown))
    style = styles(results, linestyle="", markersize=3.5)[method]
    selected = fit["support"][shown]
    low, high = fit["interval"][shown].T
    ax.hlines(places, low, high, colors=[style["color"] if one else GREY for one in selected], linewidth=0.9)
    for chosen, colour, label in ((selected, style["color"], "selected"), (~selected, GREY, "not selected")):
        if chosen.any():
            ax.plot(fit["coef"][shown[chosen]], places[chosen], label=label, **style)[0].set_color(colour)
    if "true_coef" in fit:
        _mark_truth(ax, fit["true_coef"][shown], places, "true weight")
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_yticks(places, [for_plot(names.get(at, str(at)), 22) for at in shown])
    ax.set_ylim(len(shown) - 0.4, -0.6)
    return finished(ax, f"{for_plot(method)} on {title}", "coefficient and 95% interval", "feature")


def plot_elbo(
    results: Run,
    dataset: str | None = None,
    *,
    method: str | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The ELBO at each iteration of one fit. Two models' bounds share no scale, so each has its own plot."""
    title, [(method, fit)] = _fits(results, suite, dataset, "elbo", [method] if method else ["ard", "adaptive-ard"])
    elbo = fit["elbo"]
    ax = axes_for(ax, (COLUMN, 2.1))
    ax.plot(
        np.arange(1, len(elbo) + 1),
        elbo,
        markevery=max(1, len(elbo) // 20),
        linewidth=1,
        markersize=3,
        **styles(results)[method],
    )
    return finished(ax, f"{for_plot(method)} on {title}", "iteration", "ELBO")


def plot_scalability_comparison(results: Run, *, suite: str | None = None) -> Figure:
    """Fit time and accuracy against the size of the data."""
    for scores in candidates(results, suite, "predictions", prefer="scaling"):
        conditions, methods, seconds = scores.complete("fit_seconds")
        if not methods:
            continue
        infos = [scores.section.dataset(one.dataset) for one in conditions]
        sizes = np.array([info.rows * info.features for info in infos])
        order = np.argsort(sizes, kind="stable")
        accuracy = 100 * scores.complete("accuracy", methods)[2]
        figure = new_figure((PAGE, 2.4))
        left, right = figure.subplots(1, 2)
        for ax, values in ((left, seconds), (right, accuracy)):
            for at, method in enumerate(methods):
                ax.plot(
                    sizes[order], values[order, at], label=for_plot(method), markersize=4, **styles(results)[method]
                )
            ax.set_xscale("log")
        log_scale_if_wide(left, "y")
        finished(left, "Fit time", "rows × features", "seconds", legend=False)
        return finished(right, "Test accuracy", "rows × features", "accuracy (%)")
    raise NothingToPlot("This plot needs classifiers' fit times. Run `scaling`.")


def write_classifiers(scores: Scores, chapter: Chapter) -> None:
    classifiers.write(scores, chapter)
    add_weight_plots(scores, chapter)


def add_weight_plots(scores: Scores, chapter: Chapter) -> None:
    chapter.plot(
        "feature-importance",
        "ARD's importances on the first split. The published selection is whatever lies above the 80th percentile.",
        plot_feature_importance_demo,
        scores,
    )
    chapter.plot(
        "sparsity",
        "Weights on the first split, with a marker on each selected feature.",
        plot_sparsity_comparison,
        scores,
    )
    chapter.plot("coefficients", "The largest weights with their 95% intervals.", plot_coefficient_intervals, scores)
    chapter.plot("elbo", "The evidence lower bound during a fit on the first split.", plot_elbo, scores)
