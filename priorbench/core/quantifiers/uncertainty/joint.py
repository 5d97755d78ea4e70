"""Intervals that hold for all classes at once."""

import numpy as np


def level_of_each(level: float, n_classes: int) -> float:
    """Return Bonferroni's level for one class. Two classes miss together, since their shares sum to 1."""
    return level if n_classes == 2 else 1 - (1 - level) / n_classes


def within_simplex(bounds: np.ndarray) -> np.ndarray:
    """Return `bounds` (n_bags, n_classes, 2) without the shares that the other classes' bounds rule out."""
    of_others = 1 - (bounds.sum(axis=1, keepdims=True) - bounds)
    return of_others[..., ::-1].clip(bounds[..., :1], bounds[..., 1:])
