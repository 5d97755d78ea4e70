"""The stack's gradient-boosted trees. On small data, scikit-learn's spend nearly all their time outside their loops."""

from typing import Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator

from priorbench.core.kernels.logistic.trees import MOST_NODES, N_BINS, N_SUMS, add_trees, grow_tree
from priorbench.core.kernels.runtime.lanes import aligned

_LEARNING_RATE = 0.3


class BoostedTrees(BaseEstimator):
    """Newton boosting of the log-loss, with a tree of 16 leaves for each class and round. Two classes share one."""

    def __init__(self, n_rounds: int = 30, min_leaf: int = 20) -> None:
        self.n_rounds = n_rounds
        self.min_leaf = min_leaf

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        classes, labels = np.unique(y, return_inverse=True)
        truth = labels == np.arange(len(classes))[:, None]
        self.base_ = np.log(truth.mean(axis=1))
        if len(classes) == 2:
            truth = truth[1:]
            self.base_ = np.diff(self.base_)
        self.edges_ = [_edges(column) for column in X.T]
        self.trees_ = np.zeros((self.n_rounds, len(truth), MOST_NODES, 3), np.int32)
        self.values_ = np.zeros(self.trees_.shape[:-1])
        bins = self._binned(X)
        sums = aligned(MOST_NODES * X.shape[1] * N_BINS * N_SUMS).reshape(MOST_NODES, -1, N_BINS, N_SUMS)
        logits = np.repeat(self.base_[:, None], len(y), axis=1)
        fitted = np.empty_like(logits)
        for trees, values in zip(self.trees_, self.values_, strict=True):
            posteriors = expit(logits) if len(truth) == 1 else softmax(logits, axis=0)
            gradients = posteriors - truth
            hessians = posteriors * (1 - posteriors)
            for k in range(len(truth)):
                grow_tree(bins, gradients[k], hessians[k], self.min_leaf, sums, trees[k], values[k], fitted[k])
            logits += _LEARNING_RATE * fitted
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        steps = np.zeros((len(X), len(self.base_)))
        add_trees(self._binned(X), self.trees_, self.values_, steps)
        logits = self.base_ + _LEARNING_RATE * steps
        return expit(np.hstack([-logits, logits])) if len(self.base_) == 1 else softmax(logits, axis=1)

    def _binned(self, X: np.ndarray) -> np.ndarray:
        bins = np.empty(X.shape, np.uint8)
        for feature, edges in enumerate(self.edges_):
            bins[:, feature] = edges.searchsorted(X[:, feature])
        return bins


def _edges(column: np.ndarray) -> np.ndarray:
    """Midway between the distinct values if they are few, and otherwise at quantiles."""
    distinct = np.unique(column)
    if len(distinct) <= N_BINS:
        return (distinct[:-1] + distinct[1:]) / 2
    return np.unique(np.quantile(column, np.arange(1, N_BINS) / N_BINS, method="midpoint"))
