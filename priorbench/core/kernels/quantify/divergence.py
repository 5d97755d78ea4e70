"""The mixture of the classes' histograms that diverges least from a bag's.

A row of `classes` or `targets` is several histograms of one width, end to end. With m the mixture and q the bag, a
cell adds (√m − √q)² for HELLINGER, whose targets are √q; m log(2m/(m + q)) + q log(2q/(m + q)) for TOPSOE; and
m − q + q log(q/m) for LIKELIHOOD. All are convex in m. The Hellinger distance is the root of a histogram's sum.
"""

import math

import numpy as np

from priorbench.core.kernels.quantify.quadratic import minimise_quadratic
from priorbench.core.kernels.runtime.jit import kernel

HELLINGER, TOPSOE, LIKELIHOOD = range(3)
GRID_POINTS = 100
MAX_STEPS = 1000
_TINY = 1e-100  # keeps the logarithms and quotients of empty cells finite
_ROUNDED_CUSP = 1e-22  # added under a square root, whose slope at 0 is infinite
# A cell that the bag fills keeps at least this share of its mass in a step, because the loss's slope is infinite at 0.
_LEAST_KEPT = 0.02
# Thresholds on the gain of a step, for each histogram.
_CONVERGED_GAIN = 1e-12
_ROUGH_GAIN = 1e-3
_CELLS_IN_CACHE = 256


@kernel(fastmath=True)
def _mix(classes: np.ndarray, shares: np.ndarray, mixture: np.ndarray) -> None:
    for f in range(len(mixture)):
        mixture[f] = _TINY
    for k in range(len(shares)):
        share = shares[k]
        for f in range(len(mixture)):
            mixture[f] += share * classes[k, f]


@kernel(fastmath=True)
def _loss(
    kind: int, rooted: bool, mixture: np.ndarray, target: np.ndarray, terms: np.ndarray, totals: np.ndarray
) -> float:
    """Return the loss of `mixture` against `target`, and write each histogram's part of it to `totals`."""
    if kind == HELLINGER:
        for f in range(len(mixture)):
            gap = math.sqrt(mixture[f]) - target[f]
            terms[f] = gap * gap
    elif kind == TOPSOE:
        for f in range(len(mixture)):
            m = mixture[f]
            q = target[f] + _TINY
            terms[f] = m * math.log(2.0 * m / (m + q)) + q * math.log(2.0 * q / (m + q))
    else:
        for f in range(len(mixture)):
            m = mixture[f]
            q = target[f] + _TINY
            terms[f] = m - q + q * math.log(q / m)
    width = len(mixture) // len(totals)
    loss = 0.0
    for histogram in range(len(totals)):
        total = 0.0
        for f in range(width):
            total += terms[np.uint64(histogram * width + f)]
        totals[histogram] = math.sqrt(total + _ROUNDED_CUSP) if rooted else total
        loss += totals[histogram]
    return loss


@kernel(fastmath=True)
def _derivatives(
    kind: int, mixture: np.ndarray, target: np.ndarray, slopes: np.ndarray, curvatures: np.ndarray
) -> None:
    if kind == HELLINGER:
        for f in range(len(mixture)):
            inverse = 1.0 / math.sqrt(mixture[f])
            ratio = target[f] * inverse
            slopes[f] = 1.0 - ratio
            curvatures[f] = 0.5 * ratio * inverse * inverse
    elif kind == TOPSOE:
        for f in range(len(mixture)):
            m = mixture[f]
            q = target[f]
            slopes[f] = math.log(2.0 * m / (m + q))
            curvatures[f] = q / (m * (m + q))
    else:
        for f in range(len(mixture)):
            ratio = target[f] / mixture[f]
            slopes[f] = 1.0 - ratio
            curvatures[f] = ratio / mixture[f]


