"""Make a Dataset from a numeric matrix or from posteriors."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.common.wording import listing, setting
from priorbench.datasets.columns.aside import check_complete, parse_aside
from priorbench.datasets.columns.labels import encode_labels, label_vector
from priorbench.datasets.columns.layouts import Matrix, float_matrix, without_columns
from priorbench.datasets.columns.leaks import copies_of_target, follows_classes, rises_with_classes
from priorbench.datasets.columns.order import in_order, order_of
from priorbench.datasets.columns.posteriors import check_distributions, hint_of_posteriors, match_classes
from priorbench.datasets.columns.roles import numbers_the_rows
from priorbench.datasets.columns.schema import Schema
from priorbench.datasets.dataset import Dataset
from priorbench.datasets.formats.cells import Arrays, column_of
from priorbench.datasets.formats.options import Options, find_column
from priorbench.errors import InputError


def dataset_from_arrays(arrays: Arrays, options: Options, name: str) -> Dataset:
    """Check a matrix and its labels, drop the rows without a label, and make a Dataset."""
    if arrays.y is None:
        raise InputError(
            f"it holds no labels. Save both as X and y of an .npz file, or set {setting('labels_path', 'FILE')}."
        )
    is_posteriors = arrays.is_posteriors if options.posteriors is None else options.posteriors
    X = float_matrix(arrays)
    y = label_vector(arrays.y, X.shape[0], f" If X has a column for each, set {setting('transpose', True)}.")
    if is_posteriors:
        X = X.toarray() if sparse.issparse(X) else X
        check_distributions(X, arrays.where)
    declared = is_posteriors or bool(options.categorical) or isinstance(y.dtype, pd.CategoricalDtype)
    default_name = "labels" if is_posteriors else "y"
    column = default_name if y.name is None else str(y.name)
    labels = encode_labels(y, column, arrays.where, missing=options.missing, declared=declared, order=options.order)
    order = options.order or order_of(y)
    labelled = labels.codes >= 0
    notes = list(arrays.notes)
    aside = {}
    array_names = list(arrays.aside)
    for key in options.aside:
        array_name = array_names[find_column(array_names, key, "")]
        vector = label_vector(arrays.aside[array_name], len(y), f" They are {key!r}.")
        values = parse_aside(key, column_of(vector), options, notes)
        check_complete(key, values, arrays.where, labelled)
        aside[key] = values[labelled]
    X = X if labelled.all() else X[labelled]
    labels = labels._replace(codes=labels.codes[labelled])
    columns: list[int] = []
    if is_posteriors:
        labels, columns = match_classes(X, labels, order)
        X = np.ascontiguousarray(X[:, columns])
    elif options.posteriors is None:
        notes += hint_of_posteriors(X, len(labels.classes))
    left_out = () if is_posteriors else _leaks(X, labels.codes, options, notes)
    layout = Matrix(X.shape[1], arrays.feature_names or (), sparse.issparse(X), arrays.first_index, left_out)
    names = arrays.feature_names and tuple(name for at, name in enumerate(arrays.feature_names) if at not in left_out)
    dataset = Dataset(
        name,
        without_columns(X, left_out),
        labels.codes,
        labels.classes,
        names,
        is_posteriors,
        notes=(*notes, *labels.notes),
        schema=Schema(options, column, labels.classes, layout, is_posteriors, posterior_columns=tuple(columns)),
        aside=aside,
    )
    return in_order(dataset, order)


def _leaks(X: Any, y: np.ndarray, options: Options, notes: list[str]) -> tuple[int, ...]:
    """Return the columns that repeat the target or number rows sorted by class, unless there are no others."""
    positions = _filled_by_class(X, y) if sparse.issparse(X) else np.arange(X.shape[1])
    dense = X[:, positions].toarray() if sparse.issparse(X) else X
    columns = {str(at): column for at, column in zip(positions, dense.T, strict=True) if str(at) not in options.keep}
    # A quick test of all columns at once leaves few for the slow one.
    spread = map(str, positions[(np.ptp(dense, axis=0) >= len(y) - 1) & (dense[0] % 1 == 0)])
    candidates = [at for at in spread if at in columns]
    counters = [at for at in candidates if numbers_the_rows(columns[at], X.shape[1])]
    serial = [at for at in candidates if at not in counters and rises_with_classes(columns[at], y)]
    if serial:
        raise InputError(
            f"column {listing(serial)} of X, from 0, only rises or falls down rows that are sorted by class, as a "
            f"serial number does. Remove it, or set {setting('keep', serial)} if it is a measurement."
        )
    are_ranks = len(counters) > max(2, X.shape[1] / 2)
    found = {
        "it repeats the target": copies_of_target(columns, y, X.shape[1]),
        "it numbers rows that are sorted by class": [
            at for at in counters if not are_ranks and follows_classes(columns[at], y)
        ],
    }
    leaks = sorted(int(at) for group in found.values() for at in group)
    if len(leaks) == X.shape[1]:
        return ()
    for reason, group in found.items():
        if group:
            notes.append(f"dropped column {listing(group)} of X, from 0: {reason}; {setting('keep', group)} keeps it")
    return tuple(leaks)


def _filled_by_class(X: Any, y: np.ndarray) -> np.ndarray:
    """The columns of a sparse matrix that could be leaks: filled in whole classes alone, or in all rows but one."""
    sizes = np.bincount(y)
    members = sparse.csr_array((np.ones(len(y)), (y, np.arange(len(y)))))
    counts = (members @ sparse.csr_array(X != 0)).tocoo()
    in_whole_classes = np.bincount(counts.col, counts.data * (counts.data == sizes[counts.row]), X.shape[1])
    totals = np.bincount(counts.col, counts.data, X.shape[1])
    return np.flatnonzero((totals > 0) & ((totals == in_whole_classes) | (totals >= len(y) - 1)))
