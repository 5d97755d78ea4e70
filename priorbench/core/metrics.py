"""Error measures for prevalence estimates, and the calibration error of posteriors.

In the formulas, p is the true prevalence, q its estimate and K the number of classes. Sums run over the classes.
"""

import numpy as np
from numpy.typing import ArrayLike


def _pair(true: ArrayLike, estimated: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    true = np.asarray(true, dtype=np.float64)
    estimated = np.asarray(estimated, dtype=np.float64)
    if true.shape != estimated.shape or not true.ndim:
        raise ValueError(
            f"true and estimated prevalences need one shape with the classes last, got {true.shape} and "
            f"{estimated.shape}"
        )
    return true, estimated


def _smoothed_pair(true: ArrayLike, estimated: ArrayLike, eps: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not np.all((np.asarray(eps) > 0) & (np.asarray(eps) < np.inf)):
        raise ValueError(f"eps must be positive, usually 1 / (2 * bag_size), got {eps!r}")
    true, estimated = _pair(true, estimated)
    total = 1 + eps * true.shape[-1]
    return (true + eps) / total, (estimated + eps) / total


def ae(true: ArrayLike, estimated: ArrayLike) -> np.ndarray:
    """Absolute error: Σ |q − p| / K.

    Parameters
    ----------
    true : array-like of shape (..., n_classes)
        The true prevalences p.
    estimated : array-like of shape (..., n_classes)
        The estimated prevalences q.

    Returns
    -------
    ndarray of shape (...)
        One error for each bag.
    """
    true, estimated = _pair(true, estimated)
    return np.abs(estimated - true).mean(axis=-1)


def se(true: ArrayLike, estimated: ArrayLike) -> np.ndarray:
    """Squared error: Σ (q − p)² / K.

    Parameters
    ----------
    true : array-like of shape (..., n_classes)
        The true prevalences p.
    estimated : array-like of shape (..., n_classes)
        The estimated prevalences q.

    Returns
    -------
    ndarray of shape (...)
        One error for each bag.
    """
    true, estimated = _pair(true, estimated)
    return np.square(estimated - true).mean(axis=-1)


def nae(true: ArrayLike, estimated: ArrayLike) -> np.ndarray:
    """Normalised absolute error: Σ |q − p| / (2 (1 − min p)), which lies from 0 to 1.

    Parameters
    ----------
    true : array-like of shape (..., n_classes)
        The true prevalences p.
    estimated : array-like of shape (..., n_classes)
        The estimated prevalences q.

    Returns
    -------
    ndarray of shape (...)
        One error for each bag.
    """
    true, estimated = _pair(true, estimated)
    return np.abs(estimated - true).sum(axis=-1) / (2 * (1 - true.min(axis=-1)))


def csmf_accuracy(true: ArrayLike, estimated: ArrayLike) -> np.ndarray:
    """Accuracy of cause-specific mortality fractions: 1 − Σ |q − p| / (2 (1 − min p)). More is better.

    Parameters
    ----------
    true : array-like of shape (..., n_classes)
        The true prevalences p.
    estimated : array-like of shape (..., n_classes)
        The estimated prevalences q.

    Returns
    -------
    ndarray of shape (...)
        One value for each bag, from 0 to 1.
    """
    return 1 - nae(true, estimated)


def rae(true: ArrayLike, estimated: ArrayLike, eps: float | np.ndarray) -> np.ndarray:
    """Relative absolute error: Σ (|q − p| / p) / K, after smoothing p and q.

    Parameters
    ----------
    true : array-like of shape (..., n_classes)
        The true prevalences p.
    estimated : array-like of shape (..., n_classes)
        The estimated prevalences q.
    eps : float or ndarray
        The smoothing constant ε, usually 1 / (2 · bag size). p and q become (p + ε) / (1 + Kε) and (q + ε) / (1 + Kε).

    Returns
    -------
    ndarray of shape (...)
        One error for each bag.
    """
    true, estimated = _smoothed_pair(true, estimated, eps)
    return (np.abs(estimated - true) / true).mean(axis=-1)


def nrae(true: ArrayLike, estimated: ArrayLike, eps: float | np.ndarray) -> np.ndarray:
    """Normalised relative absolute error: Σ (|q − p| / p) / (K − 2 + 1 / min p) after smoothing, from 0 to 1.

    Parameters
    ----------
    true : array-like of shape (..., n_classes)
        The true prevalences p.
    estimated : array-like of shape (..., n_classes)
        The estimated prevalences q.
    eps : float or ndarray
        The smoothing constant ε, usually 1 / (2 · bag size). p and q become (p + ε) / (1 + Kε) and (q + ε) / (1 + Kε).

    Returns
    -------
    ndarray of shape (...)
        One error for each bag.
    """
    true, estimated = _smoothed_pair(true, estimated, eps)
    return (np.abs(estimated - true) / true).sum(axis=-1) / (true.shape[-1] - 2 + 1 / true.min(axis=-1))


def nmd(true: ArrayLike, estimated: ArrayLike) -> np.ndarray:
    """Normalised match distance, for ordered classes: Σ |Q − P| / (K − 1), where P and Q are cumulative shares.

    Parameters
    ----------
    true : array-like of shape (..., n_classes)
        The true prevalences p.
    estimated : array-like of shape (..., n_classes)
        The estimated prevalences q.

    Returns
    -------
    ndarray of shape (...)
        One error for each bag.
    """
    true, estimated = _pair(true, estimated)
    return np.abs(np.cumsum(estimated - true, axis=-1)[..., :-1]).mean(axis=-1)


def macro_weights(true: ArrayLike) -> np.ndarray:
    """Weights for bags, which turn the mean of their NMDs into LeQua 2024's macro-NMD.

    With the classes numbered from 1, a bag's mean class puts it in one of the bands [1, 2), ..., [K − 1, K). Each band
    counts alike. As in LeQua's script, an empty band adds 0, and a bag of the highest class alone is in no band.

    Parameters
    ----------
    true : array-like of shape (n_bags, n_classes)
        The true prevalences p.

    Returns
    -------
    ndarray of shape (n_bags,)
        One weight for each bag.
    """
    true = np.asarray(true, dtype=np.float64)
    n_bags, n_classes = true.shape
    bands = (true * np.arange(1, n_classes + 1)).sum(axis=1).astype(np.intp)
    in_a_band = (bands >= 1) & (bands < n_classes)
    return in_a_band * n_bags / ((n_classes - 1) * np.bincount(bands)[bands])


def kld(true: ArrayLike, estimated: ArrayLike, eps: float | np.ndarray) -> np.ndarray:
    """Kullback-Leibler divergence in nats: Σ p log(p / q), after smoothing p and q.

    Parameters
    ----------
    true : array-like of shape (..., n_classes)
        The true prevalences p.
    estimated : array-like of shape (..., n_classes)
        The estimated prevalences q.
    eps : float or ndarray
        The smoothing constant ε, usually 1 / (2 · bag size). p and q become (p + ε) / (1 + Kε) and (q + ε) / (1 + Kε).

    Returns
    -------
    ndarray of shape (...)
        One error for each bag.
    """
    true, estimated = _smoothed_pair(true, estimated, eps)
    return (true * np.log(true / estimated)).sum(axis=-1)


def nkld(true: ArrayLike, estimated: ArrayLike, eps: float | np.ndarray) -> np.ndarray:
    """Normalised Kullback-Leibler divergence: 2 sigmoid(KLD) − 1, which lies from 0 to 1.

    Parameters
    ----------
    true : array-like of shape (..., n_classes)
        The true prevalences p.
    estimated : array-like of shape (..., n_classes)
        The estimated prevalences q.
    eps : float or ndarray
        The smoothing constant ε, usually 1 / (2 · bag size). p and q become (p + ε) / (1 + Kε) and (q + ε) / (1 + Kε).

    Returns
    -------
    ndarray of shape (...)
        One error for each bag.
    """
    return np.tanh(kld(true, estimated, eps) / 2)


def weight_mse(true: ArrayLike, estimated: ArrayLike, train_prevalence: ArrayLike) -> np.ndarray:
    """Squared error of the importance weights: Σ (q / s − p / s)² / K.

    Parameters
    ----------
    true : array-like of shape (..., n_classes)
        The true prevalences p.
    estimated : array-like of shape (..., n_classes)
        The estimated prevalences q.
    train_prevalence : array-like of shape (n_classes,)
        The training prevalence s. Every entry must be positive.

    Returns
    -------
    ndarray of shape (...)
        One error for each bag.
    """
    true, estimated = _pair(true, estimated)
    train = np.asarray(train_prevalence, dtype=np.float64)
    if train.shape != true.shape[-1:] or not (train > 0).all():
        raise ValueError(
            f"weight MSE needs a positive training prevalence for each of {true.shape[-1]} classes, "
            f"got {train.tolist()}"
        )
    return np.square((estimated - true) / train).mean(axis=-1)


def calibration_error(labels: ArrayLike, posteriors: ArrayLike, n_bins: int = 10) -> float:
    """Top-label expected calibration error: Σ (rows in bin / rows) · |accuracy − mean confidence|, over the bins.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Each row's true class, as a column number of `posteriors`.
    posteriors : array-like of shape (n_rows, n_classes)
        The class probabilities.
    n_bins : int, default=10
        The number of bins (a, b] of equal width into which the rows are sorted by their largest posterior.

    Returns
    -------
    float
        The error, from 0 to 1.
    """
    labels = np.asarray(labels)
    posteriors = np.asarray(posteriors, dtype=np.float64)
    if posteriors.ndim != 2 or labels.shape != posteriors.shape[:1] or not labels.size:
        raise ValueError(f"expected a label for each row of posteriors, got shapes {labels.shape}, {posteriors.shape}")
    if labels.dtype.kind not in "iub" or labels.min() < 0 or labels.max() >= posteriors.shape[1]:
        raise ValueError(f"labels must be the posteriors' column numbers, from 0 to {posteriors.shape[1] - 1}")
    if not np.isfinite(posteriors).all():
        raise ValueError("posteriors hold NaN or infinity; check the classifier's output")
    if n_bins < 1:
        raise ValueError(f"n_bins must be at least 1, got {n_bins}")
    bins, confidence = _confidence_bins(posteriors, n_bins)
    gaps = np.bincount(bins, weights=confidence - (posteriors.argmax(axis=1) == labels))
    return float(np.abs(gaps).sum() / len(labels))


def reliability_bins(labels: np.ndarray, posteriors: np.ndarray, n_bins: int = 10) -> np.ndarray:
    """Tally the bins of `calibration_error`, for a reliability diagram.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Each row's true class, as a column number of `posteriors`.
    posteriors : array-like of shape (n_rows, n_classes)
        The class probabilities.
    n_bins : int, default=10
        The number of bins (a, b] of equal width into which the rows are sorted by their largest posterior.

    Returns
    -------
    ndarray of shape (n_bins, 3)
        For each bin: its number of rows, their summed confidence, and how many are classified correctly.
    """
    bins, confidence = _confidence_bins(posteriors, n_bins)
    weights = (np.ones(len(labels)), confidence, posteriors.argmax(axis=1) == labels)
    return np.column_stack([np.bincount(bins, weight, n_bins) for weight in weights])


def _confidence_bins(posteriors: np.ndarray, n_bins: int) -> tuple[np.ndarray, np.ndarray]:
    confidence = posteriors.max(axis=1)
    return np.searchsorted(np.arange(1, n_bins) / n_bins, confidence), confidence
