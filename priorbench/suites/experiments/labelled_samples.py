"""What labelling a random sample of each bag would give, as `estimate --labels` does."""

from functools import partial
from typing import Any

import numpy as np

from priorbench.core.quantifiers.uncertainty.labelled_sample import from_labelled_sample
from priorbench.suites.experiments.bags import Bags
from priorbench.suites.experiments.evaluate import Arrays, Check, PreparedPool

SAMPLE_SIZES = (30, 100)
_SAMPLES = 200  # of each size, for all the checked bags together


def labelled_samples(positions: np.ndarray) -> Check:
    """The check that stores `sample_bounds`, as (bags, sizes, samples, classes, 2), for the bags at `positions`."""
    return Check(partial(_bounds, n_samples=max(1, _SAMPLES // max(1, len(positions)))), positions)


def _bounds(quantifier: Any, prepared: PreparedPool, bags: Bags, *, n_samples: int) -> Arrays:
    labels = bags.pool.labels
    if labels is None or prepared.predicted is None:
        return {}
    posteriors = np.asarray(getattr(prepared.state, "posteriors", prepared.state))
    bounds = np.empty((len(bags.rows), len(SAMPLE_SIZES), n_samples, posteriors.shape[1], 2))
    for found, rows in zip(bounds, bags.rows, strict=True):
        rng = np.random.default_rng(rows[:16])
        mean = posteriors[rows].mean(axis=0)
        for at, sample in np.ndindex(found.shape[:2]):
            drawn = rng.choice(rows, min(SAMPLE_SIZES[at], len(rows)), replace=False)
            found[at, sample] = from_labelled_sample(labels[drawn], posteriors[drawn], mean, len(rows)).bounds
    return {"sample_bounds": bounds}
