"""`priorbench readme`: runs what the pages show, then rewrites or checks them."""

import tempfile
from pathlib import Path
from typing import Any

from priorbench.api.request import PathLike
from priorbench.api.results import load_results
from priorbench.api.run import run
from priorbench.common.atomic import write_atomically
from priorbench.datasets import Store
from priorbench.errors import DatasetUnavailable
from priorbench.reports.pages.document import compose
from priorbench.results import Run
from priorbench.studies import regions
from priorbench.studies.fetching import fetch_all
from priorbench.studies.layouts import write_chapter


def _complete_run(source: PathLike | None, suites: list[str], options: dict[str, Any]) -> Run:
    """The run at `source`, or a new one. A page must never show figures from part of the data."""
    if source is None:
        store = Store(options["data_dir"], options["offline"])
        for name, outcome in fetch_all(suites, store):
            if isinstance(outcome, DatasetUnavailable):
                raise DatasetUnavailable(f"Nothing was changed, because {name} is unavailable. {outcome}")
    results = run(suites, **options) if source is None else load_results(source)
    failures = [one for one in results.failures if one.section.name in suites]
    if failures:
        first = failures[0]
        raise DatasetUnavailable(
            f"Nothing was changed, because {first.method} on {first.dataset} has no result: {first.record.reason}"
        )
    return results


def regenerate_readme(root: Path, source: PathLike | None, **options: Any) -> list[Path]:
    """Rewrite the marked regions and their figures. Returns the files that changed."""
    pages = regions.read_pages(root)
    results = _complete_run(source, regions.needed_suites(pages), options | {"out": root / "runs" / "readme"})
    files = regions.regenerated(pages, root, compose(results, write_chapter))
    changed = [path for path, content in files.items() if not path.is_file() or path.read_bytes() != content]
    for path in changed:
        write_atomically(path, files[path])
    return changed


def check_readme(root: Path, source: PathLike | None, **options: Any) -> list[str]:
    """What is out of date in the marked regions. Only the documented suite is run again."""
    pages = regions.read_pages(root)
    with tempfile.TemporaryDirectory() as scratch:
        results = _complete_run(source, ["documented"], options | {"out": scratch})
        return regions.stale_regions(pages, root, compose(results, write_chapter))
