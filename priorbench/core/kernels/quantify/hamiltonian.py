"""Hamiltonian Monte Carlo for the posterior of Bayesian classify-and-count.

The state x has K + 1 rows of K positive numbers. Normalised, row y is the rates P(predicted | class y), and the last
row is the prevalences. A Dirichlet is a normalised vector of Gammas, so in u = log x the log-density is

    Σ (shapes · u − x) + Σ_c counts[c] · log Σ_y x[K, y] · P(c | y)

which leaves the last row a free scale that does not affect its shares.
"""

import math

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel

_TARGET_ACCEPTANCE = 0.85
_MEAN_DISTANCE = 1.8  # of a trajectory, in standard deviations
_MAX_LEAPS = 256
_EM_STEPS = 100


@kernel(fastmath=True)
def _gradient(shapes: np.ndarray, counts: np.ndarray, x: np.ndarray, work: np.ndarray, slopes: np.ndarray) -> None:
    """Write the log-density's slopes in u. `work[0]` gets the inverse sums of the rows, and `work[1]` the mixture."""
    n = len(counts)
    for c in range(n):
        work[1, c] = 0.0
    for y in range(n):
        total = 0.0
        for c in range(n):
            total += x[y, c]
        work[0, y] = 1.0 / total
        weight = x[n, y] * work[0, y]
        for c in range(n):
            work[1, c] += weight * x[y, c]
    for c in range(n):
        work[2, c] = counts[c] / work[1, c]
    for y in range(n):
        mean = 0.0
        for c in range(n):
            mean += x[y, c] * work[2, c]
        mean *= work[0, y]
        weight = x[n, y] * work[0, y]
        for c in range(n):
            slopes[y, c] = shapes[y, c] + x[y, c] * (weight * (work[2, c] - mean) - 1.0)
        slopes[n, y] = shapes[n, y] + x[n, y] * (mean - 1.0)


@kernel()
def _log_density(shapes: np.ndarray, counts: np.ndarray, x: np.ndarray, mixture: np.ndarray, logs: np.ndarray) -> float:
    """Of the flat state `x`, whose logarithms are written to `logs`."""
    density = 0.0
    for i in range(len(x)):
        logs[i] = math.log(x[i])
        density += shapes[i] * logs[i] - x[i]
    for c in range(len(counts)):
        density += counts[c] * math.log(mixture[c])
    return density


@kernel(fastmath=True)
def _leap(kick: float, step: float, scales: np.ndarray, slopes: np.ndarray, speeds: np.ndarray, x: np.ndarray) -> None:
    """Update the momenta, and multiply x by a rational stand-in h for exp. h(d) h(−d) = 1 keeps the leap reversible."""
    for i in range(len(x)):
        speeds[i] += kick * scales[i] * slopes[i]
        move = step * scales[i] * speeds[i]
        even = 12.0 + move * move
        x[i] *= (even + 6.0 * move) / (even - 6.0 * move)


@kernel()
def sample_posterior(
    shapes: np.ndarray, counts: np.ndarray, n_warmup: int, rng: np.random.Generator, draws: np.ndarray
) -> None:
    """Fill `draws` (n_draws, K) with prevalences. The warm-up learns the step and each variable's scale."""
    n = len(counts)
    size = shapes.size
    state = shapes.copy()
    gradient = np.empty((n + 1, n))
    work = np.empty((3, n))
    x = state.reshape(size)
    slopes = gradient.reshape(size)
    flat_shapes = shapes.reshape(size)
    for _ in range(_EM_STEPS):
        _gradient(shapes, counts, state, work, gradient)
        for y in range(n):
            state[n, y] += gradient[n, y]
    scales = np.empty(size)
    for i in range(size):
        scales[i] = 1.0 / math.sqrt(x[i])
    speeds = np.empty(size)
    logs = np.empty(size)
    kept = x.copy()
    kept_logs = np.empty(size)
    sums = np.zeros(size)
    squares = np.zeros(size)
    _gradient(shapes, counts, state, work, gradient)
    density = _log_density(flat_shapes, counts, x, work[1], kept_logs)
    step = 0.1
    since = 0
    for done in range(n_warmup + len(draws)):
        energy = -density
        for i in range(size):
            x[i] = kept[i]
            speeds[i] = rng.standard_normal()
            energy += 0.5 * speeds[i] ** 2
        length = step * (0.6 + 0.8 * rng.random())
        _gradient(shapes, counts, state, work, gradient)
        for leap in range(1 + int(min(_MEAN_DISTANCE * (0.5 + rng.random()) / step, _MAX_LEAPS))):
            _leap(length if leap else length / 2, length, scales, slopes, speeds, x)
            _gradient(shapes, counts, state, work, gradient)
        proposed = _log_density(flat_shapes, counts, x, work[1], logs)
        energy += proposed
        for i in range(size):
            energy -= 0.5 * (speeds[i] + length / 2 * scales[i] * slopes[i]) ** 2
        acceptance = math.exp(min(energy, 0.0)) if math.isfinite(energy) else 0.0
        if rng.random() < acceptance:
            density = proposed
            for i in range(size):
                kept[i] = x[i]
                kept_logs[i] = logs[i]
        if done >= n_warmup:
            total = kept[size - n :].sum()
            for y in range(n):
                draws[done - n_warmup, y] = kept[size - n + y] / total
            continue
        since += 1
        step = min(step * math.exp((acceptance - _TARGET_ACCEPTANCE) / (1.0 + since / 10.0)), 1.0)
        for i in range(size):
            sums[i] += kept_logs[i]
            squares[i] += kept_logs[i] ** 2
        if done in (n_warmup // 8, n_warmup // 3, 3 * n_warmup // 4):
            for i in range(size):
                scatter = max(squares[i] - sums[i] ** 2 / since, 0.0)
                scales[i] = math.sqrt((scatter + 5.0 * scales[i] ** 2) / (since + 4.0))  # the last scale counts 5 draws
                sums[i] = 0.0
                squares[i] = 0.0
            since = 0
