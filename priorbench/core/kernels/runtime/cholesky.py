"""The two triangular solves that follow a Cholesky factorisation."""

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel


@kernel(fastmath=True)
def solve_factored(factor: np.ndarray, size: int, vector: np.ndarray) -> tuple[float, float]:
    """Overwrite `vector` with x in L Lᵀ x = vector, for the leading block L of `factor`. Returns Σx and vector · x."""
    total = 0.0
    product = 0.0
    for i in range(size):
        rest = vector[i]
        for j in range(i):
            rest -= factor[i, j] * vector[j]
        vector[i] = rest / factor[i, i]
        product += vector[i] ** 2
    for i in range(size - 1, -1, -1):
        value = vector[i] / factor[i, i]
        vector[i] = value
        total += value
        for j in range(i):
            vector[j] -= factor[i, j] * value
    return total, product
