"""Coordinate ascent for logistic regression under a spike-and-slab prior."""

import numpy as np

from priorbench.core.kernels.adaptive.functions import normal
from priorbench.core.kernels.runtime.jit import kernel

# Rows of the array that holds the factorised posterior, one column a feature.
PRECISION, PULL, CENTRE, MEAN, VARIANCE, INCLUSION = range(6)
_NEVER = -1e3  # a log-probability

# Three normal distribution functions that add up to the sigmoid within 5e-5. Their Gaussian expectations are exact,
# where a quadrature misses the sigmoid's bend once a logit's deviation is large, as on separable data.
_MIXTURE_SHARES = np.array([0.25201, 0.58522, 0.16277])
_MIXTURE_VARIANCES = np.array([0.90793, 0.57778, 0.36403]) ** -2.0


@kernel(fastmath=True)
def expected_likelihood(
    signs: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    slopes: np.ndarray,
    curvatures: np.ndarray,
) -> float:
    """Σ weight · E log sigmoid(sign · logit) for Gaussian logits, with each row's first and minus second derivative."""
    total = 0.0
    for i in range(len(signs)):
        slopes[i] = 0.0
        curvatures[i] = 0.0
    for k in range(len(_MIXTURE_SHARES)):
        share = _MIXTURE_SHARES[k]
        own_variance = _MIXTURE_VARIANCES[k]
        for i in range(len(signs)):
            margin = signs[i] * means[i]
            deviation = np.sqrt(max(variances[i], 0.0) + own_variance)
            tail, density = normal(margin / deviation)
            total += share * weights[i] * (margin * tail - deviation * density)
            slopes[i] += share * weights[i] * signs[i] * tail
            curvatures[i] += share * weights[i] * max(density / deviation, 1e-12)
    return total


@kernel(fastmath=True, inline=True)
def _tilted_prior(precision: float, pull: float, slab: float, log_slab: float, log_spike: float) -> tuple:
    """Mean, variance and inclusion of the prior times exp(Bw − Aw²/2), and its normaliser as exp(top) · mass."""
    slab_variance = slab / (1.0 + slab * precision)
    slab_mean = pull * slab_variance
    exponent = log_slab + 0.5 * pull * slab_mean
    top = max(exponent, log_spike)
    ratio = np.exp(-abs(exponent - log_spike))
    spike_mass = ratio if exponent > log_spike else 1.0
    slab_mass = (1.0 if exponent > log_spike else ratio) * np.sqrt(slab_variance / slab)
    inclusion = slab_mass / (spike_mass + slab_mass)
    mean = inclusion * slab_mean
    variance = inclusion * (slab_variance + (1.0 - inclusion) * slab_mean * slab_mean)
    return mean, variance, inclusion, top, spike_mass + slab_mass


@kernel(fastmath=True)
def sweep(
    table: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    slopes: np.ndarray,
    curvatures: np.ndarray,
    share: float,
    slab: float,
    covariate_variances: np.ndarray,
    step: float,
    posterior: np.ndarray,
    logits: np.ndarray,
    spreads: np.ndarray,
) -> float:
    """Update each feature in turn under a quadratic model of the likelihood, and return Σ KL(q_j ‖ prior).

    The prior is N(0, `slab`) with probability `share`, and otherwise 0. q_j is the prior times
    exp(PULL·w − PRECISION·w²/2); a `step` below 1 damps both terms. The intercept follows each move.
    The first columns are always included, with the prior variances `covariate_variances`.
    `posterior` and `logits` are updated, and the logits' variances are added to `spreads`.
    """
    n_rows = len(logits)
    moved = np.zeros(n_rows)  # the change of each logit is moved[i] + shift
    log_spike = np.log1p(-share)
    log_slab = np.log(share)
    total_slope = 0.0
    total_curvature = 0.0
    for i in range(n_rows):
        total_slope += slopes[i]
        total_curvature += curvatures[i]
    residuals = slopes.copy()
    shift = step * total_slope / total_curvature
    total_residual = total_slope
    common_spread = 0.0
    divergence = 0.0

    for j in range(len(table)):
        x = values[table[j, 0] : table[j, 0] + table[j, 2]]
        at = rows[table[j, 1] :]
        first = 0.0
        second = 0.0
        gradient = 0.0
        if len(x) == n_rows:
            for i in range(n_rows):
                first += curvatures[i] * x[i]
                second += curvatures[i] * x[i] * x[i]
                gradient += residuals[i] * x[i]
        else:
            for k in range(len(x)):
                first += curvatures[at[k]] * x[k]
                second += curvatures[at[k]] * x[k] * x[k]
                gradient += residuals[at[k]] * x[k]
        # A = Σ c (x − centre)² and B = A E[w] + Σ r (x − centre)
        centre = first / total_curvature
        precision = max(second - first * centre, 0.0)
        pull = precision * posterior[MEAN, j] + gradient - centre * total_residual
        precision = posterior[PRECISION, j] + step * (precision - posterior[PRECISION, j])
        pull = posterior[PULL, j] + step * (pull - posterior[PULL, j])
        centre = posterior[CENTRE, j] + step * (centre - posterior[CENTRE, j])

        prior = (covariate_variances[j], 0.0, _NEVER) if j < len(covariate_variances) else (slab, log_slab, log_spike)
        mean, variance, inclusion, top, mass = _tilted_prior(precision, pull, prior[0], prior[1], prior[2])
        divergence += pull * mean - 0.5 * precision * (variance + mean * mean) - top - np.log(mass)

        change = mean - posterior[MEAN, j]
        if len(x) == n_rows:
            for i in range(n_rows):
                moved[i] += change * x[i]
                residuals[i] -= change * x[i] * curvatures[i]
                spreads[i] += variance * (x[i] - centre) * (x[i] - centre)
        else:
            common_spread += variance * centre * centre
            for k in range(len(x)):
                moved[at[k]] += change * x[k]
                residuals[at[k]] -= change * x[k] * curvatures[at[k]]
                spreads[at[k]] += variance * x[k] * (x[k] - 2.0 * centre)
        total_residual -= change * first
        shift -= change * first / total_curvature
        posterior[PRECISION, j] = precision
        posterior[PULL, j] = pull
        posterior[CENTRE, j] = centre
        posterior[MEAN, j] = mean
        posterior[VARIANCE, j] = variance
        posterior[INCLUSION, j] = inclusion

    for i in range(n_rows):
        logits[i] += moved[i] + shift
        spreads[i] += common_spread
    return divergence
