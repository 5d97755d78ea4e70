"""The dense part: a Gaussian prior of learnt variance on every weight, fitted by expectation propagation.

The prior is w ~ N(0, sI), where s is the `variance`. Each row's likelihood is replaced with a site
exp(νᵢfᵢ − τᵢfᵢ²/2), whose τ are the `precisions` and ν the `pulls`. That makes the posterior Gaussian:

    Σ = (XᵀTX + I/s)⁻¹        μ = ΣXᵀν

T is the diagonal of τ, and centring X by τ integrates b out. Taking a row's site out again leaves its cavity N(m, v),
which is what the other rows say of its logit. The likelihood's mean over the cavity is about sigmoid(yκm), so matching
the mean and variance of cavity × likelihood gives

    g = yκ sigmoid(−yκm)        h = κ² sigmoid(κm) sigmoid(−κm)
    τ = h / (1 − vh)            ν = (g + hm) / (1 − vh)

All sites move at once, damped, and the first cavities are the prior. In h, sigmoid(yκm) counts as at least 0.1, or a
row that is far on the wrong side would pull with no curvature to hold the step, and the fit would run away.

The evidence is stationary in s where ‖μ‖²/s equals the `degrees_of_freedom` γ = Σ τᵢ xᵢᵀΣxᵢ. On separable data s
would grow for ever, so √(sD) has an exponential hyperprior of mean 10:

    s ← s (‖μ‖²/s + 1) / (γ + √(sD)/10)

The fit stops when the cavities' forecasts κm and the variance hardly move. The forecasts alone would not show a change
of scale, since κ undoes it.
"""

from dataclasses import dataclass, replace

import numpy as np

from priorbench.core.classifiers.adaptive.gaussian import Route, Solution
from priorbench.core.classifiers.adaptive.problem import Part, Problem, moderation
from priorbench.core.kernels.adaptive.rows import cavities, move_sites

# The prior deviation of a logit starts at the first, and has an exponential hyperprior with the second as its mean.
# Without a hyperprior it would grow for ever on separable data.
_FIRST_DEVIATION = 5.0
_TYPICAL_DEVIATION = 10.0
_SETTLED_FORECASTS = 20.0  # times tol
_SETTLED_GROWTH = 1.5


@dataclass(frozen=True)
class Sites:
    """The Gaussians that stand in for each row at weight 1, and the prior variance of a weight that goes with them."""

    precisions: np.ndarray
    pulls: np.ndarray
    variance: float

    def solve(self, route: Route, weights: np.ndarray) -> Solution:
        return route.solve(weights * self.precisions, weights * self.pulls, self.variance)

    def cavities(self, solution: Solution, left_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return cavities(solution.logits, solution.logit_variances, self.precisions, self.pulls, left_out)

    def part(self, problem: Problem, solution: Solution, mean: np.ndarray, variances: np.ndarray) -> Part:
        loo_logits, loo_variances = self.cavities(solution, problem.weights)
        # Correlated weights cancel in a logit, so their variances are scaled to add up to what the rows were given.
        level = np.average(loo_variances, weights=problem.weights)
        intercept_variance = min(1.0 / (problem.weights @ self.precisions), level)
        spread = problem.spread(variances, level - intercept_variance)
        return Part(mean, variances, solution.logits, loo_logits, loo_variances, spread, intercept_variance, True)


def _evidence_growth(solution: Solution, variance: float, n_columns: int) -> float:
    """Return the factor in the update s ← s (‖μ‖²/s + 1) / (γ + √(sD)/10) of the prior variance s.

    μ is the mean of the weights, γ the degrees of freedom, and D the number of columns.
    """
    restraint = np.sqrt(variance * n_columns) / _TYPICAL_DEVIATION
    return (solution.squared_norm / variance + 1.0) / (solution.degrees_of_freedom + restraint)


def fit_dense(problem: Problem, route: Route) -> tuple[Part, Sites]:
    design = problem.design
    signs = problem.signs
    weights = problem.weights
    precisions, pulls, last_change = np.zeros((3, design.n_rows))
    prior = np.full(design.n_rows, problem.base_logit), np.full(design.n_rows, _FIRST_DEVIATION**2)
    move_sites(signs, *prior, 1.0, precisions, pulls)
    sites = Sites(precisions, pulls, _FIRST_DEVIATION**2 / design.n_columns)
    forecasts = np.full(design.n_rows, np.inf)
    left_out = np.minimum(weights, 1.0)  # taking out all of a heavy row would make its site swing
    damping = 1.0

    for iteration in range(problem.max_iter):
        solution = sites.solve(route, weights)
        cavity_means, cavity_variances = sites.cavities(solution, left_out)
        previous = forecasts
        kappas = moderation(cavity_variances)
        forecasts = kappas * cavity_means
        change = forecasts - previous
        relevance = weights * precisions / (weights @ precisions)
        growth = _evidence_growth(solution, sites.variance, design.n_columns)
        # A logit that is uncertain anyway needs less precision. On separable data it would only go on growing.
        is_still = np.sqrt(relevance @ (change * kappas) ** 2) < _SETTLED_FORECASTS * problem.tol * damping
        converged = bool(is_still and 1.0 / _SETTLED_GROWTH < growth < _SETTLED_GROWTH)
        if converged or iteration == problem.max_iter - 1:
            break
        if iteration > 0:
            overshot = relevance @ (change * last_change) < -0.5 * (relevance @ last_change**2)
            damping = 0.5 * damping if overshot else min(1.2 * damping, 1.0)
            last_change = change

        move_sites(signs, cavity_means, cavity_variances, damping, precisions, pulls)
        sites = Sites(precisions, pulls, sites.variance * growth**damping)

    mean, variances = route.weights()
    part = sites.part(problem, solution, mean * problem.widths, variances * problem.widths**2)
    for held in problem.folds:
        part.loo_logits[held] = sites.solve(route, problem.without(held)).logits[held]
    return replace(part, converged=converged), sites
