"""Plots of one dataset's bags and posteriors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from priorbench.reports.plots.canvas import NothingToPlot, axes_for, candidates, finished, log_scale_if_wide
from priorbench.reports.plots.style import GREY, styles
from priorbench.reports.scores import Scores
from priorbench.reports.text import for_plot
from priorbench.results import Results

_BINS = 10
_MIN_IN_A_BIN = 5
_LINE: dict[str, Any] = {"linewidth": 1.1, "markersize": 4}


@dataclass(frozen=True)
class _Bags:
    """Each method's true and estimated prevalences and its training prevalence, one row a bag, over all splits."""

    title: str
    classes: list[str]
    by_method: dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]

    def column(self, label: object) -> int:
        """The class called `label`. By default the second of two, or else the one whose prevalence varies most."""
        if label is None:
            true = next(iter(self.by_method.values()))[0]
            return 1 if len(self.classes) == 2 else int(true.var(axis=0).argmax())
        if str(label) not in self.classes:
            raise ValueError(f"There is no class '{label}'. The classes are: {', '.join(self.classes)}.")
        return self.classes.index(str(label))


def _find(results: Results, suite: str | None, dataset: str | None, *kinds: str) -> tuple[Scores, str]:
    for scores in candidates(results, suite, *kinds, prefer=("quantification",)):
        for outcome in results.of(scores.section):
            if outcome.ok and dataset in (None, outcome.dataset):
                return scores, outcome.dataset
    raise NothingToPlot(f"The run has no {kinds[0]} results{f' on {dataset}' if dataset else ''}. Run such a suite.")


def _chosen(scores: Scores, methods: Sequence[str] | None) -> list[str]:
    if unknown := set(methods or ()) - set(scores.methods):
        raise ValueError(f"There is no method '{min(unknown)}'. The methods are: {', '.join(scores.methods)}.")
    return list(methods or scores.on_suite_classifier())


def _bags(
    results: Results, suite: str | None, dataset: str | None, protocol: str | None, methods: Sequence[str] | None
) -> _Bags:
    scores, dataset = _find(results, suite, dataset, "quantification")
    protocols = [one.protocol for one in scores.conditions if one.dataset == dataset]
    if protocol is not None and protocol not in protocols:
        raise ValueError(f"{dataset} has no protocol '{protocol}'. It has: {', '.join(protocols)}.")
    label = protocol or protocols[0]
    by_method = {}
    for method in _chosen(scores, methods):
        parts = [
            (*one.prevalences(label), one.arrays("train_prevalence")["train_prevalence"])
            for one in scores.finished(dataset, method)
        ]
        if parts:
            true, estimated, train = zip(*parts, strict=True)
            by_method[method] = (np.vstack(true), np.vstack(estimated), np.repeat(train, len(true[0]), axis=0))
    if not by_method:
        raise NothingToPlot(f"None of these methods has a result on {dataset}.")
    return _Bags(for_plot(f"{dataset}, {label}"), scores.section.dataset(dataset).classes, by_method)


def _binned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means of x and y in equal bins of x, without the bins that are nearly empty."""
    bins = np.digitize(x, np.linspace(x.min(), x.max(), _BINS + 1)[1:-1])
    counts = np.bincount(bins)
    kept = counts >= (_MIN_IN_A_BIN if len(x) > 20 * _MIN_IN_A_BIN else 1)
    return np.bincount(bins, x)[kept] / counts[kept], np.bincount(bins, y)[kept] / counts[kept]


def _diagonal(ax: Axes) -> None:
    low, high = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.axline((low, low), slope=1, color=GREY, linewidth=0.8, linestyle=":", zorder=0)
    ax.set(xlim=(low, high), ylim=(low, high))


def plot_diagonal(
    results: Results,
    dataset: str | None = None,
    *,
    label: object = None,
    protocol: str | None = None,
    methods: Sequence[str] | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Mean estimated against true prevalence of the class called `label`, in bins."""
    bags, style = _bags(results, suite, dataset, protocol, methods), styles(results)
    column, ax = bags.column(label), axes_for(ax)
    for method, (true, estimated, _) in bags.by_method.items():
        ax.plot(*_binned(true[:, column], estimated[:, column]), label=for_plot(method), **style[method], **_LINE)
    _diagonal(ax)
    return finished(
        ax, bags.title, f"true prevalence of class {for_plot(bags.classes[column], 20)}", "estimated prevalence"
    )


