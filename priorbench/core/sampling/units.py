"""The one account of which rows belong together.

A unit is a set of rows that are not independent evidence: a user's group, or the copies of a row. An array of units
has a code for each row, which only the rows of its unit share. It is found once, from the rows as they were read, and
is handed to every split, fold, interval, test and selection.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from priorbench.core.sampling.equal_rows import as_numbers, posterior_codes, row_codes
from priorbench.errors import InputError

MOST_BY_CHANCE = 0.5  # of the rows; beyond this, the sets of equal rows are too large to keep on one side
_CHANCE_MARGIN = 1.25
_MOST_REPEATED_DOCUMENTS = 0.9  # of the rows; beyond this, the texts may be stock answers
_LARGEST_SET_OF_COPIES = 0.05  # of the rows
_LARGEST_BLOCK = 0.8  # of the rows
_STRAYS = 0.02  # the share of rows that may break a rule


def units_of(X: Any, y: Any = None, groups: Any = None, *, are_posteriors: bool = False) -> np.ndarray:
    """Return the units of an estimator that is called directly: its `groups`, or else the copies among its rows."""
    if groups is None:
        return find_copies(X, y, are_posteriors=are_posteriors)
    return group_codes(groups, X.shape[0] if hasattr(X, "shape") else len(X))


def group_codes(groups: Any, n_rows: int) -> np.ndarray:
    """Number the groups from 0, in order of first appearance."""
    if np.shape(groups) != (n_rows,):
        raise InputError(f"groups must hold one value for each of the {n_rows} rows, not shape {np.shape(groups)}")
    codes = pd.factorize(pd.Series(groups))[0]
    if (codes < 0).any():
        raise InputError(f"the group of row {codes.argmin()} is missing; give it one, or drop the row")
    return codes


def find_copies(X: Any, y: Any = None, *, are_posteriors: bool = False) -> np.ndarray:
    """Give each row a code that only its copies share. Rows that are equal by chance are no copies.

    Parameters
    ----------
    X : array-like, sparse matrix, DataFrame or sequence of str
        The rows.
    y : array-like of shape (n_rows,) or None, default=None
        Their labels, if they are known.
    are_posteriors : bool, default=False
        Whether the rows are a classifier's outputs, whose columns depend on each other.
    """
    rows = _comparable(X)
    codes = posterior_codes(rows) if are_posteriors else row_codes(rows)
    if are_independent(codes):
        return codes
    labels = np.zeros(len(codes), np.intp) if y is None else np.unique(np.asarray(y), return_inverse=True)[1]
    if are_posteriors or rows.shape[1] == 1:
        are_copies = _are_small_and_alike(codes, labels)
    else:
        are_copies = _are_more_than_chance(rows, labels, codes)
    if _has_documents(rows):  # a shuffle cannot break up a document
        are_copies = _share_of_repeats(codes) <= _MOST_REPEATED_DOCUMENTS or _are_small_and_alike(codes, labels)
    return codes if are_copies else np.arange(len(codes))


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the smallest units that cut no unit of either coding."""
    size = first.max() + second.max() + 2
    links = sparse.coo_matrix((np.ones(len(first)), (first, first.max() + 1 + second)), shape=(size, size))
    return connected_components(links, directed=False)[1][first]


def with_copies(groups: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Join the groups that share a copy, unless that ties nearly all rows into one unit, which no fold could hold."""
    units = joined(groups, copies)
    is_one_block = np.bincount(units).max() > max(_LARGEST_BLOCK * len(units), np.bincount(groups).max())
    return groups if is_one_block else units


def are_independent(units: np.ndarray) -> bool:
    """Whether each row is a unit of its own."""
    return bool(np.bincount(units, minlength=1).max() <= 1)


def require_two_units(units: np.ndarray) -> None:
    """Raise an error if no unit can be held out."""
    if not np.ptp(units):
        raise InputError("all rows are of one group, so none can be held out; pass two groups or more, or none")


def unit_sizes(units: np.ndarray) -> np.ndarray:
    """Return the number of rows in each row's unit."""
    return np.bincount(units)[units]


def ties_stay_in_units(codes: np.ndarray, units: np.ndarray) -> bool:
    """Whether rows with equal `codes` nearly always share a unit. Such codes tell the units of rows that lack them."""
    pairs = np.unique(units * len(codes) + codes)
    return bool(len(pairs) - len(np.unique(codes)) <= _STRAYS * len(pairs))


def _comparable(X: Any) -> Any:
    """Return the rows as a table or a matrix. What is neither, such as a list of graphs, has no copies."""
    if sparse.issparse(X) or isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, Iterable) and isinstance(next(iter(X), None), str):
        return pd.DataFrame({"text": list(X)})
    try:
        rows = np.asarray(X)
    except ValueError:
        return np.arange(len(X))[:, None]
    if rows.dtype.kind in "biuf":
        return rows.reshape(len(rows), -1) if rows.size else rows
    return pd.DataFrame(rows.astype(str)) if rows.ndim == 2 else np.arange(len(rows))[:, None]


def _has_documents(rows: Any) -> bool:
    return isinstance(rows, pd.DataFrame) and any(pd.api.types.is_string_dtype(dtype) for dtype in rows.dtypes)


def _are_small_and_alike(codes: np.ndarray, labels: np.ndarray) -> bool:
    """The test for one value a row. Chance makes large sets of equal rows, with mixed labels, and copying does not."""
    is_small = np.bincount(codes).max() <= 1 + _LARGEST_SET_OF_COPIES * len(codes)
    return bool(is_small) and ties_stay_in_units(codes, labels)


def _are_more_than_chance(rows: Any, labels: np.ndarray, codes: np.ndarray) -> bool:
    """The test for several columns. Shuffling each within each class breaks up copies, and leaves chance's."""
    matrix = as_numbers(rows) if isinstance(rows, pd.DataFrame) else rows
    by_chance = _share_of_repeats(row_codes(_shuffled_within_classes(matrix, labels)))
    return by_chance <= MOST_BY_CHANCE and _share_of_repeats(codes) > _CHANCE_MARGIN * by_chance


def _share_of_repeats(codes: np.ndarray) -> float:
    return 1 - (int(codes.max()) + 1) / len(codes)


def _shuffled_within_classes(X: Any, y: np.ndarray) -> Any:
    rng = np.random.default_rng(0)
    if not sparse.issparse(X):
        return np.vstack([rng.permuted(X[y == label], axis=0) for label in np.unique(y)])
    # Each column is turned round its class's rows, which are in random order, by a step of its own.
    entries = sparse.coo_matrix(X)
    sizes = np.bincount(y)
    labels = y[entries.row]
    places = np.empty(len(y), np.intp)
    for label in np.flatnonzero(sizes):
        places[y == label] = rng.permutation(sizes[label])
    steps = rng.integers(len(y) ** 2, size=X.shape[1])
    rows = (sizes.cumsum() - sizes)[labels] + (places[entries.row] + steps[entries.col]) % sizes[labels]
    return sparse.coo_matrix((entries.data, (rows, entries.col)), shape=X.shape)
