"""The sparse part: a spike-and-slab prior of learnt share and width, fitted by coordinate ascent on the ELBO.

A weight is N(0, u) with probability ρ, and otherwise 0; u is the `slab` and ρ the `share`. The posterior factorises,
and the fit maximises

    ELBO = Σ E log sigmoid(yᵢfᵢ) − Σ KL(qⱼ ‖ prior) + the intercept's entropy + log p(ρ, u)

Each fᵢ is taken as Gaussian. Three normal distribution functions stand in for the sigmoid, so the expectation has a
closed form, as do its `slopes` gᵢ and `curvatures` cᵢ in fᵢ's mean. Under that quadratic model, the best qⱼ is the
prior times exp(Bw − Aw²/2), with the `precision` A and the `pull` B. With column j centred by c, and the `residuals`
rᵢ = gᵢ − cᵢ × (fᵢ's move so far in this sweep):

    A = Σ cᵢxᵢⱼ²                B = A E[wⱼ] + Σ rᵢxᵢⱼ
    σⱼ² = u / (1 + uA)          μⱼ = Bσⱼ²
    logit πⱼ = logit ρ + ½ log(σⱼ²/u) + ½ μⱼ²/σⱼ²

The weight is then N(μⱼ, σⱼ²), the `slab_mean` and `slab_variance`, with the `inclusion` probability πⱼ. After a sweep
the prior is learnt from all features together. Its hyperprior acts as a few imaginary features, with an exponential
tail on √u:

    ρ = (Σπⱼ + 0.1) / (D + 1.1)
    u^(3/2) / 3 + (Σπⱼ + 1) u = Σ E[wⱼ²] + 1

The first sweep starts from the dense part, largest weights first. A sweep that lowers the ELBO is retried at half the
step, and the fit stops when a full step gains less than `tol` × √rows. If it stalls, it also starts from zero, and
keeps the higher ELBO. If included features correlate above 0.95, it likewise tries their whole weight on the first.

A factorised σⱼ² is too small beside correlated neighbours, so for the features with πⱼ > 0.1 (at most 500) it is
corrected to the diagonal of their joint covariance.

Covariates come first, and have a wide Gaussian prior of their own.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from priorbench.core.classifiers.adaptive.design import Design
from priorbench.core.classifiers.adaptive.gaussian import inverse_root
from priorbench.core.classifiers.adaptive.problem import COVARIATE_VARIANCE, Part, Problem
from priorbench.core.kernels.adaptive.sweep import (
    INCLUSION,
    MEAN,
    PRECISION,
    PULL,
    VARIANCE,
    expected_likelihood,
    sweep,
)

# The hyperprior, as imaginary features: in the spike, in the slab, and of weight ±1 for the slab's width.
_SPIKE_COUNT = 1.0
_SLAB_COUNT = 0.1
_WIDTH_COUNT = 1.0
# The slab's deviation also has an exponential tail of this mean, without which it runs away on separable data.
_TYPICAL_WIDTH = 3.0
_SMALLEST_STEP = 2.0**-12
_MOST_CORRECTED = 500
_NEAR_COPY = 0.95  # a correlation


@dataclass(frozen=True)
class SparsePart(Part):
    """Weight j is N(slab_mean_j, slab_variance_j) with probability inclusion_j, and otherwise 0."""

    inclusion: np.ndarray
    slab_mean: np.ndarray
    slab_variance: np.ndarray
    elbo: np.ndarray


class _Shared(NamedTuple):
    """What all features have in common: the prior, and the intercept's posterior precision."""

    share: float
    slab: float
    intercept_precision: float


@dataclass(frozen=True)
class _State:
    posterior: np.ndarray
    logits: np.ndarray
    spreads: np.ndarray
    slopes: np.ndarray
    curvatures: np.ndarray
    shared: _Shared
    elbo: float


@dataclass(frozen=True)
class _Ascent:
    state: _State
    history: list[float]
    converged: bool


