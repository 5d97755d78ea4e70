"""Finds the rows of a table or matrix that are exact copies of each other."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

_VALUES_PER_BLOCK = 1 << 18
_MOST_BY_CHANCE = 0.5  # of the rows; beyond this, the sets of equal rows are too large to keep on one side
_CHANCE_MARGIN = 1.25
_MOST_REPEATED_DOCUMENTS = 0.9  # of the rows; beyond this, the texts are stock answers


def copy_codes(X: Any) -> np.ndarray:
    """Give each row a code that only its exact copies share. Rows are compared by a 64-bit hash.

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
        X = _as_matrix(X)
    rows = _sparse_row_bytes(X) if sparse.issparse(X) else _dense_row_bytes(np.asarray(X))
    hashes = np.fromiter(map(hash, rows), np.int64)
    return pd.factorize(hashes)[0]


def are_equal_by_chance(X: Any, y: np.ndarray, codes: np.ndarray) -> bool:
    """Tell whether the rows are so coarse that unrelated ones are equal.

    Shuffling each column within each class breaks up true copies, and leaves those that chance makes.

    Parameters
    ----------
    X : ndarray, sparse matrix or DataFrame of shape (n_rows, n_columns)
        The rows.
    y : ndarray of shape (n_rows,)
        Their classes, from 0.
    codes : ndarray of shape (n_rows,)
        What `copy_codes` gives for `X`.
    """
    repeats = _share_of_repeats(codes)
    if isinstance(X, pd.DataFrame):
        if any(pd.api.types.is_string_dtype(dtype) for dtype in X.dtypes):
            return repeats > _MOST_REPEATED_DOCUMENTS  # a shuffle cannot break up a document
        X = _as_matrix(X)
    by_chance = _share_of_repeats(copy_codes(_shuffled_within_classes(X, y)))
    return by_chance > _MOST_BY_CHANCE or repeats <= _CHANCE_MARGIN * by_chance


def _share_of_repeats(codes: np.ndarray) -> float:
    return 1 - (int(codes.max()) + 1) / len(codes)


def _shuffled_within_classes(X: Any, y: np.ndarray) -> Any:
    rng = np.random.default_rng(0)
    if not sparse.issparse(X):
        return np.vstack([rng.permuted(X[y == label], axis=0) for label in np.unique(y)])
    # Each stored value moves to a random row of its class.
    entries = sparse.coo_matrix(X)
    sizes = np.bincount(y)
    labels = y[entries.row]
    rows = (sizes.cumsum() - sizes)[labels] + rng.integers(sizes[labels])
    return sparse.coo_matrix((entries.data, (rows, entries.col)), shape=X.shape)


def _as_matrix(table: pd.DataFrame) -> np.ndarray:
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
