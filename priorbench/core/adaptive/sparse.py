"""The sparse part: a spike-and-slab prior of learnt share and width, fitted by coordinate ascent on the ELBO."""

from dataclasses import dataclass

import numpy as np

from priorbench.core.adaptive.design import Design
from priorbench.core.adaptive.gaussian import inverse_root
from priorbench.core.adaptive.problem import Part, Problem
from priorbench.core.kernels.adaptive_sweep import (
    INCLUSION,
    MEAN,
    PRECISION,
    PULL,
    VARIANCE,
    expected_likelihood,
    sweep,
)

# The hyperprior, as imaginary features: in the spike, in the slab, and of weight ±1 for the slab's width.
_SPIKE_COUNT, _SLAB_COUNT, _WIDTH_COUNT = 1.0, 0.1, 1.0
_SMALLEST_STEP = 2.0**-12
_MOST_CORRECTED = 500


@dataclass(frozen=True)
class SparsePart(Part):
    """Weight j is N(slab_mean_j, slab_variance_j) with probability inclusion_j, and otherwise 0."""

    inclusion: np.ndarray
    slab_mean: np.ndarray
    slab_variance: np.ndarray
    elbo: np.ndarray


@dataclass(frozen=True)
class _State:
    posterior: np.ndarray
    logits: np.ndarray
    spreads: np.ndarray
    slopes: np.ndarray
    curvatures: np.ndarray
    slab: float
    elbo: float


def fit_sparse(problem: Problem, start: Part) -> SparsePart:
    """Start from the dense part's weights, and visit the largest of them first."""
    design, total_weight = problem.design, problem.weights.sum()
    # Rounded, so that features which tie keep their order whatever their units.
    order = np.argsort(-np.round(np.abs(start.mean), 9), kind="stable")
    ordered = design.take(order)
    posterior = np.zeros((6, design.n_columns))
    posterior[MEAN] = start.mean[order]
    state = _evaluate(problem, posterior, start.logits, np.zeros(design.n_rows), 1.0, -np.inf)
    share, slab, step = min(0.5, np.sqrt(total_weight) / design.n_columns), 1.0, 1.0
    threshold = problem.tol * np.sqrt(total_weight)

    history: list[float] = []
    converged = False
    while len(history) < problem.max_iter and not converged:
        trial = _advance(problem, ordered, state, share, slab, step)
        gain = trial.elbo - state.elbo
        if gain >= 0.0:
            converged = gain < threshold * step
            state, step = trial, min(1.25 * step, 1.0)
            history.append(state.elbo)
            share, slab = _best_prior(state.posterior)
        else:
            # The quadratic model overshot. If even a tiny step loses, this is the maximum.
            converged = gain > -threshold * step or step <= _SMALLEST_STEP
            step *= 0.5

    posterior = state.posterior[:, np.argsort(order)]
    inclusion, slab_variance = posterior[INCLUSION], state.slab / (1.0 + state.slab * posterior[PRECISION])
    slab_mean = posterior[PULL] * slab_variance
    slab_variance = _with_correlations(design, state, inclusion, slab_variance)
    # A row's influence on its own logit is at most doubled: beyond that the Gaussian argument fails.
    loo_variances = state.spreads / np.maximum(
        1.0 - state.spreads * state.curvatures * problem.left_out / problem.weights, 0.5
    )
    intercept_variance = 1.0 / state.curvatures.sum()
    level = max(np.average(loo_variances, weights=problem.weights) - intercept_variance, 0.0)
    return SparsePart(
        mean=posterior[MEAN],
        variance=inclusion * (slab_variance + (1.0 - inclusion) * slab_mean**2),
        logits=state.logits,
        loo_logits=state.logits - loo_variances * state.slopes * problem.left_out / problem.weights,
        loo_variances=loo_variances,
        spread=posterior[VARIANCE] * level / posterior[VARIANCE].sum(),
        intercept_variance=intercept_variance,
        converged=bool(converged),
        inclusion=inclusion,
        slab_mean=slab_mean,
        slab_variance=slab_variance,
        elbo=np.array(history),
    )


def _advance(problem: Problem, ordered: Design, state: _State, share: float, slab: float, step: float) -> _State:
    posterior, logits = state.posterior.copy(), state.logits.copy()
    intercept_variance = 1.0 / state.curvatures.sum()
    spreads = np.full(len(logits), intercept_variance)
    divergence = sweep(*ordered.arrays, state.slopes, state.curvatures, share, slab, step, posterior, logits, spreads)
    entropy = 0.5 * np.log(2.0 * np.pi * np.e * intercept_variance)
    hyperprior = _SPIKE_COUNT * np.log1p(-share) + _SLAB_COUNT * np.log(share)
    hyperprior -= 0.5 * _WIDTH_COUNT * (np.log(slab) + 1.0 / slab)
    return _evaluate(problem, posterior, logits, spreads, slab, entropy + hyperprior - divergence)


def _evaluate(
    problem: Problem, posterior: np.ndarray, logits: np.ndarray, spreads: np.ndarray, slab: float, other_terms: float
) -> _State:
    slopes, curvatures = np.empty((2, len(logits)))
    likelihood = expected_likelihood(problem.signs, problem.weights, logits, spreads, slopes, curvatures)
    return _State(posterior, logits, spreads, slopes, curvatures, slab, likelihood + other_terms)


def _best_prior(posterior: np.ndarray) -> tuple[float, float]:
    """The slab's share and variance that maximise the ELBO for this posterior."""
    included, energy = posterior[INCLUSION].sum(), (posterior[MEAN] ** 2 + posterior[VARIANCE]).sum()
    share = (included + _SLAB_COUNT) / (posterior.shape[1] + _SLAB_COUNT + _SPIKE_COUNT)
    return share, (energy + _WIDTH_COUNT) / (included + _WIDTH_COUNT)


def _with_correlations(design: Design, state: _State, inclusion: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """A factorised posterior gives each variance as if the other weights were known. Undo that for the selected ones."""
    selected = np.flatnonzero(inclusion > 0.5)
    selected = selected[np.argsort(variances[selected], kind="stable")[:_MOST_CORRECTED]]
    corrected = variances.copy()
    if len(selected):
        hessian = design.take(selected).scatter(state.curvatures) + np.eye(len(selected)) / state.slab
        corrected[selected] = (inverse_root(hessian) ** 2).sum(axis=0)
    return corrected
