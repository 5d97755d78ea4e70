"""Fits a classifier and predicts rows that it was not fitted on, in each way that `val_split` can ask for."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.utils import indexable

from priorbench.common.wording import name_classes
from priorbench.core.folds import Fold, fitted_copy, predict_out_of_fold, take_part
from priorbench.core.quantifiers.inputs import as_labels, is_number, n_rows
from priorbench.errors import InputError

DEFAULT_FOLDS = 5


def _has_two(parts: Any) -> bool:
    return isinstance(parts, tuple | list) and len(parts) == 2


def _names_folds(val_split: Any) -> bool:
    """Whether it is a scikit-learn splitter, or pairs of the rows to fit on and the rows to hold out."""
    if isinstance(val_split, tuple | list):
        return len(val_split) > 0 and all(_has_two(fold) and np.ndim(fold[0]) == 1 for fold in val_split)
    return hasattr(val_split, "get_n_splits")


def is_pair(val_split: Any) -> bool:
    """Return whether `val_split` is a validation set (X, y)."""
    return _has_two(val_split) and not _names_folds(val_split)


def check_val_split(val_split: Any, fit_classifier: bool) -> None:
    if val_split is None or is_pair(val_split):
        return
    in_range = is_number(val_split) and (int(val_split) > 1 if isinstance(val_split, Integral) else 0 < val_split < 1)
    if not (in_range or _names_folds(val_split)):
        raise InputError(
            "val_split must be a number of folds (2 or more), a fraction between 0 and 1, a pair (X, y), a "
            f"splitter, a list of folds (training rows, held-out rows) or None, not {val_split!r:.80}"
        )
    if not fit_classifier and val_split != DEFAULT_FOLDS:
        raise InputError(
            f"val_split={val_split!r:.80} would refit the classifier, but fit_classifier is False; pass held-out rows "
            "to fit, or as val_split=(X, y)"
        )


def check_training(X: Any, y: np.ndarray) -> None:
    if n_rows(X) != len(y):
        raise InputError(f"there are {len(y)} training labels for {n_rows(X)} rows; pass one label for each row")
    if (y == y[0]).all():
        raise InputError(
            f"the training labels hold only {name_classes(y[:1].tolist())}; at least two classes are needed"
        )


def fit_and_predict(
    classifier: Any, method: str, X: Any, y: np.ndarray, val_split: Any, random_state: Any, n_jobs: int | None
) -> tuple[Any, Any, np.ndarray | None]:
    """A fitted copy of `classifier`, its `method`'s output on the validation rows, and those rows' labels."""
    check_training(X, y)
    if val_split is None:
        return fitted_copy(classifier, X, y), None, None
    if is_pair(val_split):
        fitted = fitted_copy(classifier, X, y)
        return fitted, getattr(fitted, method)(val_split[0]), as_labels(val_split[1], "validation")
    X, y = indexable(X, y)
    if isinstance(val_split, Integral):
        fitted = fitted_copy(classifier, X, y)
        return fitted, cross_validate(classifier, fitted, method, X, y, n_jobs, int(val_split)), y
    if _names_folds(val_split):
        folds = _checked_folds(val_split.split(X, y) if hasattr(val_split, "split") else val_split, len(y))
        labels = y[np.sort(np.concatenate([held for _, held in folds]))]
        fitted = fitted_copy(classifier, X, y)
        return fitted, predict_out_of_fold(classifier, method, X, y, folds, n_jobs), labels
    _require_rows(y, 2, "a validation fraction")
    if isinstance(random_state, np.random.Generator):
        random_state = int(random_state.integers(2**32))
    n_kept = int((1.0 - val_split) * len(y))
    n_classes = len(np.unique(y))
    if min(n_kept, len(y) - n_kept) < n_classes:
        raise InputError(
            f"val_split={val_split} leaves one side too few rows for {n_classes} classes; move it towards 0.5"
        )
    kept, held = train_test_split(np.arange(len(y)), train_size=n_kept, stratify=y, random_state=random_state)
    lost = np.setdiff1d(y, y[kept]).tolist()
    if lost:
        raise InputError(f"val_split={val_split} leaves no training row of {name_classes(lost)}; lower it")
    fitted = fitted_copy(classifier, take_part(classifier, X, kept, kept), y[kept])
    return fitted, getattr(fitted, method)(take_part(classifier, X, held, kept)), y[held]


def cross_validate(
    classifier: Any, fitted: Any, method: str, X: Any, y: np.ndarray, n_jobs: int | None, n_folds: int = DEFAULT_FOLDS
) -> np.ndarray:
    """Return the output of `method` for each row, from a fit without it. `fitted` is the fit on all rows."""
    if getattr(classifier, "gives_out_of_fold", False):
        posteriors = fitted.out_of_fold_proba_
        return fitted.classes_[posteriors.argmax(axis=1)] if method == "predict" else posteriors
    _require_rows(y, n_folds, f"{n_folds}-fold validation")
    X, y = indexable(X, y)
    return predict_out_of_fold(classifier, method, X, y, list(StratifiedKFold(n_folds).split(X, y)), n_jobs)


def _checked_folds(given: Any, size: int) -> list[Fold]:
    folds = [(np.asarray(kept), np.asarray(held)) for kept, held in given]
    for number, fold in enumerate(folds):
        if not all(rows.ndim == 1 and rows.size and rows.dtype.kind in "iu" for rows in fold):
            raise InputError(f"fold {number} of val_split must be two non-empty lists of row numbers")
        if not all(rows.min() >= 0 and rows.max() < size for rows in fold):
            raise InputError(f"fold {number} of val_split names a row outside the training rows, 0 to {size - 1}")
        both = np.intersect1d(*fold)
        if both.size:
            raise InputError(f"fold {number} of val_split both fits on row {both[0]} and holds it out; choose one")
    return folds


def _require_rows(y: np.ndarray, needed: int, purpose: str) -> None:
    classes, counts = np.unique(y, return_counts=True)
    rare = classes[counts < needed].tolist()
    if rare:
        raise InputError(
            f"{purpose} needs {needed} training rows of each class, but there are fewer of {name_classes(rare)} "
            f"(as few as {counts.min()}); drop or merge rare classes (min_class_size in a suite file), or change "
            "val_split"
        )
