"""Rewrites the marked regions of README.md and docs/ from a run, and checks them.

A region lies between `<!-- priorbench:KIND NAME -->` and `<!-- /priorbench -->`. KIND is `table`, `figure`,
`findings`, or `finding` for the first of them. The closing mark carries a seal, a hash of the content without its
timings, which shows an edit by hand.
"""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from priorbench.errors import InputError
from priorbench.reports.escapes import for_markdown
from priorbench.reports.pages.document import Report
from priorbench.reports.pages.figures import render
from priorbench.reports.pages.writing import findings_as_markdown
from priorbench.studies.suite_files import SUITES

FIGURES = Path("docs", "figures")
_OPENING = re.compile(r"<!-- priorbench:(?P<kind>\w+) (?P<name>[\w-]+) -->")
_REGION = re.compile(
    _OPENING.pattern + r"(?P<body>(?:(?!<!-- priorbench:).)*?)<!-- /priorbench ?(?P<seal>\w*) -->", re.S
)
_TIMING = re.compile(r"\d[\d,.]*(?:×| (?:s|ms|µs)\b)")


def _without_timings(body: str) -> list[str]:
    return [" ".join(line.split()) for line in _TIMING.sub("…", body).strip().splitlines()]


def _seal(body: str) -> str:
    return hashlib.sha256("\n".join(_without_timings(body)).encode()).hexdigest()[:8]


def _section_of(region: re.Match[str]) -> str:
    return region["name"].partition("_")[0]


@cache
def _sections(suite: str) -> dict[str, Path]:
    """The files of a built-in suite, by the names that regions use. `quick` and `binary` each include two."""
    return {file.path.stem: file.path for file in SUITES.load(suite)} if suite in SUITES.titles() else {}


def _belongs(section: str, suite: str) -> bool:
    return section == suite or section in _sections(suite)


def suite_to_run(section: str) -> str:
    """A built-in suite's name, or the path of one part of it."""
    if section in SUITES.titles():
        return section
    return str(_sections("full").get(section, section))


@dataclass(frozen=True)
class Scope:
    """The regions that a command is about: those of `suites` on `pages`, where an empty one means all."""

    root: Path
    pages: Sequence[Path] = ()
    suites: Sequence[str] = ()

    def holds(self, region: re.Match[str]) -> bool:
        return not self.suites or any(_belongs(_section_of(region), suite) for suite in self.suites)

    def regions(self, text: str) -> list[re.Match[str]]:
        return [region for region in _REGION.finditer(text) if self.holds(region)]


def _marked_pages(root: Path) -> dict[Path, str]:
    paths = [path for path in (root / "README.md", *sorted((root / "docs").glob("**/*.md"))) if path.is_file()]
    pages = {path: text for path in paths if _OPENING.search(text := path.read_text(encoding="utf-8"))}
    if not pages:
        raise InputError(
            f"No README.md or docs/ page in {root.resolve()} has a marked region. Give the checkout as --root."
        )
    return pages


def read_pages(scope: Scope) -> dict[Path, str]:
    """The text of each page that has a region in `scope`."""
    pages = _marked_pages(scope.root)
    if scope.pages:
        known = {path.resolve(): path for path in pages}
        for page in scope.pages:
            if (scope.root / page).resolve() not in known:
                names = ", ".join(path.relative_to(scope.root).as_posix() for path in pages)
                raise InputError(f"{page} is not a page with a marked region. Name some of these: {names}.")
        chosen = [known[(scope.root / page).resolve()] for page in scope.pages]
        pages = {path: pages[path] for path in chosen}
    for path, text in pages.items():
        if len(_OPENING.findall(text)) != len(_REGION.findall(text)):
            raise InputError(f"{path} has a region without its closing mark. Add <!-- /priorbench --> after it.")
    shown = needed_suites(pages, Scope(scope.root))
    for suite in scope.suites:
        if not any(_belongs(section, suite) for section in shown):
            raise InputError(f"No region of these pages shows '{suite}'. They show: {', '.join(shown)}.")
    return {path: text for path, text in pages.items() if scope.regions(text)}


def needed_suites(pages: dict[Path, str], scope: Scope) -> list[str]:
    return list(dict.fromkeys(_section_of(region) for text in pages.values() for region in scope.regions(text)))


def may_be_edited(text: str) -> bool:
    """Whether a page has a region that differs from its seal, or has timings, which no seal covers."""
    filled = (region for region in _REGION.finditer(text) if region["body"].strip())
    return any(_seal(region["body"]) != region["seal"] or _TIMING.search(region["body"]) for region in filled)


def shown_figures(root: Path) -> list[Path]:
    """The figures that the regions of any page show already, which an earlier call therefore wrote."""
    texts = _marked_pages(root).values()
    found = (region for text in texts for region in _REGION.finditer(text) if region["kind"] == "figure")
    return [root / FIGURES / f"{region['name']}.png" for region in found if f"{region['name']}.png" in region["body"]]


def _content(region: re.Match[str], page: Path, root: Path, report: Report) -> tuple[str, dict[Path, bytes]]:
    """A region's text, and the files that it shows."""
    kind = region["kind"]
    name = region["name"]
    for chapter in report.chapters:
        if kind in ("findings", "finding") and chapter.name == name and chapter.findings:
            return findings_as_markdown(chapter.findings if kind == "findings" else chapter.findings[:1]), {}
        for table in chapter.tables:
            if kind == "table" and table.name == name:
                return table.to_markdown().rstrip(), {}
        for plot in chapter.plots:
            if kind == "figure" and plot.name == name and (rendered := render(plot, ("png",))):
                file = root / FIGURES / f"{name}.png"
                link = Path(os.path.relpath(file, page.parent)).as_posix()
                return f"![{for_markdown(plot.caption)}]({link})", {file: rendered["png"]}
    raise InputError(
        f"{page} shows the {kind} '{name}', which the run lacks. Use a run that includes '{_section_of(region)}'."
    )


def regenerated(pages: dict[Path, str], scope: Scope, report: Report) -> dict[Path, bytes]:
    """The new content of every page and figure. Nothing is written, so an error loses nothing."""
    files: dict[Path, bytes] = {}
    for page, text in pages.items():

        def rewrite(region: re.Match[str], page: Path = page) -> str:
            if not scope.holds(region):
                return region[0]
            body, figures = _content(region, page, scope.root, report)
            files.update(figures)
            return (
                f"<!-- priorbench:{region['kind']} {region['name']} -->\n{body}\n\n<!-- /priorbench {_seal(body)} -->"
            )

        files[page] = _REGION.sub(rewrite, text).encode()
    return files


def stale_regions(pages: dict[Path, str], scope: Scope, report: Report) -> list[str]:
    """Regions of the documented suite are compared with `report`, and the others with their seals."""
    problems = []
    for page, text in pages.items():
        for region in scope.regions(text):
            where = f"{page.name}, {region['kind']} {region['name']}"
            if _section_of(region) == "documented" and region["kind"] != "figure":
                shown = _without_timings(region["body"])
                measured = _without_timings(_content(region, page, scope.root, report)[0])
                if shown != measured:
                    lines = [f"  shown:    {line}" for line in shown if line not in measured]
                    lines += [f"  measured: {line}" for line in measured if line not in shown]
                    problems.append("\n".join([f"{where} differs from this run:", *lines]))
            elif _seal(region["body"]) != region["seal"]:
                problems.append(f"{where} was edited by hand, or never generated.")
    return problems
