"""The speed suite's plot."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from priorbench.reports.plots.canvas import PAGE, SMALL_TYPE, NothingToPlot, axes_for, candidates, finished
from priorbench.reports.plots.style import BLACK, BLUE
from priorbench.reports.tables.numbers import ratio
from priorbench.results import Run
from priorbench.studies.speed.comparisons import by_benchmark, comparisons


def plot_speed_ups(results: Run, *, suite: str | None = None, ax: Axes | None = None) -> Figure:
    """The peer's time over ours, on all threads. Benchmarks whose answers differ are left out."""
    groups = [
        group
        for scores in candidates(results, suite, "timings")
        for group in by_benchmark(comparisons(scores, "speed-up"))
    ]
    measured = [
        (group[0], np.array([row.ratio(max(row.by_threads)) for row in group], dtype=float)) for group in groups
    ]
    measured = [(first, ratios) for first, ratios in measured if np.isfinite(ratios).all()]
    if not measured:
        raise NothingToPlot("The run has no speed-ups. Run `speed`.")
    ax = axes_for(ax, (PAGE, 0.8 + 0.19 * len(measured)))
    for row, (_, ratios) in enumerate(measured):
        mean = stats.gmean(ratios)
        first = row == 0
        ax.barh(row, mean - 1, left=1, height=0.62, color=BLUE, alpha=0.8, label="geometric mean" if first else None)
        ax.plot(
            ratios,
            [row] * len(ratios),
            "o",
            color=BLACK,
            markerfacecolor="white",
            markersize=3,
            label="one input" if first else None,
        )
        ax.annotate(
            ratio(mean),
            (ratios.max(), row),
            xytext=(7, 0),
            textcoords="offset points",
            va="center",
            weight="bold",
            fontsize=SMALL_TYPE,
        )
    peers = [first.details["peer"] for first, _ in measured]
    usual = max(peers, key=peers.count)
    names = [first.work + f" ({peer})" * (peer != usual) for (first, _), peer in zip(measured, peers, strict=True)]
    ax.set_yticks(range(len(measured)), [textwrap.fill(name, 36) for name in names])
    everything = np.concatenate([ratios for _, ratios in measured])
    ax.set(xscale="log", xlim=(min(1, everything.min() * 0.8), everything.max() * 6), ylim=(len(measured) - 0.4, -0.6))
    ax.minorticks_off()
    ax.xaxis.set_major_formatter(lambda value, _: f"{value:,g}×")
    return finished(ax, f"Against {usual} or the peer named", "the peer's time over priorbench's", "work")
