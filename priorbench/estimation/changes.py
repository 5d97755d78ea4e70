"""The change in the class shares from one bag to another, with a 95% interval of its own.

Two bags are corrected with the same labelled rows, so most of that error cancels in their difference. Let g be a row's
posteriors times the inverse of the classes' mean posteriors, so that a bag's mean g is unbiased for its shares, and V
the variance of g within each class. For bags of N and N' rows with shares p and p', and n labelled rows of each class,
the difference of their mean g has the variance

    (p / N  +  p' / N'  +  (p' − p)² / n) · V

Rows of one unit count for what they are worth, and rows whose labels are known add no error.

The interval lies around that difference, whatever the quantifier, and is stretched to hold the quantifier's own.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from priorbench.core.quantifiers.base.quantifier import Quantifier
from priorbench.core.quantifiers.uncertainty.evidence import evidence_of
from priorbench.estimation.shares import BagEstimate, Change

_Z = 2.0  # a little above the normal 1.96, since V and the shares are estimated too
_SLOPE_ERROR = 0.01  # between the folds' classifiers, which the correction was learnt from, and the final one
_WORST_CONDITION = 1e6


class Calibration(NamedTuple):
    """What the labelled rows say of g."""

    inverse: np.ndarray
    variances: np.ndarray  # (true class, entry of g)
    sizes: np.ndarray

    @classmethod
    def of(cls, quantifier: Any) -> Self | None:
        """From a quantifier's validation posteriors. None if it has none, or they cannot tell some classes apart."""
        posteriors = getattr(quantifier, "validation_posteriors_", None)
        if posteriors is None or np.ndim(posteriors) != 2:
            return None
        by_class = [posteriors[quantifier.validation_labels_ == k] for k in range(posteriors.shape[1])]
        means = np.array([rows.mean(axis=0) for rows in by_class])
        if not np.linalg.cond(means) < _WORST_CONDITION:
            return None
        inverse = np.linalg.inv(means)
        sizes = evidence_of(quantifier).class_sizes if isinstance(quantifier, Quantifier) else [*map(len, by_class)]
        sizes = np.array(sizes)
        seen = np.array([(rows @ inverse).var(axis=0) for rows in by_class])
        unseen = np.eye(len(sizes)) + (1 - np.eye(len(sizes))) / (len(sizes) - 1)  # one more mistake in each class
        return cls(inverse, (sizes[:, None] * seen + unseen) / sizes[:, None], sizes)

    def bounds(self, earlier: "_Side", later: "_Side") -> np.ndarray:
        known = later.known - earlier.known
        centre = known + (later.pcc - earlier.pcc - known) @ self.inverse
        change = later.shares - earlier.shares
        weights = sum((side.shares - side.known).clip(0) * side.repeats / side.rows for side in (earlier, later))
        weights += (change - known) ** 2 / self.sizes
        one_row = 0.5 * (earlier.repeats / earlier.rows) ** 2 + 0.5 * (later.repeats / later.rows) ** 2
        margin = _Z * np.sqrt(weights @ self.variances + (_SLOPE_ERROR * (change - known)) ** 2 + one_row)
        return np.stack([np.minimum(centre - margin, change), np.maximum(centre + margin, change)], axis=-1).clip(-1, 1)


class _Side(NamedTuple):
    """The earlier or the later bags of all the pairs. Each array starts with the axes (pairs, classes or 1)."""

    shares: np.ndarray
    bounds: np.ndarray
    pcc: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    skipped: np.ndarray
    known: np.ndarray
    repeats: np.ndarray

    @classmethod
    def of(cls, bags: Sequence[BagEstimate]) -> Self:
        bags = [bag._replace(known=0 * bag.shares) if bag.known is None else bag for bag in bags]
        return cls(*(np.array([np.atleast_1d(getattr(bag, name)) for bag in bags]) for name in cls._fields))


def changes(bags: Sequence[BagEstimate], calibration: Calibration | None) -> list[Change]:
    """From each bag to the next, and then from the first to the last."""
    pairs = list(pairwise(bags))
    if len(bags) > 2:
        pairs.append((bags[0], bags[-1]))
    if not pairs:
        return []
    earlier, later = map(_Side.of, zip(*pairs, strict=True))
    found = zip(pairs, later.shares - earlier.shares, _bounds(earlier, later, calibration), strict=True)
    return [Change(first.name, second.name, shares, bounds) for (first, second), shares, bounds in found]


def _bounds(earlier: _Side, later: _Side, calibration: Calibration | None) -> np.ndarray:
    """NaN unless both bags have an interval."""
    widest = later.bounds - earlier.bounds[..., ::-1]  # holds however the two errors are related
    shared = widest if calibration is None else calibration.bounds(earlier, later)
    bounds = np.where(np.diff(shared) < np.diff(widest), shared, widest)
    # Labels share no error with another bag. What skipped rows leave open is no chance, and adds up in full.
    margins = np.hypot(later.bounds - later.shares[..., None], earlier.bounds[..., ::-1] - earlier.shares[..., None])
    apart = (later.shares - earlier.shares)[..., None] + margins * [-1, 1]
    bounds = np.where((earlier.labels + later.labels)[..., None], apart, bounds)
    return np.where((earlier.skipped + later.skipped)[..., None], widest, bounds)
