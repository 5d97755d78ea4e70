"""What ARDClassifier and AdaptiveARDClassifier have in common."""

from abc import ABCMeta, abstractmethod
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted


class BayesianClassifier(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    classes_: np.ndarray
    coef_sigma2_: np.ndarray

    @abstractmethod
    def decision_function(self, X: Any) -> np.ndarray:
        """The logit of `classes_[1]`, or with more classes a column for each."""

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class of each row of `X`."""
        logits = self.decision_function(X)
        return self.classes_[(logits > 0).astype(np.intp) if logits.ndim == 1 else logits.argmax(axis=1)]

    def get_posterior_variance(self) -> np.ndarray:
        """The posterior variance of each weight, `coef_sigma2_`."""
        check_is_fitted(self)
        return self.coef_sigma2_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
