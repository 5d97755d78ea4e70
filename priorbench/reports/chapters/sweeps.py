"""A table and a plot for each factor of a sweep."""

from dataclasses import replace

import numpy as np

from priorbench.common.wording import listing
from priorbench.measures import MEASURES
from priorbench.reports.cells import NO_VALUE, Cell
from priorbench.reports.chapters.chapter import Chapter
from priorbench.reports.factors import Step, along
from priorbench.reports.plots.sweeps import plot_sweep
from priorbench.reports.scores import Scores
from priorbench.reports.table import Table
from priorbench.reports.text import show
from priorbench.reports.verdicts import mark_ties, rank_cells


def write(scores: Scores, chapter: Chapter) -> None:
    metric = scores.section.leading_metric
    sweep = scores.section.sweep
    if sweep:  # tables with a row for every combination are for look-up
        chapter.tables[1:] = [replace(table, leading=False) for table in chapter.tables[1:]]
    for factor in sweep:
        name = f"sweep-{factor.replace('_', '-')}"
        title = f"{MEASURES[metric].title} against {factor}"
        others = [other for other in sweep if other not in (factor, "classifier") and len(sweep[other]) > 1]
        averaged = f" Averaged over {listing(others)}." * bool(others)
        cases = along(scores, factor, metric)
        methods = list(dict.fromkeys(name for case in cases.values() for step in case.values() for name in step.means))
        rows = [
            [case, str(level), *_cells(step, methods)] for case, steps in cases.items() for level, step in steps.items()
        ]
        caption = scores.caption(metric).partition(", with bags")[0].removesuffix(".") + "." + averaged
        chapter.add(Table(name, title, ["dataset", factor, *methods], rows, caption, text_columns=2))
        chapter.plot(name, f"{title}.{averaged}", plot_sweep, scores, leading=True, factor=factor)


def _cells(step: Step, methods: list[str]) -> list[Cell]:
    measure = step.evidence.measure
    cells = {
        method: show(measure, mean, step.evidence.interval(method, step.n_classes))
        for method, mean in step.means.items()
        if not np.isnan(mean)
    }
    rank_cells(measure, list(cells.values()))
    mark_ties(step.evidence, cells)
    return [cells.get(method, NO_VALUE) for method in methods]
