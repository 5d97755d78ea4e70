"""Folds in which a held-out row has no row of its unit among the training rows."""

import numpy as np
from scipy import sparse

N_FOLDS = 5


def assign_folds(units: np.ndarray, y: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """Return each row's fold. The largest units are placed first, each where its classes have the fewest rows."""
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
        crowding = held[:, classes] @ (counts / class_sizes[classes])
        folds[unit] = np.lexsort((held.sum(axis=1), crowding))[0]
        held[folds[unit], classes] += counts
    # Single rows go round the folds, class by class, from the emptiest fold on.
    singles = order[~several]
    singles = singles[np.argsort(tallies.indices[tallies.indptr[singles]], kind="stable")]
    folds[singles] = np.resize(np.argsort(held.sum(axis=1), kind="stable"), len(singles))
    return folds[units]
