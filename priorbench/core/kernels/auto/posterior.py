"""The posterior of a bag's class shares q under Dirichlet priors, by Laplace's method in log q.

For each prior the kernel maximises Σ_i log(likelihoods_i · q) + Σ_k pseudo_k log q_k on the simplex. That is strictly
concave, and its peak lies near the posterior mean, where the plain maximum likelihood often lies on an edge.

A bag's rows are held in float32, as groups of one row to a lane. Sums move to float64 after each tile of groups.
"""

import math

import numpy as np

from priorbench.core.kernels.runtime.cholesky import solve_factored
from priorbench.core.kernels.runtime.fast_math import log
from priorbench.core.kernels.runtime.jit import kernel, subroutine
from priorbench.core.kernels.runtime.simd import (
    LANES,
    aligned_zeros,
    fma,
    ldexp,
    load,
    nearest_power,
    padded,
    splat,
    store,
    total,
)

TILE = 512 // LANES  # groups whose class probabilities are held at once
_LEAST_LIKELIHOOD = 1e-15  # products of smaller ones would be subnormal, which is slow
_MAX_PASSES = 400
_TOLERANCE = 1e-6  # on the Newton decrement, in nats. The last step is still taken, to first order
_LEAST_CURVATURE = 0.3  # as a share of the pseudo-count
_ROUNDING = 1e-7  # of a row's log-likelihood
_LOG_2 = math.log(2)

Scratch = tuple[np.ndarray, ...]