@kernel(fastmath=True)
def _quadratic_model(
    classes: np.ndarray,
    mixture: np.ndarray,
    slopes: np.ndarray,
    curvatures: np.ndarray,
    centred: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> None:
    """Write the gradient and the Hessian of the loss with respect to the prevalences.

    Each class enters by its difference from the mixture, so a cell in which all classes agree adds no rounding error.
    """
    n_classes, n_cells = classes.shape
    for j in range(n_classes):
        gradient[j] = 0.0
        for k in range(j + 1):
            hessian[j, k] = 0.0
    for first in range(0, n_cells, _CELLS_IN_CACHE):
        count = min(_CELLS_IN_CACHE, n_cells - first)
        for j in range(n_classes):
            total = 0.0
            for f in range(count):
                cell = np.uint64(first + f)
                gap = classes[j, cell] - mixture[cell]
                centred[j, f] = gap
                total += gap * slopes[cell]
            gradient[j] += total
            for k in range(j + 1):
                total = 0.0
                for f in range(count):
                    total += centred[j, f] * centred[k, f] * curvatures[np.uint64(first + f)]
                hessian[j, k] += total
    for j in range(n_classes):
        hessian[j, j] += 1e-10 + 1e-13 * hessian[j, j]  # damps the step only: it does not move the minimum
        for k in range(j + 1):
            hessian[k, j] = hessian[j, k] = hessian[j, k] + 1.0  # constant on the simplex, and makes it definite


@kernel()
def _penalty_between(penalty: np.ndarray, start: np.ndarray, end: np.ndarray, length: float) -> float:
    """½ xᵀ·penalty·x, where x is `length` of the way from `start` to `end`."""
    total = 0.0
    for j in range(len(penalty)):
        for k in range(len(penalty)):
            total += (
                (start[j] + length * (end[j] - start[j])) * penalty[j, k] * (start[k] + length * (end[k] - start[k]))
            )
    return total / 2.0


@kernel()
def descend(
    kind: int,
    classes: np.ndarray,
    n_histograms: int,
    penalty: np.ndarray,
    targets: np.ndarray,
    shares: np.ndarray,
    scratch: tuple,
) -> int:
    """Newton's method on the simplex, from `shares`. Returns the number of bags that did not converge.

    ½ xᵀ·penalty·x is added to the loss, unless `penalty` is empty.

    A sum of several Hellinger distances is not convex. Its descent starts from the minimum of the sum of their
    squares, which is, and replaces each root by its tangent, which lies above it.
    """
    n_classes, n_cells = classes.shape
    unfinished = 0
    factor, free, solution, correction = scratch
    mixture = np.empty(n_cells)
    proposed = np.empty(n_cells)
    trial = np.empty(n_cells)
    slopes = np.empty(n_cells)
    curvatures = np.empty(n_cells)
    totals = np.empty(n_histograms)
    gradient = np.empty(n_classes)
    linear = np.empty(n_classes)
    proposal = np.empty(n_classes)
    hessian = np.empty((n_classes, n_classes))
    centred = np.empty((n_classes, _CELLS_IN_CACHE))
    width = n_cells // n_histograms
    has_roots = kind == HELLINGER and (n_histograms > 1 or len(penalty) > 0)
    for bag in range(len(targets)):
        x = shares[bag]
        target = targets[bag]
        rooted = n_cells < 0
        for k in range(n_classes):
            proposal[k] = x[k]
        _mix(classes, x, mixture)
        loss = _loss(kind, rooted, mixture, target, slopes, totals) + _penalty_between(penalty, x, x, 0.0)
        unfinished += 1
        for _ in range(MAX_STEPS):
            _derivatives(kind, mixture, target, slopes, curvatures)
            if rooted:
                for histogram in range(n_histograms):
                    weight = 0.5 / totals[histogram]
                    for f in range(width):
                        slopes[np.uint64(histogram * width + f)] *= weight
                        curvatures[np.uint64(histogram * width + f)] *= weight
            _quadratic_model(classes, mixture, slopes, curvatures, centred, gradient, hessian)
            for j in range(len(penalty)):
                for k in range(n_classes):
                    gradient[j] += penalty[j, k] * x[k]
                    hessian[j, k] += penalty[j, k]
            for j in range(n_classes):
                linear[j] = -gradient[j]
                for k in range(n_classes):
                    linear[j] += hessian[j, k] * x[k]
            minimise_quadratic(hessian, linear, n_cells > 0, proposal, factor, free, solution, correction)
            gain = 0.0
            total = 0.0
            for k in range(n_classes):
                total += proposal[k]
            for k in range(n_classes):
                proposal[k] /= total
                gain += gradient[k] * (x[k] - proposal[k])
            _mix(classes, proposal, proposed)
            length = 1.0
            before = loss
            for f in range(n_cells):
                if proposed[f] < _LEAST_KEPT * mixture[f] and target[f] > 0.0:
                    length = 1.0 - _LEAST_KEPT
            while True:
                for f in range(n_cells):
                    trial[f] = (1.0 - length) * mixture[f] + length * proposed[f]
                loss = _loss(kind, rooted, trial, target, slopes, totals)
                loss += _penalty_between(penalty, x, proposal, length)
                settled = not length * gain > _CONVERGED_GAIN * n_histograms
                if settled or loss <= before - 0.1 * length * gain:
                    break
                length *= 0.5
            if loss <= before + _CONVERGED_GAIN:
                for k in range(n_classes):
                    x[k] = (1.0 - length) * x[k] + length * proposal[k]
                for f in range(n_cells):
                    mixture[f] = trial[f]
            if has_roots and not rooted and (settled or gain < _ROUGH_GAIN * n_histograms):
                rooted = has_roots
                loss = _loss(kind, rooted, mixture, target, slopes, totals) + _penalty_between(penalty, x, x, 0.0)
            elif settled:
                unfinished -= 1
                break
    return unfinished


@kernel(inline=True)
def _loss_at(
    share: float,
    kind: int,
    classes: np.ndarray,
    target: np.ndarray,
    mixture: np.ndarray,
    terms: np.ndarray,
    totals: np.ndarray,
) -> float:
    for f in range(len(mixture)):
        mixture[f] = (1.0 - share) * classes[0, f] + share * classes[1, f] + _TINY
    return _loss(kind, kind == HELLINGER and len(totals) > 1, mixture, target, terms, totals)


@kernel()
def search_grid(kind: int, classes: np.ndarray, n_histograms: int, targets: np.ndarray, shares: np.ndarray) -> None:
    """For two classes, find the prevalence of the second: the first minimum among GRID_POINTS values from 0 to 1."""
    mixture = np.empty(classes.shape[1])
    terms = np.empty(classes.shape[1])
    totals = np.empty(n_histograms)
    step = 1.0 / (GRID_POINTS - 1)
    for bag in range(len(targets)):
        target = targets[bag]
        low = 0
        high = GRID_POINTS - 1
        while n_histograms == 1 and low < high:  # a convex loss, so the sign of one difference halves the range
            middle = (low + high) // 2
            here = _loss_at(middle * step, kind, classes, target, mixture, terms, totals)
            if _loss_at((middle + 1) * step, kind, classes, target, mixture, terms, totals) < here:
                low = middle + 1
            else:
                high = middle
        least = np.inf
        for point in range(low, high + 1):
            loss = _loss_at(point * step, kind, classes, target, mixture, terms, totals)
            if loss < least:
                least = loss
                shares[bag] = point * step


@kernel()  # without fastmath, so that a bag rounds alike in any lane
def _hellinger_at(shares: np.ndarray, classes: np.ndarray, cells: np.ndarray, losses: np.ndarray) -> None:
    """One histogram's loss for every bag, each at its own share. `cells` has a column for each bag."""
    for bag in range(len(shares)):
        losses[bag] = 0.0
    for f in range(len(cells)):
        first = classes[0, f]
        second = classes[1, f]
        target = cells[f]
        for bag in range(len(shares)):
            gap = math.sqrt((1.0 - shares[bag]) * first + shares[bag] * second + _TINY) - target[bag]
            losses[bag] += gap * gap


@kernel()
def search_thirds(
    kind: int, classes: np.ndarray, n_histograms: int, targets: np.ndarray, tolerance: float, shares: np.ndarray
) -> None:
    """For two classes, find the prevalence of the second by ternary search, to within `tolerance`."""
    mixture = np.empty(classes.shape[1])
    terms = np.empty(classes.shape[1])
    totals = np.empty(n_histograms)
    n_bags = len(targets)
    cells = targets.T.copy()
    low = np.zeros(n_bags)
    high = np.ones(n_bags)
    thirds = np.empty((2, n_bags))
    losses = np.empty((2, n_bags))
    width = 1.0
    while width >= tolerance:  # all bags step together, so that a vector lane is a bag
        for bag in range(n_bags):
            third = (high[bag] - low[bag]) / 3.0
            thirds[0, bag] = low[bag] + third
            thirds[1, bag] = high[bag] - third
        for side in range(2):
            if kind == HELLINGER and n_histograms == 1:
                _hellinger_at(thirds[side], classes, cells, losses[side])
            else:
                for bag in range(n_bags):
                    losses[side, bag] = _loss_at(thirds[side, bag], kind, classes, targets[bag], mixture, terms, totals)
        for bag in range(n_bags):
            falls = losses[0, bag] > losses[1, bag]
            low[bag] = thirds[0, bag] if falls else low[bag]
            high[bag] = high[bag] if falls else thirds[1, bag]
        width -= width / 3.0
    for bag in range(n_bags):
        shares[bag] = (low[bag] + high[bag]) / 2.0
