"""Applies one of scikit-learn's trees to many rows."""

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel

_ROWS_PER_BLOCK = 256


@kernel()
def add_votes(
    X: np.ndarray, features: np.ndarray, cuts: np.ndarray, children: np.ndarray, votes: np.ndarray, out: np.ndarray
) -> None:
    """Add the `votes` of each row's leaf to `out`. `children` has each node's left and right one, or 0 for a leaf."""
    # A block's rows descend a level at a time, so that no step waits for the one before, and none branches.
    rows = np.empty(_ROWS_PER_BLOCK, np.uint32)  # those that have not reached a leaf
    nodes = np.empty(_ROWS_PER_BLOCK, np.uint32)
    for start in range(0, len(X), _ROWS_PER_BLOCK):
        block = X[start : start + _ROWS_PER_BLOCK]
        for row in range(len(block)):
            rows[row] = row
            nodes[row] = 0
        count = len(block) if children[0, 0] else 0
        while count:
            descending = rows[:count]
            count = 0
            for row in descending:
                node = nodes[row]
                child = children[node, np.uint32(block[row, features[node]] > cuts[node])]
                nodes[row] = child
                rows[np.uint32(count)] = row
                count += children[child, 0] != 0
        sums = out[start : start + _ROWS_PER_BLOCK]
        for row in range(len(block)):
            for k in range(votes.shape[1]):
                sums[row, k] += votes[nodes[row], k]
