"""Intervals that hold for all classes at once."""

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

_DEGREES_OF_FREEDOM = 15


def level_of_each(level: float, n_classes: int) -> float:
    """Return the level for one class, by Bonferroni's rule. Two classes miss together, since their shares sum to 1.

    The errors' spread is itself estimated, so their far tails are heavier than normal ones. An interval therefore grows
    by as much as Student's would.
    """
    if n_classes == 2:
        return level
    tail = (1 - level) / 2
    growth = stdtrit(_DEGREES_OF_FREEDOM, tail / n_classes) / stdtrit(_DEGREES_OF_FREEDOM, tail)
    return float(1 - 2 * max(ndtr(growth * ndtri(tail)), np.finfo(float).eps))


def within_simplex(bounds: np.ndarray) -> np.ndarray:
    """Return `bounds` (n_bags, n_classes, 2) without the shares that the other classes' bounds rule out."""
    of_others = 1 - (bounds.sum(axis=1, keepdims=True) - bounds)
    return of_others[..., ::-1].clip(bounds[..., :1], bounds[..., 1:])
