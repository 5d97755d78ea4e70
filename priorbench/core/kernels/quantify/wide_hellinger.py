"""The least Hellinger distance to one histogram of thousands of cells, by Newton's method in float32.

With m the mixture and q the bag, the loss is Σ m − 2 √(mq). Its Hessian in the shares x is ½ Σ cⱼcₖ √q / m^1.5 over
the classes' cells c, and that matrix times x gives the gradient, so a step is one pass. No step is checked against the
loss: a bag that does not settle is left to `divergence.descend`, which is slower and sure.
"""

import numpy as np

from priorbench.core.kernels.quantify.quadratic import minimise_quadratic
from priorbench.core.kernels.runtime.jit import kernel
from priorbench.core.kernels.runtime.simd import LANES, aligned_zeros, at_least, fma, load, splat, sqrt, store, total

BLOCK = 256  # cells; those of all classes stay in the first-level cache
_GROUP = 4  # classes whose sums are formed together
# These keep float32 from subnormal numbers, which are very slow.
_LEAST_CELL = 1e-16
_LEAST_ROOT = 1e-10
_LEAST_SHARE = 1e-14
_EMPTY_SUM = 1e-25
_SCALING_STEPS = 2
_MAX_STEPS = 20
_LEAST_KEPT = 0.01
_SETTLED_GAIN = 1e-11


def in_blocks(classes: np.ndarray) -> np.ndarray:
    """The classes' cells as float32 (blocks, classes, BLOCK), with classes added up to a multiple of _GROUP."""
    n_classes, n_cells = classes.shape
    padded = np.pad(classes, ((0, -n_classes % _GROUP), (0, -n_cells % BLOCK))).clip(_LEAST_CELL)
    blocks = aligned_zeros(padded.shape[1] // BLOCK, len(padded), BLOCK)
    blocks[:] = padded.reshape(len(padded), -1, BLOCK).transpose(1, 0, 2)
    return blocks


def wide_scratch(blocks: np.ndarray) -> tuple:
    n_blocks, width, _ = blocks.shape
    return aligned_zeros(n_blocks, BLOCK), aligned_zeros(BLOCK), aligned_zeros(width, width, LANES)


@kernel()
def _sum_curvatures(
    blocks: np.ndarray, x: np.ndarray, roots: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> None:
    """Write the lanes of Σ cⱼcₖ √q / m^1.5 to `sums[j, k]`, for k ≤ j."""
    n_blocks, width, _ = blocks.shape
    for at in range(0, sums.size, LANES):
        store(sums, at, splat(_EMPTY_SUM))
    for block in range(n_blocks):
        first = block * width * BLOCK
        for f in range(0, BLOCK, LANES):
            mixture = splat(0.0)
            for k in range(len(x)):
                mixture = fma(load(blocks, first + k * BLOCK + f), x[k], mixture)
            root = at_least(load(roots, block * BLOCK + f), _LEAST_ROOT)
            store(weights, f, root / (mixture * sqrt(mixture)))
        for j in range(len(x)):
            for k in range(0, j + 1, _GROUP):
                at = (j * width + k) * LANES
                a = load(sums, at)
                b = load(sums, at + LANES)
                c = load(sums, at + 2 * LANES)
                d = load(sums, at + 3 * LANES)
                for f in range(0, BLOCK, LANES):
                    weighted = load(blocks, first + j * BLOCK + f) * load(weights, f)
                    other = first + k * BLOCK + f
                    a = fma(weighted, load(blocks, other), a)
                    b = fma(weighted, load(blocks, other + BLOCK), b)
                    c = fma(weighted, load(blocks, other + 2 * BLOCK), c)
                    d = fma(weighted, load(blocks, other + 3 * BLOCK), d)
                store(sums, at, a)
                store(sums, at + LANES, b)
                store(sums, at + 2 * LANES, c)
                store(sums, at + 3 * LANES, d)


@kernel()
def settle(
    blocks: np.ndarray, masses: np.ndarray, targets: np.ndarray, shares: np.ndarray, wide: tuple, scratch: tuple
) -> np.ndarray:
    """Move each bag's positive `shares` to its minimum, and return which bags got there.

    `targets` are √q, and `masses` the sums of the classes' cells.
    """
    n_classes = len(masses)
    roots, weights, sums = wide
    factor, free, solution, correction = scratch
    cells = roots.reshape(roots.size)
    hessian = np.empty((n_classes, n_classes))
    pull = np.empty(n_classes)
    linear = np.empty(n_classes)
    proposal = np.empty(n_classes)
    settled = np.zeros(len(targets), np.bool_)
    for bag in range(len(targets)):
        x = shares[bag]
        for f in range(targets.shape[1]):
            cells[f] = targets[bag, f]
        for step in range(_MAX_STEPS):
            _sum_curvatures(blocks, x, roots, weights, sums)
            for j in range(n_classes):
                for k in range(j + 1):
                    hessian[j, k] = hessian[k, j] = total(load(sums, (j * len(sums) + k) * LANES)) / 2.0
            for j in range(n_classes):
                pull[j] = 0.0
                for k in range(n_classes):
                    pull[j] += 2.0 * hessian[j, k] * x[k]
                ridge = 1e-6 * hessian[j, j]  # float32 could leave the matrix indefinite
                hessian[j, j] += ridge
                linear[j] = 1.5 * pull[j] - masses[j] + ridge * x[j]
                proposal[j] = x[j] * (pull[j] / masses[j]) ** 2  # exact if the classes do not overlap
            _normalise(proposal)
            if step >= _SCALING_STEPS:
                minimise_quadratic(hessian, linear, n_classes > 0, proposal, factor, free, solution, correction)
                _normalise(proposal)
            gain = 0.0
            for k in range(n_classes):
                gain += (pull[k] - masses[k]) * (proposal[k] - x[k])
            if not np.isfinite(gain):
                break
            settled[bag] = step >= _SCALING_STEPS and abs(gain) < _SETTLED_GAIN
            for k in range(n_classes):
                least = max(_LEAST_KEPT * x[k], _LEAST_SHARE) if step >= _SCALING_STEPS else _LEAST_SHARE
                x[k] = proposal[k] if settled[bag] else max(proposal[k], least)
            _normalise(x)
            if settled[bag]:
                break
    return settled


@kernel()
def _normalise(shares: np.ndarray) -> None:
    whole = 0.0
    for share in shares:
        whole += share
    for k in range(len(shares)):
        shares[k] /= whole
