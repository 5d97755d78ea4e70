"""Laplace's approximation for many small logistic regressions that differ in their last column."""

import numpy as np

from priorbench.core.kernels.adaptive.functions import logistic
from priorbench.core.kernels.runtime.jit import kernel

_MAX_STEPS = 60
_SETTLED = 1e-3  # twice the gain that a further Newton step promises


@kernel(fastmath=True)
def _log_posterior(
    columns: np.ndarray, signs: np.ndarray, weights: np.ndarray, priors: np.ndarray, coef: np.ndarray, work: np.ndarray
) -> float:
    """The log-likelihood less the prior's penalty. The rows' slopes and curvatures go to the first rows of `work`."""
    slopes = work[0]
    curvatures = work[1]
    total = 0.0
    for i in range(len(signs)):
        slopes[i] = 0.0
    for k in range(len(coef)):
        weight = coef[k]
        total -= 0.5 * priors[k] * weight * weight
        for i in range(len(signs)):
            slopes[i] += weight * columns[k, i]
    for i in range(len(signs)):
        misfit, loss = logistic(signs[i] * slopes[i])
        total -= weights[i] * loss
        slopes[i] = weights[i] * signs[i] * misfit
        curvatures[i] = weights[i] * misfit * (1.0 - misfit)
    return total


@kernel(fastmath=True)
def _newton_step(
    columns: np.ndarray, priors: np.ndarray, coef: np.ndarray, work: np.ndarray, factor: np.ndarray, step: np.ndarray
) -> float:
    """Write the Hessian's Cholesky `factor` and Newton's `step`, and return the gradient times that step."""
    size, n_rows = columns.shape
    slopes = work[0]
    curvatures = work[1]
    curved = work[2]
    decrement = 0.0
    for k in range(size):
        gradient = -priors[k] * coef[k]
        for i in range(n_rows):
            gradient += slopes[i] * columns[k, i]
            curved[i] = curvatures[i] * columns[k, i]
        for j in range(k + 1):
            entry = 0.0
            for i in range(n_rows):
                entry += curved[i] * columns[j, i]
            for m in range(j):
                entry -= factor[k, m] * factor[j, m]
            factor[k, j] = entry / factor[j, j] if j < k else np.sqrt(max(entry, 0.0) + priors[k])
        for j in range(k):
            gradient -= factor[k, j] * step[j]
        step[k] = gradient / factor[k, k]
        decrement += step[k] * step[k]
    for k in range(size - 1, -1, -1):
        for j in range(k + 1, size):
            step[k] -= factor[j, k] * step[j]
        step[k] /= factor[k, k]
    return decrement


@kernel(fastmath=True)
def fit_each(
    columns: np.ndarray,
    candidates: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    priors: np.ndarray,
    coefs: np.ndarray,
) -> np.ndarray:
    """Fit one regression for each row of `candidates`, which takes the place of the last row of `columns`.

    The weights have Gaussian priors of the precisions `priors`. Each row of `coefs` starts a fit, and ends as its mode.
    Returns two rows: the log evidence, and the posterior variance of the last weight.
    """
    size, n_rows = columns.shape
    found = np.empty((2, len(candidates)))
    work = np.empty((3, n_rows))
    factor = np.empty((size, size))
    step = np.empty(size)
    for c in range(len(candidates)):
        coef = coefs[c]
        for i in range(n_rows):
            columns[size - 1, i] = candidates[c, i]
        height = -np.inf
        decrement = 0.0
        for _ in range(_MAX_STEPS):
            trial = _log_posterior(columns, signs, weights, priors, coef, work)
            if trial < height:  # the step overshot
                for k in range(size):
                    step[k] *= 0.5
                    coef[k] -= step[k]
                continue
            height = trial
            decrement = _newton_step(columns, priors, coef, work, factor, step)
            for k in range(size):
                coef[k] += step[k]
            if decrement < _SETTLED:
                break
        found[0, c] = height + 0.5 * min(decrement, _SETTLED)
        for k in range(size):
            found[0, c] += np.log(np.sqrt(priors[k]) / factor[k, k])
        found[1, c] = 1.0 / factor[size - 1, size - 1] ** 2
    return found


@kernel(fastmath=True)
def surprises(signs: np.ndarray, weights: np.ndarray, logits: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """For each row of `moves`, how much more log-loss it adds to the logits than the loss's quadratic model says."""
    totals = np.zeros(len(moves))
    misfits = np.empty(len(signs))
    losses = np.empty(len(signs))
    for i in range(len(signs)):
        misfits[i], losses[i] = logistic(signs[i] * logits[i])
    for k in range(len(moves)):
        total = 0.0
        for i in range(len(signs)):
            move = signs[i] * moves[k, i]
            expected = losses[i] - misfits[i] * move * (1.0 - 0.5 * (1.0 - misfits[i]) * move)
            total += weights[i] * (logistic(signs[i] * logits[i] + move)[1] - expected)
        totals[k] = total
    return totals
