"""Single passes over a pool of posteriors, or over bags of its rows."""

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel, wide

SUM_TOLERANCE = 0.02  # float16 or rounded posteriors pass; logits and scores do not
CLEAR_LEAD = 1.0 + 1e-12  # a lead by this factor survives any rounding


@kernel()
def summarise_rows(
    posteriors: np.ndarray, start: int, stop: int, top: np.ndarray, confidence: np.ndarray, rivalry: np.ndarray
) -> int:
    """Write each row's top class, largest value and ratio of second largest to largest.

    Returns the first row that is no probability distribution, or -1.
    """
    for row in range(np.uint64(start), np.uint64(stop)):
        total = 0.0
        lowest = 0.0
        best = 0.0
        second = 0.0
        leader = 0
        for k in range(posteriors.shape[1]):
            value = posteriors[row, k]
            total += value
            lowest = value if value < lowest else lowest
            loser = value if value < best else best
            second = loser if loser > second else second
            leader = k if value > best else leader
            best = value if value > best else best
        if lowest < 0.0 or not abs(total - 1.0) <= SUM_TOLERANCE:
            return wide(row)
        top[row] = leader
        confidence[row] = best
        rivalry[row] = second / best * CLEAR_LEAD
    return -1


@kernel(fastmath=True)
def checked_mean(posteriors: np.ndarray, mean: np.ndarray) -> int:
    """Write the normalised mean row into zeros. Returns the first row that is no probability distribution, or -1."""
    grand_total = 0.0
    for row in range(posteriors.shape[0]):
        total = 0.0
        negatives = 0
        for k in range(posteriors.shape[1]):
            value = posteriors[row, k]
            total += value
            negatives += value < 0.0
            mean[k] += value
        if negatives or not abs(total - 1.0) <= SUM_TOLERANCE:
            return row
        grand_total += total
    for k in range(len(mean)):
        mean[k] /= grand_total
    return -1


@kernel()
def sum_rows(posteriors: np.ndarray, bags: np.ndarray, sums: np.ndarray) -> None:
    """Add each bag's rows to its row of `sums`."""
    size = bags.shape[1]
    for bag in range(len(bags)):
        for i in range(0, size - 3, 4):  # four at a time: their cache misses overlap
            a = bags[bag, i]
            b = bags[bag, i + 1]
            c = bags[bag, i + 2]
            d = bags[bag, i + 3]
            for k in range(posteriors.shape[1]):
                sums[bag, k] += (posteriors[a, k] + posteriors[b, k]) + (posteriors[c, k] + posteriors[d, k])
        for i in range(size - size % 4, size):
            for k in range(posteriors.shape[1]):
                sums[bag, k] += posteriors[bags[bag, i], k]


@kernel()
def weighted_top(
    posteriors: np.ndarray,
    top: np.ndarray,
    rivalry: np.ndarray,
    bags: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Each row's top class once multiplied by its bag's weights. A row that becomes all zero keeps its class."""
    for bag in range(len(bags)):
        heaviest = 0.0
        for k in range(weights.shape[1]):
            heaviest = max(heaviest, weights[bag, k])
        for i in range(bags.shape[1]):
            row = bags[bag, i]
            label = wide(top[row])
            if not rivalry[row] * heaviest < weights[bag, top[row]]:
                best = 0.0
                for k in range(weights.shape[1]):
                    score = posteriors[row, k] * weights[bag, k]
                    if score > best:
                        best = score
                        label = k
            labels[bag, i] = label
