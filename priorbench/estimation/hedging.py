"""The estimate of an unconfirmed bag, which lies between the adjusted one and the classifier's own.

If only the shares had changed, the bag's mean features would have moved from the labelled rows' along the classes'
means. A bag's misfit is the squared length of the rest of their move, over that of this part. With F the misfit of the
features, and P that of some functions of the posteriors, the adjustment is kept by

    1 / (1 + F² + (60 P)²)

So it stays where the drift is small beside the change of shares, and goes where real bags differ in many ways.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

_DOUBT_OF_POSTERIORS = 60.0  # most drift moves them as a change of shares would, so the little that shows means more


class _Moments(NamedTuple):
    """The class means of the labelled rows' columns, and their precisions, which are 0 for a constant column."""

    centres: np.ndarray
    precisions: np.ndarray

    @classmethod
    def of(cls, X: Any, labels: np.ndarray) -> Self:
        centres = np.array([_mean(X[labels == label]) for label in range(labels.max() + 1)])
        squares = _mean(X.multiply(X) if sparse.issparse(X) else np.square(X))
        variances = squares - _mean(X) ** 2
        return cls(centres, np.divide(1, variances, out=np.zeros(len(variances)), where=variances > 1e-9 * squares))

    def misfit(self, X: Any, before: np.ndarray, after: np.ndarray, chance: float = 0.0) -> float:
        """For a change of the shares from `before` to `after`. `chance` is the part of each column to forgive."""
        explained = self.precisions @ np.square((after - before) @ self.centres)
        rest = self.precisions @ np.square(_mean(X) - after @ self.centres)
        return max(rest - chance * np.count_nonzero(self.precisions), 0) / (explained + 1e-12)


class Hedge(NamedTuple):
    """What it keeps of the labelled rows: their class counts, and the moments of their features and posteriors."""

    counts: np.ndarray
    of_features: _Moments
    of_posteriors: _Moments

    @classmethod
    def of(cls, features: Any, posteriors: np.ndarray, labels: np.ndarray) -> Self:
        return cls(np.bincount(labels), _Moments.of(features, labels), _Moments.of(_curves(posteriors), labels))

    def estimate(self, adjusted: np.ndarray, pcc: np.ndarray, features: Any, posteriors: np.ndarray) -> np.ndarray:
        """`features` and `posteriors` are those of the bag's rows, or of a random part of them."""
        if not len(posteriors):
            return pcc
        shares = self.counts / self.counts.sum()
        chance = 1 / len(posteriors) + 1 / self.counts.sum()  # over thousands of words, it would outweigh all else
        by_features = self.of_features.misfit(features, shares, adjusted, chance)
        by_posteriors = _DOUBT_OF_POSTERIORS * self.of_posteriors.misfit(_curves(posteriors), shares, adjusted)
        return pcc + (adjusted - pcc) / (1 + by_features**2 + by_posteriors**2)


def _mean(X: Any) -> np.ndarray:
    return np.asarray(X.mean(axis=0), dtype=np.float64).ravel()


def _curves(posteriors: np.ndarray) -> np.ndarray:
    """Functions whose means describe the posteriors' distribution, and not only its centre."""
    return np.hstack([posteriors, np.sqrt(posteriors), posteriors**2, np.log(posteriors + 1e-3)])
