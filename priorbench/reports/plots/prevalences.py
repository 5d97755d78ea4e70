"""Plots of one dataset's bags and posteriors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from priorbench.common.wording import listing
from priorbench.reports.escapes import for_plot
from priorbench.reports.plots.canvas import (
    COLUMN,
    NothingToPlot,
    axes_for,
    candidates,
    chosen_methods,
    finished,
    log_scale_if_wide,
    name_rows,
    title_of,
)
from priorbench.reports.plots.style import BLACK, GREEN, GREY, OLIVE, ORANGE, PURPLE, styles
from priorbench.reports.tables.scores import Scores
from priorbench.results import Run
from priorbench.results.where import Where

_BINS = 10
_OTHER_CLASSIFIERS = (ORANGE, GREEN, PURPLE, OLIVE)
_MIN_IN_A_BIN = 5
_LINE: dict[str, Any] = {"linewidth": 0.8, "markersize": 2.8}


class _Bags(NamedTuple):
    """One method's bags over all splits, with a value for each bag."""

    true: np.ndarray  # of one class
    estimated: np.ndarray
    shift: np.ndarray  # over all classes
    error: np.ndarray


def _column(classes: list[str], label: object, shares: list[tuple[np.ndarray, np.ndarray]]) -> int:
    """The class called `label`. By default the second of two, or else the one on which the methods differ most.

    `shares` has each method's true and estimated shares. A single method is compared with the truth.
    """
    if label is not None:
        if str(label) not in classes:
            raise ValueError(f"There is no class '{label}'. The classes are: {listing(classes, 20)}.")
        return classes.index(str(label))
    if len(classes) == 2:
        return 1
    true = max((one for one, _ in shares), key=len)
    estimates = [estimated for one, estimated in shares if len(one) == len(true)]
    estimates += [true] * (len(estimates) == 1)
    spreads = []
    for column in range(len(classes)):
        lines = np.array([_binned(true[:, column], estimated[:, column])[1] for estimated in estimates])
        spreads.append(np.abs(lines - np.median(lines, axis=0)).mean())
    return int(np.argmax(spreads))


def _find(
    results: Run, suite: str | None, where: Where | None, dataset: str | None, *outputs: str
) -> tuple[Scores, str]:
    for scores in candidates(results, suite, *outputs, prefer="estimates", where=where):
        for condition in (scores.only([dataset]) if dataset else scores).conditions:
            if any(scores.finished(condition.dataset, method) for method in scores.methods):
                return scores, condition.dataset
    raise NothingToPlot(
        f"The run has no {' or '.join(outputs)}{f' on {dataset}' if dataset else ''}. Run a suite that gives them."
    )


def _bags(
    results: Run,
    suite: str | None,
    where: Where | None,
    dataset: str | None,
    protocol: str | None,
    methods: Sequence[str] | None,
    label: object = None,
) -> tuple[str, str, dict[str, _Bags | None]]:
    """The title, the class that is shown, and each method's bags, or None where it has no result."""
    scores, dataset = _find(results, suite, where, dataset, "estimates")
    info = scores.section.dataset(dataset)
    protocols = [one.protocol for one in scores.conditions if one.dataset == dataset]
    named = [name for name in protocols if protocol in (None, name, info.protocol(name).stem)]
    if not named:
        raise ValueError(f"{dataset} has no protocol '{protocol}'. It has: {', '.join(protocols)}.")
    protocol = protocol if protocol in named else named[0]
    chosen = [method for method in chosen_methods(scores, methods) if methods or scores.applies(method)]
    shares = {method: found for method in chosen if (found := _shares(scores, dataset, str(protocol), method))}
    if not shares:
        raise NothingToPlot(f"None of these methods has a result on {dataset}.")
    column = _column(info.classes, label, [(true, estimated) for true, estimated, _ in shares.values()])
    by_method: dict[str, _Bags | None] = dict.fromkeys(chosen)
    for method, (true, estimated, train) in shares.items():
        shift, error = (np.abs(true - other).mean(axis=1) for other in (train, estimated))
        by_method[method] = _Bags(true[:, column], estimated[:, column], shift, error)
    return title_of(info, info.protocol(str(protocol))), f"‘{for_plot(info.classes[column], 14)}’", by_method


def _shares(scores: Scores, dataset: str, protocol: str, method: str) -> list[np.ndarray]:
    """The true, the estimated and the training shares of each bag of all splits. Empty if it has no result."""
    splits = []
    for outcome in scores.finished(dataset, method):
        if protocol in outcome.record.values:
            at = list(outcome.record.values).index(protocol)
            arrays = outcome.arrays(f"true_{at}", f"estimated_{at}", "train_prevalence")
            splits.append(np.broadcast_arrays(*arrays.values()))
    return [np.concatenate(parts) for parts in zip(*splits, strict=True)]


