"""A dataset's copies, found once from the rows as they were read."""

from weakref import WeakKeyDictionary

import numpy as np

from priorbench.core.sampling.units import are_independent, find_copies
from priorbench.datasets import Dataset

_found: WeakKeyDictionary[Dataset, np.ndarray] = WeakKeyDictionary()


def copies_of(dataset: Dataset) -> np.ndarray:
    """A code for each row that only its copies share."""
    if dataset not in _found:
        _found[dataset] = find_copies(dataset.X, dataset.y, are_posteriors=dataset.is_posteriors)
    return _found[dataset]


def leaking_copies(dataset: Dataset) -> np.ndarray | None:
    """The same, if a classifier could learn a test row from its copy. None is fitted on ready-made posteriors."""
    return None if dataset.is_posteriors or are_independent(copies_of(dataset)) else copies_of(dataset)
