"""The features' side of the shift test: how much of each class lies above each feature's tertiles."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import ndtr, rel_entr

from priorbench.errors import InputError

_SAMPLE_ROWS = 1000
_MOST_ROWS = 50_000
_MOST_COLUMNS = 5000
_VALUES_PER_PASS = 1 << 22
_ALLOWANCE = 0.01  # a smaller change in a share is not worth a warning, however large the bag


def _numbers(X: Any) -> Any:
    """A matrix of numbers, or None for documents, categories and the like, which only the classifier can read."""
    if sparse.issparse(X):
        return X.tocsr()
    if isinstance(X, list | tuple) and isinstance(X[0], str):
        return None
    try:
        matrix = np.asarray(X.select_dtypes(["number", "bool"]).astype(float) if hasattr(X, "select_dtypes") else X)
    except ValueError:
        return None
    return matrix if matrix.ndim == 2 and matrix.size and matrix.dtype.kind in "biuf" else None


def _dense(X: Any) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X


class FeatureCuts:
    """The share of each class's training rows above each feature's tertiles (the cuts). No row is stored."""

    @classmethod
    def of(cls, X: Any, labels: np.ndarray, n_classes: int) -> Self | None:
        numbers = _numbers(X)
        return None if numbers is None else cls(numbers, labels, n_classes)

    def __init__(self, X: Any, labels: np.ndarray, n_classes: int) -> None:
        rng = np.random.default_rng(0)
        self.width = X.shape[1]
        rows = rng.permutation(len(labels))[:_MOST_ROWS]
        sample = X[rows[:_SAMPLE_ROWS]]
        columns = np.arange(self.width)
        if self.width > _MOST_COLUMNS:  # the commonest words
            columns = np.argsort(-np.asarray((sample != 0).sum(axis=0)).ravel(), kind="stable")[:_MOST_COLUMNS]
        ordered = np.sort(_dense(sample[:, columns]).astype(np.float64), axis=0)
        low = ordered[len(ordered) // 3].copy()
        high = ordered[2 * len(ordered) // 3].copy()
        if sparse.issparse(X):
            # A new document's weights lack the words that training never saw, so only their presence compares.
            is_weight = (ordered[0] >= 0) & (ordered[-1] <= 1)
            low[is_weight] = high[is_weight] = 0
        # Where both tertiles are one value, the cuts lie just below and just above it.
        cuts = np.concatenate([np.where(low == high, np.nextafter(low, -np.inf), low), high])
        splits = (np.tile(ordered[0], 2) <= cuts) & ~(np.tile(ordered[-1], 2) <= cuts)
        self.columns = np.tile(columns, 2)[splits]
        self.cuts = cuts[splits]
        members = sparse.csr_array((np.ones(len(rows)), (labels[rows], rows)), shape=(n_classes, len(labels)))
        self.class_sizes = np.maximum(members.sum(axis=1), 1)
        self.shares = self._sums(members, X) / self.class_sizes[:, None]

    def _sums(self, weights: Any, X: Any) -> np.ndarray:
        """`weights` (groups, rows) times whether each row lies above each cut."""
        used = np.unique(weights.indices)
        weights = weights.tocsc()
        sums = np.zeros((weights.shape[0], len(self.cuts)))
        step = 1 + _VALUES_PER_PASS // max(len(self.cuts), 1)
        for rows in np.split(used, np.arange(step, len(used), step)):
            sums += weights[:, rows] @ (_dense(X[rows][:, self.columns]) > self.cuts).astype(np.float64)
        return sums

    def observe(self, X: Any, bags: np.ndarray, n_rows: int) -> np.ndarray:
        """The share of each bag above each cut."""
        numbers = _numbers(X)
        if numbers is None or numbers.shape != (n_rows, self.width):
            raise InputError(f"features must be {n_rows} rows of the {self.width} numeric columns that fit was given")
        places = np.repeat(np.arange(len(bags)), bags.shape[1]), bags.ravel().astype(np.intp)
        members = sparse.csr_array((np.ones(bags.size), places), shape=(len(bags), n_rows))
        return self._sums(members, numbers) / bags.shape[1]

    def test(self, observed: np.ndarray, mixture: np.ndarray, grain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the Bonferroni p-value and the z-score of the cut at which a bag differs most from the mixture.

        `grain` is the mean number of copies of a row, divided by the bag's size.
        """
        in_training = np.square(mixture) / self.class_sizes
        half_a_row = 0.5 * in_training.sum(axis=1, keepdims=True)  # a side that training never saw may hold that much
        expected = np.clip(mixture @ self.shares, half_a_row, 1 - half_a_row)
        observed = observed.clip(0, 1)
        variances = (grain * mixture + in_training) @ (self.shares * (1 - self.shares)) + grain * half_a_row
        # A binomial deviance, at the size that has this variance. A plain z-score misjudges shares near 0 and 1.
        sizes = expected * (1 - expected) / (variances + _ALLOWANCE**2)
        deviances = 2 * sizes * (rel_entr(observed, expected) + rel_entr(1 - observed, 1 - expected))
        scores = np.sqrt(deviances.max(axis=1).clip(0))
        return np.minimum(2 * len(self.cuts) * ndtr(-scores), 1), scores
