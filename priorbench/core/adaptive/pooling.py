"""Weighs the two parts, and then the classes, by how well they predict rows that were left out."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from priorbench.core.adaptive.problem import PROBIT_FACTOR, Part, Problem, moderation

# Gaussian priors around these multipliers, no shift, and unmixed classes. They lean to the dense part because the
# sparse part chose its features on all rows, which flatters its leave-one-out logits.
_EXPECTED = (0.3, 0.7, 0.0)
_PART_PRECISION = 4.0
_SHIFT_PRECISION = 4.0
_MIXING_PRECISION = 20.0


@dataclass(frozen=True)
class Pool:
    """logit = base + gain · (shares · the parts' logits − base) + shift, with the shares' mean of their variances."""

    shares: np.ndarray
    gain: float
    shift: float


def pooling_loss(point: np.ndarray, problem: Problem, logits: np.ndarray, variances: np.ndarray) -> tuple:
    """Penalised log-loss and its gradient at (the two parts' multipliers, shift). `logits` are less the base."""
    multipliers, shift = point[:2], point[2]
    variance = multipliers @ variances / multipliers.sum()
    factors = moderation(variance)
    scores = factors * (multipliers @ logits + problem.base_logit + shift)
    slopes = -problem.weights * problem.signs * expit(-problem.signs * scores)
    by_variance = -0.5 * PROBIT_FACTOR * factors**2 * scores * slopes
    gradient = logits @ (factors * slopes) + (variances - variance) @ by_variance / multipliers.sum()
    offsets = point - _EXPECTED
    penalties = offsets * (_PART_PRECISION, _PART_PRECISION, _SHIFT_PRECISION)
    loss = 0.5 * offsets @ penalties - problem.weights @ log_expit(problem.signs * scores)
    return loss, np.append(gradient, factors @ slopes) + penalties


def pool_parts(problem: Problem, sparse: Part, dense: Part) -> Pool:
    logits = np.array([sparse.loo_logits, dense.loo_logits]) - problem.base_logit
    variances = np.array([sparse.loo_variances, dense.loo_variances])
    bounds = [(1e-3, None), (1e-3, None), (None, None)]
    options = {"ftol": 1e-13, "gtol": 1e-7}
    point = minimize(
        pooling_loss, _EXPECTED, (problem, logits, variances), "L-BFGS-B", True, bounds=bounds, options=options
    ).x
    return Pool(point[:2] / point[:2].sum(), point[:2].sum(), point[2])


def mixing_loss(
    point: np.ndarray, inputs: np.ndarray, labels: np.ndarray, weights: np.ndarray, whitener: np.ndarray
) -> tuple:
    """Penalised softmax log-loss and its gradient, for the matrix [I 0] + point × whitener on (logits, 1)."""
    offsets = point.reshape(len(inputs) - 1, -1) @ whitener
    scores = offsets @ inputs + inputs[:-1]
    scores -= scores.max(axis=0)
    slopes, truths = np.exp(scores), (labels, np.arange(len(labels)))
    totals = slopes.sum(axis=0)
    loss = weights @ (np.log(totals) - scores[truths]) + 0.5 * _MIXING_PRECISION * (offsets**2).sum()
    slopes *= weights / totals
    slopes[truths] -= weights
    return loss, ((slopes @ inputs.T + _MIXING_PRECISION * offsets) @ whitener.T).ravel()


def mix_classes(logits: np.ndarray, variances: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The (K, K + 1) matrix that turns K one-against-the-rest logits, and a 1, into the logits of a softmax."""
    n_classes = len(logits)
    # Predictions share one variance, so each class's logits are first scaled as its own variance would scale them.
    common = moderation(variances.mean(axis=0))
    scales = np.append(moderation(variances) @ weights / (common @ weights), 1.0)
    inputs = np.vstack([logits, np.ones(len(labels))]) * scales[:, None] * common
    # The logits are strongly correlated; the search is several times shorter in whitened coordinates.
    curvature = (inputs * weights) @ inputs.T / (4 * n_classes) + _MIXING_PRECISION * np.eye(n_classes + 1)
    whitener = np.linalg.inv(np.linalg.cholesky(curvature))
    start = np.zeros(n_classes * (n_classes + 1))
    options = {"ftol": 1e-6, "maxcor": 20}
    point = minimize(mixing_loss, start, (inputs, labels, weights, whitener), "L-BFGS-B", True, options=options).x
    return (np.eye(n_classes, n_classes + 1) + point.reshape(n_classes, -1) @ whitener) * scales
