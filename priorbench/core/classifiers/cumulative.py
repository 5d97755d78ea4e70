"""A classifier for ordered classes, made of two-class ones (Frank and Hall 2001)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from priorbench.core.classifiers.order import categorical_order, ranked_columns
from priorbench.core.sampling.folds import fitted_copy
from priorbench.errors import InputError


class CumulativeClassifier(ClassifierMixin, BaseEstimator):
    """Fits one classifier to "the class is at most k" for each k but the highest.

    A row's probabilities are made to rise with k, as the mean of their running maximum from below and their running
    minimum from above. Their successive differences are the posteriors.

    Parameters
    ----------
    estimator : estimator or None, default=None
        A scikit-learn classifier with `predict_proba`. None means logistic regression.
    order : sequence or None, default=None
        The classes, lowest first. None takes the order of an ordered Categorical, or of labels that are numbers.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels, which are the columns of `predict_proba`.
    estimators_ : list
        The fitted copies, lowest k first.
    """

    needs_order = True

    def __init__(self, estimator: Any = None, order: Any = None) -> None:
        self.estimator = estimator
        self.order = order

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit to the rows `X` and their labels `y`."""
        order = categorical_order(y) if self.order is None else self.order
        validate_data(self, X, skip_check_array=True)  # the estimator decides what it accepts
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        self.classes_, columns = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("CumulativeClassifier needs two classes or more, but the labels hold one class")
        self._ranks = ranked_columns(self.classes_, order, type(self).__name__).argsort()
        ranks = self._ranks[columns]
        self.estimators_ = [fitted_copy(self._base(), X, (ranks <= k).astype(int)) for k in range(ranks.max())]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the posteriors of the rows `X`, in the order of `classes_`."""
        check_is_fitted(self)
        at_most = np.column_stack([one.predict_proba(X)[:, 1] for one in self.estimators_])
        from_below = np.maximum.accumulate(at_most, axis=1)
        from_above = np.minimum.accumulate(at_most[:, ::-1], axis=1)[:, ::-1]
        return np.diff((from_below + from_above) / 2, axis=1, prepend=0.0, append=1.0)[:, self._ranks]

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class of each of the rows `X`."""
        top = self.predict_proba(X).argmax(axis=1)
        return self.classes_[top]

    def _base(self) -> Any:
        return LogisticRegression(max_iter=1000) if self.estimator is None else self.estimator

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._base()).input_tags
        return tags
