"""Missing values in new rows, against those of the labelled rows."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.common.wording import counted, listing
from priorbench.datasets.dataset import Dataset


class Gaps:
    """The preprocessor imputes only if the labelled rows had gaps, so the new rows' are filled here."""

    def __init__(self, dataset: Dataset) -> None:
        X = dataset.X
        self.names = dataset.feature_names
        self.shares = _missing(X) / X.shape[0]
        self.n_rows = X.shape[0]
        with warnings.catch_warnings(action="ignore"):  # about a column that is all gaps
            if isinstance(X, pd.DataFrame):
                self.medians: Any = X.select_dtypes("float").median()
            else:
                self.medians = None if sparse.issparse(X) else np.nan_to_num(np.nanmedian(X, axis=0))

    def rises(self, X: Any) -> list[str]:
        """A note on the columns with more gaps than chance explains: over three standard errors more."""
        missing = _missing(X)
        n_rows = X.shape[0]
        error = np.sqrt(self.shares * (1 - self.shares) * (1 / n_rows + 1 / self.n_rows))
        risen = [
            f"{repr(self.names[at]) if self.names else f'column {at}'} in {counted(int(missing[at]), 'row')} "
            f"({missing[at] / n_rows:.1%}, up from {self.shares[at]:.1%})"
            for at in np.flatnonzero(missing / n_rows > self.shares + 3 * error)
        ]
        return [f"more values are missing than in the labelled data: {listing(risen)}"] if risen else []

    def filled(self, X: Any) -> Any:
        if isinstance(X, pd.DataFrame):
            return X.fillna(self.medians)
        if not sparse.issparse(X):
            return np.where(np.isnan(X), self.medians, X)
        if self.shares.any():
            return X
        return sparse.csr_matrix((np.nan_to_num(X.data), X.indices, X.indptr), X.shape)


def _missing(X: Any) -> np.ndarray:
    if isinstance(X, pd.DataFrame):
        return np.array([(column.eq("") if column.dtype == object else column.isna()).sum() for _, column in X.items()])
    return np.bincount(X.indices[np.isnan(X.data)], minlength=X.shape[1]) if sparse.issparse(X) else np.isnan(X).sum(0)
