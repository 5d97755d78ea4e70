"""ARDClassifier's Adam loop.

The ELBO of one step and the gradient of the next are taken at the same parameters, so one pass over X serves both.
Iteration t therefore reports the ELBO of step t − 1, and then takes step t.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from priorbench.core.kernels.ard.passes import FOR_ELBO, FOR_GRADIENT, INTERCEPT, dense_pass, sparse_pass, tiled_pass
from priorbench.core.kernels.runtime.fast_math import exp, log
from priorbench.core.kernels.runtime.jit import kernel, subroutine
from priorbench.core.kernels.runtime.simd import LANES, at_least, at_most, fma, load, splat, sqrt, store, total

# Rows of the state. IS_WEIGHT is 0 in the lanes that only pad; OFFSET is what was subtracted from each column of X.
MEAN, LOG_VARIANCE, PRECISION, IS_WEIGHT, OFFSET, _SIGMA, _SLOPE, _NOISE_SLOPE, _ADAM = range(9)
STATE_ROWS = _ADAM + 4

INTERCEPT_PRECISION = 1e-6
_LOG_VARIANCE_FLOOR = -10.0
_PRECISION_INTERVAL = 10
_BETA_1 = 0.9
_BETA_2 = 0.999
_ADAM_EPSILON = 1e-8


class Workspace(NamedTuple):
    """One class against the rest. The last three have an entry for each part of the rows."""

    signs: np.ndarray
    state: np.ndarray
    weights: np.ndarray
    gradients: np.ndarray
    log_likelihoods: np.ndarray
    tile_sums: np.ndarray


class Steps(NamedTuple):
    """Consecutive iterations, from number `first`.

    `noise` holds, after INTERCEPT unused numbers, an array (iteration, ELBO or gradient, draw, weight), then a spare
    vector. With `update` false, the ELBO is estimated and no step is taken.
    """

    first: int
    update: bool
    noise: np.ndarray
    n_draws: int
    n_weights: int
    learning_rate: float
    ridge: float


@subroutine
def _spread_and_penalty(state: np.ndarray, ridge: float) -> float:
    """Store σ, and return what the ELBO subtracts from the log-likelihood."""
    width = state.shape[1]
    penalty = splat(0.0)
    for j in range(0, width, LANES):
        mean = load(state, MEAN * width + j)
        precision = load(state, PRECISION * width + j)
        log_variance = load(state, LOG_VARIANCE * width + j)
        sigma = exp(0.5 * log_variance)
        store(state, _SIGMA * width + j, sigma)
        divergence = 0.5 * (precision * fma(mean, mean, sigma * sigma) - log(precision) - log_variance - 1.0)
        penalty = fma(load(state, IS_WEIGHT * width + j), fma(ridge * mean, mean, divergence), penalty)
        store(state, _SLOPE * width + j, splat(0.0))
        store(state, _NOISE_SLOPE * width + j, splat(0.0))
    return total(penalty)


@subroutine
def _draw_weights(state: np.ndarray, noise: np.ndarray, at: int, weights: np.ndarray) -> None:
    width = state.shape[1]
    shift = splat(0.0)
    for j in range(0, width, LANES):
        drawn = fma(load(state, _SIGMA * width + j), load(noise, at + j), load(state, MEAN * width + j))
        store(weights, j, drawn * load(state, IS_WEIGHT * width + j))
        shift = fma(drawn, load(state, OFFSET * width + j), shift)
    weights[INTERCEPT] += total(shift)


@subroutine
def _gather_slopes(state: np.ndarray, noise: np.ndarray, at: int, gradients: np.ndarray) -> None:
    """Add up the parts, always in the same order, and add this draw's g and gε to the state."""
    n_parts, width = gradients.shape
    for part in range(1, n_parts):
        for j in range(0, width, LANES):
            store(gradients, j, load(gradients, j) + load(gradients, part * width + j))
    residual_sum = gradients[0, INTERCEPT]
    for j in range(0, width, LANES):
        slope = fma(load(state, OFFSET * width + j), residual_sum, load(gradients, j))
        store(state, _SLOPE * width + j, load(state, _SLOPE * width + j) + slope)
        store(state, _NOISE_SLOPE * width + j, fma(slope, load(noise, at + j), load(state, _NOISE_SLOPE * width + j)))


