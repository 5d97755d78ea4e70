"""Looks for ways in which test rows are known to a classifier beforehand."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from priorbench.core.sampling.equal_rows import row_codes
from priorbench.core.sampling.folds import Fold
from priorbench.datasets import Dataset
from priorbench.results.factors import Copies
from priorbench.suites.experiments.copies import leaking_copies
from priorbench.suites.experiments.splitters import IS_TEST

_COPIES_THAT_MATTER = 0.05  # of the test rows
_MIN_LEVELS = 10
_GLANCE = 2000  # rows


def count_copies(dataset: Dataset, splits: Iterable[Fold]) -> Copies | None:
    if dataset.is_posteriors:
        return None
    codes = row_codes(dataset.X)
    are_copies = leaking_copies(dataset) is not None
    copied = 0
    tested = 0
    for train, test in splits:
        copied += int(np.isin(codes[test], codes[train]).sum())
        tested += len(test)
    share = copied / max(tested, 1)
    return Copies(rows=copied, share=share, matter=are_copies and share >= _COPIES_THAT_MATTER)


def suspect_groups(dataset: Dataset, train: np.ndarray, test: np.ndarray) -> list[str]:
    """A warning of the first column aside with many values, few rows each and one label within each."""
    for name, values in dataset.aside.items():
        if name == IS_TEST or _disagreement(pd.factorize(values[:_GLANCE])[0], dataset.y[:_GLANCE], unknown=0) > 0.1:
            continue
        codes = pd.factorize(values)[0]
        sizes = np.bincount(codes[codes >= 0], minlength=1)
        is_like = len(sizes) >= _MIN_LEVELS and np.median(sizes) >= 2 and sizes.max() <= len(codes) / 5
        if is_like and _disagreement(codes, dataset.y) <= 0.1 and np.isin(codes[test], codes[train]).sum() > 0:
            return [
                f"{name!r} looks like a group, such as a patient: {len(sizes):,} values with about "
                f"{np.median(sizes):.0f} rows each, nearly always of one label. Rows of one group on both sides of a "
                f'split make scores too good. Set group = "{name}", or pass --group.'
            ]
    return []


def _disagreement(codes: np.ndarray, y: np.ndarray, unknown: float = 1.0) -> float:
    """How often a row's label differs from that of the previous row with its code, relative to chance."""
    order = codes.argsort(kind="stable")
    codes = codes[order]
    y = y[order]
    repeats = (codes[1:] == codes[:-1]) & (codes[1:] >= 0)
    by_chance = repeats.sum() * (1 - np.sum((np.bincount(y) / len(y)) ** 2))
    return float(np.sum(repeats & (y[1:] != y[:-1])) / by_chance) if by_chance >= 5 else unknown
