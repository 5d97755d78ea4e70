"""Sums of Gaussian bumps around each class's rows, optionally leaving a row's own bump out."""

import numpy as np

from priorbench.core.kernels.fast_math import exp
from priorbench.core.kernels.jit import as_input, kernel
from priorbench.core.kernels.simd import LANES, aligned_zeros, fma, load, padded, splat, store
from priorbench.core.kernels.threads import for_each_range

_WORK_PER_CALL = 4_000_000  # vector operations


@kernel()
def _sum_bumps(
    groups: np.ndarray,
    first: int,
    stop: int,
    centres: np.ndarray,
    starts: np.ndarray,
    masks: np.ndarray,
    sums: np.ndarray,
) -> None:
    n_dims = centres.shape[1]
    for group in range(first, stop):
        for k in range(len(starts) - 1):
            total = splat(0.0)
            for centre in range(starts[k], starts[k + 1]):
                square = splat(0.0)
                for dim in range(n_dims):
                    gap = load(groups, (group * n_dims + dim) * LANES) - centres[centre, dim]
                    square = fma(gap, gap, square)
                own_lane = min(max(centre - group * LANES, -1), LANES)
                total = fma(exp(square * -0.5), load(masks, LANES - own_lane), total)
            store(sums, (group * sums.shape[1] + k) * LANES, total)


def class_bump_sums(points: np.ndarray | None, centres: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """Σ exp(-|point - centre|² / 2) over each class's centres, which are sorted by class, as (points, classes).

    With `points=None` the points are the centres themselves, each without its own bump. No bump is below exp(-80).
    """
    masks = np.ones(2 * LANES + 1, np.float32)
    if points is None:
        points, masks[LANES] = centres, 0
    n_points, n_dims = points.shape
    n_groups = padded(n_points) // LANES
    groups = aligned_zeros(n_groups, n_dims, LANES)  # one point to a lane
    groups[np.arange(n_points) // LANES, :, np.arange(n_points) % LANES] = points
    sums = aligned_zeros(n_groups, len(class_sizes), LANES)
    centres, starts = as_input(centres, np.float32), as_input(np.append(0, np.cumsum(class_sizes)), np.intp)
    for_each_range(
        lambda first, stop: _sum_bumps(groups, first, stop, centres, starts, masks, sums),
        n_groups,
        max(1, _WORK_PER_CALL // centres.size),
    )
    return sums.transpose(0, 2, 1).reshape(-1, len(class_sizes))[:n_points].astype(np.float64)
