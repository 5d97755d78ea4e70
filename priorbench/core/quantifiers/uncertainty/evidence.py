"""What a fit's validation rows and a bag's rows are worth, given their units."""

from typing import Any

import numpy as np

from priorbench.core.quantifiers.base.inputs import class_columns
from priorbench.core.quantifiers.uncertainty.members import Members
from priorbench.core.sampling.equal_rows import posterior_codes
from priorbench.core.sampling.units import are_independent, ties_stay_in_units, unit_sizes
from priorbench.core.sampling.worth import bag_repeats, effective_sizes, tested_repeats, tested_units, unit_correlation


def tells_units(outputs: np.ndarray, units: np.ndarray) -> bool:
    """Whether equal outputs mark rows of one unit. Labels and a forest's votes are also equal by chance."""
    return outputs.dtype.kind == "f" and ties_stay_in_units(posterior_codes(outputs), units)


class Evidence:
    """The worth of a fitted quantifier's validation rows.

    Attributes
    ----------
    correlation : float
        How alike the classifier's outputs are within a unit, from 0 to 1.
    class_sizes : ndarray of shape (n_classes,)
        The number of independent rows that each class is worth.
    tested_sizes : ndarray of shape (n_classes,)
        The same for a test, which does not allow for a few large units.
    freedom : float
        The degrees of freedom of what was measured between units, and infinite for independent rows.
    outputs_tell_units : bool
        Whether equal outputs can stand in for the units of a pool that comes without them.
    """

    def __init__(self, quantifier: Any) -> None:
        labels = quantifier.validation_columns()
        outputs = np.asarray(quantifier.validation_posteriors_)
        units = quantifier.validation_units_
        classes = quantifier.classes_
        if outputs.ndim == 1 and quantifier.reads_labels:
            points = np.eye(len(classes))[class_columns(outputs, classes, "predicted")]
        else:
            points = np.nan_to_num(outputs.reshape(len(outputs), -1), posinf=0, neginf=0)
        self.correlation = unit_correlation(points, labels, units)
        self.class_sizes = effective_sizes(labels, units, len(classes), self.correlation)
        self.tested_sizes = effective_sizes(labels, tested_units(units), len(classes), self.correlation)
        self.freedom = np.inf if are_independent(units) else max(len(units) / unit_sizes(units).mean() - 1, 1)
        self.outputs_tell_units = tells_units(outputs, units)
        self._dimensions = outputs.ndim

    def repeats(self, outputs: Any, units: np.ndarray | None, bags: np.ndarray) -> np.ndarray:
        """For each place in `bags`, count the rows that share its error. `outputs` and `units` are the pool's."""
        if units is not None:
            return bag_repeats(bags, units, self.correlation)
        outputs = np.asarray(outputs)
        if not self.outputs_tell_units or outputs.ndim != self._dimensions:
            return bag_repeats(bags, None)
        used, places = np.unique(bags, return_inverse=True)
        return bag_repeats(places.reshape(bags.shape), posterior_codes(outputs[used]))

    def tested_repeats(self, outputs: np.ndarray, units: np.ndarray | None, bags: Members) -> np.ndarray:
        """As `repeats`, for a test, with an entry for each of the bags' rows."""
        if units is not None:
            drawn, in_unit = tested_repeats(bags.owners, bags.rows, units)
            return drawn + (in_unit - drawn) * self.correlation
        copies = posterior_codes(outputs) if self.outputs_tell_units else np.arange(len(outputs))
        return unit_sizes(np.unique(copies[bags.rows] * len(bags.sizes) + bags.owners, return_inverse=True)[1])


def evidence_of(quantifier: Any) -> Evidence:
    """Return the evidence of a fitted quantifier, which is worked out once."""
    return quantifier.once("evidence", lambda: Evidence(quantifier))
