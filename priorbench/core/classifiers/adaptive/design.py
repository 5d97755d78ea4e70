"""The training matrix as the adaptive model sees it: free of units, without constant columns, stored by column.

One wild cell would set its column's scale, and flatten all other cells. So a column's mean and deviation are taken
without the cells beyond 4.1 deviations, in up to four rounds, and cells beyond 7.1 are clipped there. Where over half
of a column has one value, as in word counts, deviations are from that value and among the other cells.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from priorbench.core.kernels.adaptive import columns as kernels
from priorbench.core.kernels.adaptive.outliers import clip_outliers
from priorbench.core.kernels.runtime.jit import as_input

_BLOCK_ENTRIES = 1 << 20


@dataclass(frozen=True)
class Design:
    """Column j is (X[:, features[j]] − origins[j]) / scales[j]. Sparse columns stay sparse, and so are not centred.

    X is first clipped to `bounds`, which has a row for each of its features.
    """

    n_rows: int
    table: np.ndarray
    rows: np.ndarray
    values: np.ndarray
    features: np.ndarray
    origins: np.ndarray
    scales: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, X: Any, weights: np.ndarray) -> Self:
        """Build the design from a float64 array, or a CSR matrix without duplicates, and positive row weights."""
        n_rows, n_columns = X.shape
        origins = np.zeros(n_columns)
        scales = np.zeros(n_columns)
        if sparse.issparse(X):
            table, rows, values = _allocate(np.bincount(X.indices, minlength=n_columns), n_rows)
            csr = as_input(X.indptr, np.int64), as_input(X.indices, np.int32), as_input(X.data, np.float64)
            kernels.pack_sparse(*csr, table, rows, values)
        else:
            # Text that was standardised into a dense array is still sparse, around another value than 0.
            X = as_input(X, np.float64)
            departures = np.zeros(n_columns, np.int64)
            kernels.find_backgrounds(X, origins, departures)
            table, rows, values = _allocate(departures, n_rows)
            origins[table[:, 2] == n_rows] = 0.0  # without a majority, the vote may have gone to an outlier
            kernels.pack_dense(X, origins, table, rows, values)
        bounds = clip_outliers(table, rows, values, weights) + origins[:, None]
        kernels.standardise(table, rows, values, weights / weights.sum(), origins, scales)
        whole = cls(n_rows, table, rows, values, np.arange(n_columns), origins, scales, bounds)
        return whole.take(np.flatnonzero(scales))

    @property
    def n_columns(self) -> int:
        return len(self.table)

    @property
    def n_stored(self) -> int:
        return int(self.table[:, 2].sum())

    @property
    def is_compact(self) -> bool:
        """Whether a dense copy is small, or no more than a few times the stored size."""
        return self.n_rows * self.n_columns <= _BLOCK_ENTRIES + 4 * self.n_stored

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.table, self.rows, self.values

    def take(self, columns: np.ndarray | slice) -> Self:
        """Some columns, in the given order, sharing the stored values."""
        return replace(
            self,
            table=self.table[columns],
            features=self.features[columns],
            origins=self.origins[columns],
            scales=self.scales[columns],
        )

    def stretched(self, factors: np.ndarray) -> Self:
        """Each column times its factor, in storage of its own."""
        table = self.table.copy()
        lengths = self.table[:, 2]
        table[:, 0] = np.cumsum(lengths) - lengths
        values = kernels.stretch(self.table, self.values, factors, lengths.sum())
        return replace(self, table=table, values=values, scales=self.scales / factors)

    def times(self, coef: np.ndarray) -> np.ndarray:
        product = np.zeros(self.n_rows)
        kernels.add_product(*self.arrays, coef, product)
        return product

    def transposed_times(self, vector: np.ndarray) -> np.ndarray:
        return kernels.column_sums(*self.arrays, vector)[0]

    def moments(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each column's weighted mean, and its weighted sum of squares about that mean."""
        first, second = kernels.column_sums(*self.arrays, weights)
        centres = first / weights.sum()
        return centres, np.maximum(second - first * centres, 0.0)

    def spread(self, centres: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """The variance of each row's centred logit under independent weights."""
        total = np.zeros(self.n_rows)
        kernels.add_spread(*self.arrays, centres, variances, total)
        return np.maximum(total, 0.0)

    def unpacked(self) -> np.ndarray:
        """The transposed matrix, dense. For a few columns, or a compact design."""
        block = np.zeros((self.n_columns, self.n_rows))
        kernels.unpack(*self.arrays, block)
        return block

    def blocks(self) -> Iterator[np.ndarray]:
        """`unpacked()` in pieces of bounded size."""
        width = max(_BLOCK_ENTRIES // self.n_rows, 1)
        for start in range(0, self.n_columns, width):
            yield self.take(slice(start, start + width)).unpacked()

    def scatter(self, weights: np.ndarray) -> np.ndarray:
        """The weighted cross-products of the columns about their weighted means."""
        centres, _ = self.moments(weights)
        if self.is_compact:
            rooted = (self.unpacked() - centres[:, None]) * np.sqrt(weights)
            return rooted @ rooted.T
        centred = (self.take(slice(j, j + 1)).unpacked()[0] - centres[j] for j in range(self.n_columns))
        return np.array([self.transposed_times(weights * column) for column in centred])


def clipped(X: Any, bounds: np.ndarray) -> Any:
    """An array, or CSR without duplicates, with each column held within its row of `bounds`."""
    if np.isinf(bounds).all():
        return X
    low, high = bounds.T
    if not sparse.issparse(X):
        return np.clip(X, low, high)
    X = sparse.csr_array(X, copy=True)
    zeros = np.clip(0.0, low, high)
    X.data = np.clip(X.data, low[X.indices], high[X.indices]) - zeros[X.indices]
    return X + sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(zeros[None])


def _allocate(departures: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    full = 3 * departures > n_rows
    lengths = np.where(full, n_rows, departures)
    indexed = np.where(full, 0, departures)
    table = np.column_stack([np.cumsum(lengths) - lengths, np.cumsum(indexed) - indexed, lengths]).astype(np.int64)
    return table, np.zeros(indexed.sum(), np.uint32), np.zeros(lengths.sum())
