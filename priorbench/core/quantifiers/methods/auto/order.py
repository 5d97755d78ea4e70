"""What AutoQuantifier makes of an order of the classes."""

import numpy as np
from scipy.special import log_softmax

from priorbench.core.quantifiers.methods.auto.views import KernelRidge

_LEAST_CORRELATION = 0.7
_LEAST_FALL = np.log(1.5)  # of the confusion, from neighbours to the two ends
_BORROWED_ROWS = 20
_TAIL = 8  # degrees of freedom


def shows_order(posteriors: np.ndarray, labels: np.ndarray, ranks: np.ndarray) -> bool:
    """Whether two classes are confused the less, the further apart their `ranks` are."""
    if len(ranks) < 3:
        return False
    confusion = np.array([posteriors[labels == k].mean(axis=0) for k in range(len(ranks))]) / np.bincount(labels)
    pairs = np.triu_indices(len(ranks), 1)
    overlaps = np.log((confusion + confusion.T)[pairs] * len(labels) + 1e-6)
    distances = np.abs(ranks - ranks[:, None])[pairs]
    fall = -np.polyfit(distances, overlaps, 1)[0] * (len(ranks) - 2)
    return bool(fall > _LEAST_FALL and np.corrcoef(distances, overlaps)[0, 1] < -_LEAST_CORRELATION)


class Grades:
    """A view that regresses the class's rank on a row, and has a Student t of that prediction for each class.

    All classes inform one regression, and their centres are shrunk to a straight line, so a rare class borrows from its
    neighbours. The regression is a weighted sum of the fitted `ridge`'s, whose `fit` gave `left_out`.
    """

    def __init__(self, ridge: KernelRidge, left_out: np.ndarray, ranks: np.ndarray) -> None:
        self.ridge = ridge
        self.ranks = ranks
        self._left_out = left_out

    def fit(self, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
        sizes = np.bincount(labels)
        self.targets = self.ranks - self.ranks[labels].mean()
        grades = self._left_out @ self.targets
        del self._left_out
        means = np.bincount(labels, grades) / sizes
        line = np.polyval(np.polyfit(self.ranks, means, 1, w=np.sqrt(sizes)), self.ranks)
        self.centres = (sizes * means + _BORROWED_ROWS * line) / (sizes + _BORROWED_ROWS)
        residuals = grades - means[labels]
        borrowed = 2 * _BORROWED_ROWS
        self.variances = (np.bincount(labels, residuals**2) + borrowed * (residuals.var() + 1e-6)) / (sizes + borrowed)
        gaps = grades[:, None] - self.centres
        gaps[np.arange(len(labels)), labels] += (
            residuals / (sizes + _BORROWED_ROWS - 1)[labels]
        )  # its pull on its centre
        return self._log_likelihoods(gaps)

    def score(self, points: np.ndarray) -> np.ndarray:
        return self._log_likelihoods((self.ridge.score(points) @ self.targets)[:, None] - self.centres)

    def _log_likelihoods(self, gaps: np.ndarray) -> np.ndarray:
        tails = (_TAIL + 1) * np.log1p(gaps**2 / (_TAIL * self.variances))
        return log_softmax(-(np.log(self.variances) + tails) / 2, axis=1)
