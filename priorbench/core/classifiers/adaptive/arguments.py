"""Checks of the adaptive model's arguments."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from priorbench.common.wording import suggest
from priorbench.errors import InputError


def covariate_numbers(adjust: Iterable[Any] | None, names: Sequence[str], n_features: int) -> np.ndarray:
    """The columns that `adjust` gives by name or by number, in rising order."""
    if adjust is None:
        return np.zeros(0, dtype=np.intp)
    known = {name: at for at, name in enumerate(names)}
    numbers: list[int] = []
    for column in [adjust] if isinstance(adjust, str) else adjust:
        if isinstance(column, str) and column not in known:
            advice = suggest(column, known) if known else " Its columns have no names, so give their numbers."
            raise InputError(f"adjust names {column!r}, which is no column of X.{advice}")
        number = known[column] if isinstance(column, str) else column
        if isinstance(number, bool) or not isinstance(number, Integral) or int(number) not in range(n_features):
            raise InputError(f"adjust takes names, or numbers from 0 to {n_features - 1}; got {column!r}.")
        numbers.append(int(number))
    return np.unique(np.array(numbers, dtype=np.intp))


def class_factors(class_weight: dict | str | None, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The class weight of each row."""
    factors = np.ones(len(y))
    if class_weight is not None:
        used = weights > 0
        classes, labels = np.unique(y[used], return_inverse=True)
        found = compute_class_weight(class_weight, classes=classes, y=y[used], sample_weight=weights[used])
        if not np.all(np.isfinite(found) & (found >= 0)) or not found.any():
            raise InputError(f"class_weight must be finite, at least 0 and not all 0; got {class_weight}.")
        factors[used] = found[labels]
    return factors


def checked_level(level: Any) -> float:
    if not (isinstance(level, Real) and 0.0 < float(level) < 1.0):
        raise InputError(f"level must lie strictly between 0 and 1, such as 0.95; got {level!r}.")
    return float(level)
