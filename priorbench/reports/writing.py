"""Renders a report into a run folder's files."""

import base64
import io
import os
import re
import warnings
from collections.abc import Callable
from functools import cache

import jinja2
import matplotlib
import matplotlib.style

from priorbench.reports.chapters.chapter import Plot
from priorbench.reports.document import Report, compose
from priorbench.reports.plots import NothingToPlot
from priorbench.reports.table import Strong
from priorbench.reports.text import for_csv, for_markdown
from priorbench.results import Results, RunFolder, load_results
from priorbench.results.view import NOTEBOOK_TABLES

# Dates and random ids are left out, so that the same records give the same files.
_FORMATS: dict[str, dict[str, None]] = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_SAVING = {"svg.hashsalt": "priorbench", "svg.fonttype": "none", "pdf.fonttype": 42, "savefig.dpi": 130}


def render(plot: Plot, formats: tuple[str, ...] = tuple(_FORMATS)) -> dict[str, bytes]:
    """Format -> content, whatever the caller's Matplotlib style. Empty when the run has nothing for this plot."""
    with matplotlib.style.context(["default", _SAVING]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG keeps such text, for the viewer's fonts
        try:
            figure = plot.draw()
        except NothingToPlot:
            return {}
        rendered = {}
        for name in formats:
            content = io.BytesIO()
            figure.savefig(content, format=name, metadata=_FORMATS[name])
            figure.set_layout_engine("none")  # the first layout serves all formats
            rendered[name] = content.getvalue()
    return rendered


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("priorbench.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["strong"] = lambda cell: isinstance(cell, Strong)
    return environment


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


def _results_csv(results: Results) -> bytes:
    frame = results.frame.copy()
    for column in ("suite", "dataset", "method", "protocol", "reason"):
        frame[column] = frame[column].map(for_csv, na_action="ignore")
    return frame.to_csv(index=False, lineterminator="\n").encode(errors="backslashreplace")


def write_report(results: Results) -> None:
    """Write results.csv, the reports, the tables and the figures. The caller holds the folder's lock."""
    report = compose(results)
    files = {"results.csv": _results_csv(results)}
    images = {}
    for plot in (plot for chapter in report.chapters for plot in chapter.plots):
        if rendered := render(plot):
            files |= {f"figures/{plot.name}.{extension}": content for extension, content in rendered.items()}
            images[plot.name] = base64.b64encode(rendered["png"]).decode()
    texts = {
        "report.md": _markdown(report, set(images)),
        "report.html": _templates().get_template("report.html").render(report=report, images=images),
        NOTEBOOK_TABLES: _templates().get_template("notebook.html").render(report=report),
    }
    for table in report.tables:
        forms = {"md": table.to_markdown(), "csv": table.to_csv(), "tex": table.to_latex()}
        texts |= {f"tables/{table.name}.{extension}": text for extension, text in forms.items()}
    RunFolder(results.path).publish(
        files | {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    )


def redraw(path: str | os.PathLike[str], notify: Callable[[str], None] = lambda message: None) -> Results:
    """Write a run folder's tables and figures again from its records."""
    folder = RunFolder(path)
    folder.read_manifest()  # before the lock, which would create the folder
    with folder.locked(notify):
        results = load_results(path)
        write_report(results)
    return results
