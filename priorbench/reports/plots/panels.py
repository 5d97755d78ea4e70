"""A grid of one plot for each dataset. It is laid out by arithmetic, since a layout engine draws it twice more."""

import inspect
import math
from collections.abc import Callable
from typing import Any

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from priorbench.reports.plots.canvas import (
    COLUMN,
    PAGE,
    TYPE,
    NothingToPlot,
    PaperFigure,
    candidates,
    chosen_methods,
    legend_below,
    wrapped,
)
from priorbench.results import Run
from priorbench.results.where import Where

_MAX_PANELS = 24
_MAX_PANELS_BY_PROTOCOL = 12
_LONGEST_IN_FOUR_COLUMNS = 18  # characters of a word in a title
# Inches.
_TICK_LABELS = 0.4
_AXIS_LABEL = 0.16
_TITLE_LINE = 0.14
_BELOW = 0.38
_RIGHT = 0.1
_CHARACTER = 0.062
_ROW = 0.115


def plot_panels(
    results: Run, plot: Callable[..., Figure], *, where: Where | None = None, suite: str | None = None, **options: Any
) -> Figure:
    """A one-panel plot, such as `plot_diagonal`, for each dataset (24 at most), over one legend.

    Each protocol has its own panels while that makes 12 at most. Otherwise the titles name the one that is shown.

    Parameters
    ----------
    results : Results
        The run.
    plot : callable
        A plot that takes `dataset` and `ax`.
    where : dict, optional
        Only the results at these levels, such as {"bag_size": 500}.
    suite : str, optional
        One of the run's suites. By default, the one of the right kind with the most datasets.
    **options
        Further arguments of `plot`.

    Returns
    -------
    Figure
    """
    for scores in candidates(results, suite, "estimates", "predictions", prefer="estimates", where=where):
        methods = chosen_methods(scores, options.get("methods"))
        ran = [one for one in scores.conditions if any(scores.finished(one.dataset, method) for method in methods)]
        panels: list[dict[str, str]] = [{"dataset": name} for name in dict.fromkeys(one.dataset for one in ran)]
        takes_protocol = "protocol" in inspect.signature(plot).parameters and "protocol" not in options
        if takes_protocol and len(ran) <= _MAX_PANELS_BY_PROTOCOL:
            panels = [one._asdict() for one in ran]
        if not panels:
            continue
        shown = panels[:_MAX_PANELS]
        figure = PaperFigure(figsize=(COLUMN if len(shown) == 1 else PAGE, 1))
        figure.set_layout_engine(None)
        options |= {"where": where} if where else {}  # a user's own plot need not take it
        for panel in shown:
            plot(results, suite=scores.section.name, ax=figure.add_axes((0, 0, 1, 1)), **panel, **options)
        if len(shown) < len(panels):
            figure.suptitle(f"The first {len(shown)} of {len(panels)} datasets", y=1, fontsize=TYPE)
        longest = max((len(word) for ax in figure.axes for word in ax.get_title("left").split()), default=0)
        most = 4 if len(shown) > 9 and longest <= _LONGEST_IN_FOUR_COLUMNS else 3
        _arrange(figure, 2 if len(shown) == 4 else min(len(shown), most))
        return figure
    raise NothingToPlot("The run has no finished task to plot. Run a classification or quantification suite.")


def _row_names(ax: Axes) -> list[str]:
    is_named = isinstance(ax.yaxis.get_major_locator(), ticker.FixedLocator)
    return [label.get_text() for label in ax.get_yticklabels()] if is_named else []


def _arrange(figure: Figure, columns: int) -> None:
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        entries |= dict(zip(*reversed(ax.get_legend_handles_labels()), strict=True))
    names = [_row_names(ax) for ax in figure.axes]
    named_width = _CHARACTER * max((len(name) for some in names for name in some), default=0)
    shares_names = bool(names[0]) and all(some == names[0] for some in names)
    tick_labels = named_width + 0.08 if named_width else _TICK_LABELS
    gap = 0.15 if shares_names else tick_labels + 0.04
    left = tick_labels + _AXIS_LABEL
    total_width = figure.get_figwidth()
    rows = math.ceil(len(figure.axes) / columns)
    width = (total_width - left - _RIGHT - gap * (columns - 1)) / columns
    height = max(min(0.8 * width, 1.7), 0.8) if not named_width else _ROW * max(map(len, names)) + 0.1
    for ax in figure.axes:
        title = next(
            one for one in ax.get_children() if isinstance(one, Text) and one.get_text() == ax.get_title("left")
        )
        title.set_text(wrapped(title.get_text(), width + _RIGHT))
        ax.xaxis.label.set_text(wrapped(ax.get_xlabel(), 1.15 * (width + 2 * _RIGHT)))  # its letters are narrower
    below = _BELOW + _TITLE_LINE * max(ax.get_xlabel().count("\n") for ax in figure.axes)
    above = 0.07 + _TITLE_LINE * max(ax.get_title("left").count("\n") + 1 for ax in figure.axes)
    foot = legend_below(figure, entries) if entries else 0.0
    total_height = foot + rows * (above + height + below) + _TITLE_LINE * bool(figure.get_suptitle())
    figure.set_figheight(total_height)
    for position, ax in enumerate(figure.axes):
        row, column = divmod(position, columns)
        x = left + column * (width + gap)
        y = foot + below + (rows - 1 - row) * (above + height + below)
        ax.set_position((x / total_width, y / total_height, width / total_width, height / total_height))
        ax.xaxis.set_label_coords(0.5, -0.18 / height)
        ax.yaxis.set_label_coords(-(tick_labels + 0.01) / width, 0.5)
        for axis in (ax.xaxis, ax.yaxis):
            if isinstance(axis.get_major_locator(), ticker.MaxNLocator):
                axis.set_major_locator(ticker.MaxNLocator(3 if width < 1.6 else 4, steps=[1, 2, 3, 5, 10]))
        if column:
            ax.set_ylabel("")
            if shares_names:
                ax.set_yticks([])
