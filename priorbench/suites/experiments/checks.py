"""What a test finds out about bags beside their shares: intervals, the shift test, and the rows' labels."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from priorbench.common.bag_errors import each_bag
from priorbench.core.quantifiers.uncertainty.words import with_words
from priorbench.core.sampling.worth import tested_units
from priorbench.datasets import take_rows
from priorbench.suites.experiments import offers, quapy_classes
from priorbench.suites.experiments.answers import checked_bounds
from priorbench.suites.experiments.bags import Bags
from priorbench.suites.experiments.documents import documents_of, word_test
from priorbench.suites.experiments.evaluate import Arrays, Check, PreparedPool
from priorbench.suites.experiments.labelled_samples import labelled_samples
from priorbench.suites.experiments.split import Split


def intervals(
    quantifier: Any, prepared: PreparedPool, bags: Bags, *, level: float = 0.95, joint: bool = False
) -> Arrays:
    """The quantifier's own bounds. For a region that is more than those, also whether it holds the true shares."""
    call = offers.interval_call(quantifier)
    options = {"joint": True} if joint else {}
    n_classes = bags.true.shape[1]
    if call == "interval_bags":
        bounds = quantifier.interval_bags(prepared.state, bags.rows, level, **options)
        return {"bounds": checked_bounds(bounds, (len(bags.rows), n_classes, 2))}
    if call == "predict_conf":
        regions = each_bag(lambda bag: quantifier.predict_conf(take_rows(prepared.inputs, bag), level)[1], bags.rows)
        found = {"bounds": np.array([quapy_classes.region_bounds(region) for region in regions])}
        if not quapy_classes.is_box(regions[0]):
            found["in_region"] = np.array(list(map(quapy_classes.holds, regions, bags.true)))
        return found
    units = bags.pool.units if offers.takes(quantifier, call, "groups") else None

    def of_bag(bag: np.ndarray) -> np.ndarray:
        groups = {} if units is None else {"groups": units[bag]}
        bounds = quantifier.predict_interval(take_rows(prepared.inputs, bag), level, **options, **groups)
        return checked_bounds(bounds, (n_classes, 2))

    return {"bounds": np.array(each_bag(of_bag, bags.rows))}


def shift_test(quantifier: Any, prepared: PreparedPool, bags: Bags, *, split: Split) -> Arrays:
    """With `estimate`'s checks of the words and of the numbers' ranges, if the bags are made of test rows."""
    features = None if split.dataset.is_posteriors else bags.pool.features()
    pvalues = quantifier.shift_test_bags(prepared.state, bags.rows, features=features).pvalue
    if bags.pool is split.test_pool:
        used, places = np.unique(bags.rows, return_inverse=True)
        members = list(places.reshape(bags.rows.shape))
        X = take_rows(split.dataset.X, split.test_rows[used])
        units = np.asarray(bags.pool.units)[used]
        words = word_test(split)
        if words is not None:
            pvalues = with_words(pvalues, words.test(documents_of(X), members, units)[0])
        shares = np.array([prepared.state.posteriors[rows].mean(axis=0) for rows in bags.rows])
        own = [tested_units(units[rows], rows) for rows in members]
        for at, failure in split.ranges.test(split.ranges.marks(X), members, own, shares).items():
            pvalues[at] = min(pvalues[at], failure.pvalue)
    return {"shift_p": pvalues}


def accuracy(quantifier: Any, prepared: PreparedPool, bags: Bags) -> Arrays:
    """Of the classifier alone, on each bag's rows."""
    if prepared.predicted is None:
        return {}
    return {"accuracy": (prepared.predicted == bags.pool.labels)[bags.rows].mean(axis=1)}


def lock_out(quantifier: Any, prepared: PreparedPool, bags: Bags) -> Arrays:
    """Whether a class that is in the bag could get no share at all."""
    return {"locked_out": (quantifier.locked_out(prepared.state, bags.rows) & (bags.true > 0)).any(axis=1)}


@dataclass(frozen=True)
class CostlyChecks:
    """The checks that take far longer than an estimate, and so run on `n_bags` evenly spaced bags alone."""

    n_bags: int = 0
    intervals: bool = False
    shift_test: bool = False
    level: float = 0.95
    joint: bool = False

    @property
    def outputs(self) -> list[str]:
        return [name for name in ("intervals", "shift_test") if getattr(self, name)]

    def positions(self, n_bags: int) -> np.ndarray:
        """Of the bags to check, among this many."""
        return np.linspace(0, n_bags - 1, min(self.n_bags, n_bags)).round().astype(int)

    def among(self, n_bags: int, split: Split) -> list[Check]:
        """The checks for a source of this many bags."""
        positions = self.positions(n_bags)
        checks = []
        if self.intervals:
            checks.append(Check(partial(intervals, level=self.level, joint=self.joint), positions, "interval_seconds"))
        if self.shift_test:
            checks.append(Check(partial(shift_test, split=split), positions, "shift_test_seconds"))
        if self.intervals and self.shift_test:
            checks.append(labelled_samples(positions))
        return checks
