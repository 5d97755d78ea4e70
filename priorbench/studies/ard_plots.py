"""Plots of one fit's weights, from the first split of a two-class dataset."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.optimize import isotonic_regression

from priorbench.reports.escapes import for_plot
from priorbench.reports.pages import classifiers
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.plots.canvas import (
    COLUMN,
    PAGE,
    NothingToPlot,
    axes_for,
    candidates,
    finished,
    log_scale_if_wide,
    new_figure,
    title_of,
)
from priorbench.reports.plots.style import BLACK, GREY, styles
from priorbench.reports.tables.features import interval_name, stored_names
from priorbench.reports.tables.scores import Scores
from priorbench.results import Run
from priorbench.results.where import Where

Fit = tuple[str, dict[str, np.ndarray]]

_READABLE_FEATURES = 100
_SHOWN_INTERVALS = 30
_MAX_NAMED = 44
_NAME_STRIP = 0.14  # of the height of the data


def _fits(
    results: Run, suite: str | None, where: Where | None, dataset: str | None, array: str, *wanted: Sequence[str]
) -> tuple[str, list[Fit]]:
    """A dataset, and on it the first method of each `wanted` list that stored `array`."""
    for scores in candidates(results, suite, "predictions", prefer="recovery", where=where):
        names = {one.dataset for one in (scores.only([dataset]) if dataset else scores).conditions}
        infos = [info for info in scores.section.datasets if info.name in names]
        for info in sorted(infos, key=lambda one: abs(one.features - _READABLE_FEATURES)):
            fits = []
            for methods in wanted:
                stored = (
                    (method, one.arrays()) for method in methods for one in scores.finished(info.name, method)[:1]
                )
                fits += [fit for fit in stored if array in fit[1]][:1]
            if len(fits) == len(wanted):
                return title_of(info), fits
    needs = " and ".join(" or ".join(methods) for methods in wanted)
    raise NothingToPlot(
        f"This plot needs {needs} on {dataset or 'a two-class dataset'}. Run `recovery` or `documented`."
    )


def _mark_truth(ax: Axes, x: np.ndarray, y: np.ndarray, label: str) -> None:
    ax.plot(x, y, linestyle="", marker="x", color=BLACK, markersize=4, label=label, zorder=4)


def _name_selected(ax: Axes, fit: dict[str, np.ndarray], heights: np.ndarray) -> str:
    """Name the selected features under the axes, each joined to its bar. Returns the label for that axis."""
    names = stored_names(fit)
    selected = sorted((at for at in names if fit["support"][at]), key=lambda at: -abs(heights[at]))
    shown = np.sort(selected[:_MAX_NAMED])
    margin = 0.02 * len(heights) + 0.5
    ax.set_xlim(-margin, len(heights) - 1 + margin)
    low, high = ax.dataLim.intervaly
    bottom = low - _NAME_STRIP * (high - low)
    ax.set_ylim(bottom, high + 0.05 * (high - low) + 1e-12)
    if not selected:
        return "feature"
    places = _apart(shown, (len(heights) - 1) / _MAX_NAMED, len(heights) - 1)
    paths = [[(at, min(heights[at], 0)), (at, low), (x, bottom)] for at, x in zip(shown, places, strict=True)]
    ax.add_collection(LineCollection(paths, colors=GREY, linewidths=0.4, alpha=0.6, zorder=1), autolim=False)
    ax.set_xticks(places, [for_plot(names[at], 22) for at in shown], rotation=90)
    if len(shown) < len(selected):
        return f"features in order; the {len(shown)} largest selected are named"
    return "features in order; the selected are named"


def _room_for_names(fit: dict[str, np.ndarray]) -> float:
    """In inches."""
    return 0.055 * max((min(len(name), 22) for at, name in stored_names(fit).items() if fit["support"][at]), default=0)


def _apart(positions: np.ndarray, gap: float, end: float) -> np.ndarray:
    """The nearest positions between 0 and `end` that keep their order and are `gap` apart."""
    steps = gap * np.arange(len(positions))
    return isotonic_regression(positions - steps).x.clip(0, end - steps[-1]) + steps


def plot_feature_importance_demo(
    results: Run,
    dataset: str | None = None,
    *,
    method: str = "ard",
    where: Where | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Each feature's importance, with the published selection threshold and the features that the model selects.

    Parameters
    ----------
    results : Results
        The run.
    dataset : str, optional
        A two-class dataset, whose first split is shown. By default, the one nearest to 100 features.
    method : str, default="ard"
        A classifier that has `feature_importances_`.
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
    title, [(_, fit)] = _fits(results, suite, where, dataset, "importance", [method])
    importance = fit["importance"]
    support = fit["support"]
    ax = axes_for(ax, (PAGE, 2.3 + _room_for_names(fit)))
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
    label = _name_selected(ax, fit, importance)
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= ax.get_ylim()[1]])
    figure = finished(ax, f"{for_plot(method)} on {title}", label, "importance (1/α)")
    ax.xaxis.grid(visible=False)
    return figure


def plot_sparsity_comparison(
    results: Run, dataset: str | None = None, *, where: Where | None = None, suite: str | None = None
) -> Figure:
    """ARD's coefficients above L1's, with a marker on each selected feature.

    Parameters
    ----------
    results : Results
        The run.
    dataset : str, optional
        A two-class dataset, whose first split is shown. By default, the one nearest to 100 features.
    where : dict, optional
        Only the results at these levels, such as {"bag_size": 500}.
    suite : str, optional
        One of the run's suites. By default, the one of the right kind with the most datasets.

    Returns
    -------
    Figure
    """
    title, fits = _fits(results, suite, where, dataset, "coef", ["ard", "adaptive-ard"], ["l1", "l1-cv"])
    figure = new_figure((PAGE, 3.6 + sum(_room_for_names(fit) for _, fit in fits)))
    panels = figure.subplots(2, 1)
    weights = np.concatenate([fit["coef"] for _, fit in fits])
    for ax, (method, fit) in zip(panels, fits, strict=True):
        coef = fit["coef"]
        style = styles(results, linestyle="", markersize=3)[method]
        selected = np.flatnonzero(fit["support"])
        others = np.flatnonzero(~fit["support"] & (coef != 0))
        ax.vlines(selected, 0, coef[selected], color=style["color"], linewidth=0.9)
        ax.plot(selected, coef[selected], label="selected", **style)
        if others.size:
            ax.vlines(others, 0, coef[others], color=GREY, linewidth=0.6, label="not selected", zorder=1)
        ax.axhline(0, color=GREY, linewidth=0.8)
        if "true_coef" in fit:
            _mark_truth(ax, np.flatnonzero(fit["true_coef"]), fit["true_coef"][fit["true_coef"] != 0], "true weight")
        counts = f"{np.count_nonzero(coef)} of {len(coef)} non-zero, {fit['support'].sum()} selected"
        ax.update_datalim([(0, weights.min()), (0, weights.max())])  # both on one scale
        finished(ax, f"{method} on {title}: {counts}", _name_selected(ax, fit, coef), "coefficient")
        ax.xaxis.grid(visible=False)
    return figure


def plot_coefficient_intervals(
    results: Run,
    dataset: str | None = None,
    *,
    method: str | None = None,
    where: Where | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The thirty largest coefficients with their intervals, which are 95% ones for adaptive ARD alone.

    Parameters
    ----------
    results : Results
        The run.
    dataset : str, optional
        A two-class dataset, whose first split is shown. By default, the one nearest to 100 features.
    method : str, optional
        A classifier with intervals. By default "adaptive-ard", or else "ard".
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
    title, [(method, fit)] = _fits(
        results, suite, where, dataset, "interval", [method] if method else ["adaptive-ard", "ard"]
    )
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
    ax.locator_params(axis="x", nbins=5)
    info = next(one for section in results.manifest.sections for one in section.methods if one.name == method)
    label = f"coefficient, with\n{interval_name(info, n_classes=2)}"
    return finished(ax, f"{for_plot(method)} on {title}", label, "feature")


def plot_elbo(
    results: Run,
    dataset: str | None = None,
    *,
    method: str | None = None,
    where: Where | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The ELBO at each iteration of one fit. Two models' bounds share no scale, so each has its own plot.

    Parameters
    ----------
    results : Results
        The run.
    dataset : str, optional
        A two-class dataset, whose first split is shown. By default, the one nearest to 100 features.
    method : str, optional
        By default "ard", or else "adaptive-ard".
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
    title, [(method, fit)] = _fits(
        results, suite, where, dataset, "elbo", [method] if method else ["ard", "adaptive-ard"]
    )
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


def plot_scalability_comparison(results: Run, *, where: Where | None = None, suite: str | None = None) -> Figure:
    """Fit time and accuracy against the size of the data.

    Parameters
    ----------
    results : Results
        The run.
    where : dict, optional
        Only the results at these levels, such as {"bag_size": 500}.
    suite : str, optional
        One of the run's suites. By default, the one of the right kind with the most datasets.

    Returns
    -------
    Figure
    """
    for scores in candidates(results, suite, "predictions", prefer="scaling", where=where):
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
    chapter.plot(
        "coefficients",
        "The largest weights on the first split, with their intervals.",
        plot_coefficient_intervals,
        scores,
    )
    chapter.plot("elbo", "The evidence lower bound during a fit on the first split.", plot_elbo, scores)
