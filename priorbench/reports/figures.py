"""Turns plots into files: side by side, and only those whose records have changed."""

import hashlib
import io
import json
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style

from priorbench.reports.chapters.chapter import Plot
from priorbench.reports.document import Report
from priorbench.reports.plots import NothingToPlot
from priorbench.results import Results, RunFolder, write_atomically

Rendered = dict[str, bytes]  # format -> content
CallAll = Callable[[Sequence[Callable[[], Rendered]]], list[Rendered]]

# Dates and random ids are left out, so that the same records give the same files.
_FORMATS: dict[str, dict[str, None]] = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_SAVING = {"svg.hashsalt": "priorbench", "svg.fonttype": "none", "pdf.fonttype": 42, "savefig.dpi": 150}


@contextmanager
def _lean_fonts() -> Iterator[None]:
    """A PDF's text is already set, so its fonts need no layout rules. Cutting those down took half of a plot's time."""
    from fontTools import subset

    def options(**keywords: Any) -> Any:
        chosen = plain(**keywords)
        chosen.drop_tables = [*chosen.drop_tables, "GSUB", "GPOS", "GDEF", "MATH", "kern"]
        return chosen

    plain = subset.Options
    subset.Options = options
    try:
        yield
    finally:
        subset.Options = plain


def render(plot: Plot, formats: tuple[str, ...] = tuple(_FORMATS)) -> dict[str, bytes]:
    """Format -> content, whatever the caller's Matplotlib style. Empty when the run has nothing for this plot."""
    with matplotlib.style.context(["default", _SAVING]), warnings.catch_warnings(), _lean_fonts():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG keeps such text, for the viewer's fonts
        try:
            figure = plot.draw()
        except NothingToPlot:
            return {}
        rendered = {}
        for name in formats:
            content = io.BytesIO()
            figure.savefig(content, format=name, metadata=_FORMATS[name])
            figure.set_layout_engine(None)  # the first layout serves all formats
            rendered[name] = content.getvalue()
    return rendered


def one_by_one(calls: Sequence[Callable[[], Rendered]]) -> list[Rendered]:
    return [call() for call in calls]


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@cache
def _drawing_code() -> str:
    package = Path(__file__).parents[1]
    sources = [*package.glob("*.py"), *package.glob("re[ps]*/**/*.py"), *package.glob("reports/*.toml")]
    return _sha256(b"".join(map(Path.read_bytes, sorted(sources))) + matplotlib.__version__.encode())


def _key(results: Results, chapter: str) -> str:
    """Of all that a chapter's plots can show. A plot that names a suite may draw from any of its sections."""
    sections = [one for one in results.manifest.sections if chapter in (one.name, one.suite)]
    parts = [_drawing_code(), json.dumps(results.manifest.environment)]
    for section in sections or results.manifest.sections:
        parts.append(section.model_dump_json())
        parts += [_sha256(one.path.read_bytes()) if one.path else one.record.reason for one in results.of(section)]
    return _sha256(json.dumps(parts).encode())


def _kept(folder: Path, name: str, entry: dict[str, str]) -> Rendered | None:
    """The plot's files, if they are still as they were drawn."""
    try:
        files = {kind: (folder / "figures" / f"{name}.{kind}").read_bytes() for kind in _FORMATS if kind in entry}
    except OSError:
        return None
    return files if all(_sha256(content) == entry[kind] for kind, content in files.items()) else None


def figures_of(results: Results, report: Report, call_all: CallAll) -> dict[str, Rendered]:
    """Each plot by name, but for those with nothing to show."""
    index = RunFolder(results.path).cache_path / "figures.json"
    try:
        earlier = dict(json.loads(index.read_bytes()))
    except (OSError, ValueError, TypeError):
        earlier = {}
    keys = {}
    found = {}
    wanted = []
    for chapter in (chapter for chapter in report.chapters if chapter.plots):
        key = _key(results, chapter.name)
        for plot in chapter.plots:
            keys[plot.name] = key + plot.caption
            entry = earlier.get(plot.name, {})
            if entry.get("key") == keys[plot.name] and (files := _kept(results.path, plot.name, entry)) is not None:
                found[plot.name] = files
            else:
                wanted.append(plot)
    found |= zip([plot.name for plot in wanted], call_all([partial(render, plot) for plot in wanted]), strict=True)
    if wanted:
        hashes = {name: {kind: _sha256(content) for kind, content in found[name].items()} for name in keys}
        write_atomically(index, json.dumps({name: hashes[name] | {"key": keys[name]} for name in keys}).encode())
    return {name: found[name] for name in keys if found[name]}
