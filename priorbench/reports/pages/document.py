"""Assembles a run's report: a chapter for each suite, then failures, credits and the environment."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from priorbench.common.wording import counted, listing
from priorbench.errors import InputError
from priorbench.reports.pages import splits, standing, sweeps
from priorbench.reports.pages.chapter import Chapter, ChapterWriter, Plot
from priorbench.reports.tables.numbers import duration
from priorbench.reports.tables.pivot import pivot
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table
from priorbench.results import Outcome, Run
from priorbench.results.measures import measure_of
from priorbench.results.table_options import TableOptions, check_table

_MAX_NAMES = 6


@dataclass(frozen=True)
class Report:
    title: str
    chapters: list[Chapter]
    command: str

    @property
    def tables(self) -> list[Table]:
        return [table for chapter in self.chapters for table in chapter.tables]

    @property
    def plots(self) -> list[Plot]:
        return [plot for chapter in self.chapters for plot in chapter.plots]


def compose(results: Run, write_chapter: ChapterWriter) -> Report:
    """A run's report. `write_chapter` fills in what is particular to a suite's layout."""
    chapters = []
    for section in results.manifest.sections:
        scores = Scores(results, section)
        chapter = Chapter(section.name, section.title, scores.footnotes())
        write_chapter(scores, chapter)
        chapter.conclusion = chapter.conclusion or chapter.findings[:1]
        standing.write(scores, chapter)
        sweeps.write(scores, chapter)
        splits.write(scores, chapter)
        _add_listed_tables(scores, chapter)
        chapters.append(chapter)
    closing = Chapter("about-this-run", "About this run")
    failures = results.failures
    if failures:
        closing.conclude(
            f"{len(failures)} of {counted(len(results.outcomes), 'task')} gave no result, so the findings above "
            "leave those methods or datasets out. The table of failures says why."
        )
    closing.conclude(*_merging(results))
    unfinished = [(one, f"{one.record.status.value}: {one.record.reason}") for one in results.outcomes if not one.ok]
    warned = [(one, warning) for one in results.outcomes for warning in one.record.warnings]
    closing.add(_grouped("failures", "Failures, and tasks that did not apply", unfinished, is_urgent=bool(failures)))
    closing.add(_grouped("warnings", "Warnings", warned))
    closing.add(_credits(results))
    closing.add(_settings(results))
    closing.add(_time(results))
    closing.add(_environment(results))
    suites = ", ".join(dict.fromkeys(section.suite for section in results.manifest.sections))
    return Report(f"priorbench: {suites}", [*chapters, closing], results.manifest.command)


def _merging(results: Run) -> list[str]:
    """What a reader must know of a run that joins several."""
    runs = results.manifest.merged_from
    unlike = [key for key in results.manifest.environment if len({one.get(key) for one in runs}) > 1]
    if not unlike:
        return []
    differences = listing((f"{key} ({results.manifest.environment[key]})" for key in unlike), 12)
    return [f"This joins {len(runs)} runs that differ in {differences}, so compare no times across those runs."]


def _add_listed_tables(scores: Scores, chapter: Chapter) -> None:
    """The suite file's own tables come first. One that failed tasks left empty must not cost the run its report."""
    usual = chapter.tables
    chapter.tables = []
    measures = set()  # a measure that the suite shows in its own way needs no second leading table
    for number, keys in enumerate(scores.section.settings.get("tables", ()), 1):
        options = TableOptions(**{"name": f"table-{number}"} | keys)
        try:
            metric = options.metric or scores.section.leading_metric
            check_table(options, measure_of(metric), scores.section)
            chapter.add(pivot(scores, metric, options))
            measures.add(measure_of(metric).title)
        except InputError as error:
            chapter.conclude(f"The suite's table {number} is missing. {error}")
    names = {table.name for table in chapter.tables}
    for table in usual:
        if table.name not in names:
            chapter.tables.append(replace(table, leading=False) if table.title in measures else table)


def _grouped(name: str, title: str, messages: list[tuple[Outcome, str]], *, is_urgent: bool = False) -> Table:
    """A row for each message and dataset, however many methods and splits gave it."""
    methods: dict[tuple[str, str, str], Counter[str]] = {}
    for outcome, message in messages:
        methods.setdefault((outcome.section.suite, outcome.dataset, message), Counter())[outcome.method] += 1
    rows = [
        [
            f"{suite}: {dataset}",
            ", ".join(tasks) if len(tasks) <= _MAX_NAMES else f"{len(tasks)} methods",
            message,
            str(tasks.total()),
        ]
        for (suite, dataset, message), tasks in methods.items()
    ]
    return Table(
        name,
        title,
        ["dataset", "methods", "message", "tasks"],
        rows,
        text_columns=3,
        leading=is_urgent or len(rows) <= 10,
    )


def _credits(results: Run) -> Table:
    rows = dict.fromkeys(
        (
            info.stem,
            " ".join(f"{part.rstrip('.')}." for part in (info.citation, *info.notes, info.caveat) if part),
            f"{info.source}, SHA-256 {info.sha256[:12]}" if info.sha256 else info.source,
            f"{info.rows:,} × {info.features:,}",
            str(len(info.classes)),
        )
        for section in results.manifest.sections
        for info in section.datasets
        if info.source
    )
    columns = ["dataset", "credit and notes", "copy used", "size", "classes"]
    return Table("data", "Data and credits", columns, [list(row) for row in rows], text_columns=3, leading=False)


def _in_words(setting: object) -> str:
    if isinstance(setting, dict):
        return ", ".join(f"{key} {_in_words(value)}" for key, value in setting.items() if value not in ([], {}))
    return f"({'; '.join(map(_in_words, setting))})" if isinstance(setting, list) else str(setting)


def _settings(results: Run) -> Table:
    rows = [
        [
            section.name,
            _in_words(section.settings),
            "; ".join(f"{one.name}: {one.description}" for one in section.methods),
        ]
        for section in results.manifest.sections
    ]
    return Table("settings", "Settings", ["suite", "settings", "methods"], rows, text_columns=3, leading=False)


def _time(results: Run) -> Table:
    spent: dict[tuple[str, str], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for outcome in results.outcomes:
        for purpose, seconds in outcome.record.seconds.items():
            spent[outcome.section.name, outcome.method][purpose] += seconds
    purposes = sorted({purpose for parts in spent.values() for purpose in parts})
    rows = [
        [*names, *(duration(parts.get(purpose, math.nan)) for purpose in purposes), duration(sum(parts.values()))]
        for names, parts in spent.items()
    ]
    caption = "Summed over a method's tasks. Work that methods share counts for the first that needed it."
    columns = ["suite", "method", *purposes, "all"]
    return Table("time", "Where the tasks' time went", columns, rows, caption, text_columns=2, leading=False)


def _environment(results: Run) -> Table:
    rows = [["started", results.manifest.started], *map(list, results.manifest.environment.items())]
    return Table("environment", "Environment", ["item", "value"], rows, text_columns=2, leading=False)
