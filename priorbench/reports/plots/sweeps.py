"""A metric against one factor of a sweep."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from priorbench.common.wording import listing
from priorbench.measures import MEASURES
from priorbench.reports.factors import Level, along
from priorbench.reports.plots import canvas
from priorbench.reports.plots.style import styles
from priorbench.reports.text import for_plot
from priorbench.results import Results, Section

_MAX_PANELS = 24
_MAX_TICKS = 7
_LINES = ("-", "--", ":", "-.")


def plot_sweep(results: Results, factor: str, *, metric: str | None = None, suite: str | None = None) -> Figure:
    """A line for each method and a panel for each dataset and protocol (24 at most), averaged over other factors."""
    sections = list(canvas.candidates(results, suite, "quantification", "classification"))
    for scores in (one for one in sections if factor in one.section.sweep):
        measure = MEASURES[metric := metric or scores.section.leading_metric]
        levels = scores.section.sweep[factor]
        cases = list(along(scores, factor, metric).items())[:_MAX_PANELS]
        if not cases:
            continue
        columns = 2 if len(cases) == 4 else min(len(cases), 3)
        rows = math.ceil(len(cases) / columns)
        style = _styles(results, scores.section, factor)
        figure = canvas.new_figure((canvas.COLUMN if columns == 1 else canvas.PAGE, 2.3 * rows))
        entries: dict[str, Any] = {}
        for position, (case, steps) in enumerate(cases):
            ax = figure.add_subplot(rows, columns, position + 1)
            places = _places(ax, levels)
            for method in next(iter(steps.values())).means:
                means = [measure.factor * step.means.get(method, math.nan) for step in steps.values()]
                label = for_plot(method)
                [entries[label]] = ax.plot([places[level] for level in steps], means, label=label, **style[method])
            canvas.log_scale_if_wide(ax, "y")
            canvas.finished(ax, for_plot(case), for_plot(factor), measure.title, legend=False)
        figure.set_figheight(figure.get_figheight() + canvas.legend_below(figure, entries))
        return figure
    swept = dict.fromkeys(name for one in sections for name in one.section.sweep)
    raise canvas.NothingToPlot(f"The run has no results along '{factor}'. It sweeps: {listing(swept) or 'nothing'}.")


def _styles(results: Results, section: Section, factor: str) -> dict[str, dict[str, Any]]:
    """A method keeps its colour and marker on every classifier, and the line tells those apart."""
    style = styles(results, linewidth=1.1, markersize=3.5)
    first: dict[str, dict[str, Any]] = {}
    for info in sorted(section.methods, key=lambda one: one.name):
        if info.point is not None:
            line = _LINES[section.sweep["classifier"].index(info.classifier) % len(_LINES)]
            style[info.name] = first.setdefault(info.point.stem, style[info.name]) | {"linestyle": line}
    return style | ({stem: one | {"linestyle": "-"} for stem, one in first.items()} if factor == "classifier" else {})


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
