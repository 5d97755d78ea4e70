"""A run folder opened for reading: each task's outcome, and the long table of all values."""

import math
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from priorbench.results.factors import CLASSIFIER
from priorbench.results.folder import RunFolder
from priorbench.results.manifest import BASE_METHOD, COLUMNS, Manifest, Section, TaskEntry
from priorbench.results.measures import MEASURES, Estimates, Metric, Predictions
from priorbench.results.record import DamagedRecord, Record, Status, read_arrays, read_record

_OF_BAGS = ("true", "estimated", "sizes", *Estimates._field_defaults)


@dataclass(frozen=True)
class Outcome:
    """One task of a run, with its record.

    Attributes
    ----------
    section : Section
        The suite that it belongs to.
    dataset, method : str
        Their names.
    split : int
        The number of the split, from 0.
    record : Record
        How the task ended, and its values.
    path : Path or None
        The record's file, if it has one.
    """

    section: Section
    dataset: str
    method: str
    split: int
    record: Record
    path: Path | None = None

    @property
    def ok(self) -> bool:
        """Whether the task gave a result."""
        return self.record.status is Status.OK

    def arrays(self, *names: str) -> dict[str, np.ndarray]:
        """Read the record's raw outputs from disk.

        Parameters
        ----------
        *names : str
            The arrays to read, if the record has them. By default, all.
        """
        return read_arrays(self.path, names) if self.path else {}

    def prevalences(self, protocol: str) -> tuple[np.ndarray, np.ndarray]:
        """Read the true and the estimated prevalences of a protocol's bags, each as (bags, classes).

        Parameters
        ----------
        protocol : str
            The protocol's name, as in `record.values`.
        """
        position = list(self.record.values).index(protocol)
        true, estimated = self.arrays(f"true_{position}", f"estimated_{position}").values()
        return true, estimated

    def raw(self, protocol: str) -> Estimates | Predictions | None:
        """Read the raw outputs that measures are computed from.

        Parameters
        ----------
        protocol : str
            The protocol's name, as in `record.values`.
        """
        position = list(self.record.values).index(protocol)
        stored_as = {f"{name}_{position}": name for name in _OF_BAGS}
        stored = self.arrays(*stored_as, "train_prevalence", *Predictions._fields)
        arrays = {stored_as.get(name, name): array for name, array in stored.items()}
        if "estimated" in arrays:
            if "sizes" not in arrays:  # in format 1, all bags have their protocol's size
                size = self.section.dataset(self.dataset).protocol(protocol).factors["bag_size"]
                arrays["sizes"] = np.full(len(arrays["true"]), size)
            return Estimates.from_arrays(arrays, arrays["train_prevalence"])
        return Predictions.from_arrays(arrays) if "predicted" in arrays else None

    def value(self, protocol: str, metric: Metric) -> float | None:
        """Give a metric's value: as the task noted it, or else computed from the raw outputs. None if it has none.

        Parameters
        ----------
        protocol : str
            The protocol's name, as in `record.values`.
        metric : str or Measure
            What to measure.
        """
        noted = self.record.values.get(protocol)
        if noted is None:
            return None
        if isinstance(metric, str) and metric in noted:
            return noted[metric]
        measure = MEASURES.get(metric) if isinstance(metric, str) else metric
        if measure is None or not (measure.of_bags or measure.of_predictions) or not measure.applies_to(self._outputs):
            return None
        raw = self.raw(protocol)
        return None if raw is None else measure.value(raw)

    @cached_property
    def _outputs(self) -> set[str]:
        return {*self.section.method(self.method).outputs, *self.section.dataset(self.dataset).outputs}


class Run:
    """The outcome of every task in a run folder. Reports are made from this."""

    def __init__(self, path: Path, manifest: Manifest, outcomes: list[Outcome]) -> None:
        self.path = path
        self.manifest = manifest
        self.outcomes = outcomes

    @classmethod
    def open(cls, folder: RunFolder, manifest: Manifest) -> Self:
        outcomes = [_open_task(folder, section, task) for section in manifest.sections for task in section.tasks]
        return cls(folder.path, manifest, outcomes)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        folder = RunFolder(path)
        return cls.open(folder, folder.read_manifest())

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The long table, as in results.csv: one value a row, and a column for each factor."""
        return _long_table(self)

    @property
    def failures(self) -> list[Outcome]:
        """The tasks that failed, or whose dataset was unavailable."""
        return [outcome for outcome in self.outcomes if outcome.record.status.is_fault]

    def of(self, section: Section) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.section is section]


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


def _long_table(run: Run) -> pd.DataFrame:
    """The values, joined to their cases. A task without a result has one row, under the protocol "all"."""
    positions: dict[tuple[str, ...], int] = {}
    cases: list[dict[str, Any]] = []
    rows = []
    for outcome in run.outcomes:
        section = outcome.section
        status = outcome.record.status.value
        values = outcome.record.values if outcome.ok else {"all": {section.leading_metric: math.nan}}
        reason = math.nan if outcome.ok else outcome.record.reason
        for protocol, metrics in values.items():
            at = positions.setdefault((section.name, outcome.dataset, protocol, outcome.method), len(cases))
            if at == len(cases):
                cases.append(
                    {"suite": section.suite} | section.case(outcome.dataset, protocol, outcome.method).columns()
                )
            rows += [(at, outcome.split, metric, value, status, reason) for metric, value in metrics.items()]
    swept = [factor for section in run.manifest.sections for factor in section.sweep]
    columns = list(dict.fromkeys([*COLUMNS, *swept, BASE_METHOD, CLASSIFIER, *(key for case in cases for key in case)]))
    measured = pd.DataFrame(rows, columns=["case", *COLUMNS[4:]])
    factors = {name: _typed([case.get(name) for case in cases]) for name in columns if name not in measured}
    return measured.join(pd.DataFrame(factors), on="case")[columns]


def _typed(levels: list[Any]) -> pd.Series:
    """A factor's column. Whole numbers stay whole where some cases lack the factor."""
    column = pd.Series([math.nan if level is None else level for level in levels], dtype=object)
    if pd.api.types.infer_dtype(column) in ("integer", "integer-na") and column.hasnans:
        return column.astype("Int64")
    return column.infer_objects()
