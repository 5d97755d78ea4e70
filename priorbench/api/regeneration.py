"""`priorbench readme`: runs what the pages show, then rewrites or checks them."""

import tempfile
from pathlib import Path
from typing import Any

from priorbench.api.request import PathLike
from priorbench.api.results import load_results
from priorbench.api.run import run
from priorbench.common.outputs import KEPT_FOLDER, Outputs, sha256
from priorbench.datasets import Store
from priorbench.errors import DatasetUnavailable
from priorbench.reports.pages.document import compose
from priorbench.results import Run
from priorbench.studies import regions
from priorbench.studies.fetching import fetch_all
from priorbench.studies.layouts import write_chapter

_RUN = "runs/readme"


def _complete_run(source: PathLike | None, suites: list[str], options: dict[str, Any]) -> Run:
    """The run at `source`, or a new one. A page must never show figures from part of the data."""
    to_run = [regions.suite_to_run(suite) for suite in suites]
    if source is None:
        store = Store(options["data_dir"], options["offline"])
        for name, outcome in fetch_all(to_run, store):
            if isinstance(outcome, DatasetUnavailable):
                raise DatasetUnavailable(f"Nothing was changed, because {name} is unavailable. {outcome}")
    results = run(to_run, **options) if source is None else load_results(source)
    failures = [one for one in results.failures if one.section.name in suites]
    if failures:
        first = failures[0]
        raise DatasetUnavailable(
            f"Nothing was changed, because {first.method} on {first.dataset} has no result: {first.record.reason}"
        )
    return results


def regenerate_readme(scope: regions.Scope, source: PathLike | None, **options: Any) -> list[Path]:
    """Rewrite the marked regions and their figures. Returns the files that changed, and the copies of edited ones."""
    root = scope.root
    suites = regions.needed_suites(regions.read_pages(scope), scope)
    report = compose(_complete_run(source, suites, options | {"out": root / _RUN}), write_chapter)
    pages = regions.read_pages(scope)  # again, since the user may have written on during the run
    files = regions.regenerated(pages, scope, report)
    changed = [path for path, content in files.items() if not path.is_file() or path.read_bytes() != content]
    # Only the regions of a page change, and their seals show an edit. A figure has no seal, so it is always copied.
    written = dict.fromkeys(regions.shown_figures(root), "")
    for page, text in pages.items():
        written[page] = "" if regions.may_be_edited(text) else sha256(page.read_bytes())
    outputs = Outputs(root, _by_name(written, root), f"{_RUN}/{KEPT_FOLDER}")
    return changed + outputs.publish(_by_name(files, root), "Move it away and repeat the command.")


def _by_name(by_path: dict[Path, Any], root: Path) -> dict[str, Any]:
    return {path.relative_to(root).as_posix(): value for path, value in by_path.items()}


def check_readme(scope: regions.Scope, source: PathLike | None, **options: Any) -> list[str]:
    """What is out of date in the marked regions. Only the documented suite is run again."""
    pages = regions.read_pages(scope)
    with tempfile.TemporaryDirectory() as scratch:
        results = _complete_run(source, ["documented"], options | {"out": scratch})
        return regions.stale_regions(pages, scope, compose(results, write_chapter))
