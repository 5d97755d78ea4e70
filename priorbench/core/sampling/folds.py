"""Predictions for rows that a classifier was not fitted on."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from priorbench.common.wording import name_classes
from priorbench.errors import InputError

Fold = tuple[np.ndarray, np.ndarray]  # the rows to fit on, and the rows held out


def takes_groups(estimator: Any) -> bool:
    """Return whether its `fit` has the argument `groups`, which is how it asks for each row's unit."""
    return has_fit_parameter(estimator, "groups")


def fit_with_units(estimator: Any, X: Any, y: np.ndarray, units: np.ndarray | None, **more: Any) -> Any:
    """Fit the estimator, and hand it the `units` if it takes them."""
    if units is not None and takes_groups(estimator):
        more["groups"] = units
    estimator.fit(X, y, **more)
    return estimator


def fitted_copy(classifier: Any, X: Any, y: np.ndarray, units: np.ndarray | None = None) -> Any:
    return fit_with_units(clone(classifier, safe=False), X, y, units)


def is_pairwise(classifier: Any) -> bool:
    """Return whether the classifier's input has a column for each training row, as a precomputed kernel does."""
    return isinstance(classifier, BaseEstimator) and get_tags(classifier).input_tags.pairwise


def take_part(classifier: Any, X: Any, rows: np.ndarray, training_rows: np.ndarray) -> Any:
    """Return the given `rows` of X. For a pairwise classifier, keep only the columns of `training_rows`."""
    part = _safe_indexing(X, rows)
    return _safe_indexing(part, training_rows, axis=1) if is_pairwise(classifier) else part


def predict_out_of_fold(
    classifier: Any,
    method: str,
    X: Any,
    y: np.ndarray,
    folds: Sequence[Fold],
    n_jobs: int | None = None,
    units: np.ndarray | None = None,
) -> np.ndarray:
    """Return the output of the classifier's `method` for the held-out rows of all folds, in the rows' order.

    A class that a fold's training part lacks gets a posterior of 0 in that fold. `cross_val_predict` is not used
    because it renumbers the labels, which breaks a `class_weight` that names them.
    """
    classes = np.unique(y)
    lacking = np.unique(np.concatenate([np.setdiff1d(classes, y[kept]) for kept, _ in folds])).tolist()
    if lacking:
        fault = f"the training part of a fold has no row of {name_classes(lacking)}"
        if method == "decision_function":
            raise InputError(f"{fault}, so its scores are unlike the other folds'; use other folds")
        warnings.warn(f"{fault}, which that fold therefore never predicts", RuntimeWarning, stacklevel=2)
    parts = Parallel(n_jobs)(delayed(_predict_fold)(classifier, method, X, y, units, *fold) for fold in folds)
    held_rows = np.concatenate([held for _, held in folds])
    return np.concatenate(parts)[held_rows.argsort(kind="stable")]


def _predict_fold(
    classifier: Any, method: str, X: Any, y: np.ndarray, units: np.ndarray | None, kept: np.ndarray, held: np.ndarray
) -> Any:
    classes = np.unique(y)
    seen = np.unique(y[kept])
    if len(seen) == 1:  # most classifiers refuse to learn one class
        predictions = np.repeat(seen, len(held)) if method == "predict" else np.ones((len(held), 1))
    else:
        fitted = fitted_copy(
            classifier, take_part(classifier, X, kept, kept), y[kept], None if units is None else units[kept]
        )
        predictions = getattr(fitted, method)(take_part(classifier, X, held, kept))
        seen = getattr(fitted, "classes_", seen)
    if method != "predict_proba" or len(seen) >= len(classes):
        return predictions
    posteriors = np.zeros((len(held), len(classes)))
    posteriors[:, classes.searchsorted(seen)] = predictions
    return posteriors
