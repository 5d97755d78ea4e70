"""Whether labelled bags bear out label shift, and how far a regression can then improve on `auto`."""

from typing import NamedTuple

import numpy as np

_SLACK = 1.3
_STANDARD_ERRORS = 2.5
_MOST_LEANING = 2.0  # over the number of bags
_FOLD_EFFECT = 0.2  # the rest of that leaning, where several bags share a fold
_FAR = 5.0  # in mean squared gaps of the training bags


class Agreement(NamedTuple):
    """How the bags' mean posteriors compare with those of the classes, mixed in the bags' true shares.

    A fold's classifier lacks the bag, so its prior leans away from the bag's shares. That is no drift, and is forgiven.
    """

    holds: bool  # whether they agree, but for chance
    reliability: float  # from 1 down to 0, as the folds' leaning outgrows chance

    @classmethod
    def of(
        cls, means: np.ndarray, true: np.ndarray, sizes: np.ndarray, validation: np.ndarray, labels: np.ndarray
    ) -> "Agreement":
        n_bags, n_classes = true.shape
        by_class = [validation[labels == label] for label in range(n_classes)]
        expected = true @ np.array([rows.mean(axis=0) for rows in by_class])
        chance = true @ np.array([rows.var(axis=0).sum() for rows in by_class]) / sizes + 1e-12
        residuals = means - expected
        biases = expected - true
        squared_bias = np.vdot(biases, biases) / n_bags + 1e-12
        leaning = np.clip(np.vdot(residuals, biases) / (n_bags * squared_bias), 0, _MOST_LEANING / n_bags)
        ratios = np.square(residuals - leaning * biases).sum(axis=1) / (chance + _FOLD_EFFECT * squared_bias / n_bags)
        freedom = n_bags * np.sqrt(n_classes - 1)  # the classes' residuals are uneven, and depend on each other
        holds = ratios.mean() <= _SLACK + _STANDARD_ERRORS * np.sqrt(2 / freedom)
        return cls(bool(holds), float(1 / (1 + (leaning**2 * squared_bias / chance.mean()) ** 2)))


class Shrinkage(NamedTuple):
    """Moves `auto`'s estimate towards the regression's by `weight`, if the gap is like that of the training bags.

    A far larger gap shows shares that no training bag had, of which the regression knows nothing.
    """

    weight: float
    usual_gap: float  # squared
    usual_size: float

    @classmethod
    def fit(
        cls, adjusted: np.ndarray, learnt: np.ndarray, true: np.ndarray, sizes: np.ndarray, reliability: float
    ) -> "Shrinkage":
        gaps = learnt - adjusted
        usual_gap = np.square(gaps).sum(axis=1).mean() + 1e-12
        weight = np.clip((gaps * (true - adjusted)).sum(axis=1).mean() / usual_gap, 0, 1)
        # Where the shares vary far more than `auto` errs, there is little to gain.
        error = np.square(true - adjusted).sum(axis=1).mean()
        most = (error / (error / 2 + true.var(axis=0).sum() + 1e-12)) ** 2
        return cls(float(reliability * min(weight, most)), float(usual_gap), float(np.median(sizes)))

    def shares(self, adjusted: np.ndarray, learnt: np.ndarray, size: int) -> np.ndarray:
        gaps = learnt - adjusted
        far = _FAR * self.usual_gap * min(self.usual_size / size, 2)
        return adjusted + self.weight * gaps / (1 + (np.square(gaps).sum(axis=1, keepdims=True) / far) ** 3)
