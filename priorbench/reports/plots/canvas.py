"""What all plots share: choosing the records, the figure's size and type, and the legend."""

import math
import textwrap
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Any

from matplotlib import font_manager, rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from priorbench.reports.escapes import for_plot
from priorbench.reports.plots.style import OWN_COLOURS
from priorbench.reports.tables.scores import Scores
from priorbench.results import Run
from priorbench.results.factors import Part
from priorbench.results.table_options import TableOptions
from priorbench.results.where import Where

# inches: one column of a two-column paper, and both
COLUMN = 3.4
PAGE = 6.8
# points
TYPE = 8
SMALL_TYPE = 7
# inches
TITLE_CHARACTER = 0.068
_LEGEND_LINE = 0.145
_IN_FRONT = 5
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


class PaperFigure(Figure):
    """Embeds TrueType fonts, since publishers refuse Matplotlib's default, Type 3."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*args, **kwargs)


def candidates(
    results: Run, suite: str | None, *outputs: str, prefer: str = "", where: Where | None = None
) -> Iterator[Scores]:
    """The sections that have one of these raw outputs. First come those with the layout or output `prefer`."""
    named = [section for section in results.manifest.sections if suite in (None, section.name, section.suite)]
    sections = [section for section in named if any(map(section.has, outputs))]
    sections.sort(
        key=lambda section: (prefer not in (section.layout, *filter(section.has, outputs)), -len(section.datasets))
    )
    sections = [section for section in sections if set(where or ()) <= section.factors] or sections
    return (Scores(results, section).where(where) for section in sections)


def chosen_methods(scores: Scores, methods: Sequence[str] | None) -> list[str]:
    """Those that `methods` names. A name that no method has exactly stands for its whole grid."""
    if not methods:
        return scores.on_suite_classifier()
    methods = [methods] if isinstance(methods, str) else methods
    infos = scores.section.methods
    known = {name for info in infos for name in info.aliases}
    for name in methods:
        if name not in known:
            raise ValueError(f"There is no method '{name}'. The methods are: {', '.join(scores.methods)}.")
    named = TableOptions(methods=list(methods)).chosen_methods(scores.section)
    return [info.name for info in named if info.name in scores.methods]


def on_datasets(scores: Scores, datasets: Sequence[str] | None) -> Scores:
    names = [datasets] if isinstance(datasets, str) else datasets
    for name in names or ():
        if not any(name in (info.name, info.stem) for info in scores.section.datasets):
            known = dict.fromkeys(info.stem for info in scores.section.datasets)
            raise ValueError(f"There is no dataset '{name}'. The datasets are: {', '.join(known)}.")
    return scores.only(names) if names else scores


def title_of(*parts: Part, without: Collection[str] = ()) -> str:
    """Names a dataset and a protocol. A long name is shortened, but no factor is."""
    pieces = []
    for part in parts:
        factors = [text for factor, text in part.in_name.items() if factor not in without]
        pieces += [for_plot(part.stem, 30), *(for_plot(text, 80) for text in factors)]
    return ", ".join(filter(None, pieces))


def wrapped(title: str, inches: float) -> str:
    """Broken into lines of about that width."""
    width = max(8, int(inches / TITLE_CHARACTER))
    return "\n".join(textwrap.fill(line, width, break_on_hyphens=False) for line in title.splitlines())


def new_figure(size: tuple[float, float]) -> Figure:
    return PaperFigure(figsize=size, layout="constrained")


def axes_for(ax: Axes | None, size: tuple[float, float] = (COLUMN, 2.5)) -> Axes:
    return ax if ax is not None else new_figure(size).add_subplot()


def name_rows(ax: Axes, methods: Sequence[str], style: dict[str, dict[str, Any]]) -> None:
    """A row for each method, from the top. The user's own are in bold."""
    ax.set_yticks(range(len(methods)), [for_plot(method, 24) for method in methods])
    for method, label in zip(methods, ax.get_yticklabels(), strict=True):
        if style[method]["color"] in OWN_COLOURS:
            label.set(color=style[method]["color"], weight="bold")
    ax.set_ylim(len(methods) - 0.4, -0.6)


