"""A quantifier from features of your own, in NumPy. Run it with `python examples/own_representation.py`."""

import numpy as np
from sklearn.datasets import load_digits

from priorbench import UPP, Matching


def roots_and_squares(posteriors: np.ndarray) -> np.ndarray:
    return np.hstack([np.sqrt(posteriors), posteriors**2])  # called once for a pool; the rest is compiled


X, y = load_digits(return_X_y=True)
quantifier = Matching(representation=roots_and_squares, loss="least-squares").fit(X[::2] / 16, y[::2])
print(quantifier.aggregate_bags(quantifier.classify(X[1::2] / 16), UPP(500, 1000).bags(y[1::2])).round(2))
