"""Cuts rows into parts and folds that keep units whole."""

import numpy as np
from sklearn.model_selection import StratifiedKFold

from priorbench.core.sampling.folds import Fold
from priorbench.core.sampling.units import are_independent, unit_sizes

_DEALS = 50


def unit_folds(units: np.ndarray, y: np.ndarray, count: int) -> list[Fold]:
    """Return scikit-learn's stratified folds, changed as little as keeps the units whole."""
    folds = list(StratifiedKFold(count).split(y, y))
    if are_independent(units):
        return folds
    labels = np.unique(y, return_inverse=True)[1]
    if unit_sizes(units).max() <= len(y) / count**2:  # larger units would leave the folds uneven
        folds = gathered_folds(folds, units)
        if all(np.bincount(labels[kept], minlength=labels.max() + 1).all() for kept, _ in folds):
            return folds
    return dealt(units, labels, count)


def class_halves(units: np.ndarray, labels: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return the rows of every second unit, and those of the others, by class. A class of one unit is in both."""
    even = []
    odd = []
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        is_odd = np.unique(units[rows], return_inverse=True)[1] % 2 == 1
        even.append(rows[~is_odd])
        odd.append(rows[is_odd] if is_odd.any() else rows)
    return even, odd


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


def strata(groups: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each group, the rank of the rarest class in it. Spreading each stratum evenly spreads the rare classes."""
    pairs = np.unique(groups * (y.max() + 1) + y)
    group, label = np.divmod(pairs, y.max() + 1)
    rank = np.bincount(label).argsort(kind="stable").argsort()
    found = np.full(groups.max() + 1, len(rank))
    np.minimum.at(found, group, rank[label])
    return found


def dealt(groups: np.ndarray, y: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to `count` folds of whole groups, dealt in turn by stratum and size."""
    groups = np.unique(groups, return_inverse=True)[1]
    rng = np.random.default_rng(0)
    order = np.lexsort((-np.bincount(groups), strata(groups, y)))
    for _ in range(_DEALS):
        fold = (order.argsort() % count)[groups]
        if all(np.ptp(fold[y == label]) for label in np.unique(y)):
            break
        order = rng.permutation(order)  # one fold held all of a class, which the others could then not learn
    return [(np.flatnonzero(fold != at), np.flatnonzero(fold == at)) for at in range(fold.max() + 1)]
