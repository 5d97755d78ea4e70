"""The posterior of a bag's class shares q under Dirichlet priors, by Laplace's method in log q.

For each prior the kernel maximises Σ_i log(likelihoods_i · q) + Σ_k pseudo_k log q_k on the simplex. That is strictly
concave, and its peak lies near the posterior mean, where the plain maximum likelihood often lies on an edge.
"""

import math

import numpy as np

from priorbench.core.kernels.jit import kernel

_EM_STEPS = 3
_MAX_NEWTON_STEPS = 200
_TOLERANCE = 1e-9  # on the Newton decrement, in nats


@kernel(fastmath=True)
def _mix(bag: np.ndarray, q: np.ndarray, density: np.ndarray) -> None:
    for i in range(bag.shape[1]):
        density[i] = 0.0
    for k in range(bag.shape[0]):
        share = q[k]
        for i in range(bag.shape[1]):
            density[i] += share * bag[k, i]


@kernel(fastmath=True)
def _assign(bag: np.ndarray, q: np.ndarray, density: np.ndarray, soft: np.ndarray, counts: np.ndarray) -> None:
    """Each row's class probabilities under q, and their sums. Inverts `density` in place."""
    for i in range(bag.shape[1]):
        density[i] = 1.0 / density[i]
    for k in range(bag.shape[0]):
        share, total = q[k], 0.0
        for i in range(bag.shape[1]):
            soft[k, i] = share * bag[k, i] * density[i]
            total += soft[k, i]
        counts[k] = total


@kernel()
def _objective(density: np.ndarray, q: np.ndarray, pseudo: np.ndarray) -> float:
    value, product = 0.0, 1.0
    for i in range(len(density)):
        product *= density[i]  # one logarithm for many rows
        if product < 1e-200:
            value, product = value + math.log(product), 1.0
    for k in range(len(q)):
        value += pseudo[k] * math.log(q[k])
    return value + math.log(product)


@kernel(fastmath=True)
def _factorise(soft: np.ndarray, diagonal: np.ndarray, factor: np.ndarray) -> None:
    """The lower Cholesky factor of soft @ soft.T + diag(diagonal)."""
    for k in range(soft.shape[0]):
        for j in range(k + 1):
            entry = 0.0
            for i in range(soft.shape[1]):
                entry += soft[k, i] * soft[j, i]
            for i in range(j):
                entry -= factor[k, i] * factor[j, i]
            factor[k, j] = entry / factor[j, j] if j < k else math.sqrt(max(entry, 0.0) + diagonal[k])


@kernel()
def _solve(factor: np.ndarray, vector: np.ndarray) -> float:
    """Solve factor @ factor.T @ x = vector in place, and return vector @ x."""
    decrement = 0.0
    for k in range(len(vector)):
        for j in range(k):
            vector[k] -= factor[k, j] * vector[j]
        vector[k] /= factor[k, k]
        decrement += vector[k] ** 2
    for k in range(len(vector) - 1, -1, -1):
        for j in range(k + 1, len(vector)):
            vector[k] -= factor[j, k] * vector[j]
        vector[k] /= factor[k, k]
    return decrement


@kernel()
def _advance(
    bag: np.ndarray, pseudo: np.ndarray, step: np.ndarray, value: float, q: np.ndarray, density: np.ndarray
) -> float:
    """Move q by the relative `step`, halved until the objective does not fall, and return the new objective."""
    start, length = q.copy(), 1.0
    for k in range(len(q)):
        if step[k] * length < -0.99:
            length = -0.99 / step[k]
    while True:
        total = 0.0
        for k in range(len(q)):
            q[k] = start[k] * (1.0 + length * step[k])
            total += q[k]
        for k in range(len(q)):
            q[k] /= total
        _mix(bag, q, density)
        moved = _objective(density, q, pseudo)
        if moved >= value - 1e-12 * abs(value) or not length > 1e-9:
            return moved
        length /= 2


@kernel()
def find_peaks(
    likelihoods: np.ndarray,
    bags: np.ndarray,
    pseudo_counts: np.ndarray,
    counts: np.ndarray,
    heights: np.ndarray,
    pivots: np.ndarray,
) -> None:
    """For each bag and each row of `pseudo_counts`: the expected class counts at the peak, the objective there, and
    the squared Cholesky pivots of its curvature. Likelihoods must lie from 1e-100 to 1.
    """
    n_classes, size = likelihoods.shape[1], bags.shape[1]
    bag, soft, density = np.empty((n_classes, size)), np.empty((n_classes, size)), np.empty(size)
    q, step, diagonal = np.empty(n_classes), np.empty(n_classes), np.empty(n_classes)
    factor = np.empty((n_classes, n_classes))
    for b in range(len(bags)):
        for i in range(size):
            row = bags[b, i]
            for k in range(n_classes):
                bag[k, i] = likelihoods[row, k]
        for k in range(n_classes):
            q[k] = 1.0 / n_classes
        for prior in range(len(pseudo_counts)):
            pseudo, found, total = pseudo_counts[prior], counts[b, prior], float(size)
            for k in range(n_classes):
                total += pseudo[k]
            _mix(bag, q, density)
            for _ in range(_EM_STEPS):
                _assign(bag, q, density, soft, found)
                for k in range(n_classes):
                    q[k] = (found[k] + pseudo[k]) / total
                _mix(bag, q, density)
            value = _objective(density, q, pseudo)
            for _ in range(_MAX_NEWTON_STEPS):
                _assign(bag, q, density, soft, found)
                for k in range(n_classes):
                    step[k] = found[k] + pseudo[k] - total * q[k]
                    # The extra curvature, which vanishes at the peak, keeps a falling share from overshooting zero.
                    diagonal[k] = pseudo[k] + max(0.0, -step[k])
                _factorise(soft, diagonal, factor)
                if _solve(factor, step) < _TOLERANCE:
                    break
                value = _advance(bag, pseudo, step, value, q, density)
            heights[b, prior] = value
            for k in range(n_classes):
                pivots[b, prior, k] = factor[k, k] ** 2
