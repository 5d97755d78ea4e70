"""A Gaussian kernel density for each class."""

import math

import numpy as np

from priorbench.core.kernels.quantify.kde import BLOCK, sum_kernels
from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.kernels.runtime.lanes import LANES, aligned
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.inputs import range_length


def class_log_densities(
    points: np.ndarray, centres: np.ndarray, labels: np.ndarray, bandwidths: np.ndarray, dimension: int
) -> np.ndarray:
    """Log-density (points, classes) of the Gaussians around each class's `centres`.

    `labels` are the centres' class numbers, every class among them, and `bandwidths` has one entry for each class.
    `dimension` is that of the space in which the densities integrate to 1.
    """
    n_classes, width = len(bandwidths), centres.shape[1]
    sizes = np.bincount(labels, minlength=n_classes)
    bounds = np.concatenate([[0], sizes.cumsum()])
    centres = as_input(centres[labels.argsort(kind="stable")], np.float64)
    scales = 1 / (2 * math.log(2) * bandwidths**2)
    constants = -np.log(sizes) - dimension * np.log(bandwidths * math.sqrt(2 * math.pi))
    log_densities = np.empty((len(points), n_classes))

    def evaluate(start: int, stop: int) -> None:
        n_tiles = -(-(stop - start) // LANES)
        padded = points.take(np.arange(start, start + n_tiles * LANES), axis=0, mode="clip")
        queries, (nearest, sums) = aligned(padded.size), np.empty((2, n_tiles * n_classes * LANES))
        queries.reshape(n_tiles, width, LANES)[:] = padded.reshape(n_tiles, LANES, width).transpose(0, 2, 1)
        sum_kernels(queries, centres, bounds, scales, nearest, sums, aligned(BLOCK * LANES))
        logs = (np.log(sums) - nearest * math.log(2)).reshape(n_tiles, n_classes, LANES)
        log_densities[start:stop] = logs.transpose(0, 2, 1).reshape(-1, n_classes)[: stop - start] + constants

    for_each_range(evaluate, len(points), LANES * range_length(len(centres) * (width + 8) // 2))
    return log_densities
