"""The weighted sum of the learners' log-posteriors."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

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
    step = 1 + scores[0].size // _MOST_VALUES
    scores, labels = scores[:, ::step], labels[::step]
    n_learners, n_rows, n_classes = scores.shape
    # Classes come first, because NumPy is slow to reduce along a short last axis.
    flat = (scores - log_prior).transpose(0, 2, 1).reshape(n_learners, -1)
    own = labels, np.arange(n_rows)
    start = np.repeat([1 / n_learners, 0], [n_learners, n_classes])
    penalty = np.repeat([_WEIGHT_PENALTY, _BIAS_PENALTY], [n_learners, n_classes])

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (parameters[:n_learners] @ flat).reshape(n_classes, n_rows)
        logits += (parameters[n_learners:] + log_prior)[:, None]
        logits -= logits.max(axis=0, initial=-np.inf)
        errors = np.exp(logits)
        totals = errors.sum(axis=0)
        errors /= totals
        errors[own] -= 1
        pull = penalty * (parameters - start)
        loss = np.sum(np.log(totals) - logits[own]) + pull @ (parameters - start) / 2
        return loss, np.append(flat @ errors.ravel(), errors.sum(axis=1)) + pull

    bounds = [(0, None)] * n_learners + [(None, None)] * n_classes
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}).x
    return Weights(best[:n_learners], best[n_learners:] + (1 - best[:n_learners].sum()) * log_prior)
