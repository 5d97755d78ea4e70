"""A run as users get it: with its tables, and the functions that open and redraw it."""

import html
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from priorbench.common.wording import listing
from priorbench.errors import InputError
from priorbench.results import Run, RunFolder
from priorbench.results.factors import ORDER
from priorbench.results.measures import MEASURES, ErrorFunction, as_metric, measure_of
from priorbench.results.table_options import TableOptions, check_table, require_known

# The reports are imported where they are used, since they take longer to import than a run takes to open.
if TYPE_CHECKING:
    from priorbench.reports.pages.document import Report
    from priorbench.reports.tables.table import Table

_REPORTING_CODE = ("reports/**/*.py", "reports/templates/*", "studies/**/*.py", "studies/*.toml", "results/*.py")
_MOST_DRAWING_PROCESSES = 4  # each soon has its own copy of the results


class Results(Run):
    """The results of a run, as `run` and `load_results` give them.

    Attributes
    ----------
    frame : DataFrame
        The long table, as in results.csv: one value a row, and a column for each factor.
    outcomes : list of Outcome
        Every task, with its record.
    failures : list of Outcome
        The tasks that failed, or whose dataset was unavailable.
    manifest : Manifest
        The run's plan, command and environment.
    path : Path
        The run folder.
    """

    _summary: bytes | None = None  # what `show` prints, where the folder's report is known to be current

    def table(self, metric: str | ErrorFunction | None = None, *, suite: str | None = None, **options: Any) -> "Table":
        """Make a table of one measure, with marks for significance. Nothing is fitted again.

        Parameters
        ----------
        metric : str or callable, optional
            A measure's name, or a function from the true and the estimated shares, each as (bags, classes), to an
            error for each bag. By default, the suite's leading measure.
        suite : str, optional
            By default, the first of the run's suites that has the measure.
        **options
            The keys of a suite file's [[table]], which follow.

        Other Parameters
        ----------------
        rows, columns : str or list of str, optional
            Any factors, as `frame` names them. By default, datasets by methods.
        methods, datasets : list of str, optional
            Which to show, and in what order. By default, all.
        where : dict, optional
            Only the results at these levels, such as {"bag_size": 500}. A level may be a list of several.
        against : str, optional
            Test each rival against this method, in place of the best. `Table.p_values` gives the p-values.
        test : {"splits", "bags", "none"}, optional
            What the marks are tested across. By default, the splitter decides.
        digits : int, optional
            The number of decimals. By default, the measure's.
        intervals : bool, optional
            Whether to show 95% intervals. By default, where they fit.
        shade : bool, default=False
            Shade the cells in LaTeX too.
        name, title : str, optional
            Its LaTeX label, after "tab:", and its caption's first words. By default, the measure's.

        Returns
        -------
        Table
        """
        from priorbench.reports.tables.pivot import pivot
        from priorbench.reports.tables.scores import Scores

        wanted = None if metric is None else as_metric(metric)
        chosen = _table_options(options)
        sections = self.manifest.sections
        require_known("suite", [suite] if suite else [], [name for one in sections for name in (one.name, one.suite)])
        for section in sorted(sections, key=lambda one: not chosen.where.keys() <= one.factors):
            scores = Scores(self, section)
            shown = wanted or section.leading_metric
            is_measure = not isinstance(shown, str) or shown in MEASURES
            if suite in (None, section.name, section.suite) and is_measure and scores.with_metric(shown):
                check_table(chosen, measure_of(shown), section)
                return replace(pivot(scores, shown, chosen), caveats=scores.footnotes(chosen.datasets))
        if isinstance(wanted, str) and ORDER in MEASURES[wanted].needs:
            for info in (info for section in sections for info in section.datasets):
                info.require_order(f"'{wanted}'")
        recorded = {name for one in self.outcomes for values in one.record.values.values() for name in values}
        what = getattr(wanted, "title", None) if callable(metric) else metric or "its leading metric"
        where = f" in {suite}" if suite else ""
        known = listing(sorted(recorded & MEASURES.keys()), 30) or "none"
        raise InputError(f"The run has no values of {what}{where}. It has: {known}.")

    @cached_property
    def _report(self) -> "Report":
        from priorbench.reports.pages.document import compose
        from priorbench.studies.layouts import write_chapter

        return compose(self, write_chapter)

    def show(self, *, details: bool = False) -> None:
        """Print each suite's conclusion and main table, as `priorbench run` does.

        Parameters
        ----------
        details : bool, default=False
            Print all findings and all leading tables.
        """
        from priorbench.reports.pages import terminal

        if details:
            terminal.print_details(self._report)
        else:
            terminal.print_summary(self._summary or terminal.summary(self._report))
        terminal.print_path(self.path, sum(bool(one.record.warnings) for one in self.outcomes), details=details)

    def __repr__(self) -> str:
        suites = ", ".join(dict.fromkeys(section.suite for section in self.manifest.sections))
        return f"<Results of {suites} in {self.path}: {len(self.outcomes)} tasks, {len(self.failures)} failed>"

    def _repr_html_(self) -> str:
        from priorbench.reports.html import templates

        tables = templates().get_template("notebook.html").render(report=self._report)
        return f"<p>{html.escape(repr(self)[1:-1])}</p>{tables}"


