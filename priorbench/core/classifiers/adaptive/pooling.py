"""Weighs the parts, and then the classes, by how well they predict rows that were left out.

The dense part's leave-one-out logits are its cavities. So are the focused part's, but each fifth of the rows gets its
prior from the others. The sparse part's are fᵢ − vᵢgᵢ, where vᵢ is the logit's variance without the row.

Positive multipliers and a shift minimise the log-loss of their sum. The sparse part chose its features on all rows,
which flatters it, so a Gaussian prior holds the multipliers near 0.3 (sparse) and 0.7 (dense). With a focused part it
holds them near 0, 0.5 and 0.5, and the sparse multiplier also costs log D.

With K classes, each is fitted against the rest. A K × K matrix, shrunk towards the identity and fitted on the
leave-one-out logits, turns these into the logits of a softmax.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from priorbench.core.classifiers.adaptive.problem import COVARIATE_VARIANCE, Part, Problem, moderation
from priorbench.core.kernels.adaptive.rows import forecast_loss, softmax_loss

# Gaussian priors around these multipliers (sparse, dense, focused), no shift, and unmixed classes. They lean away from
# the sparse part because it chose its features on all rows, which flatters its leave-one-out logits.
_EXPECTED = {2: (0.3, 0.7, 0.0), 3: (0.0, 0.5, 0.5, 0.0)}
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
    """Penalised log-loss and its gradient at (the parts' multipliers, shift). `logits` are less the base."""
    multipliers = point[:-1]
    shift = point[-1]
    variance = multipliers @ variances / multipliers.sum()
    slopes = multipliers @ logits + (problem.base_logit + shift)
    by_variance = variance.copy()
    loss = forecast_loss(problem.signs, problem.weights, slopes, by_variance)
    gradient = logits @ slopes + (variances @ by_variance - variance @ by_variance) / multipliers.sum()
    offsets = point - _EXPECTED[len(multipliers)]
    penalties = offsets * np.append(np.full(len(multipliers), _PART_PRECISION), _SHIFT_PRECISION)
    if len(multipliers) == 3:
        # With more features than rows, some feature fits by chance. The sparse part pays log(features) for that.
        price = np.log(problem.design.n_columns)
        loss += price * multipliers[0]
        gradient[0] += price
    return loss + 0.5 * offsets @ penalties, np.append(gradient, slopes.sum()) + penalties


def pool_parts(problem: Problem, parts: list[Part]) -> Pool:
    """Weigh the parts by their leave-one-out log-loss. `parts` are the sparse, the dense and perhaps the focused."""
    logits = np.array([part.loo_logits for part in parts]) - problem.base_logit
    variances = np.array([part.loo_variances for part in parts])
    bounds = [(1e-3, None)] * len(parts) + [(None, None)]
    start = np.array(_EXPECTED[len(parts)])
    options = {"ftol": 1e-13, "gtol": 1e-7}
    point = minimize(
        pooling_loss, start, (problem, logits, variances), "L-BFGS-B", True, bounds=bounds, options=options
    ).x
    return Pool(point[:-1] / point[:-1].sum(), point[:-1].sum(), point[-1])


def refit_covariates(problem: Problem, logits: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give back to the covariates what the multipliers took. Returns the changes of their weights and of the logits."""
    columns = problem.design.take(slice(problem.n_covariates)).unpacked()
    columns -= np.average(columns, axis=1, weights=problem.weights)[:, None]

    def loss(changes: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = logits + changes @ columns
        value = forecast_loss(problem.signs, problem.weights, slopes, variances.copy())
        return value + 0.5 * changes @ changes / COVARIATE_VARIANCE, columns @ slopes + changes / COVARIATE_VARIANCE

    changes = minimize(loss, np.zeros(len(columns)), method="L-BFGS-B", jac=True).x
    return changes, changes @ columns


def mixing_loss(
    point: np.ndarray, inputs: np.ndarray, labels: np.ndarray, weights: np.ndarray, whitener: np.ndarray
) -> tuple:
    """Penalised softmax log-loss and its gradient, for the matrix [I 0] + point × whitener on (logits, 1)."""
    offsets = point.reshape(len(inputs) - 1, -1) @ whitener
    slopes = (offsets + np.eye(*offsets.shape)) @ inputs
    loss = softmax_loss(slopes, labels, weights) + 0.5 * _MIXING_PRECISION * (offsets**2).sum()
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
    options = {"ftol": 1e-5, "maxcor": 20}
    point = minimize(mixing_loss, start, (inputs, labels, weights, whitener), "L-BFGS-B", True, options=options).x
    return (np.eye(n_classes, n_classes + 1) + point.reshape(n_classes, -1) @ whitener) * scales
