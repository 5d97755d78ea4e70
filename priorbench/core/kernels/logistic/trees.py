"""Grows and applies the regression trees of gradient boosting, on features that are cut into bins.

A tree is a table with a row for each node. Its columns are the feature, the last bin that goes left, and the left
child, whose sibling comes next. A leaf has the child 0.
"""

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel, subroutine, wide
from priorbench.core.kernels.runtime.lanes import add_four

N_BINS = 64
N_SUMS = 4  # of gradients, hessians and rows, and one that fills the vector
MOST_NODES = 31  # 16 leaves
_ROWS_PER_BLOCK = 256
_RIDGE = 3.0
_LEAST_HESSIAN = 1e-3
_NEARLY = 1 - 1e-9


@subroutine
def _add_rows(bins: np.ndarray, rows: np.ndarray, gradients: np.ndarray, hessians: np.ndarray, out: np.ndarray) -> None:
    """`out` becomes the sums of gradients, hessians and rows in each feature's each bin."""
    flat = out.reshape(-1)
    for at in range(len(flat)):
        flat[at] = 0.0
    for row in rows:
        gradient = gradients[row]
        hessian = hessians[row]
        for feature in range(bins.shape[1]):
            add_four(flat, (feature * N_BINS + wide(bins[row, feature])) * N_SUMS, gradient, hessian, 1.0, 0.0)


@subroutine
def _best_split(sums: np.ndarray, min_leaf: int, node: np.ndarray) -> tuple[float, float]:
    """Note the best split in `node`. Return its gain, which is 0 if there is none, and the node's value as a leaf."""
    gradient = 0.0
    hessian = 0.0
    size = 0.0
    for cell in range(N_BINS):
        gradient += sums[0, cell, 0]
        hessian += sums[0, cell, 1]
        size += sums[0, cell, 2]
    unsplit = gradient * gradient / (hessian + _RIDGE)
    best = unsplit
    for feature in range(len(sums) if size >= 2 * min_leaf else 0):
        left_gradient = 0.0
        left_hessian = 0.0
        left_size = 0.0
        for cell in range(N_BINS):
            is_filled = sums[feature, cell, 2] > 0  # an empty cell may hold the rounding of a subtraction
            left_gradient += is_filled * sums[feature, cell, 0]
            left_hessian += is_filled * sums[feature, cell, 1]
            left_size += sums[feature, cell, 2]
            right_hessian = hessian - left_hessian
            if size - left_size < min_leaf or right_hessian < _LEAST_HESSIAN:
                break
            left = left_hessian + _RIDGE
            right = right_hessian + _RIDGE
            scaled_score = left_gradient**2 * right + (gradient - left_gradient) ** 2 * left
            # Few cells come near the best, so this test spares the others two divisions and a guess at a branch.
            if scaled_score < _NEARLY * best * left * right or not is_filled:
                continue
            score = left_gradient**2 / left + (gradient - left_gradient) ** 2 / right
            if score > best and left_size >= min_leaf and left_hessian >= _LEAST_HESSIAN:
                best = score
                node[0] = feature
                node[1] = cell
    return best - unsplit, -gradient / (hessian + _RIDGE)


@subroutine
def _partition(bins: np.ndarray, rows: np.ndarray, feature: int, last_bin: int) -> int:
    """Move the rows that go left to the front, and return their number."""
    count = 0
    for at in range(len(rows)):
        row = rows[at]
        rows[at] = rows[count]
        rows[count] = row
        count += bins[row, feature] <= last_bin
    return count


@kernel()
def grow_tree(
    bins: np.ndarray,
    gradients: np.ndarray,
    hessians: np.ndarray,
    min_leaf: int,
    sums: np.ndarray,
    tree: np.ndarray,
    values: np.ndarray,
    fitted: np.ndarray,
) -> None:
    """Fill a zeroed `tree` and its `values` by always splitting the leaf that gains most, and give each row's value.

    `sums` is room to work in, of shape (MOST_NODES, features, N_BINS, N_SUMS).
    """
    rows = np.empty(len(bins), np.uint64)
    for row in range(len(bins)):
        rows[row] = row
    spans = np.empty((MOST_NODES, 2), np.int64)  # each node's part of `rows`
    gains = np.empty(MOST_NODES)
    spans[0, 0] = 0
    spans[0, 1] = len(rows)
    _add_rows(bins, rows, gradients, hessians, sums[0])
    gains[0], values[0] = _best_split(sums[0], min_leaf, tree[0])
    count = 1
    while count < MOST_NODES:
        parent = 0
        for node in range(count):
            if gains[node] > gains[parent]:
                parent = node
        if gains[parent] <= 0:
            break
        gains[parent] = 0.0
        tree[parent, 2] = count
        start = spans[parent, 0]
        stop = spans[parent, 1]
        middle = start + _partition(bins, rows[start:stop], tree[parent, 0], tree[parent, 1])
        spans[count, 0] = start
        spans[count, 1] = middle
        spans[count + 1, 0] = middle
        spans[count + 1, 1] = stop
        # Only the smaller child's rows are read. The larger one has the rest of the parent's sums.
        smaller = count if middle - start <= stop - middle else count + 1
        _add_rows(bins, rows[spans[smaller, 0] : spans[smaller, 1]], gradients, hessians, sums[smaller])
        whole = sums[parent].reshape(-1)
        part = sums[smaller].reshape(-1)
        rest = sums[2 * count + 1 - smaller].reshape(-1)
        for at in range(len(rest)):
            rest[at] = whole[at] - part[at]
        for child in range(count, count + 2):
            gains[child], values[child] = _best_split(sums[child], min_leaf, tree[child])
        count += 2
    for node in range(count):
        if tree[node, 2] == 0:
            for row in rows[spans[node, 0] : spans[node, 1]]:
                fitted[row] = values[node]


@subroutine
def _descend(bins: np.ndarray, tree: np.ndarray, rows: np.ndarray, nodes: np.ndarray) -> int:
    """Move each of `rows` to a child of its node. Bring those not at a leaf to the front, and return their number."""
    count = 0
    for row in rows:
        node = nodes[row]
        child = np.uint32(tree[node, 2] + (bins[row, np.uint32(tree[node, 0])] > tree[node, 1]))
        nodes[row] = child
        rows[np.uint32(count)] = row
        count += tree[child, 2] != 0
    return count


@kernel()
def add_trees(bins: np.ndarray, trees: np.ndarray, values: np.ndarray, logits: np.ndarray) -> None:
    """Add the value of each row's leaf to `logits` (rows, classes). `trees` is (rounds, classes, MOST_NODES, 3)."""
    # A block's rows descend a level at a time, so that no step waits for the one before, and none branches.
    rows = np.empty(_ROWS_PER_BLOCK, np.uint32)  # those that have not reached a leaf
    nodes = np.empty(_ROWS_PER_BLOCK, np.uint32)
    for start in range(0, len(bins), _ROWS_PER_BLOCK):
        block = bins[start : start + _ROWS_PER_BLOCK]
        for step in range(trees.shape[0]):
            for k in range(trees.shape[1]):
                tree = trees[step, k]
                for row in range(len(block)):
                    rows[row] = row
                    nodes[row] = 0
                count = len(block) if tree[0, 2] else 0
                while count:
                    count = _descend(block, tree, rows[:count], nodes)
                for row in range(len(block)):
                    logits[start + row, k] += values[step, k, nodes[row]]
