"""The new method of paper.toml."""

import numpy as np


def sharpened(posteriors: np.ndarray) -> np.ndarray:
    """The mean of a bag's posteriors, after squaring each."""
    squared = posteriors**2
    return (squared / squared.sum(axis=1, keepdims=True)).mean(axis=0)
