"""Missing values in new rows: filling them, and noticing when there are more than in the labelled rows."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.common.wording import counted, listing
from priorbench.datasets.dataset import Dataset


class Gaps:
    """The share of missing values and the median of each column of a labelled dataset.

    The preprocessor has an imputer only if the labelled rows had missing values, so new rows are filled here.
    """

    def __init__(self, dataset: Dataset) -> None:
        X = dataset.X
        self.names = dataset.feature_names
        self.shares = _missing(X) / X.shape[0]
        self.n_rows = X.shape[0]
        with warnings.catch_warnings(action="ignore"):  # NumPy warns about a column without any value
            if isinstance(X, pd.DataFrame):
                self.medians: Any = X.select_dtypes("float").median()
            else:
                self.medians = None if sparse.issparse(X) else np.nan_to_num(np.nanmedian(X, axis=0))

    def rises(self, X: Any) -> list[str]:
        """Return a note on the columns whose share of missing values rose by more than three standard errors."""
        missing = _missing(X)
        n_rows = X.shape[0]
        error = np.sqrt(self.shares * (1 - self.shares) * (1 / n_rows + 1 / self.n_rows))
        shares = missing / n_rows
        risen = []
        for column in np.flatnonzero(shares > self.shares + 3 * error):
            name = repr(self.names[column]) if self.names else f"column {column}"
            rows = counted(int(missing[column]), "row")
            risen.append(f"{name} in {rows} ({shares[column]:.1%}, up from {self.shares[column]:.1%})")
        return [f"more values are missing than in the labelled data: {listing(risen)}"] if risen else []

    def filled(self, X: Any) -> Any:
        """Fill missing numbers with the labelled rows' medians, or with 0 in a sparse matrix."""
        if isinstance(X, pd.DataFrame):
            return X.fillna(self.medians)
        if not sparse.issparse(X):
            return np.where(np.isnan(X), self.medians, X)
        if self.shares.any():  # the preprocessor has an imputer
            return X
        return sparse.csr_matrix((np.nan_to_num(X.data), X.indices, X.indptr), X.shape)


def _missing(X: Any) -> np.ndarray:
    """Count the missing values of each column. An empty document counts as one."""
    if isinstance(X, pd.DataFrame):
        masks = (column.eq("") if column.dtype == object else column.isna() for _, column in X.items())
        return np.array([mask.sum() for mask in masks])
    if sparse.issparse(X):
        return np.bincount(X.indices[np.isnan(X.data)], minlength=X.shape[1])
    return np.isnan(X).sum(axis=0)
