"""Which features are near-copies of the selected ones."""

from typing import Any

import numpy as np

from priorbench.core.classifiers.adaptive.design import Design


def near_copies(X: Any, selected: np.ndarray, min_correlation: float) -> dict[int, dict[int, float]]:
    """For each selected column, the correlations of the others that reach `min_correlation` in size, largest first."""
    ones = np.ones(X.shape[0])
    design = Design.of(X, ones)
    found: dict[int, dict[int, float]] = {int(feature): {} for feature in selected}
    for j in np.flatnonzero(np.isin(design.features, selected)):
        column = design.take(slice(j, j + 1)).unpacked()[0]
        correlations = design.transposed_times(column - column.mean()) / len(ones)
        close = np.flatnonzero(np.abs(correlations) >= min_correlation - 1e-12)
        close = close[np.argsort(-np.abs(correlations[close]), kind="stable")]
        found[int(design.features[j])] = {
            int(design.features[k]): float(correlations[k].clip(-1.0, 1.0)) for k in close if k != j
        }
    return found
