"""The weighted sum of the learners' log-posteriors."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from priorbench.core.classifiers.log_linear import LogLoss

_WEIGHT_PENALTY = 4.0
_BIAS_PENALTY = 1.0
_MOST_VALUES = 2_000_000  # rows times classes


class Weights(NamedTuple):
    learners: np.ndarray
    biases: np.ndarray

    def posteriors(self, scores: np.ndarray) -> np.ndarray:
        return softmax(np.tensordot(self.learners, scores, 1) + self.biases, axis=1)


def fit_weights(scores: np.ndarray, labels: np.ndarray, log_prior: np.ndarray) -> Weights:
    """Minimise the log-loss of `scores` (learners, rows, classes), with a slight pull towards their plain mean.

    The scores count from `log_prior`, so that weights of 0 give the training shares.
    """
    rows = np.argsort(labels, kind="stable")[:: 1 + scores[0].size // _MOST_VALUES]  # every class in proportion
    scores = scores[:, rows]
    labels = labels[rows]
    n_learners, n_rows, n_classes = scores.shape
    best, _ = LogLoss(scores - log_prior, labels, np.ones(n_rows), log_prior).minimise(
        centre=np.repeat([1 / n_learners, 0], [n_learners, n_classes]),
        penalties=np.repeat([_WEIGHT_PENALTY, _BIAS_PENALTY], [n_learners, n_classes]),
    )
    return Weights(best[:n_learners], best[n_learners:] + (1 - best[:n_learners].sum()) * log_prior)
