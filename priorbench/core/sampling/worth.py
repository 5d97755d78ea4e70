"""How many independent rows the rows of a unit are worth, by Kish's design effect 1 + (m − 1) ρ.

Here m is the number of rows in a row's unit, and ρ their correlation, which is 1 for copies.
"""

import numpy as np
import pandas as pd

from priorbench.core.sampling.units import unit_sizes


def unit_correlation(points: np.ndarray, labels: np.ndarray, units: np.ndarray) -> float:
    """Return ρ for `points` (rows, any), within the classes. It is 1 where the rows cannot show a lower one."""
    cells = _cells(labels, units)
    n_cells = cells.max() + 1
    sizes = np.bincount(labels)
    n_classes = np.count_nonzero(sizes)
    if n_cells == len(labels):
        return 1.0
    if n_cells == n_classes:  # a unit's mean cannot be told from its class's
        return 0.0
    # The analysis of variance between and within the units, pooled over the classes.
    total = float(np.square(points).sum())
    of_cells = _explained(points, cells)
    between = (of_cells - _explained(points, labels)) / (n_cells - n_classes)
    within = (total - of_cells) / (len(labels) - n_cells)
    if within <= 1e-12 * total / len(labels):
        return 1.0
    shared = (between - within) * (n_cells - n_classes) / (sizes - _mean_sizes(labels, cells)).clip(0).sum()
    return float(np.clip(shared / (shared + within), 0, 1))


def effective_sizes(labels: np.ndarray, units: np.ndarray, n_classes: int, correlation: float = 1.0) -> np.ndarray:
    """Return how many independent rows each class's rows are worth, and at least 1."""
    effects = 1 + (_mean_sizes(labels, _cells(labels, units), n_classes) - 1) * correlation
    return np.maximum(np.bincount(labels, minlength=n_classes) / effects, 1)


def bag_repeats(bags: np.ndarray, units: np.ndarray | None, correlation: float = 1.0) -> np.ndarray:
    """For each place in `bags`, count the rows of its bag that share its error, itself included.

    A row that was drawn twice counts in full, and another row of its unit as `correlation`.
    """
    if units is None:
        return _count_equal(bags)
    in_unit = _count_equal(units[bags])
    return in_unit if correlation == 1 else correlation * in_unit + (1 - correlation) * _count_equal(bags)


def mean_copies(units: np.ndarray, bags: np.ndarray) -> np.ndarray:
    """For each bag, return how many of its rows share a row's unit, on average over its rows."""
    ordered = np.sort(units[bags], axis=1)
    places = np.arange(bags.shape[1])
    starts_run = np.diff(ordered, axis=1, prepend=-1) != 0
    firsts = np.maximum.accumulate(np.where(starts_run, places, 0), axis=1)
    return 1 + 2 * (places - firsts).mean(axis=1)


def _count_equal(codes: np.ndarray) -> np.ndarray:
    """For each entry, count the equal ones in its row."""
    by_bag = codes.astype(np.int64) + (int(codes.max(initial=0)) + 1) * np.arange(len(codes))[:, None]
    return unit_sizes(pd.factorize(by_bag.ravel())[0]).reshape(codes.shape).astype(np.float64)


def _cells(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Give equal codes to the rows of one unit and class."""
    return pd.factorize(units * (labels.max() + 1) + labels)[0]


def _mean_sizes(labels: np.ndarray, cells: np.ndarray, n_classes: int = 0) -> np.ndarray:
    """Return the size of a row's cell, on average over each class's rows."""
    sizes = np.bincount(labels, minlength=n_classes)
    return np.maximum(np.bincount(labels, unit_sizes(cells), n_classes) / np.maximum(sizes, 1), 1)


def _explained(points: np.ndarray, parts: np.ndarray) -> float:
    """Return the sum of squares of the points, had each the mean of its part."""
    sums = np.array([np.bincount(parts, column) for column in points.T])
    return float((sums**2 / np.maximum(np.bincount(parts), 1)).sum())
