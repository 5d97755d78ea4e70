"""Fits one quantifier on one split, and measures it on every source's bags."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from priorbench.core.folds import Fold
from priorbench.core.metrics import reliability_bins
from priorbench.measures import Estimates, score_bags
from priorbench.results import Record
from priorbench.suites.experiments import adapter
from priorbench.suites.experiments.bags import Bags, BagSource
from priorbench.suites.experiments.experiment import Experiment, Output
from priorbench.suites.experiments.rehearsals import final
from priorbench.suites.experiments.split import Pool, Split
from priorbench.suites.experiments.timing import spent_on, timed
from priorbench.suites.experiments.tuning import Search, configured, fit_correction, shown

_LEVEL = 0.05


@dataclass(frozen=True)
class Checks:
    """What costs far more than an estimate, and so is measured on `n_bags` evenly spaced bags alone."""

    n_bags: int = 0
    intervals: bool = False
    shift_test: bool = False


@dataclass(frozen=True)
class QuantifierRecipe:
    """`classifier` is set when the quantifier can work from shared posteriors alone."""

    estimator: Any
    classifier: Any = None
    search: Search = field(default_factory=Search)
    checks: Checks = Checks()

    def run(self, experiment: Experiment) -> Output:
        split = experiment.split
        if split.n_classes > 2 and adapter.traits_of(self.estimator).two_classes:
            raise adapter.NotApplicable(f"{type(self.estimator).__name__} handles two classes, not {split.n_classes}")
        trial = self._fit_alone(split) if self.classifier is None else self._fit_shared(experiment)
        record = Record()
        arrays = {"train_prevalence": split.train_prevalence}
        for position, (label, source) in enumerate(experiment.bag_sources.items()):
            with spent_on("measures"):
                record.values[label], raw = trial.measure(source, split, self.checks)
            record.factors[label] = source.factors
            arrays |= {f"{name}_{position}": array for name, array in raw.items()}
        if trial.shared is not None and len(split.y_test):
            posteriors = trial.fitted.calibrate(trial.shared.of(split.test_pool))
            arrays["reliability"] = reliability_bins(split.y_test, posteriors)
        sizes = {"train_rows": len(split.y_train), "test_rows": len(split.y_test)}
        record.details = sizes | trial.details | trial.fitted.details()
        return record, arrays

    def _fit_shared(self, experiment: Experiment) -> "_Trial":
        with spent_on("tuning"):
            choice = self.search.choose(self.estimator, self.classifier, experiment)
        seed = experiment.split.seeds("quantifier")
        quantifier, classifier = configured(self.estimator, self.classifier, choice.params, seed)
        shared = final(self.search.spec, experiment).posteriors(classifier)
        keep_validation = self.checks.intervals or self.checks.shift_test
        reads_features = self.checks.shift_test and not shared.split.dataset.is_posteriors
        more = {"features": shared.split.X_train} if reads_features else {}
        fitted, seconds = fit_correction(quantifier, shared, keep_validation=keep_validation, **more)
        if not choice.params:
            return _Trial(fitted, seconds, shared.of, shared)
        tuning = {
            "tuning_seconds": choice.seconds,
            "tuning_classifier_seconds": sum(tried.seconds for tried in choice.classifiers - {shared}),
        }
        return _Trial(fitted, seconds + choice.seconds, shared.of, shared, {"choice": shown(choice.params)}, tuning)

    def _fit_alone(self, split: Split) -> "_Trial":
        X, y = adapter.private_copy(self.estimator, split.X_train, split.y_train)

        def folds(count: int) -> list[Fold]:
            return replace(split.setting.splitter, n_folds=count).folds(split.dataset, split.train_rows)

        def fit() -> adapter.Fitted:
            quantifier = adapter.with_seed(copy.deepcopy(self.estimator), split.seeds("classifier"))
            if split.groups is not None:
                adapter.keep_groups_whole(quantifier, folds)
            return adapter.fit_on_features(quantifier, X, y, are_posteriors=split.dataset.is_posteriors)

        return _Trial(*timed(fit), lambda pool: adapter.private_copy(self.estimator, pool.features())[0])


@dataclass
class _Trial:
    """A fitted quantifier. `inputs` gives what it reads of a pool: the `shared` posteriors, or else the features."""

    fitted: adapter.Fitted
    fit_seconds: float
    inputs: Callable[[Pool], Any]
    shared: Any = None
    details: dict[str, str] = field(default_factory=dict)
    tuning: dict[str, float] = field(default_factory=dict)  # its seconds

    def __post_init__(self) -> None:
        self._prepared = lru_cache(1)(self._prepare)

    def _prepare(self, pool: Pool) -> tuple[Any, float, np.ndarray | None]:
        """The prepared pool, the seconds that took, and which of its rows the shared classifier got right."""
        inputs = self.inputs(pool)
        is_right = None if self.shared is None or pool.labels is None else inputs.argmax(axis=1) == pool.labels
        return *timed(lambda: self.fitted.prepare(inputs)), is_right

    def measure(self, source: BagSource, split: Split, checks: Checks) -> tuple[dict[str, float], dict[str, Any]]:
        """A source's metrics, and the raw arrays behind them."""
        n_bags = source.count(split)
        done = 0
        wanted = np.linspace(0, n_bags - 1, min(checks.n_bags, n_bags)).round().astype(int)
        found: dict[str, list[np.ndarray]] = defaultdict(list)
        seconds: dict[str, float] = defaultdict(float)
        pool_seconds: dict[str, float] = {}
        asked = {"interval": self._intervals} if checks.intervals else {}
        asked |= {"shift_test": partial(self._shift_test, split)} if checks.shift_test else {}
        for bags in _accounted(source.chunks(split)):
            state, pool_seconds[bags.pool.key], is_right = self._prepared(bags.pool)
            answer, taken = timed(partial(self.fitted.estimate, state, bags.rows))
            seconds["bag_seconds"] += taken
            parts = self._probe(state, bags, is_right) | {
                "true": bags.true,
                "estimated": adapter.checked_distributions(answer, bags.true.shape, "prevalence vector"),
                "sizes": np.full(len(bags.rows), bags.rows.shape[1]),
            }
            picked = wanted[(wanted >= done) & (wanted < done + len(bags.rows))] - done
            if picked.size:
                some = Bags(bags.pool, bags.rows[picked], bags.true[picked])
                for name, check in asked.items():
                    checked, taken = timed(partial(check, state, some), "measures")
                    parts |= checked
                    seconds[f"{name}_seconds"] += taken
            for name, part in parts.items():
                found[name].append(part)
            done += len(bags.rows)
        raw = {name: np.concatenate(found.pop(name)) for name in ("true", "estimated", "sizes")}
        values = score_bags(Estimates.of(raw["true"], raw["estimated"], split.train_prevalence, raw["sizes"]))
        values |= {name: float(np.concatenate(parts).mean()) for name, parts in found.items()}
        seconds |= self.tuning | {"fit_seconds": self.fit_seconds, "pool_seconds": sum(pool_seconds.values())}
        seconds["bag_seconds"] = (seconds["bag_seconds"] + seconds["pool_seconds"]) / done
        return values | seconds | ({"classifier_seconds": self.shared.seconds} if self.shared else {}), raw

    def _probe(self, state: Any, bags: Bags, is_right: np.ndarray | None) -> dict[str, np.ndarray]:
        """Metrics beside the errors, a value for each bag, as far as the quantifier and the pool offer them."""
        quantifier = self.fitted.quantifier
        offers = self.fitted.offers
        found = {}
        if is_right is not None and bags.pool.labels is not None:
            found["accuracy"] = is_right[bags.rows].mean(axis=1)
            if "corrected_labels" in offers:
                corrected = quantifier.aggregate_bags(state, bags.rows, return_labels=True)[1]
                found["corrected_accuracy"] = (corrected == bags.pool.labels[bags.rows]).mean(axis=1)
        if "lock_out" in offers:
            found["locked_out"] = (quantifier.locked_out(state, bags.rows) & (bags.true > 0)).any(axis=1)
        return found

    def _intervals(self, state: Any, bags: Bags) -> dict[str, np.ndarray]:
        low, high = np.moveaxis(self.fitted.quantifier.interval_bags(state, bags.rows, level=0.95), -1, 0)
        return {"coverage": (low - 1e-12 <= bags.true) & (bags.true <= high + 1e-12), "interval_width": high - low}

    def _shift_test(self, split: Split, state: Any, bags: Bags) -> dict[str, np.ndarray]:
        features = None if split.dataset.is_posteriors else bags.pool.features()
        tested = self.fitted.quantifier.shift_test_bags(state, bags.rows, features=features)
        return {"shift_rejected": tested.pvalue < _LEVEL}


def _accounted(chunks: Iterator[Bags]) -> Iterator[Bags]:
    while True:
        with spent_on("bags"):
            bags = next(chunks, None)
        if bags is None:
            return
        yield bags
