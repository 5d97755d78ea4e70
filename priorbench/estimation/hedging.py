"""The estimate of an unconfirmed bag, which lies between the adjusted one and the classifier's own.

If only the shares had changed, the bag's mean features would have moved from the labelled rows' along the classes'
means. With E the squared length of that move, and U that of the rest beyond chance, the adjustment is kept by

    1 / (1 + (3 U / E)²)

So it stays where the drift is small beside the change of shares, and goes where real bags differ in many ways.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

_DOUBT = 3.0
_DOUBT_OF_POSTERIORS = 100.0  # most drift moves them as a change of shares would, so the little that shows means more
_FEATURES_A_CLASS = 2  # with no more than these, the shares can explain nearly any move of their means


class Hedge(NamedTuple):
    """The labelled rows' shares, and the class means and variances of their features or posteriors."""

    shares: np.ndarray
    centres: np.ndarray
    precisions: np.ndarray  # 0 for a constant feature
    n_rows: int
    reads_posteriors: bool

    @classmethod
    def of(cls, features: Any, posteriors: np.ndarray, labels: np.ndarray) -> Self:
        reads_posteriors = features.shape[1] <= _FEATURES_A_CLASS * posteriors.shape[1]
        X = _curves(posteriors) if reads_posteriors else features
        centres = np.array([_mean(X[labels == label]) for label in range(posteriors.shape[1])])
        squares = _mean(X.multiply(X) if sparse.issparse(X) else np.square(X))
        variances = squares - _mean(X) ** 2
        precisions = np.divide(1, variances, out=np.zeros(len(variances)), where=variances > 1e-9 * squares)
        return cls(np.bincount(labels) / len(labels), centres, precisions, len(labels), reads_posteriors)

    def estimate(self, adjusted: np.ndarray, pcc: np.ndarray, features: Any, posteriors: np.ndarray) -> np.ndarray:
        """`features` and `posteriors` are those of the bag's rows, or of a random part of them."""
        if not len(posteriors):
            return pcc
        mean = _mean(_curves(posteriors) if self.reads_posteriors else features)
        explained = self.precisions @ np.square((adjusted - self.shares) @ self.centres)
        unexplained = self.precisions @ np.square(mean - adjusted @ self.centres)
        chance = np.count_nonzero(self.precisions) * (1 / len(posteriors) + 1 / self.n_rows)
        doubt = _DOUBT_OF_POSTERIORS * unexplained if self.reads_posteriors else _DOUBT * max(unexplained - chance, 0)
        doubt /= explained + 1e-12
        return pcc + (adjusted - pcc) / (1 + doubt**2)


def _mean(X: Any) -> np.ndarray:
    return np.asarray(X.mean(axis=0), dtype=np.float64).ravel()


def _curves(posteriors: np.ndarray) -> np.ndarray:
    """Functions whose means describe the posteriors' distribution, and not only its centre."""
    return np.hstack([posteriors, np.sqrt(posteriors), posteriors**2, np.log(posteriors + 1e-3)])
