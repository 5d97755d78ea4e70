"""Finds the few cells that lie far outside the rest of their column, in the layout of columns.py."""

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel

# Cells over SUSPECT standard deviations out are left out of that deviation, and those over OUTLYING are clipped.
# Neither is the root of a whole number, which a cell of a discrete column can hit exactly.
SUSPECT = 4.1
OUTLYING = 7.1
ROUNDS = 4


@kernel(fastmath=True)
def _majority(x: np.ndarray, weights: np.ndarray, zeros: float) -> tuple[float, bool]:
    """The value that has over half of the weight, if there is one. Unstored zeros have the weight `zeros`."""
    winner = 0.0
    lead = zeros
    for k in range(len(x)):
        lead += weights[k] if x[k] == winner else -weights[k]
        winner = x[k] if lead < 0.0 else winner
        lead = abs(lead)
    lead = zeros if winner == 0.0 else -zeros
    total = zeros
    for k in range(len(x)):
        lead += weights[k] if x[k] == winner else -weights[k]
        total += weights[k]
    return winner, lead > 1e-9 * total


@kernel(fastmath=True)
def _bounds(x: np.ndarray, weights: np.ndarray, zeros: float) -> tuple[float, float]:
    """Return the bounds to which a column is clipped.

    If it has a majority value, as word counts do, the deviation is measured from that value, over the other cells.
    """
    centre, has_majority = _majority(x, weights, zeros)
    kept = np.empty(len(x))
    for k in range(len(x)):
        kept[k] = 0.0 if has_majority and x[k] == centre else weights[k]
    limit = np.inf
    deviation = 0.0
    for _ in range(ROUNDS):
        total = 0.0
        first = 0.0
        reach = 0.0
        for k in range(len(x)):
            kept[k] = kept[k] if abs(x[k] - centre) <= limit else 0.0
            total += kept[k]
            first += kept[k] * x[k]
        if total == 0.0:
            return -np.inf, np.inf
        centre = centre if has_majority else first / total
        for k in range(len(x)):
            reach = max(reach, abs(x[k] - centre) if kept[k] > 0.0 else 0.0)
        if reach <= max(1e-14 * abs(centre), 1e-300):
            return -np.inf, np.inf
        second = 0.0
        for k in range(len(x)):
            second += kept[k] * (min(abs(x[k] - centre), reach) / reach) ** 2  # squares must not overflow
        deviation = reach * np.sqrt(second / total)
        limit = SUSPECT * deviation
        if reach <= limit:
            break
    return centre - OUTLYING * deviation, centre + OUTLYING * deviation


@kernel()
def clip_outliers(table: np.ndarray, rows: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Clip in place. Returns each column's lower and upper bound, which is infinite if no cell lay beyond it."""
    bounds = np.empty((len(table), 2))
    total = 0.0
    own = np.empty(len(weights))
    for i in range(len(weights)):
        total += weights[i]
    for j in range(len(table)):
        x = values[table[j, 0] : table[j, 0] + table[j, 2]]
        if len(x) == len(weights):
            low, high = _bounds(x, weights, 0.0)
        else:
            zeros = total
            for k in range(len(x)):
                own[k] = weights[rows[table[j, 1] + k]]
                zeros -= own[k]
            low, high = _bounds(x, own, zeros)
            low = min(low, 0.0)
            high = max(high, 0.0)
        bounds[j, 0] = -np.inf
        bounds[j, 1] = np.inf
        for k in range(len(x)):
            if x[k] < low:
                x[k] = bounds[j, 0] = low
            elif x[k] > high:
                x[k] = bounds[j, 1] = high
    return bounds
