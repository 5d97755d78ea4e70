"""Renders a report into a run folder's files."""

import base64
import os
import re
from collections.abc import Callable

from priorbench.reports.document import Report, compose
from priorbench.reports.figures import CallAll, figures_of, one_by_one
from priorbench.reports.figures import render as render
from priorbench.reports.html import templates
from priorbench.reports.submissions import submissions
from priorbench.reports.text import for_csv, for_markdown
from priorbench.results import Results, RunFolder
from priorbench.results.view import NOTEBOOK_TABLES, open_results


def _markdown(report: Report, drawn: set[str]) -> str:
    parts = [f"# {for_markdown(report.title)}", "## Findings"]
    for chapter in report.chapters:
        if chapter.findings:
            parts += [f"**{for_markdown(chapter.title)}**", findings_as_markdown(chapter.findings)]
    for chapter in report.chapters:
        parts.append(f"## {for_markdown(chapter.title)}")
        for table in chapter.tables:
            parts += [f"### {for_markdown(table.title)}", table.to_markdown().rstrip()]
        for plot in chapter.plots:
            if plot.name in drawn:
                parts += [f"![{for_markdown(plot.caption)}](figures/{plot.name}.png)", for_markdown(plot.caption)]
    if report.command:
        fence = "`" * max(3, 1 + max(map(len, re.findall("`*", report.command))))
        parts += ["### Repeat this run", f"{fence}sh\n{report.command}\n{fence}"]
    return "\n\n".join(parts) + "\n"


def findings_as_markdown(findings: list[str]) -> str:
    return "\n".join(f"- {for_markdown(finding)}" for finding in findings)


def as_html(report: Report) -> str:
    """A page of its own, with the figures inside."""
    plots = (plot for chapter in report.chapters for plot in chapter.plots)
    images = {plot.name: base64.b64encode(drawn["png"]).decode() for plot in plots if (drawn := render(plot, ("png",)))}
    return templates().get_template("report.html").render(report=report, images=images)


def _results_csv(results: Results) -> bytes:
    frame = results.frame.copy()
    for column in frame.select_dtypes(exclude="number"):
        safe = {text: for_csv(text) for text in frame[column].unique() if isinstance(text, str)}
        if any(text != written for text, written in safe.items()):
            frame[column] = [safe.get(value, value) for value in frame[column]]
    return frame.to_csv(index=False, lineterminator="\n").encode(errors="backslashreplace")


def write_report(results: Results, call_all: CallAll = one_by_one) -> None:
    """Write results.csv, the reports, the tables and the figures. The caller holds the folder's lock."""
    report = compose(results)
    files = {"results.csv": _results_csv(results)} | submissions(results)
    images = {}
    for name, rendered in figures_of(results, report, call_all).items():
        files |= {f"figures/{name}.{extension}": content for extension, content in rendered.items()}
        images[name] = base64.b64encode(rendered["png"]).decode()
    texts = {
        "report.md": _markdown(report, set(images)),
        "report.html": templates().get_template("report.html").render(report=report, images=images),
        NOTEBOOK_TABLES: templates().get_template("notebook.html").render(report=report),
    }
    for table in report.tables:
        forms = {"md": table.to_markdown(), "csv": table.to_csv(), "tex": table.to_latex()}
        texts |= {f"tables/{table.name}.{extension}": text for extension, text in forms.items()}
    RunFolder(results.path).publish(
        files | {name: text.encode(errors="backslashreplace") for name, text in texts.items()}, results.manifest
    )


def redraw(
    path: str | os.PathLike[str],
    notify: Callable[[str], None] = lambda message: None,
    *,
    previous: bool = False,
    call_all: CallAll = one_by_one,
) -> Results:
    """Write a run folder's tables and figures again from its records, or those of the `previous` run in it."""
    folder = RunFolder(path)
    folder.read_manifest()  # before the lock, which would create the folder
    with folder.locked(notify):
        results = open_results(folder, folder.read_previous_manifest() if previous else folder.read_manifest())
        write_report(results, call_all)
    return results
