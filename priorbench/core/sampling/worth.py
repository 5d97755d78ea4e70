"""How many independent rows the rows of a unit are worth, by Kish's design effect 1 + (m − 1) ρ.

Here m is the number of rows in a row's unit, and ρ their correlation, which is 1 for copies.
"""

from typing import Any

import numpy as np
import pandas as pd

from priorbench.core.sampling.units import unit_sizes

LARGE_UNIT = 25  # rows
_FEWEST_LARGE_UNITS = 20


def unit_correlation(points: np.ndarray, labels: np.ndarray, units: np.ndarray) -> float:
    """Return ρ for `points` (rows, any), within the classes. It is 1 where the rows cannot show a lower one."""
    shared, within = _variance_parts(points, labels, units)
    return float(_correlation(shared.sum(), within.sum()))


def column_correlations(points: np.ndarray, labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return ρ for each column, and at least that of all together, since a few units measure one column's poorly."""
    shared, within = _variance_parts(points, labels, units)
    return np.maximum(_correlation(shared, within), _correlation(shared.sum(), within.sum()))


def effective_sizes(labels: np.ndarray, units: np.ndarray, n_classes: int, correlation: Any = 1.0) -> np.ndarray:
    """Return how many independent rows each class's rows are worth, and at least 1.

    For an array of correlations, each class has a row of results.
    """
    effects = 1 + np.multiply.outer(_mean_sizes(labels, _cells(labels, units), n_classes) - 1, correlation)
    return np.maximum(np.bincount(labels, minlength=n_classes) / effects.T, 1).T


def are_few_and_large(mean_size: Any, n_rows: Any) -> Any:
    """Whether the units are a few weeks, sites or topics, and not many patients or copies.

    A test that allowed for the chance between so few would see nothing. It takes their rows one by one instead, and so
    asks whether these very groups are like the labelled ones. An interval still allows for them.
    """
    return (mean_size > LARGE_UNIT) & (n_rows < _FEWEST_LARGE_UNITS * mean_size)


def tested_units(units: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """Return the units that a test allows for: these, or else the `rows` themselves if they are few and large."""
    mean_size = np.square(np.bincount(pd.factorize(units)[0])).sum() / len(units)
    if not are_few_and_large(mean_size, len(units)):
        return units
    return np.arange(len(units)) if rows is None else rows


def tested_repeats(owners: np.ndarray, rows: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of `rows`, count the times that its bag holds it, and the rows of its tested unit there.

    `owners` has the number of each one's bag.
    """
    drawn, in_unit = (unit_sizes(_cells(owners, codes)) for codes in (rows, units[rows]))
    sizes = np.bincount(owners)
    return drawn, np.where(are_few_and_large(np.bincount(owners, in_unit) / sizes, sizes)[owners], drawn, in_unit)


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


def _variance_parts(points: np.ndarray, labels: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's variance between the units and within them, pooled over the classes."""
    cells = _cells(labels, units)
    n_cells = cells.max() + 1
    sizes = np.bincount(labels)
    n_classes = np.count_nonzero(sizes)
    nothing = np.zeros(points.shape[1])
    if n_cells == len(labels):
        return nothing, nothing
    if n_cells == n_classes:  # a unit's mean cannot be told from its class's
        return nothing, nothing + 1
    total = np.square(points).sum(axis=0)
    of_cells = _explained(points, cells)
    between = (of_cells - _explained(points, labels)) / (n_cells - n_classes)
    within = (total - of_cells) / (len(labels) - n_cells)
    within[within <= 1e-12 * total / len(labels)] = 0
    return (between - within) * (n_cells - n_classes) / (sizes - _mean_sizes(labels, cells)).clip(0).sum(), within


def _correlation(shared: np.ndarray, within: np.ndarray) -> np.ndarray:
    shared = np.maximum(shared, 0)
    return np.where(within > 0, shared / (shared + within + 1e-300), 1.0)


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


def _explained(points: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Return each column's sum of squares, had each point the mean of its part."""
    sums = np.array([np.bincount(parts, column) for column in points.T])
    return (sums**2 / np.maximum(np.bincount(parts), 1)).sum(axis=1)
