"""A measure against one factor."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from priorbench.common.wording import listing
from priorbench.reports.escapes import for_plot
from priorbench.reports.plots import canvas
from priorbench.reports.plots.style import styles
from priorbench.reports.tables.entries import Entry, condition_factors, entries_of, grouped
from priorbench.reports.tables.scores import Scores
from priorbench.results import Level, Run, Section
from priorbench.results.factors import CLASSIFIER
from priorbench.results.measures import ErrorFunction, Metric, as_metric, measure_of

_MAX_PANELS = 24
_MAX_TICKS = 7
_LINES = ("-", "--", ":", "-.")


def plot_sweep(
    results: Run, factor: str, *, metric: str | ErrorFunction | None = None, suite: str | None = None
) -> Figure:
    """Plot a measure against a factor: a line for each method, and a panel for each dataset and protocol (24 at most).

    Methods that lack the factor are left out. The other factors of the suite's sweep are averaged over.

    Parameters
    ----------
    results : Results
        The run.
    factor : str
        Any factor, such as "bag_size", "classifier" or a parameter with a grid.
    metric : str or callable, optional
        A measure's name, or an error function as `Results.table` takes it. By default, the suite's leading measure.
    suite : str, optional
        One of the run's suites. By default, the one of the right kind with the most datasets.

    Returns
    -------
    Figure
    """
    known: dict[str, Level] = {}
    for scores in canvas.candidates(results, suite, "estimates", "predictions"):
        chosen = as_metric(metric or scores.section.leading_metric)
        methods = scores.with_metric(chosen)
        entries = entries_of(scores, scores.conditions, methods, [factor], averaged_factors(scores.section, factor))
        if entries:
            return _draw(scores, entries, factor, chosen)
        for entry in entries_of(scores, scores.conditions, methods, []):
            known |= entry.levels
    raise canvas.NothingToPlot(
        f"The run has no results along '{factor}'. Its factors are: {listing(known, 30) or 'none'}."
    )


def averaged_factors(section: Section, factor: str) -> list[str]:
    """The swept factors that a view along `factor` averages over. Methods on different classifiers stay apart."""
    return [other for other in section.sweep if other not in (factor, CLASSIFIER)]


def _draw(scores: Scores, entries: list[Entry], factor: str, metric: Metric) -> Figure:
    measure = measure_of(metric)
    levels = [level for (level,) in grouped(entries, [factor])]
    panels = list(grouped(entries, condition_factors(entries)).items())[:_MAX_PANELS]
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    style = _styles(scores, entries)
    figure = canvas.new_figure((canvas.COLUMN if columns == 1 else canvas.PAGE, 2.3 * rows))
    legend: dict[str, Any] = {}
    for position, (names, panel) in enumerate(panels):
        ax = figure.add_subplot(rows, columns, position + 1)
        places = _places(ax, levels)
        for (method,), line in grouped(panel, ["method"]).items():
            points = grouped(line, [factor])
            x = [places[level] for (level,) in points]
            y = [
                np.mean([scores.mean(one.condition, one.method, metric) for one in point]) for point in points.values()
            ]
            label = for_plot(str(method))
            legend[label] = ax.plot(x, measure.factor * np.array(y), label=label, **style[method])[0]
        canvas.log_scale_if_wide(ax, "y")
        title = ", ".join(map(str, names))
        canvas.finished(ax, for_plot(title), for_plot(factor), for_plot(measure.title, 60), legend=False)
    figure.set_figheight(figure.get_figheight() + canvas.legend_below(figure, legend))
    return figure


def _styles(scores: Scores, entries: list[Entry]) -> dict[Level, dict[str, Any]]:
    """A style for each line. A method keeps its colour and marker on every classifier, and dashes tell those apart."""
    of_method = styles(scores.run, linewidth=1.1, markersize=3.5)
    classifiers = scores.section.sweep.get(CLASSIFIER, [])
    on_first_classifier: dict[str, dict[str, Any]] = {}
    found = {}
    for (name,), line in grouped(entries, ["method"]).items():
        info = scores.section.method(line[0].method)
        found[name] = on_first_classifier.setdefault(info.without(info.swept), of_method[info.name])
        if info.chosen_classifier in classifiers:
            found[name] = found[name] | {"linestyle": _LINES[classifiers.index(info.chosen_classifier) % len(_LINES)]}
    return found


def _places(ax: Axes, levels: list[Level]) -> dict[Level, float]:
    """Numbers stand at their value, and names in a row."""
    numbers = [level for level in levels if not isinstance(level, str)]
    if len(numbers) < len(levels):
        labels = [for_plot(str(level), 20) for level in levels]
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, labels)) > 24 else {}
        ax.set_xticks(range(len(levels)), labels, **slant)
        ax.set_xlim(-0.3, len(levels) - 0.7)
        return {level: at for at, level in enumerate(levels)}
    if 0 < 8 * numbers[0] <= numbers[-1] and numbers[-1] > 1:
        ax.set_xscale("log")
        ax.minorticks_off()
    ticks = numbers[:: math.ceil(len(numbers) / _MAX_TICKS)]
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    return {number: number for number in numbers}
