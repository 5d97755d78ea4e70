"""A table and a plot for each factor of a sweep."""

from dataclasses import replace

from priorbench.common.wording import listing
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.plots.sweeps import averaged_factors, plot_sweep
from priorbench.reports.tables.entries import condition_factors, entries_of
from priorbench.reports.tables.pivot import pivot
from priorbench.reports.tables.scores import Scores
from priorbench.results.measures import MEASURES
from priorbench.results.table_options import TableOptions


def write(scores: Scores, chapter: Chapter) -> None:
    metric = scores.section.leading_metric
    if not scores.section.sweep:
        return
    methods = list(filter(scores.applies, scores.methods))
    for_look_up = [replace(table, leading=False) for table in chapter.tables]  # they have a row for every combination
    chapter.tables = []
    for factor in scores.section.sweep:
        others = averaged_factors(scores.section, factor)
        entries = entries_of(scores, scores.conditions, methods, [factor], others)
        if not entries:
            continue
        name = f"sweep-{factor.replace('_', '-')}"
        title = f"{MEASURES[metric].title} against {factor}"
        options = TableOptions(name=name, title=title, rows=[*condition_factors(entries), factor], methods=methods)
        chapter.add(replace(pivot(scores, metric, options, others), footer=[]))
        varied = [other for other in others if len(scores.section.sweep[other]) > 1]
        caption = f"{title}. Averaged over {listing(varied)}." if varied else f"{title}."
        caption += " Bars are the table's 95% intervals, where it has any."
        chapter.plot(name, caption, plot_sweep, scores, leading=True, factor=factor)
    chapter.tables += for_look_up
