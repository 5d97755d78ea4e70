"""What ARDClassifier needs to know about the columns of a dense X before it starts."""

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel
from priorbench.core.kernels.runtime.voting import vote

_VOTERS = 32


@kernel()
def survey_columns(
    X: np.ndarray, usual: np.ndarray, unusual: np.ndarray, sums: np.ndarray, squares: np.ndarray
) -> None:
    """For each column, find its usual value, count the rows with another, and add up the values and their squares.

    The usual value wins a majority vote among a few rows. A wrong winner only costs time.
    """
    vote(X, 1 + len(X) // _VOTERS, usual, unusual)
    for i in range(len(X)):
        for j in range(len(usual)):
            unusual[j] += X[i, j] != usual[j]
            value = np.float64(X[i, j])
            sums[j] += value
            squares[j] += value * value


@kernel()
def list_unusual(X: np.ndarray, usual: np.ndarray, values: np.ndarray, columns: np.ndarray, starts: np.ndarray) -> None:
    """Write `X - usual` as CSR, from entry `starts[0]` on. `values` and `columns` need one spare entry."""
    count = starts[0]
    for i in range(len(X)):
        for j in range(len(usual)):
            columns[count] = j
            count += np.uint64(X[i, j] != usual[j])
        starts[i + 1] = count
        for k in range(starts[i], count):
            values[k] = X[i, columns[k]] - usual[columns[k]]