@subroutine
def _take_step(state: np.ndarray, step: int, n_draws: int, learning_rate: float, ridge: float) -> None:
    width = state.shape[1]
    rate = learning_rate / (1.0 - math.pow(_BETA_1, step + 1.0))
    correction = 1.0 / (1.0 - math.pow(_BETA_2, step + 1.0))
    for j in range(0, width, LANES):
        precision = load(state, PRECISION * width + j)
        sigma = load(state, _SIGMA * width + j)
        # Each slope is replaced by the ELBO's: by the mean, and by the log-variance.
        shrinkage = (precision + 2.0 * ridge) * load(state, MEAN * width + j)
        store(state, _SLOPE * width + j, load(state, _SLOPE * width + j) * (1.0 / n_draws) - shrinkage)
        pull = load(state, _NOISE_SLOPE * width + j) * (1.0 / n_draws) - precision * sigma
        store(state, _NOISE_SLOPE * width + j, 0.5 * fma(pull, sigma, 1.0))
    for row in (MEAN, LOG_VARIANCE):
        first_at = (_ADAM + 2 * row) * width
        second_at = (_ADAM + 2 * row + 1) * width
        for j in range(0, width, LANES):
            slope = load(state, (_SLOPE + row) * width + j) * load(state, IS_WEIGHT * width + j)
            first = fma(_BETA_1, load(state, first_at + j), (1.0 - _BETA_1) * slope)
            # 1e-30 is lost beside Adam's ε, and keeps an empty column's moment from turning subnormal and slow.
            second = fma(_BETA_2, load(state, second_at + j), (1.0 - _BETA_2) * fma(slope, slope, 1e-30))
            store(state, first_at + j, first)
            store(state, second_at + j, second)
            moved = load(state, row * width + j) + rate * first / (sqrt(second * correction) + _ADAM_EPSILON)
            store(state, row * width + j, moved if row == MEAN else at_least(moved, _LOG_VARIANCE_FLOOR))
    if step % _PRECISION_INTERVAL == 0:
        for j in range(0, width, LANES):
            mean = load(state, MEAN * width + j)
            moment = fma(mean, mean, exp(load(state, LOG_VARIANCE * width + j))) + 1e-10
            store(state, PRECISION * width + j, at_least(at_most(1.0 / moment, 1e10), 1e-10))
        state[PRECISION, INTERCEPT] = INTERCEPT_PRECISION


@subroutine
def _elbo_noise(steps: Steps, number: int) -> int:
    """Where the ELBO's draw for pass `number` starts. The gradient's lies n_draws × n_weights further on."""
    return (number + number // steps.n_draws * steps.n_draws) * steps.n_weights


@kernel()
def begin_pass(work: Workspace, steps: Steps, elbo: np.ndarray, number: int) -> None:
    """An iteration makes one pass for each draw, and passes are numbered through."""
    if number % steps.n_draws == 0:
        elbo[number // steps.n_draws] = -_spread_and_penalty(work.state, steps.ridge)
    at = _elbo_noise(steps, number)
    _draw_weights(work.state, steps.noise, at, work.weights[FOR_ELBO])
    _draw_weights(work.state, steps.noise, at + steps.n_draws * steps.n_weights, work.weights[FOR_GRADIENT])


@kernel()
def pass_parts(dense: Any, sparse: Any, bounds: np.ndarray, work: Workspace, first: int, last: int) -> None:
    """Each part has its own sums, so threads may take any. One of `dense` and `sparse` is None, and is not compiled."""
    signs, _, weights, gradients, log_likelihoods, tile_sums = work
    for part in range(first, last):
        start = bounds[part]
        stop = bounds[part + 1]
        gradient = gradients[part]
        for j in range(0, len(gradient), LANES):
            store(gradient, j, splat(0.0))
        if dense is not None:
            if dense.is_tiled:
                log_likelihoods[part] = tiled_pass(dense, start, stop, signs, weights, gradient, tile_sums[part])
            else:
                log_likelihoods[part] = dense_pass(dense, start, stop, signs, weights, gradient)
        if sparse is not None:
            log_likelihoods[part] = sparse_pass(sparse, start, stop, signs, weights, gradient)


@kernel()
def end_pass(work: Workspace, steps: Steps, elbo: np.ndarray, number: int) -> None:
    iteration, draw = divmod(number, steps.n_draws)
    for part in range(len(work.log_likelihoods)):
        elbo[iteration] += work.log_likelihoods[part] / steps.n_draws
    _gather_slopes(
        work.state, steps.noise, _elbo_noise(steps, number) + steps.n_draws * steps.n_weights, work.gradients
    )
    if steps.update and draw == steps.n_draws - 1:
        _take_step(work.state, steps.first + iteration, steps.n_draws, steps.learning_rate, steps.ridge)


@kernel()
def advance(dense: Any, sparse: Any, bounds: np.ndarray, work: Workspace, steps: Steps, elbo: np.ndarray) -> None:
    """Run `len(elbo)` iterations on this thread. `bounds` cuts the rows into parts."""
    n_parts = len(bounds) - 1
    for number in range(len(elbo) * steps.n_draws):
        begin_pass(work, steps, elbo, number)
        for turn in range(n_parts):
            part = n_parts - 1 - turn if number % 2 else turn  # begins with the rows that are still in cache
            pass_parts(dense, sparse, bounds, work, part, part + 1)
        end_pass(work, steps, elbo, number)
