"""Fits the parts for each class and joins them into one posterior, in the design's units.

A weight's posterior is the mixture of the parts, in the proportions of their multipliers.
"""

from dataclasses import dataclass

import numpy as np

from priorbench.core.classifiers.adaptive.dense import fit_dense
from priorbench.core.classifiers.adaptive.focused import fit_focused
from priorbench.core.classifiers.adaptive.gaussian import Route, RowSpace, choose_route
from priorbench.core.classifiers.adaptive.pooling import mix_classes, pool_parts, refit_covariates
from priorbench.core.classifiers.adaptive.problem import Part, Problem, moderation, prior_widths
from priorbench.core.classifiers.adaptive.rows import Rows
from priorbench.core.classifiers.adaptive.sparse import fit_sparse
from priorbench.core.kernels.runtime.blas import one_blas_thread
from priorbench.core.kernels.runtime.threads import for_each_range


@dataclass(frozen=True)
class Marginals:
    """Each weight's posterior: Gaussian components along the first axis, and a spike at 0 with the remaining mass."""

    masses: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return (self.masses * self.means).sum(axis=0)

    @property
    def variance(self) -> np.ndarray:
        mean = self.mean
        spike = np.maximum(1.0 - self.masses.sum(axis=0), 0.0)
        return (self.masses * (self.variances + (self.means - mean) ** 2)).sum(axis=0) + spike * mean**2


@dataclass(frozen=True)
class Model:
    """With z a row's standardised features, its logits have the mean `marginals.mean` · z + `intercept` and the
    variance `spread` · z² + `intercept_variance`. Arrays have a row for each class, or one row for two classes."""

    marginals: Marginals
    intercept: np.ndarray
    spread: np.ndarray
    intercept_variance: float
    inclusion: np.ndarray  # in the sparse part, which settles on one of several correlated features
    dense_share: np.ndarray
    elbos: list[np.ndarray]
    converged: bool
    gains: np.ndarray  # the log-loss that it saves on rows left out, against knowing no feature


def fit_model(rows: Rows, n_covariates: int, max_iter: int, tol: float) -> Model:
    """Fit the model. Every class has a row, and the design's first `n_covariates` columns are not shrunk."""
    design = rows.design
    labels = rows.labels
    weights = rows.weights
    folds = rows.folds()
    n_classes = labels.max() + 1
    if design.n_columns == 0:
        return _intercept_only(np.bincount(labels, weights))
    positives = range(n_classes) if n_classes > 2 else [1]
    fits: dict[int, tuple[Model, np.ndarray, np.ndarray]] = {}

    def fit_classes(start: int, stop: int) -> None:
        for k in positives[start:stop]:
            signs = np.where(labels == k, 1.0, -1.0)
            fits[k] = _fit_class(Problem(design, signs, weights, max_iter, tol, n_covariates, folds), new_route())

    with one_blas_thread():
        widths = prior_widths(design.n_columns, n_covariates)
        new_route = choose_route(design.stretched(widths) if n_covariates else design)
        for_each_range(fit_classes, len(positives), 1)
        if n_classes == 2:
            return fits[1][0]
        models, logits, variances = zip(*(fits[k] for k in positives), strict=True)
        return _join_classes(models, mix_classes(np.array(logits), np.array(variances), labels, weights))


def _fit_class(problem: Problem, route: Route) -> tuple[Model, np.ndarray, np.ndarray]:
    """One class's model, and the means and variances of its leave-one-out logits."""
    dense, sites = fit_dense(problem, route)
    sparse = fit_sparse(problem, dense)
    parts: list[Part] = [sparse, dense]
    if isinstance(route, RowSpace) and problem.design.n_columns - problem.n_covariates > problem.weights.sum():
        parts.append(fit_focused(problem, route, dense, sites))
    pool = pool_parts(problem, parts)

    offset = (1.0 - pool.gain) * problem.base_logit + pool.shift
    masses = pool.shares[:, None] * [sparse.inclusion, *(part.variance > 0.0 for part in parts[1:])]
    means = pool.gain * np.array([sparse.slab_mean, *(part.mean for part in parts[1:])])
    variances = np.array([sparse.slab_variance, *(part.variance for part in parts[1:])]).clip(1e-100)
    loo_logits = pool.gain * pool.shares @ [part.loo_logits for part in parts] + offset
    loo_variances = pool.shares @ [part.loo_variances for part in parts]
    if problem.n_covariates:
        changes, moves = refit_covariates(problem, loo_logits, loo_variances)
        means[:, : problem.n_covariates] += changes
        loo_logits += moves
    # Predicting badly is no reason to be surer of a weight, so a small gain narrows nothing.
    marginals = Marginals(masses[:, None], means[:, None], max(pool.gain, 1.0) ** 2 * variances[:, None])
    intercept = pool.gain * np.average(pool.shares @ [part.logits for part in parts], weights=problem.weights) + offset
    forecasts = np.array([np.full(len(loo_logits), problem.base_logit), loo_logits * moderation(loo_variances)])
    base_loss, loss = np.logaddexp(0.0, -problem.signs * forecasts) @ problem.weights
    model = Model(
        marginals=marginals,
        intercept=np.array([intercept]),
        spread=pool.shares @ [part.spread for part in parts],
        intercept_variance=float(pool.shares @ [part.intercept_variance for part in parts]),
        inclusion=sparse.inclusion[None],
        dense_share=1.0 - pool.shares[:1],
        elbos=[sparse.elbo],
        converged=sparse.converged and dense.converged,
        gains=np.array([base_loss - loss]),
    )
    return model, loo_logits, loo_variances


def _join_classes(models: tuple[Model, ...], mixing: np.ndarray) -> Model:
    matrix = mixing[:, :-1]
    shifts = mixing[:, -1]
    own_means = np.vstack([model.marginals.mean for model in models])
    own_variances = np.vstack([model.marginals.variance for model in models])
    means = matrix @ own_means
    variances = matrix**2 @ own_variances
    return Model(
        marginals=Marginals(np.ones((1, 1, 1)), means[None], variances[None]),
        intercept=matrix @ np.concatenate([model.intercept for model in models]) + shifts,
        spread=np.mean([model.spread for model in models], axis=0),
        intercept_variance=float(np.mean([model.intercept_variance for model in models])),
        inclusion=np.vstack([model.inclusion for model in models]),
        dense_share=np.concatenate([model.dense_share for model in models]),
        elbos=[model.elbos[0] for model in models],
        converged=all(model.converged for model in models),
        gains=np.concatenate([model.gains for model in models]),
    )


def _intercept_only(totals: np.ndarray) -> Model:
    intercept = np.log(totals) if len(totals) > 2 else np.diff(np.log(totals))
    nothing = np.zeros((1, len(intercept), 0))
    elbo = np.array([totals @ np.log(totals / totals.sum())])
    marginals = Marginals(nothing, nothing, nothing)
    shares = np.zeros_like(intercept)
    elbos = [elbo] * len(intercept)
    return Model(marginals, intercept, np.zeros(0), 0.0, nothing[0], shares, elbos, True, shares)
