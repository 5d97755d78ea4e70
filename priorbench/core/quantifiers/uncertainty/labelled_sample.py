"""A bag's class shares from the labels of a random sample of its rows. They hold whatever has shifted.

With labels y and posteriors f on n of N rows, and the mean posterior F of all rows, a class's share is estimated as

    mean(y − λf) + λF        λ = cov(y, f) / var(f)

which is prediction-powered inference (Angelopoulos et al., 2023). The interval is Wilson's, for the residuals y − λf.
A small sample often holds none of the classifier's mistakes, so each side also has room for about four unseen ones.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri

FEWEST_LABELS = 30  # with fewer, the labels are counted alone
SKIPPED = -1
_TAIL = 0.025
_CONTINUITY = 0.2  # of a label, on each side; without it the coverage dips where a class has one or two


class SampleEstimate(NamedTuple):
    shares: np.ndarray
    bounds: np.ndarray  # (classes, 2), at 95%


def from_labelled_sample(labels: np.ndarray, posteriors: np.ndarray, mean: np.ndarray, n_rows: int) -> SampleEstimate:
    """Estimate a bag's shares and their 95% bounds.

    Parameters
    ----------
    labels : ndarray of shape (n_sampled,)
        The class of each row of a sample drawn without replacement. A row that is SKIPPED may be of any class.
    posteriors : ndarray of shape (n_sampled, n_classes)
        Those of the sampled rows, from a classifier that was not fitted on them.
    mean : ndarray of shape (n_classes,)
        The mean posterior of the whole bag.
    n_rows : int
        The size of the bag.
    """
    is_known = labels != SKIPPED
    least = (labels[:, None] == np.arange(len(mean))).astype(np.float64)
    most = np.maximum(least, ~is_known[:, None])
    weights = np.zeros(len(mean))
    if is_known.sum() >= FEWEST_LABELS:
        weights = _weights(least[is_known], posteriors[is_known])
    # What the labels show for certain.
    floor = least.sum(axis=0) / n_rows
    ceiling = 1 - (1 - most).sum(axis=0) / n_rows
    residuals = least - weights * posteriors
    shares = (residuals[is_known].mean(axis=0) + weights * mean).clip(floor, ceiling)
    shares /= shares.sum()
    low = _lower_bound(least, posteriors, mean, weights, n_rows)
    high = 1 - _lower_bound(1 - most, 1 - posteriors, 1 - mean, weights, n_rows)
    low = low.clip(floor, ceiling)
    high = high.clip(floor, ceiling)
    return SampleEstimate(shares, np.stack([np.minimum(low, shares), np.maximum(high, shares)], axis=1))


def _weights(y: np.ndarray, f: np.ndarray) -> np.ndarray:
    """λ for each class. It is 0 for posteriors that say nothing, and for a class that the sample lacks."""
    centred = f - f.mean(axis=0)
    return ((y * centred).sum(axis=0) / (np.square(centred).sum(axis=0) + 0.05)).clip(0, 1)


def _lower_bound(y: np.ndarray, f: np.ndarray, mean: np.ndarray, weights: np.ndarray, n_rows: int) -> np.ndarray:
    n = len(y)
    if n < FEWEST_LABELS:  # Clopper and Pearson's
        counts = y.sum(axis=0)
        return np.where(counts > 0, betaincinv(np.maximum(counts, 1), n - counts + 1, _TAIL), 0.0)
    residuals = y - weights * f
    centre = residuals.mean(axis=0)
    variance = residuals.var(axis=0) * np.where(weights > 0, n / (n - 2), 1.0)  # λ was fitted to these rows
    a = ndtri(_TAIL) ** 2 * (1 - n / n_rows) / n
    # Wilson's equation, move² = a (variance + move · skew − move²), since the variance follows the mean.
    skew = ((centre - residuals) ** 3).mean(axis=0) / (variance + 1e-12)
    score = (a * skew + np.sqrt((a * skew) ** 2 + 4 * (1 + a) * a * variance)) / (2 * (1 + a))
    unseen = a * (centre + weights) / (1 + a)  # −λ is the least residual that a row can have
    move = np.maximum(score, np.hypot(np.sqrt(a * variance) / (1 + a), unseen))
    return centre + weights * mean - move - _CONTINUITY / n


def labels_to_halve(n_labels: int, n_rows: int) -> int:
    """About how many labels in all make the interval half as wide. Its square goes with 1/n − 1/N."""
    return min(n_rows, int(np.ceil(4 / (1 / n_labels + 3 / n_rows))))
