"""Finds the rows of a table or matrix that are exact copies of each other."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse


def copy_codes(X: Any) -> np.ndarray:
    """A code for each row, which only its exact copies share."""
    if isinstance(X, pd.DataFrame):
        X = np.column_stack([c if c.dtype == float else c.factorize()[0].astype(float) for _, c in X.items()])
    if sparse.issparse(X):
        X = sparse.csr_matrix(X, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        spans = zip(X.indptr[:-1], X.indptr[1:], strict=True)
        rows = (X.indices[start:end].tobytes() + X.data[start:end].tobytes() for start, end in spans)
    else:
        rows = ((row + 0.0).tobytes() for row in X)  # adding 0 turns -0 into 0
    return pd.factorize(np.fromiter(map(hash, rows), np.int64))[0]
