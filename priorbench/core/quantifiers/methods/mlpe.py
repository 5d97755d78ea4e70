"""MLPE: the baseline that ignores the bag."""

from typing import Any

import numpy as np

from priorbench.core.quantifiers.base.features import FeatureQuantifier
from priorbench.core.quantifiers.base.inputs import n_rows


class MLPE(FeatureQuantifier):
    """Maximum likelihood prevalence estimation: the training prevalence, whatever the bag.

    It takes no arguments, and is the baseline that a quantifier has to beat.
    """

    gives_intervals = False

    def __init__(self) -> None:
        pass

    def classify(self, X: Any) -> np.ndarray:
        """Return a column with a zero for each row of `X`. Only the number of rows matters."""
        return np.zeros((n_rows(X), 1))

    def needs_validation(self) -> bool:
        return False

    def estimate_bags(self, state: Any, bags: np.ndarray) -> np.ndarray:
        return np.tile(self.label_prevalence_, (len(bags), 1))
