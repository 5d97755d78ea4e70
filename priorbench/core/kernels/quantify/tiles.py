"""A bag as tiles: its distinct rows, LANES at a time, class after class, with how often each was drawn.

In that order a pass over the bag is the same few vector instructions for any number of classes.
"""

from typing import NamedTuple

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel
from priorbench.core.kernels.runtime.lanes import (
    LANES,
    PARTS,
    add_products,
    aligned,
    gather,
    load,
    spread,
    store,
    transpose,
)


class Tiles(NamedTuple):
    values: np.ndarray
    repeats: np.ndarray
    mixtures: np.ndarray  # each row's weighted sum in the last pass
    sums: np.ndarray  # partial sums for each class; zero between passes
    rows: np.ndarray
    draws: np.ndarray  # how often the bag holds each row of the pool; zero between bags


def empty_tiles(pool_size: int, bag_size: int, n_classes: int) -> Tiles:
    padded = -(-min(pool_size, bag_size) // LANES) * LANES
    memory = aligned(padded * (n_classes + 2) + n_classes * PARTS)
    values = memory[: padded * n_classes]
    rest = memory[padded * n_classes :]
    rest[2 * padded :] = 0.0
    rows = np.empty(padded + 1, np.uint64)
    draws = np.zeros(pool_size, np.uint32)
    return Tiles(values, rest[:padded], rest[padded : 2 * padded], rest[2 * padded :], rows, draws)


@kernel()
def fill_tiles(
    pool: np.ndarray, bag: np.ndarray, values: np.ndarray, repeats: np.ndarray, rows: np.ndarray, draws: np.ndarray
) -> int:
    """Returns the number of tiles. The last is padded with rows that were drawn zero times."""
    n_classes = pool.shape[1]
    distinct = 0
    for i in range(len(bag)):  # without a branch: whether a row is new cannot be predicted
        row = bag[i]
        seen = draws[row]
        rows[np.uint64(distinct)] = row
        draws[row] = seen + 1
        distinct += int(seen == 0)
    for i in range(distinct):
        row = rows[i]
        repeats[i] = draws[row]
        draws[row] = 0
        rows[i] = row * np.uint64(n_classes)  # from here on, where the row starts
    while distinct % LANES:
        rows[distinct] = rows[0]
        repeats[distinct] = 0.0
        distinct += 1
    in_blocks = n_classes - n_classes % PARTS
    for first in range(0, distinct, LANES):
        for k in range(0, in_blocks, PARTS):
            transpose(pool, k, rows, first, values, first * n_classes + k * LANES)
        for k in range(in_blocks, n_classes):
            store(values, first * n_classes + k * LANES, gather(pool, k, rows, first))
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