def _ascend(problem: Problem, ordered: Design, mean: np.ndarray, logits: np.ndarray, spreads: np.ndarray) -> _Ascent:
    total_weight = problem.weights.sum()
    posterior = np.zeros((6, ordered.n_columns))
    posterior[MEAN] = mean
    shared = _Shared(min(0.5, np.sqrt(total_weight) / ordered.n_columns), 1.0, 1.0)
    state = _evaluate(problem, posterior, logits, spreads, shared, -np.inf)
    state = _advance(problem, ordered, state, shared._replace(intercept_precision=state.curvatures.sum()), 1.0)

    threshold = problem.tol * np.sqrt(total_weight)
    step = 1.0
    history = [state.elbo]
    converged = False
    while len(history) < problem.max_iter and not converged and step > _SMALLEST_STEP:
        # Everything is damped, so that a short step stays near the state.
        shared = _Shared(
            *np.power(state.shared, 1.0 - step)
            * np.power(_best_shared(state.posterior[:, problem.n_covariates :], state.curvatures), step)
        )
        trial = _advance(problem, ordered, state, shared, step)
        gain = trial.elbo - state.elbo
        converged = bool(abs(gain) < threshold * step)
        if gain >= 0.0:
            state = trial
            step = min(1.25 * step, 1.0)
            history.append(state.elbo)
        else:  # the quadratic model overshot
            step *= 0.5
    return _Ascent(state, history, converged)


def fit_sparse(problem: Problem, start: Part) -> SparsePart:
    """Start from the dense part's weights, and visit the largest of them first."""
    design = problem.design
    # Rounded, so that features which tie keep their order whatever their units.
    is_covariate = np.arange(design.n_columns) < problem.n_covariates
    order = np.lexsort((-np.round(np.abs(start.mean), 9), ~is_covariate))
    ordered = design.take(order)
    ascent = _ascend(problem, ordered, start.mean[order], start.logits, start.loo_variances)
    if not ascent.converged:
        # Rows that the dense part separates have no curvature, so a sweep can land where no step recovers.
        flat = np.full(design.n_rows, problem.base_logit)
        from_zero = _ascend(problem, ordered, np.zeros(design.n_columns), flat, np.zeros(design.n_rows))
        ascent = max(ascent, from_zero, key=lambda one: one.state.elbo)
    ascent = _without_near_copies(problem, ordered, ascent)

    state = ascent.state
    posterior = state.posterior[:, np.argsort(order)]
    slab = np.where(is_covariate, COVARIATE_VARIANCE, state.shared.slab)
    inclusion = posterior[INCLUSION]
    slab_variance = slab / (1.0 + slab * posterior[PRECISION])
    slab_mean = posterior[PULL] * slab_variance
    # A row's influence on its own logit is at most doubled: beyond that the Gaussian argument fails.
    loo_variances = state.spreads / np.maximum(1.0 - state.spreads * state.curvatures, 0.5)
    # Each row's curvature is discounted by its own uncertainty; without that, 95% intervals hold about 92% of weights.
    informative = state.curvatures / (1.0 + state.curvatures * loo_variances)
    slab_variance = _with_correlations(design, informative, slab, inclusion, slab_variance)
    level = np.average(loo_variances, weights=problem.weights)
    intercept_variance = min(1.0 / state.curvatures.sum(), level)
    return SparsePart(
        mean=posterior[MEAN],
        variance=inclusion * (slab_variance + (1.0 - inclusion) * slab_mean**2),
        logits=state.logits,
        loo_logits=state.logits - loo_variances * state.slopes,
        loo_variances=loo_variances,
        spread=problem.spread(posterior[VARIANCE], level - intercept_variance),
        intercept_variance=intercept_variance,
        converged=ascent.converged,
        inclusion=inclusion,
        slab_mean=slab_mean,
        slab_variance=slab_variance,
        elbo=np.array(ascent.history),
    )


