"""What all plots share: choosing the records, the axes, the legend and the grid of panels."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from priorbench.reports.scores import Scores
from priorbench.results import Results

_MAX_PANELS = 24
# DejaVu Sans has Latin, Greek, Cyrillic, Arabic and Hebrew. These fill in other scripts, where installed.
_FIRST_OTHER_SCRIPT = "\u0700"
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Droid Sans Fallback",
    "Microsoft YaHei",
    "Arial Unicode MS",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
)


class NothingToPlot(ValueError):
    """The run has no records of the kind that a plot shows."""


def candidates(results: Results, suite: str | None, *kinds: str, prefer: tuple[str, ...] = ()) -> Iterator[Scores]:
    """The sections that a plot may draw from: preferred layouts or kinds first, then those with more datasets."""
    sections = [one for one in results.manifest.sections if one.kind in kinds and suite in (None, one.name, one.suite)]
    sections.sort(key=lambda one: (not {one.layout, one.kind} & set(prefer), -len(one.datasets)))
    return (Scores(results, section) for section in sections)


def axes_for(ax: Axes | None, size: tuple[float, float] = (7.2, 4.2)) -> Axes:
    return ax if ax is not None else Figure(figsize=size, layout="constrained").add_subplot()


@cache
def _font_families() -> list[str]:
    installed = font_manager.fontManager.get_font_names()
    return [name for name in _FALLBACK_FONTS if name in installed]


def finished(ax: Axes, title: str, x: str, y: str, *, legend: bool = True) -> Figure:
    """Label the axes, and put the legend beside the data."""
    ax.set_title(title, loc="left", fontsize=11)
    ax.set(xlabel=x, ylabel=y, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e6e6e6", linewidth=0.6)
    entries = len(ax.get_legend_handles_labels()[1])
    if legend and entries:
        ax.legend(
            loc="upper left",
            bbox_to_anchor=(1.01, 1),
            frameon=False,
            fontsize=9 if entries <= 14 else 7,
            ncols=math.ceil(entries / 24),
        )
    _allow_other_scripts(ax)
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def log_scale_if_wide(ax: Axes, which: str) -> None:
    """A logarithmic axis with plain numbers, when the values span more than a factor of five."""
    low, high = ax.dataLim.intervalx if which == "x" else ax.dataLim.intervaly
    if low > 0 and high > 5 * low:
        ax.set(**{f"{which}scale": "log"})
        axis = ax.xaxis if which == "x" else ax.yaxis
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(ticker.NullFormatter())


def _allow_other_scripts(artist: Any) -> None:
    for text in artist.findobj(Text):
        if max(text.get_text(), default="") >= _FIRST_OTHER_SCRIPT:
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *_font_families()])))


def plot_panels(results: Results, plot: Callable[..., Figure], *, suite: str | None = None, **options: Any) -> Figure:
    """A one-panel plot, such as `plot_diagonal`, for each dataset (24 at most), over one legend."""
    for scores in candidates(results, suite, "quantification", "classification", prefer=("quantification",)):
        datasets = list(dict.fromkeys(one.dataset for one in results.of(scores.section) if one.ok))[:_MAX_PANELS]
        if not datasets:
            continue
        columns = 2 if len(datasets) == 4 else min(len(datasets), 3)
        rows = math.ceil(len(datasets) / columns)
        figure = Figure(layout="constrained")
        entries: dict[str, Any] = {}
        height = 3.1
        for position, dataset in enumerate(datasets):
            ax = figure.add_subplot(rows, columns, position + 1)
            plot(results, dataset=dataset, suite=scores.section.name, ax=ax, **options)
            entries |= dict(zip(*reversed(ax.get_legend_handles_labels()), strict=True))
            height = max(height, 1 + 0.17 * len(ax.get_yticks()))
            if (legend := ax.get_legend()) is not None:
                legend.remove()
        width = max(6.0, 4.0 * columns)
        across = max(1, int(width / (0.7 + 0.075 * max(map(len, entries), default=0))))
        figure.set_size_inches(width, height * rows + 0.22 * math.ceil(len(entries) / across) + 0.1)
        if entries:
            _allow_other_scripts(
                figure.legend(
                    entries.values(), entries, loc="outside lower center", ncols=across, frameon=False, fontsize=9
                )
            )
        return figure
    raise NothingToPlot("The run has no finished task to plot. Run a classification or quantification suite.")
