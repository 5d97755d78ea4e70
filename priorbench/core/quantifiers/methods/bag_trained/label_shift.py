"""Whether labelled bags bear out label shift, and how far a regression can then improve on `auto`."""

from typing import NamedTuple

import numpy as np

_SLACK = 1.3
_STANDARD_ERRORS = 2.5
_FOLD_EFFECT = 0.4  # a fold's classifier lacks a bag, so its prior leans away from that bag's shares
_FAR = 5.0  # in mean squared gaps of the training bags


def follow_label_shift(
    means: np.ndarray, true: np.ndarray, sizes: np.ndarray, validation: np.ndarray, labels: np.ndarray
) -> bool:
    """Whether the bags' mean posteriors are, but for chance, those of the validation rows mixed in the `true` shares."""
    by_class = [validation[labels == label] for label in range(true.shape[1])]
    centres = np.array([rows.mean(axis=0) for rows in by_class])
    spreads = np.array([rows.var(axis=0).sum() for rows in by_class])
    chance = true @ spreads / sizes + _FOLD_EFFECT * np.square(true - means).sum(axis=1).mean() / len(true)
    ratios = np.square(means - true @ centres).sum(axis=1) / (chance + 1e-12)
    return bool(ratios.mean() <= _SLACK + _STANDARD_ERRORS * np.sqrt(2 / len(true)))


class Shrinkage(NamedTuple):
    """Moves `auto`'s estimate towards the regression's by `weight`, if the gap is like that of the training bags.

    A far larger gap shows shares that no training bag had, of which the regression knows nothing.
    """

    weight: float
    usual_gap: float  # squared
    usual_size: float

    @classmethod
    def fit(cls, adjusted: np.ndarray, learnt: np.ndarray, true: np.ndarray, sizes: np.ndarray) -> "Shrinkage":
        gaps = learnt - adjusted
        usual_gap = np.square(gaps).sum(axis=1).mean() + 1e-12
        weight = np.clip((gaps * (true - adjusted)).sum(axis=1).mean() / usual_gap, 0, 1)
        # The regression was fitted to these very bags, so its lead is doubted while they are few.
        return cls(float(weight * len(true) / (len(true) + 2)), float(usual_gap), float(np.median(sizes)))

    def shares(self, adjusted: np.ndarray, learnt: np.ndarray, size: int) -> np.ndarray:
        gaps = learnt - adjusted
        far = _FAR * self.usual_gap * self.usual_size / max(size, self.usual_size)
        return adjusted + self.weight * gaps / (1 + (np.square(gaps).sum(axis=1, keepdims=True) / far) ** 2)
