"""A classifier for data that has been classified already."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin


class PrecomputedPosteriors(ClassifierMixin, BaseEstimator):
    """Takes posteriors as its features and hands them on, so that any quantifier can run on ready-made posteriors.

    The columns follow `classes`, or the sorted training labels when it is None.
    """

    def __init__(self, classes: ArrayLike | None = None) -> None:
        self.classes = classes

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.classes_ = np.unique(np.asarray(y)) if self.classes is None else np.asarray(self.classes)
        self.predict_proba(X)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        posteriors = np.asarray(X, dtype=np.float64)
        if posteriors.ndim != 2 or posteriors.shape[1] != len(self.classes_):
            raise ValueError(
                f"expected posteriors with one column for each of {len(self.classes_)} classes, got shape "
                f"{posteriors.shape}; if the labels miss a class, pass classes=[...] in column order"
            )
        return posteriors

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Log-odds for two classes and log-posteriors for more, as threshold methods such as MS expect."""
        logs = np.log(np.maximum(self.predict_proba(X), np.finfo(np.float64).tiny))
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs
