"""Finds copies of an instance by their posteriors, so that a bag's estimate depends on its rows' values alone."""

import numpy as np

from priorbench.common.copies import copy_codes


def posterior_codes(posteriors: np.ndarray) -> np.ndarray:
    """Give equal codes to equal rows, in float32, because BLAS rounds a row differently by its place in a batch."""
    return copy_codes(posteriors.astype(np.float32))


def seldom_ties(validation: np.ndarray) -> bool:
    """Whether equal posteriors are a sign of copies. Trees and nearest neighbours give them to unlike rows too."""
    counts = np.bincount(posterior_codes(validation))
    return bool(np.square(counts).sum() <= 2 * len(validation))


def mean_copies(instances: np.ndarray, bags: np.ndarray) -> np.ndarray:
    """For each bag, return how many of its rows share a row's code in `instances`, on average over its rows."""
    ordered = np.sort(instances[bags], axis=1)
    places = np.arange(bags.shape[1])
    starts_run = np.diff(ordered, axis=1, prepend=-1) != 0
    firsts = np.maximum.accumulate(np.where(starts_run, places, 0), axis=1)
    return 1 + 2 * (places - firsts).mean(axis=1)


def count_repeats(bags: np.ndarray, posteriors: np.ndarray | None) -> np.ndarray:
    """For each place in `bags`, count the copies of that row in its bag. Equal `posteriors` mark copies too."""
    used, instances = np.unique(bags, return_inverse=True)
    if posteriors is not None:
        instances = posterior_codes(posteriors[used])[instances]
    repeats = np.empty(bags.shape)
    for counts, bag in zip(repeats, instances.reshape(bags.shape), strict=True):
        counts[:] = np.bincount(bag)[bag]
    return repeats
