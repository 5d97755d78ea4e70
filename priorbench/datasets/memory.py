import numpy as np, pandas as pd
from priorbench.datasets.dataset import Dataset


def from_memory(X, y, *, name, text_column=None, is_posteriors=False):
    c, y = np.unique(np.ravel(y), return_inverse=True)
    if is_posteriors:
        c, y = np.arange(X.shape[1]), c[y].astype(np.int64)
    names = None
    if isinstance(X, pd.DataFrame):
        names = tuple(X.columns)
        X = X.astype({k: float if pd.api.types.is_numeric_dtype(t) else "category" for k, t in X.dtypes.items()})
    if names is None or all(t == float for t in X.dtypes):
        X = np.ascontiguousarray(X, dtype=float)
    return Dataset(name, X, y, tuple(map(str, c)), names, is_posteriors)