def _table_options(keywords: dict[str, Any]) -> TableOptions:
    require_known("option", keywords, TableOptions.model_fields)
    try:
        return TableOptions(**keywords)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        raise InputError(f"The table's {first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}") from None


def load_results(path: str | os.PathLike[str]) -> Results:
    """Open a run folder, finished or not.

    Parameters
    ----------
    path : path
        A folder that any release of priorbench wrote.

    Returns
    -------
    Results
    """
    return Results.load(path)


def redraw(
    path: str | os.PathLike[str],
    notify: Callable[[str], None] = lambda message: None,
    *,
    previous: bool = False,
    vector: bool = False,
) -> Results:
    """Write a run folder's tables, figures and reports again from its records.

    Parameters
    ----------
    path : path
        The run folder.
    notify : callable, optional
        Is told when another run holds the folder.
    previous : bool, default=False
        Bring back the report that the last run in this folder replaced.
    vector : bool, default=False
        Write every figure as SVG and PDF too. Later reports in this folder keep those up to date.

    Returns
    -------
    Results
    """
    folder = RunFolder(path)
    folder.read_manifest()  # before the lock, which would create the folder
    with folder.locked(notify):
        manifest = folder.read_previous_manifest() if previous else folder.read_manifest()
        results = Results.open(folder, manifest)
        write_report(results, vector=vector)
    return results


def write_report(results: Results, *, vector: bool = False, jobs: int | None = None) -> None:
    """Write results.csv, the reports, tables and figures, unless those are current. The caller holds the lock."""
    from priorbench.reports.pages.terminal import SUMMARY_FILE

    folder = RunFolder(results.path)
    manifest = results.manifest.model_copy(update={"drawn_from": _fingerprint(results)})
    if vector or not folder.is_up_to_date(manifest):
        from priorbench.reports.pages.writing import report_files
        from priorbench.suites.environment import usable_cores

        earlier = folder.read_manifest().outputs  # a paper may include one of their PDFs
        as_vectors = [plot.name for plot in results._report.plots if vector or f"figures/{plot.name}.pdf" in earlier]
        processes = min(jobs or usable_cores(), _MOST_DRAWING_PROCESSES)
        folder.publish(report_files(results, results._report, as_vectors, processes), manifest)
    results._summary = (folder.path / SUMMARY_FILE).read_bytes()


def _fingerprint(results: Results) -> str:
    """A hash of all that a report is made from: the plan, the records and the code."""
    from priorbench.suites.identity import digest, source_digest

    plan = results.manifest.model_dump_json(include={"sections", "environment", "command"})
    records = [outcome.record.model_dump_json() for outcome in results.outcomes]
    return digest(plan, records, source_digest(*_REPORTING_CODE))
