"""Fits the parts for each class and joins them into one posterior, in the design's units.

A weight's posterior is the mixture of the parts, in the proportions of their multipliers. An interval has equal tails,
widened to hold the posterior mean, and also the slab's own interval if the slab has more mass than a tail. The other
parts may draw a selected weight's bound only halfway to 0. An unselected weight's interval is widened to hold 0.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from priorbench.core.classifiers.adaptive.dense import fit_dense
from priorbench.core.classifiers.adaptive.design import Design
from priorbench.core.classifiers.adaptive.focused import fit_focused
from priorbench.core.classifiers.adaptive.gaussian import Route, RowSpace, choose_route
from priorbench.core.classifiers.adaptive.pooling import mix_classes, pool_parts
from priorbench.core.classifiers.adaptive.problem import Part, Problem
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

    def interval(self, level: float) -> np.ndarray:
        """Equal tails, widened to hold the mean and the first component's own interval. Bounds are on the last axis.

        Equal tails alone cut off most of the slab when a weight is probably 0, and so miss it whenever it is not.
        """
        tail = (1.0 - level) / 2
        mirrored = replace(self, means=-self.means)
        lower = self._quantile(tail)
        upper = 0.0 - mirrored._quantile(tail)
        margin = -ndtri(tail) * np.sqrt(self.variances[0])
        own = np.where(self.masses[0] > tail, [self.means[0] - margin, self.means[0] + margin], self.mean)
        bounds = np.array([lower, upper, self.mean, *own])
        return np.stack([bounds.min(axis=0), bounds.max(axis=0)], axis=-1)

    def _quantile(self, tail: float) -> np.ndarray:
        deviations = np.sqrt(self.variances)
        spike = 1.0 - self.masses.sum(axis=0)
        own = self.means + ndtri(tail) * deviations
        if len(own) == 1 and not spike.any():
            return own[0]
        low = np.minimum(own.min(axis=0), 0.0)
        high = np.maximum(own.max(axis=0), 0.0)
        for _ in range(45):
            middle = 0.5 * (low + high)
            below = (self.masses * ndtr((middle - self.means) / deviations)).sum(axis=0) + spike * (middle >= 0) < tail
            low = np.where(below, middle, low)
            high = np.where(below, high, middle)
        return np.where((low <= 0.0) & (high >= 0.0), 0.0, high)


@dataclass(frozen=True)
class Selection:
    """Which weights the sparse part selects, and the Gaussian that each has there once it is included."""

    chosen: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def confirmed(self, coef: np.ndarray) -> "Selection":
        """Only the weights whose 95% interval, which also holds `coef`, excludes 0."""
        is_sure = (self.means * coef > 0.0) & (self.means**2 > ndtri(0.975) ** 2 * self.variances)
        return replace(self, chosen=self.chosen & is_sure)


@dataclass(frozen=True)
class Model:
    """With z a row's standardised features, its logits have the mean `marginals.mean` · z + `intercept` and the
    variance `spread` · z² + `intercept_variance`. Arrays have a row for each class, or one row for two classes."""

    marginals: Marginals
    intercept: np.ndarray
    spread: np.ndarray
    intercept_variance: float
    inclusion: np.ndarray
    selected: np.ndarray
    dense_share: np.ndarray
    elbos: list[np.ndarray]
    converged: bool
    selection: Selection | None = None  # None without features

    def interval(self, level: float) -> np.ndarray:
        """Return the credible interval of each weight, with the bounds on the last axis.

        It is the mixture's interval, widened to hold the sparse part's for a selected weight and 0 for any other. The
        dense part spreads a signal thinly over many features and says little about one weight's sign, so it may move a
        selected weight's bound only halfway to 0.
        """
        bounds = self.marginals.interval(level)
        if self.selection is None:
            return bounds
        chosen = self.selection.chosen
        means = self.selection.means
        coef = self.marginals.mean
        margins = ndtri(0.5 + level / 2) * np.sqrt(self.selection.variances)
        own = np.stack([np.minimum(means - margins, coef), np.maximum(means + margins, coef)], axis=-1)
        own[~chosen] = 0.0
        lower = np.minimum(bounds[..., 0], own[..., 0])
        upper = np.maximum(bounds[..., 1], own[..., 1])
        lower = np.where(own[..., 0] > 0.0, np.maximum(lower, own[..., 0] / 2), lower)
        upper = np.where(own[..., 1] < 0.0, np.minimum(upper, own[..., 1] / 2), upper)
        return np.stack([lower, upper], axis=-1)


def fit_model(design: Design, labels: np.ndarray, weights: np.ndarray, max_iter: int, tol: float) -> Model:
    """Fit the model. `labels` are class numbers from 0, every class has a row, and `weights` are positive."""
    n_classes = labels.max() + 1
    if design.n_columns == 0:
        return _intercept_only(np.bincount(labels, weights))
    positives = range(n_classes) if n_classes > 2 else [1]
    fits: dict[int, tuple[Model, np.ndarray, np.ndarray]] = {}

    def fit_classes(start: int, stop: int) -> None:
        for k in positives[start:stop]:
            signs = np.where(labels == k, 1.0, -1.0)
            fits[k] = _fit_class(Problem(design, signs, weights, max_iter, tol), new_route())

    with one_blas_thread():
        new_route = choose_route(design)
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
    if isinstance(route, RowSpace) and problem.design.n_columns > problem.weights.sum():
        parts.append(fit_focused(problem, route, dense, sites))
    pool = pool_parts(problem, parts)

    offset = (1.0 - pool.gain) * problem.base_logit + pool.shift
    masses = pool.shares[:, None] * [sparse.inclusion, *(part.variance > 0.0 for part in parts[1:])]
    means = pool.gain * np.array([sparse.slab_mean, *(part.mean for part in parts[1:])])
    variances = np.array([sparse.slab_variance, *(part.variance for part in parts[1:])]).clip(1e-100)
    # Predicting badly is no reason to be surer of a weight, so a small gain narrows nothing.
    marginals = Marginals(masses[:, None], means[:, None], max(pool.gain, 1.0) ** 2 * variances[:, None])
    selection = Selection(sparse.selected[None], marginals.means[0], marginals.variances[0]).confirmed(marginals.mean)
    intercept = pool.gain * np.average(pool.shares @ [part.logits for part in parts], weights=problem.weights) + offset
    model = Model(
        marginals=marginals,
        intercept=np.array([intercept]),
        spread=pool.shares @ [part.spread for part in parts],
        intercept_variance=float(pool.shares @ [part.intercept_variance for part in parts]),
        inclusion=sparse.inclusion[None],
        selected=selection.chosen[0],
        dense_share=1.0 - pool.shares[:1],
        elbos=[sparse.elbo],
        converged=sparse.converged and dense.converged,
        selection=selection,
    )
    loo_logits = pool.gain * pool.shares @ [part.loo_logits for part in parts] + offset
    return model, loo_logits, pool.shares @ [part.loo_variances for part in parts]


def _join_classes(models: tuple[Model, ...], mixing: np.ndarray) -> Model:
    matrix = mixing[:, :-1]
    shifts = mixing[:, -1]
    own_means = np.vstack([model.marginals.mean for model in models])
    own_variances = np.vstack([model.marginals.variance for model in models])
    means = matrix @ own_means
    variances = matrix**2 @ own_variances
    diagonal = np.diag(matrix)[:, None]
    # A selected weight has its own class's slab in the place of that class's whole posterior.
    selection = Selection(
        np.vstack([model.selected for model in models]),
        means + diagonal * (np.vstack([model.marginals.means[0] for model in models]) - own_means),
        variances + diagonal**2 * (np.vstack([model.marginals.variances[0] for model in models]) - own_variances),
    ).confirmed(means)
    return Model(
        marginals=Marginals(np.ones((1, 1, 1)), means[None], variances[None]),
        intercept=matrix @ np.concatenate([model.intercept for model in models]) + shifts,
        spread=np.mean([model.spread for model in models], axis=0),
        intercept_variance=float(np.mean([model.intercept_variance for model in models])),
        inclusion=np.vstack([model.inclusion for model in models]),
        selected=np.logical_or.reduce(selection.chosen),
        dense_share=np.concatenate([model.dense_share for model in models]),
        elbos=[model.elbos[0] for model in models],
        converged=all(model.converged for model in models),
        selection=selection,
    )


def _intercept_only(totals: np.ndarray) -> Model:
    intercept = np.log(totals) if len(totals) > 2 else np.diff(np.log(totals))
    nothing = np.zeros((1, len(intercept), 0))
    elbo = np.array([totals @ np.log(totals / totals.sum())])
    marginals = Marginals(nothing, nothing, nothing)
    shares = np.zeros_like(intercept)
    elbos = [elbo] * len(intercept)
    return Model(marginals, intercept, np.zeros(0), 0.0, nothing[0], np.zeros(0, bool), shares, elbos, True)
