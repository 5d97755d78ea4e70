"""What the quantifiers that correct posteriors to the new prior have in common."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorbench.core.kernels.pool import weighted_top
from priorbench.core.kernels.threads import for_each_range
from priorbench.core.quantifiers.base import Prepared, Quantifier
from priorbench.core.quantifiers.inputs import Pool, range_length


class CorrectingQuantifier(Quantifier):
    train_prevalence_: np.ndarray

    def aggregate_bags(self, posteriors: ArrayLike | Prepared, bags: ArrayLike, *, return_labels: bool = False) -> Any:
        """Prevalences (n_bags, n_classes) of `bags`, an integer array (n_bags, bag_size) of rows of `posteriors`.

        With `return_labels`, also each row's top class after prior correction, as a position in `classes_`.
        """
        state, rows = self._state_and_bags(posteriors, bags)
        return self._estimate_and_label(state, rows) if return_labels else self._estimate(state, rows)

    @property
    def train_prevalence(self) -> np.ndarray:
        """QuaPy's name for `train_prevalence_`, the source prior."""
        return self.train_prevalence_

    @abstractmethod
    def _estimate_and_label(self, state: Any, bags: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


def corrected_labels(pool: Pool, bags: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's top class once multiplied by its bag's class weights."""
    labels = np.empty(bags.shape, np.int32)

    def label(start: int, stop: int) -> None:
        weighted_top(pool.posteriors, pool.top, pool.rivalry, bags[start:stop], weights[start:stop], labels[start:stop])

    for_each_range(label, len(bags), range_length(4 * bags.shape[1]))
    return labels
