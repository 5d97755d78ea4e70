"""Finds the rows of a table or matrix that are equal. `units` says which of those are copies."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

_VALUES_PER_BLOCK = 1 << 18


def row_codes(X: Any) -> np.ndarray:
    """Give each row a code that only equal rows share. Rows are compared by a 64-bit hash.

    Parameters
    ----------
    X : ndarray, sparse matrix or DataFrame of shape (n_rows, n_columns)
        The rows to compare.

    Returns
    -------
    codes : ndarray of shape (n_rows,)
        Integers from 0, in order of first appearance.
    """
    if isinstance(X, pd.DataFrame):
        X = as_numbers(X)
    rows = _sparse_row_bytes(X) if sparse.issparse(X) else _dense_row_bytes(np.asarray(X))
    hashes = np.fromiter(map(hash, rows), np.int64)
    return pd.factorize(hashes)[0]


def posterior_codes(posteriors: np.ndarray) -> np.ndarray:
    """Give equal codes to equal rows, in float32, because BLAS rounds a row differently by its place in a batch."""
    return row_codes(posteriors.astype(np.float32))


def as_numbers(table: pd.DataFrame) -> np.ndarray:
    """Return the table as a matrix in which equal cells have equal numbers."""
    return np.column_stack([_as_floats(column) for _, column in table.items()])


def _as_floats(column: pd.Series) -> Any:
    return column if column.dtype == float else column.factorize()[0].astype(float)


def _sparse_row_bytes(X: Any) -> Iterator[bytes]:
    X = sparse.csr_matrix(X, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    for start, stop in zip(X.indptr[:-1], X.indptr[1:], strict=True):
        yield X.indices[start:stop].tobytes() + X.data[start:stop].tobytes()


def _dense_row_bytes(X: np.ndarray) -> Iterator[bytes]:
    if X.size == 0:
        yield from [b""] * len(X)
        return
    step = 1 + _VALUES_PER_BLOCK * len(X) // X.size
    for start in range(0, len(X), step):
        block = np.ascontiguousarray(X[start : start + step] + 0.0)  # adding 0 turns -0 into 0
        block = block.reshape(len(block), -1)
        # Viewing each row as one raw value lets NumPy make the bytes, which is far faster than a loop over the rows.
        yield from block.view(f"V{block[0].nbytes}").ravel().tolist()
