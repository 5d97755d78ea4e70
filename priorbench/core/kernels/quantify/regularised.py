"""The class weights of RLLS: the w ≥ 0 that minimises ‖Cw − q‖ + ρ ‖w − 1‖.

That w also minimises ‖Cw − q‖² + λ ‖w − 1‖², for the λ that equals ρ ‖Cw − q‖ / ‖w − 1‖. So the search is for one
number, and each trial is a quadratic programme that starts from the last one's solution.
"""

import math

import numpy as np

from priorbench.core.kernels.quantify.quadratic import minimise_quadratic
from priorbench.core.kernels.runtime.jit import kernel

# The range of log λ, for a C whose longest column has length 1. The ends stand for an exact fit and for w = 1.
_LOWEST = math.log(1e-12)
_HIGHEST = math.log(1e9)
_TOLERANCE = 1e-4
_MAX_TRIALS = 100


@kernel(fastmath=True)
def _implied_ridge(joint: np.ndarray, observed: np.ndarray, strength: float, weights: np.ndarray) -> float:
    """log(ρ ‖Cw − q‖ / ‖w − 1‖)."""
    misfit = 1e-100
    shift = 1e-100
    for i in range(len(weights)):
        residual = -observed[i]
        for j in range(len(weights)):
            residual += joint[i, j] * weights[j]
        misfit += residual * residual
        shift += (weights[i] - 1.0) ** 2
    return 0.5 * math.log(strength * strength * misfit / shift + 1e-300)


@kernel()
def regularised_weights(
    joint: np.ndarray,
    gram: np.ndarray,
    strength: float,
    observed: np.ndarray,
    projected: np.ndarray,
    weights: np.ndarray,
    scratch: tuple,
) -> None:
    """Write the weights for each row q of `observed`. `joint` is C, `gram` is CᵀC, and `projected` holds Cᵀq."""
    factor, free, target, correction = scratch
    n_classes = len(joint)
    hessian = gram.copy()
    linear = np.empty(n_classes)
    for bag in range(len(observed)):
        w = weights[bag]
        w[:] = 1.0
        low = here = before = _LOWEST
        high = _HIGHEST
        excess_before = 0.0
        for trial in range(_MAX_TRIALS):
            ridge = math.exp(here)
            for k in range(n_classes):
                hessian[k, k] = gram[k, k] + ridge
                linear[k] = projected[bag, k] + ridge
            minimise_quadratic(hessian, linear, n_classes < 0, w, factor, free, target, correction)
            excess = _implied_ridge(joint, observed[bag], strength, w) - here  # falls with λ, by a slope of at most 1
            if excess > 0.0:
                low = here
            else:
                high = here
            slope = 1.0 if trial == 0 else max((excess_before - excess) / (here - before), 1e-6)
            step = excess / slope
            if min(abs(step), high - low) < _TOLERANCE:
                break
            before = here
            excess_before = excess
            here = here + step if low < here + step < high else (low + high) / 2
