"""Convex quadratic programmes over non-negative vectors, by an active-set method with an updated Cholesky factor."""

import math

import numpy as np

from priorbench.core.kernels.runtime.cholesky import solve_factored
from priorbench.core.kernels.runtime.jit import kernel, wide

_SLOPE_TOLERANCE = 1e-14


@kernel(fastmath=True)
def _append(hessian: np.ndarray, factor: np.ndarray, free: np.ndarray, size: int, variable: int) -> None:
    """Add a row for `variable` to the lower-triangular factor of the first `size` free variables."""
    free[size] = variable
    for i in range(size + 1):
        rest = hessian[variable, free[i]]
        for j in range(i):
            rest -= factor[size, j] * factor[i, j]
        if i < size:
            factor[size, i] = rest / factor[i, i]
        else:  # rounding can take the pivot of a singular matrix below zero
            factor[size, i] = math.sqrt(max(rest, 1e-15 * hessian[variable, variable]))


@kernel(fastmath=True)
def _remove(factor: np.ndarray, free: np.ndarray, size: int, position: int) -> None:
    """Drop a row of the factor, and make it triangular again with Givens rotations."""
    for i in range(position, size - 1):
        free[i] = free[i + 1]
        for j in range(i + 2):
            factor[i, j] = factor[i + 1, j]
    for j in range(position, size - 1):
        length = math.sqrt(factor[j, j] * factor[j, j] + factor[j, j + 1] * factor[j, j + 1])
        cosine = factor[j, j] / length
        sine = factor[j, j + 1] / length
        for i in range(j, size - 1):
            left = factor[i, j]
            right = factor[i, j + 1]
            factor[i, j] = cosine * left + sine * right
            factor[i, j + 1] = cosine * right - sine * left


@kernel(fastmath=True)
def minimise_quadratic(
    hessian: np.ndarray,
    linear: np.ndarray,
    on_simplex: bool,
    x: np.ndarray,
    factor: np.ndarray,
    free: np.ndarray,
    target: np.ndarray,
    correction: np.ndarray,
) -> None:
    """Move a feasible `x` to the minimum of ½xᵀHx − bᵀx over x ≥ 0, and with Σx = 1 if `on_simplex`.

    The Hessian is positive definite. The last four arguments are scratch space.
    """
    n = len(x)
    size = wide(0)
    for k in range(n):
        if x[k] > 0.0:
            _append(hessian, factor, free, size, k)
            size += 1
    for _ in range(20 * n):  # a solution takes about n steps; only rounding can make it cycle, at the minimum
        for i in range(size):
            target[i] = linear[free[i]]
            correction[i] = 1.0
        total = solve_factored(factor, size, target)[0]
        multiplier = 0.0
        if on_simplex:
            multiplier = (1.0 - total) / solve_factored(factor, size, correction)[0]
        step = 1.0
        blocking = wide(-1)
        for i in range(size):
            target[i] += multiplier * correction[i]
            now = x[free[i]]
            if target[i] < 0.0 and now <= step * (now - target[i]):
                step = now / (now - target[i])
                blocking = i
        for i in range(size):
            x[free[i]] = max(0.0, (1.0 - step) * x[free[i]] + step * target[i])
        if blocking >= 0:
            x[free[blocking]] = 0.0
            _remove(factor, free, size, blocking)
            size -= 1
            continue
        for k in range(n):
            target[k] = 0.0
        for i in range(size):
            target[free[i]] = 1.0
        steepest = _SLOPE_TOLERANCE
        entering = wide(-1)
        for k in range(n):
            if target[k] == 0.0:
                descent = linear[k] + multiplier
                for j in range(n):
                    descent -= hessian[k, j] * x[j]
                if descent > steepest:
                    steepest = descent
                    entering = k
        if entering < 0:
            return
        _append(hessian, factor, free, size, entering)
        size += 1


@kernel()
def minimise_each(
    hessian: np.ndarray,
    linears: np.ndarray,
    on_simplex: bool,
    solutions: np.ndarray,
    factor: np.ndarray,
    free: np.ndarray,
    target: np.ndarray,
    correction: np.ndarray,
) -> None:
    for i in range(len(linears)):
        minimise_quadratic(hessian, linears[i], on_simplex, solutions[i], factor, free, target, correction)


@kernel(fastmath=True)
def multiply_each(matrix: np.ndarray, vectors: np.ndarray, products: np.ndarray) -> None:
    """`matrix @ vector` for each row. BLAS would round a row differently in batches of different sizes."""
    for i in range(len(vectors)):
        for j in range(len(matrix)):
            total = 0.0
            for k in range(vectors.shape[1]):
                total += matrix[j, k] * vectors[i, k]
            products[i, j] = total


def quadratic_scratch(n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    return np.empty((n, n)), np.empty(n, np.uint32), np.empty(n), np.empty(n)
