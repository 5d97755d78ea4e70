"""Statistics, tables, plots and pages, all made from records. Nothing here fits a model.

Users import every plot and `redraw` from here, also those that a study defines. Each loads on first use.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "priorbench.reports.plots": (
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
    ),
    "priorbench.studies.ard_plots": (
        "plot_coefficient_intervals",
        "plot_elbo",
        "plot_feature_importance_demo",
        "plot_scalability_comparison",
        "plot_sparsity_comparison",
    ),
    "priorbench.studies.speed.plot": ("plot_speed_ups",),
    "priorbench.api.results": ("redraw",),
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
