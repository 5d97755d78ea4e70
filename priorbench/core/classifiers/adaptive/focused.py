"""The focused part, for more features than rows: a Gaussian prior that favours the dense part's large weights.

It is fitted only if the rows are few enough to solve in their space. A feature's prior variance follows the fourth
power of its dense weight, less that power's upper quartile, so three quarters of the features leave. The variances keep
their sum and the sites are the dense part's, so one solve fits it.
"""

from dataclasses import replace

import numpy as np

from priorbench.core.classifiers.adaptive.dense import Sites
from priorbench.core.classifiers.adaptive.gaussian import RowSpace, Solution, row_gram
from priorbench.core.classifiers.adaptive.problem import Part, Problem

_POWER = 4
_KEPT_SHARE = 0.25
_FOLDS = 5


def fit_focused(problem: Problem, route: RowSpace, dense: Part, sites: Sites) -> Part:
    """Fit the focused part. It keeps the dense part's sites and total prior variance, so one solve is enough."""
    focused, solution, kept, deviations = _solve(problem, dense.mean, sites, problem.weights)
    mean, variances = np.zeros((2, problem.design.n_columns))
    mean[kept], variances[kept] = np.array(focused.weights()) * [deviations, deviations**2]
    part = sites.part(problem, solution, mean, variances)

    # A prior that has seen a row's label overfits that row, so each fold gets a prior from the other rows.
    loo_logits = part.loo_logits.copy()
    for held in problem.folds or _folds(problem.signs, dense.loo_logits):
        weights = problem.without(held)
        sites.solve(route, weights)
        _, fold_solution, _, _ = _solve(problem, route.means(), sites, weights if problem.folds else problem.weights)
        fold_logits = fold_solution.logits if problem.folds else sites.cavities(fold_solution, problem.weights)[0]
        loo_logits[held] = fold_logits[held]
    return replace(part, loo_logits=loo_logits)


def _solve(
    problem: Problem, guide: np.ndarray, sites: Sites, weights: np.ndarray
) -> tuple[RowSpace, Solution, np.ndarray, np.ndarray]:
    """The route and solution for the kept columns, each stretched by its prior deviation."""
    guide = guide[problem.n_covariates :]
    sizes = (np.abs(guide) / max(np.abs(guide).max(), 1e-300)) ** _POWER
    # A threshold is subtracted, so that a feature leaves gradually and a tie decides nothing.
    sizes = np.maximum(sizes - min(np.quantile(sizes, 1.0 - _KEPT_SHARE), 0.5), 0.0) if sizes.any() else sizes + 1.0
    deviations = np.append(problem.widths[: problem.n_covariates], np.sqrt(sizes * len(sizes) / sizes.sum()))
    kept = np.flatnonzero(deviations)
    deviations = deviations[kept]
    design = problem.design.take(kept).stretched(deviations)
    route = RowSpace(design, row_gram(design))
    return route, sites.solve(route, weights), kept, deviations


def _folds(signs: np.ndarray, logits: np.ndarray) -> list[np.ndarray]:
    """Rows are dealt out by class and logit, so their order does not matter and copies stay together."""
    order = np.lexsort((logits, signs))
    folds = np.zeros(len(order), dtype=np.intp)
    folds[order[1:]] = np.cumsum(np.abs(np.diff(logits[order])) > 1e-8) % _FOLDS
    return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
