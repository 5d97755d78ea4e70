"""Notices numbers that lie outside the labelled ones, as after a change of unit.

The shift test cannot: to it, rows beyond one class look like that class. Here a bag fails if more of its rows lie
beyond a limit than chance explains. If r − 1 of n labelled rows lie beyond it, and c of N new ones, that chance is a
hypergeometric tail.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import hypergeom

from priorbench.datasets.dataset import Dataset, take_rows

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
    class_sizes: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """A few rows far beyond all labelled ones fail a bag, and so do many beyond the bulk of every class."""
        X = _numbers(dataset.X)
        sizes = np.bincount(dataset.y)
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

    def count(self, X: Any, rows: np.ndarray, members: Any) -> sparse.csr_array:
        """How many of `rows` lie outside, as (bags, limits × columns). `members` marks each bag's among them."""
        if not self.limits:
            return sparse.csr_array((members.shape[0], 1))
        values = _numbers(take_rows(X, rows))
        return sparse.hstack([members @ _outside(values, limits) for limits in self.limits], "csr")

    def test_bags(self, X: Any, bags: np.ndarray, shares: np.ndarray) -> dict[int, Outside]:
        """`count` and `test` for `bags` of row numbers in `X`. A row that was drawn twice counts once."""
        rows, places = np.unique(bags, return_inverse=True)
        owners = np.repeat(np.arange(len(bags)), bags.shape[1])
        members = sparse.csr_array((np.ones(bags.size), (owners, places.ravel()))).sign()
        return self.test(self.count(X, rows, members), members.sum(axis=1), shares)

    def test(self, counts: sparse.csr_array, sizes: np.ndarray, shares: np.ndarray) -> dict[int, Outside]:
        """The bags that fail, by position. Their rough class `shares` say how many labelled rows a limit rests on."""
        if not self.limits:
            return {}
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
