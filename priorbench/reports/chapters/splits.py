"""How each dataset was split, and what leaks from its training rows to its test rows."""

from priorbench.reports.chapters.chapter import Chapter
from priorbench.reports.chapters.drift import add_timelines
from priorbench.reports.scores import Scores
from priorbench.reports.table import NO_VALUE, Table
from priorbench.reports.text import fixed
from priorbench.results.manifest import DatasetInfo, leak_warnings


def write(scores: Scores, chapter: Chapter) -> None:
    add_timelines(scores, chapter)
    datasets = [info for info in scores.section.datasets if info.source]
    if scores.section.kind == "speed":
        return
    chapter.findings += leak_warnings(datasets)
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
