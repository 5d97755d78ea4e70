"""Plots of a run's records. Each takes a Results and returns a Figure; none touches pyplot or rcParams."""

from priorbench.reports.plots.canvas import NothingToPlot
from priorbench.reports.plots.overview import (
    plot_against_best,
    plot_critical_difference,
    plot_error_against_time,
    plot_interval_coverage,
    plot_scalability_comparison,
    plot_speed_ups,
)
from priorbench.reports.plots.panels import plot_panels
from priorbench.reports.plots.prevalences import plot_bias, plot_diagonal, plot_error_by_shift, plot_reliability
from priorbench.reports.plots.sweeps import plot_sweep
from priorbench.reports.plots.timeline import plot_shares_over_time
from priorbench.reports.plots.weights import (
    plot_coefficient_intervals,
    plot_elbo,
    plot_feature_importance_demo,
    plot_sparsity_comparison,
)

__all__ = [
    "NothingToPlot",
    "plot_against_best",
    "plot_bias",
    "plot_coefficient_intervals",
    "plot_critical_difference",
    "plot_diagonal",
    "plot_elbo",
    "plot_error_against_time",
    "plot_error_by_shift",
    "plot_feature_importance_demo",
    "plot_interval_coverage",
    "plot_panels",
    "plot_reliability",
    "plot_scalability_comparison",
    "plot_shares_over_time",
    "plot_sparsity_comparison",
    "plot_speed_ups",
    "plot_sweep",
]
