"""The input (`Problem`) and the output (`Part`) of the sparse, dense and focused parts of the adaptive model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorbench.core.classifiers.adaptive.design import Design
from priorbench.core.kernels.adaptive.rows import PROBIT_FACTOR

COVARIATE_VARIANCE = 100.0  # of a standardised covariate's weight: too wide to shrink it, yet finite if it separates


def moderation(variances: np.ndarray) -> np.ndarray:
    """κ such that E sigmoid(N(m, variance)) is close to sigmoid(κm)."""
    return 1.0 / np.sqrt(1.0 + PROBIT_FACTOR * variances)


def prior_widths(n_columns: int, n_covariates: int) -> np.ndarray:
    """Each weight's relative deviation in a Gaussian prior. A covariate has ten times that of all features together."""
    return np.where(np.arange(n_columns) < n_covariates, np.sqrt(COVARIATE_VARIANCE * n_columns), 1.0)


@dataclass(frozen=True)
class Problem:
    """One class (sign +1) against the rest (−1). The design's first `n_covariates` columns are not shrunk.

    A row is tested by leaving it out, unless there are `folds`, each of which lists the rows that it holds out.
    """

    design: Design
    signs: np.ndarray
    weights: np.ndarray
    max_iter: int
    tol: float
    n_covariates: int = 0
    folds: Sequence[np.ndarray] = ()

    @cached_property
    def widths(self) -> np.ndarray:
        return prior_widths(self.design.n_columns, self.n_covariates)

    def without(self, held: np.ndarray) -> np.ndarray:
        """The weights, with next to none for the held rows."""
        weights = self.weights.copy()
        weights[held] *= 1e-12
        return weights

    def spread(self, variances: np.ndarray, total: float) -> np.ndarray:
        """Share a logit's variance among the columns. The levels of a covariate are collinear, so theirs cancel."""
        shares = variances.copy()
        shares[: min(self.n_covariates, len(shares) - 1)] = 0.0
        return shares * total / max(shares.sum(), 1e-300)

    @cached_property
    def base_logit(self) -> float:
        return float(np.log(self.weights[self.signs > 0].sum() / self.weights[self.signs < 0].sum()))


@dataclass(frozen=True)
class Part:
    """A posterior over the weights of the design's columns, and what it says of each row."""

    mean: np.ndarray
    variance: np.ndarray
    logits: np.ndarray
    loo_logits: np.ndarray
    loo_variances: np.ndarray
    # A logit's variance is taken to grow as Σ_j spread_j (x_j − mean of x_j)², from `intercept_variance`.
    spread: np.ndarray
    intercept_variance: float
    converged: bool
