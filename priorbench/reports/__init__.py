"""Statistics, tables, plots and reports, all made from records. Nothing here fits a model."""

from priorbench.reports import plots
from priorbench.reports.plots import *  # noqa: F403
from priorbench.reports.writing import redraw

__all__ = ["redraw", *plots.__all__]
