"""Hamiltonian Monte Carlo for the posterior of Bayesian classify-and-count, with a bag in each vector lane.

The state x has K + 1 rows of K positive numbers. Normalised, row y is the rates P(predicted | class y), and the last
row is the prevalences. A Dirichlet is a normalised vector of Gammas, so in u = log x the log-density is

    Σ (shapes · u − x) + Σ_c counts[c] · log Σ_y x[K, y] · P(c | y)

which leaves the last row a free scale that does not affect its shares.

All lanes get the same random numbers, and a lane whose trajectory has ended stands still. So no bag's chain depends on
the others. Arrays of vectors are flat float32, and entry i begins at i · LANES.
"""

import math
from typing import NamedTuple

import numpy as np

from priorbench.core.kernels.runtime.fast_math import log
from priorbench.core.kernels.runtime.jit import kernel, subroutine
from priorbench.core.kernels.runtime.simd import (
    LANES,
    Vector,
    aligned_zeros,
    at_least,
    at_most,
    fma,
    load,
    splat,
    sqrt,
    store,
)

_TARGET_ACCEPTANCE = 0.8
_MEAN_DISTANCE = 1.8  # of a trajectory, in standard deviations
_MAX_LEAPS = 256
_EM_STEPS = 100
_SMALLEST = 1e-30  # a state beyond float32's reach is rejected
_LARGEST = 1e30
SETTLED = 0.125  # a mean has settled when its draws are worth this share of those asked for, as independent ones
_CHECKS = 20
_FEWEST_DRAWS = 50
_MOST_NORMALS = 1 << 22  # enough for 50 classes; with more they come round again, for other variables


class Noise(NamedTuple):
    """The random numbers of a chain. They are the same for every bag, so they are drawn once."""

    normals: np.ndarray
    uniforms: np.ndarray


def draw_noise(n_classes: int, n_draws: int, seed: int) -> Noise:
    size = (n_classes + 1) * n_classes
    rng = np.random.default_rng(seed)
    return Noise(rng.standard_normal(min(n_draws * size, _MOST_NORMALS + size), np.float32), rng.random((n_draws, 3)))


class Chains(NamedTuple):
    """Room to work in."""

    x: np.ndarray
    kept: np.ndarray  # the last accepted state
    origin: np.ndarray  # the first state, from which the spread is measured
    speeds: np.ndarray
    scales: np.ndarray
    sums: np.ndarray
    squares: np.ndarray
    weights: np.ndarray  # each row's inverse sum
    mixture: np.ndarray
    kept_mixture: np.ndarray
    ratios: np.ndarray  # of the counts to the mixture
    means: np.ndarray  # of the ratios, under each class
    lengths: np.ndarray  # this and the rest are one vector each
    energies: np.ndarray
    accepted: np.ndarray


def empty_chains(n_classes: int) -> Chains:
    of_states = aligned_zeros(7, (n_classes + 1) * n_classes * LANES)
    return Chains(*of_states, *aligned_zeros(5, n_classes * LANES), *aligned_zeros(3, LANES))


@subroutine
def _mix(counts: np.ndarray, chains: Chains) -> None:
    """From the state and its rows' inverse sums, write the mixture, the ratios, and each class's mean ratio."""
    x = chains.x
    weights = chains.weights
    ratios = chains.ratios
    row = len(counts)
    last = len(x) - row
    for c in range(0, row, LANES):
        mixture = splat(0.0)
        at = c
        for y in range(0, row, LANES):
            mixture = fma(load(x, last + y) * load(weights, y), load(x, at), mixture)
            at += row
        store(chains.mixture, c, mixture)
        store(ratios, c, load(counts, c) / mixture)
    at = 0
    for y in range(0, row, LANES):
        mean = splat(0.0)
        for c in range(0, row, LANES):
            mean = fma(load(x, at + c), load(ratios, c), mean)
        store(chains.means, y, mean * load(weights, y))
        at += row


@subroutine
def _move(chains: Chains, at: int, pull: Vector, shape: float, kick: Vector, length: Vector) -> Vector:
    """Kick one variable, whose slope in u is shape + x · pull, and move it. Return its new value.

    It is multiplied by a rational stand-in h for exp. h(d) h(−d) = 1 keeps the leap reversible.
    """
    x = load(chains.x, at)
    scale = load(chains.scales, at)
    speed = fma(kick * scale, fma(x, pull, shape), load(chains.speeds, at))
    store(chains.speeds, at, speed)
    move = length * scale * speed
    even = fma(move, move, 12.0)
    x *= fma(move, 6.0, even) / fma(move, -6.0, even)
    store(chains.x, at, x)
    return x


