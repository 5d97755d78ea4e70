"""How each dataset was split, and what leaks from its training rows to its test rows."""

from priorbench.reports.chapters.chapter import Chapter
from priorbench.reports.chapters.drift import add_timelines
from priorbench.reports.scores import Scores
from priorbench.reports.table import NO_VALUE, Table
from priorbench.results import DatasetInfo


def write(scores: Scores, chapter: Chapter) -> None:
    datasets = [info for info in scores.section.datasets if info.source]
    warnings = {info.stem: info.warnings for info in datasets if info.warnings}
    chapter.findings += [f"Warning, {name}: {warning}" for name, found in warnings.items() for warning in found]
    add_timelines(scores, chapter)
    if any(info.copied_rows for info in datasets):
        rows = [[info.name, info.splits.description, *_copies(info)] for info in datasets]
        columns = ["dataset", "splits", "test rows with a copy", "share (%)"]
        caption = "Test rows whose features equal those of a training row, as a mean over the splits."
        table = Table("splits", "Splits and copies", columns, rows, caption, text_columns=2, leading=False)
        chapter.add(table, shows_datasets=False)


def _copies(info: DatasetInfo) -> list[str]:
    if info.copied_rows is None:
        return [NO_VALUE, NO_VALUE]
    copied, tested = info.copied_rows
    return [f"{copied / info.splits.count:.1f}".removesuffix(".0"), f"{100 * copied / max(tested, 1):.1f}"]
