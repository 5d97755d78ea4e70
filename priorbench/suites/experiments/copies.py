"""Keeps the copies of a row on one side of a split or a fold."""

from weakref import WeakKeyDictionary

import numpy as np

from priorbench.common.copies import are_equal_by_chance, copy_codes
from priorbench.core.folds import Fold
from priorbench.datasets import Dataset

_found: WeakKeyDictionary[Dataset, tuple[np.ndarray, bool] | None] = WeakKeyDictionary()


def equal_rows(dataset: Dataset) -> tuple[np.ndarray, bool] | None:
    """A code that only equal rows share, and whether those are more than chance makes. None if all rows differ."""
    if dataset.is_posteriors:  # a confident classifier gives unlike rows the same posteriors
        return None
    if dataset not in _found:
        codes = copy_codes(dataset.X)
        all_differ = codes.max() + 1 == len(codes)
        _found[dataset] = None if all_differ else (codes, not are_equal_by_chance(dataset.X, dataset.y, codes))
    return _found[dataset]


def true_copies(dataset: Dataset) -> np.ndarray | None:
    """A code for each row that only its copies share. None if there are no copies, or only such as chance makes."""
    codes, are_copies = equal_rows(dataset) or (None, False)
    return codes if are_copies else None


def gathered(parts: list[np.ndarray], codes: np.ndarray, seed: int = 0) -> list[np.ndarray]:
    """The parts, after all copies of a row have joined one of them that is picked at random. Other rows stay."""
    rows = np.concatenate(parts)
    part_of = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    order = np.random.default_rng(seed).permutation(len(rows))
    distinct, first = np.unique(codes[rows][order], return_index=True)
    new_part = part_of[order[first]][np.searchsorted(distinct, codes[rows])]
    return [rows[new_part == at] for at in range(len(parts))]


def gathered_folds(folds: list[Fold], codes: np.ndarray) -> list[Fold]:
    positions = np.arange(len(codes))
    parts = gathered([held for _, held in folds], codes)
    return [(np.setdiff1d(positions, held), np.sort(held)) for held in parts if len(held)]


def without_copies(rows: np.ndarray, others: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Those of `rows` that have no copy among `others`. For rows that their group binds to one side."""
    return rows[~np.isin(codes[rows], codes[others])]
