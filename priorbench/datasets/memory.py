"""Data that is already in Python."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.datasets.columns.inference import dataset_from_cells
from priorbench.datasets.columns.matrices import dataset_from_arrays, label_vector
from priorbench.datasets.dataset import Dataset
from priorbench.datasets.formats.cells import Arrays, cells_from_frame, column_of
from priorbench.datasets.formats.options import Options, find_column
from priorbench.errors import InputError


def from_memory(X: Any, y: Any, *, name: str, text_column: str | None = None, is_posteriors: bool = False) -> Dataset:
    """A Dataset from an array, a sparse matrix or a DataFrame, which is copied. `y` holds labels, or names a column."""
    try:
        if isinstance(X, pd.DataFrame | pd.Series):
            return _from_frame(pd.DataFrame(X), y, name, text_column, is_posteriors)
        if isinstance(y, str):
            raise InputError(f"y = {y!r} names a column, but X is not a DataFrame. Pass the labels themselves.")
        X = X if sparse.issparse(X) else _as_array(X)
        if X.dtype.kind in "OUST" and X.ndim in (1, 2):
            frame = pd.DataFrame(X).infer_objects()
            frame.columns = [text_column or "text"] if X.ndim == 1 else [f"x{j}" for j in range(X.shape[1])]
            return _from_frame(frame, y, name, frame.columns[0] if X.ndim == 1 else text_column, is_posteriors)
        if text_column is not None:
            raise InputError(f"text_column = {text_column!r} needs a DataFrame, but X holds only numbers.")
        return dataset_from_arrays(Arrays(X, y, is_posteriors), Options(), name)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _as_array(X: Any) -> np.ndarray:
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(np.float64), np.nan)
    if isinstance(X, list | tuple) and X and isinstance(X[0], str):
        return np.array(X, dtype=object)  # a string array would pad every document to the longest
    try:
        return np.asarray(X)
    except ValueError:
        raise InputError("the rows of X differ in length. Give every row the same features.") from None


def _from_frame(frame: pd.DataFrame, y: Any, name: str, text_column: str | None, is_posteriors: bool) -> Dataset:
    names = [str(column) for column in frame.columns]
    if isinstance(y, str | int):
        target = find_column(names, str(y), "target")
        y = frame.iloc[:, target].rename(names.pop(target))
        frame = frame.iloc[:, np.arange(frame.shape[1]) != target]
    elif isinstance(y, pd.Series) and not y.index.equals(frame.index) and set(y.index) == set(frame.index):
        raise InputError(
            "X and y have the same index in different orders. Pass y.loc[X.index] to match rows by index, "
            "or y.to_numpy() to match them by position."
        )
    y = label_vector(y, len(frame))
    if is_posteriors:
        return dataset_from_arrays(Arrays(_in_class_order(frame, y).to_numpy(), y, True), Options(), name)
    if names and all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in frame.dtypes):
        return dataset_from_arrays(Arrays(frame.sparse.to_coo(), y, feature_names=tuple(names)), Options(), name)
    target_name = "y" if y.name is None else str(y.name)
    while target_name in names:
        target_name += " (labels)"
    table = cells_from_frame(frame)
    table.names.append(target_name)
    table.columns.append(column_of(y))
    return dataset_from_cells(table, Options(target=target_name, text_column=text_column), name)


def _in_class_order(posteriors: pd.DataFrame, y: pd.Series) -> pd.DataFrame:
    """Columns that are named after the classes go by their names, not their positions."""
    if set(y.dropna()) <= set(posteriors.columns) and posteriors.columns.inferred_type in ("string", "integer"):
        numbered = all(str(column).lstrip("-").isdecimal() for column in posteriors.columns)
        return posteriors[sorted(posteriors.columns, key=int if numbered else str)]
    return posteriors
