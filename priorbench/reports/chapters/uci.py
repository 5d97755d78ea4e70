"""The published UCI table, beside ours."""

from priorbench.reports.chapters import quantifiers
from priorbench.reports.chapters.chapter import Chapter
from priorbench.reports.scores import Scores


def write(scores: Scores, chapter: Chapter) -> None:
    quantifiers.write(scores, chapter)
