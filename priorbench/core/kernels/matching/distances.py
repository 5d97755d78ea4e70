"""Distances from a pool's rows to fixed points."""

import math

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel
from priorbench.core.kernels.runtime.lanes import LANES, load, smaller, spread, store

_LARGEST_POWER = 70.0  # in float32, sums of such exponentials neither overflow nor become subnormal


@kernel()
def add_gaps(
    values: np.ndarray, order: np.ndarray, centres: np.ndarray, labels: np.ndarray, n_classes: int, sums: np.ndarray
) -> None:
    """Add Σ |values[row] − centre| over class k's centres to `sums[row, k]`, in one sweep along the line.

    `centres` are sorted, and `order` sorts `values`. Between two centres each sum is linear in the value.
    """
    slopes = np.zeros(n_classes)
    offsets = np.zeros(n_classes)
    for i in range(len(centres)):
        slopes[labels[i]] -= 1.0
        offsets[labels[i]] += centres[i]
    passed = 0
    for row in order:
        value = values[row]
        while passed < len(centres) and centres[passed] < value:
            slopes[labels[passed]] += 2.0
            offsets[labels[passed]] -= 2.0 * centres[passed]
            passed += 1
        for k in range(n_classes):
            sums[row, k] += slopes[k] * value + offsets[k]


@kernel(fastmath=True)
def add_roots(products: np.ndarray, squares: np.ndarray, centre_squares: np.ndarray, sums: np.ndarray) -> None:
    """Add each point's Euclidean distances to some centres to `sums`, from the squared lengths and dot `products`."""
    for row in range(len(products)):
        total = 0.0
        for j in range(products.shape[1]):
            total += math.sqrt(max(squares[row] + centre_squares[j] - 2.0 * products[row, j], 0.0))
        sums[row] += total


@kernel()
def gaussian_powers(
    points: np.ndarray, probes: np.ndarray, scale: float, offsets: np.ndarray, powers: np.ndarray
) -> None:
    """offset − scale · distance² from each point to LANES probes, kept within ±70. All but `points` are flat tiles."""
    for row in range(len(points)):
        distance = spread(0.0)
        for j in range(points.shape[1]):
            gap = load(probes, j * LANES) - spread(points[row, j])
            distance = distance + gap * gap
        fall = smaller(distance * spread(scale) - load(offsets, 0), spread(_LARGEST_POWER))
        store(powers, row * LANES, smaller(spread(0.0) - fall, spread(_LARGEST_POWER)))
