"""SORD: matching two classes' scores without bins."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from priorbench.core.kernels.matching.transport import nearest_mixtures
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.inputs import check_count, range_length
from priorbench.core.quantifiers.base.kinds import TwoClasses
from priorbench.core.quantifiers.base.soft import SoftQuantifier


@dataclass(eq=False, repr=False)
class SORD(SoftQuantifier, TwoClasses):
    """Sample ordinal distance, for two classes (Maletzke, dos Reis, Cherman and Batista 2019).

    Among `n_grid` prevalences p, it picks the one that minimises ∫ |(1 − p) F₀ + p F₁ − F|. F₀, F₁ and F are the
    distribution functions of the second class's posterior in each validation class and in the bag.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    n_grid : int, default=101
        The number of prevalences, at even steps from 0 to 1.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.
    """

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    _: KW_ONLY
    n_grid: int = 101
    calib: str | None = None
    random_state: Any = None

    def check_parameters(self) -> None:
        super().check_parameters()
        check_count("n_grid", self.n_grid, least=2)

    def fit_correction(self, validation: np.ndarray, labels: np.ndarray) -> None:
        self.require_every_class(labels)
        scores = validation[:, 1]
        knots = np.unique(scores)
        by_class = [np.sort(scores[labels == k]) for k in range(2)]
        first, second = (own.searchsorted(knots, side="right") / len(own) for own in by_class)
        self._distributions = knots, first, second
        self._n_steps = int(self.n_grid) - 1

    def prepare_pool(self, pool: np.ndarray) -> np.ndarray:
        return pool[:, 1].copy()

    def estimate_bags(self, state: np.ndarray, bags: np.ndarray) -> np.ndarray:
        second = np.empty(len(bags))

        def run(start: int, stop: int) -> None:
            scores = state.take(bags[start:stop].view(np.int64))
            scores.sort(axis=1)
            nearest_mixtures(*self._distributions, scores, self._n_steps, second[start:stop])

        for_each_range(run, len(bags), range_length(8 * (bags.shape[1] + len(self._distributions[0]))))
        return np.column_stack([1 - second, second])
