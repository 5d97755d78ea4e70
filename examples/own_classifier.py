"""A classifier of your own. Run it with `priorbench run examples/own_classifier.toml`."""

from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin


class SoftNearestMean(ClassifierMixin, BaseEstimator):
    def __init__(self, temperature: float = 1.0) -> None:
        self.temperature = temperature

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        closeness = X @ self.means_.T - (self.means_**2).sum(axis=1) / 2
        return softmax(closeness / self.temperature, axis=1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