def empty_scratch(bag_size: int, n_classes: int) -> Scratch:
    """The arrays that one call of `find_peaks` works in."""
    in_fours = -(-n_classes // 4) * 4
    bag = aligned_zeros(padded(bag_size) // LANES, n_classes + 1, LANES)
    return bag, aligned_zeros(TILE, in_fours, LANES), np.empty((in_fours, in_fours)), *np.empty((7, n_classes))


@subroutine
def _add_overlap(ratios: np.ndarray, n_groups: int, n_classes: int, overlap: np.ndarray) -> None:
    """Add the rows' outer products to the lower triangle, in blocks of two by four classes."""
    stride = ratios.shape[1] * LANES
    for k in range(0, n_classes, 2):
        for j in range(0, k + 2, 4):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0.0)
            for group in range(n_groups):
                a = load(ratios, group * stride + k * LANES)
                b = load(ratios, group * stride + (k + 1) * LANES)
                at = group * stride + j * LANES
                c0 = load(ratios, at)
                c1 = load(ratios, at + LANES)
                c2 = load(ratios, at + 2 * LANES)
                c3 = load(ratios, at + 3 * LANES)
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


@subroutine
def _gather(likelihoods: np.ndarray, rows: np.ndarray, bag: np.ndarray) -> None:
    """Copy the `rows` into `bag`. Its last column is 1 for a row, and 0 for a lane that only fills the last group."""
    n_classes = likelihoods.shape[1]
    for group in range(len(bag)):
        for lane in range(LANES):
            place = group * LANES + lane
            is_row = place < len(rows)
            row = rows[place if is_row else 0]
            for k in range(n_classes):
                bag[group, k, lane] = max(likelihoods[row, k], _LEAST_LIKELIHOOD) if is_row else 1.0
            bag[group, n_classes, lane] = 1.0 if is_row else 0.0


@subroutine
def _tally(bag: np.ndarray, q: np.ndarray, ratios: np.ndarray, counts: np.ndarray, overlap: np.ndarray) -> float:
    """Return Σ log(likelihoods · q) over all lanes, and sum the rows' class probabilities under q into `counts`, and
    their outer products into the lower triangle of `overlap`. `q` must hold float32 values.
    """
    n_classes = len(q)
    stride = ratios.shape[1] * LANES
    for k in range(len(overlap)):
        for j in range(len(overlap)):
            overlap[k, j] = 0.0
    value = 0.0
    for first in range(0, len(bag), TILE):
        n_groups = min(TILE, len(bag) - first)
        product = splat(1.0)  # one logarithm for many rows, with the powers of two kept apart
        powers = splat(0.0)
        for group in range(n_groups):
            at = (first + group) * (n_classes + 1) * LANES
            density = splat(0.0)
            for k in range(n_classes):
                density = fma(load(bag, at + k * LANES), q[k], density)
            inverse = load(bag, at + n_classes * LANES) / density
            for k in range(n_classes):
                store(ratios, group * stride + k * LANES, load(bag, at + k * LANES) * inverse)
            product = product * density
            power = nearest_power(product)
            product = ldexp(product, 0.0 - power)
            powers = powers + power
        value += total(log(product)) + _LOG_2 * total(powers)
        _add_overlap(ratios, n_groups, n_classes, overlap)
    for k in range(n_classes):  # a row's probabilities sum to 1, so the overlaps of a class sum to its count
        overlap[k, k] *= q[k] * q[k]
        counts[k] = overlap[k, k]
        for j in range(k):
            overlap[k, j] *= q[k] * q[j]
            counts[k] += overlap[k, j]
            counts[j] += overlap[k, j]
    return value


@subroutine
def _move(start: np.ndarray, step: np.ndarray, length: float, pseudo: np.ndarray, n_lanes: int, q: np.ndarray) -> float:
    """Set q to `start` after a relative step, normalised and in float32. Returns the prior's part of the objective."""
    mass = 0.0
    for k in range(len(q)):
        q[k] = start[k] * (1.0 + length * step[k])
        mass += q[k]
    rounded = 0.0
    weight = 0.0
    value = 0.0
    for k in range(len(q)):
        q[k] = np.float32(q[k] / mass)
        rounded += q[k]
        weight += pseudo[k]
        value += pseudo[k] * math.log(q[k])
    return value - (n_lanes + weight) * math.log(rounded)  # q now sums to 1 only nearly, which all rows feel alike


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
        square += column[j] * column[j]
    return square


@kernel()
def find_peaks(
    likelihoods: np.ndarray,
    bags: np.ndarray,
    alphas: np.ndarray,
    discounts: np.ndarray,
    scratch: Scratch,
    counts: np.ndarray,
    variances: np.ndarray,
    heights: np.ndarray,
    pivots: np.ndarray,
) -> None:
    """For each bag and each row of `alphas`, which times the bag's discount are the pseudo-counts: the class counts'
    means and variances at the peak, the objective there, and the squared Cholesky pivots of its curvature.

    Each row of `likelihoods` must sum to 1.
    """
    bag, ratios, factor, q, start, step, diagonal, pseudo, found, column = scratch
    n_classes = len(q)
    for b in range(len(bags)):
        _gather(likelihoods, bags[b], bag)
        for k in range(n_classes):
            count = splat(0.0)
            for group in range(len(bag)):
                at = group * (n_classes + 1) * LANES
                count = fma(load(bag, at + k * LANES), load(bag, at + n_classes * LANES), count)
            counts[b, 0, k] = total(count)
        for prior in range(len(alphas)):
            mass = float(bags.shape[1])
            for k in range(n_classes):
                pseudo[k] = alphas[prior, k] * discounts[b]
                mass += pseudo[k]
                start[k] = counts[b, 0, k] + pseudo[k]  # a step of EM, from even shares or from the first peak
                step[k] = 0.0
            length = 1.0
            height = -math.inf
            decrement = 0.0
            for _ in range(_MAX_PASSES):
                value = _move(start, step, length, pseudo, len(bag) * LANES, q) + _tally(bag, q, ratios, found, factor)
                if value < height - _ROUNDING * mass and length > 1e-9:
                    length /= 2
                    continue
                height = value
                for k in range(n_classes):
                    start[k] = q[k]
                    step[k] = found[k] + pseudo[k] - mass * q[k]
                    # This is the pseudo-count at the peak. Elsewhere it makes the step of an absent class exact.
                    diagonal[k] = max(pseudo[k] - step[k], _LEAST_CURVATURE * pseudo[k])
                _factorise(factor, diagonal)
                decrement = solve_factored(factor, n_classes, step)[1]
                if decrement < _TOLERANCE * discounts[b]:
                    break
                length = 1.0
                for k in range(n_classes):
                    if step[k] * length < -0.99:
                        length = -0.99 / step[k]
            heights[b, prior] = height + decrement / 2
            for k in range(n_classes):
                pivots[b, prior, k] = factor[k, k] * factor[k, k]
                # The variance of the counts given q, plus the variance that q adds, simplifies to this.
                weight = found[k] + diagonal[k]
                variances[b, prior, k] = max(0.0, weight * (weight * _inverse_entry(factor, k, column) - 1.0))
                # The counts move by (diag(counts) - overlap) step, and (overlap + diagonal) step is the slope.
                slope = found[k] + pseudo[k] - mass * q[k]
                counts[b, prior, k] = max(found[k] + weight * step[k] - slope, found[k] / 2)
