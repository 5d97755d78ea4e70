"""A quantifier of your own. Run it with `priorbench run examples/own_quantifier.toml`."""

from typing import Any

import numpy as np
from quapy.method.aggregative import AggregativeSoftQuantifier


class SharpenedMean(AggregativeSoftQuantifier):
    """The mean posterior after raising each row to a power: PCC at 1, and CC in the limit."""

    def __init__(self, classifier: Any = None, fit_classifier: bool = True, power: float = 2.0) -> None:
        super().__init__(classifier, fit_classifier, val_split=None)
        self.power = power

    def aggregation_fit(self, classif_predictions: np.ndarray, labels: np.ndarray) -> None:
        """Nothing to learn."""

    def aggregate(self, classif_predictions: np.ndarray) -> np.ndarray:
        sharpened = classif_predictions**self.power
        return (sharpened / sharpened.sum(axis=1, keepdims=True)).mean(axis=0)
