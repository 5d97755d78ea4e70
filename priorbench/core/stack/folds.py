"""Folds in which a held-out row has neither a copy nor a member of its group among the training rows.

There are two exceptions for copies. Features of very few values make rows equal by chance, and such rows count as
separate cases, since new rows will equal them too. If copies tie over 80% of the rows into one block of groups, only
the groups are kept whole, with a warning.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from priorbench.common.copies import copy_codes
from priorbench.errors import InputError

N_FOLDS = 5
_COMMONPLACE = 10  # a row is common if chance alone would give it this many copies


def assign_folds(X: Any, y: np.ndarray, groups: Any, rng: np.random.RandomState) -> np.ndarray:
    """Return each row's fold.

    A unit is a set of rows that must share a fold. The largest units are placed first, each in the fold that has the
    fewest rows of its classes.
    """
    units = _units(X, groups)
    order = rng.permutation(units.max() + 1)
    order = order[np.argsort(-np.bincount(units)[order], kind="stable")]
    tallies = sparse.csr_array((np.ones(len(y)), (units, y)))
    class_sizes = np.bincount(y)
    held = np.zeros((min(N_FOLDS, len(order)), len(class_sizes)))
    folds = np.empty(len(order), np.intp)
    several = np.bincount(units)[order] > 1
    for unit in order[several]:
        part = slice(*tallies.indptr[unit : unit + 2])
        classes = tallies.indices[part]
        counts = tallies.data[part]
        crowding = held[:, classes] @ (counts / class_sizes[classes])
        folds[unit] = np.lexsort((held.sum(axis=1), crowding))[0]
        held[folds[unit], classes] += counts
    # Single rows go round the folds, class by class, from the emptiest fold on.
    singles = order[~several]
    singles = singles[np.argsort(tallies.indices[tallies.indptr[singles]], kind="stable")]
    folds[singles] = np.resize(np.argsort(held.sum(axis=1), kind="stable"), len(singles))
    return folds[units]


def _units(X: Any, groups: Any) -> np.ndarray:
    """Give equal codes, from 0 on, to the rows that must share a fold. There are at least two codes."""
    copies = _copy_groups(X)
    if groups is None:
        return copies if copies.any() else np.arange(len(copies))
    codes = _group_codes(groups, len(copies))
    size = len(codes)
    links = sparse.coo_array((np.ones(size), (codes, size + copies)), shape=(2 * size, 2 * size))
    _, components = connected_components(links, directed=False)
    units = pd.factorize(components[codes])[0]
    if np.bincount(units).max() > max(0.8 * size, np.bincount(codes).max()):
        warnings.warn(
            "copies of rows tie nearly all groups together, so the folds keep the groups whole but not the copies",
            stacklevel=4,
        )
        return codes
    return units


def _group_codes(groups: Any, n_rows: int) -> np.ndarray:
    if np.shape(groups) != (n_rows,):
        raise InputError(f"groups must hold one value for each of the {n_rows} rows, not shape {np.shape(groups)}")
    codes = pd.factorize(pd.Series(groups))[0]
    if codes.min() < 0:
        raise InputError(f"the group of row {codes.argmin()} is missing; give it one, or drop the row")
    if not codes.any():
        raise InputError("all rows are of one group, so none can be held out; pass two groups or more, or none")
    return codes


def _copy_groups(X: Any) -> np.ndarray:
    """Give equal codes to copies of a row, except to rows that are common by chance.

    When the features take few values, new rows will equal training rows too. Holding out all such rows together would
    test the learners on a situation that they never meet after the fit.
    """
    codes = copy_codes(X)
    is_frequent = np.bincount(codes)[codes] >= _COMMONPLACE
    if not is_frequent.any():
        return codes
    is_common = is_frequent & (_expected_copies(X) >= _COMMONPLACE)
    unshared_codes = len(codes) + np.arange(len(codes))
    return pd.factorize(np.where(is_common, unshared_codes, codes))[0]


def _expected_copies(X: Any) -> np.ndarray:
    """Return how many rows would equal each row if the columns were independent."""
    cells = sparse.csr_array(X, copy=True)
    cells.sum_duplicates()
    cells.eliminate_zeros()
    n_rows, n_columns = cells.shape
    # Two cells get the same code if they have the same column and the same value.
    cell_codes = pd.factorize(pd.util.hash_array(cells.data) + cells.indices.astype(np.uint64))[0]
    n_zeros = n_rows - np.bincount(cells.indices, minlength=n_columns)
    log_zeros = np.log(np.maximum(n_zeros, 1) / n_rows)
    log_cells = np.log(np.bincount(cell_codes)[cell_codes] / n_rows) - log_zeros[cells.indices]
    return n_rows * np.exp(log_zeros.sum() + _row_sums(log_cells, cells.indptr))


def _row_sums(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.diff(np.concatenate([np.zeros(1, values.dtype), values.cumsum()])[starts])
