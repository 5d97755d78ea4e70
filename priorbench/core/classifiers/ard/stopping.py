"""The stopping rule, which must detect convergence in a noisy Monte Carlo ELBO."""

from collections.abc import Sequence

import numpy as np

CHECK_INTERVAL = 50

_SHORTEST_WINDOW = 100
_STANDARD_ERRORS = 2.0


def has_levelled_off(elbo: Sequence[float], tol: float, learning_rate: float) -> bool:
    """Return whether the mean ELBO of the last window gained no more than `tol` plus two standard errors."""
    # Adam moves a parameter by about `learning_rate` a step. Over too few steps, any ELBO looks level.
    window = round(min(max(_SHORTEST_WINDOW, 1 / learning_rate), len(elbo) + 1))
    recent = np.array(elbo[-2 * window :])
    if len(recent) < 2 * window or not np.isfinite(recent).all():
        return False
    before, latest = recent.reshape(2, window).mean(axis=1)
    # Differences of neighbours have twice the noise's variance and little of the trend's.
    standard_error = np.sqrt(np.diff(recent).var() / window)
    return bool(latest - before < tol * _SHORTEST_WINDOW * abs(latest) + _STANDARD_ERRORS * standard_error)
