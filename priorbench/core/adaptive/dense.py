"""The dense part: a Gaussian prior of learnt variance on every weight, fitted by expectation propagation."""

from typing import Any

import numpy as np
from scipy.special import expit

from priorbench.core.adaptive.gaussian import Route, Solution
from priorbench.core.adaptive.problem import Part, Problem, moderation

# The prior deviation of a logit starts at the first, and has an exponential hyperprior with the second as its mean.
# Without a hyperprior it would grow for ever on separable data.
_FIRST_DEVIATION = 2.0
_TYPICAL_DEVIATION = 10.0
_DAMPING = 0.8


def site_terms(signs: np.ndarray, means: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Precision and pull of the Gaussian that moves each cavity N(mean, variance) as the row's label does."""
    factors = moderation(variances)
    misfits = expit(-signs * factors * means)
    curvatures = np.maximum(factors**2 * misfits * (1.0 - misfits), 1e-12)
    room = 1.0 - variances * curvatures  # above 1 − 2/π
    return curvatures / room, (signs * factors * misfits + curvatures * means) / room


def _cavities(solution: Solution, tau: np.ndarray, nu: np.ndarray, left_out: Any) -> tuple[np.ndarray, np.ndarray]:
    """m and v of each logit once its own site (τ, ν) is taken out of the posterior."""
    variances = np.maximum(solution.logit_variances, 0.0)
    variances = variances / np.maximum(1.0 - left_out * tau * variances, 1e-9)
    return solution.logits - variances * left_out * (nu - tau * solution.logits), variances


def _evidence_growth(solution: Solution, variance: float, n_columns: int) -> float:
    """The factor in s ← s (‖μ‖²/s + 1) / (γ + √(sD)/10)."""
    restraint = np.sqrt(variance * n_columns) / _TYPICAL_DEVIATION
    return (solution.squared_norm / variance + 1.0) / (solution.degrees_of_freedom + restraint)


def fit_dense(problem: Problem, route: Route) -> tuple[Part, float]:
    """The posterior, and the learnt prior variance of a weight."""
    design, signs, weights, left_out = problem.design, problem.signs, problem.weights, problem.left_out
    variance = _FIRST_DEVIATION**2 / design.n_columns
    cavity_means = np.full(design.n_rows, problem.base_logit)
    precisions, pulls = site_terms(signs, cavity_means, np.zeros(design.n_rows))
    forecasts, damping, last_change = np.full(design.n_rows, np.inf), _DAMPING, np.zeros(design.n_rows)

    for iteration in range(problem.max_iter):
        solution = route.solve(weights * precisions, weights * pulls, variance)
        cavity_means, cavity_variances = _cavities(solution, precisions, pulls, left_out)
        previous, forecasts = forecasts, moderation(cavity_variances) * cavity_means
        change, relevance = forecasts - previous, weights * precisions / (weights @ precisions)
        converged = bool(np.sqrt(relevance @ change**2) < 5.0 * problem.tol * damping)
        if converged or iteration == problem.max_iter - 1:
            break
        if iteration > 0:
            overshot = relevance @ (change * last_change) < -0.5 * (relevance @ last_change**2)
            damping, last_change = 0.5 * damping if overshot else min(1.2 * damping, _DAMPING), change

        new_precisions, new_pulls = site_terms(signs, cavity_means, cavity_variances)
        precisions += damping * (new_precisions - precisions)
        pulls += damping * (new_pulls - pulls)
        variance *= _evidence_growth(solution, variance, design.n_columns) ** (damping / _DAMPING)

    mean, variances = route.weights()
    # Correlated weights cancel in a logit, so their variances are scaled to add up to what the rows were given.
    level = np.average(cavity_variances, weights=weights)
    intercept_variance = min(1.0 / (weights @ precisions), level)
    spread = variances * (level - intercept_variance) / variances.sum()
    part = Part(mean, variances, solution.logits, cavity_means, cavity_variances, spread, intercept_variance, converged)
    return part, variance
