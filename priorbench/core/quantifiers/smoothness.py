"""Lets a quantifier for ordered classes choose its `smoothness` on its own validation rows."""

import copy
import warnings
from typing import Any

import numpy as np

from priorbench.core.metrics import nmd
from priorbench.core.order import PENALTY_STRENGTHS
from priorbench.core.quantifiers.copies import Instances
from priorbench.core.quantifiers.inputs import check_bags
from priorbench.core.quantifiers.ordered import Ordered
from priorbench.core.quantifiers.variants import SoftQuantifier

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
        self._require_every_class(labels)
        ranked = self._ranked_columns()
        errors = np.zeros(len(self._smoothness_grid))
        halves = _halves(Instances.of_outputs(predictions, labels, len(ranked)).codes, labels)
        with warnings.catch_warnings(action="ignore"):  # they would be about half of the rows
            for kept, held in (halves, halves[::-1]):
                bags, true = _uniform_bags(np.bincount(labels[held]))
                for at, smoothness in enumerate(self._smoothness_grid):
                    trial = copy.copy(self)
                    trial.smoothness = smoothness
                    trial._fit_validation(predictions[kept], labels[kept])
                    estimated = trial._estimate(trial._prepare(trial._read(predictions[held])[1]), bags)
                    errors[at] += nmd(true[:, ranked], estimated[:, ranked]).mean()
        return self._smoothness_grid[errors.argmin()]


def _uniform_bags(class_sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bags of rows that are sorted by class, with shares that are uniform on the simplex, and those shares."""
    rng = np.random.default_rng(0)
    counts = rng.multinomial(_BAG_SIZE, rng.dirichlet(np.ones(len(class_sizes)), _N_BAGS))
    labels = np.array([np.repeat(np.arange(len(class_sizes)), row) for row in counts])
    ends = class_sizes.cumsum()
    return check_bags(rng.integers((ends - class_sizes)[labels], ends[labels]), ends[-1]), counts / _BAG_SIZE


def _halves(codes: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Every second distinct row of each class, and the others. A class with one distinct row is in both."""
    even = []
    odd = []
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        is_odd = np.unique(codes[rows], return_inverse=True)[1] % 2 == 1
        even.append(rows[~is_odd])
        odd.append(rows[is_odd] if is_odd.any() else rows)
    return [np.concatenate(even), np.concatenate(odd)]
