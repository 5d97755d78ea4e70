"""Fits one quantifier on one split, and evaluates it on the bags of every protocol."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from priorbench.core.metrics import reliability_bins
from priorbench.results import Record
from priorbench.results.measures import MEASURES, Estimates, measured
from priorbench.suites.experiments import adapter, checks, contract
from priorbench.suites.experiments.bags import BagSource
from priorbench.suites.experiments.checks import CostlyChecks
from priorbench.suites.experiments.evaluate import Arrays, Check, FittedMethod, evaluate
from priorbench.suites.experiments.experiment import Experiment, Output
from priorbench.suites.experiments.fitting import Training
from priorbench.suites.experiments.offers import aggregates, offers
from priorbench.suites.experiments.posteriors import Posteriors
from priorbench.suites.experiments.split import Split
from priorbench.suites.experiments.timing import spent_on
from priorbench.suites.experiments.tuning import Choice, Search, shown
from priorbench.suites.experiments.validation import final_experiment


class Fit(NamedTuple):
    """A fitted quantifier, the shared posteriors that it reads if any, and what its search chose."""

    method: FittedMethod
    posteriors: Posteriors | None = None
    choice: Choice = Choice({}, 0.0, set())

    @property
    def seconds(self) -> dict[str, float]:
        """What it took so far. The classifier's time grows with each pool."""
        name = "total_fit_seconds" if self.method.owns_classifier else "fit_seconds"
        seconds = {name: self.method.fit_seconds + self.choice.seconds}
        if self.choice.params:
            rejected = self.choice.classifiers - {self.posteriors}
            seconds["tuning_seconds"] = self.choice.seconds
            seconds["tuning_classifier_seconds"] = sum(one.seconds for one in rejected)
        if self.posteriors is not None:
            seconds["classifier_seconds"] = self.posteriors.seconds
        return seconds


@dataclass(frozen=True)
class QuantifierRecipe:
    """An unfitted quantifier. `classifier` is set if it works from posteriors, which other quantifiers then share."""

    estimator: Any
    classifier: Any = None
    search: Search = field(default_factory=Search)
    checks: CostlyChecks = field(default_factory=CostlyChecks)

    @property
    def outputs(self) -> list[str]:
        cheap = [offer for offer in offers(self.estimator) if offer in ("corrected_labels", "lock_out")]
        return ["estimates", *cheap, *self.checks.outputs]

    def run(self, experiment: Experiment) -> Output:
        split = experiment.split
        fit = self.fit(experiment)
        record = Record()
        arrays = {"train_prevalence": split.train_prevalence}
        for position, (label, source) in enumerate(experiment.bag_sources.items()):
            with spent_on("measures"):
                record.values[label], raw = self._test(fit, label, source, split)
            record.factors[label] = source.factors
            arrays |= {f"{name}_{position}": array for name, array in raw.items()}
        if fit.posteriors is not None and len(split.y_test):
            calibrated = fit.method.fitted.calibrate(fit.posteriors.of(split.test_pool))
            arrays["reliability"] = reliability_bins(split.y_test, calibrated)
        record.details = {"train_rows": len(split.y_train), "test_rows": len(split.y_test)}
        if fit.choice.params:
            record.details["choice"] = shown(fit.choice.params)
        record.details |= fit.method.fitted.details()
        return record, arrays

    def fit(self, experiment: Experiment, rows: np.ndarray | None = None) -> Fit:
        """Tune and fit the quantifier on these positions among the experiment's training rows, or on all."""
        split = experiment.split
        if split.n_classes > 2 and contract.is_for_two_classes(self.estimator):
            raise adapter.NotApplicable(f"{type(self.estimator).__name__} handles two classes, not {split.n_classes}")
        with spent_on("tuning"):
            choice = self.search.choose(self.estimator, self.classifier, experiment)
        training = Training(final_experiment(self.search.spec, experiment), rows)
        if self.classifier is None:
            chosen = self.search.built_with(choice.params) if choice.params else self.estimator
            return Fit(training.on_rows(chosen), choice=choice)
        seed = split.seeds("quantifier")
        quantifier, classifier = self.search.configured(self.estimator, self.classifier, choice.params, seed)
        posteriors = training.experiment.posteriors(classifier)
        tests_features = self.checks.shift_test and not split.dataset.is_posteriors
        features = posteriors.split.X_train if tests_features else None
        method = training.over_classifier(
            quantifier, posteriors, keep_validation=bool(self.checks.outputs), features=features
        )
        return Fit(method, posteriors, choice)

    def _test(self, fit: Fit, label: str, source: BagSource, split: Split) -> tuple[dict[str, float], Arrays]:
        """The values for one protocol's bags, and the raw outputs behind them."""
        n_bags = source.count(split)
        costly = self.checks.among(n_bags, split)
        arrays, seconds = evaluate(
            fit.method,
            source.chunks(split),
            [*_cheap_checks(fit), *costly],
            scores_labels="corrected_labels" in fit.method.fitted.offers,
            name=partial(_bag_name, label, source, split),
        )
        if fit.method.owns_classifier and not aggregates(fit.method.fitted.quantifier):
            # Its classifier's share of `predict` is unknown, so the time is not that of the other methods.
            seconds["predict_seconds"] = seconds.pop("bag_seconds")
        if costly:
            arrays["checked"] = self.checks.positions(n_bags)
        outputs = {*self.outputs, *split.data.info.outputs}
        values = measured(Estimates.from_arrays(arrays, split.train_prevalence), outputs)
        values |= {name: float(array.mean()) for name, array in arrays.items() if name in MEASURES}
        return values | seconds | fit.seconds | split.noted_size, arrays


def _bag_name(label: str, source: BagSource, split: Split, position: int) -> str:
    names = source.names(split.dataset, split.test_rows)
    return f"bag {repr(names[position]) if names else position} of {label}"


def _cheap_checks(fit: Fit) -> list[Check]:
    """Those that run on every bag, as far as the quantifier offers them. Each array has a measure's name."""
    found = []
    if fit.posteriors is not None:
        found.append(Check(checks.accuracy))
    if "lock_out" in fit.method.fitted.offers:
        found.append(Check(checks.lock_out))
    return found
