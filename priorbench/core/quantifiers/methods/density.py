"""A Gaussian kernel density for each class: exact, unless there are too many pairs of rows for that."""

import math

import numpy as np

from priorbench.core.kernels.quantify.kde import BLOCK, sum_kernels
from priorbench.core.kernels.runtime.blas import one_blas_thread
from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.kernels.runtime.lanes import LANES, aligned
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.inputs import range_length

_EXACT_PRODUCTS = 5e10  # points × centres × (columns + 8): a few seconds
_FEW_COLUMNS = 10
_MANY_COLUMNS = 128
_CELLS_PER_BANDWIDTH = 4
_LARGEST_SINGLE_EXPONENT = 1000  # float32 rounds one of this size by 1e-4
_ROWS_PER_PRODUCT = 256


def class_log_densities(
    points: np.ndarray, centres: np.ndarray, labels: np.ndarray, bandwidths: np.ndarray, dimension: int
) -> np.ndarray:
    """Log-density (points, classes) of the Gaussians around each class's `centres`.

    `labels` are the centres' class numbers, every class among them, and `bandwidths` has one entry for each class.
    `dimension` is that of the space in which the densities integrate to 1.
    """
    sizes = np.bincount(labels, minlength=len(bandwidths))
    width = centres.shape[1]
    by_class = np.split(centres[labels.argsort(kind="stable")], sizes.cumsum()[:-1])
    constants = -np.log(sizes) - dimension * np.log(bandwidths * math.sqrt(2 * math.pi))
    is_large = len(points) * len(centres) * (width + 8) > _EXACT_PRODUCTS
    if is_large and width <= _FEW_COLUMNS:
        with one_blas_thread():
            by_class = list(map(_condensed, by_class, bandwidths))
        logs = _log_sums(np.pad(points, ((0, 0), (0, 1))), by_class, bandwidths) + np.log(sizes)
    elif is_large and width >= _MANY_COLUMNS and _suits_float32(points, centres, bandwidths):
        logs = _log_sums_by_products(points, by_class, bandwidths)
    else:
        logs = _log_sums(points, by_class, bandwidths)
    logs += constants
    return logs


def _log_sums(points: np.ndarray, by_class: list[np.ndarray], bandwidths: np.ndarray) -> np.ndarray:
    """log Σ exp(−distance² / 2h²) over each class's centres."""
    centres = as_input(np.concatenate(by_class), np.float64)
    bounds = np.cumsum([0, *map(len, by_class)])
    n_classes = len(by_class)
    width = centres.shape[1]
    scales = 1 / (2 * math.log(2) * bandwidths**2)
    log_sums = np.empty((len(points), n_classes))

    def evaluate(start: int, stop: int) -> None:
        n_tiles = -(-(stop - start) // LANES)
        padded = points.take(np.arange(start, start + n_tiles * LANES), axis=0, mode="clip")
        queries = aligned(padded.size)
        nearest, sums = np.empty((2, n_tiles * n_classes * LANES))
        queries.reshape(n_tiles, width, LANES)[:] = padded.reshape(n_tiles, LANES, width).transpose(0, 2, 1)
        sum_kernels(queries, centres, bounds, scales, nearest, sums, aligned(BLOCK * LANES))
        logs = (np.log(sums) - nearest * math.log(2)).reshape(n_tiles, n_classes, LANES)
        log_sums[start:stop] = logs.transpose(0, 2, 1).reshape(-1, n_classes)[: stop - start]

    for_each_range(evaluate, len(points), LANES * range_length(len(centres) * (width + 8) // 2))
    return log_sums


def _condensed(centres: np.ndarray, bandwidth: float) -> np.ndarray:
    """Replace the centres in each crowded cell of a fine grid by 2d points with the same mean and covariance.

    A point's weight w, its share of all centres, is stored as one more coordinate, √(−2h² log w). Queries have 0 there,
    so the Gaussian kernel of bandwidth h is multiplied by w.
    """
    n_rows, width = centres.shape
    d = width - 1  # posteriors and log-ratios lie in a hyperplane
    grid = np.ascontiguousarray(np.floor(centres[:, :d] * _CELLS_PER_BANDWIDTH / bandwidth) + 0.0)
    _, cells, counts = np.unique(grid.view(f"V{8 * d}").ravel(), return_inverse=True, return_counts=True)
    is_crowded = counts[cells] > 2 * d
    crowd = centres[is_crowded]
    counts = counts[counts > 2 * d]
    cells = np.unique(cells[is_crowded], return_inverse=True)[1]

    def cell_means(values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(cells, column, len(counts)) / counts for column in values.T])

    means = cell_means(crowd)
    gaps = crowd - means[cells]
    covariances = np.stack([cell_means(gaps * gaps[:, [j]]) for j in range(width)], axis=1)
    variances, axes = np.linalg.eigh(covariances)
    steps = (axes * np.sqrt(d * variances.clip(0))[:, None])[:, :, 1:].transpose(0, 2, 1)
    stand_ins = (means[:, None] + np.concatenate([steps, -steps], axis=1)).reshape(-1, width)
    weights = np.append(np.repeat(counts / (2 * d), 2 * d), np.ones(n_rows - len(crowd))) / n_rows
    kept = np.vstack([stand_ins, centres[~is_crowded]])
    return np.column_stack([kept, bandwidth * np.sqrt(-2 * np.log(weights))])


def _suits_float32(points: np.ndarray, centres: np.ndarray, bandwidths: np.ndarray) -> bool:
    largest = max(np.einsum("ij,ij->i", rows, rows).max() for rows in (points, centres))
    return bool(np.ptp(bandwidths) == 0 and largest / bandwidths[0] ** 2 < _LARGEST_SINGLE_EXPONENT)


def _log_sums_by_products(points: np.ndarray, by_class: list[np.ndarray], bandwidths: np.ndarray) -> np.ndarray:
    """`_log_sums` through a float32 matrix product. No sum is below exp(−80) of its row's largest term."""

    def scaled(rows: np.ndarray) -> np.ndarray:
        return np.where(np.abs(rows) < 1e-12, 0, rows / bandwidths[0]).astype(np.float32)  # subnormals are slow

    centres = np.concatenate(list(map(scaled, by_class)))
    starts = np.cumsum([0, *map(len, by_class[:-1])])
    halves = np.einsum("ij,ij->i", centres, centres) / 2
    log_sums = np.empty((len(points), len(by_class)))

    def evaluate(start: int, stop: int) -> None:
        queries = scaled(points[start:stop])
        exponents = queries @ centres.T
        exponents -= halves
        peaks = exponents.max(axis=1, keepdims=True)
        exponents -= peaks
        np.maximum(exponents, -80, out=exponents)
        np.exp(exponents, out=exponents)
        sums = np.add.reduceat(exponents, starts, axis=1)
        query_halves = np.square(queries, dtype=float).sum(axis=1)[:, None] / 2
        log_sums[start:stop] = np.log(sums, dtype=float) + peaks - query_halves

    with one_blas_thread():
        for_each_range(evaluate, len(points), _ROWS_PER_PRODUCT)
    return log_sums
