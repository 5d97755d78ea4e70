"""What the training rows are worth as evidence.

Copies of a row are merged. A row in a group of m then counts as 1 / (1 + (m − 1) ρ), where ρ is the correlation of the
features within a group times that of the labels. Rows that share only one of the two still bring evidence of their own.
Weights say which rows matter more, and add no evidence: they are scaled to sum to what the rows are worth.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.core.classifiers.adaptive.design import Design
from priorbench.core.sampling.equal_rows import row_codes
from priorbench.core.sampling.parts import dealt
from priorbench.core.sampling.units import are_independent, unit_sizes, units_of
from priorbench.core.sampling.worth import unit_correlation

_PROJECTIONS = 24  # of the features, on which their correlation is measured
_FOLDS = 5
_SMALL_MATRIX = 100_000  # cells
_NEGLIGIBLE = 0.9  # the mean worth of a row above which its group hardly gives its label away


@dataclass(frozen=True)
class Rows:
    """The distinct training rows. `labels` are class numbers from 0."""

    design: Design
    labels: np.ndarray
    weights: np.ndarray  # for predictions
    evidence: np.ndarray  # for selection: without the classes' weights, and before the design effect
    units: np.ndarray | None = None  # None where each row is a unit of its own
    worth: np.ndarray | float = 1.0

    @classmethod
    def of(
        cls, X: Any, labels: np.ndarray, weights: np.ndarray, factors: np.ndarray, groups: np.ndarray | None
    ) -> Self:
        """Merge the copies, and value the `groups`, which are codes. `factors` has each row's class weight."""
        units = _copies(X, labels) if groups is None else groups
        if are_independent(units):
            own = _scaled(weights * factors, len(labels))
            return cls(Design.of(X, own), labels, own, _scaled(weights, len(labels)))
        copies = units if groups is None or _hold_equal_rows(X, units) else _pairs(units, _copies(X, labels))
        cells = _pairs(copies, labels)
        firsts = np.unique(cells, return_index=True)[1]
        shares = 1.0 / unit_sizes(copies)
        evidence = _scaled(np.bincount(cells, weights * shares), shares.sum())
        # scikit-learn expects a repeated row to predict as a weighted one does.
        merged = np.bincount(cells, weights) if groups is None else evidence
        weights = _scaled(merged * factors[firsts], shares.sum())
        X = X if len(firsts) == len(labels) else X[firsts]
        rows = cls(Design.of(X, weights), labels[firsts], weights, evidence)
        units = pd.factorize(units[firsts])[0]
        if are_independent(units) or not rows.design.n_columns:
            return rows
        worth = 1.0 / (1.0 + (unit_sizes(units) - 1) * rows._correlation(units))
        return replace(rows, weights=weights * worth, units=units, worth=worth)

    def _correlation(self, units: np.ndarray) -> float:
        directions = np.random.default_rng(0).standard_normal((_PROJECTIONS, self.design.n_columns))
        points = np.column_stack([self.design.times(direction) for direction in directions])
        classes = np.eye(self.labels.max() + 1)[self.labels]
        of_labels = unit_correlation(classes, np.zeros_like(self.labels), units)
        return of_labels * unit_correlation(points - points.mean(axis=0), self.labels, units)

    def folds(self) -> list[np.ndarray]:
        """The held rows of folds that keep units whole. There are none where leaving out one row is test enough."""
        if self.units is None or np.mean(self.worth) > _NEGLIGIBLE:
            return []
        fewest = min(len(np.unique(self.units[self.labels == k])) for k in range(self.labels.max() + 1))
        return [held for _, held in dealt(self.units, self.labels, min(fewest, _FOLDS))] if fewest > 1 else []


def _copies(X: Any, labels: np.ndarray) -> np.ndarray:
    # Chance is judged by another shuffle in a sparse matrix, which would tip close calls among a few rows.
    return units_of(X.toarray() if sparse.issparse(X) and np.prod(X.shape) <= _SMALL_MATRIX else X, labels)


def _hold_equal_rows(X: Any, units: np.ndarray) -> bool:
    """Whether the units are just sets of copies, which is quicker to see than to find copies anew."""
    shared = np.flatnonzero(unit_sizes(units) > 1)
    return bool(_pairs(units[shared], row_codes(X[shared])).max() + 1 == len(np.unique(units[shared])))


def _pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the distinct pairs of two codes, in order of first appearance."""
    return pd.factorize(first.astype(np.int64) * (second.max() + 1) + second)[0]


def _scaled(weights: np.ndarray, total: float) -> np.ndarray:
    return weights * (total / weights.sum())
