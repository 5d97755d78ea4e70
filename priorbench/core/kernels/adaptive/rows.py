"""The passes over rows of expectation propagation, and of the losses that join parts and classes."""

import numpy as np

from priorbench.core.kernels.adaptive.functions import decay, logistic
from priorbench.core.kernels.runtime.jit import kernel

PROBIT_FACTOR = np.pi / 8
_LEAST_FIT = 0.1


@kernel(fastmath=True)
def cavities(
    logits: np.ndarray, variances: np.ndarray, precisions: np.ndarray, pulls: np.ndarray, left_out: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Mean and variance of each logit once `left_out` of its own site is taken out of the posterior."""
    means = np.empty(len(logits))
    spreads = np.empty(len(logits))
    for i in range(len(logits)):
        variance = max(variances[i], 0.0)
        variance /= max(1.0 - left_out[i] * precisions[i] * variance, 1e-9)
        means[i] = logits[i] - variance * left_out[i] * (pulls[i] - precisions[i] * logits[i])
        spreads[i] = variance
    return means, spreads


@kernel(fastmath=True)
def move_sites(
    signs: np.ndarray, means: np.ndarray, variances: np.ndarray, step: float, precisions: np.ndarray, pulls: np.ndarray
) -> None:
    """Go `step` of the way to the Gaussian that moves each cavity N(mean, variance) as the row's label does."""
    for i in range(len(signs)):
        factor = 1.0 / np.sqrt(1.0 + PROBIT_FACTOR * variances[i])
        misfit, _ = logistic(signs[i] * factor * means[i])
        curvature = max(factor * factor * misfit * max(1.0 - misfit, _LEAST_FIT), 1e-12)
        room = 1.0 - variances[i] * curvature  # above 1 − 2/π
        precisions[i] = (1.0 - step) * precisions[i] + step * curvature / room
        pulls[i] = (1.0 - step) * pulls[i] + step * (signs[i] * factor * misfit + curvature * means[i]) / room


@kernel(fastmath=True)
def forecast_loss(signs: np.ndarray, weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> float:
    """Σ weight · −log sigmoid(sign · κ(variance) · mean). Each mean and variance is replaced by its derivative."""
    total = 0.0
    for i in range(len(signs)):
        factor = 1.0 / np.sqrt(1.0 + PROBIT_FACTOR * variances[i])
        misfit, loss = logistic(signs[i] * factor * means[i])
        slope = -weights[i] * signs[i] * misfit * factor
        total += weights[i] * loss
        variances[i] = -0.5 * PROBIT_FACTOR * factor * factor * means[i] * slope
        means[i] = slope
    return total


@kernel(fastmath=True)
def softmax_loss(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The weighted log-loss of scores that have a row for each class. Each is replaced by its derivative."""
    n_classes, n_rows = scores.shape
    tops = np.full(n_rows, -np.inf)
    totals = np.zeros(n_rows)
    loss = 0.0
    for k in range(n_classes):
        for i in range(n_rows):
            tops[i] = max(tops[i], scores[k, i])
    for i in range(n_rows):
        loss += weights[i] * (tops[i] - scores[labels[i], i])
    for k in range(n_classes):
        row = scores[k]
        for i in range(n_rows):
            row[i] = decay(tops[i] - row[i])
            totals[i] += row[i]
    for i in range(n_rows):
        loss += weights[i] * np.log(totals[i])
        totals[i] = weights[i] / totals[i]
    for k in range(n_classes):
        for i in range(n_rows):
            scores[k, i] *= totals[i]
    for i in range(n_rows):
        scores[labels[i], i] -= weights[i]
    return loss
