"""Sums of Gaussian kernels centred on each class's rows, optionally without a row's own kernel."""

import numpy as np

from priorbench.core.kernels.runtime.jit import as_input, kernel
from priorbench.core.kernels.runtime.simd import (
    LANES,
    Vector,
    aligned_zeros,
    at_most,
    fma,
    ldexp,
    load,
    padded,
    splat,
    store,
)
from priorbench.core.kernels.runtime.threads import for_each_range

_WORK_PER_CALL = 4_000_000  # vector operations
_ROWS_AT_ONCE = 512
_SCALE = (2 * np.log(2)) ** -0.5  # in these units a bump is 2 to the power of minus the squared distance
_FARTHEST = 80 / np.log(2)
_ROUNDER = 1.5 * 2.0**23  # adding it leaves float32 no bits for a fraction


@kernel(inline=True)
def _bump(square: Vector) -> Vector:
    """2**-square, within 4e-6 relative, in half of the steps of `fast_math.exp`."""
    square = at_most(square, _FARTHEST)
    power = (_ROUNDER - square) - _ROUNDER
    rest = power + square
    return ldexp(
        fma(fma(fma(fma(rest, 0.00956056, -0.05591746), rest, 0.24024984), rest, -0.69312192), rest, 0.99999919), power
    )


@kernel()
def _sum_bumps(
    groups: np.ndarray, centres: np.ndarray, starts: np.ndarray, masks: np.ndarray, sums: np.ndarray, mirror: np.ndarray
) -> None:
    """Add up each class's bumps at the points of `groups`, whose last dimension is 1, or 0 in a lane without a point.

    Unless `mirror` is empty, also add each bump there, at its centre.
    """
    n_dims = centres.shape[1]
    for group in range(len(groups)):
        first = group * (n_dims + 1) * LANES
        is_point = load(groups, first + n_dims * LANES)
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
                    point = load(groups, first + np.int64(dim) * LANES)
                    gap_a = point - centres[np.uint64(centre), dim]
                    gap_b = point - centres[np.uint64(b), dim]
                    gap_c = point - centres[np.uint64(c), dim]
                    gap_d = point - centres[np.uint64(d), dim]
                    to_a = fma(gap_a, gap_a, to_a)
                    to_b = fma(gap_b, gap_b, to_b)
                    to_c = fma(gap_c, gap_c, to_c)
                    to_d = fma(gap_d, gap_d, to_d)
                bumps = _bump(to_a), _bump(to_b), _bump(to_c), _bump(to_d)
                for place in range(4):
                    row = centre + place
                    if row <= last:
                        own_lane = min(max(row - group * LANES, -1), LANES)
                        total = fma(bumps[place], load(masks, LANES - own_lane), total)
                        if len(mirror):
                            store(mirror, row * LANES, fma(bumps[place], is_point, load(mirror, row * LANES)))
            store(sums, (group * sums.shape[1] + k) * LANES, total)


def _sums_at(points: np.ndarray, centres: np.ndarray, starts: np.ndarray, mirror: np.ndarray) -> np.ndarray:
    """With a `mirror`, the points are the first centres, and each lacks its own bump."""
    n_points, n_dims = points.shape
    n_groups = padded(n_points) // LANES
    rows = np.zeros((n_groups * LANES, n_dims + 1), np.float32)
    rows[:n_points, :-1] = points
    rows[:n_points, -1] = 1
    groups = aligned_zeros(n_groups, n_dims + 1, LANES)  # one point to a lane
    groups[:] = rows.reshape(n_groups, LANES, n_dims + 1).swapaxes(1, 2)
    masks = np.ones(2 * LANES + 1, np.float32)
    masks[LANES] = len(mirror) == 0
    sums = aligned_zeros(n_groups, len(starts) - 1, LANES)
    _sum_bumps(groups, as_input(centres, np.float32), as_input(starts, np.intp), masks, sums, mirror)
    return sums.swapaxes(1, 2).reshape(-1, len(starts) - 1)[:n_points]


def class_bump_sums(points: np.ndarray | None, centres: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """Σ exp(-|point - centre|² / 2) over each class's centres, which are sorted by class, as (points, classes).

    With `points=None` the points are the centres themselves, each without its own bump. No bump is below exp(-80).
    """
    centres = (_SCALE * centres).astype(np.float32)
    starts = np.append(0, np.cumsum(class_sizes))
    if points is None:
        return _sums_at_centres(centres, starts)
    return _sums_at(_SCALE * points, centres, starts, aligned_zeros(0, LANES)).astype(np.float64)


def _sums_at_centres(centres: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A bump between two centres serves both, so a piece of a class meets only itself and the centres after it."""
    n_classes = len(starts) - 1
    pieces = [
        (k, first, min(first + _ROWS_AT_ONCE, starts[k + 1]))
        for k in range(n_classes)
        for first in range(starts[k], starts[k + 1], _ROWS_AT_ONCE)
    ]
    sums = np.empty((len(centres), n_classes))
    at_later_centres = {}

    def fill(start: int, stop: int) -> None:
        for _, first, last in pieces[start:stop]:
            mirror = aligned_zeros(len(centres) - first, LANES)
            sums[first:last] = _sums_at(centres[first:last], centres[first:], np.maximum(starts - first, 0), mirror)
            at_later_centres[last] = np.einsum("ij->i", mirror[last - first :])

    for_each_range(fill, len(pieces), max(1, _WORK_PER_CALL * LANES * len(pieces) // (centres.size * len(centres))))
    for k, _, last in pieces:  # in one order, however the threads took turns
        sums[last:, k] += at_later_centres.pop(last)
    return sums
