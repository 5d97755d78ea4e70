"""The log-loss of a softmax, and its gradient with respect to the logits."""

import math

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel
from priorbench.core.kernels.runtime.lanes import LANES, gather, half_to_the, larger, load, spread, store

_LOG2_E = 1 / math.log(2)


@kernel()
def softmax_residuals(
    logits: np.ndarray, places: np.ndarray, weights: np.ndarray, margins: np.ndarray, totals: np.ndarray
) -> None:
    """Overwrite `logits` with the gradient of the rows' weighted log-losses, which are `margins + log(totals)`.

    `logits` is (classes, rows) made flat, with a multiple of LANES rows. `places` has each row's true class in it.
    """
    n_rows = len(weights)
    n_classes = len(logits) // n_rows
    for first in range(0, n_rows, LANES):
        top = load(logits, first)
        for k in range(1, n_classes):
            top = larger(top, load(logits, k * n_rows + first))
        store(margins, first, top - gather(logits, 0, places, first))
        total = spread(0.0)
        for k in range(n_classes):
            odds = half_to_the((top - load(logits, k * n_rows + first)) * spread(_LOG2_E))
            store(logits, k * n_rows + first, odds)
            total = total + odds
        store(totals, first, total)
        scale = load(weights, first) / total
        for k in range(n_classes):
            store(logits, k * n_rows + first, load(logits, k * n_rows + first) * scale)
    for row in range(n_rows):
        logits[places[row]] -= weights[row]