@cache
def _font_families() -> list[str]:
    installed = font_manager.fontManager.get_font_names()
    return [name for name in _FALLBACK_FONTS if name in installed]


def finished(ax: Axes, title: str, x: str, y: str, *, legend: bool = True) -> Figure:
    """Label the axes, and put the legend clear of the data. A caller's own figure keeps its sizes of type."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    is_ours = isinstance(figure, PaperFigure)
    size: dict[str, Any] = {"fontsize": TYPE} if is_ours else {}
    if figure.get_layout_engine() is not None or not is_ours:  # a panel is wrapped once its width is known
        width = 0.9 * ax.get_position().width * figure.get_figwidth()
        title = wrapped(title, width if is_ours else width * TYPE / float(ax.title.get_fontsize()))
    ax.set_title(title, loc="left", y=1, pad=4, **size)  # a given y saves Matplotlib measuring every tick
    ax.set_xlabel(x, labelpad=2, **size)
    ax.set_ylabel(y, labelpad=2, **size)
    ax.spines[["top", "right"]].set_visible(False)
    if is_ours:
        ax.tick_params(which="both", labelsize=SMALL_TYPE, length=2, pad=2)
    for line in ax.lines:
        if str(line.get_color()) in OWN_COLOURS and line.get_zorder() < _IN_FRONT:
            line.set(zorder=_IN_FRONT, linewidth=1.9 * line.get_linewidth(), markersize=1.3 * line.get_markersize())
    allow_other_scripts(*_our_texts(ax))
    if is_ours and figure.get_layout_engine() is None:  # a panel, whose grid has one legend
        return figure
    ax.set_axisbelow(True)
    ax.grid(color="#ebebeb", linewidth=0.5)
    handles, labels = ax.get_legend_handles_labels()
    if legend and labels and is_ours and len(figure.axes) == 1 and figure.get_figwidth() <= COLUMN:
        figure.set_figheight(figure.get_figheight() + legend_below(figure, dict(zip(labels, handles, strict=True))))
    elif legend and labels:
        columns = math.ceil(len(labels) / 20)
        beside = ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=SMALL_TYPE, ncols=columns)
        allow_other_scripts(*beside.texts)
    return figure


def _our_texts(ax: Axes) -> list[Text]:
    """Not the automatic ticks' labels, which are dear to make."""
    named = [axis for axis in (ax.xaxis, ax.yaxis) if isinstance(axis.get_major_locator(), ticker.FixedLocator)]
    titles = [child for child in ax.get_children() if isinstance(child, Text)]
    return [*titles, ax.xaxis.label, ax.yaxis.label] + [label for axis in named for label in axis.get_ticklabels()]


def legend_below(figure: Figure, entries: dict[str, Any]) -> float:
    """Add a legend across the foot of the figure, and return the inches that it needs."""
    across = max(1, min(len(entries), int(figure.get_figwidth() / (0.36 + 0.058 * max(map(len, entries))))))
    legend = figure.legend(
        entries.values(),
        entries,
        loc="outside lower center",
        ncols=across,
        frameon=False,
        fontsize=SMALL_TYPE,
        columnspacing=1,
        handletextpad=0.4,
        labelspacing=0.4,
        borderaxespad=0.1,
    )
    allow_other_scripts(*legend.texts)
    return _LEGEND_LINE * math.ceil(len(entries) / across) + 0.08


def log_scale_if_wide(ax: Axes, which: str) -> None:
    """A logarithmic axis with plain numbers, when the values span more than a factor of five."""
    low, high = ax.dataLim.intervalx if which == "x" else ax.dataLim.intervaly
    if low > 0 and high > 5 * low:
        ax.set(**{f"{which}scale": "log"})
        axis = ax.xaxis if which == "x" else ax.yaxis
        axis.set_major_locator(
            ticker.LogLocator(subs=(1, 2, 5) if high < 20 * low else (1, 3) if high < 200 * low else (1,), numticks=6)
        )
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_locator(ticker.NullLocator())


def allow_other_scripts(*texts: Text) -> None:
    for text in texts:
        if max(text.get_text(), default="") >= _FIRST_OTHER_SCRIPT:
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *_font_families()])))
