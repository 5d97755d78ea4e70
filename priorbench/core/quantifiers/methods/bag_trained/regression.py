"""Learns how a bag's shares follow from its views.

With d_j the difference between view j and PCC, less its mean over the training bags, the estimate is

    PCC + Σ b_j d_j

All classes share the slopes b, so there are five to learn. They have the least absolute error on the training bags,
with a pull towards a slight adjustment that weakens as the bags grow in number. A correction far larger than those of
the training bags rests on nothing that they showed, and fades.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

_USUAL_SLOPES = np.array([0.0, 0.0, 0.3, 0.0, 0.0])  # a little of two EM passes
_PULL = 0.5  # in bags
_SMOOTHING = 0.3  # errors below this share of PCC's count as squared
_HALF_WEIGHT_ROWS = 50  # in smaller bags, chance outweighs the differences between bags
_FAR = 25.0  # in mean squared corrections of the training bags
_LEAST_OF_PCC = 0.2  # a line may cross 0, but a class that the classifier sees is not ruled out


class Regression(NamedTuple):
    """The mean differences (views but PCC, classes), their slopes, and the mean squared correction."""

    means: np.ndarray
    slopes: np.ndarray
    usual_correction: float

    @classmethod
    def fit(cls, views: np.ndarray, true: np.ndarray, sizes: np.ndarray) -> "Regression":
        weights = sizes / (sizes + _HALF_WEIGHT_ROWS)
        weights /= weights.sum()
        differences = views[1:] - views[0]
        means = weights @ differences
        scale = np.abs(true - views[0]).mean() + 1e-9
        design = (differences - means[:, None]).reshape(len(means), -1) / scale
        target = (true - views[0]).ravel() / scale
        cell_weights = weights.repeat(true.shape[1]) / true.shape[1]
        pull = _PULL / len(true)

        def loss(slopes: np.ndarray) -> tuple[float, np.ndarray]:
            residuals = slopes @ design - target
            errors = np.hypot(residuals, _SMOOTHING)
            away = slopes - _USUAL_SLOPES
            gradient = design @ (cell_weights * residuals / errors) + 2 * pull * away
            return cell_weights @ errors + pull * away @ away, gradient

        slopes = minimize(loss, _USUAL_SLOPES, jac=True, method="BFGS", options={"gtol": 1e-8}).x
        squares = np.square(scale * slopes @ design).sum()
        return cls(means, slopes, squares / (len(true) - 1) * (1 + 1 / len(true)) + 1e-12)

    def shares(self, views: np.ndarray) -> np.ndarray:
        corrections = np.tensordot(self.slopes, views[1:] - views[0] - self.means[:, None], 1)
        corrections /= 1 + (np.square(corrections).sum(axis=1, keepdims=True) / (_FAR * self.usual_correction)) ** 2
        shares = np.maximum(views[0] + corrections, _LEAST_OF_PCC * views[0])
        return shares / shares.sum(axis=1, keepdims=True)
