"""The order of classes: from an argument, from an ordered Categorical, or from labels that are numbers."""

from typing import Any

import numpy as np
import pandas as pd

from priorbench.common.wording import name_classes
from priorbench.errors import InputError

# The choices of `smoothness`: the strength of a penalty on jagged shares, or the weight of a polynomial in a prior.
PENALTY_STRENGTHS = [0.0, 1e-4, 1e-3, 1e-2, 1e-1, 1.0]
POLYNOMIAL_WEIGHTS = [0.0, 0.003, 0.01, 0.03, 0.1, 0.3]


def categorical_order(labels: Any) -> list | None:
    """The categories of an ordered Categorical, lowest first. None for any other labels."""
    dtype = getattr(labels, "dtype", None)
    return dtype.categories.tolist() if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered else None


def are_numbers(classes: np.ndarray) -> bool:
    """Whether every class is a number, or the text of one."""
    return bool(pd.to_numeric(pd.Series(classes), errors="coerce").notna().all())


def ranked_columns(classes: np.ndarray, order: Any, asker: str) -> np.ndarray:
    """The positions in `classes`, from the lowest class to the highest. `asker` is named in errors."""
    if order is None:
        if not are_numbers(classes):
            raise InputError(
                f"{asker} needs ordered classes, but {name_classes(classes.tolist())} have no order; "
                "list them in `order`, lowest first"
            )
        return pd.to_numeric(pd.Series(classes)).to_numpy().argsort(kind="stable")
    if np.ndim(order) != 1 or len(set(order)) < len(order):
        raise InputError(f"order must list each class once, lowest first, not {order!r:.80}")
    ranks = {label: rank for rank, label in enumerate(order)}
    missing = [label for label in classes.tolist() if label not in ranks]
    if missing:
        raise InputError(f"order lacks {name_classes(missing)}; list every class, lowest first")
    return np.argsort([ranks[label] for label in classes.tolist()])
