"""The posterior of a bag's class shares q under Dirichlet priors, by Laplace's method in log q.

For each prior the kernel maximises Σ_i log(likelihoods_i · q) + Σ_k pseudo_k log q_k on the simplex. That is strictly
concave, and its peak lies near the posterior mean, where the plain maximum likelihood often lies on an edge.
"""

import math

import numpy as np

from priorbench.core.kernels.runtime.cholesky import solve_factored
from priorbench.core.kernels.runtime.jit import kernel
from priorbench.core.kernels.runtime.simd import LANES, fma, load, splat, total

TILE = 512  # rows whose class probabilities are held at once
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
def _assign(
    bag: np.ndarray, first: int, q: np.ndarray, density: np.ndarray, soft: np.ndarray, counts: np.ndarray
) -> None:
    """The class probabilities under q of a tile's rows, which are added to `counts`. Inverts their `density`."""
    inverse = density[first : first + TILE]
    for i in range(len(inverse)):
        inverse[i] = 1.0 / inverse[i]
    for k in range(bag.shape[0]):
        share = q[k]
        likelihoods = bag[k, first : first + TILE]
        count = 0.0
        for i in range(len(inverse)):
            probability = share * likelihoods[i] * inverse[i]
            soft[k, i] = probability + 1e-15  # products of smaller ones would be subnormal, which is slow
            count += probability
        for i in range(len(inverse), -(-len(inverse) // LANES) * LANES):
            soft[k, i] = 0.0
        counts[k] += count


@kernel()
def _add_overlap(soft: np.ndarray, n_rows: int, overlap: np.ndarray) -> None:
    """Add soft @ soft.T to the lower triangle, in blocks of two by four. Both have a multiple of four classes."""
    for k in range(0, len(overlap), 2):
        for j in range(0, k + 2, 4):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0.0)
            for i in range(0, n_rows, LANES):
                a = load(soft, k * TILE + i)
                b = load(soft, (k + 1) * TILE + i)
                at = j * TILE + i
                c0 = load(soft, at)
                c1 = load(soft, at + TILE)
                c2 = load(soft, at + 2 * TILE)
                c3 = load(soft, at + 3 * TILE)
                a0 = fma(a, c0, a0)
                a1 = fma(a, c1, a1)
                a2 = fma(a, c2, a2)
                a3 = fma(a, c3, a3)
                b0 = fma(b, c0, b0)
                b1 = fma(b, c1, b1)
                b2 = fma(b, c2, b2)
                b3 = fma(b, c3, b3)
            sums = total(a0), total(a1), total(a2), total(a3), total(b0), total(b1), total(b2), total(b3)
            for place in range(4):
                overlap[k, j + place] += sums[place]
                overlap[k + 1, j + place] += sums[4 + place]


@kernel()
def _tally(
    bag: np.ndarray, q: np.ndarray, density: np.ndarray, soft: np.ndarray, counts: np.ndarray, overlap: np.ndarray
) -> None:
    """Sums over the rows of their class probabilities and, unless `overlap` is empty, of their outer products."""
    counts.fill(0.0)
    overlap.fill(0.0)
    for first in range(0, bag.shape[1], TILE):
        _assign(bag, first, q, density, soft, counts)
        _add_overlap(soft, min(TILE, bag.shape[1] - first), overlap)


@kernel()
def _objective(density: np.ndarray, q: np.ndarray, pseudo: np.ndarray) -> float:
    value = 0.0
    product = 1.0
    for i in range(len(density)):
        product *= density[i]  # one logarithm for many rows
        if product < 1e-200:
            value = value + math.log(product)
            product = 1.0
    for k in range(len(q)):
        value += pseudo[k] * math.log(q[k])
    return value + math.log(product)


@kernel(fastmath=True)
def _factorise(factor: np.ndarray, diagonal: np.ndarray) -> None:
    """Replace a positive semi-definite matrix by the lower Cholesky factor of its sum with diag(diagonal)."""
    for k in range(len(diagonal)):
        for j in range(k + 1):
            entry = factor[k, j]
            for i in range(j):
                entry -= factor[k, i] * factor[j, i]
            factor[k, j] = entry / factor[j, j] if j < k else math.sqrt(max(entry, 0.0) + diagonal[k])


@kernel(fastmath=True)
def _inverse_entry(factor: np.ndarray, k: int, column: np.ndarray) -> float:
    """Entry (k, k) of the inverse of factor @ factor.T. `column` is scratch, of one number for each class."""
    square = 0.0
    for j in range(k, len(column)):
        entry = 1.0 if j == k else 0.0
        row = factor[j, k:j]
        known = column[k:j]
        for i in range(j - k):
            entry -= row[i] * known[i]
        column[j] = entry / factor[j, j]
        square += column[j] ** 2
    return square


@kernel()
def _advance(
    bag: np.ndarray, pseudo: np.ndarray, step: np.ndarray, value: float, q: np.ndarray, density: np.ndarray
) -> float:
    """Move q by the relative `step`, halved until the objective does not fall, and return the new objective."""
    start = q.copy()
    length = 1.0
    for k in range(len(q)):
        if step[k] * length < -0.99:
            length = -0.99 / step[k]
    while True:
        mass = 0.0
        for k in range(len(q)):
            q[k] = start[k] * (1.0 + length * step[k])
            mass += q[k]
        for k in range(len(q)):
            q[k] /= mass
        _mix(bag, q, density)
        moved = _objective(density, q, pseudo)
        if moved >= value - 1e-12 * abs(value) or not length > 1e-9:
            return moved
        length /= 2


@kernel()
def find_peaks(
    likelihoods: np.ndarray,
    bags: np.ndarray,
    alphas: np.ndarray,
    discounts: np.ndarray,
    soft: np.ndarray,
    counts: np.ndarray,
    variances: np.ndarray,
    heights: np.ndarray,
    pivots: np.ndarray,
) -> None:
    """For each bag and each row of `alphas`, which times the bag's discount are the pseudo-counts: the class counts'
    means and variances at the peak, the objective there, and the squared Cholesky pivots of its curvature.

    Likelihoods must lie from 1e-100 to 1. `soft` is float32 zeros (classes rounded up to fours, TILE).
    """
    n_classes = likelihoods.shape[1]
    size = bags.shape[1]
    bag = np.empty((n_classes, size))
    density = np.empty(size)
    q = np.empty(n_classes)
    step = np.empty(n_classes)
    diagonal = np.empty(n_classes)
    pseudo = np.empty(n_classes)
    factor = np.empty((len(soft), len(soft)))
    no_factor = np.empty((0, 0))
    for b in range(len(bags)):
        for i in range(size):
            row = bags[b, i]
            for k in range(n_classes):
                bag[k, i] = likelihoods[row, k]
        q.fill(1.0 / n_classes)
        for prior in range(len(alphas)):
            found = counts[b, prior]
            mass = float(size)
            for k in range(n_classes):
                pseudo[k] = alphas[prior, k] * discounts[b]
                mass += pseudo[k]
            _mix(bag, q, density)
            for _ in range(_EM_STEPS):
                _tally(bag, q, density, soft, found, no_factor)
                for k in range(n_classes):
                    q[k] = (found[k] + pseudo[k]) / mass
                _mix(bag, q, density)
            value = _objective(density, q, pseudo)
            for _ in range(_MAX_NEWTON_STEPS):
                _tally(bag, q, density, soft, found, factor)
                for k in range(n_classes):
                    step[k] = found[k] + pseudo[k] - mass * q[k]
                    # The extra curvature, which vanishes at the peak, keeps a falling share from overshooting zero.
                    diagonal[k] = pseudo[k] + max(0.0, -step[k])
                _factorise(factor, diagonal)
                if solve_factored(factor, len(step), step)[1] < _TOLERANCE:
                    break
                value = _advance(bag, pseudo, step, value, q, density)
            heights[b, prior] = value
            for k in range(n_classes):
                pivots[b, prior, k] = factor[k, k] ** 2
                # The variance of the counts given q, plus the variance that q adds, simplifies to this.
                weight = found[k] + diagonal[k]
                variances[b, prior, k] = max(0.0, weight * (weight * _inverse_entry(factor, k, step) - 1.0))
