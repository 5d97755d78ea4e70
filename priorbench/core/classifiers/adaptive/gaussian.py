"""The Gaussian posterior under the prior N(0, variance · I), a flat intercept and one Gaussian site per row.

A site is exp(pull · logit − precision · logit² / 2). Three routes solve this one problem: exactly in the space of the
features, exactly in the space of the rows, and without any matrix when both are large.

On the last route the mean comes from conjugate gradients and the variances from belief propagation, and sparse input
is only ever multiplied by vectors.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from scipy.linalg import blas, cholesky, lapack

from priorbench.core.classifiers.adaptive.design import Design
from priorbench.core.kernels.adaptive.columns import centre_and_root

# An exact step may take this many operations, and this many more for each stored value.
_FREE_OPERATIONS = 1e8
_OPERATIONS_PER_VALUE = 500
_MAX_CONJUGATE_STEPS = 200


@dataclass(frozen=True)
class Solution:
    logits: np.ndarray
    logit_variances: np.ndarray
    squared_norm: float  # of the mean weights
    degrees_of_freedom: float  # how many directions the data determine


class Route(Protocol):
    def solve(self, precisions: np.ndarray, pulls: np.ndarray, variance: float) -> Solution: ...

    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights' means and variances at the last `solve`."""


def choose_route(design: Design) -> Callable[[], Route]:
    """Choose the cheapest solver, and return a function that makes one for each class. Shared work is done here."""
    n_rows = design.n_rows
    n_columns = design.n_columns
    allowance = _FREE_OPERATIONS + _OPERATIONS_PER_VALUE * design.n_stored
    by_columns = 2 * n_rows * n_columns**2 + n_columns**3
    by_rows = n_rows**3
    if by_columns <= min(by_rows, allowance) and design.is_compact:
        return partial(FeatureSpace, design.unpacked())
    # The Gram matrix is formed once, where the other costs recur some twenty times.
    if by_rows + n_rows**2 * n_columns / 20 <= allowance:
        return partial(RowSpace, design, row_gram(design))
    return partial(MatrixFree, design)


def row_gram(design: Design) -> np.ndarray:
    gram = np.zeros((design.n_rows, design.n_rows))
    for block in design.blocks():
        gram += block.T @ block
    return gram


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """Lower-triangular R with RᵀR = matrix⁻¹. The matrix is overwritten."""
    factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]


class FeatureSpace:
    """The exact solver for few features. It factorises the Hessian, of shape (features, features)."""

    def __init__(self, columns: np.ndarray) -> None:
        self.columns = columns
        self.rooted = np.empty_like(columns)

    def solve(self, precisions: np.ndarray, pulls: np.ndarray, variance: float) -> Solution:
        total = precisions.sum()
        roots = np.sqrt(precisions)
        rooted = self.rooted
        centre_and_root(self.columns, precisions / total, roots, rooted)
        hessian = rooted @ rooted.T
        hessian.flat[:: len(hessian) + 1] += 1.0 / variance
        self.root = inverse_root(hessian)
        self.mean = self.root.T @ (self.root @ (rooted @ (pulls / roots)))
        logits = self.mean @ rooted / roots + pulls.sum() / total
        whitened = blas.dtrmm(1.0, self.root, rooted.T, side=1, lower=1, trans_a=1, overwrite_b=1)
        leverages = np.einsum("ij,ij->i", whitened, whitened)
        return Solution(logits, leverages / precisions + 1.0 / total, self.mean @ self.mean, leverages.sum())

    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        return self.mean, np.einsum("ij,ij->j", self.root, self.root)


class RowSpace:
    """The exact solver for few rows. It factorises the kernel matrix, of shape (rows, rows)."""

    def __init__(self, design: Design, gram: np.ndarray) -> None:
        self.design = design
        self.gram = gram

    def solve(self, precisions: np.ndarray, pulls: np.ndarray, variance: float) -> Solution:
        total = precisions.sum()
        roots = np.sqrt(precisions)
        self.shares = precisions / total
        self.roots = roots
        self.variance = variance
        overlaps = self.gram @ self.shares
        overlaps -= 0.5 * (overlaps @ self.shares)
        kernel = self.gram - overlaps - overlaps[:, None]
        kernel *= variance * roots
        kernel *= roots[:, None]
        self.root = inverse_root(kernel + np.eye(len(kernel)))
        inverse = self.root.T @ self.root
        dual = inverse @ ((pulls - self.shares * pulls.sum()) / roots)
        self.dual = dual * roots
        fitted = kernel @ dual
        # Not 1 − diag(inverse), which loses every digit for a row of tiny precision.
        leverages = np.einsum("ij,ij->i", inverse, kernel)
        logits = fitted / roots + pulls.sum() / total
        return Solution(logits, leverages / precisions + 1.0 / total, variance * (dual @ fitted), leverages.sum())

    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        whitener = self.root * self.roots
        whitener -= whitener.sum(axis=1, keepdims=True) * self.shares  # centres the columns
        whitened = (block @ whitener.T for block in self.design.blocks())
        explained = np.concatenate([np.einsum("ij,ij->i", block, block) for block in whitened])
        return self.means(), self.variance * np.maximum(1.0 - self.variance * explained, 1e-12)

    def means(self) -> np.ndarray:
        return self.variance * self.design.transposed_times(self.dual - self.shares * self.dual.sum())


class MatrixFree:
    """Means by conjugate gradients; variances by belief propagation, which takes the columns to be uncorrelated.

    Each call improves on the last, so the answer is reached as the sites settle.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        self.mean = np.zeros(design.n_columns)
        self.fitted = np.zeros(design.n_rows)
        self.cavities: np.ndarray | None = None

    def solve(self, precisions: np.ndarray, pulls: np.ndarray, variance: float) -> Solution:
        design = self.design
        shares = precisions / precisions.sum()
        centres, squares = design.moments(precisions)
        self._improve_mean(precisions, pulls - shares * pulls.sum(), variance, 1.0 / (squares + 1.0 / variance))
        if self.cavities is None:
            self.cavities = design.spread(centres, 1.0 / (squares + 1.0 / variance))
        for _ in range(2):
            informative = precisions / (1.0 + precisions * self.cavities)
            centres, squares = design.moments(informative)
            self.variances = 1.0 / (squares + 1.0 / variance)
            self.cavities = design.spread(centres, self.variances) + 1.0 / informative.sum()
        logits = self.fitted - shares @ self.fitted + pulls.sum() / precisions.sum()
        logit_variances = self.cavities / (1.0 + precisions * self.cavities)
        return Solution(logits, logit_variances, float(self.mean @ self.mean), squares @ self.variances)

    def _improve_mean(
        self, precisions: np.ndarray, pulls: np.ndarray, variance: float, preconditioner: np.ndarray
    ) -> None:
        """Cut the residual thirtyfold. `pulls` sums to 0, and `fitted` is kept at design × mean."""
        design = self.design
        shares = precisions / precisions.sum()
        residual = design.transposed_times(pulls - precisions * (self.fitted - shares @ self.fitted))
        residual -= self.mean / variance
        direction = preconditioner * residual
        size = residual @ direction
        goal = max(1e-3 * size, 1e-20)
        for _ in range(_MAX_CONJUGATE_STEPS):
            if size <= goal:
                return
            image = design.times(direction)
            curved = design.transposed_times(precisions * (image - shares @ image)) + direction / variance
            length = size / (direction @ curved)
            self.mean += length * direction
            self.fitted += length * image
            residual -= length * curved
            conditioned = preconditioner * residual
            previous = size
            size = residual @ conditioned
            direction = conditioned + size / previous * direction

    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        return self.mean, self.variances
