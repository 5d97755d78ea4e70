"""Folds in which a held-out row has neither a copy nor a member of its group among the training rows."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from priorbench.errors import InputError

N_FOLDS = 5
_COMMONPLACE = 10  # equal rows that chance alone would give


def assign_folds(X: Any, y: np.ndarray, groups: Any, rng: np.random.RandomState) -> np.ndarray:
    """Each row's fold. Whole units are dealt out, the largest first, each to where its classes are scarcest."""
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
        folds[unit] = np.lexsort((held.sum(axis=1), held[:, classes] @ (counts / class_sizes[classes])))[0]
        held[folds[unit], classes] += counts
    # Single rows go round the folds, class by class, from the emptiest fold on.
    singles = order[~several]
    singles = singles[np.argsort(tallies.indices[tallies.indptr[singles]], kind="stable")]
    folds[singles] = np.resize(np.argsort(held.sum(axis=1), kind="stable"), len(singles))
    return folds[units]


def _units(X: Any, groups: Any) -> np.ndarray:
    """Equal numbers, from 0 on, for the rows that must share a fold. There are at least two units."""
    copies = _copy_numbers(X)
    if groups is None:
        return copies if copies.any() else np.arange(len(copies))
    codes = _group_codes(groups, len(copies))
    size = len(codes)
    links = sparse.coo_array((np.ones(size), (codes, size + copies)), shape=(2 * size, 2 * size))
    units = pd.factorize(connected_components(links, directed=False)[1][codes])[0]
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


def _copy_numbers(X: Any) -> np.ndarray:
    """Equal numbers for equal rows, unless the features take so few values that new rows will equal them too.

    To hold out all rows of such a value would ask the learners about a case that they never meet after the fit.
    """
    cells = sparse.csr_array(X, copy=True)
    cells.sum_duplicates()
    cells.eliminate_zeros()
    n_rows, n_columns = cells.shape
    # A cell's hash depends on its column and its value, and a row's is the sum of its cells', modulo 2 ** 64.
    hashes = pd.util.hash_array(pd.util.hash_array(cells.data) + cells.indices.astype(np.uint64))
    numbers = pd.factorize(_row_sums(hashes, cells.indptr))[0]
    frequent = np.bincount(numbers)[numbers] >= _COMMONPLACE
    if frequent.any():
        values = pd.factorize(hashes)[0]
        log_zeros = np.log(np.maximum(n_rows - np.bincount(cells.indices, minlength=n_columns), 1) / n_rows)
        log_cells = np.log(np.bincount(values)[values] / n_rows) - log_zeros[cells.indices]
        by_chance = n_rows * np.exp(log_zeros.sum() + _row_sums(log_cells, cells.indptr))
        numbers = np.where(frequent & (by_chance >= _COMMONPLACE), n_rows + np.arange(n_rows), numbers)
    return pd.factorize(numbers)[0]


def _row_sums(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.diff(np.concatenate([np.zeros(1, values.dtype), values.cumsum()])[starts])
