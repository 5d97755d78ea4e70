"""Finds copies of an instance by their posteriors, so that a bag's estimate depends on its rows' values alone."""

import numpy as np
import pandas as pd

_VALUES_PER_BLOCK = 1 << 20


def instance_numbers(posteriors: np.ndarray) -> np.ndarray:
    """Equal numbers for equal rows. Single precision hides that BLAS rounds a row by its place in the batch."""
    multipliers = np.random.default_rng(0).integers(2**64, size=posteriors.shape[1], dtype=np.uint64)
    blocks = np.array_split(posteriors, 1 + posteriors.size // _VALUES_PER_BLOCK)
    return pd.factorize(np.concatenate([block.astype(np.float32).view(np.uint32) @ multipliers for block in blocks]))[0]


def seldom_ties(validation: np.ndarray) -> bool:
    """Whether equal posteriors are a sign of copies. Trees and nearest neighbours give them to unlike rows too."""
    return bool(np.square(np.bincount(instance_numbers(validation))).sum() <= 2 * len(validation))


def mean_copies(instances: np.ndarray, bags: np.ndarray) -> np.ndarray:
    """For each bag, how often it holds the instance of one of its rows, on average over the rows."""
    ordered = np.sort(instances[bags], axis=1)
    places = np.arange(bags.shape[1])
    firsts = np.maximum.accumulate(np.where(np.diff(ordered, axis=1, prepend=-1), places, 0), axis=1)
    return 1 + 2 * (places - firsts).mean(axis=1)
