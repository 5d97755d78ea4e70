"""The mixture of known class densities that makes each bag most likely."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from priorbench.core.kernels.quantify.mixture import run_steps
from priorbench.core.kernels.quantify.quadratic import quadratic_scratch
from priorbench.core.kernels.quantify.tiles import empty_tiles
from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.kernels.runtime.lanes import PARTS, aligned
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.inputs import range_length

_MAX_STEPS = 200
_PRODUCTS_PER_CALL = 1 << 32  # a kernel call ends after about this many, so that Ctrl-C is heard


def scaled_likelihoods(log_densities: np.ndarray) -> np.ndarray:
    """Densities over their row's largest, which leaves the best mixture as it is.

    Those below 1e-100 are raised to it: they change no sum, and subnormal products are very slow.
    """
    relative = log_densities - log_densities.max(axis=1, keepdims=True)
    return as_input(np.exp(np.maximum(relative, -230.0)), np.float64)


def maximise_mixture(likelihoods: np.ndarray, bags: np.ndarray) -> np.ndarray:
    """For each checked bag, the point q of the simplex that maximises Σ log(likelihoods[row] @ q).

    `likelihoods` (rows, classes) are finite and non-negative, and each row's largest is of moderate size.
    """
    likelihoods = as_input(likelihoods, np.float64)
    n_bags, size = bags.shape
    n_classes = likelihoods.shape[1]
    proportions = np.full((n_bags, n_classes), 1 / n_classes)
    converged = np.zeros(n_bags, np.bool_)
    work = (size + n_classes) * (n_classes + 8) ** 2
    steps_per_call = max(2, _PRODUCTS_PER_CALL // work)

    def run(start: int, stop: int) -> None:
        curvatures = aligned(n_classes * (n_classes + 1) // 2 * PARTS)
        curvatures[:] = 0.0
        tiles = empty_tiles(len(likelihoods), size, n_classes)
        scratch = curvatures, np.empty((n_classes, n_classes)), np.empty((3, n_classes)), quadratic_scratch(n_classes)
        for first in range(0, _MAX_STEPS, steps_per_call):
            last = min(first + steps_per_call, _MAX_STEPS)
            run_steps(
                likelihoods,
                bags[start:stop],
                first,
                last,
                proportions[start:stop],
                converged[start:stop],
                tiles,
                *scratch,
            )

    for_each_range(run, n_bags, range_length(work // 16))
    unfinished = n_bags - np.count_nonzero(converged)
    if unfinished:
        message = f"the mixture likelihood was still rising after {_MAX_STEPS} steps in {unfinished} of {n_bags} bags"
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    return proportions / proportions.sum(axis=1, keepdims=True)
