"""Weights for a sum of several models' class scores, with a bias for each class, by penalised log-loss."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize

_VALUES_PER_BLOCK = 1 << 15  # rows times classes; a block's work stays in the cache


class LogLoss:
    """The loss of softmax(Σ weight · score + bias + log_prior). Parameters are the weights and then the biases.

    Each model's `scores` are (rows, classes). Fewer weights than models leave out the last models. The
    scores' precision is that of the work on them.
    """

    def __init__(
        self, scores: Iterable[np.ndarray], labels: np.ndarray, row_weights: np.ndarray, log_prior: np.ndarray
    ) -> None:
        self.log_prior = log_prior
        self.class_weights = np.bincount(labels, row_weights, len(log_prior))
        step = max(_VALUES_PER_BLOCK // len(log_prior), 64)
        parts = (slice(first, first + step) for first in range(0, len(labels), step))
        # Classes come first, because NumPy is slow to reduce along a short last axis.
        self.blocks = []
        for part in parts:
            size = len(labels[part])
            own = labels[part] * size + np.arange(size)
            self.blocks.append((np.array([one[part].T for one in scores], order="C"), own, row_weights[part]))

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss and its gradient."""
        weights, biases = np.split(parameters, [-len(self.log_prior)])
        loss = 0.0
        gradient = np.zeros(len(parameters))
        for scores, own, row_weights in self.blocks:
            flat = scores[: len(weights)].reshape(len(weights), -1)
            logits = (weights.astype(flat.dtype) @ flat).reshape(len(biases), -1)
            logits += (biases + self.log_prior).astype(flat.dtype)[:, None]
            logits -= logits.max(axis=0)
            errors = np.exp(logits)
            totals = errors.sum(axis=0)
            errors *= (row_weights / totals).astype(flat.dtype)
            errors.ravel()[own] -= row_weights
            loss += row_weights @ (np.log(totals) - logits.take(own))
            gradient += np.append(flat @ errors.ravel(), errors.sum(axis=1))
        return loss, gradient

    def minimise(self, centre: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, float]:
        """Minimise the loss plus Σ penalty · (parameter − centre)² / 2 over non-negative weights and free biases.

        Returns the parameters and the minimum.
        """
        n_weights = len(centre) - len(self.log_prior)
        # A bias depends on one class's rows and a weight on all rows. Rescaling for this saves most of the steps.
        curvatures = np.append(np.full(n_weights, self.class_weights.sum()), self.class_weights / 4)
        units = (curvatures + penalties) ** -0.5

        def penalised(point: np.ndarray) -> tuple[float, np.ndarray]:
            gap = point * units - centre
            loss, gradient = self(point * units)
            return loss + penalties @ gap**2 / 2, (gradient + penalties * gap) * units

        bounds = [(0, None)] * n_weights + [(None, None)] * len(self.log_prior)
        options = {"maxcor": 30, "gtol": 0.01, "ftol": 1e-7}  # in these units, a hundredth of a standard error
        best = minimize(penalised, centre / units, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return best.x * units, best.fun
