"""The trend of the class shares across the bags."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from priorbench.estimation.shares import LABEL_SHIFT, LABELS, UNCONFIRMED, BagEstimate, ShareEstimates
from priorbench.reports.escapes import for_plot
from priorbench.reports.plots.canvas import allow_other_scripts, finished
from priorbench.reports.plots.style import BLUE, GREY

_MOST_TICKS = 18
_MOST_LINES = 8
_MARKS = {LABEL_SHIFT: ("o", "estimate"), LABELS: ("s", "from your labels"), UNCONFIRMED: ("o", "unconfirmed")}


def plot_trend(estimates: ShareEstimates, classes: list[int]) -> Figure:
    """A panel for each class. The first column of `by` runs along the axis, and the others' values each get a line."""
    bags = estimates.bags
    along = 1 if len({bag.key[1:] for bag in bags}) <= _MOST_LINES else len(estimates.by)
    places = {key: at for at, key in enumerate(dict.fromkeys(bag.key[:along] for bag in bags))}
    lines = defaultdict(list)
    for bag in bags:
        lines[" / ".join(bag.key[along:])].append(bag)
    colours: list[Any] = [BLUE] if len(lines) == 1 else [colormaps["Dark2"](at) for at in range(len(lines))]
    ticks = list(places)[:: math.ceil(len(places) / _MOST_TICKS)]
    names = [for_plot(" / ".join(key), 22) for key in ticks]
    # The margins are given in inches, because measuring the labels takes longer than all the drawing.
    below = 0.35 + 0.055 * max(map(len, names))
    above = 0.55 + 0.25 * (len(lines) // 4 + (len(lines) > 1))
    height = above + 0.8 + 1.4 * len(classes) + below
    figure = Figure(figsize=(8.5, height))
    margins = {"left": 0.1, "right": 0.98, "bottom": below / height, "top": 1 - above / height, "hspace": 0.3}
    axes = figure.subplots(len(classes), squeeze=False, gridspec_kw=margins).ravel()
    for k, ax in zip(classes, axes, strict=True):
        for at, (own, colour) in enumerate(zip(lines.values(), colours, strict=True)):
            x = np.array([places[bag.key[:along]] for bag in own]) + 0.4 * ((at + 0.5) / len(lines) - 0.5)
            _draw(ax, x, own, k, colour)
        top = 1.05 * ax.get_ylim()[1]  # the automatic margin is a part of the shares' spread, which can be tiny
        ax.set(xlim=(-0.6, len(places) - 0.4), ylim=(0, top), xticks=[])
        ax.locator_params("y", nbins=4)
        if k == classes[-1]:
            ax.set_xticks([places[key] for key in ticks], names, rotation=35, ha="right", rotation_mode="anchor")
        finished(ax, for_plot(estimates.classes[k]), "", "share", legend=False)
    keys = [
        Line2D([], [], color=colour, label=for_plot(name, 22))
        for name, colour in zip(lines, colours, strict=True)
        if name
    ]
    ink = GREY if keys else BLUE
    for basis, (marker, label) in _MARKS.items():
        if estimates.resting_on(basis):
            keys.append(Line2D([], [], color=ink, marker=marker, ls="", mfc=_face(basis, ink), ms=4, label=label))
    if estimates.resting_on(UNCONFIRMED):
        keys.append(Line2D([], [], color=ink, marker="x", ls="", ms=4, label="the classifier alone"))
    allow_other_scripts(*figure.legend(handles=keys, loc="upper center", ncols=4, frameon=False).texts)
    return figure


def _face(basis: str, colour: Any) -> Any:
    return "white" if basis == UNCONFIRMED else colour


def _draw(ax: Axes, x: np.ndarray, bags: list[BagEstimate], k: int, colour: Any) -> None:
    shares, low, high, alone = np.array([(bag.shares[k], *bag.bounds[k], bag.pcc[k]) for bag in bags]).T
    bases = np.array([bag.basis for bag in bags])
    ax.plot(x, shares, linewidth=0.8, linestyle="dotted", color=colour)
    ax.plot(x, np.where(bases == UNCONFIRMED, np.nan, shares), linewidth=1, color=colour)
    ax.plot(np.repeat(x, 3), np.column_stack([low, high, np.full(len(x), np.nan)]).ravel(), linewidth=1.2, color=colour)
    for basis, (marker, _) in _MARKS.items():
        ax.plot(x[bases == basis], shares[bases == basis], marker, mfc=_face(basis, colour), ms=4, color=colour)
    ax.plot(x[bases == UNCONFIRMED], alone[bases == UNCONFIRMED], "x", ms=4, color=colour)
