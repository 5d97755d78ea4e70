"""A classifier for data that has been classified already."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin


class PrecomputedPosteriors(ClassifierMixin, BaseEstimator):
    """A classifier whose features are posteriors, which it returns unchanged.

    It lets any quantifier run on the output of a model that was applied elsewhere.

    Parameters
    ----------
    classes : array-like of shape (n_classes,) or None, default=None
        The class of each column. None means the sorted training labels.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class of each column.
    """

    def __init__(self, classes: ArrayLike | None = None) -> None:
        self.classes = classes

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Record the classes, and check that `X` has a column for each.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_classes)
            The posteriors.
        y : array-like of shape (n_rows,)
            The labels.
        """
        self.classes_ = np.unique(np.asarray(y)) if self.classes is None else np.asarray(self.classes)
        self.predict_proba(X)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the posteriors `X` as a float64 array."""
        posteriors = np.asarray(X, dtype=np.float64)
        if posteriors.ndim != 2 or posteriors.shape[1] != len(self.classes_):
            raise ValueError(
                f"expected posteriors with one column for each of {len(self.classes_)} classes, got shape "
                f"{posteriors.shape}; if the labels miss a class, pass classes=[...] in column order"
            )
        return posteriors

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class with the largest posterior in each row of `X`."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the log-odds of the posteriors `X` for two classes, and their logarithms for more."""
        logs = np.log(np.maximum(self.predict_proba(X), np.finfo(np.float64).tiny))
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs
