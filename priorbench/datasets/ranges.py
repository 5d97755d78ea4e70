"""Notices numbers that lie outside the labelled ones, as after a change of unit.

The shift test cannot: to it, rows beyond one class look like that class. Here a bag fails if more of its rows lie
beyond a limit than chance explains. If r − 1 of n labelled rows lie beyond it, and c of N new ones, that chance is a
hypergeometric tail. The rows of a unit, such as the copies of a row, count as one.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import hypergeom

from priorbench.datasets.dataset import Dataset

_LEVEL = 0.002  # for all columns together, so that the shift test keeps its 5%
_FEWEST_LABELLED = 20  # that a limit counts as resting on, or a tiny class would excuse any value
_TRIMMED = 0.01
MANY = 0.2


class Limits(NamedTuple):
    """At most the share `tail` of any class's labelled rows lies outside. A bag may have `allowed` there."""

    low: np.ndarray
    high: np.ndarray
    tail: float
    allowed: float


class Outside(NamedTuple):
    pvalue: float
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Ranges:
    """The limits of the labelled data's numeric columns."""

    names: Sequence[str]  # empty for a matrix without names
    limits: list[Limits]
    class_sizes: np.ndarray  # in units

    @classmethod
    def of(cls, dataset: Dataset, units: np.ndarray) -> Self:
        """A few rows far beyond all labelled ones fail a bag, and so do many beyond the bulk of every class."""
        X = _numbers(dataset.X)
        sizes = np.bincount(np.unique(units * len(dataset.classes) + dataset.y) % len(dataset.classes))
        names = list(dataset.X.select_dtypes("float")) if isinstance(dataset.X, pd.DataFrame) else dataset.feature_names
        if dataset.is_posteriors or not X.shape[1]:
            return cls((), [], sizes)
        if sparse.issparse(X):
            low = X.nanmin(axis=0).toarray().ravel().clip(max=0)
            high = X.nanmax(axis=0).toarray().ravel().clip(min=0)
            return cls(names or (), [Limits(2 * low - high, 2 * high - low, 0.0, 0.0)], sizes)
        frame = pd.DataFrame(X)
        low = frame.min().to_numpy()
        high = frame.max().to_numpy()
        classes = frame.groupby(dataset.y)
        bulk = Limits(
            classes.quantile(_TRIMMED).min().to_numpy(),
            classes.quantile(1 - _TRIMMED).max().to_numpy(),
            _TRIMMED,
            MANY,
        )
        return cls(names or (), [Limits(2 * low - high, 2 * high - low, 0.0, 0.0), bulk], sizes)

    def marks(self, X: Any) -> sparse.csr_array:
        """Which values lie outside, as (rows, limits × columns)."""
        if not self.limits:
            return sparse.csr_array((X.shape[0], 1))
        values = _numbers(X)
        return sparse.hstack([_outside(values, limits) for limits in self.limits], "csr")

    def test(
        self, marks: sparse.csr_array, bags: Sequence[np.ndarray], units: Sequence[np.ndarray], shares: np.ndarray
    ) -> dict[int, Outside]:
        """The `bags` of row numbers that fail, by position. Each has an array of `units`, with an entry for each row.

        Their rough class `shares` say how many labelled units a limit rests on.
        """
        if not marks.count_nonzero():
            return {}
        owners = np.repeat(np.arange(len(bags)), [len(rows) for rows in bags])
        cells, keys = pd.factorize(np.concatenate(units).astype(np.int64) * len(bags) + owners)
        weights = 1 / np.bincount(cells)[cells]
        parts = sparse.csr_array((weights, (cells, np.concatenate(bags))), shape=(len(keys), marks.shape[0])) @ marks
        # One value far outside marks its whole unit. Values beyond the bulk are common, and mark their part of it.
        is_far = np.array([not limits.allowed for limits in self.limits])[parts.indices // len(self.limits[0].low)]
        parts.data[is_far] = 1
        members = sparse.csr_array((np.ones(len(keys)), (keys % len(bags), np.arange(len(keys)))))
        return self._failures((members @ parts).rint(), members.sum(axis=1), shares)

    def _failures(self, counts: sparse.csr_array, sizes: np.ndarray, shares: np.ndarray) -> dict[int, Outside]:
        entries = counts.tocoo()
        kinds, columns = np.divmod(entries.col, len(self.limits[0].low))
        allowed = np.array([limits.allowed for limits in self.limits])[kinds] * sizes[entries.row]
        is_many = entries.data > np.maximum(1, allowed)
        bags, kinds, columns, found = (one[is_many] for one in (entries.row, kinds, columns, entries.data))
        labelled = np.maximum(_FEWEST_LABELLED, 1 / (shares / self.class_sizes).sum(axis=1)).round()[bags]
        beyond = found + (2 * np.array([limits.tail for limits in self.limits])[kinds] * labelled).round()
        chances = 2 * counts.shape[1] * hypergeom.sf(found - 1, sizes[bags] + labelled, sizes[bags], beyond)
        failed: dict[int, dict[str, float]] = defaultdict(dict)
        for at in sorted(np.flatnonzero(chances < _LEVEL), key=columns.__getitem__):
            failed[int(bags[at])][self.names[columns[at]] if self.names else f"x{columns[at]}"] = chances[at]
        return {bag: Outside(min(named.values()), tuple(named)) for bag, named in failed.items()}


def _numbers(X: Any) -> Any:
    return X.select_dtypes("float").to_numpy() if isinstance(X, pd.DataFrame) else X


def _outside(values: Any, limits: Limits) -> sparse.csr_array:
    if not sparse.issparse(values):
        return sparse.csr_array((values < limits.low) | (values > limits.high))
    marks = (values.data < limits.low[values.indices]) | (values.data > limits.high[values.indices])
    return sparse.csr_array((marks, values.indices, values.indptr), values.shape)
