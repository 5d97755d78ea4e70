"""Sums over the rows of each bag, for features that are not a plain table."""

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel, wide
from priorbench.core.kernels.runtime.lanes import LANES, load, spread, store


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
def sum_lanes(table: np.ndarray, bags: np.ndarray, first: int, sums: np.ndarray) -> None:
    """Each bag's sum of a flat `table` of LANES values a row, written to the columns of `sums` from `first` on."""
    for bag in range(len(bags)):
        total = spread(0.0)
        for i in range(bags.shape[1]):
            total = total + load(table, wide(bags[bag, i]) * LANES)
        store(sums[bag], first, total)
