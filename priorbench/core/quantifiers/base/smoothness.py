"""Lets a quantifier for ordered classes choose its `smoothness` on its own validation rows."""

import copy
import warnings
from typing import Any

import numpy as np

from priorbench.core.classifiers.order import PENALTY_STRENGTHS
from priorbench.core.metrics import nmd
from priorbench.core.quantifiers.base.inputs import check_bags
from priorbench.core.quantifiers.base.ordered import Ordered
from priorbench.core.quantifiers.base.soft import SoftQuantifier
from priorbench.core.sampling.parts import class_halves

_N_BAGS = 100
_BAG_SIZE = 500


class Smoothing(Ordered, SoftQuantifier):
    """Base class of quantifiers with a `smoothness`. A fit sets `smoothness_` to that, or to its choice for "auto"."""

    smoothness: Any = None
    smoothness_: Any = None
    _smoothness_grid = PENALTY_STRENGTHS

    @property
    def _chooses_smoothness(self) -> bool:
        return isinstance(self.smoothness, str) and self.smoothness == "auto"

    def _fit_validation(self, predictions: Any, labels: Any) -> None:
        self.smoothness_ = self._best_smoothness(predictions, labels) if self._chooses_smoothness else self.smoothness
        super()._fit_validation(predictions, labels)

    def _best_smoothness(self, predictions: np.ndarray, labels: np.ndarray) -> float:
        """The one with the least NMD on bags from one half of the rows, after a fit on the other, both ways round."""
        self.require_every_class(labels)
        ranked = self._ranked_columns()
        errors = np.zeros(len(self._smoothness_grid))
        halves = [np.concatenate(half) for half in class_halves(self.validation_units_, labels)]
        with warnings.catch_warnings(action="ignore"):  # they would be about half of the rows
            for kept, held in (halves, halves[::-1]):
                bags, true = _uniform_bags(np.bincount(labels[held]))
                for at, smoothness in enumerate(self._smoothness_grid):
                    trial = copy.copy(self)
                    trial.smoothness = smoothness
                    trial._fit_validation(predictions[kept], labels[kept])
                    estimated = trial.estimate_bags(trial.prepare_pool(trial._read(predictions[held])[1]), bags)
                    errors[at] += nmd(true[:, ranked], estimated[:, ranked]).mean()
        return self._smoothness_grid[errors.argmin()]


def _uniform_bags(class_sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bags of rows that are sorted by class, with shares that are uniform on the simplex, and those shares."""
    rng = np.random.default_rng(0)
    counts = rng.multinomial(_BAG_SIZE, rng.dirichlet(np.ones(len(class_sizes)), _N_BAGS))
    labels = np.array([np.repeat(np.arange(len(class_sizes)), row) for row in counts])
    ends = class_sizes.cumsum()
    return check_bags(rng.integers((ends - class_sizes)[labels], ends[labels]), ends[-1]), counts / _BAG_SIZE