def _without_near_copies(problem: Problem, ordered: Design, ascent: _Ascent) -> _Ascent:
    """Move a weight that near-copies share onto the first of them, and keep the result if its ELBO is higher.

    Coordinate ascent cannot make that move, because it changes one feature at a time.
    """
    state = ascent.state
    included = np.flatnonzero(state.posterior[INCLUSION] > 0.5)[problem.n_covariates :][:_MOST_CORRECTED]
    if len(included) < 2:
        return ascent
    correlations = ordered.take(included).scatter(problem.weights) / problem.weights.sum()
    mean = state.posterior[MEAN].copy()
    is_left = np.ones(len(included), dtype=bool)
    for first, copy in np.argwhere(np.triu(np.abs(correlations) > _NEAR_COPY, 1)):
        if is_left[first] and is_left[copy]:
            mean[included[first]] += correlations[first, copy] * mean[included[copy]]
            mean[included[copy]] = 0.0
            is_left[copy] = False
    if is_left.all():
        return ascent
    moves = ordered.times(mean - state.posterior[MEAN])
    logits = state.logits + moves - np.average(moves, weights=state.curvatures)
    return max(ascent, _ascend(problem, ordered, mean, logits, state.spreads), key=lambda one: one.state.elbo)


def _advance(problem: Problem, ordered: Design, state: _State, shared: _Shared, step: float) -> _State:
    posterior = state.posterior.copy()
    logits = state.logits.copy()
    share = shared.share
    slab = shared.slab
    intercept_variance = 1.0 / shared.intercept_precision
    spreads = np.full(len(logits), intercept_variance)
    prior = share, slab, np.full(problem.n_covariates, COVARIATE_VARIANCE)
    divergence = sweep(*ordered.arrays, state.slopes, state.curvatures, *prior, step, posterior, logits, spreads)
    entropy = 0.5 * np.log(2.0 * np.pi * np.e * intercept_variance)
    hyperprior = _SPIKE_COUNT * np.log1p(-share) + _SLAB_COUNT * np.log(share)
    hyperprior -= 0.5 * _WIDTH_COUNT * (np.log(slab) + 1.0 / slab) + np.sqrt(slab) / _TYPICAL_WIDTH
    return _evaluate(problem, posterior, logits, spreads, shared, entropy + hyperprior - divergence)


def _evaluate(
    problem: Problem,
    posterior: np.ndarray,
    logits: np.ndarray,
    spreads: np.ndarray,
    shared: _Shared,
    other_terms: float,
) -> _State:
    slopes, curvatures = np.empty((2, len(logits)))
    likelihood = expected_likelihood(problem.signs, problem.weights, logits, spreads, slopes, curvatures)
    return _State(posterior, logits, spreads, slopes, curvatures, shared, likelihood + other_terms)


def _best_shared(posterior: np.ndarray, curvatures: np.ndarray) -> _Shared:
    """The values that maximise the ELBO for this posterior of the weights."""
    included = posterior[INCLUSION].sum()
    energy = (posterior[MEAN] ** 2 + posterior[VARIANCE]).sum()
    share = (included + _SLAB_COUNT) / (posterior.shape[1] + _SLAB_COUNT + _SPIKE_COUNT)
    count = float(included) + _WIDTH_COUNT
    energy = float(energy) + _WIDTH_COUNT
    width = (energy / count) ** 0.5
    for _ in range(20):  # Newton's method, from above the one positive root of a convex cubic
        excess = width**3 / _TYPICAL_WIDTH + count * width**2 - energy
        step = excess / (3.0 * width**2 / _TYPICAL_WIDTH + 2.0 * count * width)
        width -= step
        if step < 1e-9 * width:  # the next would be below rounding
            break
    return _Shared(share, width**2, curvatures.sum())


def _with_correlations(
    design: Design, curvatures: np.ndarray, slab: np.ndarray, inclusion: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """Correct the variances of the likely features for their correlations.

    A factorised posterior gives each variance as if the other weights were known.
    """
    selected = np.flatnonzero(inclusion > 0.1)
    selected = selected[np.argsort(variances[selected], kind="stable")[:_MOST_CORRECTED]]
    corrected = variances.copy()
    if len(selected):
        hessian = design.take(selected).scatter(curvatures) + np.diag(1.0 / slab[selected])
        corrected[selected] = (inverse_root(hessian) ** 2).sum(axis=0)
    return corrected
