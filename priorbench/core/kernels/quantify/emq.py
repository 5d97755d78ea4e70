"""Expectation maximisation of each bag's class prior."""

import numpy as np

from priorbench.core.kernels.quantify.tiles import Tiles, fill_tiles, sum_normalised
from priorbench.core.kernels.runtime.jit import kernel
from priorbench.core.kernels.runtime.lanes import PARTS, take_sum

MIN_PASSES = 12


@kernel()
def run_passes(
    posteriors: np.ndarray,
    bags: np.ndarray,
    source: np.ndarray,
    tolerance: float,
    added: float,
    damping: float,
    first_pass: int,
    last_pass: int,
    priors: np.ndarray,
    weights: np.ndarray,
    converged: np.ndarray,
    tiles: Tiles,
) -> None:
    """Advance the `priors` of the bags that have not converged. `weights` are those that gave the latest prior.

    The next prior is the mean row with `added` on each class, normalised, and mixed with the last one by `damping`.
    """
    n_classes = len(source)
    values, repeats, mixtures, sums, rows, draws = tiles
    for bag in range(len(bags)):
        if converged[bag]:
            continue
        n_tiles = fill_tiles(posteriors, bags[bag], values, repeats, rows, draws)
        prior = priors[bag]
        weight = weights[bag]
        for done in range(first_pass + 1, last_pass + 1):
            for k in range(n_classes):
                weight[k] = prior[k] / source[k]
            sum_normalised(values, repeats, n_tiles, weight, mixtures, sums)
            change = 0.0
            for k in range(n_classes):
                updated = weight[k] * take_sum(sums, k * PARTS) / bags.shape[1]
                if added:
                    updated = (updated + added) / (1.0 + n_classes * added)
                if damping < 1.0 and done > 1:
                    updated = damping * updated + (1.0 - damping) * prior[k]
                change += abs(updated - prior[k])
                prior[k] = updated
            if done >= MIN_PASSES and change / n_classes < tolerance:
                converged[bag] = True
                break
