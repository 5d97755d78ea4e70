"""Expectation maximisation of each bag's class prior, which is pulled towards a polynomial between the passes."""

import numpy as np

from priorbench.core.kernels.quantify.tiles import Tiles, fill_tiles, sum_normalised
from priorbench.core.kernels.runtime.jit import kernel
from priorbench.core.kernels.runtime.lanes import PARTS, take_sum

MAX_PASSES = 100
TOLERANCE = 1e-7  # on the summed change of the estimate


@kernel()
def run_smoothed_passes(
    posteriors: np.ndarray,
    bags: np.ndarray,
    source: np.ndarray,
    to_polynomial: np.ndarray,
    smoothness: float,
    estimates: np.ndarray,
    tiles: Tiles,
) -> None:
    """Write each bag's estimate. `to_polynomial` is the matrix that takes shares to their least-squares polynomial."""
    n_classes = len(source)
    values, repeats, mixtures, sums, rows, draws = tiles
    weight = np.empty(n_classes)
    smooth = np.empty(n_classes)
    for bag in range(len(bags)):
        n_tiles = fill_tiles(posteriors, bags[bag], values, repeats, rows, draws)
        estimate = estimates[bag]
        for k in range(n_classes):
            weight[k] = 1.0
            estimate[k] = np.inf
        for _ in range(MAX_PASSES):
            sum_normalised(values, repeats, n_tiles, weight, mixtures, sums)
            change = 0.0
            for k in range(n_classes):
                updated = weight[k] * take_sum(sums, k * PARTS) / bags.shape[1]
                change += abs(updated - estimate[k])
                estimate[k] = updated
            if change < TOLERANCE:
                break
            total = 0.0
            for k in range(n_classes):
                height = 0.0
                for j in range(n_classes):
                    height += to_polynomial[k, j] * estimate[j]
                smooth[k] = max(height, 0.0)
                total += smooth[k]
            for k in range(n_classes):
                prior = (1.0 - smoothness) * estimate[k] + smoothness * smooth[k] / total
                weight[k] = max(prior, 1e-100) / source[k]  # a row that is sure of one class must keep some weight
