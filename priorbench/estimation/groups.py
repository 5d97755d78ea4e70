"""The groups of new rows, by the column that names those of the labelled rows."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from priorbench.core.sampling.units import unit_sizes
from priorbench.core.sampling.worth import LARGE_UNIT
from priorbench.datasets import Dataset
from priorbench.estimation.bags import Bag, Part
from priorbench.suites.experiments.grouping import coded, column_of
from priorbench.suites.experiments.split import Split


def are_bags(dataset: Dataset, column: str) -> bool:
    """Whether the groups are large enough to back-test on.

    Small ones, such as patients, would have to be joined at random. The shares of such samples hardly move, so the
    method that adjusts least would win.
    """
    return bool(unit_sizes(coded(column_of(dataset, column, "group"))[0] + 1).mean() > LARGE_UNIT)


class Grouping(NamedTuple):
    """The column, and the number of rows in a labelled row's group, on average."""

    column: str
    size: int

    @classmethod
    def of(cls, split: Split) -> Self | None:
        column = split.setting.splitter.group
        return None if column is None else cls(column, round(unit_sizes(split.units).mean()))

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