@subroutine
def _leap(shapes: np.ndarray, chains: Chains, kick: Vector, length: Vector) -> None:
    """Kick and move all variables, and write the rows' inverse sums. `_mix` must have seen the state."""
    n = len(chains.means) // LANES
    for y in range(n):
        mean = load(chains.means, y * LANES)
        weight = load(chains.x, (n * n + y) * LANES) * load(chains.weights, y * LANES)
        total = splat(0.0)
        for c in range(n):
            pull = fma(weight, load(chains.ratios, c * LANES) - mean, -1.0)
            total += _move(chains, (y * n + c) * LANES, pull, shapes[y * n + c], kick, length)
        store(chains.weights, y * LANES, 1.0 / total)
        _move(chains, (n * n + y) * LANES, mean - 1.0, shapes[n * n + y], kick, length)


@subroutine
def _weigh(counts: np.ndarray, chains: Chains) -> None:
    """Work out all that `_leap` needs, for a state that it has not made itself."""
    row = len(counts)
    for y in range(row // LANES):
        total = splat(0.0)
        for c in range(0, row, LANES):
            total += load(chains.x, y * row + c)
        store(chains.weights, y * LANES, 1.0 / total)
    _mix(counts, chains)


@subroutine
def _energy_gain(shapes: np.ndarray, counts: np.ndarray, chains: Chains) -> None:
    """Write the log-density's gain less the kinetic energy. It is a sum of differences, which float32 can hold."""
    gain = splat(0.0)
    least = splat(1.0)
    for i in range(len(shapes)):
        at = i * LANES
        x = load(chains.x, at)
        kept = load(chains.kept, at)
        speed = load(chains.speeds, at)
        gain += fma(-0.5 * speed, speed, fma(log(x / kept), shapes[i], kept - x))
        least = at_most(least, x)
    for c in range(0, len(counts), LANES):
        gain = fma(load(counts, c), log(load(chains.mixture, c) / load(chains.kept_mixture, c)), gain)
    store(chains.energies, 0, gain)
    store(chains.accepted, 0, least)
    for lane in range(LANES):
        if not (chains.accepted[lane] > _SMALLEST and math.isfinite(chains.energies[lane])):
            chains.energies[lane] = -np.inf


@subroutine
def _keep_accepted(chains: Chains) -> None:
    accepted = load(chains.accepted, 0)
    for at in range(0, len(chains.x), LANES):
        finite = at_most(splat(_LARGEST), load(chains.x, at))
        kept = fma(accepted, finite, (1.0 - accepted) * load(chains.kept, at))
        store(chains.kept, at, kept)
        store(chains.x, at, kept)


@subroutine
def _start(shapes: np.ndarray, counts: np.ndarray, chains: Chains) -> None:
    """Begin at the validation rates, with the prevalences that EM finds for them."""
    for i in range(len(shapes)):
        store(chains.x, i * LANES, splat(shapes[i]))
    for _ in range(_EM_STEPS):
        _weigh(counts, chains)
        for y in range(0, len(counts), LANES):
            at = len(chains.x) - len(counts) + y
            store(chains.x, at, fma(load(chains.x, at), load(chains.means, y), shapes[at // LANES]))
    for at in range(0, len(chains.x), LANES):
        x = load(chains.x, at)
        store(chains.kept, at, x)
        store(chains.origin, at, x)
        store(chains.scales, at, 1.0 / sqrt(x))
        store(chains.sums, at, splat(0.0))
        store(chains.squares, at, splat(0.0))


@subroutine
def _note_spread(chains: Chains, since: int, rescale: bool) -> None:
    """Add the state to the sums of the last `since` draws. With `rescale`, take their spread for the scales."""
    for at in range(0, len(chains.x), LANES):
        u = log(load(chains.kept, at) / load(chains.origin, at))
        sums = load(chains.sums, at) + u
        squares = fma(u, u, load(chains.squares, at))
        if rescale:
            scatter = at_least(squares - sums * sums / float(since), 0.0)
            scale = load(chains.scales, at)
            store(chains.scales, at, sqrt(fma(5.0 * scale, scale, scatter) / (since + 4.0)))  # it counts 5 draws
            sums = splat(0.0)
            squares = splat(0.0)
        store(chains.sums, at, sums)
        store(chains.squares, at, squares)


@subroutine
def _note_shares(chains: Chains, shares: np.ndarray, draw: int) -> None:
    """Write the kept state's prevalences to a row of `shares`."""
    row = shares.shape[1]
    last = len(chains.kept) - row
    total = splat(0.0)
    for c in range(0, row, LANES):
        total += load(chains.kept, last + c)
    for c in range(0, row, LANES):
        store(shares, draw * row + c, load(chains.kept, last + c) / total)


@subroutine
def _least_worth(shares: np.ndarray, n_draws: int) -> Vector:
    """Return how many independent draws the first are worth, for the worst class, by their correlation at one step."""
    row = shares.shape[1]
    least = splat(float(n_draws))
    for c in range(0, row, LANES):
        mean = splat(0.0)
        for draw in range(n_draws):
            mean += load(shares, draw * row + c)
        mean /= float(n_draws)
        squares = splat(0.0)
        jumps = splat(0.0)
        for draw in range(1, n_draws):
            share = load(shares, draw * row + c)
            jump = share - load(shares, (draw - 1) * row + c)
            squares = fma(share - mean, share - mean, squares)
            jumps = fma(jump, jump, jumps)
        efficiency = jumps / at_least(4.0 * squares - jumps, _SMALLEST)  # (1 − ρ) / (1 + ρ)
        # A chain that is slow at one step is slower still over many, hence the square.
        least = at_most(least, float(n_draws) * efficiency * efficiency)
    return least


@kernel()
def sample_posterior(
    shapes: np.ndarray,
    counts: np.ndarray,
    n_warmup: int,
    noise: Noise,
    chains: Chains,
    shares: np.ndarray,
    enough: np.ndarray,
    first_lane: np.ndarray,
) -> None:
    """Fill `shares` (n_draws, K · LANES) with prevalences. The warm-up learns the steps and the scales.

    `enough` gets the number of draws after which each lane's mean has settled. Sampling ends when all have, unless
    `first_lane` has rows: those then get one chain's whole states.
    """
    enough[:] = len(shares)
    _start(shapes, counts, chains)
    steps = np.full(LANES, 0.1)
    leaps = np.empty(LANES, np.int64)
    since = 0
    for done in range(n_warmup + len(shares)):
        kinetic = 0.0
        first = done * len(shapes) % (len(noise.normals) - len(shapes) + 1)
        for i in range(len(shapes)):
            speed = noise.normals[first + i]
            store(chains.speeds, i * LANES, splat(speed))
            kinetic += 0.5 * speed * speed
        jitter = 0.6 + 0.8 * noise.uniforms[done, 0]
        distance = _MEAN_DISTANCE * (0.5 + noise.uniforms[done, 1])
        most = 0
        for lane in range(LANES):
            leaps[lane] = 1 + int(min(distance / steps[lane], _MAX_LEAPS))
            most = max(most, leaps[lane])
        _weigh(counts, chains)
        for c in range(0, len(counts), LANES):
            store(chains.kept_mixture, c, load(chains.mixture, c))
        for leap in range(most):
            for lane in range(LANES):
                chains.lengths[lane] = steps[lane] * jitter * (leap < leaps[lane])
            length = load(chains.lengths, 0)
            _leap(shapes, chains, length * (1.0 if leap else 0.5), length)
            _mix(counts, chains)
        for lane in range(LANES):
            chains.lengths[lane] = steps[lane] * jitter
        _leap(shapes, chains, 0.5 * load(chains.lengths, 0), splat(0.0))
        _energy_gain(shapes, counts, chains)
        needed = math.log(1.0 - noise.uniforms[done, 2])
        for lane in range(LANES):
            chains.accepted[lane] = chains.energies[lane] + kinetic > needed
        _keep_accepted(chains)
        draw = done - n_warmup
        if draw >= 0:
            _note_shares(chains, shares, draw)
            if draw < len(first_lane):
                for i in range(len(shapes)):
                    first_lane[draw, i] = chains.kept[i * LANES]
            if (draw + 1) % max(len(shares) // _CHECKS, _FEWEST_DRAWS) == 0:
                store(chains.energies, 0, _least_worth(shares, draw + 1))
                for lane in range(LANES):
                    if chains.energies[lane] >= SETTLED * len(shares):
                        enough[lane] = min(enough[lane], draw + 1)
                if enough.max() <= draw + 1 and not len(first_lane):
                    return
            continue
        since += 1
        for lane in range(LANES):
            acceptance = math.exp(min(chains.energies[lane] + kinetic, 0.0))
            steps[lane] = min(steps[lane] * math.exp((acceptance - _TARGET_ACCEPTANCE) / (1.0 + since / 10.0)), 1.0)
        rescale = done in (n_warmup // 8, n_warmup // 3, 3 * n_warmup // 4)
        _note_spread(chains, since, rescale)
        if rescale:
            since = 0
