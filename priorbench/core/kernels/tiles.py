"""A bag as tiles: its distinct rows, LANES at a time, class after class, with how often each was drawn.

In that order a pass over the bag is the same few vector instructions for any number of classes.
"""

from typing import NamedTuple

import numpy as np

from priorbench.core.kernels.jit import kernel
from priorbench.core.kernels.lanes import LANES, PARTS, add_products, aligned, load, spread, store


class Tiles(NamedTuple):
    values: np.ndarray
    repeats: np.ndarray
    mixtures: np.ndarray  # each row's weighted sum in the last pass
    sums: np.ndarray  # partial sums for each class; zero between passes
    rows: np.ndarray
    slots: np.ndarray  # for each row of the pool, its place in `rows` plus one; zero between bags


def empty_tiles(pool_size: int, bag_size: int, n_classes: int) -> Tiles:
    padded = -(-min(pool_size, bag_size) // LANES) * LANES
    memory = aligned(padded * (n_classes + 2) + n_classes * PARTS)
    values, rest = memory[: padded * n_classes], memory[padded * n_classes :]
    rest[2 * padded :] = 0.0
    rows, slots = np.empty(padded, np.uint64), np.zeros(pool_size, np.uint32)
    return Tiles(values, rest[:padded], rest[padded : 2 * padded], rest[2 * padded :], rows, slots)


@kernel()
def fill_tiles(
    pool: np.ndarray, bag: np.ndarray, values: np.ndarray, repeats: np.ndarray, rows: np.ndarray, slots: np.ndarray
) -> int:
    """Returns the number of tiles. The last is padded with rows that were drawn zero times."""
    n_classes = pool.shape[1]
    distinct = 0
    for i in range(len(bag)):
        row = bag[i]
        if slots[row]:
            repeats[slots[row] - 1] += 1.0
        else:
            rows[distinct], repeats[distinct] = row, 1.0
            distinct += 1
            slots[row] = distinct
    for i in range(distinct):
        slots[rows[i]] = 0
    while distinct % LANES:
        rows[distinct], repeats[distinct] = rows[0], 0.0
        distinct += 1
    for i in range(0, distinct, 4):
        a, b, c, d = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
        start = i // LANES * LANES * n_classes + i % LANES
        for k in range(n_classes):
            at = start + k * LANES
            values[np.uint64(at)], values[np.uint64(at + 1)] = pool[a, k], pool[b, k]
            values[np.uint64(at + 2)], values[np.uint64(at + 3)] = pool[c, k], pool[d, k]
    return distinct // LANES


@kernel()
def sum_normalised(
    values: np.ndarray, repeats: np.ndarray, n_tiles: int, weights: np.ndarray, mixtures: np.ndarray, sums: np.ndarray
) -> None:
    """Divide each row by its dot product with `weights`, and add the rows up in `sums`."""
    n_classes = len(weights)
    for tile in range(n_tiles):
        start = tile * n_classes * LANES
        mixture = spread(0.0)
        for k in range(n_classes):
            mixture = mixture + load(values, start + k * LANES) * spread(weights[k])
        store(mixtures, tile * LANES, mixture)
        share = load(repeats, tile * LANES) / mixture
        for k in range(n_classes):
            add_products(sums, k * PARTS, load(values, start + k * LANES), share)
