"""Fits a classifier and predicts rows that it was not fitted on, in each way that `val_split` can ask for."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.utils import indexable

from priorbench.core.folds import fitted_copy, predict_out_of_fold, take_part
from priorbench.core.quantifiers.inputs import as_labels, is_number
from priorbench.errors import InputError
from priorbench.wording import name_classes

DEFAULT_FOLDS = 5


def is_pair(val_split: Any) -> bool:
    return isinstance(val_split, tuple | list) and len(val_split) == 2


def check_val_split(val_split: Any, fit_classifier: bool) -> None:
    if val_split is None or is_pair(val_split):
        return
    if not is_number(val_split) or not (int(val_split) > 1 if isinstance(val_split, Integral) else 0 < val_split < 1):
        raise InputError(
            "val_split must be a number of folds (2 or more), a fraction between 0 and 1, a pair (X, y) or None, "
            f"not {val_split!r:.80}"
        )
    if not fit_classifier and val_split != DEFAULT_FOLDS:
        raise InputError(
            f"val_split={val_split} would refit the classifier, but fit_classifier is False; pass held-out rows to "
            "fit, or as val_split=(X, y)"
        )


def fit_and_predict(
    classifier: Any, method: str, X: Any, y: np.ndarray, val_split: Any, random_state: Any, n_jobs: int | None
) -> tuple[Any, Any, np.ndarray | None]:
    """A fitted copy of `classifier`, its `method`'s output on the validation rows, and those rows' labels."""
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    if n_rows != len(y):
        raise InputError(f"there are {len(y)} training labels for {n_rows} rows; pass one label for each row")
    if (y == y[0]).all():
        raise InputError(
            f"the training labels hold only {name_classes(y[:1].tolist())}; at least two classes are needed"
        )
    if val_split is None:
        return fitted_copy(classifier, X, y), None, None
    if is_pair(val_split):
        fitted = fitted_copy(classifier, X, y)
        return fitted, getattr(fitted, method)(val_split[0]), as_labels(val_split[1], "validation")
    X, y = indexable(X, y)
    if isinstance(val_split, Integral):
        _require_rows(y, int(val_split), f"{val_split}-fold validation")
        folds = list(StratifiedKFold(val_split).split(X, y))
        return fitted_copy(classifier, X, y), predict_out_of_fold(classifier, method, X, y, folds, n_jobs), y
    _require_rows(y, 2, "a validation fraction")
    if random_state is None or isinstance(random_state, np.random.Generator):  # never NumPy's global state
        random_state = int(np.random.default_rng(random_state).integers(2**32))
    n_kept, n_classes = int((1.0 - val_split) * len(y)), len(np.unique(y))
    if min(n_kept, len(y) - n_kept) < n_classes:
        raise InputError(
            f"val_split={val_split} leaves one side too few rows for {n_classes} classes; move it towards 0.5"
        )
    kept, held = train_test_split(np.arange(len(y)), train_size=n_kept, stratify=y, random_state=random_state)
    if lost := np.setdiff1d(y, y[kept]).tolist():
        raise InputError(f"val_split={val_split} leaves no training row of {name_classes(lost)}; lower it")
    fitted = fitted_copy(classifier, take_part(classifier, X, kept, kept), y[kept])
    return fitted, getattr(fitted, method)(take_part(classifier, X, held, kept)), y[held]


def _require_rows(y: np.ndarray, needed: int, purpose: str) -> None:
    classes, counts = np.unique(y, return_counts=True)
    if rare := classes[counts < needed].tolist():
        raise InputError(
            f"{purpose} needs {needed} training rows of each class, but there are fewer of {name_classes(rare)} "
            f"(as few as {counts.min()}); drop or merge rare classes (min_class_size in a suite file), or change "
            "val_split"
        )
