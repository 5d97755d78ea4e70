"""Learns how a bag's shares follow from its views.

It works on the square roots of shares, whose chance errors are alike for common and rare classes. With d_j the
difference between view j and PCC on that scale, less its mean over the training bags, the estimate is

    (√PCC + Σ b_j d_j)², normalised

All classes share the slopes b, so there are four to learn. None is negative: the views are so alike that slopes of
opposite signs would fit the noise of a few bags. They have the least absolute error on the training bags, with a pull
towards 0 that weakens as the bags grow in number. A correction far larger than those of the training bags rests on
nothing that they showed, and fades.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

_HALF_WEIGHT_ROWS = 50  # in smaller bags, chance outweighs the differences between bags
_FAR = 25.0  # in mean squared corrections of the training bags
_LEAST_OF_PCC = 0.2  # a class that the classifier sees is not ruled out
_ADDED = 0.02  # to all shares together, since the root is too steep at 0


class Regression(NamedTuple):
    """The mean differences (views but PCC, 1, classes), their slopes, and the mean squared correction."""

    means: np.ndarray
    slopes: np.ndarray
    usual_correction: float

    @classmethod
    def fit(cls, views: np.ndarray, true: np.ndarray, sizes: np.ndarray) -> "Regression":
        n_bags = len(true)
        weights = sizes / (sizes + _HALF_WEIGHT_ROWS)
        weights /= weights.sum()
        differences = _differences(views)
        means = weights[None] @ differences
        differences -= means
        scale = np.abs(true - views[0]).mean() + 1e-9

        def loss(slopes: np.ndarray) -> float:
            moved = _moved(views[0], differences, slopes)
            errors = np.hypot((moved - true) / scale, 1)  # those below PCC's count as squared
            return weights @ errors.mean(axis=1) + slopes @ slopes / n_bags

        slopes = minimize(loss, np.zeros(len(differences)), method="L-BFGS-B", bounds=Bounds(0, np.inf)).x
        squares = np.square(_moved(views[0], differences, slopes) - views[0]).sum()
        return cls(means, slopes, squares / (n_bags - 1) * (1 + 1 / n_bags) + 1e-12)

    def shares(self, views: np.ndarray) -> np.ndarray:
        corrections = _moved(views[0], _differences(views) - self.means, self.slopes) - views[0]
        distances = np.square(corrections).sum(axis=1, keepdims=True) / (_FAR * self.usual_correction)
        return views[0] + corrections / (1 + distances**2)


def _roots(shares: np.ndarray) -> np.ndarray:
    return np.sqrt(shares + _ADDED / shares.shape[-1])


def _differences(views: np.ndarray) -> np.ndarray:
    return _roots(views[1:]) - _roots(views[0])


def _moved(pcc: np.ndarray, differences: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    roots = np.maximum(_roots(pcc) + np.tensordot(slopes, differences, 1), 0)
    shares = np.maximum(roots**2 - _ADDED / pcc.shape[-1], _LEAST_OF_PCC * pcc)
    return shares / shares.sum(axis=1, keepdims=True)
