"""Make a Dataset from arrays and DataFrames, with the same checks as for a file."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.common.wording import suggest
from priorbench.datasets.columns.inference import dataset_from_cells
from priorbench.datasets.columns.labels import label_vector
from priorbench.datasets.columns.matrices import dataset_from_arrays
from priorbench.datasets.columns.schema import Rows, Schema
from priorbench.datasets.dataset import Dataset
from priorbench.datasets.formats.cells import Arrays, cells_from_frame
from priorbench.datasets.formats.conventions import with_conventions
from priorbench.datasets.formats.options import Options, find_column, keys_for
from priorbench.errors import InputError

_KEYS = keys_for("memory")


def from_memory(
    X: Any,
    y: Any,
    *,
    name: str,
    text_column: str | None = None,
    is_posteriors: bool = False,
    aside: Sequence[str] = (),
    **keys: Any,
) -> Dataset:
    """Make a dataset from data that is already in Python. The data is copied.

    Parameters
    ----------
    X : array-like, sparse matrix, DataFrame or list of str
        The features, with one row for each sample, or a list of documents.
    y : array-like of shape (n_samples,) or str
        The labels, or the name of the DataFrame's column that holds them.
    name : str
        The dataset's name.
    text_column : str, default=None
        A column of documents, to be turned into TF-IDF features.
    is_posteriors : bool, default=False
        Whether `X` holds a classifier's posteriors, with one column for each class.
    aside : sequence of str, default=()
        Columns, such as a group or a time, that go into `Dataset.aside` and are not used as features.
    **keys : dict
        Those keys of `read_file` that do not concern a file, such as `drop`, `categorical` and `missing`.

    Returns
    -------
    dataset : Dataset
        The data. Its notes and any error messages count rows from 0.
    """
    try:
        inapplicable = sorted(keys.keys() - _KEYS)
        if inapplicable:
            raise InputError(f"{inapplicable[0]} does not apply to data in memory.{suggest(inapplicable[0], _KEYS)}")
        if is_posteriors:
            keys["posteriors"] = True
        options = Options.from_keys(text_column=text_column, aside=aside, **keys)
        is_frame = isinstance(X, pd.Series | pd.DataFrame)
        if isinstance(y, str) and not is_frame:
            raise InputError(f"y = {y!r} names a column, but X is not a DataFrame. Pass the labels themselves.")
        if not is_frame and not sparse.issparse(X):
            X = _as_array(X)
        found = _frame_or_matrix(X, options, text_column or "text")
        if isinstance(found, pd.DataFrame):
            if X.ndim == 1 and not is_frame:
                options = replace(options, text_column=found.columns[0])
            return _from_frame(found, y, name, options)
        named = [column for column in (text_column, *options.aside, *options.drop) if column is not None]
        if named:
            raise InputError(f"the column {named[0]!r} needs a DataFrame, but X holds only numbers.")
        return dataset_from_arrays(Arrays(found, y), replace(options, transpose=None), name)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def memory_like(
    X: Any, schema: Schema, *, aside: Sequence[str] | None = None, labels: bool = True, raw_aside: bool = False
) -> Rows:
    """Convert data in Python to the columns, categories and classes of a labelled dataset.

    Parameters
    ----------
    X : array-like, sparse matrix, DataFrame or list of str
        The new rows, or a list of documents. A DataFrame may include the target column.
    schema : Schema
        The `schema` of the labelled dataset.
    aside : sequence of str, default=None
        Columns to return beside `X`, which the data must have. By default they are those that the labelled dataset
        set aside, as far as this data has them.
    labels : bool, default=True
        Whether to read the labels. If False, the target column is ignored.
    raw_aside : bool, default=False
        Whether to return the columns of `aside` as text, as they are written.

    Returns
    -------
    rows : Rows
        A named tuple of `X`, `y` (None without labels), `notes` and `aside`.
    """
    found = _frame_or_matrix(X, schema.options, schema.text_column or "text")
    if isinstance(found, pd.DataFrame) and _is_sparse(found):
        arrays = Arrays(found.sparse.to_coo(), None, feature_names=tuple(map(str, found.columns)))
        return schema.apply(arrays, aside=aside, labels=labels, raw_aside=raw_aside)
    cells = (
        cells_from_frame(found, schema.options_for_others(aside))
        if isinstance(found, pd.DataFrame)
        else Arrays(found, None)
    )
    return schema.apply(cells, aside=aside, labels=labels, raw_aside=raw_aside)


def _frame_or_matrix(X: Any, options: Options, text_column: str) -> Any:
    """Return a matrix if X is a numeric array, and a DataFrame if it has named columns or holds text."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return pd.DataFrame(X)
    X = X if sparse.issparse(X) else _as_array(X)
    if X.dtype.kind not in "OUST" or X.ndim not in (1, 2):
        return X.T if options.transpose else X
    frame = pd.DataFrame(X).infer_objects()
    frame.columns = [text_column] if X.ndim == 1 else [f"x{j}" for j in range(X.shape[1])]
    return frame


def _is_sparse(frame: pd.DataFrame) -> bool:
    return frame.shape[1] > 0 and all(isinstance(one, pd.SparseDtype) and one.fill_value == 0 for one in frame.dtypes)


def _as_array(X: Any) -> np.ndarray:
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(np.float64), np.nan)
    if isinstance(X, list | tuple) and X and isinstance(X[0], str):
        return np.array(X, dtype=object)  # a string array would pad every document to the longest
    try:
        return np.asarray(X)
    except ValueError:
        raise InputError("the rows of X differ in length. Give every row the same features.") from None


def _from_frame(frame: pd.DataFrame, y: Any, name: str, options: Options) -> Dataset:
    names = [str(column) for column in frame.columns]
    if isinstance(y, str | int):
        target = find_column(names, str(y), "target")
        y = frame.iloc[:, target].rename(names[target])
        del names[target]
        frame = frame.iloc[:, np.arange(frame.shape[1]) != target]
    elif isinstance(y, pd.Series) and not y.index.equals(frame.index) and set(y.index) == set(frame.index):
        raise InputError(
            "X and y have the same index in different orders. Pass y.loc[X.index] to match rows by index, "
            "or y.to_numpy() to match them by position."
        )
    y = label_vector(y, len(frame))
    if _is_sparse(frame):
        return dataset_from_arrays(Arrays(frame.sparse.to_coo(), y, feature_names=tuple(names)), options, name)
    target_name = "y" if y.name is None else str(y.name)
    while target_name in names:
        target_name += " (labels)"
    options = replace(options, target=target_name)
    labelled = pd.concat([frame, y.set_axis(frame.index).rename(target_name)], axis=1)
    return dataset_from_cells(with_conventions(cells_from_frame(labelled, options)), options, name)
