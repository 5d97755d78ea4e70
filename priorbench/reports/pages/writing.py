"""Renders a report into a run folder's files."""

import base64
import re
from collections.abc import Collection
from functools import partial

import pandas as pd

from priorbench.common.forking import call_all
from priorbench.reports.escapes import for_csv, for_markdown
from priorbench.reports.html import templates
from priorbench.reports.pages.document import Report
from priorbench.reports.pages.figures import ALL_FORMATS, render
from priorbench.reports.pages.submissions import submissions
from priorbench.reports.pages.terminal import SUMMARY_FILE, summary
from priorbench.reports.tables.features import feature_list
from priorbench.reports.tables.predictions import prediction_list
from priorbench.results import Run
from priorbench.results.study import study_files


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
    drawn = {plot.name: render(plot, ("png",)) for plot in report.plots}
    return _page(report, {name: formats["png"] for name, formats in drawn.items() if formats})


def _page(report: Report, pngs: dict[str, bytes]) -> str:
    images = {name: base64.b64encode(png).decode() for name, png in pngs.items()}
    return templates().get_template("report.html").render(report=report, images=images)


def _as_csv(frame: pd.DataFrame) -> bytes:
    frame = frame.copy()
    for column in frame.select_dtypes(exclude="number"):
        safe = {text: for_csv(text) for text in frame[column].unique() if isinstance(text, str)}
        if any(text != written for text, written in safe.items()):
            frame[column] = [safe.get(value, value) for value in frame[column]]
    return frame.to_csv(index=False, lineterminator="\n").encode(errors="backslashreplace")


def report_files(
    results: Run, report: Report, as_vectors: Collection[str] = (), processes: int = 1
) -> dict[str, bytes]:
    """The content of results.csv, the reports, the tables and the figures, by their names in the run folder.

    An SVG and a PDF take twice as long as the PNG, so only the leading plots and those in `as_vectors` have them.
    """
    drawings = [
        partial(render, plot, ALL_FORMATS if plot.leading or plot.name in as_vectors else ("png",))
        for plot in report.plots
    ]
    files, *drawn = call_all([partial(_data_files, results, report), *drawings], processes)
    pngs = {}
    for plot, formats in zip(report.plots, drawn, strict=True):
        files |= {f"figures/{plot.name}.{extension}": content for extension, content in formats.items()}
        if formats:
            pngs[plot.name] = formats["png"]
    return files | _encoded({"report.md": _markdown(report, set(pngs)), "report.html": _page(report, pngs)})


def _data_files(results: Run, report: Report) -> dict[str, bytes]:
    files = {"results.csv": _as_csv(results.frame), SUMMARY_FILE: summary(report)} | submissions(results)
    studies = {section.name: section.study for section in results.manifest.sections if section.study}
    files |= study_files(studies, results.manifest.environment.get("python", ""))
    for name, frame in (("features.csv", feature_list(results)), ("predictions.csv", prediction_list(results))):
        if frame is not None:
            files[name] = _as_csv(frame)
    texts = {}
    for table in report.tables:
        texts[f"tables/{table.name}.md"] = table.to_markdown()
        texts[f"tables/{table.name}.csv"] = table.to_csv()
        texts[f"tables/{table.name}.tex"] = table.to_latex()
    return files | _encoded(texts)


def _encoded(texts: dict[str, str]) -> dict[str, bytes]:
    return {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
