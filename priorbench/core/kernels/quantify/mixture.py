"""Maximum-likelihood mixture proportions, by Newton's method.

It minimises Σq − mean(log(Lq)) over q ≥ 0, whose minimum lies on the simplex. Each step solves the quadratic model
under q ≥ 0, and is cut short so that no row loses more than 60% of its likelihood. Within that range the logarithm
curves less than twice as much as its model, so every step descends and no logarithm is ever taken.
"""

import numpy as np

from priorbench.core.kernels.quantify.quadratic import minimise_quadratic
from priorbench.core.kernels.quantify.tiles import Tiles, fill_tiles, sum_normalised
from priorbench.core.kernels.runtime.jit import kernel
from priorbench.core.kernels.runtime.lanes import LANES, PARTS, add_products, load, smaller, spread, store, take_sum

_WARM_UP_PASSES = 4
_LARGEST_LOSS = 0.6
_RIDGE = 1e-10  # damps the step only: it does not move the minimum
_CONVERGED_GAIN = 1e-12  # the model's gain in the last step taken; what remains is about its square


@kernel()
def _sum_curvature(
    values: np.ndarray, repeats: np.ndarray, mixtures: np.ndarray, n_tiles: int, n_classes: int, sums: np.ndarray
) -> None:
    for tile in range(n_tiles):
        start = tile * n_classes * LANES
        at = 0
        mixture = load(mixtures, tile * LANES)
        scale = load(repeats, tile * LANES) / (mixture * mixture)
        for j in range(n_classes):
            scaled = load(values, start + j * LANES) * scale
            for k in range(j + 1):
                add_products(sums, at, scaled, load(values, start + k * LANES))
                at += PARTS


@kernel()
def _largest_loss(values: np.ndarray, mixtures: np.ndarray, n_tiles: int, proposal: np.ndarray) -> float:
    """The largest share of its likelihood that a row would lose. Overwrites `mixtures`."""
    kept = spread(1.0)
    for tile in range(n_tiles):
        mixture = spread(0.0)
        for k in range(len(proposal)):
            mixture = mixture + load(values, (tile * len(proposal) + k) * LANES) * spread(proposal[k])
        kept = smaller(kept, mixture / load(mixtures, tile * LANES))
    store(mixtures, 0, kept)
    least = 1.0
    for lane in range(LANES):
        least = mixtures[lane] if mixtures[lane] < least else least
    return 1.0 - least


@kernel()
def run_steps(
    likelihoods: np.ndarray,
    bags: np.ndarray,
    first_step: int,
    last_step: int,
    proportions: np.ndarray,
    converged: np.ndarray,
    tiles: Tiles,
    curvatures: np.ndarray,
    hessian: np.ndarray,
    vectors: np.ndarray,
    scratch: tuple,
) -> None:
    """Advance the `proportions` of the bags that have not converged. The first steps are cheap EM passes."""
    n_classes = likelihoods.shape[1]
    size = bags.shape[1]
    values, repeats, mixtures, sums, rows, draws = tiles
    factor, free, target, correction = scratch
    pull = vectors[0]
    linear = vectors[1]
    proposal = vectors[2]
    for bag in range(len(bags)):
        if converged[bag]:
            continue
        n_tiles = fill_tiles(likelihoods, bags[bag], values, repeats, rows, draws)
        q = proportions[bag]
        for step in range(first_step, last_step):
            sum_normalised(values, repeats, n_tiles, q, mixtures, sums)
            for k in range(n_classes):
                pull[k] = take_sum(sums, k * PARTS) / size
                if step < _WARM_UP_PASSES:
                    q[k] *= pull[k]
                if step < _WARM_UP_PASSES or step == first_step:
                    proposal[k] = q[k] if pull[k] > 0.8 else 0.0  # a guess at the classes that stay, to start from
            if step < _WARM_UP_PASSES:
                continue
            _sum_curvature(values, repeats, mixtures, n_tiles, n_classes, curvatures)
            at = 0
            for j in range(n_classes):
                for k in range(j + 1):
                    hessian[j, k] = hessian[k, j] = take_sum(curvatures, at) / size
                    at += PARTS
                ridge = _RIDGE * (1.0 + hessian[j, j])
                hessian[j, j] += ridge
                linear[j] = 2.0 * pull[j] - 1.0 + ridge * q[j]  # the Hessian times q is `pull`
            minimise_quadratic(hessian, linear, False, proposal, factor, free, target, correction)
            loss = _largest_loss(values, mixtures, n_tiles, proposal)
            length = _LARGEST_LOSS / loss if loss > _LARGEST_LOSS else 1.0
            gain = 0.0
            for k in range(n_classes):
                gain += (pull[k] - 1.0) * (proposal[k] - q[k])
                q[k] = (1.0 - length) * q[k] + length * proposal[k]
            if gain < _CONVERGED_GAIN:
                converged[bag] = True
                break
