"""The input (`Problem`) and the output (`Part`) of the sparse, dense and focused parts of the adaptive model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorbench.core.classifiers.adaptive.design import Design
from priorbench.core.kernels.adaptive.rows import PROBIT_FACTOR


def moderation(variances: np.ndarray) -> np.ndarray:
    """κ such that E sigmoid(N(m, variance)) is close to sigmoid(κm)."""
    return 1.0 / np.sqrt(1.0 + PROBIT_FACTOR * variances)


@dataclass(frozen=True)
class Problem:
    """One class (sign +1) against the rest (−1). A weight counts copies of its row."""

    design: Design
    signs: np.ndarray
    weights: np.ndarray
    max_iter: int
    tol: float

    @cached_property
    def left_out(self) -> np.ndarray:
        """The weight that leave-one-out removes from each row: one copy, or all that there is."""
        return np.minimum(self.weights, 1.0)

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
