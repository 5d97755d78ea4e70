"""How each dataset was split, and what leaks from its training rows to its test rows."""

from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.plots.timeline import MAX_LINES, plot_shares_over_time
from priorbench.reports.tables.cells import NO_VALUE
from priorbench.reports.tables.numbers import fixed
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table
from priorbench.results.factors import DatasetInfo, leak_warnings


def write(scores: Scores, chapter: Chapter) -> None:
    _add_timelines(scores, chapter)
    datasets = [info for info in scores.section.datasets if info.source]
    if not (scores.section.has("estimates") or scores.section.has("predictions")):
        return  # no test row is scored, so none can leak
    chapter.conclude(*leak_warnings(datasets))
    if any(info.copies for info in datasets):
        rows = [[info.name, info.splits.description, *_copies(info)] for info in datasets]
        columns = ["dataset", "splits", "test rows with a copy", "share (%)"]
        caption = "Test rows whose features equal those of a training row, as a mean over the splits."
        table = Table("splits", "Splits and copies", columns, rows, caption, text_columns=2, leading=False)
        chapter.add(table, shows_datasets=False)


def _copies(info: DatasetInfo) -> list[str]:
    if info.copies is None:
        return [NO_VALUE, NO_VALUE]
    return [fixed(info.copies.rows / info.splits.count, 1), fixed(100 * info.copies.share, 1)]


def _add_timelines(scores: Scores, chapter: Chapter) -> None:
    for info in scores.section.datasets:
        if not info.timeline:
            continue
        caption = f"True and estimated shares in the test period of {info.name}."
        if info.splits.count > 1:
            caption += " Dotted lines mark where the methods are trained anew."
        if len(scores.on_suite_classifier()) > MAX_LINES:
            caption += f" Shown are the first {MAX_LINES} methods."
        chapter.plot(f"over-time_{info.name}", caption, plot_shares_over_time, scores, leading=True, dataset=info.name)
