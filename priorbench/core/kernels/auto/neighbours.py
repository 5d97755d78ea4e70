"""Sums of Gaussian kernels centred on each class's rows, optionally without a row's own kernel."""

import numpy as np

from priorbench.core.kernels.runtime.fast_math import exp
from priorbench.core.kernels.runtime.jit import as_input, kernel
from priorbench.core.kernels.runtime.simd import LANES, Vector, aligned_zeros, fma, load, padded, splat, store
from priorbench.core.kernels.runtime.threads import for_each_range

_WORK_PER_CALL = 4_000_000  # vector operations


@kernel(inline=True)
def _add_bump(total: Vector, square: Vector, masks: np.ndarray, own_lane: int) -> Vector:
    return fma(exp(square * -0.5), load(masks, LANES - min(max(own_lane, -1), LANES)), total)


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
            last = starts[k + 1] - 1
            # Four centres at a time share each load, and hide each other's latency.
            for centre in range(starts[k], last + 1, 4):
                b = min(centre + 1, last)
                c = min(centre + 2, last)
                d = min(centre + 3, last)
                to_a = to_b = to_c = to_d = splat(0.0)
                for dim in range(np.uint64(n_dims)):
                    point = load(groups, (group * n_dims + np.int64(dim)) * LANES)
                    gap_a = point - centres[centre, dim]
                    gap_b = point - centres[b, dim]
                    gap_c = point - centres[c, dim]
                    gap_d = point - centres[d, dim]
                    to_a = fma(gap_a, gap_a, to_a)
                    to_b = fma(gap_b, gap_b, to_b)
                    to_c = fma(gap_c, gap_c, to_c)
                    to_d = fma(gap_d, gap_d, to_d)
                lane = centre - group * LANES
                total = _add_bump(total, to_a, masks, lane)
                if centre + 1 <= last:
                    total = _add_bump(total, to_b, masks, lane + 1)
                if centre + 2 <= last:
                    total = _add_bump(total, to_c, masks, lane + 2)
                if centre + 3 <= last:
                    total = _add_bump(total, to_d, masks, lane + 3)
            store(sums, (group * sums.shape[1] + k) * LANES, total)


def class_bump_sums(points: np.ndarray | None, centres: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """Σ exp(-|point - centre|² / 2) over each class's centres, which are sorted by class, as (points, classes).

    With `points=None` the points are the centres themselves, each without its own bump. No bump is below exp(-80).
    """
    masks = np.ones(2 * LANES + 1, np.float32)
    if points is None:
        points = centres
        masks[LANES] = 0
    n_points, n_dims = points.shape
    n_groups = padded(n_points) // LANES
    groups = aligned_zeros(n_groups, n_dims, LANES)  # one point to a lane
    groups[np.arange(n_points) // LANES, :, np.arange(n_points) % LANES] = points
    sums = aligned_zeros(n_groups, len(class_sizes), LANES)
    centres = as_input(centres, np.float32)
    starts = as_input(np.append(0, np.cumsum(class_sizes)), np.intp)
    for_each_range(
        lambda first, stop: _sum_bumps(groups, first, stop, centres, starts, masks, sums),
        n_groups,
        max(1, _WORK_PER_CALL // centres.size),
    )
    return sums.transpose(0, 2, 1).reshape(-1, len(class_sizes))[:n_points].astype(np.float64)
