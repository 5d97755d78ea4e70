"""A measure against one factor."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from priorbench.common.wording import listing
from priorbench.reports.escapes import for_plot
from priorbench.reports.plots import canvas
from priorbench.reports.plots.style import styles
from priorbench.reports.tables.entries import Entry, condition_factors, entries_of, grouped
from priorbench.reports.tables.rivals import interval_of
from priorbench.reports.tables.scores import Scores
from priorbench.results import Level, Run, Section
from priorbench.results.factors import CLASSIFIER
from priorbench.results.measures import ErrorFunction, Metric, as_metric, measure_of
from priorbench.results.where import Where

_MAX_PANELS = 24
_MAX_TICKS = 7
# points
_BAR_GAP = 1.2
_MOST_BAR_SPREAD = 9.0
_LINES = ("-", "--", ":", "-.")


def plot_sweep(
    results: Run,
    factor: str,
    *,
    metric: str | ErrorFunction | None = None,
    methods: Sequence[str] | None = None,
    datasets: Sequence[str] | None = None,
    intervals: bool = True,
    where: Where | None = None,
    suite: str | None = None,
    ax: Axes | None = None,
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
    methods : list of str, optional
        The methods to show. By default, all.
    datasets : list of str, optional
        The datasets to show. By default, all.
    intervals : bool, default=True
        Whether to draw the 95% intervals that a table would give.
    where : dict, optional
        Only the results at these levels, such as {"bag_size": 500}.
    suite : str, optional
        One of the run's suites. By default, the one of the right kind with the most datasets.
    ax : Axes, optional
        Your own axes, if there is only one panel. By default, a new figure.

    Returns
    -------
    Figure
    """
    known: dict[str, None] = {}
    for scores in canvas.candidates(results, suite, "estimates", "predictions", where=where):
        if factor not in scores.section.factors:
            known |= dict.fromkeys(sorted(scores.section.factors))
            continue
        scores = canvas.on_datasets(scores, datasets)
        chosen = as_metric(metric or scores.section.leading_metric)
        shown = scores.with_metric(chosen, canvas.chosen_methods(scores, methods or scores.methods))
        hidden = averaged_factors(scores.section, factor)
        entries = entries_of(scores, scores.conditions, shown, [factor], hidden)
        if entries:
            hidden = [other for other in hidden if len({one.levels.get(other) for one in entries}) > 1]
            return _draw(scores, entries, factor, chosen, [factor, *hidden], intervals, ax)
    raise canvas.NothingToPlot(
        f"The run has no results along '{factor}'. Its factors are: {listing(known, 30) or 'none'}."
    )


def averaged_factors(section: Section, factor: str) -> list[str]:
    """The swept factors that a view along `factor` averages over. Methods on different classifiers stay apart."""
    return [other for other in section.sweep if other not in (factor, CLASSIFIER)]


def _draw(
    scores: Scores,
    entries: list[Entry],
    factor: str,
    metric: Metric,
    hidden: list[str],
    intervals: bool,
    own_axes: Axes | None,
) -> Figure:
    """Titles leave out the factors in `hidden`."""
    levels = [level for (level,) in grouped(entries, [factor])]
    named_by = condition_factors(entries)
    panels = list(grouped(entries, named_by).values())[:_MAX_PANELS]
    if own_axes is not None and len(panels) > 1:
        raise ValueError(f"This plot has {len(panels)} panels, and `ax` holds one. Choose it by `datasets` or `where`.")
    all_axes = _new_axes(len(panels)) if own_axes is None else [own_axes]
    style = _styles(scores, entries)
    legend: dict[str, Any] = {}
    for ax, panel in zip(all_axes, panels, strict=True):
        places = _places(ax, levels)
        lines = grouped(panel, ["method"])
        for at, ((method,), line) in enumerate(lines.items()):
            points = grouped(line, [factor])
            x = np.array([places[level] for (level,) in points])
            y, low, high = np.transpose([_point(scores, point, metric, intervals) for point in points.values()])
            label = for_plot(str(method))
            legend[label] = ax.plot(x, y, label=label, **style[method])[0]
            if np.isfinite(low).any():
                _draw_bars(ax, x, low, high, style[method]["color"], (at + 0.5) / len(lines) - 0.5, len(lines))
        canvas.log_scale_if_wide(ax, "y")
        dataset, protocol, _ = scores.section.case(*panel[0].condition, panel[0].method)
        is_named = "protocol" in named_by or protocol.in_name.keys() - set(hidden)
        title = canvas.title_of(dataset, *[protocol] * bool(is_named), without=hidden)
        y_label = for_plot(measure_of(metric).title, 60)
        figure = canvas.finished(ax, title, for_plot(factor), y_label, legend=own_axes is not None)
    if own_axes is None:
        figure.set_figheight(figure.get_figheight() + canvas.legend_below(figure, legend))
    return figure


def _new_axes(count: int) -> list[Axes]:
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    figure = canvas.new_figure((canvas.COLUMN if columns == 1 else canvas.PAGE, 2.3 * rows))
    return [figure.add_subplot(rows, columns, position + 1) for position in range(count)]


def _point(scores: Scores, entries: list[Entry], metric: Metric, intervals: bool) -> np.ndarray:
    """One method's value at one level, and its bounds or NaN, as a table has them."""
    conditions = [one.condition for one in entries]
    method = entries[0].method
    centre = np.mean([scores.centre(condition, method, metric) for condition in conditions])
    bounds = interval_of(scores, conditions, metric, method) if intervals else None
    return measure_of(metric).factor * np.array([centre, *(bounds or (np.nan, np.nan))])


def _draw_bars(
    ax: Axes, x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str, place: float, n_lines: int
) -> None:
    """The lines' bars stand side by side, each at its `place` between -0.5 and 0.5, so that none hides another."""
    points = place * min(_BAR_GAP * n_lines, _MOST_BAR_SPREAD)
    bars = ax.vlines(x, low, high, color=colour, linewidth=0.8, alpha=0.6)
    bars.set_transform(offset_copy(ax.transData, ax.get_figure(root=True), x=points, units="points"))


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
