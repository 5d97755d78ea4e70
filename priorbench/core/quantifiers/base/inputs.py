"""Checks of what callers pass in: posteriors, bags, labels and parameters."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from priorbench.common.wording import name_classes
from priorbench.core.kernels.quantify.rows import summarise_rows
from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.errors import InputError

_VALUES_PER_RANGE = 1 << 19


class Posteriors(NamedTuple):
    """Checked posteriors, and what most methods need to know about each row."""

    posteriors: np.ndarray
    top: np.ndarray  # column of the largest value
    confidence: np.ndarray  # the largest value
    rivalry: np.ndarray  # second largest over largest, rounded up


def range_length(values_per_item: int) -> int:
    """Return how many items a thread takes at a time: enough to outweigh the call, and few enough to share evenly."""
    return max(1, _VALUES_PER_RANGE // values_per_item)


def as_matrix(posteriors: ArrayLike, n_classes: int) -> np.ndarray:
    """Posteriors of the right shape as a kernel's input. Their values are not checked."""
    try:
        matrix = np.asarray(posteriors)
        if matrix.dtype.kind == "c":
            raise TypeError("they are complex")
        matrix = matrix.astype(np.float64, order="C", copy=not matrix.flags.aligned).view()
    except (TypeError, ValueError) as error:
        raise InputError(f"posteriors must be a dense table of numbers, one row for each instance: {error}") from error
    if matrix.size == 0:
        raise InputError(f"the posteriors are empty (shape {matrix.shape}); a bag needs at least one row")
    if matrix.ndim != 2 or matrix.shape[1] != n_classes:
        raise InputError(
            f"each row of posteriors, from row 0 on, needs one column for each of the {n_classes} classes, but their "
            f"shape is {matrix.shape}; pass the output of predict_proba"
        )
    matrix.setflags(write=False)
    return matrix


def bad_row_error(posteriors: np.ndarray, row: int) -> InputError:
    values = posteriors[row]
    if not np.isfinite(values).all():
        fault = "holds NaN or infinity; drop the row or mend the classifier"
    elif values.min() < 0:
        fault = f"holds the negative value {values.min():.6g}; if these are logits, apply a softmax"
    else:
        fault = f"sums to {values.sum():.6g}, not 1; normalise the rows, or apply a softmax if they are logits"
    return InputError(f"row {row} of the posteriors {fault}")


def check_posteriors(posteriors: ArrayLike, n_classes: int) -> Posteriors:
    matrix = as_matrix(posteriors, n_classes)
    n_rows = len(matrix)
    pool = Posteriors(matrix, np.empty(n_rows, np.uint32), np.empty(n_rows), np.empty(n_rows))
    faults: list[int] = []

    def summarise(start: int, stop: int) -> None:
        row = summarise_rows(matrix, start, stop, pool.top, pool.confidence, pool.rivalry)
        if row >= 0:
            faults.append(row)

    for_each_range(summarise, n_rows, range_length(4 * n_classes))
    if faults:
        raise bad_row_error(matrix, min(faults))
    return pool


def check_bags(bags: ArrayLike, pool_size: int) -> np.ndarray:
    """Check the bags and return them as unsigned integers, which spares kernels a test for negative indices."""
    shape_needed = "bags must be an array of row numbers with shape (n_bags, bag_size)"
    try:
        given = np.asarray(bags)
    except ValueError as error:
        raise InputError(f"{shape_needed}; pass bags of different sizes in separate calls") from error
    if given.ndim != 2 or given.shape[1] == 0:
        raise InputError(f"{shape_needed} and at least one row in a bag, not shape {given.shape}")
    if given.dtype.kind not in "iu":
        raise InputError(f"{shape_needed}, so of integers, not {given.dtype}")
    rows = as_input(given.view(np.uint64) if given.dtype == np.int64 else given, np.uint64)
    if rows.size and rows.max() >= pool_size:
        bag, position = np.argwhere(rows >= pool_size)[0]
        raise InputError(
            f"bag {bag} asks for row {given[bag, position]} (at position {position}), but the pool has rows 0 to "
            f"{pool_size - 1}"
        )
    return rows


def whole_bag(size: int) -> np.ndarray:
    """The one bag that holds each row once."""
    bag = np.arange(size, dtype=np.uint64).reshape(1, size)
    bag.setflags(write=False)
    return bag


def as_labels(labels: ArrayLike, role: str) -> np.ndarray:
    array = np.asarray(labels)
    if array.ndim != 1 or len(array) == 0:
        raise InputError(f"the {role} labels must be a non-empty, one-dimensional array, not of shape {array.shape}")
    return array


def check_present(labels: ArrayLike, role: str) -> np.ndarray:
    """Return the labels as an array, and refuse missing ones. `role` names them in the error message."""
    array = as_labels(labels, role)
    # NumPy turns a NaN in a list of strings into the string "nan".
    missing = pd.isna(np.array(labels, dtype=object) if array.dtype.kind in "US" else array)
    if missing.any():
        raise InputError(f"{role} label {missing.argmax()} is missing; drop the rows that have no label")
    return array


def holds_labels(predictions: ArrayLike) -> bool:
    """Whether these are predicted labels, not posteriors."""
    try:
        return np.ndim(predictions) == 1
    except ValueError:  # ragged rows, which the check of posteriors reports
        return False


def class_columns(labels: ArrayLike, classes: np.ndarray, role: str) -> np.ndarray:
    """Each label's position in `classes`, which need not be sorted."""
    labels = as_labels(labels, role)
    try:
        order = classes.argsort()
        columns = order.take(classes.searchsorted(labels, sorter=order), mode="clip")
        if not np.count_nonzero(classes[columns] != labels):
            return columns
    except TypeError:  # labels that cannot be ordered among the classes
        pass
    column_of = {label: column for column, label in enumerate(classes.tolist())}
    unknown = [label for label in dict.fromkeys(labels.tolist()) if label not in column_of]
    if unknown:
        raise InputError(
            f"the {role} labels hold {name_classes(unknown)}, which the classifier never saw in training (it knows "
            f"{name_classes(classes.tolist())}); drop those rows or train with them"
        )
    return np.array([column_of[label] for label in labels.tolist()])


def check_choice(name: str, value: Any, choices: Sequence[str | None]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}")


def check_count(name: str, value: Any, least: int) -> None:
    if not (is_number(value) and isinstance(value, Integral) and int(value) >= least):
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")


def n_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
