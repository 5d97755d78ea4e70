"""The commonest value of each column, which both classifiers leave out of their sparse layouts."""

import numpy as np

from priorbench.core.kernels.runtime.jit import subroutine


@subroutine
def vote(X: np.ndarray, step: int, winners: np.ndarray, leads: np.ndarray) -> None:
    """Boyer and Moore's majority vote among every `step`th row. `leads` is scratch: zeros before and after."""
    for i in range(0, len(X), step):
        for j in range(len(winners)):
            winners[j] = X[i, j] if leads[j] == 0 else winners[j]
            leads[j] += 1 if X[i, j] == winners[j] else -1
    for j in range(len(winners)):
        leads[j] = 0
