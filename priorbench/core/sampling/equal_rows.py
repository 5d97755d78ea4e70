"""Finds the rows of a table or matrix that are equal. `units` says which of those are copies."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

_VALUES_PER_BLOCK = 1 << 18
_ROUNDED_BITS = 20  # which leaves nine digits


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


def row_hashes(X: Any) -> np.ndarray:
    """Return a 64-bit hash of each row, which is the same in any file and process.

    Numbers are compared to nine digits, since a spreadsheet does not save them all.
    """
    factors = pd.util.hash_array(np.arange(1, X.shape[1] + 1)) | np.uint64(1)
    if sparse.issparse(X):
        entries = _rounded(X.data) * factors[X.indices]
        return np.diff(np.append(np.uint64(0), entries.cumsum())[X.indptr])
    hashes = np.zeros(X.shape[0], np.uint64)
    if isinstance(X, pd.DataFrame):
        for factor, (_, column) in zip(factors, X.items(), strict=True):
            is_number = column.dtype == float
            cells = _rounded(column.to_numpy()) if is_number else pd.util.hash_pandas_object(column, index=False)
            hashes += np.asarray(cells) * factor
        return hashes
    step = 1 + _VALUES_PER_BLOCK // X.shape[1]
    for start in range(0, len(X), step):
        hashes[start : start + step] = _rounded(X[start : start + step]) @ factors
    return hashes


def _rounded(values: np.ndarray) -> np.ndarray:
    """Return the numbers' leading bits, well mixed. They are 0 for 0."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).astype(np.float64, copy=False).view(np.uint64)
    bits += np.uint64(1 << _ROUNDED_BITS - 1)
    bits >>= np.uint64(_ROUNDED_BITS)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(32))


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
