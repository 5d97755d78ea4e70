"""Errors of prevalence estimates, one value for each bag, and the calibration error of posteriors."""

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
    """Absolute error, averaged over the classes."""
    true, estimated = _pair(true, estimated)
    return np.abs(estimated - true).mean(axis=-1)


def se(true: ArrayLike, estimated: ArrayLike) -> np.ndarray:
    """Squared error, averaged over the classes."""
    true, estimated = _pair(true, estimated)
    return np.square(estimated - true).mean(axis=-1)


def nae(true: ArrayLike, estimated: ArrayLike) -> np.ndarray:
    """Absolute error as a share of the largest that this truth allows."""
    true, estimated = _pair(true, estimated)
    return np.abs(estimated - true).sum(axis=-1) / (2 * (1 - true.min(axis=-1)))


def rae(true: ArrayLike, estimated: ArrayLike, eps: float | np.ndarray) -> np.ndarray:
    """Absolute error relative to the truth, averaged over the classes, after smoothing both by `eps`."""
    true, estimated = _smoothed_pair(true, estimated, eps)
    return (np.abs(estimated - true) / true).mean(axis=-1)


def kld(true: ArrayLike, estimated: ArrayLike, eps: float | np.ndarray) -> np.ndarray:
    """Kullback-Leibler divergence KL(true || estimated) in nats, after smoothing both by `eps`."""
    true, estimated = _smoothed_pair(true, estimated, eps)
    return (true * np.log(true / estimated)).sum(axis=-1)


def nkld(true: ArrayLike, estimated: ArrayLike, eps: float | np.ndarray) -> np.ndarray:
    """KLD mapped to [0, 1) by 2 sigmoid(KLD) - 1."""
    return np.tanh(kld(true, estimated, eps) / 2)


def weight_mse(true: ArrayLike, estimated: ArrayLike, train_prevalence: ArrayLike) -> np.ndarray:
    """Squared error of the importance weights, prevalence / training prevalence, averaged over the classes."""
    true, estimated = _pair(true, estimated)
    train = np.asarray(train_prevalence, dtype=np.float64)
    if train.shape != true.shape[-1:] or not (train > 0).all():
        raise ValueError(
            f"weight MSE needs a positive training prevalence for each of {true.shape[-1]} classes, "
            f"got {train.tolist()}"
        )
    return np.square((estimated - true) / train).mean(axis=-1)


def calibration_error(labels: ArrayLike, posteriors: ArrayLike, n_bins: int = 10) -> float:
    """Top-label expected calibration error, over bins (a, b] of equal width. `labels` are column numbers."""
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
    """For each bin of `calibration_error`: its rows, their summed confidence, and how many are classified right."""
    bins, confidence = _confidence_bins(posteriors, n_bins)
    weights = (np.ones(len(labels)), confidence, posteriors.argmax(axis=1) == labels)
    return np.column_stack([np.bincount(bins, weight, n_bins) for weight in weights])


def _confidence_bins(posteriors: np.ndarray, n_bins: int) -> tuple[np.ndarray, np.ndarray]:
    confidence = posteriors.max(axis=1)
    return np.searchsorted(np.arange(1, n_bins) / n_bins, confidence), confidence
