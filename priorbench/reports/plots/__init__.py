"""Plots of a run's records. Each takes a Results and returns a Figure; none touches pyplot or rcParams."""

from priorbench.reports.plots.canvas import NothingToPlot
from priorbench.reports.plots.overview import (
    plot_against_best,
    plot_critical_difference,
    plot_error_against_time,
    plot_interval_coverage,
)
from priorbench.reports.plots.panels import plot_panels
from priorbench.reports.plots.prevalences import plot_bias, plot_diagonal, plot_error_by_shift, plot_reliability
from priorbench.reports.plots.sweeps import plot_sweep
from priorbench.reports.plots.timeline import plot_shares_over_time

__all__ = [
    "NothingToPlot",
    "plot_against_best",
    "plot_bias",
    "plot_critical_difference",
    "plot_diagonal",
    "plot_error_against_time",
    "plot_error_by_shift",
    "plot_interval_coverage",
    "plot_panels",
    "plot_reliability",
    "plot_shares_over_time",
    "plot_sweep",
]
