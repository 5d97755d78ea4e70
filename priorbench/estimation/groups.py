"""The groups of new rows, by the column that names those of the labelled rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from priorbench.core.sampling.units import unit_sizes
from priorbench.core.sampling.worth import LARGE_UNIT
from priorbench.datasets import Dataset
from priorbench.estimation.bags import Bag, Part
from priorbench.suites.experiments.grouping import coded, column_of, value_names
from priorbench.suites.experiments.posteriors import ClassifierPosteriors, Posteriors
from priorbench.suites.experiments.split import Split


def are_bags(dataset: Dataset, column: str) -> bool:
    """Whether the groups are large enough to back-test on.

    Small ones, such as patients, would have to be joined at random. The shares of such samples hardly move, so the
    method that adjusts least would win.
    """
    return bool(unit_sizes(coded(column_of(dataset, column, "group"))[0] + 1).mean() > LARGE_UNIT)


class Grouping(NamedTuple):
    """The column, and the number of rows in a labelled row's group, on average.

    A classifier learns a small group, such as a patient, by heart, and would be too sure of that group's other rows.
    Those go to the one of the `models` that has not seen it.
    """

    column: str
    size: int
    folds: pd.Series | None = None  # of each labelled group, by a hash of its name
    models: Sequence[Any] = ()

    @classmethod
    def of(cls, split: Split, posteriors: Posteriors | None) -> Self | None:
        column = split.setting.splitter.group
        if column is None:
            return None
        size = round(unit_sizes(split.units).mean())
        if not isinstance(posteriors, ClassifierPosteriors) or are_bags(split.dataset, column):
            return cls(column, size)
        folds, models = posteriors.fold_models()
        names, firsts = np.unique(column_of(split.dataset, column, "group")[split.train_rows], return_index=True)
        return cls(column, size, pd.Series(folds[firsts], _hashes(value_names(names))), models)

    def folds_of(self, parts: Sequence[Part]) -> np.ndarray:
        """For each row of the parts, the position among `models` of the one to classify it, or -1."""
        if self.folds is None:
            return np.full(sum(len(part.rows) for part in parts), -1)
        names = np.concatenate([self._names(part) for part in parts])
        return self.folds.reindex(_hashes(names), fill_value=-1).to_numpy()

    @property
    def note(self) -> str:
        """For a source that lacks the column."""
        return (
            f"there is no column {self.column!r}, so the rows are taken to come in groups of {self.size:,}, as the "
            "labelled ones do. Add the column if they do not"
        )

    def codes(self, bag: Bag) -> np.ndarray:
        """Give each row of the bag a code that only the rows of its group share. A blank is a group of its own."""
        names = np.concatenate([self._names(part) for part in bag.parts])
        codes = pd.factorize(names)[0]
        return np.where(names == "", len(names) + np.arange(len(names)), codes)

    def _names(self, part: Part) -> np.ndarray:
        if part.source.groups is None:
            return np.char.add(f"{part.source.name} ", (np.arange(len(part.rows)) // self.size).astype(str))
        return part.source.groups[part.rows]


def _hashes(names: Any) -> np.ndarray:
    return pd.util.hash_array(np.asarray(names, dtype=object))
