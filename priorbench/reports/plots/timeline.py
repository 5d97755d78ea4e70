"""True and estimated shares over time."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from priorbench.reports.escapes import for_plot
from priorbench.reports.plots import canvas
from priorbench.reports.plots.style import GREY, styles
from priorbench.reports.tables.scores import Scores
from priorbench.results import DatasetInfo, ProtocolInfo, Run
from priorbench.results.where import Where

MAX_LINES = 5
_MAX_CLASSES = 4
_MAX_MARKED = 30  # times


def plot_shares_over_time(
    results: Run,
    *,
    dataset: str | None = None,
    methods: Sequence[str] | None = None,
    where: Where | None = None,
    suite: str | None = None,
) -> Figure:
    """For a dataset with a `time` and the protocol `groups`. A panel for each of up to four classes that vary most.

    Parameters
    ----------
    results : Results
        The run.
    dataset : str, optional
        By default, the first that has such records.
    methods : list of str, optional
        The methods to show. By default five, your own first.
    where : dict, optional
        Only the results at these levels, such as {"bag_size": 500}.
    suite : str, optional
        One of the run's suites. By default, the one of the right kind with the most datasets.

    Returns
    -------
    Figure
    """
    for scores in canvas.candidates(results, suite, "estimates", where=where):
        conditions = (scores.only([dataset]) if dataset else scores).conditions
        for info in scores.section.datasets:
            if info.timeline is not None and any(one.dataset == info.name for one in conditions):
                chosen = canvas.chosen_methods(scores, methods or _first(scores))
                whole = [one for one in chosen if len(scores.finished(info.name, one)) == info.splits.count]
                if whole:
                    return _draw(scores, info, info.timeline, whole)
    raise canvas.NothingToPlot('The run has no bags in time. Give a dataset a time, and add the protocol "groups".')


def _first(scores: Scores) -> list[str]:
    own = {info.name for info in scores.section.methods if info.is_own}
    return sorted(scores.on_suite_classifier(), key=lambda method: method not in own)[:MAX_LINES]


def _draw(scores: Scores, info: DatasetInfo, timeline: ProtocolInfo, methods: list[str]) -> Figure:
    shares = {
        method: np.concatenate([one.prevalences(timeline.name) for one in scores.finished(info.name, method)], axis=1)
        for method in methods
    }
    true = shares[methods[0]][0]
    periods = timeline.bag_names
    classes = [1] if len(info.classes) == 2 else sorted(np.argsort(-true.var(axis=0), kind="stable")[:_MAX_CLASSES])
    columns = min(len(classes), 2)
    rows = math.ceil(len(classes) / columns)
    figure = canvas.new_figure((canvas.PAGE, 0.5 + 1.8 * rows))
    style = styles(scores.run, linewidth=0.9, markersize=3 * (len(true) <= _MAX_MARKED))
    for position, k in enumerate(classes):
        ax = figure.add_subplot(rows, columns, position + 1)
        times = _times(ax, [name for period in periods for name in period])
        ax.plot(times, true[:, k], color=GREY, alpha=0.45, linewidth=4, marker="o" * (len(true) == 1), label="true")
        for method in methods:
            ax.plot(times, shares[method][1][:, k], label=for_plot(method), **style[method])
        for start in np.cumsum(list(map(len, periods)))[:-1]:
            ax.axvline(times[start], color=GREY, linewidth=0.6, linestyle=":")
        ax.set_ylim(-0.03, 1.03)
        title = f"{canvas.title_of(info)}, class {for_plot(info.classes[k])}"
        canvas.finished(ax, title, "time", "share", legend=False)
    handles, labels = ax.get_legend_handles_labels()
    canvas.legend_below(figure, dict(zip(labels, handles, strict=True)))
    return figure


def _times(ax: Axes, names: list[str]) -> Any:
    with suppress(ValueError):
        numbers = np.array(names, dtype=float)
        ax.xaxis.set_major_locator(ticker.MaxNLocator(7, integer=bool((numbers % 1 == 0).all())))
        ax.ticklabel_format(axis="x", useOffset=False)
        return numbers
    with suppress(ValueError):
        moments = np.array(names, dtype="datetime64[us]")
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        ax.xaxis.get_offset_text().set_fontsize(canvas.SMALL_TYPE)
        return moments
    step = math.ceil(len(names) / 5)
    ax.set_xticks(range(0, len(names), step), list(map(for_plot, names[::step])))
    return np.arange(len(names))
