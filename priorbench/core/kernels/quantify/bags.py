"""Turns class counts into bags of rows, and bags back into class counts."""

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel


@kernel()
def fill_bags(
    counts: np.ndarray, rows: np.ndarray, starts: np.ndarray, uniforms: np.ndarray, replace: bool, bags: np.ndarray
) -> None:
    """Give bag b `counts[b, k]` rows of class k, which owns `rows[starts[k]:starts[k + 1]]`, in random order.

    One uniform serves twice: its leading bits pick the row and the rest pick the row's place in the bag.
    Without replacement `rows` is shuffled in place and put back, so that no bag depends on an earlier one.
    """
    swapped_with = np.empty(bags.shape[1], np.intp)
    for b in range(bags.shape[0]):
        filled = 0
        for k in range(counts.shape[1]):
            first = starts[k]
            available = starts[k + 1] - starts[k]
            for drawn in range(counts[b, k]):
                taken = 0 if replace else drawn
                scaled = uniforms[b, filled] * (available - taken)
                whole = int(scaled)
                pick = first + taken + whole
                row = rows[pick]
                if not replace:
                    rows[pick] = rows[first + drawn]
                    rows[first + drawn] = row
                    swapped_with[drawn] = pick
                place = int((scaled - whole) * (filled + 1))
                bags[b, filled] = bags[b, place]
                bags[b, place] = row
                filled += 1
            if not replace:
                for drawn in range(counts[b, k] - 1, -1, -1):
                    pick = swapped_with[drawn]
                    rows[pick], rows[first + drawn] = rows[first + drawn], rows[pick]


@kernel()
def count_classes(codes: np.ndarray, bags: np.ndarray, counts: np.ndarray) -> None:
    """Add the number of each bag's rows in each class to `counts`."""
    for b in range(bags.shape[0]):
        for i in range(bags.shape[1]):
            counts[b, codes[bags[b, i]]] += 1
