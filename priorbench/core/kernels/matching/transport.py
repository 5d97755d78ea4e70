"""The mixture of two classes' scores that is nearest to a bag's, by the earth mover's distance."""

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel


@kernel()
def nearest_mixtures(
    knots: np.ndarray, first: np.ndarray, second: np.ndarray, bags: np.ndarray, n_steps: int, shares: np.ndarray
) -> None:
    """For each bag of sorted scores, write the a in 0, 1/n_steps, ..., 1 that minimises ∫ |(1 − a) F₀ + a F₁ − F|.

    F is the bag's distribution function. F₀ and F₁ are `first[i]` and `second[i]` from `knots[i]` to the next knot.
    Where all three are constant, the integrand is w |a − b|. The sums of w and w·b between two values of a give the
    loss's exact change from one to the other, so one pass over the scores serves the whole grid.
    """
    size = bags.shape[1]
    weights = np.empty(n_steps + 2)  # below 0, in each step, and from 1 on
    moments = np.empty(n_steps + 2)
    scores = np.full(size + 1, np.inf)
    scales = np.zeros(len(knots))
    for i in range(len(knots)):
        if second[i] != first[i]:
            scales[i] = n_steps / (second[i] - first[i])
    for bag in range(len(bags)):
        for i in range(size):
            scores[i] = max(bags[bag, i], knots[0])
        weights[:] = 0.0
        moments[:] = 0.0
        left = knots[0]
        knot = np.uint64(0)
        passed = np.uint64(0)
        while knot < np.uint64(len(knots) - 1):  # without a branch: which comes next cannot be predicted
            next_knot = knots[knot + np.uint64(1)]
            is_score = scores[passed] < next_knot
            right = min(scores[passed], next_knot)
            weight = abs(second[knot] - first[knot]) * (right - left)
            place = min(max((passed / size - first[knot]) * scales[knot] + 1.0, 0.0), n_steps + 1.0)
            cell = np.uint32(place)
            weights[cell] += weight
            moments[cell] += weight * (place - cell)
            left = right
            passed += np.uint64(is_score)
            knot += np.uint64(not is_score)
        total = weights.sum()
        below = weights[0]
        best = 0
        # The loss is convex. Its change over a step is the weight below, less that above, and a part of that inside.
        while best < n_steps and 2.0 * (below + weights[best + 1] - moments[best + 1]) < total:
            best += 1
            below += weights[best]
        shares[bag] = best / n_steps
