"""scikit-learn's gradient-boosted trees, also for sparse features."""

from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.utils import Tags


class Boosting(HistGradientBoostingClassifier):
    """Of a sparse matrix, only the columns that a tree could split on are made dense.

    One side of any split holds no zeros, so a column with fewer than `min_samples_leaf` other values is never used.
    """

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, **validation: Any) -> Self:
        if sparse.issparse(X):
            counts = np.asarray((X != 0).sum(axis=0)).ravel()
            self.is_kept_ = counts >= min(self.min_samples_leaf, counts.max())
        elif hasattr(self, "is_kept_"):
            del self.is_kept_
        if "X_val" in validation:
            validation["X_val"] = self._dense(validation["X_val"])
        super().fit(self._dense(X), y, sample_weight, **validation)
        if sparse.issparse(X):
            self.n_features_in_ = X.shape[1]
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._apply("predict", X)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._apply("predict_proba", X)

    def decision_function(self, X: Any) -> np.ndarray:
        return self._apply("decision_function", X)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        return self._apply("staged_predict", X)

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        return self._apply("staged_predict_proba", X)

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        return self._apply("staged_decision_function", X)

    def _apply(self, method: str, X: Any) -> Any:
        """Call scikit-learn's method on the kept columns, which are all that its trees know of."""
        trees = copy(self)
        if hasattr(self, "is_kept_"):
            trees.n_features_in_ = int(self.is_kept_.sum())
        return getattr(HistGradientBoostingClassifier, method)(trees, self._dense(X))

    def _dense(self, X: Any) -> Any:
        if not hasattr(self, "is_kept_"):
            return X.toarray() if sparse.issparse(X) else X
        if np.shape(X)[1] != len(self.is_kept_):
            raise ValueError(f"X has {np.shape(X)[1]} features, but Boosting was fitted on {len(self.is_kept_)}")
        return sparse.csr_matrix(X)[:, self.is_kept_].toarray()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
