"""A quantifier that learns from bags. Run it with `priorbench run examples/own_bag_method.toml`."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge


class BagRegression:
    """Regresses a bag's shares on its mean posterior. It inherits from nothing."""

    def __init__(self, alpha: float = 0.01) -> None:
        self.alpha = alpha

    def fit(self, X: Any, y: np.ndarray) -> None:
        self.classifier_ = LogisticRegression(max_iter=1000).fit(X, y)

    def fit_bags(self, bags: list[Any], prevalences: np.ndarray) -> None:
        """Called after `fit`, with bags of rows that `fit` did not see."""
        self.regression_ = Ridge(self.alpha).fit([self._summary(bag) for bag in bags], prevalences)

    def predict(self, X: Any) -> np.ndarray:
        shares = self.regression_.predict([self._summary(X)])[0].clip(0)
        return shares / shares.sum()

    def _summary(self, X: Any) -> np.ndarray:
        return self.classifier_.predict_proba(X).mean(axis=0)
