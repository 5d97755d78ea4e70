"""Exact Gaussian kernel sums, for LANES query points at a time."""

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel
from priorbench.core.kernels.runtime.lanes import LANES, half_to_the, load, smaller, spread, store

BLOCK = 64  # centres whose distances stay in the first-level cache


@kernel()
def sum_kernels(
    queries: np.ndarray,
    centres: np.ndarray,
    bounds: np.ndarray,
    scales: np.ndarray,
    nearest: np.ndarray,
    sums: np.ndarray,
    powers: np.ndarray,
) -> None:
    """For each query and class k, Σ 2 ** (−scales[k] · distance²) over centres[bounds[k]:bounds[k + 1]].

    The result is `sums` · 2 ** −`nearest`, so it cannot underflow. Queries and results are flat tiles.
    """
    width = centres.shape[1]
    n_classes = len(scales)
    for tile in range(len(queries) // (width * LANES)):
        for k in range(n_classes):
            least = spread(1e300)
            total = spread(0.0)
            for start in range(bounds[k], bounds[k + 1], BLOCK):
                count = min(BLOCK, bounds[k + 1] - start)
                before = least
                for i in range(count):
                    centre = np.uint64(start + i)
                    distance = spread(0.0)
                    for j in range(width):
                        gap = load(queries, (tile * width + j) * LANES) - spread(centres[centre, j])
                        distance = distance + gap * gap
                    power = distance * spread(scales[k])
                    store(powers, i * LANES, power)
                    least = smaller(least, power)
                total = total * half_to_the(before - least)
                for i in range(count):
                    total = total + half_to_the(load(powers, i * LANES) - least)
            store(nearest, (tile * n_classes + k) * LANES, least)
            store(sums, (tile * n_classes + k) * LANES, total)
