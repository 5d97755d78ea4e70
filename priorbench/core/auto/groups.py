"""What AutoQuantifier makes of validation rows that come in groups, such as a patient's rows or a row's copies."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from priorbench.core.folds import Fold
from priorbench.core.quantifiers.copies import posterior_codes
from priorbench.errors import InputError

_FOLDS = 5


def group_codes(groups: Any, n_rows: int) -> np.ndarray:
    """Number the groups from 0."""
    if np.shape(groups) != (n_rows,):
        raise InputError(f"groups has shape {np.shape(groups)}, but there are {n_rows} labels; give one for each row")
    codes = pd.factorize(pd.Series(groups))[0]
    if (codes < 0).any():
        raise InputError(f"row {codes.argmin()} has no group; give such a row a group of its own")
    return codes


def ties_stay_in_groups(posteriors: np.ndarray, groups: np.ndarray | None) -> bool:
    """Whether rows with equal posteriors always share a group. They are then copies, however many they are."""
    if groups is None or not groups.any():
        return False
    codes = posterior_codes(posteriors)
    return bool(len(np.unique(groups * len(codes) + codes)) == codes.max() + 1)


def design_effects(points: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each class, how many of its rows tell as much about its mean point as one independent row.

    This is Kish's 1 + (m - 1) ρ. Here m is the class's rows in a row's group, and ρ the correlation within a group.
    """
    sizes = np.bincount(labels)
    found, cells = np.unique(groups * len(sizes) + labels, return_inverse=True)
    cell_sizes = np.bincount(cells)
    cell_labels = found % len(sizes)
    mean_sizes = np.bincount(cell_labels, cell_sizes**2) / sizes
    if len(found) in (len(labels), len(sizes)):  # no two rows share a group, or no two groups a class
        return np.ones(len(sizes))
    # The analysis of variance between and within the groups, pooled over the classes.
    of_classes, of_cells = (_explained(points, parts) for parts in (labels, cells))
    between = (of_cells - of_classes) / (len(found) - len(sizes))
    within = (np.square(points).sum() - of_cells) / (len(labels) - len(found))
    shared = (between - within) * (len(found) - len(sizes)) / (sizes - mean_sizes).sum()
    return 1 + (mean_sizes - 1) * np.clip(shared / (shared + within + 1e-12), 0, 1)


def _explained(points: np.ndarray, parts: np.ndarray) -> float:
    """The sum of squares of the points, had each the mean of its part."""
    sums = np.array([np.bincount(parts, column) for column in points.T])
    return float((sums**2 / np.bincount(parts)).sum())


def group_folds(groups: np.ndarray, labels: np.ndarray) -> Iterator[Fold]:
    """Folds of whole groups, dealt in turn by size. A class that lies in one fold alone is kept too."""
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    folds = (sizes.argsort(kind="stable").argsort() % _FOLDS)[places]
    for fold in np.unique(folds):
        is_held = folds == fold
        is_lost = np.bincount(labels, ~is_held) == 0
        yield np.flatnonzero(~is_held | is_lost[labels]), np.flatnonzero(is_held)