def _binned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means of x and y in equal bins of x, without the bins that are nearly empty."""
    bins = np.digitize(x, np.linspace(x.min(), x.max(), _BINS + 1)[1:-1])
    counts = np.bincount(bins)
    kept = counts >= (_MIN_IN_A_BIN if len(x) > 20 * _MIN_IN_A_BIN else 1)
    return np.bincount(bins, x)[kept] / counts[kept], np.bincount(bins, y)[kept] / counts[kept]


def _diagonal(ax: Axes) -> None:
    low = min(ax.get_xlim()[0], ax.get_ylim()[0])
    high = max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.axline((low, low), slope=1, color=GREY, linewidth=0.8, linestyle=":", zorder=0)
    ax.set(xlim=(low, high), ylim=(low, high))


def plot_diagonal(
    results: Run,
    dataset: str | None = None,
    *,
    label: object = None,
    protocol: str | None = None,
    methods: Sequence[str] | None = None,
    where: Where | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Mean estimated against true prevalence of the class called `label`, in bins.

    Parameters
    ----------
    results : Results
        The run.
    dataset : str, optional
        By default, the first that has such records.
    label : str, optional
        The class to show. By default the second of two, or else the one on which the methods differ most.
    protocol : str, optional
        Its name in results.csv. By default, the dataset's first.
    methods : list of str, optional
        The methods to show. By default, those over the suite's classifier.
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
    title, shown, by_method = _bags(results, suite, where, dataset, protocol, methods, label)
    style = styles(results)
    ax = axes_for(ax)
    for method, bags in by_method.items():
        if bags:
            ax.plot(*_binned(bags.true, bags.estimated), label=for_plot(method), **style[method], **_LINE)
    _diagonal(ax)
    return finished(ax, title, f"true prevalence of {shown}", "estimated prevalence")


def plot_error_by_shift(
    results: Run,
    dataset: str | None = None,
    *,
    protocol: str | None = None,
    methods: Sequence[str] | None = None,
    where: Where | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """MAE against the absolute difference between a bag's prevalence and the training prevalence.

    Parameters
    ----------
    results : Results
        The run.
    dataset : str, optional
        By default, the first that has such records.
    protocol : str, optional
        Its name in results.csv. By default, the dataset's first.
    methods : list of str, optional
        The methods to show. By default, those over the suite's classifier.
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
    title, _, by_method = _bags(results, suite, where, dataset, protocol, methods)
    style = styles(results)
    ax = axes_for(ax)
    for method, bags in by_method.items():
        if bags:
            ax.plot(*_binned(bags.shift, bags.error), label=for_plot(method), **style[method], **_LINE)
    log_scale_if_wide(ax, "y")
    return finished(ax, title, "shift of prevalence", "MAE")


def plot_bias(
    results: Run,
    dataset: str | None = None,
    *,
    label: object = None,
    protocol: str | None = None,
    methods: Sequence[str] | None = None,
    where: Where | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Box plots of estimated minus true prevalence of the class called `label`.

    Parameters
    ----------
    results : Results
        The run.
    dataset : str, optional
        By default, the first that has such records.
    label : str, optional
        The class to show. By default the second of two, or else the one on which the methods differ most.
    protocol : str, optional
        Its name in results.csv. By default, the dataset's first.
    methods : list of str, optional
        The methods to show. By default, those over the suite's classifier.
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
    title, shown, by_method = _bags(results, suite, where, dataset, protocol, methods, label)
    style = styles(results)
    ax = axes_for(ax, (COLUMN, 0.8 + 0.15 * len(by_method)))
    measured = [(row, method, bags) for row, (method, bags) in enumerate(by_method.items()) if bags]
    rows = [row for row, _, _ in measured]
    colours = [style[method]["color"] for _, method, _ in measured]
    quantiles = [np.percentile(bags.estimated - bags.true, [5, 25, 50, 75, 95]) for _, _, bags in measured]
    low, first, median, third, high = np.transpose(quantiles)
    ax.hlines(rows, low, high, colors=colours, linewidth=0.7)
    ax.hlines(rows, first, third, colors=colours, linewidth=4, alpha=0.55)
    ax.plot(median, rows, "|", color=BLACK, markersize=5)
    ax.axvline(0, color=GREY, linewidth=0.8, linestyle=":")
    name_rows(ax, list(by_method), style)
    ax.locator_params(axis="x", nbins=4)
    ax.xaxis.set_major_formatter("{x:g}")  # a bare 0 leaves room for its neighbours in a narrow panel
    return finished(ax, title, f"error of {shown}", "method")


def _posteriors_name(scores: Scores, dataset: str, method: str) -> str:
    """The classifier, if it is not the suite's, and the calibration."""
    classifier = scores.section.method(method).chosen_classifier
    calib = scores.finished(dataset, method)[0].record.details.get("calib")
    return ", ".join(filter(None, [classifier, f"after {calib}" if calib else "uncalibrated"]))


def plot_reliability(
    results: Run,
    dataset: str | None = None,
    *,
    methods: Sequence[str] | None = None,
    where: Where | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Accuracy against the top posterior. Of the quantifiers that share posteriors, the first stands for all.

    Parameters
    ----------
    results : Results
        The run.
    dataset : str, optional
        By default, the first that has such records.
    methods : list of str, optional
        The methods to show. By default, all.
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
    scores, dataset = _find(results, suite, where, dataset, "estimates", "predictions")
    style = styles(results)
    ax = axes_for(ax)
    others = list(scores.by_classifier().values())[1:]
    for colour, rivals in zip(_OTHER_CLASSIFIERS, others, strict=False):
        style |= {method: style[method] | {"color": colour} for method in rivals}
    drawn: list[np.ndarray] = []
    for method in chosen_methods(scores, methods or scores.methods):
        parts = [one.arrays("reliability") for one in scores.finished(dataset, method)]
        bins = np.sum([part["reliability"] for part in parts if part], axis=0)
        if bins.any() and not any(np.allclose(bins, other, rtol=1e-3) for other in drawn):
            drawn.append(bins)
            rows, confidence, right = bins[bins[:, 0] >= _MIN_IN_A_BIN].T
            name = _posteriors_name(scores, dataset, method) if scores.section.has("estimates") else method
            taken = name in ax.get_legend_handles_labels()[1]
            label = for_plot(f"{name} ({method})" if taken else name)
            ax.plot(confidence / rows, right / rows, label=label, **style[method], **_LINE)
    _diagonal(ax)
    return finished(ax, title_of(scores.section.dataset(dataset)), "confidence", "accuracy")
