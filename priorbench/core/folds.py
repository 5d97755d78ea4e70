"""Predictions for rows that a classifier was not fitted on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.parallel import Parallel, delayed

Fold = tuple[np.ndarray, np.ndarray]  # the rows to fit on, and the rows held out


def fitted_copy(classifier: Any, X: Any, y: np.ndarray) -> Any:
    copy = clone(classifier, safe=False)
    copy.fit(X, y)
    return copy


def take_part(classifier: Any, X: Any, rows: np.ndarray, training_rows: np.ndarray) -> Any:
    part = _safe_indexing(X, rows)
    pairwise = isinstance(classifier, BaseEstimator) and get_tags(classifier).input_tags.pairwise
    return _safe_indexing(part, training_rows, axis=1) if pairwise else part


def predict_out_of_fold(
    classifier: Any, method: str, X: Any, y: np.ndarray, folds: Sequence[Fold], n_jobs: int | None = None
) -> np.ndarray:
    """In the rows' order. Not cross_val_predict: it renumbers the labels, which breaks a class_weight naming them."""
    parts = Parallel(n_jobs)(delayed(_predict_fold)(classifier, method, X, y, *fold) for fold in folds)
    return np.concatenate(parts)[np.concatenate([held for _, held in folds]).argsort()]


def _predict_fold(classifier: Any, method: str, X: Any, y: np.ndarray, kept: np.ndarray, held: np.ndarray) -> Any:
    fitted = fitted_copy(classifier, take_part(classifier, X, kept, kept), y[kept])
    return getattr(fitted, method)(take_part(classifier, X, held, kept))
