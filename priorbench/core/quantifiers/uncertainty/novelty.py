"""Two measures of how unlike the training rows a row is. A class that training never saw scores high on them."""

import numpy as np
from sklearn.utils.extmath import row_norms

_MOST_CENTRES = 100
_ROWS_PER_CENTRE = 8
_LLOYD_PASSES = 3
_ROWS_PER_BLOCK = 1024  # so that the distances stay in the processor's cache
_SHRINKAGE = 0.1
_FARTHEST = 1e6  # standard deviations; keeps infinite values out of the sums


def _squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return points @ (-2 * centres.T) + row_norms(centres, squared=True) + row_norms(points, squared=True)[:, None]


def _whitening(residuals: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    return axes / np.sqrt(variances.clip(0) + _SHRINKAGE * variances.mean() + 1e-6)


class Novelty:
    """A row's distance to the nearest k-means centre, and its least Gaussian log-loss under any class.

    `X` holds rows in random order, and may have missing values.
    """

    def __init__(self, X: np.ndarray, labels: np.ndarray) -> None:
        known = np.ma.masked_invalid(X)
        self.centre = known.mean(axis=0).filled(0)
        spread = known.std(axis=0).filled(0)
        self.scale = np.where(spread > 1e-12 * np.abs(self.centre), spread, 1)
        points = self._standardised(X)
        self.centres = points[: min(1 + len(points) // _ROWS_PER_CENTRE, _MOST_CENTRES)]
        for _ in range(_LLOYD_PASSES):
            nearest = _squared_distances(points, self.centres).argmin(axis=1)
            members = nearest == np.unique(nearest)[:, None]
            self.centres = members @ points / members.sum(axis=1, keepdims=True)
        by_class = [points[labels == k] for k in np.unique(labels)]
        self.means = np.array([rows.mean(axis=0) for rows in by_class])
        residuals = [rows - mean for rows, mean in zip(by_class, self.means, strict=True)]
        pooled = _whitening(np.vstack(residuals))
        self.whitenings = np.array([pooled @ _whitening(rows @ pooled) for rows in residuals])
        self.log_volumes = -2 * np.linalg.slogdet(self.whitenings)[1]

    def _standardised(self, X: np.ndarray) -> np.ndarray:
        return np.nan_to_num(((X - self.centre) / self.scale).clip(-_FARTHEST, _FARTHEST))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Return the two measures, of shape (n_rows, 2)."""
        blocks = np.split(X, np.arange(_ROWS_PER_BLOCK, len(X), _ROWS_PER_BLOCK))
        return np.vstack([self._scores(block) for block in blocks])

    def _scores(self, X: np.ndarray) -> np.ndarray:
        points = self._standardised(X)
        losses = [
            row_norms((points - mean) @ whitening, squared=True) + volume
            for mean, whitening, volume in zip(self.means, self.whitenings, self.log_volumes, strict=True)
        ]
        scores = np.column_stack([_squared_distances(points, self.centres).min(axis=1), np.min(losses, axis=0)])
        return scores.round(6)  # or BLAS's rounding would put equal rows on both sides of a cut