def plot_error_by_shift(
    results: Results,
    dataset: str | None = None,
    *,
    protocol: str | None = None,
    methods: Sequence[str] | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """MAE against the absolute difference between a bag's prevalence and the training prevalence."""
    bags, style, ax = _bags(results, suite, dataset, protocol, methods), styles(results), axes_for(ax)
    for method, (true, estimated, train) in bags.by_method.items():
        shift, error = _binned(np.abs(true - train).mean(axis=1), np.abs(true - estimated).mean(axis=1))
        ax.plot(shift, error, label=for_plot(method), **style[method], **_LINE)
    log_scale_if_wide(ax, "y")
    return finished(ax, bags.title, "shift (mean absolute change of prevalence)", "MAE")


def plot_bias(
    results: Results,
    dataset: str | None = None,
    *,
    label: object = None,
    protocol: str | None = None,
    methods: Sequence[str] | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Box plots of estimated minus true prevalence of the class called `label`."""
    bags, style = _bags(results, suite, dataset, protocol, methods), styles(results)
    column, ax = bags.column(label), axes_for(ax, (7.2, 1.5 + 0.25 * len(bags.by_method)))
    for row, (method, (true, estimated, _)) in enumerate(bags.by_method.items()):
        low, first, median, third, high = np.percentile(estimated[:, column] - true[:, column], [5, 25, 50, 75, 95])
        colour = style[method]["color"]
        ax.hlines(row, low, high, color=colour, linewidth=1)
        ax.barh(row, third - first, left=first, height=0.6, color=colour, alpha=0.3)
        ax.plot(median, row, **style[method], **_LINE)
    ax.axvline(0, color=GREY, linewidth=0.8, linestyle=":")
    ax.set_yticks(range(len(bags.by_method)), [for_plot(method, 24) for method in bags.by_method], fontsize=8)
    ax.set_ylim(len(bags.by_method) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=4)
    return finished(ax, bags.title, f"estimate − truth, class {for_plot(bags.classes[column], 20)}", "method")


def _posteriors_name(scores: Scores, dataset: str, method: str) -> str:
    """The classifier, if it is not the suite's, and the calibration."""
    classifier = next(info.classifier for info in scores.section.methods if info.name == method)
    calib = scores.finished(dataset, method)[0].record.details.get("calib")
    return ", ".join(filter(None, [classifier, f"after {calib}" if calib else "uncalibrated"]))


def plot_reliability(
    results: Results,
    dataset: str | None = None,
    *,
    methods: Sequence[str] | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Accuracy against the top posterior. Of the quantifiers that share posteriors, the first stands for all."""
    scores, dataset = _find(results, suite, dataset, "quantification", "classification")
    style, ax = styles(results), axes_for(ax)
    drawn: list[np.ndarray] = []
    for method in _chosen(scores, methods or scores.methods):
        parts = [one.arrays("reliability") for one in scores.finished(dataset, method)]
        bins = np.sum([part["reliability"] for part in parts if part], axis=0)
        if bins.any() and not any(np.allclose(bins, other, rtol=1e-3) for other in drawn):
            drawn.append(bins)
            rows, confidence, right = bins[bins[:, 0] >= _MIN_IN_A_BIN].T
            name = _posteriors_name(scores, dataset, method) if scores.section.kind == "quantification" else method
            taken = name in ax.get_legend_handles_labels()[1]
            label = for_plot(f"{name} ({method})" if taken else name)
            ax.plot(confidence / rows, right / rows, label=label, **style[method], **_LINE)
    _diagonal(ax)
    return finished(ax, for_plot(dataset), "confidence", "accuracy")
