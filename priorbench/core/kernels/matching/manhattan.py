"""The mixture of the classes' features with the least absolute error, by a primal-dual interior-point method."""

import math

import numpy as np

from priorbench.core.kernels.runtime.cholesky import solve_factored
from priorbench.core.kernels.runtime.jit import kernel

_MAX_STEPS = 100
_GAP = 1e-10  # the mean product of a variable and its multiplier at which the search ends
_CENTRING = 0.1
_TO_THE_EDGE = 0.99


@kernel(fastmath=True)
def _factorise(matrix: np.ndarray) -> None:
    """Replace the lower triangle by its Cholesky factor."""
    for k in range(len(matrix)):
        for j in range(k + 1):
            entry = matrix[k, j]
            for i in range(j):
                entry -= matrix[k, i] * matrix[j, i]
            matrix[k, j] = entry / matrix[j, j] if j < k else math.sqrt(max(entry, 1e-15 * matrix[k, k]))


@kernel(fastmath=True)
def minimise_absolute(classes: np.ndarray, penalty: np.ndarray, targets: np.ndarray, shares: np.ndarray) -> None:
    """For each row q of `targets`, write the x on the simplex that minimises Σ |xM − q| + ½ xᵀ·penalty·x.

    A residual is `over` − `under`, both positive, with the multiplier `sign` between −1 and 1. `bound` holds the
    multipliers of x ≥ 0. Eliminating all of these leaves one linear system in x for each Newton step.
    """
    n_classes, n_cells = classes.shape
    over = np.empty(n_cells)
    under = np.empty(n_cells)
    sign = np.empty(n_cells)
    weight = np.empty(n_cells)
    turn = np.empty(n_cells)  # the step of `sign`
    more_over = np.empty(n_cells)
    more_under = np.empty(n_cells)
    bound = np.empty(n_classes)
    step = np.empty(n_classes)
    correction = np.empty(n_classes)
    system = np.empty((n_classes, n_classes))
    for bag in range(len(targets)):
        x = shares[bag]
        for k in range(n_classes):
            x[k] = 1.0 / n_classes
            bound[k] = n_classes
        for f in range(n_cells):
            over[f] = 1.0
            under[f] = 1.0
            sign[f] = 0.0
        for _ in range(_MAX_STEPS):
            gap = 0.0
            for k in range(n_classes):
                gap += x[k] * bound[k]
            for f in range(n_cells):
                gap += over[f] * (1.0 - sign[f]) + under[f] * (1.0 + sign[f])
            gap /= n_classes + 2 * n_cells
            if gap < _GAP:
                break
            aim = _CENTRING * gap
            for f in range(n_cells):
                weight[f] = 1.0 / (over[f] / (1.0 - sign[f]) + under[f] / (1.0 + sign[f]))
                turn[f] = aim / (1.0 + sign[f]) - aim / (1.0 - sign[f]) - targets[bag, f]
            for k in range(n_classes):
                for f in range(n_cells):
                    turn[f] += x[k] * classes[k, f]
            for k in range(n_classes):
                pull = aim / x[k]
                for f in range(n_cells):
                    pull -= classes[k, f] * (sign[f] + weight[f] * turn[f])
                for j in range(n_classes):
                    pull -= penalty[k, j] * x[j]
                step[k] = pull
                correction[k] = 1.0
                for j in range(k + 1):
                    entry = penalty[k, j] + 1.0 / gap  # constant on the simplex, and makes the system definite
                    for f in range(n_cells):
                        entry += classes[k, f] * classes[j, f] * weight[f]
                    system[k, j] = entry
                system[k, k] += bound[k] / x[k]
            _factorise(system)
            multiplier = -solve_factored(system, len(x), step)[0] / solve_factored(system, len(x), correction)[0]
            fastest_fall = _TO_THE_EDGE
            for k in range(n_classes):
                step[k] += multiplier * correction[k]
                correction[k] = (aim - bound[k] * step[k]) / x[k] - bound[k]  # now the step of `bound`
                fastest_fall = max(fastest_fall, -step[k] / x[k], -correction[k] / bound[k])
                for f in range(n_cells):
                    turn[f] += step[k] * classes[k, f]
            for f in range(n_cells):
                turn[f] *= weight[f]
                more_over[f] = (aim + over[f] * turn[f]) / (1.0 - sign[f]) - over[f]
                more_under[f] = (aim - under[f] * turn[f]) / (1.0 + sign[f]) - under[f]
                fastest_fall = max(fastest_fall, -more_over[f] / over[f], -more_under[f] / under[f])
                fastest_fall = max(fastest_fall, turn[f] / (1.0 - sign[f]), -turn[f] / (1.0 + sign[f]))
            length = _TO_THE_EDGE / fastest_fall
            for k in range(n_classes):
                x[k] += length * step[k]
                bound[k] += length * correction[k]
            for f in range(n_cells):
                over[f] += length * more_over[f]
                under[f] += length * more_under[f]
                sign[f] += length * turn[f]
