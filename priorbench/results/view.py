"""A run folder opened for reading."""

import html
import math
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from priorbench.results.folder import RunFolder
from priorbench.results.manifest import Manifest, Point, Section, TaskEntry, swept_values
from priorbench.results.record import DamagedRecord, Record, Status, read_arrays, read_record

if TYPE_CHECKING:
    from priorbench.reports.table import Table

COLUMNS = ["suite", "dataset", "method", "protocol", "split", "metric", "value", "status", "reason"]
NOTEBOOK_TABLES = "tables/all.html"


@dataclass(frozen=True)
class Outcome:
    """One task of a run, with its record."""

    section: Section
    dataset: str
    method: str
    split: int
    record: Record
    path: Path | None = None

    @property
    def ok(self) -> bool:
        return self.record.status is Status.OK

    def arrays(self, *names: str) -> dict[str, np.ndarray]:
        """The raw outputs, or those of `names` that the record has. They are read from disk at each call."""
        return read_arrays(self.path, names) if self.path else {}

    def prevalences(self, protocol: str) -> tuple[np.ndarray, np.ndarray]:
        """The true and the estimated prevalences of a protocol's bags, each (n_bags, n_classes)."""
        position = list(self.record.values).index(protocol)
        true, estimated = self.arrays(f"true_{position}", f"estimated_{position}").values()
        return true, estimated

    def points(self, protocol: str) -> dict[str, Point]:
        return self.section.points(self.dataset, self.method, protocol)

    def rows(self) -> list[tuple]:
        task = (self.section.suite, self.dataset, self.method)
        status = self.record.status.value
        if not self.ok:
            return [(*task, "all", self.split, self.section.leading_metric, math.nan, status, self.record.reason)]
        return [
            (*task, protocol, self.split, metric, value, status, math.nan)
            for protocol, metrics in self.record.values.items()
            for metric, value in metrics.items()
        ]


class Results:
    """The outcome of every task in a run folder."""

    def __init__(self, path: Path, manifest: Manifest, outcomes: list[Outcome]) -> None:
        self.path = path
        self.manifest = manifest
        self.outcomes = outcomes

    @cached_property
    def frame(self) -> pd.DataFrame:
        """One value a row, as in results.csv. A swept factor has a column, and is left out of the names."""
        frame = pd.DataFrame([row for outcome in self.outcomes for row in outcome.rows()], columns=COLUMNS)
        swept = dict.fromkeys(factor for section in self.manifest.sections for factor in section.sweep)
        if not swept:
            return frame
        places = [outcome.points(row[3]) for outcome in self.outcomes for row in outcome.rows()]
        for column in ("dataset", "method", "protocol"):
            names = zip(places, frame[column], strict=True)
            frame[column] = [points[column].stem if column in points else name for points, name in names]
        values = pd.DataFrame([swept_values(points) for points in places], columns=list(swept), dtype=object)
        for factor in swept:
            is_whole = pd.api.types.infer_dtype(values[factor]) == "integer" and values[factor].hasnans
            frame[factor] = values[factor].astype("Int64") if is_whole else values[factor].infer_objects()
        return frame

    def table(self, metric: str | None = None, *, suite: str | None = None, **options: Any) -> "Table":
        """One metric as a table for a paper. The keywords are those of a suite file's [[table]]."""
        from priorbench.reports.custom import table_of

        return table_of(self, suite, metric=metric, **options)

    @property
    def failures(self) -> list[Outcome]:
        """The tasks that failed, or whose dataset was unavailable."""
        return [outcome for outcome in self.outcomes if outcome.record.status.is_fault]

    def of(self, section: Section) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.section is section]

    def __repr__(self) -> str:
        suites = ", ".join(dict.fromkeys(section.suite for section in self.manifest.sections))
        return f"<Results of {suites} in {self.path}: {len(self.outcomes)} tasks, {len(self.failures)} failed>"

    def _repr_html_(self) -> str:
        tables = self.path / NOTEBOOK_TABLES
        body = tables.read_text(encoding="utf-8") if tables.is_file() else self.frame.to_html(max_rows=40)
        return f"<p>{html.escape(repr(self)[1:-1])}</p>{body}"


def _open_task(folder: RunFolder, section: Section, task: TaskEntry) -> Outcome:
    names = (section, task.dataset, task.method, task.split)
    if task.key:
        path = folder.record_path(task.key)
        try:
            return Outcome(*names, read_record(path), path)
        except DamagedRecord as damage:
            return Outcome(*names, Record(status=Status.MISSING, reason=f"{damage}: repeat the command to redo it"))
        except FileNotFoundError:
            pass
    return Outcome(*names, Record(status=task.status, reason=task.reason))


def open_results(folder: RunFolder, manifest: Manifest) -> Results:
    outcomes = [_open_task(folder, section, task) for section in manifest.sections for task in section.tasks]
    return Results(folder.path, manifest, outcomes)


def load_results(path: str | os.PathLike[str]) -> Results:
    """Open a run folder, finished or not."""
    return open_results(folder := RunFolder(path), folder.read_manifest())
