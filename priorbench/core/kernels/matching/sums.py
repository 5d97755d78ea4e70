"""Sums over the rows of each bag, for features that are not a plain table."""

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel, wide
from priorbench.core.kernels.runtime.simd import LANES, load, splat, store

_ROWS_IN_A_SUM = 128  # float32 would lose the later rows of one long sum


@kernel()
def count_cells(cells: np.ndarray, bags: np.ndarray, counts: np.ndarray) -> None:
    """Add 1 to `counts[bag, cell]` for every cell that a row of the bag lists in `cells` (rows, channels)."""
    for bag in range(len(bags)):
        if cells.shape[1] == 1:  # setting up the inner loop would cost more than its one step
            for i in range(bags.shape[1]):
                counts[bag, cells[bags[bag, i], 0]] += 1
        else:
            for i in range(bags.shape[1]):
                row = bags[bag, i]
                for channel in range(cells.shape[1]):
                    counts[bag, cells[row, channel]] += 1


@kernel()
def sum_values(values: np.ndarray, bags: np.ndarray, sums: np.ndarray) -> None:
    """Each bag's sum of one value a row."""
    size = bags.shape[1]
    for bag in range(len(bags)):
        total = 0.0
        for four in range(size // 4):
            i = 4 * four
            left = values[bags[bag, i]] + values[bags[bag, i + 1]]
            total += left + (values[bags[bag, i + 2]] + values[bags[bag, i + 3]])
        for i in range(size - size % 4, size):
            total += values[bags[bag, i]]
        sums[bag] = total


@kernel()
def keep_rows(bags: np.ndarray, places: np.ndarray, kept: np.ndarray, sizes: np.ndarray) -> None:
    """Write each bag's `places` to the front of its row of `kept`, without the negative ones, and count them."""
    for bag in range(len(bags)):
        size = 0
        for row in bags[bag]:
            kept[bag, np.uint64(size)] = max(places[row], 0)
            size += places[row] >= 0
        sizes[bag] = size


@kernel()
def sum_tiles(table: np.ndarray, bags: np.ndarray, sizes: np.ndarray, first: int, sums: np.ndarray) -> None:
    """Sum each bag's first `sizes` rows of `table` into the columns of `sums` from `first` on. Both are float32."""
    width = table.shape[1]
    for column in range(0, width, 2 * LANES):
        for bag in range(len(bags)):
            size = sizes[bag]
            left = splat(0.0)
            right = splat(0.0)
            for start in range(0, size, _ROWS_IN_A_SUM):
                some_left = splat(0.0)
                some_right = splat(0.0)
                for i in range(start, min(start + _ROWS_IN_A_SUM, size)):
                    at = wide(bags[bag, np.uint64(i)]) * width + column
                    some_left = some_left + load(table, at)
                    some_right = some_right + load(table, at + LANES)
                left = left + some_left
                right = right + some_right
            store(sums[bag], first + column, left)
            store(sums[bag], first + column + LANES, right)
