"""Generated data."""

import numpy as np
from scipy.special import expit

from priorbench.datasets import limits
from priorbench.datasets.dataset import Dataset
from priorbench.errors import InputError

GRADE_SIZES = (50, 100, 200, 500, 1000, 2000)  # training rows of each class
GRADE_DRAWS = 10
GRADE_TEST_ROWS = 2000  # of each class
_BLOCK_CELLS = 2**18
PATIENT = "patient"
BATCH = "batch"
_REPEAT_NOISE = 0.3  # standard deviations
_BATCH_LOGIT = 1.5  # the most that a batch moves the logit
_BATCH_MARKERS = 0.1  # of the features


def sparse_truth(
    rows: int, features: int, informative: int, *, correlation: float = 0.0, seed: int, name: str
) -> Dataset:
    """Generate a binary dataset from a logistic model whose true weights are sparse and known.

    The features are Gaussian with unit variance. The informative ones have weights of size 0.5 to 1.5 and either sign.

    Parameters
    ----------
    rows : int
        The number of rows, at least 2.
    features : int
        The number of features.
    informative : int
        The number of features whose weight is not zero. With 0, the labels are noise.
    correlation : float, default=0.0
        The correlation of neighbouring features. Features j and k have `correlation ** abs(j - k)`.
    seed : int
        The seed of the random generator.
    name : str
        The dataset's name.

    Returns
    -------
    dataset : Dataset
        The data, with the weights in `true_coef`.
    """
    if rows < 2 or features < 1 or not 0 <= informative <= features:
        raise InputError(
            f"{name}: needs rows ≥ 2, features ≥ 1 and 0 ≤ informative ≤ features; "
            f"got {rows}, {features} and {informative}."
        )
    if not -1 < correlation < 1:
        raise InputError(f"{name}: correlation must lie strictly between -1 and 1; got {correlation}.")
    limits.check_dense_size(rows, features)
    rng = np.random.default_rng(seed)
    support = rng.choice(features, informative, replace=False)
    coef = np.zeros(features)
    coef[support] = rng.uniform(0.5, 1.5, informative) * rng.choice([-1.0, 1.0], informative)
    X = rng.standard_normal((rows, features))
    if correlation:
        _correlate_neighbours(X, correlation)
    # Summed column by column, because a BLAS product rounds differently for different thread counts.
    logits = sum((coef[j] * X[:, j] for j in support), np.zeros(rows))
    y = (rng.random(rows) < expit(logits)).astype(np.int64)
    if y.min() == y.max():
        raise InputError(f"{name}: all {rows} rows drew the same class. Use more rows.")
    return Dataset(name, X, y, ("0", "1"), true_coef=coef, source="generated")


def planted_truth(
    matrix: np.ndarray,
    rows: int,
    features: int,
    informative: int,
    *,
    weight: float,
    repeats: int,
    batches: int,
    seed: int,
) -> Dataset:
    """Draw labels for a random part of a real matrix, from `informative` standardised columns of weight ±`weight`.

    With `repeats`, each row becomes a patient who is measured that often, with noise. With `batches`, the rows get a
    batch that moves their logit and a tenth of the features, and whose number is the last column.
    """
    rng = np.random.default_rng(seed)
    X = matrix[rng.permutation(len(matrix))[:rows]][:, np.sort(rng.permutation(matrix.shape[1])[:features])]
    deviations = X.std(axis=0)
    X = (X - X.mean(axis=0)) / np.where(deviations > 0, deviations, 1.0)
    support = rng.choice(np.flatnonzero(deviations), informative, replace=False)
    coef = np.zeros(features)
    coef[support] = weight * rng.choice([-1.0, 1.0], informative)
    logits = sum((coef[j] * X[:, j] for j in support), np.zeros(rows))
    names = None
    if batches:
        batch = np.arange(rows) % batches
        logits += rng.permutation(np.linspace(-_BATCH_LOGIT, _BATCH_LOGIT, batches))[batch]
        shifts = 2.0 * rng.standard_normal((batches, features)) * (rng.random(features) < _BATCH_MARKERS)
        X = np.column_stack([X + shifts[batch], batch])
        coef = np.append(coef, 0.0)
        names = (*(f"x{j}" for j in range(features)), BATCH)
    y = (rng.random(rows) < expit(logits)).astype(np.int64)
    patients = np.arange(rows).repeat(repeats)
    if repeats > 1:
        X = X[patients]
        X[:, :features] += _REPEAT_NOISE * rng.standard_normal((len(X), features))
    aside = {PATIENT: patients.astype(np.float64)}
    return Dataset("planted", X, y[patients], ("0", "1"), names, true_coef=coef, source="generated", aside=aside)


def five_grades(size: int) -> Dataset:
    """The published draws with `size` training rows of each class. Each has its training and then its test rows.

    Class k, from 1 to 5, is normal with mean 3k and deviation 1.5. One stream makes all sizes, the smallest first.
    """
    rng = np.random.RandomState(42)
    for one in GRADE_SIZES[: GRADE_SIZES.index(size) + 1]:
        noise = rng.randn(GRADE_DRAWS, 5, one + GRADE_TEST_ROWS)
    labels = np.broadcast_to(np.arange(5)[:, None], noise.shape)

    def in_row_order(values: np.ndarray) -> np.ndarray:
        return np.hstack([part.reshape(GRADE_DRAWS, -1) for part in np.split(values, [size], axis=2)]).ravel()

    X = in_row_order(1.5 * noise + 3.0 * (labels + 1))[:, None]
    return Dataset(f"ordinal-synthetic-{size}", X, in_row_order(labels), tuple("12345"), source="generated")


def _correlate_neighbours(X: np.ndarray, correlation: float) -> None:
    """Turn white noise into an AR(1) process along each row, in place."""
    from scipy.signal import lfilter  # takes a second to import

    innovation = np.sqrt(1 - correlation**2)
    X[:, 0] /= innovation
    step = max(1, _BLOCK_CELLS // X.shape[1])
    for start in range(0, len(X), step):
        block = X[start : start + step]
        block[:] = lfilter([innovation], [1.0, -correlation], block, axis=1)
