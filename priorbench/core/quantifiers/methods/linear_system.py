"""Solves `rates @ prevalence = observed` for many bags, and maps the solutions to the simplex."""

import contextlib

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.special import softmax

from priorbench.core.kernels.quantify.quadratic import minimise_each, multiply_each, quadratic_scratch
from priorbench.core.kernels.runtime.blas import one_blas_thread
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.inputs import range_length

SOLVERS = ("minimize", "exact-raise", "exact-cc")
NORMS = ("clip", "mapsimplex", "condsoftmax", None)
_MOST_PIVOTED_SINGLY = 128
_BLOCK_PIVOTS = 12
RIDGE = 1e-12  # picks, among the equally good solutions of a singular system, the one nearest to the start


class LinearSystem:
    """A matrix of rates, with its Hessian and its inverse, which all bags share."""

    def __init__(self, rates: np.ndarray, start: np.ndarray, on_simplex: bool) -> None:
        self.start = start
        self.on_simplex = on_simplex
        self.transposed = np.array(rates.T, order="C")
        self.hessian = multiply(self.transposed, self.transposed) + RIDGE * np.eye(len(rates))
        self.singular = bool(np.linalg.matrix_rank(rates, rtol=1e-10) < len(rates))
        self.inverse = None if self.singular else np.ascontiguousarray(np.linalg.inv(rates))

    def solve(self, observed: np.ndarray) -> np.ndarray:
        if self.inverse is None:
            raise np.linalg.LinAlgError("the confusion matrix is singular; use solver='minimize' or 'exact-cc'")
        return multiply(self.inverse, observed)

    def least_squares(self, observed: np.ndarray) -> np.ndarray:
        """The non-negative solutions of least squared error; they sum to 1 if `on_simplex`."""
        return minimise_quadratics(self.hessian, multiply(self.transposed, observed), self.start, self.on_simplex)


def minimise_quadratics(hessian: np.ndarray, linears: np.ndarray, start: np.ndarray, on_simplex: bool) -> np.ndarray:
    """The x ≥ 0 that minimises ½xᵀHx − bᵀx, for each row b of `linears`. The Hessian includes the RIDGE."""
    solutions = np.empty_like(linears)
    linears = linears + RIDGE * start
    solutions[:] = start
    if len(start) > _MOST_PIVOTED_SINGLY:
        for solution, linear in zip(solutions, linears, strict=True):
            with one_blas_thread(), contextlib.suppress(LinAlgError):  # the kernel copes with a singular matrix
                solution[:] = _near_minimum(hessian, linear, on_simplex)

    def solve(first: int, stop: int) -> None:
        minimise_each(hessian, linears[first:stop], on_simplex, solutions[first:stop], *quadratic_scratch(len(start)))

    for_each_range(solve, len(linears), range_length(1000 + len(start) ** 3 // 4))
    return solutions


def _near_minimum(hessian: np.ndarray, linear: np.ndarray, on_simplex: bool) -> np.ndarray:
    """Find a feasible start near the minimum by block pivoting.

    The kernel frees or fixes one variable a step, which is slow for many classes. This swaps all wrong ones at once.
    """
    free = np.ones(len(linear), np.bool_)
    for _ in range(_BLOCK_PIVOTS):
        factor = cho_factor(hessian[free][:, free].T, overwrite_a=True, check_finite=False)
        right_sides = np.column_stack([linear[free], np.ones(free.sum())])
        target, correction = cho_solve(factor, right_sides, overwrite_b=False, check_finite=False).T
        multiplier = (1 - target.sum()) / correction.sum() if on_simplex else 0.0
        x = np.zeros(len(linear))
        x[free] = target + multiplier * correction
        wanted = np.where(free, x > 0, linear + multiplier > hessian @ x)
        if np.count_nonzero(wanted != free) <= 8 or not wanted.any():  # the kernel is faster for a few swaps
            break
        free = wanted
    return x.clip(0) / (x.clip(0).sum() if on_simplex else 1.0)


def multiply(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return `matrix @ vector` for each row of `vectors`. Unlike BLAS, it rounds a row alike in any batch."""
    products = np.empty((len(vectors), len(matrix)))
    matrix = np.require(matrix, requirements=["C", "W"])
    vectors = np.require(vectors, requirements=["C", "W"])

    def fill(start: int, stop: int) -> None:
        multiply_each(matrix, vectors[start:stop], products[start:stop])

    for_each_range(fill, len(vectors), range_length(1 + matrix.size // 4))
    return products


def normalise(estimates: np.ndarray, norm: str | None) -> np.ndarray:
    """Each row mapped to the simplex, in one of the ways in NORMS."""
    if norm is None:
        return estimates
    if norm == "clip":
        clipped = np.minimum(np.maximum(estimates, 0.0), 1.0)
        clipped[~clipped.any(axis=1)] = 1.0
        return clipped / clipped.sum(axis=1, keepdims=True)
    if norm == "mapsimplex":
        falling = np.sort(estimates, axis=1)[:, ::-1]
        shifts = (falling.cumsum(axis=1) - 1.0) / np.arange(1, estimates.shape[1] + 1)
        return np.maximum(estimates - shifts.max(axis=1, keepdims=True), 0.0)
    # A zero that rounding left just below 0 must not send a valid estimate through the softmax.
    valid = (estimates >= -1e-12).all(axis=1) & np.isclose(estimates.sum(axis=1), 1.0)
    return np.where(valid[:, None], np.maximum(estimates, 0.0), softmax(estimates, axis=1))
