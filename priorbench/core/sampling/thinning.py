"""Subsamples the rows for a costly fit, without losing a rare class."""

import numpy as np


def cut_largest_classes(labels: np.ndarray, most: int, rng: np.random.Generator | np.random.RandomState) -> np.ndarray:
    """At most `most` row numbers, sorted by class and shuffled within it. The largest classes are cut first."""
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    rank_in_class = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return order[np.sort(np.argsort(rank_in_class, kind="stable")[:most])]
