"""Finds the copies of a row, which add no evidence, by their features or their posteriors."""

from collections.abc import Callable
from typing import Self

import numpy as np
import pandas as pd

from priorbench.common.copies import copy_codes

_LEAST_DISTINCT = 0.25  # as shares of the rows
_COMMONEST = 0.05
_SAMPLE_ROWS = 1000


def posterior_codes(posteriors: np.ndarray) -> np.ndarray:
    """Give equal codes to equal rows, in float32, because BLAS rounds a row differently by its place in a batch."""
    return copy_codes(posteriors.astype(np.float32))


def mean_copies(instances: np.ndarray, bags: np.ndarray) -> np.ndarray:
    """For each bag, return how many of its rows share a row's code in `instances`, on average over its rows."""
    ordered = np.sort(instances[bags], axis=1)
    places = np.arange(bags.shape[1])
    starts_run = np.diff(ordered, axis=1, prepend=-1) != 0
    firsts = np.maximum.accumulate(np.where(starts_run, places, 0), axis=1)
    return 1 + 2 * (places - firsts).mean(axis=1)


def count_repeats(bags: np.ndarray, codes_of: Callable[[np.ndarray], np.ndarray] | None) -> np.ndarray:
    """For each place in `bags`, count that row's copies in its bag: by row number, and by `codes_of` row numbers."""
    used, instances = np.unique(bags, return_inverse=True)
    if codes_of is not None:
        instances = codes_of(used)[instances]
    by_bag = instances.reshape(bags.shape) + len(used) * np.arange(len(bags))[:, None]
    codes = pd.factorize(by_bag.ravel())[0]
    return np.bincount(codes)[codes].reshape(bags.shape).astype(np.float64)


def are_copies(codes: np.ndarray) -> bool:
    """Whether rows with equal `codes` are copies. Coarse values, as from flags or a tree, are equal by chance."""
    counts = np.bincount(codes)
    return bool(len(counts) >= _LEAST_DISTINCT * len(codes) and counts.max() <= 1 + _COMMONEST * len(codes))


def effective_sizes(codes: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Return how many independent rows each class's rows are worth, given that those with equal `codes` are copies."""
    _, places, counts = np.unique(codes * n_classes + labels, return_inverse=True, return_counts=True)
    sizes = np.bincount(labels, minlength=n_classes)
    return np.maximum(sizes**2 / np.maximum(np.bincount(labels, counts[places], n_classes), 1), 1)


class Instances:
    """Tells copies from other rows, by the `codes` of labelled rows' values.

    Attributes
    ----------
    by_value : bool
        Whether equal values mark copies.
    codes : ndarray of shape (n_rows,)
        A number that only a row's copies share.
    class_sizes : ndarray of shape (n_classes,)
        The number of independent rows that each class is worth.
    """

    def __init__(self, codes: np.ndarray, labels: np.ndarray, n_classes: int) -> None:
        self.by_value = are_copies(codes)
        self.codes = codes if self.by_value else np.arange(len(codes))
        self.class_sizes = effective_sizes(self.codes, labels, n_classes)

    @classmethod
    def of_outputs(cls, outputs: np.ndarray, labels: np.ndarray, n_classes: int) -> Self:
        """By a classifier's outputs. Labels and a forest's votes repeat without copies, so they mark none."""
        if outputs.dtype.kind == "f":
            codes = posterior_codes(outputs)
            sample = slice(_SAMPLE_ROWS)
            if outputs.ndim == 1 or len(np.unique(outputs[sample])) > 1.5 * len(np.unique(codes[sample])):
                return cls(codes, labels, n_classes)
        return cls(np.zeros(len(outputs), np.intp), labels, n_classes)
