"""Numeric matrices and ready-made posteriors become a Dataset here."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.datasets import limits
from priorbench.datasets.columns.labels import encode_labels
from priorbench.datasets.dataset import Dataset
from priorbench.datasets.formats.cells import Arrays
from priorbench.datasets.formats.options import Options
from priorbench.errors import InputError
from priorbench.tolerances import FILE_SUM_TOLERANCE
from priorbench.wording import counted, quoted


def label_vector(y: Any, rows: int) -> pd.Series:
    if not isinstance(y, pd.Series | pd.Categorical):
        y = np.asarray(y.toarray() if sparse.issparse(y) else y, dtype=object if isinstance(y, list | tuple) else None)
        y = y.ravel() if y.ndim == 2 and 1 in y.shape else y
        if y.ndim != 1:
            raise InputError(f"the labels have shape {y.shape}, but one a row is needed. For one-hot rows take argmax.")
        y = y.astype(np.float64) if y.dtype == np.float16 else y.astype(y.dtype.newbyteorder("="))
    if len(y) != rows:
        raise InputError(f"X has {counted(rows, 'row')}, but there are {counted(len(y), 'label')}. Is X transposed?")
    return pd.Series(y)


def float_matrix(X: Any) -> Any:
    """A float64 copy, C-ordered or canonical CSR, so that equal content gives equal results and fingerprints."""
    if len(X.shape) != 2 or 0 in X.shape:
        raise InputError(f"X must be a matrix of rows × features, with at least one of each; got shape {X.shape}.")
    if X.dtype.kind not in "biuf":
        raise InputError(f"X must hold real numbers; got {X.dtype}. For columns of words, use a table.")
    if sparse.issparse(X):
        limits.check_sparse_width(X.shape[1])
        X = sparse.csr_matrix(X, dtype=np.float64, copy=True)
        X.check_format(full_check=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        X = sparse.csr_matrix((X.data, X.indices, X.indptr), shape=X.shape)  # narrows the indices, as liblinear needs
    else:
        limits.check_dense_size(*X.shape)
        X = np.array(X, dtype=np.float64, order="C")
    infinite = np.isinf(X.data if sparse.issparse(X) else X)
    if infinite.any():
        first = int(infinite.argmax())
        row = np.searchsorted(X.indptr, first, side="right") - 1 if sparse.issparse(X) else first // X.shape[1]
        raise InputError(f"X has an infinite value in row {row}. Replace it with a number, or with NaN for missing.")
    return X


def dataset_from_arrays(arrays: Arrays, options: Options, name: str) -> Dataset:
    if arrays.is_posteriors:
        return _from_posteriors(arrays.X, arrays.y, name)
    X = float_matrix(arrays.X)
    y = label_vector(arrays.y, X.shape[0])
    declared = bool(options.categorical) or isinstance(y.dtype, pd.CategoricalDtype)
    column = "y" if y.name is None else str(y.name)
    labels = encode_labels(y, column, "row {}".format, missing=options.missing, declared=declared)
    labelled = labels.codes >= 0
    X, notes = X if labelled.all() else X[labelled], (*arrays.notes, *labels.notes)
    return Dataset(name, X, labels.codes[labelled], labels.classes, arrays.feature_names, notes=notes)


def _from_posteriors(posteriors: Any, y: Any, name: str) -> Dataset:
    """Column k is class k. Labels that are not column numbers must name every class, and sort into column order."""
    posteriors = float_matrix(posteriors.toarray() if sparse.issparse(posteriors) else posteriors)
    rows, width = posteriors.shape
    sums = posteriors.sum(axis=1)
    bad = np.flatnonzero(~(np.abs(sums - 1) <= FILE_SUM_TOLERANCE) | (posteriors < 0).any(axis=1))
    if len(bad):
        raise InputError(
            f"row {bad[0]} of the posteriors is not a distribution: it sums to {sums[bad[0]]:.4g}, and its least value "
            f"is {posteriors[bad[0]].min():.4g}. Give one probability for each class; for logits, apply softmax."
        )
    labels = encode_labels(label_vector(y, rows), "labels", "row {}".format, missing=(), declared=True)
    labelled = labels.codes >= 0
    codes, classes, notes = labels.codes[labelled], labels.classes, labels.notes
    numbers = tuple(str(k) for k in range(width))
    if set(classes) <= set(numbers):
        codes = np.array([int(label) for label in classes], dtype=np.int64)[codes]
        if len(classes) < width:
            notes.append(f"no row has the class {quoted(k for k in numbers if k not in classes)}")
        classes = numbers
    elif len(classes) == width:
        # Code-point order, as scikit-learn's classes_ has it; numbers are in numeric order already.
        order = classes if all(label.lstrip("-").replace(".", "").isdecimal() for label in classes) else sorted(classes)
        codes, classes = np.array([order.index(label) for label in classes], dtype=np.int64)[codes], tuple(order)
        notes.append(f"the posteriors' columns are taken to be the classes in sorted order: {quoted(classes)}")
    else:
        raise InputError(
            f"the posteriors have {counted(width, 'column')}, but the labels are {quoted(classes)}. "
            f"Use the column numbers 0 to {width - 1} as labels."
        )
    posteriors = posteriors[labelled]
    accuracy = (posteriors.argmax(axis=1) == codes).mean()
    if accuracy < 1 / width:
        notes.append(f"the top column is the label in only {accuracy:.1%} of rows; check the order of the columns")
    return Dataset(name, posteriors, codes, classes, is_posteriors=True, notes=tuple(notes))
