"""What a test finds out about bags beside their shares: intervals, the shift test, and the rows' labels."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from priorbench.suites.experiments.bags import Bags
from priorbench.suites.experiments.evaluate import Arrays, Check, PreparedPool
from priorbench.suites.experiments.labelled_samples import labelled_samples


def intervals(quantifier: Any, prepared: PreparedPool, bags: Bags) -> Arrays:
    return {"bounds": quantifier.interval_bags(prepared.state, bags.rows, level=0.95)}


def shift_test(quantifier: Any, prepared: PreparedPool, bags: Bags, *, with_features: bool) -> Arrays:
    features = bags.pool.features() if with_features else None
    return {"shift_p": quantifier.shift_test_bags(prepared.state, bags.rows, features=features).pvalue}


def accuracy(quantifier: Any, prepared: PreparedPool, bags: Bags) -> Arrays:
    """Of the classifier alone, on each bag's rows."""
    if prepared.predicted is None:
        return {}
    return {"accuracy": (prepared.predicted == bags.pool.labels)[bags.rows].mean(axis=1)}


def corrected_accuracy(quantifier: Any, prepared: PreparedPool, bags: Bags) -> Arrays:
    """Of the labels after the quantifier has corrected the posteriors for each bag's shares."""
    if bags.pool.labels is None:
        return {}
    corrected = quantifier.aggregate_bags(prepared.state, bags.rows, return_labels=True)[1]
    return {"corrected_accuracy": (corrected == bags.pool.labels[bags.rows]).mean(axis=1)}


def lock_out(quantifier: Any, prepared: PreparedPool, bags: Bags) -> Arrays:
    """Whether a class that is in the bag could get no share at all."""
    return {"locked_out": (quantifier.locked_out(prepared.state, bags.rows) & (bags.true > 0)).any(axis=1)}


@dataclass(frozen=True)
class CostlyChecks:
    """The checks that take far longer than an estimate, and so run on `n_bags` evenly spaced bags alone."""

    n_bags: int = 0
    intervals: bool = False
    shift_test: bool = False

    @property
    def outputs(self) -> list[str]:
        return [name for name in ("intervals", "shift_test") if getattr(self, name)]

    def positions(self, n_bags: int) -> np.ndarray:
        """Of the bags to check, among this many."""
        return np.linspace(0, n_bags - 1, min(self.n_bags, n_bags)).round().astype(int)

    def among(self, n_bags: int, *, with_features: bool) -> list[Check]:
        """The checks for a source of this many bags."""
        positions = self.positions(n_bags)
        checks = []
        if self.intervals:
            checks.append(Check(intervals, positions, "interval_seconds"))
        if self.shift_test:
            checks.append(Check(partial(shift_test, with_features=with_features), positions, "shift_test_seconds"))
        if self.intervals and self.shift_test:
            checks.append(labelled_samples(positions))
        return checks
