"""Brings a stored ShareEstimator of an earlier release to today's shape."""

from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from priorbench.datasets.ranges import MANY, Limits, Ranges
from priorbench.estimation.overlap import LabelledRows
from priorbench.estimation.sight import Sight
from priorbench.suites.spec.catalogue import QUANTIFIERS

_DEVIATIONS = 6


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """Return the stored attributes, with those that their release lacked."""
    if "_ranges" not in state:
        state["_descriptions"] = {name: QUANTIFIERS[name].description for name in state["trial"].errors}
        state["_ranges"] = _ranges_of_scaler(state)
        state["_seed"] = 0
    if "_labelled" not in state:
        state["_labelled"] = LabelledRows(None)
        state["_grouping"] = None
        state["_words"] = None
        state["_sight"] = Sight("the probabilities" if state["schema"].is_posteriors else "the features")
    state.setdefault("_hedge", None)
    return state


def _ranges_of_scaler(state: dict[str, Any]) -> Ranges:
    """By Chebyshev's inequality, since the fit has only the columns' means and deviations."""
    names = state["schema"].layout.names
    steps = [state["_preprocessor"]]
    for step in steps:
        steps += [part for _, part in getattr(step, "steps", ())]
        for role, part, columns in getattr(step, "transformers_", ()):
            if role == "number":
                steps.append(part)
                names = columns
    scalers = [step for step in steps if isinstance(step, StandardScaler) and step.with_mean]
    margins = [(scaler.mean_, _DEVIATIONS * scaler.scale_) for scaler in scalers]
    limits = [Limits(mean - gap, mean + gap, _DEVIATIONS**-2, MANY) for mean, gap in margins]
    return Ranges(names, limits, np.bincount(state["_tester"].validation_labels_))
